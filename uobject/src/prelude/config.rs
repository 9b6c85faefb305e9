//! The prelude's share of `config`.
