//! Giving a level what a save has, as a whole or not at all.
//!
//! Objects are spawned and moved first, then filled. They are destroyed last, since the values of the others still
//! tell them apart, and only then are all names free.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::Arc;

use ahash::AHashSet;

use super::capture::{Coder, KEPT_FLAGS, is_inherited};
use super::merge::merge;
use super::{Carried, PACKAGE, Record, SUMMARY_CLASS, SaveGame, Stored, key, order};
use super::{inherit_references, inherited_value, is_marked, is_saved, saved_members};
use crate::change::{Attempt, Loader, assign_member};
use crate::class::{ChangeCause, HookCall, Member, Named, UClass};
use crate::error::{Error, Result, Warning, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::package::document::builder::Builder;
use crate::package::document::index::{Entry, KeptValue};
use crate::package::document::schema::Ty;
use crate::package::document::table::{Link, Linked};
use crate::package::document::wire::Input;
use crate::package::load::{Meaning, load_aside, migrate_values};
use crate::package::renames::Renames;
use crate::package::value::Frozen;
use crate::package::value::decode::{Decoder, Resolver};
use crate::package::{Document, Format};
use crate::realm::{
    Address, ObjectFlags, Objects, find_object, is_placeholder, locate, placeholder_for, placeholder_for_path,
    plain_path,
};
use crate::reflect::layout::default_of;
use crate::reflect::{Reflect, Value};
use crate::template::{Request, create_object, has_elements, hold, inherited_handle, transient_package};

/// The objects for the references of a save.
struct Targets {
    imports: Vec<Obj<Object>>,
    /// For each record. A placeholder stands for one that is missing.
    records: Vec<Obj<Object>>,
}

impl Resolver for &Targets {
    fn handle(&self, link: Link) -> Obj<Object> {
        match link.target() {
            Linked::Nothing => Obj::default(),
            Linked::Object(index) => self.records[index],
            Linked::Import(index) => self.imports[index],
        }
    }

    fn missing(&self, _: Obj<Object>) -> Option<Error> {
        None
    }

    fn ghost_of(&self, handle: Obj<Object>) -> Obj<Object> {
        placeholder_for(handle)
    }

    fn by_path(&self, _: &str) -> Option<Obj<Object>> {
        None
    }
}

/// A member's new value.
type Assignment = (Obj<Object>, usize, Box<dyn Value>);

struct Applier<'a> {
    game: &'a SaveGame,
    objects: Objects<'a>,
    save: &'a Document,
    renames: Renames,
    meanings: Vec<Meaning>,
    records: Vec<Vec<KeptValue<'a>>>,
    targets: Targets,
    /// The objects that stand for spawned ones.
    spawned: AHashSet<Obj<Object>>,
    /// Each has a count that this holds.
    counted: Vec<Obj<Object>>,
    /// Objects whose names were taken when they came.
    misnamed: Vec<(Obj<Object>, Name)>,
    /// By record: the positions of the values that have no place, and the members that took them in part.
    left: BTreeMap<usize, BTreeMap<usize, Option<usize>>>,
    /// With the record, and the value that each is about.
    warnings: Vec<(usize, Option<usize>, Error)>,
    carried: Carried,
}

pub(super) fn apply(game: &mut SaveGame, objects: Objects<'_>, save: &Document) -> Result<Vec<Warning>> {
    let is_summary = |&index: &usize| save.class_of(save.entries()[index].header).path() == SUMMARY_CLASS;
    let summary = (0..save.count).find(is_summary).ok_or_else(|| error!(WrongType, "it is an ordinary package"))?;
    let mut needs = Builder::default();
    needs.imports.extend(save.imports.iter().cloned());
    transient_package();
    // This brings in the packages that it refers to, such as those of the prefabs that were spawned.
    load_aside(needs.finish(PACKAGE.into(), Format::Binary), PACKAGE, |loaded| {
        let mut applier = Applier::new(game, objects, save)?;
        let mut attempt = Attempt::new(ChangeCause::Load, "a save game that is being applied");
        attempt.run(|| applier.run(summary))?;
        let warnings = [loaded.warnings(), save.warnings(), &applier.warnings()].concat();
        let Applier { counted, carried, targets, .. } = applier;
        attempt.commit(|| counted.into_iter().for_each(Loader::release));
        let missing = targets.imports.into_iter().zip(&save.imports).filter(|(handle, _)| is_placeholder(*handle));
        game.addresses.extend(missing.map(|(handle, address)| (handle, address.clone())));
        game.carried = Some(carried);
        Ok(warnings)
    })
}

