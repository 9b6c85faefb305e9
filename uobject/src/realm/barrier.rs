//! What the collector must hear of between its steps, and the roots that last for a while.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};

use super::tally::Tally;
use super::{Gate, Hints, ObjectFlags, OnExit, Slot};
use crate::handle::{Obj, Object};
use crate::hashing::RealmMap;
use crate::store::thread_id;

#[derive(Default)]
pub(crate) struct Barrier {
    /// Marked slots that the collector must scan again.
    pub touched: RefCell<Vec<u32>>,
    /// Objects whose inner objects have changed their order while the collector may be walking them.
    pub reordered: RefCell<Vec<Obj<Object>>>,
    pub tally: RefCell<Tally>,
    /// The counts that are added now are about to be given up again.
    pub ignores_counts: Cell<bool>,
    pinned: RefCell<Vec<Obj<Object>>>,
    /// Mostly only one object is pinned, and then it is here instead.
    first_pinned: Cell<Option<Obj<Object>>>,
    /// The thread that made the `ASYNC` object in each slot.
    makers: RefCell<RealmMap<u32, (Obj<Object>, u64)>>,
}

impl Barrier {
    /// For a change to what an object refers to.
    #[inline]
    pub fn touch(&self, slot: Slot<'_>) {
        if slot.store().gate_has(Gate::MARKING) {
            self.scan_again(slot);
        }
    }

    /// For an object that gains a count, or ends and so gives up those that it holds.
    #[inline(always)]
    pub fn doubt(&self, slot: Slot<'_>) {
        #[cold]
        fn while_marking(barrier: &Barrier, slot: Slot<'_>) {
            barrier.tally.borrow_mut().doubt(slot.index());
        }
        if slot.store().gate_has(Gate::MARKING) {
            while_marking(self, slot);
        }
    }

    /// For an object that is new or has become a root: it survives this collection.
    #[inline]
    pub fn spare(&self, slot: Slot<'_>) {
        let store = slot.store();
        if store.gate_has(Gate::MARKING | Gate::CONDEMNING) && store.awaits_verdict(slot) && !slot.is_marked() {
            slot.mark();
            self.touch(slot);
        }
    }

    #[inline(never)]
    fn scan_again(&self, slot: Slot<'_>) {
        self.tally.borrow_mut().doubt(slot.index());
        if slot.is_marked() && !slot.hints(Hints::TOUCHED) {
            slot.set_hint(Hints::TOUCHED, true);
            self.touched.borrow_mut().push(slot.index());
        }
    }

    #[inline]
    pub fn note_root(&self, slot: Slot<'_>) {
        slot.will_reshape();
        slot.chunk().roots.set(slot.index());
        if slot.store().gate_has(Gate::MARKING) {
            self.spare(slot);
        }
    }

    /// For an object that has come to an outer, or to another place in it.
    pub fn note_move(&self, slot: Slot<'_>) {
        self.touch(slot);
        if slot.store().gate_has(Gate::MARKING) {
            self.reordered.borrow_mut().extend(slot.outer().map(Slot::handle));
        }
    }

    /// Makes an object that this thread has made off the game thread a root.
    #[cold]
    pub fn note_async(&self, slot: Slot<'_>) {
        slot.set_flags(ObjectFlags::ASYNC, true);
        self.makers.borrow_mut().insert(slot.index(), (slot.handle(), thread_id()));
        self.note_root(slot);
    }

    pub(super) fn take_made_by_this_thread(&self) -> Vec<Obj<Object>> {
        let mut makers = self.makers.borrow_mut();
        makers.extract_if(|_, (_, maker)| *maker == thread_id()).map(|(_, (object, _))| object).collect()
    }

    /// Keeps objects from being collected while `f` runs.
    #[inline(always)]
    pub fn pin<R>(&self, objects: &[Obj<Object>], f: impl FnOnce() -> R) -> R {
        #[inline(never)]
        fn add(barrier: &Barrier, objects: &[Obj<Object>]) -> usize {
            let mut pinned = barrier.pinned.borrow_mut();
            pinned.extend(objects);
            pinned.len() - objects.len()
        }
        let before = match (objects, self.first_pinned.get()) {
            (&[object], None) => {
                self.first_pinned.set(Some(object));
                None
            }
            _ => Some(add(self, objects)),
        };
        let _unpin = OnExit(|| match before {
            None => self.first_pinned.set(None),
            Some(before) => self.pinned.borrow_mut().truncate(before),
        });
        f()
    }

    pub fn pinned(&self) -> Vec<Obj<Object>> {
        self.first_pinned.get().iter().chain(&*self.pinned.borrow()).copied().collect()
    }
}
