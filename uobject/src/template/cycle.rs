//! An instance and its template may each put one of two parts inside the other.
//!
//! The instance's part then *yields*: it follows its counterpart, and remembers its own place until it can have that again.

use super::align::{is_detached, note_unaligned};
use super::follow::derive;
use super::former::{Shared, missed};
use super::lineage::{counterparts_of, link_for, link_of, outers_even_buried};
use super::listing::{relist, remember_order};
use super::member::{beside_template, note_differing};
use super::merge::has_elements;
use super::pair::Pair;
use super::place::{Awaited, is_awaited, move_part, state_of, update};
use super::replay::listed_in;
use super::withheld::{is_withheld, recall};
use crate::change::{self, Identity, Reversible, free_name_like};
use crate::class::{ChangeCause, Member};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, ObjectFlags, Slot, parts_held_by, parts_in, redirect, with_heap};
use crate::reflect::{Kind, Value};

/// Where an instance has put a part that yields.
#[derive(Clone)]
pub(super) struct Yielded {
    pub holder: Obj<Object>,
    member: usize,
    /// In a list, this counts the other parts that yield too.
    index: usize,
    /// The member's value with no other part.
    alone: Shared,
}

fn holds(member: &Member, value: &dyn Value, is_wanted: impl Fn(Obj<Object>) -> bool) -> bool {
    let mut parts = Vec::new();
    parts_in(value, member.flags, &mut Default::default(), &mut parts);
    parts.into_iter().any(is_wanted)
}

/// Takes a part out of the value of a member.
fn split(heap: &Heap, holder: Obj<Object>, member: usize, value: &mut dyn Value, part: Obj<Object>) -> Result<Yielded> {
    let (described, mut alone, mut index) = (&holder.try_class()?.members()[member], value.to_boxed(), 0);
    let has_it = |value: &dyn Value| holds(described, value, |other| other == part);
    match value.kind() {
        Kind::List(_) => {
            index = value.children().take_while(|&element| !has_it(element)).count();
            alone.clear()?;
            alone.insert(0, value.remove(index)?)?;
        }
        Kind::Set(_) | Kind::Map(..) => {
            let keys = value.entries().map(|(key, entry)| (key.to_boxed(), has_it(key) || has_it(entry)));
            for (key, leaves) in Vec::from_iter(keys) {
                drop(if leaves { value.remove_entry(&*key) } else { alone.remove_entry(&*key) });
            }
        }
        Kind::Option(_) => value.clear()?,
        _ => redirect(heap, value, &mut Default::default(), |other| (other == part).then(Obj::default))?,
    }
    Ok(Yielded { holder, member, index, alone: Shared::new(alone) })
}

impl Yielded {
    /// Puts the part into the value of its member, where that lacks `missing` elements in front of it.
    fn join(&self, value: &mut dyn Value, missing: usize) -> Result<()> {
        let (member, mut alone) = (&self.holder.try_class()?.members()[self.member], self.alone.to_boxed()?);
        match value.kind() {
            Kind::List(_) => value.insert(self.index.saturating_sub(missing).min(value.len()), alone.remove(0)?),
            Kind::Set(_) | Kind::Map(..) => alone
                .entries()
                .try_for_each(|(key, entry)| value.insert_entry(key.to_boxed(), entry.to_boxed()).map(drop)),
            // The instance has put another there since.
            _ if holds(member, value, |other| other.is_alive()) => Ok(()),
            _ => value.assign(&*alone),
        }
    }

    /// Has the holder hold the part again.
    fn put(&self, heap: &Heap) -> Result<()> {
        let mut value = value_of(heap, self.holder, self.member)?;
        let before = yielders(heap, self.holder, self.member).into_iter().filter(|(_, other)| other.index < self.index);
        self.join(&mut *value, before.count())?;
        change::assign_member(self.holder, self.member, &*value)?;
        note_differing(heap, self.holder, self.member)
    }

    pub fn renumber(&mut self, renumbering: &crate::class::Renumbering) -> bool {
        renumbering.member(self.member).map(|new| self.member = new).is_some()
    }
}

fn value_of(heap: &Heap, holder: Obj<Object>, member: usize) -> Result<Box<dyn Value>> {
    heap.copy_of_member(holder, &holder.try_class()?.members()[member])
}

fn members_holding(holder: Slot<'_>, part: Obj<Object>) -> Vec<usize> {
    let has_it = |&member: &usize| listed_in(holder, member).is_some_and(|parts| parts.contains(&part));
    (0..holder.class().members().len()).filter(has_it).collect()
}

