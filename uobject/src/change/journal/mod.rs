//! The journal: what has been changed, in a form that can be played back. Transactions and loads both keep one.
//!
//! Work that is no plain write runs in a *scope*, which gives its changes their cause. The innermost scope records
//! them if it has a log.

mod attempt;
mod check;
mod entry;
mod image;
mod log;
mod loner;
mod phase;
mod playing;
mod queued;
mod step;
pub(crate) mod transaction;
mod values;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::Mutex;

use self::entry::Entry;
use self::log::Log;
use self::phase::Changed;
use super::inheritance::engine;
use super::news::{self, News};
use super::rename::Place;
use super::{Extent, Link};
use crate::class::{ChangeCause, Class, Member, Renumbering};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{
    Gate, Heap, Hints, ObjectFlags, OnExit, Slot, Stage, Status, Tombstone, ignoring_panic, on_restore, parts_held_by,
    with_heap,
};
use crate::reflect::Edit;
pub(crate) use attempt::Attempt;
pub(crate) use entry::Direction;
pub use entry::Reversible;
pub(super) use phase::make_room_for_write;
pub(crate) use phase::{in_own_phase, will_edit};
pub(super) use queued::cancel_broadcasts;
pub(crate) use queued::{Broadcasts, defer_revocably};
pub use step::Step;
pub(crate) use transaction::Owner;

struct Scope {
    cause: ChangeCause,
    /// Its changes only follow from others, so an undo derives them anew.
    is_derived: bool,
    log: Option<Log>,
    news: News,
}

#[derive(Default)]
struct Journal {
    scopes: RefCell<Vec<Scope>>,
    clock: Cell<u64>,
    /// Each attempt that is under way has a clone.
    attempts: Arc<()>,
    /// When a reload or config last replaced a member, which outdates what earlier steps have of it.
    superseded: Moments,
    /// When a member last gave its template its value, so that to follow that would undo nothing.
    handed_up: Moments,
}

type Moments = RefCell<AHashMap<Obj<Object>, AHashMap<usize, u64>>>;

/// `f` must run no users' code.
fn with_scopes<R>(heap: &Heap, f: impl FnOnce(&mut Vec<Scope>) -> R) -> R {
    heap.local(|journal: &Journal| {
        let mut scopes = journal.scopes.borrow_mut();
        let result = f(&mut scopes);
        heap.set_gate(Gate::RECORDING, !scopes.is_empty());
        result
    })
}

/// Runs `f` on the log that is recording, if there is one. It must run no users' code.
fn with_log<R>(heap: &Heap, f: impl FnOnce(&mut Log) -> R) -> Option<R> {
    // An unused `f` may own users' values, which must not be dropped under the borrow.
    let mut f = Some(f);
    with_scopes(heap, |scopes| {
        Some(f.take_if(|_| scopes.last().is_some_and(|scope| scope.log.is_some()))?(scopes.last_mut()?.log.as_mut()?))
    })
}

fn tick(heap: &Heap) -> u64 {
    heap.local(|journal: &Journal| {
        journal.clock.update(|clock| clock + 1);
        journal.clock.get()
    })
}

/// The cause of a change that is made now, and whether it only follows from another.
#[inline]
pub(crate) fn cause(heap: &Heap) -> (ChangeCause, bool) {
    let of_scope = || with_scopes(heap, |scopes| scopes.last().map(|scope| (scope.cause, scope.is_derived)));
    heap.gate_has(Gate::RECORDING).then(of_scope).flatten().unwrap_or((ChangeCause::Write, false))
}

pub(super) fn with_news<R>(heap: &Heap, f: impl FnOnce(&mut News) -> R) -> Option<R> {
    with_scopes(heap, |scopes| scopes.last_mut().map(|scope| f(&mut scope.news)))
}

