//! How much a step may still do.

use std::time::Duration;

use crate::clock::Instant;

/// Units of work between looks at the limit, and so the least that any step does. A unit is about
/// one reference followed or one slot swept.
const QUANTUM: usize = 256;
/// What a unit takes in an optimised build, when the heap is far larger than the processor's cache.
const UNIT: Duration = Duration::from_nanos(50);
/// What a call of a hook or `Drop` counts as.
const UNITS_FOR_USER_CODE: usize = 6;

#[derive(Clone, Copy)]
enum Limit {
    None,
    Deadline(Instant),
    Units(usize),
}

pub(super) struct Budget {
    limit: Limit,
    spent: usize,
    until_next_look: usize,
    is_spent: bool,
}

impl Budget {
    fn new(limit: Limit) -> Budget {
        Budget { limit, spent: 0, until_next_look: QUANTUM, is_spent: false }
    }

    pub fn unlimited() -> Budget {
        Budget::new(Limit::None)
    }

    /// Runs from now.
    pub fn by_clock(time: Duration) -> Budget {
        Budget::new(Instant::now().checked_add(time).map_or(Limit::None, Limit::Deadline))
    }

    /// The work that takes about `time`, or `least` units if that is more. It is the same on every run.
    pub fn by_work(time: Duration, least: usize) -> Budget {
        let units = usize::try_from(time.as_nanos() / UNIT.as_nanos()).unwrap_or(usize::MAX);
        Budget::new(Limit::Units(units.max(least)))
    }

    /// Lets `work` have three quarters of what is left.
    pub fn with_first_part(&mut self, work: impl FnOnce(&mut Budget)) {
        let mut part = Budget::new(match self.limit {
            Limit::None => Limit::None,
            Limit::Deadline(end) => Limit::Deadline(end - end.saturating_duration_since(Instant::now()) / 4),
            Limit::Units(units) => Limit::Units(units.saturating_sub(self.spent) / 4 * 3),
        });
        work(&mut part);
        self.spent += part.spent;
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    #[inline]
    pub fn spend(&mut self, units: usize) {
        self.charge(units, units);
    }

    #[inline]
    fn charge(&mut self, units: usize, towards_next_look: usize) {
        self.spent += units;
        self.until_next_look = self.until_next_look.saturating_sub(towards_next_look);
        if self.until_next_look == 0 {
            self.until_next_look = QUANTUM;
            self.is_spent = match self.limit {
                Limit::None => false,
                Limit::Deadline(end) => Instant::now() >= end,
                Limit::Units(units) => self.spent >= units,
            };
        }
    }

    /// Users' code may take any time, so a clock is read after every few calls of it.
    #[inline]
    pub fn spend_on_user_code(&mut self) {
        self.charge(UNITS_FOR_USER_CODE, QUANTUM / 8);
    }

    /// Allows the least that a step does once more, after work that took no notice of the budget.
    pub fn renew_quantum(&mut self) {
        if std::mem::take(&mut self.is_spent) {
            self.until_next_look = QUANTUM;
        }
    }
}
