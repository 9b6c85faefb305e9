//! When to collect, and for how long, in a program that asks once a frame.

use std::cell::Cell;
use std::time::Duration;

use super::GcStats;
use super::budget::Budget;
use super::cycle::{Collector, check_collectable, step_within};
use crate::error::Result;
use crate::realm::with_heap;

/// The work that each new object costs a collector that is behind: several times what marking
/// and sweeping one takes, so that it gains ground.
const UNITS_FOR_EACH_NEW_OBJECT: usize = 16;

/// When [`collect_paced`] begins a collection, and how long it works on it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GcPacing {
    /// The time for one step; 1 ms by default. If the program outruns the collector, so that the
    /// heap reaches twice the size at which a collection is due, a step takes as long as it needs
    /// to keep up with the objects created since the one before.
    pub budget: Duration,
    /// Begin once the number of objects has grown by this share since the last collection; 0.5 by default.
    pub growth: f64,
    /// But not before it has grown by this many; 1,000 by default.
    pub min_growth: usize,
    /// Begin after this many calls in any case; 3,600 by default, a minute at 60 frames a second.
    pub max_idle_calls: u32,
    /// For tests: every [`collect_paced`] and [`collect_step`](super::collect_step), and so every frame, is a full
    /// collection, so that a missing root shows at once.
    pub stress: bool,
}

impl Default for GcPacing {
    fn default() -> Self {
        Self { budget: Duration::from_millis(1), growth: 0.5, min_growth: 1000, max_idle_calls: 3600, stress: false }
    }
}

#[derive(Default)]
struct Pacer {
    pacing: Cell<GcPacing>,
    idle_calls: Cell<u32>,
    live_after_last_call: Cell<usize>,
}

/// The current realm's pacing.
pub fn gc_pacing() -> GcPacing {
    with_heap(|heap| heap.local(|pacer: &Pacer| pacer.pacing.get()))
}

/// Changes the current realm's pacing, as in `set_gc_pacing(|pacing| pacing.stress = true)`.
pub fn set_gc_pacing(change: impl FnOnce(&mut GcPacing)) {
    let mut pacing = gc_pacing();
    change(&mut pacing);
    with_heap(|heap| heap.local(|pacer: &Pacer| pacer.pacing.set(pacing)));
}

/// Does one [`collect_step`](super::collect_step) if a collection is running or is due. Call it once a frame, as the
/// frame loop does, and memory levels off under churn.
///
/// # Errors
/// As for [`collect_garbage`](super::collect_garbage).
pub fn collect_paced() -> Result<Option<GcStats>> {
    with_heap(|heap| {
        heap.local(|pacer: &Pacer| {
            let (is_running, survivors) =
                heap.local(|collector: &Collector| (collector.is_running(), collector.survivors.get()));
            let outcome = match pacer.next_budget(is_running, survivors, heap.live_count()) {
                Some(budget) => step_within(budget),
                // The same answer whether or not a step is due.
                None if heap.is_off_game_thread() || heap.borrows.any() => check_collectable(heap).map(|()| None),
                None => Ok(None),
            };
            pacer.live_after_last_call.set(heap.live_count());
            outcome
        })
    })
}

impl Pacer {
    fn next_budget(&self, is_running: bool, survivors: usize, live: usize) -> Option<Budget> {
        let pacing = self.pacing.get();
        let growth = ((survivors as f64 * pacing.growth) as usize).max(pacing.min_growth).max(1);
        let due_at = survivors.saturating_add(growth);
        self.idle_calls.update(|calls| calls.saturating_add(1));
        if !(is_running || pacing.stress || live >= due_at || self.idle_calls.get() >= pacing.max_idle_calls) {
            return None;
        }
        self.idle_calls.set(0);
        let is_behind = is_running && live / 2 >= due_at;
        let created = if is_behind { live.saturating_sub(self.live_after_last_call.get()) } else { 0 };
        Some(Budget::of(pacing.budget, created.saturating_mul(UNITS_FOR_EACH_NEW_OBJECT)))
    }
}
