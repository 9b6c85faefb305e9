//! What a slot knows of its object, besides what a borrow needs.
#![forbid(unsafe_code)]

use std::cell::Cell;

use super::{CHUNK_SLOTS, Hints, NO_INDEX, Site, Slot};
use crate::name::{HeldName, Name};

bitflags::bitflags! {
    /// Facts about an object. You can set `ARCHETYPE`, `TRANSIENT` and `STANDALONE`; the library sets the rest.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32, loot: Vec<String> }
    /// let spark = new_object::<Actor>(None, "Spark", None)?;
    /// spark.set_flags(ObjectFlags::TRANSIENT, true)?;
    /// spark.add_to_root();
    /// assert_eq!(spark.flags(), ObjectFlags::TRANSIENT | ObjectFlags::ROOTED);
    /// # uobject::Result::<()>::Ok(())
    /// ```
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
        /// It lives as long as its package, though nothing refers to it.
        #[doc(alias = "RF_Standalone")]
        const STANDALONE = 1 << 8;
    }
}

/// A record has its flags below this bit, and its status above.
const STATUS_SHIFT: u32 = 12;

impl ObjectFlags {
    pub(crate) const SETTABLE: Self = Self::ARCHETYPE.union(Self::TRANSIENT).union(Self::STANDALONE);
}

bitflags::bitflags! {
    /// Facts about an object that only the library needs.
    #[derive(Clone, Copy)]
    pub(crate) struct Status: u32 {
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
        /// Neither it nor anything inside it has changed since this was set.
        const CLEAN = 1 << 8;
        /// It is a package that has been loaded or saved, or lies in one.
        const STORED = 1 << 9;
        /// A file has it, or had it when that was last read or written.
        const SAVED = 1 << 10;
        /// An `instanced` property has held it, so it belongs to what holds it and not to its package.
        const PART = 1 << 11;
        /// Some object inside it is `STANDALONE`, or has been.
        const KEEPS = 1 << 12;
        /// The load that is running has made it, or is replacing its values.
        const LOADING = 1 << 13;
        /// It is a package with an edit that has not been saved, and so a root.
        const EDITED = 1 << 14;
        /// The load that is running has made it, so that load's journal needs none of its values.
        const FRESH = 1 << 15;
        /// It is being built anew, or has been. Listeners know it from before, even while it is `UNANNOUNCED`.
        const RECYCLED = 1 << 16;
        /// The collector has killed it.
        const COLLECTED = 1 << 19;
    }
}

#[derive(Clone)]
pub(crate) struct Record {
    pub outer: Cell<u32>,
    pub count: Cell<u32>,
    /// The slot is a holder of its text until it gets another, so no way of ending an object has to think of it.
    name: Cell<Name>,
    /// The inner objects of one outer form a ring, oldest first.
    pub(super) first_inner: Cell<u32>,
    pub(super) previous: Cell<u32>,
    pub(super) next: Cell<u32>,
    bits: Cell<u32>,
    #[cfg(debug_assertions)]
    site: Cell<Option<Site>>,
}

const _: () = assert!(cfg!(debug_assertions) || size_of::<Record>() == 32);

impl Record {
    pub(super) const fn vacant() -> Record {
        Record {
            outer: Cell::new(NO_INDEX),
            count: Cell::new(0),
            name: Cell::new(Name::NONE),
            first_inner: Cell::new(NO_INDEX),
            previous: Cell::new(NO_INDEX),
            next: Cell::new(NO_INDEX),
            bits: Cell::new(0),
            #[cfg(debug_assertions)]
            site: Cell::new(None),
        }
    }

    #[inline]
    pub fn reset(&self, flags: ObjectFlags, status: Status) {
        self.outer.set(NO_INDEX);
        self.count.set(0);
        self.first_inner.set(NO_INDEX);
        self.bits.set(flags.bits() | status.bits() << STATUS_SHIFT);
    }

    pub(super) fn assign_but_count_and_name(&self, other: &Record) {
        let words = |record: &'_ Record| {
            [record.outer.get(), record.first_inner.get(), record.previous.get(), record.next.get(), record.bits.get()]
        };
        let own = [&self.outer, &self.first_inner, &self.previous, &self.next, &self.bits];
        own.into_iter().zip(words(other)).for_each(|(own, word)| own.set(word));
        #[cfg(debug_assertions)]
        self.site.set(other.site.get());
    }

    #[inline]
    fn set_bits(&self, bits: u32, on: bool) {
        self.bits.update(|old| if on { old | bits } else { old & !bits });
    }
}

impl Slot<'_> {
    /// Its name, whose text then lasts as long as the process.
    #[inline]
    pub fn name(self) -> Name {
        self.present_name().lasting()
    }

    /// Its name, whose text lasts as long as the result.
    #[inline]
    pub fn held_name(self) -> HeldName {
        HeldName::of(self.present_name())
    }

    /// Its name, which is good only until the slot gets another.
    #[inline]
    pub fn present_name(self) -> Name {
        self.record().name.get()
    }

    /// For a name that lasts or has another holder. The name hash is the caller's business.
    #[inline(always)]
    pub fn set_name(self, name: Name) {
        #[cold]
        fn change_holders(slot: Slot<'_>, name: Name) {
            let offset = (slot.index() as usize % CHUNK_SLOTS) as u16;
            slot.chunk().holders_below.update(|below| below.max(offset + 1));
            HeldName::of(name).put_into(&slot.record().name);
        }
        match self.chunk().holders_below.get() != 0 || name.may_fleet() {
            true => change_holders(self, name),
            false => self.record().name.set(name),
        }
    }

    #[inline]
    pub fn flags(self) -> ObjectFlags {
        ObjectFlags::from_bits_truncate(self.record().bits.get())
    }

    #[inline]
    pub fn has_flag(self, any_of: ObjectFlags) -> bool {
        self.flags().intersects(any_of)
    }

    #[inline]
    pub fn set_flags(self, flags: ObjectFlags, on: bool) {
        self.will_reshape();
        self.record().set_bits(flags.bits(), on);
    }

    #[inline]
    pub fn status(self) -> Status {
        Status::from_bits_truncate(self.record().bits.get() >> STATUS_SHIFT)
    }

    #[inline]
    pub fn is(self, any_of: Status) -> bool {
        self.record().bits.get() & any_of.bits() << STATUS_SHIFT != 0
    }

    #[inline(always)]
    pub fn set_status(self, status: Status, on: bool) {
        if status.bits() != Status::HASHED.bits() {
            self.will_reshape();
        }
        self.record().set_bits(status.bits() << STATUS_SHIFT, on);
    }

    #[inline]
    pub fn is_buried(self) -> bool {
        self.is_used() && self.is(Status::BURIED) && !self.is(Status::KILLED)
    }

    /// Whether it is a creator's object, or a creator.
    #[inline]
    pub fn is_owned_or_owner(self) -> bool {
        self.has_flag(ObjectFlags::OWNED) || self.is(Status::OWNS)
    }

    /// Whether it is a class default object, lies in one, or is one of the realm's own packages.
    pub fn is_built_in(self) -> bool {
        self.is(Status::PERMANENT) || self.hints(Hints::HIDDEN)
    }

    /// Notes where in the program it was created, in a debug build.
    #[inline]
    pub fn note_site(self, _at: Site) {
        #[cfg(debug_assertions)]
        self.record().site.set(Some(_at));
    }

    pub fn site(self) -> Option<Site> {
        #[cfg(debug_assertions)]
        return self.record().site.get();
        #[cfg(not(debug_assertions))]
        None
    }
}
