//! What an instance overrides among its parts, as data that a step keeps.
//!
//! The entries of a step move objects and patch lists as they were when it was recorded, and the template may have
//! rearranged the instance since. So playing them is only a first approximation. An [`Outline`] is the same whatever the
//! template does. The step has how it has changed that, and once the entries have been played, the instance gets the
//! outline that it had just before, with those changes. The engine then derives the rest as always.

use std::any::Any;
use std::hash::Hash;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::{IndexMap, IndexSet};

use super::align::{MAX_ROUNDS, note_unaligned};
use super::cycle::{make_way, set_aside, unlist, whole_outside};
use super::follow::derive;
use super::lineage::{counterparts_of, link_for, link_of, outers_even_buried, whole_around, with_lineage};
use super::listing::{Holding, read_base};
use super::order::{Listing, Order};
use super::place::{Awaited, await_unless_moved, move_into, state_of, update};
use super::reach::{Reach, has_moves};
use super::spot::{Spot, holdings_around};
use super::withheld::{is_withheld, recall};
use crate::change::{Direction, Restructuring};
use crate::class::{Links, Renumbering};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::HeldName;
use crate::realm::{Heap, Hints, ObjectFlags, Slot, parts_in};
use crate::reflect::Value;

/// What an instance has done with a part that it has from its template. By default it has removed it, or its holder.
#[derive(Clone, Default)]
struct Role {
    /// It is held wherever the template holds its counterpart. If it has been destroyed, that goes for its dead handle.
    follows: bool,
    /// The other members that hold it.
    spots: Vec<Spot>,
    /// Those of its own, if it has them.
    outer: Option<Obj<Object>>,
    name: Option<HeldName>,
    /// Only the entries of a step change this. It tells which parts go along with an object that they bury.
    is_destroyed: bool,
}

impl Role {
    fn is_removed(&self) -> bool {
        !self.follows && self.spots.is_empty()
    }

    fn has_place_of(&self, other: &Role) -> bool {
        (self.follows, self.outer) == (other.follows, other.outer)
            && self.spots.iter().map(Spot::holding).eq(other.spots.iter().map(Spot::holding))
    }
}

impl PartialEq for Role {
    fn eq(&self, other: &Role) -> bool {
        let names = self.name.as_ref().zip(other.name.as_ref());
        self.has_place_of(other)
            && self.is_destroyed == other.is_destroyed
            && names.map_or(self.name.is_none() && other.name.is_none(), |(one, other)| one.is_spelled_like(**other))
    }
}

type Table<K, V> = IndexMap<K, V, RandomState>;

#[derive(Clone, Default)]
struct Outline {
    /// By the instance's copy.
    roles: Table<Obj<Object>, Role>,
    /// For the lists of the objects that it has not removed.
    orders: Table<Holding, Order>,
}

fn is_instance(heap: &Heap, slot: Slot<'_>) -> bool {
    let has_counterparts = || with_lineage(heap, |lineage| lineage.has_counterparts(slot.handle()));
    slot.hints(Hints::EXTRAS)
        && (link_of(heap, slot).is_some_and(|link| link.whole == slot.handle()) || has_counterparts())
}

/// See [`Inheritance::instances_around`](crate::change::Inheritance::instances_around).
pub(super) fn instances_around(heap: &Heap, objects: &[Obj<Object>]) -> Vec<Obj<Object>> {
    let may_have_moves = with_lineage(heap, |lineage| !lineage.parts.is_empty());
    let (mut found, mut seen) = (IndexSet::<_, RandomState>::default(), AHashSet::new());
    for slot in objects.iter().filter_map(|&object| heap.find_even_buried(object)) {
        let own = heap.find_even_buried(whole_around(heap, slot)).filter(|&whole| is_instance(heap, whole));
        found.extend(own.map(Slot::handle));
        // An instance further out may have moved a part into it.
        let around = outers_even_buried(heap, slot).take_while(|outer| may_have_moves && seen.insert(outer.index()));
        let around = around.filter(|outer| outer.hints(Hints::EXTRAS)).map(Slot::handle);
        found.extend(around.filter(|&whole| has_moves(heap, whole)));
    }
    found.into_iter().collect()
}

