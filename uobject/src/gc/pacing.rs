//! When to collect, and for how long, in a program that asks once a frame.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::GcStats;
use super::budget::Budget;
use super::cycle::{Collector, check_collectable, step_within};
use super::weight::Scales;
use crate::error::Result;
use crate::realm::{Heap, with_heap};

/// The work that each new object costs a collector that is behind: several times what marking
/// and sweeping one takes, so that it gains ground.
const UNITS_FOR_EACH_NEW_OBJECT: usize = 32;
/// What an object that has survived is taken to weigh. A collection costs by the object, however large that is.
const BYTES_FOR_EACH_SURVIVOR: usize = 128;

/// When [`collect_paced`] begins a collection, and how much it does in a step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GcPacing {
    /// The size of one step; 1 ms by default. It stands for a fixed amount of work, which takes at most about that long
    /// in an optimised build. If the program outruns the collector, so that the heap reaches twice the size at which a
    /// collection is due, a step does as much as it needs to keep up with the objects created since the one before.
    pub budget: Duration,
    /// Begin once the number of objects has grown by this share since the last collection; 0.5 by default.
    pub growth: f64,
    /// But not before it has grown by this many; 1,000 by default.
    pub min_growth: usize,
    /// Also begin once objects and their properties have taken on about this many bytes; 16 MiB by default. In a heap of
    /// more than a quarter of a million objects, that rises with their number.
    pub min_growth_bytes: usize,
    /// Begin after this many calls in any case; 3,600 by default, a minute at 60 frames a second.
    pub max_idle_calls: u32,
    /// For tests: every [`collect_paced`] and [`collect_step`](super::collect_step), and so every frame, is a full
    /// collection, so that a missing root shows at once.
    pub stress: bool,
}

impl Default for GcPacing {
    fn default() -> Self {
        Self {
            budget: Duration::from_millis(1),
            growth: 0.5,
            min_growth: 1000,
            min_growth_bytes: 16 << 20,
            max_idle_calls: 3600,
            stress: false,
        }
    }
}

#[derive(Default)]
pub(super) struct Pacer {
    pacing: Cell<GcPacing>,
    pub pace: RefCell<Pace>,
}

/// All that decides when the next collection begins, as plain data. None of it comes from the clock.
#[derive(Clone, Default)]
pub(super) struct Pace {
    idle_calls: u32,
    live_after_last_call: usize,
    /// How many of the objects that the last collection began with it kept.
    survivors: usize,
    /// Since the last collection began.
    new_bytes: usize,
    scales: Scales,
}

/// The current realm's pacing.
pub(super) fn gc_pacing() -> GcPacing {
    with_heap(|heap| heap.local(|pacer: &Pacer| pacer.pacing.get()))
}

/// Changes the current realm's pacing, as in `set_gc_pacing(|pacing| pacing.stress = true)`.
pub fn set_gc_pacing(change: impl FnOnce(&mut GcPacing)) {
    let mut pacing = gc_pacing();
    change(&mut pacing);
    with_heap(|heap| heap.local(|pacer: &Pacer| pacer.pacing.set(pacing)));
}

/// Does one step if a collection is running or is due. Call it once a frame, as the frame loop does, and memory levels
/// off under churn.
///
/// It counts work and never reads the clock to decide, so two runs of one program free the same objects in the same calls.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let stray = new_object::<Actor>(None, "Stray", None)?;
/// uobject::gc::collect_paced()?;
/// assert!(stray.is_alive()); // One object is not worth a collection.
///
/// uobject::gc::set_gc_pacing(|pacing| pacing.stress = true);
/// uobject::gc::collect_paced()?;
/// assert!(!stray.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`collect_garbage`](super::collect_garbage).
pub fn collect_paced() -> Result<Option<GcStats>> {
    with_heap(|heap| {
        heap.local(|pacer: &Pacer| {
            let budget = pacer.pace.borrow_mut().next_budget(heap, pacer.pacing.get());
            let outcome = match budget {
                Some(budget) => {
                    let outcome = step_within(budget);
                    pacer.pace.borrow_mut().scales.forget_freed(heap);
                    outcome
                }
                // The same answer whether or not a step is due.
                None if heap.is_off_game_thread() || heap.borrows.any() => check_collectable(heap).map(|()| None),
                None => Ok(None),
            };
            pacer.pace.borrow_mut().live_after_last_call = heap.live_count();
            outcome
        })
    })
}

impl Pacer {
    pub(super) fn note_beginning(&self) {
        self.pace.borrow_mut().new_bytes = 0;
    }

    pub(super) fn note_end(&self, heap: &Heap, survivors: usize) {
        let mut pace = self.pace.borrow_mut();
        pace.survivors = survivors;
        pace.scales.forget_freed(heap);
    }
}

impl Pace {
    fn next_budget(&mut self, heap: &Heap, pacing: GcPacing) -> Option<Budget> {
        let (is_running, live) = (heap.local(Collector::is_running), heap.live_count());
        let share = (self.survivors as f64 * pacing.growth) as usize;
        let due_at = self.survivors.saturating_add(share.max(pacing.min_growth).max(1));
        self.new_bytes = self.new_bytes.saturating_add(self.scales.look(heap));
        let is_heavy =
            self.new_bytes >= share.saturating_mul(BYTES_FOR_EACH_SURVIVOR).max(pacing.min_growth_bytes).max(1);
        self.idle_calls = self.idle_calls.saturating_add(1);
        if !(is_running || pacing.stress || live >= due_at || is_heavy || self.idle_calls >= pacing.max_idle_calls) {
            return None;
        }
        self.idle_calls = 0;
        let is_behind = is_running && live / 2 >= due_at;
        let created = if is_behind { live.saturating_sub(self.live_after_last_call) } else { 0 };
        Some(Budget::by_work(pacing.budget, created.saturating_mul(UNITS_FOR_EACH_NEW_OBJECT)))
    }
}
