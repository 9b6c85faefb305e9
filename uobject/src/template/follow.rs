//! The one rule: an instance is its template plus its overrides.
//!
//! The door notes what a template was before it changes, whatever changes it. Once that work is complete, each object
//! that follows it [catches up](super::catch_up). One that is buried or borrowed is left behind, and catches up later.
//! Last, each instance whose parts may be concerned is [aligned](super::align).

use std::cell::RefCell;
use std::collections::VecDeque;

use ahash::{AHashMap, AHashSet};

use super::align::{Plans, align, note_inner_unaligned, note_unaligned};
use super::catch_up::{catch_up, follow_fate};
use super::former::Former;
use super::interim;
use super::lineage::{archetype, followers, watch_subobjects};
use crate::change::{self, Exempt};
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{FirstPanic, Heap, Hints, OnExit, Slot, Status, defer, with_heap};
use crate::reflect::Value;

/// How often one change may have one instance aligned, so that a listener which keeps disturbing it comes to an end.
const MAX_ALIGNMENTS: u32 = 256;

/// What has happened to a template since its followers last heard of it.
pub(super) struct Changed {
    pub former: Former,
    /// It has been moved, destroyed or revived, or has gained an inner object that it may hold already.
    has_fate: bool,
    /// Those that followed it before.
    followers: Vec<Obj<Object>>,
}

#[derive(Default)]
pub(super) struct Pending {
    pub changed: AHashMap<Obj<Object>, Changed>,
    /// Those templates, and the instances that can catch up now, oldest first.
    queue: VecDeque<Obj<Object>>,
    /// The wholes that wait for `align`, oldest first.
    pub unaligned: (VecDeque<Obj<Object>>, AHashSet<Obj<Object>>),
    /// Those that wait for a borrow to end first.
    held_up: VecDeque<Obj<Object>>,
    pub behind: crate::realm::Tracked<Obj<Object>, Former>,
    pub exempt: Exempt,
    holds: u32,
    is_settling: bool,
    /// Rises whenever a template passes a change on.
    pub revision: u64,
    /// The first fault since the outermost `hold` began.
    failure: Option<Error>,
}

impl Pending {
    pub fn is_at_rest(&self) -> bool {
        self.holds == 0 && !self.is_settling
    }
}

/// `f` must run no users' code.
pub(super) fn with_pending<R>(heap: &Heap, f: impl FnOnce(&mut Pending) -> R) -> R {
    heap.local(|pending: &RefCell<Pending>| f(&mut pending.borrow_mut()))
}