impl Outline {
    /// `None` unless it is a live instance that has its template and can be read.
    fn of(heap: &Heap, whole: Obj<Object>) -> Option<(Outline, Reach)> {
        let has_template = |slot| link_of(heap, slot).is_none_or(|link| link.template.is_alive());
        heap.find(whole).filter(|&slot| is_instance(heap, slot) && has_template(slot))?;
        let (reach, mut outline, mut bases) = (Reach::of(heap, whole)?, Outline::default(), AHashMap::new());
        let mut is_inherited = |holding, part| {
            bases.entry(holding).or_insert_with(|| inherited_parts(heap, holding).unwrap_or_default()).contains(&part)
        };
        for (_, own) in counterparts_of(heap, whole) {
            if heap.find_even_buried(own).is_some_and(|slot| !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)) {
                outline.roles.insert(own, role_of(heap, &reach, own, &mut is_inherited)?);
            }
        }
        for &holder in &reach.objects {
            let members = 0..heap.find_even_buried(holder)?.class().members().len();
            let listings = members.filter_map(|member| Listing::of(heap, (holder, member)));
            outline.orders.extend(listings.map(|listing| (listing.holding, listing.order())));
        }
        Some((outline, reach))
    }

    fn holdings(&self) -> impl Iterator<Item = Holding> {
        self.orders.keys().copied().chain(self.spots().map(Spot::holding))
    }

    fn spots(&self) -> impl Iterator<Item = &Spot> {
        self.roles.values().flat_map(|role| &role.spots)
    }

    fn renumber(&mut self, holder: Obj<Object>, renumbering: &Renumbering) {
        let renumbered = |((object, member), order)| {
            Some(((object, if object == holder { renumbering.member(member)? } else { member }), order))
        };
        self.orders = std::mem::take(&mut self.orders).into_iter().filter_map(renumbered).collect();
        for role in self.roles.values_mut() {
            role.spots.retain_mut(|spot| spot.holder != holder || spot.renumber(renumbering));
        }
    }
}

/// The instance's copies of the parts that the template holds in a member.
fn inherited_parts(heap: &Heap, (holder, position): Holding) -> Option<AHashSet<Obj<Object>>> {
    let (slot, mut parts) = (heap.find_even_buried(holder)?, Vec::new());
    let flags = slot.class().members()[position].flags;
    let (pair, ()) =
        read_base(heap, slot, position, |base| parts_in(base, flags, &mut Default::default(), &mut parts))?;
    Some(parts.into_iter().map(|part| pair.counterpart(part).unwrap_or(part)).collect())
}

fn role_of(
    heap: &Heap,
    reach: &Reach,
    part: Obj<Object>,
    is_inherited: &mut impl FnMut(Holding, Obj<Object>) -> bool,
) -> Option<Role> {
    let (slot, state) = (heap.find_even_buried(part)?, state_of(heap, part));
    let mut role = Role { is_destroyed: slot.is_buried() && !is_withheld(heap, slot), ..Role::default() };
    match state.awaited {
        Some(Awaited::ByTemplate) => role.follows = reach.has(part) || !part.is_alive(),
        Some(Awaited::At(spot)) => role.spots.extend(reach.has(spot.holder).then_some(spot)),
        None => {}
    }
    for &(holding, index) in reach.holdings.get(&part).into_iter().flatten() {
        match !state.place.outer && is_inherited(holding, part) {
            true => role.follows = true,
            false => role.spots.push(Spot::of(heap, holding, index, part)?),
        }
    }
    if role.is_removed() {
        return Some(role);
    }
    if let Some(spot) = state.yielded.filter(|_| reach.has(part) && !reach.has_broken_cycle) {
        (role.follows, role.outer) = (false, Some(spot.holder));
        role.spots.push(spot);
    }
    role.outer = if state.place.outer { heap.burials.outer(slot) } else { role.outer };
    role.name = state.place.name.then(|| state.own_name.unwrap_or_else(|| slot.held_name()));
    Some(role)
}