impl<'a> Applier<'a> {
    fn new(game: &'a SaveGame, objects: Objects<'a>, save: &'a Document) -> Result<Self> {
        let renames = Renames::of_current_realm();
        let meanings = save.classes.iter().map(|class| Meaning::of(class, &renames)).collect::<Result<Vec<_>>>()?;
        // References may lead to the parts of class default objects.
        meanings.iter().flat_map(|meaning| &meaning.class).for_each(|class| drop(class.default_object()));
        let find = |import: &String| {
            let found = renames.locate(Address::parse(import), locate);
            found.unwrap_or_else(|_| placeholder_for_path(import))
        };
        let targets =
            Targets { imports: save.imports.iter().map(find).collect(), records: vec![Obj::default(); save.count] };
        let read = |entry: &Entry| Ok(save.read_object(entry.header, &mut save.data_at(entry))?.1.kept);
        let records = save.entries().iter().map(read).collect::<Result<_>>()?;
        let (spawned, counted, misnamed, left, warnings, carried) = Default::default();
        Ok(Self {
            game,
            objects,
            save,
            renames,
            meanings,
            records,
            targets,
            spawned,
            counted,
            misnamed,
            left,
            warnings,
            carried,
        })
    }

    fn run(&mut self, summary: usize) -> Result<()> {
        let level = self.link(summary, key::LEVEL).ok_or_else(|| error!(Corrupt, "it names no level"))?;
        if self.handle(level) != self.game.level.erase() {
            return Err(error!(Conflict, "it is of {}, not of {}", self.save.link_path(level), *self.game.level));
        }
        let all = Vec::from_iter((0..self.save.count).filter(|&index| index != summary));
        let (outcome, followed) = hold(Default::default(), || {
            self.find_and_spawn(&all)?;
            all.iter().try_for_each(|&index| self.relocate(index))?;
            let softs: BTreeMap<String, Obj<Object>> = self.field(summary, key::SOFTS)?;
            let (found, missing): (Vec<_>, _) = softs.into_iter().partition(|(_, target)| target.is_alive());
            self.renames.softs = Arc::new(found.into_iter().map(|(path, target)| (path, target.path())).collect());
            self.carried.softs = missing;
            // All new values hold their counts before any old one lets go.
            let mut assignments = Vec::new();
            all.iter().try_for_each(|&index| self.read_values(index, &mut assignments))?;
            assignments
                .iter()
                .try_for_each(|(object, member, value)| assign_member(*object, *member, &**value).map(drop))
        });
        outcome.and(followed)?;
        let destroyed: Vec<Obj<Object>> = self.field(summary, key::DESTROYED)?;
        all.iter().try_for_each(|&index| self.migrate(index))?;
        self.keep_what_is_left()?;
        for object in destroyed.into_iter().filter(|&object| object != self.game.level.erase()) {
            match self.game.origins.contains_key(&object) {
                // Only a load can end a creator's object.
                true if object.flags().contains(ObjectFlags::OWNED) => Loader::remove(object),
                true if object.is_alive() => object.destroy()?,
                _ => self.carried.destroyed.extend(is_placeholder(object).then_some(object)),
            }
        }
        order::restore(&Vec::from_iter(all.iter().filter_map(|&index| self.place(index))));
        self.misnamed.iter().for_each(|(object, name)| drop(object.rename(object.outer(), *name)));
        let filled = all.iter().map(|&index| self.targets.records[index]);
        filled.filter(Obj::is_alive).try_for_each(|object| self.objects.call_hooks(object, &mut HookCall::PostLoad))
    }

