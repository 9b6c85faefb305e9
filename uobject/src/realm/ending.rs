//! How an object ends: its handle dies at once, then come `begin_destroy`, `Drop` and a free slot.
//!
//! The later steps go through queues, so a long chain of counts takes no stack, and a panic in one
//! object's code does not keep the others from ending.
#![forbid(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::{Gate, Heap, Hints, ObjectFlags, OnExit, Siblings, Slot, Status};
use crate::class::{Class, HookSet};
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};
use crate::hashing::RealmMap;
use crate::name::HeldName;

type Panic = Box<dyn Any + Send>;

/// Killed objects, by the step that they wait for. An entry whose object has gone is passed over.
#[derive(Clone, Default)]
pub(crate) struct Condemned {
    pub to_begin: VecDeque<Obj<Object>>,
    pub to_finish: VecDeque<Obj<Object>>,
}

impl Condemned {
    #[inline]
    fn is_empty(&self) -> bool {
        self.to_begin.is_empty() && self.to_finish.is_empty()
    }
}

/// What observers are told of an object that has ended. It outlasts the slot.
pub(crate) struct Death {
    pub object: Obj<Object>,
    pub class: &'static Class,
    pub name: HeldName,
}

#[derive(Default)]
pub(super) struct Endings {
    queue: RefCell<Condemned>,
    is_active: Cell<bool>,
    /// Not ready when last asked.
    pub(super) waiting: RefCell<Vec<Obj<Object>>>,
    /// Among creators and their objects: the one to finish once the one at this index is gone.
    pub(super) followers: RefCell<RealmMap<u32, Obj<Object>>>,
    pub(super) is_impatient: Cell<bool>,
    first_panic: FirstPanic,
}

/// Holds back the first panic of several calls of users' code, so that the later calls are still made.
#[derive(Default)]
pub(crate) struct FirstPanic(Cell<Option<Panic>>);

impl FirstPanic {
    #[inline(always)]
    pub fn catch(&self, f: impl FnOnce()) {
        catch_unwind(AssertUnwindSafe(f)).unwrap_or_else(|panic| self.keep(panic));
    }

    #[cold]
    fn keep(&self, panic: Panic) {
        self.0.set(self.0.take().or(Some(panic)));
    }

    /// Passes it on, unless the thread is unwinding already.
    #[inline]
    pub fn resume(&self) {
        if let Some(panic) = self.0.take().filter(|_| !std::thread::panicking()) {
            resume_unwind(panic);
        }
    }
}

impl Slot<'_> {
    /// Whether none of its own code has to run, and no order matters, when this object ends.
    #[inline(always)]
    pub fn is_inert(self) -> bool {
        self.links().is_inert && !self.is_borrowed() && !self.is_owned_or_owner() && !self.hints(Hints::EXTRAS)
    }
}

impl Heap {
    #[inline]
    pub fn check_destructible(&self, slot: Slot<'_>) -> Result<()> {
        #[cold]
        fn refusal(slot: Slot<'_>) -> Error {
            match slot.is(Status::PERMANENT) {
                true => error!(NotAllowed, "{} belongs to the realm, and ends only with it", slot.path()),
                false => error!(NotAllowed, "only its creator can destroy {}", slot.path()),
            }
        }
        if slot.is(Status::PERMANENT) || slot.has_flag(ObjectFlags::OWNED) { Err(refusal(slot)) } else { Ok(()) }
    }

    /// Destroys a live or buried object with all inside it, for good.
    #[inline(always)]
    pub fn discard(&self, slot: Slot<'_>) {
        if slot.is_inert() && !slot.has_inner_objects() && !self.classes.of(slot).is_observed.get() {
            self.kill(slot);
            return self.free(slot);
        }
        self.discard_with_code(slot);
    }

    #[inline(never)]
    fn discard_with_code(&self, slot: Slot<'_>) {
        if slot.has_inner_objects() || slot.is_owned_or_owner() || self.is_ending() {
            return self.discard_through_queues(slot);
        }
        // It would be first in both queues, so it need not pass through them.
        self.kill(slot);
        self.while_ending(
            #[inline(always)]
            || {
                if slot.links().may_override(HookSet::ENDING) || self.classes.of(slot).is_observed.get() {
                    self.begin(slot);
                    self.begin_queued();
                }
                self.finish(slot);
            },
        );
    }

