//! A number for each of many objects, found without touching the object.
#![forbid(unsafe_code)]

use std::num::NonZeroU32;

use super::CHUNK_SLOTS;
use crate::handle::{Obj, Object};

/// The generation of a handle, which is never 0, and its number.
type Entry = (u32, u32);

/// The entries for one chunk of slots.
#[derive(Clone)]
enum Page<const STEP: u32> {
    /// Objects that were created or loaded in a row have consecutive slots. Runs stay
    /// in the processor's cache, where a table for a million objects costs a miss for each reference.
    Run {
        start: u16,
        length: u16,
        first: Entry,
    },
    Table(Box<[Entry; CHUNK_SLOTS]>),
}

impl<const STEP: u32> Page<STEP> {
    #[inline]
    fn get(&self, offset: u16) -> Entry {
        match *self {
            Page::Run { start, length, first } if offset.wrapping_sub(start) < length => {
                (first.0, first.1 + STEP * u32::from(offset - start))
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
                if offset == *start + *length && entry == (first.0, first.1 + STEP * u32::from(*length)) =>
            {
                *length += 1
            }
            Page::Table(table) => table[usize::from(offset)] = entry,
            _ if self.get(offset) == entry => {}
            Page::Run { .. } => {
                *self = Page::Table(Box::new(std::array::from_fn(|at| {
                    if at as u16 == offset { entry } else { self.get(at as u16) }
                })));
            }
        }
    }
}

/// It is smallest if the number goes up by `STEP` from each slot to the next.
#[derive(Clone, Default)]
pub(crate) struct SlotTable<const STEP: u32>(Vec<Page<STEP>>);

#[inline]
fn split(slot: u32) -> (usize, u16) {
    (slot as usize / CHUNK_SLOTS, (slot as usize % CHUNK_SLOTS) as u16)
}

impl<const STEP: u32> SlotTable<STEP> {
    #[inline]
    pub fn insert(&mut self, object: Obj<Object>, number: u32) {
        let (page, offset) = split(object.index());
        if self.0.len() <= page {
            self.0.resize(page + 1, Page::Run { start: 0, length: 0, first: (0, 0) });
        }
        self.0[page].set(offset, (object.generation().get(), number));
    }

    #[inline]
    fn entry(&self, slot: u32) -> Option<Entry> {
        let (page, offset) = split(slot);
        Some(self.0.get(page)?.get(offset))
    }

    #[inline]
    pub fn get(&self, object: Obj<Object>) -> Option<u32> {
        let (generation, number) = self.entry(object.index())?;
        (generation == object.generation().get()).then_some(number)
    }

    /// The handle that was inserted for this slot.
    #[inline]
    pub fn handle(&self, slot: u32) -> Option<Obj<Object>> {
        Some(Obj::from_parts(slot, NonZeroU32::new(self.entry(slot)?.0)?))
    }
}
