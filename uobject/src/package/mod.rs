//! Saving and loading object graphs.
#![forbid(unsafe_code)]

mod document;
mod json;

pub use document::{Difference, Document, Format, StoredObject, StoredProperty, StoredReference};
