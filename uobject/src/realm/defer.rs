//! Work that waits until no object is borrowed.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::{Gate, Heap, OnExit, with_heap};

#[derive(Default)]
pub(super) struct Deferred {
    jobs: RefCell<VecDeque<Box<dyn FnOnce() + Send>>>,
    is_running: Cell<bool>,
    /// How many of the jobs are [remainders](defer_remainder).
    remainders: Cell<usize>,
}

/// Runs `job` as soon as no object of the current realm is borrowed: now, or when the last guard ends.
///
/// This is how code inside a `&mut self` method reaches something that may borrow `self` in turn.
/// Jobs run in the order in which they were deferred, so one that is deferred by another runs after it.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// let mut guard = wolf.borrow_mut();
/// defer(move || wolf.borrow_mut().health *= 2.0);
/// guard.health = 20.0;
/// drop(guard); // The job runs here.
/// assert_eq!(wolf.borrow().health, 40.0);
/// # uobject::Result::<()>::Ok(())
/// ```
pub fn defer(job: impl FnOnce() + Send + 'static) {
    with_heap(|heap| {
        heap.deferred.push(heap, job);
        heap.deferred.run(heap);
    });
}

/// Defers the rest of a change that a borrow has held up. The realm is halfway through that change until then.
pub(crate) fn defer_remainder(heap: &Heap, job: impl FnOnce(&Heap) + Send + 'static) {
    heap.deferred.remainders.update(|count| count + 1);
    defer(|| {
        with_heap(|heap| {
            heap.deferred.remainders.update(|count| count - 1);
            job(heap);
        });
    });
}

impl Heap {
    pub fn has_remainders(&self) -> bool {
        self.deferred.remainders.get() > 0
    }

    /// Runs the jobs that are overdue.
    pub fn run_deferred(&self) {
        self.deferred.run(self);
    }

    /// Keeps the jobs waiting while `f` has live objects claimed, which no borrow shows. Call inside `while_ending`.
    pub(super) fn holding_back_deferred(&self, f: impl FnOnce()) {
        let was_running = self.deferred.is_running.replace(true);
        self.catch(f);
        self.deferred.is_running.set(was_running);
        self.catch(|| self.run_deferred());
    }

    pub fn is_running_deferred(&self) -> bool {
        self.deferred.is_running.get()
    }
}

impl Deferred {
    pub fn push(&self, heap: &Heap, job: impl FnOnce() + Send + 'static) {
        self.jobs.borrow_mut().push_back(Box::new(job));
        heap.set_gate(Gate::DEFERRED, true);
    }

    /// Jobs that a panic has cut off, or an unlisted borrow has held up, stay queued until the next borrow ends.
    pub fn run(&self, heap: &Heap) {
        if !heap.gate_has(Gate::DEFERRED)
            || heap.borrows.any_at_all()
            || std::thread::panicking()
            || self.is_running.replace(true)
        {
            return;
        }
        let _done = OnExit(|| self.is_running.set(false));
        while !heap.borrows.any() {
            let Some(job) = self.jobs.borrow_mut().pop_front() else {
                return heap.set_gate(Gate::DEFERRED, false);
            };
            job();
        }
    }

    pub fn clear(&self, heap: &Heap) {
        heap.set_gate(Gate::DEFERRED, false);
        self.remainders.set(0);
        self.jobs.take();
    }
}
