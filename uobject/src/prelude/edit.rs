//! The prelude's part of undo and prefabs.

pub use crate::edit::History;
