//! The one rule: an instance is its template plus its overrides.
//!
//! The door notes what a template was before it changes, whatever changes it. Once that work is complete, each object
//! that follows it [catches up](super::catch_up). One that is buried or borrowed is left behind, and catches up later.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use ahash::{AHashMap, AHashSet};

use super::catch_up::{self, CatchUp};
use super::lineage::{self, archetype, copied_parts, followers, has_instances, link_of, set_link};
use super::pair::{Removed, show};
use crate::change::{self, Exempt, Fate, Inheritance, Link, Pin, Standing};
use crate::class::ChangeCause;
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, Hints, ObjectFlags, OnExit, Slot, Status, Tie, with_heap};
use crate::reflect::Value;

/// What a template was when an instance last followed it, as far as it may have changed.
#[derive(Clone, Default)]
pub(super) struct Former {
    /// By member. An instance follows if it has the first, or any other that config has given the class before.
    pub values: BTreeMap<usize, Vec<Box<dyn Value>>>,
    pub place: Option<(Option<Obj<Object>>, Name)>,
    /// It has been destroyed or revived, or has gained an inner object that it may hold already.
    pub has_new_life: bool,
}

impl Former {
    fn is_empty(&self) -> bool {
        self.values.is_empty() && self.place.is_none() && !self.has_new_life
    }

    /// Gives back the values that it has older ones of.
    fn absorb(&mut self, later: Former) -> Vec<Vec<Box<dyn Value>>> {
        (self.place, self.has_new_life) = (self.place.or(later.place), self.has_new_life || later.has_new_life);
        let (spare, new): (Vec<_>, Vec<_>) =
            later.values.into_iter().partition(|(member, _)| self.values.contains_key(member));
        self.values.extend(new);
        spare.into_iter().map(|(_, values)| values).collect()
    }
}

#[derive(Default)]
pub(super) struct Pending {
    /// The templates that have changed, with those that followed them then.
    changed: AHashMap<Obj<Object>, (Former, Vec<Obj<Object>>)>,
    /// Those templates, and the instances that can catch up now, oldest first.
    queue: VecDeque<Obj<Object>>,
    pub behind: crate::realm::Tracked<Obj<Object>, Former>,
    pub exempt: Exempt,
    /// Class default objects and their parts that were built while a change was being passed on, and may have it already.
    pub latecomers: AHashSet<Obj<Object>>,
    holds: u32,
    is_settling: bool,
    pub revision: u64,
    /// The first fault since the outermost `hold` began.
    failure: Option<Error>,
}

/// `f` must run no users' code.
pub(super) fn with_pending<R>(heap: &Heap, f: impl FnOnce(&mut Pending) -> R) -> R {
    heap.local(|pending: &RefCell<Pending>| f(&mut pending.borrow_mut()))
}

/// Call before the first object is made, or the first transaction opened.
pub(crate) fn install() {
    with_heap(|heap| change::install(heap, &Engine));
}

/// Runs `f`, and only then lets instances follow what it has done. The members in `exempt` follow nothing meanwhile.
///
/// Also gives the first reason for which an instance could not follow at once.
pub(crate) fn hold<R>(exempt: Exempt, f: impl FnOnce() -> R) -> (R, Result<()>) {
    with_heap(|heap| {
        let (added, earlier) = with_pending(heap, |pending| {
            pending.holds += 1;
            (Vec::from_iter(exempt.into_iter().filter(|&key| pending.exempt.insert(key))), pending.failure.take())
        });
        let _release =
            OnExit(|| with_pending(heap, |pending| added.iter().for_each(|key| _ = pending.exempt.remove(key))));
        let result = {
            let _resume = OnExit(|| with_pending(heap, |pending| pending.holds = pending.holds.saturating_sub(1)));
            f()
        };
        settle(heap, false);
        (result, with_pending(heap, |pending| std::mem::replace(&mut pending.failure, earlier)).map_or(Ok(()), Err))
    })
}

pub(super) fn note_failure(heap: &Heap, error: Error) {
    with_pending(heap, |pending| _ = pending.failure.get_or_insert(error));
}

