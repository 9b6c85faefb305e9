//! Replacing a file so that a reader, or a crash, finds either the old contents or the new.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::error::{ErrorKind, Result, error};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces the file at `path`, or the one that it links to, with what `write` writes, which is buffered.
///
/// The file keeps its permissions, and a read-only one is refused. The folder must exist. After an error or a panic the
/// old file is intact and no temporary file remains. Errors of the kind `Io` name `path`; others pass through as they are.
pub(crate) fn replace_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace(path, write).map_err(|error| match error.kind() {
        ErrorKind::Io if error.location().is_none() => error.context("cannot write").in_file(path),
        _ => error,
    })
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let target = follow_links(path)?;
    let permissions = permissions_to_keep(&target)?;
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !folder.try_exists()? {
        return Err(error!(Io, "the folder {} does not exist", folder.display()));
    }

    let create = |path: &Path| create_new(path, permissions.as_ref());
    let mut temporary = tempfile::Builder::new().prefix(".uobject-").suffix(".tmp").make_in(folder, create)?;
    let mut writer = BufWriter::new(temporary.as_file_mut());
    write(&mut writer)?;
    let file = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
    if let Some(permissions) = permissions {
        // The umask may have narrowed them. File systems without permissions refuse this, which loses nothing.
        let _ = file.set_permissions(permissions);
    }
    file.sync_all()?;
    let mut temporary = temporary.into_temp_path();
    // On Windows, `persist` refuses long paths, and a target that a reader has open even if that allows deletion.
    fs::rename(&temporary, &target)?;
    temporary.disable_cleanup(true);

    // The new file is in place by now, so a folder that cannot be synced must not read as a failed save.
    if cfg!(unix) {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
    Ok(())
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

fn permissions_to_keep(target: &Path) -> Result<Option<Permissions>> {
    match fs::metadata(target) {
        Ok(old) if !old.is_file() => Err(error!(Io, "this is not a regular file")),
        // A rename would get around the flag, by which version control marks a file that is not checked out.
        Ok(old) if old.permissions().readonly() => Err(error!(Io, "the file is read-only")),
        Ok(old) => Ok(Some(old.permissions())),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cause.into()),
    }
}

/// Creates a file that is at no moment open to more users than the one it replaces.
#[cfg_attr(not(unix), allow(unused_variables))]
fn create_new(path: &Path, permissions: Option<&Permissions>) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    if let Some(permissions) = permissions {
        use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
        options.mode(permissions.mode() & 0o777);
    }
    options.write(true).create_new(true).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files_in(folder: &Path) -> usize {
        fs::read_dir(folder).unwrap().count()
    }

    #[test]
    fn a_write_that_fails_or_panics_at_any_byte_leaves_the_old_file_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("Game.ini");
        fs::write(&path, "old").unwrap();
        let new = b"[Section]\nKey=Value\n";
        for written in 0..=new.len() {
            let failure = replace_atomically(&path, |writer| {
                writer.write_all(&new[..written])?;
                writer.flush()?;
                Err(io::Error::from(io::ErrorKind::StorageFull).into())
            });
            assert!(failure.unwrap_err().to_string().contains("Game.ini: cannot write"));
        }
        assert!(std::panic::catch_unwind(|| replace_atomically(&path, |_| panic!("in the writer"))).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(files_in(folder.path()), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_and_permissions_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [link, real, plain] = ["link", "real", "plain"].map(|name| folder.path().join(name));
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        let save = |text: &str| replace_atomically(&link, |writer| Ok(writer.write_all(text.as_bytes())?));
        symlink("real", &link).unwrap();
        fs::write(&plain, "").unwrap();

        save("first").unwrap();
        assert_eq!(mode(&real), mode(&plain));
        fs::set_permissions(&real, Permissions::from_mode(0o662)).unwrap();
        save("second").unwrap();
        assert_eq!((mode(&real), link.is_symlink()), (0o662, true));
        fs::set_permissions(&real, Permissions::from_mode(0o444)).unwrap();
        assert!(save("third").unwrap_err().message().contains("read-only"));
        assert_eq!(fs::read(&real).unwrap(), b"second");
    }
}