/// Changes the role of a part from what it is `now`.
fn give_role(heap: &Heap, reach: &Reach, part: Obj<Object>, [now, role]: [&Role; 2]) -> Result<()> {
    if role.is_removed() {
        update(heap, part, |state| (state.awaited, state.yielded) = (None, None));
        return unlist(heap, part, reach.holdings_of(part));
    }
    let is_other = |name: &HeldName| heap.find_even_buried(part).is_some_and(|it| !it.name().is_spelled_like(**name));
    let own_name = role.name.clone().filter(is_other);
    update(heap, part, |state| (state.place.name, state.own_name) = (role.name.is_some(), own_name));
    if now.has_place_of(role) {
        return Ok(());
    }
    recall(heap, part)?;
    let is_among = |role: &Role, holding| role.spots.iter().any(|spot| spot.holding() == holding);
    let is_wrong = |&holding: &Holding| !is_among(role, holding) && (is_among(now, holding) || !role.follows);
    // A holder that has been removed is out of reach, and may return.
    let removed = holdings_around(heap, part).into_iter().filter(|&it| !reach.has(it.0) && !is_among(role, it));
    unlist(heap, part, reach.holdings_of(part).filter(is_wrong).chain(removed))?;
    update(heap, part, |state| {
        (state.place.outer, state.yielded) = (role.outer.is_some(), None);
        state.awaited = role.follows.then_some(Awaited::ByTemplate);
    });
    let whole = reach.objects[0];
    let is_outside = heap.find(part).zip(heap.find(whole)).is_some_and(|(slot, whole)| !slot.is_within(whole));
    if let Some(outer) = role.outer.or(is_outside.then_some(whole)) {
        recall(heap, outer)?;
        if part.is_alive() && outer.is_alive() {
            make_way(heap, part, outer).and_then(|()| move_into(heap, part, outer))?;
        }
    }
    role.spots.iter().try_for_each(|spot| {
        recall(heap, spot.holder)?;
        spot.holder.is_alive().then(|| spot.put(heap, part)).transpose().map(drop)
    })
}

/// How a step changes the outline of one instance.
pub(super) struct Change {
    whole: Obj<Object>,
    /// Before and after it, as far as they differ. What only one of them has cannot be told on the other side.
    sides: [Outline; 2],
    /// For the holders of run-time classes: the versions that the positions of their members are for.
    versions: Table<Obj<Object>, &'static Links>,
    has_ended: bool,
    playing: Option<Playing>,
}

/// An instance just before a step is played on it.
struct Playing {
    /// The side that the step leads to, unless it has failed.
    goal: Option<usize>,
    outline: Outline,
    reached: IndexSet<Obj<Object>, RandomState>,
}

/// The entry of the side that is the `goal` if the step changes it, and else the one from `before`.
fn wanted<'a, K: Hash + Eq, V>(
    sides: [&'a Table<K, V>; 2],
    goal: Option<usize>,
    before: &'a Table<K, V>,
    key: &K,
) -> Option<&'a V> {
    goal.filter(|_| sides.iter().any(|side| side.contains_key(key))).map_or(before, |goal| sides[goal]).get(key)
}

/// Takes out what both sides have alike. Says whether they have anything else in common.
fn keep_differences<K: Hash + Eq + Copy, V: PartialEq>(before: &mut Table<K, V>, after: &mut Table<K, V>) -> bool {
    before.retain(|key, old| after.get(key) != Some(&*old) || after.swap_remove(key).is_none());
    before.shrink_to_fit();
    after.shrink_to_fit();
    before.keys().any(|key| after.contains_key(key))
}

/// Makes the side that a step has `left` lead back to just what there was `before`, also in what it has changed unawares.
fn note_left<K: Hash + Eq + Copy, V: PartialEq>(
    [left, entered]: [&mut Table<K, V>; 2],
    before: Table<K, V>,
    mut after: Table<K, V>,
) {
    for (key, old) in before {
        if left.contains_key(&key) || entered.contains_key(&key) {
            left.insert(key, old);
        } else if let Some(new) = after.swap_remove(&key).filter(|new| *new != old) {
            left.insert(key, old);
            entered.insert(key, new);
        }
    }
}

impl Change {
    /// With `is_recorded`, the instance is about to be changed for the first time.
    pub fn new(heap: &Heap, whole: Obj<Object>, is_recorded: bool) -> Change {
        let before = is_recorded.then(|| Outline::of(heap, whole)).flatten().unwrap_or_default().0;
        Change {
            whole,
            sides: [before, Outline::default()],
            versions: Table::default(),
            has_ended: false,
            playing: None,
        }
    }

    fn note_versions(&mut self, heap: &Heap) {
        let holders = self.sides.iter().flat_map(Outline::holdings).filter_map(|it| heap.find_even_buried(it.0));
        let versions = holders.map(|slot| (slot.handle(), slot.links()));
        self.versions = versions.filter(|(_, links)| links.version.is_some()).collect();
    }

    fn changes(&self, part: Obj<Object>) -> bool {
        self.sides.iter().any(|side| side.roles.contains_key(&part))
    }

