//! What the engine answers to the door and the journal.

use std::ops::Range;
use std::sync::Arc;

use super::align::{is_detached, note_unaligned};
use super::follow::{derive, enqueue, hold, is_held, note, resume, settle, settle_one, with_pending};
use super::former::{Former, Shared, is_stranded, leave_behind, strand};
use super::lineage::{self, archetype, followers, has_instances, link_of, set_link, whole_around};
use super::order::Listing;
use super::pair::Removed;
use super::{cycle, interim, listing, member, outline, place, rank, withheld};
use crate::change::{
    self, Arrival, Exempt, Fate, Identity, Inheritance, Link, LostParts, Pin, Rank, Restructuring, Standing,
};
use crate::class::{ChangeCause, Member};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, Hints, ObjectFlags, Slot, Status, Tie, with_heap};
use crate::reflect::{Edit, Value};

/// Call before the first object is made, or the first transaction opened.
pub(crate) fn install() {
    with_heap(|heap| change::install(heap, &Engine));
}

/// Makes the objects that still have `old` follow a template's next change too.
pub(crate) fn also_follow(template: Obj<Object>, member: usize, old: &dyn Value) -> Result<()> {
    with_heap(|heap| {
        Engine.will_change(heap, heap.resolve(template)?, member..member + 1)?;
        let mut old = Some(Shared::new(old.to_boxed()));
        with_pending(heap, |pending| {
            pending.changed.get_mut(&template)?.former.0.get_mut(&member).map(|all| all.extend(old.take()))
        });
        Ok(())
    })
}

/// Whether a change to it is one that others follow.
fn is_followed(heap: &Heap, slot: Slot<'_>) -> bool {
    match slot.hints(Hints::HIDDEN) {
        // A plain write to a class default object is for new objects only.
        true => change::cause(heap) != (ChangeCause::Write, false),
        false => is_in_template(heap, slot),
    }
}

/// Whether it has instances, or is a part of what has. Those may do without it, and yet have the parts that it lists.
fn is_in_template(heap: &Heap, slot: Slot<'_>) -> bool {
    let is_part = slot.is(Status::PART) || slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
    let mut outers = slot.ancestry().skip(1).take_while(|_| is_part);
    has_instances(heap, slot) || outers.any(|outer| has_instances(heap, outer))
}

/// A subclass's default object is built from its code alone, so it must exist before a change in order to take that
/// over. With `looks_ahead`, this goes for each default object that the change will reach.
fn build_subclass_defaults(heap: &Heap, changing: Obj<Object>, looks_ahead: bool) {
    let mut ahead = vec![changing];
    while let Some(object) = ahead.pop() {
        let default = heap.find(object).into_iter().flat_map(Slot::ancestry);
        let classes = default.filter(|slot| slot.has_flag(ObjectFlags::CLASS_DEFAULT_OBJECT)).map(Slot::class);
        // A class whose constructor fails has no objects to reach.
        Vec::from_iter(classes.flat_map(|class| class.subclasses()))
            .iter()
            .for_each(|class| drop(class.default_object()));
        let reached = heap.find(object).filter(|_| looks_ahead).into_iter().flat_map(|slot| followers(heap, slot));
        ahead.extend(reached.filter(|&other| heap.find(other).is_some_and(|other| other.hints(Hints::HIDDEN))));
    }
}

fn note_template_fate(heap: &Heap, slot: Slot<'_>, fate: Fate) {
    if has_instances(heap, slot) {
        let members = slot.class().members();
        let is_concerned = |&member: &usize| match fate {
            Fate::Gained => members[member].holds_parts(),
            // If its outer is being recycled, another subobject is to take its place.
            Fate::Dying => slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT),
            Fate::Moved { .. } | Fate::Revived => false,
        };
        let former = slot.peek(|value| Former::of(slot, value, (0..members.len()).filter(is_concerned)));
        note(heap, slot, former.unwrap_or_default(), true);
    }
}

struct Engine;

