//! Which members an object overrides: those on record, and those that differ from its archetype's.

use std::collections::BTreeSet;

use super::members::{Members, Named};
use super::transfer::{Pair, Transfer};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::{Heap, Slot};
use crate::reflect::FieldFlags;

/// The positions of the members on record. A record from a file may use an alias or name a struct.
pub(super) fn recorded(heap: &Heap, slot: Slot<'_>, members: &Members) -> BTreeSet<usize> {
    let positions = |path: String| match members.find(&path) {
        Some(Named::Whole(range)) => range,
        Some(Named::PartOf(position)) => position..position + 1,
        None => 0..0,
    };
    heap.recorded_overrides(slot).into_iter().flat_map(positions).collect()
}

/// Those of `positions` that can be overridden: the archetype has them too, and they are saved.
fn overridable(heap: &Heap, slot: Slot<'_>, positions: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let Some(archetype) = heap.archetype(slot) else { return Vec::new() };
    let shared = Members::of(heap, archetype.class());
    let counts = |position: &usize| {
        shared.positions().contains(position) && !shared[*position].flags.contains(FieldFlags::TRANSIENT)
    };
    positions.into_iter().filter(counts).collect()
}

/// Those of `positions` that the object overrides.
pub(super) fn overridden(
    heap: &Heap,
    instance: Obj<Object>,
    positions: impl IntoIterator<Item = usize>,
) -> Result<Vec<usize>> {
    let slot = heap.resolve(instance)?;
    let Some(archetype) = heap.archetype(slot).map(Slot::handle) else { return Ok(Vec::new()) };
    let members = Members::of(heap, slot.class());
    let (on_record, candidates) = (recorded(heap, slot, &members), overridable(heap, slot, positions));
    let (inherited, own) = (heap.read(archetype)?, heap.read(instance)?);
    let (mut transfer, mut found) = (Transfer::new(heap), Vec::new());
    for position in candidates {
        let (inherited, own) = (members[position].of(inherited.value()), members[position].of(own.value()));
        if on_record.contains(&position) || !transfer.agree(Pair { archetype, instance }, inherited, own)? {
            found.push(position);
        }
    }
    Ok(found)
}

/// Puts members on record, or takes them off it, as a change that a transaction records.
pub(super) fn set_recorded(heap: &Heap, object: Obj<Object>, positions: &[usize], on: bool) -> Result<()> {
    let slot = heap.resolve(object)?;
    let members = Members::of(heap, slot.class());
    let mut on_record = recorded(heap, slot, &members);
    let count_before = on_record.len();
    match on {
        true => on_record.extend(overridable(heap, slot, positions.iter().copied())),
        false => on_record.retain(|position| !positions.contains(position)),
    }
    if on_record.len() == count_before {
        return Ok(());
    }
    if slot.is_borrowed_mutably() {
        return Err(heap.borrow_conflict(slot));
    }
    // What this build does not know may be a property of a newer one.
    let unknown = heap.recorded_overrides(slot).into_iter().filter(|path| members.find(path).is_none());
    let paths = unknown.chain(on_record.into_iter().map(|position| members[position].path.clone())).collect();
    heap.set_recorded_overrides(heap.about_to_change(slot)?, paths);
    Ok(())
}
