//! How the page and the console show an object's values.

use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::property::to_nested_text;
use crate::reflect::Value;

/// One value without a text must not hide the others.
pub(super) fn value_text(value: &dyn Value) -> String {
    to_nested_text(value).unwrap_or_else(|error| format!("(cannot be shown: {error})"))
}

#[cfg(feature = "edit")]
pub(super) fn overrides_of(object: Obj<Object>) -> Result<Vec<String>> {
    object.overrides()
}

#[cfg(not(feature = "edit"))]
pub(super) fn overrides_of(_: Obj<Object>) -> Result<Vec<String>> {
    Ok(Vec::new())
}
