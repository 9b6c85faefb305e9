//! Updates and timers, filed by their target.

use std::collections::BTreeMap;
use std::time::Duration;

use ahash::AHashMap;

use super::state::{State, with_state};
use super::timers::{Callback, Firing, TimerId, Timers};
use super::updates::{Rank, Updates};
use super::{Node, Poster, Timer, Update};
use crate::class::IsA;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::Outcome;

/// The current realm's per-frame updates, timers and posted functions. A tick runs them in that order.
///
/// Updates and timers belong to a target, which they do not keep alive, and go when it dies. Those of a
/// [`Node`] wait while it is not running, and go when it is removed. One that is unscheduled during a
/// tick gets no later turn; one that is scheduled during a tick has its first turn in a later one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Scheduler;

impl Scheduler {
    /// Gives a node's [`Update`] this priority. The lowest runs first, and equals in the order of scheduling.
    ///
    /// A node that enters without one is scheduled with priority 0.
    ///
    /// # Errors
    /// If the node is dead, or its class does not implement `Update`.
    #[doc(alias = "scheduleUpdate", alias = "scheduleUpdateWithPriority")]
    pub fn schedule_update<T: IsA<Node>>(node: Obj<T>, priority: i32) -> Result<()> {
        let class = node.try_class()?;
        if !class.is_a::<dyn Update>() {
            return Err(error!(WrongType, "cannot schedule {node}: {class} does not implement `Update`"));
        }
        with_target(node.erase(), |schedules| schedules.set_update(node.upcast(), priority))
    }

    /// Stops a node's updates. Says whether it had them.
    #[doc(alias = "unscheduleUpdate")]
    pub fn unschedule_update<T: IsA<Node>>(node: Obj<T>) -> bool {
        with_state(|state| state.schedules.borrow_mut().remove_update(node.erase()))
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
        let mut callback = Some(Box::new(call) as Callback);
        let target = target.erase();
        let replaced = with_target(target, |schedules| {
            let replaced = schedules.remove_timer(target, key);
            if let (Some(plan), Some(entry)) = (plan, schedules.targets.get_mut(&target))
                && let Some(callback) = callback.take()
            {
                entry.timers.insert(key.into(), schedules.timers.add(target, key, plan, callback, entry.is_active()));
            }
            replaced
        });
        replaced.map(drop)
    }

    /// Cancels the target's timer with this key. Says whether there was one.
    #[doc(alias = "ClearTimer")]
    pub fn unschedule<T: ?Sized>(target: Obj<T>, key: &str) -> bool {
        let was_scheduled = Scheduler::is_scheduled(target, key);
        drop(with_state(|state| state.schedules.borrow_mut().remove_timer(target.erase(), key)));
        was_scheduled
    }

    /// Whether the target has a timer with this key that has yet to fire for the last time.
    #[doc(alias = "isScheduled")]
    pub fn is_scheduled<T: ?Sized>(target: Obj<T>, key: &str) -> bool {
        read_target(target.erase(), |entry| entry.timers.contains_key(key))
    }

    /// Cancels the target's update and all its timers, and forgets that it was paused.
    #[doc(alias = "unscheduleAllForTarget")]
    pub fn unschedule_all<T: ?Sized>(target: Obj<T>) {
        with_state(|state| state.unschedule_all(target.erase()));
    }

    /// Holds back the target's update and timers, present and future. Its timers stop counting.
    #[doc(alias = "pauseTarget")]
    pub fn pause<T: ?Sized>(target: Obj<T>) {
        set_paused(target.erase(), true);
    }

