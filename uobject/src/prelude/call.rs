//! The prelude's share of `call`.
