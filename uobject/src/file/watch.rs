//! Hearing that files have changed, and waiting until whoever writes them is done.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{Event, EventKindMask, RecommendedWatcher, Watcher};
use parking_lot::Mutex;

use crate::error::{Error, Result, error};

/// Editors save in several steps, between which a file may be empty or missing.
const QUIET_TIME: Duration = Duration::from_millis(100);

/// A file that is written all the time must not hold up the others for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// The changes that have not been looked at yet.
#[derive(Debug)]
pub(crate) struct Changes {
    first: Instant,
    last: Instant,
    /// Files and folders. `None` if anything may have changed.
    pub paths: Option<BTreeSet<PathBuf>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pending(Arc<Mutex<Option<Changes>>>);

impl Pending {
    /// `None` stands for any path.
    pub fn note(&self, paths: Option<Vec<PathBuf>>) {
        let (now, mut pending) = (Instant::now(), self.0.lock());
        let changes = pending.get_or_insert(Changes { first: now, last: now, paths: Some(BTreeSet::new()) });
        changes.last = now;
        match (&mut changes.paths, paths) {
            (Some(known), Some(paths)) => known.extend(paths),
            (known, _) => *known = None,
        }
    }

    pub fn take_due(&self) -> Option<Changes> {
        self.0.lock().take_if(|changes| changes.last.elapsed() >= QUIET_TIME || changes.first.elapsed() >= LONGEST_WAIT)
    }

    /// Keeps changes that could not be dealt with for the next look.
    pub fn put_back(&self, mut changes: Changes) {
        let mut pending = self.0.lock();
        if let Some(later) = pending.take() {
            changes.paths = changes.paths.zip(later.paths).map(|(earlier, later)| &earlier | &later);
            changes.last = later.last;
        }
        *pending = Some(changes);
    }

    /// A watcher, so far of nothing, that notes here the events that matter.
    pub fn watcher(&self, matters: impl Fn(&Event) -> bool + Send + 'static) -> Result<RecommendedWatcher> {
        let pending = self.clone();
        let on_event = move |event: notify::Result<Event>| match event {
            Ok(event) if !event.need_rescan() && matters(&event) => pending.note(Some(event.paths)),
            Ok(event) if !event.need_rescan() => {}
            // Events may have been lost.
            _ => pending.note(None),
        };
        let settings = notify::Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        RecommendedWatcher::new(on_event, settings).map_err(cannot_watch)
    }
}

pub(crate) fn cannot_watch(cause: notify::Error) -> Error {
    error!(Io, "cannot watch for changes: {cause}")
}
