//! What a load has changed, so that a failure, a panic or a cancellation can take it all back.

use std::sync::Arc;

use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::{Heap, ObjectFlags, Realm, Slot, Status, Tombstone, ignoring_panic, with_heap};
use crate::package::state::{Baggage, State};
use crate::reflect::Value;

/// A live object as it was before it was reloaded.
struct Before {
    object: Obj<Object>,
    properties: Vec<Box<dyn Value>>,
    flags: ObjectFlags,
    is_instanced: bool,
    archetype: Option<Obj<Object>>,
    overrides: Vec<String>,
    baggage: Option<Arc<Baggage>>,
}

/// Undoes all that it has been told of when it is dropped, unless it has been committed.
pub(super) struct Journal {
    realm: Realm,
    /// New objects whose outers are not new.
    pub created: Vec<Obj<Object>>,
    buried: Vec<Tombstone>,
    changed: Vec<Before>,
    /// Packages that had no unsaved changes.
    pub clean: Vec<Obj<Object>>,
}

impl Journal {
    pub fn new() -> Self {
        let (created, buried, changed, clean) = Default::default();
        Self { realm: Realm::current(), created, buried, changed, clean }
    }

    pub fn remove(&mut self, heap: &Heap, slot: Slot<'_>) {
        self.buried.push(heap.bury(slot, "a package that is being reloaded".into()));
    }

    pub fn about_to_change(&mut self, heap: &Heap, state: &State, object: Obj<Object>) -> Result<()> {
        let reader = heap.read(heap.about_to_change(heap.resolve(object)?)?.handle())?;
        let slot = reader.slot();
        self.changed.push(Before {
            object,
            properties: reader.value().children().map(<dyn Value>::to_boxed).collect(),
            flags: slot.flags(),
            is_instanced: slot.is(Status::INSTANCED),
            archetype: heap.linked_archetype(slot),
            overrides: heap.recorded_overrides(slot),
            baggage: state.baggage_of(object),
        });
        Ok(())
    }

    /// Lets go of the old values and the objects that were replaced.
    pub fn commit(mut self, heap: &Heap) {
        self.created.clear();
        self.clean.clear();
        let (changed, buried) = (std::mem::take(&mut self.changed), std::mem::take(&mut self.buried));
        drop(changed);
        buried.into_iter().for_each(|tombstone| tombstone.discard(heap));
    }

    fn roll_back(&mut self, heap: &Heap, state: &State) {
        for object in self.created.drain(..).rev() {
            ignoring_panic(|| heap.find(object).into_iter().for_each(|slot| heap.discard(slot)));
        }
        for mut tombstone in self.buried.drain(..).rev() {
            // One that a constructor of this same load made has lost its outer by now.
            ignoring_panic(|| _ = tombstone.revive());
        }
        self.changed.iter_mut().rev().for_each(|before| ignoring_panic(|| _ = before.restore(heap, state)));
        ignoring_panic(|| self.changed.clear());
        self.clean.drain(..).filter_map(|package| heap.find(package)).for_each(|package| heap.mark_clean(package));
        state.prune(heap);
    }
}

impl Before {
    fn restore(&mut self, heap: &Heap, state: &State) -> Result<()> {
        let mut writer = heap.write_quietly(self.object)?;
        for (position, old) in self.properties.iter().enumerate() {
            writer.value_mut().child_mut(position).map_or(Ok(()), |property| property.assign(&**old))?;
        }
        let slot = heap.resolve(self.object)?;
        slot.set_flags(ObjectFlags::SETTABLE, false);
        slot.set_flags(self.flags & ObjectFlags::SETTABLE, true);
        slot.set_status(Status::INSTANCED, self.is_instanced);
        heap.link_archetype(slot, self.archetype.and_then(|archetype| heap.find(archetype)));
        heap.set_recorded_overrides(slot, std::mem::take(&mut self.overrides));
        let mut baggage = state.baggage.borrow_mut();
        baggage.remove(&self.object);
        baggage.extend(self.baggage.take().map(|old| (self.object, old)));
        Ok(())
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if !(self.created.is_empty() && self.buried.is_empty() && self.changed.is_empty()) {
            self.realm.clone().enter(|| with_heap(|heap| State::with(heap, |state| self.roll_back(heap, state))));
        }
    }
}
