//! The process-wide table of name stems. Only interning and a cache miss take its lock.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashTable;
use parking_lot::RwLock;
use string_interner::backend::BucketBackend;
use string_interner::{StringInterner, Symbol};

use super::rules;
use crate::error::{Result, error};

/// One spelling of an interned string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stem(u32);

/// Set on a stem that differs only in case from an earlier one, which is then its key.
const RESPELLED: u32 = 1 << 31;
/// Set on a stem with a character that no object's name may have.
const RESERVED: u32 = 1 << 30;
const POSITION: u32 = RESERVED - 1;

struct Entry {
    text: &'static str,
    stem: Stem,
    key: Stem,
}

struct Table {
    /// Indexed by the interner's symbols, and readable without the lock.
    entries: boxcar::Vec<Entry>,
    index: RwLock<Index>,
    hasher: ahash::RandomState,
}

struct Index {
    spellings: StringInterner<BucketBackend, ahash::RandomState>,
    /// The first spelling of each string, hashed without case.
    keys: HashTable<Stem>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let index = Index { spellings: StringInterner::new(), keys: HashTable::new() };
    let table = Table { entries: boxcar::Vec::new(), index: RwLock::new(index), hasher: ahash::RandomState::new() };
    table.add(&mut table.index.write(), "None");
    table
});

/// Recently used entries by the hash of their exact text. A hit writes nothing, so threads that
/// use the same few stems share these lines without contention.
static RECENT: [AtomicU32; 4096] = [const { AtomicU32::new(0) }; 4096];

impl Table {
    #[inline]
    fn entry(&self, stem: Stem) -> &Entry {
        &self.entries[(stem.0 & POSITION) as usize]
    }

    #[inline]
    fn recent(&self, text: &str) -> &'static AtomicU32 {
        &RECENT[self.hasher.hash_one(text.as_bytes()) as usize % RECENT.len()]
    }

    fn hash_without_case(&self, text: &str) -> u64 {
        text.as_bytes().chunks(16).fold(text.len() as u64, |hash, chunk| {
            let mut folded = [0; 16];
            folded[..chunk.len()].copy_from_slice(chunk);
            folded.make_ascii_lowercase();
            self.hasher.hash_one((hash, u128::from_ne_bytes(folded)))
        })
    }

    fn exact(&self, index: &Index, text: &str) -> Option<Stem> {
        index.spellings.get(text).map(|symbol| self.entries[symbol.to_usize()].stem)
    }

    fn key(&self, index: &Index, text: &str) -> Option<Stem> {
        let matches = |&key: &Stem| self.entry(key).text.eq_ignore_ascii_case(text);
        index.keys.find(self.hash_without_case(text), matches).copied()
    }

    fn add(&self, index: &mut Index, text: &str) -> Stem {
        let text: &'static str = Box::leak(text.into());
        let earlier = self.key(index, text);
        let mut stem = Stem(index.spellings.get_or_intern_static(text).to_usize() as u32);
        if text.chars().any(rules::is_reserved) {
            stem.0 |= RESERVED;
        }
        if earlier.is_some() {
            stem.0 |= RESPELLED;
        }
        self.entries.push(Entry { text, stem, key: earlier.unwrap_or(stem) });
        if earlier.is_none() {
            let rehash = |&key: &Stem| self.hash_without_case(self.entry(key).text);
            index.keys.insert_unique(self.hash_without_case(text), stem, rehash);
        }
        stem
    }

    fn remember(&self, stem: Stem) -> Stem {
        self.recent(self.entry(stem).text).store(stem.0, Ordering::Release);
        stem
    }
}

impl Stem {
    pub(crate) const NONE: Stem = Stem(0);

    pub(crate) fn intern(text: &str) -> Result<Stem> {
        if let Some(stem) = Stem::cached(text) {
            return Ok(stem);
        }
        let table = &*TABLE;
        let mut index = table.index.write();
        let stem = match table.exact(&index, text) {
            Some(stem) => stem,
            None if index.spellings.len() > POSITION as usize => {
                return Err(error!(Limit, "the name table is full: it holds {POSITION} strings"));
            }
            None => table.add(&mut index, text),
        };
        Ok(table.remember(stem))
    }

    #[inline]
    pub(super) fn cached(text: &str) -> Option<Stem> {
        let table = &*TABLE;
        let stem = Stem(table.recent(text).load(Ordering::Acquire));
        (table.entry(stem).text == text).then_some(stem)
    }

    #[inline]
    pub(super) fn find(text: &str) -> Option<Stem> {
        Stem::cached(text).or_else(|| {
            let table = &*TABLE;
            let key = table.key(&table.index.read(), text)?;
            Some(table.remember(key))
        })
    }

    #[inline]
    pub(crate) fn key(self) -> Stem {
        if self.0 & RESPELLED == 0 { self } else { TABLE.entry(self).key }
    }

    #[inline]
    pub(super) fn suits_objects(self) -> bool {
        self.0 & RESERVED == 0
    }

    pub(super) fn text(self) -> &'static str {
        TABLE.entry(self).text
    }
}