    #[inline(never)]
    fn discard_through_queues(&self, slot: Slot<'_>) {
        self.kill_tree(slot, &mut self.endings.queue.borrow_mut());
        self.while_ending(|| {});
    }

    /// Kills one object's handle and frees its name. Its inner objects must all be killed before
    /// its slot is freed.
    #[inline(always)]
    pub fn kill(&self, slot: Slot<'_>) {
        if !slot.is_dead() {
            self.classes.of(slot).count(slot, -1);
        }
        slot.kill();
        slot.set_status(Status::KILLED, true);
        self.barrier.doubt(slot);
        self.names.forget(slot);
        slot.detach();
    }

    /// Kills an object and all inside it, and queues them: inner before outer, newest first.
    #[inline(never)]
    pub fn kill_tree(&self, root: Slot<'_>, queue: &mut Condemned) {
        let mut leader = None;
        // The walk finds each successor before it yields a slot, so that slot can be detached.
        for slot in root.inner_first(Siblings::NewestFirst) {
            self.kill(slot);
            queue.to_begin.push_back(slot.handle());
            match slot.is_owned_or_owner().then(|| leader.replace(slot.index())).flatten() {
                Some(leader) => _ = self.endings.followers.borrow_mut().insert(leader, slot.handle()),
                None => queue.to_finish.push_back(slot.handle()),
            }
        }
    }

    /// Kills one of many objects that all end, outers and inner objects alike, before any is freed. Says whether
    /// it has queued the beginning of its end. If not, the caller must [tell](Self::tell) of its death.
    pub fn condemn(&self, slot: Slot<'_>, queue: &mut Condemned) -> bool {
        if slot.is_owned_or_owner() {
            let is_owned = |slot: &Slot<'_>| slot.flags().contains(ObjectFlags::OWNED);
            self.kill_tree(slot.ancestry().find(|slot| !is_owned(slot)).unwrap_or(slot), queue);
            return true;
        }
        self.kill(slot);
        let has_hooks = !slot.links().hooks.is_empty();
        if has_hooks {
            queue.to_begin.push_back(slot.handle());
        }
        queue.to_finish.push_back(slot.handle());
        has_hooks
    }

