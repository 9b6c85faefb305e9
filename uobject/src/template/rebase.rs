//! Cutting an object off from its template, and making a template of it. Call all of this inside a transaction.

use std::collections::{BTreeMap, VecDeque};

use ahash::{AHashMap, AHashSet};

use super::follow::with_pending;
use super::former::is_stranded;
use super::lineage::{clear_counterparts, link_of, note_removed, pin, pins_of, relink};
use super::overrides::revert;
use super::pair::held_within;
use super::place::{displacement, link_as_copy, set_own_place};
use crate::change::{self, Extent, Link, Pin};
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, ObjectFlags, Slot, leaf_target, with_heap};
use crate::reflect::{Contents, ContentsCache, Scalar, Value, for_each_leaf, for_each_leaf_mut};

/// Refuses an object whose template is not its own affair.
pub(super) fn whole(heap: &Heap, object: Obj<Object>) -> Result<Slot<'_>> {
    let slot = heap.resolve(object)?;
    match link_of(heap, slot).filter(|link| link.whole != object) {
        _ if slot.is_built_in() || slot.outer().is_none() => {
            Err(error!(NotAllowed, "{object} is a package or belongs to the realm, so it has no prefab"))
        }
        _ if slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) => {
            Err(error!(NotAllowed, "{object} is a default subobject, which follows what its outer follows"))
        }
        Some(Link { whole, .. }) => {
            Err(error!(NotAllowed, "{object} is a part that {whole} has from its template; unpack that first"))
        }
        None => Ok(slot),
    }
}

/// An object, its template, and so on.
pub(super) fn lineage(object: Obj<Object>) -> impl Iterator<Item = Obj<Object>> {
    std::iter::successors(Some(object), Obj::linked_template)
}

/// Gives the objects in `root`, once the journal has seen what each of them follows.
pub(super) fn announce_tree(heap: &Heap, root: Obj<Object>) -> Result<Vec<Obj<Object>>> {
    let tree = Vec::from_iter(heap.resolve(root)?.live_tree().map(Slot::handle));
    for &object in &tree {
        heap.resolve(object)?.check_unborrowed()?;
        change::will_change(heap, heap.resolve(object)?, Extent::Whole)?;
    }
    // So the journal looks again at what each member follows, also where the value stays.
    with_pending(heap, |pending| pending.revision += 1);
    Ok(tree)
}

/// The parts of `whole` at any remove, with the outers between.
pub(super) fn parts_and_outers(heap: &Heap, whole: Obj<Object>) -> AHashSet<Obj<Object>> {
    let mut all = AHashSet::from([whole]);
    for part in held_within(heap, whole, &mut ContentsCache::default()).into_iter().filter_map(|part| heap.find(part)) {
        part.ancestry().take_while(|outer| all.insert(outer.handle())).for_each(drop);
    }
    all
}

/// The part that `part` goes back to in the first template of `whole` that has it.
fn origin(heap: &Heap, mut whole: Obj<Object>, mut part: Obj<Object>) -> Obj<Object> {
    while let Some(link) = heap.find(part).and_then(|slot| link_of(heap, slot)).filter(|link| link.whole == whole) {
        (whole, part) = (whole.linked_template().unwrap_or_default(), link.template);
    }
    part
}

/// Which part of `ours` corresponds to which of `theirs`, with those two first and outers before what is in them.
///
/// Two parts of one class correspond if they go back to the same one, or else have the same name in corresponding
/// outers. Generated names say nothing, so such parts correspond in their order.
pub(super) fn match_parts(heap: &Heap, ours: Obj<Object>, theirs: Obj<Object>) -> Vec<[Obj<Object>; 2]> {
    let [mut own_parts, their_parts] = [ours, theirs].map(|whole| parts_and_outers(heap, whole));
    // Without its template, an instance lacks the lists that would hold its parts.
    let stranded = heap.find(ours).into_iter().flat_map(Slot::live_tree).filter(|&part| is_stranded(heap, part));
    own_parts.extend(stranded.map(Slot::handle));
    let own_in_order = heap.find(ours).into_iter().flat_map(Slot::live_tree).map(Slot::handle);
    let by_origin: AHashMap<_, _> =
        own_in_order.filter(|part| own_parts.contains(part)).map(|part| (origin(heap, ours, part), part)).collect();
    let mut found: AHashMap<_, _> =
        their_parts.iter().filter_map(|&part| Some((part, *by_origin.get(&origin(heap, theirs, part))?))).collect();
    found.insert(theirs, ours);
    let mut taken: AHashSet<_> = found.values().copied().collect();
    let is_generated = |slot: &Slot<'_>| slot.name().looks_generated_for(slot.class().name());
    let in_order = Vec::from_iter(heap.find(theirs).into_iter().flat_map(Slot::live_tree));
    for &their_outer in &in_order {
        let Some(outer) = found.get(&their_outer.handle()).and_then(|&outer| heap.find(outer)) else { continue };
        let mut nameless = AHashMap::<_, VecDeque<_>>::new();
        for own in outer.inner().filter(|own| is_generated(own) && !taken.contains(&own.handle())) {
            nameless.entry(own.class().path()).or_default().extend(own_parts.contains(&own.handle()).then_some(own));
        }
        for part in their_outer.inner().filter(|part| their_parts.contains(&part.handle())) {
            let is_made = |slot: Slot<'_>| slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
            let own = match is_generated(&part) {
                _ if found.contains_key(&part.handle()) => continue,
                true => nameless.get_mut(part.class().path()).and_then(VecDeque::pop_front),
                false => heap.find_named(Some(outer), part.name()).filter(|own| own_parts.contains(&own.handle())),
            };
            let fits = |&own: &Slot<'_>| is_made(own) == is_made(part) && (is_made(own) || own.class() == part.class());
            if let Some(own) = own.filter(fits).filter(|own| taken.insert(own.handle())) {
                found.insert(part.handle(), own.handle());
            }
        }
    }
    in_order.into_iter().filter_map(|part| Some([*found.get(&part.handle())?, part.handle()])).collect()
}

