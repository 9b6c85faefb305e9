//! Reloading packages when their files change.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ahash::AHashSet;
use indexmap::IndexMap;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::load::load_as;
use super::mount::Mounts;
use super::state::{check_not_loading, with_state};
use super::{AssetRegistry, Document, Loaded};
use crate::error::{Error, ErrorKind, Result};
use crate::file::Stamp;
use crate::file::watch::{Pending, cannot_watch};
use crate::handle::Obj;
use crate::realm::{Package, Status, objects, with_objects};

/// How often a watcher looks for packages that have been loaded or saved, and for new mounts.
const CENSUS_INTERVAL: Duration = Duration::from_millis(250);

/// What a [`PackageWatcher`] has done about an open package whose file has changed.
#[derive(Debug)]
#[non_exhaustive]
pub enum FileChange {
    /// It was reloaded in place. This has the warnings.
    Reloaded(Loaded),
    /// It stays as it is, since it has unsaved edits. `load_package` discards those, and `overwrite_package` keeps them.
    Conflict(Obj<Package>),
    /// It stays as it is, and its file is gone.
    Removed(Obj<Package>),
    /// It stays as it is, since the file cannot be loaded. The next change tries again.
    Failed(Obj<Package>, Error),
}

/// Watches the files of the current realm's open packages, and its mounted folders. Call [`poll`](Self::poll) once a frame.
///
/// ```no_run
/// use uobject::package::{FileChange, PackageWatcher};
///
/// let mut watcher = PackageWatcher::new()?;
/// loop {
///     for change in watcher.poll()? {
///         match change {
///             FileChange::Conflict(package) => eprintln!("{package} has changed on disk, and has unsaved edits"),
///             FileChange::Failed(_, error) => eprintln!("{error}"),
///             _ => {}
///         }
///     }
///     // Run the frame.
/// }
/// # Ok::<(), uobject::Error>(())
/// ```
pub struct PackageWatcher {
    watcher: RecommendedWatcher,
    pending: Pending,
    mounts: Mounts,
    /// The folders that `watcher` has, and whether with all inside them.
    folders: BTreeMap<PathBuf, bool>,
    open: IndexMap<Obj<Package>, OpenFile>,
    last_census: Instant,
    registry: Option<AssetRegistry>,
    is_registry_stale: bool,
}

struct OpenFile {
    /// As the package knows it, and without links, as events name it.
    given: PathBuf,
    real: PathBuf,
    /// The content that has been reported as a conflict or a failure, or `Some(None)` for a missing file.
    reported: Option<Option<Stamp>>,
}

impl PackageWatcher {
    /// Starts watching. It also covers the packages that are loaded or saved later, and later mounts.
    ///
    /// # Errors
    /// If the operating system refuses.
    pub fn new() -> Result<Self> {
        let pending = Pending::default();
        let mut watcher = Self {
            watcher: pending.watcher(|_| true)?,
            pending,
            mounts: Mounts::default(),
            folders: BTreeMap::new(),
            open: IndexMap::new(),
            last_census: Instant::now(),
            registry: None,
            is_registry_stale: false,
        };
        watcher.take_census().map(|()| watcher)
    }

    /// Reloads each open package whose file has changed and has then been left alone for 100 ms, after the packages that it
    /// needs. It never waits, passes over the program's own saves, and reports each state of a file once.
    ///
    /// A package with an unsaved edit, which is an `edit` call or a transaction, is not reloaded. Plain writes are a running
    /// game's, and a reload replaces them. A package that is borrowed is reloaded by a later call.
    ///
    /// # Errors
    /// If the operating system refuses to watch another folder.
    pub fn poll(&mut self) -> Result<Vec<FileChange>> {
        if self.last_census.elapsed() >= CENSUS_INTERVAL {
            self.take_census()?;
        }
        let Some(changes) = self.pending.take_due() else { return Ok(Vec::new()) };
        self.is_registry_stale = true;
        let has_changed =
            |path: &Path| changes.paths.as_ref().is_none_or(|all| path.ancestors().any(|it| all.contains(it)));
        // A folder that was replaced has lost its watch.
        self.folders.retain(|folder, _| !has_changed(folder));
        let touched = self.open.iter().filter(|(_, file)| has_changed(&file.real)).map(|(&package, _)| package);
        let changed: Vec<_> = touched.filter_map(|package| Some((package, self.news_of(package)?))).collect();
        let in_order = dependencies_first(changed);
        Ok(in_order.into_iter().filter_map(|(package, content)| self.follow(package, content)).collect())
    }

    /// The registry of the mounted folders, with the changes that [`poll`](Self::poll) has seen. The first call scans them.
    pub fn assets(&mut self) -> &AssetRegistry {
        if let (Some(registry), true) = (&mut self.registry, std::mem::take(&mut self.is_registry_stale)) {
            registry.refresh();
        }
        self.registry.get_or_insert_with(AssetRegistry::scan)
    }

