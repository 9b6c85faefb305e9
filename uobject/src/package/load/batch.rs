//! Building a set of packages that may need each other, in steps between which the work can pause.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::IndexMap;

use super::Loaded;
use super::create::{Creation, Creator, replaceable};
use super::fill::{Fault, Filler};
use super::gather::Gathered;
use super::migration::migrate_one;
use super::part::{Part, Warnings};
use super::resolve::{Absences, Handles};
use super::settle::settle;
use super::targets::Rows;
use crate::change::{Attempt, Loader};
use crate::class::{ChangeCause, HookCall};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::package::Document;
use crate::package::document::table::{Header, Headers, Link, Linked, flag};
use crate::package::document::wire::Input;
use crate::package::state::{check_not_loading, with_state};
use crate::realm::{Identities, Objects, Package, View, find_by_path, with_identities, with_objects};
use crate::reflect::Value;
use crate::template::{Differences, OwnPlace, PartOrder, complete_loaded, hold, template_depth};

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
    /// The routes of the members that its file has.
    stored: Vec<Vec<usize>>,
    bases: Vec<(usize, Box<dyn Value>)>,
    orders: Vec<(usize, PartOrder)>,
    place: OwnPlace,
}

/// How far one document has been read.
#[derive(Default)]
struct Filling {
    headers: Headers,
    offset: usize,
}

#[expect(clippy::large_enum_variant, reason = "a load has one")]
enum Phase {
    Create(Option<Creation>),
    Fill(Filling),
    Follow,
    /// The instances, templates first.
    Complete(Vec<Obj<Object>>),
    Migrate(Vec<Address>),
    Reveal,
    PostLoad,
    Done,
}

pub(super) struct Batch {
    /// First, so that a rollback comes before the parts are let go.
    attempt: Attempt,
    work: Work,
    backup: Backup,
}

/// What the realm knew of addresses before a reload, which a failure puts back.
struct Backup(Option<Box<Identities>>);

impl Drop for Backup {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|before| with_identities(|all| *all = *before));
    }
}