impl Inheritance for Engine {
    fn will_change(&self, heap: &Heap, slot: Slot<'_>, members: Range<usize>) -> Result<bool> {
        let (object, (cause, is_derived)) = (slot.handle(), change::cause(heap));
        // An edit may take out, or put back, a part whose name another is to have, or one that is on a cycle.
        if (cause, is_derived) == (ChangeCause::Edit, false)
            && slot.class().members()[members.clone()].iter().any(Member::holds_parts)
            && (place::state_of(heap, object).has_clash
                || slot.ancestry().any(|outer| outer.hints(Hints::EXTRAS) && cycle::has_had_cycle(heap, outer)))
            && is_held(heap)
        {
            place::note_unaligned_around(heap, Some(object));
        }
        if matches!((cause, is_derived), (ChangeCause::Write | ChangeCause::Edit, false)) {
            member::drop_needless_pins(heap, object, &members);
        }
        let slot = heap.resolve(object)?;
        if !members.is_empty() && is_followed(heap, slot) {
            let is_known = || with_pending(heap, |pending| pending.changed.contains_key(&object));
            // A write that has failed may have left its note, whose followers lack the instances made since.
            is_known().then(|| settle(heap, false));
            let (slot, is_known) = (heap.resolve(object)?, is_known());
            if slot.hints(Hints::HIDDEN) && cause != ChangeCause::Config && !is_known {
                build_subclass_defaults(heap, object, !is_derived);
            }
            let is_new = |member: &usize| {
                with_pending(heap, |pending| {
                    pending.changed.get(&object).is_none_or(|noted| !noted.former.0.contains_key(member))
                })
            };
            let former = Former::of(heap.resolve(object)?, heap.read(object)?.value(), members.filter(is_new));
            let slot = heap.resolve(object)?;
            note(heap, slot, former, false);
            slot.set_hint(Hints::AWAITED, true);
        }
        Ok(is_in_template(heap, slot) || lineage::has_implied_pin(heap, slot))
    }

    fn note_fate(&self, heap: &Heap, slot: Slot<'_>, fate: Fate) {
        note_template_fate(heap, slot, fate);
        match fate {
            Fate::Moved { outer, name } => {
                if slot.outer().is_some_and(|outer| outer.is(Status::PART)) && has_instances(heap, slot) {
                    lineage::watch_holder(slot);
                }
                place::note_move(heap, slot, outer, name)
            }
            Fate::Revived => {
                // A template that refers to it may have instances that were made while it was buried.
                slot.outer()
                    .filter(|outer| outer.is_alive())
                    .inspect(|&outer| note_template_fate(heap, outer, Fate::Gained));
                [slot.handle()].into_iter().chain(lineage::instances_of(heap, slot)).for_each(|one| enqueue(heap, one));
                note_unaligned(heap, whole_around(heap, slot));
            }
            Fate::Dying => {
                let (instances, members) = (lineage::instances_of(heap, slot), 0..slot.class().members().len());
                place::note_name_freed(heap, slot.handle(), slot.outer().map(Slot::handle));
                // Against the class's defaults, such a pin would count again.
                instances.into_iter().for_each(|instance| member::drop_needless_pins(heap, instance, &members));
            }
            Fate::Gained => {}
        }
    }

    fn note_departure(&self, heap: &Heap, slot: Slot<'_>) -> Option<Rank> {
        rank::depart(heap, slot)
    }

    fn note_arrival(&self, heap: &Heap, slot: Slot<'_>, arrival: Arrival) {
        rank::arrive(heap, slot, arrival);
    }

    fn borrow_ended(&self, heap: &Heap, slot: Slot<'_>) {
        resume(heap, slot.handle());
    }

    fn hold(&self, _: &Heap, exempt: Exempt, f: &mut dyn FnMut()) {
        // Each fault has been logged.
        drop(hold(exempt, f));
    }

    fn settle(&self, heap: &Heap, now: bool) {
        settle(heap, now);
    }

    fn settle_before_burial(&self, heap: &Heap, root: Slot<'_>) {
        let is_whole = |&object: &Obj<Object>| lineage::link_for(heap, object).is_some_and(|link| link.whole == object);
        if root.live_tree().any(|slot| lineage::instances_of(heap, slot).iter().any(is_whole)) {
            settle(heap, true);
        }
    }

    fn settle_if_behind(&self, heap: &Heap, object: Obj<Object>) {
        if with_pending(heap, |pending| pending.behind.contains_key(&object)) {
            match lineage::link_for(heap, object).is_some_and(|link| link.whole != object) {
                true => settle_one(heap, object),
                false => settle(heap, true),
            }
        }
    }

