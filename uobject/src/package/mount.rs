//! Folders in which packages are found by their paths.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::Mutex;

use super::Document;
use crate::error::{Error, Result, error};
use crate::name::check_package_path;
use crate::realm::{Address, with_local};

/// The endings of a package's file in a mounted folder: binary, then JSON.
const EXTENSIONS: [&str; 2] = ["upkg", "json"];

/// By its path in lower case, the moves out of each package that was found to have no file.
type Searches = Arc<Mutex<AHashMap<String, Vec<(Address, Address)>>>>;

/// Whether a file in a mounted folder is a package by its name.
pub(super) fn is_package_file(file: &Path) -> bool {
    file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Roots such as `/Game`, with their folders.
#[derive(Clone, Default)]
pub(super) struct Mounts(Vec<(String, PathBuf)>, Searches);

fn with_mounts<R>(f: impl FnOnce(&mut Mounts) -> R) -> R {
    with_local(|mounts: &RefCell<Mounts>| f(&mut mounts.borrow_mut()))
}

/// Makes the current realm look for the packages under `root`, such as `/Game`, in `folder`.
///
/// `/Game/Maps/Town` is then the file `Maps/Town.upkg` or `Maps/Town.json` there, in any case. The
/// longest root that matches holds, and mounting a root again replaces its folder.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Fountain {}
/// # let folder = tempfile::tempdir()?;
/// # let content = folder.path();
/// # Realm::new().enter(|| {
/// #     let town = create_package("/Game/Town")?;
/// #     new_object::<Fountain>(town, "Fountain", None)?;
/// #     save_package(town, content.join("Town.upkg"))
/// # })?;
/// uobject::package::mount("/Game", content)?; // The folder has a file `Town.upkg`.
/// let fountain = Soft::<Fountain>::new("/Game/Town.Fountain")?.load()?;
/// assert_eq!(fountain.name(), "Fountain");
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If `root` is no package path, or `folder` is not a folder.
#[doc(alias = "RegisterMountPoint")]
pub fn mount(root: &str, folder: impl AsRef<Path>) -> Result<()> {
    let (root, given) = (root.strip_suffix('/').unwrap_or(root), folder.as_ref());
    check_package_path(root)?;
    let folder = given.canonicalize().map_err(|cause| Error::from(cause).context("cannot mount").in_file(given))?;
    if !folder.is_dir() {
        return Err(error!(Io, "cannot mount: this is not a folder").in_file(given));
    }
    unmount(root);
    with_mounts(|mounts| mounts.0.push((root.to_owned(), folder)));
    Ok(())
}

/// Undoes [`mount`], and says whether `root` was mounted. What is loaded stays loaded.
pub fn unmount(root: &str) -> bool {
    let root = root.strip_suffix('/').unwrap_or(root);
    with_mounts(|Mounts(mounts, searches)| {
        *searches = Searches::default();
        mounts.iter().position(|(own, _)| own.eq_ignore_ascii_case(root)).map(|index| mounts.remove(index)).is_some()
    })
}

/// The file that holds a package, such as `/Game/Town`, in the [mounted](mount) folders.
///
/// # Errors
/// If there is none, or one of each format, or it is a link that leads out of its folder.
pub fn package_file(package: &str) -> Result<PathBuf> {
    Mounts::of_current_realm().file(package)
}

impl Mounts {
    pub fn of_current_realm() -> Self {
        with_mounts(|mounts| mounts.clone())
    }

    /// Each root with its folder.
    pub fn folders(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.0.iter().map(|(root, folder)| (&**root, &**folder))
    }

    /// The package that a file in a mounted folder stands for.
    pub fn package_at(&self, file: &Path) -> Option<String> {
        let real = file.canonicalize().ok()?;
        let mut paths = self.0.iter().filter_map(|(root, folder)| {
            let inside = real.strip_prefix(folder).ok()?.with_extension("");
            inside.iter().try_fold(root.clone(), |path, name| Some(format!("{path}/{}", name.to_str()?)))
        });
        paths.find(|path| self.file(path).is_ok_and(|found| found.canonicalize().is_ok_and(|found| found == real)))
    }

    /// What is left of a package's path after its root, and the folder of that.
    fn folder_of<'a>(&self, package: &'a str) -> Option<(&'a str, &PathBuf)> {
        let inside = self.0.iter().filter_map(|(root, folder)| {
            let (start, rest) = package.split_at_checked(root.len())?;
            Some((rest.strip_prefix('/').filter(|_| start.eq_ignore_ascii_case(root))?, folder))
        });
        inside.min_by_key(|(rest, _)| rest.len())
    }

    /// Asks every file what it has from a package that has none. That is done once for each such package.
    pub fn moves_out_of(&self, package: &str) -> Vec<(Address, Address)> {
        let search = || {
            let mut moves = Vec::new();
            for (path, file) in self.folder_of(package).map_or(Vec::new(), |_| self.files()) {
                let Ok((stored, past)) = Document::read_past(&file) else { continue };
                let past = past.taken_from(&stored, &path);
                moves.extend(past.moves(&path).filter(|(from, _)| from.package().name.eq_ignore_ascii_case(package)));
            }
            moves
        };
        self.1.lock().entry(package.to_ascii_lowercase()).or_insert_with(search).clone()
    }

    pub fn file(&self, package: &str) -> Result<PathBuf> {
        // This is what keeps out `..`, drive letters and backslashes.
        check_package_path(package)?;
        let Some((rest, root)) = self.folder_of(package) else {
            return Err(error!(NotFound, "no folder is mounted for {package}; see `package::mount`"));
        };
        let (folders, name) = rest.rsplit_once('/').unwrap_or(("", rest));
        let folder = folders.split_terminator('/').fold(root.clone(), |folder, name| entry_in(&folder, name));
        let names = EXTENSIONS.map(|extension| format!("{name}.{extension}"));
        // Only a file that is spelled otherwise takes a look at each in the folder.
        let is_exact = names.iter().any(|name| folder.join(name).is_file());
        let [binary, json] = names.map(|name| if is_exact { folder.join(name) } else { entry_in(&folder, &name) });
        let file = match (binary.is_file(), json.is_file()) {
            (true, false) => binary,
            (false, true) => json,
            (true, true) => {
                return Err(error!(
                    Ambiguous,
                    "{package} is both {} and {}; remove one",
                    binary.display(),
                    json.display()
                ));
            }
            (false, false) => {
                return Err(error!(
                    NotFound,
                    "{package} has no file: neither {} nor {} exists",
                    binary.display(),
                    json.display()
                ));
            }
        };
        match file.canonicalize().map_err(|cause| Error::from(cause).in_file(&file))? {
            real if real.starts_with(root) => Ok(file),
            _ => Err(error!(NotAllowed, "this is a link that leads out of the mounted folder {}", root.display())
                .in_file(&file)),
        }
    }
}

/// Package paths ignore case, also where the file system does not.
fn entry_in(folder: &Path, name: &str) -> PathBuf {
    let exact = folder.join(name);
    if exact.exists() {
        return exact;
    }
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().eq_ignore_ascii_case(name))
        .map(|entry| entry.path())
        .min()
        .unwrap_or(exact)
}
