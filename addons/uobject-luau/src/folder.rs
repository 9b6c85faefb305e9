//! The scripts in a folder, and when they have changed.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::fault;
use crate::files::MAX_SOURCE;
use crate::vm::Engine;

/// The size of each script, and the time of its last change.
type Listing = BTreeMap<PathBuf, (u64, Option<SystemTime>)>;

pub(crate) struct Folder {
    path: PathBuf,
    loaded: Listing,
    last_seen: Listing,
}

impl Folder {
    pub fn new(path: &Path) -> Folder {
        Folder { path: path.into(), loaded: Listing::new(), last_seen: Listing::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Links inside it are not followed, so a mod cannot bring other files into sight. A missing folder is empty.
    fn list(&self) -> io::Result<Listing> {
        let (mut listing, mut pending) = (Listing::new(), vec![self.path.clone()]);
        while let Some(folder) = pending.pop() {
            let entries = match folder.read_dir() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                entries => entries?,
            };
            for entry in entries {
                let entry = entry?;
                let (Ok(about), name) = (entry.metadata(), entry.file_name()) else { continue };
                match name.to_string_lossy() {
                    name if name.starts_with('.') || name.ends_with(".d.luau") => {}
                    _ if about.is_dir() => pending.push(entry.path()),
                    name if about.is_file() && name.ends_with(".luau") => {
                        listing.insert(entry.path(), (about.len(), about.modified().ok()));
                    }
                    _ => {}
                }
            }
        }
        Ok(listing)
    }

    /// Whether it has changed, and then stayed as it is since the last look: editors save in several steps.
    pub fn has_settled_changes(&mut self) -> bool {
        let Ok(present) = self.list() else { return false };
        let before = std::mem::replace(&mut self.last_seen, present);
        before == self.last_seen && before != self.loaded
    }

    /// Hands the engine each script whose text has changed, and takes away those that are gone.
    pub fn read_into(&mut self, engine: &Engine) -> io::Result<()> {
        let present = self.list()?;
        for gone in self.loaded.keys().filter(|path| !present.contains_key(*path)) {
            engine.forget_file(&name_of(gone)).unwrap_or_else(|fault| engine.vm.fail(fault));
        }
        for path in present.keys() {
            let (name, mut source) = (name_of(path), Vec::new());
            match std::fs::File::open(path).and_then(|file| file.take(MAX_SOURCE as u64 + 1).read_to_end(&mut source)) {
                Err(cause) => engine.vm.fail(fault!(Io, "{cause}").or_at(&name, None)),
                Ok(_) if engine.vm.state().files.borrow().has_source(&name, &source) => {}
                Ok(_) => {
                    let state = engine.vm.state();
                    state.files.borrow_mut().set_source(&name, &source);
                    state.files.borrow_mut().retry_failed();
                }
            }
        }
        self.loaded = present;
        Ok(())
    }
}

fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
