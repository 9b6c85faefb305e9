//! Properties by path, as text and through serde.
