//! What a slot knows of its object, besides what a borrow needs.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::panic::Location;

use indexmap::IndexSet;

use super::{Heap, NO_INDEX, Slot};
use crate::name::Name;

bitflags::bitflags! {
    /// Facts about an object. You can set `ARCHETYPE` and `TRANSIENT`; the library sets the rest.
    #[doc(alias = "EObjectFlags")]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ObjectFlags: u32 {
        /// Objects made from this template stay linked to it.
        #[doc(alias = "RF_ArchetypeObject")]
        const ARCHETYPE = 1;
        /// Never saved.
        #[doc(alias = "RF_Transient")]
        const TRANSIENT = 1 << 1;
        /// The default object of its class.
        #[doc(alias = "RF_ClassDefaultObject")]
        const CLASS_DEFAULT_OBJECT = 1 << 2;
        /// Made by its outer's constructor or by a `subobject` field.
        #[doc(alias = "RF_DefaultSubObject")]
        const DEFAULT_SUBOBJECT = 1 << 3;
        /// Made off the game thread, and a root until `clear_async`.
        const ASYNC = 1 << 4;
        /// A root until `remove_from_root`.
        const ROOTED = 1 << 5;
        /// Made by `create`: it ends with its last count.
        const COUNTED = 1 << 6;
        /// Made by its outer, which is its creator and alone can destroy it.
        const OWNED = 1 << 7;
    }
}

const _: () = assert!(ObjectFlags::all().bits() <= u8::MAX as u32, "a record has one byte for flags");

impl ObjectFlags {
    pub(crate) const SETTABLE: Self = Self::ARCHETYPE.union(Self::TRANSIENT);
}

bitflags::bitflags! {
    /// Facts about an object that only the table needs.
    #[derive(Clone, Copy)]
    pub(crate) struct Status: u8 {
        /// Its name is in the name hash.
        const HASHED = 1;
        /// The realm needs it: it is a root, and cannot be destroyed or renamed.
        const PERMANENT = 1 << 1;
        /// Not yet complete, so no listener or hook has heard of it.
        const UNANNOUNCED = 1 << 2;
        /// It has been the creator of some of its inner objects.
        const OWNS = 1 << 3;
        /// Copied into its outer for an `instanced` reference.
        const INSTANCED = 1 << 4;
        const BURIED = 1 << 5;
        /// Destroyed, and on its way to being dropped.
        const KILLED = 1 << 6;
        /// Its `begin_destroy` hooks have run.
        const BEGUN = 1 << 7;
    }
}

pub(crate) struct Record {
    pub outer: Cell<u32>,
    pub count: Cell<u32>,
    pub name: Cell<Name>,
    /// The inner objects of one outer form a ring, oldest first.
    pub(super) first_inner: Cell<u32>,
    pub(super) previous: Cell<u32>,
    pub(super) next: Cell<u32>,
    flags: Cell<u8>,
    status: Cell<Status>,
    /// The position plus one of the place where it was created, in debug builds.
    site: Cell<u16>,
}

const _: () = assert!(size_of::<Record>() == 32);

impl Record {
    pub(super) const fn vacant() -> Record {
        Record {
            outer: Cell::new(NO_INDEX),
            count: Cell::new(0),
            name: Cell::new(Name::NONE),
            first_inner: Cell::new(NO_INDEX),
            previous: Cell::new(NO_INDEX),
            next: Cell::new(NO_INDEX),
            flags: Cell::new(0),
            status: Cell::new(Status::empty()),
            site: Cell::new(0),
        }
    }

    #[inline]
    pub(super) fn reset(&self, flags: ObjectFlags, status: Status) {
        self.outer.set(NO_INDEX);
        self.count.set(0);
        self.first_inner.set(NO_INDEX);
        self.flags.set(flags.bits() as u8);
        self.status.set(status);
        self.site.set(0);
    }
}

impl Slot<'_> {
    #[inline]
    pub fn name(self) -> Name {
        self.record().name.get()
    }

    #[inline]
    pub fn flags(self) -> ObjectFlags {
        ObjectFlags::from_bits_retain(self.record().flags.get().into())
    }

    #[inline]
    pub fn set_flags(self, flags: ObjectFlags, on: bool) {
        let bits = flags.bits() as u8;
        self.record().flags.update(|old| if on { old | bits } else { old & !bits });
    }

    #[inline]
    pub fn is(self, any_of: Status) -> bool {
        self.record().status.get().intersects(any_of)
    }

    #[inline]
    pub fn set_status(self, status: Status, on: bool) {
        self.record().status.update(|old| if on { old | status } else { old - status });
    }

    #[inline]
    pub fn is_buried(self) -> bool {
        self.is_used() && self.is(Status::BURIED) && !self.is(Status::KILLED)
    }

    /// Whether it is a creator's object, or a creator.
    #[inline]
    pub fn is_owned_or_owner(self) -> bool {
        self.flags().contains(ObjectFlags::OWNED) || self.is(Status::OWNS)
    }
}

/// The places in the program where objects were created.
#[derive(Default)]
pub(super) struct Sites {
    all: RefCell<IndexSet<&'static Location<'static>, ahash::RandomState>>,
    latest: Cell<Option<(&'static Location<'static>, u16)>>,
}

impl Heap {
    #[inline]
    pub fn note_site(&self, slot: Slot<'_>, at: &'static Location<'static>) {
        if !cfg!(debug_assertions) {
            return;
        }
        let site = match self.sites.latest.get() {
            Some((latest, site)) if std::ptr::eq(latest, at) => site,
            _ => u16::try_from(self.sites.all.borrow_mut().insert_full(at).0 + 1).unwrap_or(0),
        };
        self.sites.latest.set(Some((at, site)));
        slot.record().site.set(site);
    }

    pub fn site_of(&self, slot: Slot<'_>) -> Option<&'static Location<'static>> {
        self.sites.all.borrow().get_index(slot.record().site.get().checked_sub(1)?.into()).copied()
    }
}
