//! What an instance has not removed: all that it holds, or would hold but for its template.

use std::iter::successors;

use ahash::{AHashMap, RandomState};
use indexmap::IndexSet;

use super::lineage::{counterparts_of, link_for, link_of, with_lineage};
use super::listing::Holding;
use super::place::{Awaited, PartState, state_of};
use super::withheld::is_withheld;
use crate::handle::{Obj, Object};
use crate::realm::Siblings::OldestFirst;
use crate::realm::{Heap, ObjectFlags, Slot, parts_in};
use crate::reflect::{ContentsCache, Kind, Value};

#[derive(Default)]
pub(super) struct Reach {
    /// Each is alive or withheld. The parts that the instance has added are left out unless it [has moved any](has_moves).
    pub objects: IndexSet<Obj<Object>, RandomState>,
    /// Where those hold each handle, dead ones too, with the index of its element in a list.
    pub holdings: AHashMap<Obj<Object>, Vec<(Holding, usize)>>,
    /// The instance has removed a part that [yields](super::cycle), or the holder of one, and has kept the other.
    pub has_broken_cycle: bool,
}

/// The reach of each instance, as far as that has been read.
#[derive(Default)]
pub(super) struct Reaches(AHashMap<Obj<Object>, Option<Reach>>);

impl Reaches {
    /// That of the instance for which a part has been copied.
    pub fn around(&mut self, heap: &Heap, part: Obj<Object>) -> Option<&Reach> {
        let whole = link_for(heap, part)?.whole;
        self.0.entry(whole).or_insert_with(|| Reach::of(heap, whole)).as_ref()
    }
}

/// Whether an instance has moved any of its template's parts, or one still waits for a spot that an undo has taken from it.
pub(super) fn has_moves(heap: &Heap, whole: Obj<Object>) -> bool {
    let has_spot = |state: &PartState| state.is_moved() || matches!(state.awaited, Some(Awaited::At(_)));
    with_lineage(heap, |lineage| lineage.states_in(whole).any(has_spot))
}

impl Reach {
    /// `None` while one of the holders is mutably borrowed.
    pub fn of(heap: &Heap, whole: Obj<Object>) -> Option<Reach> {
        let (top, has_moves) = (heap.find(whole)?, has_moves(heap, whole));
        let (mut reach, mut cache, mut yields) = (Reach::default(), ContentsCache::default(), Vec::new());
        let is_present = |part| {
            let matters = |slot: Slot<'_>| {
                has_moves
                    || slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)
                    || link_of(heap, slot).is_some_and(|link| link.whole == whole)
            };
            let slot = heap.find_even_buried(part).filter(|&slot| matters(slot));
            slot.is_some_and(|slot| slot.is_within(top) || is_withheld(heap, slot))
        };
        reach.objects.insert(whole);
        for (_, own) in counterparts_of(heap, whole) {
            let state = state_of(heap, own);
            reach
                .objects
                .extend((matches!(state.awaited, Some(Awaited::ByTemplate)) && is_present(own)).then_some(own));
            yields.extend(state.yielded.map(|spot| [own, spot.holder]));
        }
        let mut done = 0;
        while let Some(&holder) = reach.objects.get_index(done) {
            done += 1;
            let (slot, mut held) = (heap.find_even_buried(holder)?, Vec::new());
            for (position, member) in slot.class().members().iter().enumerate().filter(|(_, one)| one.holds_parts()) {
                let mut note = |index, value: &dyn Value| {
                    let start = held.len();
                    parts_in(value, member.flags, &mut cache, &mut held);
                    for &part in &held[start..] {
                        reach.holdings.entry(part).or_default().push(((holder, position), index));
                    }
                };
                slot.peek(|value| match member.of(value) {
                    list if matches!(list.kind(), Kind::List(_)) => {
                        list.children().enumerate().for_each(|(index, element)| note(index, element))
                    }
                    other => note(0, other),
                })?;
            }
            let inner = successors(slot.first_inner(OldestFirst), |inner| inner.next_sibling(OldestFirst));
            held.extend(inner.filter(|inner| inner.has_flag(ObjectFlags::DEFAULT_SUBOBJECT)).map(Slot::handle));
            let waits_here =
                |&part: &_| matches!(state_of(heap, part).awaited, Some(Awaited::At(spot)) if spot.holder == holder);
            held.extend(state_of(heap, holder).absentees.into_iter().filter(waits_here));
            reach.objects.extend(held.into_iter().filter(|&part| is_present(part)));
        }
        reach.has_broken_cycle = yields.into_iter().any(|[part, holder]| reach.has(part) != reach.has(holder));
        Some(reach)
    }

    pub fn has(&self, object: Obj<Object>) -> bool {
        self.objects.contains(&object)
    }

    pub fn holdings_of(&self, part: Obj<Object>) -> impl Iterator<Item = Holding> {
        self.holdings.get(&part).into_iter().flatten().map(|&(holding, _)| holding)
    }
}
