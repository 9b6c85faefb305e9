//! Rewriting the files of a project, so that their references say where things are today.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::mount::Mounts;
use super::renames::Renames;
use super::trails::{KnownMoves, Trails};
use super::{Document, json};
use crate::error::{Result, Warning};
use crate::file::{SaveLock, Stamp, Stamping};
use crate::realm::{Address, plain_path};

/// What [`repair_references`] has done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Repair {
    /// The files that it has written.
    pub rewritten: Vec<PathBuf>,
    /// One for each file that it could not read, and has left alone.
    pub warnings: Vec<Warning>,
}

/// Rewrites the packages in the [mounted](super::mount) folders, so that they need no `ObjectRedirects` and no
/// `PackageRedirects` of the current config, and refer to all that has been renamed by its present path.
///
/// It needs none of your classes and loads nothing. Only files that change are written, each in one step, and `progress`
/// is told how many of how many files are done. A package that is open must be loaded again before it is saved.
///
/// # Errors
/// If a file cannot be written, or changes meanwhile. Those before it are done, and all still load with the redirects.
#[doc(alias = "FixupRedirects", alias = "ResavePackages")]
pub fn repair_references(mut progress: impl FnMut(usize, usize)) -> Result<Repair> {
    let (mounts, renames, known) = (Mounts::of_current_realm(), Renames::of_current_realm(), KnownMoves::default());
    let (trails, files, mut repair) = (Trails::new(&mounts, &known, &|_| false), mounts.files(), Repair::default());
    for (done, (_, file)) in files.iter().enumerate() {
        progress(done, files.len());
        match open(file) {
            Ok((document, stamp)) => {
                let format = document.format();
                if let Some(repaired) = repaired(document, &trails, &renames).map_err(|error| error.in_file(file))? {
                    let lock = SaveLock::acquire(file)?;
                    lock.replace_unless_changed(Some(&stamp), "try again", |writer| repaired.write(writer, format))?;
                    repair.rewritten.push(file.clone());
                }
            }
            Err(error) => repair.warnings.push(error.into()),
        }
    }
    progress(files.len(), files.len());
    Ok(repair)
}

fn open(file: &Path) -> Result<(Document, Stamp)> {
    let mut reader: Stamping<File> = Stamping::new(super::document::open_file(file)?);
    Document::read_from(&mut reader, Some(file), None).map(|document| (document, reader.finish(file)))
}

/// `None` if nothing in it changes.
fn repaired(mut document: Document, trails: &Trails<'_>, renames: &Renames) -> Result<Option<Document>> {
    let (stored, path) = (document.past.stop(&document.package), renames.package(&document.package));
    let (mut has_changed, version) = (path != document.package, document.version);
    let mut follow = |text: &str, may_be_relative: bool| {
        let mut present = trails.follow(Address::parse_in(&stored, text), renames);
        if present.path() == Address::parse_in(&stored, text).path() {
            return text.to_owned();
        }
        has_changed = true;
        present.0.iter_mut().filter(|_| version == 1).for_each(|stop| stop.generation = None);
        let own = crate::realm::Stop { name: path.clone(), ..stored.clone() };
        if may_be_relative { present.text_in(&own) } else { present.to_string() }
    };
    document.imports = document.imports.iter().map(|import| follow(import, true)).collect();
    let softs = document.softs.iter().map(|soft| (plain_path(soft).into(), follow(soft, false))).collect();
    for to in document.past.moved.values_mut().filter(|to| renames.is_redirected(&Address::parse_in(&stored, to))) {
        *to = follow(to, true);
    }
    if !has_changed || document.moved_to().is_some_and(|to| to == path) {
        return Ok(None);
    }
    document.package = path;
    // Reading it again makes one of imports that are now equal.
    let mut text = Vec::new();
    json::write_with_softs(&document, softs, &mut text)?;
    Document::read(&text[..]).map(Some)
}