/// Takes a part out of the members of one object.
fn vacate(heap: &Heap, holder: Obj<Object>, part: Obj<Object>) -> Result<()> {
    let members = heap.find(holder).map(|slot| members_holding(slot, part)).unwrap_or_default();
    for member in members {
        let mut value = value_of(heap, holder, member)?;
        split(heap, holder, member, &mut *value, part)?;
        change::assign_member(holder, member, &*value)?;
    }
    Ok(())
}

/// Off the record. Gives what it had before.
fn set_yielded(heap: &Heap, part: Obj<Object>, mut yielded: Option<Yielded>) -> Option<Yielded> {
    if let Some(Yielded { holder, .. }) = yielded {
        update(heap, holder, |state| state.yielders.extend((!state.yielders.contains(&part)).then_some(part)));
    }
    update(heap, part, |state| std::mem::swap(&mut state.yielded, &mut yielded));
    yielded
}

/// The parts that have yielded their places in a member, in order.
fn yielders(heap: &Heap, holder: Obj<Object>, member: usize) -> Vec<(Obj<Object>, Yielded)> {
    let with_place = |part| {
        link_for(heap, part).filter(|link| link.whole != part)?;
        Some((part, state_of(heap, part).yielded.filter(|it| (it.holder, it.member) == (holder, member))?))
    };
    let mut all = Vec::from_iter(state_of(heap, holder).yielders.into_iter().filter_map(with_place));
    all.sort_by_key(|(_, yielded)| yielded.index);
    all
}

/// Adds the parts that yield to the elements of a list, unless it has them for its template's sake. Gives those.
pub(super) fn add_yielders(heap: &Heap, holder: Obj<Object>, member: usize, list: &mut Vec<Identity>) -> Vec<Identity> {
    let mut all = yielders(heap, holder, member);
    all.retain(|&(part, _)| !list.contains(&(part, 0)));
    all.iter().for_each(|(part, yielded)| list.insert(yielded.index.min(list.len()), (*part, 0)));
    all.into_iter().map(|(part, _)| (part, 0)).collect()
}

/// For a part that yields, whose list has been rearranged.
pub(super) fn set_index(heap: &Heap, part: Obj<Object>, index: usize) {
    update(heap, part, |state| state.yielded.iter_mut().for_each(|yielded| yielded.index = index));
}

/// The value that a member would have if no part had yielded its place there. `None` if none has.
pub(crate) fn value_with_yielders(holder: Obj<Object>, member: usize) -> Result<Option<Box<dyn Value>>> {
    with_heap(|heap| {
        let mut all = yielders(heap, holder, member);
        all.retain(|&(part, _)| heap.find(part).is_some_and(|slot| !is_detached(heap, slot)));
        let Some(mut value) = (!all.is_empty()).then(|| value_of(heap, holder, member)).transpose()? else {
            return Ok(None);
        };
        all.iter().try_for_each(|(_, yielded)| yielded.join(&mut *value, 0)).map(|()| Some(value))
    })
}

/// The reverse of [`value_with_yielders`], for an object that is being loaded.
pub(crate) fn note_loaded_yielders(holder: Obj<Object>, member: usize, value: &dyn Value) -> Result<()> {
    with_heap(|heap| {
        let (described, mut parts) = (&holder.try_class()?.members()[member], Vec::new());
        parts_in(value, described.flags, &mut Default::default(), &mut parts);
        parts.retain(|&part| heap.find(part).zip(heap.find(holder)).is_some_and(|(it, slot)| !it.is_within(slot)));
        for part in parts {
            set_yielded(heap, part, Some(split(heap, holder, member, &mut *value.to_boxed(), part)?));
        }
        Ok(())
    })
}

/// Lets the duplicate of a part remember the place that this has yielded.
pub(super) fn copy_yielded(heap: &Heap, part: Obj<Object>, copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>) -> Result<()> {
    if let Some(yielded) = state_of(heap, part).yielded.filter(|yielded| copy_of(yielded.holder) != yielded.holder) {
        let mut alone = yielded.alone.to_boxed()?;
        redirect(heap, &mut *alone, &mut Default::default(), |target| Some(copy_of(target)))?;
        let copy = Yielded { holder: copy_of(yielded.holder), alone: Shared::new(alone), ..yielded };
        set_yielded(heap, copy_of(part), Some(copy));
    }
    Ok(())
}

