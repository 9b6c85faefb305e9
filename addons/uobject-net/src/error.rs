//! What can go wrong.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed, or a connection ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The object model refused something, or a function of the game returned an error.
    Objects(uobject::Error),
    /// A mark, an option or a call of this program is wrong.
    Misuse(String),
    /// The two sides differ in a class, a property, a function or a shared package.
    Mismatch(String),
    /// The other side sent something that the protocol does not allow.
    Malformed(String),
    /// A limit of size, depth or rate was passed.
    Limit(String),
    /// A remote call was not run.
    Refused(String),
    /// The other side has been silent for too long.
    TimedOut,
    /// One side ended the connection on purpose, with this reason.
    Closed(String),
    /// The connection failed below the protocol.
    Transport(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Objects(error) => error.fmt(f),
            Error::Misuse(text) | Error::Limit(text) => f.write_str(text),
            Error::Mismatch(text) => write!(f, "the client and the server differ: {text}"),
            Error::Malformed(text) => write!(f, "a malformed message: {text}"),
            Error::Refused(text) => write!(f, "a call was refused: {text}"),
            Error::TimedOut => f.write_str("the other side has stopped answering"),
            Error::Closed(text) => write!(f, "the connection was closed: {text}"),
            Error::Transport(text) => write!(f, "the connection failed: {text}"),
        }
    }
}

impl Error {
    /// The same error, with the place where it arose in front.
    pub(crate) fn about(self, place: impl fmt::Display) -> Error {
        match self {
            Error::Misuse(text) => Error::Misuse(format!("{place}: {text}")),
            Error::Limit(text) => Error::Limit(format!("{place}: {text}")),
            Error::Refused(text) => Error::Refused(format!("{place}: {text}")),
            Error::Objects(error) => Error::Objects(uobject::Error::new(error.kind(), format!("{place}: {error}"))),
            other => other,
        }
    }
}

impl std::error::Error for Error {}

impl From<uobject::Error> for Error {
    fn from(error: uobject::Error) -> Error {
        Error::Objects(error)
    }
}

impl From<Error> for uobject::Error {
    fn from(error: Error) -> uobject::Error {
        match error {
            Error::Objects(error) => error,
            other => uobject::Error::other(other),
        }
    }
}

#[cold]
pub(crate) fn malformed(what: &str) -> Error {
    Error::Malformed(what.to_owned())
}

/// Runs the game's code in the middle of a tick, which a panic must not cut short. The error is the panic's message.
pub(crate) fn catching<R>(f: impl FnOnce() -> R) -> Result<R, String> {
    let mut outcome = caught(f);
    while let Err(text) = caught(run_overdue_jobs) {
        outcome = outcome.and(Err(text));
    }
    outcome
}

/// Runs the deferred jobs that a panic has cut off. Otherwise the end of any borrow would, in the middle of a tick.
pub(crate) fn run_overdue_jobs() {
    uobject::defer(|| {});
}

/// Like [`catching`], for code that has no reason to defer a job.
#[inline]
pub(crate) fn caught<R>(f: impl FnOnce() -> R) -> Result<R, String> {
    catch_unwind(AssertUnwindSafe(f)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        printable(text.unwrap_or("it gave no message"))
    })
}

/// Text from the other side, made safe for a log or a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().take(1000).map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}
