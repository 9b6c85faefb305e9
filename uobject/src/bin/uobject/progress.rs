//! A progress bar on standard error, for work that takes long enough to want one.

use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::printable;

/// Less than this many bytes are done before anybody could read a bar.
const LONG_WORK: u64 = 4 << 20;

/// Shows only on a terminal, and clears itself when it is dropped.
pub struct Progress(ProgressBar);

/// Even an empty file takes a moment.
fn weight(file: &Path) -> u64 {
    file.metadata().map_or(0, |metadata| metadata.len()).max(4096)
}

impl Progress {
    /// For one [`step`](Self::step) on each of these files.
    pub fn over(files: &[impl AsRef<Path>]) -> Progress {
        let total = files.iter().map(|file| weight(file.as_ref())).sum();
        if total < LONG_WORK {
            return Progress(ProgressBar::hidden());
        }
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
