//! An instance whose template has been deleted follows its class's defaults, until an undo brings the template back.

use std::collections::BTreeMap;

use super::catch_up::{catch_up, is_held_up};
use super::former::{Former, Shared, is_stranded, leave_behind};
use super::lineage::{counterparts_of, link_of, pin_of, pins_of, set_pinned, whole_around, with_lineage};
use super::member::follow_member;
use super::order::sparing_order;
use super::pair::Pair;
use super::spot::value_of;
use super::withheld::recall;
use crate::change::{self, Pin};
use crate::class::ChangeCause;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, Slot};

#[derive(Clone, Default)]
pub(super) struct Interim {
    /// The default object, and its changes that the instance could not follow yet.
    missed: Option<(Obj<Object>, Former)>,
    loans: BTreeMap<usize, Loan>,
}

impl Interim {
    pub fn renumber(&mut self, renumbering: &crate::class::Renumbering) -> impl Sized + use<> {
        (self.missed.as_mut().map(|(_, former)| renumbering.rekey(&mut former.0)), renumbering.rekey(&mut self.loans))
    }
}

/// A member that a change of the defaults has reached.
#[derive(Clone)]
struct Loan {
    before: Shared,
    after: Shared,
}

fn edit<R>(heap: &Heap, object: Obj<Object>, f: impl FnOnce(&mut Interim) -> R) -> Option<R> {
    with_lineage(heap, |lineage| lineage.interims.get_mut(&object).map(f))
}

/// The template that an undo may bring back.
pub(super) fn deleted_template<'h>(heap: &'h Heap, slot: Slot<'_>) -> Option<Slot<'h>> {
    heap.find_even_buried(link_of(heap, slot)?.template).filter(|template| template.is_buried())
}

/// Whether a member has taken a value from the defaults since its template was deleted.
pub(super) fn has_loan(heap: &Heap, object: Obj<Object>, member: usize) -> bool {
    with_lineage(heap, |lineage| {
        lineage.interims.get(&object).is_some_and(|interim| interim.loans.contains_key(&member))
    })
}

pub(super) fn follow_defaults(heap: &Heap, slot: Slot<'_>, former: &Former, defaults: Obj<Object>) -> Result<()> {
    let (object, may_return) = (slot.handle(), deleted_template(heap, slot).is_some());
    if is_stranded(heap, slot) {
        return Ok(());
    }
    let missed = with_lineage(heap, |lineage| lineage.interims.entry(object).or_default().missed.take());
    let mut missed = missed.unwrap_or_default().1;
    // An undo of the defaults leads back to what the instance had before, so that is no loan.
    let may_lend = change::cause(heap).0 != ChangeCause::Undo || !missed.0.is_empty();
    missed.absorb(former.clone());
    if is_held_up(heap, slot) {
        leave_behind(heap, slot, Former::default());
        edit(heap, object, |interim| interim.missed = Some((defaults, missed)));
        return Ok(());
    }
    let value = |position| value_of(heap, (object, position)).map(Shared::new);
    if missed.0.keys().any(|&position| slot.class().members()[position].holds_parts()) {
        recall_copies_of_defaults(heap, whole_around(heap, slot))?;
    }
    for (position, old) in missed.0 {
        if !may_return {
            follow_member(heap, object, position, &old)?;
            continue;
        }
        let (before, pin) = (value(position)?, pin_of(heap, heap.resolve(object)?, position));
        // The order of a list and an implied override stand against the template, whatever the defaults do.
        sparing_order(heap, (object, position), || follow_member(heap, object, position, &old))?;
        let (after, slot) = (value(position)?, heap.resolve(object)?);
        match (pin, pin_of(heap, slot, position)) {
            (Some(Pin::Implied), _) => set_pinned(heap, slot, position, pin),
            (_, Some(Pin::Implied)) => set_pinned(heap, slot, position, Some(Pin::Interim)),
            _ => {}
        }
        let (before, is_loan) = match edit(heap, object, |interim| interim.loans.remove(&position)).flatten() {
            Some(earlier) if are_same(&earlier.after, &before)? => (earlier.before, true),
            _ => (before, may_lend),
        };
        if is_loan && !are_same(&before, &after)? {
            edit(heap, object, |interim| interim.loans.insert(position, Loan { before, after }));
        }
    }
    Ok(())
}

/// An instance without a template is not aligned, which would bring these back.
fn recall_copies_of_defaults(heap: &Heap, whole: Obj<Object>) -> Result<()> {
    let is_default = |part| heap.find(part).is_some_and(|slot| slot.hints(Hints::HIDDEN));
    let mut copies = counterparts_of(heap, whole).into_iter().filter(|&(part, _)| is_default(part));
    copies.try_for_each(|(_, own)| recall(heap, own))
}

fn are_same(one: &Shared, other: &Shared) -> Result<bool> {
    one.with(|one| other.with(|other| Ok(one.same(other))))
}

/// Has a buried object follow the defaults from these values on its return. Gives those that they replace.
pub(super) fn miss(heap: &Heap, object: Obj<Object>, defaults: Obj<Object>, former: Former) -> Former {
    with_lineage(heap, |lineage| {
        let missed = &mut lineage.interims.entry(object).or_default().missed;
        missed.get_or_insert((defaults, Former::default())).1.overwrite(former)
    })
}

/// Lets an object that was held up follow the defaults.
pub(super) fn resume(heap: &Heap, object: Obj<Object>) -> Result<()> {
    let defaults = with_lineage(heap, |lineage| Some(lineage.interims.get(&object)?.missed.as_ref()?.0));
    defaults.map_or(Ok(()), |defaults| catch_up(heap, object, &Former::default(), Some(defaults)))
}

/// Gives an object whose template is back what it had before, in the members that nobody has written to since.
pub(super) fn end(heap: &Heap, slot: Slot<'_>) -> Result<()> {
    let object = slot.handle();
    let take = || with_lineage(heap, |lineage| lineage.interims.remove(&object));
    let Some((interim, link)) = slot.hints(Hints::EXTRAS).then(take).flatten().zip(link_of(heap, slot)) else {
        return Ok(());
    };
    let (class, mut pair) = (slot.class(), Pair::of(heap, slot, heap.resolve(link.template)?));
    for (position, Loan { before, after }) in interim.loans {
        let is_untouched =
            after.with(|after| Ok(class.members()[position].of(heap.read(object)?.value()).same(after)))?;
        if is_untouched && pin_of(heap, heap.resolve(object)?, position) != Some(Pin::Recorded) {
            pair.assign(object, position, &*before.to_boxed()?)?;
        }
    }
    let slot = heap.resolve(object)?;
    let ended = pins_of(heap, slot).into_iter().filter(|&(_, pin)| pin == Pin::Interim);
    ended.for_each(|(position, _)| set_pinned(heap, slot, position, None));
    Ok(())
}
