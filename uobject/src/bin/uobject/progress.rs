//! A progress bar on standard error, for work that takes long enough to want one.

use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::printable;

/// Less than this many bytes are done before anybody could read a bar.
const LONG_WORK: u64 = 4 << 20;

/// Even an empty file takes a moment.
const LEAST_WEIGHT: u64 = 4096;

/// Shows only on a terminal, and clears itself when it is dropped.
pub struct Progress(ProgressBar);

fn weight(file: &Path) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len()).max(LEAST_WEIGHT)
}

impl Progress {
    /// For one [`step`](Self::step) on each of these files.
    pub fn over(files: &[impl AsRef<Path>]) -> Progress {
        let total = files.iter().map(|file| weight(file.as_ref())).sum();
        if total < LONG_WORK { Progress(ProgressBar::hidden()) } else { Progress::shown(total) }
    }

    /// For work on this many files, of which [`reach`](Self::reach) gives the number done.
    pub fn counting(doing: &str, files: usize) -> Progress {
        let is_long = files as u64 * LEAST_WEIGHT >= LONG_WORK;
        let progress = if is_long { Progress::shown(files as u64) } else { Progress(ProgressBar::hidden()) };
        progress.0.set_message(format!("{doing} {files} files"));
        progress
    }

    pub fn reach(&self, done: usize) {
        self.0.set_position(done as u64);
    }

    fn shown(total: u64) -> Progress {
        let style = ProgressStyle::with_template("{spinner} [{bar:30}] {percent:>3}% {elapsed} {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Progress(bar)
    }

    pub fn step<R>(&self, doing: &str, file: &Path, work: impl FnOnce() -> R) -> R {
        self.0.set_message(format!("{doing} {}", printable(file.display())));
        let result = work();
        self.0.inc(weight(file));
        result
    }
}
