//! What an instance overrides, and the two ways to settle that: by reverting it, or by making it the template's.

use std::collections::VecDeque;
use std::ops::Range;

use super::align::{Plans, align};
use super::cycle::give_up;
use super::follow::{settle, try_hold};
use super::lineage::{archetype, counterparts_of, is_pinned, link_of, pin, pins_of, relink};
use super::listing::listed_in;
use super::member::{has_inherited_value, inherit};
use super::order::{Order, forget_order, set_order};
use super::pair::{Pair, Removed, held_within};
use super::place::{Awaited, OwnPlace, displacement, holds_moved_part, link_as_copy, set_own_place, state_of, update};
use super::withheld::recall;
use crate::change::{self, Extent, Link, Pin, free_name_like};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, ObjectFlags, Slot, Status, leaf_target, parts_held_by, with_heap};
use crate::reflect::{Contents, ContentsCache, Scalar, Value, for_each_leaf, for_each_leaf_mut};

/// Those of `members` that can be overridden: the archetype has them too, and they are saved.
fn overridable(heap: &Heap, object: Obj<Object>, members: impl IntoIterator<Item = usize>) -> Result<Vec<usize>> {
    let shared = archetype(heap, heap.resolve(object)?).map_or(&[][..], |template| template.class().members());
    Ok(members.into_iter().filter(|&member| shared.get(member).is_some_and(|member| !member.is_transient())).collect())
}

/// Those of `members` that are on record as overrides, or differ from the template's.
pub(crate) fn overridden(object: Obj<Object>, members: Range<usize>) -> Result<Vec<usize>> {
    with_heap(|heap| {
        let mut found = Vec::new();
        for member in overridable(heap, object, members)? {
            let is_hidden = |slot| is_pinned(heap, slot, member) || holds_moved_part(heap, slot, member);
            if !has_inherited_value(heap, object, member)? || is_hidden(heap.resolve(object)?) {
                found.push(member);
            }
        }
        Ok(found)
    })
}

/// Puts members on record as overrides, and notes the objects that they hold as parts.
pub(crate) fn record_overrides(object: Obj<Object>, members: &[usize]) -> Result<()> {
    with_heap(|heap| {
        let slot = heap.resolve(object)?;
        if members.iter().any(|&member| slot.class().members()[member].holds_parts()) {
            heap.adopt_parts(slot, parts_held_by(slot, &mut ContentsCache::default()));
        }
        overridable(heap, object, members.iter().copied())?
            .into_iter()
            .try_for_each(|member| pin(heap, object, member, Some(Pin::Recorded)))
    })
}

fn all_members(object: Obj<Object>) -> Result<Range<usize>> {
    Ok(0..object.try_class()?.members().len())
}

/// The parts in `members` that stand for parts of the template, also where added parts lie between. For all members,
/// the default subobjects too.
fn inherited_parts(heap: &Heap, object: Obj<Object>, members: Range<usize>) -> Result<Vec<Obj<Object>>> {
    let slot = heap.resolve(object)?;
    let Some(template) = archetype(heap, slot) else { return Ok(Vec::new()) };
    let made = slot.inner().filter(|inner| {
        inner.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && members.len() == slot.class().members().len()
    });
    let (mut parts, mut pair, reader): (Vec<_>, _, _) =
        (made.map(Slot::handle).collect(), Pair::of(heap, slot, template), heap.read(object)?);
    slot.class().members()[members]
        .iter()
        .for_each(|member| parts.extend(pair.parts_in(member, member.of(reader.value()))));
    let (mut inherited, mut seen, mut parts) = (Vec::new(), ahash::AHashSet::from([object]), VecDeque::from(parts));
    while let Some(part) = parts.pop_front() {
        match (seen.insert(part).then(|| origin(&pair, part)), heap.find(part)) {
            (Some(Some(origin)), _) => inherited.extend((origin != pair.template).then_some(part)),
            (Some(None), Some(added)) if added.is_within(slot) => parts.extend(parts_held_by(added, &mut pair.cache)),
            _ => {}
        }
    }
    Ok(inherited)
}

/// The template's object for one of the instance's.
fn origin(pair: &Pair<'_>, own: Obj<Object>) -> Option<Obj<Object>> {
    let heap = pair.heap;
    let slot = heap.find(own).filter(|_| own == pair.instance || pair.way_to(pair.instance, own).is_some())?;
    let by_name = || {
        let find = |outer, own: Obj<Object>| heap.find_named(Some(outer), own.name());
        pair.way_to(pair.instance, own)?.into_iter().try_fold(heap.find(pair.template)?, find)
    };
    let mut candidates = archetype(heap, slot).into_iter().chain(by_name()).map(Slot::handle);
    candidates.find(|&candidate| pair.counterpart(candidate) == Some(own))
}

