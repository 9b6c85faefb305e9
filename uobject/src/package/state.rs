//! What a package knows of its files, and so whether it has anything to save.

use std::path::{Path, PathBuf};
use std::sync::Weak;

use ahash::AHashMap;
use parking_lot::Mutex;

use super::document::past::Past;
use crate::change::{Attachment, OnRestore};
use crate::error::{Result, error};
use crate::file::Stamp;
use crate::handle::{Obj, Object};
use crate::realm::{ObjectFlags, Package, Status, absent_path, plain_path, returned, with_objects};

/// How many other files than its own a package remembers having been saved to.
const MAX_COPIES: usize = 16;

/// Objects of other packages, with the paths that they had.
pub(super) type Imports = Vec<(Obj<Object>, String)>;

#[derive(Default)]
pub(super) struct PackageState {
    /// Its own file, and the path that the package had when that was last read or written.
    pub own: Option<(Stamp, String)>,
    /// The newest last.
    copies: Vec<Stamp>,
    /// The counted objects of the transient package that its own file has.
    pub guests: Vec<Obj<Object>>,
    /// Those that its own file refers to.
    pub imports: Imports,
    /// With nothing left implied, and with the moves of objects that an undo may bring back.
    pub past: Past,
    /// The addresses that its file has for soft references, by their paths in lower case.
    pub softs: AHashMap<String, String>,
    /// Whether the file in its place has been asked for an earlier package of its path.
    pub knows_predecessor: bool,
    /// Alive while its objects are being built.
    pub builder: Weak<()>,
}

/// It changes in place, so no undo takes back what is true of the files.
#[derive(Default)]
struct Shared(Mutex<PackageState>);

impl Attachment for Shared {}

/// `f` must not ask for the same package's again.
pub(super) fn with_state<R>(package: Obj<Package>, f: impl FnOnce(&mut PackageState) -> R) -> R {
    f(&mut package.attachment_or_default::<Shared>(OnRestore::Lasts).unwrap_or_default().0.lock())
}

/// The same, without giving a state to a package that has none.
pub(super) fn read_state<R>(package: Obj<Package>, f: impl FnOnce(&PackageState) -> R) -> R {
    f(&package.attachment::<Shared>().unwrap_or_default().0.lock())
}

pub(super) fn check_not_loading(package: Obj<Package>) -> Result<()> {
    match read_state(package, |state| state.builder.strong_count() > 0) {
        true => Err(error!(NotAllowed, "{package} is still being loaded; finish or cancel that first")),
        false => Ok(()),
    }
}

/// The path under which a file would refer to an object now.
pub(super) fn path_to_store(handle: Obj<Object>) -> Option<String> {
    with_objects(|objects| match objects.find(handle) {
        Some(view) => (!view.ancestry().any(|view| view.has_flag(ObjectFlags::TRANSIENT))).then(|| view.path()),
        None => absent_path(handle),
    })
}

impl PackageState {
    pub fn is_own_file(&self, path: &Path) -> bool {
        self.own.as_ref().is_some_and(|(own, _)| own.is_of(path))
    }

    /// What the file held when the package was last loaded from it or saved to it.
    pub fn seen(&self, path: &Path) -> Option<Stamp> {
        self.own.iter().map(|(own, _)| own).chain(&self.copies).find(|stamp| stamp.is_of(path)).cloned()
    }

    pub fn note_file(&mut self, stamp: Stamp, package_path: String, is_own: bool) {
        self.copies.retain(|copy| !copy.is_of(stamp.path()));
        let other = match is_own {
            true => self
                .own
                .replace((stamp.clone(), package_path))
                .map(|(former, _)| former)
                .filter(|former| !former.is_of(stamp.path())),
            false => Some(stamp),
        };
        self.copies.extend(other);
        self.copies.drain(..self.copies.len().saturating_sub(MAX_COPIES));
    }

    pub fn note_softs(&mut self, addresses: &[String]) {
        let exact = addresses.iter().filter(|address| address.contains('#'));
        self.softs = exact.map(|address| (plain_path(address).to_ascii_lowercase(), address.clone())).collect();
    }

    /// For when references to absent objects have been connected again.
    pub fn follow_returns(&mut self) {
        self.imports.iter_mut().for_each(|(handle, _)| *handle = returned(*handle).unwrap_or(*handle));
    }
}

/// # A package's file
impl Obj<Package> {
    /// Whether its own [file](Self::file) is out of date: something that is saved with it has been mutably borrowed,
    /// created, renamed or destroyed, or an object that it refers to has been renamed, moved or deleted.
    /// A package that has never been loaded or saved is dirty.
    pub fn is_dirty(&self) -> bool {
        with_objects(|objects| {
            let is_clean = |object| objects.find(object).is_some_and(|view| view.is(Status::CLEAN));
            let is_current = |state: &PackageState| {
                state.guests.iter().copied().all(is_clean)
                    && state.imports.iter().all(|(handle, path)| path_to_store(*handle).as_ref() == Some(path))
            };
            self.is_alive() && !(is_clean(self.erase()) && read_state(*self, is_current))
        })
    }

    /// Its own file: the one that it was loaded from, or first saved to.
    ///
    /// A save to another path takes that place if the package has been renamed since, its own file is gone, the path is
    /// its [mounted](super::mount) one, or the call is [`overwrite_package`](super::overwrite_package).
    pub fn file(&self) -> Option<PathBuf> {
        read_state(*self, |state| state.own.as_ref().map(|(own, _)| own.path().to_owned()))
    }
}