/// Makes a part that the instance has moved follow its counterpart for now.
pub(super) fn yield_place(heap: &Heap, part: Obj<Object>) -> Result<()> {
    recall(heap, part)?;
    relist(heap, part)?;
    let mut outers = heap.resolve(part)?.ancestry().skip(1);
    if let Some((holder, member)) = outers.find_map(|it| Some((it.handle(), *members_holding(it, part).first()?))) {
        let mut value = value_with_yielders(holder, member)?.map_or_else(|| value_of(heap, holder, member), Ok)?;
        let yielded = split(heap, holder, member, &mut *value, part)?;
        vacate(heap, holder, part)?;
        set_yielded(heap, part, Some(yielded));
    }
    update(heap, part, |state| (state.place.outer, state.awaited) = (false, Some(Awaited::ByTemplate)));
    heap.resolve(part).map(Slot::mark_dirty_unless_loading)
}

/// Whether the instance has the holder that a part has yielded its place in, or would but for its template.
pub(super) fn has_holder(heap: &Heap, whole: Obj<Object>, Yielded { holder, .. }: &Yielded) -> bool {
    let is_held = |slot: Slot<'_>| {
        let added_to = slot.ancestry().find(|&outer| link_of(heap, outer).is_some_and(|link| link.whole == whole));
        heap.find(whole).is_some_and(|whole| slot.is_within(whole)) && !added_to.is_some_and(|it| is_detached(heap, it))
    };
    let is_hole = |slot| is_withheld(heap, slot) && is_listed(heap, *holder);
    heap.find(*holder).is_some_and(is_held) || is_awaited(heap, *holder) || heap.buried(*holder).is_ok_and(is_hole)
}

/// Gives a part the place back that it has yielded.
pub(super) fn take_place(heap: &Heap, part: Obj<Object>) -> Result<()> {
    let Some(Yielded { holder, member, .. }) = state_of(heap, part).yielded else { return Ok(()) };
    recall(heap, holder).and_then(|()| recall(heap, part))?;
    let Some(link) = heap.find(part).filter(|_| holder.is_alive()).and_then(|slot| link_of(heap, slot)) else {
        return Ok(());
    };
    make_way(heap, part, holder)?;
    if part.outer() != Some(holder) {
        move_part(heap, part, holder, free_name_like(heap, heap.resolve(holder)?, part.name()))?;
    }
    for other in Vec::from_iter(heap.resolve(link.whole)?.live_tree().map(Slot::handle)) {
        vacate(heap, other, part)?;
    }
    update(heap, part, |state| (state.place.outer, state.awaited) = (true, None));
    // An undo may have brought its place back into a list that has changed.
    if let Some((slot, template)) = beside_template(heap, holder, member)
        && has_elements(&slot.class().members()[member])
        && missed(heap, slot, member).is_none()
    {
        Pair::of(heap, slot, template).follow_elements(holder, member, None)?;
    }
    let yielded = set_yielded(heap, part, None);
    note_unaligned(heap, link.whole);
    yielded.map_or(Ok(()), |yielded| yielded.put(heap))
}

/// See [`Inheritance::recall_yielders`](crate::change::Inheritance::recall_yielders).
pub(super) fn recall_yielders(
    heap: &Heap,
    holder: Obj<Object>,
    is_known: &dyn Fn(usize, Obj<Object>) -> bool,
) -> Result<bool> {
    let mut parts = state_of(heap, holder).yielders;
    parts.retain(|&part| {
        state_of(heap, part).yielded.is_some_and(|it| it.holder == holder && is_known(it.member, part))
    });
    parts.iter().try_for_each(|&part| take_place(heap, part)).map(|()| !parts.is_empty())
}

/// See [`Inheritance::make_way`](crate::change::Inheritance::make_way).
pub(super) fn make_way(heap: &Heap, object: Obj<Object>, outer: Obj<Object>) -> Result<()> {
    let Some((slot, outer)) = heap.find(object).zip(heap.find(outer)).filter(|(slot, outer)| outer.is_within(*slot))
    else {
        return Ok(());
    };
    let between = || outer.ancestry().take_while(|&part| part != slot);
    if let Some((part, whole)) = between().filter_map(|it| Some((it.handle(), whole_followed(heap, it, slot)?))).last()
    {
        return set_aside(heap, part, whole);
    }
    // The object may be returning to where its template has it, or had it when it last left.
    let theirs = link_of(heap, slot).and_then(|link| link.template.outer());
    let is_returning = link_of(heap, outer).is_some_and(|link| Some(link.template) == theirs)
        || (change::cause(heap).0 == ChangeCause::Undo && !state_of(heap, object).place.outer);
    let moved = between().map(Slot::handle).filter(|&part| state_of(heap, part).place.outer).last();
    moved.filter(|_| is_returning && theirs.is_some()).map_or(Ok(()), |part| yield_again(heap, part))
}

