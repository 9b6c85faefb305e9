//! Among parts, an instance overrides element by element: it adds, removes and moves some, and follows in the rest.

use ahash::{AHashMap, AHashSet};

use super::align::{is_detached, note_unaligned};
use super::former::missed;
use super::lineage::{counterpart_in, link_for, note_removed, pin_of, removed, set_pinned, whole_around};
use super::listing::{Holding, outdated_base};
use super::member::{beside_template, inherit, note_differing};
use super::order::{Listing, Order, is_hole, is_reordered};
use super::pair::{Pair, Removed, held_within, is_constructed};
use super::place::{Awaited, displacement, is_awaited, state_of, update};
use super::spot::{absentees, add_absentees};
use super::withheld::is_withheld;
use crate::change::{self, Identity, Pin};
use crate::class::Member;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Hints, parts_in};
use crate::reflect::{ContentsCache, Kind, Value};

/// Whether a member is overridden element by element.
pub(crate) fn has_elements(member: &Member) -> bool {
    member.holds_parts() && matches!(member.ty.kind(), Kind::List(_) | Kind::Set(_) | Kind::Map(..))
}

/// One for each element of a list in this member.
pub(super) fn identities(member: &Member, list: &dyn Value) -> Vec<Identity> {
    let (mut seen, mut cache, mut parts) = (AHashMap::<_, usize>::new(), ContentsCache::default(), Vec::new());
    let identify = |element| {
        parts_in(element, member.flags, &mut cache, &mut parts);
        let part = parts.drain(..).next().unwrap_or_default();
        let count = seen.entry(part).or_default();
        (part, std::mem::replace(count, *count + 1))
    };
    list.children().map(identify).collect()
}

