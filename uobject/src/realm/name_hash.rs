//! The map from an outer and a name to a slot.
//!
//! Numbered names come in runs, so sixteen neighbours share one entry and one cache line. The table
//! of a million `Actor_<n>` then fits in the processor's cache, and a name on its own costs no more.
//! An entry is filed under the hash of its text and has a copy of that text, so a look-up by text needs no other table.
#![forbid(unsafe_code)]

use std::cell::Cell;

use ahash::RandomState;
use ecow::EcoString;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::NO_INDEX;
use crate::name::{Name, Stem, hash_of};

const RUN: u32 = 16;
/// Set in a target that is the position of a run. No slot's index has it.
const IS_RUN: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub(super) struct Key {
    outer: u32,
    pub stem: Stem,
    /// The number plus one; 0 for none.
    pub suffix: u32,
}

impl Key {
    #[inline]
    pub fn new(outer: u32, name: Name) -> Key {
        Key { outer, stem: name.stem_key(), suffix: name.number().map_or(0, |number| number + 1) }
    }

    /// What all the keys of one run have in common.
    #[inline]
    fn run(self) -> (u64, Stem) {
        (u64::from(self.outer) << 32 | u64::from(self.suffix / RUN), self.stem)
    }

    #[inline]
    fn place_in_run(self) -> usize {
        (self.suffix % RUN) as usize
    }
}

#[inline]
fn hash_run(hasher: &RandomState, place: u64, text_hash: u32) -> u64 {
    hasher.hash_one(u128::from(place) << 64 | u128::from(text_hash))
}

/// A key with its slot, or with its run once a neighbour has joined it. No probe reads a slot.
struct Named {
    key: Key,
    target: u32,
    text: EcoString,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Run([u32; RUN as usize]);

const EMPTY_RUN: Run = Run([NO_INDEX; _]);

#[derive(Default)]
pub(super) struct NameHash {
    entries: HashTable<Named>,
    runs: Vec<Run>,
    /// The positions of the runs that are empty.
    vacant: Vec<u32>,
    hasher: RandomState,
    /// A stem that lasts, and the hash of its text. Objects that are named in a row mostly share a stem.
    latest: Cell<Option<(Stem, u32)>>,
}

#[inline]
fn run_of(target: u32) -> Option<usize> {
    (target & IS_RUN != 0).then_some((target & !IS_RUN) as usize)
}

impl NameHash {
    #[inline(always)]
    fn hash(&self, key: Key) -> u64 {
        let text_hash = match self.latest.get() {
            Some((stem, text_hash)) if stem == key.stem => text_hash,
            _ => self.look_up_text_hash(key.stem),
        };
        hash_run(&self.hasher, key.run().0, text_hash)
    }

    #[inline(never)]
    fn look_up_text_hash(&self, stem: Stem) -> u32 {
        let text_hash = stem.text_hash();
        self.latest.set((!stem.may_fleet()).then_some((stem, text_hash)));
        text_hash
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<u32> {
        self.member(self.entries.find(self.hash(key), |own| own.key.run() == key.run())?, key)
    }

    /// The same for the text of a stem, in any spelling.
    #[inline]
    pub fn get_by_text(&self, outer: u32, stem: &str, suffix: u32) -> Option<u32> {
        let key = Key { outer, stem: Stem::NONE, suffix };
        let is_it =
            |own: &Named| own.key.run().0 == key.run().0 && (*own.text == *stem || own.text.eq_ignore_ascii_case(stem));
        self.member(self.entries.find(hash_run(&self.hasher, key.run().0, hash_of(stem)), is_it)?, key)
    }

    #[inline]
    fn member(&self, entry: &Named, key: Key) -> Option<u32> {
        match run_of(entry.target) {
            Some(run) => Some(self.runs[run].0[key.place_in_run()]).filter(|&index| index != NO_INDEX),
            None => (entry.key.suffix == key.suffix).then_some(entry.target),
        }
    }

    /// The highest suffix that a stem has here, in any outer. This reads the whole table.
    pub fn highest_suffix(&self, stem: Stem) -> u32 {
        let highest = |Named { key, target, .. }: &Named| {
            let last = run_of(*target).and_then(|run| self.runs[run].0.iter().rposition(|&index| index != NO_INDEX));
            last.map_or(key.suffix, |last| key.suffix / RUN * RUN + last as u32)
        };
        self.entries.iter().filter(|entry| entry.key.stem == stem).map(highest).max().unwrap_or(0)
    }

    /// Takes the place of any slot that has this key.
    #[inline]
    pub fn insert(&mut self, key: Key, index: u32) {
        let hash = self.hash(key);
        // The text is at hand, whereas the stem's hash would be a miss of the cache for each entry.
        let rehash = |own: &Named| hash_run(&self.hasher, own.key.run().0, hash_of(&own.text));
        let Named { key: own, target, .. } = match self.entries.entry(hash, |own| own.key.run() == key.run(), rehash) {
            Entry::Vacant(entry) => {
                entry.insert(Named { key, target: index, text: key.stem.shared_text() });
                return;
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        if let Some(run) = run_of(*target) {
            self.runs[run].0[key.place_in_run()] = index;
            return;
        }
        let run = self.vacant.pop().unwrap_or_else(|| {
            self.runs.push(EMPTY_RUN);
            self.runs.len() as u32 - 1
        });
        let members = &mut self.runs[run as usize].0;
        members[own.place_in_run()] = std::mem::replace(target, run | IS_RUN);
        members[key.place_in_run()] = index;
    }

    /// Does nothing if another slot has taken the key.
    #[inline]
    pub fn remove(&mut self, key: Key, index: u32) {
        let hash = self.hash(key);
        let Ok(entry) = self.entries.find_entry(hash, |own| own.key.run() == key.run()) else { return };
        let target = entry.get().target;
        let Some(run) = run_of(target) else {
            if target == index {
                entry.remove();
            }
            return;
        };
        let member = &mut self.runs[run].0[key.place_in_run()];
        if *member == index {
            *member = NO_INDEX;
        }
        if self.runs[run].0.iter().fold(NO_INDEX, |all, index| all & index) == NO_INDEX {
            entry.remove();
            self.vacant.push(run as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn it_agrees_with_a_plain_map_and_ends_empty() {
        let names: Vec<_> =
            (0..40).map(|number| format!("Run_{number}")).chain(["Run".into(), "Other_3".into()]).collect();
        let keys: Vec<_> =
            (0..2).flat_map(|outer| names.iter().map(move |name| Key::new(outer, Name::new(name).unwrap()))).collect();
        let (mut hash, mut model) = (NameHash::default(), HashMap::new());
        let mut state = 1_u64;
        for _ in 0..3000 {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let (key, index) = ((state >> 40) as usize % keys.len(), (state >> 36) as u32 % 2);
            // Few enough stay for runs to empty and be used again.
            if (state >> 20).is_multiple_of(16) {
                hash.insert(keys[key], 2 * key as u32 + index);
                model.insert(key, 2 * key as u32 + index);
            } else {
                hash.remove(keys[key], 2 * key as u32 + index);
                model.retain(|_, held| *held != 2 * key as u32 + index);
            }
            assert!((0..keys.len()).all(|key| hash.get(keys[key]) == model.get(&key).copied()));
        }
        model.into_iter().for_each(|(key, index)| hash.remove(keys[key], index));
        assert_eq!((hash.entries.len(), hash.vacant.len()), (0, hash.runs.len()));
    }
}
