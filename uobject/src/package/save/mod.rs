//! Saving: from the objects of a package to a [`Document`], and on to a file.

mod links;
mod objects;
mod positions;
mod roster;

use std::io::Write;
use std::path::Path;

use super::state::State;
use super::{Document, Format};
use crate::class::HookCall;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Heap, ObjectFlags, Package, Status, with_heap};
use roster::Roster;

/// Saves a package with all the objects inside it: as JSON if `path` ends in `.json`, else as binary.
///
/// Only what differs from each object's archetype is stored, and nothing that is transient. The
/// same content always gives the same bytes. An old file is replaced in one step, so it stays whole
/// if this fails, panics or is killed.
///
/// # Errors
/// If an object is mutably borrowed, the package is transient, a value cannot be stored or is past
/// a limit, or the file cannot be written. The package then still counts as unsaved.
#[doc(alias = "SavePackage")]
pub fn save_package(package: Obj<Package>, path: impl AsRef<Path>) -> Result<()> {
    save(package, |document| document.save(path))
}

/// Like [`save_package`], to any writer.
///
/// # Errors
/// As for [`save_package`].
pub fn write_package(package: Obj<Package>, writer: impl Write, format: Format) -> Result<()> {
    save(package, |document| document.write(writer, format))
}

impl Document {
    /// What saving the package would store now. The package does not count as saved by this.
    ///
    /// A document is `Send`, so another thread can write it.
    ///
    /// # Errors
    /// As for [`save_package`].
    pub fn of(package: Obj<Package>) -> Result<Document> {
        with_heap(|heap| capture(heap, package.erase())).map(|(document, _)| document)
    }
}

fn save(package: Obj<Package>, write: impl FnOnce(&Document) -> Result<()>) -> Result<()> {
    with_heap(|heap| {
        let (document, guests) = capture(heap, package.erase())?;
        write(&document)?;
        mark_saved(heap, package.erase(), guests);
        Ok(())
    })
}

pub(super) fn mark_saved(heap: &Heap, package: Obj<Object>, guests: Vec<Obj<Object>>) {
    guests.iter().chain([&package]).filter_map(|&root| heap.find(root)).for_each(|root| heap.mark_clean(root));
    State::with(heap, |state| state.packages.borrow_mut().entry(package).or_default().guests = guests);
}

/// Also gives the guests that are in the document.
fn capture(heap: &Heap, package: Obj<Object>) -> Result<(Document, Vec<Obj<Object>>)> {
    let root = heap.resolve(package).map_err(|error| error.context("cannot save the package"))?;
    let path = heap.path_of(root);
    let capture = |state: &State| {
        if root.flags().contains(ObjectFlags::TRANSIENT) || root.is(Status::PERMANENT) {
            return Err(error!(NotAllowed, "it is transient; put the objects into a package from `create_package`"));
        }
        state.check_not_loading(heap, root)?;
        heap.check_no_writers()?;
        let mut roster = Roster::of(heap, state, package)?;
        if roster.has_hooks {
            roster.objects().try_for_each(|(object, _)| heap.call_hooks(object, &mut HookCall::PreSave))?;
            // The hooks may have made, moved and destroyed objects.
            drop(roster);
            roster = Roster::of(heap, state, package)?;
        }
        let document = objects::encode(heap, state, &roster)?;
        Ok((document, roster.guests.into_keys().collect()))
    };
    heap.pin(package, || State::with(heap, capture)).map_err(|error| error.context(format_args!("cannot save {path}")))
}