impl Pair<'_> {
    pub fn note_unaligned(&self) {
        note_unaligned(self.heap, self.instance);
    }

    /// Gives a member of the instance a value that follows from the template's. Says whether it had another.
    ///
    /// The instance has not removed the parts that leave the member by this, so they are awaited elsewhere.
    pub fn assign(&mut self, object: Obj<Object>, position: usize, value: &dyn Value) -> Result<bool> {
        let (heap, member) = (self.heap, &object.try_class()?.members()[position]);
        if member.holds_parts() {
            let before = self.parts_in(member, member.of(heap.read(object)?.value()));
            let mut after: AHashSet<_> = self.parts_in(member, value).into_iter().collect();
            // A list that has just been loaded has the template's own handle for a part that is yet to be copied.
            let leaves = |part: &Obj<Object>| !after.contains(part) && self.way_to(self.template, *part).is_none();
            // It may also have one that the instance has put elsewhere.
            let is_elsewhere =
                |part: &Obj<Object>| state_of(heap, *part).place.outer && part.outer().is_some_and(|it| it != object);
            for part in before.into_iter().filter(|part| leaves(part) && !is_elsewhere(part)) {
                heap.resolve(object)?.set_hint(Hints::EXTRAS, true);
                update(heap, part, |state| state.awaited = Some(Awaited::ByTemplate));
            }
            // One that is withheld has not arrived, nor has one that has yet to move.
            let has_arrived = |&part: &Obj<Object>| match heap.find_even_buried(part) {
                // A dead handle of the template's can stand for a part that still lies around this holder.
                Some(slot) if heap.find(object).is_some_and(|holder| holder.is_within(slot)) => false,
                Some(slot) if slot.is_alive() => {
                    state_of(heap, part).place.outer || displacement(heap, slot).is_none_or(|differs| !differs.outer)
                }
                slot => !slot.is_some_and(|slot| is_withheld(heap, slot)),
            };
            after.retain(|&part| state_of(heap, part).awaited.is_some());
            after.into_iter().filter(has_arrived).for_each(|part| update(heap, part, |state| state.awaited = None));
            self.note_unaligned();
        }
        change::assign_member(object, position, value)
    }

    /// Whether the instance has put one of its template's parts somewhere else.
    fn has_moved(&self, own: Obj<Object>) -> bool {
        state_of(self.heap, own).place.outer
            && self.heap.find(own).and_then(|slot| displacement(self.heap, slot)).is_none_or(|differs| differs.outer)
    }

    /// Takes the parts that the instance has removed or moved out of a list that `holder` is to have from its template.
    pub fn leave_out_removed(&mut self, holder: Obj<Object>, member: &Member, list: &mut dyn Value) -> Result<()> {
        if !(member.holds_parts() && matches!(list.kind(), Kind::List(_))) {
            return Ok(());
        }
        let (heap, own_list) = (self.heap, self.heap.copy_of_member(holder, member)?);
        let present = AHashSet::<_>::from_iter(self.parts_in(member, &*own_list));
        let is_taken_out = |own| match heap.find_even_buried(own) {
            Some(slot) if slot.is_buried() => {
                is_withheld(heap, slot) && !is_awaited(heap, own, &mut Default::default())
            }
            slot => slot.is_some_and(|slot| whole_around(heap, slot) == self.instance && is_detached(heap, slot)),
        };
        let is_out = |own| {
            own == removed()
                || self.has_moved(own)
                || self.way_to(self.template, own).is_some()
                || (!present.contains(&own) && is_taken_out(own) && !is_taken_out(holder))
        };
        identities(member, list)
            .into_iter()
            .enumerate()
            .rev()
            .filter(|(_, id)| is_out(id.0))
            .try_for_each(|(at, _)| list.remove(at).map(drop))
    }

    /// Notes that the instance has removed those of the template's `old` parts for which it has nothing in `own`.
    pub fn note_removals(&mut self, member: &Member, old: &dyn Value, own: &dyn Value) {
        let (heap, listed) = (self.heap, self.parts_in(member, own).into_iter().collect::<AHashSet<_>>());
        for part in self.parts_in(member, old).into_iter().filter(|part| !listed.contains(part)) {
            // What a class default object's constructor makes is found by its name, but only while it is alive.
            let has_namesake = heap.find_even_buried(part).is_some_and(|slot| {
                is_constructed(heap, slot) && listed.iter().any(|own| own.is_alive() && own.name() == slot.name())
            });
            let is_part = self.way_to(self.template, part).is_some() || heap.buried(part).is_ok();
            if is_part && self.counterpart(part).is_none() && !has_namesake {
                note_removed(heap, self.instance, part);
            }
        }
    }

    /// Gives a member the changes that the template has made since it had `old`, and the parts that it awaits.
    pub fn follow_elements(&mut self, object: Obj<Object>, position: usize, old: Option<&dyn Value>) -> Result<()> {
        let heap = self.heap;
        let Some((slot, template)) = beside_template(heap, object, position) else { return Ok(()) };
        let member = &slot.class().members()[position];
        let (new, own) = (heap.copy_of_member(template.handle(), member)?, heap.copy_of_member(object, member)?);
        if !has_elements(member) {
            let is_empty = self.parts_in(member, &*own).iter().all(|&part| part == Obj::default());
            // Else it would seem to differ from what its template had, once it catches up with that.
            let is_due = is_empty && missed(heap, heap.resolve(object)?, position).is_none();
            return match is_due {
                true => inherit(heap, object, position, Removed::StaysAway),
                false => self.assign(object, position, &*own),
            }
            .map(drop);
        }
        if let Some(old) = old {
            self.note_removals(member, old, &*own);
            // What it has had under a part's name, and has taken out, it does not get anew.
            let (had, mut parts) = (AHashSet::<_>::from_iter(self.parts_in(member, old)), self.parts_in(member, &*new));
            parts.retain(|part| !had.contains(part) || self.counterpart(*part).is_none());
            self.provide(parts, Removed::StaysAway)?;
        } else if outdated_base(heap, heap.resolve(object)?, position).is_some() {
            // Beside the template's present list, its own would seem to have an order that it has not.
            Listing::of(heap, (object, position)).inspect(|listing| listing.set_order(listing.order()));
        }
        let old = old.unwrap_or(&*new);
        // A part that was held before it was moved into the template came to the instance as it was.
        let foreign: AHashSet<_> = self.parts_in(member, old).into_iter().collect();
        let own = self.mapped(&*own, |pair, part| pair.counterpart(part).filter(|_| foreign.contains(&part)))?;
        let old = self.mapped(old, Self::counterpart)?;
        let merged = self.merge(object, position, [&*old, &*new, &*own])?;
        // A file has a list that differs from the template's.
        if self.assign(object, position, &*merged)? && !old.same(&*own) {
            heap.resolve(object)?.mark_dirty_unless_loading();
        }
        // A part that the instance has put here stays when the template's leaves, so a file must have the list.
        // An order of its own is an override too, also while the template happens to have the same.
        if self.parts_in(member, &*merged).into_iter().any(|part| state_of(heap, part).place.outer)
            || absentees(heap, (object, position)).iter().any(|&(part, _)| state_of(heap, part).yielded.is_some())
            || is_reordered(heap, (object, position))
        {
            note_differing(heap, object, position)?;
        } else if pin_of(heap, heap.resolve(object)?, position).is_some_and(|pin| pin != Pin::Recorded) {
            set_pinned(heap, heap.resolve(object)?, position, None);
        }
        Ok(())
    }

    /// `own`, with the changes that the template has made from `old`, which has the instance's handles, to `new`.
    pub fn merge(
        &mut self,
        object: Obj<Object>,
        position: usize,
        [old, new, own]: [&dyn Value; 3],
    ) -> Result<Box<dyn Value>> {
        let (member, new) = (&object.try_class()?.members()[position], self.mapped(new, Self::counterpart)?);
        match own.kind() {
            Kind::List(_) => self.merge_lists((object, position), member, [old, &*new, own]),
            _ => self.merge_entries(member, [old, &*new, own]),
        }
    }

    /// Whether the instance is to list a part that the template's list has and its own lacks. `held` is a cache.
    fn comes(&self, own: Obj<Object>, is_new: bool, held: &mut Option<AHashSet<Obj<Object>>>) -> bool {
        let (heap, whole) = (self.heap, self.instance);
        let link = link_for(heap, own);
        let is_copied = link.is_some_and(|link| counterpart_in(heap, whole, link.template) == Some(own));
        let is_held = || held.get_or_insert_with(|| held_within(heap, whole, &mut Default::default())).contains(&own);
        match state_of(heap, own).awaited {
            _ if self.has_moved(own) => false,
            Some(_) => true,
            // What holds it may be awaited itself.
            None if is_copied => is_new && ({ is_held }() || heap.find(own).is_some_and(|it| !is_detached(heap, it))),
            // It has no part, or one that lies outside the template.
            None => {
                is_new
                    && (own == Obj::default() || heap.find_even_buried(own).is_some())
                    && self.way_to(self.template, own).is_none()
            }
        }
    }

    fn merge_lists(
        &mut self,
        holding: Holding,
        member: &'static Member,
        lists: [&dyn Value; 3],
    ) -> Result<Box<dyn Value>> {
        let [in_old, in_new, in_own] = lists.map(|list| identities(member, list));
        let at = [&in_old, &in_new, &in_own]
            .map(|list| AHashMap::<Identity, usize>::from_iter(list.iter().copied().zip(0..)));
        let ([old_at, new_at, own_at], mut held) = (&at, None);
        let stays = |id: &&Identity| {
            new_at.contains_key(id) || !old_at.contains_key(id) || state_of(self.heap, id.0).place.outer
        };
        let comes = |id: &&Identity| !own_at.contains_key(id) && self.comes(id.0, !old_at.contains_key(id), &mut held);
        let mut all: AHashSet<_> = in_own.iter().filter(stays).chain(in_new.iter().filter(comes)).copied().collect();
        let (heap, mut present) = (self.heap, in_own.clone());
        let mut absent = add_absentees(heap, holding, &mut present);
        absent.retain(|&id| all.insert(id));

        let pair = Pair::new(heap, self.instance, self.template);
        let mut listing = Listing { pair, holding, member, own: in_own, inherited: in_old };
        let mut order = listing.order();
        let parts = order.arrange(&in_new, &present, &all.iter().copied().filter(|&id| !is_hole(member, id)).collect());
        // A step knows nothing of what has been put into the list by other means.
        let known = AHashSet::<_>::from_iter(order.elements());
        let follows =
            |part| link_for(heap, part).is_some_and(|it| it.whole != part) && !state_of(heap, part).is_moved();
        if parts.iter().any(|id| !new_at.contains_key(id) && !known.contains(id) && !follows(id.0)) {
            order = Order::of(heap, &in_new, parts.clone());
        }
        let with_holes = if order.follows() { [&in_new, &present] } else { [&present, &in_new] };
        let mut arranged = with_holes.into_iter().fold(parts, |arranged, list| weave(arranged, only(list, &all)));

        let mut merged = lists[2].to_boxed();
        merged.clear()?;
        for (index, id) in arranged.iter().enumerate() {
            if absent.contains(id) {
                update(heap, id.0, |state| state.spot_mut().into_iter().for_each(|spot| spot.index = index));
                continue;
            }
            let [old, new, own] = [0, 1, 2].map(|side| lists[side].child(*at[side].get(id)?));
            merged.insert(merged.len(), pick(old, new, own).expect("one side has it").to_boxed())?;
        }
        arranged.retain(|id| !absent.contains(id));
        (listing.own, listing.inherited) = (arranged, in_new);
        listing.note_arranged(order);
        Ok(merged)
    }

    fn merge_entries(&mut self, member: &Member, [old, new, own]: [&dyn Value; 3]) -> Result<Box<dyn Value>> {
        let (mut merged, mut held) = (own.to_boxed(), None);
        old.entries().filter(|(key, _)| new.entry(*key).is_none()).for_each(|(key, _)| drop(merged.remove_entry(key)));
        for (key, value) in new.entries() {
            let (old, own) = (old.entry(key), own.entry(key));
            let part = [key, value].into_iter().find_map(|side| self.parts_in(member, side).first().copied());
            if own.is_some() || self.comes(part.unwrap_or_default(), old.is_none(), &mut held) {
                merged.insert_entry(key.to_boxed(), pick(old, Some(value), own).unwrap_or(value).to_boxed())?;
            }
        }
        Ok(merged)
    }
}

