//! One object's properties, flags and template as they were at another time.

use std::mem::replace;

use super::live_or_buried;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::{Heap, ObjectFlags, Slot};
use crate::reflect::{Kind, Tracer, Value};

/// What is `None`, or not among the values, is the same at both times.
pub(in crate::edit) struct Snapshot {
    pub object: Obj<Object>,
    /// By the positions of their properties, in rising order.
    pub values: Vec<(usize, Box<dyn Value>)>,
    flags: Option<ObjectFlags>,
    pub archetype: Option<Option<Obj<Object>>>,
    pub overrides: Option<Vec<String>>,
}

fn settable_flags(slot: Slot<'_>) -> ObjectFlags {
    slot.flags() & ObjectFlags::SETTABLE
}

impl Snapshot {
    pub fn take(heap: &Heap, object: Obj<Object>) -> Result<Snapshot> {
        let reader = heap.read(object)?;
        let slot = reader.slot();
        let snapshot = Snapshot {
            object,
            flags: Some(settable_flags(slot)),
            archetype: Some(heap.linked_archetype(slot)),
            overrides: Some(heap.recorded_overrides(slot)),
            values: reader.value().children().map(<dyn Value>::to_boxed).enumerate().collect(),
        };
        // The end of a guard may run users' code, and a panic there would leak a value that is being returned.
        drop(reader);
        Ok(snapshot)
    }

    pub fn value(&self, property: usize) -> Option<&dyn Value> {
        let found = self.values.binary_search_by_key(&property, |(position, _)| *position).ok()?;
        Some(&*self.values[found].1)
    }

    pub fn exchange(&mut self, property: usize, other: &mut Box<dyn Value>) {
        if let Ok(found) = self.values.binary_search_by_key(&property, |(position, _)| *position) {
            std::mem::swap(&mut self.values[found].1, other);
        }
    }

    /// Forgets what has not changed, going by the values that `holder` has, and says whether
    /// anything is left. While `holder` is mutably borrowed, any value may yet change.
    pub fn keep_differences(&mut self, heap: &Heap, holder: Obj<Object>) -> bool {
        let compare = |now: &dyn Value| -> Vec<bool> {
            self.values.iter().zip(now.children()).map(|((_, before), now)| !before.same(now)).collect()
        };
        if let Some(differs) = live_or_buried(heap, holder).and_then(|slot| slot.peek(compare)) {
            let mut differs = differs.into_iter();
            self.values.retain(|_| differs.next().unwrap_or(true));
            self.values.shrink_to_fit();
        }
        let Some(slot) = live_or_buried(heap, self.object) else { return false };
        self.flags.take_if(|flags| *flags == settable_flags(slot));
        self.archetype.take_if(|archetype| *archetype == heap.linked_archetype(slot));
        self.overrides.take_if(|overrides| *overrides == heap.recorded_overrides(slot));
        !self.values.is_empty() || self.flags.is_some() || self.archetype.is_some() || self.overrides.is_some()
    }

    /// Exchanges what this holds with what the object has. Listeners have been told.
    pub fn swap(&mut self, heap: &Heap) -> Result<()> {
        let mut writer = heap.write_quietly(self.object)?;
        for (property, value) in &mut self.values {
            let live = writer.value_mut().child_mut(*property).expect("an object keeps its class");
            swap_reflected(live, &mut **value)?;
        }
        let slot = writer.slot();
        if let Some(flags) = &mut self.flags {
            let restored = replace(flags, settable_flags(slot));
            slot.set_flags(ObjectFlags::SETTABLE, false);
            slot.set_flags(restored, true);
            heap.outer_of(slot).inspect(|&outer| heap.note_change(outer));
        }
        if let Some(archetype) = &mut self.archetype {
            let restored = replace(archetype, heap.linked_archetype(slot));
            heap.link_archetype(slot, restored.and_then(|archetype| live_or_buried(heap, archetype)));
        }
        if let Some(overrides) = &mut self.overrides {
            heap.set_recorded_overrides(slot, replace(overrides, heap.recorded_overrides(slot)));
        }
        Ok(())
    }

    pub fn trace(&self, tracer: &mut Tracer) {
        tracer.found.extend(self.archetype.flatten());
        self.values.iter().for_each(|(_, value)| value.raw_trace(tracer));
    }
}

/// Goes member by member, so that what a struct does not reflect stays in the live object.
fn swap_reflected(live: &mut dyn Value, other: &mut dyn Value) -> Result<()> {
    if !matches!(live.kind(), Kind::Struct(_) | Kind::Tuple(_)) {
        return live.swap(other);
    }
    (0..live.len()).try_for_each(|member| match (live.child_mut(member), other.child_mut(member)) {
        (Some(live), Some(other)) => swap_reflected(live, other),
        _ => Ok(()),
    })
}
