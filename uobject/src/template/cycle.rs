//! An instance and its template may each put one of two parts inside the other.
//!
//! The instance's part then *yields*: it follows its counterpart, and remembers its own spot until it can have that again.

use super::align::note_unaligned;
use super::former::Shared;
use super::lineage::{counterparts_of, link_for, link_of};
use super::listing::Holding;
use super::place::{Awaited, move_into, state_of, update};
use super::reach::Reaches;
use super::spot::{Spot, absentees, holdings_around, vacate, value_of};
use super::withheld::recall;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status, parts_in, redirect, with_heap};
use crate::reflect::Value;

fn set_yielded(heap: &Heap, part: Obj<Object>, spot: Spot) {
    spot.reserve(heap, part);
    // The door is to report it when the user moves one of the objects on the cycle.
    let around = heap.find(spot.holder).into_iter().flat_map(Slot::ancestry);
    let whole = link_for(heap, part).map(|link| link.whole);
    let on_cycle = around.take_while(|outer| whole.is_some_and(|whole| whole != outer.handle()));
    on_cycle.for_each(|outer| outer.set_hint(Hints::EXTRAS, true));
    update(heap, part, |state| state.yielded = Some(spot));
    whole.inspect(|&whole| update(heap, whole, |state| state.has_had_cycle = true));
}

pub(super) fn has_had_cycle(heap: &Heap, whole: Slot<'_>) -> bool {
    state_of(heap, whole.handle()).has_had_cycle
}

/// Whether a part yields, and the instance has done nothing since that gives its move up.
fn still_yields(heap: &Heap, part: Obj<Object>, reaches: &mut Reaches) -> bool {
    let reach = state_of(heap, part).yielded.filter(|_| part.is_alive()).and_then(|_| reaches.around(heap, part));
    reach.is_some_and(|reach| reach.has(part) && !reach.has_broken_cycle)
}

/// The value that a member would have if no part had yielded its spot there. `None` if none has.
pub(crate) fn value_with_yielders(holder: Obj<Object>, member: usize) -> Result<Option<Box<dyn Value>>> {
    with_heap(|heap| {
        let (mut value, mut missing, mut reaches) = (None, 0, Reaches::default());
        for (part, spot) in absentees(heap, (holder, member)) {
            if still_yields(heap, part, &mut reaches) {
                let mut joined = value.take().map_or_else(|| value_of(heap, (holder, member)), Ok)?;
                spot.join(&mut *joined, missing)?;
                value = Some(joined);
            } else {
                missing += 1;
            }
        }
        Ok(value)
    })
}

/// The reverse of [`value_with_yielders`], for an object that is being loaded.
pub(crate) fn note_loaded_yielders(holder: Obj<Object>, member: usize, value: &dyn Value) -> Result<()> {
    with_heap(|heap| {
        let (described, mut parts) = (&holder.try_class()?.members()[member], Vec::new());
        parts_in(value, described.flags, &mut Default::default(), &mut parts);
        // The template may have it further down, in another part of this holder.
        let is_elsewhere = |(part, holder): (Slot<'_>, Slot<'_>)| {
            let mut between = part.ancestry().skip(1).take_while(|&outer| outer != holder);
            !part.is_within(holder) || between.any(|outer| outer.is(Status::INSTANCED))
        };
        parts.retain(|&part| heap.find(part).zip(heap.find(holder)).is_some_and(is_elsewhere));
        for part in parts {
            set_yielded(heap, part, Spot::split(heap, heap.resolve(holder)?, member, &mut *value.to_boxed(), part)?);
        }
        Ok(())
    })
}

/// Lets the duplicate of a part remember the spot that this has yielded.
pub(super) fn copy_yielded(heap: &Heap, part: Obj<Object>, copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>) -> Result<()> {
    let is_copied =
        |spot: &Spot| copy_of(spot.holder) != spot.holder && still_yields(heap, part, &mut Reaches::default());
    if let Some(spot) = state_of(heap, part).yielded.filter(is_copied) {
        let mut alone = spot.alone.to_boxed()?;
        redirect(heap, &mut *alone, &mut Default::default(), |target| Some(copy_of(target)))?;
        set_yielded(heap, copy_of(part), Spot { holder: copy_of(spot.holder), alone: Shared::new(alone), ..spot });
    }
    Ok(())
}

/// Makes a part that the instance has moved follow its counterpart for now.
pub(super) fn yield_place(heap: &Heap, part: Obj<Object>) -> Result<()> {
    recall(heap, part)?;
    let mut own = state_of(heap, part).spot_mut().cloned();
    for holding in holdings_around(heap, part) {
        own = own.or(vacate(heap, holding, part)?);
    }
    own.into_iter().for_each(|spot| set_yielded(heap, part, spot));
    update(heap, part, |state| (state.place.outer, state.awaited) = (false, Some(Awaited::ByTemplate)));
    heap.resolve(part).map(Slot::mark_dirty_unless_loading)
}

