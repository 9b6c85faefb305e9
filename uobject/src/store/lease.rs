//! What a guard hands to a method: its value, and the right to let others borrow that for a while.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::NonNull;

use super::Slot;
use super::slot::{LENT, READERS, WRITER};
use crate::class::Links;
use crate::handle::{Obj, Object};

/// The object of a guard that is borrowed for `'g`.
pub(crate) struct Lease<'g> {
    pub(super) value: NonNull<u8>,
    pub(super) slot: Slot<'g>,
}

impl Lease<'_> {
    #[inline(always)]
    pub fn value(&self) -> NonNull<u8> {
        self.value
    }

    #[inline(always)]
    pub fn links(&self) -> &'static Links {
        self.slot.links()
    }

    #[inline]
    pub fn handle(&self) -> Obj<Object> {
        self.slot.handle()
    }

    /// Lets `f` borrow the object. To all else it stays borrowed, so its value is neither dropped nor moved.
    ///
    /// # Safety
    /// The guard must be an exclusive one, and no reference to its value may exist.
    pub unsafe fn lend<R>(&mut self, f: impl FnOnce() -> R) -> R {
        self.step_aside(0, f)
    }

    /// Lets `f` read the object, also if the guard is an exclusive one.
    ///
    /// # Safety
    /// Nothing may write through the guard meanwhile, and no mutable reference to its value may exist.
    pub unsafe fn share<R>(&self, f: impl FnOnce() -> R) -> R {
        if self.slot.is_borrowed_mutably() { self.step_aside(1, f) } else { f() }
    }

    /// Exchanges the guard's exclusive claim for so many shared ones while `f` runs.
    fn step_aside<R>(&self, readers: u32, f: impl FnOnce() -> R) -> R {
        self.slot.store().settle();
        let state = self.slot.state();
        let was_lent = state.bits.get() & LENT;
        state.bits.update(|bits| (bits - WRITER + readers) | LENT);
        let outcome = catch_unwind(AssertUnwindSafe(f));
        // `f` may have saved, collected or ended a transaction, so what follows is a new change to all of those.
        let resumed = catch_unwind(AssertUnwindSafe(|| drop(self.slot.store().host().resume_write(self.handle()))));
        if state.bits.get() & (READERS | WRITER) != readers {
            // The lender's guard outlives a panic, and would share the value with the one that was kept.
            _ = writeln!(std::io::stderr(), "a guard of a lent {} was forgotten or kept", self.slot.class());
            std::process::abort();
        }
        state.bits.update(|bits| (bits - readers) & !LENT | was_lent);
        state.claim(WRITER);
        resumed.and(outcome).unwrap_or_else(|panic| resume_unwind(panic))
    }
}
