//! The future for something that happens in a realm.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;

use super::Signal;
use super::run::check_no_guards;
use crate::error::Result;
use crate::handle::Obj;
use crate::realm::{Realm, WeakRealm};

/// A future for something that happens in a realm: a broadcast, a timer or a frame.
///
/// It starts to listen when it is made, so nothing is missed before the first poll, and stops when it is dropped. Any
/// task or thread may await it. It keeps neither an object nor its realm alive.
///
/// # Errors
/// - [`Dead`](crate::ErrorKind::Dead) if its object or realm ends first.
/// - [`Cancelled`](crate::ErrorKind::Cancelled) if its listener or timer is removed, or the director ends.
/// - [`Borrowed`](crate::ErrorKind::Borrowed) if it would have to wait while this thread has a guard of its realm.
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Wait<T = ()> {
    /// Completes "waiting for".
    what: String,
    realm: WeakRealm,
    signal: Signal,
    value: Arc<Mutex<Option<T>>>,
    /// Stops listening when it is dropped.
    _listening: Option<Box<dyn Send>>,
}

impl<T> Wait<T> {
    /// Calls `listen` with the current realm locked. `value` must hold the result by the time that the signal is kept.
    pub(crate) fn new(
        what: String,
        value: Arc<Mutex<Option<T>>>,
        listen: impl FnOnce(&Signal) -> Result<Box<dyn Send>>,
    ) -> Wait<T> {
        let (realm, signal) = (Realm::current(), Signal::default());
        let mut wait = Wait { what, realm: realm.downgrade(), signal, value, _listening: None };
        match realm.enter(|| listen(&wait.signal)) {
            Ok(listening) => wait._listening = Some(listening),
            Err(error) => {
                // The promises that `listen` has dropped have settled the first with a vaguer error.
                wait.signal = Signal::default();
                wait.signal.promise(Obj::default()).settle(Err(error));
            }
        }
        wait
    }
}

impl Wait {
    pub(crate) fn without_value(what: String, listen: impl FnOnce(&Signal) -> Result<Box<dyn Send>>) -> Wait {
        Wait::new(what, Arc::new(Mutex::new(Some(()))), listen)
    }
}

impl<T> Future for Wait<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let outcome = match self.signal.poll(context.waker()) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => match check_no_guards(&self.realm) {
                Ok(()) => return Poll::Pending,
                error => error,
            },
        };
        let value = outcome.map(|()| self.value.lock().take().expect("a wait is not polled after its end"));
        Poll::Ready(value.map_err(|error| error.context(format_args!("waiting for {}", self.what))))
    }
}

impl<T> fmt::Debug for Wait<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Wait").field(&self.what).finish()
    }
}
