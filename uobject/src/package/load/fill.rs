//! Reading the stored values of one object into it, and keeping what has no place there.

use std::rc::Rc;

use super::resolve::Handles;
use crate::change::Loader;
use crate::class::{Class, FieldRoute};
use crate::error::{Error, Result, a, error};
use crate::handle::{Obj, Object};
use crate::package::UnknownObject;
use crate::package::document::index::{KeptValue, Notes};
use crate::package::document::keys::{ORDER, OWN_NAME, OWN_OUTER, YIELDED};
use crate::package::document::schema::{Member, Shape, Ty};
use crate::package::document::table::{Header, Link, flag};
use crate::package::document::wire::{Input, Present};
use crate::package::unknown::{Kept, Original, UnknownData};
use crate::package::value::Frozen;
use crate::package::value::decode::{Decoder, Resolver};
use crate::package::value::direct::{Direct, DirectDecoder};
use crate::realm::{ObjectFlags, Writer, placeholder_for};
use crate::template::{
    OwnPlace, PartOrder, is_configured_by_name, link_loaded, note_loaded_yielders, pin_loaded, start_from_archetype,
};

use crate::package::value::mismatch::no_such_field;
use crate::package::value::positions::Positions;
use crate::reflect::{Edit, Kind, Value};

/// A fault in an object, with the path of the kept value that it is about, if any.
pub(super) type Fault = (Option<String>, Error);

/// The way from an object to one of its members. It lives on the stack, so it costs nothing until a fault.
#[derive(Clone, Copy)]
enum Trail<'a> {
    Start(&'a str, &'a [usize]),
    Step(&'a Trail<'a>, &'a str, Option<usize>),
}

impl Trail<'_> {
    fn path(&self) -> String {
        match *self {
            Trail::Start(path, _) => path.to_owned(),
            Trail::Step(Trail::Start("", _), name, _) => name.to_owned(),
            Trail::Step(before, name, _) => format!("{}.{name}", before.path()),
        }
    }

    fn positions(&self) -> Vec<usize> {
        match *self {
            Trail::Start(_, positions) => positions.to_vec(),
            Trail::Step(before, _, position) => before.positions().into_iter().chain(position).collect(),
        }
    }
}

pub(super) struct Filler<'a> {
    handles: Handles<'a>,
    decoder: Decoder<'a, Handles<'a>>,

    /// The faults of the object that was filled last.
    pub faults: Vec<Fault>,
    unknown: Option<UnknownData>,
    /// The routes of the members that the file has for that object, if it has a template or is a subobject.
    pub stored: Option<Vec<Vec<usize>>>,
    /// For those that are lists of parts: what its template had there, by the position of the member.
    pub bases: Vec<(usize, Box<dyn Value>)>,
    pub orders: Vec<(usize, PartOrder)>,
    pub place: OwnPlace,
    /// For each stored class, how the last object of it was read.
    plans: Vec<Option<Rc<Plan>>>,
}

/// How the members of a stored class are read into a class of today.
struct Plan {
    class: &'static Class,
    positions: Positions,
    direct: Box<[Option<Direct>]>,
    /// Whether the short way could read two stored members into one field, without noticing.
    merges: bool,
}

impl<'a> Filler<'a> {
    pub fn new(handles: Handles<'a>) -> Self {
        let decoder = Decoder::new(&handles.part.document.schema, &handles.part.renames, handles);
        let (faults, unknown, stored, bases, orders, place, plans) = Default::default();
        Self { handles, decoder, faults, unknown, stored, bases, orders, place, plans }
    }

    #[inline]
    fn plan(&mut self, header: Header, class: &'static Class) -> Rc<Plan> {
        match self.plans.get(header.class as usize) {
            Some(Some(known)) if known.class == class => known.clone(),
            _ => self.add_plan(header, class),
        }
    }

    #[cold]
    fn add_plan(&mut self, header: Header, class: &'static Class) -> Rc<Plan> {
        let (part, index) = (self.handles.part, header.class as usize);
        let record = part.document.class_of(header).properties;
        let positions = self.decoder.positions(record, class.properties(), |name| part.renames.property(class, name));
        let members = self.decoder.schema.members(record).iter().zip(positions.iter());
        let direct = members.map(|(member, &position)| {
            Direct::for_loading(&self.decoder, member.ty, FieldRoute::to_property(class, position?)?)
        });
        let direct: Box<[_]> = direct.collect();
        let merges = positions.merges
            || (0..direct.len()).filter(|&member| direct[member].is_some()).any(|member| {
                let ty = self.decoder.schema.members(record)[member].ty;
                positions[member].is_some_and(|at| self.decoder.merges_within(ty, class.properties()[at].ty()))
            });
        let plan = Rc::new(Plan { class, direct, positions, merges });
        self.plans.resize(self.plans.len().max(index + 1), None);
        self.plans[index].insert(plan).clone()
    }

