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
    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        let (bytes, rest) = self.0.split_at(length);
        self.0 = rest;
        Ok(bytes)
    }

    #[inline]
    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged("a text is not UTF-8"))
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

    #[inline(always)]
    fn put_count(&mut self, count: usize) {
        self.put_number(count as u64);
    }
}

impl Output for Vec<u8> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn put_number(&mut self, number: u64) {
        match number {
            ..0x80 => self.push(number as u8),
            0x80..0x4000 => self.extend_from_slice(&[number as u8 | 0x80, (number >> 7) as u8]),
            // Without a branch for each byte, which could not be predicted.
            0x4000..0x1000_0000 => {
                let (n, start) = (number as u32, self.len());
                let (spread, continued) =
                    (n & 0x7F | n << 1 & 0x7F00 | n << 2 & 0x7F_0000 | n << 3 & 0x7F00_0000, n.ilog2() / 7);
                self.extend_from_slice(&(spread | 0x80_8080 >> (24 - 8 * continued)).to_le_bytes());
                self.truncate(start + continued as usize + 1);
            }
            _ => self.put_wide(number.into()),
        }
    }

    #[inline(never)]
    fn put_wide(&mut self, mut number: u128) {
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    #[inline]
    fn put_text(&mut self, text: &str) {
        self.put_count(text.len());
        self.extend_from_slice(text.as_bytes());
    }
}

const GROUP: usize = 7;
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

/// Writes a record, and returns whether any is present.
///
/// `write` is asked for each member in turn. It either writes the value or nothing at all, and says which.
#[inline(always)]
pub(crate) fn write_record<W: AsMut<Vec<u8>>, M>(
    writer: &mut W,
    mut members: impl ExactSizeIterator<Item = M>,
    mut write: impl FnMut(&mut W, M) -> Result<bool>,
) -> Result<bool> {
    let start = writer.as_mut().len();
    // The last mask that has a member, and the end of that one's values.
    let (mut last, mut end) = (start, start + 1);
    loop {
        let (at, mut mask, mut bit) = (writer.as_mut().len(), 0, 1);
        writer.as_mut().push(0);
        for member in members.by_ref().take(GROUP) {
            if write(writer, member)? {
                mask |= bit;
            }
            bit <<= 1;
        }
        let out = writer.as_mut();
        if mask != 0 {
            out[at] = mask;
            if at > start {
                out[last] |= ANOTHER_GROUP;
                out[end..at].fill(ANOTHER_GROUP);
            }
            (last, end) = (at, out.len());
        }
        if members.len() == 0 {
            out.truncate(end);
            return Ok(end > start + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_of_any_width_has_the_shortest_bytes_and_comes_back() {
        for number in (0..128).flat_map(|bit| [(1_u128 << bit) - 1, 1 << bit, u128::MAX >> bit, (u128::MAX / 3) >> bit])
        {
            let mut bytes = vec![9];
            bytes.put_wide(number);
            assert_eq!(bytes.len() - 1, (128 - number.leading_zeros()).div_ceil(7).max(1) as usize);
            if let Ok(narrow) = number.try_into() {
                let mut narrow_bytes = vec![9];
                narrow_bytes.put_number(narrow);
                assert_eq!(narrow_bytes, bytes);
            }
            assert_eq!(Input(&bytes[1..]).wide().ok(), Some(number));
            assert_eq!(Input(&bytes[1..]).number().ok(), number.try_into().ok());
        }
    }

    #[test]
    fn a_record_has_masks_up_to_its_last_member() {
        let written = |present: &[u8]| {
            let mut out = vec![9];
            let write = |out: &mut Vec<u8>, member| Ok(present.contains(&member).then(|| out.push(member)).is_some());
            assert_eq!(write_record(&mut out, 0..30, write).unwrap(), !present.is_empty());
            out.split_off(1)
        };
        assert_eq!(written(&[]), [0]);
        assert_eq!(written(&[0, 6]), [0x41, 0, 6]);
        assert_eq!(written(&[14]), [0x80, 0x80, 1, 14]);
        assert_eq!(written(&[1, 7, 29]), [0x82, 1, 0x81, 7, 0x80, 0x80, 2, 29]);
    }
}
