//! A check of the table's own bookkeeping, for tests.
#![forbid(unsafe_code)]

use super::{Heap, Hints, NO_INDEX, ObjectArray, ObjectFlags, Package, Slot, Status, with_heap};
use crate::error::{Result, error};

impl ObjectArray {
    /// Checks that the current realm's slots, names, outers and counts agree. It reads the whole realm.
    ///
    /// # Errors
    /// The first disagreement, which is a bug in this library.
    pub fn verify() -> Result<()> {
        with_heap(|heap| {
            let mut inner_objects = 0;
            for slot in heap.used_slots().filter(|slot| !slot.is(Status::KILLED)) {
                if let Some(fault) = heap.fault_of(slot) {
                    return Err(error!(Corrupt, "{}: {fault}", slot.path()));
                }
                inner_objects += slot.inner().count();
            }
            let with_outers = heap.used_slots().filter(|&slot| slot.is_alive() && slot.outer().is_some()).count();
            if inner_objects != with_outers {
                return Err(error!(Corrupt, "{with_outers} objects have an outer, but outers list {inner_objects}"));
            }
            for storage in heap.classes.iter() {
                let of_class =
                    heap.used_slots().filter(|slot| !slot.is_dead() && slot.class() == storage.links.class).count();
                if of_class != storage.live.get() {
                    return Err(error!(
                        Corrupt,
                        "{} has {of_class} objects, but counts {}",
                        storage.links.class,
                        storage.live.get()
                    ));
                }
            }
            Ok(())
        })
    }
}

impl Heap {
    fn fault_of(&self, slot: Slot<'_>) -> Option<&'static str> {
        if !slot.is_alive() {
            return (slot.is_dead() && !slot.is_buried()).then_some("it is dead, but neither buried nor destroyed");
        }
        let (outer, common_outer) = (slot.outer(), slot.chunk().common_outer.get());
        let may_be_root =
            slot.flags().intersects(ObjectFlags::ROOTED | ObjectFlags::ASYNC) || slot.record().count.get() > 0;
        let guards = self.borrows.list().into_iter().filter(|&(index, _)| index == slot.index()).count();
        let faults = [
            (!slot.has_value() && !slot.hints(Hints::CONSTRUCTING), "it has no value"),
            (outer.is_some_and(|outer| !outer.is_alive()), "its outer is dead"),
            (outer.is_none() && !slot.class().is_a::<Package>(), "it has no outer"),
            (common_outer != NO_INDEX && common_outer != slot.record().outer.get(), "its chunk names another outer"),
            (
                self.find_named(outer, slot.present_name()).map(Slot::index) != Some(slot.index()),
                "its name does not find it",
            ),
            (may_be_root && !slot.chunk().roots.get(slot.index()), "the collector does not know that it is a root"),
            (slot.is_borrowed() != (guards > 0), "its borrow state and the list of guards differ"),
        ];
        faults.into_iter().find_map(|(is_fault, fault)| is_fault.then_some(fault))
    }
}
