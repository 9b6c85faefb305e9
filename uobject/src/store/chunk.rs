//! The process-wide object array: chunks of slots, each with a slab of values of one class.

use std::alloc::Layout;
use std::cell::Cell;
use std::num::NonZeroU32;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::Mailbox;
use super::Store;
use super::bitmap::{Bitmap, Runs, SetBits};
use super::memory::{Forever, copy_bytes, prefetch};
use super::record::Record;
use super::slot::{EMPTY, Slot, State};
use crate::class::Links;
use crate::error::{Result, error};
use crate::name::Name;

pub(crate) const CHUNK_SLOTS: usize = 256;
/// Stands for no slot. Every other index is that of a slot.
pub(crate) const NO_INDEX: u32 = u32::MAX;
const MAX_CHUNKS: usize = if usize::BITS >= 64 { 1 << 20 } else { 1 << 16 };
/// A class with larger values uses fewer of a chunk's slots.
const MAX_SLAB_BYTES: usize = 1 << 20;
/// No store has this address, and neither has the null that stands for no entered realm.
const UNOWNED: usize = 2;
/// Added to the owner's address while a sweep bars the way to the chunk.
const SWEPT: usize = 1;

/// It is all zeros, so only the part in use takes memory. The last entry, where `NO_INDEX` leads, stays null.
static DIRECTORY: [AtomicPtr<Header>; MAX_CHUNKS] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
static POOL: Mutex<Pool> = Mutex::new(Pool { returned: Vec::new(), made: 0, memory: Forever::new() });

struct Pool {
    returned: Vec<u32>,
    made: u32,
    memory: Forever<Header>,
}

#[repr(C, align(64))]
struct Header {
    chunk: Chunk,
    /// How code outside the owning realm reaches it.
    mailbox: Mutex<Option<Arc<Mailbox>>>,
    /// An even number of cache lines apart, the first lines of all headers would compete for a few cache sets.
    _stagger: [u64; STAGGER],
}

const STAGGER: usize = if (size_of::<Chunk>() + 2 * size_of::<usize>()).div_ceil(64).is_multiple_of(2) { 8 } else { 0 };

// SAFETY: the cells of `chunk` are touched only by the thread that holds the lock of its owner, or,
// while there is no owner, by the one that took it from the pool. Both order those accesses.
unsafe impl Sync for Header {}
// SAFETY: as above; nothing in it is tied to a thread.
unsafe impl Send for Header {}

/// What a borrow needs is apart from the rest, so that eight slots share a cache line. No record lies across two.
#[repr(C, align(32))]
pub(super) struct Slots {
    pub states: [State; CHUNK_SLOTS],
    pub records: [Record; CHUNK_SLOTS],
}

impl Default for Slots {
    fn default() -> Self {
        Self { states: [const { State::vacant() }; _], records: [const { Record::vacant() }; _] }
    }
}

/// 256 slots, and the values of those in use. What a borrow and the collector read comes first.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Chunk {
    /// The address of the store that owns it.
    owner: AtomicUsize,
    slab: Cell<Option<NonNull<u8>>>,
    stride: Cell<usize>,
    pub marks: Bitmap,
    links: Cell<Option<&'static Links>>,
    /// The store that owns it, or did last.
    pub(super) store: Cell<Option<NonNull<Store>>>,
    first_index: Cell<u32>,
    /// The outer of all its objects, or `NO_INDEX` if they differ. It saves the collector a load.
    pub common_outer: Cell<u32>,
    /// The last collection whose verdict its slots show.
    pub swept_in: Cell<u32>,
    /// The position of its class's storage in the store, and its own in that storage.
    pub storage: Cell<u32>,
    pub position: Cell<u32>,
    /// The position plus one of the name counter that knows of its unhashed names.
    pub unhashed_in: Cell<u32>,
    /// Whether its storage lists it as having room.
    pub is_open: Cell<bool>,
    /// Only the slots below this offset may hold a fleeting name.
    pub(super) holders_below: Cell<u16>,
    /// How many loops are inside it. They rely on its class and its slab.
    pub(super) visitors: Cell<u32>,
    /// Has every bit that the state of any slot in use has, but perhaps for the claims of listed borrows.
    summary: Cell<u32>,
    /// The highest generation that one of its slots has gone back from.
    pub(super) highest_generation: Cell<u32>,
    pub(super) used: Bitmap,
    pub(super) free: Bitmap,
    /// Slots that may be roots.
    pub roots: Bitmap,
    /// Slots whose generated name is not in the name hash yet.
    pub unhashed: Bitmap,
    pub(super) slots: Slots,
}

