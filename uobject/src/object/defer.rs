//! Work that waits until no object is borrowed.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::{Gate, Heap, Hints, OnExit, with_heap};

#[derive(Default)]
pub(super) struct Deferred {
    jobs: RefCell<VecDeque<Box<dyn FnOnce() + Send>>>,
    is_running: Cell<bool>,
}

/// Runs `job` as soon as no object of the current realm is borrowed: now, or when the last guard ends.
///
/// This is how code inside a `&mut self` method reaches something that may borrow `self` in turn.
/// Jobs run in the order in which they were deferred, so one that is deferred by another runs after it.
pub fn defer(job: impl FnOnce() + Send + 'static) {
    with_heap(|heap| {
        heap.deferred.jobs.borrow_mut().push_back(Box::new(job));
        heap.set_gate(Gate::DEFERRED, true);
        heap.run_deferred();
    });
}

impl Heap {
    /// Jobs that a panic has cut off stay queued until the next borrow ends.
    fn can_run_deferred(&self) -> bool {
        self.gate_has(Gate::DEFERRED)
            && !self.borrows.any()
            && !self.deferred.is_running.get()
            && !std::thread::panicking()
    }

    fn run_deferred(&self) {
        if !self.can_run_deferred() {
            return;
        }
        self.deferred.is_running.set(true);
        let _done = OnExit(|| self.deferred.is_running.set(false));
        while !self.borrows.any() {
            let Some(job) = self.deferred.jobs.borrow_mut().pop_front() else {
                return self.set_gate(Gate::DEFERRED, false);
            };
            job();
        }
    }

    pub(super) fn drop_deferred(&self) {
        self.set_gate(Gate::DEFERRED, false);
        self.deferred.jobs.take();
    }

    pub(super) fn has_work_after_borrow(&self, index: u32) -> bool {
        self.slot(index).hints(Hints::DOOMED) || self.can_run_deferred()
    }

    pub(super) fn work_after_borrow(&self, index: u32) {
        let slot = self.slot(index);
        if slot.hints(Hints::DOOMED) && !slot.is_borrowed() {
            self.finish_doomed(slot);
        }
        self.run_deferred();
    }
}