    /// What the file of a package holds now, if neither the package nor the user has seen that.
    fn news_of(&self, package: Obj<Package>) -> Option<Option<Stamp>> {
        let file = self.open.get(&package).filter(|file| package.file().as_ref() == Some(&file.given))?;
        // A file that cannot be read differs from any content, and the load then says why.
        let now = Stamp::of_file(&file.given).unwrap_or_else(|_| Some(Stamp::of(&file.given, &[])));
        let is_same = |seen: &Option<Stamp>| match (seen, &now) {
            (Some(seen), Some(now)) => seen.has_content_of(now),
            (seen, now) => seen.is_none() && now.is_none(),
        };
        let seen = with_state(package, |state| state.seen(&file.given));
        (!is_same(&seen) && !file.reported.as_ref().is_some_and(is_same)).then_some(now)
    }

    fn follow(&mut self, package: Obj<Package>, content: Option<Stamp>) -> Option<FileChange> {
        let file = self.open.get_mut(&package)?;
        let is_edited = with_objects(|objects| Some(objects.find(package.erase())?.is(Status::EDITED)))?;
        let change = match &content {
            None => Some(FileChange::Removed(package)),
            Some(_) if is_edited => Some(FileChange::Conflict(package)),
            Some(_) if check_not_loading(package).is_err() => None,
            Some(_) => match load_as(&file.given, &package.path()) {
                Ok(loaded) => Some(FileChange::Reloaded(loaded)),
                Err(error) if error.kind() == ErrorKind::Borrowed => None,
                Err(error) => Some(FileChange::Failed(package, error)),
            },
        };
        match &change {
            None => self.pending.note(Some(vec![file.real.clone()])),
            Some(FileChange::Reloaded(_)) => file.reported = None,
            Some(_) => file.reported = Some(content),
        }
        change
    }

    fn take_census(&mut self) -> Result<()> {
        self.last_census = Instant::now();
        let mounts = Mounts::of_current_realm();
        if !mounts.folders().eq(self.mounts.folders()) {
            (self.mounts, self.registry) = (mounts, None);
        }
        self.open.retain(|package, file| package.file().as_ref() == Some(&file.given));
        let mut unwatched = Vec::new();
        for package in objects::<Package>() {
            if let Some(given) = Some(package).filter(|it| !self.open.contains_key(it)).and_then(|it| it.file()) {
                let real = given.canonicalize().unwrap_or_else(|_| given.clone());
                unwatched.push(real.clone());
                self.open.insert(package, OpenFile { given, real, reported: None });
            }
        }

        let parents: BTreeSet<_> = self.open.values().filter_map(|file| file.real.parent()).collect();
        let is_mounted = |parent: &Path| self.mounts.folders().any(|(_, folder)| parent.starts_with(folder));
        let outside = parents.into_iter().filter(|parent| !is_mounted(parent)).map(|parent| (parent, false));
        for (folder, is_deep) in self.mounts.folders().map(|(_, folder)| (folder, true)).chain(outside) {
            if self.folders.get(folder).is_none_or(|&was_deep| is_deep && !was_deep) && folder.is_dir() {
                let mode = if is_deep { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
                self.watcher.watch(folder, mode).map_err(|cause| cannot_watch(cause).in_file(folder))?;
                self.folders.insert(folder.to_owned(), is_deep);
                unwatched
                    .extend(self.open.values().map(|file| &file.real).filter(|it| it.starts_with(folder)).cloned());
                self.is_registry_stale = true;
            }
        }
        // They may have changed between their load and now.
        if !unwatched.is_empty() {
            self.pending.note(Some(unwatched));
        }
        Ok(())
    }
}

/// So that a level that arrives with a new version of its prefab finds that.
fn dependencies_first<T>(changed: Vec<(Obj<Package>, T)>) -> Vec<(Obj<Package>, T)> {
    if changed.len() < 2 {
        return changed;
    }
    let needs = |package: Obj<Package>| {
        let document = Document::open(package.file()?).ok()?;
        Some(Vec::from_iter(document.dependencies().into_iter().map(str::to_ascii_lowercase)))
    };
    let mut waiting: BTreeMap<_, _> = changed.into_iter().map(|it| (it.0.path().to_ascii_lowercase(), it)).collect();
    let mut stack: Vec<_> = waiting.keys().rev().map(|path| (path.clone(), false)).collect();
    let (mut entered, mut in_order) = (AHashSet::new(), Vec::new());
    while let Some((path, is_ready)) = stack.pop() {
        if is_ready {
            in_order.extend(waiting.remove(&path));
        } else if let Some(&(package, _)) = waiting.get(&path).filter(|_| entered.insert(path.clone())) {
            stack.push((path, true));
            stack.extend(needs(package).into_iter().flatten().map(|needed| (needed, false)));
        }
    }
    in_order
}

impl fmt::Debug for PackageWatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PackageWatcher").field("folders", &self.folders.keys()).finish_non_exhaustive()
    }
}
