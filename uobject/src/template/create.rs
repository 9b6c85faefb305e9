//! The steps of `new_object`.

use std::panic::Location;

use super::assemble::{Rollback, Source, assemble, finish_in, is_copied_as_bytes};
use super::defaults::default_of;
use super::recycle::{clear_for_recycling, is_replaced_unnoticed, take_over};
use super::{InstancingGraph, lineage, resolve_outer};
use crate::change::{self, Link};
use crate::class::{Class, Creatable, ObjectType};
use crate::error::{Error, Result, a, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{
    ClassStorage, Classed, Heap, Hints, IntoName, IntoOuter, NameArgument, Naming, ObjectFlags, Package, Site, Slot,
    Status, with_heap,
};

/// Creates an object named `name` inside `outer`, as a copy of `template` or of its class's defaults.
///
/// - `Name::NONE` gives a generated name such as `Enemy_0`; a bare `None` outer is the transient package.
/// - If an object of exactly this class has the name, it is built anew in place, under the same handle.
/// - A template of a subclass creates that subclass.
///
/// The object lives while it is reachable from a root. [`ObjectBuilder`](crate::ObjectBuilder) has the other options.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let level = create_package("/Game/Level")?;
/// let boss = new_object::<Actor>(level, "Boss", None)?;
/// boss.borrow_mut().health = 500.0;
///
/// let copy = new_object(level, Name::NONE, Some(boss))?;
/// assert_eq!((copy.path().as_str(), copy.borrow().health), ("/Game/Level.Actor_0", 500.0));
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If the name is invalid or belongs to an object that cannot be recycled, the outer or template
/// is dead or mutably borrowed, the class is abstract, or a constructor fails.
#[doc(alias = "NewObject")]
#[inline(always)]
#[track_caller]
pub fn new_object<T: Creatable>(
    outer: impl IntoOuter,
    name: impl IntoName,
    template: Option<Obj<T>>,
) -> Result<Obj<T>> {
    // Both are `build`, with the options that the call lacks compiled out.
    #[inline(never)]
    fn named(
        class: &'static Class,
        outer: Option<Obj<Object>>,
        name: NameArgument<'_>,
        template: Option<Obj<Object>>,
        at: Site,
    ) -> Result<Classed> {
        let name = name.for_object()?;
        with_heap(|heap| steps(heap, &Request { template, ..Request::new(class, outer, *name, at) }, None).map(classed))
    }
    #[inline(never)]
    fn unnamed(
        class: &'static Class,
        outer: Option<Obj<Object>>,
        template: Option<Obj<Object>>,
        at: Site,
    ) -> Result<Classed> {
        with_heap(
            #[inline(always)]
            |heap| steps(heap, &Request { template, ..Request::new(class, outer, Name::NONE, at) }, None).map(classed),
        )
    }
    let (class, outer) = (T::static_class(), outer.into_outer());
    let (template, at) = (template.map(|template| template.erase()), Location::caller());
    let made = match name.as_argument() {
        NameArgument::Name(name) if name.is_none() => {
            let copy = (!std::mem::needs_drop::<T>()).then(|| copy_unnoticed(class, outer, template, at)).flatten();
            copy.map_or_else(|| unnamed(class, outer, template, at), Ok)
        }
        name => named(class, outer, name, template, at),
    };
    made.map(|made| if made.class() == class { with_type(made) } else { with_type_of_parent(made) })
}

/// What the steps come to for an anonymous object of a plain class, if nobody has to hear of it. Else it does nothing.
#[inline(never)]
fn copy_unnoticed(
    class: &'static Class,
    outer: Option<Obj<Object>>,
    template: Option<Obj<Object>>,
    at: Site,
) -> Option<Classed> {
    with_heap(
        #[inline(always)]
        |heap| {
            let storage = heap.classes.get(class).filter(|storage| !storage.is_restricted)?;
            let outer = heap.find_unless_dead(outer.unwrap_or(heap.transient_package.get()))?;
            // That rules out a collection too, so nothing is condemned.
            let status = change::unnoticed_creation(heap, storage, outer)?;
            let from = heap.find_unless_dead(template.unwrap_or(storage.default_object.get()))?;
            // Else the copy needs its references redirected, or a link to its prefab.
            (from.hints(Hints::SELFLESS) && !from.has_flag(ObjectFlags::ARCHETYPE)).then_some(())?;
            let slot = heap.register_copy(storage, outer, status, from)?;
            slot.note_site(at);
            slot.classed()
        },
    )
}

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
    pub at: Site,
}

