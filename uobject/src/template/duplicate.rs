//! Copying objects with all that is inside them.

use std::collections::VecDeque;
use std::panic::Location;

use ahash::AHashSet;

use super::assemble::{Rollback, construct_value, finish_trees};
use super::create::{check_creatable, settle_in};
use super::instancing::Copier;
use super::order::Orders;
use super::{InstancingGraph, Request, lineage, resolve_outer};
use crate::change::{self, Link, nest};
use crate::class::{HookCall, ObjectType, UClass};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{
    Heap, Hints, IntoName, IntoOuter, Naming, ObjectFlags, Site, Slot, Status, parts_held_by, with_heap,
};

/// Copies `source` with all its inner objects, and gives the copy `name` inside `outer`.
///
/// References of every kind among the copied objects lead to the copies; those that lead outside
/// are kept. Transient properties are reset. Then `post_init` and `post_duplicate` run on each. To
/// duplicate a package, pass `None` and a path.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Hunter { pet: Option<Obj<Hunter>> }
/// let ann = new_object::<Hunter>(None, "Ann", None)?;
/// let dog = new_object::<Hunter>(ann, "Dog", None)?;
/// ann.borrow_mut().pet = Some(dog);
///
/// let bob = duplicate_object(ann, None, "Bob")?;
/// assert_eq!(bob.get_text("pet")?, "/Engine/Transient.Bob:Dog");
/// # uobject::Result::<()>::Ok(())
/// ```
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
        let is_package = heap.resolve(source.erase())?.outer().is_none();
        let (outer, name) = match is_package && outer.is_none() {
            true => (None, name.as_argument().for_package()?),
            false => (Some(resolve_outer(heap, outer)?.handle()), name.as_argument().for_object()?),
        };
        let copies = duplicate(heap, &[(source.erase(), *name)], outer, at)?;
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
        let outer = resolve_outer(heap, outer)?;
        let slots = sources.iter().map(|source| heap.resolve(source.erase())).collect::<Result<Vec<_>>>()?;
        let mut covered = AHashSet::new();
        for &slot in &slots {
            let inside: Vec<_> =
                slot.outer_first(|inner| !covered.contains(&inner.index())).skip(1).map(Slot::index).collect();
            covered.extend(inside);
        }
        let (mut names, mut roots) = (AHashSet::new(), Vec::new());
        for slot in slots.into_iter().filter(|slot| covered.insert(slot.index())) {
            let is_free = heap.find_named(Some(outer), slot.name()).is_none() && names.insert(slot.name());
            roots.push((slot.handle(), if is_free { slot.name() } else { Name::NONE }));
        }
        let copies = duplicate_group(heap, roots, outer.handle(), at)?;
        Ok(sources.iter().map(|&source| copies.get(source).unwrap_or_default()).collect())
    })
}

/// Duplicates objects, none of which lies in another, under these names or generated ones. They keep their order.
#[track_caller]
pub(crate) fn duplicate_as(roots: &[(Obj<Object>, Name)], outer: Obj<Object>) -> Result<Vec<Obj<Object>>> {
    let at = Location::caller();
    let copies = with_heap(|heap| duplicate_group(heap, roots.to_vec(), outer, at))?;
    let copies = Vec::from_iter(roots.iter().filter_map(|&(root, _)| copies.get(root)));
    let is_in_order = roots.is_sorted_by_key(|(_, name)| name.is_none());
    copies.iter().filter(|_| !is_in_order).try_for_each(|copy| copy.move_before(None)).map(|()| copies)
}

fn duplicate_group(
    heap: &Heap,
    mut roots: Vec<(Obj<Object>, Name)>,
    outer: Obj<Object>,
    at: Site,
) -> Result<InstancingGraph> {
    // Those that keep their names go first, so that no generated name takes one.
    roots.sort_by_key(|(_, name)| name.is_none());
    duplicate(heap, &roots, Some(outer), at)
}

/// Runs `write`, and fails if `object` holds a part of another object after it that it did not hold before.
pub(crate) fn without_sharing(object: Obj<Object>, write: impl FnOnce() -> Result<()>) -> Result<()> {
    with_heap(|heap| {
        let held = |slot: Slot<'_>| parts_held_by(slot, &mut Default::default());
        let before = AHashSet::<_>::from_iter(held(heap.resolve(object)?));
        write()?;
        let Some(slot) = heap.find(object) else { return Ok(()) };
        let is_anothers = |part: &Slot<'_>| {
            let mut holders = part.ancestry().skip(1).take_while(|&outer| !slot.is_within(outer));
            !part.is_within(slot) && holders.any(|holder| held(holder).contains(&part.handle()))
        };
        match held(slot)
            .into_iter()
            .filter(|part| !before.contains(part))
            .filter_map(|part| heap.find(part))
            .find(is_anothers)
        {
            Some(part) => Err(error!(
                NotAllowed,
                "{object} cannot hold {}, which is a part of another object; paste a copy of it",
                part.path()
            )),
            None => Ok(()),
        }
    })
}

