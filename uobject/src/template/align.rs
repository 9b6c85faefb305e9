//! Giving an instance the structure of its template: which parts there are, where they lie and what they are called.
//!
//! This looks only at what the two are now, and not at how they came to be. So it gives the same for an instance that
//! has seen each change, and for one that lay buried or in a file meanwhile.

use std::iter::successors;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::IndexSet;

use super::cycle::{give_up_all, take_place, yield_place};
use super::follow::{align_later, enqueue, with_pending};
use super::former::{Former, missed};
use super::lineage::{
    archetype, counterpart_in, counterparts_of, instances_of, link_for, link_of, relink_subobject, removed,
    with_lineage,
};
use super::listing::{Holding, is_list_of_parts, listed_in};
use super::member::beside_template;
use super::order::{Listing, keeping_order, lists_to_arrange};
use super::pair::{Pair, held_within, parts_of};
use super::place::{Awaited, await_unless_moved, move_into, move_part, state_of, update};
use super::reach::{Reach, has_moves};
use super::spot::vacate;
use super::withheld::{is_withheld, show, withhold};
use crate::change::{self, names_like};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name};
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status, is_held, parts_held_by, parts_in};
use crate::reflect::Value;

type Objects = AHashSet<Obj<Object>>;

pub(super) const MAX_ROUNDS: usize = 16;

/// Has the engine align an instance once it has passed on all changes.
pub(super) fn note_unaligned(heap: &Heap, whole: Obj<Object>) {
    if with_lineage(heap, |lineage| lineage.has_counterparts(whole)) {
        with_pending(heap, |pending| pending.unaligned.0.extend(pending.unaligned.1.insert(whole).then_some(whole)));
    }
}

/// For a template's part whose lists have changed. An instance that does without it may have moved its parts elsewhere.
pub(super) fn note_inner_unaligned(heap: &Heap, holder: Slot<'_>, former: &Former) {
    // A child node leaves its outer together with the list.
    let (mut had, members) = (Vec::new(), holder.class().members());
    for (&position, values) in former.0.iter().filter(|&(&position, _)| members[position].holds_parts()) {
        let mut note = |old: &dyn Value| parts_in(old, members[position].flags, &mut Default::default(), &mut had);
        values.iter().for_each(|old| drop(old.with(|old| Ok(old).map(&mut note))));
    }
    let gone = had.into_iter().filter_map(|part| heap.find(part)).filter(|part| !part.is_within(holder));
    for own in holder.live_tree().skip(1).chain(gone.flat_map(Slot::live_tree)).flat_map(|it| instances_of(heap, it)) {
        let link = link_for(heap, own);
        link.filter(|_| state_of(heap, own).place.outer).inspect(|link| note_unaligned(heap, link.whole));
    }
}

/// Whether an object is a part that its instance has from its template, and has taken out.
pub(super) fn is_detached(heap: &Heap, slot: Slot<'_>) -> bool {
    let Some(whole) = link_of(heap, slot).and_then(|link| heap.find(link.whole)) else { return false };
    let is_listed = |part: Slot<'_>| {
        let mut holders = part.ancestry().skip(1).take_while(|&holder| Some(holder) != whole.outer());
        let lists = |holder: Slot<'_>| {
            holder.is_borrowed_mutably() || parts_held_by(holder, &mut Default::default()).contains(&part.handle())
        };
        state_of(heap, part.handle()).awaited.is_some() || holders.any(lists)
    };
    let mut way = slot.ancestry().take_while(|&part| part != whole).filter(|part| part.is(Status::PART));
    !slot.is_within(whole) || !way.all(is_listed)
}

/// The parts of one template, and the outers that lead to them.
#[derive(Default)]
struct Plan {
    /// Outers first.
    parts: Vec<Obj<Object>>,
    needed: Objects,
    /// The objects and members that hold each.
    holders: AHashMap<Obj<Object>, Vec<(Obj<Object>, usize)>>,
}