    fn role_for(&self, part: Obj<Object>) -> Option<&Role> {
        let Playing { goal, outline, .. } = self.playing.as_ref()?;
        wanted(self.sides.each_ref().map(|side| &side.roles), *goal, &outline.roles, &part)
    }

    /// The parts that do not have the roles that they are to have, with those.
    fn misplaced(&self, heap: &Heap, playing: &Playing, now: &Outline, reach: &Reach) -> Table<Obj<Object>, &Role> {
        // It lies inside what the step has brought back, where something else has put it.
        let has_come_along = |part: Obj<Object>| {
            !self.changes(part)
                && state_of(heap, part).awaited.is_none()
                && reach.holdings_of(part).all(|(holder, _)| !playing.reached.contains(&holder))
        };
        let wanted = |(&part, role): (&Obj<Object>, &Role)| {
            let wanted = self.role_for(part).filter(|&wanted| wanted != role)?;
            (!(wanted.is_removed() && has_come_along(part))).then_some((part, wanted))
        };
        now.roles.iter().filter_map(wanted).collect()
    }

    /// Gives the outline that results. A holder that comes or goes takes its parts along, so it may take several rounds.
    fn give_roles(&self, heap: &Heap, playing: &Playing) -> Option<(Outline, Reach)> {
        let mut last = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let (now, reach) = Outline::of(heap, self.whole)?;
            let misplaced = self.misplaced(heap, playing, &now, &reach);
            let found = Vec::from_iter(misplaced.keys().map(|part| (*part, now.roles[part].clone())));
            // What is left cannot be helped, since an object that it needs has been destroyed by other means.
            if found.is_empty() || found == last {
                return Some((now, reach));
            }
            let is_going = |part| misplaced.get(&part).is_some_and(|role| role.is_removed());
            let goes_along = |part| {
                let outers = heap.find_even_buried(part).into_iter().flat_map(|slot| outers_even_buried(heap, slot));
                is_going(part)
                    && state_of(heap, part).awaited.is_none()
                    && outers.skip(1).any(|it| is_going(it.handle()))
            };
            for (part, role) in found.iter().filter(|(part, _)| !goes_along(*part)).collect::<Vec<_>>() {
                derive(heap, || give_role(heap, &reach, *part, [role, misplaced[part]]));
            }
            last = found;
        }
        Outline::of(heap, self.whole)
    }
}

impl Restructuring for Change {
    fn close(&mut self, heap: &Heap) -> bool {
        if !self.has_ended {
            self.sides[1] = Outline::of(heap, self.whole).unwrap_or_default().0;
        }
        let [before, after] = &mut self.sides;
        let differs = keep_differences(&mut before.roles, &mut after.roles)
            | keep_differences(&mut before.orders, &mut after.orders);
        self.note_versions(heap);
        differs
    }

    fn end_before(&mut self, next: &dyn Restructuring) {
        if let Some(Change { sides: [start, _], .. }) = (next as &dyn Any).downcast_ref() {
            (self.sides[1], self.has_ended) = (start.clone(), true);
        }
    }

    fn is_empty(&self) -> bool {
        self.sides.iter().all(|side| side.roles.is_empty() && side.orders.is_empty())
    }

    fn gather(&self, object: &mut dyn FnMut(Obj<Object>), value: &mut dyn FnMut(&dyn Value)) {
        for side in &self.sides {
            side.roles.keys().copied().chain(side.holdings().map(|holding| holding.0)).for_each(&mut *object);
            side.spots().for_each(|spot| drop(spot.alone.with(|alone| Ok(alone).map(&mut *value))));
        }
    }

    fn bytes(&self) -> usize {
        let of_side = |side: &Outline| {
            let elements: usize = side.orders.values().map(|order| order.elements().count()).sum();
            side.roles.len() * size_of::<(Obj<Object>, Role)>()
                + side.spots().count() * size_of::<Spot>()
                + side.orders.len() * size_of::<(Holding, Order)>()
                + elements * size_of::<crate::change::Identity>()
        };
        size_of::<Change>() + self.sides.iter().map(of_side).sum::<usize>()
    }

    fn begin(&mut self, heap: &Heap, direction: Direction) {
        for (&holder, &old) in self.versions.iter().filter(|(_, old)| !std::ptr::eq(**old, old.class.links())) {
            let renumbering = Renumbering::between(old, old.class.links());
            self.sides.iter_mut().for_each(|side| side.renumber(holder, &renumbering));
        }
        self.note_versions(heap);
        let (outline, reach) = Outline::of(heap, self.whole).unwrap_or_default();
        let goal = Some(usize::from(direction == Direction::Forth));
        self.playing = Some(Playing { goal, outline, reached: reach.objects });
    }