/// Runs `f`, and only then lets instances follow what it has done. The members in `exempt` follow nothing meanwhile.
///
/// Also gives the first reason for which an instance could not follow at once.
pub(crate) fn hold<R>(exempt: Exempt, f: impl FnOnce() -> R) -> (R, Result<()>) {
    with_heap(|heap| {
        // A panic may have left work in the queue, whose lists of followers would lack the instances that `f` makes.
        settle(heap, false);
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

/// The same for work that fails if an instance cannot follow it at once.
pub(crate) fn try_hold<R>(exempt: Exempt, f: impl FnOnce() -> Result<R>) -> Result<R> {
    let (result, followed) = hold(exempt, f);
    result.and_then(|result| followed.map(|()| result))
}

/// Has an instance aligned once nothing is borrowed.
pub(super) fn align_later(heap: &Heap, whole: Obj<Object>) {
    with_pending(heap, |pending| pending.held_up.push_back(whole));
    defer(move || {
        with_heap(|heap| {
            // Deferred jobs run in order.
            with_pending(heap, |pending| pending.held_up.pop_front());
            note_unaligned(heap, whole);
            settle(heap, false);
        });
    });
}

/// What waits for borrows at a checkpoint. Its restore brings back what that has missed, but no guard that could end.
#[derive(Clone)]
pub(crate) struct HeldUp {
    borrowed: Vec<Obj<Object>>,
    unaligned: VecDeque<Obj<Object>>,
}

impl HeldUp {
    pub fn now(heap: &Heap) -> HeldUp {
        let borrowed = heap.borrows.list().into_iter().map(|(index, _)| heap.slot(index).handle()).collect();
        HeldUp { borrowed, unaligned: with_pending(heap, |pending| pending.held_up.clone()) }
    }

    pub fn resume(self, heap: &Heap) {
        self.borrowed.into_iter().for_each(|object| enqueue(heap, object));
        self.unaligned.into_iter().for_each(|whole| note_unaligned(heap, whole));
        settle(heap, false);
    }
}

pub(super) fn note_failure(heap: &Heap, error: Error) {
    with_pending(heap, |pending| _ = pending.failure.get_or_insert(error));
}

/// Runs work of the engine's own for a caller that cannot fail.
pub(super) fn derive<R: Default>(heap: &Heap, work: impl FnOnce() -> Result<R>) -> R {
    change::derived(heap, work).map_err(|error| note_failure(heap, error)).unwrap_or_default()
}

pub(super) fn note(heap: &Heap, template: Slot<'_>, former: Former, has_fate: bool) {
    let object = template.handle();
    let (is_known, is_held) = with_pending(heap, |pending| (pending.changed.contains_key(&object), pending.holds > 0));
    let mut followers = if is_known { Vec::new() } else { followers(heap, template) };
    // The load that holds the engine fills its own objects in order.
    followers.retain(|&follower| !(is_held && heap.find(follower).is_some_and(|slot| slot.is(Status::LOADING))));
    let _spare = with_pending(heap, |pending| {
        pending.queue.extend((!is_known).then_some(object));
        let changed =
            pending.changed.entry(object).or_insert(Changed { former: Former::default(), has_fate, followers });
        changed.has_fate |= has_fate;
        changed.former.absorb(former)
    });
}

pub(super) fn enqueue(heap: &Heap, object: Obj<Object>) {
    with_pending(heap, |pending| pending.queue.push_back(object));
}

/// For an object that others may have waited for, or that was left behind.
pub(super) fn resume(heap: &Heap, object: Obj<Object>) {
    enqueue(heap, object);
    settle(heap, false);
}

/// Lets instances follow what has been done so far. Unless `now`, that waits for the end of a `hold`.
pub(crate) fn settle(heap: &Heap, now: bool) {
    let starts = |pending: &mut Pending| {
        !(pending.queue.is_empty() && pending.unaligned.0.is_empty())
            && (pending.holds == 0 || now)
            && !std::mem::replace(&mut pending.is_settling, true)
    };
    if std::thread::panicking() || !with_pending(heap, starts) {
        return;
    }
    // The news goes out as this scope ends, and by then the engine must be free to follow what listeners do.
    change::derived(heap, || {
        let (_done, mut plans) =
            (OnExit(|| with_pending(heap, |pending| pending.is_settling = false)), Plans::default());
        // What was left for later would be judged under another cause, so a panic waits until all have followed.
        let (mut alignments, panics) = (AHashMap::<_, u32>::new(), FirstPanic::default());
        loop {
            while let Some(object) = with_pending(heap, |pending| pending.queue.pop_front()) {
                match heap.find(object).filter(|slot| slot.is_borrowed_mutably()) {
                    Some(slot) => slot.set_hint(Hints::AWAITED, true),
                    None => panics.catch(|| pass_on(heap, object)),
                }
            }
            let Some(whole) = with_pending(heap, |pending| pending.unaligned.0.pop_front()) else { break };
            // What it does to the whole is no reason to begin again.
            let _aligned = OnExit(|| _ = with_pending(heap, |pending| pending.unaligned.1.remove(&whole)));
            let earlier = *alignments.entry(whole).and_modify(|count| *count += 1).or_default();
            let mut outcome = || match earlier {
                ..MAX_ALIGNMENTS => align(heap, whole, &mut plans),
                _ => Err(error!(Limit, "the parts of {whole} and of its templates keep changing each other")),
            };
            panics.catch(|| report(heap, whole, outcome()));
        }
        panics.resume();
    });
}

/// Lets an object alone take what it has missed. A step that is halfway through its changes may have left others amiss.
pub(super) fn settle_one(heap: &Heap, object: Obj<Object>) {
    change::derived(heap, || pass_on(heap, object));
}

/// Whether instances wait for the end of what is being done.
pub(super) fn is_held(heap: &Heap) -> bool {
    with_pending(heap, |pending| pending.holds > 0)
}

fn report(heap: &Heap, instance: Obj<Object>, outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("{instance} could not follow its template: {error}");
        note_failure(heap, error);
    }
}

fn pass_on(heap: &Heap, object: Obj<Object>) {
    // What an instance has missed comes before its template's latest change, which it must not see twice.
    let is_behind = with_pending(heap, |pending| pending.behind.contains_key(&object));
    let template = heap
        .find(object)
        .filter(|_| is_behind)
        .and_then(|slot| archetype(heap, slot))
        .filter(|template| !template.is_borrowed_mutably());
    template.map(Slot::handle).into_iter().chain([object]).for_each(|changed| tell_followers(heap, changed));
    let is_ready = heap.find(object).is_some_and(|slot| !slot.is_borrowed());
    if let Some(former) = is_ready.then(|| with_pending(heap, |pending| pending.behind.remove(&object))).flatten() {
        report(heap, object, catch_up(heap, object, &former, None).and_then(|()| interim::resume(heap, object)));
    }
}

fn tell_followers(heap: &Heap, template: Obj<Object>) {
    let Some(Changed { mut former, has_fate, followers }) =
        with_pending(heap, |pending| pending.changed.remove(&template))
    else {
        return;
    };
    // An instance that missed the change would seem to override it, so a panic over one does not stop the others.
    let panics = FirstPanic::default();
    if let Some(slot) = heap.find(template).filter(|_| !has_fate) {
        let members = slot.class().members();
        let keep_changed = |now: &dyn Value| {
            former.0.retain(|&member, old| {
                !old.iter().all(|old| old.with(|old| Ok(old.same(members[member].of(now)))).unwrap_or(false))
            })
        };
        panics.catch(|| _ = slot.peek(keep_changed));
    }
    if has_fate || !former.0.is_empty() {
        with_pending(heap, |pending| pending.revision += 1);
        for instance in followers {
            if has_fate {
                follow_fate(heap, instance);
            }
            panics.catch(|| report(heap, instance, catch_up(heap, instance, &former, Some(template))));
        }
        let holds_parts = |slot: &Slot<'_>| former.0.keys().any(|&member| slot.class().members()[member].holds_parts());
        if let Some(holder) = heap.find(template).filter(holds_parts) {
            // A reload or a revert may have given it back one that had been destroyed.
            watch_subobjects(holder);
            holder.is(Status::PART).then(|| note_inner_unaligned(heap, holder, &former));
        }
    }
    panics.resume();
}
