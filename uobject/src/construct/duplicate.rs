//! Copying objects with all that is inside them.

use std::collections::VecDeque;
use std::panic::Location;

use ahash::AHashSet;

use super::assemble::Rollback;
use super::instancing::Copier;
use super::{InstancingGraph, Request};
use crate::class::{HookCall, ObjectType, UClass};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::object::{Heap, Hints, IntoName, IntoOuter, Naming, ObjectFlags, Slot, Status, with_heap};

/// Copies `source` with all its inner objects, and gives the copy `name` inside `outer`.
///
/// References of every kind among the copied objects lead to the copies; those that lead outside
/// are kept. Transient properties are reset. Then `post_init` and `post_duplicate` run on each. To
/// duplicate a package, pass `None` and a path.
///
/// # Errors
/// If the name is invalid or taken, one of the objects is mutably borrowed or belongs to a creator,
/// or a constructor fails. Nothing is left behind.
#[doc(alias = "DuplicateObject")]
#[track_caller]
pub fn duplicate_object<T: ObjectType + ?Sized>(
    source: Obj<T>,
    outer: impl IntoOuter,
    name: impl IntoName,
) -> Result<Obj<T>> {
    let (outer, at) = (outer.into_outer(), Location::caller());
    with_heap(|heap| {
        let is_package = heap.outer_of(heap.resolve(source.erase())?).is_none();
        let (outer, name) = match is_package && outer.is_none() {
            true => (None, name.as_argument().for_package()?),
            false => (Some(heap.resolve_outer(outer)?.handle()), name.as_argument().for_object()?),
        };
        let copies = heap.duplicate(&[(source.erase(), name)], outer, at)?;
        Ok(copies.get(source).unwrap_or_default())
    })
}

/// Duplicates several objects as a group, so that references between them lead to the copies too.
///
/// Each copy keeps its original's name if that is free in `outer`, and else gets a generated one.
/// One that lies inside another of the group is copied as part of that. The result is in the
/// order of `sources`.
///
/// # Errors
/// As for [`duplicate_object`].
#[track_caller]
pub fn duplicate_objects<T: ObjectType + ?Sized>(sources: &[Obj<T>], outer: impl IntoOuter) -> Result<Vec<Obj<T>>> {
    let (outer, at) = (outer.into_outer(), Location::caller());
    with_heap(|heap| {
        let outer = heap.resolve_outer(outer)?;
        let slots = sources.iter().map(|source| heap.resolve(source.erase())).collect::<Result<Vec<_>>>()?;
        let mut covered = AHashSet::new();
        for &slot in &slots {
            let inside: Vec<_> =
                heap.outer_first(slot, |inner| !covered.contains(&inner.index())).skip(1).map(Slot::index).collect();
            covered.extend(inside);
        }
        let (mut names, mut roots) = (AHashSet::new(), Vec::new());
        for slot in slots.into_iter().filter(|slot| covered.insert(slot.index())) {
            let is_free = heap.find_named(Some(outer), slot.name()).is_none() && names.insert(slot.name());
            roots.push((slot.handle(), if is_free { slot.name() } else { Name::NONE }));
        }
        // Those that keep their names go first, so that no generated name takes one.
        roots.sort_by_key(|(_, name)| name.is_none());
        let copies = heap.duplicate(&roots, Some(outer.handle()), at)?;
        Ok(sources.iter().map(|&source| copies.get(source).unwrap_or_default()).collect())
    })
}

impl Heap {
    /// No outer makes a package.
    fn duplicate(
        &self,
        roots: &[(Obj<Object>, Name)],
        outer: Option<Obj<Object>>,
        at: &'static Location<'static>,
    ) -> Result<InstancingGraph> {
        // Listed first, since the copies may be going inside the originals.
        let mut inner = Vec::new();
        for &(original, _) in roots {
            inner.extend(self.live_tree(self.resolve(original)?).skip(1).map(Slot::handle));
        }
        let (request, mut copies) =
            (Request::new(Object::static_class(), outer, Name::NONE, at), InstancingGraph::new());
        // Newest first, so that a failure gives back every generated name.
        let mut rollbacks = VecDeque::new();
        let mut copier = Copier::new(self, &request, &mut copies);
        copier.is_duplicate = true;
        for &(original, name) in roots {
            let copy = self.register_duplicate(original, outer, name)?;
            self.note_site(copy, at);
            rollbacks.push_front(Rollback::new(self, copy.handle(), name.is_none()));
            copier.add_root(original, self.construct_value(copy.handle(), Some(original), &request)?);
        }
        inner.into_iter().try_for_each(|original| copier.ensure_copy(original))?;
        let writers = copier.run(None)?;
        self.copy_standing(&copies);
        for writer in &writers {
            writer.slot().set_hint(Hints::CONSTRUCTING, false);
        }

        let new_roots: Vec<_> = rollbacks.iter().rev().map(Rollback::object).collect();
        self.pin_all(&new_roots, || {
            drop(writers);
            let made = self.finish(&new_roots, &copies, false)?;
            self.pin_all(&made, || {
                self.nest(|| made.iter().try_for_each(|&copy| self.call_hooks(copy, &mut HookCall::PostDuplicate)))
            })
        })?;
        new_roots.iter().try_for_each(|&root| self.resolve(root).map(drop))?;
        rollbacks.into_iter().try_for_each(|rollback| rollback.complete().map(drop))?;
        Ok(copies)
    }

    fn register_duplicate(&self, original: Obj<Object>, outer: Option<Obj<Object>>, name: Name) -> Result<Slot<'_>> {
        let original = self.resolve(original)?;
        let (stock, outer) = (self.stocks.of(original), outer.map(|outer| self.resolve(outer)).transpose()?);
        if stock.is_restricted && outer.is_some() {
            let checked = self.check_creatable(original.class(), None, ObjectFlags::empty());
            checked.map_err(|error| error.context(format_args!("cannot duplicate {}", self.path_of(original))))?;
        }
        if let Some(other) = self.find_named(outer, name) {
            return Err(error!(
                NameTaken,
                "cannot duplicate {}: {} exists",
                self.path_of(original),
                self.path_of(other)
            ));
        }
        let naming = if name.is_none() { Naming::Generated } else { Naming::Given(name) };
        self.register(stock, outer, naming, self.thread_flags())
    }

    /// Gives each duplicate its original's flags, archetype and overrides.
    fn copy_standing(&self, copies: &InstancingGraph) {
        for (original, copy) in copies.pairs() {
            let (Some(original), Some(copy)) = (self.find(original), self.find(copy)) else { continue };
            copy.set_flags(original.flags() & ObjectFlags::SETTABLE, true);
            copy.set_status(Status::INSTANCED, original.is(Status::INSTANCED) && !copy.hints(Hints::CONSTRUCTING));
            let archetype = self.linked_archetype(original).map(|archetype| copies.get(archetype).unwrap_or(archetype));
            self.link_archetype(copy, archetype.and_then(|archetype| self.find(archetype)));
            self.set_recorded_overrides(copy, self.recorded_overrides(original));
        }
    }
}