/// No outer makes a package.
fn duplicate(
    heap: &Heap,
    roots: &[(Obj<Object>, Name)],
    outer: Option<Obj<Object>>,
    at: Site,
) -> Result<InstancingGraph> {
    // Listed first, since the copies may be going inside the originals.
    let mut inner = Vec::new();
    for &(original, _) in roots {
        inner.extend(heap.resolve(original)?.live_tree().skip(1).map(Slot::handle));
    }
    let (request, mut copies) = (Request::new(Object::static_class(), outer, Name::NONE, at), InstancingGraph::new());
    // Newest first, so that a failure gives back every generated name.
    let mut rollbacks = VecDeque::new();
    let mut copier = Copier::new(heap, &request, &mut copies);
    copier.is_duplicate = true;
    for &(original, name) in roots {
        let copy = register_duplicate(heap, original, &Request { name, ..request })?;
        rollbacks.push_front(Rollback::new(heap, copy.handle(), name.is_none()));
        copier.add_root(original, construct_value(heap, copy.handle(), Some(original), &request)?);
    }
    inner.into_iter().try_for_each(|original| copier.ensure_copy(original))?;
    let writers = copier.run(None)?;
    copy_standing(heap, &copies)?;
    for writer in &writers {
        writer.slot().set_hint(Hints::CONSTRUCTING, false);
    }

    let new_roots: Vec<_> = rollbacks.iter().rev().map(Rollback::object).collect();
    heap.barrier.pin(&new_roots, || {
        drop(writers);
        let made = finish_trees(heap, &new_roots, Some(&copies), false)?;
        heap.barrier.pin(&made, || {
            nest(heap, || made.iter().try_for_each(|&copy| heap.call_hooks(copy, &mut HookCall::PostDuplicate)))
        })
    })?;
    new_roots.iter().try_for_each(|&root| heap.resolve(root).map(drop))?;
    rollbacks.into_iter().try_for_each(|rollback| rollback.complete().map(drop))?;
    Ok(copies)
}

fn register_duplicate<'h>(heap: &'h Heap, original: Obj<Object>, request: &Request) -> Result<Slot<'h>> {
    let Request { outer, name, .. } = *request;
    outer.map_or(Ok(()), |outer| change::free_name(heap, heap.resolve(outer)?, name))?;
    let original = heap.resolve(original)?;
    let (storage, outer) = (heap.classes.of(original), outer.map(|outer| heap.resolve(outer)).transpose()?);
    if storage.is_restricted && outer.is_some() {
        let checked = check_creatable(heap, original.class(), None, ObjectFlags::empty());
        checked.map_err(|error| error.context(format_args!("cannot duplicate {}", original.path())))?;
    }
    if let Some(other) = heap.find_named(outer, name) {
        return Err(error!(NameTaken, "cannot duplicate {}: {} exists", original.path(), other.path()));
    }
    let naming = if name.is_none() { Naming::Generated } else { Naming::Given(name) };
    let slot = heap.register(storage, outer, naming, ObjectFlags::empty())?;
    match outer {
        Some(outer) => settle_in(heap, slot, outer, request),
        None if heap.is_off_game_thread() => heap.barrier.note_async(slot),
        None => {}
    }
    Ok(slot)
}

/// Gives each duplicate its original's flags, template, overrides and attachments.
fn copy_standing(heap: &Heap, copies: &InstancingGraph) -> Result<()> {
    let copy_of = |object| copies.get(object).unwrap_or(object);
    for (original, copy) in copies.pairs() {
        let (Some(original), Some(copy)) = (heap.find(original), heap.find(copy)) else { continue };
        let is_root = copy.hints(Hints::CONSTRUCTING);
        copy.set_flags(original.flags() & (ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT), true);
        copy.set_status(Status::INSTANCED, original.is(Status::INSTANCED) && !is_root);
        // What is inside a duplicate is kept if the duplicate is.
        if !is_root && copy.outer().is_some_and(|outer| outer.has_flag(ObjectFlags::STANDALONE)) {
            heap.set_standalone(copy, true);
        }
        let link = lineage::link_of(heap, original).map(|link| {
            let root = || copy.ancestry().find(|slot| slot.hints(Hints::CONSTRUCTING)).unwrap_or(copy).handle();
            Link { template: copy_of(link.template), whole: copies.get(link.whole).unwrap_or_else(root) }
        });
        let link = link.filter(|link| lineage::may_follow(heap, copy, link.template));
        lineage::set_link(heap, copy, link);
        lineage::copy_removals(heap, original, copy, &copy_of);
        if original.hints(Hints::EXTRAS) {
            Orders::of(heap, original.handle()).give_to(heap, copy.handle(), &copy_of);
        }
        if link.is_some() {
            super::cycle::copy_yielded(heap, original.handle(), &copy_of)?;
        }
        lineage::pins_of(heap, original)
            .into_iter()
            .for_each(|(member, pin)| lineage::set_pinned(heap, copy, member, Some(pin)));
        super::former::copy_behind(heap, original, copy);
        change::copy_attachments(heap, original, &copy_of)?;
    }
    Ok(())
}
