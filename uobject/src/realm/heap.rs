//! The parts of a realm, and how they reach the layer above.

use std::cell::Cell;
use std::ops::Deref;

use super::absent::Absent;
use super::autorelease::Autorelease;
use super::barrier::Barrier;
use super::burial::Burials;
use super::counts::Counts;
use super::defer::Deferred;
use super::ending::{Death, Endings};
use super::iterate::Visits;
use super::locals::Locals;
use super::naming::Names;
use super::past::Past;
use super::storage::Classes;
use super::{ClassStorage, Hints, Slot, Status};
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::store::{Host, Store, Visit, with_host};

/// A realm's state. Having a `&Heap` means holding the realm's lock.
#[repr(C)]
pub(crate) struct Heap {
    store: Store,
    pub classes: Classes,
    pub names: Names,
    pub barrier: Barrier,
    pub burials: Burials,
    pub absent: Absent,
    pub past: Past,
    pub(super) visits: Visits,
    pub(super) deferred: Deferred,
    pub(super) endings: Endings,
    pub(super) counts: Counts,
    pub(super) autorelease: Autorelease,
    pub(super) locals: Locals,
    /// Dead until something has needed it.
    pub transient_package: Cell<Obj<Object>>,
    /// How many constructors, hooks and listeners are running inside one another.
    pub nesting: Cell<u32>,
    pub watcher: Cell<Option<&'static dyn Watcher>>,
}

/// What the module `change` must hear of, though it starts down here. Without one, nobody is interested.
pub(crate) trait Watcher: Sync {
    /// The realm uses a class for the first time.
    fn class_added(&self, heap: &Heap, storage: &ClassStorage);
    /// An object that is `ARMED`, or any while the realm is `RECORDING`, is about to be mutably borrowed.
    fn will_write(&self, heap: &Heap, slot: Slot<'_>) -> Result<()>;
    /// A loop is about to borrow objects mutably while the realm is `RECORDING`.
    fn will_loop(&self, heap: &Heap);
    /// The last borrow of an `AWAITED` object has ended.
    fn borrow_ended(&self, heap: &Heap, slot: Slot<'_>);
    /// A counted object has lost its last count, and is to be destroyed.
    fn released(&self, heap: &Heap, slot: Slot<'_>);
    /// An object of an observed class has died for good.
    fn died(&self, heap: &Heap, death: &Death);
    /// What the side tables refer to for an object that has `EXTRAS`.
    fn ties(&self, heap: &Heap, slot: Slot<'_>, found: &mut dyn FnMut(Tie, Obj<Object>));
    /// The slot of such an object is about to be freed.
    fn freed(&self, heap: &Heap, slot: Slot<'_>);
    /// The realm is being torn down.
    fn close(&self, heap: &Heap);
}

/// A reference that is in no property.
#[derive(Clone, Copy)]
pub(crate) enum Tie {
    Outer,
    Archetype,
    Owned,
}

impl Deref for Heap {
    type Target = Store;

    #[inline(always)]
    fn deref(&self) -> &Store {
        &self.store
    }
}

#[allow(unsafe_code, reason = "vouches for the layout of `Heap`")]
// SAFETY: this is the only host. It is `repr(C)` and begins with its store. Its values and closures are `Send`, and its
// `Rc`s are cloned only for the length of a call.
unsafe impl Host for Heap {
    fn around(store: Store) -> Heap {
        Heap {
            store,
            classes: Classes::default(),
            names: Names::default(),
            barrier: Barrier::default(),
            burials: Burials::default(),
            absent: Absent::default(),
            past: Past::default(),
            visits: Visits::default(),
            deferred: Deferred::default(),
            endings: Endings::default(),
            counts: Counts::default(),
            autorelease: Autorelease::default(),
            locals: Locals::default(),
            transient_package: Cell::default(),
            nesting: Cell::default(),
            watcher: Cell::default(),
        }
    }

    fn entered(&self) {
        self.deliver_mail();
        self.past.tidy.get().inspect(|tidy| tidy(self, false));
    }

    fn prepare_borrow(&self, object: Obj<Object>, is_mutable: bool) -> Result<()> {
        if is_mutable { self.prepare_write(object) } else { self.resolve(object).map(drop) }
    }

    fn resume_write(&self, object: Obj<Object>) -> Result<()> {
        self.announce_write(self.resolve(object)?)
    }

    fn prepare_visit(&self, slot: Slot<'_>, visit: Visit, is_mutable: bool) -> Result<bool> {
        let object = slot.handle();
        match self.visits.includes(slot, visit) {
            // A listener may destroy it, which is no error of the loop's.
            true if is_mutable => self
                .prepare_write(object)
                .map(|()| true)
                .or_else(|error| self.find(object).map_or(Ok(false), |_| Err(error))),
            is_visited => Ok(is_visited),
        }
    }

    fn borrow_conflict(&self, slot: Slot<'_>) -> Error {
        slot.borrow_conflict()
    }

    fn borrow_ended(&self, slot: Slot<'_>) {
        if slot.hints(Hints::AWAITED) && !slot.is_borrowed() {
            slot.set_hint(Hints::AWAITED, false);
            match slot.is(Status::KILLED) {
                true => self.finish_after_borrow(slot),
                false => self.watch(|watcher| watcher.borrow_ended(self, slot)),
            }
        }
        self.deferred.run(self);
    }

    #[cold]
    fn unlisted_borrow_ended(&self, slot: Slot<'_>) {
        let object = slot.handle();
        self.deferred.push(self, move || {
            with_heap(|heap| {
                let slot = heap.slot_at(object.index()).filter(|slot| slot.matches(object) && slot.is_used());
                slot.into_iter().for_each(|slot| heap.borrow_ended(slot));
            });
        });
    }

    fn will_reshape(&self, slot: Slot<'_>) {
        self.keep_shape(slot);
    }

    fn will_overwrite(&self, slot: Slot<'_>) {
        self.keep_properties(slot);
    }

    fn tear_down(&self) {
        super::teardown::tear_down(self);
    }
}

/// Has the compiler check what `Host` asks of each field. The store and the `Rc`s of the locals are the two exceptions.
const _: fn(&Heap) = |heap| {
    macro_rules! all_send {
        ($($field:ident)*) => {
            let Heap { store: _, locals: _, $($field),* } = heap;
            let _: &[&dyn Send] = &[$($field),*];
        };
    }
    all_send!(classes names barrier burials absent past visits deferred endings counts autorelease transient_package nesting watcher);
};

impl Heap {
    #[inline]
    pub(super) fn watch(&self, tell: impl FnOnce(&dyn Watcher)) {
        if let Some(watcher) = self.watcher.get() {
            tell(watcher)
        }
    }
}

/// Runs `f` with the current realm's heap, locked.
#[inline(always)]
pub(crate) fn with_heap<R>(f: impl FnOnce(&Heap) -> R) -> R {
    with_host(f)
}

/// Runs a closure when a scope ends, also by a panic.
pub(crate) struct OnExit<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnExit<F> {
    #[inline]
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Runs a step of tidying up that must not keep the next from running, nor abort a thread that is
/// unwinding. The panic hook has reported a panic of users' code in it.
pub(crate) fn ignoring_panic(f: impl FnOnce()) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f));
}