struct Work {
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

/// Whether a part that its template no longer has is to go. A plain path cannot tell that from a fault.
fn may_be_stale(document: &Document, header: Header) -> bool {
    let is_plain =
        matches!(header.archetype.target(), Linked::Import(import) if !document.imports[import].contains('#'));
    document.version > 1 && !is_plain
}

fn is_follower(header: Header) -> bool {
    header.archetype != Link::NONE || header.flags & flag::SUBOBJECT != 0
}

impl Batch {
    pub fn open(gathered: Gathered, may_pause: bool) -> Result<Batch> {
        let (mut parts, building) = (Vec::new(), Arc::new(()));
        let mut attempt = Attempt::new(ChangeCause::Load, "a package that is being loaded");
        attempt.run(|| {
            for (position, source) in gathered.sources.into_iter().enumerate() {
                // Another load may have brought it in while this one was reading.
                if position == 0 || find_by_path::<Package>(&source.path).is_none() {
                    parts.push(Part::open(source, &gathered.renames)?);
                }
            }
            let needed = parts.iter().flat_map(|part| part.document.dependencies());
            needed
                .filter_map(|package| find_by_path(&gathered.renames.package(package)))
                .try_for_each(check_not_loading)
        })?;
        parts.iter().for_each(|part| with_state(*part.package, |state| state.builder = Arc::downgrade(&building)));
        // What is needed comes before what needs it, as far as cycles allow.
        parts.reverse();
        let (followers, hooked, faults, warnings, mut absences): (_, _, _, _, Absences) = Default::default();
        absences.packages = gathered.missing;
        let hides = may_pause && !parts.iter().any(|part| part.is_reload);
        let is_reload = parts.iter().any(|part| part.is_reload);
        let backup = Backup(is_reload.then(|| with_identities(|all| Box::new(all.clone()))));
        with_identities(|all| all.learn(gathered.moves));
        let (phase, cursor, building) = (Phase::Create(None), (0, 0), Some(building));
        Ok(Batch {
            attempt,
            work: Work { parts, absences, phase, cursor, followers, hooked, faults, warnings, hides, building },
            backup,
        })
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f32 {
        self.work.progress()
    }

    /// Works until `pause` says so, and returns whether all is done. A reload never pauses, since
    /// the program would see its objects half changed.
    pub fn advance(&mut self, pause: Pause<'_>) -> Result<bool> {
        let (work, never) = (&mut self.work, &mut || false);
        let pause: Pause<'_> = if work.hides { pause } else { never };
        self.attempt.run(|| {
            with_objects(|objects| {
                // Objects outside the load follow its templates once those are whole. What hooks write is passed on at once.
                let (is_filled, followed) = hold(Default::default(), || {
                    work.advance_until(objects, pause, |phase| {
                        matches!(phase, Phase::Migrate(_) | Phase::Reveal | Phase::PostLoad)
                    })
                });
                Ok(is_filled?
                    && followed
                        .and_then(|()| work.advance_until(objects, pause, |phase| matches!(phase, Phase::Done)))?)
            })
        })
    }

    /// Call once `advance` has returned true.
    pub fn finish(self) -> Loaded {
        let Batch { attempt, work: Work { mut parts, followers, mut faults, mut warnings, .. }, mut backup } = self;
        backup.0 = None;
        faults.sort_keys();
        for ((part, index), faults) in faults {
            let (part, index) = (&parts[part as usize], index as usize);
            match followers.get(&part.objects[index]).filter(|_| !part.objects[index].is_alive()) {
                Some(follower) if follower.stored.is_empty() => {}
                Some(_) => warnings.add(
                    part,
                    index,
                    error!(NotFound, "it is gone with its overrides, since its template has lost that part"),
                ),
                None => faults.into_iter().for_each(|(_, fault)| warnings.add(part, index, fault)),
            }
        }
        parts.iter().for_each(|part| warnings.add_those_of(&part.document));
        attempt.commit(|| settle(&mut parts));
        let first = parts.pop().expect("a load has the package that was asked for");
        let dependencies = parts.iter().map(|part| part.package.clone()).collect();
        Loaded {
            package: first.package.clone(),
            object_count: first.objects.len(),
            _dependencies: dependencies,
            warnings: warnings.finish(),
        }
    }
}

impl Work {
    fn progress(&self) -> f32 {
        let count = |parts: &[Part]| parts.iter().map(|part| part.document.count).sum::<usize>();
        let share = |done: usize, all: usize| done as f32 / all.max(1) as f32;
        let (part, item) = self.cursor;
        let of_objects = share(count(&self.parts[..part.min(self.parts.len())]) + item, count(&self.parts));
        match self.phase {
            Phase::Create(_) => 0.4 * of_objects,
            Phase::Fill(_) => 0.4 + 0.4 * of_objects,
            Phase::Follow => 0.8 + 0.1 * share(item, self.followers.len()),
            Phase::Complete(_) | Phase::Migrate(_) | Phase::Reveal => 0.9,
            Phase::PostLoad => 0.9 + 0.1 * share(item, self.hooked.len()),
            Phase::Done => 1.0,
        }
    }

    /// Says whether it has come to such a phase.
    fn advance_until(&mut self, objects: Objects<'_>, pause: Pause<'_>, is_goal: fn(&Phase) -> bool) -> Result<bool> {
        while !is_goal(&self.phase) {
            let next = match self.phase {
                Phase::Create(_) => self.create(objects, pause)?.then(|| Phase::Fill(Filling::default())),
                Phase::Fill(_) => self.fill(objects, pause)?.then_some(Phase::Follow),
                Phase::Follow => self.follow(objects, pause)?.then(|| Phase::Complete(self.instances(objects))),
                Phase::Complete(_) => self.complete(pause)?.then(|| Phase::Migrate(self.outdated())),
                Phase::Migrate(_) => self.migrate(objects, pause)?.then_some(Phase::Reveal),
                Phase::Reveal => self.reveal(objects, pause)?.then_some(Phase::PostLoad),
                Phase::PostLoad | Phase::Done => self.post_load(objects, pause)?.then_some(Phase::Done),
            };
            let Some(next) = next else { return Ok(false) };
            (self.phase, self.cursor) = (next, (0, 0));
        }
        Ok(true)
    }

