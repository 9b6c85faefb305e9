//! What a package needs of the engine, to store an instance as its differences and to put it together again.

use std::collections::BTreeSet;

use ahash::AHashSet;

use super::align::{is_detached, note_unaligned};
use super::follow::enqueue;
use super::former::{Former, Shared, is_stranded, leave_behind, missed, strand};
use super::lineage::{archetype, link_of, relink, set_pinned};
use super::member::{beside_template, has_inherited_value, inherit, note_differing};
use super::merge::has_elements;
use super::order::{PartOrder, restore_order};
use super::pair::{Pair, Removed};
use super::place::{Awaited, OwnPlace, displacement, is_awaited, state_of, update};
use super::reach::Reaches;
use crate::change::{Link, Pin};
use crate::class::Member;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status, parts_held_by, redirect, with_heap};
use crate::reflect::{Contents, Kind, Value};

/// What a file has of an instance, besides its values.
#[derive(Default)]
pub(crate) struct Differences {
    /// The members that it has values for.
    pub members: BTreeSet<usize>,
    /// For those that hold parts: the template's value when the file was written. Without it, the instance has
    /// removed each part of the template that it lacks.
    pub bases: Vec<(usize, Box<dyn Value>)>,
    /// For those lists whose order cannot be told from that.
    pub orders: Vec<(usize, PartOrder)>,
    /// For a part: see [`own_place`]. Without it, whatever differs from its counterpart's place is its own.
    pub place: Option<OwnPlace>,
}

/// Whether a part that an instance has from its template was renamed or moved there.
pub(crate) fn own_place(part: Obj<Object>) -> OwnPlace {
    with_heap(|heap| state_of(heap, part).place)
}

/// The base to store for a member of `object`: the template's value. A list goes on with the elements of the like lists
/// inside the parts that the instance has removed, so that those stay removed if the template moves them out.
pub(crate) fn base_to_store(object: Obj<Object>, template: Obj<Object>, member: &Member) -> Result<Box<dyn Value>> {
    with_heap(|heap| {
        let mut base = heap.copy_of_member(template, member)?;
        let mut pair = Pair::of(heap, heap.resolve(object)?, heap.resolve(template)?);
        let is_lacking = |pair: &Pair<'_>, part: &Obj<Object>| {
            pair.way_to(template, *part).is_some()
                && pair.counterpart(*part).and_then(|own| heap.find(own)).is_none_or(|own| is_detached(heap, own))
        };
        let listed = AHashSet::<_>::from_iter(pair.parts_in(member, member.of(heap.read(object)?.value())));
        let (mut ahead, mut reaches) = (pair.parts_in(member, &*base), Reaches::default());
        let mut seen = AHashSet::<_>::from_iter(ahead.iter().copied());
        ahead.retain(|&part| {
            pair.counterpart(part).is_none_or(|own| !listed.contains(&own)) && is_lacking(&pair, &part)
        });
        while let Some(holder) = ahead.pop().filter(|_| matches!(base.kind(), Kind::List(_))) {
            let reader = heap.read(holder)?;
            for like in holder.class().members().iter().filter(|one| one.holds_parts() && one.ty == member.ty) {
                for element in like.of(reader.value()).children() {
                    let part = pair.parts_in(like, element).first().copied();
                    let Some(part) = part.filter(|part| is_lacking(&pair, part) && seen.insert(*part)) else {
                        continue;
                    };
                    // The instance has not removed what the template has put there since.
                    if pair.counterpart(part).is_some_and(|own| !is_awaited(heap, own, &mut reaches)) {
                        base.insert(base.len(), element.to_boxed())?;
                    }
                    ahead.push(part);
                }
            }
        }
        Ok(base)
    })
}

/// The handle that `object` has where its `archetype` has `target`, if it overrides nothing.
pub(crate) fn inherited_handle(object: Obj<Object>, archetype: Obj<Object>, target: Obj<Object>) -> Obj<Object> {
    with_heap(|heap| Pair::of(heap, heap.find(object)?, heap.find(archetype)?).expected(target)).unwrap_or(target)
}

