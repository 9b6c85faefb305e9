//! Counts each thread's use of the allocator, so that tests can run side by side.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub calls: usize,
    /// Allocated, less freed.
    pub bytes: isize,
    /// The most that `bytes` has been.
    pub peak: isize,
}

thread_local! {
    static USAGE: Cell<Usage> = const { Cell::new(Usage { calls: 0, bytes: 0, peak: 0 }) };
}

pub fn measure<R>(work: impl FnOnce() -> R) -> Usage {
    USAGE.set(Usage { calls: 0, bytes: 0, peak: 0 });
    work();
    USAGE.get()
}

struct PerThread;

#[global_allocator]
static ALLOCATOR: PerThread = PerThread;

// SAFETY: both methods hand their arguments to `System` unchanged, and counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for PerThread {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Usage { calls, bytes, peak } = USAGE.get();
        let bytes = bytes + layout.size().cast_signed();
        USAGE.set(Usage { calls: calls + 1, bytes, peak: peak.max(bytes) });
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let usage = USAGE.get();
        USAGE.set(Usage { bytes: usage.bytes - layout.size().cast_signed(), ..usage });
        // SAFETY: the caller's promise, and `block` came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}
