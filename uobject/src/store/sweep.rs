//! How a loop borrows objects without touching their slots.
//!
//! While the body calls nothing of the library, nobody can ask who has borrowed what. So a sweep only notes which
//! objects the body has, and bars the ways in: the thread has no entered realm, and the chunk seems to be another
//! realm's. The first call that meets either *disturbs* the sweep, which then records the borrows after all, and goes
//! through the rest of that chunk object by object. A plain borrow in another chunk meets neither.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::NonNull;

use super::bitmap::Bitmap;
use super::borrow::{end_claim, has_plain_end};
use super::seat::BorrowId;
use super::slot::{DEAD, WRITER};
use super::thread::thread;
use super::visit::Chunks;
use super::{CHUNK_SLOTS, Chunk, Gate, Hints, Reader, Slot, Store, Visit, Writer};
use crate::class::Class;
use crate::error::Result;

/// The states in which a loop passes over an object.
pub(super) const INVISIBLE: u32 = DEAD | Hints::HIDDEN.union(Hints::CONSTRUCTING).bits();

/// Neighbours in one chunk, each with a value.
pub(super) struct Run<'h> {
    pub chunk: &'h Chunk,
    pub class: &'static Class,
    pub offsets: Range<usize>,
}

impl Run<'_> {
    #[inline(always)]
    pub fn first_value(&self) -> NonNull<u8> {
        // SAFETY: a slot with a value lies within its chunk's slab.
        unsafe { NonNull::new_unchecked(self.chunk.address(self.offsets.start)) }
    }
}

/// What a loop asks of each object.
#[derive(Clone, Copy)]
pub(super) struct Access {
    claim: u32,
    pub blocked_by: u32,
    /// The states and gates in which an object needs more than to be handed to the body.
    unusual: u32,
    slow_gates: Gate,
}

impl Access {
    #[inline]
    pub fn new(is_mutable: bool) -> Access {
        let (claim, blocked_by, slow, slow_gates) = match is_mutable {
            true => (WRITER, Writer::BLOCKED_BY, Writer::SLOW_STATES | Hints::SELFLESS.bits(), Writer::SLOW_GATES),
            false => (1, Reader::BLOCKED_BY, Reader::SLOW_STATES, Reader::SLOW_GATES),
        };
        Access { claim, blocked_by, unusual: slow | INVISIBLE | Hints::NEWBORN.bits(), slow_gates }
    }

    #[inline]
    pub fn is_usual(self, slot: Slot<'_>) -> bool {
        !slot.has_any(self.unusual) && !slot.store().gate_has(self.slow_gates)
    }

    /// The slots of a chunk that are usual just now.
    #[inline]
    pub fn usual_in(self, store: &Store, chunk: &Chunk) -> Bitmap {
        if store.gate_has(self.slow_gates) { Bitmap::default() } else { chunk.used_without(store, self.unusual) }
    }

    /// Does what must come before an unusual object's turn, and says whether it has one. If so, it can be borrowed.
    #[cold]
    pub fn prepare(self, slot: Slot<'_>, visit: Visit) -> Result<bool> {
        let host = slot.store().host();
        let is_visited = host.prepare_visit(slot, visit, self.claim == WRITER)?;
        if is_visited && slot.has_any(self.blocked_by) { Err(host.borrow_conflict(slot)) } else { Ok(is_visited) }
    }
}

pub(super) struct Sweep<'h> {
    /// The offset of the first object that the body has, and how many it has.
    pub first_lent: Cell<usize>,
    pub lent: Cell<usize>,
    /// The body must get no further object of this run.
    pub is_disturbed: Cell<bool>,
    store: &'h Store,
    visit: Visit,
    access: Access,
    includes: fn(&'static Class) -> bool,
    chunk: Cell<Option<(&'h Chunk, &'static Class)>>,
    /// The chunk's slots that were in use when its turn came, and the offset from which they await theirs.
    used: Bitmap,
    next: Cell<usize>,
    /// Those that may be lent unrecorded. It is cleared once anything may have changed.
    usual: Bitmap,
    /// While the ways are barred, the realm that the thread had entered.
    barred: Cell<Option<Option<NonNull<Store>>>>,
    /// The borrows that are recorded: that of `first_lent`, and those of the rest of a slice.
    id: Cell<Option<BorrowId>>,
    others: Cell<Vec<Recorded<'h>>>,
}

struct Recorded<'h>(Slot<'h>, u32, BorrowId);

impl Drop for Recorded<'_> {
    fn drop(&mut self) {
        // SAFETY: the sweep has made this claim and opened this id, and ends them only here.
        unsafe { end_claim(self.0.store().borrows.seat().into(), self.0, self.1, self.2) }
    }
}

