//! What only some objects have, kept beside the slots so that the others pay nothing for it.
#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::sync::Arc;

use ahash::{AHashMap, RandomState};
use indexmap::IndexSet;

use super::{Heap, Hints, Slot};
use crate::handle::{Obj, Object};

pub(super) type Extras = RefCell<AHashMap<u32, Extra>>;

#[derive(Default)]
pub(super) struct Extra {
    pub archetype: Option<Obj<Object>>,
    pub instances: IndexSet<Obj<Object>, RandomState>,
    /// Sorted property paths.
    pub overrides: Vec<String>,
    pub grave: Option<Grave>,
    /// Kept alive for as long as this object is.
    pub kept: Vec<Obj<Object>>,
}

pub(super) struct Grave {
    pub label: Arc<str>,
    pub outer: Option<Obj<Object>>,
    /// The object that came after it in its outer.
    pub next: Option<Obj<Object>>,
}

impl Heap {
    #[inline]
    pub(super) fn read_extras<R>(&self, slot: Slot<'_>, read: impl FnOnce(&Extra) -> Option<R>) -> Option<R> {
        if slot.hints(Hints::EXTRAS) { read(self.extras.borrow().get(&slot.index())?) } else { None }
    }

    pub(super) fn edit_extras<R>(&self, slot: Slot<'_>, edit: impl FnOnce(&mut Extra) -> R) -> R {
        slot.set_hint(Hints::EXTRAS, true);
        edit(self.extras.borrow_mut().entry(slot.index()).or_default())
    }

    #[cold]
    pub(super) fn remove_extras(&self, slot: Slot<'_>) {
        self.link_archetype(slot, None);
        self.extras.borrow_mut().remove(&slot.index());
    }

    /// Notes that `creator` has made one of its inner objects.
    pub fn note_creator(&self, creator: Slot<'_>) {
        creator.set_status(super::Status::OWNS, true);
        // The collector looks no further at a slot without this hint.
        creator.set_hint(Hints::EXTRAS, true);
    }

    /// Sets which objects `holder` keeps alive without a property.
    pub fn set_kept(&self, holder: Slot<'_>, kept: Vec<Obj<Object>>) {
        self.edit_extras(holder, |extras| extras.kept = kept);
        self.touch(holder);
    }

    /// What an object keeps alive besides its outer and its properties.
    pub fn other_references(&self, slot: Slot<'_>, mut found: impl FnMut(Tie, Obj<Object>)) {
        self.linked_archetype(slot).inspect(|&archetype| found(Tie::Archetype, archetype));
        self.read_extras(slot, |extras| extras.grave.as_ref()?.outer).inspect(|&outer| found(Tie::Outer, outer));
        self.read_extras(slot, |extras| Some(extras.kept.clone()))
            .into_iter()
            .flatten()
            .for_each(|kept| found(Tie::Owned, kept));
        if slot.is(super::Status::OWNS) {
            let owned = self.inner_slots(slot).filter(|inner| inner.flags().contains(super::ObjectFlags::OWNED));
            owned.for_each(|owned| found(Tie::Owned, owned.handle()));
        }
    }
}

/// A reference that is in no property.
#[derive(Clone, Copy)]
pub(crate) enum Tie {
    Outer,
    Archetype,
    Owned,
}
