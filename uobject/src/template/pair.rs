//! An instance beside its template: which of its objects stands for which, and so what a value means on the other side.

use std::panic::Location;

use ahash::{AHashMap, AHashSet};

use super::create::build;
use super::interim::deleted_template;
use super::lineage::{archetype, counterpart_in, link_of, outers_even_buried, relink, with_lineage};
use super::place::{Awaited, state_of, update};
use super::withheld::{is_withheld, recall, show};
use super::{InstancingGraph, Request};
use crate::change::{self, Link, free_name_like};
use crate::class::Member;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status, is_held, parts_held_by, parts_in, redirect};
use crate::reflect::{Contents, ContentsCache, Kind, Tracer, Value};

/// The outermost template and instance of which two objects are the same part.
pub(super) struct Pair<'h> {
    pub heap: &'h Heap,
    pub template: Obj<Object>,
    pub instance: Obj<Object>,
    pub cache: ContentsCache,
}

/// What becomes of a part of the template that the instance has removed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Removed {
    StaysAway,
    Returns,
}

impl<'h> Pair<'h> {
    pub fn new(heap: &'h Heap, instance: Obj<Object>, template: Obj<Object>) -> Pair<'h> {
        Pair { heap, template, instance, cache: ContentsCache::default() }
    }

    /// For an object and the one that it follows. Either may be buried.
    pub fn of(heap: &'h Heap, mut instance: Slot<'h>, mut template: Slot<'h>) -> Pair<'h> {
        let link = link_of(heap, instance)
            .filter(|link| link.template == template.handle() && link.whole != instance.handle());
        let whole = link.and_then(|link| outers_even_buried(heap, instance).find(|outer| outer.handle() == link.whole));
        if let Some((whole, of_whole)) = whole.and_then(|whole| Some((whole, template_around(heap, whole, template)?)))
        {
            (instance, template) = (whole, of_whole);
        }
        while let (Some(own), Some(theirs)) = (instance.outer(), template.outer())
            && link_of(heap, instance).is_none_or(|link| link.whole != instance.handle())
            && archetype(heap, own) == Some(theirs)
            && instance.name() == template.name()
        {
            (instance, template) = (own, theirs);
        }
        Pair::new(heap, instance.handle(), template.handle())
    }

    /// `part` and its outers, outermost first, if it is alive and lies inside `whole`. An instance that lies inside its
    /// own template does not count as part of that.
    pub fn way_to(&self, whole: Obj<Object>, part: Obj<Object>) -> Option<Vec<Obj<Object>>> {
        let part = self.heap.find(part).filter(|_| self.heap.find(whole).is_some_and(Slot::has_inner_objects))?;
        let mut way: Vec<_> = part.ancestry().map(Slot::handle).collect();
        way.truncate(way.iter().position(|&outer| outer == whole)?);
        way.reverse();
        Some(way).filter(|way| whole != self.template || !way.contains(&self.instance))
    }

    /// The instance's object for one of the template's. It is dead if the instance has lost it.
    pub fn counterpart(&self, target: Obj<Object>) -> Option<Obj<Object>> {
        if target == self.template {
            return Some(self.instance);
        }
        let known = |part| counterpart_in(self.heap, self.instance, part);
        let by_name = || {
            let way = self.way_to(self.template, target)?;
            way.into_iter().try_fold(self.instance, |outer, part| known(part).or_else(|| self.namesake(outer, part)))
        };
        (target != Obj::default()).then(|| known(target).or_else(by_name).or_else(|| self.for_replaced(target)))?
    }

    /// The instance's subobject for one that a recycling of the template has replaced.
    fn for_replaced(&self, target: Obj<Object>) -> Option<Obj<Object>> {
        let is_made = |slot: &Slot<'_>| slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
        let replaced = self.heap.buried(target).ok().filter(is_made)?;
        let outer = self.heap.find(self.counterpart(self.heap.burials.outer(replaced)?)?)?;
        self.heap.find_named(Some(outer), replaced.name()).filter(is_made).map(Slot::handle)
    }

    /// What constructors make has no link. A part that was added to the instance is no counterpart, whatever its name.
    fn namesake(&self, outer: Obj<Object>, part: Obj<Object>) -> Option<Obj<Object>> {
        let (heap, part) = (self.heap, self.heap.find(part)?);
        let found = heap.find_named_even_buried(heap.find_even_buried(outer)?, part.name())?;
        let is_of_another = link_of(heap, found).is_some_and(|link| crate::realm::is_placeholder(link.template));
        // A load does not mark its parts.
        let lists_it = |outer| parts_held_by(outer, &mut Default::default()).contains(&part.handle());
        let is_part = || part.is(Status::PART) || part.outer().is_some_and(lists_it);
        let is_made = found.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
            || (!is_of_another && (is_constructed(heap, part) || !is_part()));
        (is_made && found.class().derives_from(part.class())).then(|| found.handle())
    }

    /// Whether the instance has one of its objects, or would but for the template's doing or its own burial.
    fn has(&self, own: Obj<Object>) -> bool {
        let heap = self.heap;
        let is_buried_along =
            |slot: Slot<'_>| heap.buried(self.instance).is_ok_and(|whole| whole.outermost() == slot.outermost());
        heap.find_even_buried(own)
            .is_some_and(|slot| slot.is_alive() || is_withheld(heap, slot) || is_buried_along(slot))
    }

    /// The handle that the instance has if it follows one of the template's in all. So a part that it has destroyed
    /// is an override.
    pub fn expected(&self, target: Obj<Object>) -> Option<Obj<Object>> {
        self.counterpart(target).filter(|&own| self.has(own) || !target.is_alive())
    }

    /// A copy of a value, with its references replaced.
    pub fn mapped(
        &mut self,
        value: &dyn Value,
        map: impl Fn(&Self, Obj<Object>) -> Option<Obj<Object>>,
    ) -> Result<Box<dyn Value>> {
        let (mut copy, mut cache) = (value.to_boxed(), std::mem::take(&mut self.cache));
        let outcome = redirect(self.heap, &mut *copy, &mut cache, |target| map(self, target));
        self.cache = cache;
        outcome.map(|()| copy)
    }

    /// Whether `own` is what the instance has if it follows the template's `inherited`.
    pub fn agree(&mut self, member: &Member, inherited: &dyn Value, own: &dyn Value) -> Result<bool> {
        if !member.contents.intersects(Contents::REFERENCES)
            || inherited.len() != own.len()
            || (own.is_empty() && !own.kind().is_scalar())
        {
            return Ok(inherited.same(own));
        }
        let expected = self.mapped(inherited, Self::expected)?;
        // One handle that is gone for good is as good as another.
        let forgotten = |pair: &Self, handle| {
            (pair.heap.find_even_buried(handle).is_none() && !pair.heap.absent.contains(handle)).then(Obj::default)
        };
        Ok(expected.same(own) || self.mapped(&*expected, forgotten)?.same(&*self.mapped(own, forgotten)?))
    }

    pub fn parts_in(&mut self, member: &Member, value: &dyn Value) -> Vec<Obj<Object>> {
        let mut parts = Vec::new();
        if member.holds_parts() {
            parts_in(value, member.flags, &mut self.cache, &mut parts);
        }
        parts
    }

    /// Gives the instance the parts that it lacks for a value of the template.
    pub fn provide_for(&mut self, member: &Member, value: &dyn Value, removed: Removed) -> Result<()> {
        let (mut parts, mut tracer) = (self.parts_in(member, value), Tracer::new(Contents::HANDLES));
        // A reference to a new part may be passed on before the list that holds it.
        value.raw_trace(&mut tracer);
        tracer.found.retain(|&target| {
            !member.holds_parts() && self.way_to(self.template, target).is_some() && self.counterpart(target).is_none()
        });
        if !tracer.found.is_empty() {
            let held = held_within(self.heap, self.template, &mut self.cache);
            parts.extend(tracer.found.into_iter().filter(|target| held.contains(target)));
        }
        self.provide(parts, removed)
    }

    /// Sees to it that the instance has a counterpart of each of these parts of the template, and of the outers between.
    pub fn provide(&mut self, parts: Vec<Obj<Object>>, removed: Removed) -> Result<()> {
        let (heap, mut made) = (self.heap, Vec::new());
        for wanted in parts {
            if removed == Removed::Returns {
                self.reclaim_buried_along(wanted)?;
            }
            // One that is there may be on its way to an outer that the instance has removed.
            if counterpart_in(heap, self.instance, wanted).is_some_and(|own| self.keeps(own, removed)) {
                continue;
            }
            let (mut outer, mut way) = (self.instance, self.way_to(self.template, wanted).into_iter().flatten());
            while let Some(part) = way.next() {
                let is_in_use = |&own: &Obj<Object>| {
                    heap.find(own).is_none_or(|slot| is_held(heap, slot) || state_of(heap, own).awaited.is_some())
                };
                let own =
                    counterpart_in(heap, self.instance, part).or_else(|| self.namesake(outer, part).filter(is_in_use));
                let is_there = own.is_some_and(|own| self.way_to(self.instance, own).is_some());
                outer = match own {
                    Some(own) if is_there || show(heap, own, outer)? => own,
                    Some(_) if removed == Removed::StaysAway => {
                        // The instance may have moved a later one out of the part that it has removed.
                        let mut later = way.by_ref().filter_map(|part| counterpart_in(heap, self.instance, part));
                        let Some(own) = later.find(|&own| self.way_to(self.instance, own).is_some()) else { break };
                        own
                    }
                    _ => {
                        own.filter(Obj::is_alive).map_or(Ok(()), |moved_out| relink(heap, moved_out, None))?;
                        self.copy_for_instance(part, outer, removed, &mut made)?
                    }
                };
            }
        }
        // Only now are all the objects there that the new ones may refer to.
        let mut cache = std::mem::take(&mut self.cache);
        made.into_iter().try_for_each(|copy| {
            redirect(heap, heap.write(copy)?.value_mut(), &mut cache, |target| self.counterpart(target))
        })
    }

    /// Brings back what the instance has for `wanted` and the parts in that, where it lies inside a withheld part. That
    /// may return too, and would bring a rival of each new copy with it.
    fn reclaim_buried_along(&self, wanted: Obj<Object>) -> Result<()> {
        let heap = self.heap;
        let own = |part| counterpart_in(heap, self.instance, part);
        let is_missing = |&own: &Obj<Object>| !self.keeps(own, Removed::Returns);
        let root = heap.find(wanted).filter(|_| own(wanted).as_ref().is_none_or(is_missing));
        let parts = Vec::from_iter(root.into_iter().flat_map(Slot::live_tree).filter_map(|part| own(part.handle())));
        parts.into_iter().filter(is_missing).try_for_each(|own| recall(heap, own))
    }

    /// Whether one of the instance's parts goes on standing for its counterpart, so that it gets no new copy.
    fn keeps(&self, own: Obj<Object>, removed: Removed) -> bool {
        removed == Removed::StaysAway
            || self.way_to(self.instance, own).is_some()
            || with_lineage(self.heap, |lineage| lineage.withheld.contains_key(&own))
    }

    fn copy_for_instance(
        &mut self,
        part: Obj<Object>,
        outer: Obj<Object>,
        removed: Removed,
        made: &mut Vec<Obj<Object>>,
    ) -> Result<Obj<Object>> {
        let heap = self.heap;
        let has =
            |pair: &Self, inner| counterpart_in(heap, pair.instance, inner).filter(|&own| pair.keeps(own, removed));
        let (copies, left_out) = self.copy_part(part, outer, has)?;
        for &(template, copy) in &copies {
            let replaced = counterpart_in(heap, self.instance, template).filter(Obj::is_alive);
            replaced.map_or(Ok(()), |moved_out| relink(heap, moved_out, None))?;
            relink(heap, copy, Some(Link { template, whole: self.instance }))?;
            made.push(copy);
        }
        let (copy, returning) = (copies[0].1, left_out.into_iter().filter(|_| removed == Removed::Returns));
        heap.resolve(copy)?.set_status(Status::INSTANCED, true);
        returning.chain([copy]).for_each(|own| update(heap, own, |state| state.awaited = Some(Awaited::ByTemplate)));
        self.note_unaligned();
        Ok(copy)
    }

    /// Copies a part with its own parts, under its name or one like it. Gives each original with its copy, `part` first.
    ///
    /// Those inside it for which the other side `has` an object already are left out of the copy's lists. It gives those
    /// objects too.
    pub fn copy_part(
        &mut self,
        part: Obj<Object>,
        outer: Obj<Object>,
        has: impl Fn(&Self, Obj<Object>) -> Option<Obj<Object>>,
    ) -> Result<(Copies, Vec<Obj<Object>>)> {
        let (heap, mut copies) = (self.heap, InstancingGraph::new());
        // A copy that follows the very change that made it would need copies without end.
        let lineage = |slot| std::iter::successors(archetype(heap, slot), |&slot| archetype(heap, slot));
        let original = heap.resolve(part)?;
        let way = self.way_to(self.template, part).unwrap_or_default();
        let holds_it =
            |other: Slot<'_>| other.handle() == self.template || (other != original && way.contains(&other.handle()));
        if original.live_tree().flat_map(lineage).any(holds_it) {
            return Err(error!(Cycle, "{} cannot have an instance of itself as a part", self.template));
        }
        // No undo would give a part that nothing holds its name back after a change that only follows from another.
        if !change::cause(heap).1 {
            change::free_name(heap, heap.resolve(outer)?, part.name())?;
        }
        let (slot, outer) = (heap.resolve(part)?, heap.resolve(outer)?);
        let name = free_name_like(heap, outer, slot.name());
        // A default subobject is known by its name.
        let kept = if name == slot.name() { ObjectFlags::DEFAULT_SUBOBJECT } else { ObjectFlags::empty() };
        let request = Request {
            template: Some(part),
            flags: slot.flags() & (ObjectFlags::TRANSIENT | kept),
            ..Request::new(slot.class(), Some(outer.handle()), name, Location::caller())
        };
        let known = slot.live_tree().skip(1).filter_map(|inner| Some((inner.handle(), has(self, inner.handle())?)));
        let known: AHashMap<_, _> =
            known.filter(|&(inner, _)| !inner.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)).collect();
        known.iter().for_each(|(&inner, &other)| copies.insert(inner, other));
        build(heap, &request, Some(&mut copies))?.set_status(Status::PART, true);
        let copies = Vec::from_iter(copies.pairs().filter(|(original, _)| !known.contains_key(original)));
        for &(_, copy) in copies.iter().filter(|&&(_, copy)| heap.find(copy).is_some_and(|it| it.hints(Hints::HIDDEN)))
        {
            update(heap, copy, |state| state.is_given = true);
        }
        let (others, mut left_out): (AHashSet<_>, _) = (known.into_values().collect(), Vec::new());
        for &(_, copy) in copies.iter().filter(|_| !others.is_empty()) {
            for position in 0..copy.try_class()?.members().len() {
                left_out.extend(self.take_out(copy, position, &others)?);
            }
        }
        Ok((copies, left_out))
    }

    /// Takes these parts out of a member, if that is a list of parts. Gives those that it had.
    pub fn take_out(
        &mut self,
        holder: Obj<Object>,
        position: usize,
        parts: &AHashSet<Obj<Object>>,
    ) -> Result<Vec<Obj<Object>>> {
        let (member, mut taken) = (&holder.try_class()?.members()[position], Vec::new());
        if member.holds_parts() && matches!(member.ty.kind(), Kind::List(_)) {
            let mut list = self.heap.copy_of_member(holder, member)?;
            for index in (0..list.len()).rev() {
                let part = list.child(index).and_then(|element| self.parts_in(member, element).first().copied());
                if let Some(part) = part.filter(|part| parts.contains(part)) {
                    list.remove(index)?;
                    taken.push(part);
                }
            }
            change::assign_member(holder, position, &*list)?;
        }
        Ok(taken)
    }
}

type Copies = Vec<(Obj<Object>, Obj<Object>)>;

/// Whether the constructor of a class default object has made it, so that others of its class have a namesake.
pub(super) fn is_constructed(heap: &Heap, part: Slot<'_>) -> bool {
    part.hints(Hints::HIDDEN) && !state_of(heap, part.handle()).is_given
}

/// What an object's properties hold, and its default subobjects.
pub(super) fn parts_of(slot: Slot<'_>, cache: &mut ContentsCache) -> Vec<Obj<Object>> {
    let made = slot.inner().filter(|inner| inner.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)).map(Slot::handle);
    parts_held_by(slot, cache).into_iter().chain(made).collect()
}

/// All parts that `whole` holds, at any remove.
pub(super) fn held_within(heap: &Heap, whole: Obj<Object>, cache: &mut ContentsCache) -> AHashSet<Obj<Object>> {
    let (mut held, mut pending) = (AHashSet::new(), vec![whole]);
    let is_inside =
        |&part: &Obj<Object>| heap.find(part).zip(heap.find(whole)).is_some_and(|(it, all)| it.is_within(all));
    while let Some(holder) = pending.pop() {
        let parts = heap.find(holder).map(|slot| parts_of(slot, cache)).unwrap_or_default();
        pending.extend(parts.into_iter().filter(is_inside).filter(|&part| held.insert(part)));
    }
    held
}

/// The template of `whole` that has the part `theirs`. That is the deleted one if the part was deleted with it.
pub(super) fn template_around<'h>(heap: &'h Heap, whole: Slot<'h>, theirs: Slot<'_>) -> Option<Slot<'h>> {
    deleted_template(heap, whole).filter(|_| theirs.is_buried()).or_else(|| archetype(heap, whole))
}
