//! Finding what has happened to a level, and writing that as a document.

use std::collections::BTreeMap;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::{IndexMap, IndexSet};

use super::guests::{Place, places_to_save};
use super::order::successors;
use super::{Carried, Origin, PACKAGE, Record, SUMMARY_CLASS, SaveGame, Stored, key};
use super::{inherited_value, is_marked, is_same_member, is_saved, saved_members};
use crate::class::{Class, HookCall, Member};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::package::document::adopt::Adoption;
use crate::package::document::builder::Builder;
use crate::package::document::schema::{StoredClass, Ty};
use crate::package::document::table::{Header, Link};
use crate::package::value::Frozen;
use crate::package::value::describe::Describer;
use crate::package::value::encode::{Encoder, Linker};
use crate::package::{Document, Format};
use crate::realm::{ObjectFlags, Objects, View, absent_address, address_of, find_by_path};
use crate::reflect::{Contents, ContentsCache, Scalar, Value, for_each_leaf};
use crate::template::{has_elements, inherited_handle, overridden, transient_package};

/// The flags that a spawned object comes back with.
pub(super) const KEPT_FLAGS: ObjectFlags =
    ObjectFlags::ARCHETYPE.union(ObjectFlags::COUNTED).union(ObjectFlags::STANDALONE);

/// `root` and what a package would save inside it.
pub(super) fn saved_tree(objects: Objects<'_>, root: Obj<Object>) -> Vec<Obj<Object>> {
    let unheld = objects.unheld_parts(root);
    let is_saved = |view: View<'_>| !view.has_flag(ObjectFlags::TRANSIENT) && !unheld.contains(&view.handle());
    objects.find(root).into_iter().flat_map(|root| root.live_tree_where(is_saved)).map(View::handle).collect()
}

#[derive(Default)]
pub(super) struct Coder {
    builder: Builder,
    describer: Describer,
}

/// Lists the handles in a value, dead ones too.
struct Handles<'a>(Vec<Obj<Object>>, &'a dyn Fn(Obj<Object>) -> bool);

impl Linker for Handles<'_> {
    fn link(&mut self, handle: Obj<Object>) -> Result<Link> {
        self.0.extend((handle != Obj::default()).then_some(handle));
        Ok(if handle == Obj::default() { Link::NONE } else { Link::object(self.0.len() - 1) })
    }

    fn is_lost(&self, handle: Obj<Object>) -> bool {
        (self.1)(handle)
    }
}

impl Coder {
    /// A map's entry is left out if `is_lost` accepts its key.
    pub fn freeze(&mut self, value: &dyn Value, is_lost: &dyn Fn(Obj<Object>) -> bool) -> Result<(Ty, Frozen)> {
        let ty = self.describer.describe(value.ty(), &mut self.builder.schema)?;
        let (schema, describer, mut linker, mut bytes) =
            (&self.builder.schema, &self.describer, Handles(Vec::new(), is_lost), Vec::new());
        Encoder { schema, describer, linker: &mut linker, out: &mut bytes }.value(ty, value, 0)?;
        Ok((ty, Frozen { bytes, handles: linker.0 }))
    }
}

/// Whether a part is made anew with its outer.
pub(super) fn is_inherited(part: Obj<Object>) -> bool {
    let is_counterpart = || {
        let (outer, template) = (part.outer()?, part.linked_template()?);
        Some(inherited_handle(outer, outer.archetype()?, template) == part)
    };
    part.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) || is_counterpart() == Some(true)
}

fn is_same(one: &Frozen, other: &Frozen) -> bool {
    one.bytes == other.bytes && one.handles == other.handles
}

/// Whether a saved member has changed in a way that a save holds.
pub(super) fn differs(member: &Member, then: &Frozen, now: &Frozen) -> bool {
    if is_marked(member) { !is_same(then, now) } else { then.handles != now.handles }
}

struct Capture<'a> {
    game: &'a SaveGame,
    carried: &'a Carried,
    objects: Objects<'a>,
    coder: Coder,
    /// The level's objects, and those outside it that saved properties hold. It grows as they are read.
    present: IndexSet<Obj<Object>, RandomState>,
    records: IndexMap<Obj<Object>, Record, RandomState>,
    softs: BTreeMap<String, Obj<Object>>,
    /// The members that are saved for the sake of a guest.
    places: AHashSet<Place>,
    successors: AHashMap<Obj<Object>, Obj<Object>>,
    no_members: Ty,
}