fn note(heap: &Heap, template: Slot<'_>, former: Former) {
    let object = template.handle();
    let (is_known, is_held) = with_pending(heap, |pending| (pending.changed.contains_key(&object), pending.holds > 0));
    let mut followers = if is_known { Vec::new() } else { followers(heap, template) };
    // The load that holds the engine fills its own objects in order.
    followers.retain(|&follower| !(is_held && heap.find(follower).is_some_and(|slot| slot.is(Status::LOADING))));
    let _spare = with_pending(heap, |pending| {
        pending.queue.extend((!is_known).then_some(object));
        pending.changed.entry(object).or_insert((Former::default(), followers)).0.absorb(former)
    });
}

/// Makes the objects that still have `old` follow a template's next change too.
pub(crate) fn also_follow(template: Obj<Object>, member: usize, old: &dyn Value) -> Result<()> {
    with_heap(|heap| {
        Engine.will_change(heap, heap.resolve(template)?, member..member + 1)?;
        let mut old = Some(old.to_boxed());
        with_pending(heap, |pending| {
            pending.changed.get_mut(&template)?.0.values.get_mut(&member).map(|all| all.extend(old.take()))
        });
        Ok(())
    })
}

/// Has an instance catch up with `former` as soon as it can.
pub(super) fn leave_behind(heap: &Heap, slot: Slot<'_>, former: Former) {
    slot.set_hint(Hints::EXTRAS, true);
    if slot.is_borrowed() {
        slot.set_hint(Hints::AWAITED, true);
    }
    let _spare = with_pending(heap, |pending| pending.behind.entry(slot.handle()).or_default().absorb(former));
}

/// The duplicate of an instance whose template is absent waits for that too.
pub(super) fn copy_behind(heap: &Heap, original: Slot<'_>, copy: Slot<'_>) {
    let object = original.handle();
    if let Some(former) =
        original.hints(Hints::EXTRAS).then(|| with_pending(heap, |pending| pending.behind.remove(&object))).flatten()
    {
        leave_behind(heap, copy, former.clone());
        with_pending(heap, |pending| pending.behind.insert(object, former));
    }
}

fn enqueue(heap: &Heap, object: Obj<Object>) {
    with_pending(heap, |pending| pending.queue.push_back(object));
}

/// For an object that others may have waited for, or that was left behind.
pub(super) fn resume(heap: &Heap, object: Obj<Object>) {
    enqueue(heap, object);
    settle(heap, false);
}

fn settle(heap: &Heap, now: bool) {
    let starts = |pending: &mut Pending| {
        !pending.queue.is_empty() && (now || pending.holds == 0) && !std::mem::replace(&mut pending.is_settling, true)
    };
    if std::thread::panicking() || !with_pending(heap, starts) {
        return;
    }
    // The news goes out as this scope ends, and by then the engine must be free to follow what listeners do.
    change::derived(heap, || {
        let _done =
            OnExit(|| with_pending(heap, |pending| (pending.is_settling, pending.latecomers) = Default::default()));
        while let Some(object) = with_pending(heap, |pending| pending.queue.pop_front()) {
            match heap.find(object).filter(|slot| slot.is_borrowed_mutably()) {
                Some(slot) => slot.set_hint(Hints::AWAITED, true),
                None => pass_on(heap, object),
            }
        }
    });
}

fn pass_on(heap: &Heap, object: Obj<Object>) {
    let mut catch_up = CatchUp::new(heap);
    let mut run = |instance, former: &Former, changed| {
        if let Err(error) = catch_up.run(instance, former, changed) {
            tracing::warn!("{instance} could not follow its template: {error}");
            note_failure(heap, error);
        }
    };
    // What an instance has missed comes before its template's latest change, which it must not see twice.
    let is_behind = with_pending(heap, |pending| pending.behind.contains_key(&object));
    let template = heap
        .find(object)
        .filter(|_| is_behind)
        .and_then(|slot| archetype(heap, slot))
        .filter(|template| !template.is_borrowed_mutably());
    for changed in template.map(Slot::handle).into_iter().chain([object]) {
        let Some((mut former, followers)) = with_pending(heap, |pending| pending.changed.remove(&changed)) else {
            continue;
        };
        if let Some(slot) = heap.find(changed).filter(|_| !former.has_new_life) {
            let members = slot.class().members();
            slot.peek(|now| {
                former.values.retain(|&member, old| !old.iter().all(|old| old.same(members[member].of(now))))
            });
        }
        if !former.is_empty() {
            with_pending(heap, |pending| pending.revision += 1);
            followers.into_iter().for_each(|instance| run(instance, &former, Some(changed)));
        }
    }
    let is_ready = |slot: &Slot<'_>| !slot.is_borrowed() && !catch_up::is_stranded(heap, *slot);
    if let Some(former) =
        heap.find(object).filter(is_ready).and_then(|_| with_pending(heap, |pending| pending.behind.remove(&object)))
    {
        run(object, &former, None);
    }
}

