//! Reading a package and those that it needs. This needs no realm, so any thread can do it.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use ahash::{AHashMap, AHashSet};

use crate::error::{Error, ErrorKind, Result, error};
use crate::file::{Stamp, Stamping};
use crate::name::check_package_path;
use crate::package::Document;
use crate::package::document::open_file;
use crate::package::document::schema::{Schema, StoredClass};
use crate::package::mount::Mounts;
use crate::package::renames::Renames;
use crate::package::trails::{KnownMoves, Trails};
use crate::package::value::complete::complete;
use crate::realm::{Address, Package, find_by_path, objects};

/// What the thread that reads shares with the one that waits.
#[derive(Default)]
pub(super) struct Signals {
    pub is_cancelled: AtomicBool,
    pub bytes_read: AtomicU64,
    pub bytes_to_read: AtomicU64,
}

/// What reading must know of a realm.
pub(super) struct Context {
    pub mounts: Mounts,
    pub renames: Renames,
    pub signals: Arc<Signals>,
    moves: KnownMoves,
    /// The packages that were loaded, in lower case, for a thread that cannot ask the realm.
    loaded: Option<AHashSet<String>>,
}

/// A document, and the file that it came from, if any.
type Opened = (Document, Option<Stamp>);

pub(super) struct Source {
    /// The path that it is loaded under.
    pub path: String,
    pub document: Document,
    pub stamp: Option<Stamp>,
    /// The present address for each of its soft references.
    pub softs: Vec<Address>,
}

pub(super) struct Gathered {
    /// The one that was asked for comes first.
    pub sources: Vec<Source>,
    /// Why a package could not be found, by its path in lower case.
    pub missing: AHashMap<String, Error>,
    pub renames: Renames,
    /// What other files than these have told on the way.
    pub moves: Vec<(Address, Address)>,
}

/// Whether a package holds class default objects, which no file does.
pub(super) fn is_script(package: &str) -> bool {
    package.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("/Script/"))
}

/// The path that a package was asked for by, as its own file spells it unless that has been moved.
fn spelled_by(document: &Document, path: &str) -> String {
    if document.package.eq_ignore_ascii_case(path) { document.package.clone() } else { path.to_owned() }
}

struct Watched<'a>(std::fs::File, &'a Signals);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled.load(Relaxed) {
            return Err(io::Error::other("cancelled"));
        }
        self.0.read(buffer).inspect(|&count| _ = self.1.bytes_read.fetch_add(count as u64, Relaxed))
    }
}

impl Context {
    pub fn of_current_realm() -> Self {
        Self {
            mounts: Mounts::of_current_realm(),
            renames: Renames::of_current_realm(),
            signals: Arc::default(),
            moves: KnownMoves::of_current_realm(),
            loaded: None,
        }
    }

    pub fn for_another_thread(self) -> Self {
        Self { loaded: Some(objects::<Package>().map(|package| package.path().to_ascii_lowercase()).collect()), ..self }
    }

    fn is_loaded(&self, lower_case_path: &str) -> bool {
        self.loaded.as_ref().map_or_else(
            || find_by_path::<Package>(lower_case_path).is_some(),
            |loaded| loaded.contains(lower_case_path),
        )
    }

    pub fn open(&self, path: &Path, needed_by: Option<&str>) -> Result<Opened> {
        let read = || {
            let file = open_file(path).map_err(|error| self.mistaken_for_a_file(path).unwrap_or(error))?;
            self.signals.bytes_to_read.fetch_add(file.metadata().map_or(0, |metadata| metadata.len()), Relaxed);
            let mut reader = Stamping::new(Watched(file, &self.signals));
            self.read(&mut reader, Some(path)).map(|document| (document, Some(reader.finish(path))))
        };
        read().map_err(|error| {
            needed_by.into_iter().fold(error, |error, by| error.context(format_args!("needed by {by}")))
        })
    }

    /// Unreal's `LoadPackage` takes a package's path, where ours takes a file's.
    fn mistaken_for_a_file(&self, path: &Path) -> Option<Error> {
        let file = self.mounts.file(path.to_str()?).ok()?;
        let advice = format!("load {}, which `package_file` gives for it", file.display());
        Some(error!(NotFound, "this is the path of a package, not of a file; {advice}").in_file(path))
    }

    pub fn read(&self, reader: &mut dyn Read, path: Option<&Path>) -> Result<Document> {
        let fill_gaps = |schema: &mut Schema, stored: &StoredClass| match self.renames.class(stored.path()) {
            Ok(class) => complete(schema, stored.properties, class.properties()),
            Err(_) => Ok(()),
        };
        Document::read_from(reader, path, Some(&fill_gaps))
    }

    /// The path that the object of a soft reference has today.
    pub fn follow(&self, path: &str) -> String {
        let is_loaded = |path: &str| is_script(path) || self.is_loaded(path);
        Trails::new(&self.mounts, &self.moves, &is_loaded).follow(Address::parse(path), &self.renames).path()
    }

    /// Adds every package that `first` needs, at any remove, and that is not loaded.
    pub fn gather(&self, (first, stamp): Opened, path: Option<&str>) -> Result<Gathered> {
        let path = path.map_or_else(|| self.renames.package(&first.package), |path| spelled_by(&first, path));
        check_package_path(&path).map_err(|error| first.locate(error, None))?;
        let moved = |document: &Document| {
            let to = document.moved_to()?;
            Some(document.locate(error!(NotFound, "{} has been renamed to {to}; load that", document.package), None))
        };
        moved(&first).map_or(Ok(()), Err)?;
        let is_loaded = |path: &str| is_script(path) || self.is_loaded(path);
        let trails = Trails::new(&self.mounts, &self.moves, &is_loaded);
        let source = |path: String, mut document: Document, stamp| {
            document.past = document.past.taken_from(&document.package, &path);
            trails.learn(&path, &document);
            Source { path, document, stamp, softs: Vec::new() }
        };
        let mut seen = AHashSet::from([path.to_ascii_lowercase()]);
        let (mut sources, mut missing, mut next) = (vec![source(path, first, stamp)], AHashMap::new(), 0);
        while let Some(Source { path, document, softs, .. }) = sources.get_mut(next) {
            let (own, renames) = (document.past.stop(path), self.renames.with_move(&document.package, path));
            let follow = |text: &String| trails.follow(Address::parse_in(&own, text), &renames);
            *softs = document.softs.iter().map(follow).collect();
            let mut needed = Vec::new();
            for package in
                BTreeSet::from_iter(document.imports.iter().map(|import| follow(import).0.swap_remove(0).name))
            {
                let key = package.to_ascii_lowercase();
                if is_loaded(&key) || !seen.insert(key.clone()) {
                    continue;
                }
                match self.mounts.file(&package) {
                    Ok(file) => {
                        let (document, stamp) = self.open(&file, Some(path))?;
                        match moved(&document) {
                            Some(miss) => _ = missing.insert(key, miss),
                            None => needed.push(source(spelled_by(&document, &package), document, stamp)),
                        }
                    }
                    Err(miss) if miss.kind() == ErrorKind::NotFound => _ = missing.insert(key, miss),
                    Err(error) => return Err(error.context(format_args!("needed by {path}"))),
                }
            }
            sources.append(&mut needed);
            next += 1;
        }
        match self.signals.is_cancelled.load(Relaxed) {
            true => Err(error!(Cancelled, "the load was cancelled")),
            false => Ok(Gathered { sources, missing, renames: self.renames.clone(), moves: trails.into_learned() }),
        }
    }
}
