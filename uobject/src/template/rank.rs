//! The order of the objects inside an instance, in a form that does not depend on the order in which they come and go.
//!
//! Elsewhere an object returns in front of the sibling that followed it, which is right because an undo reverses each
//! change in turn. The engine takes copied parts away and brings them back out of turn, so here each object has a rank.

use std::iter::successors;

use ahash::AHashMap;

use super::lineage::{whole_around, with_lineage};
use crate::change::{Arrival, Rank};
use crate::handle::{Obj, Object};
use crate::realm::Siblings::{self, NewestFirst, OldestFirst};
use crate::realm::{Heap, Hints, ObjectFlags, Slot};

/// The room that is left for objects to be put between two others. Once it is used up, they have equal ranks and return
/// by their siblings alone.
const GAP: Rank = 1 << 32;

/// Those of the objects in one outer, and of those that have left it. The newest may have none yet.
#[derive(Clone, Default)]
pub(super) struct Ranks {
    of: AHashMap<Obj<Object>, Rank>,
    highest: Rank,
    /// How many there were when those of freed objects were last dropped.
    kept: usize,
}

impl Ranks {
    fn next(&mut self) -> Rank {
        self.highest = self.highest.saturating_add(GAP);
        self.highest
    }
}

/// The live siblings of an object, going from it in one direction.
fn beyond(slot: Slot<'_>, order: Siblings) -> impl Iterator<Item = Slot<'_>> {
    successors(slot.next_sibling(order), move |slot| slot.next_sibling(order)).filter(|slot| slot.is_alive())
}

/// Runs `f` once all the siblings of an object have ranks, if its outer needs them. `arriving` may stand anywhere.
fn with_ranks<R>(heap: &Heap, slot: Slot<'_>, arriving: bool, f: impl FnOnce(&mut Ranks) -> R) -> Option<R> {
    let outer = slot.outer().filter(|it| it.hints(Hints::EXTRAS) || it.has_flag(ObjectFlags::DEFAULT_SUBOBJECT))?;
    let whole = whole_around(heap, outer);
    with_lineage(heap, |lineage| lineage.ranks.contains_key(&outer.handle()) || lineage.has_counterparts(whole))
        .then(|| outer.set_hint(Hints::EXTRAS, true))?;
    with_lineage(heap, |lineage| {
        let ranks = lineage.ranks.entry(outer.handle()).or_default();
        if ranks.of.len() > 2 * ranks.kept + 16 {
            ranks.of.retain(|&object, _| heap.find_even_buried(object).is_some());
            ranks.kept = ranks.of.len();
        }
        let newest = successors(outer.first_inner(NewestFirst), |slot| slot.next_sibling(NewestFirst));
        let others = newest.filter(|&other| other.is_alive() && !(arriving && other == slot)).map(Slot::handle);
        for object in Vec::from_iter(others.take_while(|other| !ranks.of.contains_key(other))).into_iter().rev() {
            let rank = ranks.next();
            ranks.of.insert(object, rank);
        }
        Some(f(ranks))
    })
}

/// Sees to it that an object which is about to leave its place has a rank to return by, and gives that.
pub(super) fn depart(heap: &Heap, slot: Slot<'_>) -> Option<Rank> {
    with_ranks(heap, slot, false, |ranks| ranks.of.get(&slot.handle()).copied())?
}

/// Moves an object that has just come to its place to where its rank belongs, or gives it the rank of that place.
pub(super) fn arrive(heap: &Heap, slot: Slot<'_>, arrival: Arrival) {
    with_ranks(heap, slot, true, |ranks| {
        let rank_of = |other: Slot<'_>| ranks.of.get(&other.handle()).copied();
        let known = match arrival {
            Arrival::New => None,
            Arrival::Back => rank_of(slot),
            Arrival::At(rank) => Some(rank),
        };
        let [before, after] = [NewestFirst, OldestFirst].map(|order| beyond(slot, order).next().and_then(rank_of));
        if let Some(rank) = known {
            let earlier = beyond(slot, OldestFirst).take_while(|&other| rank_of(other) < known).last();
            let later = beyond(slot, NewestFirst).take_while(|&other| rank_of(other) > known).last();
            let next = later.map(|later| Some(later.handle())).or(earlier.map(Slot::sibling_after));
            next.inspect(|&next| slot.put_before(next));
            ranks.highest = ranks.highest.max(rank);
        }
        let between = after.map(|after| after.midpoint(before.unwrap_or(0)));
        let rank = known.or(between).unwrap_or_else(|| ranks.next());
        ranks.of.insert(slot.handle(), rank);
    });
}