pub(super) fn has_changes(game: &SaveGame, objects: Objects<'_>) -> Result<bool> {
    let nothing = Carried::default();
    Capture::of(game, &nothing, objects).map(|all| !all.records.is_empty() || all.destroyed().next().is_some())
}

pub(super) fn capture(game: &SaveGame, objects: Objects<'_>) -> Result<Document> {
    objects.check_no_writers()?;
    let (tree, nothing) = (saved_tree(objects, game.level.erase()), Carried::default());
    tree.into_iter().try_for_each(|object| objects.call_hooks(object, &mut HookCall::PreSave))?;
    Capture::of(game, game.carried.as_ref().unwrap_or(&nothing), objects)?.finish()
}

impl<'a> Capture<'a> {
    fn of(game: &'a SaveGame, carried: &'a Carried, objects: Objects<'a>) -> Result<Self> {
        let (mut coder, records): (Coder, _) = Default::default();
        let tree = saved_tree(objects, objects.resolve(game.level.erase())?.handle());
        let (successors, present) = (successors(game, tree.iter().copied()), tree.into_iter().collect());
        let (softs, no_members) = (carried.softs.iter().cloned().collect(), coder.builder.schema.record(Vec::new())?);
        let places = AHashSet::new();
        let mut capture =
            Capture { game, carried, objects, coder, present, records, softs, places, successors, no_members };
        capture.read(|_, _| true)?;

        let Capture { coder, present, .. } = &mut capture;
        capture.places = places_to_save(game, objects, coder, |guest| present.contains(&guest))?;
        let (read, holders) = (capture.present.len(), AHashSet::from_iter(capture.places.iter().map(|place| place.0)));
        if !holders.is_empty() {
            capture.read(|index, object| index >= read || holders.contains(&object))?;
        }
        Ok(capture)
    }

    /// Reads the present objects that are `wanted`, with those that they bring along.
    fn read(&mut self, wanted: impl Fn(usize, Obj<Object>) -> bool) -> Result<()> {
        // The first is the level itself.
        let mut next = 1;
        while let Some(&object) = self.present.get_index(next) {
            if wanted(next, object) {
                self.object(object).map_err(|error| error.context(object))?;
            }
            next += 1;
        }
        Ok(())
    }

    fn destroyed(&self) -> impl Iterator<Item = Obj<Object>> {
        let gone = self.game.origins.keys().filter(|&object| !self.present.contains(object));
        gone.chain(&self.carried.destroyed).copied().filter(|object| self.game.addresses.contains_key(object))
    }

    fn stored(&mut self, path: impl Into<String>, value: &dyn Value) -> Result<Stored> {
        let is_lost = |handle: Obj<Object>| {
            !handle.is_alive() && !self.game.addresses.contains_key(&handle) && absent_address(handle).is_none()
        };
        self.coder.freeze(value, &is_lost).map(|(ty, value)| Stored { path: path.into(), ty, value, fitted: None })
    }

    fn adopted(&mut self, kept: &Stored) -> Result<Stored> {
        let ty = Adoption::new(&self.carried.schema).adopt(kept.ty, &mut self.coder.builder.schema)?;
        Ok(Stored { ty, ..kept.clone() })
    }

    fn object(&mut self, object: Obj<Object>) -> Result<()> {
        let (game, class) = (self.game, object.try_class()?);
        let origin = game.origins.get(&object);
        let mut values = match origin {
            Some(origin) => self.changes(object, origin)?,
            None => self.spawned(object)?,
        };
        if let Some(&successor) = self.successors.get(&object) {
            values.push(self.stored(key::BEFORE, &successor)?);
        }
        for kept in self.carried.records.get(&object).iter().flat_map(|record| &record.values) {
            let present = |fitted| class.members().iter().find(|member| is_same_member(member, fitted));
            let is_current = match kept.fitted.as_ref().and_then(|(member, then)| Some((present(member)?, then))) {
                Some((member, then)) => {
                    let reader = self.objects.read(object)?;
                    is_same(then, &self.coder.freeze(member.of(reader.value()), &|_| false)?.1)
                }
                None => values.iter().all(|own| own.path != kept.path),
            };
            if is_current {
                values.retain(|own| own.path != kept.path);
                values.push(self.adopted(kept)?);
            }
        }
        if origin.is_some() && !values.is_empty() {
            values.push(self.stored(key::OBJECT, &object)?);
        }
        if !values.is_empty() {
            self.records.insert(object, Record { class: self.stored_class(class), values });
        }
        Ok(())
    }

