//! The process-wide table of name stems. Only interning and a cache miss take its lock.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::{AHashMap, RandomState};
use parking_lot::RwLock;
use string_interner::backend::StringBackend;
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
const ARENA_BYTES: usize = 16 << 10;

/// The two lists only grow, and are read without the lock.
struct Table {
    /// The first spelling of each string, at the position of its symbol.
    first_spellings: boxcar::Vec<&'static str>,
    /// Each later spelling, and the first one.
    respellings: boxcar::Vec<(&'static str, Stem)>,
    index: RwLock<Index>,
    hasher: RandomState,
}

struct Index {
    lower_case: StringInterner<StringBackend, RandomState>,
    respelled: AHashMap<&'static str, Stem>,
    /// Where the next texts go. They are never freed.
    arena: &'static mut [u8],
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let index = RwLock::new(Index { lower_case: StringInterner::new(), respelled: AHashMap::new(), arena: &mut [] });
    let table = Table {
        first_spellings: boxcar::Vec::new(),
        respellings: boxcar::Vec::new(),
        index,
        hasher: RandomState::new(),
    };
    table.add("None").expect("the table is empty");
    table
});

/// Recently used stems, each beside half of the hash of its exact text. A hit writes nothing, so
/// threads that use the same few stems do not contend.
static RECENT: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

fn in_lower_case<R>(text: &str, f: impl FnOnce(&str) -> R) -> R {
    let mut buffer = [0; 64];
    match buffer.get_mut(..text.len()) {
        Some(buffer) => {
            let copy = copy_into(buffer, text);
            copy.make_ascii_lowercase();
            f(copy)
        }
        None => f(&text.to_ascii_lowercase()),
    }
}

fn copy_into<'a>(buffer: &'a mut [u8], text: &str) -> &'a mut str {
    buffer.copy_from_slice(text.as_bytes());
    str::from_utf8_mut(buffer).expect("it is a copy of a string")
}

impl Index {
    fn keep(&mut self, text: &str) -> &'static str {
        if self.arena.len() < text.len() {
            self.arena = vec![0; ARENA_BYTES.max(text.len())].leak();
        }
        let (room, rest) = std::mem::take(&mut self.arena).split_at_mut(text.len());
        self.arena = rest;
        copy_into(room, text)
    }
}

impl Table {
    fn add(&self, text: &str) -> Result<Stem> {
        let mut index = self.index.write();
        if index.lower_case.len().max(self.respellings.count()) > POSITION as usize {
            return Err(error!(Limit, "the name table is full: it holds {POSITION} strings"));
        }
        let position = in_lower_case(text, |lower| index.lower_case.get_or_intern(lower)).to_usize();
        let key = Stem::first_spelling(position, text);
        match self.first_spellings.get(position) {
            None => _ = self.first_spellings.push(index.keep(text)),
            Some(&first) if first == text => {}
            Some(_) => {
                return Ok(index.respelled.get(text).copied().unwrap_or_else(|| {
                    let text = index.keep(text);
                    let stem = Stem(self.respellings.push((text, key)) as u32 | RESPELLED | key.0 & RESERVED);
                    index.respelled.insert(text, stem);
                    stem
                }));
            }
        }
        Ok(key)
    }

    /// The entry of the cache for `text`, and the tag that it has there.
    #[inline]
    fn recent(&self, text: &str) -> (&'static AtomicU64, u64) {
        let hash = self.hasher.hash_one(text.as_bytes());
        (&RECENT[hash as usize % RECENT.len()], hash & !u64::from(u32::MAX))
    }

    fn remember(&self, text: &str, stem: Stem) -> Stem {
        let (entry, tag) = self.recent(text);
        entry.store(tag | u64::from(stem.0), Ordering::Release);
        stem
    }
}

impl Stem {
    pub(crate) const NONE: Stem = Stem(0);

    fn first_spelling(position: usize, text: &str) -> Stem {
        Stem(position as u32 | if rules::has_reserved(text) { RESERVED } else { 0 })
    }

    pub(crate) fn intern(text: &str) -> Result<Stem> {
        Stem::cached(text).map_or_else(|| Ok(TABLE.remember(text, TABLE.add(text)?)), Ok)
    }

    #[inline]
    pub(super) fn cached(text: &str) -> Option<Stem> {
        let (entry, tag) = TABLE.recent(text);
        let stem = Stem(u32::try_from(entry.load(Ordering::Acquire) ^ tag).ok()?);
        (stem.text() == text).then_some(stem)
    }

    /// Some spelling of `text`.
    #[inline]
    pub(super) fn find(text: &str) -> Option<Stem> {
        let (entry, tag) = TABLE.recent(text);
        let cached = u32::try_from(entry.load(Ordering::Acquire) ^ tag).map(Stem).ok();
        cached.filter(|stem| stem.text() == text || stem.text().eq_ignore_ascii_case(text)).or_else(|| {
            let symbol = in_lower_case(text, |lower| TABLE.index.read().lower_case.get(lower))?;
            Some(TABLE.remember(text, Stem::first_spelling(symbol.to_usize(), text)))
        })
    }

    #[inline]
    fn position(self) -> usize {
        (self.0 & POSITION) as usize
    }

    #[inline]
    pub(crate) fn key(self) -> Stem {
        if self.0 & RESPELLED == 0 { self } else { TABLE.respellings[self.position()].1 }
    }

    #[inline]
    pub(super) fn suits_objects(self) -> bool {
        self.0 & RESERVED == 0
    }

    #[inline]
    pub(super) fn text(self) -> &'static str {
        if self.0 & RESPELLED == 0 {
            TABLE.first_spellings[self.position()]
        } else {
            TABLE.respellings[self.position()].0
        }
    }
}
