//! Reading the members that hold parts, and playing a patch on such a list.
//!
//! A patch goes by position, and the engine may have changed the list since. So a step also has which parts each side listed.

use ahash::{AHashMap, AHashSet};

use super::follow::with_pending;
use super::former::{Shared, missed};
use super::interim::deleted_template;
use super::lineage::{archetype, link_of, with_lineage};
use super::merge::{identities, weave};
use super::pair::Pair;
use crate::change::Identity;
use crate::class::Member;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Hints, ObjectFlags, Slot, parts_in};
use crate::reflect::{Edit, Kind, Value};

/// An object, and the position of a member in which it holds parts.
pub(super) type Holding = (Obj<Object>, usize);

pub(super) fn is_list_of_parts(member: &Member) -> bool {
    member.holds_parts() && matches!(member.ty.kind(), Kind::List(_))
}

pub(super) fn listed_in(slot: Slot<'_>, position: usize) -> Option<Vec<Obj<Object>>> {
    let (member, mut parts) = (Some(&slot.class().members()[position]).filter(|one| one.holds_parts())?, Vec::new());
    slot.peek(|value| parts_in(member.of(value), member.flags, &mut Default::default(), &mut parts)).map(|()| parts)
}

/// Whether a member holds a part that stands for its template's by name alone. That may be chance, and end with an undo.
pub(super) fn has_namesake(heap: &Heap, object: Obj<Object>, position: usize) -> bool {
    let Some(slot) = heap.find(object) else { return false };
    let mut parts = listed_in(slot, position).into_iter().flatten().filter_map(|part| heap.find(part));
    parts.any(|part| {
        !part.has_flag(ObjectFlags::DEFAULT_SUBOBJECT) && link_of(heap, part).is_none() && part.is_within(slot)
    })
}

/// See [`Standing::elements`](crate::change::Standing::elements).
pub(super) fn elements(heap: &Heap, object: Obj<Object>, position: usize) -> Option<Vec<Identity>> {
    let slot = heap.find_even_buried(object)?;
    let member = Some(&slot.class().members()[position]).filter(|member| is_list_of_parts(member))?;
    let is_instance = |outer: Slot<'_>| {
        link_of(heap, outer).is_some() || with_lineage(heap, |lineage| lineage.has_counterparts(outer.handle()))
    };
    slot.ancestry().filter(|outer| outer.hints(Hints::EXTRAS)).any(is_instance).then_some(())?;
    slot.peek(|value| identities(member, member.of(value)))
}

/// What the template had in a member, if the object has yet to follow its change since.
pub(super) fn outdated_base(heap: &Heap, slot: Slot<'_>, position: usize) -> Option<Shared> {
    let unsettled = || {
        let template = deleted_template(heap, slot).or_else(|| archetype(heap, slot))?.handle();
        with_pending(heap, |pending| pending.changed.get(&template)?.former.0.get(&position).cloned())
    };
    missed(heap, slot, position).or_else(unsettled)?.into_iter().next()
}

/// Reads the template's value from which that of a member was last derived. The object may be buried.
pub(super) fn read_base<'h, R>(
    heap: &'h Heap,
    slot: Slot<'h>,
    position: usize,
    read: impl FnOnce(&dyn Value) -> R,
) -> Option<(Pair<'h>, R)> {
    let template = deleted_template(heap, slot).or_else(|| archetype(heap, slot))?;
    let member = template.class().members().get(position)?;
    let whole = link_of(heap, slot).and_then(|link| heap.find(link.whole)).filter(|&whole| whole != slot);
    let of_whole = whole.and_then(|whole| Some(Pair::new(heap, whole.handle(), archetype(heap, whole)?.handle())));
    let pair = of_whole.unwrap_or_else(|| Pair::of(heap, slot, template));
    match outdated_base(heap, slot, position) {
        Some(base) => base.with(|base| Ok(read(base))).ok(),
        None => template.peek(|value| read(member.of(value))),
    }
    .map(|result| (pair, result))
}

/// Applies an edit that leads from the parts in `left` to those in `wanted`. What has come or gone since `left` stays so.
/// Gives the inverse, and sets `left` to what that starts from.
pub(super) fn apply_to_parts(
    member: &Member,
    list: &mut dyn Value,
    edit: Edit,
    left: &mut Vec<Identity>,
    wanted: &[Identity],
) -> Edit {
    let present = identities(member, list);
    let inverse = match present == *left {
        true => edit.apply_what_fits(list),
        false => {
            let mut sources = vec![list.to_boxed()];
            edit.for_each_value(&mut |value| sources.extend(as_list(&*sources[0], value)));
            let _by_position = edit.apply_what_fits(list);
            sources.insert(0, list.to_boxed());
            let [was_left, is_present] = [&*left, &present].map(|ids| ids.iter().collect::<AHashSet<_>>());
            let kept =
                Vec::from_iter(wanted.iter().copied().filter(|id| is_present.contains(id) || !was_left.contains(id)));
            let is_kept: AHashSet<_> = kept.iter().copied().collect();
            let around = present.iter().copied().filter(|id| is_kept.contains(id) || !was_left.contains(id));
            // What a step has put into an empty list is at the end.
            let ids = if left.is_empty() { weave(around.collect(), kept) } else { weave(kept, around.collect()) };
            if let Ok(mended) = assemble(member, &ids, &sources) {
                Edit::between(list, &*mended).apply_what_fits(list);
            }
            let mut inverse = Edit::between(list, &*sources[1]);
            inverse.mark(list);
            inverse
        }
    };
    *left = identities(member, list);
    inverse
}

/// A value from a patch of `list`, if it is a run of elements or a single one.
fn as_list(list: &dyn Value, value: &dyn Value) -> Option<Box<dyn Value>> {
    let mut run = list.raw_sequence()?.copy_range(0..0);
    let elements = if value.ty() == run.ty() { Vec::from_iter(value.children()) } else { vec![value] };
    elements.into_iter().try_for_each(|element| run.insert(run.len(), element.to_boxed())).ok().map(|()| run)
}

/// A list of these elements, each from the first source that has it.
fn assemble(member: &Member, ids: &[Identity], sources: &[Box<dyn Value>]) -> Result<Box<dyn Value>> {
    let each = sources.iter().rev().flat_map(|source| identities(member, &**source).into_iter().zip(source.children()));
    let (elements, mut list) = (each.collect::<AHashMap<_, _>>(), sources[0].to_boxed());
    list.clear()?;
    for element in ids.iter().filter_map(|id| elements.get(id).or_else(|| elements.get(&(id.0, 0)))) {
        list.insert(list.len(), element.to_boxed())?;
    }
    Ok(list)
}