/// For an object whose template is absent: whether each member is its own, and not what it has from that.
pub(crate) fn own_members_of_stranded(object: Obj<Object>) -> Option<Vec<bool>> {
    with_heap(|heap| {
        let slot = heap.find(object).filter(|&slot| is_stranded(heap, slot))?;
        let is_behind = |member| missed(heap, slot, member).is_some();
        let is_own = |member| !(is_behind(member) && has_inherited_value(heap, object, member).unwrap_or(false));
        Some((0..slot.class().members().len()).map(is_own).collect())
    })
}

/// Links a loaded object to a template of its class, or to one that is absent. Call it for outers first.
pub(crate) fn link_loaded(object: Obj<Object>, template: Obj<Object>) -> Result<()> {
    with_heap(|heap| {
        let slot = heap.resolve(object)?;
        let is_part = slot.is(Status::INSTANCED) || slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
        // It may have been put into an instance that was added to its whole.
        let has_counterpart = |whole: &&Obj<Object>| {
            let of_whole = whole.linked_template().and_then(|of_whole| heap.find(of_whole));
            heap.find(template)
                .zip(of_whole)
                .is_some_and(|(part, of_whole)| part != of_whole && part.is_within(of_whole))
        };
        let wholes = slot.ancestry().skip(1).filter_map(|outer| Some(link_of(heap, outer)?.whole));
        let wholes = Vec::from_iter(wholes.take_while(|_| is_part));
        let is_lost = |whole: &&Obj<Object>| {
            let path_of = |handle| heap.find(handle).map(Slot::path).or_else(|| heap.absent.path(heap, handle));
            let [part, of_whole] = [Some(template), whole.linked_template()]
                .map(|handle| handle.and_then(path_of).unwrap_or_default().to_ascii_lowercase());
            part.strip_prefix(&of_whole).is_some_and(|rest| rest.starts_with(['.', ':']))
        };
        // Else its template has been deleted or moved out, unless that is a prefab in its own right.
        let nearest =
            wholes.first().filter(|_| heap.find(template).is_none_or(|one| !one.has_flag(ObjectFlags::ARCHETYPE)));
        let whole = wholes.iter().find(has_counterpart).or_else(|| wholes.iter().find(is_lost)).or(nearest).copied();
        relink(heap, object, Some(Link { template, whole: whole.unwrap_or(object) }))?;
        if whole.is_some() && !object.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) {
            // So it stays as the file has it until it is complete.
            update(heap, object, |state| (state.place, state.is_kept) = (OwnPlace { name: true, outer: true }, true));
        }
        Ok(())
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
pub(crate) struct Completion<'h>(&'h Heap);

/// Call while the engine is held. It does the rest when that ends.
pub(crate) fn complete_loaded<R>(f: impl FnOnce(&mut Completion<'_>) -> R) -> R {
    with_heap(|heap| f(&mut Completion(heap)))
}

impl Completion<'_> {
    pub fn complete(&mut self, object: Obj<Object>, stored: Differences) -> Result<()> {
        let heap = self.0;
        let Some(slot) = heap.find(object) else { return Ok(()) };
        if let Some(link) = link_of(heap, slot).filter(|link| link.whole != object) {
            let place = stored.place.or_else(|| displacement(heap, slot)).unwrap_or_default();
            // While its template is absent, so is the list that it has from that.
            let is_unlisted = is_stranded(heap, slot) && !place.outer && !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
            update(heap, object, |state| {
                (state.place, state.awaited) = (place, is_unlisted.then_some(Awaited::ByTemplate))
            });
            note_unaligned(heap, link.whole);
        }
        let Some(template) = archetype(heap, slot) else { return Ok(()) };
        if is_stranded(heap, slot) {
            // The template may have moved a part out of this one's counterpart before it lost that.
            if let Some((whole, of_whole)) = object.linked_whole().and_then(|it| Some((it, it.linked_template()?))) {
                for (position, base) in &stored.bases {
                    let member = &slot.class().members()[*position];
                    Pair::new(heap, whole, of_whole).note_removals(
                        member,
                        &**base,
                        member.of(heap.read(object)?.value()),
                    );
                }
            }
            return strand(heap, object, template.handle(), &|member| !stored.members.contains(&member));
        }
        let (template, mut pair) = (template.handle(), Pair::of(heap, slot, template));
        let has_parts = heap.resolve(pair.template)?.has_inner_objects();
        adopt_new_subobjects(heap, object)?;
        let mut former =
            Former(stored.bases.into_iter().map(|(member, base)| (member, vec![Shared::new(base)])).collect());
        for (position, member) in template.class().members().iter().enumerate().filter(|(_, one)| !one.is_transient()) {
            if !stored.members.contains(&position) {
                // It may refer to parts that the instance has yet to get.
                former.0.remove(&position);
                former.0.extend(
                    (has_parts && member.contents.intersects(Contents::REFERENCES)).then_some((position, Vec::new())),
                );
            } else if !has_elements(member) {
                former.0.remove(&position);
                note_differing(heap, object, position)?;
            } else {
                let present = || heap.copy_of_member(template, member);
                let base = former.0.get(&position).map_or_else(present, |base| base[0].to_boxed())?;
                pair.note_removals(member, &*base, member.of(heap.read(object)?.value()));
            }
        }
        if !former.0.is_empty() {
            leave_behind(heap, heap.resolve(object)?, former);
            enqueue(heap, object);
        }
        stored.orders.iter().for_each(|(position, order)| restore_order(heap, (object, *position), order));
        Ok(())
    }

    /// Finds the parts inside `holder` that have lost their place, since the file left out a list that the template has
    /// changed. The instance has not removed those. Call once all objects are complete.
    pub fn await_unlisted(&mut self, holder: Obj<Object>) {
        let heap = self.0;
        let Some(slot) = heap.find(holder).filter(|slot| slot.has_inner_objects()) else { return };
        let mut cache = Default::default();
        let listed = AHashSet::<_>::from_iter(parts_held_by(slot, &mut cache));
        let is_unlisted =
            |part: &Slot<'_>| !part.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && !listed.contains(&part.handle());
        for part in Vec::from_iter(slot.inner().filter(is_unlisted).map(Slot::handle)) {
            let link = heap.find(part).and_then(|slot| link_of(heap, slot));
            let Some(link) = link.filter(|link| link.whole != part && !state_of(heap, part).place.outer) else {
                continue;
            };
            let is_accounted_for = |outer: Slot<'_>| {
                parts_held_by(outer, &mut cache).contains(&part) || has_in_base(heap, outer, link.template)
            };
            if !slot.ancestry().any(is_accounted_for) {
                update(heap, part, |state| state.awaited = Some(Awaited::ByTemplate));
            }
        }
    }

    /// Lets a part go that the template has lost. One that this only holds no more, as its class has changed, stays.
    pub fn drop_if_stale(&mut self, object: Obj<Object>) -> Result<()> {
        let heap = self.0;
        let Some(link) = heap.find(object).and_then(|slot| link_of(heap, slot)) else { return Ok(()) };
        let pair = Pair::new(heap, link.whole, link.whole.linked_template().unwrap_or_default());
        let is_part = |&part: &Obj<Object>| heap.find(part).is_some_and(|slot| slot.is(Status::PART));
        if link.whole != object && pair.way_to(pair.template, link.template).is_none_or(|way| way.iter().any(is_part)) {
            update(heap, object, |state| state.is_kept = false);
            note_unaligned(heap, link.whole);
        }
        Ok(())
    }
}

/// Whether a loaded object's values differ from a template that held this part.
fn has_in_base(heap: &Heap, slot: Slot<'_>, part: Obj<Object>) -> bool {
    let mut holders = slot.class().members().iter().enumerate().filter(|(_, member)| member.holds_parts());
    holders.any(|(position, member)| {
        let Some((slot, template)) = beside_template(heap, slot.handle(), position) else { return false };
        let has = |base: &dyn Value| Pair::of(heap, slot, template).parts_in(member, base).contains(&part);
        match missed(heap, slot, position).as_deref() {
            Some([base, ..]) => base.with(|base| Ok(has(base))).unwrap_or(false),
            _ => template.peek(|value| has(member.of(value))).unwrap_or(false),
        }
    })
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
