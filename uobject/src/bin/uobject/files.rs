//! The files that a command reads and writes.

use std::io;
use std::path::Path;

use uobject::package::Document;
use uobject::{Error, Result};

/// Whether `path` stands for standard input or output.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn open(path: &Path) -> Result<Document> {
    if is_stream(path) { Document::read(io::stdin().lock()) } else { Document::open(path) }
}

/// Standard input can be read only once.
pub fn check_one_stream(paths: &[impl AsRef<Path>]) -> Result<()> {
    match paths.iter().filter(|path| is_stream(path.as_ref())).count() {
        0 | 1 => Ok(()),
        _ => Err(Error::other("only one of the files can be `-`")),
    }
}

/// A hard link needs no check: the output is replaced by a rename, which leaves the other name's contents alone.
pub fn check_not_input(input: &Path, output: &Path) -> Result<()> {
    let input = if is_stream(input) { Path::new("/dev/stdin") } else { input };
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(read), Ok(written)) if read == written && !is_stream(output) => {
            Err(Error::other(format!("{}: this is the input; choose another file to write", output.display())))
        }
        _ => Ok(()),
    }
}
