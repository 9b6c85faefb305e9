//! The summaries of a mounted folder's files, kept on disk from one run to the next.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ahash::AHashMap;
use twox_hash::XxHash64;

use super::summary::Summary;
use crate::error::Result;
use crate::file::{read_limited, replace_atomically};
use crate::package::document::limits::MAX_SIZE;
use crate::package::document::wire::{Input, Output};

/// A cache that starts otherwise is another release's, and is not read.
const SIGNATURE: &[u8] = b"uobject assets 2\n";

/// Some file systems round times by up to this much, so a younger file can change and keep its time.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);
/// The same for one that keeps fractions of a second, whose clock still goes in ticks.
const FINE_CLOCK: Duration = Duration::from_millis(30);

/// A hash of all that a file system tells of a file, which changes when its content does.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Revision(u64);

impl Revision {
    /// `None` if it cannot be trusted to. `now` must be from before `metadata`.
    pub fn of(metadata: &Metadata, now: SystemTime) -> Option<Revision> {
        let since_epoch = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).ok();
        let modified = since_epoch(metadata.modified().ok()?)?;
        let (changed, number) = last_change(metadata).unwrap_or((modified, 0));
        let tick = if changed.subsec_nanos() == 0 { COARSEST_CLOCK } else { FINE_CLOCK };
        let facts = [metadata.len(), number, modified.as_nanos() as u64, changed.as_nanos() as u64];
        let hash = XxHash64::oneshot(0, facts.map(u64::to_le_bytes).as_flattened());
        (changed.checked_add(tick)? < since_epoch(now)?).then_some(Revision(hash))
    }
}

/// When a file last changed in any way, which no program can set back, and its inode.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<(Duration, u64)> {
    use std::os::unix::fs::MetadataExt;
    let changed = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    Some((changed, metadata.ino()))
}

#[cfg(not(unix))]
fn last_change(_: &Metadata) -> Option<(Duration, u64)> {
    None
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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// By the path of the package without its root.
    pub fn entries(&self) -> AHashMap<&str, (Revision, &[u8])> {
        let whole = self.0.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first_chunk);
        let whole = whole.filter(|(checksum, body)| crc32fast::hash(body).to_le_bytes() == **checksum);
        let entries = Input(whole.map_or(&[], |(_, body)| body))
            .list(|input| Ok((input.text()?, (Revision(u64::from_le_bytes(input.array()?)), input.bytes()?))));
        entries.unwrap_or_default().into_iter().collect()
    }

    pub fn write(folder: &Path, entries: &[(&str, Revision, &Summary)]) -> Result<()> {
        let mut body = Vec::with_capacity(entries.iter().map(|(path, _, it)| path.len() + it.0.len() + 16).sum());
        body.put_count(entries.len());
        for &(path, Revision(hash), Summary(summary)) in entries {
            body.put_text(path);
            body.extend(hash.to_le_bytes());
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
