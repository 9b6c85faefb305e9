//! Work in one realm for a thread that holds the lock of another.
//!
//! Two such threads may each hold the lock that the other needs, and neither can let go. So while a thread waits, it
//! runs the errands of the others in the realms that it holds.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

use crate::change::with_cause;
use crate::class::ChangeCause;
use crate::realm::{OnExit, Realm, WeakRealm};

/// How long a thread waits for a lock before it looks for errands.
const PATIENCE: Duration = Duration::from_millis(1);

static WAITING: Mutex<Vec<Arc<Errand>>> = Mutex::new(Vec::new());

struct Errand {
    realm: WeakRealm,
    job: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Errand {
    /// Call inside its realm. It runs only once.
    fn run(&self) {
        let job = self.job.lock().take();
        job.into_iter().for_each(|job| job());
    }
}

/// Runs `job` in `realm`, with the rights of its game thread, on this thread or on one that is itself waiting here.
pub(super) fn run_in<R: Send + 'static>(realm: &Realm, job: impl FnOnce() -> R + Send + 'static) -> R {
    let (sender, outcome) = mpsc::channel();
    let job = move || _ = sender.send(catch_unwind(AssertUnwindSafe(job)));
    let own = Arc::new(Errand { realm: realm.downgrade(), job: Mutex::new(Some(Box::new(job))) });
    WAITING.lock().push(own.clone());
    let _done = OnExit(|| WAITING.lock().retain(|errand| !Arc::ptr_eq(errand, &own)));
    loop {
        _ = own.realm.enter_as_guest(PATIENCE, || own.run());
        if let Ok(outcome) = outcome.try_recv() {
            return outcome.unwrap_or_else(|panic| resume_unwind(panic));
        }
        let at_hand = Vec::from_iter(WAITING.lock().iter().filter(|it| it.realm.is_held_by_this_thread()).cloned());
        for errand in at_hand {
            // It is no part of a transaction that this thread has open.
            _ = errand.realm.enter_as_guest(PATIENCE, || with_cause(ChangeCause::Write, || errand.run()));
        }
    }
}