/// Whether a change to it is one that others follow.
fn is_followed(heap: &Heap, slot: Slot<'_>) -> bool {
    match slot.hints(Hints::HIDDEN) {
        // A plain write to a class default object is for new objects only.
        true => change::cause(heap) != (ChangeCause::Write, false),
        false => has_instances(heap, slot),
    }
}

/// A subclass's default object is built from its code alone, so it must exist to take over an edit.
fn build_subclass_defaults(heap: &Heap, slot: Slot<'_>) {
    let default = slot.ancestry().find(|slot| slot.has_flag(ObjectFlags::CLASS_DEFAULT_OBJECT));
    if let Some(class) = default.filter(|_| change::cause(heap).0 != ChangeCause::Config).map(Slot::class) {
        // A class whose constructor fails has no objects to reach.
        let built = class
            .subclasses()
            .filter(|subclass| lineage::existing_default(heap, subclass).is_none())
            .collect::<Vec<_>>()
            .into_iter()
            .filter_map(|subclass| subclass.default_object().ok());
        let built: Vec<_> =
            built.filter_map(|default| heap.find(default)).flat_map(Slot::live_tree).map(Slot::handle).collect();
        with_pending(heap, |pending| pending.latecomers.extend(built.into_iter().filter(|_| pending.is_settling)));
    }
}

struct Engine;

impl Inheritance for Engine {
    fn will_change(&self, heap: &Heap, slot: Slot<'_>, members: Range<usize>) -> Result<bool> {
        let object = slot.handle();
        if !members.is_empty() && is_followed(heap, slot) {
            if slot.hints(Hints::HIDDEN) {
                build_subclass_defaults(heap, slot);
            }
            let reader = heap.read(object)?;
            let is_new = |member: &usize| {
                with_pending(heap, |pending| {
                    pending.changed.get(&object).is_none_or(|noted| !noted.0.values.contains_key(member))
                })
            };
            let copy =
                |member: usize| (member, vec![reader.slot().class().members()[member].of(reader.value()).to_boxed()]);
            let values = members.filter(is_new).map(copy).collect();
            drop(reader);
            let slot = heap.resolve(object)?;
            note(heap, slot, Former { values, ..Former::default() });
            slot.set_hint(Hints::AWAITED, true);
        }
        Ok(has_instances(heap, slot))
    }

    fn note_fate(&self, heap: &Heap, slot: Slot<'_>, fate: Fate) {
        if has_instances(heap, slot) {
            let mut former = Former::default();
            match fate {
                Fate::Moved { outer, name } => former.place = Some((outer, name)),
                Fate::Dying | Fate::Revived => former.has_new_life = true,
                Fate::Gained => {
                    let holders = slot.class().members().iter().enumerate().filter(|(_, member)| member.holds_parts());
                    let copy = |value: &dyn Value| {
                        holders.map(|(position, member)| (position, vec![member.of(value).to_boxed()])).collect()
                    };
                    (former.values, former.has_new_life) = (slot.peek(copy).unwrap_or_default(), true);
                }
            }
            note(heap, slot, former);
        }
        if let Fate::Revived = fate {
            if crate::realm::is_held(heap, slot) {
                lineage::reinstate(heap, slot);
            }
            enqueue(heap, slot.handle());
            // The template may have got parts back meanwhile.
            if copied_parts(heap, slot).into_iter().any(|part| heap.buried(part).is_ok()) {
                leave_behind(heap, slot, Former { has_new_life: true, ..Former::default() });
            }
        }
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
        let is_whole = |slot: &Slot<'_>| !slot.is(Status::PART) && !slot.has_flag(ObjectFlags::DEFAULT_SUBOBJECT);
        if root.live_tree().filter(is_whole).any(|slot| has_instances(heap, slot)) {
            settle(heap, true);
        }
    }

    fn revision(&self, heap: &Heap) -> u64 {
        with_pending(heap, |pending| pending.revision)
    }

