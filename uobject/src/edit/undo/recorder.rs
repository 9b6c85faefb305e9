//! A realm's one open transaction: how it begins, hears of changes, and ends.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Weak};

use ahash::AHashMap;

use super::operation::{Operation, Place};
use super::step::Holder;
use super::transaction::Transaction;
use super::{Snapshot, Step};
use crate::class::ChangeCause;
use crate::config::{Replaced, observe_replaced};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Event, Events, Heap, OnExit, Remains, ignoring_panic, remove_listener, with_heap};

/// Stands for one history. Its open transaction has the only weak reference.
pub(in crate::edit) type Owner = Arc<()>;

/// Tells one realm from every other, without keeping it alive.
#[derive(Clone, Default)]
pub(in crate::edit) struct RealmMark(Arc<()>);

impl RealmMark {
    pub fn of(heap: &Heap) -> RealmMark {
        heap.local(|recorder: &Recorder| recorder.realm.clone())
    }
}

impl PartialEq for RealmMark {
    fn eq(&self, other: &RealmMark) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Default)]
struct Recorder {
    realm: RealmMark,
    open: RefCell<Option<Transaction>>,
    is_replaying: Cell<bool>,
}

/// `f` must run no users' code.
fn with_open<R>(heap: &Heap, f: impl FnOnce(&mut Transaction) -> R) -> Option<R> {
    heap.local(|recorder: &Recorder| {
        // Not `map`, which would drop an unused `f`, and all that it owns, under the borrow.
        let mut open = recorder.open.borrow_mut();
        let open = open.as_mut()?;
        Some(f(open))
    })
}

fn is_replaying(heap: &Heap) -> bool {
    heap.local(|recorder: &Recorder| recorder.is_replaying.get())
}

/// Runs `f` so that it takes effect as a whole or not at all: an `Err` or a panic rolls back what it did.
///
/// Inside a transaction this is a nested one, for code that does not have the [`History`] at hand:
/// it joins that step, and a failure rolls back only its own part. Outside one it leaves no step,
/// and still tells hooks and listeners what changed. It cannot roll back writes through a guard
/// that was open before it began.
///
/// # Errors
/// What `f` returns.
///
/// [`History`]: crate::edit::History
pub fn atomically<R>(f: impl FnOnce() -> Result<R>) -> Result<R> {
    with_heap(|heap| {
        let (result, step) = run_scoped(heap, None, "", f)?;
        announce_and_drop(heap, step);
        Ok(result)
    })
}

fn announce_and_drop(heap: &Heap, step: Option<Step>) {
    let Some(step) = step else { return };
    let changes = step.changes(heap);
    drop(step);
    changes.announce(ChangeCause::Edit);
}

/// Runs `f` as a transaction or a nested one. Gives a step if it was the outermost and changed something.
pub(in crate::edit) fn run_scoped<R>(
    heap: &Heap,
    owner: Option<&Owner>,
    label: &str,
    f: impl FnOnce() -> Result<R>,
) -> Result<(R, Option<Step>)> {
    let depth = open_level(heap, owner, label, true)?;
    // Caught, since a rollback runs users' code, whose panic during an unwind would abort.
    match catch_unwind(AssertUnwindSafe(f)) {
        Ok(Ok(result)) => Ok((result, commit(heap, depth))),
        Ok(Err(error)) => {
            roll_back(heap, depth);
            Err(error)
        }
        Err(panic) => {
            roll_back(heap, depth);
            resume_unwind(panic)
        }
    }
}

pub(in crate::edit) fn begin(heap: &Heap, owner: &Owner, label: &str) -> Result<()> {
    open_level(heap, Some(owner), label, false).map(drop)
}

pub(in crate::edit) fn end(heap: &Heap, owner: &Owner) -> Result<Option<Step>> {
    Ok(commit(heap, begun_depth(heap, owner)?))
}

