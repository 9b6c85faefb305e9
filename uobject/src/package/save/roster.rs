//! Which objects a package is saved with, and in which order.

use std::ops::Range;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::{IndexMap, IndexSet};

use super::positions::Positions;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{Name, Stem};
use crate::object::{ContentsCache, Heap, ObjectFlags, Slot, Status};
use crate::package::document::limits::descend;
use crate::package::state::{Ghost, State};
use crate::property::sorted_entries;
use crate::reflect::{Contents, FieldFlags, Kind, Scalar, Value};

pub(super) struct Roster {
    pub package: Obj<Object>,
    /// The slots of the objects, in runs of one depth.
    order: Vec<(Range<u32>, u32)>,
    count: usize,
    positions: Positions,
    /// The counted objects of the transient package that are held from this one, with their stored names.
    pub guests: IndexMap<Obj<Object>, Name, RandomState>,
    /// The place of each object that has a creator among that one's objects.
    pub ranks: AHashMap<Obj<Object>, u32>,
    pub has_hooks: bool,
    may_have_guests: bool,
}

fn is_saved(slot: &Slot<'_>) -> bool {
    !slot.flags().contains(ObjectFlags::TRANSIENT)
}

impl Roster {
    pub fn of(heap: &Heap, state: &State, package: Obj<Object>) -> Result<Roster> {
        let roster = Self::list(heap, package, IndexMap::default())?;
        if !roster.may_have_guests && state.baggage.borrow().is_empty() {
            return Ok(roster);
        }
        let guests = roster.find_guests(heap, state)?;
        if guests.is_empty() {
            return Ok(roster);
        }
        drop(roster);
        Self::list(heap, package, name_guests(heap, heap.resolve(package)?, guests)?)
    }

    fn list(heap: &Heap, package: Obj<Object>, guests: IndexMap<Obj<Object>, Name, RandomState>) -> Result<Roster> {
        let (order, positions, ranks) = Default::default();
        let mut roster =
            Roster { package, order, count: 0, positions, guests, ranks, has_hooks: false, may_have_guests: false };
        let (package, mut pending) = (heap.resolve(package)?, Vec::new());
        // Only `queue_inner` sorts guests in and ranks a creator's objects.
        if roster.guests.is_empty() && !package.is(Status::OWNS) && roster.add_in_order(heap, package, &mut pending) {
            return Ok(roster);
        }
        (roster.order, roster.count, roster.positions) = Default::default();
        pending.extend(roster.guests.keys().map(|guest| (guest.index(), 0)));
        roster.queue_inner(heap, package, 0, &mut pending, 0);
        roster.add_pending(heap, &mut pending);
        Ok(roster)
    }

    /// Objects that were loaded, or given generated names, are in order already. Says whether these were.
    fn add_in_order(&mut self, heap: &Heap, package: Slot<'_>, pending: &mut Vec<(u32, u32)>) -> bool {
        let mut previous = None;
        for slot in heap.inner_slots(package).filter(is_saved) {
            if previous.replace(slot.name()) >= Some(slot.name()) {
                return false;
            }
            self.add(slot, 0);
            if slot.has_inner_objects() {
                self.queue_inner(heap, slot, 1, pending, 0);
                self.add_pending(heap, pending);
            }
        }
        true
    }

    fn add_pending(&mut self, heap: &Heap, pending: &mut Vec<(u32, u32)>) {
        while let Some((index, depth)) = pending.pop() {
            let slot = heap.slot(index);
            self.add(slot, depth);
            if slot.has_inner_objects() {
                let start = pending.len();
                self.queue_inner(heap, slot, depth + 1, pending, start);
            }
        }
    }

    /// Puts the objects in `outer` on the stack, and sorts it from `start` on so that the first name is on top.
    fn queue_inner(&mut self, heap: &Heap, outer: Slot<'_>, depth: u32, pending: &mut Vec<(u32, u32)>, start: usize) {
        pending.extend(heap.inner_slots(outer).filter(is_saved).map(|slot| (slot.index(), depth)));
        let name = |slot: Slot<'_>| self.guests.get(&slot.handle()).copied().unwrap_or(slot.name());
        pending[start..].sort_by_cached_key(|&(index, _)| std::cmp::Reverse(name(heap.slot(index))));
        if outer.is(Status::OWNS) {
            let owned =
                heap.inner_slots(outer).filter(|slot| is_saved(slot) && slot.flags().contains(ObjectFlags::OWNED));
            self.ranks.extend(owned.map(Slot::handle).zip(1..));
        }
    }

    #[inline(always)]
    fn add(&mut self, slot: Slot<'_>, depth: u32) {
        let links = slot.links();
        self.positions.insert(slot.handle(), self.count);
        self.count += 1;
        match self.order.last_mut() {
            Some((run, of_run)) if (run.end, *of_run) == (slot.index(), depth) => run.end += 1,
            _ => self.order.push((slot.index()..slot.index() + 1, depth)),
        }
        self.has_hooks |= !links.hooks.is_empty();
        self.may_have_guests |= links.contents.contains(Contents::STRONG);
    }

