//! Building one registered object, finishing a tree of them, and undoing it all after a failure.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::align::note_unaligned;
use super::defaults::{configure_named, matches_constructor};
use super::follow::settle;
use super::initializer::make_subobject_fields;
use super::instancing::Copier;
use super::recycle::bury_as_it_was;
use super::{InstancingGraph, Request, lineage};
use crate::change::{self, Link, nest};
use crate::class::{HookCall, HookSet, ObjectInitializer};
use crate::error::{Error, ErrorKind, Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{
    ClassStorage, Heap, Hints, ObjectFlags, Reader, Siblings, Site, Slot, Status, Tombstone, Writer, ignoring_panic,
};
use crate::reflect::{Contents, Tracer};

/// What a new object is a copy of.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub template: Option<Obj<Object>>,
    pub default: Obj<Object>,
}

impl Source {
    #[inline]
    pub fn of(storage: &ClassStorage, from: Slot<'_>) -> Source {
        let default = storage.default_object.get();
        Source { template: Some(from.handle()).filter(|&template| template != default), default }
    }

    #[inline]
    pub fn object(self) -> Obj<Object> {
        self.template.unwrap_or(self.default)
    }
}

/// Destroys an object with all inside it, unless its build completes.
pub(super) struct Rollback<'h> {
    heap: &'h Heap,
    object: Obj<Object>,
    has_generated_name: bool,
    pub is_recycled: bool,
    /// What it held before it was recycled, if a journal wants that.
    pub old_value: Option<Box<Tombstone>>,
}

impl<'h> Rollback<'h> {
    #[inline]
    pub fn new(heap: &'h Heap, object: Obj<Object>, has_generated_name: bool) -> Self {
        Self { heap, object, has_generated_name, is_recycled: false, old_value: None }
    }

    pub fn object(&self) -> Obj<Object> {
        self.object
    }

    /// Keeps the object, unless code that ran while it was built has destroyed it.
    pub fn complete(self) -> Result<Slot<'h>> {
        let slot = self.heap.slot(self.object.index());
        self.complete_in(slot)
    }

    /// The same, given its slot.
    #[inline(always)]
    pub fn complete_in(mut self, slot: Slot<'h>) -> Result<Slot<'h>> {
        #[cold]
        fn destroyed() -> Error {
            error!(Dead, "the object was destroyed while it was being created")
        }
        let (heap, object) = (self.heap, self.object);
        if !slot.still_has(object) {
            return Err(destroyed());
        }
        let old_value = self.old_value.take();
        std::mem::forget(self);
        if let Some(value) = old_value {
            change::note_recycling(heap, object, *value);
        }
        Ok(slot)
    }
}

impl Drop for Rollback<'_> {
    #[cold]
    fn drop(&mut self) {
        let heap = self.heap;
        let unfinished = || heap.buried(self.object).ok().filter(|slot| slot.is(Status::UNANNOUNCED));
        let Some(slot) = heap.find(self.object).or_else(unfinished) else { return };
        slot.set_hint(Hints::CONSTRUCTING, false);
        if self.is_recycled {
            // Listeners know it from before, but its new value may never have been complete.
            slot.set_status(Status::BEGUN, slot.is(Status::UNANNOUNCED));
            slot.set_status(Status::UNANNOUNCED, false);
        }
        if self.old_value.take().is_some_and(|value| value.swap_value(heap, self.object).is_ok()) {
            return ignoring_panic(|| bury_as_it_was(heap, self.object));
        }
        let (storage, name) = (heap.classes.of(slot), slot.present_name());
        match self.is_recycled && slot.is_alive() {
            // It may have instances from before.
            true => change::destroy_for_good(heap, slot),
            false => heap.discard(slot),
        }
        if self.has_generated_name {
            heap.names.take_back(storage, name);
        }
    }
}

/// Writes the field defaults, makes the `subobject` fields and runs the constructors.
pub(super) fn construct_value(
    heap: &Heap,
    object: Obj<Object>,
    template: Option<Obj<Object>>,
    request: &Request,
) -> Result<Writer> {
    construct_in(heap, heap.resolve(object)?, template, request.at)
}

#[inline(always)]
fn construct_in(heap: &Heap, slot: Slot<'_>, template: Option<Obj<Object>>, at: Site) -> Result<Writer> {
    nest(
        heap,
        #[inline(always)]
        || {
            slot.set_hint(Hints::CONSTRUCTING, true);
            let (writer, links) = (Writer::construct(slot, at), slot.links());
            match links.needs_more_than_field_defaults || links.may_override(HookSet::CONSTRUCT) {
                true => run_constructors(heap, writer, template, at),
                false => Ok(writer),
            }
        },
    )
}

