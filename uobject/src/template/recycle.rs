//! Making room for a new object under the name, slot and handle of an old one.

use super::assemble::{Rollback, Source};
use super::create::settle_in;
use super::{Request, clear_standing, lineage};
use crate::change::{self, Extent};
use crate::class::Class;
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::realm::{ClassStorage, Gate, Heap, Hints, ObjectFlags, Slot, Status, ignoring_panic};

/// The inner objects that go with a value: its subobjects, and what it made as their creator.
fn parts_of(slot: Slot<'_>) -> impl Iterator<Item = Slot<'_>> {
    let flags = ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::OWNED;
    slot.inner().filter(move |inner| inner.flags().intersects(flags) || inner.is(Status::INSTANCED))
}

fn check_recyclable(
    heap: &Heap,
    old: Slot<'_>,
    class: &'static Class,
    request: &Request,
    source: Source,
) -> Result<()> {
    let path = || old.path();
    if request.fail_if_exists {
        return Err(error!(NameTaken, "{} exists", path()));
    }
    if old.class() != class {
        return Err(error!(
            NameTaken,
            "{} exists and is {}, not {}; destroy or rename it first",
            path(),
            a(old.class()),
            a(class)
        ));
    }
    if old.is(Status::PERMANENT) {
        return Err(error!(NotAllowed, "{} is a class default object, which cannot be replaced", path()));
    }
    old.check_announced()?;
    let check_going = |slot: Slot<'_>| match slot {
        _ if slot.is_borrowed() => Err(slot.borrow_conflict()),
        _ if source.template == Some(slot.handle()) => {
            Err(error!(Cycle, "{} cannot be its own template, nor can one of its parts", path()))
        }
        _ => Ok(()),
    };
    check_going(old)?;
    let from = heap.resolve(source.object())?;
    if old.has_inner_objects() || from.has_inner_objects() {
        parts_of(old).flat_map(|part| part.live_tree()).try_for_each(check_going)?;
        // The copy would fail on these too, but only once the old value is gone.
        if let Some(part) = parts_of(from).flat_map(|part| part.live_tree()).find(|part| part.is_borrowed_mutably()) {
            return Err(part.borrow_conflict());
        }
    }
    match source.template {
        Some(template) => lineage::check_cycle(heap, old, heap.resolve(template)?),
        None => Ok(()),
    }
}

/// Ends the value and the parts of `old`, and leaves it registered like a new object.
pub(super) fn clear_for_recycling<'h>(
    heap: &'h Heap,
    old: Slot<'_>,
    class: &'static Class,
    request: &Request,
    source: Source,
) -> Result<Rollback<'h>> {
    check_recyclable(heap, old, class, request, source)?;
    let object = old.handle();
    let mut old = change::will_change(heap, old, Extent::Whole)?;
    if heap.gate_has(Gate::REWINDABLE) {
        // A checkpoint's copy runs users' code, which must not find the value half moved.
        old.will_overwrite();
        old = heap.resolve(object)?;
    }
    let mut label = None;
    if old.has_inner_objects() || old.hints(Hints::EXTRAS) || heap.gate_has(Gate::RECORDING | Gate::DEFERRED) {
        heap.barrier.pin(&[object, source.object()], || clear_surroundings(heap, old))?;
        // Listeners and destructors have run, and may have done anything, such as taking a checkpoint.
        heap.resolve(object)?.will_overwrite();
        (old, label) = (heap.resolve(object)?, change::recording_label(heap));
    }
    old.check_unborrowed()?;
    change::toggle_flags(heap, old, (old.flags() ^ request.flags) & (ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT));
    let is_wanted = label.is_some();
    let old_value = (is_wanted || !old.links().is_inert)
        .then(|| heap.put_value_away(old, label.unwrap_or_default()))
        .transpose()?;
    old.drop_value();
    let mut rollback = Rollback::new(heap, object, false);
    rollback.is_recycled = true;
    old.set_status(Status::UNANNOUNCED | Status::RECYCLED, true);
    old.set_hint(Hints::CONSTRUCTING, true);
    old.outer().inspect(|&outer| take_over(heap, old, outer, request));
    match old_value {
        Some(value) if is_wanted => rollback.old_value = Some(Box::new(value)),
        Some(value) => value.discard(heap),
        None => {}
    }
    Ok(rollback)
}

/// Whether [`clear_for_recycling`] would neither fail nor have anyone to tell, for a plain class.
#[inline(always)]
pub(super) fn is_replaced_unnoticed(
    heap: &Heap,
    storage: &ClassStorage,
    old: Slot<'_>,
    request: &Request,
    from: Slot<'_>,
) -> bool {
    let is_watched = heap.gate_has(Gate::all()) || storage.is_observed.get() || old.hints(Hints::ARMED | Hints::EXTRAS);
    let is_busy = old.is_dead() || old.is_borrowed() || old.is(Status::PERMANENT | Status::UNANNOUNCED | Status::CLEAN);
    let has_more = old.hints(Hints::HIDDEN) || old.has_inner_objects();
    let changes_flags = (old.flags() ^ request.flags).intersects(ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT);
    let is_refused = request.fail_if_exists || old.class() != from.class() || old == from;
    !(is_watched || is_busy || has_more || changes_flags || is_refused)
}

/// Gives a slot that is being recycled what a new object would get.
#[inline(always)]
pub(super) fn take_over(heap: &Heap, old: Slot<'_>, outer: Slot<'_>, request: &Request) {
    old.set_flags(request.flags & ObjectFlags::STANDALONE, true);
    settle_in(heap, old, outer, request);
    // This only spells the name anew. Users' code may have renamed the object, and that stands.
    let name = request.name;
    if !old.present_name().is_spelled_like(name) && old.present_name() == name {
        old.set_name(name);
    }
}

/// Ends the parts of an object, and all state beside it.
#[inline(never)]
fn clear_surroundings(heap: &Heap, old: Slot<'_>) -> Result<()> {
    let (object, parts) = (old.handle(), Vec::from_iter(parts_of(old).map(Slot::handle)));
    parts.into_iter().rev().filter_map(|part| heap.find(part)).for_each(|part| change::destroy(heap, part));
    // An inner object that was taken for a part stays, and is no copy any more.
    let staying = lineage::counterparts_of(heap, object).into_iter().map(|(_, own)| own).filter(Obj::is_alive);
    Vec::from_iter(staying).into_iter().try_for_each(|own| lineage::relink(heap, own, None))?;
    clear_standing(object)?;
    // The link that it is about to get is made while it is unannounced, and so off the record.
    change::note_link(heap, heap.resolve(object)?, None);
    change::clear_attachments(heap, heap.resolve(object)?)
}

/// After a failed recycling, hands the journal the object with its old value and no new parts.
pub(super) fn bury_as_it_was(heap: &Heap, object: Obj<Object>) {
    let inner: Vec<_> = heap.find(object).into_iter().flat_map(|slot| slot.inner()).collect();
    let unfinished: Vec<_> = inner.into_iter().filter(|slot| slot.is(Status::UNANNOUNCED)).map(Slot::handle).collect();
    unfinished.into_iter().filter_map(|part| heap.find(part)).for_each(|part| ignoring_panic(|| heap.discard(part)));
    if let Some(slot) = heap.find(object) {
        slot.set_status(Status::BEGUN, false);
        change::destroy(heap, slot);
    }
}