    fn position(&self, index: usize, key: &str) -> Option<usize> {
        self.records[index].iter().position(|kept| kept.path == key)
    }

    fn link(&self, index: usize, key: &str) -> Option<Link> {
        let kept = &self.records[index][self.position(index, key)?];
        Link::read(&mut Input(kept.bytes)).ok().filter(|_| kept.ty == Ty::OBJECT)
    }

    fn handle(&self, link: Link) -> Obj<Object> {
        (&self.targets).handle(link)
    }

    /// Gives the faults: what did not fit.
    fn decode(&self, kept: &KeptValue<'_>, target: &mut dyn Value) -> Result<Vec<Error>> {
        let mut decoder = Decoder::new(&self.save.schema, &self.renames, &self.targets);
        decoder.value(kept.ty, &mut Input(kept.bytes), target).map(|_| decoder.faults)
    }

    /// The value of one of the keys, or the default if the record lacks it.
    fn field<V: Reflect>(&self, index: usize, key: &str) -> Result<V> {
        let mut value = default_of::<V>();
        let faults =
            self.position(index, key).map(|at| self.decode(&self.records[index][at], &mut value)).transpose()?;
        faults.into_iter().flatten().next().map_or(Ok(value), |fault| Err(self.damaged(index, fault.context(key))))
    }

    fn damaged(&self, index: usize, fault: Error) -> Error {
        self.save.locate(error!(Corrupt, "{}: {}", self.save.key(index), fault.message()), Some(index))
    }

    fn name(&self, index: usize) -> Result<Option<Name>> {
        let name = Some(self.field::<String>(index, key::NAME)?).filter(|name| !name.is_empty());
        name.map(|name| Name::for_object(&name).map_err(|fault| self.damaged(index, fault))).transpose()
    }

    /// Whether a save may put objects into this one.
    fn is_room(&self, outer: Obj<Object>) -> bool {
        self.game.origins.contains_key(&outer) || self.spawned.contains(&outer) || outer == transient_package().erase()
    }

    /// Gives each record its object, after those of its outer and its template.
    fn find_and_spawn(&mut self, all: &[usize]) -> Result<()> {
        let (mut pending, mut has_waited) = (Vec::from_iter(all.iter().copied().rev()), vec![false; self.save.count]);
        while let Some(&index) = pending.last() {
            let links = [key::OUTER, key::TEMPLATE].map(|key| self.link(index, key).map(Link::target));
            let records =
                links.into_iter().filter_map(|link| if let Some(Linked::Object(at)) = link { Some(at) } else { None });
            let awaited = Vec::from_iter(records.filter(|&at| self.targets.records[at] == Obj::default()));
            if self.targets.records[index] != Obj::default() {
                pending.pop();
            } else if let Some(link) = self.link(index, key::OBJECT) {
                self.targets.records[index] = self.find(index, link);
            } else if awaited.is_empty() {
                self.targets.records[index] = self.spawn(index)?.unwrap_or_else(|why| self.leave(index, why));
            } else if std::mem::replace(&mut has_waited[index], true) {
                return Err(self.damaged(index, error!(Cycle, "it is its own outer or template")));
            } else {
                pending.extend(awaited);
            }
        }
        Ok(())
    }

    fn find(&mut self, index: usize, link: Link) -> Obj<Object> {
        match self.handle(link) {
            object if self.game.origins.contains_key(&object) => object,
            _ => self.leave(index, error!(NotFound, "the level has it no more")),
        }
    }

    /// Keeps a whole record, and gives a placeholder for its object.
    fn leave(&mut self, index: usize, why: Error) -> Obj<Object> {
        // A part that a prefab has lost is no news, unless the player had changed it.
        let is_inherited =
            self.field::<Vec<String>>(index, key::FLAGS).is_ok_and(|all| all.iter().any(|flag| flag == key::INHERITED));
        if !is_inherited || self.records[index].iter().any(|kept| !kept.path.starts_with('@')) {
            self.warnings.push((index, None, why));
        }
        self.left.insert(index, (0..self.records[index].len()).map(|at| (at, None)).collect());
        placeholder_for_path(&format!("{PACKAGE}.Record_{index}"))
    }