    /// Undoes [`pause`](Self::pause).
    #[doc(alias = "resumeTarget")]
    pub fn resume<T: ?Sized>(target: Obj<T>) {
        set_paused(target.erase(), false);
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

/// Runs `f` once the target has an entry.
fn with_target<R>(target: Obj<Object>, f: impl FnOnce(&mut Schedules) -> R) -> Result<R> {
    let is_node = target.try_class()?.is_a::<Node>();
    with_state(|state| {
        state.listen();
        let is_dormant = is_node && !state.tree.borrow().is_running(target);
        let mut schedules = state.schedules.borrow_mut();
        schedules.targets.entry(target).or_insert_with(|| Target { is_dormant, ..Target::default() });
        Ok(f(&mut schedules))
    })
}

fn read_target(target: Obj<Object>, test: impl FnOnce(&Target) -> bool) -> bool {
    target.is_alive() && with_state(|state| state.schedules.borrow().targets.get(&target).is_some_and(test))
}

fn set_paused(target: Obj<Object>, is_paused: bool) {
    // A dead target has nothing to pause.
    let _ = with_target(target, |schedules| schedules.change(target, |entry| entry.is_paused = is_paused));
}

#[derive(Default)]
struct Target {
    update: Option<Rank>,
    timers: BTreeMap<Box<str>, TimerId>,
    is_paused: bool,
    /// It is a node that is not running.
    is_dormant: bool,
}

impl Target {
    fn is_active(&self) -> bool {
        !self.is_paused && !self.is_dormant
    }
}

/// What removes a timer hands back its callback, to be dropped once this is no longer borrowed.
#[derive(Default)]
pub(super) struct Schedules {
    targets: AHashMap<Obj<Object>, Target>,
    pub updates: Updates,
    pub timers: Timers,
}

impl Schedules {
    fn set_update(&mut self, node: Obj<Node>, priority: i32) {
        let entry = self.targets.entry(node.erase()).or_default();
        if entry.update.is_none_or(|rank| rank.priority != priority) {
            let rank = self.updates.add(node, priority, entry.is_active());
            entry.update.replace(rank).into_iter().for_each(|earlier| self.updates.remove(earlier));
        }
    }

    /// For a node that is running.
    pub fn add_default_update(&mut self, node: Obj<Node>) {
        if node.is_a::<dyn Update>() && self.targets.get(&node.erase()).is_none_or(|entry| entry.update.is_none()) {
            self.set_update(node, 0);
        }
    }

    fn remove_update(&mut self, target: Obj<Object>) -> bool {
        let rank = self.targets.get_mut(&target).and_then(|entry| entry.update.take());
        rank.map(|rank| self.updates.remove(rank)).is_some()
    }

    fn remove_timer(&mut self, target: Obj<Object>, key: &str) -> Option<Callback> {
        self.timers.remove(self.targets.get_mut(&target)?.timers.remove(key)?)
    }

    pub fn remove_target(&mut self, target: Obj<Object>) -> Vec<Callback> {
        let Some(entry) = self.targets.remove(&target) else { return Vec::new() };
        entry.update.into_iter().for_each(|rank| self.updates.remove(rank));
        entry.timers.into_values().filter_map(|id| self.timers.remove(id)).collect()
    }

    pub fn set_dormant(&mut self, node: Obj<Object>, is_dormant: bool) {
        self.change(node, |entry| entry.is_dormant = is_dormant);
    }

    fn change(&mut self, target: Obj<Object>, change: impl FnOnce(&mut Target)) {
        let Some(entry) = self.targets.get_mut(&target) else { return };
        let was_active = entry.is_active();
        change(entry);
        if entry.is_active() != was_active {
            entry.update.into_iter().for_each(|rank| self.updates.set_active(rank, !was_active));
            entry.timers.values().for_each(|&id| self.timers.set_active(id, !was_active));
        }
    }

    pub fn next_firing(&mut self, tick_delta: f32) -> Option<Firing> {
        let firing = self.timers.next_firing(tick_delta)?;
        if let Some(key) = &firing.spent {
            self.targets.get_mut(&firing.target).and_then(|entry| entry.timers.remove(key));
        }
        Some(firing)
    }
}

impl State {
    /// `delta` is scaled and within bounds.
    pub fn tick(&self, delta: f32) {
        self.run_updates(delta);
        self.schedules.borrow_mut().timers.advance(Duration::from_secs_f32(delta));
        self.run_timers(delta);
        self.inbox.due().for_each(|job| self.check(job(), || "in a posted function".into()));
    }

    pub fn unschedule_all(&self, target: Obj<Object>) {
        let callbacks = self.schedules.borrow_mut().remove_target(target);
        drop(callbacks);
    }

    /// Not during a tick. Callbacks are dropped oldest first.
    pub fn clear_schedules(&self) {
        self.schedules.take().timers.into_callbacks().for_each(drop);
        self.inbox.clear();
    }
}