pub(in crate::edit) fn cancel(heap: &Heap, owner: &Owner) -> Result<()> {
    begun_depth(heap, owner).map(|depth| roll_back(heap, depth))
}

/// An error unless steps can be played just now.
pub(in crate::edit) fn check_idle(heap: &Heap) -> Result<()> {
    close_if_abandoned(heap);
    check_not_replaying(heap)?;
    with_open(heap, |open| error!(NotAllowed, "the transaction {:?} is open; end it first", open.label))
        .map_or(Ok(()), Err)
}

fn check_not_replaying(heap: &Heap) -> Result<()> {
    match is_replaying(heap) {
        true => Err(error!(NotAllowed, "a step is being undone or redone; wait for its `Changed` events")),
        false => Ok(()),
    }
}

/// Runs `f` without recording. No collection runs meanwhile, and a listener's panic waits for its end.
pub(in crate::edit) fn replaying<R>(heap: &Heap, f: impl FnOnce() -> R) -> R {
    heap.reap(|| {
        heap.local(|recorder: &Recorder| {
            let before = recorder.is_replaying.replace(true);
            let _done = OnExit(|| recorder.is_replaying.set(before));
            f()
        })
    })
}

/// Notes that the instances of `template` are meant to follow it in these members.
pub(in crate::edit) fn note_inherited(heap: &Heap, template: Obj<Object>, members: &[usize]) {
    with_open(heap, |open| open.inherited.entry(template).or_default().extend(members));
}

/// Ends a transaction whose history has been dropped, and keeps its changes.
pub(in crate::edit) fn close_if_abandoned(heap: &Heap) {
    if with_open(heap, |open| open.is_abandoned()) == Some(true) {
        announce_and_drop(heap, commit(heap, 1));
    }
}

fn is_owned_by(open: &Transaction, owner: &Owner) -> bool {
    open.owner.ptr_eq(&Arc::downgrade(owner))
}

/// Gives the depth of the new level, which is 1 for the outermost.
fn open_level(heap: &Heap, owner: Option<&Owner>, label: &str, is_scoped: bool) -> Result<usize> {
    close_if_abandoned(heap);
    let is_foreign = |owner| with_open(heap, |open| !is_owned_by(open, owner));
    if let Some(owner) = owner {
        let allowed = match is_foreign(owner) {
            Some(false) => check_not_replaying(heap),
            _ => check_idle(heap).and_then(|()| heap.check_no_writers()),
        };
        allowed.map_err(|error| error.context(format_args!("cannot begin {label:?}")))?;
    }
    if with_open(heap, |_| ()).is_none() {
        // First in line, so that no other listener writes before the snapshot is taken.
        let listener = heap.insert_listener(0, Events::CREATED | Events::ABOUT_TO_CHANGE, on_event);
        let open = Transaction::new(owner.map_or_else(Weak::new, Arc::downgrade), label, listener);
        heap.set_keeper(open.holder.label.clone(), on_remains);
        observe_replaced(heap, on_config);
        heap.local(|recorder: &Recorder| recorder.open.replace(Some(open)));
    }
    let push = |open: &mut Transaction| {
        open.push_level(is_scoped);
        open.depth()
    };
    Ok(with_open(heap, push).expect("it has just been opened"))
}

fn begun_depth(heap: &Heap, owner: &Owner) -> Result<usize> {
    match with_open(heap, |open| is_owned_by(open, owner).then(|| (open.depth(), open.is_innermost_scoped()))) {
        Some(Some((depth, false))) => Ok(depth),
        Some(Some(_)) => Err(error!(NotAllowed, "the transaction cannot end inside a nested one that is running")),
        _ => Err(error!(NotAllowed, "this history has no open transaction; call `begin` first")),
    }
}

/// A panic in the `Drop` of a needless copy must not leave the transaction open.
fn throw_away<T>(copies: T) {
    ignoring_panic(|| drop(copies));
}

