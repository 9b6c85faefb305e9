//! How long the collector's latest steps took.

use std::cell::Cell;
use std::time::Duration;

use super::cycle::Collector;
use crate::realm::with_heap;

const KEPT: u64 = 128;

/// One call that worked on a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GcPause {
    /// Its place among the realm's pauses, from 1.
    pub number: u64,
    /// How long it took.
    pub length: Duration,
}

pub(super) struct Pauses {
    count: Cell<u64>,
    lengths: [Cell<Duration>; KEPT as usize],
}

impl Default for Pauses {
    fn default() -> Self {
        Pauses { count: Cell::new(0), lengths: std::array::from_fn(|_| Cell::default()) }
    }
}

impl Pauses {
    pub fn add(&self, length: Duration) {
        self.count.update(|count| count + 1);
        self.length_of(self.count.get()).set(length);
    }

    fn length_of(&self, number: u64) -> &Cell<Duration> {
        &self.lengths[(number % KEPT) as usize]
    }
}

/// The latest 128 pauses of the current realm's collector, oldest first.
pub fn recent_pauses() -> Vec<GcPause> {
    with_heap(|heap| {
        heap.local(|Collector { pauses, .. }: &Collector| {
            let numbers = pauses.count.get().saturating_sub(KEPT) + 1..=pauses.count.get();
            numbers.map(|number| GcPause { number, length: pauses.length_of(number).get() }).collect()
        })
    })
}
