//! The list of a realm's open borrows. It keeps the realm locked, gives the collector its roots
//! without a search, and lets a conflict name the borrow that came first.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering, compiler_fence};

use super::{Site, Store};

type Entry = (u32, Site);

const INLINE: usize = 16;
/// The bit above these stays clear, so a search for a free entry ends there.
const ENTRIES: u32 = (1 << INLINE) - 1;
const SPILLED: u32 = 2 << INLINE;
/// A call of the library holds the lock.
pub(super) const CALL: u32 = 4 << INLINE;
/// Marks the id of an entry that is not inline. No seat shows this bit.
const FAR: u32 = 1 << 31;

/// What the seat showed before an inline entry was opened, whose lowest clear bit is that entry. Or else `FAR` and a
/// position in the spill.
#[derive(Clone, Copy)]
pub(super) struct BorrowId(u32);

impl BorrowId {
    #[inline(always)]
    fn opened(self) -> u32 {
        self.0 | self.0.wrapping_add(1)
    }

    #[inline(always)]
    fn position(self) -> usize {
        (!self.0 | FAR).trailing_zeros() as usize % INLINE
    }
}

/// What one thread has open in one realm. Only that thread writes `open`, or touches the cells.
#[derive(Default)]
pub(super) struct Seat {
    /// A bit for each inline entry in use, `SPILLED` and `CALL`. The thread holds the lock until this is 0.
    open: AtomicU32,
    /// Null while the seat gives no right to the realm.
    pub store: AtomicPtr<Store>,
    indices: [Cell<u32>; INLINE],
    sites: [Cell<Option<Site>>; INLINE],
    spill: RefCell<Spill>,
}

#[derive(Default)]
struct Spill {
    entries: Vec<Option<Entry>>,
    vacant: Vec<usize>,
}

// SAFETY: other threads touch only the atomics. A store's own seat passes from thread to thread with its mutex.
unsafe impl Sync for Seat {}

/// Stands in where a thread has no seat. It is always full, so nothing is written to it.
pub(super) static NO_SEAT: Seat = Seat {
    open: AtomicU32::new(ENTRIES),
    store: AtomicPtr::new(std::ptr::null_mut()),
    indices: [const { Cell::new(0) }; _],
    sites: [const { Cell::new(None) }; _],
    spill: RefCell::new(Spill { entries: Vec::new(), vacant: Vec::new() }),
};

impl Seat {
    #[inline(always)]
    pub fn open_bits(&self) -> u32 {
        self.open.load(Ordering::Relaxed)
    }

    /// With 0, a reserved seat passes the realm on to a thread that sees it [vacant](Self::is_vacant).
    #[inline(always)]
    pub fn set_open_bits(&self, bits: u32) {
        self.open.store(bits, Ordering::Release);
    }

    pub fn is_vacant(&self) -> bool {
        self.open.load(Ordering::Acquire) == 0
    }

