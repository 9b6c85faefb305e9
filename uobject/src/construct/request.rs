//! The steps of `new_object`, and the short way through them for a class that needs no more.

use std::panic::Location;

use super::InstancingGraph;
use super::assemble::{Rollback, Source};
use crate::class::{Class, ObjectType};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{Event, Gate, Heap, Hints, Naming, ObjectFlags, Package, Slot, Status, Stock};
use crate::reflect::{Contents, Tracer};

/// All that `new_object` can be told.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub class: &'static Class,
    /// None stands for the transient package.
    pub outer: Option<Obj<Object>>,
    /// Valid for an object, or `Name::NONE`.
    pub name: Name,
    pub template: Option<Obj<Object>>,
    /// With `COUNTED`, the object starts with a count that the caller must adopt. With `OWNED`, the
    /// caller acts for the outer, which must be the class's creator.
    pub flags: ObjectFlags,
    pub fail_if_exists: bool,
    pub transients_from_defaults: bool,
    /// The name comes from a file: see [`Naming::Saved`].
    pub is_saved_name: bool,
    pub at: &'static Location<'static>,
}

impl Request {
    #[inline]
    pub fn new(class: &'static Class, outer: Option<Obj<Object>>, name: Name, at: &'static Location<'static>) -> Self {
        Self {
            class,
            outer,
            name,
            template: None,
            flags: ObjectFlags::empty(),
            fail_if_exists: false,
            transients_from_defaults: false,
            is_saved_name: false,
            at,
        }
    }

    #[inline]
    fn naming(&self) -> Naming {
        match self.name {
            name if name.is_none() => Naming::Generated,
            name if self.is_saved_name => Naming::Saved(name),
            name => Naming::Given(name),
        }
    }
}

impl Heap {
    /// The request's class must be a `T`.
    #[inline]
    pub(super) fn create_typed<T: ObjectType + ?Sized>(
        &self,
        request: &Request,
        graph: Option<&mut InstancingGraph>,
    ) -> Result<Obj<T>> {
        let slot = self.create(request, graph)?;
        Ok(slot.typed().expect("an object is of the requested class or a subclass"))
    }

    /// Creates or recycles an object, runs its `post_init`, and gives its slot.
    pub fn create(&self, request: &Request, graph: Option<&mut InstancingGraph>) -> Result<Slot<'_>> {
        let class = match request.template {
            Some(template) => self.class_of_template(request.class, template)?,
            None => request.class,
        };
        let stock = self.stock(class)?;
        if stock.is_restricted || request.flags.contains(ObjectFlags::OWNED) {
            self.check_creatable(class, request.outer, request.flags)?;
        }
        // Both may run users' code the first time, so the other handles are resolved after them.
        let default = self.default_object(stock)?.handle();
        let outer = self.resolve_outer(request.outer)?;
        let source = Source { template: request.template.filter(|&template| template != default), default };

