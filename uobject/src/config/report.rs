//! Collecting warnings, up to a number that somebody might still read.

use crate::error::{Warning, error};

const MAX_WARNINGS: usize = 1000;

#[derive(Default)]
pub(super) struct Report {
    warnings: Vec<Warning>,
    left_out: usize,
}

impl Report {
    /// Past the limit, `make` is not called.
    pub(super) fn add_with(&mut self, make: impl FnOnce() -> Warning) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(make());
        } else {
            self.left_out += 1;
        }
    }

    pub(super) fn finish(mut self) -> Vec<Warning> {
        if self.left_out > 0 {
            let summary = error!(Limit, "{} more warnings are left out", self.left_out);
            let last_place = self.warnings.last().and_then(Warning::location).cloned();
            self.warnings.push(last_place.into_iter().fold(summary, |summary, place| summary.at(place)).into());
        }
        self.warnings
    }
}
