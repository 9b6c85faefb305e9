//! Bringing the registry up to date with the files.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::AssetRegistry;
use super::cache::{Cache, Revision};
use super::summary::Summary;
use super::walk::MountedFile;
use crate::error::{Error, error};
use crate::package::document::outline::OutlineReader;

/// A folder gets a cache, or a new one, when a scan has had to read this many files that a cache could have spared it.
const WORTH_CACHING: usize = 100;

pub(super) struct Record {
    pub package: String,
    pub file: PathBuf,
    revision: Option<Revision>,
    pub summary: Summary,
}

/// The order of the registry's records.
pub(super) fn compare_paths(a: &str, b: &str) -> std::cmp::Ordering {
    a.bytes().map(|byte| byte.to_ascii_lowercase()).cmp(b.bytes().map(|byte| byte.to_ascii_lowercase()))
}

impl AssetRegistry {
    /// `progress` gets the number of files done, and of all.
    pub(super) fn read_files(&self, progress: &mut dyn FnMut(usize, usize)) -> (Vec<Record>, Vec<Error>) {
        let list = |(root, folder)| {
            let cache = self.records.is_empty().then(|| Cache::read(folder)).filter(|cache| !cache.is_empty());
            let knows_any = cache.is_some() || !self.records.is_empty();
            (cache, self.mounts.files_in(root, folder, knows_any.then(SystemTime::now)))
        };
        let listings: Vec<_> = self.mounts.folders().map(list).collect();
        let (total, mut done) = (listings.iter().map(|(_, listing)| listing.len()).sum(), 0);
        let (mut records, mut faults, mut reader) = (Vec::with_capacity(total), Vec::new(), OutlineReader::default());
        for ((root, folder), (cache, listing)) in self.mounts.folders().zip(listings) {
            let cached = cache.as_ref().map(Cache::entries).unwrap_or_default();
            let (first, mut missed) = (records.len(), 0);
            for found in listing {
                let record = found.and_then(|MountedFile { package, file, revision }| {
                    let known = self.record(&package).and_then(|old| Some((old.revision?, &old.summary.0[..])));
                    let (summary, revision) = match known.or_else(|| cached.get(&package[root.len()..]).copied()) {
                        Some((old, summary)) if Some(old) == revision => (Summary(summary.to_vec()), revision),
                        _ => {
                            let now = SystemTime::now();
                            let (summary, metadata) = reader.read(&file, Summary::of)?;
                            (summary, Revision::of(&metadata, now).inspect(|_| missed += 1))
                        }
                    };
                    Ok(Record { package, file, revision, summary })
                });
                record.map_or_else(|fault| faults.push(fault), |record| records.push(record));
                done += 1;
                progress(done, total);
            }
            if missed >= WORTH_CACHING {
                write_cache(root, folder, &records[first..]);
            }
        }
        records.sort_by_cached_key(|record| record.package.to_ascii_lowercase());
        drop_namesakes(&mut records, &mut faults);
        faults.sort_by_cached_key(Error::to_string);
        (records, faults)
    }
}

fn write_cache(root: &str, folder: &Path, records: &[Record]) {
    let entries = records.iter().filter_map(|it| Some((&it.package[root.len()..], it.revision?, &it.summary)));
    // A folder that is read-only is only slower to scan.
    if let Err(error) = Cache::write(folder, &Vec::from_iter(entries)) {
        tracing::debug!("{error}");
    }
}

/// Of two files for one package, a load takes neither.
fn drop_namesakes(records: &mut Vec<Record>, faults: &mut Vec<Error>) {
    let mut is_alone = Vec::with_capacity(records.len());
    for group in records.chunk_by(|a, b| a.package.eq_ignore_ascii_case(&b.package)) {
        is_alone.extend(group.iter().map(|_| group.len() == 1));
        let namesakes = group.iter().filter(|_| group.len() > 1);
        faults.extend(
            namesakes.map(|it| error!(Ambiguous, "{} has another file too; remove one", it.package).in_file(&it.file)),
        );
    }
    let mut is_alone = is_alone.into_iter();
    records.retain(|_| is_alone.next() == Some(true));
}
