//! Encoding the objects of a roster, one after another.

use std::collections::BTreeMap;
use std::rc::Rc;

use ahash::AHashMap;

use super::links::Links;
use super::roster::Roster;
use crate::change::Pin;
use crate::class::{Class, Member};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name};
use crate::package::document::adopt::{Adoption, alike};
use crate::package::document::builder::Builder;
use crate::package::document::keys::{INHERITED, ORDER, OWN_NAME, OWN_OUTER, YIELDED, is_about_template};
use crate::package::document::schema::{Shape, StoredClass, Ty};
use crate::package::document::table::{Header, Link, flag};
use crate::realm::{ObjectFlags, Objects, Status, View};
use crate::template::{
    base_to_store, order_to_store, overridden, own_members_of_stranded, own_place, value_with_yielders,
};

use crate::package::unknown::{Kept, Original, UnknownData};
use crate::package::value::delta::{Archetype, Rule};
use crate::package::value::describe::Describer;
use crate::package::value::encode::{Encoder, Linker};

use crate::package::{Document, Format};
use crate::reflect::{Contents, Tracer, Value};

/// A class as the document has it.
#[derive(Clone, Copy)]
struct KnownClass {
    index: u32,
    record: Ty,
    default: Obj<Object>,
}

/// An object that is stored against its class's defaults and has no notes. Most are followed by one that differs only
/// by its number and its values.
struct Ordinary {
    defaults: Rc<Archetype>,
    class: &'static Class,
    depth: u32,
    name: Name,
    flags: u32,
    generation: u32,
}

/// A value that is stored beside an object's properties.
enum Beside<'a> {
    Kept(&'a Kept, &'a UnknownData),
    /// What the engine knows of a member, such as its template's value.
    OfMember(Box<dyn Value>, Ty),
}

struct Saver<'a> {
    objects: Objects<'a>,
    roster: &'a Roster,
    builder: Builder,
    describer: Describer,
    links: Links<'a>,

    /// By the id of the class.
    classes: Vec<Option<KnownClass>>,
    /// By the address of the schema that they were read with, and their record there.
    unknown_classes: AHashMap<(usize, Ty), u32>,
    baselines: AHashMap<Obj<Object>, Rc<Archetype>>,
    /// A name with the stem that was written last, and that stem's position among the strings.
    last_stem: (Option<HeldName>, u32),
    /// What the last object at each depth is stored against, and the object and archetype that its handles are matched by.
    archetypes: Vec<(Obj<Object>, [Obj<Object>; 2])>,
    last_if_ordinary: Option<Ordinary>,
}

/// `generations` has one for each object of the roster.
pub(super) fn encode<'a>(
    objects: Objects<'a>,
    roster: &'a Roster,
    generations: impl Iterator<Item = u32>,
    links: Links<'a>,
) -> Result<(Document, Links<'a>)> {
    let (builder, describer, classes, unknown_classes, baselines, last_stem, archetypes) = Default::default();
    let mut saver = Saver {
        objects,
        roster,
        builder,
        describer,
        links,
        classes,
        unknown_classes,
        baselines,
        last_stem,
        archetypes,
        last_if_ordinary: None,
    };
    for ((object, depth), generation) in roster.objects().zip(generations) {
        let saved = saver
            .object_like_last(object, depth, generation)
            .unwrap_or_else(|| saver.object(object, depth, generation));
        saved.map_err(|error| error.context(object))?;
    }
    saver.builder.imports = saver.links.imports.clone();
    Ok((saver.builder.finish(saver.links.package_path.clone(), Format::Binary), saver.links))
}

#[inline]
fn stored_flags(view: View<'_>) -> u32 {
    let flags = view.flags();
    let bit = |is_set: bool, bit: u32| if is_set { bit } else { 0 };
    bit(flags.contains(ObjectFlags::ARCHETYPE), flag::ARCHETYPE)
        | bit(flags.contains(ObjectFlags::DEFAULT_SUBOBJECT), flag::SUBOBJECT)
        | bit(view.is(Status::INSTANCED), flag::INSTANCED)
        | bit(flags.contains(ObjectFlags::COUNTED), flag::COUNTED)
}