        let existing = if request.name.is_none() { None } else { self.find_named(Some(outer), request.name) };
        if existing.is_none()
            && graph.is_none()
            && stock.links.is_simple
            && let Some(slot) = self.create_simply(request, stock, outer, source)?
        {
            return Ok(slot);
        }
        self.create_fully(request, stock, (outer, existing), source, graph)
    }

    #[inline]
    fn class_of_template(&self, wanted: &'static Class, template: Obj<Object>) -> Result<&'static Class> {
        let slot = self.resolve(template).map_err(|error| error.context("the template"))?;
        if !slot.class().derives_from(wanted) {
            return Err(error!(WrongType, "the template {} is a {}, not a {wanted}", self.path_of(slot), slot.class()));
        }
        Ok(slot.class())
    }

    pub(super) fn check_creatable(
        &self,
        class: &'static Class,
        outer: Option<Obj<Object>>,
        flags: ObjectFlags,
    ) -> Result<()> {
        if class.is_abstract() {
            return Err(error!(NotAllowed, "the class {class} is abstract; create one of its subclasses"));
        }
        if class.is_a::<Package>() {
            return Err(error!(NotAllowed, "a {class} has no outer; make it with `create_package`"));
        }
        let acting =
            outer.filter(|_| flags.contains(ObjectFlags::OWNED)).map(|outer| self.resolve(outer)).transpose()?;
        match (class.creator(), acting) {
            (Some(creator), Some(acting)) if acting.class().derives_from(creator) => Ok(()),
            (Some(creator), _) => Err(error!(NotAllowed, "only a {creator} can create a {class}")),
            (None, Some(_)) => Err(error!(NotAllowed, "the class {class} has no creator")),
            (None, None) => Ok(()),
        }
    }

    /// Takes the slot and the name.
    #[inline]
    fn register_request(&self, request: &Request, stock: &Stock, outer: Slot<'_>) -> Result<Slot<'_>> {
        let slot = self.register(stock, Some(outer), request.naming(), request.flags | self.thread_flags())?;
        self.note_site(slot, request.at);
        if request.flags.contains(ObjectFlags::COUNTED) {
            self.add_count(slot);
        }
        if request.flags.contains(ObjectFlags::OWNED) {
            self.note_creator(outer);
        }
        Ok(slot)
    }

    /// For a class without hooks or parts. Gives `None`, having done nothing, if this object needs more.
    #[inline]
    fn create_simply(
        &self,
        request: &Request,
        stock: &Stock,
        outer: Slot<'_>,
        source: Source,
    ) -> Result<Option<Slot<'_>>> {
        let links = stock.links;
        if request.transients_from_defaults || (self.configure_named.get().is_some() && !request.name.is_none()) {
            return Ok(None);
        }
        let from = self.resolve(source.object())?;
        let plan = if source.template.is_none() && self.is_clean(from) {
            &links.copy_config
        } else if from.flags().contains(ObjectFlags::ARCHETYPE) || self.may_refer_to_itself(from) {
            return Ok(None);
        } else {
            &links.copy_all
        };
        let reader = if plan.steps().is_empty() { None } else { Some(self.read_at(from.handle(), request.at)?) };

        let slot = self.register_request(request, stock, outer)?;
        let object = slot.handle();
        let rollback = Rollback::new(self, object, request.name.is_none());
        slot.set_hint(Hints::CONSTRUCTING, true);
        let mut writer = self.construct_fields(slot, request.at);
        if let Some(reader) = &reader {
            writer.copy_from(reader, plan);
        }
        slot.set_hint(Hints::CONSTRUCTING, false);
        slot.set_status(Status::UNANNOUNCED, false);
        drop((writer, reader));
        if self.gate_has(Gate::LISTENING) {
            self.pin(object, || self.notify(&Event::Created { object, source: source.template }));
        }
        rollback.complete().map(Some)
    }

    /// A copy of such an object must refer to the copy instead.
    #[inline]
    fn may_refer_to_itself(&self, slot: Slot<'_>) -> bool {
        if slot.links().contents.intersects(Contents::WEAK | Contents::SOFT) {
            return true;
        }
        let mut tracer = Tracer { found: self.scratch.take(), wanted: Contents::TRACED };
        slot.trace(&mut tracer);
        let is_found = tracer.found.contains(&slot.handle());
        tracer.found.clear();
        self.scratch.set(tracer.found);
        is_found
    }

    #[inline(never)]
    fn create_fully(
        &self,
        request: &Request,
        stock: &Stock,
        (outer, existing): (Slot<'_>, Option<Slot<'_>>),
        source: Source,
        graph: Option<&mut InstancingGraph>,
    ) -> Result<Slot<'_>> {
        let from = self.resolve(source.object())?;
        if from.is_borrowed_mutably() {
            return Err(self.borrow_conflict(from));
        }
        let rollback = match existing {
            Some(existing) => self.clear_for_recycling(existing, stock.links.class, request, source)?,
            None => Rollback::new(self, self.register_request(request, stock, outer)?.handle(), request.name.is_none()),
        };
        let object = rollback.object();
        // The caller's graph learns only of a build that succeeds.
        let mut copies = InstancingGraph::new();
        self.assemble(object, request, source, graph.as_deref(), &mut copies)?;
        self.finish(&[object], &copies, existing.is_some())?;
        let slot = rollback.complete()?;
        if let Some(graph) = graph {
            graph.absorb(copies);
        }
        Ok(slot)
    }
}
