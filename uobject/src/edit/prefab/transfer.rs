//! Comparing and copying values between an archetype and an instance, each of which has its own parts.

use std::panic::Location;

use ahash::AHashSet;

use super::members::Member;
use crate::construct::{InstancingGraph, Request};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{ContentsCache, Heap, Hints, ObjectFlags, Remap, Slot, Status, Step, for_each_leaf, leaf_target};
use crate::reflect::{Contents, FieldFlags, Value};

#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub archetype: Obj<Object>,
    pub instance: Obj<Object>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Towards {
    Archetype,
    Instance,
}

pub(super) struct Transfer<'h> {
    heap: &'h Heap,
    cache: ContentsCache,
    /// All the parts that it has copied.
    made: AHashSet<Obj<Object>>,
}

impl<'h> Transfer<'h> {
    pub fn new(heap: &'h Heap) -> Self {
        Self { heap, cache: ContentsCache::default(), made: AHashSet::new() }
    }

    /// Whether `own` is what the instance has if it follows the archetype's `inherited`.
    pub fn agree(&mut self, pair: Pair, inherited: &dyn Value, own: &dyn Value) -> Result<bool> {
        if !self.cache.of(inherited.ty()).intersects(Contents::REFERENCES) {
            return Ok(inherited.same(own));
        }
        let mut translated = inherited.to_boxed();
        self.heap.translate(&mut *translated, pair.archetype, pair.instance, &mut self.cache)?;
        if translated.same(own) {
            return Ok(true);
        }
        // An editor may destroy a template's part before it takes the reference to it out.
        let (heap, mut own) = (self.heap, own.to_boxed());
        let replacement = |part| heap.linked_archetype(heap.find(part)?).filter(|&origin| heap.buried(origin).is_ok());
        Remap { heap, cache: &mut self.cache, replacement }.apply(&mut *own)?;
        Ok(translated.same(&*own))
    }

    /// A copy of one side's value for the other, which gains any `instanced` parts that it lacks.
    pub fn carry(
        &mut self,
        pair: Pair,
        towards: Towards,
        member: &Member,
        value: &dyn Value,
    ) -> Result<Box<dyn Value>> {
        let (heap, mut copy) = (self.heap, value.to_boxed());
        if !self.cache.of(value.ty()).intersects(Contents::REFERENCES) {
            return Ok(copy);
        }
        let Pair { archetype, instance } = self.wholes(pair)?;
        let (from, to) = if towards == Towards::Instance { (archetype, instance) } else { (instance, archetype) };
        let mut made = Vec::new();
        for part in self.parts_in(member, value) {
            made.extend(self.ensure_part(part, from, to, towards)?);
        }
        // A copy that follows the very change that made it would need copies without end.
        if !made.is_empty() && self.made.contains(&pair.instance) {
            return Err(error!(Cycle, "{archetype} cannot have an instance of itself as a part"));
        }
        self.made.extend(&made);
        for part in made {
            heap.translate(heap.write(part)?.value_mut(), from, to, &mut self.cache)?;
        }
        heap.translate(&mut *copy, from, to, &mut self.cache)?;
        Ok(copy)
    }

    /// For two parts that match, the outermost objects that do.
    fn wholes(&self, pair: Pair) -> Result<Pair> {
        let heap = self.heap;
        let both = heap.ancestry(heap.resolve(pair.archetype)?).zip(heap.ancestry(heap.resolve(pair.instance)?));
        let mut wholes = pair;
        for (archetype, instance) in both {
            if heap.archetype(instance).map(Slot::index) != Some(archetype.index()) {
                break;
            }
            wholes = Pair { archetype: archetype.handle(), instance: instance.handle() };
            if archetype.name() != instance.name() {
                break;
            }
        }
        Ok(wholes)
    }

    fn parts_in(&mut self, member: &Member, value: &dyn Value) -> Vec<Obj<Object>> {
        let (heap, mut parts) = (self.heap, Vec::new());
        for_each_leaf(value, Contents::HANDLES, &mut self.cache, &mut Vec::new(), &mut |steps, leaf| {
            let inner = steps.iter().copied().filter_map(Step::field).map(|field| field.flags());
            let flags = member.flags | inner.collect::<FieldFlags>();
            parts.extend(leaf_target(heap, leaf).filter(|_| Contents::from(flags).contains(Contents::INSTANCED)));
        });
        // A hash container's own order differs from run to run.
        parts.sort_by_cached_key(Obj::path);
        parts
    }

    /// Gives `to` a namesake of `part`, if that lies in `from`, and of each outer between. Lists what it made.
    fn ensure_part(
        &self,
        part: Obj<Object>,
        from: Obj<Object>,
        to: Obj<Object>,
        towards: Towards,
    ) -> Result<Vec<Obj<Object>>> {
        let heap = self.heap;
        let mut chain: Vec<_> = heap.ancestry(heap.resolve(part)?).map(Slot::handle).collect();
        chain.truncate(chain.iter().position(|&outer| outer == from).unwrap_or(0));
        let (mut outer, mut made) = (to, Vec::new());
        for original in chain.into_iter().rev() {
            let slot = heap.resolve(original)?;
            outer = match heap.find_named(Some(heap.resolve(outer)?), slot.name()) {
                Some(namesake) if namesake.class().derives_from(slot.class()) => namesake.handle(),
                Some(other) => {
                    return Err(error!(NameTaken, "{} is in the way of a copy of {original}", heap.path_of(other)));
                }
                None => self.copy_part(slot, outer, towards, &mut made)?,
            };
        }
        Ok(made)
    }

    /// Copies a part with its own parts, and makes those on the instance's side follow the others.
    fn copy_part(
        &self,
        part: Slot<'_>,
        outer: Obj<Object>,
        towards: Towards,
        made: &mut Vec<Obj<Object>>,
    ) -> Result<Obj<Object>> {
        let (heap, mut copies) = (self.heap, InstancingGraph::new());
        let originals: Vec<_> = heap.live_tree(part).map(Slot::handle).collect();
        let request = Request {
            template: Some(part.handle()),
            flags: part.flags() & ObjectFlags::TRANSIENT,
            fail_if_exists: true,
            ..Request::new(part.class(), Some(outer), part.name(), Location::caller())
        };
        let root = heap.create(&request, Some(&mut copies))?;
        root.set_status(Status::INSTANCED, true);
        let root = root.handle();
        for (original, copy) in originals.into_iter().filter_map(|original| Some((original, copies.get(original)?))) {
            made.push(copy);
            let (archetype, instance) = if towards == Towards::Instance { (original, copy) } else { (copy, original) };
            // A file could not name a part that a default object has gained at run time.
            if heap.resolve(archetype)?.hints(Hints::HIDDEN) {
                continue;
            }
            let instance = heap.about_to_change(heap.resolve(instance)?)?;
            let archetype = heap.resolve(archetype)?;
            if towards == Towards::Archetype {
                heap.link_archetype(archetype, heap.linked_archetype(instance).and_then(|above| heap.find(above)));
                heap.set_recorded_overrides(archetype, heap.recorded_overrides(instance));
                heap.set_recorded_overrides(instance, Vec::new());
            }
            heap.link_archetype(instance, Some(archetype));
        }
        Ok(root)
    }
}
