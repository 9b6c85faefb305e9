//! Creating packages.

use std::panic::Location;

use crate::change;
use crate::class::UClass;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, NameArgument, Naming, ObjectFlags, Package, Site, Slot, Status, Writer, or_panic, with_heap};

const TRANSIENT_PATH: &str = "/Engine/Transient";

/// Creates the package with this path, or finds it if it exists.
///
/// ```
/// # use uobject::prelude::*;
/// let level = create_package("/Game/Level")?;
/// assert_eq!(create_package("/Game/Level")?, level);
/// assert!(create_package("Level").is_err());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If `path` does not look like `/Game/Level`.
#[doc(alias = "CreatePackage")]
#[track_caller]
pub fn create_package(path: &str) -> Result<Obj<Package>> {
    let (name, at) = (NameArgument::Text(path).for_package()?, Location::caller());
    with_heap(|heap| {
        let slot = match path.eq_ignore_ascii_case(TRANSIENT_PATH) {
            true => resolve_outer(heap, None)?,
            false => package(heap, *name, at, true)?,
        };
        Ok(slot.typed().expect("only packages have no outer"))
    })
}

/// The package that holds the objects that were given no outer. It is never saved or collected.
#[doc(alias = "GetTransientPackage")]
#[track_caller]
pub fn transient_package() -> Obj<Package> {
    or_panic(create_package(TRANSIENT_PATH))
}

/// The package with a name that the caller has checked.
fn package(heap: &Heap, name: Name, at: Site, tells: bool) -> Result<Slot<'_>> {
    if let Some(existing) = heap.find_named(None, name) {
        return Ok(existing);
    }
    super::install();
    let slot =
        heap.register(heap.storage(Package::static_class())?, None, Naming::Given(name), ObjectFlags::empty())?;
    let object = slot.handle();
    slot.note_site(at);
    if heap.is_off_game_thread() {
        heap.barrier.note_async(slot);
    }
    let writer = Writer::construct(slot, at);
    slot.set_status(Status::UNANNOUNCED, false);
    heap.barrier.pin(&[object], || {
        drop(writer);
        change::created(heap, tells.then_some((object, None)).as_slice(), None)
    })?;
    heap.resolve(object)
}

/// A package that the realm itself needs. Listeners do not hear of it, since it counts as having always been there.
pub(super) fn permanent_package<'h>(heap: &'h Heap, path: &str) -> Result<Slot<'h>> {
    let slot = change::unrecorded(heap, || package(heap, Name::new(path)?, Location::caller(), false))?;
    slot.set_flags(ObjectFlags::ASYNC, false);
    slot.set_status(Status::PERMANENT, true);
    heap.barrier.note_root(slot);
    Ok(slot)
}

/// The slot of an `outer` argument.
#[inline(always)]
pub(crate) fn resolve_outer(heap: &Heap, outer: Option<Obj<Object>>) -> Result<Slot<'_>> {
    #[cold]
    fn missing(heap: &Heap, outer: Option<Obj<Object>>) -> Result<Slot<'_>> {
        outer.map_or_else(|| make_transient_package(heap), |outer| Err(heap.why_unusable(outer).context("the outer")))
    }
    heap.find(outer.unwrap_or(heap.transient_package.get())).map_or_else(|| missing(heap, outer), Ok)
}

#[cold]
fn make_transient_package(heap: &Heap) -> Result<Slot<'_>> {
    let slot = permanent_package(heap, TRANSIENT_PATH)?;
    slot.set_flags(ObjectFlags::TRANSIENT, true);
    heap.transient_package.set(slot.handle());
    Ok(slot)
}
