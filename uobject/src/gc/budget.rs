//! How much a step may still do.

use std::time::Duration;

use crate::clock::Instant;

/// Units of work between looks at the clock, and so the least that any step does. A unit is about
/// one reference followed or one slot swept.
const QUANTUM: usize = 256;

pub(super) struct Budget {
    deadline: Option<Instant>,
    /// Units to do whatever the time.
    owed: usize,
    until_next_look: usize,
    is_spent: bool,
}

impl Budget {
    pub fn unlimited() -> Budget {
        Budget { deadline: None, owed: 0, until_next_look: QUANTUM, is_spent: false }
    }

    /// Runs from now.
    pub fn of(time: Duration, owed: usize) -> Budget {
        Budget { deadline: Instant::now().checked_add(time), owed, ..Budget::unlimited() }
    }

    /// Three quarters of the time that is left, and none of the debt.
    pub fn first_part(&self) -> Budget {
        let deadline = self.deadline.map(|deadline| deadline - deadline.saturating_duration_since(Instant::now()) / 4);
        Budget { deadline, ..Budget::unlimited() }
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
    fn charge(&mut self, against_debt: usize, against_clock: usize) {
        self.owed = self.owed.saturating_sub(against_debt);
        self.until_next_look = self.until_next_look.saturating_sub(against_clock);
        if self.until_next_look == 0 {
            self.until_next_look = QUANTUM;
            self.is_spent = self.owed == 0 && self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        }
    }

    /// Users' code may take any time, so the clock is read after every few calls of it.
    #[inline]
    pub fn spend_on_user_code(&mut self) {
        self.charge(1, QUANTUM / 8);
    }

    /// Allows the least that a step does once more, after work that took no notice of the budget.
    pub fn renew_quantum(&mut self) {
        if std::mem::take(&mut self.is_spent) {
            self.until_next_look = QUANTUM;
        }
    }
}