pub(super) fn only(list: &[Identity], kept: &AHashSet<Identity>) -> Vec<Identity> {
    list.iter().copied().filter(|id| kept.contains(id)).collect()
}

/// The template's element, unless the instance has changed its own.
pub(crate) fn pick<'v>(
    old: Option<&dyn Value>,
    new: Option<&'v dyn Value>,
    own: Option<&'v dyn Value>,
) -> Option<&'v dyn Value> {
    if old.zip(own).is_some_and(|(old, own)| old.same(own)) { new.or(own) } else { own.or(new) }
}

/// `first` in its order, with each element that only `second` has behind the one that it follows there. Those at the
/// end of `second` stay at the end.
pub(crate) fn weave(first: Vec<Identity>, second: Vec<Identity>) -> Vec<Identity> {
    let in_first: AHashSet<_> = first.iter().copied().collect();
    let (mut behind, mut run, mut last) = (AHashMap::new(), Vec::new(), None);
    for id in second {
        match in_first.contains(&id) {
            true => _ = behind.insert(last.replace(id), std::mem::take(&mut run)),
            false => run.push(id),
        }
    }
    let mut woven = behind.remove(&None).unwrap_or_default();
    for id in first {
        woven.push(id);
        woven.extend(behind.remove(&Some(id)).into_iter().flatten());
    }
    woven.extend(run);
    woven
}