/// The plans that have been read since any template last changed.
#[derive(Default)]
pub(super) struct Plans(u64, AHashMap<Obj<Object>, Plan>);

impl Plan {
    fn of(pair: &mut Pair<'_>) -> Plan {
        let (heap, mut plan) = (pair.heap, Plan::default());
        let mut held = held_within(heap, pair.template, &mut pair.cache);
        held.insert(pair.template);
        plan.needed.insert(pair.template);
        let tree = Vec::from_iter(heap.find(pair.template).into_iter().flat_map(Slot::live_tree).map(Slot::handle));
        for &holder in tree.iter().filter(|&object| held.contains(object)) {
            let Some(slot) = heap.find(holder) else { continue };
            slot.ancestry().take_while(|outer| plan.needed.insert(outer.handle())).for_each(drop);
            for (position, member) in slot.class().members().iter().enumerate().filter(|(_, one)| one.holds_parts()) {
                let parts = slot.peek(|value| pair.parts_in(member, member.of(value))).unwrap_or_default();
                parts.into_iter().for_each(|part| plan.holders.entry(part).or_default().push((holder, position)));
            }
        }
        plan.parts = tree.into_iter().skip(1).filter(|part| plan.needed.contains(part)).collect();
        plan
    }
}

struct Alignment<'a> {
    pair: Pair<'a>,
    plan: &'a Plan,
    /// What the instance holds, and what it is about to.
    listed: IndexSet<Obj<Object>, RandomState>,
    /// The parts that may be in lists where they do not belong.
    displaced: Objects,
}

pub(super) fn align(heap: &Heap, whole: Obj<Object>, plans: &mut Plans) -> Result<()> {
    // An instance whose whole template has been deleted stays whole.
    let has_template = |&slot: &Slot<'_>| link_of(heap, slot).is_none_or(|link| link.template.is_alive());
    let Some((slot, template)) =
        heap.find(whole).filter(has_template).and_then(|slot| Some((slot, archetype(heap, slot)?)))
    else {
        return Ok(());
    };
    let mut borrowed = heap.borrows.list().into_iter().map(|(index, _)| heap.slot(index));
    if borrowed
        .any(|one| one.is_alive() && (one.is_within(slot) || one.is_borrowed_mutably() && one.is_within(template)))
    {
        align_later(heap, whole);
        return Ok(());
    }
    let (mut pair, revision) =
        (Pair::new(heap, whole, template.handle()), with_pending(heap, |pending| pending.revision));
    if std::mem::replace(&mut plans.0, revision) != revision {
        plans.1.clear();
    }
    let orphans = counterparts_of(heap, whole).into_iter().filter(|(part, _)| !part.is_alive());
    orphans.filter_map(|(_, own)| heap.find(own)).for_each(|own| relink_subobject(heap, own));
    let plan = plans.1.entry(pair.template).or_insert_with(|| Plan::of(&mut pair));
    let mut work = Alignment { pair, plan, listed: IndexSet::default(), displaced: Objects::new() };
    let mut homeless = work.place_parts()?;
    // What one round brings back may show another cycle.
    for _ in 0..MAX_ROUNDS {
        if !work.break_cycles()? {
            break;
        }
        homeless = work.place_parts()?;
    }
    work.withhold_parts(&homeless);
    work.unlist_displaced()?;
    work.list_awaited()?;
    work.arrange_lists()?;
    work.name_parts()?;
    let is_behind = |part: &Obj<Object>| with_pending(heap, |pending| pending.behind.contains_key(part));
    work.own_parts().map(|(_, own)| own).filter(is_behind).for_each(|part| enqueue(heap, part));
    Ok(())
}

