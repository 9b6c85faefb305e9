//! When a template loses a part, each instance's copy is buried, for as long as an undo or a redo may need it.
//!
//! That is while the template's part can return, or while a step has changed the structure of the instance.

use std::iter::successors;
use std::sync::{Arc, Weak};

use ahash::AHashSet;

use super::lineage::{Lineage, link_for, link_of, outers_even_buried, with_lineage};
use super::place::{keeping_own_name, state_of, update};
use crate::change::{self, LostParts, free_name_like};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, Slot, note_moving};

pub(super) fn is_withheld(heap: &Heap, slot: Slot<'_>) -> bool {
    slot.is_buried() && with_lineage(heap, |lineage| lineage.withheld.contains_key(&slot.outermost().handle()))
}

/// Takes a part away from its instance, since the template has lost the counterpart.
pub(super) fn withhold(heap: &Heap, part: Slot<'_>) {
    let object = part.handle();
    let may_return = link_of(heap, part).is_some_and(|link| heap.find_even_buried(link.template).is_some());
    if !may_return && with_lineage(heap, |lineage| lineage.lost_parts_for(object)).is_none() {
        return change::destroy(heap, part);
    }
    // It may return to another place, which files must then learn of.
    note_moving(part, part.outer());
    change::bury(heap, part, "its template, which has lost that part".into(), |tombstone| {
        heap.burials.release_outer(object);
        let _ended = with_lineage(heap, |lineage| {
            lineage.withheld.insert(object, tombstone);
            (!may_return).then(|| lineage.give_up(heap, object))
        });
    });
}

/// Gives a withheld part back to its instance, inside `outer`. Says whether it was withheld.
pub(super) fn show(heap: &Heap, part: Obj<Object>, outer: Obj<Object>) -> Result<bool> {
    let Some(_earlier) = with_lineage(heap, |lineage| lineage.withheld.remove(&part)) else { return Ok(false) };
    let (slot, mut tombstone) = (heap.buried(part)?, heap.claim_burial(part));
    let own_outer = heap.burials.outer(slot).filter(|own| own.is_alive() && state_of(heap, part).place.outer);
    let outer = heap.resolve(own_outer.unwrap_or(outer))?;
    let name = free_name_like(heap, outer, slot.name());
    keeping_own_name(heap, slot, name, || {
        heap.burials.relocate(slot, outer.handle(), name);
        Ok(())
    })?;
    change::revive(heap, &mut tombstone).map(|()| true)
}

/// See [`Inheritance::recall`](crate::change::Inheritance::recall).
pub(super) fn recall(heap: &Heap, object: Obj<Object>) -> Result<()> {
    let withheld_around = |object| {
        heap.find_even_buried(object).filter(|&slot| is_withheld(heap, slot)).map(|slot| slot.outermost().handle())
    };
    let outer_of = |part| heap.burials.outer(heap.find_even_buried(part)?);
    let way = Vec::from_iter(successors(withheld_around(object), |&part| withheld_around(outer_of(part)?)));
    for part in way.into_iter().rev() {
        let whole = link_for(heap, part).map(|link| link.whole);
        if let Some(whole) = whole.filter(Obj::is_alive) {
            let outer = outer_of(part).filter(Obj::is_alive);
            // The instance has destroyed the holder that it had put it into, and so has removed it.
            update(heap, part, |state| _ = state.awaited.take_if(|_| outer.is_none() && state.place.outer));
            show(heap, part, outer.unwrap_or(whole))?;
        }
    }
    Ok(())
}

/// See [`Inheritance::keep_lost_parts`](crate::change::Inheritance::keep_lost_parts).
pub(super) fn keep_lost_parts(heap: &Heap, objects: &[Obj<Object>]) -> Vec<Arc<LostParts>> {
    let (mut seen, mut kept) = (AHashSet::new(), Vec::new());
    with_lineage(heap, |lineage| {
        for &object in objects {
            let around = heap.find_even_buried(object).into_iter().flat_map(|slot| outers_even_buried(heap, slot));
            let around = around.take_while(|slot| seen.insert(slot.index())).filter(|slot| slot.hints(Hints::EXTRAS));
            for whole in around.map(Slot::handle) {
                if lineage.has_counterparts(whole) {
                    let lost = lineage.lost.get(&whole).and_then(Weak::upgrade).unwrap_or_default();
                    lineage.lost.insert(whole, Arc::downgrade(&lost));
                    kept.push(lost);
                }
            }
        }
    });
    kept
}

impl Lineage {
    fn lost_parts_for(&self, part: Obj<Object>) -> Option<Arc<LostParts>> {
        self.lost.get(&self.link(part)?.whole)?.upgrade()
    }

    /// Leaves a withheld part whose counterpart is gone for good to the steps that may need it. Gives what is to be
    /// dropped once the tables are no longer borrowed.
    pub fn give_up(&mut self, heap: &Heap, part: Obj<Object>) -> impl Sized + use<> {
        let lost = self.lost_parts_for(part).filter(|_| self.withheld.contains_key(&part));
        let spare = match &lost {
            Some(lost) => lost.lock().insert(part, heap.claim_burial(part)),
            None => self.withheld.remove(&part),
        };
        (spare, lost)
    }
}
