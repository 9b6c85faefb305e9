//! Functions that any thread hands to the frame loop.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::error::Result;
use crate::realm::Outcome;

type Job = Box<dyn FnOnce() -> Result<()> + Send>;
type Jobs = Mutex<VecDeque<Job>>;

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
    pub fn post<R: Outcome>(&self, job: impl FnOnce() -> R + Send + 'static) -> bool {
        self.0.upgrade().map(|jobs| jobs.lock().push_back(Box::new(|| job().into_result()))).is_some()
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

    /// Those that are queued now, taken one at a time, so that a panic leaves the others queued.
    pub fn due(&self) -> impl Iterator<Item = Job> {
        let waiting = self.0.lock().len();
        (0..waiting).map_while(|_| self.0.lock().pop_front())
    }

    pub fn clear(&self) {
        let jobs = std::mem::take(&mut *self.0.lock());
        drop(jobs);
    }
}
