//! The errors of callbacks that have no caller to return to.

use std::cell::Cell;

use crate::error::Error;
use crate::realm::with_local;

#[derive(Default)]
struct First(Cell<Option<Error>>);

/// Keeps an error for whoever steps the frame. Gives it back if an earlier one is waiting.
#[cold]
pub(crate) fn keep_failure(error: Error) -> Option<Error> {
    with_local(|First(first): &First| match first.take() {
        Some(earlier) => (first.set(Some(earlier)), Some(error)).1,
        None => first.replace(Some(error)),
    })
}

pub(crate) fn take_failure() -> Option<Error> {
    with_local(|First(first): &First| first.take())
}
