//! The numbers and texts that the binary encoding is made of.

use crate::error::{Error, Result, error};

/// A cursor over encoded bytes. Nothing that it reads is trusted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a>(pub &'a [u8]);

#[cold]
pub(crate) fn damaged(what: &str) -> Error {
    error!(Corrupt, "the package is damaged: {what}")
}

#[cold]
fn ends_early() -> Error {
    damaged("a value runs past the end of its section")
}

impl<'a> Input<'a> {
    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(ends_early)?;
        self.0 = rest;
        Ok(*bytes)
    }

    #[inline]
    pub fn flag(&mut self) -> Result<bool> {
        match self.byte()? {
            byte @ (0 | 1) => Ok(byte == 1),
            _ => Err(damaged("a flag is neither 0 nor 1")),
        }
    }

    /// A varint of at most 32 bits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn number(&mut self) -> Result<u32> {
        let (mut number, mut rest) = (0u64, *self);
        for shift in [0, 7, 14, 21, 28] {
            let byte = rest.byte()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                *self = rest;
                return number.try_into().map_err(|_| too_wide());
            }
        }
        Err(too_wide())
    }

    /// A varint of at most 128 bits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wide(&mut self) -> Result<u128> {
        let (mut low, mut rest) = (0u64, *self);
        for shift in [0, 7, 14, 21] {
            let byte = rest.byte()?;
            low |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                *self = rest;
                return Ok(low.into());
            }
        }
        *self = rest;
        self.rest_of_wide(low.into())
    }

    #[inline(never)]
    fn rest_of_wide(&mut self, mut number: u128) -> Result<u128> {
        for shift in (28..128).step_by(7) {
            let byte = self.byte()?;
            if shift == 126 && byte > 3 {
                break;
            }
            number |= u128::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(too_wide())
    }

    /// The number of the items that follow. Each takes at least a byte, which bounds it.
    #[inline]
    pub fn count(&mut self) -> Result<usize> {
        let count = self.number()? as usize;
        if count <= self.0.len() { Ok(count) } else { Err(ends_early()) }
    }

    #[inline]
    pub fn text(&mut self) -> Result<&'a str> {
        let length = self.count()?;
        let (bytes, rest) = self.0.split_at(length);
        self.0 = rest;
        str::from_utf8(bytes).map_err(|_| damaged("a text is not UTF-8"))
    }

    /// Reads a count and then that many items. The list grows with what is really there.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    /// What was read between `earlier` and now.
    pub fn since(self, earlier: Input<'a>) -> &'a [u8] {
        &earlier.0[..earlier.0.len() - self.0.len()]
    }

    pub fn expect_end(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(damaged("a section is longer than its content")) }
    }
}

#[cold]
fn too_wide() -> Error {
    damaged("a number is too large for its place")
}

/// The writing side of [`Input`].
pub(crate) trait Output {
    fn put_number(&mut self, number: u64);
    fn put_wide(&mut self, number: u128);
    fn put_text(&mut self, text: &str);

    #[inline]
    fn put_count(&mut self, count: usize) {
        self.put_number(count as u64);
    }
}

