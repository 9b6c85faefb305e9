//! The rule for one member of one instance.

use std::ops::Range;

use super::follow::with_pending;
use super::former::{Shared, is_stranded, missed};
use super::lineage::{archetype, has_implied_pin, is_pinned, link_of, pin_of, pins_of, set_pinned};
use super::listing::outdated_base;
use super::merge::has_elements;
use super::pair::{Pair, Removed};
use crate::change::{self, Pin};
use crate::class::ChangeCause;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Slot, with_heap};
use crate::reflect::{Contents, Value};

/// An object with its archetype, if that has the member too.
pub(super) fn beside_template(heap: &Heap, object: Obj<Object>, member: usize) -> Option<(Slot<'_>, Slot<'_>)> {
    let slot = heap.find_even_buried(object)?;
    Some((slot, archetype(heap, slot).filter(|template| member < template.class().members().len())?))
}

/// Whether a member has the value of its archetype, or the one that this had when the object was left behind.
pub(super) fn has_inherited_value(heap: &Heap, object: Obj<Object>, position: usize) -> Result<bool> {
    beside_template(heap, object, position).map_or(Ok(false), |(slot, template)| agrees(heap, slot, template, position))
}

/// The same for a template that may be buried.
pub(super) fn agrees(heap: &Heap, slot: Slot<'_>, template: Slot<'_>, position: usize) -> Result<bool> {
    let member = &slot.class().members()[position];
    let agree = |inherited: &dyn Value, own: &dyn Value| match member.contents.intersects(Contents::REFERENCES) {
        true => Pair::of(heap, slot, template).agree(member, inherited, own),
        false => Ok(inherited.same(own)),
    };
    let is_about_it =
        |_: &_| link_of(heap, slot).is_none_or(|link| link.template == template.handle()) || is_stranded(heap, slot);
    let former = missed(heap, slot, position).filter(is_about_it);
    let agrees = slot.peek(|own| match &former {
        Some(former) => former.first().map_or(Ok(true), |old| old.with(|old| agree(old, member.of(own)))),
        None => template
            .peek(|theirs| agree(member.of(theirs), member.of(own)))
            .unwrap_or_else(|| Err(template.borrow_conflict())),
    });
    agrees.unwrap_or_else(|| Err(slot.borrow_conflict()))
}

/// Gives a member its archetype's value. Says whether it had another.
pub(super) fn inherit(heap: &Heap, object: Obj<Object>, position: usize, removed: Removed) -> Result<bool> {
    beside_template(heap, object, position)
        .map_or(Ok(false), |(slot, template)| inherit_from(heap, slot, template, position, removed))
}

pub(super) fn inherit_from(
    heap: &Heap,
    slot: Slot<'_>,
    template: Slot<'_>,
    position: usize,
    removed: Removed,
) -> Result<bool> {
    let (object, member, mut pair) = (slot.handle(), &slot.class().members()[position], Pair::of(heap, slot, template));
    let value = heap.copy_of_member(template.handle(), member)?;
    pair.provide_for(member, &*value, removed)?;
    let mut value = pair.mapped(&*value, Pair::counterpart)?;
    if removed == Removed::StaysAway {
        pair.leave_out_removed(object, member, &mut *value)?;
    }
    pair.assign(object, position, &*value)
}

/// Notes that a member does not follow, which takes a pin for as long as it has its archetype's value.
pub(super) fn note_differing(heap: &Heap, object: Obj<Object>, position: usize) -> Result<()> {
    let is_hidden = has_inherited_value(heap, object, position)?;
    let slot = heap.resolve(object)?;
    if pin_of(heap, slot, position) != Some(Pin::Recorded) {
        set_pinned(heap, slot, position, is_hidden.then_some(Pin::Implied));
    }
    Ok(())
}

/// Takes the implied pins off the members that differ again, as a file would. Else a write of the archetype's value would
/// not make them follow.
pub(super) fn drop_needless_pins(heap: &Heap, object: Obj<Object>, written: &Range<usize>) {
    let Some(slot) = heap.find(object).filter(|&slot| has_implied_pin(heap, slot)) else { return };
    let members = slot.class().members();
    for (position, pin) in pins_of(heap, slot).into_iter().filter(|(position, _)| written.contains(position)) {
        // Against a change of the archetype that it has yet to follow, the pin is needed.
        let is_current = heap.find(object).is_some_and(|slot| outdated_base(heap, slot, position).is_none());
        let differs = || is_current && has_inherited_value(heap, object, position).is_ok_and(|has| !has);
        if pin == Pin::Implied && !members[position].holds_parts() && differs() {
            heap.find(object).inspect(|&slot| set_pinned(heap, slot, position, None));
        }
    }
}

/// Lets a member follow its archetype's change from the `old` values: see [`Former`](super::former::Former).
pub(super) fn follow_member(heap: &Heap, object: Obj<Object>, position: usize, old: &[Shared]) -> Result<()> {
    let Some((slot, template)) = beside_template(heap, object, position) else { return Ok(()) };
    let Some(oldest) = old.first() else { return inherit(heap, object, position, Removed::StaysAway).map(drop) };
    let (member, mut pair) = (&slot.class().members()[position], Pair::of(heap, slot, template));
    if has_elements(member) {
        return pair.follow_elements(object, position, Some(&*oldest.to_boxed()?));
    }
    if with_pending(heap, |pending| pending.exempt.contains(&(object, position))) {
        return Ok(());
    }
    let mut follows = false;
    if !is_pinned(heap, slot, position) {
        let reader = heap.read(object)?;
        let own = member.of(reader.value());
        // A part that was held before it was moved into the template came to the instance as it was.
        let mut had = |old: &dyn Value| Ok(pair.agree(member, old, own)? || (member.holds_parts() && old.same(own)));
        for old in old {
            follows = follows || old.with(&mut had)?;
        }
    }
    if follows {
        return inherit(heap, object, position, Removed::StaysAway).map(drop);
    }
    if member.holds_parts() {
        pair.note_unaligned();
    }
    // Config gives each object its value itself, and may have done so already.
    if change::cause(heap).0 == ChangeCause::Config && pin_of(heap, heap.resolve(object)?, position).is_none() {
        return Ok(());
    }
    note_differing(heap, object, position)
}

/// The rule, for an object that takes a property from elsewhere than its template: each member that has the `old`
/// value and is no override gets the `new` one. The object may be buried.
pub(crate) fn follow_values(object: Obj<Object>, property: usize, old: &dyn Value, new: &dyn Value) -> Result<()> {
    with_heap(|heap| {
        let Some(class) = heap.find_even_buried(object).map(Slot::class) else { return Ok(()) };
        for position in class.members_at(&[property]).members() {
            let (Some(slot), member) = (heap.find_even_buried(object), &class.members()[position]) else { break };
            let [old, new] =
                [old, new].map(|value| value.descend(&member.route[1..]).expect("it is of the property's type"));
            if is_pinned(heap, slot, position) || slot.peek(|own| old.same(member.of(own))) != Some(true) {
                continue;
            }
            if slot.is_buried() {
                slot.poke(|own| member.of_mut(own).assign(new)).transpose()?;
            } else if change::assign_member(object, position, new)? {
                change::supersede(object, position);
            }
        }
        Ok(())
    })
}