    #[inline]
    pub fn position(&self, object: Obj<Object>) -> Option<usize> {
        self.positions.get(object)
    }

    /// Each object with its depth.
    pub fn objects(&self) -> impl Iterator<Item = (Obj<Object>, u32)> {
        let slots = self.order.iter().flat_map(|(run, depth)| run.clone().map(|slot| (slot, *depth)));
        slots.filter_map(|(slot, depth)| Some((self.positions.handle(slot)?, depth)))
    }

    /// In an order that depends only on who holds them.
    fn find_guests(&self, heap: &Heap, state: &State) -> Result<IndexSet<Obj<Object>, RandomState>> {
        let Some(transient) = heap.find_path("/Engine/Transient") else { return Ok(IndexSet::default()) };
        let is_guest = |slot: &Slot<'_>| {
            slot.flags().contains(ObjectFlags::COUNTED)
                && is_saved(slot)
                && slot.record().outer.get() == transient.index()
        };
        let (mut guests, mut cache, mut held) = (IndexSet::default(), ContentsCache::default(), Vec::new());
        let (mut members, mut of_guests) =
            (self.objects().map(|(object, _)| object), std::collections::VecDeque::new());
        while let Some(holder) = members.next().or_else(|| of_guests.pop_front()) {
            if heap.resolve(holder)?.links().contents.contains(Contents::STRONG) {
                let found = held_by(heap.read(holder)?.value(), &mut cache, &mut held, 0);
                found.map_err(|error| error.context(holder))?;
            }
            held.extend(state.baggage_of(holder).iter().flat_map(|baggage| baggage.handles()));
            for object in held.drain(..) {
                let refused =
                    |ghost: &Ghost| if let Ghost::Refused(object) = ghost { heap.find(*object) } else { None };
                let slot = heap.find(object).or_else(|| refused(state.ghosts.borrow().get(&object)?));
                if let Some(guest) = slot.filter(is_guest).filter(|guest| guests.insert(guest.handle())) {
                    let mut tree: Vec<_> =
                        heap.outer_first(guest, |slot| heap.is_alive(slot) && is_saved(&slot)).collect();
                    tree[1..].sort_by_key(|slot| slot.name());
                    of_guests.extend(tree.into_iter().map(Slot::handle));
                }
            }
        }
        Ok(guests)
    }
}

/// Adds the targets of the `Strong`s in `value` that are saved, in the order in which they are.
fn held_by(value: &dyn Value, cache: &mut ContentsCache, held: &mut Vec<Obj<Object>>, depth: usize) -> Result<()> {
    if !cache.of(value.ty()).contains(Contents::STRONG) {
        return Ok(());
    }
    let parts: Vec<&dyn Value> = match value.kind() {
        Kind::Reference(..) => {
            held.extend(if let Scalar::Object(target) = value.scalar()? { Some(target) } else { None });
            return Ok(());
        }
        Kind::Set(_) | Kind::Map(..) => sorted_entries(value).into_iter().flat_map(<[_; 2]>::from).collect(),
        _ => {
            let is_transient = |index| {
                value
                    .fields()
                    .get(index)
                    .is_some_and(|field: &crate::reflect::Field| field.flags().contains(FieldFlags::TRANSIENT))
            };
            value.children().enumerate().filter(|&(index, _)| !is_transient(index)).map(|(_, child)| child).collect()
        }
    };
    let depth = descend(depth)?;
    parts.into_iter().try_for_each(|part| held_by(part, cache, held, depth))
}

/// Their own numbers come from a counter of the realm, so they are numbered anew.
fn name_guests(
    heap: &Heap,
    package: Slot<'_>,
    guests: IndexSet<Obj<Object>, RandomState>,
) -> Result<IndexMap<Obj<Object>, Name, RandomState>> {
    let (mut next_numbers, mut given) = (AHashMap::<Stem, u32>::new(), AHashSet::new());
    let name = |guest| {
        let own = heap.resolve(guest)?.name();
        let (stem, next) = (Stem::intern(own.stem())?, next_numbers.entry(own.stem_key()).or_default());
        let numbered = std::iter::repeat_with(|| Name::numbered(stem, std::mem::replace(next, *next + 1)));
        let is_generated = own.number().is_some() && own.stem() == heap.resolve(guest)?.class().name();
        let mut names = (!is_generated).then_some(own).into_iter().chain(numbered);
        let free = names.find(|&name| heap.find_named(Some(package), name).is_none() && given.insert(name));
        Ok((guest, free.unwrap_or(own)))
    };
    guests.into_iter().map(name).collect()
}