impl Output for Vec<u8> {
    #[inline]
    fn put_number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    #[inline]
    fn put_wide(&mut self, mut number: u128) {
        while number > u64::MAX.into() {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.put_number(number as u64);
    }

    #[inline]
    fn put_text(&mut self, text: &str) {
        self.put_count(text.len());
        self.extend_from_slice(text.as_bytes());
    }
}

pub(crate) const MAX_NUMBER_BYTES: usize = 10;

/// `put_number`, into room that is there already. Gives the end of the number.
#[inline(always)]
pub(crate) fn number_at(out: &mut [u8], at: usize, mut number: u64) -> usize {
    let (room, mut last) = (&mut out[at..at + MAX_NUMBER_BYTES], 0);
    if let Ok(n @ ..0x1000_0000) = u32::try_from(number) {
        // Without a branch for each byte, which could not be predicted.
        let continued = (n | 1).ilog2() / 7;
        let spread = n & 0x7F | n << 1 & 0x7F00 | n << 2 & 0x7F_0000 | n << 3 & 0x7F00_0000;
        room[..4].copy_from_slice(&(spread | 0x80_8080 >> (24 - 8 * continued)).to_le_bytes());
        return at + continued as usize + 1;
    }
    while number >= 0x80 && last < MAX_NUMBER_BYTES - 1 {
        room[last] = number as u8 | 0x80;
        (number, last) = (number >> 7, last + 1);
    }
    room[last] = number as u8;
    at + last + 1
}

pub(crate) const GROUP: usize = 7;
const ANOTHER_GROUP: u8 = 0x80;

/// Reads which members of a record are present. Each one's value must be read before asking for the next.
pub(crate) struct Present {
    mask: u8,
    first: usize,
    members: usize,
}

impl Present {
    #[inline]
    pub fn start(input: &mut Input<'_>, members: usize) -> Result<Self> {
        Ok(Self { mask: input.byte()?, first: 0, members })
    }

    #[inline]
    pub fn next(&mut self, input: &mut Input<'_>) -> Result<Option<usize>> {
        while self.mask == ANOTHER_GROUP {
            self.mask = input.byte()?;
            self.first += GROUP;
        }
        if self.mask == 0 {
            return Ok(None);
        }
        let member = self.first + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        if member < self.members { Ok(Some(member)) } else { Err(damaged("a record has a member that its type lacks")) }
    }
}

/// Writes the masks of a record, between the values of its members.
#[derive(Clone, Copy)]
pub(crate) struct Masks {
    /// Where the last mask is.
    at: usize,
    first: usize,
    /// Where the last member that was kept ends.
    end: usize,
}

impl Masks {
    #[inline]
    pub fn start(out: &mut Vec<u8>) -> Self {
        out.push(0);
        Self { at: out.len() - 1, first: 0, end: out.len() }
    }

    /// Makes room for the masks that precede `member`, and returns where its value starts. Members come in order.
    #[inline]
    pub fn open(&self, out: &mut Vec<u8>, member: usize) -> usize {
        if member >= self.first + GROUP {
            out.resize(self.end + (member - self.first) / GROUP, 0);
        }
        out.len()
    }

    /// Marks the member whose value was just written as present.
    #[inline]
    pub fn keep(&mut self, out: &mut [u8], member: usize) {
        while member >= self.first + GROUP {
            out[self.at] |= ANOTHER_GROUP;
            (self.at, self.first, self.end) = (self.end, self.first + GROUP, self.end + 1);
        }
        out[self.at] |= 1 << (member - self.first);
        self.end = out.len();
    }

    /// Takes back what was written since the last member that was kept.
    #[inline]
    pub fn discard(&self, out: &mut Vec<u8>) {
        out.truncate(self.end);
    }

    /// Whether no member is present.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.first == 0 && self.end == self.at + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_of_any_width_has_the_shortest_bytes_and_comes_back() {
        for number in (0..128).flat_map(|bit| [(1_u128 << bit) - 1, 1 << bit, u128::MAX >> bit, (u128::MAX / 3) >> bit])
        {
            let (mut bytes, mut room) = (vec![9], [9; MAX_NUMBER_BYTES + 1]);
            bytes.put_wide(number);
            assert_eq!(bytes.len() - 1, (128 - number.leading_zeros()).div_ceil(7).max(1) as usize);
            if let Ok(narrow) = number.try_into() {
                let end = number_at(&mut room, 1, narrow);
                assert_eq!(room[..end], bytes);
            }
            assert_eq!(Input(&bytes[1..]).wide().ok(), Some(number));
            assert_eq!(Input(&bytes[1..]).number().ok(), number.try_into().ok());
        }
    }
}
