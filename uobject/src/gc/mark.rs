//! Marking. A marked object has been scanned; those still to be scanned wait on a stack of handles.
//!
//! Between steps, the table's barriers list each marked object that may have new references, and
//! each that is new or has become a root. Marking ends in a step that finds nothing left of either.

use std::collections::VecDeque;

use super::budget::Budget;
use super::referencer::Referencers;
use super::roots::{self, StoredCounts};
use crate::handle::{Obj, Object};
use crate::object::{CHUNK_SLOTS, Heap, Hints, NO_INDEX, Slot, Status};
use crate::reflect::{Contents, Tracer};

/// How many objects are being fetched from memory while one is scanned.
const PREFETCH_DEPTH: usize = 16;

pub(super) struct Marker {
    /// Its list is the stack.
    tracer: Tracer,
    stored: StoredCounts,
    /// The positions of the chunks whose roots are still to be found. Later ones have only new objects.
    unsearched: std::ops::Range<usize>,
    /// How long the list of touched objects was at the end of the last step.
    backlog: usize,
    has_traced_roots: bool,
}

impl Marker {
    pub fn begin(heap: &Heap, stored: StoredCounts) -> Marker {
        let unsearched = 0..heap.chunks.borrow().len();
        Marker { tracer: Tracer::new(Contents::TRACED), stored, unsearched, backlog: 0, has_traced_roots: false }
    }

    /// Says whether marking has ended.
    pub fn advance(&mut self, heap: &Heap, budget: &mut Budget) -> bool {
        let newly_touched = heap.touched.borrow().len().saturating_sub(self.backlog);
        let is_done = self.trace_roots(heap, budget) && self.catch_up(heap, budget, newly_touched);
        self.backlog = heap.touched.borrow().len();
        is_done
    }

    fn trace_roots(&mut self, heap: &Heap, budget: &mut Budget) -> bool {
        while !self.has_traced_roots {
            if !self.drain(heap, budget) || budget.is_spent() {
                return false;
            }
            let Some(chunk) = self.unsearched.next().and_then(|position| heap.chunk_at(position)) else {
                self.has_traced_roots = true;
                break;
            };
            budget.spend(4);
            for slot in chunk.slots_in(chunk.roots.words()) {
                let is_flagged = roots::is_flagged_root(slot);
                if !slot.is_used() || slot.is(Status::KILLED) || !(is_flagged || slot.record().count.get() > 0) {
                    chunk.roots.unset(slot.index());
                } else if !slot.is_marked() && (is_flagged || self.stored.outside(slot) > 0) {
                    self.scan_exactly(heap, slot);
                }
                budget.spend(1);
            }
        }
        true
    }

    /// Whatever the budget, this rescans twice what was touched since the last step. So the
    /// program cannot outrun it, and its cost follows the program's writes, not the heap's size.
    fn catch_up(&mut self, heap: &Heap, budget: &mut Budget, newly_touched: usize) -> bool {
        let mut owed = 2 * newly_touched + CHUNK_SLOTS / 8;
        while owed > 0 || !budget.is_spent() {
            let Some(index) = heap.touched.borrow_mut().pop() else { break };
            let slot = heap.slot(index);
            if slot.hints(Hints::TOUCHED) {
                slot.set_hint(Hints::TOUCHED, false);
                budget.spend(self.keeping_unmarked(heap, |marker| marker.scan_exactly(heap, slot)));
            }
            owed = owed.saturating_sub(1);
        }
        if !heap.touched.borrow().is_empty() {
            return false;
        }
        self.keeping_unmarked(heap, |marker| {
            roots::in_use(heap)
                .into_iter()
                .filter(|slot| !slot.is_marked())
                .for_each(|slot| marker.scan_exactly(heap, slot));
            heap.local(|referencers: &Referencers| referencers.trace_changed(heap.cycle.get(), &mut marker.tracer));
        });
        budget.renew_quantum();
        self.drain(heap, budget)
    }

    /// Runs `push`, and keeps of what it stacks only what is alive and unmarked, so that a rescan
    /// that finds nothing new leaves no work. Gives the units of work.
    fn keeping_unmarked(&mut self, heap: &Heap, push: impl FnOnce(&mut Self)) -> usize {
        let before = self.tracer.found.len();
        push(self);
        let stack = &mut self.tracer.found;
        let (pushed, mut kept) = (stack.len() - before, before);
        for position in before..stack.len() {
            let object = stack[position];
            if heap
                .slot_at(object.index())
                .is_some_and(|slot| !slot.is_marked() && slot.matches(object) && !slot.is_dead())
            {
                stack[kept] = object;
                kept += 1;
            }
        }
        stack.truncate(kept);
        pushed + 4
    }

    /// Scans all that is reachable from the stack. Says whether it got to the end.
    fn drain(&mut self, heap: &Heap, budget: &mut Budget) -> bool {
        if self.tracer.found.is_empty() {
            return true;
        }
        let mut fetching: VecDeque<(Slot<'_>, Obj<Object>)> = VecDeque::with_capacity(PREFETCH_DEPTH);
        while !budget.is_spent() {
            budget.spend(1);
            if fetching.len() < PREFETCH_DEPTH
                && let Some(object) = self.tracer.found.pop()
            {
                if let Some(slot) = heap.slot_at(object.index()).filter(|slot| !slot.is_marked()) {
                    slot.prefetch();
                    fetching.push_back((slot, object));
                }
                continue;
            }
            let Some((slot, object)) = fetching.pop_front() else { return true };
            if slot.matches(object) && !slot.is_dead() && !slot.is_marked() {
                let outer = slot.chunk().common_outer.get();
                self.scan(heap, slot, if outer == NO_INDEX { slot.record().outer.get() } else { outer });
            }
        }
        self.tracer.found.extend(fetching.into_iter().map(|(_, object)| object));
        self.tracer.found.is_empty()
    }

    /// For a slot that may be buried or destroyed, whose chunk's common outer is then not its own.
    fn scan_exactly(&mut self, heap: &Heap, slot: Slot<'_>) {
        self.scan(heap, slot, slot.record().outer.get());
    }

    #[inline]
    fn scan(&mut self, heap: &Heap, slot: Slot<'_>, outer: u32) {
        slot.mark();
        slot.trace(&mut self.tracer);
        if let Some(outer) = heap.slot_at(outer).filter(|outer| !outer.is_marked()) {
            self.tracer.found.push(outer.handle());
        }
        if slot.hints(Hints::EXTRAS) {
            heap.other_references(slot, |_, target| self.tracer.found.push(target));
        }
    }
}
