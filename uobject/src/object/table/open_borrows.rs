//! The list of a realm's open borrows. It keeps the realm locked, gives the collector its roots
//! without a search, and lets a conflict name the borrow that came first.

use std::cell::{Cell, RefCell};
use std::panic::Location;

type Entry = (u32, &'static Location<'static>);

const INLINE: usize = 16;
const SPILLED: u32 = 1 << 31;

/// The position of one entry.
#[derive(Clone, Copy)]
pub(super) struct Ticket(usize);

#[derive(Default)]
pub(crate) struct OpenBorrows {
    /// A bit for each inline entry in use, and `SPILLED` if there are more.
    used: Cell<u32>,
    inline: [Cell<Option<Entry>>; INLINE],
    spill: RefCell<Spill>,
}

#[derive(Default)]
struct Spill {
    entries: Vec<Option<Entry>>,
    vacant: Vec<usize>,
}

impl OpenBorrows {
    #[inline]
    pub fn any(&self) -> bool {
        self.used.get() != 0
    }

    #[inline]
    pub(super) fn open(&self, index: u32, at: &'static Location<'static>) -> Ticket {
        let position = self.used.get().trailing_ones() as usize;
        let Some(entry) = self.inline.get(position) else { return self.open_spilled((index, at)) };
        entry.set(Some((index, at)));
        self.used.update(|used| used | 1 << position);
        Ticket(position)
    }

    #[cold]
    fn open_spilled(&self, entry: Entry) -> Ticket {
        let mut spill = self.spill.borrow_mut();
        let position = spill.vacant.pop().unwrap_or(spill.entries.len());
        match spill.entries.get_mut(position) {
            Some(vacant) => *vacant = Some(entry),
            None => spill.entries.push(Some(entry)),
        }
        self.used.update(|used| used | SPILLED);
        Ticket(INLINE + position)
    }

    #[inline]
    pub(super) fn close(&self, Ticket(position): Ticket) {
        if position < INLINE {
            self.used.update(|used| used & !(1 << position));
        } else {
            self.close_spilled(position - INLINE);
        }
    }

    #[cold]
    fn close_spilled(&self, position: usize) {
        let mut spill = self.spill.borrow_mut();
        spill.entries[position] = None;
        spill.vacant.push(position);
        if spill.vacant.len() == spill.entries.len() {
            *spill = Spill::default();
            self.used.update(|used| used & !SPILLED);
        }
    }

    /// The slot of each open borrow, and where in the program it was taken.
    pub fn list(&self) -> Vec<Entry> {
        let inline = self.inline.iter().enumerate().filter(|(position, _)| self.used.get() >> position & 1 != 0);
        inline
            .filter_map(|(_, entry)| entry.get())
            .chain(self.spill.borrow().entries.iter().flatten().copied())
            .collect()
    }
}