/// Gives a part the spot back that it has yielded, and takes it out of the members that are `holding` it meanwhile.
pub(super) fn take_place(heap: &Heap, part: Obj<Object>, holding: impl Iterator<Item = Holding>) -> Result<()> {
    let Some(spot) = state_of(heap, part).yielded else { return Ok(()) };
    recall(heap, spot.holder).and_then(|()| recall(heap, part))?;
    unlist(heap, part, holding.chain(holdings_around(heap, part)))?;
    make_way(heap, part, spot.holder).and_then(|()| move_into(heap, part, spot.holder))?;
    update(heap, part, |state| (state.place.outer, state.awaited) = (true, None));
    spot.put(heap, part)
}

/// Takes a part out of these members, whose holders may be withheld.
pub(super) fn unlist(heap: &Heap, part: Obj<Object>, holdings: impl Iterator<Item = Holding>) -> Result<()> {
    Vec::from_iter(holdings).into_iter().try_for_each(|holding| {
        recall(heap, holding.0)?;
        holding.0.is_alive().then(|| vacate(heap, holding, part)).transpose().map(drop)
    })
}

/// See [`Inheritance::make_way`](crate::change::Inheritance::make_way).
pub(super) fn make_way(heap: &Heap, object: Obj<Object>, outer: Obj<Object>) -> Result<()> {
    let Some((slot, outer)) = heap.find(object).zip(heap.find(outer)).filter(|(slot, outer)| outer.is_within(*slot))
    else {
        return Ok(());
    };
    let between = outer.ancestry().take_while(|&part| part != slot);
    let movable = between.filter_map(|part| Some((part.handle(), whole_outside(heap, part, slot)?)));
    // The outermost of those that follow their counterparts, if there are any.
    let chosen = movable.max_by_key(|&(part, _)| !state_of(heap, part).place.outer);
    chosen.map_or(Ok(()), |(part, whole)| set_aside(heap, part, whole))
}

/// The instance that a part has been copied for, if that lies outside `around` and the part can move.
pub(super) fn whole_outside(heap: &Heap, part: Slot<'_>, around: Slot<'_>) -> Option<Obj<Object>> {
    let whole = heap.find(link_of(heap, part)?.whole).filter(|whole| !whole.is_within(around))?;
    (!part.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)).then(|| whole.handle())
}

/// Moves a copied part to the top of its instance, until that is next aligned.
pub(super) fn set_aside(heap: &Heap, part: Obj<Object>, whole: Obj<Object>) -> Result<()> {
    let state = state_of(heap, part);
    if state.awaited.is_some() || !holdings_around(heap, part).is_empty() {
        match state.place.outer {
            true => yield_place(heap, part)?,
            false => update(heap, part, |state| state.awaited = Some(Awaited::ByTemplate)),
        }
    }
    note_unaligned(heap, whole);
    move_into(heap, part, whole)
}

/// For an object that the user has just moved out of `outer`. If it is a part that yields, or has the holder of one
/// inside it, the instance keeps the arrangement that the user has seen.
pub(super) fn give_up_if_parted(heap: &Heap, slot: Slot<'_>, outer: Option<Obj<Object>>) {
    let around = outer.and_then(|outer| heap.find(outer)).into_iter().flat_map(Slot::ancestry);
    let yielding = [slot].into_iter().chain(around).find(|it| state_of(heap, it.handle()).yielded.is_some());
    let Some(link) = yielding.and_then(|part| link_of(heap, part)) else { return };
    let is_parted = |(_, part): (_, Obj<Object>)| {
        let holder = state_of(heap, part).yielded.and_then(|spot| heap.find(spot.holder));
        holder.is_some_and(|holder| part == slot.handle() || holder.is_within(slot))
    };
    if counterparts_of(heap, link.whole).into_iter().any(is_parted) {
        give_up_all(heap, link.whole);
    }
}

pub(super) fn give_up_all(heap: &Heap, whole: Obj<Object>) {
    counterparts_of(heap, whole).into_iter().for_each(|(_, own)| give_up(heap, own));
}

/// Makes a part forget the spot that it has yielded.
pub(super) fn give_up(heap: &Heap, part: Obj<Object>) {
    if state_of(heap, part).yielded.is_some() {
        update(heap, part, |state| state.yielded = None);
        heap.find(part).into_iter().for_each(Slot::mark_dirty_unless_loading);
    }
}
