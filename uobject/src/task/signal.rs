//! What wakes a future: a signal that is settled once, and the promises to settle it.

use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};

use parking_lot::Mutex;

use crate::error::{Result, error};
use crate::handle::{Obj, Object};

#[derive(Default)]
struct State {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

/// The end that waits.
#[derive(Default)]
pub(crate) struct Signal(Arc<Mutex<State>>);

impl Signal {
    /// If the promise is dropped first, the error depends on whether `subject` is still alive.
    pub fn promise(&self, subject: Obj<Object>) -> Promise {
        Promise { signal: Arc::downgrade(&self.0), subject }
    }

    /// Gives a function that breaks a promise. Unlike one, it can be dropped.
    pub fn breaker(&self, subject: Obj<Object>) -> impl Fn() + Send + use<> {
        let signal = Arc::downgrade(&self.0);
        move || drop(Promise { signal: signal.clone(), subject })
    }

    pub fn poll(&self, waker: &Waker) -> Poll<Result<()>> {
        // A waker is users' code, so it is cloned and dropped outside the lock.
        let mut waker = Some(waker.clone());
        let mut state = self.0.lock();
        if state.outcome.is_none() {
            std::mem::swap(&mut state.waker, &mut waker);
        }
        state.outcome.clone().map_or(Poll::Pending, Poll::Ready)
    }
}

/// The end that settles. Dropping it settles with an error, so nothing waits for what can no longer happen.
pub(crate) struct Promise {
    signal: Weak<Mutex<State>>,
    subject: Obj<Object>,
}

impl Promise {
    pub fn is_awaited(&self) -> bool {
        self.signal.upgrade().is_some_and(|state| state.lock().outcome.is_none())
    }

    /// Only the first outcome counts.
    pub fn settle(&self, outcome: Result<()>) {
        let Some(state) = self.signal.upgrade() else { return };
        let mut state = state.lock();
        state.outcome.get_or_insert(outcome);
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        if self.is_awaited() {
            self.settle(Err(match self.subject {
                none if none == Obj::default() => error!(Dead, "the realm has ended"),
                object if object.is_alive() => error!(Cancelled, "it was cancelled"),
                _ => error!(Dead, "the object has ended"),
            }));
        }
    }
}

/// A list that sheds those for which nobody waits any more.
#[derive(Default)]
pub(crate) struct Promises(Mutex<Vec<Promise>>);

impl Promises {
    pub fn add(&self, promise: Promise) {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(Promise::is_awaited);
            let length = all.len();
            all.reserve(length);
        }
        all.push(promise);
    }

    /// Oldest first.
    pub fn take(&self) -> Vec<Promise> {
        std::mem::take(&mut self.0.lock())
    }
}