/// Runs `f` in a scope, and then hands that to `end`, also after a panic.
fn scoped<R>(heap: &Heap, scope: Scope, f: impl FnOnce() -> R, mut end: impl FnMut(Scope)) -> R {
    let depth = with_scopes(heap, |scopes| (scopes.len(), scopes.push(scope)).0);
    let _end = OnExit(|| {
        with_scopes(heap, |scopes| scopes.split_off(depth.min(scopes.len()))).into_iter().take(1).for_each(&mut end)
    });
    f()
}

impl Scope {
    fn new(cause: ChangeCause, is_derived: bool, log: Option<Log>) -> Scope {
        Scope { cause, is_derived, log, news: News::default() }
    }
}

/// Runs `f` as a part of the work that is going on, but off its record.
fn aside<R>(heap: &Heap, cause: ChangeCause, is_derived: bool, f: impl FnOnce() -> R) -> R {
    let mut news = News::default();
    let result = scoped(heap, Scope::new(cause, is_derived, None), f, |scope| news = scope.news);
    if !news.is_empty() && with_news(heap, |outer| outer.extend(news.drain(..))).is_none() {
        news::deliver(heap, news, if cause == ChangeCause::Write { ChangeCause::Template } else { cause }, true);
    }
    result
}

/// For what follows from another change.
pub(crate) fn derived<R>(heap: &Heap, f: impl FnOnce() -> R) -> R {
    aside(heap, cause(heap).0, true, f)
}

/// For what stays though the transaction around it is undone.
pub(crate) fn unrecorded<R>(heap: &Heap, f: impl FnOnce() -> R) -> R {
    aside(heap, ChangeCause::Write, false, f)
}

/// Runs `f` as work of its own, which no transaction records. Hooks and listeners hear of it at its end.
pub(crate) fn with_cause<R>(cause: ChangeCause, f: impl FnOnce() -> R) -> R {
    with_heap(|heap| {
        let mut news = News::default();
        let result = scoped(heap, Scope::new(cause, false, None), f, |scope| news = scope.news);
        news::deliver(heap, news, cause, true);
        result
    })
}

pub(crate) fn is_recording(heap: &Heap) -> bool {
    match heap.gate_has(Gate::RECORDING).then(|| with_log(heap, |log| log.is_abandoned())).flatten() {
        Some(true) => {
            transaction::close_if_abandoned(heap);
            with_log(heap, |_| ()).is_some()
        }
        found => found.is_some(),
    }
}

/// The label under which the log that is recording buries objects.
pub(crate) fn recording_label(heap: &Heap) -> Option<Arc<str>> {
    is_recording(heap).then(|| with_log(heap, |log| log.holder.label.clone()))?
}

fn add(heap: &Heap, entry: Entry) {
    if is_recording(heap) {
        with_log(heap, |log| log.add(entry));
    }
}

/// Whether a change to this object is to be recorded. A load that fails ends the objects that it has made anyway.
fn wants(heap: &Heap, slot: Slot<'_>) -> bool {
    let is_new = slot.is(Status::UNANNOUNCED) || (slot.is(Status::FRESH) && cause(heap).0 == ChangeCause::Load);
    !is_new && is_recording(heap)
}

/// Lets state that the library does not hold take part in undo and rollback.
///
/// Call it as you change that state. `before` is asked only if a transaction or a load is recording, or the realm has a
/// [`Checkpoint`](crate::Checkpoint).
pub fn record<R: Reversible>(before: impl FnOnce() -> R) {
    with_heap(|heap| {
        if is_recording(heap) || heap.gate_has(Gate::REWINDABLE) {
            let shared = Shared(Arc::new(Mutex::new(before())));
            shared.note_exchange();
            record_in_step(|| shared);
        }
    });
}

/// The same for state that checkpoints keep in their own way.
pub(crate) fn record_in_step<R: Reversible>(before: impl FnOnce() -> R) {
    with_heap(|heap| _ = is_recording(heap).then(|| add(heap, Entry::Other(Box::new(before())))));
}

/// A step and the checkpoints have the same one. A restore takes back each exchange by another.
struct Shared<R>(Arc<Mutex<R>>);

