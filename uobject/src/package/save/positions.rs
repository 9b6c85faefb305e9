//! From a handle to its object's position in the document, without touching the object.

use std::num::NonZeroU32;

use crate::handle::{Obj, Object};
use crate::realm::CHUNK_SLOTS;

/// An object's generation, which is never 0, and its position.
type Entry = (u32, u32);

/// The entries for one chunk of slots.
#[derive(Clone)]
enum Page {
    /// Objects that were created or loaded in a row have consecutive slots and positions. Runs stay
    /// in the processor's cache, where a table for a million objects costs a miss for each reference.
    Run {
        start: u16,
        length: u16,
        first: Entry,
    },
    Table(Box<[Entry; CHUNK_SLOTS]>),
}

impl Page {
    #[inline]
    fn get(&self, offset: u16) -> Entry {
        match *self {
            Page::Run { start, length, first } if offset.wrapping_sub(start) < length => {
                (first.0, first.1 + u32::from(offset - start))
            }
            Page::Run { .. } => (0, 0),
            Page::Table(ref table) => table[usize::from(offset)],
        }
    }

    #[inline]
    fn set(&mut self, offset: u16, entry: Entry) {
        match self {
            Page::Run { length: 0, .. } => *self = Page::Run { start: offset, length: 1, first: entry },
            Page::Run { start, length, first }
                if offset == *start + *length && entry == (first.0, first.1 + u32::from(*length)) =>
            {
                *length += 1
            }
            Page::Run { .. } => {
                *self = Page::Table(Box::new(std::array::from_fn(|at| {
                    if at as u16 == offset { entry } else { self.get(at as u16) }
                })));
            }
            Page::Table(table) => table[usize::from(offset)] = entry,
        }
    }
}

#[derive(Default)]
pub(super) struct Positions(Vec<Page>);

#[inline]
fn split(slot: u32) -> (usize, u16) {
    (slot as usize / CHUNK_SLOTS, (slot as usize % CHUNK_SLOTS) as u16)
}

impl Positions {
    #[inline]
    pub fn insert(&mut self, object: Obj<Object>, position: usize) {
        let (page, offset) = split(object.index());
        if self.0.len() <= page {
            self.0.resize(page + 1, Page::Run { start: 0, length: 0, first: (0, 0) });
        }
        self.0[page].set(offset, (object.generation().get(), position as u32));
    }

    #[inline]
    fn entry(&self, slot: u32) -> Option<Entry> {
        let (page, offset) = split(slot);
        Some(self.0.get(page)?.get(offset))
    }

    #[inline]
    pub fn get(&self, object: Obj<Object>) -> Option<usize> {
        let (generation, position) = self.entry(object.index())?;
        (generation == object.generation().get()).then_some(position as usize)
    }

    /// The handle that was inserted for this slot.
    #[inline]
    pub fn handle(&self, slot: u32) -> Option<Obj<Object>> {
        Some(Obj::from_parts(slot, NonZeroU32::new(self.entry(slot)?.0)?))
    }
}
