//! Updates and timers, filed by their target, and how they take part in undo.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::Node;
use super::overrides::has_updates;
use super::state::{State, with_state};
use super::timers::{Entry, Firing, TimerId, Timers};
use super::updates::{Booking, Updates};
use crate::change::{Attachment, OnRestore, Reversible, record_in_step};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Stage, Tracked, Trash, Turn, on_restore};

#[derive(Clone, Default)]
pub(super) struct Target {
    pub update: Option<Booking>,
    pub timers: BTreeMap<Box<str>, TimerId>,
    pub is_paused: bool,
    /// It is a node that is not running.
    is_dormant: bool,
}

impl Target {
    fn is_active(&self) -> bool {
        !self.is_paused && !self.is_dormant
    }
}

/// What is not in effect for a target. Its callbacks are to be dropped once no state is borrowed.
#[derive(Clone, Default)]
pub(super) struct Schedule {
    pub priority: Option<i32>,
    pub is_paused: bool,
    pub timers: Vec<Entry>,
}

/// How much of a target's schedule a change is about.
#[derive(PartialEq)]
pub(super) enum Scope {
    All,
    Update,
    Pause,
    Timer(Box<str>),
}

/// What a change has replaced.
pub(super) struct Former(Obj<Object>, Scope, Schedule);

impl Former {
    pub fn record(self) {
        record_in_step(|| self);
    }
}

impl Reversible for Former {
    fn exchange(&mut self) {
        if self.0.is_alive() {
            self.2 = exchange(self.0, &self.1, std::mem::take(&mut self.2));
        }
    }
}

/// Holds the schedule of an object while that is buried, or has been recycled by a step that can be undone.
#[derive(Default)]
struct Parking(Arc<Mutex<Schedule>>);

impl Attachment for Parking {
    fn moved(&self, object: Obj<Object>, is_attached: bool) {
        let parked = std::mem::take(&mut *self.0.lock());
        if is_attached && parked.priority.is_none() && parked.timers.is_empty() && !parked.is_paused {
            return;
        }
        on_restore(Stage::After, || {
            let (place, mut parked) = (self.0.clone(), parked.clone());
            move |_: &_| std::mem::swap(&mut *place.lock(), &mut parked)
        });
        *self.0.lock() = exchange(object, &Scope::All, parked);
        with_state(|state| {
            let running = object.cast::<Node>().filter(|_| !is_attached && state.tree.borrow().is_running(object));
            running.inspect(|&node| state.schedules.borrow_mut().add_default_update(node));
        });
    }
}

fn exchange(target: Obj<Object>, scope: &Scope, new: Schedule) -> Schedule {
    with_state(|state| {
        let is_dormant = target.is_a::<Node>() && !state.tree.borrow().is_running(target);
        state.schedules.borrow_mut().exchange(target, is_dormant, scope, new)
    })
}

/// Every change that a program asks for goes through here.
pub(super) fn replace(target: Obj<Object>, scope: Scope, new: Schedule) -> Result<()> {
    with_state(|_| {
        target.attachment_or_default::<Parking>(OnRestore::Follows)?;
        let old = exchange(target, &scope, new);
        Former(target, scope, old).record();
        Ok(())
    })
}

pub(super) fn read_target(target: Obj<Object>, test: impl FnOnce(&Target) -> bool) -> bool {
    target.is_alive() && with_state(|state| state.schedules.borrow().targets.get(&target).is_some_and(test))
}

#[derive(Default)]
pub(super) struct Schedules {
    targets: Tracked<Obj<Object>, Target>,
    pub updates: Updates,
    pub timers: Timers,
}

impl Schedules {
    fn exchange(&mut self, target: Obj<Object>, is_dormant: bool, scope: &Scope, new: Schedule) -> Schedule {
        let mut old = Schedule::default();
        let entry = self.targets.entry(target).or_insert_with(|| Target { is_dormant, ..Target::default() });
        let ids = match scope {
            Scope::All => std::mem::take(&mut entry.timers).into_values().collect(),
            Scope::Timer(key) => Vec::from_iter(entry.timers.remove(key)),
            _ => Vec::new(),
        };
        old.timers.extend(ids.into_iter().filter_map(|id| self.timers.remove(id)));
        for timer in new.timers {
            entry.timers.insert(timer.key.clone(), self.timers.add(timer, !entry.is_paused && !entry.is_dormant));
        }
        (old.priority, old.is_paused) = (entry.update.map(|booking| booking.rank.priority), entry.is_paused);
        if matches!(scope, Scope::All | Scope::Update) && old.priority != new.priority {
            let booking = new
                .priority
                .zip(target.cast())
                .map(|(priority, node)| self.updates.add(node, priority, entry.is_active()));
            std::mem::replace(&mut entry.update, booking).inspect(|&earlier| self.updates.remove(earlier));
        }
        let is_idle = entry.update.is_none() && entry.timers.is_empty() && !new.is_paused;
        if matches!(scope, Scope::All | Scope::Pause) {
            self.change(target, |entry| entry.is_paused = new.is_paused);
            is_idle.then(|| self.targets.remove(&target));
        }
        old
    }

    pub fn turn(&mut self, turn: Turn, trash: &mut Trash) {
        self.timers.turn(turn, trash);
        let (mut bookings, mut has_changed) = (Vec::new(), false);
        for (target, former) in self.targets.turn(turn, trash) {
            let update = |entry: &Target| Some((entry.update?, entry.is_active()));
            let (former, present) = (former.as_ref().and_then(update), self.targets.get(&target).and_then(update));
            if former != present {
                has_changed = true;
                former.inspect(|&(booking, _)| self.updates.remove(booking));
                bookings.extend(present);
            }
        }
        has_changed.then(|| self.updates.restore(bookings));
    }

    /// For a node that is running.
    pub fn add_default_update(&mut self, node: Obj<Node>) {
        if node.try_class().is_ok_and(has_updates)
            && self.targets.get(&node.erase()).is_none_or(|entry| entry.update.is_none())
        {
            self.exchange(node.erase(), false, &Scope::Update, Schedule { priority: Some(0), ..Schedule::default() });
        }
    }

    /// Gives what it had, unless entering would bring all of that back.
    pub fn remove_target(&mut self, target: Obj<Object>) -> Option<Former> {
        self.targets.get(&target)?;
        let old = self.exchange(target, true, &Scope::All, Schedule::default());
        (!old.timers.is_empty() || old.is_paused || old.priority.is_some_and(|priority| priority != 0))
            .then_some(Former(target, Scope::All, old))
    }

    pub fn set_dormant(&mut self, node: Obj<Object>, is_dormant: bool) {
        self.change(node, |entry| entry.is_dormant = is_dormant);
    }

    fn change(&mut self, target: Obj<Object>, change: impl FnOnce(&mut Target)) {
        let Some(entry) = self.targets.get_mut(&target) else { return };
        let was_active = entry.is_active();
        change(entry);
        if entry.is_active() != was_active {
            entry.update.into_iter().for_each(|booking| self.updates.set_active(booking, !was_active));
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

    /// Not during a tick. Callbacks are dropped oldest first.
    pub fn clear_schedules(&self) {
        let mut schedules = self.schedules.borrow_mut();
        Vec::from_iter(schedules.targets.keys().copied())
            .iter()
            .for_each(|target| _ = schedules.targets.remove(target));
        schedules.updates.clear();
        let timers = schedules.timers.clear();
        drop(schedules);
        drop(timers);
        self.inbox.clear();
    }
}
