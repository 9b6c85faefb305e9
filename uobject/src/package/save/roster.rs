//! Which objects a package is saved with, and in which order.

use std::ops::Range;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::{IndexMap, IndexSet};

use super::positions::Positions;
use crate::change::Attachment;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{Name, Stem};
use crate::package::document::limits::descend;
use crate::package::unknown::UnknownData;
use crate::property::sorted_entries;
use crate::realm::{ObjectFlags, Objects, Status, View, is_placeholder, returned};
use crate::reflect::{Contents, ContentsCache, FieldFlags, Kind, Scalar, Value};

#[derive(Default)]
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
    has_parts: bool,
    /// The parts that nothing holds, which are left out.
    unheld: AHashSet<Obj<Object>>,
}

/// Objects with their depths, the next on top.
type Pending<'r> = Vec<(View<'r>, u32)>;

impl Roster {
    pub fn of(objects: Objects<'_>, package: Obj<Object>) -> Result<Roster> {
        let mut roster = Self::list(objects, package, IndexMap::default(), AHashSet::new())?;
        if let Some(unheld) =
            roster.has_parts.then(|| objects.unheld_parts(package)).filter(|unheld| !unheld.is_empty())
        {
            roster = Self::list(objects, package, IndexMap::default(), unheld)?;
        }
        let guests = if roster.may_have_guests { roster.find_guests(objects)? } else { IndexSet::default() };
        if guests.is_empty() {
            return Ok(roster);
        }
        let mut unheld = roster.unheld;
        unheld.extend(guests.iter().flat_map(|&guest| objects.unheld_parts(guest)));
        Self::list(objects, package, name_guests(objects, objects.resolve(package)?, guests)?, unheld)
    }

    #[inline]
    fn is_saved(&self, object: View<'_>) -> bool {
        !(object.has_flag(ObjectFlags::TRANSIENT) || object.is(Status::PART) && self.unheld.contains(&object.handle()))
    }

    fn list(
        objects: Objects<'_>,
        package: Obj<Object>,
        guests: IndexMap<Obj<Object>, Name, RandomState>,
        unheld: AHashSet<Obj<Object>>,
    ) -> Result<Roster> {
        let mut roster = Roster { package, guests, unheld, ..Roster::default() };
        let (package, mut pending) = (objects.resolve(package)?, Vec::new());
        // Only `queue_inner` sorts guests in and ranks a creator's objects.
        if roster.guests.is_empty() && !package.is(Status::OWNS) && roster.add_in_order(package, &mut pending) {
            return Ok(roster);
        }
        (roster.order, roster.count, roster.positions) = Default::default();
        pending.extend(roster.guests.keys().filter_map(|&guest| Some((objects.find(guest)?, 0))));
        roster.queue_inner(package, 0, &mut pending, 0);
        roster.add_pending(&mut pending);
        Ok(roster)
    }

