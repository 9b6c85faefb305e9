//! What the tests of several areas share.
#![allow(dead_code, reason = "each area uses its own share")]
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use uobject::{ErrorKind, Realm, Result};

thread_local!(static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

/// Adds to this thread's record of what has happened.
pub fn log(entry: impl Into<String>) {
    // A thread-local's destructor may end an object after the record has gone.
    let _ = LOG.try_with(|log| log.borrow_mut().push(entry.into()));
}

/// Gives this thread's record, and starts a new one.
pub fn take_log() -> Vec<String> {
    LOG.take()
}

/// The kind of error, if it is one.
pub fn kind_of<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

/// Whether `f` panics.
pub fn panics<R>(f: impl FnOnce() -> R) -> bool {
    catch_unwind(AssertUnwindSafe(f)).is_err()
}

/// Runs `f` in a new realm, on a thread with 256 KiB of stack.
pub fn on_small_stack(f: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(|| Realm::new().enter(f))?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
