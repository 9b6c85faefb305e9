//! How much a step may still do.

use std::time::{Duration, Instant};

/// Units of work between looks at the clock, and so the least that any step does. A unit is about
/// one reference followed or one slot swept.
const QUANTUM: usize = 256;

pub(super) struct Budget {
    deadline: Option<Instant>,
    until_next_look: usize,
    is_spent: bool,
}

impl Budget {
    pub fn unlimited() -> Budget {
        Budget { deadline: None, until_next_look: QUANTUM, is_spent: false }
    }

    pub fn of(time: Duration, from: Instant) -> Budget {
        Budget { deadline: from.checked_add(time), ..Budget::unlimited() }
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    #[inline]
    pub fn spend(&mut self, units: usize) {
        self.until_next_look = self.until_next_look.saturating_sub(units);
        if self.until_next_look == 0 {
            self.until_next_look = QUANTUM;
            self.is_spent = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        }
    }

    /// Users' code may take any time, so the clock is read after every few calls of it.
    #[inline]
    pub fn spend_on_user_code(&mut self) {
        self.spend(QUANTUM / 8);
    }

    /// Allows the least that a step does once more, after work that took no notice of the budget.
    pub fn renew_quantum(&mut self) {
        if std::mem::take(&mut self.is_spent) {
            self.until_next_look = QUANTUM;
        }
    }
}
