//! Timers, in a heap by the time at which they are due, so that those that wait cost nothing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::state::State;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{OnExit, Tracked, Trash, Turn};

/// How often one timer fires in one tick. It skips the rest of a longer tick.
const MAX_CATCH_UP: u32 = 1000;
/// Deltas come as `f32`, so those that should add up to an interval can fall just short of it.
const TOLERANCE: Duration = Duration::from_micros(1);

/// When and how often a callback given to [`Scheduler::schedule`](super::Scheduler::schedule) runs.
///
/// Times are seconds of scaled time.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// use uobject::frame::{Director, Scheduler, Timer};
///
/// let tower = new_object::<Actor>(None, "Tower", None)?.retain();
/// let volley = Timer::every(0.5).after(3.0).times(4); // It fires at 3, 3.5, 4 and 4.5 s.
/// Scheduler::schedule(*tower, "volley", volley, |tower, _| tower.borrow_mut().health -= 1.0)?;
/// Director::step(0.0)?; // The first tick only starts it.
/// Director::step(3.5)?;
/// assert_eq!(tower.borrow().health, -2.0);
/// # uobject::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "a timer does nothing until it is given to `Scheduler::schedule`"]
pub struct Timer {
    interval: f32,
    delay: Option<f32>,
    times: Option<u64>,
}

impl Timer {
    /// Fires after each `interval`, for ever. An interval of 0 fires once in each tick.
    pub fn every(interval: f32) -> Timer {
        Timer { interval, delay: None, times: None }
    }

    /// Fires once, after `delay`.
    #[doc(alias = "scheduleOnce")]
    pub fn once(delay: f32) -> Timer {
        Timer::every(delay).times(1)
    }

    /// Fires for the first time after `delay`, instead of after one interval.
    pub fn after(self, delay: f32) -> Timer {
        Timer { delay: Some(delay), ..self }
    }

    /// Fires this many times in all.
    #[doc(alias = "repeat")]
    pub fn times(self, times: u64) -> Timer {
        Timer { times: Some(times), ..self }
    }

    /// None if it would never fire.
    pub(super) fn plan(self) -> Result<Option<Plan>> {
        let time = |what, seconds: f32| match seconds >= 0.0 {
            true => Ok(Duration::try_from_secs_f32(seconds).unwrap_or(Duration::MAX)),
            false => Err(error!(OutOfRange, "a timer's {what} must be 0 seconds or more, not {seconds}")),
        };
        let (interval, wait) = (time("time", self.interval)?, time("delay", self.delay.unwrap_or(self.interval))?);
        Ok((self.times != Some(0)).then_some(Plan { interval, wait, times_left: self.times }))
    }
}

#[derive(Clone)]
pub(super) struct Plan {
    interval: Duration,
    /// The whole of the present wait, which the callback is told.
    wait: Duration,
    times_left: Option<u64>,
}

/// Shared, since it may take its own timer away while it runs.
pub(super) type Callback = Arc<Mutex<dyn FnMut(f32) -> Result<()> + Send>>;

/// Rises with each timer, and so orders those that are due together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TimerId(u64);

#[derive(Clone, Copy, PartialEq)]
enum Clock {
    /// It starts to count this time down at the end of the next tick in which it is active.
    Unarmed(Duration),
    Due(Duration),
    /// It was paused with this much to go.
    Stopped(Duration),
}

#[derive(Clone)]
pub(super) struct Entry {
    target: Obj<Object>,
    pub key: Box<str>,
    plan: Plan,
    clock: Clock,
    is_active: bool,
    /// The last tick in which it fired, and how often it did.
    fired: (u64, u32),
    callback: Callback,
}

impl Entry {
    pub fn new(target: Obj<Object>, key: &str, plan: Plan, callback: Callback) -> Entry {
        Entry {
            target,
            key: key.into(),
            clock: Clock::Unarmed(plan.wait),
            plan,
            is_active: false,
            fired: (0, 0),
            callback,
        }
    }
}

/// One call of a timer's callback.
pub(super) struct Firing {
    callback: Callback,
    delta: f32,
    pub target: Obj<Object>,
    /// The timer's key, if this call ends it.
    pub spent: Option<Box<str>>,
}

#[derive(Default)]
pub(super) struct Timers {
    entries: Tracked<TimerId, Entry>,
    /// An item counts only while its timer's clock agrees with it.
    queue: BinaryHeap<Reverse<(Duration, TimerId)>>,
    unarmed: Vec<TimerId>,
    now: Duration,
    tick: u64,
    added: u64,
}

/// What a checkpoint has of the timers besides their entries: the time, the tick, and those that are yet to start.
#[derive(Clone)]
pub(super) struct TimerClock(Duration, u64, Vec<TimerId>);

