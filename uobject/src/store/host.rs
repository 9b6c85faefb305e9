//! A realm's slots and lock, and what they ask of the rest of the realm.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::Arc;

use super::lock::Lock;
use super::memory::Slabs;
use super::seat::OpenBorrows;
use super::{Chunk, Mailbox, Slot, Visit};
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};

bitflags::bitflags! {
    /// The reasons, common to a whole realm, for which a fast path may have more to do.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Gate: u8 {
        /// A collection is marking, and must hear of changes.
        const MARKING = 1;
        /// Marking has ended. What is unmarked is dead, though its slot may not show it yet.
        const CONDEMNING = 2;
        /// Changes have a cause other than a plain write, and a journal may want them.
        const RECORDING = 4;
        /// A checkpoint needs what slots and values were before they change.
        const REWINDABLE = 128;
        /// Work waits for the last borrow to end.
        const DEFERRED = 16;
        /// A loop over objects is running.
        const VISITING = 32;
        /// The realm has been torn down so often that it takes no more objects.
        const CLOSED = 64;
    }
}

/// The state of a realm that is built around a [`Store`]. Nothing unsafe trusts its methods.
///
/// # Safety
/// Only one type may implement this. It must be `repr(C)`, begin with the store that `around` is
/// given, and hold nothing that is tied to a thread.
pub(crate) unsafe trait Host: 'static {
    fn around(store: Store) -> Self
    where
        Self: Sized;

    /// A thread has entered the realm from outside.
    fn entered(&self);
    /// Does all that must come before a borrow, or says why the handle is of no use.
    fn prepare_borrow(&self, object: Obj<Object>, is_mutable: bool) -> Result<()>;
    /// The same for a writer that has stepped aside, and goes on.
    fn resume_write(&self, object: Obj<Object>) -> Result<()>;
    /// The same for a loop. Says whether the slot is to be visited.
    fn prepare_visit(&self, slot: Slot<'_>, visit: Visit, is_mutable: bool) -> Result<bool>;
    fn borrow_conflict(&self, slot: Slot<'_>) -> Error;
    /// A borrow has ended whose slot is `AWAITED`, or while work is `DEFERRED`.
    fn borrow_ended(&self, slot: Slot<'_>);
    /// A slot has become `AWAITED` during an unlisted borrow, which has ended. No users' code may run yet.
    fn unlisted_borrow_ended(&self, slot: Slot<'_>);
    /// While the realm is `REWINDABLE`, a slot's record or its value is about to change.
    fn will_reshape(&self, slot: Slot<'_>);
    fn will_overwrite(&self, slot: Slot<'_>);
    fn tear_down(&self);
}

/// The chunks of one realm. Having a `&Store` means holding the realm's lock.
#[repr(C)]
pub(crate) struct Store {
    gate: Cell<Gate>,
    pub(super) lock: Lock,
    pub borrows: OpenBorrows,
    /// The number of the collection that is running, or of the last one.
    pub cycle: Cell<u32>,
    /// What this is the start of. It is set before any other thread or any users' code can see it.
    pub(super) host: Cell<Option<NonNull<dyn Host>>>,
    /// The first index of each chunk, in the order in which they were taken.
    pub(super) chunks: RefCell<Vec<u32>>,
    /// How many of the last of those count as not taken, since a checkpoint from before that has been restored.
    pub(super) untaken: Cell<usize>,
    pub ended: super::shape::Ended,
    pub(super) slabs: RefCell<Slabs>,
    pub mailbox: Arc<Mailbox>,
}

impl Store {
    pub(super) fn new(lock: Lock) -> Store {
        let (gate, borrows, cycle, host, chunks, slabs, mailbox) = Default::default();
        Store {
            gate,
            lock,
            borrows,
            cycle,
            host,
            chunks,
            untaken: Cell::new(0),
            ended: Default::default(),
            slabs,
            mailbox,
        }
    }

    #[inline]
    pub(super) fn host_pointer(&self) -> NonNull<dyn Host> {
        self.host.get().expect("a store is in its host")
    }

    #[inline]
    pub(super) fn host(&self) -> &dyn Host {
        // SAFETY: the host holds this store, so it lives as long, under the same lock.
        unsafe { self.host_pointer().as_ref() }
    }

    #[inline]
    pub fn gate_has(&self, any_of: Gate) -> bool {
        self.gate.get().intersects(any_of)
    }

    #[inline]
    pub fn set_gate(&self, bits: Gate, on: bool) {
        self.gate.update(|gate| if on { gate | bits } else { gate - bits });
    }

    /// The slot at an index that the library itself has stored.
    #[inline(always)]
    pub fn slot(&self, index: u32) -> Slot<'_> {
        self.slot_at(index).expect("a realm stores only its own indices")
    }

    /// The slot of a live object.
    #[inline(always)]
    pub fn find(&self, object: Obj<Object>) -> Option<Slot<'_>> {
        self.slot_at(object.index()).filter(|&slot| slot.matches(object) && self.shows_alive(slot))
    }

    /// The same, but it also finds an object that a collection has condemned and has yet to sweep.
    #[inline(always)]
    pub fn find_unless_dead(&self, object: Obj<Object>) -> Option<Slot<'_>> {
        self.slot_at(object.index()).filter(|&slot| slot.matches(object) && !slot.is_dead())
    }

    /// The slot of an object that is alive, or buried so that it may be again.
    pub fn find_even_buried(&self, object: Obj<Object>) -> Option<Slot<'_>> {
        self.slot_at(object.index()).filter(|slot| slot.matches(object) && (slot.is_alive() || slot.is_buried()))
    }

    #[inline(always)]
    pub(super) fn shows_alive(&self, slot: Slot<'_>) -> bool {
        #[cold]
        #[inline(never)]
        fn is_condemned(store: &Store, slot: Slot<'_>) -> bool {
            store.awaits_verdict(slot) && !slot.is_marked()
        }
        !(slot.is_dead() || (self.gate_has(Gate::CONDEMNING) && is_condemned(self, slot)))
    }

    /// Whether the running collection has yet to sweep the slot.
    #[inline]
    pub fn awaits_verdict(&self, slot: Slot<'_>) -> bool {
        slot.chunk().swept_in.get() != self.cycle.get()
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.borrow().len() - self.untaken.get()
    }

    /// Makes the later chunks, which have no slab, the next to be taken.
    pub fn keep_first_chunks(&self, count: usize) {
        self.untaken.set(self.chunks.borrow().len() - count);
    }

    /// The chunk that the realm took as its `position`th.
    pub fn chunk_at(&self, position: usize) -> Option<&Chunk> {
        let first_index = *self.chunks.borrow().get(position)?;
        self.chunk(first_index)
    }

    /// Every slot in use, in the order of the realm's chunks. No user code may run between items.
    pub fn used_slots(&self) -> impl Iterator<Item = Slot<'_>> {
        (0..).map_while(|position| self.chunk_at(position)).flat_map(|chunk| chunk.used_slots())
    }
}
