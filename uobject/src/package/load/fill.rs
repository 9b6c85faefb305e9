//! Reading the stored values of one object into it, and keeping what has no place there.

use std::rc::Rc;
use std::sync::Arc;

use super::inherit::inherit;
use super::resolve::Handles;
use crate::class::{Class, FieldRoute};
use crate::error::{Error, Result, a, error};
use crate::handle::{Obj, Object};
use crate::object::{ContentsCache, ObjectFlags, Writer};
use crate::package::UnknownObject;
use crate::package::document::index::Notes;
use crate::package::document::schema::{Member, Shape, Ty};
use crate::package::document::table::{Header, Link, flag};
use crate::package::document::wire::{Input, Present};
use crate::package::state::{Baggage, Kept, Original};
use crate::package::value::Frozen;
use crate::package::value::decode::{Decoder, Resolver};
use crate::package::value::direct::{Direct, DirectDecoder};
use crate::package::value::fingerprint::fingerprint;
use crate::package::value::mismatch::no_such_field;
use crate::package::value::positions::Positions;
use crate::reflect::{Kind, Scalar, Value};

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
    pub cache: ContentsCache,
    /// The faults of the object that was filled last.
    pub faults: Vec<Fault>,
    baggage: Option<Baggage>,
    /// Whether the object's archetype is missing.
    pins: bool,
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
        let (cache, faults, baggage, plans) = Default::default();
        Self { handles, decoder, cache, faults, baggage, pins: false, plans }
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

    fn baggage(&mut self) -> &mut Baggage {
        self.baggage.get_or_insert_with(|| Baggage { schema: self.handles.part.shared_schema(), ..Baggage::default() })
    }

    pub fn freeze(&self, ty: Ty, bytes: &[u8]) -> Result<Frozen> {
        Frozen::new(self.decoder.schema, ty, bytes, |link| self.handles.handle(link))
    }

    /// Links an object to its stored archetype, if that is there and of its class.
    pub fn link(&self, object: Obj<Object>, header: Header) -> Result<()> {
        let (heap, archetype) = (self.handles.heap, self.handles.handle(header.archetype));
        let slot = heap.resolve(object)?;
        let fits = |class: &'static Class| class == slot.class() && !class.is_a::<UnknownObject>();
        heap.link_archetype(slot, heap.find(archetype).filter(|archetype| fits(archetype.class())));
        Ok(())
    }

    /// Reads the data of the object at `index`. Its archetype must have been filled. Says whether it has hooks.
    #[inline]
    pub fn fill(&mut self, index: usize, header: Header, data: &mut Input<'a>) -> Result<bool> {
        let Handles { heap, state, part, .. } = self.handles;
        let object = *part.objects[index];
        let mut writer = heap.write_quietly(object)?;
        let (links, record) = (writer.slot().links(), part.document.class_of(header).properties);
        let is_plain = !header.has_notes && header.archetype == Link::NONE && header.flags & flag::SUBOBJECT == 0;
        self.pins = false;
        if links.class == <UnknownObject as crate::class::UClass>::static_class() {
            self.keep_whole(header, data)?;
        } else {
            // Where neither user code nor a config section of its own has touched it, a new object already
            // matches its class's defaults.
            let may_differ = !links.hooks.is_empty() || heap.configure_named.get().is_some();
            if may_differ || part.was_found[index] || header.archetype != Link::NONE {
                inherit(heap, object, writer.value_mut(), &mut self.cache)?;
            }
            let plan = self.plan(header, links.class);
            if is_plain && !plan.merges {
                self.planned_members(record, &plan, data, &mut writer)?;
            } else {
                let (properties, notes) = part.document.read_object(header, data)?;
                self.note_missing_archetype(object, header)?;
                self.notes(object, links.class, notes, writer.value_mut())?;
                self.members(
                    record,
                    &plan.positions,
                    &mut Input(properties),
                    writer.value_mut(),
                    &Trail::Start("", &[]),
                )?;
            }
        }
        // Taking it copies its bytes, also when there is none.
        if self.baggage.is_some()
            && let Some(mut baggage) = self.baggage.take()
        {
            baggage.kept.sort_by(|a, b| a.path.cmp(&b.path));
            baggage.kept.dedup_by(|a, b| a.path == b.path);
            state.baggage.borrow_mut().insert(object, Arc::new(baggage));
        }
        Ok(!links.hooks.is_empty())
    }

    fn keep_whole(&mut self, header: Header, data: &mut Input<'a>) -> Result<()> {
        let document = &self.handles.part.document;
        let ((properties, notes), class) = (document.read_object(header, data)?, document.class_of(header));
        let original = Original {
            class: class.clone(),
            properties: self.freeze(class.properties, properties)?,
            rank: header.rank,
        };
        let archetype = (header.archetype != Link::NONE).then(|| self.handles.handle(header.archetype));
        let baggage = self.baggage();
        (baggage.original, baggage.archetype, baggage.flags) =
            (Some(original), archetype, header.flags & !flag::ARCHETYPE);
        baggage.overrides = notes.overrides.into_iter().map(str::to_owned).collect();
        notes.kept.iter().try_for_each(|kept| self.keep(kept.path.to_owned(), kept.ty, kept.bytes, None))
    }

    /// Without its archetype, an object cannot tell which stored values only happen to be its class's defaults.
    fn note_missing_archetype(&mut self, object: Obj<Object>, header: Header) -> Result<()> {
        let Handles { heap, state, .. } = self.handles;
        let slot = heap.resolve(object)?;
        if header.archetype != Link::NONE && heap.linked_archetype(slot).is_none() {
            let archetype = self.handles.handle(header.archetype);
            let other_class = || error!(WrongType, "{archetype} is not {}", a(slot.class()));
            self.faults
                .push((None, self.handles.missing(archetype).unwrap_or_else(other_class).context("its archetype")));
            (self.pins, self.baggage().archetype) = (true, Some(archetype));
        }
        let is_orphan = |outer: crate::object::Slot<'_>| {
            state
                .baggage_of(outer.handle())
                .is_some_and(|outer| outer.original.is_some() || outer.flags & flag::SUBOBJECT != 0)
        };
        if header.flags & flag::SUBOBJECT != 0
            && let Some(outer) = heap.outer_of(slot)
        {
            if !is_orphan(outer) {
                if slot.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) {
                    return Ok(());
                }
                let gone = error!(NotFound, "{} makes no subobject `{}`", outer.class(), slot.name());
                self.faults.push((None, gone.context("it is kept as an inner object")));
            }
            (self.pins, self.baggage().flags) = (true, flag::SUBOBJECT);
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
        let Handles { heap, part, .. } = self.handles;
        let mut overrides = Vec::new();
        for path in notes.overrides {
            match part.renames.place(class, path) {
                Some(place) => overrides.push(place.path),
                None => self.baggage().overrides.push(path.to_owned()),
            }
        }
        heap.set_recorded_overrides(heap.resolve(object)?, overrides);
        for kept in notes.kept {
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
        if self.pins || !self.decoder.faults.is_empty() {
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
        if self.pins {
            self.baggage().pinned.push(trail.positions());
        }
        if self.decoder.faults.is_empty() {
            return Ok(());
        }
        // An option has a plainer way to hold nothing than a dead handle.
        let content = target.child(0).filter(|_| matches!(target.kind(), Kind::Option(_))).map(<dyn Value>::scalar);
        if matches!(content, Some(Ok(Scalar::Object(handle))) if !handle.is_alive()) {
            target.clear()?;
        }
        self.keep(trail.path(), ty, bytes, Some((trail.positions(), fingerprint(target))))
    }

    /// Keeps a value, and files the decoder's faults under it.
    #[cold]
    fn keep(&mut self, path: String, ty: Ty, bytes: &[u8], member: Option<(Vec<usize>, u64)>) -> Result<()> {
        self.faults.extend(self.decoder.faults.drain(..).map(|fault| (Some(path.clone()), fault.context(&path))));
        let value = self.freeze(ty, bytes)?;
        self.baggage().kept.push(Kept { path, ty, value, member });
        Ok(())
    }
}
