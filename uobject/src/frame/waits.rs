//! Waiting for a frame or a timer in async code.

use std::cell::Cell;
use std::sync::Arc;

use super::{Director, Scheduler, Timer};
use crate::change::with_cause;
use crate::class::ChangeCause;
use crate::error::error;
use crate::handle::Obj;
use crate::realm::{IntoOuter, OnExit, Realm, with_local};
use crate::task::{Promises, Wait, tidy_up};
use crate::template::transient_package;

#[derive(Default)]
struct Waits {
    for_frame: Promises,
    timers_set: Cell<u64>,
}

/// Settles the waits for a frame, once one is complete or else the director has ended.
pub(super) fn end_step(goes_on: bool) {
    for promise in with_local(|waits: &Waits| waits.for_frame.take()) {
        promise.settle(if goes_on { Ok(()) } else { Err(error!(Cancelled, "the director has ended")) });
    }
}

impl Director {
    /// Waits until the current realm next completes a frame, paused or not. Some task or thread must step it.
    ///
    /// # Errors
    /// As for any [`Wait`].
    pub fn next_frame() -> Wait {
        Wait::without_value("the next frame".into(), |signal| {
            with_local(|waits: &Waits| waits.for_frame.add(signal.promise(Obj::default())));
            Ok(Box::new(()))
        })
    }
}

impl Scheduler {
    /// Waits for a [`Timer::once`] of `target`, so in scaled time, and not while the target or the director is paused.
    ///
    /// `target` is a handle, or `None` for a timer that belongs to no object.
    ///
    /// # Errors
    /// As for [`schedule`](Self::schedule) and any [`Wait`].
    #[doc(alias = "Delay")]
    pub fn sleep(target: impl IntoOuter, seconds: f32) -> Wait {
        let target = target.into_outer();
        let what = target.map_or_else(|| "a timer".into(), |target| format!("a timer of {target}"));
        Wait::without_value(what, |signal| {
            let target = target.unwrap_or_else(|| transient_package().erase());
            let number = with_local(|waits: &Waits| waits.timers_set.replace(waits.timers_set.get() + 1));
            let (key, promise) = (format!("(sleep {number})"), Arc::new(signal.promise(target)));
            let (pending, realm) = (Arc::downgrade(&promise), Realm::current().downgrade());
            signal.tie_to(target)?;
            // A task is no part of a transaction, so no undo takes its timer away or brings it back.
            let fire = move |_, _| promise.settle(Ok(()));
            with_cause(ChangeCause::Write, || Scheduler::schedule(target, &key, Timer::once(seconds), fire))?;
            Ok(Box::new(OnExit(move || {
                if pending.strong_count() > 0 {
                    tidy_up(&realm, || _ = with_cause(ChangeCause::Write, || Scheduler::unschedule(target, &key)));
                }
            })))
        })
    }
}