impl<R: Reversible> Shared<R> {
    fn note_exchange(&self) {
        on_restore(Stage::Before, || {
            let other = self.0.clone();
            move |_: &Heap| other.lock().exchange()
        });
    }
}

impl<R: Reversible> Reversible for Shared<R> {
    fn exchange(&mut self) {
        self.note_exchange();
        self.0.lock().exchange();
    }

    fn handles(&self, found: &mut dyn FnMut(Obj<Object>)) {
        self.0.lock().handles(found);
    }

    fn is_moot(&self) -> bool {
        self.0.lock().is_moot()
    }
}

pub(crate) fn record_for<R: Reversible>(heap: &Heap, slot: Slot<'_>, before: impl FnOnce() -> R) {
    if wants(heap, slot) {
        record_in_step(before);
    }
}

pub(super) fn note_values(heap: &Heap, object: Obj<Object>, extent: Extent<'_>) -> Result<()> {
    if heap.resolve(object)?.hints(Hints::HIDDEN) {
        loner::split_open(heap, None);
    }
    match !matches!(extent, Extent::Beside) && wants(heap, heap.resolve(object)?) {
        true => {
            let slot = heap.resolve(object)?;
            Changed::by_writing(heap, slot).note(heap);
            let may_change_parts = slot.links().can_hold_parts()
                && slot.class().members()[extent.members(slot)].iter().any(Member::holds_parts)
                && (slot.has_inner_objects() || !parts_held_by(slot, &mut Default::default()).is_empty());
            may_change_parts.then(|| note_parts(heap, object));
            image::take(heap, object, extent)
        }
        false if cause(heap).1 => image::widen(heap, object, extent.members(heap.resolve(object)?)),
        false => Ok(()),
    }
}

/// For an object whose parts are about to change. It may run users' code.
pub(crate) fn note_parts(heap: &Heap, holder: Obj<Object>) {
    if !heap.find(holder).is_some_and(|slot| wants(heap, slot)) {
        return;
    }
    for whole in engine().instances_around(heap, &[holder]) {
        if with_log(heap, |log| log.covers_parts(whole)) == Some(false) {
            // A step can do without, so a panic in the code of a value is no reason to refuse the change.
            ignoring_panic(|| add(heap, Entry::Parts(whole, engine().restructuring(heap, whole, true))));
        }
    }
}

/// Takes the inverse of an edit that has passed the door as `Extent::Patched`. Gives it back if it is not needed.
pub(super) fn note_inverse(heap: &Heap, object: Obj<Object>, member: usize, inverse: Edit) -> Edit {
    let mut inverse = Some(inverse);
    with_log(heap, |log| log.add_inverse(object, member, &mut inverse));
    inverse.unwrap_or_default()
}

/// Whether a load has made both it and its outer.
#[inline]
pub(super) fn goes_with_its_outer(slot: Slot<'_>) -> bool {
    slot.is(Status::FRESH) && slot.outer().is_some_and(|outer| outer.is(Status::FRESH))
}

pub(super) fn note_creation(heap: &Heap, slot: Slot<'_>) {
    if !goes_with_its_outer(slot) {
        add(heap, Entry::Life { object: slot.handle(), alive_towards: Direction::Forth, tombstone: None });
        note_if_instance(heap, slot.handle());
    }
}

/// For an object that begins, moves or ends, which matters to its template if it has one.
fn note_if_instance(heap: &Heap, object: Obj<Object>) {
    if heap.find_even_buried(object).is_some_and(|slot| engine().link(heap, slot).is_some()) {
        Changed::INSTANCES.note(heap);
    }
}

pub(super) fn note_burial(heap: &Heap, tombstone: Tombstone) {
    note_if_instance(heap, tombstone.object());
    add(heap, Entry::Life { object: tombstone.object(), alive_towards: Direction::Back, tombstone: Some(tombstone) });
}