impl<'h> Sweep<'h> {
    pub fn new(store: &'h Store, visit: Visit, is_mutable: bool, includes: fn(&'static Class) -> bool) -> Self {
        let (first_lent, is_disturbed, chunk, used, next, usual, barred, id, others) = Default::default();
        let (lent, access) = (Cell::new(1), Access::new(is_mutable));
        Sweep {
            first_lent,
            lent,
            is_disturbed,
            store,
            visit,
            access,
            includes,
            chunk,
            used,
            next,
            usual,
            barred,
            id,
            others,
        }
    }

    /// The next objects for the body. Before it gets any, `first_lent` and `lent` must name them.
    ///
    /// # Safety
    /// From now on the sweep must not move, and must be dropped before the caller's caller goes on.
    #[inline(always)]
    pub unsafe fn next_run(&self, chunks: Chunks<'_>) -> Result<Option<Run<'h>>> {
        let start = match self.step() {
            Some(start) => Some(start),
            None => self.find_run(chunks)?,
        };
        let run = |(start, (chunk, class))| Run { chunk, class, offsets: start..self.next.get() };
        Ok(start.zip(self.chunk.get()).map(run))
    }

    /// Moves a recorded borrow on to the next object, if neither has more to it.
    fn step(&self) -> Option<usize> {
        let (id, (chunk, _)) = (self.id.get()?, self.chunk.get()?);
        let start = self.used.first_set_from(self.next.get())?;
        let (old, new) = (chunk.slot(self.first_lent.get() as u32), chunk.slot(start as u32));
        if self.lent.get() != 1 || !has_plain_end(old) || !self.access.is_usual(new) {
            return None;
        }
        self.store.borrows.seat().index_of(id)?.set(new.index());
        old.state().bits.update(|bits| bits - self.access.claim);
        new.state().claim(self.access.claim);
        self.first_lent.set(start);
        self.next.set(start + 1);
        Some(start)
    }

    /// Gives where the run starts. It ends at `next`.
    fn find_run(&self, chunks: Chunks<'_>) -> Result<Option<usize>> {
        self.end_borrows();
        loop {
            let (Some((chunk, _)), Some(start)) = (self.chunk.get(), self.used.first_set_from(self.next.get())) else {
                self.leave_chunk();
                let Some(first_index) = chunks.next() else { return Ok(None) };
                self.enter_chunk(first_index);
                continue;
            };
            self.first_lent.set(start);
            if self.usual.get(start as u32) {
                self.next.set(self.usual.first_unset_from(start).unwrap_or(CHUNK_SLOTS));
                self.bar(chunk);
                return Ok(Some(start));
            }
            self.next.set(start + 1);
            let slot = chunk.slot(start as u32);
            if slot.has_any(INVISIBLE) {
                continue;
            }
            self.unbar();
            self.usual.clear();
            if self.access.is_usual(slot) || self.access.prepare(slot, self.visit)? {
                self.id.set(Some(self.record(slot)));
                return Ok(Some(start));
            }
        }
    }

    fn enter_chunk(&self, first_index: u32) {
        let Some(chunk) = self.store.chunk(first_index) else { return };
        let Some(class) = chunk.links().map(|links| links.class).filter(|&class| (self.includes)(class)) else {
            return;
        };
        chunk.visitors.update(|visitors| visitors + 1);
        self.chunk.set(Some((chunk, class)));
        self.used.copy_from(&chunk.used);
        self.usual.copy_from(&self.access.usual_in(self.store, chunk));
        self.next.set(0);
    }

    fn leave_chunk(&self) {
        self.unbar();
        self.chunk.take().inspect(|(chunk, _)| chunk.visitors.update(|visitors| visitors - 1));
    }

    fn bar(&self, chunk: &Chunk) {
        self.is_disturbed.set(false);
        if self.barred.get().is_none() {
            let thread = thread();
            thread.settle();
            self.barred.set(Some(thread.entered.take()));
            thread.sweep.set(Some(NonNull::from(self).cast()));
            chunk.set_swept(true);
        }
    }

    fn unbar(&self) {
        if let (Some(entered), Some((chunk, _))) = (self.barred.take(), self.chunk.get()) {
            chunk.set_swept(false);
            thread().sweep.set(None);
            thread().entered.set(entered);
        }
    }

    fn record(&self, slot: Slot<'_>) -> BorrowId {
        let id = self.store.borrows.seat().open(slot.index(), self.visit.at);
        slot.state().claim(self.access.claim);
        id
    }

    /// Records the borrows that the body has.
    #[cold]
    #[inline(never)]
    pub fn disturb(&self) {
        self.unbar();
        self.usual.clear();
        self.is_disturbed.set(true);
        let Some((chunk, _)) = self.chunk.get() else { return };
        let (first, end) = (self.first_lent.get() as u32, self.first_lent.get() + self.lent.get());
        self.next.set(end);
        self.id.set(Some(self.record(chunk.slot(first))));
        let others = (first + 1..end as u32).map(|offset| chunk.slot(offset));
        self.others.set(others.map(|slot| Recorded(slot, self.access.claim, self.record(slot))).collect());
    }

    /// It may run users' code, such as deferred jobs.
    #[inline]
    fn end_borrows(&self) {
        if let (Some(id), Some((chunk, _))) = (self.id.take(), self.chunk.get()) {
            let _others = self.others.take();
            drop(Recorded(chunk.slot(self.first_lent.get() as u32), self.access.claim, id));
        }
    }
}

impl Drop for Sweep<'_> {
    fn drop(&mut self) {
        struct Leave<'a, 'h>(&'a Sweep<'h>);
        impl Drop for Leave<'_, '_> {
            fn drop(&mut self) {
                self.0.leave_chunk();
            }
        }
        let leave = Leave(self);
        leave.0.end_borrows();
    }
}
