//! The prelude's share of `edit`.