    /// The inner error says why it has no place.
    fn spawn(&mut self, index: usize) -> Result<Result<Obj<Object>>> {
        let (outer, name) = self.link(index, key::OUTER).zip(self.name(index)?).ok_or_else(|| {
            self.damaged(index, error!(Corrupt, "it has neither `{}` nor an outer and a name", key::OBJECT))
        })?;
        let (flags, template) = (self.field::<Vec<String>>(index, key::FLAGS)?, self.link(index, key::TEMPLATE));
        let missing = |what, link| Ok(Err(error!(NotFound, "its {what} {} is missing", self.save.link_path(link))));
        let (outer, template) = match (self.handle(outer), template.map(|link| (link, self.handle(link)))) {
            (found, _) if !self.is_room(found) => return missing("outer", outer),
            (_, Some((link, found))) if !found.is_alive() => return missing("template", link),
            (outer, template) => (outer, template.map(|(_, found)| found)),
        };
        let stored = &self.meanings[self.save.entries()[index].header.class as usize].class;
        let class = match template.map_or_else(|| stored.clone(), |template| template.try_class()) {
            Ok(class) if class.creator().is_none_or(|creator| outer.class().derives_from(creator)) => class,
            Ok(class) => return Ok(Err(error!(NotAllowed, "its outer cannot create {class}"))),
            Err(unknown) => return Ok(Err(unknown)),
        };

        // A new outer has made its parts, and its hooks may have made more.
        let is_inherited = flags.iter().any(|flag| flag == key::INHERITED);
        let part = template.zip(outer.archetype()).map(|(part, whole)| inherited_handle(outer, whole, part));
        let renamed = || find_object(outer, self.renames.subobject(outer.class(), &name.to_string())?);
        let namesake = find_object::<Object>(outer, name).or_else(renamed);
        let namesake = namesake.filter(|found| self.spawned.contains(&outer) && found.class().derives_from(class));
        let is_unclaimed =
            |found: &Obj<Object>| !self.spawned.contains(found) && !self.game.origins.contains_key(found);
        if let Some(found) =
            part.filter(|&part| is_inherited && Some(part) != template).or(namesake).filter(is_unclaimed)
        {
            self.spawned.insert(found);
            return Ok(Ok(found));
        }
        if is_inherited {
            return Ok(Err(error!(NotFound, "{outer} has no such part any more")));
        }

        let is_guest = outer == transient_package().erase();
        let is_free =
            find_object::<Object>(outer, name).is_none() && !(is_guest && name.looks_generated_for(class.name()));
        let mut flags =
            flags.iter().filter_map(|flag| ObjectFlags::from_name(flag)).collect::<ObjectFlags>() & KEPT_FLAGS;
        if is_guest && !flags.contains(ObjectFlags::COUNTED) {
            return Err(self.damaged(index, error!(Corrupt, "it lies outside the level, but is not counted")));
        }
        if class.creator().is_some() {
            flags = (flags - ObjectFlags::COUNTED) | ObjectFlags::OWNED;
        }
        let request = Request::new(
            Object::static_class(),
            Some(outer),
            if is_free { name } else { Name::NONE },
            Location::caller(),
        );
        let object = create_object(&Request { class, template, flags, is_saved_name: true, ..request })?;
        self.counted.extend(flags.contains(ObjectFlags::COUNTED).then_some(object));
        self.misnamed.extend((!is_free && !is_guest).then_some((object, name)));
        self.spawned.insert(object);
        // Its name would keep a bullet for ever.
        object.set_flags(ObjectFlags::STANDALONE, flags.contains(ObjectFlags::STANDALONE)).map(|()| Ok(object))
    }