    /// Shows `bits`, and only then asks which store the seat is good for. See the module `reservation`.
    #[inline(always)]
    pub fn sit(&self, bits: u32) -> *mut Store {
        self.open.store(bits, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        self.store.load(Ordering::Relaxed)
    }

    /// Takes an inline entry, which must be [filled](Self::fill) or [given back](Self::give_back) at once.
    #[inline(always)]
    pub fn take_entry(&self) -> Option<(BorrowId, *mut Store)> {
        let id = self.next_id()?;
        Some((id, self.sit(id.opened())))
    }

    #[inline(always)]
    fn next_id(&self) -> Option<BorrowId> {
        Some(BorrowId(self.open_bits())).filter(|id| id.0 & ENTRIES != ENTRIES)
    }

    #[inline(always)]
    pub fn fill(&self, id: BorrowId, index: u32, at: Site) {
        self.indices[id.position()].set(index);
        self.sites[id.position()].set(Some(at));
    }

    #[inline(always)]
    pub fn give_back(&self, id: BorrowId) {
        self.set_open_bits(id.0);
    }

    #[inline]
    pub fn open(&self, index: u32, at: Site) -> BorrowId {
        self.open_inline(index, at).unwrap_or_else(|| self.open_spilled((index, at)))
    }

    #[inline(always)]
    pub fn open_inline(&self, index: u32, at: Site) -> Option<BorrowId> {
        let id = self.next_id()?;
        self.fill(id, index, at);
        self.open.store(id.opened(), Ordering::Relaxed);
        Some(id)
    }

    /// Where an inline entry has its slot's index, so that a loop can use one entry for many slots.
    #[inline]
    pub fn index_of(&self, id: BorrowId) -> Option<&Cell<u32>> {
        (id.0 & FAR == 0).then(|| &self.indices[id.position()])
    }

    #[cold]
    fn open_spilled(&self, entry: Entry) -> BorrowId {
        let mut spill = self.spill.borrow_mut();
        let position = spill.vacant.pop().unwrap_or(spill.entries.len());
        assert!(position < FAR as usize, "too many borrows are open");
        match spill.entries.get_mut(position) {
            Some(vacant) => *vacant = Some(entry),
            None => spill.entries.push(Some(entry)),
        }
        self.set_open_bits(self.open_bits() | SPILLED);
        BorrowId(FAR | position as u32)
    }

    /// Closes the entry if the seat shows just what it did once that was opened. Then whatever held the lock before
    /// still does, or the seat is a reserved one, so there is nothing to unlock.
    #[inline(always)]
    pub fn close_latest(&self, id: BorrowId) -> bool {
        let is_latest = self.open_bits() == id.opened();
        if is_latest {
            self.give_back(id);
        }
        is_latest
    }

    /// A call must hold the lock.
    pub fn close(&self, id: BorrowId) {
        if id.0 & FAR == 0 {
            return self.set_open_bits(self.open_bits() & !(1 << id.position()));
        }
        let (mut spill, position) = (self.spill.borrow_mut(), (id.0 - FAR) as usize);
        spill.entries[position] = None;
        spill.vacant.push(position);
        if spill.vacant.len() == spill.entries.len() {
            *spill = Spill::default();
            self.set_open_bits(self.open_bits() & !SPILLED);
        }
    }

    fn inline_positions(&self) -> impl Iterator<Item = usize> {
        let bits = self.open_bits() & ENTRIES;
        (0..(u32::BITS - bits.leading_zeros()) as usize).filter(move |position| bits >> position & 1 != 0)
    }

    /// Whether any borrow may be of a slot that `accepts`.
    #[inline]
    pub fn may_have(&self, accepts: impl Fn(u32) -> bool) -> bool {
        self.open_bits() & SPILLED != 0 || self.inline_positions().any(|position| accepts(self.indices[position].get()))
    }
}

/// The seat of whichever thread holds a realm's lock.
#[derive(Default)]
pub(crate) struct OpenBorrows {
    /// For a holder of the mutex.
    pub(super) own: Seat,
    /// Set while the realm is reserved for a thread. It changes only while nothing is open.
    pub(super) reserved: Cell<Option<&'static Seat>>,
    /// How many borrows the library has that take no entry in the seat.
    pub(super) unlisted: Cell<u32>,
}

impl OpenBorrows {
    #[inline(always)]
    pub(super) fn seat(&self) -> &Seat {
        self.reserved.get().unwrap_or(&self.own)
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.seat().open_bits() & !CALL != 0
    }

    /// Whether the library is copying or comparing an object's values, whose code may be what asks.
    #[inline]
    pub fn any_unlisted(&self) -> bool {
        self.unlisted.get() > 0
    }

    /// Whether there is a borrow of either kind, for whose end deferred work waits.
    #[inline]
    pub fn any_at_all(&self) -> bool {
        self.any() || self.any_unlisted()
    }

    /// The slot of each open borrow, and where in the program it was taken.
    pub fn list(&self) -> Vec<Entry> {
        let seat = self.seat();
        let entry = |position: usize| Some((seat.indices[position].get(), seat.sites[position].get()?));
        seat.inline_positions().filter_map(entry).chain(seat.spill.borrow().entries.iter().flatten().copied()).collect()
    }
}
