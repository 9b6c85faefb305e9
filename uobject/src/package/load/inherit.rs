//! Giving an object the values of its archetype, on top of which the stored ones go.

use std::panic::Location;

use ahash::AHashSet;

use crate::construct::Request;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::{ContentsCache, Heap, ObjectFlags, Remap, Slot, Status, for_each_leaf, leaf_target};
use crate::package::value::describe::persistent;
use crate::reflect::{Contents, Kind, Value};

/// Copies all that is not transient, with references to the archetype's parts turned to the object's own.
pub(super) fn inherit(
    heap: &Heap,
    object: Obj<Object>,
    value: &mut dyn Value,
    cache: &mut ContentsCache,
) -> Result<()> {
    let Some(archetype) = heap.archetype(heap.resolve(object)?).map(Slot::handle) else { return Ok(()) };
    let mut translate = |member: &mut dyn Value| match cache.of(member.ty()).intersects(Contents::REFERENCES) {
        true => heap.translate(member, archetype, object, cache),
        false => Ok(()),
    };
    copy_members(value, heap.read(archetype)?.value(), &mut translate)
}

fn copy_members(
    to: &mut dyn Value,
    from: &dyn Value,
    translate: &mut impl FnMut(&mut dyn Value) -> Result<()>,
) -> Result<()> {
    for (position, field) in persistent(to.fields()) {
        let (Some(to), Some(from)) = (to.child_mut(position), from.child(position)) else { continue };
        match field.ty().kind() {
            Kind::Struct(_) => copy_members(to, from, translate)?,
            _ => to.assign(from).and_then(|()| translate(to))?,
        }
    }
    Ok(())
}

/// Gives an instance its own copy of each part that its template has gained since it was saved.
/// `stored` holds the objects that came from a file.
pub(super) fn adopt_new_parts(
    heap: &Heap,
    object: Obj<Object>,
    stored: &impl Fn(Obj<Object>) -> bool,
    cache: &mut ContentsCache,
) -> Result<()> {
    let mut pending = vec![object];
    while let Some(object) = pending.pop() {
        let slot = heap.resolve(object)?;
        let Some(template) = heap.linked_archetype(slot).and_then(|template| heap.find(template)) else { continue };
        let mut parts: Vec<_> =
            heap.inner_slots(slot).filter_map(|part| unlinked_subobject(heap, part, template, stored)).collect();
        if slot.links().contents.contains(Contents::INSTANCED) {
            parts.extend(copy_shared_parts(heap, object, template.handle(), cache)?);
        }
        for (part, original) in parts {
            heap.link_archetype(heap.resolve(part)?, heap.find(original));
            inherit(heap, part, heap.write_quietly(part)?.value_mut(), cache)?;
            pending.push(part);
        }
    }
    Ok(())
}

/// A part and the one that it should follow.
type Pair = (Obj<Object>, Obj<Object>);

fn unlinked_subobject(
    heap: &Heap,
    part: Slot<'_>,
    template: Slot<'_>,
    stored: &impl Fn(Obj<Object>) -> bool,
) -> Option<Pair> {
    let is_new = part.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) && !stored(part.handle());
    let original = heap.find_named(Some(template).filter(|_| is_new).map(Some)?, part.name())?;
    (original.class() == part.class() && original.index() != part.index()).then(|| (part.handle(), original.handle()))
}

/// Replaces the references that `instanced` properties have inherited to the template's own parts.
fn copy_shared_parts(
    heap: &Heap,
    object: Obj<Object>,
    template: Obj<Object>,
    cache: &mut ContentsCache,
) -> Result<Vec<Pair>> {
    let (reader, mut shared, mut seen) = (heap.read(object)?, Vec::new(), AHashSet::new());
    let properties = reader.value().children().zip(&reader.slot().links().property_contents);
    for (property, _) in properties.filter(|(_, contents)| contents.contains(Contents::INSTANCED)) {
        for_each_leaf(property, Contents::HANDLES, cache, &mut Vec::new(), &mut |_, leaf| {
            let target = leaf_target(heap, leaf).and_then(|target| heap.find(target));
            let part =
                target.filter(|&part| part.record().outer.get() == template.index() && seen.insert(part.index()));
            shared.extend(part.map(|part| (part.name(), part.class(), part.handle())));
        });
    }
    drop(reader);
    shared.sort_by_key(|&(name, ..)| name);
    let mut pairs = Vec::new();
    for (name, class, original) in shared {
        if class.creator().is_none() && heap.find_named(Some(heap.resolve(object)?), name).is_none() {
            let copy = heap.create(&Request::new(class, Some(object), name, Location::caller()), None)?;
            copy.set_status(Status::INSTANCED, true);
            pairs.push((copy.handle(), original));
        }
    }
    if !pairs.is_empty() {
        let replacement = |target| pairs.iter().find(|&&(_, original)| original == target).map(|&(copy, _)| copy);
        Remap { heap, cache, replacement }.apply(heap.write_quietly(object)?.value_mut())?;
    }
    Ok(pairs)
}
