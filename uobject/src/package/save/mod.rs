//! Saving: from the objects of a package to a [`Document`], and on to a file.

mod links;
mod objects;
mod positions;
mod roster;

use std::io::Write;
use std::path::Path;

use super::mount::Mounts;
use super::state::{Imports, check_not_loading, with_state};
use super::{Document, Format};
use crate::change::mark_stored;
use crate::class::HookCall;
use crate::error::{Result, error};
use crate::file::SaveLock;
use crate::handle::Obj;
use crate::realm::{ObjectFlags, Package, with_objects};
use roster::Roster;

/// Saves a package with all the objects inside it: as JSON if `path` ends in `.json`, else as binary.
///
/// Only what differs from each object's archetype is stored, and nothing that is transient. The
/// same content always gives the same bytes. An old file is replaced in one step, so it stays whole
/// if this fails, panics or is killed. Saving to another path than its own [file](Obj::file) leaves the package dirty.
///
/// # Errors
/// If the file has changed since the package was loaded from it or saved to it, an object is mutably borrowed, the
/// package is transient, a property refers to an object that is in no package, a value cannot be stored or is past
/// a limit, or the file cannot be written. The package then still counts as unsaved.
#[doc(alias = "SavePackage")]
pub fn save_package(package: Obj<Package>, path: impl AsRef<Path>) -> Result<()> {
    save_to(package, path.as_ref(), false)
}

/// Like [`save_package`], but it replaces whatever is at `path`, which becomes the package's own [file](Obj::file).
///
/// Call it when the user has chosen "overwrite" after an error of the kind `Conflict`, or "save as".
///
/// # Errors
/// As for [`save_package`], but for a file that has changed.
pub fn overwrite_package(package: Obj<Package>, path: impl AsRef<Path>) -> Result<()> {
    save_to(package, path.as_ref(), true)
}

/// Like [`save_package`], to any writer. A package that has a [file](Obj::file) of its own stays dirty.
///
/// # Errors
/// As for [`save_package`].
pub fn write_package(package: Obj<Package>, writer: impl Write, format: Format) -> Result<()> {
    with_objects(|_| {
        let capture = Capture::of(package)?;
        capture.document.write(writer, format)?;
        capture.mark_saved(package, package.file().is_none());
        Ok(())
    })
}

impl Document {
    /// What saving the package would store now. The package does not count as saved by this.
    ///
    /// A document is `Send`, so another thread can write it.
    ///
    /// # Errors
    /// As for [`save_package`].
    pub fn of(package: Obj<Package>) -> Result<Document> {
        Capture::of(package).map(|capture| capture.document)
    }
}

fn save_to(package: Obj<Package>, path: &Path, overwrites: bool) -> Result<()> {
    const REMEDY: &str = "load it again, or replace it with `overwrite_package`";
    with_objects(|_| {
        let (capture, name) = (Capture::of(package)?, package.path());
        let seen = with_state(package, |state| state.seen(path)).filter(|_| !overwrites);
        let write = |writer: &mut dyn Write| capture.document.write(writer, Format::of_path(path));
        let stamp = SaveLock::acquire(path)?.replace_unless_changed(seen.as_ref(), REMEDY, write)?;
        let is_own = with_state(package, |state| {
            let is_mounted = || Mounts::of_current_realm().file(&name).is_ok_and(|mounted| stamp.is_of(&mounted));
            let is_own = overwrites
                || state
                    .own
                    .as_ref()
                    .is_none_or(|(own, then)| own.is_of(path) || *then != name || !own.path().exists() || is_mounted());
            state.note_file(stamp, name, is_own);
            is_own
        });
        capture.mark_saved(package, is_own);
        Ok(())
    })
}

struct Capture {
    document: Document,
    roster: Roster,
    imports: Imports,
}

impl Capture {
    fn of(package: Obj<Package>) -> Result<Capture> {
        with_objects(|objects| {
            let root = objects.resolve(package.erase()).map_err(|error| error.context("cannot save the package"))?;
            let path = root.path();
            let capture = || {
                if root.has_flag(ObjectFlags::TRANSIENT) || root.is_built_in() {
                    return Err(error!(
                        NotAllowed,
                        "it is transient; put the objects into a package from `create_package`"
                    ));
                }
                check_not_loading(package)?;
                objects.check_no_writers()?;
                let mut roster = Roster::of(objects, package.erase())?;
                if roster.has_hooks {
                    roster.objects().try_for_each(|(object, _)| objects.call_hooks(object, &mut HookCall::PreSave))?;
                    // The hooks may have made, moved and destroyed objects.
                    drop(roster);
                    roster = Roster::of(objects, package.erase())?;
                }
                objects::encode(objects, &roster).map(|(document, imports)| Capture { document, roster, imports })
            };
            objects.pin(package.erase(), capture).map_err(|error| error.context(format_args!("cannot save {path}")))
        })
    }

    /// With `is_current`, nothing is left to save.
    fn mark_saved(self, package: Obj<Package>, is_current: bool) {
        let guests: Vec<_> = self.roster.guests.keys().copied().collect();
        for &root in guests.iter().chain([&package.erase()]) {
            mark_stored(root, |object| self.roster.position(object).is_some(), is_current);
        }
        if is_current {
            with_state(package, |state| (state.guests, state.imports) = (guests, self.imports));
        }
    }
}
