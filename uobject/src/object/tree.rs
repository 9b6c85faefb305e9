//! The tree of outers and inner objects. Nothing here recurses.
#![forbid(unsafe_code)]

use super::{Heap, Hints, NO_INDEX, ObjectFlags, Slot};
use crate::handle::{Obj, Object};

/// The order of siblings in a walk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Siblings {
    OldestFirst,
    NewestFirst,
}

impl Slot<'_> {
    #[inline]
    pub fn has_inner_objects(self) -> bool {
        self.record().first_inner.get() != NO_INDEX
    }
}

impl Heap {
    #[inline]
    pub fn outer_of(&self, slot: Slot<'_>) -> Option<Slot<'_>> {
        self.slot_at(slot.record().outer.get())
    }

    /// The object, its outer, and so on up to its package.
    pub fn ancestry<'h>(&'h self, slot: Slot<'h>) -> impl Iterator<Item = Slot<'h>> {
        std::iter::successors(Some(slot), |&slot| self.outer_of(slot))
    }

    /// Whether `slot` is `outer` or lies inside it.
    pub fn is_within(&self, slot: Slot<'_>, outer: Slot<'_>) -> bool {
        let is_outer = |slot: Slot<'_>| slot.index() == outer.index();
        is_outer(slot) || (outer.has_inner_objects() && self.ancestry(slot).any(is_outer))
    }

    /// Siblings are mostly made together, and then share a chunk.
    #[inline(always)]
    fn slot_near<'h>(&'h self, near: Slot<'h>, index: u32) -> Slot<'h> {
        if (near.index() ^ index) < super::CHUNK_SLOTS as u32 { near.chunk().slot(index) } else { self.slot(index) }
    }

    /// Makes a detached object the newest inside `outer`.
    #[inline(always)]
    pub(super) fn attach(&self, slot: Slot<'_>, outer: Option<Slot<'_>>) {
        let (record, index, chunk) = (slot.record(), slot.index(), slot.chunk());
        let outer_index = outer.map_or(NO_INDEX, Slot::index);
        record.outer.set(outer_index);
        if chunk.common_outer.get() != outer_index {
            chunk.common_outer.set(if chunk.holds_only(slot) { outer_index } else { NO_INDEX });
        }
        let Some(outer) = outer else { return };
        match self.slot_at(outer.record().first_inner.get()) {
            Some(eldest) => self.join_ring(slot, eldest),
            None => {
                [&outer.record().first_inner, &record.previous, &record.next].iter().for_each(|link| link.set(index))
            }
        }
        self.note_change_inside(outer, slot);
    }

    #[inline(always)]
    pub(super) fn join_ring(&self, slot: Slot<'_>, eldest: Slot<'_>) {
        let last = eldest.record().previous.replace(slot.index());
        slot.record().previous.set(last);
        slot.record().next.set(eldest.index());
        self.slot_near(slot, last).record().next.set(slot.index());
    }

    /// Takes an object out of its outer and frees its name.
    #[inline(always)]
    pub(super) fn detach(&self, slot: Slot<'_>) {
        self.forget_name(slot);
        if let Some(outer) = self.outer_of(slot) {
            self.unlink(slot, outer);
        }
    }

    /// Takes an object out of the ring of `outer`, which is its outer.
    #[inline(always)]
    fn unlink(&self, slot: Slot<'_>, outer: Slot<'_>) {
        let record = slot.record();
        let (previous, next) = (record.previous.get(), record.next.get());
        record.outer.set(NO_INDEX);
        self.slot_near(slot, previous).record().next.set(next);
        self.slot_near(slot, next).record().previous.set(previous);
        if outer.record().first_inner.get() == slot.index() {
            outer.record().first_inner.set(if next == slot.index() { NO_INDEX } else { next });
        }
    }

    /// Takes the siblings from `first` to `last`, whose indices rise, out of their ring. Their own records stay as they are.
    #[inline]
    pub(super) fn unlink_stretch(&self, first: Slot<'_>, last: Slot<'_>) {
        let (previous, next) = (first.record().previous.get(), last.record().next.get());
        let first_inner = &self.slot(first.record().outer.get()).record().first_inner;
        if next == first.index() {
            return first_inner.set(NO_INDEX);
        }
        let is_eldest = |slot: Slot<'_>| slot.index() == first_inner.get();
        let mut members = std::iter::successors(Some(first), |&slot| {
            (slot.index() != last.index()).then(|| slot.chunk().slot(slot.record().next.get()))
        });
        if (first.index()..=last.index()).contains(&first_inner.get()) && members.any(is_eldest) {
            first_inner.set(next);
        }
        self.slot_near(first, previous).record().next.set(next);
        self.slot_near(last, next).record().previous.set(previous);
    }

    /// The object that comes after this one in its outer.
    pub fn sibling_after(&self, slot: Slot<'_>) -> Option<Obj<Object>> {
        self.next_sibling(slot, Siblings::OldestFirst).map(Slot::handle)
    }

    /// Puts the newest object of an outer in front of `sibling`, if that is still in the same outer.
    pub fn put_newest_before(&self, slot: Slot<'_>, sibling: Option<Obj<Object>>) {
        let (record, index) = (slot.record(), slot.index());
        let is_sibling = |other: &Slot<'_>| other.record().outer.get() == record.outer.get() && other.index() != index;
        let sibling = sibling.and_then(|sibling| self.find(sibling)).filter(is_sibling);
        let (Some(outer), Some(sibling), None) = (self.outer_of(slot), sibling, self.sibling_after(slot)) else {
            return;
        };
        self.slot(record.previous.get()).record().next.set(record.next.get());
        self.slot(record.next.get()).record().previous.set(record.previous.get());
        let previous = sibling.record().previous.replace(index);
        self.slot(previous).record().next.set(index);
        record.previous.set(previous);
        record.next.set(sibling.index());
        outer.record().first_inner.update(|first| if first == sibling.index() { index } else { first });
    }

    fn first_inner(&self, outer: Slot<'_>, order: Siblings) -> Option<Slot<'_>> {
        let first = self.slot_at(outer.record().first_inner.get())?;
        Some(if order == Siblings::OldestFirst { first } else { self.slot(first.record().previous.get()) })
    }

    fn next_sibling(&self, slot: Slot<'_>, order: Siblings) -> Option<Slot<'_>> {
        let first = self.outer_of(slot)?.record().first_inner.get();
        let record = slot.record();
        match order {
            Siblings::OldestFirst => (record.next.get() != first).then(|| self.slot(record.next.get())),
            Siblings::NewestFirst => (slot.index() != first).then(|| self.slot(record.previous.get())),
        }
    }

    /// The live objects directly inside `outer`, oldest first. No user code may run between items.
    pub fn inner_slots(&self, outer: Slot<'_>) -> impl Iterator<Item = Slot<'_>> {
        self.ring_inside(outer).filter(|&slot| self.is_alive(slot))
    }

    /// Condemned objects too.
    #[inline]
    fn ring_inside(&self, outer: Slot<'_>) -> impl Iterator<Item = Slot<'_>> {
        let first = outer.record().first_inner.get();
        std::iter::successors(self.slot_at(first), move |&slot| {
            let next = slot.record().next.get();
            (next != first).then(|| self.slot_near(slot, next))
        })
    }

    /// `root` and all inside it, each before its inner objects, oldest first. What `enter` refuses
    /// is left out, with all inside it. No user code may run between items.
    pub fn outer_first<'h>(
        &'h self,
        root: Slot<'h>,
        enter: impl Fn(Slot<'h>) -> bool,
    ) -> impl Iterator<Item = Slot<'h>> {
        let order = Siblings::OldestFirst;
        let after = move |slot: Slot<'h>| {
            self.ancestry(slot)
                .take_while(|slot| slot.index() != root.index())
                .find_map(|slot| self.next_sibling(slot, order))
        };
        std::iter::successors(Some(root), move |&slot| {
            let mut next = self.first_inner(slot, order).or_else(|| after(slot))?;
            while !enter(next) {
                next = after(next)?;
            }
            Some(next)
        })
    }

    /// `root` and all live objects inside it, each before its inner objects.
    pub fn live_tree<'h>(&'h self, root: Slot<'h>) -> impl Iterator<Item = Slot<'h>> {
        self.outer_first(root, |slot| self.is_alive(slot))
    }

    /// `root` and all inside it, each after its inner objects. No user code may run between items.
    pub fn inner_first<'h>(&'h self, root: Slot<'h>, order: Siblings) -> impl Iterator<Item = Slot<'h>> {
        let innermost = move |slot| std::iter::successors(Some(slot), |&slot| self.first_inner(slot, order)).last();
        std::iter::successors(innermost(root), move |&slot| {
            if slot.index() == root.index() {
                return None;
            }
            self.next_sibling(slot, order).map_or_else(|| self.outer_of(slot), innermost)
        })
    }

    /// Notes that an object, and so each of its outers, differs from when it was marked clean.
    #[inline]
    pub fn note_change(&self, slot: Slot<'_>) {
        if slot.hints(Hints::CLEAN) {
            self.ancestry(slot)
                .take_while(|slot| slot.hints(Hints::CLEAN))
                .for_each(|slot| slot.set_hint(Hints::CLEAN, false));
        }
    }

    /// Notes that `inner` has come into `outer`, or is about to leave it.
    #[inline]
    pub(super) fn note_change_inside(&self, outer: Slot<'_>, inner: Slot<'_>) {
        if outer.hints(Hints::CLEAN) && !inner.flags().contains(ObjectFlags::TRANSIENT) {
            self.note_change(outer);
        }
    }

    /// From now on `is_clean` holds for `root`, until it or anything inside it that is not transient
    /// is mutably borrowed, created, renamed or destroyed.
    pub fn mark_clean(&self, root: Slot<'_>) {
        let counts = |slot: Slot<'_>| !slot.flags().contains(ObjectFlags::TRANSIENT);
        root.set_hint(Hints::CLEAN, true);
        // A loop over siblings is several times as fast as the general walk, and most objects are leaves.
        for inner in self.ring_inside(root).filter(|&inner| counts(inner)) {
            inner.set_hint(Hints::CLEAN, true);
            if inner.has_inner_objects() {
                self.outer_first(inner, counts).for_each(|slot| slot.set_hint(Hints::CLEAN, true));
            }
        }
    }

    #[inline]
    pub fn is_clean(&self, slot: Slot<'_>) -> bool {
        slot.hints(Hints::CLEAN)
    }
}
