//! One collection, run whole or in steps.

use std::cell::Cell;
use std::time::Duration;

use super::budget::Budget;
use super::mark::Marker;
use super::pacing::Pacer;
use super::pauses::Pauses;
use super::roots;
use super::sweep::Sweeper;
use crate::clock::Instant;
use crate::error::{Result, error};
use crate::realm::{Gate, Heap, with_heap};

/// What one collection did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GcStats {
    /// Objects that it found unreachable.
    pub freed: usize,
    /// Objects alive at its end, with class default objects and packages.
    pub live: usize,
    /// Destroyed objects that are not yet ready to be dropped.
    pub waiting: usize,
    /// Bytes of empty slabs that went back to the allocator.
    pub released_bytes: usize,
    /// The number of calls that it took.
    pub steps: usize,
    /// The time spent marking.
    pub mark_time: Duration,
    /// The time spent ending objects.
    pub sweep_time: Duration,
    /// The time of its longest call.
    pub longest_step: Duration,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a realm has one, inside a box")]
enum Phase {
    Marking(Marker),
    Sweeping(Sweeper),
}

#[derive(Clone)]
pub(super) struct Cycle {
    phase: Phase,
    stats: GcStats,
    live_at_start: usize,
}

#[derive(Default)]
pub(super) struct Collector {
    /// Taken out for the length of a step.
    pub cycle: Cell<Option<Box<Cycle>>>,
    pub pauses: Pauses,
}

/// Frees every object of the current realm that is not reachable from a root, cycles of counts too.
///
/// A handle in a local variable is no root. A collection that was begun in steps is finished first.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Hunter { prey: Option<Obj<Hunter>> }
/// let [wolf, deer, stray] = ["Wolf", "Deer", "Stray"].map(|name| new_object::<Hunter>(None, name, None).unwrap());
/// wolf.add_to_root();
/// wolf.borrow_mut().prey = Some(deer);
///
/// assert_eq!(collect_garbage()?.freed, 1);
/// assert!(deer.is_alive() && !stray.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// Off the game thread, while an object is mutably borrowed, or from a destructor. Nothing changes then.
///
/// # Panics
/// If a hook or `Drop` panics, once all the garbage has been dropped all the same.
#[doc(alias = "CollectGarbage")]
pub fn collect_garbage() -> Result<GcStats> {
    with_heap(|heap| {
        check_collectable(heap)?;
        heap.local(|collector: &Collector| heap.while_ending(|| collector.collect_fully(heap)))
    })
}

/// Works on a collection for about `budget`, and begins one if none is running. Gives its
/// statistics if it has ended.
///
/// Between steps, use objects as you like. Every step makes some progress, even with no budget.
///
/// This reads the clock, so the step in which an object dies differs from run to run, and with it the order of later
/// objects. [`collect_paced`](super::collect_paced) does not.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let stray = new_object::<Actor>(None, "Stray", None)?;
/// while collect_step(std::time::Duration::from_millis(1))?.is_none() {
///     // Run a frame here.
/// }
/// assert!(!stray.is_alive());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`collect_garbage`].
///
/// # Panics
/// If a hook or `Drop` panics, at the end of the step. The next step goes on.
#[doc(alias = "IncrementalPurgeGarbage")]
pub fn collect_step(budget: Duration) -> Result<Option<GcStats>> {
    step_within(Budget::by_clock(budget))
}

pub(super) fn step_within(budget: Budget) -> Result<Option<GcStats>> {
    if super::pacing::gc_pacing().stress {
        return collect_garbage().map(Some);
    }
    with_heap(|heap| {
        check_collectable(heap)?;
        heap.local(|collector: &Collector| heap.while_ending(|| collector.step(heap, budget, false)))
    })
}

pub(super) fn check_collectable(heap: &Heap) -> Result<()> {
    if heap.is_off_game_thread() {
        return Err(error!(
            WrongThread,
            "only the realm's game thread can collect; collect there, or call `Realm::claim` on this thread first"
        ));
    }
    if heap.is_ending() {
        return Err(error!(
            NotAllowed,
            "cannot collect from a destructor or from `begin_destroy`; ask again afterwards"
        ));
    }
    roots::check_readable(heap).map_err(|error| error.context("cannot collect"))
}

impl Collector {
    pub fn is_running(&self) -> bool {
        let cycle = self.cycle.take();
        let is_running = cycle.is_some();
        self.cycle.set(cycle);
        is_running
    }

    fn collect_fully(&self, heap: &Heap) -> Result<GcStats> {
        let earlier = if self.is_running() { self.step(heap, Budget::unlimited(), false)? } else { None };
        let mut stats = self.step(heap, Budget::unlimited(), true)?.unwrap_or_default();
        stats.freed += earlier.map_or(0, |earlier| earlier.freed);
        Ok(stats)
    }

    /// Call inside `while_ending`. A full collection must end in this step.
    fn step(&self, heap: &Heap, mut budget: Budget, is_full: bool) -> Result<Option<GcStats>> {
        let start = Instant::now();
        let span = tracing::debug_span!(
            "collect",
            full = is_full,
            freed = tracing::field::Empty,
            live = tracing::field::Empty
        )
        .entered();
        heap.deliver_mail();
        heap.poll_waiting();
        heap.end_queued();
        // Those may have run users' code, which may have kept a guard.
        heap.settle_counts();
        roots::check_readable(heap)?;

        let mut cycle = self.cycle.take().unwrap_or_else(|| Cycle::begin(heap, is_full));
        let Cycle { phase, stats, live_at_start } = &mut *cycle;
        stats.steps += 1;
        if let Phase::Marking(marker) = phase {
            let is_done = tracing::debug_span!("mark").in_scope(|| marker.advance(heap, &mut budget));
            stats.mark_time += start.elapsed();
            if is_done {
                heap.set_gate(Gate::MARKING, false);
                heap.barrier.tally.take();
                *phase = Phase::Sweeping(Sweeper::begin(heap));
            }
        }
        let mut is_done = false;
        if let Phase::Sweeping(sweeper) = phase {
            let sweep_start = Instant::now();
            is_done = tracing::debug_span!("sweep").in_scope(|| sweeper.advance(heap, &mut budget, stats));
            stats.sweep_time += sweep_start.elapsed();
        }
        let length = start.elapsed();
        stats.longest_step = stats.longest_step.max(length);
        self.pauses.add(length);
        if !is_done {
            self.cycle.set(Some(cycle));
            return Ok(None);
        }
        (stats.live, stats.waiting) = (heap.live_count(), heap.waiting_count());
        heap.local(|pacer: &Pacer| pacer.note_end(heap, live_at_start.saturating_sub(stats.freed).min(stats.live)));
        span.record("freed", stats.freed).record("live", stats.live);
        super::memory::trace_by_class(heap);
        Ok(Some(*stats))
    }
}

impl Cycle {
    /// How many chunks it has looked for roots in, while it marks.
    pub fn searched_chunks(&self) -> usize {
        if let Phase::Marking(marker) = &self.phase { marker.unsearched.start } else { 0 }
    }

    fn begin(heap: &Heap, is_full: bool) -> Box<Cycle> {
        heap.local(Pacer::note_beginning);
        heap.cycle.update(|cycle| cycle.wrapping_add(1));
        heap.set_gate(Gate::MARKING, true);
        Box::new(Cycle {
            phase: Phase::Marking(Marker::begin(heap, is_full)),
            stats: GcStats::default(),
            live_at_start: heap.live_count(),
        })
    }
}