    fn unknown(&mut self) -> &mut UnknownData {
        self.unknown
            .get_or_insert_with(|| UnknownData { schema: self.handles.part.shared_schema(), ..UnknownData::default() })
    }

    pub fn freeze(&self, ty: Ty, bytes: &[u8]) -> Result<Frozen> {
        Frozen::new(self.decoder.schema, ty, bytes, |link| self.handles.handle(link))
    }

    /// Links an object to its stored archetype. One of another class counts as missing.
    pub fn link(&self, object: Obj<Object>, header: Header) -> Result<()> {
        if header.archetype == Link::NONE || object.is_a::<UnknownObject>() {
            return Ok(());
        }
        let archetype = self.handles.handle(header.archetype);
        let is_refused = archetype.is_alive() && archetype.class() != object.try_class()?;
        link_loaded(object, if is_refused { placeholder_for(archetype) } else { archetype })
    }

    /// Reads the data of the object at `index`. Its archetype must have been filled. Says whether it has hooks.
    #[inline]
    pub fn fill(&mut self, index: usize, header: Header, data: &mut Input<'a>) -> Result<bool> {
        let part = self.handles.part;
        let (object, was_found) = (part.objects[index], part.was_found[index]);
        let mut writer = Loader::write(object)?;
        let links = writer.view().links();
        self.stored = (header.archetype != Link::NONE || header.flags & flag::SUBOBJECT != 0).then(Vec::new);
        if links.class == <UnknownObject as crate::class::UClass>::static_class() {
            self.keep_whole(header, data)?;
        } else if was_found && part.is_reload {
            patching(&mut writer, |writer| self.values(object, header, data, writer, true))?;
        } else {
            self.values(object, header, data, &mut writer, was_found)?;
        }
        drop(writer);
        // Taking it copies its bytes, also when there is none.
        if self.unknown.is_some()
            && let Some(mut unknown) = self.unknown.take()
        {
            unknown.kept.sort_by(|a, b| a.path.cmp(&b.path));
            unknown.kept.dedup_by(|a, b| a.path == b.path);
            if unknown.flags & flag::SUBOBJECT != 0 {
                unknown.stored = self.stored.clone().unwrap_or_default();
            }
            object.attach(unknown)?;
        }
        Ok(!links.hooks.is_empty())
    }

    #[inline(always)]
    fn values(
        &mut self,
        object: Obj<Object>,
        header: Header,
        data: &mut Input<'a>,
        writer: &mut Writer,
        was_found: bool,
    ) -> Result<()> {
        let (document, links) = (&self.handles.part.document, writer.view().links());
        // Where neither user code nor a config section of its own has touched it, a new object already
        // matches its class's defaults.
        if was_found || header.archetype != Link::NONE || !links.hooks.is_empty() || is_configured_by_name(links) {
            start_from_archetype(object, writer.value_mut())?;
        }
        let (plan, record) = (self.plan(header, links.class), document.class_of(header).properties);
        if !header.has_notes && self.stored.is_none() && !plan.merges {
            return self.planned_members(record, &plan, data, writer);
        }
        let (properties, notes) = document.read_object(header, data)?;
        self.note_missing_archetype(object, header)?;
        self.notes(object, links.class, notes, writer.value_mut())?;
        self.members(record, &plan.positions, &mut Input(properties), writer.value_mut(), &Trail::Start("", &[]))
    }

    fn keep_whole(&mut self, header: Header, data: &mut Input<'a>) -> Result<()> {
        let document = &self.handles.part.document;
        let ((properties, notes), class) = (document.read_object(header, data)?, document.class_of(header));
        let original = Original {
            class: class.clone(),
            properties: self.freeze(class.properties, properties)?,
            archetype: self.handles.handle(header.archetype),
        };

        let unknown = self.unknown();
        (unknown.original, unknown.flags) = (Some(original), header.flags & !flag::ARCHETYPE);
        unknown.overrides = notes.overrides.into_iter().map(str::to_owned).collect();
        notes.kept.iter().try_for_each(|kept| self.keep(kept.path.to_owned(), kept.ty, kept.bytes, None))
    }

