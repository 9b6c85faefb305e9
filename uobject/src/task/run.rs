//! A future that is inside a realm whenever it is polled.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::{Promises, Signal};
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::realm::{Realm, Refusal, WeakRealm, mutexes_held, with_local, with_objects};

/// How long a poll waits for the lock before it yields. Yielding frees the thread, and the realms of the tasks around it.
const POLL_PATIENCE: Duration = Duration::from_millis(1);
/// How long a drop inside one realm waits for another, whose holder may be waiting for the first.
const DROP_PATIENCE: Duration = Duration::from_secs(1);

/// A future that works in a realm. See [`Realm::run`].
#[must_use = "a task does nothing unless it is awaited or spawned"]
pub struct Task<F> {
    realm: WeakRealm,
    future: Option<Pin<Box<F>>>,
    /// Wakes it when the realm ends. It is made at the first suspension.
    end_of_realm: Option<Signal>,
}

#[derive(Default)]
struct Suspended(Promises);

impl Realm {
    /// Makes `future` work in this realm, across `.await` and on whichever thread polls it.
    ///
    /// Each poll enters the realm, with the rights of its game thread: it may collect and step frames, and its objects
    /// are not `ASYNC`. At an `.await` other tasks and threads get their turn, and may collect. To keep an object
    /// across one, [`retain`](Obj::retain) it.
    ///
    /// The task does not keep the realm alive. To make it do so, move a clone of the realm into `future`. A task that
    /// is dropped drops `future` inside the realm.
    ///
    /// # Errors
    /// What `future` gives. It is dropped unfinished if the realm ends ([`Dead`](crate::ErrorKind::Dead)), or if it
    /// is suspended while this thread holds a guard ([`Borrowed`](crate::ErrorKind::Borrowed)). Where a future must
    /// be `Send`, a guard across an `.await` does not compile.
    pub fn run<T, F: Future<Output = Result<T>>>(&self, future: F) -> Task<F> {
        Task { realm: self.downgrade(), future: Some(Box::pin(future)), end_of_realm: None }
    }
}

impl<T, F: Future<Output = Result<T>>> Task<F> {
    fn poll_inside(&mut self, context: &mut Context<'_>) -> Poll<Result<T>> {
        let future = self.future.as_mut().expect("a task is not polled after its end");
        let held_before = mutexes_held();
        let outcome = match future.as_mut().poll(context) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => {
                match check_no_guards(&self.realm).and_then(|()| check_no_guards(&Realm::global().downgrade())) {
                    Ok(()) if mutexes_held() > held_before => Err(error!(
                        Borrowed,
                        "a guard of another realm is held across an `.await`; end that borrow first"
                    )),
                    Ok(()) => return self.suspend(context),
                    Err(error) => Err(error),
                }
            }
        };
        self.future = None;
        Poll::Ready(outcome)
    }

    fn suspend(&mut self, context: &Context<'_>) -> Poll<Result<T>> {
        let signal = self.end_of_realm.get_or_insert_with(|| {
            let signal = Signal::default();
            with_local(|Suspended(all): &Suspended| all.add(signal.promise(Obj::default())));
            signal
        });
        // It only has to wake the task, whose next poll finds the realm gone.
        _ = signal.poll(context.waker());
        Poll::Pending
    }
}

impl<T, F: Future<Output = Result<T>>> Future for Task<F> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let task = self.get_mut();
        match task.realm.clone().enter_as_guest(POLL_PATIENCE, || task.poll_inside(context)) {
            Ok(outcome) => outcome,
            Err(Refusal::Busy) => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
            Err(Refusal::Ended) => {
                task.future = None;
                let advice = "a task does not keep it alive, so hold a `Realm` for as long as the task is to run";
                Poll::Ready(Err(error!(Dead, "the task's realm has ended; {advice}")))
            }
        }
    }
}

impl<F> Drop for Task<F> {
    fn drop(&mut self) {
        if let Some(future) = self.future.take() {
            tidy_up(&self.realm, || drop(future));
        }
    }
}

impl<F> fmt::Debug for Task<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}

/// A guard keeps its realm locked, so whatever a suspended task waits for there might never happen.
pub(super) fn check_no_guards(realm: &WeakRealm) -> Result<()> {
    let check = || realm.enter_as_guest(Duration::ZERO, || with_objects(|objects| objects.check_no_borrows())).ok();
    let checked = realm.is_held_by_this_thread().then(check).flatten().unwrap_or(Ok(()));
    checked.map_err(|error| error.context("a guard is held across an `.await`"))
}

/// Runs `f` in the realm for a future that is dropped, unless the realm has ended or waiting for it might deadlock.
pub(crate) fn tidy_up(realm: &WeakRealm, f: impl FnOnce()) {
    let patience = if Realm::current() == *Realm::global() { Duration::MAX } else { DROP_PATIENCE };
    _ = realm.enter_as_guest(patience, f);
}
