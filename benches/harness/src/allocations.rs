//! Counts what a piece of work asks of the allocator.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicUsize};

/// What a piece of work allocated, on any thread.
#[derive(Debug)]
pub struct Allocations {
    /// Allocations and reallocations.
    pub calls: usize,
    /// The most that it held at one time.
    pub peak_bytes: isize,
    /// What it allocated, less what it freed.
    pub kept_bytes: isize,
}

/// Runs `work` with counting on. Counting slows the allocator, so never time the same run.
pub fn count<R>(work: impl FnOnce() -> R) -> (R, Allocations) {
    CALLS.store(0, Relaxed);
    HELD.store(0, Relaxed);
    PEAK.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
    let result = std::hint::black_box(work());
    COUNTING.store(false, Relaxed);
    (result, Allocations { calls: CALLS.load(Relaxed), peak_bytes: PEAK.load(Relaxed), kept_bytes: HELD.load(Relaxed) })
}

static COUNTING: AtomicBool = AtomicBool::new(false);
static CALLS: AtomicUsize = AtomicUsize::new(0);
static HELD: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

/// The system's allocator. While nothing is counted, it adds one load and one branch to a call.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[inline]
fn note_resize(old_size: usize, new_size: usize) {
    if COUNTING.load(Relaxed) {
        let change = new_size.cast_signed() - old_size.cast_signed();
        CALLS.fetch_add(usize::from(new_size > 0), Relaxed);
        PEAK.fetch_max(HELD.fetch_add(change, Relaxed) + change, Relaxed);
    }
}

// SAFETY: each method hands its arguments to `System` unchanged, and counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note_resize(0, layout.size());
        // SAFETY: the caller keeps this method's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note_resize(0, layout.size());
        // SAFETY: the caller keeps this method's contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        note_resize(layout.size(), new_size);
        // SAFETY: the caller keeps this method's contract, and `block` came from `System`.
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        note_resize(layout.size(), 0);
        // SAFETY: the caller keeps this method's contract, and `block` came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}
