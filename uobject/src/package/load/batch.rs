//! Building a set of packages that may need each other, in steps between which the work can pause.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::IndexMap;

use super::Loaded;
use super::create::{Creation, Creator, replaceable};
use super::fill::{Fault, Filler};
use super::gather::Gathered;
use super::inherit::adopt_new_parts;
use super::journal::Journal;
use super::lineage::Lineage;
use super::migration::migrate_one;
use super::part::{Part, Warnings};
use super::resolve::{Absences, Handles};
use super::settle::settle;
use super::targets::Rows;
use crate::class::HookCall;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Heap, Hints, Slot};
use crate::package::document::table::{Header, Headers, Link, flag};
use crate::package::document::wire::Input;
use crate::package::state::State;

/// A part, and an object's position in its document.
type Address = (u32, u32);

/// Says whether it is time to pause. It is asked once for each object.
pub(super) type Pause<'a> = &'a mut dyn FnMut() -> bool;

/// An object that can only be filled after its archetype.
struct Follower {
    address: Address,
    header: Header,
    offset: usize,
    is_filled: bool,
}

/// How far one document has been read.
#[derive(Default)]
struct Filling {
    headers: Headers,
    offset: usize,
}

/// One step of migrating. An instance catches up with its template before its own hooks run.
#[derive(Clone, Copy)]
enum Upgrade {
    Follow(Obj<Object>),
    Migrate(Address),
}

enum Phase {
    Create(Option<Creation>),
    Fill(Filling),
    Follow,
    Migrate(Option<Box<(Lineage, Vec<Upgrade>)>>),
    Reveal,
    PostLoad,
    Done,
}

pub(super) struct Batch {
    /// First, so that a rollback comes before the counts are released.
    journal: Journal,
    parts: Vec<Part>,
    absences: Absences,
    phase: Phase,
    /// The part and the item that the phase has come to.
    cursor: (usize, usize),
    followers: IndexMap<Obj<Object>, Follower, RandomState>,
    /// The objects that have hooks, each after its archetype.
    hooked: Vec<Address>,
    /// A migration may yet deal with these.
    faults: IndexMap<Address, Vec<Fault>, RandomState>,
    warnings: Warnings,
    hides: bool,
    building: Option<Arc<()>>,
}

fn is_follower(header: Header) -> bool {
    header.archetype != Link::NONE || header.flags & flag::SUBOBJECT != 0
}