#[inline(always)]
fn header(index: u32) -> Option<&'static Header> {
    let header = DIRECTORY[index as usize / CHUNK_SLOTS % MAX_CHUNKS].load(Ordering::Acquire);
    // SAFETY: an entry is null, or leads to a header that was complete when it was stored and is never freed.
    unsafe { header.as_ref() }
}

/// The chunk that holds `index`, if the store at this address owns it.
///
/// # Safety
/// `store` must be null, or a store whose lock this thread holds for `'h`.
#[inline(always)]
pub(super) unsafe fn chunk_owned_by<'h>(store: *const Store, index: u32) -> Option<&'h Chunk> {
    let header = header(index)?;
    // Only a holder of that lock stores this address, so a match needs no stronger order. An earlier
    // store at the same address gave up its chunks before its memory was freed.
    if header.chunk.owner.load(Ordering::Relaxed) != store.addr() {
        std::hint::cold_path();
        return None;
    }
    Some(&header.chunk)
}

/// The address of the store that owns a slot at this moment.
pub(super) fn owner_of(index: u32) -> Option<usize> {
    Some(header(index)?.chunk.owner.load(Ordering::Relaxed) & !SWEPT).filter(|&owner| owner != UNOWNED)
}

#[inline]
pub(crate) fn prefetch_header(index: u32) {
    let Some(header) = header(index) else { return };
    [0, 64, 128].into_iter().for_each(|line| prefetch(std::ptr::from_ref(header).cast::<u8>().wrapping_add(line)));
}

impl Pool {
    fn take(&mut self) -> Result<&'static Header> {
        if let Some(returned) = self.returned.pop().and_then(header) {
            return Ok(returned);
        }
        let Some(entry) = DIRECTORY[..MAX_CHUNKS - 1].get(self.made as usize) else {
            return Err(error!(Limit, "the object array is full: all its {} chunks are in use", self.made));
        };
        let chunk = Chunk { owner: AtomicUsize::new(UNOWNED), ..Chunk::default() };
        let header = &*self.memory.take().write(Header { chunk, mailbox: Mutex::new(None), _stagger: [0; _] });
        header.chunk.first_index.set(self.made * CHUNK_SLOTS as u32);
        entry.store(std::ptr::from_ref(header).cast_mut(), Ordering::Release);
        self.made += 1;
        Ok(header)
    }
}

pub(super) fn mailbox_of(index: u32) -> Option<Arc<Mailbox>> {
    header(index)?.mailbox.lock().clone()
}

impl Store {
    /// The chunk that holds `index`, if this realm owns it.
    #[inline(always)]
    pub(crate) fn chunk(&self, index: u32) -> Option<&Chunk> {
        // SAFETY: a `&Store` means that its lock is held.
        unsafe { chunk_owned_by(self, index) }
    }

    /// The slot at `index`, in whatever state, if this realm owns it.
    #[inline(always)]
    pub(crate) fn slot_at(&self, index: u32) -> Option<Slot<'_>> {
        Some(Slot::new(self.chunk(index)?, index))
    }

    /// Takes a chunk from the pool, for as long as this realm lasts.
    pub(crate) fn take_chunk(&self) -> Result<&Chunk> {
        if let Some(chunk) = self.chunk_at(self.chunk_count()) {
            self.untaken.update(|untaken| untaken - 1);
            return Ok(chunk);
        }
        let Header { chunk, mailbox, .. } = POOL.lock().take()?;
        *mailbox.lock() = Some(self.mailbox.clone());
        // A store stays in its realm's allocation until it is dropped.
        chunk.owner.store(std::ptr::from_ref(self).addr(), Ordering::Relaxed);
        chunk.store.set(Some(self.host_pointer().cast()));
        self.chunks.borrow_mut().push(chunk.first_index());
        Ok(chunk)
    }

    /// Gives an empty chunk a slab for a class, and makes its slots available.
    pub(crate) fn dedicate(&self, chunk: &Chunk, links: &'static Links) {
        self.release_slab(chunk);
        let (layout, capacity) = slab_layout(links);
        chunk.slab.set(Some(self.slabs.borrow_mut().take(layout)));
        chunk.stride.set(links.class.size());
        chunk.links.set(Some(links));
        for (word, base) in chunk.free.0.iter().zip([0, 64, 128, 192]) {
            let beyond_capacity = 64 - capacity.saturating_sub(base).min(64) as u32;
            word.set(u64::MAX.unbounded_shr(beyond_capacity));
        }
    }

    /// Gives up the slab of an empty chunk.
    pub(crate) fn release_slab(&self, chunk: &Chunk) {
        assert!(self.chunk(chunk.first_index()).is_some(), "a slab belongs to the realm that owns its chunk");
        assert!(chunk.is_empty() && chunk.visitors.get() == 0, "a slab in use cannot be released");
        [&chunk.free, &chunk.marks, &chunk.roots, &chunk.unhashed].into_iter().for_each(Bitmap::clear);
        if let (Some(links), Some(slab)) = (chunk.links.take(), chunk.slab.take()) {
            // SAFETY: `dedicate` took it from this store with this layout, and no slot is in use.
            unsafe { self.slabs.borrow_mut().give_back(slab, slab_layout(links).0) };
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let chunks = self.chunks.take();
        for header in chunks.iter().filter_map(|&first_index| header(first_index)) {
            let chunk = &header.chunk;
            // No borrow is open, since each keeps the store alive. Values that remain are leaked.
            chunk.used_slots().for_each(Slot::abandon);
            chunk.used.clear();
            (0..chunk.holders_below.get()).for_each(|offset| chunk.slot(offset.into()).set_name(Name::NONE));
            chunk.holders_below.set(0);
            self.release_slab(chunk);
            chunk.unhashed_in.set(0);
            *header.mailbox.lock() = None;
            chunk.owner.store(UNOWNED, Ordering::Relaxed);
        }
        POOL.lock().returned.extend(chunks.into_iter().rev());
    }
}

