//! The process-wide table of name stems.
//!
//! `Name` is `Copy`, so nobody can tell when the program has dropped its last one. A stem that has been handed out as a
//! `Name` therefore *lasts*. One that has only named objects is *fleeting*: it has holders, and goes with the last.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{LazyLock, OnceLock};

use ahash::RandomState;
use ecow::EcoString;
use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use string_interner::backend::StringBackend;
use string_interner::{StringInterner, Symbol};

use super::rules;
use crate::error::{Result, error};

/// One spelling of an interned string.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Stem(u32);

impl PartialEq for Stem {
    #[inline]
    fn eq(&self, other: &Stem) -> bool {
        (self.0 ^ other.0) & !MAY_FLEET == 0
    }
}

impl Hash for Stem {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.0 & !MAY_FLEET);
    }
}

/// Set on a stem that differs only in case from an earlier one, which is then its key. Both last.
const RESPELLED: u32 = 1 << 31;
/// Set on a stem with a character that no object's name may have.
const RESERVED: u32 = 1 << 30;
/// Set on a stem that was fleeting when it was handed out. It is no part of what the stem stands for.
const MAY_FLEET: u32 = 1 << 29;
const POSITION: u32 = MAY_FLEET - 1;
/// A stem with this many holders is no passing id. It lasts, which spares all threads the counting.
const MANY_HOLDERS: u32 = 1024;

/// The two lists never move, and are read without the lock.
struct Table {
    first_spellings: boxcar::Vec<Entry>,
    /// Each later spelling, and the first one.
    respellings: boxcar::Vec<(EcoString, Stem)>,
    index: RwLock<Index>,
    hasher: RandomState,
}

#[derive(Default)]
struct Entry {
    /// Once it lasts, this means nothing.
    holders: AtomicU32,
    hash: AtomicU32,
    lasting: OnceLock<EcoString>,
    /// Empty while the entry is vacant. A short text lies in the entry, and a long one is shared.
    text: Mutex<EcoString>,
}

struct Index {
    /// Each with its hash, so that neither a search nor growth has to visit other entries.
    keys: HashTable<(Stem, u32)>,
    vacant: Vec<u32>,
    /// A symbol is a position in `respellings`.
    respelled: StringInterner<StringBackend, RandomState>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let index = RwLock::new(Index { keys: HashTable::new(), vacant: Vec::new(), respelled: StringInterner::new() });
    let (first_spellings, respellings) = Default::default();
    let table = Table { first_spellings, respellings, index, hasher: RandomState::new() };
    table.add("None", table.hash("None"), 0).expect("the table is empty");
    table
});

/// Recently used stems that last, each beside its hash. A hit writes nothing, so threads that use the same few
/// stems do not contend.
static RECENT: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

/// The same for all spellings of a text.
#[inline]
pub(crate) fn hash_of(text: &str) -> u32 {
    TABLE.hash(text)
}

/// Puts eight bytes into ASCII lower case.
#[inline]
fn in_lower_case(word: u64) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    let low_bits = word & (0x7F * ONES);
    let (from_a, past_z) = (low_bits + (0x80 - 0x41) * ONES, low_bits + (0x80 - 0x5B) * ONES);
    word | (from_a & !past_z & !word & (0x80 * ONES)) >> 2
}

/// A hash table takes bits from both ends.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Entry {
    #[inline(always)]
    fn text(&self) -> Text<'_> {
        self.lasting.get().map_or_else(|| self.fleeting_text(), Text::Lasting)
    }

    #[inline(never)]
    fn fleeting_text(&self) -> Text<'_> {
        Text::Shared(self.text.lock().clone())
    }

    /// It must have a holder, or the index be locked.
    #[cold]
    fn make_last(&self) {
        let text = self.text.lock();
        if !text.is_empty() {
            self.lasting.get_or_init(|| text.clone());
        }
    }

    #[inline]
    fn hold(&self) {
        if self.lasting.get().is_none() && self.holders.fetch_add(1, Ordering::Relaxed) >= MANY_HOLDERS {
            self.make_last();
        }
    }
}

