//! The summaries of a mounted folder's files, kept on disk from one run to the next.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ahash::AHashMap;

use super::summary::Summary;
use crate::error::Result;
use crate::file::{read_limited, replace_atomically};
use crate::package::document::limits::MAX_SIZE;
use crate::package::document::wire::{Input, Output};

/// A cache that starts otherwise is another release's, and is not read.
const SIGNATURE: &[u8] = b"uobject assets 1\n";

/// File systems round times by up to this much, so a younger file can change and keep its time.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

/// A file's size and time, which change when its content does.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Revision(u64, u128);

impl Revision {
    /// `None` if they cannot be trusted to.
    pub fn of(metadata: &Metadata, now: SystemTime) -> Option<Revision> {
        let modified = metadata.modified().ok().filter(|&modified| modified < now - COARSEST_CLOCK)?;
        Some(Revision(metadata.len(), modified.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos()))
    }
}

fn cache_file(folder: &Path) -> PathBuf {
    folder.join(".uobject").join("assets")
}

/// Empty if there is none, or it is damaged.
pub(super) struct Cache(Vec<u8>);

impl Cache {
    pub fn read(folder: &Path) -> Cache {
        Cache(read_limited(&cache_file(folder), MAX_SIZE).unwrap_or_default())
    }

    /// By the path of the package without its root.
    pub fn entries(&self) -> AHashMap<&str, (Revision, &[u8])> {
        let whole = self.0.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first_chunk);
        let whole = whole.filter(|(checksum, body)| crc32fast::hash(body).to_le_bytes() == **checksum);
        let entries = Input(whole.map_or(&[], |(_, body)| body)).list(|input| {
            let (path, revision) = (input.text()?, Revision(input.wide()? as u64, input.wide()?));
            let length = input.count()?;
            Ok((path, (revision, input.0.split_off(..length).unwrap_or_default())))
        });
        entries.unwrap_or_default().into_iter().collect()
    }

    pub fn write(folder: &Path, entries: &[(&str, Revision, &Summary)]) -> Result<()> {
        let mut body = Vec::new();
        body.put_count(entries.len());
        for &(path, Revision(size, time), Summary(summary)) in entries {
            body.put_text(path);
            body.put_number(size);
            body.put_wide(time);
            body.put_count(summary.len());
            body.extend(summary);
        }
        let file = cache_file(folder);
        if fs::create_dir(file.with_file_name("")).is_ok() {
            fs::write(file.with_file_name(".gitignore"), "*\n")?;
        }
        // A link that came with the project must not lead this write to another file.
        if file.ancestors().take(2).any(Path::is_symlink) {
            return Ok(());
        }
        let parts = [SIGNATURE, &crc32fast::hash(&body).to_le_bytes(), &body];
        replace_atomically(&file, |writer| Ok(parts.iter().try_for_each(|part| writer.write_all(part))?))
    }
}
