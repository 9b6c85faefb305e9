//! The table of objects. Each header states only how it differs from the one before.

use std::cmp::Ordering;

use super::Document;
use super::wire::{Input, Output, damaged};
use crate::error::Result;

/// What a stored reference leads to: nothing, an object of this package, or an import.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link(pub u32);

pub(crate) enum Linked {
    Nothing,
    Object(usize),
    Import(usize),
}

impl Link {
    pub const NONE: Link = Link(0);

    #[inline]
    pub fn object(index: usize) -> Link {
        Link(2 * index as u32 + 1)
    }

    pub fn import(index: usize) -> Link {
        Link(2 * index as u32 + 2)
    }

    #[inline]
    pub fn target(self) -> Linked {
        match self.0 as usize {
            0 => Linked::Nothing,
            odd if odd % 2 == 1 => Linked::Object(odd / 2),
            even => Linked::Import(even / 2 - 1),
        }
    }

    #[inline]
    pub fn read(input: &mut Input<'_>) -> Result<Link> {
        input.number().map(Link)
    }

    #[inline(always)]
    pub fn write(self, out: &mut Vec<u8>) {
        out.put_number(self.0.into());
    }
}

/// The names of an object's stored flags, from bit 0 up.
pub(crate) const FLAG_NAMES: [&str; 5] = ["archetype", "subobject", "instanced", "counted", "guest"];

/// The bits of [`Header::flags`].
pub(crate) mod flag {
    pub const ARCHETYPE: u32 = 1;
    pub const SUBOBJECT: u32 = 1 << 1;
    pub const INSTANCED: u32 = 1 << 2;
    pub const COUNTED: u32 = 1 << 3;
    /// A counted object of the transient package, which is saved with those that hold it.
    pub const GUEST: u32 = 1 << 4;
}

/// All about an object but its properties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    /// How many outers lie between it and the package. Its outer is the last object before it with one fewer.
    pub depth: u32,
    /// The position of the stem of its name among the strings.
    pub stem: u32,
    /// The number of its name plus one; 0 for none.
    pub suffix: u32,
    pub class: u32,
    pub flags: u32,
    pub archetype: Link,
    /// In version 1, if its outer is its creator: its place among that one's objects, from 1 for the oldest.
    pub rank: u32,
    /// Tells it from the objects that had its name in its outer before.
    pub generation: u32,
    /// Whether overrides and kept values follow its properties.
    pub has_notes: bool,
}

const HAS_NOTES: u8 = 0x80;

impl Header {
    #[inline]
    fn numbers(&mut self, version: u32) -> [&mut u32; 7] {
        let Self { depth, stem, suffix, class, flags, archetype, rank, generation, .. } = self;
        [depth, stem, suffix, class, flags, &mut archetype.0, if version == 1 { rank } else { generation }]
    }

    /// What the next header is, but for what it states.
    #[inline]
    fn expected_next(self) -> Header {
        Header { suffix: if self.suffix == 0 { 0 } else { self.suffix.saturating_add(1) }, ..self }
    }

    #[inline]
    pub(super) fn read(previous: Header, version: u32, input: &mut Input<'_>) -> Result<Header> {
        let stated = input.byte()?;
        let mut header = Header { has_notes: stated & HAS_NOTES != 0, ..previous.expected_next() };
        if stated & !HAS_NOTES != 0 {
            for (bit, number) in header.numbers(version).into_iter().enumerate() {
                if stated & 1 << bit != 0 {
                    *number = input.number()?;
                }
            }
        }
        Ok(header)
    }

    #[inline]
    pub(super) fn write(mut self, previous: Header, version: u32, out: &mut Vec<u8>) {
        let at = out.len();
        out.push(if self.has_notes { HAS_NOTES } else { 0 });
        for (bit, (own, expected)) in
            self.numbers(version).into_iter().zip(previous.expected_next().numbers(version)).enumerate()
        {
            if own != expected {
                out[at] |= 1 << bit;
                out.put_number((*own).into());
            }
        }
    }
}

/// Reads the headers in order, and finds each object's outer.
#[derive(Default)]
pub(crate) struct Headers {
    offset: usize,
    previous: Header,
    /// The last object read, after its outers.
    chain: Vec<u32>,
    read: u32,
}

impl Headers {
    /// The next header and the position of its outer, unless that is the package.
    #[inline(always)]
    pub fn next(&mut self, document: &Document) -> Result<(Header, Option<usize>)> {
        // Most objects differ from the one before only by their number.
        if let (Some(0), [.., last]) = (document.table.get(self.offset), &mut self.chain[..]) {
            (*last, self.read, self.offset) = (self.read, self.read + 1, self.offset + 1);
            self.previous = Header { has_notes: false, ..self.previous.expected_next() };
            return Ok((self.previous, self.chain.iter().nth_back(1).map(|&outer| outer as usize)));
        }
        self.next_stated(document)
    }

    fn next_stated(&mut self, document: &Document) -> Result<(Header, Option<usize>)> {
        let mut input = Input(&document.table[self.offset..]);
        let header = Header::read(self.previous, document.version, &mut input)?;
        if header.depth as usize > self.chain.len() {
            return Err(damaged("an object has no outer"));
        }
        self.chain.truncate(header.depth as usize);
        let outer = self.chain.last().map(|&outer| outer as usize);
        self.chain.push(self.read);
        self.offset = document.table.len() - input.0.len();
        (self.previous, self.read) = (header, self.read + 1);
        Ok((header, outer))
    }

    /// The next header, and how many objects from that one on differ only by their numbers.
    pub fn next_run(&mut self, document: &Document) -> Result<Option<(Header, u32)>> {
        let Some(left) = document.count.checked_sub(self.read as usize + 1) else { return Ok(None) };
        let (header, _) = self.next(document)?;
        let alike = document.table[self.offset..].iter().take(left).take_while(|&&stated| stated == 0).count();
        if let (1.., Some(last)) = (alike, self.chain.last_mut()) {
            (self.offset, self.read) = (self.offset + alike, self.read + alike as u32);
            *last = self.read - 1;
            self.previous.suffix = if header.suffix == 0 { 0 } else { header.suffix.saturating_add(alike as u32) };
        }
        Ok(Some((header, alike as u32 + 1)))
    }

    pub(super) fn expect_end(&self, document: &Document) -> Result<()> {
        Input(&document.table[self.offset..]).expect_end()
    }
}

impl Document {
    /// See [`Headers::next_run`].
    pub(crate) fn runs(&self) -> impl Iterator<Item = (Header, u32)> {
        let mut headers = Headers::default();
        std::iter::from_fn(move || super::index::checked(headers.next_run(self)))
    }
}

/// The order of names: by stem without ASCII case, then by number.
pub(crate) fn compare_names((stem, suffix): (&str, u32), (other_stem, other_suffix): (&str, u32)) -> Ordering {
    fn folded(stem: &str) -> impl Iterator<Item = u8> {
        stem.bytes().map(|byte| byte.to_ascii_lowercase())
    }
    let stems = if std::ptr::eq(stem, other_stem) { Ordering::Equal } else { folded(stem).cmp(folded(other_stem)) };
    stems.then(suffix.cmp(&other_suffix))
}
