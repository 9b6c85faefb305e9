//! What no package may exceed. Writers check these too, so that all that is saved can be loaded.

use crate::error::{Result, error};

/// The bytes of a file, in either format.
pub(crate) const MAX_SIZE: u64 = 1 << 30;
/// Values inside values, from a property down.
pub(crate) const MAX_NESTING: usize = 128;
/// The members of a class, struct or variant, the variants of an enum, and the names of a flags type.
pub(crate) const MAX_MEMBERS: usize = 4096;
pub(crate) const MAX_TYPE_LENGTH: usize = 4096;
pub(crate) const MAX_TYPE_NESTING: usize = 32;
/// The outers of an object in another package, whose whole path is stored.
pub(crate) const MAX_IMPORT_DEPTH: usize = 256;

/// The depth of the parts of a value that lies at `depth`. An object's properties are the parts of depth 0.
#[inline]
pub(crate) fn descend(depth: usize) -> Result<usize> {
    #[cold]
    fn too_deep() -> crate::error::Error {
        error!(Limit, "values are nested deeper than the limit of {MAX_NESTING} levels")
    }
    if depth < MAX_NESTING { Ok(depth + 1) } else { Err(too_deep()) }
}