    fn spare(&self, heap: &Heap, root: Obj<Object>, is_needed: &dyn Fn(Obj<Object>) -> bool) {
        let inside = Vec::from_iter(heap.find(root).into_iter().flat_map(Slot::live_tree).skip(1).map(Slot::handle));
        let mut needed = AHashSet::new();
        for &object in inside.iter().rev() {
            if is_needed(object) || needed.contains(&object) {
                needed.extend(object.outer().into_iter().chain([object]));
            }
        }
        for part in inside {
            let slots = heap.find(part).zip(heap.find(root)).filter(|(slot, root)| slot.is_within(*root));
            let belongs_elsewhere = |role: &Role| !role.is_destroyed && role.outer != part.outer();
            if slots.and_then(|(slot, root)| whole_outside(heap, slot, root)) == Some(self.whole)
                && (needed.contains(&part) || self.role_for(part).is_some_and(belongs_elsewhere))
            {
                derive(heap, || set_aside(heap, part, self.whole));
            }
        }
    }

    fn cancel(&mut self) {
        self.playing.iter_mut().for_each(|playing| playing.goal = None);
    }

    fn impose(&self, heap: &Heap) {
        let has_work = |playing: &&Playing| !(playing.reached.is_empty() && self.is_empty());
        let Some(playing) = self.playing.as_ref().filter(has_work) else { return };
        let Some((now, reach)) = self.give_roles(heap, playing) else { return };
        let orders = self.sides.each_ref().map(|side| &side.orders);
        for (&holding, order) in &now.orders {
            let wanted = wanted(orders, playing.goal, &playing.outline.orders, &holding);
            let Some((wanted, listing)) = wanted.zip(Listing::of(heap, holding)) else { continue };
            // Also if that is in force: a withheld part may stand anywhere, and the list may have come to need a pin.
            if !(wanted.follows() && order.follows() && listing.own == listing.inherited) {
                listing.set_order(wanted.clone());
            }
        }
        // These were copied while the step had brought their holder back, so the instance has never removed them.
        let is_latecomer = |&&part: &&Obj<Object>| {
            let around = heap.find(part).into_iter().flat_map(|slot| slot.ancestry().skip(1));
            playing.reached.contains(&part)
                && self.role_for(part).is_none()
                && now.roles.get(&part).is_some_and(Role::is_removed)
                && around.filter_map(|outer| self.role_for(outer.handle())).any(Role::is_removed)
        };
        for &part in playing.outline.roles.keys().filter(is_latecomer) {
            await_unless_moved(heap, part);
        }
        // These were withheld as removed parts. Only a live one can be taken to where the template has put it since.
        let is_regained = |&&part: &&Obj<Object>| {
            playing.outline.roles[&part].is_removed() && now.roles.get(&part).is_some_and(|role| role.follows)
        };
        playing.outline.roles.keys().filter(is_regained).for_each(|&part| derive(heap, || recall(heap, part)));
        // The step has ended these copies, and the template may have moved them out of the lists that it has put back.
        let is_ended = |&&part: &&Obj<Object>| !part.is_alive() && !now.roles.contains_key(&part);
        for &part in self.sides.iter().flat_map(|side| side.roles.keys()).filter(is_ended) {
            if self.role_for(part).is_none() && link_for(heap, part).is_none_or(|link| link.whole == self.whole) {
                derive(heap, || unlist(heap, part, reach.holdings_of(part)));
            }
        }
        note_unaligned(heap, self.whole);
    }

    fn finish(&mut self, heap: &Heap) {
        let Some(Playing { goal: Some(goal), outline: before, reached }) = self.playing.take() else { return };
        heap.find(self.whole).filter(|_| !self.is_empty()).into_iter().for_each(Slot::mark_dirty_unless_loading);
        let after = (!reached.is_empty()).then(|| Outline::of(heap, self.whole)).flatten().unwrap_or_default().0;
        let [first, second] = &mut self.sides;
        let [left, entered] = if goal == 1 { [first, second] } else { [second, first] };
        note_left([&mut left.roles, &mut entered.roles], before.roles, after.roles);
        note_left([&mut left.orders, &mut entered.orders], before.orders, after.orders);
        self.note_versions(heap);
    }
}
