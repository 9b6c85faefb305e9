//! Three-way merging of package files, without their classes.
//!
//! Objects are first matched across the three versions. Each is then merged by itself, and last come the rules that
//! span objects: no cycles, no references to what is deleted, and no two objects of one name.

mod identity;
mod lists;
mod marks;
mod objects;
mod order;
mod output;
mod past;
mod report;
mod tree;
mod value;
mod values;

use std::path::Path;

use super::document::builder::Builder;
use super::{Document, Format};
use crate::error::Result;
use crate::file::replace_atomically;
use identity::Identities;
pub use report::{Conflict, ConflictKind, Merged};
use tree::Tree;

/// Positions in an array that has something of each version.
const BASE: usize = 0;
const OURS: usize = 1;
const THEIRS: usize = 2;

/// Gives the package file `ours` the changes that lead from `base` to `theirs`, as `uobject merge` does for git.
///
/// The files may be of either format, whatever their names, and `ours` keeps its own. An empty `base` means that both
/// sides added the package. It needs no realm and none of your classes.
///
/// A conflict is no error: the result has our value, or keeps the object that one side deleted, and still loads.
///
/// # Errors
/// If a file cannot be read or is no package, or `ours` cannot be replaced. It stays as it was then.
pub fn merge_files(base: impl AsRef<Path>, ours: impl AsRef<Path>, theirs: impl AsRef<Path>) -> Result<Merged> {
    let (base, file) = (base.as_ref(), ours.as_ref());
    let (ours, theirs) = (Document::open(file)?, Document::open(theirs)?);
    let base = match base.metadata().is_ok_and(|base| base.is_file() && base.len() == 0) {
        true => Builder::default().finish(ours.package.clone(), Format::Binary),
        false => Document::open(base)?,
    };
    let documents = [&base, &ours, &theirs];
    let mut bytes = Vec::new();
    let mut merged = match edited_while_moved(documents) {
        Some((edited, conflict)) => {
            edited.write(&mut bytes, ours.format())?;
            Merged { conflicts: vec![conflict], ..Merged::default() }
        }
        None => {
            let identities = Identities::of(documents);
            let tree = Tree::merge(&identities)?;
            output::document(&tree)?.write(&mut bytes, ours.format())?;
            tree.report()
        }
    };
    merged.warnings.extend(documents.iter().flat_map(|document| document.warnings()).cloned());
    // Reading it back runs the checks of a load, before the old file is given up.
    Document::read(&bytes[..]).map_err(|cause| cause.context("the merged package would not load").in_file(file))?;
    replace_atomically(file, |writer| Ok(writer.write_all(&bytes)?))?;
    Ok(merged)
}

/// One side may have renamed the package, and left only its new path in this file. The other's edits belong in a file
/// that git does not pass, so they are kept whole.
fn edited_while_moved(documents: [&Document; 3]) -> Option<(&Document, Conflict)> {
    let (mover, path) = [OURS, THEIRS].into_iter().find_map(|side| Some((side, documents[side].moved_to()?)))?;
    let edited = documents[other(mover)];
    if edited.moved_to().is_some() || documents[BASE].moved_to().is_some() || documents[BASE].diff(edited).is_empty() {
        return None;
    }
    let (mover, editor) = (report::who(mover), report::who(other(mover)));
    let message =
        format!("{mover} moved the package to {path}, {editor} changed it; kept {editor}, to be merged into that file");
    let (kind, object) = (ConflictKind::DeletedAndChanged, edited.package.clone());
    Some((edited, Conflict { kind, object, what: "@name".into(), message }))
}

/// The side that has changed, or ours if both agree. Nothing if they have changed in different ways.
fn changed_side<T: PartialEq>([base, ours, theirs]: [T; 3]) -> Option<usize> {
    match () {
        _ if ours == theirs || theirs == base => Some(OURS),
        _ if ours == base => Some(THEIRS),
        _ => None,
    }
}

fn other(side: usize) -> usize {
    OURS + THEIRS - side
}
