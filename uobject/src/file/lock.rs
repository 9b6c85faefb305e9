//! The lock that makes the saves of one file take turns, across processes.
//!
//! A save owns two files beside its target: `.uobject-<id>.lock`, which is empty and locked, and `.uobject-<id>.tmp`.
//! It removes both. If it is killed, the system releases the lock, by which a later save knows that they are litter.

use std::cell::RefCell;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;
use twox_hash::XxHash64;

use crate::error::{Error, ErrorKind, Result, error};

const PREFIX: &str = ".uobject-";

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// The sole right to replace one file. Hold it from reading the file to replacing it, and run no hook meanwhile.
pub(crate) struct SaveLock {
    /// As the caller gave it.
    pub(super) path: PathBuf,
    /// Where its links lead.
    pub(super) target: PathBuf,
    held: Held,
}

impl SaveLock {
    /// Waits until no other thread or process is saving the file at `path`, whose folder must exist.
    pub(crate) fn acquire(path: &Path) -> Result<Self> {
        let acquire = || {
            let target = follow_links(path)?;
            let folder = folder_of(&target);
            if !folder.try_exists()? {
                return Err(error!(Io, "the folder {} does not exist", folder.display()));
            }
            // Some file systems ignore case.
            let name = target.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let held = Held::wait_for(lock_path(folder, XxHash64::oneshot(0, name.as_bytes())))?;
            if held.locked.is_some() {
                clear_litter(folder, &held.path);
            }
            Ok(Self { path: path.to_owned(), target, held })
        };
        acquire().map_err(|error| cannot_write(error, path))
    }

    /// Where to write the new content. No file is there, and none is once the lock has been dropped.
    pub(super) fn temporary(&self) -> PathBuf {
        self.held.temporary()
    }
}

/// Names the file in an error of the kind `Io`. Others are the writer's own, and pass as they are.
pub(super) fn cannot_write(error: Error, path: &Path) -> Error {
    match error.kind() {
        ErrorKind::Io if error.location().is_none() => error.context("cannot write").in_file(path),
        _ => error,
    }
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(error!(Io, "too many levels of symbolic links"))
}

fn lock_path(folder: &Path, id: u64) -> PathBuf {
    folder.join(format!("{PREFIX}{id:016x}.lock"))
}

/// A lock file that is ours.
struct Held {
    path: PathBuf,
    locked: Option<File>,
}

impl Held {
    fn wait_for(path: PathBuf) -> io::Result<Self> {
        loop {
            let Some(file) = open_lock_file(&path)? else { continue };
            match file.lock() {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(_) => return Ok(Self::without_a_lock(&path)),
                Ok(()) => {}
            }
            if is_at(&file, &path)? {
                return Ok(Self::new(path, file));
            }
        }
    }

    /// For a file system that has no locks. Saves cannot take turns there, so each needs a temporary file of its own.
    fn without_a_lock(path: &Path) -> Self {
        let _ = fs::remove_file(path);
        let id = std::hash::RandomState::new().hash_one(std::process::id());
        Self { path: lock_path(folder_of(path), id), locked: None }
    }

    fn if_abandoned(path: PathBuf) -> Option<Self> {
        let file = open_lock_file(&path).ok()??;
        (file.try_lock().is_ok() && is_at(&file, &path).ok()?).then(|| Self::new(path, file))
    }

    fn new(path: PathBuf, locked: File) -> Self {
        let held = Self { path, locked: Some(locked) };
        let _ = fs::remove_file(held.temporary());
        held
    }

    fn temporary(&self) -> PathBuf {
        self.path.with_extension("tmp")
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.temporary());
        let _ = fs::remove_file(&self.path);
    }
}

/// Gives nothing if the file was there, and went before it could be opened.
fn open_lock_file(path: &Path) -> io::Result<Option<File>> {
    let existing = match File::create_new(path) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => fs::symlink_metadata(path),
        created => return created.inspect(let_all_read).map(Some),
    };
    let opened = existing.and_then(|found| match found.is_file() {
        // NFS locks only what is open for writing, which another user's file may not allow.
        true => File::options().write(true).open(path).or_else(|_| File::open(path)),
        false => Err(io::Error::other(format!("{} is in the way", path.display()))),
    });
    match opened {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

/// Other users' saves must be able to wait for the lock, whatever the umask.
#[cfg_attr(not(unix), allow(unused_variables))]
fn let_all_read(file: &File) {
    #[cfg(unix)]
    let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
}

/// Whoever held the lock before has removed its file, so a lock on that one counts for nothing.
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    match Handle::from_path(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        present => Ok(present? == Handle::from_file(file.try_clone()?)?),
    }
}

/// Removes what killed saves of other files have left in `folder`.
fn clear_litter(folder: &Path, own_lock: &Path) {
    /// A larger folder is listed only now and then, so that saving all its files takes linear time.
    const NAMES_PER_SAVE: usize = 256;
    thread_local!(static SAVES_TO_SKIP: RefCell<ahash::AHashMap<PathBuf, usize>> = RefCell::default());

    let count_down = |left: &mut usize| std::mem::replace(left, left.saturating_sub(1)) > 0;
    let skips = SAVES_TO_SKIP.try_with(|skips| skips.borrow_mut().get_mut(folder).is_some_and(count_down));
    if skips == Ok(true) {
        return;
    }
    let names: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    for name in names.iter().filter_map(|name| name.to_str()).filter(|name| is_ours(name)) {
        let lock = folder.join(name).with_extension("lock");
        if lock != own_lock {
            drop(Held::if_abandoned(lock));
        }
    }
    if names.len() >= NAMES_PER_SAVE {
        let skip = names.len() / NAMES_PER_SAVE;
        let _ = SAVES_TO_SKIP.try_with(|skips| skips.borrow_mut().insert(folder.to_owned(), skip));
    }
}

fn is_ours(name: &str) -> bool {
    let parts = name.strip_prefix(PREFIX).and_then(|rest| rest.split_once('.'));
    parts.is_some_and(|(id, end)| id.bytes().all(|byte| byte.is_ascii_alphanumeric()) && matches!(end, "lock" | "tmp"))
}
