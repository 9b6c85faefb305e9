//! Each thread's way to its current realm, and the two kinds of loop that bar it for a while.

use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};

use super::Store;
use super::seat::{NO_SEAT, Seat};
use super::sweep::Sweep;

pub(super) struct Thread {
    /// The host of the entered realm, whose lock this thread holds. None means the global one, or a barred way.
    pub entered: Cell<Option<NonNull<Store>>>,
    /// Where a borrow in the current realm can be listed without locking anything. It outlives its time here.
    pub seat: Cell<*const Seat>,
    /// Its seat in the global realm, if that has ever been reserved for it.
    pub reserved: Cell<Option<&'static Seat>>,
    /// A loop whose body is running, and has not yet had its borrows recorded.
    pub sweep: Cell<Option<NonNull<Sweep<'static>>>>,
    /// The address of the store in whose parallel loop it takes part, or 0.
    pub sealed: Cell<usize>,
    pub mutexes: Cell<u32>,
    id: Cell<u64>,
}

thread_local! {
    // It has no destructor, so it works inside the destructors of other thread-locals.
    static THREAD: Thread = const {
        Thread {
            entered: Cell::new(None),
            seat: Cell::new(&raw const NO_SEAT),
            reserved: Cell::new(None),
            sweep: Cell::new(None),
            sealed: Cell::new(0),
            mutexes: Cell::new(0),
            id: Cell::new(0),
        }
    };
}

#[inline(always)]
pub(super) fn thread() -> &'static Thread {
    // SAFETY: it is never dropped, and lasts as long as the thread, which a reference to its cells cannot leave.
    unsafe { &*THREAD.with(ptr::from_ref) }
}

/// Never 0, and never used again, even after a thread ends with a forgotten guard.
#[inline]
pub(crate) fn thread_id() -> u64 {
    static NEXT_THREAD: AtomicU64 = AtomicU64::new(1);
    let id = &thread().id;
    if id.get() == 0 {
        id.set(NEXT_THREAD.fetch_add(1, Ordering::Relaxed));
    }
    id.get()
}

#[cold]
pub(super) fn refuse_sealed() -> ! {
    panic!(
        "the body of a parallel loop can use only the value that it is given; read what it needs before the loop, \
         and act on other objects after it"
    )
}

impl Thread {
    /// Records the borrows of a loop whose body has called the library. It must come before all else in such a call.
    #[inline(always)]
    pub fn settle(&self) {
        if let Some(sweep) = self.sweep.get() {
            // SAFETY: a sweep takes itself out of here before it is dropped, and does not move meanwhile.
            unsafe { sweep.as_ref() }.disturb();
        }
    }

    /// The entered realm, for a call that has found none at first sight.
    #[inline(always)]
    pub fn entered_after_all(&self) -> Option<NonNull<Store>> {
        self.settle();
        if self.sealed.get() != 0 && self.entered.get().is_none() {
            refuse_sealed();
        }
        self.entered.get()
    }

    pub fn is_in_global_realm(&self) -> bool {
        self.entered.get().is_none() && self.sweep.get().is_none() && self.sealed.get() == 0
    }

    /// Runs `f` with these three in place of the thread's own.
    #[inline]
    pub fn with<R>(&self, entered: Option<NonNull<Store>>, seat: &Seat, sealed: usize, f: impl FnOnce() -> R) -> R {
        struct Restore<'t>(&'t Thread, Option<NonNull<Store>>, *const Seat, usize);
        impl Drop for Restore<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.entered.set(self.1);
                self.0.seat.set(self.2);
                self.0.sealed.set(self.3);
            }
        }
        self.settle();
        let _restore =
            Restore(self, self.entered.replace(entered), self.seat.replace(seat), self.sealed.replace(sealed));
        f()
    }
}