/// Calls `visit` for `members` of `root`, and then for all members of each part that it has from its template there.
fn for_each_with_parts(
    heap: &Heap,
    root: Obj<Object>,
    members: Range<usize>,
    mut visit: impl FnMut(Obj<Object>, Range<usize>) -> Result<()>,
) -> Result<()> {
    let (mut pending, mut seen) = (vec![(root, members)], ahash::AHashSet::from([root]));
    while let Some((object, members)) = pending.pop() {
        visit(object, members.clone())?;
        for part in inherited_parts(heap, object, members)?.into_iter().filter(|&part| seen.insert(part)) {
            pending.push((part, all_members(part)?));
        }
    }
    Ok(())
}

fn has_own_place(heap: &Heap, part: Obj<Object>) -> bool {
    let state = state_of(heap, part);
    state.place != OwnPlace::default() || state.yielded.is_some()
}

fn clear_own_place(heap: &Heap, part: Obj<Object>) {
    give_up(heap, part);
    update(heap, part, |state| {
        (state.own_name, state.awaited) = (None, state.awaited.take().map(|_| Awaited::ByTemplate))
    });
    set_own_place(heap, part, OwnPlace::default());
}

/// Whether `members`, or the parts that they hold, have any override.
pub(crate) fn has_overrides(root: Obj<Object>, members: Range<usize>) -> Result<bool> {
    with_heap(|heap| {
        let mut has_any = false;
        for_each_with_parts(heap, root, members, |object, members| {
            has_any |= !overridden(object, members)?.is_empty() || (object != root && has_own_place(heap, object));
            Ok(())
        })?;
        Ok(has_any)
    })
}

/// Runs `change`, and then destroys the parts that `whole` held before and holds no more.
fn ending_lost_parts(heap: &Heap, whole: Obj<Object>, change: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut cache = ContentsCache::default();
    let before = held_within(heap, whole, &mut cache);
    change()?;
    let after = held_within(heap, whole, &mut cache);
    let inside = heap.find(whole).into_iter().flat_map(Slot::live_tree).map(Slot::handle);
    for lost in Vec::from_iter(inside.filter(|part| before.contains(part) && !after.contains(part))) {
        let is_needed = |slot: &Slot<'_>| {
            slot.live_tree().any(|inner| after.contains(&inner.handle())) || heap.check_destructible(*slot).is_err()
        };
        heap.find(lost).filter(|slot| !is_needed(slot)).into_iter().for_each(|slot| change::destroy(heap, slot));
    }
    Ok(())
}

fn wholes(heap: &Heap, object: Obj<Object>) -> Result<Option<Pair<'_>>> {
    let slot = heap.resolve(object)?;
    Ok(archetype(heap, slot).map(|template| Pair::of(heap, slot, template)))
}

/// Gives up the overrides in `members` and in the parts that they hold. Call inside a transaction.
pub(crate) fn revert(root: Obj<Object>, members: Range<usize>) -> Result<()> {
    with_heap(|heap| {
        let Some(Pair { instance, .. }) = wholes(heap, root)? else { return Ok(()) };
        change::note_parts(heap, instance);
        let (align, mut reverted) = (|| align(heap, instance, &mut Plans::default()), ahash::AHashSet::new());
        let revert_one = |object, members| {
            if object != root {
                clear_own_place(heap, object);
            }
            for member in overridden(object, members)? {
                inherit(heap, object, member, Removed::Returns).and_then(|_| pin(heap, object, member, None))?;
                forget_order(heap, (object, member));
                // One that waits for an outer of its own would not come back to give that up.
                let listed = listed_in(heap.resolve(object)?, member).unwrap_or_default();
                listed.into_iter().filter(|part| !part.is_alive()).try_for_each(|part| recall(heap, part))?;
            }
            Ok(())
        };
        ending_lost_parts(heap, instance, || {
            // A part that comes back has overrides of its own, and may bring others with it.
            loop {
                let known = reverted.len();
                for_each_with_parts(heap, root, members.clone(), |object, members| {
                    reverted.insert(object);
                    revert_one(object, members)
                })?;
                align()?;
                if reverted.len() == known {
                    return Ok(());
                }
                settle(heap, true);
            }
        })?;
        // Only now are the names free that added parts had.
        align()
    })
}