/// The instance outside `around` that has a part where it is for its template's sake.
pub(super) fn whole_followed(heap: &Heap, part: Slot<'_>, around: Slot<'_>) -> Option<Obj<Object>> {
    let whole = heap.find(link_of(heap, part)?.whole).filter(|whole| !whole.is_within(around))?;
    let follows = !state_of(heap, part.handle()).place.outer && !part.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
    follows.then(|| whole.handle())
}

/// Moves such a part to the top of its instance, until that is next aligned.
pub(super) fn set_aside(heap: &Heap, part: Obj<Object>, whole: Obj<Object>) -> Result<()> {
    if is_listed(heap, part) {
        update(heap, part, |state| state.awaited = Some(Awaited::ByTemplate));
    }
    move_part(heap, part, whole, free_name_like(heap, heap.resolve(whole)?, part.name()))
}

/// Whether one of the objects around a part holds it. All may be buried.
pub(super) fn is_listed(heap: &Heap, part: Obj<Object>) -> bool {
    let mut outers = heap.find_even_buried(part).into_iter().flat_map(|slot| outers_even_buried(heap, slot).skip(1));
    outers.any(|outer| parts_held_by(outer, &mut Default::default()).contains(&part))
}

/// For an object that the user has just moved out of `outer`. If it is a part that yields, or has the holder of one
/// inside it, the instance keeps the arrangement that the user has seen.
pub(super) fn note_move(heap: &Heap, slot: Slot<'_>, outer: Option<Obj<Object>>) {
    if change::cause(heap).1 || !matches!(change::cause(heap).0, ChangeCause::Write | ChangeCause::Edit) {
        return;
    }
    let around = outer.and_then(|outer| heap.find(outer)).into_iter().flat_map(Slot::ancestry);
    let yielding = [slot].into_iter().chain(around).find(|it| state_of(heap, it.handle()).yielded.is_some());
    let Some(link) = yielding.and_then(|part| link_of(heap, part)) else { return };
    let parts = Vec::from_iter(counterparts_of(heap, link.whole).into_iter().map(|(_, own)| own));
    let is_parted = |&part: &Obj<Object>| {
        let holder = state_of(heap, part).yielded.and_then(|yielded| heap.find(yielded.holder));
        holder.is_some_and(|holder| part == slot.handle() || holder.is_within(slot))
    };
    if parts.iter().any(is_parted) {
        parts.into_iter().for_each(|part| give_up(heap, part));
    }
}

/// Makes a part forget the place that it has yielded, as a change.
pub(super) fn give_up(heap: &Heap, part: Obj<Object>) {
    if let Some((yielded, slot)) = take_yielded(heap, part).zip(heap.find(part)) {
        slot.mark_dirty_unless_loading();
        change::record_for(heap, slot, || GivenUp {
            part,
            holder: yielded.holder,
            yielded: Some(yielded),
            is_done: true,
            had_its_place: false,
        });
    }
}

/// The list remembers the part's place, for an undo.
fn take_yielded(heap: &Heap, part: Obj<Object>) -> Option<Yielded> {
    let Yielded { holder, member, .. } = state_of(heap, part).yielded?;
    remember_order(heap, holder, member);
    set_yielded(heap, part, None)
}

struct GivenUp {
    part: Obj<Object>,
    holder: Obj<Object>,
    yielded: Option<Yielded>,
    is_done: bool,
    /// At the last redo. The step then took it out of no list, so an undo puts it into none.
    had_its_place: bool,
}

impl Reversible for GivenUp {
    fn exchange(&mut self) {
        with_heap(|heap| {
            self.is_done = !self.is_done;
            let outer = heap.find_even_buried(self.part).and_then(|slot| heap.burials.outer(slot));
            // By the time of a redo, the part may have taken its place again.
            if self.is_done && outer == Some(self.holder) && state_of(heap, self.part).place.outer {
                derive(heap, || yield_again(heap, self.part));
                self.had_its_place = true;
            } else if std::mem::take(&mut self.had_its_place) {
                update(heap, self.part, |state| state.awaited = Some(Awaited::ByTemplate));
            }
            match self.is_done {
                true => self.yielded = take_yielded(heap, self.part),
                false => _ = set_yielded(heap, self.part, self.yielded.take()),
            }
        });
    }
}

/// Makes a part yield and takes it out of the way of a step, until its instance is next aligned.
pub(super) fn yield_again(heap: &Heap, part: Obj<Object>) -> Result<()> {
    recall(heap, part)?;
    let Some(link) = link_for(heap, part).filter(|link| part.is_alive() && link.whole.is_alive()) else {
        return Ok(());
    };
    yield_place(heap, part).and_then(|()| set_aside(heap, part, link.whole))?;
    note_unaligned(heap, link.whole);
    Ok(())
}
