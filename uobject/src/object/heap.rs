//! All that a realm holds.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};

use super::counts::Counts;
use super::defer::Deferred;
use super::destroy::Reaper;
use super::extras::Extras;
use super::iterate::Visits;
use super::listeners::Listeners;
use super::locals::Locals;
use super::naming::Names;
use super::pools::Pools;
use super::record::Sites;
use super::stock::Stocks;
use super::table::{Lock, OpenBorrows, Slabs};
use super::{Hints, Slot, burial};
use crate::class::Class;
use crate::handle::{Obj, Object};
use crate::reflect::Value;

bitflags::bitflags! {
    /// The reasons for which a fast path may have more to do.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Gate: u8 {
        /// A collection is marking, and must hear of changes.
        const MARKING = 1;
        /// Marking has ended. What is unmarked is dead, though its slot may not show it yet.
        const CONDEMNING = 2;
        /// Someone listens for `AboutToChange`.
        const WATCHING = 4;
        /// Someone listens for other events.
        const LISTENING = 8;
        /// Work waits for the last borrow to end.
        const DEFERRED = 16;
        /// A loop over objects is running.
        const VISITING = 32;
        /// The realm has been torn down so often that it takes no more objects.
        const CLOSED = 64;
    }
}

/// Applies config to the value of an object that is being built, before its `post_init`.
pub(crate) type Configure = fn(Obj<Object>, &'static Class, &mut dyn Value);

/// May move inner objects out of a counted object that is about to take them along.
pub(crate) type BeforeLastRelease = fn(Obj<Object>);

/// A realm's state. Having a `&Heap` means holding the realm's lock.
#[repr(C)]
pub(crate) struct Heap {
    gate: Cell<Gate>,
    pub(super) lock: Lock,
    pub borrows: OpenBorrows,
    /// The first index of each chunk that it owns, in the order in which it took them.
    pub chunks: RefCell<Vec<u32>>,
    pub stocks: Stocks,
    pub(super) slabs: RefCell<Slabs>,
    pub(super) names: Names,
    pub(super) extras: Extras,
    pub(super) visits: Visits,
    pub(super) listeners: Listeners,
    pub(super) deferred: Deferred,
    pub(super) reaper: Reaper,
    pub(super) counts: Counts,
    pub(super) pools: Pools,
    pub(super) locals: Locals,
    pub(super) sites: Sites,
    pub(super) keeper: RefCell<Option<burial::Keeper>>,
    pub(super) transient_package: Cell<Obj<Object>>,
    /// For each class default object.
    pub configure_default: Cell<Option<Configure>>,
    /// For each other object that is given a name.
    pub configure_named: Cell<Option<Configure>>,
    pub before_last_release: Cell<Option<BeforeLastRelease>>,
    /// A buffer that saves an allocation for each copy from a template.
    pub scratch: Cell<Vec<Obj<Object>>>,
    /// The number of the collection that is running, or of the last one.
    pub cycle: Cell<u32>,
    /// Marked slots that the collector must scan again.
    pub touched: RefCell<Vec<u32>>,
    /// Objects that the library holds for the length of a call.
    pub pinned: RefCell<Vec<Obj<Object>>>,
    /// How many constructors are running inside one another.
    pub building: Cell<u32>,
}

impl Heap {
    pub(super) fn new(lock: Lock) -> Heap {
        Heap {
            gate: Cell::default(),
            lock,
            borrows: OpenBorrows::default(),
            chunks: RefCell::default(),
            stocks: Stocks::default(),
            slabs: RefCell::default(),
            names: Names::default(),
            extras: Extras::default(),
            visits: Visits::default(),
            listeners: Listeners::default(),
            deferred: Deferred::default(),
            reaper: Reaper::default(),
            counts: Counts::default(),
            pools: Pools::default(),
            locals: Locals::default(),
            sites: Sites::default(),
            keeper: RefCell::default(),
            transient_package: Cell::default(),
            configure_default: Cell::default(),
            configure_named: Cell::default(),
            before_last_release: Cell::default(),
            scratch: Cell::default(),
            cycle: Cell::default(),
            touched: RefCell::default(),
            pinned: RefCell::default(),
            building: Cell::default(),
        }
    }

    #[inline]
    pub fn gate_has(&self, any_of: Gate) -> bool {
        self.gate.get().intersects(any_of)
    }

    #[inline]
    pub fn set_gate(&self, bits: Gate, on: bool) {
        self.gate.update(|gate| if on { gate | bits } else { gate - bits });
    }

    #[inline]
    pub fn is_off_game_thread(&self) -> bool {
        self.lock.is_off_game_thread()
    }

    /// The slot at an index that the table itself has stored.
    #[inline(always)]
    pub fn slot(&self, index: u32) -> Slot<'_> {
        self.slot_at(index).expect("the table stores only its own indices")
    }

    /// The slot of a live object.
    #[inline(always)]
    pub fn find(&self, object: Obj<Object>) -> Option<Slot<'_>> {
        self.slot_at(object.index()).filter(|slot| slot.matches(object) && self.is_alive(*slot))
    }

    #[inline(always)]
    pub fn is_alive(&self, slot: Slot<'_>) -> bool {
        !(slot.is_dead() || self.is_condemned(slot))
    }

    #[inline]
    fn is_condemned(&self, slot: Slot<'_>) -> bool {
        self.gate_has(Gate::CONDEMNING) && self.awaits_verdict(slot) && !slot.is_marked()
    }

    #[inline]
    fn awaits_verdict(&self, slot: Slot<'_>) -> bool {
        slot.chunk().swept_in.get() != self.cycle.get()
    }

    /// Every slot in use, in the order of the realm's chunks. No user code may run between items.
    pub fn used_slots(&self) -> impl Iterator<Item = Slot<'_>> {
        (0..).map_while(|position| self.chunk_at(position)).flat_map(|chunk| chunk.used_slots())
    }

    /// The chunk that the realm took as its `position`th.
    pub fn chunk_at(&self, position: usize) -> Option<&super::Chunk> {
        let first_index = *self.chunks.borrow().get(position)?;
        self.chunk(first_index)
    }

    /// The barrier for a change to what an object refers to.
    #[inline]
    pub fn touch(&self, slot: Slot<'_>) {
        if self.gate_has(Gate::MARKING) && slot.is_marked() {
            self.scan_again(slot);
        }
    }

    /// The barrier for an object that is new or has become a root: it survives this collection.
    #[inline]
    pub fn spare(&self, slot: Slot<'_>) {
        if self.gate_has(Gate::MARKING | Gate::CONDEMNING) && self.awaits_verdict(slot) && !slot.is_marked() {
            slot.mark();
            self.touch(slot);
        }
    }

    #[inline(never)]
    fn scan_again(&self, slot: Slot<'_>) {
        if !slot.hints(Hints::TOUCHED) {
            slot.set_hint(Hints::TOUCHED, true);
            self.touched.borrow_mut().push(slot.index());
        }
    }

    /// Tells the collector that an object has become a root.
    #[inline]
    pub fn note_root(&self, slot: Slot<'_>) {
        slot.chunk().roots.set(slot.index());
        if self.gate_has(Gate::MARKING) {
            self.spare(slot);
        }
    }

    /// Keeps an object from being collected while `f` runs.
    pub fn pin<R>(&self, object: Obj<Object>, f: impl FnOnce() -> R) -> R {
        self.pin_all(&[object], f)
    }

    pub fn pin_all<R>(&self, objects: &[Obj<Object>], f: impl FnOnce() -> R) -> R {
        let before = self.pinned.borrow().len();
        self.pinned.borrow_mut().extend(objects);
        let _unpin = OnExit(|| self.pinned.borrow_mut().truncate(before));
        f()
    }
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
