//! The list of a realm's open borrows. It keeps the realm locked, gives the collector its roots
//! without a search, and lets a conflict name the borrow that came first.

use std::cell::{Cell, RefCell};
use std::panic::Location;

type Entry = (u32, &'static Location<'static>);

const INLINE: usize = 16;
const SPILLED: u32 = 1 << 31;

/// The position of one entry.
#[derive(Clone, Copy)]
pub(super) struct BorrowId(u32);

#[derive(Default)]
pub(crate) struct OpenBorrows {
    /// A bit for each inline entry in use, and `SPILLED` if there are more.
    used: Cell<u32>,
    indices: [Cell<u32>; INLINE],
    sites: [Cell<Option<&'static Location<'static>>>; INLINE],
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
    pub(super) fn open(&self, index: u32, at: &'static Location<'static>) -> BorrowId {
        self.open_inline(index, at).unwrap_or_else(|| self.open_spilled((index, at)))
    }

    #[inline(always)]
    pub(super) fn open_inline(&self, index: u32, at: &'static Location<'static>) -> Option<BorrowId> {
        let used = self.used.get();
        let position = used.trailing_ones();
        self.indices.get(position as usize)?.set(index);
        self.sites[position as usize].set(Some(at));
        self.used.set(used | (used + 1));
        Some(BorrowId(position))
    }

    /// Where an inline entry has its slot's index, so that a loop can use one entry for many slots.
    #[inline]
    pub(super) fn index_of(&self, BorrowId(position): BorrowId) -> Option<&Cell<u32>> {
        self.indices.get(position as usize)
    }

    #[cold]
    fn open_spilled(&self, entry: Entry) -> BorrowId {
        let mut spill = self.spill.borrow_mut();
        let position = spill.vacant.pop().unwrap_or(spill.entries.len());
        match spill.entries.get_mut(position) {
            Some(vacant) => *vacant = Some(entry),
            None => spill.entries.push(Some(entry)),
        }
        self.used.update(|used| used | SPILLED);
        BorrowId(u32::try_from(INLINE + position).expect("too many borrows are open"))
    }

    #[inline]
    pub(super) fn close(&self, id: BorrowId) {
        if !self.close_inline(id) {
            self.close_spilled(id.0 as usize - INLINE);
        }
    }

    /// Says whether the entry was inline. If not, it is still open.
    #[inline(always)]
    pub(super) fn close_inline(&self, BorrowId(position): BorrowId) -> bool {
        let is_inline = (position as usize) < INLINE;
        if is_inline {
            self.used.update(|used| used & !(1 << position));
        }
        is_inline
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
        let inline = (0..INLINE).filter(|position| self.used.get() >> position & 1 != 0);
        let inline = inline.filter_map(|position| Some((self.indices[position].get(), self.sites[position].get()?)));
        inline.chain(self.spill.borrow().entries.iter().flatten().copied()).collect()
    }
}
