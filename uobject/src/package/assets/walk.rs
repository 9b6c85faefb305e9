//! Listing the files of the mounted folders.

use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::cache::Revision;
use crate::error::{Error, Result, error};
use crate::name::check_package_path;
use crate::package::mount::{Mounts, is_package_file};

pub(super) struct MountedFile {
    /// The path of the package that it stands for.
    pub package: String,
    pub file: PathBuf,
    /// If it was asked for, and can be trusted.
    pub revision: Option<Revision>,
}

/// What follows `folder` in a path, if that is the folder or lies in it.
pub(super) fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(folder.len())?;
    (start.eq_ignore_ascii_case(folder) && (rest.is_empty() || rest.starts_with(['/', '.', ':']))).then_some(rest)
}

impl Mounts {
    /// The path and the file of each package, sorted.
    pub fn files(&self) -> Vec<(String, PathBuf)> {
        let found = self.folders().flat_map(|(root, folder)| self.files_in(root, folder, None)).flatten();
        let mut files: Vec<_> = found.map(|found| (found.package, found.file)).collect();
        files.sort();
        files
    }

    /// The package files of one mounted folder, in no order. It passes over hidden entries and links to folders.
    /// Their revisions cost a system call each, and are asked for by giving the time.
    pub(super) fn files_in(&self, root: &str, folder: &Path, now: Option<SystemTime>) -> Vec<Result<MountedFile>> {
        let (mut found, mut pending) = (Vec::new(), vec![(root.to_owned(), folder.to_owned())]);
        while let Some((path, folder)) = pending.pop() {
            // A longer root hides this part of the folder.
            if path != root && self.folders().any(|(other, _)| other.eq_ignore_ascii_case(&path)) {
                continue;
            }
            let mut visit = |entry: DirEntry| {
                let name = entry.file_name();
                let name = name.to_string_lossy();
                if name.starts_with('.') {
                    return Ok(());
                }
                if entry.file_type()?.is_dir() {
                    pending.push((format!("{path}/{name}"), entry.path()));
                } else if let Some((stem, _)) = name.rsplit_once('.').filter(|_| is_package_file(Path::new(&*name))) {
                    let file = self.describe([&path, "/", stem].concat(), &entry, now);
                    found.push(file.map_err(|error| error.in_file(&entry.path())));
                }
                io::Result::Ok(())
            };
            if let Err(cause) = folder.read_dir().and_then(|mut entries| entries.try_for_each(|entry| visit(entry?))) {
                found.push(Err(Error::from(cause).context("cannot list").in_file(&folder)));
            }
        }
        found
    }

    fn describe(&self, package: String, entry: &DirEntry, now: Option<SystemTime>) -> Result<MountedFile> {
        check_package_path(&package)?;
        let metadata = match entry.file_type()? {
            kind if kind.is_symlink() => Some(self.file(&package)?.metadata()?),
            kind if kind.is_file() && now.is_none() => None,
            _ => Some(entry.metadata()?),
        };
        let revision = metadata.as_ref().zip(now).and_then(|(metadata, now)| Revision::of(metadata, now));
        match metadata.as_ref().is_none_or(Metadata::is_file) {
            true => Ok(MountedFile { package, file: entry.path(), revision }),
            false => Err(error!(Io, "this is not a regular file")),
        }
    }
}