    fn settle_revived(&self, heap: &Heap, root: Obj<Object>) {
        let is_due = |slot: &Slot<'_>| {
            let (object, members) = (slot.handle(), slot.class().members());
            with_pending(heap, |pending| {
                let mut missed = pending.behind.get(&object).into_iter().flat_map(|former| former.0.keys());
                missed.any(|&member| members[member].holds_parts() && pending.exempt.contains(&(object, member)))
            })
        };
        let tree = heap.find(root).into_iter().flat_map(Slot::live_tree).filter(|slot| slot.hints(Hints::EXTRAS));
        Vec::from_iter(tree.filter(is_due).map(Slot::handle)).into_iter().for_each(|object| settle_one(heap, object));
    }

    fn is_at_rest(&self, heap: &Heap) -> bool {
        with_pending(heap, |pending| pending.is_at_rest())
    }

    fn is_followed(&self, heap: &Heap, slot: Slot<'_>) -> bool {
        is_followed(heap, slot)
    }

    fn awaits_template(&self, heap: &Heap, slot: Slot<'_>) -> bool {
        interim::deleted_template(heap, slot).is_some()
    }

    fn revision(&self, heap: &Heap) -> u64 {
        with_pending(heap, |pending| pending.revision)
    }

    fn standing(&self, heap: &Heap, slot: Slot<'_>, member: usize) -> Standing {
        let (object, pin) = (slot.handle(), lineage::pin_of(heap, slot, member));
        let agreeing = |template: Option<Slot<'_>>| {
            let template = template.filter(|template| member < template.class().members().len())?;
            let handle = template.handle();
            member::agrees(heap, heap.find_even_buried(object)?, template, member).ok()?.then_some(handle)
        };
        // A step that is undone as a whole may bring the deleted template back.
        let deleted = || interim::deleted_template(heap, slot).filter(|_| !interim::has_loan(heap, object, member));
        let follows = || agreeing(deleted()).or_else(|| agreeing(archetype(heap, heap.find_even_buried(object)?)));
        let follows = pin.is_none().then(follows).flatten().filter(|_| !listing::has_namesake(heap, object, member));
        let follows_both = follows.is_some_and(|template| !template.is_alive())
            && heap.find_even_buried(object).and_then(|slot| agreeing(archetype(heap, slot))).is_some();
        Standing { follows, follows_both, pin, elements: listing::elements(heap, object, member).map(Arc::from) }
    }

    fn instances_around(&self, heap: &Heap, objects: &[Obj<Object>]) -> Vec<Obj<Object>> {
        outline::instances_around(heap, objects)
    }

    fn restructuring(&self, heap: &Heap, whole: Obj<Object>, is_recorded: bool) -> Box<dyn Restructuring> {
        Box::new(outline::Change::new(heap, whole, is_recorded))
    }

    fn pin(&self, heap: &Heap, slot: Slot<'_>, member: usize) -> Option<Pin> {
        lineage::pin_of(heap, slot, member)
    }

    fn set_pinned(&self, heap: &Heap, slot: Slot<'_>, member: usize, pin: Option<Pin>) {
        lineage::set_pinned(heap, slot, member, pin);
    }

    fn follow(&self, heap: &Heap, object: Obj<Object>, member: usize, from: Obj<Object>) -> bool {
        let Some(slot) = heap.find_even_buried(object) else { return false };
        if heap.buried(from).is_ok() {
            return false;
        } else if slot.is_buried() {
            // With its own value as the template's former one, it follows when it returns.
            let own = slot.peek(|value| Former::of(slot, value, [member].into_iter())).unwrap_or_default();
            let is_orphan =
                link_of(heap, slot).is_some_and(|link| !link.template.is_alive()) && !is_stranded(heap, slot);
            leave_behind(heap, slot, Former::default());
            let _older = match is_orphan {
                true => interim::miss(heap, object, from, own),
                false => with_pending(heap, |pending| pending.behind.entry(object).or_default().overwrite(own)),
            };
            return false;
        }
        // The lists of a removed part wait for its return, and one that has been added to since is only merged.
        if slot.class().members()[member].holds_parts()
            && (is_detached(heap, slot) || Listing::of(heap, (object, member)).is_some_and(|it| !it.order().follows()))
        {
            return false;
        }
        // One that has been unloaded and loaded again has another handle.
        let Some(template) = heap.find(from).or_else(|| archetype(heap, slot)) else { return false };
        let inherit =
            || change::derived(heap, || member::inherit_from(heap, slot, template, member, Removed::StaysAway));
        member::agrees(heap, slot, template, member).is_ok_and(|has| !has) && inherit().unwrap_or(false)
    }

    fn apply_to_parts(
        &self,
        member: &Member,
        list: &mut dyn Value,
        edit: Edit,
        left: &mut Vec<Identity>,
        wanted: &[Identity],
    ) -> Edit {
        listing::apply_to_parts(member, list, edit, left, wanted)
    }

    fn recall(&self, heap: &Heap, object: Obj<Object>) {
        if heap.find_even_buried(object).is_some_and(Slot::is_buried) {
            derive(heap, || withheld::recall(heap, object));
        }
    }

    fn keep_lost_parts(&self, heap: &Heap, objects: &[Obj<Object>]) -> Vec<Arc<LostParts>> {
        withheld::keep_lost_parts(heap, objects)
    }

    fn make_way(&self, heap: &Heap, object: Obj<Object>, outer: Obj<Object>) {
        derive(heap, || cycle::make_way(heap, object, outer));
    }

    fn note_replayed(&self, heap: &Heap, objects: &[Obj<Object>]) {
        for slot in objects.iter().filter_map(|&object| heap.find_even_buried(object)) {
            let outer = heap.burials.outer(slot).and_then(|outer| heap.find(outer));
            let both = [Some(slot), outer].map(|slot| slot.map(|slot| (slot.handle(), whole_around(heap, slot))));
            for (holder, whole) in both.into_iter().flatten() {
                note_unaligned(heap, whole);
                if place::state_of(heap, holder).has_clash {
                    derive(heap, || place::restore_own_names(heap, holder));
                }
            }
        }
    }

    fn check_followers(&self, heap: &Heap, slot: Slot<'_>, members: &[usize]) -> Result<()> {
        for borrowed in
            heap.borrows.list().into_iter().map(|(index, _)| heap.slot(index)).filter(|slot| slot.is_alive())
        {
            let follows = std::iter::successors(archetype(heap, borrowed), |&slot| archetype(heap, slot))
                .any(|above| above == slot);
            let would_change = |&member: &usize| {
                borrowed.is_borrowed_mutably() || self.standing(heap, borrowed, member).follows.is_some()
            };
            if follows && members.iter().any(would_change) {
                return Err(borrowed.borrow_conflict());
            }
        }
        Ok(())
    }

    fn is_withheld(&self, heap: &Heap, slot: Slot<'_>) -> bool {
        withheld::is_withheld(heap, slot)
    }

    fn link(&self, heap: &Heap, slot: Slot<'_>) -> Option<Link> {
        link_of(heap, slot)
    }

    fn set_link(&self, heap: &Heap, slot: Slot<'_>, link: Option<Link>) {
        set_link(heap, slot, link);
    }

    fn leaving(&self, heap: &Heap, slot: Slot<'_>) {
        let template = slot.handle();
        lineage::instances_of(heap, slot)
            .into_iter()
            .for_each(|instance| drop(strand(heap, instance, template, &|_| true)));
    }

    fn reconnect(&self, heap: &Heap, slot: Slot<'_>) {
        let Some(link) = link_of(heap, slot) else { return };
        let fits = |template: &Slot<'_>| {
            template.class() == slot.class() && lineage::check_cycle(heap, slot, *template).is_ok()
        };
        if let Some(template) = heap.absent.returned(heap, link.template).filter(fits) {
            set_link(heap, slot, Some(Link { template: template.handle(), ..link }));
            // A part that was loaded without its template has had no list to be in.
            if link.whole != slot.handle() && slot.is(Status::INSTANCED) && !slot.is(Status::PART) {
                place::update(heap, slot.handle(), |state| state.awaited = Some(place::Awaited::ByTemplate));
            }
            enqueue(heap, slot.handle());
        }
    }

    fn ties(&self, heap: &Heap, slot: Slot<'_>, found: &mut dyn FnMut(Tie, Obj<Object>)) {
        link_of(heap, slot)
            .filter(|_| !withheld::is_withheld(heap, slot))
            .inspect(|link| found(Tie::Archetype, link.template));
    }

    fn freed(&self, heap: &Heap, slot: Slot<'_>) {
        lineage::forget(heap, slot);
        with_pending(heap, |pending| pending.behind.remove(&slot.handle()));
    }

    fn transient_package(&self, heap: &Heap) -> Obj<Object> {
        super::resolve_outer(heap, None).map(Slot::handle).unwrap_or_default()
    }

    fn part_from_outer(&self, heap: &Heap, slot: Slot<'_>) {
        let object = slot.handle();
        let is_by_name = |template: &Slot<'_>| link_of(heap, slot).is_none() && template.class() == slot.class();
        let Some(template) = archetype(heap, slot).filter(is_by_name) else { return };
        // No change reaches it meanwhile, so on its return it compares its archetype with what that is now.
        let former = template.peek(|value| Former::of(template, value, 0..template.class().members().len()));
        let earlier = with_pending(heap, |pending| Some(pending.changed.get(&template.handle())?.former.clone()));
        for former in earlier.into_iter().chain(former) {
            heap.find(object).into_iter().for_each(|slot| leave_behind(heap, slot, former.clone()));
        }
    }

    fn oust(&self, heap: &Heap, slot: Slot<'_>) -> Result<()> {
        let (part, outer) = (slot.handle(), slot.outer().map(Slot::handle).unwrap_or_default());
        place::update(heap, outer, |state| state.has_clash = true);
        change::derived(heap, || place::move_part(heap, part, outer, Name::NONE))
    }

    fn own_name(&self, heap: &Heap, slot: Slot<'_>) -> Option<Name> {
        slot.hints(Hints::EXTRAS).then(|| place::state_of(heap, slot.handle()).own_name)?.map(|name| name.lasting())
    }
}

/// An error if an object that would follow a change to this property of `template` is borrowed.
pub(crate) fn check_followers(template: Obj<Object>, property: usize) -> Result<()> {
    with_heap(|heap| {
        let slot = heap.resolve(template)?;
        Engine.check_followers(heap, slot, &Vec::from_iter(slot.class().members_at(&[property]).members()))
    })
}
