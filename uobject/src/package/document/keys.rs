//! The names that have a meaning of their own among those of an object's members.

use crate::error::{Result, error};

/// After a member's path, this names the kept value that its template had there.
pub(crate) const INHERITED: &str = "@inherited";
/// The same for the value that it has once the template no longer keeps parts out of it.
pub(crate) const YIELDED: &str = "@yielded";
/// The same for the order of a list of parts, where that cannot be told from it and the template's.
pub(crate) const ORDER: &str = "@order";
/// Among the overrides of a part, these say that it was renamed or moved in its instance.
pub(crate) const OWN_NAME: &str = "@name";
pub(crate) const OWN_OUTER: &str = "@outer";

/// Whether the path of a kept value says that it tells how a list stood to its template's, which is no user's choice.
pub(crate) fn is_about_template(path: &str) -> bool {
    path.ends_with(INHERITED) || path.ends_with(ORDER)
}

/// In JSON, the key that ends the properties of an object, and each struct among them. It means nothing.
pub(crate) const END: &str = "";
/// After the name of a member, this is the key in JSON that says that it is recorded as an override.
pub(crate) const OVERRIDE: &str = "@override";

/// The name of the member that a key is a note on, and the key's ending.
pub(crate) fn split_note(key: &str) -> Option<(&str, &'static str)> {
    [OVERRIDE, INHERITED].into_iter().find_map(|ending| Some((key.strip_suffix(ending)?, ending)))
}

/// Refuses, in either format, a name that JSON would take for one of its own keys.
pub(super) fn check_member_name(name: &str) -> Result<()> {
    match name == END || split_note(name).is_some() {
        true => Err(error!(Corrupt, "a member cannot be named `{name:.60}`, since that key has a meaning of its own")),
        false => Ok(()),
    }
}
