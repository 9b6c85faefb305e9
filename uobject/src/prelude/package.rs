//! The prelude's share of `package`.

pub use crate::package::{Loaded, load_package, save_package};
