//! The prelude's share of `call`.

pub use crate::Delegate;
