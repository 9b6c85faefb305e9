//! Object paths, such as `/Game/Level.Boss:Mesh.Socket`, and finding objects by name.
#![forbid(unsafe_code)]

use super::{Heap, IntoName, IntoOuter, Slot, with_heap};
use crate::class::ObjectType;
use crate::handle::Obj;
use crate::name::Name;

/// The object with this name in `outer`, if there is one and it is a `T`. A miss interns nothing.
///
/// `None` is the transient package here. To find a package itself, use [`find_by_path`].
#[doc(alias = "FindObject")]
#[inline]
pub fn find_object<T: ObjectType + ?Sized>(outer: impl IntoOuter, name: impl IntoName) -> Option<Obj<T>> {
    let (outer, name) = (outer.into_outer(), name.as_argument().existing()?);
    with_heap(|heap| {
        let outer = heap.find(outer.unwrap_or_else(|| heap.transient_package.get()))?;
        heap.find_named(Some(outer), name)?.typed()
    })
}

/// The object with this path, if there is one and it is a `T`. `.` and `:` are read alike.
#[doc(alias = "StaticFindObject")]
#[inline]
pub fn find_by_path<T: ObjectType + ?Sized>(path: &str) -> Option<Obj<T>> {
    with_heap(|heap| heap.find_path(path)?.typed())
}

impl Heap {
    pub fn find_path(&self, path: &str) -> Option<Slot<'_>> {
        let (mut found, mut rest) = (None, path);
        loop {
            let end = rest.bytes().position(|byte| byte == b'.' || byte == b':').unwrap_or(rest.len());
            found = Some(self.find_named(found, Name::find(&rest[..end])?)?);
            match rest.get(end + 1..) {
                Some(next) => rest = next,
                None => return found,
            }
        }
    }
}
