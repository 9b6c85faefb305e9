//! Reading a whole input that must not be larger than a limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result, error};

/// Reads a file of at most `limit` bytes. Every error names the file.
pub(crate) fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path).map_err(cannot_read)?;
        let size = file.metadata().map_err(cannot_read)?.len();
        check_size(size, limit)?;
        read_into(Vec::with_capacity(size as usize), file, limit)
    };
    read().map_err(|error| error.in_file(path))
}

/// Reads a stream of at most `limit` bytes to its end.
pub(crate) fn read_limited_from(reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    read_into(Vec::new(), reader, limit)
}

/// Refuses an input of `size` bytes if that is past `limit`.
pub(crate) fn check_size(size: u64, limit: u64) -> Result<()> {
    const MIB: u64 = 1 << 20;
    match size > limit {
        true if limit.is_multiple_of(MIB) => Err(error!(Limit, "larger than the limit of {} MiB", limit / MIB)),
        true => Err(error!(Limit, "larger than the limit of {limit} bytes")),
        false => Ok(()),
    }
}

fn read_into(mut bytes: Vec<u8>, reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    // A pipe or a growing file has no size to trust.
    reader.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(cannot_read)?;
    check_size(bytes.len() as u64, limit)?;
    Ok(bytes)
}

fn cannot_read(cause: std::io::Error) -> Error {
    Error::from(cause).context("cannot read")
}