impl Request {
    #[inline]
    pub fn new(class: &'static Class, outer: Option<Obj<Object>>, name: Name, at: Site) -> Self {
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

#[inline(always)]
fn resolve_template<'h>(heap: &'h Heap, wanted: &'static Class, template: Obj<Object>) -> Result<Slot<'h>> {
    #[cold]
    fn misfit(heap: &Heap, wanted: &'static Class, template: Obj<Object>) -> Error {
        match heap.resolve(template) {
            Ok(slot) => error!(WrongType, "the template {} is {}, not {}", slot.path(), a(slot.class()), a(wanted)),
            Err(error) => error.context("the template"),
        }
    }
    match heap.find(template) {
        Some(slot) if slot.class().derives_from(wanted) => Ok(slot),
        _ => Err(misfit(heap, wanted, template)),
    }
}

pub(super) fn check_creatable(
    heap: &Heap,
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
    let acting = outer.filter(|_| flags.contains(ObjectFlags::OWNED)).map(|outer| heap.resolve(outer)).transpose()?;
    match (class.creator(), acting) {
        (Some(creator), Some(acting)) if acting.class().derives_from(creator) => Ok(()),
        (Some(creator), _) => Err(error!(NotAllowed, "only {} can create {}", a(creator), a(class))),
        (None, Some(_)) => Err(error!(NotAllowed, "the class {class} has no creator")),
        (None, None) => Ok(()),
    }
}

#[inline(always)]
fn classed(slot: Slot<'_>) -> Classed {
    slot.classed().expect("a new object has a slot")
}

#[inline(always)]
fn with_type<T: ObjectType + ?Sized>(object: Classed) -> Obj<T> {
    object.typed().expect("an object is of the requested class or a subclass")
}

/// Apart, so that each call of `new_object` has only one comparison.
#[inline(never)]
fn with_type_of_parent<T: ObjectType + ?Sized>(object: Classed) -> Obj<T> {
    with_type(object)
}

/// For a slot that is a `T`.
#[inline]
pub(super) fn typed<T: ObjectType + ?Sized>(slot: Slot<'_>) -> Obj<T> {
    with_type(classed(slot))
}

/// Creates or recycles an object, and runs its `post_init`.
#[inline]
pub(crate) fn create_object(request: &Request) -> Result<Obj<Object>> {
    with_heap(|heap| build(heap, request, None).map(Slot::handle))
}

/// The same, with its slot.
#[inline(never)]
pub(super) fn build<'h>(heap: &'h Heap, request: &Request, graph: Option<&mut InstancingGraph>) -> Result<Slot<'h>> {
    steps(heap, request, graph)
}

#[inline(always)]
fn steps<'h>(heap: &'h Heap, request: &Request, graph: Option<&mut InstancingGraph>) -> Result<Slot<'h>> {
    let (storage, from) = match request.template {
        Some(template) => {
            let template = resolve_template(heap, request.class, template)?;
            (heap.classes.of(template), Some(template))
        }
        None => {
            let storage = heap.storage(request.class)?;
            (storage, heap.find(storage.default_object.get()))
        }
    };
    if storage.is_restricted || request.flags.contains(ObjectFlags::OWNED) {
        std::hint::cold_path();
        check_creatable(heap, storage.links.class, request.outer, request.flags)?;
    }
    let Some(mut from) = from else { return prepare_and_build(heap, storage, *request, graph) };
    let Some(mut outer) = heap.find(request.outer.unwrap_or(heap.transient_package.get())) else {
        return prepare_and_build(heap, storage, *request, graph);
    };
    let mut existing = if request.name.is_none() { None } else { heap.find_named(Some(outer), request.name) };
    if existing.is_some_and(|part| part.is(Status::PART)) {
        let source = from.handle();
        change::free_name(heap, outer, request.name)?;
        (outer, from) = (resolve_outer(heap, request.outer)?, heap.resolve(source)?);
        existing = heap.find_named(Some(outer), request.name);
    }
    let is_copied = graph.is_none() && is_copied_as_bytes(heap, request, from);
    match existing {
        None if is_copied => {
            let slot = register(heap, request, storage, outer)?;
            copy_bytes(heap, slot, from);
            if change::is_creation_watched(heap, slot, storage) {
                return announce_copy(heap, slot, request.name.is_none(), Source::of(storage, from));
            }
            slot.set_status(Status::UNANNOUNCED, false);
            Ok(slot)
        }
        Some(old) if is_copied && is_replaced_unnoticed(heap, storage, old, request, from) => {
            old.drop_value();
            take_over(heap, old, outer, request);
            copy_bytes(heap, old, from);
            Ok(old)
        }
        _ if from.is_borrowed_mutably() => Err(from.borrow_conflict()),
        _ if request.template.is_some() && heap.find(storage.default_object.get()).is_none() => {
            prepare_and_build(heap, storage, *request, graph)
        }
        None => {
            let slot = register(heap, request, storage, outer)?;
            let rollback = Rollback::new(heap, slot.handle(), request.name.is_none());
            fill(heap, slot, rollback, request, (Source::of(storage, from), from), graph)
        }
        Some(old) => recycle(heap, old, *request, Source::of(storage, from), graph),
    }
}