/// A stem's text, which stays readable even if the stem goes.
pub(super) enum Text<'a> {
    Lasting(&'a EcoString),
    Shared(EcoString),
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Text::Lasting(text) => text,
            Text::Shared(text) => text,
        }
    }
}

impl Table {
    #[inline]
    fn hash(&self, text: &str) -> u32 {
        let (bytes, mut hasher) = (text.as_bytes(), self.hasher.build_hasher());
        // The last word overlaps the one before it.
        let last = match (bytes.last_chunk(), bytes.first_chunk(), bytes.last_chunk()) {
            (Some(&last), ..) => u64::from_le_bytes(last),
            (_, Some(&first), Some(&last)) => {
                u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last))
            }
            _ => bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let (words, _) = bytes[..bytes.len().saturating_sub(1)].as_chunks();
        words.iter().for_each(|&word| hasher.write_u64(in_lower_case(u64::from_le_bytes(word))));
        hasher.write_u128(u128::from(in_lower_case(last)) << 64 | bytes.len() as u128);
        hasher.finish() as u32
    }

    #[inline]
    fn entry(&self, key: Stem) -> &Entry {
        &self.first_spellings[key.position()]
    }

    fn find(&self, index: &Index, text: &str, hash: u32) -> Option<Stem> {
        let is_it = |&(key, own): &(Stem, u32)| own == hash && self.entry(key).text().eq_ignore_ascii_case(text);
        index.keys.find(spread(hash), is_it).map(|&(key, _)| key)
    }

    /// With `MAY_FLEET` the caller becomes a holder, and else the stem lasts.
    fn add(&self, text: &str, hash: u32, may_fleet: u32) -> Result<Stem> {
        let mut index = self.index.write();
        if index.keys.len().max(self.respellings.count()) > POSITION as usize {
            return Err(error!(Limit, "the name table is full: it holds {POSITION} strings"));
        }
        let known = self.find(&index, text, hash);
        let key = known.unwrap_or_else(|| {
            let position = index.vacant.pop().unwrap_or_else(|| self.first_spellings.push(Entry::default()) as u32);
            let key = Stem(position | may_fleet | if rules::first_reserved(text).is_some() { RESERVED } else { 0 });
            self.entry(key).hash.store(hash, Ordering::Relaxed);
            *self.entry(key).text.lock() = text.into();
            index.keys.insert_unique(spread(hash), (key, hash), |&(_, hash)| spread(hash));
            key
        });
        let entry = self.entry(key);
        let is_respelled = known.is_some() && *entry.text() != *text;
        if may_fleet == 0 || is_respelled {
            entry.make_last()
        } else {
            entry.hold()
        }
        let stem = match is_respelled {
            false => key,
            true => {
                let position = index.respelled.get_or_intern(text).to_usize();
                if position == self.respellings.count() {
                    self.respellings.push((text.into(), key));
                }
                Stem(position as u32 | RESPELLED | key.0 & RESERVED)
            }
        };
        if entry.lasting.get().is_none() {
            return Ok(stem);
        }
        let lasting = stem.0 & !MAY_FLEET;
        recent(hash).store(u64::from(hash) << 32 | u64::from(lasting), Ordering::Release);
        Ok(Stem(lasting))
    }

    #[cold]
    fn remove_if_unheld(&self, key: Stem) {
        let (mut index, entry) = (self.index.write(), self.entry(key));
        // Another thread may have found it meanwhile, or freed it and used the entry again.
        if entry.holders.load(Ordering::Acquire) == 0
            && entry.lasting.get().is_none()
            && !std::mem::take(&mut *entry.text.lock()).is_empty()
        {
            let hash = spread(entry.hash.load(Ordering::Relaxed));
            _ = index
                .keys
                .find_entry(hash, |(other, _)| other.position() == key.position())
                .map(|found| found.remove());
            index.vacant.push(key.position() as u32);
        }
    }
}

#[inline]
fn recent(hash: u32) -> &'static AtomicU64 {
    &RECENT[hash as usize % RECENT.len()]
}