    fn note_missing_archetype(&mut self, object: Obj<Object>, header: Header) -> Result<()> {
        if object.linked_template().is_some_and(|template| !template.is_alive()) {
            let (archetype, class) = (self.handles.handle(header.archetype), object.try_class()?);
            let other_class = || error!(WrongType, "{archetype} is not {}", a(class));
            self.faults
                .push((None, self.handles.missing(archetype).unwrap_or_else(other_class).context("its archetype")));
        }
        let is_orphan = |outer: Obj<Object>| {
            outer
                .attachment::<UnknownData>()
                .is_some_and(|outer| outer.original.is_some() || outer.flags & flag::SUBOBJECT != 0)
        };
        if let Some(outer) = object.outer().filter(|_| header.flags & flag::SUBOBJECT != 0) {
            if !is_orphan(outer) {
                if object.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) {
                    return Ok(());
                }
                let gone = error!(NotFound, "{} makes no subobject `{}`", outer.class(), object.name());
                self.faults.push((None, gone.context("it is kept as an inner object")));
            }
            self.unknown().flags = flag::SUBOBJECT;
        }
        Ok(())
    }

    fn notes(
        &mut self,
        object: Obj<Object>,
        class: &'static Class,
        notes: Notes<'a>,
        value: &mut dyn Value,
    ) -> Result<()> {
        let part = self.handles.part;
        for path in notes.overrides {
            match part.renames.place(class, path) {
                _ if path == OWN_NAME => self.place.name = true,
                _ if path == OWN_OUTER => self.place.outer = true,
                Some(place) => {
                    class.members_at(&place.positions).members().for_each(|member| pin_loaded(object, member))
                }
                None => self.unknown().overrides.push(path.to_owned()),
            }
        }

        for kept in notes.kept {
            if kept.inherited_by().is_some() {
                self.inherited(object, class, &kept, value)?;
                continue;
            }
            if let Some(path) = kept.path.strip_suffix(ORDER) {
                self.order(object, self.member_for(class, path), &kept)?;
                continue;
            }
            if let Some(position) = kept.path.strip_suffix(YIELDED).and_then(|path| self.member_for(class, path)) {
                let yielded = self.other_value(&kept, class.members()[position].of(value))?;
                yielded.map_or(Ok(()), |yielded| note_loaded_yielders(object, position, &*yielded))?;
                continue;
            }
            let place = part.renames.place(class, kept.path);
            let member = place
                .as_ref()
                .and_then(|place| place.positions.iter().try_fold(&mut *value, |value, &at| value.child_mut(at)));
            match place.as_ref().zip(member) {
                Some((place, member)) => {
                    self.member(kept.ty, &mut Input(kept.bytes), member, &Trail::Start(&place.path, &place.positions))?
                }
                None => {
                    self.decoder.faults.push(no_such_field(value, kept.path));
                    self.keep(kept.path.to_owned(), kept.ty, kept.bytes, None)?;
                }
            }
        }
        Ok(())
    }

    /// Reads what the template had in a list of parts. It waits with the unknown data while the template is missing.
    fn inherited(
        &mut self,
        object: Obj<Object>,
        class: &'static Class,
        kept: &KeptValue<'_>,
        value: &dyn Value,
    ) -> Result<()> {
        let position = kept.inherited_by().and_then(|path| self.member_for(class, path));
        let has_template = |object: Obj<Object>| object.linked_template().is_some_and(|template| template.is_alive());
        if position.is_none() || !has_template(object) {
            self.keep(kept.path.to_owned(), kept.ty, kept.bytes, None)?;
        }
        // A part whose counterpart is gone still tells which of that one's parts its instance has removed.
        let is_wanted = has_template(object) || object.linked_whole().is_some_and(has_template);
        let Some(position) = position.filter(|_| is_wanted) else { return Ok(()) };
        let base = self.other_value(kept, class.members()[position].of(value))?;
        self.bases.extend(base.map(|base| (position, base)));
        Ok(())
    }

    /// The same for the order of the list at `position`.
    fn order(&mut self, object: Obj<Object>, position: Option<usize>, kept: &KeptValue<'_>) -> Result<()> {
        let Some(position) = position.filter(|_| object.linked_template().is_some_and(|it| it.is_alive())) else {
            return self.keep(kept.path.to_owned(), kept.ty, kept.bytes, None);
        };
        let mut order = PartOrder { reordered: false, parts: Vec::new(), last: Vec::new() };
        if self.decoder.value(kept.ty, &mut Input(kept.bytes), &mut order)? {
            self.orders.push((position, order));
        }
        self.decoder.faults.clear();
        Ok(())
    }

    /// The position of the member that had this path when the file was written.
    fn member_for(&self, class: &'static Class, path: &str) -> Option<usize> {
        let place = self.handles.part.renames.place(class, path)?;
        class.members().iter().position(|member| member.route == place.positions)
    }

    /// Reads a kept value of the type of `like`.
    fn other_value(&mut self, kept: &KeptValue<'_>, like: &dyn Value) -> Result<Option<Box<dyn Value>>> {
        let mut value = like.to_boxed();
        let fits = self.decoder.value(kept.ty, &mut Input(kept.bytes), &mut *value)?;
        // It is meant to have parts that are gone.
        self.decoder.faults.clear();
        Ok(fits.then_some(value))
    }

    #[inline]
    fn planned_members(&mut self, record: Ty, plan: &Plan, input: &mut Input<'_>, object: &mut Writer) -> Result<()> {
        let mut present = Present::start(input, plan.direct.len())?;
        while let Some(index) = present.next(input)? {
            let mut decoder = DirectDecoder { object, resolver: &self.handles, input: *input };
            if plan.direct[index].as_ref().and_then(|direct| decoder.value(direct)).is_some() {
                *input = decoder.input;
            } else {
                let member = &self.decoder.schema.members(record)[index];
                self.member_at(member, plan.positions[index], input, object.value_mut(), &Trail::Start("", &[]))?;
            }
        }
        Ok(())
    }

    fn members(
        &mut self,
        record: Ty,
        positions: &Positions,
        input: &mut Input<'_>,
        owner: &mut dyn Value,
        trail: &Trail<'_>,
    ) -> Result<()> {
        if positions.merges {
            for (name, fault) in self.decoder.overwritten(record, positions, *input, owner)? {
                let path = Trail::Step(trail, name, None).path();
                self.faults.push((Some(path.clone()), fault.context(path)));
            }
        }
        let members = self.decoder.schema.members(record);
        let mut present = Present::start(input, members.len())?;
        while let Some(index) = present.next(input)? {
            self.member_at(&members[index], positions[index], input, owner, trail)?;
        }
        Ok(())
    }

    /// Reads a stored member into the field at `position`, or keeps it if there is none.
    fn member_at(
        &mut self,
        member: &Member,
        position: Option<usize>,
        input: &mut Input<'_>,
        owner: &mut dyn Value,
        trail: &Trail<'_>,
    ) -> Result<()> {
        let name = position.map_or(&*member.name, |position| owner.fields()[position].name());
        let trail = Trail::Step(trail, name, position);
        match position.and_then(|position| owner.child_mut(position)) {
            Some(target) => self.member(member.ty, input, target, &trail),
            None => {
                self.decoder.faults.push(no_such_field(owner, name));
                self.keep(trail.path(), member.ty, self.decoder.schema.skip(member.ty, input)?, None)
            }
        }
    }

    #[inline]
    fn member(&mut self, ty: Ty, input: &mut Input<'_>, target: &mut dyn Value, trail: &Trail<'_>) -> Result<()> {
        if matches!(self.decoder.schema[ty], Shape::Record(_)) && matches!(target.kind(), Kind::Struct(_)) {
            return self.inner_struct(ty, input, target, trail);
        }
        let start = *input;
        self.decoder.value(ty, input, target)?;
        if self.stored.is_some() || !self.decoder.faults.is_empty() {
            self.after_member(ty, input.since(start), target, trail)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn inner_struct(&mut self, ty: Ty, input: &mut Input<'_>, target: &mut dyn Value, trail: &Trail<'_>) -> Result<()> {
        let positions = self.decoder.field_positions(ty, target.fields(), target.ty());
        self.members(ty, &positions, input, target, trail)
    }

    #[cold]
    fn after_member(&mut self, ty: Ty, bytes: &[u8], target: &mut dyn Value, trail: &Trail<'_>) -> Result<()> {
        self.stored.iter_mut().for_each(|stored| stored.push(trail.positions()));
        if self.decoder.faults.is_empty() {
            return Ok(());
        }
        self.keep(trail.path(), ty, bytes, Some((trail.positions(), target)))
    }

    /// Keeps a value, and files the decoder's faults under it.
    #[cold]
    fn keep(&mut self, path: String, ty: Ty, bytes: &[u8], member: Option<(Vec<usize>, &dyn Value)>) -> Result<()> {
        self.faults.extend(self.decoder.faults.drain(..).map(|fault| (Some(path.clone()), fault.context(&path))));
        let mut kept = Kept { path, ty, value: self.freeze(ty, bytes)?, member: None };
        kept.member = member.map(|(positions, loaded)| (positions, kept.fingerprint(loaded)));
        self.unknown().kept.push(kept);
        Ok(())
    }
}

/// Lets `fill` work on copies of a live object's containers, and then changes only what differs in the real ones.
/// So the closures and `skip` fields in those stay.
fn patching(writer: &mut Writer, fill: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    let mut real = Vec::new();
    for member in writer.view().class().members().iter().filter(|member| !member.is_transient()) {
        let value = member.of_mut(writer.value_mut());
        if !value.kind().is_scalar() {
            let mut other = value.to_boxed();
            value.swap(&mut *other)?;
            real.push((member, other));
        }
    }
    let outcome = fill(writer);
    for (member, mut real) in real {
        let value = member.of_mut(writer.value_mut());
        Edit::between(&*real, value).apply(&mut *real)?;
        value.swap(&mut *real)?;
    }
    outcome
}