impl Batch {
    pub fn open(heap: &Heap, gathered: Gathered, is_on_demand: bool, may_pause: bool) -> Result<Batch> {
        let (mut journal, mut parts, building) = (Journal::new(), Vec::new(), Arc::new(()));
        State::with(heap, |state| {
            state.prune(heap);
            for (position, document) in gathered.documents.into_iter().enumerate() {
                // Another load may have brought it in while this one was reading.
                if position == 0 || heap.find_path(&document.0).is_none() {
                    let mut part = Part::open(heap, state, document, &gathered.renames, &mut journal)?;
                    let mut packages = state.packages.borrow_mut();
                    let package = packages.entry(part.package.erase()).or_default();
                    package.builder = Arc::downgrade(&building);
                    part.is_on_demand = is_on_demand || position > 0 || package.keeps_itself_whole;
                    parts.push(part);
                }
            }
            for package in parts.iter().flat_map(|part| part.document.dependencies()) {
                let is_own = |slot: &Slot<'_>| parts.iter().any(|part| part.package.erase() == slot.handle());
                let other = heap.find_path(&gathered.renames.object(package)).filter(|slot| !is_own(slot));
                other.map_or(Ok(()), |other| state.check_not_loading(heap, other))?;
            }
            Result::<()>::Ok(())
        })?;
        // What is needed comes before what needs it, as far as cycles allow.
        parts.reverse();
        let (followers, hooked, faults, warnings, mut absences): (_, _, _, _, Absences) = Default::default();
        absences.packages = gathered.missing;
        let hides = may_pause && !parts.iter().any(|part| part.is_reload);
        let (phase, cursor, building) = (Phase::Create(None), (0, 0), Some(building));
        Ok(Batch { journal, parts, absences, phase, cursor, followers, hooked, faults, warnings, hides, building })
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f32 {
        let count = |parts: &[Part]| parts.iter().map(|part| part.document.count).sum::<usize>();
        let share = |done: usize, all: usize| done as f32 / all.max(1) as f32;
        let (part, item) = self.cursor;
        let of_objects = share(count(&self.parts[..part.min(self.parts.len())]) + item, count(&self.parts));
        match self.phase {
            Phase::Create(_) => 0.4 * of_objects,
            Phase::Fill(_) => 0.4 + 0.4 * of_objects,
            Phase::Follow => 0.8 + 0.1 * share(item, self.followers.len()),
            Phase::Migrate(_) | Phase::Reveal => 0.9,
            Phase::PostLoad => 0.9 + 0.1 * share(item, self.hooked.len()),
            Phase::Done => 1.0,
        }
    }

    /// Works until `pause` says so, and returns whether all is done. A reload never pauses, since
    /// the program would see its objects half changed.
    pub fn advance(&mut self, heap: &Heap, pause: Pause<'_>) -> Result<bool> {
        let pause: Pause<'_> = if self.hides { pause } else { &mut || false };
        State::with(heap, |state| {
            loop {
                let next = match self.phase {
                    Phase::Create(_) => self.create(heap, state, pause)?.then(|| Phase::Fill(Filling::default())),
                    Phase::Fill(_) => self.fill(heap, state, pause)?.then_some(Phase::Follow),
                    Phase::Follow => self.follow(heap, state, pause)?.then_some(Phase::Migrate(None)),
                    Phase::Migrate(_) => self.migrate(heap, state, pause)?.then_some(Phase::Reveal),
                    Phase::Reveal => self.reveal(heap, pause).then_some(Phase::PostLoad),
                    Phase::PostLoad => self.post_load(heap, pause)?.then_some(Phase::Done),
                    Phase::Done => return Ok(true),
                };
                let Some(next) = next else { return Ok(false) };
                (self.phase, self.cursor) = (next, (0, 0));
            }
        })
    }

    fn create(&mut self, heap: &Heap, state: &State, pause: Pause<'_>) -> Result<bool> {
        let Phase::Create(current) = &mut self.phase else { return Ok(true) };
        while let Some(part) = self.parts.get_mut(self.cursor.0) {
            let old = if part.is_reload { replaceable(heap, heap.resolve(part.package.erase())?) } else { Vec::new() };
            let (count, creation) = (part.document.count, current.get_or_insert_with(|| Creation::new(part)));
            let mut creator = Creator {
                heap,
                state,
                part,
                journal: &mut self.journal,
                warnings: &mut self.warnings,
                hides: self.hides,
            };
            while creation.done < count {
                creator.next(creation)?;
                if pause() {
                    self.cursor.1 = creation.done;
                    return Ok(false);
                }
            }
            creator.remove_others(old);
            part.rows = Rows::of(&part.objects);
            (*current, self.cursor) = (None, (self.cursor.0 + 1, 0));
        }
        Ok(true)
    }

    /// Fills the objects whose archetype is their class's default object, and lists the others.
    fn fill(&mut self, heap: &Heap, state: &State, pause: Pause<'_>) -> Result<bool> {
        let Phase::Fill(Filling { headers, offset }) = &mut self.phase else { return Ok(true) };
        while let Some(part) = self.parts.get(self.cursor.0) {
            let document = &part.document;
            let mut filler = Filler::new(Handles { heap, state, part, absences: &self.absences });
            let mut data = Input(&document.data[*offset..]);
            for index in self.cursor.1..document.count {
                let (header, address) = (headers.next(document)?.0, (self.cursor.0 as u32, index as u32));
                if is_follower(header) {
                    filler.link(*part.objects[index], header).map_err(|error| part.blame(error, index))?;
                    let offset = document.data.len() - data.0.len();
                    self.followers.insert(*part.objects[index], Follower { address, header, offset, is_filled: false });
                    document.read_object(header, &mut data)?;
                } else {
                    let has_hooks = filler.fill(index, header, &mut data).map_err(|error| part.blame(error, index))?;
                    note_filled(address, has_hooks, &mut filler, &mut self.hooked, &mut self.faults);
                }
                if pause() {
                    (self.cursor.1, *offset) = (index + 1, document.data.len() - data.0.len());
                    return Ok(false);
                }
            }
            (*headers, *offset) = Default::default();
            self.cursor = (self.cursor.0 + 1, 0);
        }
        Ok(true)
    }

    /// Fills each of the others once its archetype has been.
    fn follow(&mut self, heap: &Heap, state: &State, pause: Pause<'_>) -> Result<bool> {
        let mut fillers = AHashMap::new();
        while let Some((&first, _)) = self.followers.get_index(self.cursor.1) {
            self.cursor.1 += 1;
            for object in unfilled_chain(heap, &self.parts, &self.followers, first)?.into_iter().rev() {
                let follower = &mut self.followers[&object];
                follower.is_filled = true;
                let Follower { address, header, offset, .. } = *follower;
                let (part, index) = (&self.parts[address.0 as usize], address.1 as usize);
                let filler = fillers
                    .entry(address.0)
                    .or_insert_with(|| Filler::new(Handles { heap, state, part, absences: &self.absences }));
                let filled =
                    filler.fill(index, header, &mut Input(&part.document.data[offset..])).and_then(|has_hooks| {
                        adopt_new_parts(heap, object, &|part| self.followers.contains_key(&part), &mut filler.cache)
                            .map(|()| has_hooks)
                    });
                note_filled(
                    address,
                    filled.map_err(|error| part.blame(error, index))?,
                    filler,
                    &mut self.hooked,
                    &mut self.faults,
                );
            }
            if pause() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn migrate(&mut self, heap: &Heap, state: &State, pause: Pause<'_>) -> Result<bool> {
        // From here on all values are in place, so a hook may load what refers to these packages.
        self.building = None;
        if self.parts.iter().flat_map(|part| &part.meanings).all(|meaning| meaning.outdated.is_empty()) {
            return Ok(true);
        }
        if let Phase::Migrate(None) = self.phase {
            self.phase = Phase::Migrate(Some(Box::new(self.plan_upgrades(heap)?)));
        }
        let Phase::Migrate(Some(plan)) = &mut self.phase else { return Ok(true) };
        let (lineage, upgrades) = &mut **plan;
        while let Some(&upgrade) = upgrades.get(self.cursor.1) {
            self.cursor.1 += 1;
            match upgrade {
                Upgrade::Follow(object) => lineage.follow(heap, object).map_err(|error| error.context(object))?,
                Upgrade::Migrate(address) => {
                    let (part, index) = (&self.parts[address.0 as usize], address.1 as usize);
                    let handles = Handles { heap, state, part, absences: &self.absences };
                    let migrated = migrate_one(handles, index, self.faults.get_mut(&address));
                    migrated.map_err(|error| part.blame(error, index))?;
                }
            }
            if pause() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Level by level, since a hook may write to the parts of its object.
    fn plan_upgrades(&self, heap: &Heap) -> Result<(Lineage, Vec<Upgrade>)> {
        let lineage = Lineage::of(heap, self.followers.keys().copied())?;
        let level = |(part, index): Address| lineage.level(*self.parts[part as usize].objects[index as usize]);
        let follows = lineage.instances.iter().map(|&(level, object)| (level, Upgrade::Follow(object)));
        let migrations = self.hooked.iter().map(|&address| (level(address), Upgrade::Migrate(address)));
        let mut upgrades: Vec<_> = follows.chain(migrations).collect();
        upgrades.sort_by_key(|&(level, _)| level);
        Ok((lineage, upgrades.into_iter().map(|(_, upgrade)| upgrade).collect()))
    }

    fn reveal(&mut self, heap: &Heap, pause: Pause<'_>) -> bool {
        while let Some(part) = self.parts.get(self.cursor.0).filter(|_| self.hides) {
            while let Some(object) = part.objects.get(self.cursor.1) {
                self.cursor.1 += 1;
                heap.find(**object).inspect(|slot| slot.set_hint(Hints::CONSTRUCTING, false));
                if pause() {
                    return false;
                }
            }
            self.cursor = (self.cursor.0 + 1, 0);
        }
        true
    }

    fn post_load(&mut self, heap: &Heap, pause: Pause<'_>) -> Result<bool> {
        while let Some(&(part, index)) = self.hooked.get(self.cursor.1) {
            self.cursor.1 += 1;
            heap.call_hooks(*self.parts[part as usize].objects[index as usize], &mut HookCall::PostLoad)?;
            if pause() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Call once `advance` has returned true.
    pub fn finish(self, heap: &Heap) -> Loaded {
        let Batch { journal, mut parts, mut faults, mut warnings, .. } = self;
        faults.sort_keys();
        for ((part, index), faults) in faults {
            faults.into_iter().for_each(|(_, fault)| warnings.add(&parts[part as usize], index as usize, fault));
        }
        parts.iter().for_each(|part| warnings.add_those_of(&part.document));
        journal.commit(heap);
        parts.iter_mut().for_each(|part| part.imports.clear());
        State::with(heap, |state| parts.iter_mut().for_each(|part| settle(heap, state, part)));
        let first = parts.pop().expect("a load has the package that was asked for");
        let dependencies = parts.into_iter().map(|part| part.package).collect();
        Loaded {
            package: first.package,
            objects: first.objects,
            _dependencies: dependencies,
            warnings: warnings.finish(),
        }
    }
}

#[inline]
fn note_filled(
    address: Address,
    has_hooks: bool,
    filler: &mut Filler<'_>,
    hooked: &mut Vec<Address>,
    faults: &mut IndexMap<Address, Vec<Fault>, RandomState>,
) {
    if has_hooks {
        hooked.push(address);
    }
    if !filler.faults.is_empty() {
        faults.insert(address, std::mem::take(&mut filler.faults));
    }
}

/// `first`, its archetype and so on, as far as they wait to be filled.
fn unfilled_chain(
    heap: &Heap,
    parts: &[Part],
    followers: &IndexMap<Obj<Object>, Follower, RandomState>,
    first: Obj<Object>,
) -> Result<Vec<Obj<Object>>> {
    let (mut chain, mut seen) = (Vec::new(), AHashSet::new());
    // The walk passes through objects of other packages, whose links may lead back into a reloaded one.
    for slot in std::iter::successors(heap.find(first), |&slot| heap.archetype(slot))
        .take_while(|slot| !slot.hints(Hints::HIDDEN))
    {
        match followers.get(&slot.handle()) {
            Some(follower) if follower.is_filled => break,
            follower => chain.extend(follower.map(|_| slot.handle())),
        }
        if !seen.insert(slot.index()) {
            let (part, index) = followers[&first].address;
            return Err(parts[part as usize].blame(error!(Cycle, "its archetypes form a cycle"), index as usize));
        }
    }
    Ok(chain)
}