impl Stem {
    pub(crate) const NONE: Stem = Stem(0);

    /// A stem that lasts.
    pub(crate) fn intern(text: &str) -> Result<Stem> {
        let hash = hash_of(text);
        Stem::cached(text, hash).map_or_else(|| TABLE.add(text, hash, 0), Ok)
    }

    /// The caller becomes a holder.
    pub(super) fn intern_held(text: &str, hash: u32) -> Result<Stem> {
        Stem::cached(text, hash).map_or_else(|| TABLE.add(text, hash, MAY_FLEET), Ok)
    }

    #[inline(always)]
    pub(super) fn cached(text: &str, hash: u32) -> Option<Stem> {
        let stem = Stem(u32::try_from(recent(hash).load(Ordering::Acquire) ^ u64::from(hash) << 32).ok()?);
        (stem.text_if_lasting()? == text).then_some(stem)
    }

    /// Some spelling of `text`. The caller becomes a holder.
    pub(super) fn find_held(text: &str) -> Option<Stem> {
        let hash = hash_of(text);
        Stem::cached(text, hash).or_else(|| {
            let index = TABLE.index.read();
            TABLE.find(&index, text, hash).inspect(|key| key.hold())
        })
    }

    #[inline]
    fn position(self) -> usize {
        (self.0 & POSITION) as usize
    }

    /// Its entry, unless it lasts.
    #[inline]
    fn fleeting(self) -> Option<&'static Entry> {
        #[inline(never)]
        fn look_up(stem: Stem) -> Option<&'static Entry> {
            Some(TABLE.entry(stem)).filter(|entry| entry.lasting.get().is_none())
        }
        if self.may_fleet() { look_up(self) } else { None }
    }

    /// If not, it lasts.
    #[inline]
    pub(crate) fn may_fleet(self) -> bool {
        self.0 & MAY_FLEET != 0
    }

    #[inline]
    pub(super) fn hold(self) {
        self.fleeting().inspect(|entry| entry.hold());
    }

    #[inline]
    pub(super) fn release(self) {
        if self.fleeting().is_some_and(|entry| entry.holders.fetch_sub(1, Ordering::AcqRel) == 1) {
            TABLE.remove_if_unheld(self);
        }
    }

    #[inline]
    pub(super) fn make_last(self) {
        self.fleeting().inspect(|entry| entry.make_last());
    }

    #[inline]
    pub(crate) fn key(self) -> Stem {
        if self.0 & RESPELLED == 0 { self } else { TABLE.respellings[self.position()].1 }
    }

    /// What [`hash_of`] gives for its text.
    #[inline(always)]
    pub(crate) fn text_hash(self) -> u32 {
        TABLE.entry(self.key()).hash.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn suits_objects(self) -> bool {
        self.0 & RESERVED == 0
    }

    #[inline(always)]
    pub(super) fn text(self) -> Text<'static> {
        self.text_if_lasting().map_or_else(|| TABLE.entry(self).fleeting_text(), Text::Lasting)
    }

    #[inline(always)]
    fn text_if_lasting(self) -> Option<&'static EcoString> {
        match self.0 & RESPELLED {
            0 => TABLE.entry(self).lasting.get(),
            _ => Some(&TABLE.respellings[self.position()].0),
        }
    }

    /// It lasts from here on.
    pub(super) fn lasting_text(self) -> &'static str {
        self.make_last();
        self.text_if_lasting().map_or("", EcoString::as_str)
    }

    pub(crate) fn shared_text(self) -> EcoString {
        match self.text() {
            Text::Lasting(text) => text.clone(),
            Text::Shared(text) => text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_bytes_at_once_go_into_lower_case_as_each_would_alone() {
        for (byte, neighbour) in (0..=255).flat_map(|byte| [0, b'Z', 255].map(|neighbour| (byte, neighbour))) {
            let bytes = [neighbour, byte, neighbour, byte, byte, neighbour, neighbour, byte];
            assert_eq!(in_lower_case(u64::from_le_bytes(bytes)).to_le_bytes()[..], bytes.to_ascii_lowercase());
        }
    }
}