/// Makes the overrides in `members`, and in the parts that they hold, the template's. Call inside a transaction.
///
/// One that refers to another object of the instance's package stays an override, which is an error if it is `is_named`.
pub(crate) fn apply(root: Obj<Object>, members: Range<usize>, is_named: bool) -> Result<()> {
    with_heap(|heap| {
        let Some(mut pair) = wholes(heap, root)? else { return Ok(()) };
        change::note_parts(heap, pair.instance);
        let (mut work, mut copies) = (Vec::new(), counterparts_of(heap, pair.instance));
        copies.retain(|(part, _)| part.is_alive());
        for_each_with_parts(heap, root, members.clone(), |object, members| {
            overridden(object, members).map(|members| work.extend(members.into_iter().map(|member| (object, member))))
        })?;
        try_hold(work.iter().copied().collect(), || {
            ending_lost_parts(heap, pair.template, || {
                for &(object, member) in &work {
                    pair.apply_member(object, member, is_named && object == root)?;
                }
                pair.apply_places(root, members)
            })?;
            pair.keep_lost_parts(&copies)?;
            // On the record, since an undo must give the parts that were the instance's own their names back.
            align(heap, pair.instance, &mut Plans::default())
        })
    })
}

impl Pair<'_> {
    /// Whether a reference from the template would lead into the instance's level, or to an object that has no file.
    fn leads_into_level(&self, leaf: &dyn Value) -> bool {
        let path = match (leaf_target(self.heap, leaf), leaf.scalar()) {
            (Some(target), _) => return self.is_in_level(target),
            (None, Ok(Scalar::Soft(path))) => Some(path.to_owned()),
            (None, Ok(Scalar::Object(target))) => self.heap.absent.path(self.heap, target),
            _ => None,
        };
        let package = path.and_then(|path| self.heap.find_path(path.split(['.', ':']).next()?));
        package.is_some_and(|package| self.is_in_level(package.handle()))
    }

    fn is_in_level(&self, target: Obj<Object>) -> bool {
        let home = self.heap.find(target).map(Slot::outermost);
        let is_home_of = |object| self.heap.find(object).map(Slot::outermost) == home;
        !is_home_of(self.template)
            && (is_home_of(self.instance) || home.is_some_and(|home| home.has_flag(ObjectFlags::TRANSIENT)))
    }

    /// The template's handle for one of the instance's. An undo may bring back what was deleted from the level.
    fn handed_up(&self, own: Obj<Object>) -> Option<Obj<Object>> {
        let lay_in = self.heap.buried(own).ok().and_then(|slot| self.heap.burials.outer(slot.outermost()));
        origin(self, own)
            .or(lay_in.filter(|&outer| !outer.is_alive() || self.is_in_level(outer)).map(|_| Obj::default()))
    }

    /// Takes the parts that have been destroyed out of a list, and gives a copy of the member.
    fn without_deleted_parts(&mut self, object: Obj<Object>, position: usize) -> Result<Box<dyn Value>> {
        let (heap, member) = (self.heap, &object.try_class()?.members()[position]);
        let parts = self.parts_in(member, member.of(heap.read(object)?.value()));
        let is_deleted =
            |&part: &Obj<Object>| part != Obj::default() && !part.is_alive() && !heap.absent.contains(part);
        self.take_out(object, position, &parts.into_iter().filter(is_deleted).collect())?;
        heap.copy_of_member(object, member)
    }

    fn apply_member(&mut self, object: Obj<Object>, position: usize, is_named: bool) -> Result<()> {
        let (heap, member) = (self.heap, &object.try_class()?.members()[position]);
        let Some(template) = object.archetype() else { return Ok(()) };
        let own = self.without_deleted_parts(object, position)?;
        let (parts, mut stray) = (self.parts_in(member, &*own), None);
        for_each_leaf(&*own, Contents::REFERENCES, &mut ContentsCache::default(), &mut Vec::new(), &mut |_, leaf| {
            let comes_along = |target| {
                origin(self, target).is_some()
                    || parts.iter().any(|&part| part == target || self.way_to(part, target).is_some())
            };
            let is_stray = |&target: &Obj<Object>| {
                !(comes_along(target) && self.way_to(self.instance, target).is_some() || target == self.instance)
            };
            let target = leaf_target(heap, leaf);
            if stray.is_none() && target.as_ref().is_none_or(is_stray) && self.leads_into_level(leaf) {
                stray = Some(target.map_or_else(|| "an object that its level lacks".into(), |target| target.path()));
            }
        });
        match stray {
            Some(target) if is_named => {
                return Err(error!(
                    NotAllowed,
                    "{object}: `{}` refers to {target}, which {template} must not depend on", member.path
                ));
            }
            Some(_) => return Ok(()),
            None => {}
        }
        // The journal must see that it did not follow its template before.
        change::will_change(heap, heap.resolve(object)?, Extent::Standing(position))?;
        parts.into_iter().try_for_each(|part| self.give_to_template(part))?;
        change::assign_member(template, position, &*self.mapped(&*own, Self::handed_up)?)?;
        record_overrides(template, &[position])?;
        set_order(heap, (object, position), Order::default());
        pin(heap, object, position, None)
    }

    /// Gives the template's parts the names and outers that their counterparts in `members` have.
    fn apply_places(&mut self, root: Obj<Object>, members: Range<usize>) -> Result<()> {
        let (heap, mut parts) = (self.heap, Vec::new());
        for_each_with_parts(heap, root, members, |own, _| {
            parts.extend((own != root).then_some(own));
            Ok(())
        })?;
        // One that had to take a number keeps that too, since the template is getting the part that has its name.
        let is_numbered = |own| heap.find(own).and_then(|slot| displacement(heap, slot)).is_some_and(|it| it.name);
        parts.retain(|&own| has_own_place(heap, own) || is_numbered(own));
        let moves = parts.into_iter().filter_map(|own| Some((own, origin(self, own)?, origin(self, own.outer()?)?)));
        let moves = Vec::from_iter(moves);
        // Two may have exchanged their names, or which lies in the other.
        for &(_, theirs, _) in &moves {
            change::rename(heap, heap.resolve(theirs)?, Some(heap.resolve(self.template)?), Name::NONE)?;
        }
        for (own, theirs, outer) in moves {
            let outer = heap.resolve(outer)?;
            change::free_name(heap, outer, own.name())?;
            change::rename(heap, heap.resolve(theirs)?, Some(outer), free_name_like(heap, outer, own.name()))?;
            heap.resolve(theirs)?.set_status(Status::PART, true);
            clear_own_place(heap, own);
        }
        Ok(())
    }

    /// A part that was moved out of the members that have been applied is now one that the instance has added.
    fn keep_lost_parts(&mut self, copies: &[(Obj<Object>, Obj<Object>)]) -> Result<()> {
        let (heap, held) = (self.heap, held_within(self.heap, self.instance, &mut self.cache));
        let mut lost = copies.iter().filter(|(part, own)| !part.is_alive() && held.contains(own));
        lost.try_for_each(|&(_, own)| relink(heap, own, None))
    }

    /// Makes the template's new `copy` of a part refer to the template's objects. What would lead into the level is
    /// empty there, and stays an override of `own`.
    fn hand_up_references(&mut self, own: Obj<Object>, copy: Obj<Object>) -> Result<()> {
        let (heap, members) = (self.heap, own.try_class()?.members().iter().enumerate());
        for (position, _) in members.filter(|(_, member)| member.contents.intersects(Contents::REFERENCES)) {
            let value = self.without_deleted_parts(own, position)?;
            let (mut value, mut has_stray) = (self.mapped(&*value, Self::handed_up)?, false);
            for_each_leaf_mut(&mut *value, Contents::REFERENCES, &mut ContentsCache::default(), &mut |leaf| {
                let is_stray = self.leads_into_level(leaf);
                has_stray |= is_stray;
                if is_stray { leaf.set_scalar(Scalar::Object(Obj::default())) } else { Ok(()) }
            })?;
            if has_stray {
                pin(heap, own, position, Some(Pin::Recorded))?;
            }
            change::assign_member(copy, position, &*value)?;
        }
        Ok(())
    }

    /// Gives the template a copy of a part that the instance has added, and of each such outer, which those then follow.
    fn give_to_template(&mut self, part: Obj<Object>) -> Result<()> {
        let (heap, mut outer) = (self.heap, self.template);
        for own in self.way_to(self.instance, part).into_iter().flatten() {
            if let Some(theirs) = origin(self, own) {
                outer = theirs;
                continue;
            }
            let (copies, _) = self.copy_part(own, outer, origin)?;
            let copy_of: ahash::AHashMap<_, _> = copies.iter().copied().collect();
            for &(own, copy) in &copies {
                // The copy takes the place of the part below whatever that followed.
                let is_built_in = |template| heap.find(template).is_some_and(Slot::is_built_in);
                let above = link_of(heap, heap.resolve(own)?)
                    .filter(|link| is_built_in(link.template) || !self.is_in_level(link.template))
                    .map(|link| Link { whole: copy_of.get(&link.whole).copied().unwrap_or(copy), ..link });
                relink(heap, copy, above)?;
                for (member, kind) in pins_of(heap, heap.resolve(own)?) {
                    pin(heap, copy, member, Some(kind)).and_then(|()| pin(heap, own, member, None))?;
                }
                link_as_copy(heap, own, Link { template: copy, whole: self.instance })?;
            }
            copies.iter().try_for_each(|&(own, copy)| self.hand_up_references(own, copy))?;
            outer = copies[0].1;
        }
        Ok(())
    }
}