    fn create(&mut self, objects: Objects<'_>, pause: Pause<'_>) -> Result<bool> {
        let Phase::Create(current) = &mut self.phase else { return Ok(true) };
        while let Some(part) = self.parts.get_mut(self.cursor.0) {
            let old = if part.is_reload { replaceable(objects.resolve(part.package.erase())?) } else { Vec::new() };
            let (count, creation) = (part.document.count, current.get_or_insert_with(|| Creation::new(part)));
            let mut creator = Creator { objects, part, warnings: &mut self.warnings, hides: self.hides };
            while creation.done < count {
                creator.next(creation)?;
                if pause() {
                    self.cursor.1 = creation.done;
                    return Ok(false);
                }
            }
            creator.remove_others(old);
            creator.restore_order()?;
            part.file();
            part.rows = Rows::of(&part.objects);
            (*current, self.cursor) = (None, (self.cursor.0 + 1, 0));
        }
        self.parts.iter_mut().for_each(Part::follow_softs);
        Ok(true)
    }

    /// Fills the objects whose archetype is their class's default object, and lists the others.
    fn fill(&mut self, objects: Objects<'_>, pause: Pause<'_>) -> Result<bool> {
        let Phase::Fill(Filling { headers, offset }) = &mut self.phase else { return Ok(true) };
        while let Some(part) = self.parts.get(self.cursor.0) {
            let document = &part.document;
            let mut filler = Filler::new(Handles { objects, part, absences: &self.absences });
            let mut data = Input(&document.data[*offset..]);
            for index in self.cursor.1..document.count {
                let (header, address) = (headers.next(document)?.0, (self.cursor.0 as u32, index as u32));
                if is_follower(header) {
                    filler.link(part.objects[index], header).map_err(|error| part.blame(error, index))?;
                    let offset = document.data.len() - data.0.len();
                    self.followers.insert(
                        part.objects[index],
                        Follower {
                            address,
                            header,
                            offset,
                            is_filled: false,
                            stored: Vec::new(),
                            bases: Vec::new(),
                            orders: Vec::new(),
                            place: OwnPlace::default(),
                        },
                    );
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
    fn follow(&mut self, objects: Objects<'_>, pause: Pause<'_>) -> Result<bool> {
        let mut fillers = AHashMap::new();
        while let Some((&first, _)) = self.followers.get_index(self.cursor.1) {
            self.cursor.1 += 1;
            for object in unfilled_chain(objects, &self.parts, &self.followers, first)?.into_iter().rev() {
                let follower = &mut self.followers[&object];
                follower.is_filled = true;
                let Follower { address, header, offset, .. } = *follower;
                let (part, index) = (&self.parts[address.0 as usize], address.1 as usize);
                let filler = fillers
                    .entry(address.0)
                    .or_insert_with(|| Filler::new(Handles { objects, part, absences: &self.absences }));
                let filled = filler.fill(index, header, &mut Input(&part.document.data[offset..]));
                self.followers[&object].stored = filler.stored.take().unwrap_or_default();
                self.followers[&object].bases = std::mem::take(&mut filler.bases);
                self.followers[&object].orders = std::mem::take(&mut filler.orders);
                self.followers[&object].place = std::mem::take(&mut filler.place);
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

    /// The followers whose archetype is a template, each after that.
    fn instances(&self, objects: Objects<'_>) -> Vec<Obj<Object>> {
        let follows_template = |object: &Obj<Object>| {
            object.linked_template().is_some()
                || object
                    .archetype()
                    .and_then(|archetype| objects.find(archetype))
                    .is_some_and(|archetype| !archetype.is_built_in())
        };
        let mut instances: Vec<_> = self.followers.keys().copied().filter(follows_template).collect();
        instances.sort_by_cached_key(|&object| template_depth(object));
        instances
    }

    /// Gives instances what their templates have gained since they were saved.
    fn complete(&mut self, pause: Pause<'_>) -> Result<bool> {
        let Phase::Complete(instances) = &self.phase else { return Ok(true) };
        complete_loaded(|completion| {
            while let Some(&object) = instances.iter().chain(instances).nth(self.cursor.1) {
                self.cursor.1 += 1;
                let (Follower { address: (part, index), header, stored, bases, orders, place, .. }, Ok(class)) =
                    (&mut self.followers[&object], object.try_class())
                else {
                    continue;
                };
                let part = &self.parts[*part as usize];
                let completed = if self.cursor.1 <= instances.len() {
                    let members = stored.iter().flat_map(|route| class.members_at(route).members()).collect();
                    let place = may_be_stale(&part.document, *header).then_some(*place);
                    let (bases, orders) = (std::mem::take(bases), std::mem::take(orders));
                    completion.complete(object, Differences { members, bases, orders, place })
                } else {
                    completion.await_unlisted(object);
                    if may_be_stale(&part.document, *header) { completion.drop_if_stale(object) } else { Ok(()) }
                };
                completed.map_err(|error| part.blame(error, *index as usize))?;
                if pause() {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    /// The objects to migrate, templates first.
    fn outdated(&self) -> Vec<Address> {
        let mut outdated = self.hooked.clone();
        outdated
            .retain(|&(part, _)| self.parts[part as usize].meanings.iter().any(|meaning| !meaning.outdated.is_empty()));
        outdated.sort_by_cached_key(|&(part, index)| template_depth(self.parts[part as usize].objects[index as usize]));
        outdated
    }

    fn migrate(&mut self, objects: Objects<'_>, pause: Pause<'_>) -> Result<bool> {
        // From here on all values are in place, so a hook may load what refers to these packages.
        self.building = None;
        let Phase::Migrate(outdated) = &self.phase else { return Ok(true) };
        while let Some(&address) = outdated.get(self.cursor.1) {
            self.cursor.1 += 1;
            let (part, index) = (&self.parts[address.0 as usize], address.1 as usize);
            let migrated =
                migrate_one(Handles { objects, part, absences: &self.absences }, index, self.faults.get_mut(&address));
            migrated.map_err(|error| part.blame(error, index))?;
            if pause() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn reveal(&mut self, objects: Objects<'_>, pause: Pause<'_>) -> Result<bool> {
        while let Some(part) = self.parts.get(self.cursor.0).filter(|_| self.hides) {
            while let Some(object) = part.objects.get(self.cursor.1) {
                self.cursor.1 += 1;
                Loader::reveal(*object);
                if pause() {
                    return Ok(false);
                }
            }
            self.cursor = (self.cursor.0 + 1, 0);
        }
        self.parts.iter_mut().try_for_each(|part| part.take_in_unheld_guests(objects)).map(|()| true)
    }

    fn post_load(&mut self, objects: Objects<'_>, pause: Pause<'_>) -> Result<bool> {
        while let Some(&(part, index)) = self.hooked.get(self.cursor.1) {
            self.cursor.1 += 1;
            objects.call_hooks(self.parts[part as usize].objects[index as usize], &mut HookCall::PostLoad)?;
            if pause() {
                return Ok(false);
            }
        }
        Ok(true)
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
    objects: Objects<'_>,
    parts: &[Part],
    followers: &IndexMap<Obj<Object>, Follower, RandomState>,
    first: Obj<Object>,
) -> Result<Vec<Obj<Object>>> {
    let (mut chain, mut seen) = (Vec::new(), AHashSet::new());
    // The walk passes through objects of other packages, whose links may lead back into a reloaded one.
    let is_open = |object: &Obj<Object>| !objects.find(*object).is_some_and(View::is_built_in);
    for object in std::iter::successors(Some(first), Obj::archetype).take_while(is_open) {
        match followers.get(&object) {
            Some(follower) if follower.is_filled => break,
            follower => chain.extend(follower.map(|_| object)),
        }
        if !seen.insert(object) {
            let (part, index) = followers[&first].address;
            return Err(parts[part as usize].blame(error!(Cycle, "its archetypes form a cycle"), index as usize));
        }
    }
    Ok(chain)
}