fn slab_layout(links: &Links) -> (Layout, usize) {
    let value = links.class.memory.layout;
    let capacity = (MAX_SLAB_BYTES / value.size().max(1)).clamp(1, CHUNK_SLOTS);
    let slab = Layout::from_size_align(value.size() * capacity, value.align());
    (slab.expect("no larger than one value or the slab limit"), capacity)
}

impl Chunk {
    /// The slot of this chunk that has the low bits of `index`.
    #[inline]
    pub fn slot(&self, index: u32) -> Slot<'_> {
        Slot::new(self, self.first_index() | (index % CHUNK_SLOTS as u32))
    }

    /// The slots whose bits are set in `words`.
    #[inline]
    pub fn slots_in(&self, words: [u64; CHUNK_SLOTS / 64]) -> impl Iterator<Item = Slot<'_>> {
        SetBits::new(words).map(|offset| self.slot(offset))
    }

    /// The slots that hold an object now: alive, buried or not yet dropped.
    #[inline]
    pub fn used_slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.slots_in(self.used.words())
    }

    #[inline]
    pub fn used(&self) -> [u64; CHUNK_SLOTS / 64] {
        self.used.words()
    }

    #[inline]
    pub fn holds_only(&self, slot: Slot<'_>) -> bool {
        let mut words = self.used();
        words[slot.index() as usize % CHUNK_SLOTS / 64] &= !(1 << (slot.index() % 64));
        words == [0; _]
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    #[inline]
    pub fn first_index(&self) -> u32 {
        self.first_index.get()
    }

    /// The class of its objects, unless it has no slab.
    #[inline]
    pub fn links(&self) -> Option<&'static Links> {
        self.links.get()
    }

    /// Takes the present version of its class. All versions have one layout.
    pub fn relink(&self) {
        self.links.update(|links| links.map(|links| links.class.links()));
    }

    /// Starts loading its first values.
    #[inline]
    pub fn prefetch_start(&self) {
        (0..4).for_each(|line| prefetch(self.address(0).wrapping_add(64 * line)));
    }

    #[inline(always)]
    pub(super) fn note_bits(&self, bits: u32) {
        self.summary.update(|summary| summary | bits);
    }

    /// The slots in use whose state has none of `bits`. Mostly it need not look at any.
    #[inline]
    pub(super) fn used_without(&self, store: &Store, bits: u32) -> Bitmap {
        let is_here = |index| index ^ self.first_index() < CHUNK_SLOTS as u32;
        match self.summary.get() & bits != 0 || store.borrows.seat().may_have(is_here) {
            true => self.search_without(bits),
            false => self.used.clone(),
        }
    }

    fn search_without(&self, bits: u32) -> Bitmap {
        let (found, mut summary) = (self.used.clone(), 0);
        for run in Runs::new(self.used()) {
            let states = &self.slots.states[run.clone()];
            let of_run = states.iter().fold(0, |all, state| all | state.bits.get());
            if of_run & bits != 0 {
                let others = run.zip(states).filter(|(_, state)| state.bits.get() & bits != 0);
                others.for_each(|(offset, _)| found.unset(offset as u32));
            }
            summary |= of_run;
        }
        self.summary.set(summary);
        found
    }

    /// While this is on, no look-up by index finds the chunk.
    #[inline]
    pub(super) fn set_swept(&self, on: bool) {
        self.owner.store(self.owner.load(Ordering::Relaxed) & !SWEPT | usize::from(on), Ordering::Relaxed);
    }

    /// For code that reaches a value through a slot, which may have been looked up before a sweep began.
    #[inline(always)]
    pub(super) fn settle(&self) {
        #[cold]
        fn settle_thread() {
            super::thread::thread().settle();
        }
        if self.is_swept() {
            settle_thread();
        }
    }

    #[inline(always)]
    pub(super) fn is_swept(&self) -> bool {
        self.owner.load(Ordering::Relaxed) & SWEPT != 0
    }

    /// Starts loading the slot that has the low bits of `index`.
    #[inline]
    pub fn prefetch_slot(&self, index: u32) {
        prefetch(std::ptr::from_ref(&self.slots.states[index as usize % CHUNK_SLOTS]).cast());
        prefetch(std::ptr::from_ref(&self.slots.records[index as usize % CHUNK_SLOTS]).cast());
    }

    pub fn slab_bytes(&self) -> usize {
        self.links().map_or(0, |links| slab_layout(links).0.size())
    }

    #[inline]
    pub(super) fn stride(&self) -> usize {
        self.stride.get()
    }

    /// Where the value of a slot is. It means something only while the slot is in use.
    #[inline]
    pub(super) fn address(&self, offset: usize) -> *mut u8 {
        let slab = self.slab.get().map_or(std::ptr::null_mut(), NonNull::as_ptr);
        slab.wrapping_add(offset * self.stride.get())
    }

    /// Frees the slots whose bits are set in `words`, as `Slot::free` does one.
    #[inline]
    pub fn free_all(&self, words: [u64; CHUNK_SLOTS / 64]) {
        for (position, word) in words.into_iter().enumerate() {
            assert!(word & !self.used.0[position].get() == 0, "only a slot in use can be freed");
            let (mut pending, states) = (word, &self.slots.states[64 * position..][..64]);
            while pending != 0 {
                let state = &states[pending.trailing_zeros() as usize % 64];
                assert!(!state.is_borrowed(), "a borrowed slot cannot be freed");
                state.abandon();
                pending &= pending - 1;
            }
            self.used.0[position].update(|used| used & !word);
            self.free.0[position].update(|free| free | word);
            self.unhashed.0[position].update(|unhashed| unhashed & !word);
        }
    }

    /// Takes the lowest free slot for a new object, which has no value yet.
    #[inline(always)]
    pub fn allocate(&self) -> Option<Slot<'_>> {
        self.take_slot(EMPTY).inspect(|_| self.note_bits(EMPTY))
    }

    /// The same for a copy of the value of `source`, if that [can be copied as bytes](Slot::is_plain_value_for).
    #[inline(always)]
    pub fn allocate_copy<'h>(&'h self, source: Slot<'h>) -> Option<Slot<'h>> {
        let (from, size) = source.is_plain_value_for(self).then(|| (source.address(), self.stride()))?;
        let slot = self.take_slot(0)?;
        // SAFETY: the slot was free, so nothing else reaches its memory, which has the size of the class. Nothing has run
        // since `source` was found to have a value that nobody writes, all of whose fields are `Copy`.
        unsafe { copy_bytes(from, slot.address(), size) };
        Some(slot)
    }

    /// Without `EMPTY` among the `bits`, the caller must give it a value at once.
    #[inline(always)]
    fn take_slot(&self, bits: u32) -> Option<Slot<'_>> {
        loop {
            let position = self.free.0.iter().position(|word| word.get() != 0)?;
            let free = self.free.0[position].get();
            self.free.0[position].set(free & (free - 1));
            let slot = self.slot(64 * position as u32 + free.trailing_zeros());
            let latest = slot.state().generation.get().get().max(self.highest_generation.get());
            let Some(generation) = NonZeroU32::new(latest.wrapping_add(1)) else {
                // A slot whose generation would wrap is retired: it is neither free nor in use.
                std::hint::cold_path();
                continue;
            };
            self.used.0[position].update(|used| used | free & free.wrapping_neg());
            slot.state().generation.set(generation);
            slot.state().bits.set(bits);
            return Some(slot);
        }
    }

    /// Starts loading the slots and values that the next objects will get. Scattered ones would each miss the cache.
    pub fn prefetch_vacancies(&self) {
        for slot in self.slots_in(self.free.words()).take(32) {
            self.prefetch_slot(slot.index());
            prefetch(slot.address());
        }
    }
}
