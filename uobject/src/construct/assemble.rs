//! Building one registered object, finishing a tree of them, and undoing it all after a failure.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::instancing::Copier;
use super::{InstancingGraph, Request};
use crate::class::{HookCall, ObjectInitializer};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{
    Event, Gate, Heap, Hints, ObjectFlags, OnExit, Remains, Siblings, Slot, Status, Tombstone, Writer, ignoring_panic,
};

/// How deep constructors and hooks may create objects inside one another, so that one that
/// creates its own class without end is an error and no stack overflow.
const MAX_NESTING: u32 = 64;

/// Leads the path of the innermost object whose constructor failed. Its outers do not repeat it.
const CONSTRUCTING: &str = "constructing ";

/// What a new object is a copy of.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub template: Option<Obj<Object>>,
    pub default: Obj<Object>,
}

impl Source {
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
    /// What it held before it was recycled, if there is a keeper to want that.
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
    #[inline]
    pub fn complete(mut self) -> Result<Slot<'h>> {
        let (heap, object) = (self.heap, self.object);
        let slot =
            heap.find(object).ok_or_else(|| error!(Dead, "the object was destroyed while it was being created"))?;
        let old_value = self.old_value.take();
        std::mem::forget(self);
        if let Some(value) = old_value {
            heap.keep(Remains::Replaced { object, value: *value });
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
        if self.old_value.take().is_some_and(|value| value.swap_value(self.object).is_ok()) {
            return ignoring_panic(|| heap.bury_as_it_was(self.object));
        }
        let (stock, name) = (heap.stocks.of(slot), slot.name());
        heap.discard(slot);
        if self.has_generated_name {
            heap.take_back_name(stock, name);
        }
    }
}

impl Heap {
    pub(super) fn nest<R>(&self, f: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.building.get() >= MAX_NESTING {
            return Err(error!(
                Limit,
                "constructors and hooks create objects more than {MAX_NESTING} deep; does one create its own class?"
            ));
        }
        self.building.update(|depth| depth + 1);
        let _done = OnExit(|| self.building.update(|depth| depth - 1));
        f()
    }

    /// Writes the field defaults, makes the `subobject` fields and runs the constructors.
    pub(super) fn construct_value(
        &self,
        object: Obj<Object>,
        template: Option<Obj<Object>>,
        request: &Request,
    ) -> Result<Writer> {
        self.nest(|| {
            let slot = self.resolve(object)?;
            slot.set_hint(Hints::CONSTRUCTING, true);
            let mut writer = self.construct_fields(slot, request.at);
            self.make_subobject_fields(&mut writer, request.at)?;
            let mut init = ObjectInitializer { object, template, failure: None };
            let outcome = catch_unwind(AssertUnwindSafe(|| writer.run_constructors(&mut init)));
            match (init.failure, outcome) {
                // A constructor that went on with the dead handle of a failed subobject may have
                // panicked. The failure is the cause.
                (Some(failure), _) if failure.message().starts_with(CONSTRUCTING) => Err(failure),
                (Some(failure), _) => Err(failure.context(format_args!("{CONSTRUCTING}{}", self.path_of(slot)))),
                (None, Err(panic)) => resume_unwind(panic),
                (None, Ok(())) => Ok(writer),
            }
        })
    }

    /// Constructs a registered object and its parts, and copies their properties.
    pub(super) fn assemble(
        &self,
        object: Obj<Object>,
        request: &Request,
        source: Source,
        given: Option<&InstancingGraph>,
        copies: &mut InstancingGraph,
    ) -> Result<()> {
        let mut writer = self.construct_value(object, source.template, request)?;
        let (links, from) =
            (writer.slot().links(), self.resolve(source.object()).map_err(|error| error.context("the template"))?);
        if source.template.is_some() || !self.matches_constructor(from) {
            let is_archetype = from.flags().contains(ObjectFlags::ARCHETYPE);
            let mut copier = Copier::new(self, request, copies);
            copier.add_root(source.object(), writer);
            writer = copier.run(given)?.pop().expect("a root keeps its writer");
            if is_archetype {
                self.link_copies(copies);
            }
        } else if !links.copy_config.steps().is_empty() {
            writer.copy_from(&self.read_at(source.default, request.at)?, &links.copy_config);
        }
        if let Some(configure) = self.configure_named.get().filter(|_| !request.name.is_none()) {
            configure(object, links.class, writer.value_mut());
        }
        writer.slot().set_hint(Hints::CONSTRUCTING, false);
        self.touch(writer.slot());
        Ok(())
    }

    fn link_copies(&self, copies: &InstancingGraph) {
        for (source, copy) in copies.pairs() {
            if let (Some(source), Some(copy)) = (self.find(source), self.find(copy))
                // While an object was being recycled, users' code may have made its template follow it.
                && (!copy.hints(Hints::EXTRAS) || self.check_template_cycle(copy, source).is_ok())
            {
                self.link_archetype(copy, Some(source));
            }
        }
    }

    /// Announces all that was built inside `roots`, outers first, then runs `post_init`, parts
    /// first. Gives them in that second order.
    pub(super) fn finish(
        &self,
        roots: &[Obj<Object>],
        copies: &InstancingGraph,
        is_recycled: bool,
    ) -> Result<Vec<Obj<Object>>> {
        let is_new =
            |slot: &Slot<'_>| slot.is(Status::UNANNOUNCED) && !slot.hints(Hints::CONSTRUCTING) && self.is_alive(*slot);
        let root_slots = || roots.iter().filter_map(|&root| self.find(root));
        let mut events = Vec::new();
        if self.gate_has(Gate::LISTENING) {
            let sources: ahash::AHashMap<_, _> = copies.pairs().map(|(source, copy)| (copy, source)).collect();
            for slot in root_slots().flat_map(|root| self.live_tree(root)).filter(is_new) {
                let object = slot.handle();
                let source = sources
                    .get(&object)
                    .copied()
                    .filter(|&source| self.find(source).is_some_and(|slot| !slot.hints(Hints::HIDDEN)));
                events.push(if is_recycled && roots == [object] {
                    Event::Recycled { object }
                } else {
                    Event::Created { object, source }
                });
            }
        }
        let made = root_slots().flat_map(|root| self.inner_first(root, Siblings::OldestFirst)).filter(is_new);
        let made: Vec<_> = made.inspect(|slot| slot.set_status(Status::UNANNOUNCED, false)).map(Slot::handle).collect();
        self.pin_all(&made, || {
            self.nest(|| {
                events.iter().for_each(|event| self.notify(event));
                made.iter().try_for_each(|&object| self.call_hooks(object, &mut HookCall::PostInit))
            })
        })?;
        Ok(made)
    }
}