/// Makes `root`, whose counterparts have been cleared, stand for its template by these pairs of an object and its
/// template. It does without the parts in `removed`.
pub(super) fn link_all(
    heap: &Heap,
    root: Obj<Object>,
    pairs: impl IntoIterator<Item = [Obj<Object>; 2]>,
    removed: impl IntoIterator<Item = Obj<Object>>,
) -> Result<()> {
    for [own, template] in pairs {
        let link = Link { template, whole: root };
        relink(heap, own, None)?;
        if own == root || own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) {
            relink(heap, own, Some(link))?;
        } else {
            link_as_copy(heap, own, link)?;
            set_own_place(heap, own, displacement(heap, heap.resolve(own)?).unwrap_or_default());
        }
    }
    removed.into_iter().for_each(|part| note_removed(heap, root, part));
    Ok(())
}

/// Links each object in `root` to the nearest of its templates that `keeps` accepts, or to none. It takes over the
/// overrides of the templates that it passes.
fn pass_templates(heap: &Heap, root: Obj<Object>, keeps: impl Fn(Link) -> bool) -> Result<()> {
    let nearest = |own: Obj<Object>| {
        let (own, mut pins) = (heap.find(own)?, BTreeMap::new());
        for passed in lineage(own.handle()).map_while(|passed| heap.find(passed)) {
            let above = link_of(heap, passed)?;
            let whole = own.ancestry().map(Slot::handle).find(|&outer| lineage(outer).any(|one| one == above.whole));
            let link = Link { whole: whole.unwrap_or(own.handle()), ..above };
            pins.extend(pins_of(heap, passed).into_iter().filter(|&(_, pin)| pin == Pin::Recorded));
            if heap.find(link.template).is_some_and(Slot::is_built_in) || keeps(link) {
                return Some((link, pins));
            }
        }
        None
    };
    let mut plan = Vec::from_iter(announce_tree(heap, root)?.into_iter().map(|own| (own, nearest(own))));
    let mut anew = AHashSet::new();
    for (own, new) in &plan {
        let old = link_of(heap, heap.resolve(*own)?);
        if old.is_some_and(|old| old.whole == *own) && old != new.as_ref().map(|new| new.0) {
            clear_counterparts(heap, heap.resolve(*own)?);
            anew.insert(*own);
        }
    }
    plan.retain(|(own, _)| {
        heap.find(*own).and_then(|own| link_of(heap, own)).is_some_and(|old| anew.contains(&old.whole))
    });
    plan.into_iter().try_for_each(|(own, new)| {
        let (link, pins) = new.unzip();
        relink(heap, own, None).and_then(|()| relink(heap, own, link))?;
        pins.into_iter().flatten().try_for_each(|(member, kind)| pin(heap, own, member, Some(kind)))
    })
}

/// The values of an object whose template is absent are not all there.
fn check_complete(heap: &Heap, slot: Slot<'_>) -> Result<()> {
    match link_of(heap, slot).filter(|_| is_stranded(heap, slot)) {
        Some(link) => Err(error!(NotFound, "{} follows {}, which is not loaded", slot.path(), link.template)),
        None => Ok(()),
    }
}

/// See [`Obj::unpack`].
pub(crate) fn unpack(root: Obj<Object>) -> Result<()> {
    with_heap(|heap| {
        check_complete(heap, whole(heap, root)?)?;
        pass_templates(heap, root, |link| link.whole != root)
    })
}