    fn standing(&self, heap: &Heap, slot: Slot<'_>, member: usize) -> Standing {
        let pin = lineage::pin_of(heap, slot, member);
        Standing {
            follows: (pin.is_none() && catch_up::has_inherited_value(heap, slot.handle(), member).unwrap_or(false))
                .then(|| archetype(heap, heap.find_even_buried(slot.handle())?).map(Slot::handle))
                .flatten(),
            pin,
        }
    }

    fn pin(&self, heap: &Heap, slot: Slot<'_>, member: usize) -> Option<Pin> {
        lineage::pin_of(heap, slot, member)
    }

    fn set_pinned(&self, heap: &Heap, slot: Slot<'_>, member: usize, pin: Option<Pin>) {
        lineage::set_pinned(heap, slot, member, pin);
    }

    fn follow(&self, heap: &Heap, object: Obj<Object>, member: usize) -> bool {
        if let Ok(slot) = heap.buried(object) {
            // With its own value as the template's former one, it follows when it returns.
            let own = slot.peek(|value| vec![slot.class().members()[member].of(value).to_boxed()]);
            leave_behind(heap, slot, Former::default());
            let _older = own.map(|own| {
                with_pending(heap, |pending| pending.behind.entry(object).or_default().values.insert(member, own))
            });
            return false;
        }
        let inherit = || change::derived(heap, || catch_up::inherit(heap, object, member, Removed::StaysAway));
        catch_up::has_inherited_value(heap, object, member).is_ok_and(|has| !has) && inherit().unwrap_or(false)
    }

    fn reinstate_parts(&self, heap: &Heap, objects: &[Obj<Object>]) {
        let instances = objects.iter().filter_map(|&object| heap.find(object)).filter(|slot| slot.hints(Hints::EXTRAS));
        let parts = instances.flat_map(|slot| crate::realm::parts_held_by(slot, &mut Default::default()));
        let may_return = |slot: &Slot<'_>| slot.is_alive() || lineage::is_withheld(heap, *slot);
        for part in Vec::from_iter(parts) {
            let Some(slot) = heap.find_even_buried(part).filter(may_return) else { continue };
            lineage::reinstate(heap, slot);
            if let Some(link) = link_of(heap, slot).filter(|link| slot.is_buried() && link.template.is_alive()) {
                change::derived(heap, || drop(show(heap, part, link.whole)));
            }
        }
    }

    fn drop_stale_parts(&self, heap: &Heap, objects: &[Obj<Object>]) {
        let mut catch_up = CatchUp::new(heap);
        let has_template = |object: &&Obj<Object>| heap.find(**object).is_some_and(|slot| slot.hints(Hints::EXTRAS));
        for &object in objects.iter().filter(has_template) {
            change::derived(heap, || drop(catch_up.drop_stale_parts(object)));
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
        lineage::is_withheld(heap, slot)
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
            .for_each(|instance| drop(catch_up::strand(heap, instance, template, &|_| true)));
    }

    fn reconnect(&self, heap: &Heap, slot: Slot<'_>) {
        let Some(link) = link_of(heap, slot) else { return };
        let fits = |template: &Slot<'_>| {
            template.class() == slot.class() && lineage::check_cycle(heap, slot, *template).is_ok()
        };
        if let Some(template) = heap.absent.returned(heap, link.template).filter(fits) {
            set_link(heap, slot, Some(Link { template: template.handle(), ..link }));
            enqueue(heap, slot.handle());
        }
    }

    fn ties(&self, heap: &Heap, slot: Slot<'_>, found: &mut dyn FnMut(Tie, Obj<Object>)) {
        link_of(heap, slot)
            .filter(|_| !lineage::is_withheld(heap, slot))
            .inspect(|link| found(Tie::Archetype, link.template));
    }

    fn freed(&self, heap: &Heap, slot: Slot<'_>) {
        lineage::forget(heap, slot);
        with_pending(heap, |pending| pending.behind.remove(&slot.handle()));
    }

    fn transient_package(&self, heap: &Heap) -> Obj<Object> {
        super::resolve_outer(heap, None).map(Slot::handle).unwrap_or_default()
    }
}

/// An error if an object that would follow a change to this property of `template` is borrowed.
pub(crate) fn check_followers(template: Obj<Object>, property: usize) -> Result<()> {
    with_heap(|heap| {
        let slot = heap.resolve(template)?;
        Engine.check_followers(heap, slot, &Vec::from_iter(slot.class().members_at(&[property]).members()))
    })
}
