//! What a file held when the program last read or wrote it, so that a save never overwrites what it has not seen.

use std::fs::File;
use std::hash::Hasher;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use twox_hash::XxHash64;

/// A file, and a hash of its content. Times are not compared: they change without the content, and stay when it changes.
///
/// Make one while reading, keep it, and give it to [`replace_unless_changed`](super::SaveLock::replace_unless_changed),
/// which returns the next.
#[derive(Clone, Debug)]
pub(crate) struct Stamp {
    /// Absolute, so that it outlasts a change of the working directory.
    path: PathBuf,
    hash: u64,
}

impl Stamp {
    /// For the file at `path`, from which `content` was read.
    pub(crate) fn of(path: &Path, content: &[u8]) -> Self {
        Self::new(path, XxHash64::oneshot(0, content))
    }

    fn new(path: &Path, hash: u64) -> Self {
        Self { path: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), hash }
    }

    /// For what the file holds now, if it exists.
    pub(crate) fn of_file(path: &Path) -> io::Result<Option<Self>> {
        let mut reader = match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => Stamping::new(file?),
        };
        io::copy(&mut reader, &mut io::sink())?;
        Ok(Some(reader.finish(path)))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether `path` leads to this stamp's file, by any spelling or link.
    pub(crate) fn is_of(&self, path: &Path) -> bool {
        std::path::absolute(path).is_ok_and(|path| path == self.path)
            || path.canonicalize().is_ok_and(|real| self.path.canonicalize().is_ok_and(|own| own == real))
    }

    pub(crate) fn has_content_of(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

/// A reader or a writer that makes a stamp of what passes through it.
pub(crate) struct Stamping<S> {
    stream: S,
    hasher: XxHash64,
}

impl<S> Stamping<S> {
    pub(crate) fn new(stream: S) -> Self {
        Self { stream, hasher: XxHash64::with_seed(0) }
    }

    /// The stamp of the file at `path`, all of which must have passed through.
    pub(crate) fn finish(self, path: &Path) -> Stamp {
        Stamp::new(path, self.hasher.finish())
    }
}

impl<S: Read> Read for Stamping<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|&count| self.hasher.write(&buffer[..count]))
    }
}

impl<S: Write> Write for Stamping<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).inspect(|&count| self.hasher.write(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::error::{ErrorKind, Result};
    use crate::file::SaveLock;

    fn save(path: &Path, seen: &Stamp, text: &str) -> Result<Stamp> {
        let write = |writer: &mut dyn Write| Ok(writer.write_all(text.as_bytes())?);
        SaveLock::acquire(path)?.replace_unless_changed(Some(seen), "use `force`", write)
    }

    #[test]
    fn only_unseen_content_of_the_same_file_is_a_conflict() {
        let folder = tempfile::tempdir().unwrap();
        let [path, other] = ["a", "b"].map(|name| folder.path().join(name));
        [&path, &other].into_iter().for_each(|file| fs::write(file, "one").unwrap());
        let first = Stamp::of(&path, b"one");
        let second = save(&path, &first, "two").unwrap();

        fs::create_dir(folder.path().join("sub")).unwrap();
        let error = save(&folder.path().join("sub/../a"), &first, "six").unwrap_err();
        assert!(error.kind() == ErrorKind::Conflict && error.message().ends_with("use `force`"), "{error}");
        assert_eq!(fs::read(&path).unwrap(), b"two");

        save(&path, &first, "two").unwrap();
        save(&other, &second, "six").unwrap();
        fs::remove_file(&path).unwrap();
        save(&path, &first, "ten").unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }

    #[test]
    fn of_saves_that_race_from_one_stamp_just_one_succeeds() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("a");
        for _ in 0..20 {
            fs::write(path, "old").unwrap();
            let seen = &Stamp::of(path, b"old");
            let outcomes = std::thread::scope(|scope| {
                ["a", "b", "c"].map(|text| scope.spawn(move || save(path, seen, text))).map(|it| it.join().unwrap())
            });
            let errors: Vec<_> = outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.kind())).collect();
            assert_eq!(errors, [ErrorKind::Conflict; 2]);
        }
    }
}
