//! Encoding the objects of a roster, one after another.

use std::panic::Location;
use std::rc::Rc;

use ahash::AHashMap;

use super::links::Links;
use super::roster::Roster;
use crate::class::Class;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{Name, Stem};
use crate::object::{Heap, Hints, ObjectFlags, Reader, Slot, Status};
use crate::package::document::adopt::{Adoption, alike};
use crate::package::document::builder::Builder;
use crate::package::document::schema::{StoredClass, Ty};
use crate::package::document::table::{Header, Link, flag};
use crate::package::renames::Renames;
use crate::package::state::{Baggage, Kept, Original, State};
use crate::package::value::delta::{Archetype, Rule};
use crate::package::value::describe::Describer;
use crate::package::value::encode::{Encoder, Linker};
use crate::package::value::fingerprint::fingerprint;
use crate::package::{Document, Format};
use crate::reflect::Value;

/// A class as the document has it.
#[derive(Clone, Copy)]
struct KnownClass {
    index: u32,
    record: Ty,
    default: Obj<Object>,
}

/// What an object is stored against.
#[derive(Clone, Copy, Default)]
struct Pairing {
    archetype: Obj<Object>,
    /// The outermost object and archetype of which these two are the same part.
    wholes: [Obj<Object>; 2],
}

/// An object that is stored against its class's defaults and has no notes. Most are followed by one that differs only
/// by its number and its values.
struct Ordinary {
    defaults: Rc<Archetype>,
    class: &'static Class,
    depth: u32,
    name: Name,
    flags: u32,
}

struct Saver<'a> {
    heap: &'a Heap,
    state: &'a State,
    roster: &'a Roster,
    builder: Builder,
    describer: Describer,
    links: Links<'a>,
    renames: Renames,
    /// By the id of the class.
    classes: Vec<Option<KnownClass>>,
    /// By the address of the schema that they were read with, and their record there.
    unknown_classes: AHashMap<(usize, Ty), u32>,
    baselines: AHashMap<Obj<Object>, Rc<Archetype>>,
    last_stem: (Option<Stem>, u32),
    /// That of the last object at each depth.
    archetypes: Vec<Pairing>,
    last_if_ordinary: Option<Ordinary>,
}

pub(super) fn encode(heap: &Heap, state: &State, roster: &Roster) -> Result<Document> {
    let (builder, describer, classes, unknown_classes, baselines, last_stem, archetypes) = Default::default();
    let (links, renames) = (Links::new(heap, state, roster), Renames::of_current_realm());
    let mut saver = Saver {
        heap,
        state,
        roster,
        builder,
        describer,
        links,
        renames,
        classes,
        unknown_classes,
        baselines,
        last_stem,
        archetypes,
        last_if_ordinary: None,
    };
    for (object, depth) in roster.objects() {
        let saved = saver.object_like_last(object, depth).unwrap_or_else(|| saver.object(object, depth));
        saved.map_err(|error| error.context(object))?;
    }
    saver.builder.imports = saver.links.imports;
    Ok(saver.builder.finish(saver.links.package_path, Format::Binary))
}

#[inline]
fn stored_flags(slot: Slot<'_>) -> u32 {
    let flags = slot.flags();
    let bit = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
    bit(flags.contains(ObjectFlags::ARCHETYPE), flag::ARCHETYPE)
        | bit(flags.contains(ObjectFlags::DEFAULT_SUBOBJECT), flag::SUBOBJECT)
        | bit(slot.is(Status::INSTANCED), flag::INSTANCED)
        | bit(flags.contains(ObjectFlags::COUNTED), flag::COUNTED)
}

