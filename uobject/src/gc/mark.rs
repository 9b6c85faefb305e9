//! Marking. A marked object has been scanned; those still to be scanned wait on a stack of handles.
//!
//! Between steps, the table's barriers list each marked object that may have new references, and
//! each that is new or has become a root. Marking ends in a step that finds nothing left of either.

use super::budget::Budget;
use super::roots::{self, StoredCounts};
use super::standalone::Walk;
use crate::handle::{Obj, Object};
use crate::realm::Anchors;
use crate::realm::{CHUNK_SLOTS, Heap, Hints, NO_INDEX, Slot, Status};
use crate::reflect::{Contents, Tracer};

/// How many objects are being fetched from memory while one is scanned.
const PREFETCH_DEPTH: usize = 16;
/// How many handles leave the stack at a time.
const BATCH: usize = 32;
/// Room for what is being fetched and one batch more, rounded up to a power of two.
const QUEUE: usize = 64;

pub(super) struct Marker {
    /// Its list is the stack.
    tracer: Tracer,
    stored: StoredCounts,
    walks: Vec<Walk>,
    /// The outers for which a walk has been started.
    walked: ahash::AHashSet<Obj<Object>>,
    /// The positions of the chunks whose roots are still to be found. Later ones have only new objects.
    unsearched: std::ops::Range<usize>,
    /// How long the list of touched objects was at the end of the last step.
    backlog: usize,
    has_traced_roots: bool,
}

impl Marker {
    pub fn begin(heap: &Heap, stored: StoredCounts) -> Marker {
        let unsearched = 0..heap.chunk_count();
        let (walks, walked) = Default::default();
        Marker {
            tracer: Tracer::new(Contents::TRACED),
            stored,
            walks,
            walked,
            unsearched,
            backlog: 0,
            has_traced_roots: false,
        }
    }

