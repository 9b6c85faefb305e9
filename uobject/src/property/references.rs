//! Handles as paths: all that text and serde need of the object table.

use crate::error::{ErrorKind, Result, did_you_mean, error};
use crate::handle::{Obj, Object};
use crate::realm::{absent_at, absent_path, find_by_path};
use crate::reflect::{Kind, Scalar, Value};

/// The path of an object that is alive or only absent; `None` for any other dead handle.
pub(super) fn path_of(object: Obj<Object>) -> Result<Option<String>> {
    match object.try_class() {
        Ok(_) => Ok(Some(object.path())),
        Err(cause) if cause.kind() == ErrorKind::Dead => Ok(absent_path(object)),
        Err(cause) => Err(cause),
    }
}

/// How the text of a reference leads to its object: [`object_at`], but in the console.
pub(crate) type Finder = fn(&str) -> Result<Obj<Object>>;

pub(crate) fn object_at(path: &str) -> Result<Obj<Object>> {
    find_by_path(path)
        .or_else(|| absent_at(path))
        .ok_or_else(|| error!(NotFound, "there is no object `{path:.200}`{}", nearest_sibling(path)))
}

fn nearest_sibling(path: &str) -> String {
    let Some((outer, name)) = path.rsplit_once(['.', ':']) else { return String::new() };
    let siblings = find_by_path::<Object>(outer).into_iter().flat_map(|outer| outer.inner_objects());
    // Bounded, since config may ask for many missing objects in a large level.
    let names: Vec<_> = siblings.take(1000).map(|sibling| sibling.name().to_string()).collect();
    did_you_mean(name, names.iter().map(String::as_str))
}

/// One to an absent object is not. Nor is one of another realm, which is a fault to report.
pub(super) fn is_dead_handle(value: &dyn Value) -> bool {
    let is_dead = |object: Obj<Object>| !object.is_alive() && matches!(path_of(object), Ok(None));
    matches!(value.kind(), Kind::Reference(..))
        && matches!(value.scalar(), Ok(Scalar::Object(object)) if is_dead(object))
}

/// What an option holds. A dead handle counts as nothing.
pub(super) fn live_content(option: &dyn Value) -> Option<&dyn Value> {
    option.child(0).filter(|content| !is_dead_handle(*content))
}