    /// Moves and renames an object of the level as the game has.
    fn relocate(&mut self, index: usize) -> Result<()> {
        let (object, link, name) = (self.targets.records[index], self.link(index, key::OUTER), self.name(index)?);
        if !self.game.origins.contains_key(&object) || link.is_none() && name.is_none() {
            return Ok(());
        }
        let (outer, name) = (link.map(|link| self.handle(link)).or(object.outer()), name.unwrap_or(object.name()));
        let moved = match outer.filter(|&outer| self.is_room(outer)) {
            Some(outer) => object.rename(outer, name).or_else(|_| object.rename(outer, Name::NONE)),
            None => Err(error!(NotFound, "the outer that it was moved to is missing")),
        };
        match moved {
            Ok(()) => self.misnamed.extend((object.name() != name).then_some((object, name))),
            Err(why) => {
                let kept = [key::OUTER, key::NAME].map(|key| self.position(index, key));
                self.left.entry(index).or_default().extend(kept.into_iter().flatten().map(|at| (at, None)));
                self.warnings.push((index, None, why));
            }
        }
        Ok(())
    }

    /// The object of a record and its successor, if the game has put it somewhere among the level's objects.
    fn place(&self, index: usize) -> Option<(Obj<Object>, Option<Obj<Object>>)> {
        let (object, successor) = (self.targets.records[index], self.link(index, key::BEFORE));
        let outer = object.is_alive().then(|| object.outer())??;
        let is_new_there = self.link(index, key::OUTER).is_some_and(|link| self.handle(link) == outer);
        // What a spawned object has made follows its class or its prefab.
        let is_made = self.spawned.contains(&outer) && is_inherited(object);
        let is_placed = (successor.is_some() || is_new_there) && !is_made && outer != transient_package().erase();
        is_placed.then(|| (object, successor.map(|link| self.handle(link))))
    }

    fn read_values(&mut self, index: usize, assignments: &mut Vec<Assignment>) -> Result<()> {
        let object = self.targets.records[index];
        let (Ok(class), is_spawned) = (object.try_class(), self.spawned.contains(&object)) else { return Ok(()) };
        for at in 0..self.records[index].len() {
            let kept = &self.records[index][at];
            if kept.path.contains('@') {
                continue;
            }
            let [base, guest] = [key::BASE, key::GUEST].map(|key| self.position(index, &format!("{}{key}", kept.path)));
            let position =
                self.renames.place(class, kept.path).and_then(|place| match class.members_at(&place.positions) {
                    Named::Whole(members) if members.len() == 1 => Some(members.start),
                    _ => None,
                });
            let is_taken =
                |member: &Member| is_spawned || is_saved(member) || guest.is_some() && !member.is_transient();
            let Some(position) = position.filter(|&position| is_taken(&class.members()[position])) else {
                let values = [at].into_iter().chain(base).chain(guest);
                self.left.entry(index).or_default().extend(values.map(|at| (at, None)));
                self.warnings.push((index, Some(at), error!(NotFound, "{class} has no such property for a save game")));
                continue;
            };
            let member = &class.members()[position];
            let present = match is_spawned {
                true => inherited_value(object, member, &|_| true)?,
                false => member.of(self.objects.read(object)?.value()).to_boxed(),
            };
            let mut value = present.to_boxed();
            let faults = self.decode(kept, &mut *value)?;
            if let Some(base) = base.filter(|_| has_elements(member)) {
                let mut old = present.to_boxed();
                self.decode(&self.records[index][base], &mut *old)?;
                is_spawned.then(|| inherit_references(object, &mut *old, &|_| true)).transpose()?;
                value = merge(member, [&*old, &*present, &*value])?;
            } else {
                let links = self.save.schema.links(kept.ty, kept.bytes)?.into_iter();
                let missing = links.filter(|&link| is_placeholder(self.handle(link))).take(1);
                let fault = |link| error!(NotFound, "it refers to {}, which is missing", self.describe(link));
                let missing = Vec::from_iter(missing.map(|link| (index, Some(at), fault(link))));
                self.warnings.extend(missing);
            }
            if !faults.is_empty() {
                self.left.entry(index).or_default().insert(at, Some(position));
            }
            self.warnings.extend(faults.into_iter().map(|fault| (index, Some(at), fault)));
            self.carried.members.insert((object, &class.members()[position].path));
            assignments.push((object, position, value));
        }
        // The others had their archetype's values, whatever a hook has given them now.
        for (position, member) in saved_members(class).filter(|(_, member)| is_spawned && is_marked(member)) {
            if !self.carried.members.contains(&(object, &member.path)) && !member.holds_parts() {
                assignments.push((object, position, inherited_value(object, member, &|_| true)?));
            }
        }
        Ok(())
    }