/// Checks that these objects can all become instances of a copy of the first, inside `outer`.
pub(crate) fn check_models(objects: &[Obj<Object>], outer: Option<Obj<Object>>) -> Result<()> {
    with_heap(|heap| {
        let all: AHashSet<_> = objects.iter().copied().collect();
        let around = |object| heap.find(object).into_iter().flat_map(Slot::ancestry).map(Slot::handle);
        if let Some(object) = outer.into_iter().flat_map(around).find(|outer| all.contains(outer)) {
            return Err(error!(Cycle, "a prefab cannot lie inside {object}, which is to be its instance"));
        }
        objects.iter().try_for_each(|&object| {
            check_complete(heap, whole(heap, object)?)?;
            let (class, wanted) = (object.class(), objects[0].class());
            match around(object).skip(1).find(|outer| all.contains(outer)) {
                Some(outer) => Err(error!(Cycle, "{object} lies inside {outer}, so they cannot have one prefab")),
                None if class == wanted => Ok(()),
                None => Err(error!(WrongType, "{object} is {}, and the prefab is to be {}", a(class), a(wanted))),
            }
        })
    })
}

/// Turns `copy`, a duplicate of the first of `objects`, into the template of them all. Their values stay.
pub(crate) fn make_template(copy: Obj<Object>, objects: &[Obj<Object>]) -> Result<()> {
    with_heap(|heap| {
        copy.set_flags(ObjectFlags::ARCHETYPE, true)?;
        leave_level(heap, copy, objects)?;
        for &root in objects {
            let (pairs, mut removed) = (match_parts(heap, root, copy), parts_and_outers(heap, copy));
            pass_templates(heap, root, |link| link.whole != root)?;
            for &[own, theirs] in &pairs {
                removed.remove(&theirs);
                pins_of(heap, heap.resolve(own)?).into_keys().try_for_each(|member| pin(heap, own, member, None))?;
            }
            clear_counterparts(heap, heap.resolve(root)?);
            let in_order = heap.resolve(copy)?.live_tree().map(Slot::handle).filter(|part| removed.contains(part));
            link_all(heap, root, pairs, Vec::from_iter(in_order))?;
        }
        Ok(())
    })
}

/// Takes all out of a new template that would tie it to the packages of `objects`, and all that is no part of it.
fn leave_level(heap: &Heap, template: Obj<Object>, objects: &[Obj<Object>]) -> Result<()> {
    let package_of = |path: &str| path.split(['.', ':']).next().unwrap_or_default().to_ascii_lowercase();
    let levels = objects.iter().copied().chain([super::transient_package().erase()]);
    let mut levels: AHashSet<_> = levels.map(|object| package_of(&object.path())).collect();
    levels.remove(&package_of(&template.path()));
    let is_in_level = |object| {
        let path = heap.find(object).map(Slot::path).or_else(|| heap.absent.path(heap, object));
        path.is_some_and(|path| levels.contains(&package_of(&path)))
    };
    pass_templates(heap, template, |link| !is_in_level(link.template))?;

    let (parts, mut cache) = (parts_and_outers(heap, template), ContentsCache::default());
    let (kept, others): (Vec<_>, Vec<_>) =
        heap.resolve(template)?.live_tree().map(Slot::handle).partition(|inner| parts.contains(inner));
    let left: AHashSet<_> = others.iter().copied().collect();
    let is_stray = |leaf: &dyn Value| match leaf.scalar() {
        _ if leaf_target(heap, leaf).is_some_and(|target| left.contains(&target)) => true,
        Ok(Scalar::Object(target)) => is_in_level(target),
        Ok(Scalar::Soft(path)) => levels.contains(&package_of(path)),
        _ => false,
    };
    for object in kept {
        change::clear_attachments(heap, heap.resolve(object)?)?;
        for (position, member) in object.try_class()?.members().iter().enumerate() {
            let (reader, mut has_stray) = (heap.read(object)?, false);
            let value = member.of(reader.value());
            for_each_leaf(value, Contents::REFERENCES, &mut cache, &mut Vec::new(), &mut |_, leaf| {
                has_stray |= is_stray(leaf)
            });
            let Some(mut value) = has_stray.then(|| value.to_boxed()) else { continue };
            drop(reader);
            if member.holds_parts() {
                let clear = &mut |leaf: &mut dyn Value| match is_stray(leaf) {
                    true => leaf.set_scalar(Scalar::Object(Obj::default())),
                    false => Ok(()),
                };
                for_each_leaf_mut(&mut *value, Contents::REFERENCES, &mut cache, clear)?;
                change::assign_member(object, position, &*value)?;
            } else {
                revert(object, position..position + 1)?;
            }
        }
    }
    others.into_iter().filter_map(|other| heap.find(other)).for_each(|other| change::destroy(heap, other));
    Ok(())
}

impl Obj<Object> {
    /// The instance for which it was copied as a part, or itself if it has a template of its own.
    pub(crate) fn linked_whole(self) -> Option<Obj<Object>> {
        with_heap(|heap| Some(link_of(heap, heap.find(self)?)?.whole))
    }
}
