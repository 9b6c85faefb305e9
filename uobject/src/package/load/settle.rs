//! Handing a loaded package over to its realm.

use ahash::AHashSet;

use super::part::Part;
use crate::handle::{Obj, Object};
use crate::object::{Heap, ObjectFlags, Slot, Strong};
use crate::package::UnknownObject;
use crate::package::save::mark_saved;
use crate::package::state::State;

/// Hands the package what must live as long as it does, and marks it as saved.
pub(super) fn settle(heap: &Heap, state: &State, part: &mut Part) {
    let mut kept: Vec<Obj<Object>> = Vec::new();
    if !state.baggage.borrow().is_empty() {
        for (object, baggage) in part.objects.iter().filter_map(|object| Some((**object, state.baggage_of(**object)?)))
        {
            kept.extend(baggage.handles());
            // Nothing tells which of its inner objects a stand-in needs.
            let is_known = |slot: Slot<'_>| heap.is_alive(slot) && !slot.class().is_a::<UnknownObject>();
            let stand_in = heap.find(object).filter(|&slot| !is_known(slot));
            kept.extend(stand_in.into_iter().flat_map(|slot| heap.outer_first(slot, is_known)).map(Slot::handle));
        }
    }
    if part.is_on_demand {
        kept.extend(part.objects.iter().map(|object| **object));
    }
    if part.has_counted {
        release_counted(heap, &mut part.objects, &kept.iter().copied().collect());
    }
    heap.find(part.package.erase()).inspect(|&package| heap.set_kept(package, kept));
    part.package.clear_async();
    mark_saved(heap, part.package.erase(), std::mem::take(&mut part.guests));
    state.packages.borrow_mut().entry(part.package.erase()).or_default().keeps_itself_whole = part.is_on_demand;
}

/// A counted object that has a holder must end when that lets go, as it would have before it was saved.
fn release_counted(heap: &Heap, objects: &mut [Strong<Object>], kept: &AHashSet<Obj<Object>>) {
    for object in objects {
        let counted = heap.find(**object).filter(|slot| slot.flags().contains(ObjectFlags::COUNTED));
        // One that only the package keeps goes to a count of 0 without ending, and lives while it is reachable.
        if let Some(slot) = counted.filter(|_| object.ref_count() > 1 || kept.contains(object)) {
            slot.set_flags(ObjectFlags::COUNTED, false);
            drop(std::mem::take(object));
            slot.set_flags(ObjectFlags::COUNTED, true);
        }
    }
}
