//! Reloading the config when its files change.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use super::Config;
use super::bind::Bindings;
use super::realm::{current_bindings, set_config};
use super::source::Origin;
use crate::error::{Error, ErrorKind, Result, Warning, error};
use crate::object::with_heap;

/// Editors save in several steps, between which a file may be empty or missing.
const QUIET_TIME: Duration = Duration::from_millis(100);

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
    last_change: Arc<Mutex<Option<Instant>>>,
    _watcher: RecommendedWatcher,
}

impl ConfigWatcher {
    /// Starts watching. Files and folders that do not exist yet are noticed when they appear.
    ///
    /// # Errors
    /// If the operating system refuses.
    pub fn new() -> Result<Self> {
        // A file may have changed since it was read.
        let (watched, last_change) = (with_heap(current_bindings), Arc::new(Mutex::new(Some(Instant::now()))));
        Ok(Self { _watcher: watch(&watched.config, &last_change)?, watched, last_change })
    }

    /// Reloads the config if a file has changed, and has then been left alone for 100 ms. It never waits.
    ///
    /// Hooks and listeners run inside this call, on this thread. It returns the warnings of a reload, or `None` if there was
    /// none. After a later `set_config`, it watches the files of that config.
    ///
    /// # Errors
    /// As for [`reload_config`](super::reload_config). After a borrow conflict the next call tries again; after another
    /// error, the next change does.
    pub fn poll(&mut self) -> Result<Option<Vec<Warning>>> {
        with_heap(|heap| {
            let current = current_bindings(heap);
            let due = self.last_change.lock().take_if(|time| time.elapsed() >= QUIET_TIME);
            if due.is_some() || !Arc::ptr_eq(&current, &self.watched) {
                if due.is_none() {
                    // The old watcher may not cover these files, and takes the events that it has not handed on with it.
                    self.last_change.lock().get_or_insert_with(Instant::now);
                }
                // A folder may have appeared. Watching it before reading it leaves no gap.
                self.watched = current.clone();
                self._watcher = watch(&current.config, &self.last_change)?;
            }
            let Some(time) = due else { return Ok(None) };

            let config = current.config.read_again()?;
            if files_with_text(&config).eq(files_with_text(&current.config)) {
                return Ok(None);
            }
            let outcome = set_config(config);
            if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Borrowed) {
                self.last_change.lock().get_or_insert(time);
            }
            outcome.map(Some)
        })
    }
}

impl fmt::Debug for ConfigWatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConfigWatcher").field("last_change", &*self.last_change.lock()).finish_non_exhaustive()
    }
}

fn files_with_text(config: &Config) -> impl Iterator<Item = (&str, &str)> {
    config.layers().map(|layer| (layer.file.label(), layer.file.text())).filter(|(_, text)| !text.is_empty())
}

/// Folders are watched and not files, because a save replaces the file.
fn watch(config: &Config, last_change: &Arc<Mutex<Option<Instant>>>) -> Result<RecommendedWatcher> {
    let Interests { folders, names } = Interests::of(config);
    let last_change = last_change.clone();
    let matters = move |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ini"))
            || path.file_name().is_some_and(|name| names.contains(&name.to_ascii_lowercase()))
    };
    let on_event = move |event: notify::Result<notify::Event>| {
        // After an error, events may have been lost.
        if event
            .map_or(true, |event| event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(&matters)))
        {
            *last_change.lock() = Some(Instant::now());
        }
    };
    let refused = |cause: notify::Error| -> Error { error!(Io, "cannot watch for changes: {cause}") };
    let mut watcher = notify::recommended_watcher(on_event).map_err(refused)?;
    for folder in folders {
        watcher.watch(&folder, RecursiveMode::NonRecursive).map_err(|cause| refused(cause).in_file(&folder))?;
    }
    Ok(watcher)
}

#[derive(Default)]
struct Interests {
    folders: BTreeSet<PathBuf>,
    /// Of the files and folders that matter besides `*.ini`, in lower case.
    names: BTreeSet<OsString>,
}

impl Interests {
    fn of(config: &Config) -> Self {
        let mut interests = Self::default();
        for source in config.sources() {
            match &source.origin {
                Origin::Memory => {}
                Origin::File(place) | Origin::SavedFile(place) => {
                    interests.add(&place.absolute);
                    place.absolute.canonicalize().iter().for_each(|target| interests.add(target));
                }
                Origin::Folders(folders) => folders.places().iter().for_each(|place| interests.add(&place.absolute)),
            }
        }
        interests
    }

    /// Watches the nearest folder that exists, for the names that lead from it to `path`.
    fn add(&mut self, path: &Path) {
        for ancestor in path.ancestors() {
            self.names.extend(ancestor.file_name().map(|name| name.to_ascii_lowercase()));
            if ancestor.is_dir() {
                self.folders.insert(ancestor.to_owned());
                return;
            }
        }
    }
}
