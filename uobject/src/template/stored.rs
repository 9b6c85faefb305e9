//! What a package needs of the engine, to store an instance as its differences and to put it together again.

use std::collections::BTreeSet;

use super::catch_up::{CatchUp, has_inherited_value, inherit, is_stranded, strand};
use super::follow::with_pending;
use super::lineage::{
    archetype, clear_counterparts, is_pinned, link_of, note_removed, pin, pins_of, relink, set_pinned,
};
use super::merge::has_elements;
use super::pair::{Pair, Removed};
use crate::change::{Link, Pin};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status, redirect, with_heap};
use crate::reflect::{Contents, Value};

/// What a file has of an instance, besides its values.
#[derive(Default)]
pub(crate) struct Differences {
    /// The members that it has values for.
    pub members: BTreeSet<usize>,
    /// For those that hold parts: the template's value when the file was written. Without it, the instance has
    /// removed each part of the template that it lacks.
    pub bases: Vec<(usize, Box<dyn Value>)>,
    /// The outer and the name that its template had then.
    pub place: Option<(Option<Obj<Object>>, Name)>,
}

/// The handle that `object` has where its `archetype` has `target`, if it overrides nothing.
pub(crate) fn inherited_handle(object: Obj<Object>, archetype: Obj<Object>, target: Obj<Object>) -> Obj<Object> {
    with_heap(|heap| Pair::of(heap, heap.find(object)?, heap.find(archetype)?).expected(target)).unwrap_or(target)
}

/// For an object whose template is absent: whether each member is its own, and not what it has from that.
pub(crate) fn own_members_of_stranded(object: Obj<Object>) -> Option<Vec<bool>> {
    with_heap(|heap| {
        let slot = heap.find(object).filter(|&slot| is_stranded(heap, slot))?;
        let is_behind = |member| {
            with_pending(heap, |pending| {
                pending.behind.get(&object).is_some_and(|former| former.values.contains_key(&member))
            })
        };
        let is_own = |member| !(is_behind(member) && has_inherited_value(heap, object, member).unwrap_or(false));
        Some((0..slot.class().members().len()).map(is_own).collect())
    })
}

/// Makes a live object forget its template and overrides, for a file to give it others.
pub(crate) fn clear_standing(object: Obj<Object>) -> Result<()> {
    with_heap(|heap| {
        pins_of(heap, heap.resolve(object)?).into_keys().try_for_each(|member| pin(heap, object, member, None))?;
        with_pending(heap, |pending| pending.behind.remove(&object));
        clear_counterparts(heap, heap.resolve(object)?);
        relink(heap, object, None)
    })
}

/// Links a loaded object to a template of its class, or to one that is absent. Call it for outers first.
pub(crate) fn link_loaded(object: Obj<Object>, template: Obj<Object>) -> Result<()> {
    with_heap(|heap| {
        let slot = heap.resolve(object)?;
        let is_part = slot.is(Status::INSTANCED) || slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
        let has_counterpart = |whole: &Obj<Object>| {
            let of_whole =
                heap.find(*whole).and_then(|whole| link_of(heap, whole)).map(|link| link.template).unwrap_or_default();
            match (heap.find(template), heap.find(of_whole)) {
                (Some(part), Some(of_whole)) => part != of_whole && part.is_within(of_whole),
                _ => {
                    let path_of = |handle: Obj<Object>| {
                        heap.find(handle).map(Slot::path).or_else(|| heap.absent.path(heap, handle))
                    };
                    let [part, of_whole] =
                        [template, of_whole].map(|handle| path_of(handle).unwrap_or_default().to_ascii_lowercase());
                    part.strip_prefix(&of_whole).is_some_and(|rest| rest.starts_with(['.', ':']))
                }
            }
        };
        let mut wholes =
            slot.ancestry().skip(1).take_while(|_| is_part).filter_map(|outer| Some(link_of(heap, outer)?.whole));
        relink(heap, object, Some(Link { template, whole: wholes.find(has_counterpart).unwrap_or(object) }))
    })
}

pub(crate) fn pin_loaded(object: Obj<Object>, member: usize) {
    with_heap(|heap| {
        heap.find(object).into_iter().for_each(|slot| set_pinned(heap, slot, member, Some(Pin::Recorded)))
    });
}

