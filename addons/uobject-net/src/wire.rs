//! The numbers and strings that messages are made of.

use crate::error::{Result, malformed};

/// Up to this many positions are listed as the bits of one number.
const MASK_BITS: usize = 64;

pub fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

pub fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

pub trait Put {
    fn number(&mut self, number: u64);
    fn bytes(&mut self, bytes: &[u8]);

    fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    /// Some of the positions below `limit`, in rising order. None at all is a single 0.
    fn positions(&mut self, limit: usize, positions: impl Iterator<Item = usize> + Clone) {
        if limit <= MASK_BITS {
            return self.number(positions.fold(0, |mask, position| mask | 1 << position));
        }
        self.count(positions.clone().count());
        positions.fold(0, |next, position| {
            self.count(position - next);
            position + 1
        });
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.extend_from_slice(bytes);
    }
}

/// What is left of a message.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finish(&self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(malformed("bytes follow its end")) }
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(|| malformed("it ends too soon"))?;
        self.0 = rest;
        Ok(*first)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 && (shift < 63 || byte < 2) {
                return Ok(number);
            }
        }
        Err(malformed("a number has more than 64 bits"))
    }

    /// A number that is below `limit`.
    pub fn below(&mut self, limit: usize) -> Result<usize> {
        usize::try_from(self.number()?).ok().filter(|&n| n < limit).ok_or_else(|| malformed("a count is too large"))
    }

    /// How many things follow. Each takes at least a byte, so a false count cannot cause a large allocation.
    pub fn count(&mut self) -> Result<usize> {
        let count = self.below(usize::MAX)?;
        if count <= self.0.len() { Ok(count) } else { Err(malformed("a count is too large")) }
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        let (bytes, rest) = self.0.split_at(length);
        self.0 = rest;
        Ok(bytes)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        utf8(self.bytes()?)
    }

    /// Reads what [`Put::positions`] wrote.
    #[inline]
    pub fn positions(&mut self, limit: usize) -> Result<Positions> {
        if limit <= MASK_BITS {
            return match self.number()? {
                mask if limit == MASK_BITS || mask >> limit == 0 => Ok(Positions::Mask(mask)),
                _ => Err(malformed("it names a member that does not exist")),
            };
        }
        let (mut listed, mut next) = (Vec::new(), 0);
        for _ in 0..self.count()? {
            next += self.below(limit - next)? + 1;
            listed.push(next - 1);
        }
        Ok(Positions::Listed(listed.into_iter()))
    }
}

pub fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| malformed("a text is not UTF-8"))
}

pub enum Positions {
    Mask(u64),
    Listed(std::vec::IntoIter<usize>),
}

impl Iterator for Positions {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        match self {
            Positions::Mask(0) => None,
            Positions::Mask(mask) => {
                let position = mask.trailing_zeros() as usize;
                *mask &= *mask - 1;
                Some(position)
            }
            Positions::Listed(listed) => listed.next(),
        }
    }
}
