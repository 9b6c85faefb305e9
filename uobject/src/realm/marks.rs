//! What an object's package needs to know of it: whether it has changed, and whether it is to be kept.
#![forbid(unsafe_code)]

use super::{Gate, Heap, Hints, ObjectFlags, Slot, Status};

impl Slot<'_> {
    #[inline]
    pub fn is_clean(self) -> bool {
        self.is(Status::CLEAN)
    }

    /// From now on it counts as clean, until it or anything inside it is changed.
    #[inline]
    pub fn mark_clean(self) {
        self.set_status(Status::CLEAN, true);
        self.set_hint(Hints::ARMED, true);
    }

    /// Notes that it, and so each of its outers, differs from when it was marked clean.
    #[inline]
    pub fn mark_dirty(self) {
        self.ancestry().take_while(|slot| slot.is_clean()).for_each(|slot| slot.set_status(Status::CLEAN, false));
    }

    /// What a load changes in its own package is what the file has.
    pub fn mark_dirty_unless_loading(self) {
        if !self.is(Status::LOADING) {
            self.mark_dirty();
        }
    }

    /// Whether its outer keeps it though nothing refers to it. A part belongs to what holds it instead.
    #[inline]
    pub fn stands_alone(self) -> bool {
        self.has_flag(ObjectFlags::STANDALONE) && !self.is(Status::PART)
    }
}

impl Heap {
    /// Sets or clears `STANDALONE`.
    #[inline]
    pub fn set_standalone(&self, slot: Slot<'_>, on: bool) {
        slot.set_flags(ObjectFlags::STANDALONE, on);
        if on {
            self.note_kept(slot);
        }
    }

    /// Shows the collector the way to an object that stands alone, or has such objects inside it.
    #[inline]
    pub fn note_kept(&self, slot: Slot<'_>) {
        if self.gate_has(Gate::MARKING) || slot.outer().is_some_and(|outer| !outer.is(Status::KEEPS)) {
            self.mark_way_to(slot);
        }
    }

    #[inline(never)]
    fn mark_way_to(&self, slot: Slot<'_>) {
        let mut inner = slot;
        while let Some(outer) = inner.outer().filter(|outer| !outer.is(Status::KEEPS)) {
            outer.set_status(Status::KEEPS, true);
            // The collector looks no further at a slot without this hint.
            outer.set_hint(Hints::EXTRAS, true);
            inner = outer;
        }
        if self.gate_has(Gate::MARKING) {
            self.barrier.spare(slot);
            self.barrier.reordered.borrow_mut().extend(slot.is(Status::KEEPS).then(|| slot.handle()));
        }
    }
}