/// Ends the level at `depth`, and any that were left open inside it.
fn commit(heap: &Heap, depth: usize) -> Option<Step> {
    if depth > 1 {
        drop(with_open(heap, |open| open.merge_down_to(depth - 1)));
        return None;
    }
    // Dropped while the transaction is open, since they may hold the last counts of other objects.
    throw_away(with_open(heap, |open| {
        let spare = open.merge_down_to(1);
        open.push_level(true);
        (spare, open.take_needless_graves())
    }));
    let open = close(heap)?;
    let mut step = Step::new(heap, open.label, open.operations, open.holder)?;
    step.inherited = open.inherited;
    Some(step)
}

fn close(heap: &Heap) -> Option<Transaction> {
    let mut open = heap.local(|recorder: &Recorder| recorder.open.take())?;
    remove_listener(open.listener);
    heap.clear_keeper();
    throw_away(open.merge_down_to(1));
    Some(open)
}

fn roll_back(heap: &Heap, depth: usize) {
    throw_away(with_open(heap, |open| open.merge_down_to(depth)));
    let log = match depth {
        1 => close(heap).map(|open| (open.operations, open.holder)),
        _ => with_open(heap, |open| (open.pop_level(), Holder::new(&open.label))),
    };
    let Some(mut step) = log.and_then(|(operations, holder)| Step::new(heap, String::new(), operations, holder)) else {
        return;
    };
    let waiting = replaying(heap, || step.roll_back(heap));
    step.finish_rollback(waiting);
}

/// A class default object is built on first use and stays, so all that is done for it stays too.
fn is_recording(heap: &Heap) -> bool {
    close_if_abandoned(heap);
    #[cfg(feature = "package")]
    if crate::package::is_streaming_past_a_transaction(heap) {
        return false;
    }
    let is_building_default =
        heap.building.get() > 0 && heap.stocks.iter().any(|stock| stock.is_building_default.get());
    !(is_building_default || is_replaying(heap))
}

fn on_event(event: &Event) {
    with_heap(|heap| match *event {
        Event::AboutToChange { object } => {
            if is_recording(heap)
                && with_open(heap, |open| open.covers(object)) == Some(false)
                && let Ok(snapshot) = Snapshot::take(heap, object)
            {
                record(heap, Operation::Edit(snapshot));
            }
        }
        Event::Created { object, .. } if is_recording(heap) => record(heap, Operation::creation(object)),
        _ => {}
    });
}

/// Config is no edit, so a snapshot that has a value which config has replaced gets the new one too.
fn on_config(heap: &Heap, replaced: &[Replaced]) {
    let Some(count) = with_open(heap, |open| open.operations.len()) else { return };
    let mut by_object = AHashMap::<_, Vec<_>>::new();
    replaced.iter().for_each(|old| by_object.entry(old.object).or_default().push(old));
    for at in 0..count {
        let object = with_open(heap, |open| Some(open.snapshot_at(at)?.object)).flatten();
        for old in object.and_then(|object| by_object.get(&object)).into_iter().flatten() {
            let present = || Some(heap.read(old.object).ok()?.value().child(old.property)?.to_boxed());
            let Some(mut value) = present() else { continue };
            // Comparing may run users' code, so it is done with the snapshot's value taken out.
            let exchange = |value: &mut _| {
                with_open(heap, |open| open.snapshot_at(at).map(|snapshot| snapshot.exchange(old.property, value)))
            };
            exchange(&mut value);
            if !value.same(&*old.value) {
                exchange(&mut value);
            }
        }
    }
}

fn on_remains(remains: Remains) {
    with_heap(|heap| {
        if is_recording(heap) {
            record(heap, remains.into());
        }
    });
}

fn record(heap: &Heap, operation: Operation) {
    let is_move = match (&operation, heap.find(operation.object())) {
        (Operation::Rename { place, .. }, Some(slot)) => place.outer != Place::of(heap, slot).outer,
        _ => false,
    };
    with_open(heap, |open| {
        open.has_moves |= is_move;
        open.add(operation);
    });
}
