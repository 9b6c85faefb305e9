//! Bringing one instance up to date with a change of its template: now, or as soon as nothing is in the way.

use super::align::{is_detached, note_unaligned};
use super::follow::{enqueue, note_failure, resume};
use super::former::{Former, Shared, is_stranded, leave_behind, missed};
use super::interim;
use super::lineage::{archetype, is_pinned, link_of, relink_subobject, whole_around};
use super::member::{follow_member, has_inherited_value};
use crate::change::{self, Link};
use crate::class::ChangeCause;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{FirstPanic, Heap, ObjectFlags, Slot, Status, defer, with_heap};

/// `changed` is the object that `former` is about, unless the instance has been left behind.
pub(super) fn catch_up(heap: &Heap, object: Obj<Object>, former: &Former, changed: Option<Obj<Object>>) -> Result<()> {
    let Some(slot) = heap.find_even_buried(object) else { return Ok(()) };
    if changed.is_some_and(|changed| has_left(heap, slot, changed)) {
        return Ok(());
    }
    if slot.is_alive() && changed.is_some_and(|changed| changed.is_alive()) {
        relink_subobject(heap, slot);
    }
    let link = link_of(heap, slot);
    let other = changed.filter(|&changed| link.is_some_and(|link| link.template != changed));
    match (link.filter(|link| !link.template.is_alive()), other) {
        (None, None) => follow(heap, slot, former),
        // It was listed as a follower of its class's defaults while its template was away.
        (None, Some(_)) => Ok(()),
        (Some(_), Some(defaults)) => interim::follow_defaults(heap, slot, former, defaults),
        (Some(link), None) => {
            if !former.0.is_empty() && may_be_linked_again(heap, slot, link) {
                leave_behind(heap, slot, former.clone());
            }
            Ok(())
        }
    }
}

/// Whether an object follows another by now than the one whose change it was listed for, as an undo can bring about.
fn has_left(heap: &Heap, slot: Slot<'_>, changed: Obj<Object>) -> bool {
    // A default subobject goes by name, which tells nothing while either is buried.
    let is_unknown = slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && (slot.is_buried() || !changed.is_alive());
    !is_unknown
        && link_of(heap, slot).is_none_or(|link| link.template != changed)
        && archetype(heap, slot).is_none_or(|template| template.handle() != changed)
}

/// Whether an instance that is a part has lost its counterpart, and its whole has not.
fn whole_has_template(heap: &Heap, link: Link) -> bool {
    heap.find_even_buried(link.whole)
        .is_some_and(|whole| link_of(heap, whole).is_none_or(|own| own.template.is_alive()))
}

/// A template that has been recycled has new subobjects in place of the dead ones.
fn may_be_linked_again(heap: &Heap, slot: Slot<'_>, link: Link) -> bool {
    heap.buried(link.template).is_ok()
        || is_stranded(heap, slot)
        || (slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && whole_has_template(heap, link))
}

fn follow(heap: &Heap, slot: Slot<'_>, former: &Former) -> Result<()> {
    let object = slot.handle();
    if is_held_up(heap, slot) {
        leave_behind(heap, slot, former.clone());
        // A buried part cannot tell its whole of what the template has moved into it.
        link_of(heap, slot).filter(|_| slot.is_buried()).inspect(|link| note_unaligned(heap, link.whole));
        let would_change = |&position: &usize| {
            !is_pinned(heap, slot, position) && has_inherited_value(heap, object, position).unwrap_or(true)
        };
        if slot.is_borrowed() && former.0.keys().any(would_change) {
            note_failure(heap, slot.borrow_conflict());
        }
        return Ok(());
    }
    interim::end(heap, slot)?;
    // A member that misses the change would seem to override it, so a panic over one does not stop the others.
    let panics = FirstPanic::default();
    let outcome = former.0.iter().try_for_each(|(&position, old)| {
        let mut outcome = None;
        panics.catch(|| outcome = Some(follow_or_wait(heap, object, position, old)));
        // It may still hold parts that the template has lost.
        outcome.unwrap_or_else(|| heap.resolve(object).map(|slot| note_unaligned(heap, whole_around(heap, slot))))
    });
    panics.resume();
    outcome
}

fn follow_or_wait(heap: &Heap, object: Obj<Object>, position: usize, old: &[Shared]) -> Result<()> {
    let slot = heap.resolve(object)?;
    // The lists of a part that has been taken out wait for its return, as they would if it lay buried.
    let waits = slot.class().members()[position].holds_parts() && !slot.is(Status::LOADING) && is_detached(heap, slot);
    if !waits && missed(heap, slot, position).is_none() {
        return follow_member(heap, object, position, old);
    }
    leave_behind(heap, slot, Former([(position, old.into())].into()));
    // A panic may have cut off whatever was to let it catch up.
    (!waits).then(|| enqueue(heap, object));
    Ok(())
}

/// Whether an object is buried or borrowed, or its archetype is mutably borrowed. It is resumed when that ends.
pub(super) fn is_held_up(heap: &Heap, slot: Slot<'_>) -> bool {
    if slot.is_buried() || slot.is_borrowed() {
        return true;
    }
    let (object, is_unreadable) = (slot.handle(), archetype(heap, slot).is_some_and(Slot::is_borrowed_mutably));
    if is_unreadable {
        defer(move || with_heap(|heap| resume(heap, object)));
    }
    is_unreadable
}

/// For an object whose template has been moved, destroyed or revived.
pub(super) fn follow_fate(heap: &Heap, object: Obj<Object>) {
    let Some((slot, link)) = heap.find_even_buried(object).and_then(|slot| Some((slot, link_of(heap, slot)?))) else {
        return;
    };
    if link.whole != object && whole_has_template(heap, link) {
        note_unaligned(heap, link.whole);
    } else if slot.is_alive() && !link.template.is_alive() && !is_stranded(heap, slot) {
        // Its file has only what differed from the template.
        slot.mark_dirty_unless_loading();
        if change::cause(heap).0 != ChangeCause::Write {
            change::note_edits(heap, [object].into_iter());
        }
    }
}
