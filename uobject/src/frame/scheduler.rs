//! The calls that schedule updates and timers.

use std::sync::Arc;

use parking_lot::Mutex;

use super::overrides::has_updates;
use super::schedules::{Schedule, Scope, read_target, replace};
use super::state::with_state;
use super::timers::Entry;
use super::{Node, Poster, Timer};
use crate::class::IsA;
use crate::error::{Result, error};
use crate::handle::Obj;
use crate::realm::Outcome;

/// The current realm's per-frame updates, timers and posted functions. A tick runs them in that order.
///
/// Updates and timers belong to a target, which they do not keep alive, and go when it dies. Those of a
/// [`Node`] wait while it is not running, and go when it is removed. One that is unscheduled during a
/// tick gets no later turn; one that is scheduled during a tick has its first turn in a later one.
///
/// Undo and rollback restore them, with the time that was left, and a recycled object starts without any.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// use uobject::frame::{Director, Scheduler, Timer};
///
/// let troll = new_object::<Actor>(None, "Troll", None)?.retain();
/// Scheduler::schedule(*troll, "heal", Timer::every(1.0).times(3), |troll, _| troll.borrow_mut().health += 5.0)?;
/// for _ in 0..10 {
///     Director::step(1.0)?;
/// }
/// assert_eq!(troll.borrow().health, 15.0);
/// # uobject::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Scheduler;

impl Scheduler {
    /// Gives a node's [`Update`](super::Update) this priority. The lowest runs first, and equals in the order of scheduling.
    ///
    /// A node that enters without one is scheduled with priority 0.
    ///
    /// # Errors
    /// If the node is dead, or its class neither implements `Update` nor overrides `update_frame`.
    #[doc(alias = "scheduleUpdate", alias = "scheduleUpdateWithPriority")]
    pub fn schedule_update<T: IsA<Node>>(node: Obj<T>, priority: i32) -> Result<()> {
        let class = node.try_class()?;
        if !has_updates(class) {
            return Err(error!(
                WrongType,
                "cannot schedule {node}: {class} does not implement `Update` or override `update_frame`"
            ));
        }
        replace(node.erase(), Scope::Update, Schedule { priority: Some(priority), ..Schedule::default() })
    }

    /// Stops a node's updates. Says whether it had them.
    #[doc(alias = "unscheduleUpdate")]
    pub fn unschedule_update<T: IsA<Node>>(node: Obj<T>) -> bool {
        read_target(node.erase(), |entry| entry.update.is_some())
            && replace(node.erase(), Scope::Update, Schedule::default()).is_ok()
    }

    /// Calls `callback` as `timer` says, with the target and the time waited, while no object is borrowed.
    ///
    /// The timer's first tick only starts it. It replaces the target's timer with the same key. The
    /// callback returns `()`, or a `Result` whose error the director's step passes on.
    ///
    /// # Errors
    /// If the target is dead, or a time is negative or NaN.
    #[doc(alias = "SetTimer")]
    pub fn schedule<T: ?Sized + 'static, R: Outcome>(
        target: Obj<T>,
        key: &str,
        timer: Timer,
        mut callback: impl FnMut(Obj<T>, f32) -> R + Send + 'static,
    ) -> Result<()> {
        let plan = timer.plan().map_err(|error| error.context(format_args!("cannot schedule `{key}` on {target}")))?;
        // A target can be dead before the collector has told its listeners.
        let call = move |delta| if target.is_alive() { callback(target, delta).into_result() } else { Ok(()) };
        let timers = Vec::from_iter(plan.map(|plan| Entry::new(target.erase(), key, plan, Arc::new(Mutex::new(call)))));
        replace(target.erase(), Scope::Timer(key.into()), Schedule { timers, ..Schedule::default() })
    }

    /// Cancels the target's timer with this key. Says whether there was one.
    #[doc(alias = "ClearTimer")]
    pub fn unschedule<T: ?Sized>(target: Obj<T>, key: &str) -> bool {
        Scheduler::is_scheduled(target, key)
            && replace(target.erase(), Scope::Timer(key.into()), Schedule::default()).is_ok()
    }

    /// Whether the target has a timer with this key that has yet to fire for the last time.
    #[doc(alias = "isScheduled")]
    pub fn is_scheduled<T: ?Sized>(target: Obj<T>, key: &str) -> bool {
        read_target(target.erase(), |entry| entry.timers.contains_key(key))
    }

    /// Cancels the target's update and all its timers, and forgets that it was paused.
    #[doc(alias = "unscheduleAllForTarget")]
    pub fn unschedule_all<T: ?Sized>(target: Obj<T>) {
        if read_target(target.erase(), |_| true) {
            drop(replace(target.erase(), Scope::All, Schedule::default()));
        }
    }

    /// Holds back the target's update and timers, present and future. Its timers stop counting.
    #[doc(alias = "pauseTarget")]
    pub fn pause<T: ?Sized>(target: Obj<T>) {
        set_paused(target, true);
    }

    /// Undoes [`pause`](Self::pause).
    #[doc(alias = "resumeTarget")]
    pub fn resume<T: ?Sized>(target: Obj<T>) {
        set_paused(target, false);
    }

    /// Whether [`pause`](Self::pause) holds the target back.
    #[doc(alias = "isTargetPaused")]
    pub fn is_paused<T: ?Sized>(target: Obj<T>) -> bool {
        read_target(target.erase(), |entry| entry.is_paused)
    }

    /// A handle through which other threads run functions in this realm's ticks.
    pub fn poster() -> Poster {
        with_state(|state| state.inbox.poster())
    }
}

fn set_paused<T: ?Sized>(target: Obj<T>, is_paused: bool) {
    if Scheduler::is_paused(target) != is_paused {
        // A dead target has nothing to pause.
        drop(replace(target.erase(), Scope::Pause, Schedule { is_paused, ..Schedule::default() }));
    }
}
