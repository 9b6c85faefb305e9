//! Making an object forget its template and overrides, in a way that a step can take back.

use std::collections::BTreeMap;

use super::follow::{enqueue, with_pending};
use super::former::{Former, leave_behind};
use super::interim::Interim;
use super::lineage::{clear_counterparts, pin, pins_of, relink, with_lineage};
use super::order::Remembered;
use super::place::{OwnPlace, PartState, set_own_place, update};
use crate::change::{self, Reversible};
use crate::class::{Links, Renumbering};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Slot, with_heap};

/// What the engine knew of an object's members at another time.
struct OtherMemory {
    object: Obj<Object>,
    /// The version of its class that the positions of the members are for.
    links: &'static Links,
    behind: Option<Former>,
    interim: Option<Interim>,
    orders: Option<BTreeMap<usize, Remembered>>,
}

impl OtherMemory {
    fn is_empty(&self) -> bool {
        self.behind.is_none() && self.interim.is_none() && self.orders.is_none()
    }

    fn renumber(&mut self, links: &'static Links) {
        if !std::ptr::eq(self.links, links) {
            let renumbering = Renumbering::between(std::mem::replace(&mut self.links, links), links);
            self.behind.as_mut().map(|former| renumbering.rekey(&mut former.0));
            self.interim.as_mut().map(|interim| interim.renumber(&renumbering));
            self.orders.as_mut().map(|orders| renumbering.rekey(orders));
        }
    }

    fn swap(&mut self, heap: &Heap) {
        let Some(links) = heap.find_even_buried(self.object).map(|slot| slot.links()) else { return };
        self.renumber(links);
        let (object, has_waited) = (self.object, self.behind.is_some() || self.interim.is_some());
        let behind = std::mem::replace(&mut self.behind, with_pending(heap, |pending| pending.behind.remove(&object)));
        with_lineage(heap, |lineage| {
            let interim = std::mem::replace(&mut self.interim, lineage.interims.remove(&object));
            let orders = std::mem::replace(&mut self.orders, lineage.orders.remove(&object));
            lineage.interims.extend(interim.map(|interim| (object, interim)));
            lineage.orders.extend(orders.map(|orders| (object, orders)));
        });
        // Its template may have returned meanwhile.
        if let Some(slot) = heap.find_even_buried(object).filter(|_| has_waited) {
            leave_behind(heap, slot, behind.unwrap_or_default());
            enqueue(heap, object);
        }
    }
}

impl Reversible for OtherMemory {
    fn exchange(&mut self) {
        with_heap(|heap| self.swap(heap));
    }
}

/// Forgets what an object has missed of its template, has borrowed from its class, and how its lists stood. As a change.
pub(super) fn clear_memory(heap: &Heap, slot: Slot<'_>) {
    let mut memory =
        OtherMemory { object: slot.handle(), links: slot.links(), behind: None, interim: None, orders: None };
    memory.swap(heap);
    (!memory.is_empty()).then(|| change::record_for(heap, slot, || memory));
}

/// For a live object that is recycled, or that a file gives another template and other overrides.
pub(crate) fn clear_standing(object: Obj<Object>) -> Result<()> {
    with_heap(|heap| {
        change::note_parts(heap, object);
        pins_of(heap, heap.resolve(object)?).into_keys().try_for_each(|member| pin(heap, object, member, None))?;
        set_own_place(heap, object, OwnPlace::default());
        // The objects inside it stay, and may still wait for their names.
        update(heap, object, |state| *state = PartState { has_clash: state.has_clash, ..PartState::default() });
        clear_memory(heap, heap.resolve(object)?);
        clear_counterparts(heap, heap.resolve(object)?);
        relink(heap, object, None)
    })
}