    /// Objects that were loaded, or given generated names, are in order already. Says whether these were.
    fn add_in_order<'r>(&mut self, package: View<'r>, pending: &mut Pending<'r>) -> bool {
        let mut previous = None;
        for object in package.inner() {
            if !self.is_saved(object) {
                continue;
            }
            if previous.replace(object.name()) >= Some(object.name()) {
                return false;
            }
            self.add(object, 0);
            if object.has_inner_objects() {
                self.queue_inner(object, 1, pending, 0);
                self.add_pending(pending);
            }
        }
        true
    }

    fn add_pending(&mut self, pending: &mut Pending<'_>) {
        while let Some((object, depth)) = pending.pop() {
            self.add(object, depth);
            if object.has_inner_objects() {
                let start = pending.len();
                self.queue_inner(object, depth + 1, pending, start);
            }
        }
    }

    /// Puts the objects in `outer` on the stack, and sorts it from `start` on so that the first name is on top.
    fn queue_inner<'r>(&mut self, outer: View<'r>, depth: u32, pending: &mut Pending<'r>, start: usize) {
        pending.extend(outer.inner().filter(|&inner| self.is_saved(inner)).map(|inner| (inner, depth)));
        let name = |object: View<'_>| self.guests.get(&object.handle()).copied().unwrap_or(object.name());
        pending[start..].sort_by_cached_key(|&(object, _)| std::cmp::Reverse(name(object)));
        if outer.is(Status::OWNS) {
            let owned = outer.inner().filter(|&inner| self.is_saved(inner) && inner.has_flag(ObjectFlags::OWNED));
            self.ranks.extend(Vec::from_iter(owned.map(View::handle).zip(1..)));
        }
    }

    #[inline(always)]
    fn add(&mut self, object: View<'_>, depth: u32) {
        let (links, index) = (object.links(), object.handle().index());
        self.positions.insert(object.handle(), self.count);
        self.count += 1;
        match self.order.last_mut() {
            Some((run, of_run)) if (run.end, *of_run) == (index, depth) => run.end += 1,
            _ => self.order.push((index..index + 1, depth)),
        }
        self.has_hooks |= !links.hooks.is_empty();
        self.has_parts |= object.is(Status::PART);
        self.may_have_guests |= links.contents.contains(Contents::STRONG) || object.has_extras();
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
    fn find_guests(&self, objects: Objects<'_>) -> Result<IndexSet<Obj<Object>, RandomState>> {
        let Some(transient) = objects.find_path("/Engine/Transient").map(View::handle) else {
            return Ok(IndexSet::default());
        };
        let is_guest = |&object: &View<'_>| {
            object.has_flag(ObjectFlags::COUNTED)
                && self.is_saved(object)
                && object.outer().map(View::handle) == Some(transient)
        };
        let (mut guests, mut cache, mut held) = (IndexSet::default(), ContentsCache::default(), Vec::new());
        let (mut members, mut of_guests) =
            (self.objects().map(|(object, _)| object), std::collections::VecDeque::new());
        while let Some(holder) = members.next().or_else(|| of_guests.pop_front()) {
            if objects.resolve(holder)?.links().contents.contains(Contents::STRONG) {
                let found = held_by(objects.read(holder)?.value(), &mut cache, &mut held, 0);
                found.map_err(|error| error.context(holder))?;
            }
            holder.attachment::<UnknownData>().inspect(|unknown| unknown.handles(&mut |handle| held.push(handle)));
            for object in held.drain(..) {
                let object = if is_placeholder(object) { returned(object).unwrap_or(object) } else { object };
                if let Some(guest) = objects.find(object).filter(is_guest).filter(|guest| guests.insert(guest.handle()))
                {
                    let mut tree: Vec<_> = guest.live_tree_where(|inner| self.is_saved(inner)).collect();
                    tree[1..].sort_by_key(|inner| inner.name());
                    of_guests.extend(tree.into_iter().map(View::handle));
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
    objects: Objects<'_>,
    package: View<'_>,
    guests: IndexSet<Obj<Object>, RandomState>,
) -> Result<IndexMap<Obj<Object>, Name, RandomState>> {
    let (mut next_numbers, mut given) = (AHashMap::<Stem, u32>::new(), AHashSet::new());
    let name = |guest| {
        let own = objects.resolve(guest)?.name();
        let (stem, next) = (Stem::intern(own.stem())?, next_numbers.entry(own.stem_key()).or_default());
        let numbered = std::iter::repeat_with(|| Name::numbered(stem, std::mem::replace(next, *next + 1)));
        let is_generated = own.number().is_some() && own.stem() == objects.resolve(guest)?.class().name();
        let mut names = (!is_generated).then_some(own).into_iter().chain(numbered);
        let free = names.find(|&name| objects.find_named(Some(package), name).is_none() && given.insert(name));
        Ok((guest, free.unwrap_or(own)))
    };
    guests.into_iter().map(name).collect()
}
