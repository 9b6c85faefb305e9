//! Sweeping: kill all that is unmarked, run every `begin_destroy`, drop, and give back empty slabs.
//!
//! Observers cost no units of work, so peers that watch different classes free each object in the same step.

use std::ops::Range;

use super::GcStats;
use super::budget::Budget;
use crate::realm::{CHUNK_SLOTS, Chunk, Condemned, Death, Gate, Heap, ObjectFlags, Slot, Status};

#[derive(Clone)]
pub(super) struct Sweeper {
    /// Positions of chunks.
    to_condemn: Range<usize>,
    to_free: Range<usize>,
    condemned: Condemned,
    /// For each chunk, the killed slots that need only be freed. A bit each, and no queue entry.
    silent: Vec<[u64; CHUNK_SLOTS / 64]>,
}

impl Sweeper {
    /// From here on, what is unmarked reads as dead.
    pub fn begin(heap: &Heap) -> Sweeper {
        heap.set_gate(Gate::CONDEMNING, true);
        let chunks = heap.chunk_count();
        Sweeper {
            to_condemn: 0..chunks,
            to_free: 0..chunks,
            condemned: Condemned::default(),
            silent: Vec::with_capacity(chunks),
        }
    }

    /// Says whether the sweep has ended. Call inside `while_ending`.
    pub fn advance(&mut self, heap: &Heap, budget: &mut Budget, stats: &mut GcStats) -> bool {
        let (mut live_before, mut deaths) = (heap.live_count(), Vec::new());
        while !budget.is_spent()
            && let Some(chunk) = self.to_condemn.next().and_then(|position| heap.chunk_at(position))
        {
            let units = self.condemn(heap, chunk, &mut deaths);
            if !deaths.is_empty() {
                stats.freed += live_before - heap.live_count();
                for death in deaths.drain(..) {
                    heap.tell(&death);
                    heap.end_queued();
                }
                live_before = heap.live_count();
            }
            budget.spend(units);
        }
        stats.freed += live_before - heap.live_count();
        if !self.to_condemn.is_empty() {
            return false;
        }
        heap.set_gate(Gate::CONDEMNING, false);

        while !budget.is_spent() {
            if let Some(object) = self.condemned.to_begin.pop_front() {
                heap.begin_ending(object);
                heap.end_queued();
                budget.spend_on_user_code();
            } else if let Some(object) = self.condemned.to_finish.pop_front() {
                heap.finish_ending(object);
                heap.end_queued();
                budget.spend_on_user_code();
            } else if let Some(position) = self.to_free.next() {
                let Some(chunk) = heap.chunk_at(position) else { continue };
                let freed = chunk.slots_in(self.silent[position]).map(|slot| heap.free(slot)).count();
                let released = heap.release_if_empty(chunk);
                stats.released_bytes += released;
                budget.spend(4 + freed / 4 + released / 256);
            } else {
                return true;
            }
        }
        false
    }

    /// Runs no users' code. Gives the units of work, and adds the `deaths` that no queue will tell of.
    fn condemn(&mut self, heap: &Heap, chunk: &Chunk, deaths: &mut Vec<Death>) -> usize {
        let (mut silent, mut units) = ([0; CHUNK_SLOTS / 64], 4);
        if chunk.swept_in.get() != heap.cycle.get() {
            let upcoming = heap.chunk_at(self.to_condemn.start).unwrap_or(chunk);
            let (used, marks) = (chunk.used(), chunk.marks.words());
            let garbage = std::array::from_fn(|word| used[word] & !marks[word]);
            units += garbage.iter().map(|word: &u64| word.count_ones() as usize).sum::<usize>();
            heap.note_garbage(chunk, garbage);
            let is_observed = garbage != [0; _] && heap.classes.of(chunk.slot(0)).is_observed.get();
            let rest = heap.free_simple_garbage(chunk, garbage, upcoming);
            if is_observed {
                let freed = chunk.slots_in(std::array::from_fn(|word| garbage[word] & !rest[word]));
                deaths.extend(freed.filter_map(|slot| heap.death_of(slot)));
            }
            for slot in chunk.slots_in(rest) {
                if slot.is(Status::KILLED) {
                    continue;
                }
                note_collected(heap, slot);
                if slot.is_inert() {
                    heap.kill(slot);
                    let offset = slot.index() as usize % CHUNK_SLOTS;
                    silent[offset / 64] |= 1 << (offset % 64);
                } else if heap.condemn(slot, &mut self.condemned) {
                    continue;
                }
                if is_observed {
                    deaths.extend(heap.death_of(slot));
                    slot.set_status(Status::BEGUN, true);
                }
            }
            chunk.marks.clear();
            chunk.swept_in.set(heap.cycle.get());
        }
        self.silent.push(silent);
        units
    }
}

/// Also keeps the path of an object that goes with its package, and so may be loaded again.
#[inline]
fn note_collected(heap: &Heap, slot: Slot<'_>) {
    let note = |slot: Slot<'_>| {
        slot.set_status(Status::COLLECTED, true);
        if slot.is(Status::SAVED) && slot.outer().is_none_or(|outer| !outer.is_alive()) {
            heap.absent.note_leaving(slot, slot.outer().map(Slot::handle));
        }
    };
    // A creator is killed together with all inside it.
    match slot.is_owned_or_owner().then(|| slot.ancestry().find(|slot| !slot.has_flag(ObjectFlags::OWNED))).flatten() {
        Some(creator) => creator.outer_first(|_| true).for_each(note),
        None => note(slot),
    }
}
