//! Functions that any thread hands to the frame loop.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

type Jobs = Mutex<VecDeque<Box<dyn FnOnce() + Send>>>;

/// Sends functions to a realm's frame loop from any thread, without waiting for the realm.
///
/// Get one from [`Scheduler::poster`](super::Scheduler::poster).
#[derive(Clone)]
pub struct Poster(Weak<Jobs>);

impl Poster {
    /// Queues `job` for the end of a tick, behind those posted before it. One that a posted function
    /// posts waits for the next tick.
    ///
    /// Says whether it was queued, which it is not once the realm is gone.
    #[doc(alias = "performFunctionInCocosThread")]
    pub fn post(&self, job: impl FnOnce() + Send + 'static) -> bool {
        self.0.upgrade().map(|jobs| jobs.lock().push_back(Box::new(job))).is_some()
    }
}

impl fmt::Debug for Poster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Poster").finish_non_exhaustive()
    }
}

#[derive(Default)]
pub(super) struct Inbox(Arc<Jobs>);

impl Inbox {
    pub fn poster(&self) -> Poster {
        Poster(Arc::downgrade(&self.0))
    }

    /// One at a time, so that a panic leaves the others queued.
    pub fn run(&self) {
        let waiting = self.0.lock().len();
        (0..waiting).map_while(|_| self.0.lock().pop_front()).for_each(|job| job());
    }

    pub fn clear(&self) {
        let jobs = std::mem::take(&mut *self.0.lock());
        drop(jobs);
    }
}