    /// Says whether marking has ended.
    pub fn advance(&mut self, heap: &Heap, budget: &mut Budget) -> bool {
        let newly_touched = heap.barrier.touched.borrow().len().saturating_sub(self.backlog);
        let is_done = if self.has_traced_roots && self.tracer.found.is_empty() && self.walks.is_empty() {
            // Only touched objects are left. Whatever the budget, more are rescanned than were touched since the
            // last step. So the program cannot outrun this, and its cost follows the program's writes.
            self.finish(heap, budget, newly_touched + newly_touched / 2 + CHUNK_SLOTS / 8)
        } else {
            // What was just touched is still in the cache, and would otherwise pile up for the last steps.
            self.rescan(heap, &mut budget.first_part(), 0);
            self.trace_roots(heap, budget) && self.drain(heap, budget) && self.finish(heap, budget, 0)
        };
        self.backlog = heap.barrier.touched.borrow().len();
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

    /// Says whether it got through all touched objects, those in use, and all that they lead to.
    fn finish(&mut self, heap: &Heap, budget: &mut Budget, owed: usize) -> bool {
        self.rescan(heap, budget, owed);
        if !heap.barrier.touched.borrow().is_empty() {
            return false;
        }
        self.keeping_unmarked(heap, |marker| {
            roots::in_use(heap)
                .into_iter()
                .filter(|slot| !slot.is_marked())
                .for_each(|slot| marker.scan_exactly(heap, slot));
            heap.local(|anchors: &Anchors| anchors.trace_changed(heap.cycle.get(), &mut marker.tracer));
        });
        budget.renew_quantum();
        self.drain(heap, budget)
    }

    /// Scans touched objects again, newest first: `owed` of them, and more while the budget lasts.
    fn rescan(&mut self, heap: &Heap, budget: &mut Budget, mut owed: usize) {
        while owed > 0 || !budget.is_spent() {
            let Some(index) = heap.barrier.touched.borrow_mut().pop() else { break };
            if let Some(&upcoming) = heap.barrier.touched.borrow().iter().nth_back(PREFETCH_DEPTH) {
                heap.slot(upcoming).prefetch();
            }
            let slot = heap.slot(index);
            if slot.hints(Hints::TOUCHED) {
                slot.set_hint(Hints::TOUCHED, false);
                budget.spend(self.keeping_unmarked(heap, |marker| marker.scan_exactly(heap, slot)));
            }
            owed = owed.saturating_sub(1);
        }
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

    /// Scans all that is reachable from the stack or kept by what has been scanned. Says whether it got to the end.
    fn drain(&mut self, heap: &Heap, budget: &mut Budget) -> bool {
        let reordered =
            heap.barrier.reordered.take().into_iter().collect::<indexmap::IndexSet<_, ahash::RandomState>>();
        self.walks.extend(reordered.into_iter().filter(|outer| self.walked.contains(outer)).map(Walk::inside));
        while self.drain_stack(heap, budget) {
            let Some(walk) = self.walks.pop() else { return true };
            walk.advance(heap, CHUNK_SLOTS, &mut self.tracer.found, &mut self.walks);
            budget.spend(BATCH);
            if budget.is_spent() {
                break;
            }
        }
        false
    }

    /// Scans all that is reachable from the stack. Says whether it got to the end.
    ///
    /// Handles go from the stack to a queue, without those that are marked. Their slots and values
    /// are fetched as they near its head, so that many cache misses are under way at once.
    fn drain_stack(&mut self, heap: &Heap, budget: &mut Budget) -> bool {
        let Some(any_chunk) = heap.chunk_at(0).filter(|_| !self.tracer.found.is_empty()) else { return true };
        let mut queue = [(any_chunk, Obj::<Object>::NEVER_ALIVE); QUEUE];
        let (mut head, mut fetched, mut tail) = (0, 0, 0);
        let mut latest_outer = NO_INDEX;
        while !budget.is_spent() {
            let stack = &mut self.tracer.found;
            if tail - head <= QUEUE - BATCH {
                let rest = stack.len().saturating_sub(BATCH);
                for &object in &stack[rest..] {
                    if let Some(chunk) = heap.chunk(object.index()) {
                        // No branch could predict a mark, so a marked handle is written and then overwritten.
                        queue[tail % QUEUE] = (chunk, object);
                        tail += usize::from(!chunk.marks.get(object.index()));
                    }
                }
                budget.spend(stack.len() - rest);
                stack.truncate(rest);
            }
            if head == tail && stack.is_empty() {
                return true;
            }
            let end = tail.min(head + PREFETCH_DEPTH);
            budget.spend(end - head);
            while head < end {
                while fetched < tail.min(head + PREFETCH_DEPTH) {
                    let (chunk, object) = queue[fetched % QUEUE];
                    chunk.slot(object.index()).prefetch();
                    fetched += 1;
                }
                let (chunk, object) = queue[head % QUEUE];
                head += 1;
                let slot = chunk.slot(object.index());
                if slot.matches(object) && !slot.is_dead() && !slot.is_marked() {
                    let common_outer = chunk.common_outer.get();
                    let outer = if common_outer == NO_INDEX { slot.record().outer.get() } else { common_outer };
                    if std::mem::replace(&mut latest_outer, outer) != outer {
                        self.reach_outer(heap, outer);
                    }
                    self.scan(heap, slot);
                }
            }
        }
        self.tracer.found.extend((head..tail).map(|position| queue[position % QUEUE].1));
        self.tracer.found.is_empty()
    }

    /// For a slot that may be buried or destroyed, whose chunk's common outer is then not its own.
    fn scan_exactly(&mut self, heap: &Heap, slot: Slot<'_>) {
        self.scan(heap, slot);
        self.reach_outer(heap, slot.record().outer.get());
    }

    #[inline]
    fn reach_outer(&mut self, heap: &Heap, outer: u32) {
        if let Some(outer) = heap.slot_at(outer).filter(|outer| !outer.is_marked()) {
            self.tracer.found.push(outer.handle());
        }
    }

    /// Marks a slot, and stacks all that it keeps alive but its outer.
    #[inline(always)]
    fn scan(&mut self, heap: &Heap, slot: Slot<'_>) {
        slot.mark();
        slot.trace(&mut self.tracer);
        if slot.hints(Hints::EXTRAS) {
            self.scan_extras(heap, slot);
        }
    }

    #[cold]
    fn scan_extras(&mut self, heap: &Heap, slot: Slot<'_>) {
        heap.other_references(slot, &mut |_, target| self.tracer.found.push(target));
        if slot.is(Status::KEEPS) && self.walked.insert(slot.handle()) {
            self.walks.push(Walk::inside(slot.handle()));
        }
    }
}