#[inline(never)]
fn run_constructors(heap: &Heap, mut writer: Writer, template: Option<Obj<Object>>, at: Site) -> Result<Writer> {
    let (object, links) = (writer.slot().handle(), writer.slot().links());
    if links.version.is_some() {
        super::reshape::give_defaults(heap, &mut writer);
    }
    if !links.subobject_fields.is_empty() {
        writer = make_subobject_fields(heap, writer, at)?;
    }
    let mut init = ObjectInitializer { object, template, failure: None, has_failed_part: false };
    let outcome = catch_unwind(AssertUnwindSafe(|| writer.run_constructors(&mut init)));
    links.note_run(HookSet::CONSTRUCT);
    match (init.failure, outcome) {
        // A constructor that went on with the dead handle of a failed subobject may have panicked. The failure is the cause.
        (Some(failure), _) if init.has_failed_part || failure.kind() == ErrorKind::Limit => Err(failure),
        (Some(failure), _) => Err(failure.context(format_args!("constructing {}", writer.slot().path()))),
        (None, Err(panic)) => resume_unwind(panic),
        (None, Ok(())) => Ok(writer),
    }
}

/// Whether a copy of this object must refer to the copy instead. In doubt, it says yes.
#[inline(always)]
fn may_refer_to_itself(slot: Slot<'_>) -> bool {
    #[cold]
    #[inline(never)]
    fn search(slot: Slot<'_>) -> bool {
        let mut tracer = Tracer::new(Contents::HANDLES);
        // A hand-written `Value` may do anything while it is traced.
        let is_found = slot.links().contents.contains(Contents::SOFT)
            || slot.peek(|value| value.raw_trace(&mut tracer)).is_none()
            || !slot.is_alive()
            || tracer.found.contains(&slot.handle());
        slot.set_hint(Hints::SELFLESS, !is_found);
        is_found
    }
    !slot.hints(Hints::SELFLESS) && search(slot)
}

/// Whether a copy of the bytes of `from` is all that [`assemble`] would come to.
#[inline(always)]
pub(super) fn is_copied_as_bytes(heap: &Heap, request: &Request, from: Slot<'_>) -> bool {
    let links = from.links();
    links.is_plain
        && !request.transients_from_defaults
        && (request.name.is_none() || configure_named(heap, links).is_none())
        && !may_refer_to_itself(from)
        && from.is_readable()
}

