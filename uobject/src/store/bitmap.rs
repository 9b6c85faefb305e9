//! Sets of the slots of one chunk.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use super::CHUNK_SLOTS;

/// One bit for each slot of a chunk.
#[derive(Clone, Default)]
pub(crate) struct Bitmap(pub(super) [Cell<u64>; CHUNK_SLOTS / 64]);

impl Bitmap {
    #[inline]
    fn word(&self, index: u32) -> &Cell<u64> {
        &self.0[index as usize % CHUNK_SLOTS / 64]
    }

    #[inline]
    pub fn get(&self, index: u32) -> bool {
        self.word(index).get() >> (index % 64) & 1 != 0
    }

    #[inline]
    pub fn set(&self, index: u32) {
        self.word(index).update(|word| word | 1 << (index % 64));
    }

    #[inline]
    pub fn unset(&self, index: u32) {
        self.word(index).update(|word| word & !(1 << (index % 64)));
    }

    #[inline]
    pub fn words(&self) -> [u64; CHUNK_SLOTS / 64] {
        std::array::from_fn(|word| self.0[word].get())
    }

    pub fn assign(&self, words: [u64; CHUNK_SLOTS / 64]) {
        self.0.iter().zip(words).for_each(|(own, word)| own.set(word));
    }

    #[inline]
    pub(super) fn copy_from(&self, other: &Bitmap) {
        self.0.iter().zip(&other.0).for_each(|(word, other)| word.set(other.get()));
    }

    #[inline]
    pub(super) fn first_set_from(&self, offset: usize) -> Option<usize> {
        self.first_from(offset, 0)
    }

    #[inline]
    pub(super) fn first_unset_from(&self, offset: usize) -> Option<usize> {
        self.first_from(offset, u64::MAX)
    }

    #[inline(always)]
    fn first_from(&self, mut offset: usize, flip: u64) -> Option<usize> {
        loop {
            match (self.0.get(offset / 64)?.get() ^ flip) >> (offset % 64) {
                0 => offset = (offset | 63) + 1,
                rest => return Some(offset + rest.trailing_zeros() as usize),
            }
        }
    }

    #[inline]
    pub fn clear(&self) {
        self.0.iter().for_each(|word| word.set(0));
    }

    pub fn is_empty(&self) -> bool {
        self.words() == [0; _]
    }
}

/// The positions of the bits that are set in a copy of a bitmap.
pub(super) struct SetBits {
    words: [u64; CHUNK_SLOTS / 64],
    word: u64,
    base: u32,
}

impl SetBits {
    #[inline]
    pub fn new(words: [u64; CHUNK_SLOTS / 64]) -> Self {
        Self { words, word: words[0], base: 0 }
    }
}

impl Iterator for SetBits {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        while self.word == 0 {
            self.word = *self.words.get(self.base as usize / 64 + 1)?;
            self.base += 64;
        }
        let offset = self.base + self.word.trailing_zeros();
        self.word &= self.word - 1;
        Some(offset)
    }
}

/// The runs of adjacent bits that are set in a copy of a bitmap. None crosses a word.
pub(super) struct Runs(SetBits);

impl Runs {
    #[inline]
    pub fn new(words: [u64; CHUNK_SLOTS / 64]) -> Self {
        Self(SetBits::new(words))
    }
}

impl Iterator for Runs {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let start = self.0.next()?;
        // Adding a bit at the foot of a run clears it.
        let (rest, next_bit) = (self.0.word, 2 << (start % 64));
        self.0.word = rest & rest.wrapping_add(next_bit);
        let length = 1 + (rest >> (start % 64) >> 1).trailing_ones();
        Some(start as usize..(start + length) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cover_exactly_the_set_bits() {
        let patterns =
            [0, 1, 1 << 63, u64::MAX, u64::MAX >> 1, !1, 0x5555_5555_5555_5555, 0xF0F0_0000_FFFF_0ED1, 0b101];
        for (first, second) in patterns.into_iter().flat_map(|first| patterns.map(|second| (first, second))) {
            let words = [first, second, 0, first];
            assert!(Runs::new(words).flatten().eq(SetBits::new(words).map(|offset| offset as usize)), "{words:x?}");
        }
        assert_eq!(Runs::new([0b1110_0110, 0, 0, 0]).collect::<Vec<_>>(), [1..3, 5..8]);
    }
}
