//! The objects that `instanced` and `subobject` properties hold.
#![forbid(unsafe_code)]

use ahash::AHashSet;

use super::{Heap, ObjectFlags, Slot, Status};
use crate::error::{ErrorKind, Result};
use crate::handle::{Obj, Object};
use crate::reflect::{
    Contents, ContentsCache, FieldFlags, Scalar, Step, Tracer, Value, for_each_leaf, for_each_leaf_mut,
};

/// The live object that a handle or a soft reference leads to.
pub(crate) fn leaf_target(heap: &Heap, leaf: &dyn Value) -> Option<Obj<Object>> {
    let slot = match leaf.scalar().ok()? {
        Scalar::Object(object) => heap.find(object),
        Scalar::Soft(path) => heap.find_path(path),
        _ => None,
    };
    slot.map(Slot::handle)
}

impl dyn Value {
    /// An error if it has a handle of another realm than the current one.
    #[inline]
    pub(crate) fn check_realm(&self) -> Result<()> {
        let mut tracer = Tracer::new(Contents::HANDLES);
        self.raw_trace(&mut tracer);
        let dead = tracer.found.into_iter().filter(|object| !object.is_alive());
        let mut errors = dead.filter_map(|object| object.try_class().err());
        errors.find(|error| error.kind() == ErrorKind::WrongRealm).map_or(Ok(()), Err)
    }
}

/// Points references of every kind, map keys included, at the object that `replacement` gives, if it gives one.
/// It is also asked about dead handles.
pub(crate) fn redirect(
    heap: &Heap,
    value: &mut dyn Value,
    cache: &mut ContentsCache,
    mut replacement: impl FnMut(Obj<Object>) -> Option<Obj<Object>>,
) -> Result<()> {
    for_each_leaf_mut(value, Contents::REFERENCES, cache, &mut |leaf| {
        let target = match leaf.scalar()? {
            Scalar::Object(object) => replacement(object),
            _ => leaf_target(heap, leaf).and_then(&mut replacement).filter(Obj::is_alive),
        };
        target.map_or(Ok(()), |target| leaf.set_scalar(Scalar::Object(target)))
    })
}

/// Adds the handles, dead ones too, in the `instanced` fields of a value that lies in fields with `flags`.
pub(crate) fn parts_in(value: &dyn Value, flags: FieldFlags, cache: &mut ContentsCache, parts: &mut Vec<Obj<Object>>) {
    let (start, mut has_keys) = (parts.len(), false);
    for_each_leaf(value, Contents::HANDLES, cache, &mut Vec::new(), &mut |steps, leaf| {
        let flags = flags | steps.iter().filter_map(|step| step.field()).map(|field| field.flags()).collect();
        if let (true, Ok(Scalar::Object(part))) = (Contents::from(flags).contains(Contents::INSTANCED), leaf.scalar()) {
            has_keys |= steps.iter().any(|step| matches!(step, Step::Key(_)));
            parts.push(part);
        }
    });
    // A hash container's own order differs from run to run.
    if has_keys {
        parts[start..].sort_by_cached_key(Obj::path);
    }
}

/// What the `instanced` properties of an object hold. It holds nothing while it is mutably borrowed.
pub(crate) fn parts_held_by(slot: Slot<'_>, cache: &mut ContentsCache) -> Vec<Obj<Object>> {
    let (links, mut parts) = (slot.links(), Vec::new());
    if links.contents.contains(Contents::INSTANCED) {
        slot.peek(|value| {
            let properties = links.property_link.iter().zip(&links.property_contents).zip(value.children());
            for ((field, _), value) in properties.filter(|((_, held), _)| held.contains(Contents::INSTANCED)) {
                parts_in(value, field.flags(), cache, &mut parts);
            }
        });
    }
    parts
}

impl Heap {
    /// Notes that the objects inside `holder` which its properties hold are its parts.
    pub fn adopt_parts(&self, holder: Slot<'_>, parts: impl IntoIterator<Item = Obj<Object>>) {
        let is_new = |part: &Slot<'_>| {
            !part.is(Status::PART) && !part.has_flag(ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::OWNED)
        };
        let parts = parts.into_iter().filter_map(|part| self.find(part)).filter(is_new);
        parts
            .filter(|&part| part != holder && part.is_within(holder))
            .for_each(|part| part.set_status(Status::PART, true));
    }
}

/// The parts inside `root` that no other object there refers to, but for such parts.
pub(crate) fn unheld_parts(heap: &Heap, root: Obj<Object>) -> AHashSet<Obj<Object>> {
    let tree = || heap.find(root).into_iter().flat_map(Slot::live_tree);
    let mut unheld: AHashSet<_> =
        tree().filter(|slot| slot.is(Status::PART) && slot.handle() != root).map(Slot::handle).collect();
    let (mut pending, mut tracer) =
        (Vec::from_iter((!unheld.is_empty()).then_some(root)), Tracer::new(Contents::TRACED));
    while let Some(slot) = pending.pop().and_then(|holder| heap.find(holder)) {
        pending.extend(slot.inner().filter(|inner| !inner.is(Status::PART)).map(Slot::handle));
        tracer.found.extend(slot.outer().map(Slot::handle));
        heap.other_references(slot, &mut |_, target| tracer.found.push(target));
        // What a mutably borrowed object holds cannot be told.
        if !slot.trace(&mut tracer) {
            return AHashSet::new();
        }
        pending.extend(tracer.found.drain(..).filter(|target| unheld.remove(target)));
    }
    unheld
}

/// False for a part to which nothing in the object that it is a part of refers.
pub(crate) fn is_held(heap: &Heap, slot: Slot<'_>) -> bool {
    let whole = slot.ancestry().find(|slot| !slot.is(Status::PART) && !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT));
    let object = slot.handle();
    !slot.is(Status::PART) || whole.is_none_or(|whole| !unheld_parts(heap, whole.handle()).contains(&object))
}
