//! Taking a part out of the member that holds it, and putting it back.

use super::former::Shared;
use super::lineage::link_for;
use super::listing::{Holding, listed_in};
use super::member::note_differing;
use super::merge::identities;
use super::order::keeping_order;
use super::place::{Awaited, state_of, update};
use crate::change::{self, Identity};
use crate::class::{Member, Renumbering};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Slot, parts_in, redirect};
use crate::reflect::{Kind, Value};

/// Where an instance has put a part.
#[derive(Clone)]
pub(super) struct Spot {
    pub holder: Obj<Object>,
    pub member: usize,
    /// In a list, this counts the [absentees] too.
    pub index: usize,
    /// The member's value with no other part.
    pub alone: Shared,
}

fn holds(member: &Member, value: &dyn Value, is_wanted: impl Fn(Obj<Object>) -> bool) -> bool {
    let mut parts = Vec::new();
    parts_in(value, member.flags, &mut Default::default(), &mut parts);
    parts.into_iter().any(is_wanted)
}

pub(super) fn value_of(heap: &Heap, (holder, member): Holding) -> Result<Box<dyn Value>> {
    heap.copy_of_member(holder, &holder.try_class()?.members()[member])
}

impl Spot {
    pub fn holding(&self) -> Holding {
        (self.holder, self.member)
    }

    /// Takes a part out of a value that a member of `holder` could have.
    pub fn split(
        heap: &Heap,
        holder: Slot<'_>,
        member: usize,
        value: &mut dyn Value,
        part: Obj<Object>,
    ) -> Result<Spot> {
        let (described, holder) = (&holder.class().members()[member], holder.handle());
        let (mut alone, mut index) = (value.to_boxed(), 0);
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
        Ok(Spot { holder, member, index, alone: Shared::new(alone) })
    }

    /// The spot that a part has now. `index` is that of its element, if the member is a list.
    pub fn of(heap: &Heap, (holder, member): Holding, index: usize, part: Obj<Object>) -> Option<Spot> {
        let slot = heap.find_even_buried(holder)?;
        slot.peek(|value| {
            let value = slot.class().members()[member].of(value);
            match value.raw_sequence().filter(|_| matches!(value.kind(), Kind::List(_))) {
                Some(list) => {
                    Some(Spot { holder, member, index, alone: Shared::new(list.copy_range(index..index + 1)) })
                }
                None => Spot::split(heap, slot, member, &mut *value.to_boxed(), part).ok(),
            }
        })?
    }

    /// Puts the part into the value of its member, where that lacks `missing` elements in front of it.
    pub fn join(&self, value: &mut dyn Value, missing: usize) -> Result<()> {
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

    /// Has the holder hold the part, which is then no absentee.
    pub fn put(&self, heap: &Heap, part: Obj<Object>) -> Result<()> {
        keeping_order(heap, self.holding(), || {
            update(heap, part, |state| {
                (state.yielded, _) = (None, state.awaited.take_if(|awaited| matches!(awaited, Awaited::At(_))))
            });
            let mut value = value_of(heap, self.holding())?;
            if !holds(&self.holder.try_class()?.members()[self.member], &*value, |other| other == part) {
                let before = absentees(heap, self.holding()).into_iter().filter(|(_, other)| other.index < self.index);
                self.join(&mut *value, before.count())?;
            }
            change::assign_member(self.holder, self.member, &*value)
        })?;
        note_differing(heap, self.holder, self.member)
    }

    /// Lets the holder know of a part that is about to wait for this spot.
    pub fn reserve(&self, heap: &Heap, part: Obj<Object>) {
        update(heap, self.holder, |state| state.absentees.extend((!state.absentees.contains(&part)).then_some(part)));
    }

    /// Says whether the member still exists.
    pub fn renumber(&mut self, renumbering: &Renumbering) -> bool {
        renumbering.member(self.member).map(|new| self.member = new).is_some()
    }
}

/// Takes a part out of a member of a live object. Gives the spot that it had there, if any.
pub(super) fn vacate(heap: &Heap, holding @ (holder, member): Holding, part: Obj<Object>) -> Result<Option<Spot>> {
    let (described, mut value) = (&holder.try_class()?.members()[member], value_of(heap, holding)?);
    let mut all = if let Kind::List(_) = value.kind() { identities(described, &*value) } else { Vec::new() };
    add_absentees(heap, holding, &mut all);
    let mut first = None;
    while holds(described, &*value, |other| other == part) {
        first.get_or_insert(Spot::split(heap, heap.resolve(holder)?, member, &mut *value, part)?);
    }
    let Some(spot) = first else { return Ok(None) };
    keeping_order(heap, holding, || change::assign_member(holder, member, &*value))?;
    Ok(Some(Spot { index: all.iter().position(|id| id.0 == part).unwrap_or(spot.index), ..spot }))
}

/// The members of the objects around a live part that hold it, the nearest first.
pub(super) fn holdings_around(heap: &Heap, part: Obj<Object>) -> Vec<Holding> {
    let outers = heap.find(part).into_iter().flat_map(|slot| slot.ancestry().skip(1));
    let members = outers.flat_map(|outer| (0..outer.class().members().len()).map(move |member| (outer, member)));
    let holding = members.filter(|&(outer, member)| listed_in(outer, member).is_some_and(|all| all.contains(&part)));
    holding.map(|(outer, member)| (outer.handle(), member)).collect()
}

/// The parts that an instance has put into a member, and that the engine has taken out of it for now, in order.
pub(super) fn absentees(heap: &Heap, holding: Holding) -> Vec<(Obj<Object>, Spot)> {
    let with_spot = |part| {
        link_for(heap, part).filter(|link| link.whole != part)?;
        Some((part, state_of(heap, part).spot_mut().filter(|spot| spot.holding() == holding)?.clone()))
    };
    let mut all = Vec::from_iter(state_of(heap, holding.0).absentees.into_iter().filter_map(with_spot));
    all.sort_by_key(|(_, spot)| spot.index);
    all
}

/// Adds the absentees to the elements of a list, unless it has them for its template's sake. Gives those.
pub(super) fn add_absentees(heap: &Heap, holding: Holding, list: &mut Vec<Identity>) -> Vec<Identity> {
    let mut all = absentees(heap, holding);
    all.retain(|&(part, _)| !list.contains(&(part, 0)));
    all.iter().for_each(|(part, spot)| list.insert(spot.index.min(list.len()), (*part, 0)));
    all.into_iter().map(|(part, _)| (part, 0)).collect()
}