impl<'a> Alignment<'a> {
    /// Each part of the plan with its counterpart, if that has been copied for the instance.
    fn own_parts(&self) -> impl Iterator<Item = (Obj<Object>, Obj<Object>)> + use<'a> {
        let (heap, whole) = (self.pair.heap, self.pair.instance);
        self.plan.parts.iter().filter_map(move |&part| Some((part, counterpart_in(heap, whole, part)?)))
    }

    /// A live object inside the instance.
    fn inside(&self, object: Obj<Object>) -> Option<Slot<'a>> {
        let heap = self.pair.heap;
        heap.find(object).filter(|slot| heap.find(self.pair.instance).is_some_and(|whole| slot.is_within(whole)))
    }

    fn is_withheld(&self, part: Obj<Object>) -> bool {
        with_lineage(self.pair.heap, |lineage| lineage.withheld.contains_key(&part))
    }

    /// Notes that the instance holds an object, and so all that this holds.
    fn list(&mut self, object: Obj<Object>) {
        let mut ahead = vec![object];
        self.listed.insert(object);
        while let Some(holder) = ahead.pop() {
            let Some(slot) = self.inside(holder) else { continue };
            ahead.extend(parts_of(slot, &mut self.pair.cache).into_iter().filter(|&part| self.listed.insert(part)));
        }
    }

    /// Brings back and moves the parts that the instance has not removed. Gives those whose outer it has removed.
    fn place_parts(&mut self) -> Result<Objects> {
        self.listed.clear();
        self.list(self.pair.instance);
        // The instance has not removed what is in a part that may be about to go, and the template may have kept that.
        for (part, own) in counterparts_of(self.pair.heap, self.pair.instance) {
            let state = state_of(self.pair.heap, own);
            if own.is_alive() && state.awaited.is_some() && !(state.place.outer && self.plan.needed.contains(&part)) {
                self.list(own);
            }
        }
        let mut waiting = Vec::from_iter(self.own_parts());
        loop {
            let (count, mut homeless) = (waiting.len(), Vec::new());
            for (part, own) in std::mem::take(&mut waiting) {
                match self.home_of(part, own) {
                    Some(home) if self.is_present(home, own) => self.place(part, own, home)?,
                    home => (waiting.push((part, own)), homeless.extend(home.map(|_| own))).1,
                }
            }
            if waiting.len() == count {
                let follows = |own: &Obj<Object>| !state_of(self.pair.heap, *own).place.outer;
                return Ok(homeless.into_iter().filter(follows).collect());
            }
        }
    }

    /// The outer that a part is to have, which may be dead. `None` if the instance does without the part.
    fn home_of(&self, part: Obj<Object>, own: Obj<Object>) -> Option<Obj<Object>> {
        let (heap, state) = (self.pair.heap, state_of(self.pair.heap, own));
        let slot = self.inside(own).or_else(|| heap.buried(own).ok().filter(|_| self.is_withheld(own)))?;
        let is_wanted = self.listed.contains(&own) || state.awaited.is_some() || !self.plan.holders.contains_key(&part);
        let is_fixed = state.place.outer || slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
        let home = if is_fixed { heap.burials.outer(slot) } else { self.pair.counterpart(part.outer()?) };
        is_wanted.then(|| home.unwrap_or_default())
    }

    fn is_present(&self, home: Obj<Object>, own: Obj<Object>) -> bool {
        self.inside(home).is_some_and(|slot| {
            (self.listed.contains(&home) || !slot.is(Status::PART))
                && self.pair.heap.find(own).is_none_or(|own| own.outer() == Some(slot) || !slot.is_within(own))
        })
    }

    fn place(&mut self, part: Obj<Object>, own: Obj<Object>, home: Obj<Object>) -> Result<()> {
        let heap = self.pair.heap;
        let has_moved = heap.find_even_buried(own).and_then(|slot| heap.burials.outer(slot)) != Some(home);
        let is_back = show(heap, own, home)?;
        if has_moved && !is_back {
            move_into(heap, own, home)?;
        }
        if has_moved {
            self.displaced.insert(own);
        }
        if is_back || !self.listed.contains(&own) {
            self.list(own);
        }
        let is_held = self.plan.holders.contains_key(&part);
        update(heap, own, |state| {
            state.is_kept = false;
            // Its new holder may not know of it yet.
            if !is_held || (has_moved && !state.place.outer) {
                state.awaited = is_held.then_some(Awaited::ByTemplate);
            }
        });
        Ok(())
    }

    /// The template's part that an object follows, if it is a copy for this instance.
    fn origin(&self, own: Obj<Object>) -> Option<Obj<Object>> {
        let link = link_for(self.pair.heap, own)?;
        (link.whole == self.pair.instance).then_some(link.template)
    }

    /// The outer that an object in the instance is to have, if those that are `yielding` follow the template.
    fn outer_to_be(&self, own: Obj<Object>, yielding: &Objects) -> Option<Obj<Object>> {
        let (heap, state) = (self.pair.heap, state_of(self.pair.heap, own));
        let slot = heap.find_even_buried(own).filter(|_| own != self.pair.instance)?;
        match (self.origin(own), state.yielded) {
            (Some(part), _) if !self.plan.needed.contains(&part) => None,
            (Some(_), Some(yielded)) if !yielding.contains(&own) => Some(yielded.holder),
            // The list of a removed part waits, so the instance may have yet to get an outer that lies in that.
            (Some(part), _) if !state.place.outer || yielding.contains(&own) => {
                successors(part.outer(), Obj::outer).find_map(|outer| self.pair.counterpart(outer))
            }
            _ => heap.burials.outer(slot),
        }
    }

    /// Whether an object is alive or withheld, and the instance has not removed it. An outer that is no part needs no holder.
    fn is_wanted(&self, own: Obj<Object>, reach: &Reach) -> bool {
        reach.has(own)
            || match self.origin(own) {
                Some(part) => !self.plan.holders.contains_key(&part) && (own.is_alive() || self.is_withheld(own)),
                None => self.pair.heap.find(own).is_some_and(|slot| !slot.is(Status::PART)),
            }
    }

    /// A cycle that one of the `moved` parts would be on, or inside.
    fn find_cycle(&self, moved: &[Obj<Object>], yielding: &Objects, reach: &Reach) -> Option<Vec<Obj<Object>>> {
        let mut seen = Objects::new();
        moved.iter().find_map(|&start| {
            let way = successors(Some(start), |&own| self.outer_to_be(own, yielding));
            let mut way = Vec::from_iter(way.take_while(|&own| seen.insert(own)));
            let next = self.outer_to_be(*way.last()?, yielding)?;
            let cycle = way.split_off(way.iter().position(|&own| own == next)?);
            let can_yield = |own: &Obj<Object>| moved.contains(own) && !yielding.contains(own);
            (cycle.iter().any(can_yield) && cycle.iter().all(|&own| self.is_wanted(own, reach))).then_some(cycle)
        })
    }

    /// Where the template has put a part into one that the instance has put into that, the instance's
    /// [yields](super::cycle). Says whether any has begun or ceased to.
    fn break_cycles(&mut self) -> Result<bool> {
        let (heap, whole, mut yielding) = (self.pair.heap, self.pair.instance, Objects::new());
        let Some(reach) = has_moves(heap, whole).then(|| Reach::of(heap, whole)).flatten() else { return Ok(false) };
        if reach.has_broken_cycle {
            give_up_all(heap, whole);
        }
        let is_moved = |&own: &Obj<Object>| state_of(heap, own).is_moved();
        let moved = Vec::from_iter(counterparts_of(heap, whole).into_iter().map(|(_, own)| own).filter(is_moved));
        // One that both sides have put into the same holder has nothing to yield.
        let differs = |&own: &Obj<Object>| self.outer_to_be(own, &yielding) != self.outer_to_be(own, &[own].into());
        let contested = Vec::from_iter(moved.iter().copied().filter(differs));
        while let Some(cycle) = self.find_cycle(&contested, &yielding, &reach) {
            yielding.extend(cycle.into_iter().filter(|own| contested.contains(own)));
        }
        let changes = |&own: &Obj<Object>| match state_of(heap, own).yielded {
            Some(_) => !yielding.contains(&own) && reach.has(own),
            None => yielding.contains(&own),
        };
        let (first, then): (Vec<_>, Vec<_>) = moved.into_iter().filter(changes).partition(|own| yielding.contains(own));
        // It only follows from the template, so it must not pass for the user's doing.
        if !(change::cause(heap).1 || first.is_empty() && then.is_empty()) {
            note_unaligned(heap, whole);
            return Ok(false);
        }
        first.iter().try_for_each(|&own| yield_place(heap, own))?;
        for &own in &then {
            self.displaced.remove(&own);
            take_place(heap, own, reach.holdings_of(own))?;
        }
        Ok(!(first.is_empty() && then.is_empty()))
    }

    /// Takes away the parts that the template has lost, and the `homeless`. Each goes by itself, since it may return so.
    fn withhold_parts(&mut self, homeless: &Objects) {
        let heap = self.pair.heap;
        let mut going = homeless.clone();
        for (part, own) in counterparts_of(heap, self.pair.instance) {
            let is_stale = !self.plan.needed.contains(&part) && !state_of(heap, own).is_kept;
            if self.is_withheld(own) || (is_stale && own != removed() && !own.is_alive()) {
                self.displaced.insert(own);
            } else if is_stale {
                going.insert(own);
            }
        }
        going.retain(|&own| self.inside(own).is_some_and(|slot| !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)));
        let tree = heap.find(self.pair.instance).filter(|_| !going.is_empty()).into_iter().flat_map(Slot::live_tree);
        let (mut leaving, whole) = (Objects::new(), self.pair.instance);
        let goes_by_itself = |slot: &Slot<'_>| {
            let (own, goes_along) =
                (slot.handle(), slot.outer().is_some_and(|outer| leaving.contains(&outer.handle())));
            leaving.extend((goes_along || going.contains(&own)).then_some(own));
            // The template may yet move it out of a part that goes only because the instance has moved that.
            let follows =
                || link_of(heap, *slot).is_some_and(|link| link.whole == whole) && !state_of(heap, own).place.outer;
            let is_free = || !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && self.listed.contains(&own);
            going.contains(&own) || (goes_along && is_free() && follows())
        };
        let going = Vec::from_iter(tree.filter(goes_by_itself).map(Slot::handle));
        for &own in &going {
            // It may return without the part whose list has it.
            if self.listed.contains(&own) || state_of(heap, own).awaited.is_some() {
                self.list(own);
                await_unless_moved(heap, own);
            }
        }
        let set = Objects::from_iter(going.iter().copied());
        for list in if going.is_empty() { Vec::new() } else { self.lists() } {
            Listing::of(heap, list).inspect(|listing| listing.expect_holes(&set));
        }
        let mut held = Vec::new();
        for own in going.into_iter().rev() {
            self.displaced.insert(own);
            if let Some(slot) = heap.find(own) {
                held.extend(slot.live_tree().flat_map(|holder| parts_held_by(holder, &mut self.pair.cache)));
                withhold(heap, slot);
            }
        }
        // A part that has moved out of one of them has lost its list with that. So has a destroyed one that may return.
        let has_left = |&own: &Obj<Object>| match heap.buried(own) {
            Ok(slot) => !is_withheld(heap, slot) && self.origin(own).is_some(),
            Err(_) => {
                let is_wanted = self.listed.contains(&own) && self.origin(own).is_some();
                (is_wanted || self.displaced.contains(&own)) && self.inside(own).is_some()
            }
        };
        for own in held.into_iter().filter(has_left) {
            await_unless_moved(heap, own);
        }
    }

    /// All lists of parts in the instance, and in what it has taken out.
    fn lists(&self) -> Vec<Holding> {
        let tree = self.pair.heap.find(self.pair.instance).into_iter().flat_map(Slot::live_tree);
        let members =
            tree.flat_map(|slot| slot.class().members().iter().enumerate().map(move |it| (slot.handle(), it)));
        members.filter(|(_, (_, member))| is_list_of_parts(member)).map(|(holder, (at, _))| (holder, at)).collect()
    }

    /// Takes displaced parts out of the lists in which the template does not have their counterparts, dead or alive.
    fn unlist_displaced(&mut self) -> Result<()> {
        let heap = self.pair.heap;
        for list @ (holder, position) in if self.displaced.is_empty() { Vec::new() } else { self.lists() } {
            let Some(slot) = heap.find(holder) else { continue };
            let mut strays = listed_in(slot, position).unwrap_or_default();
            strays.retain(|own| self.displaced.contains(own));
            let template =
                archetype(heap, slot).filter(|it| !strays.is_empty() && position < it.class().members().len());
            let theirs = template.and_then(|template| listed_in(template, position)).into_iter().flatten();
            let inherited: Objects = theirs.filter_map(|part| self.pair.counterpart(part)).collect();
            strays.retain(|own| !inherited.contains(own));
            // The lists of a part that has been taken out wait for its return.
            if strays.is_empty() || is_detached(heap, slot) {
                continue;
            }
            let (moved, following): (Vec<_>, Vec<_>) =
                strays.into_iter().partition(|&own| state_of(heap, own).place.outer);
            for part in moved {
                if let Some(spot) = vacate(heap, list, part)? {
                    spot.reserve(heap, part);
                    update(heap, part, |state| state.awaited = Some(Awaited::At(spot)));
                }
            }
            let following = following.into_iter().collect();
            for part in keeping_order(heap, list, || self.pair.take_out(holder, position, &following))? {
                update(heap, part, |state| state.awaited = Some(Awaited::ByTemplate));
            }
        }
        Ok(())
    }

    fn list_awaited(&mut self) -> Result<()> {
        let (heap, mut lists, mut seen) = (self.pair.heap, Vec::new(), AHashSet::new());
        for (part, own) in Vec::from_iter(self.own_parts().filter(|&(_, own)| !self.is_withheld(own))) {
            match state_of(heap, own).awaited {
                Some(Awaited::At(spot)) if spot.holder.is_alive() => spot.put(heap, own)?,
                Some(Awaited::ByTemplate) => {
                    lists.extend(self.plan.holders.get(&part).into_iter().flatten().filter(|&list| seen.insert(list)));
                }
                _ => {}
            }
        }
        for (holder, member) in lists {
            if let Some(holder) = self.pair.counterpart(holder).filter(|&own| self.inside(own).is_some()) {
                self.pair.follow_elements(holder, member, None)?;
            }
        }
        Ok(())
    }

    fn arrange_lists(&mut self) -> Result<()> {
        let heap = self.pair.heap;
        let lists = self.listed.iter().flat_map(|&it| lists_to_arrange(heap, it).into_iter().map(move |at| (it, at)));
        for (holder, position) in Vec::from_iter(lists) {
            // The holder may be an instance of its own, or none.
            let slots = beside_template(heap, holder, position).filter(|_| self.inside(holder).is_some());
            if let Some((slot, template)) = slots.filter(|&(slot, _)| missed(heap, slot, position).is_none()) {
                Pair::of(heap, slot, template).follow_elements(holder, position, None)?;
            }
        }
        Ok(())
    }

    fn has_own_name(&self, object: Obj<Object>) -> bool {
        self.origin(object).is_none() || state_of(self.pair.heap, object).place.name
    }

    /// Whether an object keeps its name against a part that is to have that. A name that the instance has given goes before
    /// one from the template, and a part that nothing holds has no claim to any.
    fn keeps_name(&self, occupant: Slot<'_>, against: Obj<Object>) -> bool {
        let (heap, has_own) = (self.pair.heap, |object| self.has_own_name(object));
        // Its own instance would take the name back by the same rule.
        let is_claimed_alike = || {
            link_of(heap, occupant).is_some_and(|link| ![occupant.handle(), self.pair.instance].contains(&link.whole))
                && heap.find(against).is_none_or(|slot| !is_held(heap, slot))
        };
        !self.listed.contains(&against)
            || is_claimed_alike()
            || occupant.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
            || ((has_own(occupant.handle()) || !has_own(against)) && is_held(heap, occupant))
    }

    /// Each part has its counterpart's name, unless it has one of its own. Where another object has that, it gets a number.
    fn name_parts(&mut self) -> Result<()> {
        let heap = self.pair.heap;
        let tree = heap.find(self.pair.instance).into_iter().flat_map(Slot::live_tree);
        let tree = tree.filter(|slot| slot.hints(Hints::EXTRAS)).map(Slot::handle);
        let own_names = tree.filter_map(|object| Some((object, state_of(heap, object).own_name?)));
        let own_names = own_names.filter(|&(object, _)| self.has_own_name(object));
        let following = self.own_parts().filter(|&(_, own)| !state_of(heap, own).place.name);
        let mut misnamed: Vec<(_, HeldName)> =
            own_names.chain(following.map(|(part, own)| (own, part.held_name()))).collect();
        misnamed.retain(|(own, name)| self.inside(*own).is_some_and(|slot| !slot.name().is_spelled_like(**name)));
        let (mut waiting, mut ousted) = (Objects::from_iter(misnamed.iter().map(|&(own, _)| own)), Vec::new());
        for (own, name) in &misnamed {
            let (own, outer) = (*own, own.outer().unwrap_or_default());
            let occupant = heap.find(outer).and_then(|outer| heap.find_named(Some(outer), **name));
            if let Some(occupant) = occupant.filter(|occupant| occupant.handle() != own) {
                let other = occupant.handle();
                if !waiting.contains(&other) || (self.listed.contains(&other) && !self.listed.contains(&own)) {
                    let stays = self.keeps_name(occupant, own);
                    update(heap, outer, |state| state.has_clash = true);
                    update(heap, if stays { other } else { own }, |state| state.is_in_the_way = true);
                    if stays {
                        continue;
                    }
                    ousted.extend(self.listed.contains(&other).then(|| (other, name.clone())));
                }
                move_part(heap, other, outer, Name::NONE)?;
            }
            self.name_like(own, **name)?;
            waiting.remove(&own);
        }
        // One that has been taken out is left as it is.
        misnamed.retain(|(own, _)| waiting.contains(own) && (self.listed.contains(own) || self.origin(*own).is_some()));
        misnamed.into_iter().chain(ousted).try_for_each(|(own, name)| self.name_like(own, *name))
    }

    /// Gives a part `wanted`, or that with the first free number. A part that nothing holds gives way, as a file lacks it.
    fn name_like(&self, own: Obj<Object>, wanted: Name) -> Result<()> {
        let (heap, outer) = (self.pair.heap, own.outer().unwrap_or_default());
        for name in names_like(wanted) {
            if let Some(other) = heap.find_named(Some(heap.resolve(outer)?), name).filter(|it| it.handle() != own) {
                if !self.listed.contains(&own) || self.listed.contains(&other.handle()) || is_held(heap, other) {
                    update(heap, other.handle(), |state| state.is_in_the_way = true);
                    continue;
                }
                move_part(heap, other.handle(), outer, Name::NONE)?;
            }
            return move_part(heap, own, outer, name);
        }
        unreachable!("there are more numbers than objects")
    }
}