    fn stored_class(&self, class: &'static Class) -> StoredClass {
        let bases = class.lineage().iter().filter(|&&base| base != class && base.version() > 0);
        let bases = bases.map(|base| (base.path().to_owned(), base.version())).collect();
        StoredClass {
            key: class.path().to_owned(),
            version: Some(class.version()),
            bases,
            properties: self.no_members,
            nonempty_defaults: Vec::new(),
        }
    }

    fn changes(&mut self, object: Obj<Object>, origin: &Origin) -> Result<Vec<Stored>> {
        let (reader, mut values) = (self.objects.read(object)?, Vec::new());
        for (index, (position, member)) in saved_members(object.class()).enumerate() {
            let then = origin.value(index, object, member, &mut self.coder)?;
            let value = member.of(reader.value());
            let (ty, now) = self.coder.freeze(value, &|_| false).map_err(|error| error.context(&member.path))?;
            if differs(member, &then, &now) || self.is_wanted((object, position), member) {
                values.push(self.member(member, value)?);
                let base =
                    || Stored { path: member.path.clone() + key::BASE, ty, value: Frozen::clone(&then), fitted: None };
                values.extend(has_elements(member).then(base));
            } else {
                // What it has held all along may have left the level.
                let held = now.handles.into_iter().filter(|held| self.game.origins.contains_key(held));
                held.for_each(|held| _ = self.take_along(held));
            }
        }
        for (position, member) in object.class().members().iter().enumerate() {
            if !is_saved(member) && self.is_wanted((object, position), member) {
                values.push(self.member(member, member.of(reader.value()))?);
                values.push(self.stored(member.path.clone() + key::GUEST, &true)?);
            }
        }
        if object.outer() != origin.outer {
            values.push(self.stored(key::OUTER, &object.outer().unwrap_or_default())?);
        }
        if *object.held_name() != *origin.name {
            values.push(self.stored(key::NAME, &object.held_name().to_string())?);
        }
        Ok(values)
    }

    /// Whether a member is saved even if it has not changed.
    fn is_wanted(&self, place: Place, member: &'static Member) -> bool {
        self.carried.members.contains(&(place.0, &member.path)) || self.places.contains(&place)
    }

    fn spawned(&mut self, object: Obj<Object>) -> Result<Vec<Stored>> {
        let (members, outer) = (object.class().members(), object.outer().unwrap_or_default());
        let template = object.linked_template().filter(|&template| template.is_alive());
        let flags = (object.flags() & KEPT_FLAGS).iter_names().map(|(name, _)| name);
        let flags = Vec::from_iter(flags.chain(is_inherited(object).then_some(key::INHERITED)).map(str::to_owned));
        let mut values =
            vec![self.stored(key::OUTER, &outer)?, self.stored(key::NAME, &object.held_name().to_string())?];
        values.extend(template.map(|template| self.stored(key::TEMPLATE, &template)).transpose()?);
        values.extend((!flags.is_empty()).then(|| self.stored(key::FLAGS, &flags)).transpose()?);

        let (reader, is_whole) = (self.objects.read(object)?, self.game.guests.contains_key(&object));
        for (position, member) in members.iter().enumerate() {
            if self.carried.members.contains(&(object, &member.path))
                || (is_whole || is_saved(member)) && !overridden(object, position..position + 1)?.is_empty()
            {
                let value = member.of(reader.value());
                values.push(self.member(member, value)?);
                if has_elements(member) {
                    // A part that has been taken away is known by the template's.
                    let base =
                        inherited_value(object, member, &|part| is_inherited(part) && self.present.contains(&part))?;
                    values.push(self.stored(member.path.clone() + key::BASE, &*base)?);
                }
            }
        }
        Ok(values)
    }

    /// Also notes what the value leads to.
    fn member(&mut self, member: &Member, value: &dyn Value) -> Result<Stored> {
        for_each_leaf(value, Contents::SOFT, &mut ContentsCache::default(), &mut Vec::new(), &mut |_, leaf| {
            if let Ok(Scalar::Soft(path)) = leaf.scalar() {
                let target = find_by_path(path).filter(|target: &Obj<Object>| self.present.contains(target));
                self.softs.extend(target.map(|target| (path.to_owned(), target)));
            }
        });
        let stored = self.stored(&member.path, value).map_err(|error| error.context(&member.path))?;
        match stored.value.handles.iter().find(|&&target| !self.take_along(target)) {
            Some(target) => {
                let remedy = "give that an outer in a package, or flag it `TRANSIENT` to have `None` saved";
                Err(error!(NotAllowed, "`{}` refers to {target}, which no file will have; {remedy}", member.path))
            }
            None => Ok(stored),
        }
    }

