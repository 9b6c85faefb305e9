//! Reloading the config when its files change.

mod interests;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use interests::Interests;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use super::Config;
use super::bind::Bindings;
use super::realm::{current_bindings, set_config};
use crate::error::{Error, ErrorKind, Result, Warning, error};
use crate::realm::with_objects;

/// Editors save in several steps, between which a file may be empty or missing.
const QUIET_TIME: Duration = Duration::from_millis(100);

/// A layer that is written all the time must not hold up the others for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// The changes that have not been looked at yet.
#[derive(Clone, Copy, Debug)]
struct Changes {
    first: Instant,
    last: Instant,
}

type Pending = Arc<Mutex<Option<Changes>>>;

fn note_change(pending: &Pending) {
    let now = Instant::now();
    pending.lock().get_or_insert(Changes { first: now, last: now }).last = now;
}

/// Watches the files and folders of the current realm's config. Call [`poll`](Self::poll) once a frame.
///
/// ```no_run
/// let mut watcher = uobject::config::ConfigWatcher::new()?;
/// loop {
///     match watcher.poll() {
///         Ok(warnings) => warnings.iter().flatten().for_each(|warning| eprintln!("{warning}")),
///         Err(error) => eprintln!("the config stays as it was: {error}"),
///     }
///     // Run the frame.
/// }
/// # Ok::<(), uobject::Error>(())
/// ```
pub struct ConfigWatcher {
    /// The config that `_watcher` was set up for.
    watched: Arc<Bindings>,
    pending: Pending,
    _watcher: RecommendedWatcher,
}

impl ConfigWatcher {
    /// Starts watching. It follows links, and notices files and folders that appear or are replaced.
    ///
    /// # Errors
    /// If the operating system refuses.
    pub fn new() -> Result<Self> {
        let (watched, pending) = (current_bindings(), Pending::default());
        // A file may have changed since it was read.
        note_change(&pending);
        Ok(Self { _watcher: watch(&watched.config, &pending)?, watched, pending })
    }

    /// Reloads the config if a file has changed, and has then been left alone for 100 ms or has gone on changing for a
    /// second. It never waits.
    ///
    /// Hooks and listeners run inside this call, on this thread. It returns the warnings of a reload, or `None` if there was
    /// none. After a later `set_config`, it watches the files of that config.
    ///
    /// # Errors
    /// As for [`reload_config`](super::reload_config). After a borrow conflict the next call tries again; after another
    /// error, the next change does.
    pub fn poll(&mut self) -> Result<Option<Vec<Warning>>> {
        with_objects(|_| {
            let current = current_bindings();
            let is_due =
                |changes: &mut Changes| changes.last.elapsed() >= QUIET_TIME || changes.first.elapsed() >= LONGEST_WAIT;
            let due = self.pending.lock().take_if(is_due);
            if due.is_some() || !Arc::ptr_eq(&current, &self.watched) {
                if due.is_none() {
                    // The old watcher may not cover these files, and takes the events that it has not handed on with it.
                    note_change(&self.pending);
                }
                // A folder may have appeared. Watching it before reading it leaves no gap.
                self.watched = current.clone();
                self._watcher = watch(&current.config, &self.pending)?;
            }
            let Some(changes) = due else { return Ok(None) };

            let config = current.config.read_again()?;
            if files_with_text(&config).eq(files_with_text(&current.config)) {
                return Ok(None);
            }
            let outcome = set_config(config);
            if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Borrowed) {
                self.pending.lock().get_or_insert(changes);
            }
            outcome.map(Some)
        })
    }
}

impl fmt::Debug for ConfigWatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConfigWatcher").field("pending", &*self.pending.lock()).finish_non_exhaustive()
    }
}

fn files_with_text(config: &Config) -> impl Iterator<Item = (&str, &str)> {
    config.layers().map(|layer| (layer.file.label(), layer.file.text())).filter(|(_, text)| !text.is_empty())
}

fn watch(config: &Config, pending: &Pending) -> Result<RecommendedWatcher> {
    let interests = Arc::new(Interests::of(config));
    let on_event = {
        let (interests, pending) = (interests.clone(), pending.clone());
        move |event: notify::Result<notify::Event>| {
            // After an error, events may have been lost.
            if event.map_or(true, |event| event.need_rescan() || interests.include(&event)) {
                note_change(&pending);
            }
        }
    };
    let refused = |cause: notify::Error| -> Error { error!(Io, "cannot watch for changes: {cause}") };
    let settings = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(on_event, settings).map_err(refused)?;
    for (folder, holds_files) in interests.folders() {
        match watcher.watch(folder, RecursiveMode::NonRecursive) {
            // A folder that is only on the way may be closed to this user, and one may have gone just now.
            Err(cause) if holds_files && folder.is_dir() => return Err(refused(cause).in_file(folder)),
            _ => {}
        }
    }
    // Nothing has told of folders and links that changed before their parents were watched.
    if Interests::of(config) != *interests {
        note_change(pending);
    }
    Ok(watcher)
}