/// Makes what is missing, or says why it is. That may run users' code, so the steps then start again.
#[cold]
fn prepare_and_build<'h>(
    heap: &'h Heap,
    storage: &ClassStorage,
    request: Request,
    graph: Option<&mut InstancingGraph>,
) -> Result<Slot<'h>> {
    default_of(heap, storage)?;
    resolve_outer(heap, request.outer)?;
    heap.resolve(storage.default_object.get())?;
    build(heap, &request, graph)
}

/// No code of users' runs, so nothing can fail halfway.
#[inline(always)]
fn copy_bytes(heap: &Heap, slot: Slot<'_>, from: Slot<'_>) {
    slot.copy_plain_value(from);
    if from.has_flag(ObjectFlags::ARCHETYPE) {
        std::hint::cold_path();
        lineage::set_link(heap, slot, Some(Link { template: from.handle(), whole: slot.handle() }));
    }
}

#[cold]
fn announce_copy<'h>(heap: &'h Heap, slot: Slot<'h>, has_generated_name: bool, source: Source) -> Result<Slot<'h>> {
    announce(heap, slot, Rollback::new(heap, slot.handle(), has_generated_name), source.template, None)
}

#[inline(never)]
fn recycle<'h>(
    heap: &'h Heap,
    existing: Slot<'h>,
    request: Request,
    source: Source,
    graph: Option<&mut InstancingGraph>,
) -> Result<Slot<'h>> {
    let object = existing.handle();
    let recycle = || {
        // Users' code may have run.
        let (existing, from) = (heap.resolve(object)?, heap.resolve(source.object())?);
        let rollback = clear_for_recycling(heap, existing, from.class(), &request, source)?;
        let slot = heap.resolve(rollback.object())?;
        fill(heap, slot, rollback, &request, (source, from), graph)
    };
    // Those that follow the old value must not see the object until it has the new one.
    if existing.hints(Hints::EXTRAS) {
        let recycle = || recycle().inspect(|&slot| lineage::watch_subobjects(slot)).map(Slot::handle);
        change::in_own_phase(|| super::hold(Default::default(), recycle).0).and_then(|object| heap.resolve(object))
    } else {
        recycle()
    }
}

#[inline(always)]
fn fill<'h>(
    heap: &'h Heap,
    slot: Slot<'h>,
    rollback: Rollback<'h>,
    request: &Request,
    (source, from): (Source, Slot<'h>),
    graph: Option<&mut InstancingGraph>,
) -> Result<Slot<'h>> {
    let copies = assemble(heap, slot, request, (source, from), graph.as_deref())?;
    announce(heap, slot, rollback, source.template, copies.as_deref())?;
    // The caller's graph learns only of a build that succeeds.
    if let Some((graph, copies)) = graph.zip(copies) {
        graph.absorb(*copies);
    }
    Ok(slot)
}

/// Takes the slot and the name.
#[inline(always)]
fn register<'h>(heap: &'h Heap, request: &Request, storage: &ClassStorage, outer: Slot<'_>) -> Result<Slot<'h>> {
    let slot = heap.register(storage, Some(outer), request.naming(), request.flags)?;
    settle_in(heap, slot, outer, request);
    if request.flags.contains(ObjectFlags::COUNTED) {
        heap.add_count(slot);
    }
    if request.flags.contains(ObjectFlags::OWNED) {
        outer.set_status(Status::OWNS, true);
        // The collector looks no further at a slot without this hint.
        outer.set_hint(Hints::EXTRAS, true);
    }
    Ok(slot)
}

/// What a new object gets for its place, its thread and its flags.
#[inline(always)]
pub(super) fn settle_in(heap: &Heap, slot: Slot<'_>, outer: Slot<'_>, request: &Request) {
    slot.note_site(request.at);
    if request.is_saved_name && outer.is(Status::FRESH) {
        return change::will_load(heap, slot);
    }
    change::will_create(heap, slot, outer, !request.name.is_none());
    if heap.is_off_game_thread() {
        heap.barrier.note_async(slot);
    }
    if request.flags.contains(ObjectFlags::STANDALONE) {
        heap.note_kept(slot);
    }
}

#[inline(always)]
fn announce<'h>(
    heap: &'h Heap,
    slot: Slot<'h>,
    rollback: Rollback<'h>,
    template: Option<Obj<Object>>,
    copies: Option<&InstancingGraph>,
) -> Result<Slot<'h>> {
    if slot.still_has(rollback.object()) {
        finish_in(heap, slot, template, copies, rollback.is_recycled)?;
    }
    rollback.complete_in(slot)
}