/// Gives `value`, that of `object`, all that its archetype has and is saved. The stored values go on top of that.
pub(crate) fn start_from_archetype(object: Obj<Object>, value: &mut dyn Value) -> Result<()> {
    with_heap(|heap| {
        let slot = heap.resolve(object)?;
        let Some(template) = archetype(heap, slot) else { return Ok(()) };
        let (reader, mut pair, mut cache) = (heap.read(template.handle())?, None, Default::default());
        for member in template.class().members().iter().filter(|member| !member.is_transient()) {
            member.of_mut(value).assign(member.of(reader.value()))?;
            if member.contents.intersects(Contents::REFERENCES) {
                let pair = pair.get_or_insert_with(|| Pair::of(heap, slot, template));
                redirect(heap, member.of_mut(value), &mut cache, |target| pair.counterpart(target))?;
            }
        }
        Ok(())
    })
}

/// How many templates lie above an object. Those with fewer are to be completed and migrated first.
pub(crate) fn template_depth(object: Obj<Object>) -> usize {
    std::iter::successors(object.linked_template(), Obj::linked_template).count()
}

/// Brings loaded instances up to date with what their templates have become since they were saved. All objects of the
/// load have their values, and templates come before their instances.
pub(crate) struct Completion<'h>(&'h Heap, CatchUp<'h>);

pub(crate) fn complete_loaded<R>(f: impl FnOnce(&mut Completion<'_>) -> R) -> R {
    with_heap(|heap| f(&mut Completion(heap, CatchUp::new(heap))))
}

impl Completion<'_> {
    pub fn complete(&mut self, object: Obj<Object>, mut stored: Differences) -> Result<()> {
        let (heap, catch_up) = (self.0, &mut self.1);
        let Some(slot) = heap.find(object) else { return Ok(()) };
        let Some(template) = archetype(heap, slot) else { return Ok(()) };
        if is_stranded(heap, slot) {
            return strand(heap, object, template.handle(), &|member| !stored.members.contains(&member));
        }
        let (template, mut pair) = (template.handle(), Pair::of(heap, slot, template));
        adopt_new_subobjects(heap, object)?;
        for (position, member) in
            template.class().members().iter().enumerate().filter(|(_, member)| !member.is_transient())
        {
            let base = stored
                .bases
                .iter()
                .position(|(member, _)| *member == position)
                .map(|at| stored.bases.swap_remove(at).1);
            if !stored.members.contains(&position) {
                if member.contents.intersects(Contents::REFERENCES) {
                    inherit(heap, object, position, Removed::StaysAway)?;
                }
                continue;
            }
            // The file has it because it differed.
            if has_inherited_value(heap, object, position)?
                && base.is_none()
                && !is_pinned(heap, heap.resolve(object)?, position)
            {
                set_pinned(heap, heap.resolve(object)?, position, Some(Pin::Implied));
            }
            let reader = heap.read(template)?;
            if has_elements(member, member.of(reader.value())) {
                let parts = pair.parts_in(member, base.as_deref().unwrap_or(member.of(reader.value())));
                parts
                    .into_iter()
                    .filter(|&part| pair.counterpart(part).is_none())
                    .for_each(|part| note_removed(heap, pair.instance, part));
                drop(reader);
                base.map_or(Ok(()), |base| catch_up.follow_member(object, position, &[base], false))?;
            }
        }
        stored.place.map_or(Ok(()), |(outer, name)| catch_up.follow_place(object, outer, name))
    }

    /// Call for each instance once all are complete.
    pub fn drop_if_stale(&mut self, object: Obj<Object>) -> Result<()> {
        self.1.drop_if_stale(object)
    }
}

/// Makes the subobjects that the class has gained since the file was written follow the template's.
fn adopt_new_subobjects(heap: &Heap, root: Obj<Object>) -> Result<()> {
    let mut pending = vec![root];
    while let Some(slot) = pending.pop().and_then(|object| heap.find(object)) {
        let Some(whole) = link_of(heap, slot).map(|link| link.whole) else { continue };
        let is_new = |part: &Slot<'_>| {
            part.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
                && link_of(heap, *part).is_none()
                && !part.has_flag(ObjectFlags::STANDALONE)
        };
        let with_template =
            |part| Some((part, archetype(heap, part).filter(|template| !template.hints(Hints::HIDDEN))?));
        let parts: Vec<_> = slot
            .inner()
            .filter(is_new)
            .filter_map(with_template)
            .map(|(part, template)| (part.handle(), template.handle()))
            .collect();
        for (part, template) in parts {
            relink(heap, part, Some(Link { template, whole }))?;
            let members = part.try_class()?.members().iter().enumerate().filter(|(_, member)| !member.is_transient());
            members
                .map(|(position, _)| position)
                .try_for_each(|member| inherit(heap, part, member, Removed::StaysAway).map(drop))?;
            pending.push(part);
        }
    }
    Ok(())
}
