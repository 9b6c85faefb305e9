//! What scripts have to tell the program.

use std::collections::VecDeque;
use std::fmt;

use crate::error::{Printable, ScriptError};

/// Something that has happened since the last [`poll`](crate::Scripts::poll). `Display` gives one line that is safe for a
/// terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Report {
    /// This file of a folder was loaded or reloaded.
    Loaded(String),
    /// A script called `print`.
    Printed(String),
    /// A file, an override, a listener or a task has failed.
    Failed(ScriptError),
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Report::Loaded(file) => write!(f, "Loaded {}", Printable(file)),
            Report::Printed(text) => Printable(text).fmt(f),
            Report::Failed(error) => error.fmt(f),
        }
    }
}

#[derive(Default)]
pub(crate) struct Reports(VecDeque<Report>);

impl Reports {
    const MOST: usize = 256;

    /// A mistake that is made in every frame is listed once, and printing does not push mistakes out.
    pub fn add(&mut self, report: Report) {
        match &report {
            Report::Failed(_) if self.0.contains(&report) => return,
            Report::Failed(error) => tracing::error!("{error:#}"),
            _ => tracing::info!("{report}"),
        }
        if self.0.len() == Self::MOST {
            self.0.remove(self.0.iter().position(|old| !matches!(old, Report::Failed(_))).unwrap_or(0));
        }
        self.0.push_back(report);
    }

    pub fn take(&mut self) -> Vec<Report> {
        self.0.drain(..).collect()
    }
}
