//! How many of each object's counts are `Strong`s in properties, as far as the running collection knows.
//!
//! The tally is taken in steps, so the program outdates it. Each object that it relies on is *watched*: the first
//! write to it, new count on it or its end lists it as *doubted*, and marking cannot end before that list is empty.
#![forbid(unsafe_code)]

use std::ops::Range;

use super::CHUNK_SLOTS;

#[derive(Clone, Default)]
pub(crate) struct Tally {
    /// By a chunk's number, where its entries start.
    pages: Vec<Option<u32>>,
    entries: Vec<Entry>,
    /// The targets of all holders, as they were counted.
    targets: Vec<u32>,
    doubted: Vec<u32>,
}

#[derive(Clone, Default)]
struct Entry {
    stored: u32,
    targets: Range<u32>,
    is_watched: bool,
}

impl Tally {
    #[inline]
    fn position(&self, index: u32) -> Option<usize> {
        let page = (*self.pages.get(index as usize / CHUNK_SLOTS)?)?;
        Some(page as usize + index as usize % CHUNK_SLOTS)
    }

    /// Watches a slot, and gives the position of its entry.
    #[inline]
    pub fn watch(&mut self, index: u32) -> usize {
        let position = self.position(index).unwrap_or_else(|| self.add_page(index));
        self.entries[position].is_watched = true;
        position
    }

    #[cold]
    fn add_page(&mut self, index: u32) -> usize {
        let (number, start) = (index as usize / CHUNK_SLOTS, self.entries.len());
        self.pages.resize(self.pages.len().max(number + 1), None);
        self.pages[number] = Some(start as u32);
        self.entries.resize(start + CHUNK_SLOTS, Entry::default());
        start + index as usize % CHUNK_SLOTS
    }

    #[inline]
    pub fn stored(&self, index: u32) -> u32 {
        self.position(index).map_or(0, |position| self.entries[position].stored)
    }

    pub fn targets_of(&self, holder: u32) -> &[u32] {
        let range = self.position(holder).map_or(0..0, |position| self.entries[position].targets.clone());
        &self.targets[range.start as usize..range.end as usize]
    }

    /// Counts `Strong`s of one holder. It must have none on record, or be the last that was given any.
    pub fn add(&mut self, holder: u32, targets: impl Iterator<Item = u32>) {
        let start = self.targets.len() - self.targets_of(holder).len();
        for target in targets {
            let position = self.watch(target);
            self.entries[position].stored += 1;
            self.targets.push(target);
        }
        if start < self.targets.len() {
            let position = self.watch(holder);
            self.entries[position].targets = start as u32..self.targets.len() as u32;
        }
    }

    /// Takes back all that was counted for a holder, and doubts its targets.
    pub fn remove(&mut self, holder: u32) {
        let Some(position) = self.position(holder) else { return };
        for target in std::mem::take(&mut self.entries[position].targets) {
            let target = self.targets[target as usize];
            let position = self.position(target).expect("a target has an entry");
            self.entries[position].stored -= 1;
            self.doubt(target);
        }
    }

    #[inline]
    pub fn doubt(&mut self, index: u32) {
        if self.position(index).is_some_and(|position| std::mem::take(&mut self.entries[position].is_watched)) {
            self.doubted.push(index);
        }
    }

    pub fn doubted_count(&self) -> usize {
        self.doubted.len()
    }

    pub fn next_doubted(&mut self) -> Option<u32> {
        self.doubted.pop()
    }
}
