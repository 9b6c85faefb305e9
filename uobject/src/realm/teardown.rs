//! What a realm does when its last handle and guard are gone.
#![forbid(unsafe_code)]

use super::{Chunk, Condemned, Gate, Heap, Status};
use crate::hashing::RealmSet;

/// Destructors may create objects, which the next round destroys. After this many, they may not.
const OPEN_ROUNDS: usize = 8;

pub(super) fn tear_down(heap: &Heap) {
    heap.endings.is_impatient.set(true);
    heap.while_ending(|| {
        for round in 0..=OPEN_ROUNDS {
            heap.set_gate(Gate::CLOSED, round == OPEN_ROUNDS);
            abandon_collection(heap);
            heap.past.tidy.get().inspect(|tidy| tidy(heap, true));
            heap.watch(|watcher| watcher.close(heap));
            heap.catch(|| heap.deferred.clear(heap));
            let was_empty = is_empty(heap) || !end_all_objects(heap);
            heap.drop_locals();
            if was_empty && is_empty(heap) {
                break;
            }
        }
    });
    heap.set_gate(Gate::CLOSED, false);
    heap.endings.is_impatient.set(false);
}

fn is_empty(heap: &Heap) -> bool {
    (0..).map_while(|position| heap.chunk_at(position)).all(Chunk::is_empty)
}

/// The collector's own state goes with the locals. No collection can start inside `while_ending`.
fn abandon_collection(heap: &Heap) {
    heap.set_gate(Gate::MARKING | Gate::CONDEMNING, false);
    heap.barrier.touched.take();
}

/// Says whether there were any.
fn end_all_objects(heap: &Heap) -> bool {
    let mut condemned = Condemned::default();
    let followers: RealmSet<_> = heap.endings.followers.borrow().values().copied().collect();
    let unfinished = heap.used_slots().filter(|slot| slot.is(Status::KILLED) && !followers.contains(&slot.handle()));
    unfinished.for_each(|slot| condemned.to_finish.push_back(slot.handle()));
    condemned.to_begin.clone_from(&condemned.to_finish);
    heap.used_slots().filter(|slot| !slot.is(Status::KILLED)).for_each(|slot| _ = heap.condemn(slot, &mut condemned));
    let were_any = !condemned.to_finish.is_empty();
    condemned.to_begin.into_iter().for_each(|object| heap.begin_ending(object));
    for object in condemned.to_finish {
        heap.finish_ending(object);
        heap.end_queued();
    }
    were_any
}