impl Timers {
    pub fn clock(&self) -> TimerClock {
        TimerClock(self.now, self.tick, self.unarmed.clone())
    }

    pub fn set_clock(&mut self, clock: TimerClock) {
        TimerClock(self.now, self.tick, self.unarmed) = clock;
    }

    pub fn turn(&mut self, turn: Turn, trash: &mut Trash) {
        for (id, former) in self.entries.turn(turn, trash) {
            trash.add(former);
            if let Some(&Entry { clock: Clock::Due(due), .. }) = self.entries.get(&id) {
                self.queue.push(Reverse((due, id)));
            }
        }
    }

    pub fn add(&mut self, entry: Entry, is_active: bool) -> TimerId {
        self.added += 1;
        let id = TimerId(self.added);
        self.entries.insert(id, entry);
        self.set_active(id, is_active);
        id
    }

    /// Its clock stops. The caller drops it, once no state is borrowed.
    pub fn remove(&mut self, id: TimerId) -> Option<Entry> {
        self.set_active(id, false);
        self.entries.remove(&id)
    }

    /// Gives all, oldest first.
    pub fn clear(&mut self) -> Vec<Entry> {
        let mut ids = Vec::from_iter(self.entries.keys().copied());
        ids.sort_unstable();
        self.set_clock(TimerClock(Duration::ZERO, 0, Vec::new()));
        self.queue.clear();
        ids.iter().filter_map(|id| self.entries.remove(id)).collect()
    }

    pub fn set_active(&mut self, id: TimerId, is_active: bool) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        entry.is_active = is_active;
        match (entry.clock, is_active) {
            (Clock::Due(due), false) => entry.clock = Clock::Stopped(due.saturating_sub(self.now)),
            (Clock::Stopped(left), true) => self.set_due(id, self.now.saturating_add(left)),
            (Clock::Unarmed(_), true) => self.unarmed.push(id),
            _ => {}
        }
    }

    fn set_due(&mut self, id: TimerId, due: Duration) {
        self.entries.entry(id).and_modify(|entry| entry.clock = Clock::Due(due));
        self.queue.push(Reverse((due, id)));
    }

    pub fn advance(&mut self, delta: Duration) {
        self.now = self.now.saturating_add(delta);
        self.tick += 1;
    }

    /// Moves the earliest timer that is due on to its next time, before its callback can do anything.
    pub fn next_firing(&mut self, tick_delta: f32) -> Option<Firing> {
        let (due, id, entry) = loop {
            let &Reverse((due, id)) = self.queue.peek().filter(|Reverse((due, _))| *due <= self.now + TOLERANCE)?;
            self.queue.pop();
            match self.entries.get_mut(&id) {
                Some(entry) if entry.clock == Clock::Due(due) => break (due, id, entry),
                _ => {}
            }
        };
        let (callback, plan) = (entry.callback.clone(), &mut entry.plan);
        let waited = std::mem::replace(&mut plan.wait, plan.interval);
        let delta = if waited.is_zero() { tick_delta } else { waited.as_secs_f32() };
        plan.times_left = plan.times_left.map(|times| times - 1);
        entry.fired = (self.tick, if entry.fired.0 == self.tick { entry.fired.1 + 1 } else { 1 });

        let (target, interval, mut spent) = (entry.target, plan.interval, None);
        if plan.times_left == Some(0) {
            spent = self.entries.remove(&id).map(|entry| entry.key);
        } else if interval.is_zero() || entry.fired.1 >= MAX_CATCH_UP {
            entry.clock = Clock::Unarmed(interval);
            self.unarmed.push(id);
        } else {
            self.set_due(id, due.saturating_add(interval));
        }
        Some(Firing { callback, delta, target, spent })
    }

    fn arm(&mut self) {
        while let Some(id) = self.unarmed.pop() {
            if let Some(&Entry { clock: Clock::Unarmed(wait), is_active: true, .. }) = self.entries.get(&id) {
                self.set_due(id, self.now.saturating_add(wait));
            }
        }
        // Timers that are cancelled long before they are due would otherwise pile up.
        if self.queue.len() > 2 * self.entries.len() + 16 {
            self.queue.clear();
            self.queue.extend(self.entries.iter().filter_map(|(&id, entry)| match entry.clock {
                Clock::Due(due) => Some(Reverse((due, id))),
                _ => None,
            }));
        }
    }
}

impl State {
    pub fn run_timers(&self, tick_delta: f32) {
        let _arm = OnExit(|| self.schedules.borrow_mut().timers.arm());
        let next = || self.schedules.borrow_mut().next_firing(tick_delta);
        while let Some(Firing { callback, delta, target, .. }) = next() {
            let outcome = callback.lock()(delta);
            self.check(outcome, || format!("in a timer of {target}"));
        }
    }
}