    /// Adds an object of the transient package that is counted or comes from the level. False for any other there.
    fn take_along(&mut self, target: Obj<Object>) -> bool {
        let Some(view) = self.objects.find(target).filter(|_| !self.present.contains(&target)) else { return true };
        let way = Vec::from_iter(view.ancestry());
        let [inside @ .., package] = &way[..] else { return true };
        let Some(root) = inside.last().filter(|_| package.handle() == transient_package().erase()) else { return true };
        let comes_along = root.has_flag(ObjectFlags::COUNTED) || self.game.origins.contains_key(&root.handle());
        if comes_along && !self.present.contains(&root.handle()) {
            self.present.extend(saved_tree(self.objects, root.handle()));
        }
        comes_along || inside.iter().any(|view| view.has_flag(ObjectFlags::TRANSIENT))
    }

    fn finish(mut self) -> Result<Document> {
        let carried = self.carried;
        for (&object, record) in carried.records.iter().filter(|(object, _)| crate::realm::is_placeholder(**object)) {
            let values = record.values.iter().map(|kept| self.adopted(kept)).collect::<Result<_>>()?;
            let class = StoredClass { properties: self.no_members, ..record.class.clone() };
            self.records.insert(object, Record { class, values });
        }
        let (destroyed, softs) = (Vec::from_iter(self.destroyed()), std::mem::take(&mut self.softs));
        let summary = Record {
            class: StoredClass {
                key: SUMMARY_CLASS.into(),
                version: Some(0),
                bases: Vec::new(),
                properties: self.no_members,
                nonempty_defaults: Vec::new(),
            },
            values: vec![
                self.stored(key::LEVEL, &*self.game.level)?,
                self.stored(key::DESTROYED, &destroyed)?,
                self.stored(key::SOFTS, &softs)?,
            ],
        };
        self.records.insert(Obj::default(), summary);

        let (mut builder, mut classes) = (std::mem::take(&mut self.coder.builder), AHashMap::new());
        for (index, Record { class, values }) in self.records.values().enumerate() {
            let kind = (class.path(), class.version, &class.bases);
            let class = *classes.entry(kind).or_insert_with(|| builder.add_class(class.clone()));
            let mut values = Vec::from_iter(values);
            values.sort_by_key(|stored| &stored.path);
            // The record of its properties, which is empty.
            builder.data.push(0);
            builder.start_notes(&[""; 0], values.len());
            for Stored { path, ty, value, .. } in values {
                builder.start_kept(path, *ty);
                let Builder { schema, data, imports, .. } = &mut builder;
                value.thaw(schema, *ty, data, |handle| self.link(handle, imports))?;
            }
            let (stem, suffix) = (builder.string("Record"), index as u32 + 1);
            builder.end_object(Header { stem, suffix, class, has_notes: true, ..Header::default() })?;
        }
        Ok(builder.finish(PACKAGE.into(), Format::Binary))
    }

    fn link(&self, handle: Obj<Object>, imports: &mut IndexSet<String, RandomState>) -> Result<Link> {
        let is_saved_elsewhere = |view: View<'_>| {
            let mut way = view.ancestry();
            !way.any(|outer| {
                outer.handle() == self.game.level.erase()
                    || outer.has_flag(ObjectFlags::TRANSIENT) && !outer.is_built_in()
            })
        };
        let too_deep = || error!(Limit, "{} lies too deep in its package to be referred to", handle.name());
        let address = match (self.game.addresses.get(&handle), self.objects.find(handle)) {
            _ if handle == Obj::default() => None,
            (Some(address), _) => Some(address.clone()),
            _ if self.game.origins.contains_key(&handle) => return Err(too_deep()),
            _ if let Some(index) = self.records.get_index_of(&handle) => return Ok(Link::object(index)),
            (None, Some(view)) => {
                is_saved_elsewhere(view).then(|| address_of(handle).ok_or_else(too_deep)).transpose()?
            }
            (None, None) => absent_address(handle),
        };
        Ok(address.map_or(Link::NONE, |address| Link::import(imports.insert_full(address).0)))
    }
}