pub(super) fn note_move(heap: &Heap, slot: Slot<'_>, place: Place) {
    let is_move = place.outer != slot.outer().map(Slot::handle);
    let place = Place { name: engine().own_name(heap, slot).unwrap_or(place.name), ..place };
    add(heap, Entry::Move { object: slot.handle(), place });
    with_log(heap, |log| log.has_moves |= is_move);
    is_move.then(|| note_if_instance(heap, slot.handle()));
}

pub(super) fn note_flags(heap: &Heap, slot: Slot<'_>, toggled: ObjectFlags) {
    if wants(heap, slot) {
        add(heap, Entry::Flags { object: slot.handle(), flags: toggled, set: toggled - slot.flags() });
    }
}

/// `link` is the one that the object had.
pub(crate) fn note_link(heap: &Heap, slot: Slot<'_>, link: Option<Link>) {
    if wants(heap, slot) {
        add(heap, Entry::Link { object: slot.handle(), link });
    }
}

/// `value` is the one that the object had.
pub(crate) fn note_recycling(heap: &Heap, object: Obj<Object>, value: Tombstone) {
    add(heap, Entry::Recycle { object, value });
    Changed::INSTANCES.note(heap);
}

/// Notes that a member has a new value from outside, over which no undo must bring an older one.
pub(crate) fn supersede(object: Obj<Object>, member: usize) {
    with_heap(|heap| {
        loner::split_open(heap, Some(object));
        note_moment(heap, object, member, |journal| &journal.superseded);
        let forget = |scope: &mut Scope| scope.log.as_mut().map(|log| log.forget_member(object, member));
        let _stale: Vec<_> = with_scopes(heap, |scopes| scopes.iter_mut().map(forget).collect());
    });
}

/// Notes that a member's template has taken over its value. An undo then brings back the value that it had itself.
pub(crate) fn note_handed_up(object: Obj<Object>, member: usize) {
    with_heap(|heap| note_moment(heap, object, member, |journal| &journal.handed_up));
}

fn note_moment(heap: &Heap, object: Obj<Object>, member: usize, of: fn(&Journal) -> &Moments) {
    let Some(slot) = heap.find(object) else { return };
    slot.set_hint(Hints::EXTRAS, true);
    let now = tick(heap);
    heap.local(|journal: &Journal| of(journal).borrow_mut().entry(object).or_default().insert(member, now));
}

/// For a run-time class that has been redefined.
pub(crate) fn renumber_moments(heap: &Heap, class: &'static Class, renumbering: &Renumbering) {
    let is_of_class = |object| heap.find_even_buried(object).is_some_and(|slot| slot.class() == class);
    heap.local(|journal: &Journal| {
        for moments in [&journal.superseded, &journal.handed_up] {
            let mut moments = moments.borrow_mut();
            let own = moments.iter_mut().filter(|(object, _)| is_of_class(**object));
            own.for_each(|(_, members)| _ = renumbering.rekey(members));
        }
    });
}

/// When a member was last superseded, and last handed up.
fn moments(heap: &Heap, object: Obj<Object>, member: usize) -> [Option<u64>; 2] {
    heap.local(|journal: &Journal| {
        [&journal.superseded, &journal.handed_up].map(|moments| moments.borrow().get(&object)?.get(&member).copied())
    })
}

/// An error while any work is open that could still be rolled back.
pub(super) fn check_closed(heap: &Heap) -> Result<()> {
    transaction::check_idle()?;
    match heap.gate_has(Gate::RECORDING) || heap.local(|journal: &Journal| Arc::strong_count(&journal.attempts) > 1) {
        true => Err(error!(NotAllowed, "a load or a reload is under way; finish or cancel it first")),
        false => Ok(()),
    }
}

pub(super) fn forget(heap: &Heap, object: Obj<Object>) {
    heap.local(|journal: &Journal| {
        [&journal.superseded, &journal.handed_up].map(|moments| moments.borrow_mut().remove(&object))
    });
}

pub(super) fn close(heap: &Heap) {
    heap.has_local::<Journal>().then(|| with_scopes(heap, std::mem::take));
}
