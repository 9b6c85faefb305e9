//! Where the collector stands, so that after a restore it ends the same objects in the same frames again.

use super::counting::is_held_outside;
use super::cycle::{Collector, Cycle};
use super::pacing::{Pace, Pacer};
use crate::handle::{Obj, Object};
use crate::realm::{CHUNK_SLOTS, Gate, Heap, Hints, Tally};

pub(crate) struct Progress {
    pace: Pace,
    running: Option<Running>,
}

struct Running {
    cycle: Box<Cycle>,
    gates: Gate,
    /// For each chunk, its marks and whether it has been swept.
    chunks: Vec<([u64; CHUNK_SLOTS / 64], bool)>,
    touched: Vec<(u32, bool)>,
    reordered: Vec<Obj<Object>>,
    tally: Tally,
}

fn chunks(heap: &Heap) -> impl Iterator<Item = &crate::realm::Chunk> {
    (0..heap.chunk_count()).filter_map(|position| heap.chunk_at(position))
}

impl Progress {
    pub fn of(heap: &Heap) -> Progress {
        let cycle = heap.local(|collector: &Collector| {
            let cycle = collector.cycle.take();
            collector.cycle.set(cycle.clone());
            cycle
        });
        let is_touched = |&index: &u32| (index, heap.slot(index).hints(Hints::TOUCHED));
        let running = cycle.map(|cycle| Running {
            cycle,
            gates: [Gate::MARKING, Gate::CONDEMNING].into_iter().filter(|&gate| heap.gate_has(gate)).collect(),
            chunks: chunks(heap).map(|chunk| (chunk.marks.words(), chunk.swept_in.get() == heap.cycle.get())).collect(),
            touched: heap.barrier.touched.borrow().iter().map(is_touched).collect(),
            reordered: heap.barrier.reordered.borrow().clone(),
            tally: heap.barrier.tally.borrow().clone(),
        });
        let pace = heap.local(|pacer: &Pacer| pacer.pace.borrow().clone());
        Progress { pace, running }
    }

    /// Call once the slots are as they were.
    pub fn restore(&self, heap: &Heap) {
        let running = self.running.as_ref();
        heap.local(|pacer: &Pacer| pacer.pace.replace(self.pace.clone()));
        let abandoned =
            heap.local(|collector: &Collector| collector.cycle.replace(running.map(|running| running.cycle.clone())));
        if abandoned.is_none() && running.is_none() {
            return;
        }
        // Under a new number, anchors are traced again. They are no part of a checkpoint.
        heap.cycle.update(|cycle| cycle.wrapping_add(1));
        for (position, chunk) in chunks(heap).enumerate() {
            let (marks, is_swept) = running.map_or(([0; _], true), |running| running.chunks[position]);
            chunk.marks.assign(marks);
            chunk.swept_in.set(heap.cycle.get().wrapping_sub((!is_swept).into()));
        }
        heap.barrier.touched.take().into_iter().for_each(|index| heap.slot(index).set_hint(Hints::TOUCHED, false));
        heap.barrier.reordered.take();
        heap.barrier.tally.take();
        let Some(running) = running else { return };
        for &(index, is_touched) in &running.touched {
            heap.slot(index).set_hint(Hints::TOUCHED, is_touched);
            heap.barrier.touched.borrow_mut().push(index);
        }
        heap.barrier.reordered.borrow_mut().clone_from(&running.reordered);
        heap.barrier.tally.replace(running.tally.clone());
        heap.set_gate(running.gates, true);
        // Counts from outside any object are no part of it either, and some may be newer than the search for roots.
        for chunk in chunks(heap).take(running.cycle.searched_chunks()) {
            let (roots, marks) = (chunk.roots.words(), chunk.marks.words());
            let unmarked = chunk.slots_in(std::array::from_fn(|word| roots[word] & !marks[word]));
            unmarked.filter(|&slot| is_held_outside(heap, slot)).for_each(|slot| heap.barrier.doubt(slot));
        }
    }
}