    fn freeze(&self, kept: &KeptValue<'_>) -> Result<Frozen> {
        Frozen::new(&self.save.schema, kept.ty, kept.bytes, |link| self.handle(link))
    }

    /// Lets the hooks of outdated classes see the saved values. What the level or a prefab has given is up to date.
    fn migrate(&mut self, index: usize) -> Result<()> {
        let object = self.targets.records[index];
        let mut outdated = self.meanings[self.save.entries()[index].header.class as usize].outdated.clone();
        outdated.retain(|&(class, _)| object.try_class().is_ok_and(|own| own.derives_from(class)));
        if outdated.is_empty() {
            return Ok(());
        }
        let (members, reader) = (object.class().members().iter().enumerate(), self.objects.read(object)?);
        let others = members.filter(|(_, member)| !self.carried.members.contains(&(object, &member.path)));
        let others =
            Vec::from_iter(others.map(|(position, member)| (position, member, member.of(reader.value()).to_boxed())));
        drop(reader);
        let values = self.records[index].iter().map(|kept| Ok((kept.path.to_owned(), kept.ty, self.freeze(kept)?)));
        let values = values.collect::<Result<_>>()?;
        let taken = migrate_values(object, &outdated, Arc::new(self.save.schema.clone()), &self.renames, values)
            .map_err(|error| error.context(object))?;
        let is_taken = |at: usize| taken.iter().any(|path| path == self.records[index][at].path);
        self.left.entry(index).or_default().retain(|&at, _| !is_taken(at));
        self.warnings.retain(|&(about, at, _)| about != index || !at.is_some_and(is_taken));
        let mut restored = others.into_iter().filter(|(_, member, _)| taken.is_empty() || !is_marked(member));
        restored.try_for_each(|(position, _, value)| assign_member(object, position, &*value).map(drop))
    }

    fn keep_what_is_left(&mut self) -> Result<()> {
        let mut coder = Coder::default();
        for (&index, left) in self.left.iter().filter(|(_, left)| !left.is_empty()) {
            let object = self.targets.records[index];
            let mut keep = |(&at, &position): (&usize, &Option<usize>)| {
                let kept = &self.records[index][at];
                let mut stored =
                    Stored { path: kept.path.into(), ty: kept.ty, value: self.freeze(kept)?, fitted: None };
                if let Some(position) = position.filter(|_| object.is_alive()) {
                    let (member, reader) = (&object.class().members()[position], self.objects.read(object)?);
                    stored.fitted = Some((member, coder.freeze(member.of(reader.value()), &|_| false)?.1));
                    stored.path.clone_from(&member.path);
                }
                Ok(stored)
            };
            let values = left.iter().map(&mut keep).collect::<Result<_>>()?;
            let class = self.save.class_of(self.save.entries()[index].header).clone();
            self.carried.records.insert(object, Record { class, values });
        }
        self.carried.schema = self.save.schema.clone();
        Ok(())
    }

    /// The object of a reference, as the player's game knew it.
    fn describe(&self, link: Link) -> String {
        let Linked::Object(index) = link.target() else { return plain_path(&self.save.link_path(link)).into_owned() };
        match self.link(index, key::OBJECT) {
            Some(object) => self.save.link_path(object),
            None => format!("the spawned {}", self.field::<String>(index, key::NAME).unwrap_or_default()),
        }
    }

    fn warnings(&self) -> Vec<Warning> {
        let warn = |(index, at, fault): &(usize, Option<usize>, Error)| {
            let fault = at.iter().fold(fault.clone(), |fault, &at| fault.context(self.records[*index][at].path));
            self.save.locate(fault.context(self.describe(Link::object(*index))), Some(*index)).into()
        };
        self.warnings.iter().map(warn).collect()
    }
}