    fn killed(&self, object: Obj<Object>) -> Option<Slot<'_>> {
        self.slot_at(object.index()).filter(|slot| slot.matches(object) && slot.is_used() && slot.is(Status::KILLED))
    }

    /// Tells listeners, and runs `begin_destroy` unless a borrow puts that off. Call inside `while_ending`.
    #[inline(never)]
    pub fn begin_ending(&self, object: Obj<Object>) {
        self.killed(object).inspect(|&slot| self.begin(slot));
    }

    fn begin(&self, slot: Slot<'_>) {
        self.tell_of_death(slot);
        self.begin_destroy(slot);
    }

    #[inline]
    pub(super) fn tell_of_death(&self, slot: Slot<'_>) {
        self.death_of(slot).inspect(|death| self.tell(death));
    }

    /// `None` if nobody has to hear of it. The slot may have been freed, but not reused.
    #[inline]
    pub fn death_of(&self, slot: Slot<'_>) -> Option<Death> {
        let is_known = || !slot.is(Status::BURIED) && (!slot.is(Status::UNANNOUNCED) || slot.is(Status::RECYCLED));
        let death = || Death { object: slot.handle(), class: slot.class(), name: slot.held_name() };
        (self.classes.of(slot).is_observed.get() && is_known()).then(death)
    }

    /// Tells observers. Call inside `while_ending`.
    pub fn tell(&self, death: &Death) {
        self.catch(|| self.watch(|watcher| watcher.died(self, death)));
    }

    /// Runs the `begin_destroy` hooks, once. Call inside `while_ending`.
    #[inline(always)]
    pub fn begin_destroy(&self, slot: Slot<'_>) {
        if !slot.is(Status::BEGUN | Status::UNANNOUNCED) && !slot.is_borrowed() {
            slot.set_status(Status::BEGUN, true);
            for position in 0..slot.links().hooks.len() {
                self.catch(|| slot.begin_destroy(position));
            }
        }
    }

    /// Drops the value and frees the slot, or leaves that for later. Call inside `while_ending`.
    #[inline(never)]
    pub fn finish_ending(&self, object: Obj<Object>) {
        self.killed(object).inspect(|&slot| self.finish(slot));
    }

    #[inline(always)]
    fn finish(&self, slot: Slot<'_>) {
        if slot.is_borrowed() {
            return slot.set_hint(Hints::AWAITED, true);
        }
        if slot.links().may_override(HookSet::ENDING) && !slot.is(Status::UNANNOUNCED) && !self.is_ready(slot) {
            return self.endings.waiting.borrow_mut().push(slot.handle());
        }
        if self.gate_has(Gate::REWINDABLE) {
            self.keep_remains(slot);
        }
        self.catch(|| slot.drop_value());
        if slot.hints(Hints::EXTRAS) || slot.is_owned_or_owner() {
            self.cut_ties(slot);
        }
        self.free(slot);
    }

    #[inline(never)]
    fn is_ready(&self, slot: Slot<'_>) -> bool {
        self.begin_destroy(slot);
        let mut is_ready = true;
        if !self.endings.is_impatient.get() {
            self.catch(|| is_ready = slot.is_ready_for_finish_destroy());
            slot.links().note_run(HookSet::ENDING);
        }
        is_ready
    }

    #[inline(never)]
    fn cut_ties(&self, slot: Slot<'_>) {
        if slot.hints(Hints::EXTRAS) {
            self.burials.forget(slot);
            self.catch(|| self.watch(|watcher| watcher.freed(self, slot)));
        }
        if slot.is_owned_or_owner()
            && let Some(follower) = self.endings.followers.borrow_mut().remove(&slot.index())
        {
            self.endings.queue.borrow_mut().to_finish.push_front(follower);
        }
    }

    /// Runs users' code, and keeps the first panic for the end of `while_ending`.
    #[inline(always)]
    pub fn catch(&self, f: impl FnOnce()) {
        self.endings.first_panic.catch(f);
    }

    /// Runs users' code. Inside `while_ending`, its panic waits for the end of that.
    pub fn catch_if_ending(&self, f: impl FnOnce()) {
        if self.is_ending() { self.catch(f) } else { f() }
    }

    #[inline]
    pub fn is_ending(&self) -> bool {
        self.endings.is_active.get()
    }

    /// Runs `f`, ends all that is queued, and then passes on the first panic in any of it. Inside
    /// another `while_ending` it only runs `f`, and leaves the rest to that one.
    #[inline]
    pub fn while_ending<R>(&self, f: impl FnOnce() -> R) -> R {
        if self.endings.is_active.replace(true) {
            return f();
        }
        let result = {
            let _done = OnExit(|| self.endings.is_active.set(false));
            let result = f();
            if !self.endings.queue.borrow().is_empty() {
                self.end_queued();
            }
            result
        };
        self.endings.first_panic.resume();
        result
    }

    /// Ends what users' code has destroyed meanwhile. Call inside `while_ending`.
    #[inline(never)]
    pub fn end_queued(&self) {
        loop {
            self.begin_queued();
            let Some(object) = self.endings.queue.borrow_mut().to_finish.pop_front() else { return };
            self.finish_ending(object);
        }
    }

    fn begin_queued(&self) {
        loop {
            let Some(object) = self.endings.queue.borrow_mut().to_begin.pop_front() else { return };
            self.begin_ending(object);
        }
    }

    /// Ends an object that was destroyed while it was borrowed, and no longer is.
    pub(super) fn finish_after_borrow(&self, slot: Slot<'_>) {
        self.while_ending(|| self.endings.queue.borrow_mut().to_finish.push_back(slot.handle()));
    }

    /// Asks again each object that was not ready, and ends those that now are.
    pub fn poll_waiting(&self) {
        if !self.endings.waiting.borrow().is_empty() {
            self.while_ending(|| {
                self.endings.queue.borrow_mut().to_finish.extend(self.endings.waiting.borrow_mut().drain(..))
            });
        }
    }

    /// How many destroyed objects are not ready to be dropped.
    pub fn waiting_count(&self) -> usize {
        self.endings.waiting.borrow().len()
    }
}