impl Saver<'_> {
    /// Gives `None` unless the object is the next of a row, so that all but its values is known already.
    #[inline(never)]
    fn object_like_last(&mut self, object: Obj<Object>, depth: u32) -> Option<Result<()>> {
        let last = self.last_if_ordinary.as_mut()?;
        let reader = Reader::quickly(self.heap, object, Location::caller())?;
        let (slot, links) = (reader.slot(), reader.slot().links());
        let is_alike = (links.class, depth, stored_flags(slot)) == (last.class, last.depth, last.flags)
            && slot.name().comes_after(last.name);
        if !is_alike || slot.hints(Hints::EXTRAS) || slot.has_inner_objects() {
            return None;
        }
        last.name = slot.name();
        self.links.current[0] = object;
        let Builder { schema, data, .. } = &mut self.builder;
        let mut encoder = Encoder { schema, describer: &self.describer, linker: &mut self.links, out: data };
        let encoded = encoder.delta(&reader, &last.defaults, &[]);
        Some(encoded.and_then(|()| self.builder.end_object_like_last()))
    }

    #[inline(never)]
    fn object(&mut self, object: Obj<Object>, depth: u32) -> Result<()> {
        let slot = self.heap.resolve(object)?;
        let links = slot.links();
        let guest_name = if self.roster.guests.is_empty() { None } else { self.roster.guests.get(&object).copied() };
        let name = guest_name.unwrap_or(slot.name());
        if self.last_stem.0 != Some(name.spelled_stem()) {
            self.last_stem = (Some(name.spelled_stem()), self.builder.string(name.stem()));
        }
        let mut header = Header {
            depth,
            stem: self.last_stem.1,
            suffix: name.number().map_or(0, |number| number + 1),
            flags: stored_flags(slot) | if guest_name.is_some() { flag::GUEST } else { 0 },
            rank: if slot.is_owned_or_owner() { self.roster.ranks.get(&object).copied().unwrap_or(0) } else { 0 },
            ..Header::default()
        };
        let baggage = self.state.baggage_of(object);
        self.last_if_ordinary = None;
        if baggage.is_some() || slot.hints(Hints::EXTRAS) {
            self.object_with_notes(object, &mut header, baggage.as_deref())?;
        } else {
            self.properties(object, &mut header, None, &[])?;
            // These belong to single objects, and would have to be looked up for each.
            let has_exceptions = !(self.roster.guests.is_empty() && self.state.baggage.borrow().is_empty());
            if !has_exceptions && header.flags & flag::SUBOBJECT == 0 && links.creator.is_none() {
                let (class, KnownClass { record, default, .. }) = (links.class, self.class(links.class, links.id)?);
                let defaults = self.baseline(default, record)?;
                self.last_if_ordinary = Some(Ordinary { defaults, class, depth, name, flags: header.flags });
            }
        }
        self.builder.end_object(header)
    }

    #[inline]
    fn class(&mut self, class: &'static Class, id: usize) -> Result<KnownClass> {
        self.classes.get(id).copied().flatten().map_or_else(|| self.add_class(class, id), Ok)
    }

    #[cold]
    fn add_class(&mut self, class: &'static Class, id: usize) -> Result<KnownClass> {
        let record = self.describer.record(class.properties(), &mut self.builder.schema)?;
        let bases = class.lineage().iter().filter(|&&base| base != class && base.version() > 0);
        let bases = bases.map(|base| (base.path().to_owned(), base.version())).collect();
        let stored =
            StoredClass { key: class.path().to_owned(), version: Some(class.version()), bases, properties: record };
        let known = KnownClass { index: self.builder.add_class(stored), record, default: class.default_object()? };
        self.classes.resize(self.classes.len().max(id + 1), None);
        self.classes[id] = Some(known);
        Ok(known)
    }

    /// Writes what differs from the archetype that the object will have once it is loaded.
    #[inline]
    fn properties(
        &mut self,
        object: Obj<Object>,
        header: &mut Header,
        linked: Option<Obj<Object>>,
        rules: &[(&[usize], Rule<'_>)],
    ) -> Result<()> {
        let reader = self.heap.read(object)?;
        let (slot, links) = (reader.slot(), reader.slot().links());
        let class = self.class(links.class, links.id)?;
        header.class = class.index;
        self.archetypes.truncate(header.depth as usize);
        let own = linked.or_else(|| self.namesake(slot));
        let archetype = own.unwrap_or(class.default);
        let is_same_part =
            |outer: &&Pairing| own.is_some_and(|own| own.outer() == Some(outer.archetype) && own.name() == slot.name());
        let wholes = self.archetypes.last().filter(is_same_part).map_or([object, archetype], |outer| outer.wholes);
        self.archetypes.push(Pairing { archetype, wholes });
        let baseline = self.baseline(archetype, class.record)?;
        self.links.current = wholes;
        let Builder { schema, data, .. } = &mut self.builder;
        let mut encoder = Encoder { schema, describer: &self.describer, linker: &mut self.links, out: data };
        encoder.delta(&reader, &baseline, rules)
    }

    /// The part of the outer's archetype that a default subobject follows.
    #[inline]
    fn namesake(&self, slot: Slot<'_>) -> Option<Obj<Object>> {
        let outer = self.archetypes.last().filter(|_| slot.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT))?;
        let namesake = self.heap.find_named(Some(self.heap.find(outer.archetype)?), slot.name())?;
        (namesake.class() == slot.class()).then(|| namesake.handle())
    }

    fn baseline(&mut self, archetype: Obj<Object>, record: Ty) -> Result<Rc<Archetype>> {
        if let Some(known) = self.baselines.get(&archetype) {
            return Ok(known.clone());
        }
        // The archetype's reference to a transient part of its own stands for the instance's part.
        let is_saved = |handle| self.heap.find(handle).is_some() || self.links.is_saved(handle);
        let (reader, schema, describer) = (self.heap.read(archetype)?, &self.builder.schema, &self.describer);
        let prepared = Rc::new(Archetype::new((schema, describer), record, &reader, &is_saved));
        self.baselines.insert(archetype, prepared.clone());
        Ok(prepared)
    }

    fn object_with_notes(&mut self, object: Obj<Object>, header: &mut Header, baggage: Option<&Baggage>) -> Result<()> {
        let (heap, slot) = (self.heap, self.heap.resolve(object)?);
        let is_saved = |&archetype: &Obj<Object>| heap.find(archetype).is_some() && self.links.is_saved(archetype);
        let linked = heap.linked_archetype(slot).filter(is_saved);
        let archetype = linked.or(baggage.and_then(|baggage| baggage.archetype));
        header.archetype = archetype.map_or(Ok(Link::NONE), |archetype| self.links.link(archetype))?;
        header.flags |= baggage.map_or(0, |baggage| baggage.flags);
        let mut overrides = heap.recorded_overrides(slot);

        let beside = match baggage {
            Some(baggage @ Baggage { original: Some(original), .. }) => {
                self.unknown_object(header, baggage, original)?;
                baggage.kept.iter().collect()
            }
            _ => self.known_object(object, header, linked, &overrides, baggage)?,
        };
        overrides.extend(baggage.iter().flat_map(|baggage| baggage.overrides.iter().cloned()));
        overrides.sort();
        header.has_notes = !overrides.is_empty() || !beside.is_empty();
        if header.has_notes {
            self.builder.start_notes(&overrides, beside.len());
        }
        for (kept, baggage) in beside.into_iter().filter_map(|kept| Some((kept, baggage?))) {
            let ty = Adoption::new(&baggage.schema).adopt(kept.ty, &mut self.builder.schema)?;
            self.builder.start_kept(&kept.path, ty);
            kept.value.thaw(&baggage.schema, kept.ty, &mut self.builder.data, |handle| self.links.link(handle))?;
        }
        Ok(())
    }

    /// Returns the kept values that must be stored beside the properties.
    fn known_object<'b>(
        &mut self,
        object: Obj<Object>,
        header: &mut Header,
        linked: Option<Obj<Object>>,
        overrides: &[String],
        baggage: Option<&'b Baggage>,
    ) -> Result<Vec<&'b Kept>> {
        let reader = self.heap.read(object)?;
        let links = reader.slot().links();
        let record = self.class(links.class, links.id)?.record;
        let (mut rules, mut beside): (Vec<(&[usize], Rule<'_>)>, _) = Default::default();
        for (kept, baggage) in baggage.iter().flat_map(|&baggage| baggage.kept.iter().map(move |kept| (kept, baggage)))
        {
            let Some((positions, as_loaded)) = &kept.member else {
                Vec::push(&mut beside, kept);
                continue;
            };
            match self
                .member_at(record, reader.value(), positions)
                .filter(|(_, value)| fingerprint(*value) == *as_loaded)
            {
                Some((ty, _)) if alike(&baggage.schema, kept.ty, &self.builder.schema, ty) => {
                    rules.push((positions, Rule::Restore(&kept.value)));
                }
                Some(_) => {
                    rules.push((positions, Rule::Omit));
                    beside.push(kept);
                }
                None => {}
            }
        }
        let overridden: Vec<_> = overrides.iter().filter_map(|path| self.renames.place(links.class, path)).collect();
        let stored =
            overridden.iter().map(|place| &place.positions).chain(baggage.iter().flat_map(|baggage| &baggage.pinned));
        rules.extend(stored.map(|positions| (&positions[..], Rule::Store)));
        self.properties(object, header, linked, &rules).map(|()| beside)
    }

    /// The stored type and the value of the member at `positions`.
    fn member_at<'v>(&self, record: Ty, value: &'v dyn Value, positions: &[usize]) -> Option<(Ty, &'v dyn Value)> {
        positions.iter().try_fold((record, value), |(record, value), position| {
            let index = self.describer.positions(record).iter().position(|own| own == position)?;
            Some((self.builder.schema.members(record)[index].ty, value.child(*position)?))
        })
    }

    fn unknown_object(&mut self, header: &mut Header, baggage: &Baggage, original: &Original) -> Result<()> {
        let (schema, class) = (&*baggage.schema, &original.class);
        let key = (std::ptr::from_ref(schema).addr(), class.properties);
        if !self.unknown_classes.contains_key(&key) {
            let properties = Adoption::new(schema).adopt(class.properties, &mut self.builder.schema)?;
            self.unknown_classes.insert(key, self.builder.add_class(StoredClass { properties, ..class.clone() }));
        }
        (header.class, header.rank) = (self.unknown_classes[&key], original.rank);
        self.archetypes.truncate(header.depth as usize);
        self.archetypes.push(Pairing::default());
        original.properties.thaw(schema, class.properties, &mut self.builder.data, |handle| self.links.link(handle))
    }
}
