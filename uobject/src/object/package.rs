//! Packages: the objects that have no outer.
#![forbid(unsafe_code)]

use std::panic::Location;

use super::arguments::NameArgument;
use super::{Event, Gate, Heap, Naming, ObjectFlags, Slot, Status, or_panic, with_heap};
use crate::class::UClass;
use crate::error::Result;
use crate::handle::Obj;
use crate::name::Name;

const TRANSIENT_PATH: &str = "/Engine/Transient";

/// The outermost object of a tree, named by a path such as `/Game/Level`, and the unit of saving.
///
/// It is collected like any other object once nothing inside it is alive and nothing refers to it.
#[uobject_derive::uclass(path = "/Script/CoreUObject.Package")]
#[doc(alias = "UPackage")]
#[derive(Debug)]
#[non_exhaustive]
pub struct Package {}

/// Creates the package with this path, or finds it if it exists.
///
/// # Errors
/// If `path` does not look like `/Game/Level`.
#[doc(alias = "CreatePackage")]
#[track_caller]
pub fn create_package(path: &str) -> Result<Obj<Package>> {
    let (name, at) = (NameArgument::Text(path).for_package()?, Location::caller());
    with_heap(|heap| {
        let slot = match name == TRANSIENT_PATH {
            true => heap.transient_package()?,
            false => heap.package(name, ObjectFlags::empty(), at)?,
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

impl Heap {
    /// The package with a name that the caller has checked. `flags` apply if it is new.
    pub fn package(&self, name: Name, flags: ObjectFlags, at: &'static Location<'static>) -> Result<Slot<'_>> {
        if let Some(existing) = self.find_named(None, name) {
            return Ok(existing);
        }
        let flags = flags | self.thread_flags();
        let slot = self.register(self.stock(Package::static_class())?, None, Naming::Given(name), flags)?;
        let object = slot.handle();
        self.note_site(slot, at);
        let writer = self.construct_fields(slot, at);
        slot.set_status(Status::UNANNOUNCED, false);
        self.pin(object, || {
            drop(writer);
            if self.gate_has(Gate::LISTENING) {
                self.notify(&Event::Created { object, source: None });
            }
        });
        self.resolve(object)
    }

    /// The flags that a new object gets for the thread that makes it.
    #[inline]
    pub fn thread_flags(&self) -> ObjectFlags {
        if self.is_off_game_thread() { ObjectFlags::ASYNC } else { ObjectFlags::empty() }
    }

    /// A package that the realm itself needs.
    pub fn permanent_package(&self, path: &str) -> Result<Slot<'_>> {
        let slot = self.package(Name::new(path)?, ObjectFlags::empty(), Location::caller())?;
        slot.set_flags(ObjectFlags::ASYNC, false);
        slot.set_status(Status::PERMANENT, true);
        self.note_root(slot);
        Ok(slot)
    }

    #[inline]
    pub fn transient_package(&self) -> Result<Slot<'_>> {
        self.find(self.transient_package.get()).map_or_else(|| self.make_transient_package(), Ok)
    }

    #[cold]
    fn make_transient_package(&self) -> Result<Slot<'_>> {
        let slot = self.permanent_package(TRANSIENT_PATH)?;
        slot.set_flags(ObjectFlags::TRANSIENT, true);
        self.transient_package.set(slot.handle());
        Ok(slot)
    }

    /// A handle that is dead until something has needed the transient package.
    #[inline]
    pub fn transient_package_if_made(&self) -> Obj<crate::handle::Object> {
        self.transient_package.get()
    }
}
