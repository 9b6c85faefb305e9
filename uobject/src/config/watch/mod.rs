//! Reloading the config when its files change.

mod interests;

use std::fmt;
use std::sync::Arc;

use interests::Interests;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::Config;
use super::bind::Bindings;
use super::realm::{current_bindings, set_config};
use crate::error::{ErrorKind, Result, Warning};
use crate::file::watch::{Pending, cannot_watch};
use crate::realm::with_objects;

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
        pending.note(None);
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
            let due = self.pending.take_due();
            if due.is_some() || !Arc::ptr_eq(&current, &self.watched) {
                if due.is_none() {
                    // The old watcher may not cover these files, and takes the events that it has not handed on with it.
                    self.pending.note(None);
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
                self.pending.put_back(changes);
            }
            outcome.map(Some)
        })
    }
}

impl fmt::Debug for ConfigWatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConfigWatcher").field("pending", &self.pending).finish_non_exhaustive()
    }
}

fn files_with_text(config: &Config) -> impl Iterator<Item = (&str, &str)> {
    config.layers().map(|layer| (layer.file.label(), layer.file.text())).filter(|(_, text)| !text.is_empty())
}

fn watch(config: &Config, pending: &Pending) -> Result<RecommendedWatcher> {
    let interests = Arc::new(Interests::of(config));
    let mut watcher = pending.watcher({
        let interests = interests.clone();
        move |event| interests.include(event)
    })?;
    for (folder, holds_files) in interests.folders() {
        match watcher.watch(folder, RecursiveMode::NonRecursive) {
            // A folder that is only on the way may be closed to this user, and one may have gone just now.
            Err(cause) if holds_files && folder.is_dir() => return Err(cannot_watch(cause).in_file(folder)),
            _ => {}
        }
    }
    // Nothing has told of folders and links that changed before their parents were watched.
    if Interests::of(config) != *interests {
        pending.note(None);
    }
    Ok(watcher)
}
