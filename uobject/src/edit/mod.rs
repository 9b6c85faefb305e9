//! Undo and prefabs.
