//! Handles as paths: all that text and serde need of the object table.

use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::reflect::{Kind, Scalar, Value};

/// The path of a live object; `None` for a dead handle.
pub(super) fn path_of(_object: Obj<Object>) -> Result<Option<String>> {
    Ok(None)
}

pub(super) fn object_at(path: &str) -> Result<Obj<Object>> {
    Err(error!(NotFound, "there is no object `{path:.200}`"))
}

pub(super) fn is_dead_handle(value: &dyn Value) -> bool {
    matches!(value.kind(), Kind::Reference(..))
        && matches!(value.scalar(), Ok(Scalar::Object(object)) if matches!(path_of(object), Ok(None)))
}

/// What an option holds. A dead handle counts as nothing.
pub(super) fn live_content(option: &dyn Value) -> Option<&dyn Value> {
    option.child(0).filter(|content| !is_dead_handle(*content))
}
