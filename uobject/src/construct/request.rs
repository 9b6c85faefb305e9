//! The steps of `new_object`.

use std::panic::Location;

use super::InstancingGraph;
use super::assemble::{Rollback, Source};
use crate::class::{Class, ObjectType};
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{Heap, Naming, ObjectFlags, Package, Slot, Stock};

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
    #[inline(never)]
    pub fn create(&self, request: &Request, graph: Option<&mut InstancingGraph>) -> Result<Slot<'_>> {
        match self.find_shortcut(request).filter(|_| graph.is_none()) {
            Some(shortcut) => self.create_by_shortcut(request, shortcut),
            None => self.create_fully(request, graph),
        }
    }

    #[inline]
    fn class_of_template(&self, wanted: &'static Class, template: Obj<Object>) -> Result<&'static Class> {
        let slot = self.resolve(template).map_err(|error| error.context("the template"))?;
        if !slot.class().derives_from(wanted) {
            return Err(error!(
                WrongType,
                "the template {} is {}, not {}",
                self.path_of(slot),
                a(slot.class()),
                a(wanted)
            ));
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
            (Some(creator), _) => Err(error!(NotAllowed, "only {} can create {}", a(creator), a(class))),
            (None, Some(_)) => Err(error!(NotAllowed, "the class {class} has no creator")),
            (None, None) => Ok(()),
        }
    }

    /// Takes the slot and the name.
    #[inline(always)]
    pub(super) fn register_request(&self, request: &Request, stock: &Stock, outer: Slot<'_>) -> Result<Slot<'_>> {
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

    #[inline(never)]
    fn create_fully(&self, request: &Request, graph: Option<&mut InstancingGraph>) -> Result<Slot<'_>> {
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