impl Saver<'_> {
    /// Gives `None` unless the object is the next of a row, so that all but its values is known already.
    #[inline(never)]
    fn object_like_last(&mut self, object: Obj<Object>, depth: u32, generation: u32) -> Option<Result<()>> {
        let last = self.last_if_ordinary.as_mut()?;
        let reader = self.objects.read(object).ok()?;
        let (view, links) = (reader.view(), reader.view().links());
        let is_alike = (links.class, depth, stored_flags(view), generation)
            == (last.class, last.depth, last.flags, last.generation)
            && view.name().comes_after(last.name);
        if !is_alike || view.has_extras() || view.has_inner_objects() {
            return None;
        }
        last.name = *view.name();
        self.links.current[0] = object;
        let Builder { schema, data, .. } = &mut self.builder;
        let mut encoder = Encoder { schema, describer: &self.describer, linker: &mut self.links, out: data };
        let encoded = encoder.delta(&reader, &last.defaults, &[]);
        Some(encoded.and_then(|()| self.builder.end_object_like_last()))
    }

    #[inline(never)]
    fn object(&mut self, object: Obj<Object>, depth: u32, generation: u32) -> Result<()> {
        let view = self.objects.resolve(object)?;
        let links = view.links();
        let guest_name = if self.roster.guests.is_empty() { None } else { self.roster.guests.get(&object) };
        let held = guest_name.cloned().unwrap_or_else(|| view.name());
        let name = *held;
        if self.last_stem.0.as_ref().is_none_or(|last| last.spelled_stem() != name.spelled_stem()) {
            self.last_stem = (Some(held), self.builder.string(&name.stem_text()));
        }
        let mut header = Header {
            depth,
            stem: self.last_stem.1,
            suffix: name.number().map_or(0, |number| number + 1),
            flags: match guest_name.and_then(|_| self.roster.guests.get_index_of(&object)) {
                Some(index) if index < self.roster.selected => stored_flags(view) & flag::ARCHETYPE,
                Some(_) => stored_flags(view) | flag::GUEST,
                None => stored_flags(view),
            },
            generation: if guest_name.is_some() { 0 } else { generation },
            ..Header::default()
        };

        self.last_if_ordinary = None;
        if view.has_extras() {
            self.object_with_notes(object, &mut header, object.attachment::<UnknownData>().as_deref())?;
        } else {
            self.properties(object, &mut header, None, &[])?;
            // A guest's name would have to be looked up for each.
            if self.roster.guests.is_empty() && header.flags & flag::SUBOBJECT == 0 {
                let (class, known) = (links.class, self.class(links.class, links.id)?);
                let defaults = self.baseline(known.default, known)?;
                self.last_if_ordinary =
                    Some(Ordinary { defaults, class, depth, name, flags: header.flags, generation });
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
        let stored = StoredClass {
            key: class.path().to_owned(),
            version: Some(class.version()),
            bases,
            properties: record,
            nonempty_defaults: Vec::new(),
        };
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
        let reader = self.objects.read(object)?;
        let (view, links) = (reader.view(), reader.view().links());
        let class = self.class(links.class, links.id)?;
        header.class = class.index;
        self.archetypes.truncate(header.depth as usize);
        let namesake = linked.is_none().then(|| self.namesake(view)).flatten();
        let archetype = linked.or(namesake).unwrap_or(class.default);
        self.links.current = namesake.and(self.archetypes.last()).map_or([object, archetype], |outer| outer.1);
        self.archetypes.push((archetype, self.links.current));
        let baseline = self.baseline(archetype, class)?;

        let Builder { schema, data, .. } = &mut self.builder;
        let mut encoder = Encoder { schema, describer: &self.describer, linker: &mut self.links, out: data };
        encoder.delta(&reader, &baseline, rules)
    }

    /// The part of the outer's archetype that a default subobject follows.
    #[inline]
    fn namesake(&self, view: View<'_>) -> Option<Obj<Object>> {
        let outer = self.archetypes.last().filter(|_| view.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT))?;
        let namesake = self.objects.find_named(Some(self.objects.find(outer.0)?), *view.name())?;
        (namesake.class() == view.class()).then(|| namesake.handle())
    }

    fn baseline(&mut self, archetype: Obj<Object>, class: KnownClass) -> Result<Rc<Archetype>> {
        if let Some(known) = self.baselines.get(&archetype) {
            return Ok(known.clone());
        }
        // The archetype's reference to a transient part of its own stands for the instance's part.
        let is_saved = |handle| self.objects.find(handle).is_some() || self.links.is_saved(handle);
        let (reader, schema, describer) = (self.objects.read(archetype)?, &self.builder.schema, &self.describer);
        let prepared = Rc::new(Archetype::new((schema, describer), class.record, &reader, &is_saved));
        // What a template has can change while this file is closed.
        if reader.view().is_built_in() {
            self.builder.add_nonempty_defaults(class.index, prepared.nonempty_members(&reader));
        }
        self.baselines.insert(archetype, prepared.clone());
        Ok(prepared)
    }

    fn object_with_notes(
        &mut self,
        object: Obj<Object>,
        header: &mut Header,
        unknown: Option<&UnknownData>,
    ) -> Result<()> {
        // What follows a transient template, or a part of a class default object, is stored against its class's defaults.
        let is_built_in = |&template: &Obj<Object>| self.objects.find(template).is_some_and(View::is_built_in);
        let template =
            object.linked_template().filter(|template| self.links.is_saved(*template) && !is_built_in(template));
        // So is a part that is copied without its instance.
        let has_whole = || object.linked_whole().is_some_and(|whole| self.roster.position(whole).is_some());
        let template = template.filter(|_| self.roster.selected == 0 || has_whole());
        let stored = unknown.and_then(|unknown| Some(unknown.original.as_ref()?.archetype)).or(template);
        header.archetype = stored
            .filter(|&stored| self.links.is_saved(stored))
            .map_or(Ok(Link::NONE), |stored| self.links.link(stored))?;
        header.flags |= unknown.map_or(0, |unknown| unknown.flags);
        let members = object.try_class()?.members();
        let pins = object.pinned_members();
        let pinned: Vec<_> = pins.keys().map(|&member| &members[member]).collect();

        let mut beside = match unknown {
            Some(unknown @ UnknownData { original: Some(original), .. }) => {
                self.unknown_object(header, unknown, original)?;
                unknown.kept.iter().collect()
            }
            _ => self.known_object(object, header, template, &pinned, unknown)?,
        };
        let recorded = pins.iter().filter(|&(_, &pin)| pin == Pin::Recorded);
        let mut overrides: Vec<_> = recorded.map(|(&member, _)| members[member].path.clone()).collect();
        overrides.extend(unknown.iter().flat_map(|unknown| unknown.overrides.iter().cloned()));
        let place = template.map(|_| own_place(object)).unwrap_or_default();
        overrides.extend(
            [(place.name, OWN_NAME), (place.outer, OWN_OUTER)].iter().filter(|mark| mark.0).map(|mark| mark.1.into()),
        );
        overrides.sort();
        let template = template.filter(Obj::is_alive);
        // What was kept of a missing template is outdated once that is there.
        beside.retain(|kept| template.is_none() || kept.member.is_some() || !is_about_template(&kept.path));
        let beside = beside.into_iter().filter_map(|kept| Some((kept.path.clone(), Beside::Kept(kept, unknown?))));
        let inherited = template.map_or(Ok(Vec::new()), |template| self.inherited_lists(object, template))?;
        let beside: BTreeMap<_, _> = beside.chain(inherited).chain(self.yielded_lists(object)?).collect();
        header.has_notes = !overrides.is_empty() || !beside.is_empty();
        if header.has_notes {
            self.builder.start_notes(&overrides, beside.len());
        }
        beside.into_iter().try_for_each(|(path, value)| self.value_beside(&path, value))
    }

    fn value_beside(&mut self, path: &str, value: Beside<'_>) -> Result<()> {
        match value {
            Beside::Kept(kept, unknown) => {
                let ty = Adoption::new(&unknown.schema).adopt(kept.ty, &mut self.builder.schema)?;
                self.builder.start_kept(path, ty);
                kept.value.thaw(&unknown.schema, kept.ty, &mut self.builder.data, |handle| self.links.link(handle))
            }
            Beside::OfMember(base, ty) => {
                self.builder.start_kept(path, ty);
                let Builder { schema, data, .. } = &mut self.builder;
                let mut encoder = Encoder { schema, describer: &self.describer, linker: &mut self.links, out: data };
                encoder.value(ty, &*base, 1)
            }
        }
    }

    /// The template's side of each list of parts that an instance overrides. The two together say which parts it has
    /// added, removed and moved, so that it can follow the template in the rest.
    fn inherited_lists<'b>(&mut self, object: Obj<Object>, template: Obj<Object>) -> Result<Vec<(String, Beside<'b>)>> {
        let (reader, mut lists) = (self.objects.read(template)?, Vec::new());
        let links = reader.view().links();
        let record = self.class(links.class, links.id)?.record;
        for (position, member) in links.class.members().iter().enumerate().filter(|(_, member)| member.holds_parts()) {
            let Some((ty, _)) = self.member_at(record, reader.value(), &member.route) else { continue };
            if !matches!(self.builder.schema[ty], Shape::List(_) | Shape::Map(..))
                || overridden(object, position..position + 1)?.is_empty()
            {
                continue;
            }
            let (base, mut tracer) = (base_to_store(object, template, member)?, Tracer::new(Contents::HANDLES));
            base.raw_trace(&mut tracer);
            // Else the template cannot be saved, which is no fault of this package.
            if tracer.found.iter().all(|&handle| self.links.is_saved(handle) || self.links.is_lost(handle)) {
                lists.push((format!("{}{INHERITED}", member.path), Beside::OfMember(base, ty)));
                if let Some(order) = order_to_store(object, position, &|handle| self.links.is_saved(handle)) {
                    let order: Box<dyn Value> = Box::new(order);
                    let ty = self.describer.describe(order.ty(), &mut self.builder.schema)?;
                    lists.push((format!("{}{ORDER}", member.path), Beside::OfMember(order, ty)));
                }
            }
        }
        Ok(lists)
    }

    /// The members that an instance has moved a part into, and that lack it since the template has moved them into that.
    fn yielded_lists<'b>(&mut self, object: Obj<Object>) -> Result<Vec<(String, Beside<'b>)>> {
        let (links, mut lists) = (self.objects.resolve(object)?.links(), Vec::new());
        for (position, member) in links.class.members().iter().enumerate().filter(|(_, member)| member.holds_parts()) {
            let Some(value) = value_with_yielders(object, position)? else { continue };
            let (record, mut tracer) = (self.class(links.class, links.id)?.record, Tracer::new(Contents::HANDLES));
            value.raw_trace(&mut tracer);
            // A selection may lack the part.
            let is_whole = self.roster.selected == 0
                || tracer.found.iter().all(|&handle| !handle.is_alive() || self.roster.position(handle).is_some());
            let stored = self.member_at(record, self.objects.read(object)?.value(), &member.route).map(|(ty, _)| ty);
            let path = format!("{}{YIELDED}", member.path);
            lists.extend(stored.filter(|_| is_whole).map(|ty| (path, Beside::OfMember(value, ty))));
        }
        Ok(lists)
    }

    /// Returns the kept values that must be stored beside the properties.
    fn known_object<'b>(
        &mut self,
        object: Obj<Object>,
        header: &mut Header,
        template: Option<Obj<Object>>,
        pinned: &[&'static Member],
        unknown: Option<&'b UnknownData>,
    ) -> Result<Vec<&'b Kept>> {
        let reader = self.objects.read(object)?;
        let links = reader.view().links();
        let record = self.class(links.class, links.id)?.record;
        let (mut rules, mut beside): (Vec<(&[usize], Rule<'_>)>, _) = Default::default();
        for (kept, unknown) in unknown.iter().flat_map(|&unknown| unknown.kept.iter().map(move |kept| (kept, unknown)))
        {
            let Some((positions, as_loaded)) = &kept.member else {
                Vec::push(&mut beside, kept);
                continue;
            };
            match self
                .member_at(record, reader.value(), positions)
                .filter(|(_, value)| kept.fingerprint(*value) == *as_loaded)
            {
                Some((ty, _)) if alike(&unknown.schema, kept.ty, &self.builder.schema, ty) => {
                    rules.push((positions, Rule::Restore(&kept.value)));
                }
                Some(_) => {
                    rules.push((positions, Rule::Omit));
                    beside.push(kept);
                }
                None => {}
            }
        }
        let stored =
            pinned.iter().map(|member| &member.route).chain(unknown.iter().flat_map(|unknown| &unknown.stored));
        rules.extend(stored.map(|positions| (&positions[..], Rule::Store)));
        // Without its template, only the engine can tell which values are its own.
        let own = template.and_then(|_| own_members_of_stranded(object)).into_iter().flatten();
        rules.extend(
            links
                .class
                .members()
                .iter()
                .zip(own)
                .map(|(member, is_own)| (&member.route[..], if is_own { Rule::Store } else { Rule::Omit })),
        );
        self.properties(object, header, template.filter(Obj::is_alive), &rules).map(|()| beside)
    }

    /// The stored type and the value of the member at `positions`.
    fn member_at<'v>(&self, record: Ty, value: &'v dyn Value, positions: &[usize]) -> Option<(Ty, &'v dyn Value)> {
        positions.iter().try_fold((record, value), |(record, value), position| {
            let index = self.describer.positions(record).iter().position(|own| own == position)?;
            Some((self.builder.schema.members(record)[index].ty, value.child(*position)?))
        })
    }

    fn unknown_object(&mut self, header: &mut Header, unknown: &UnknownData, original: &Original) -> Result<()> {
        let (schema, class) = (&*unknown.schema, &original.class);
        let key = (std::ptr::from_ref(schema).addr(), class.properties);
        if !self.unknown_classes.contains_key(&key) {
            let properties = Adoption::new(schema).adopt(class.properties, &mut self.builder.schema)?;
            self.unknown_classes.insert(key, self.builder.add_class(StoredClass { properties, ..class.clone() }));
        }
        header.class = self.unknown_classes[&key];
        self.archetypes.truncate(header.depth as usize);
        self.archetypes.push(Default::default());
        original.properties.thaw(schema, class.properties, &mut self.builder.data, |handle| self.links.link(handle))
    }
}