/// Constructs a registered object and its parts, and copies their properties from `source`. Gives which copy stands
/// for which original, if there are parts or `given` asks.
#[inline(always)]
pub(super) fn assemble(
    heap: &Heap,
    slot: Slot<'_>,
    request: &Request,
    (source, from): (Source, Slot<'_>),
    given: Option<&InstancingGraph>,
) -> Result<Option<Box<InstancingGraph>>> {
    let mut writer = construct_in(heap, slot, source.template, request.at)?;
    let (links, mut copies) = (slot.links(), None);
    let is_as_constructed =
        source.template.is_none() && from.matches(source.default) && matches_constructor(heap, from);
    if !is_as_constructed || !links.copy_config.steps().is_empty() {
        (writer, copies) = copy_properties(heap, writer, *request, source, given, is_as_constructed)?;
    }
    slot.set_hint(Hints::CONSTRUCTING, false);
    heap.barrier.touch(slot);
    drop(writer);
    Ok(copies)
}

#[inline(never)]
fn copy_properties(
    heap: &Heap,
    mut writer: Writer,
    request: Request,
    source: Source,
    given: Option<&InstancingGraph>,
    is_as_constructed: bool,
) -> Result<(Writer, Option<Box<InstancingGraph>>)> {
    let (object, links, request) = (writer.slot().handle(), writer.slot().links(), &request);
    let mut copies = None;
    let from = heap.resolve(source.object()).map_err(|error| error.context("the template"))?;
    let is_archetype = from.has_flag(ObjectFlags::ARCHETYPE);
    let has_parts = links.contents.contains(Contents::INSTANCED) || writer.slot().has_inner_objects();
    if is_as_constructed {
        writer.copy_from(&Reader::within(heap, source.default, request.at)?, &links.copy_config);
    } else if has_parts || given.is_some() || request.transients_from_defaults || may_refer_to_itself(from) {
        let copies = &mut **copies.insert(Box::new(InstancingGraph::new()));
        let mut copier = Copier::new(heap, request, copies);
        copier.add_root(source.object(), writer);
        writer = copier.run(given)?.pop().expect("a root keeps its writer");
        // What a class default object's constructor makes is found by its name.
        let is_followed = |&(original, _): &(Obj<Object>, _)| {
            is_archetype
                || (source.template.is_none()
                    && !original.flags().intersects(ObjectFlags::CLASS_DEFAULT_OBJECT | ObjectFlags::DEFAULT_SUBOBJECT))
        };
        for pair @ (original, copy) in copies.pairs() {
            let default_part = || {
                lineage::link_of(heap, heap.find(original)?)
                    .map(|link| link.template)
                    .filter(|&part| heap.find(part).is_some_and(Slot::is_built_in))
            };
            is_followed(&pair)
                .then_some(original)
                .or_else(default_part)
                .inspect(|&template| link(heap, copy, template, object));
        }
    } else {
        writer.copy_from(&Reader::within(heap, source.object(), request.at)?, &links.copy_all);
        if is_archetype {
            link(heap, object, source.object(), object);
        }
    }
    if let Some(configure) = (!request.name.is_none()).then(|| configure_named(heap, links)).flatten() {
        configure(object, links.class, writer.value_mut());
    }
    Ok((writer, copies))
}

fn link(heap: &Heap, copy: Obj<Object>, template: Obj<Object>, whole: Obj<Object>) {
    if let Some(copy) = heap.find(copy).filter(|&it| template.is_alive() && lineage::may_follow(heap, it, template)) {
        // It may be an older object that a recycling has taken for a part.
        if copy.hints(Hints::EXTRAS) {
            super::place::update(heap, copy.handle(), |state| state.awaited = None);
        }
        change::note_link(heap, copy, lineage::link_of(heap, copy));
        lineage::set_link(heap, copy, Some(Link { template, whole }));
    }
}

/// Announces an object that was built from `template`, with all that was built inside it, and runs their `post_init`.
pub(super) fn finish(
    heap: &Heap,
    root: Obj<Object>,
    template: Option<Obj<Object>>,
    copies: Option<&InstancingGraph>,
    is_recycled: bool,
) -> Result<()> {
    heap.find(root).map_or(Ok(()), |slot| finish_in(heap, slot, template, copies, is_recycled))
}

/// The same, given the slot of a live object.
#[inline(always)]
pub(super) fn finish_in(
    heap: &Heap,
    slot: Slot<'_>,
    template: Option<Obj<Object>>,
    copies: Option<&InstancingGraph>,
    is_recycled: bool,
) -> Result<()> {
    #[inline(never)]
    fn with_parts(
        heap: &Heap,
        root: Obj<Object>,
        template: Option<Obj<Object>>,
        copies: Option<&InstancingGraph>,
        is_recycled: bool,
    ) -> Result<()> {
        finish_trees(heap, &[root], copies, is_recycled)?;
        // A template that is no archetype may have had to number its copies of the default object's parts.
        if template.and_then(|template| heap.find(template)).is_some_and(|it| !it.has_flag(ObjectFlags::ARCHETYPE)) {
            note_unaligned(heap, root);
            settle(heap, false);
        }
        Ok(())
    }
    let root = slot.handle();
    if slot.has_inner_objects() {
        return with_parts(heap, root, template, copies, is_recycled);
    }
    slot.set_status(Status::UNANNOUNCED, false);
    if change::is_creation_watched(heap, slot, heap.classes.of(slot)) {
        return tell(heap, &[(root, template)], &[root], is_recycled.then_some(root));
    }
    match slot.links().hooks.is_empty() {
        true => Ok(()),
        false => heap.barrier.pin(
            &[root],
            #[inline(always)]
            || {
                nest(
                    heap,
                    #[inline(always)]
                    || slot.call_hooks(&mut HookCall::PostInit),
                )
            },
        ),
    }
}

/// The same for several. Gives all that was built, parts first.
pub(super) fn finish_trees(
    heap: &Heap,
    roots: &[Obj<Object>],
    copies: Option<&InstancingGraph>,
    is_recycled: bool,
) -> Result<Vec<Obj<Object>>> {
    let is_new = |slot: &Slot<'_>| slot.is(Status::UNANNOUNCED) && !slot.hints(Hints::CONSTRUCTING) && slot.is_alive();
    let root_slots = || roots.iter().filter_map(|&root| heap.find(root));
    let watched = root_slots()
        .flat_map(Slot::live_tree)
        .filter(|slot| is_new(slot) && change::is_creation_watched(heap, *slot, heap.classes.of(*slot)));
    let mut watched: Vec<_> = watched.map(|slot| (slot.handle(), None)).collect();
    if let Some(copies) = copies.filter(|_| !watched.is_empty()) {
        let is_template = |original| heap.find(original).is_some_and(|slot| !slot.hints(Hints::HIDDEN));
        let sources: ahash::AHashMap<_, _> = copies.pairs().map(|(original, copy)| (copy, original)).collect();
        watched.iter_mut().for_each(|(object, source)| {
            *source = sources.get(object).copied().filter(|&original| is_template(original))
        });
    }
    let made = root_slots().flat_map(|root| root.inner_first(Siblings::OldestFirst)).filter(is_new);
    let made: Vec<_> = made.inspect(|slot| slot.set_status(Status::UNANNOUNCED, false)).map(Slot::handle).collect();
    tell(heap, &watched, &made, roots.first().copied().filter(|_| is_recycled))?;
    Ok(made)
}

#[inline(never)]
fn tell(
    heap: &Heap,
    watched: &[(Obj<Object>, Option<Obj<Object>>)],
    made: &[Obj<Object>],
    recycled: Option<Obj<Object>>,
) -> Result<()> {
    heap.barrier.pin(made, || {
        if !watched.is_empty() {
            change::created(heap, watched, recycled)?;
        }
        nest(heap, || made.iter().try_for_each(|&object| heap.call_hooks(object, &mut HookCall::PostInit)))
    })
}
