//! The map from an outer and a name to a slot.
//!
//! Numbered names come in runs, so sixteen neighbours share one entry and one cache line. The table
//! of a million `Actor_<n>` then fits in the processor's cache, and a name on its own costs no more.
#![forbid(unsafe_code)]

use ahash::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::NO_INDEX;
use crate::name::{Name, Stem};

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

#[derive(Clone, Copy, PartialEq)]
#[repr(align(64))]
struct Run([u32; RUN as usize]);

const EMPTY_RUN: Run = Run([NO_INDEX; _]);

#[derive(Default)]
pub(super) struct NameHash {
    /// A key with its slot, or with its run once a neighbour has joined it. No probe reads a slot.
    entries: HashTable<(Key, u32)>,
    runs: Vec<Run>,
    /// The positions of the runs that are empty.
    vacant: Vec<u32>,
    hasher: RandomState,
}

#[inline]
fn run_of(target: u32) -> Option<usize> {
    (target & IS_RUN != 0).then_some((target & !IS_RUN) as usize)
}

impl NameHash {
    #[inline]
    pub fn get(&self, key: Key) -> Option<u32> {
        let &(own, target) = self.entries.find(self.hasher.hash_one(key.run()), |(own, _)| own.run() == key.run())?;
        match run_of(target) {
            Some(run) => Some(self.runs[run].0[key.place_in_run()]).filter(|&index| index != NO_INDEX),
            None => (own.suffix == key.suffix).then_some(target),
        }
    }

    /// Takes the place of any slot that has this key.
    #[inline]
    pub fn insert(&mut self, key: Key, index: u32) {
        let hash = |key: Key| self.hasher.hash_one(key.run());
        let (own, target) =
            match self.entries.entry(hash(key), |(own, _)| own.run() == key.run(), |&(own, _)| hash(own)) {
                Entry::Vacant(entry) => {
                    entry.insert((key, index));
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
        let hash = self.hasher.hash_one(key.run());
        let Ok(entry) = self.entries.find_entry(hash, |(own, _)| own.run() == key.run()) else { return };
        let target = entry.get().1;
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
        if self.runs[run] == EMPTY_RUN {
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
