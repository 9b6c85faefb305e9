//! The prelude's share of `package`.
