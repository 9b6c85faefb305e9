//! The prelude's share of `config`.

pub use crate::config::{Config, set_config};
