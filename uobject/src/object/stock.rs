//! The chunks and counts that a realm keeps for each class, and the taking and freeing of slots.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};

use super::{CHUNK_SLOTS, Chunk, Gate, Heap, Hints, NO_INDEX, ObjectFlags, Slot, Status};
use crate::class::{Class, Links};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Stem;
use crate::reflect::Value;

/// One class in one realm.
pub(crate) struct Stock {
    pub links: &'static Links,
    position: u32,
    /// The first index of each of its chunks.
    pub chunks: RefCell<Vec<u32>>,
    /// The chunk that new objects go to, and the others that have room.
    pub(super) current: Cell<u32>,
    open: RefCell<Vec<u32>>,
    /// Live objects, with the class default object and those inside such objects.
    pub live: Cell<usize>,
    pub hidden: Cell<usize>,
    pub default_object: Cell<Obj<Object>>,
    pub is_building_default: Cell<bool>,
    /// The position and value of each config property of the default object, before any config.
    pub unconfigured: RefCell<Vec<(usize, Box<dyn Value>)>>,
    /// Not just anyone may create the class: it is abstract, a package, or has a creator.
    pub is_restricted: bool,
    /// The stem of its generated names, and the position of their counter.
    pub(super) stem: Stem,
    pub(super) counter: usize,
}

#[derive(Default)]
pub(crate) struct Stocks {
    /// In order of first use in this realm, which is the order in which loops visit classes.
    all: elsa::FrozenVec<Box<Stock>>,
    by_class_id: RefCell<Vec<u32>>,
    /// Chunks that have no slab.
    spare: RefCell<Vec<u32>>,
}

impl Stocks {
    pub fn iter(&self) -> impl Iterator<Item = &Stock> {
        (0..self.all.len()).map(|position| &self.all[position])
    }

    #[inline]
    pub fn of(&self, slot: Slot<'_>) -> &Stock {
        &self.all[slot.chunk().stock.get() as usize]
    }

    /// The stock of a class that this realm has used.
    #[inline(always)]
    pub fn get(&self, class: &'static Class) -> Option<&Stock> {
        let position = *self.by_class_id.borrow().get(class.links().id)?;
        self.all.get(position as usize)
    }
}

impl Heap {
    #[inline]
    pub fn stock(&self, class: &'static Class) -> Result<&Stock> {
        self.stocks.get(class).map_or_else(|| self.add_stock(class), Ok)
    }

    #[cold]
    fn add_stock(&self, class: &'static Class) -> Result<&Stock> {
        let (links, stem) = (class.links(), Stem::intern(class.name())?);
        let position = self.stocks.all.len();
        self.stocks.all.push(Box::new(Stock {
            links,
            position: position as u32,
            chunks: RefCell::default(),
            current: Cell::new(NO_INDEX),
            open: RefCell::default(),
            live: Cell::new(0),
            hidden: Cell::new(0),
            default_object: Cell::default(),
            is_building_default: Cell::new(false),
            unconfigured: RefCell::default(),
            is_restricted: class.is_abstract() || class.is_a::<super::Package>() || links.creator.is_some(),
            stem,
            counter: self.names.counter_for(stem.key()),
        }));
        let mut by_class_id = self.stocks.by_class_id.borrow_mut();
        let length = by_class_id.len().max(links.id + 1);
        by_class_id.resize(length, NO_INDEX);
        by_class_id[links.id] = position as u32;
        Ok(&self.stocks.all[position])
    }

    /// Takes a slot for an object that has no name, outer or value yet.
    #[inline(always)]
    pub(super) fn allocate(&self, stock: &Stock, flags: ObjectFlags, status: Status) -> Result<Slot<'_>> {
        let slot = match self.chunk(stock.current.get()).and_then(Chunk::allocate) {
            Some(slot) if !self.gate_has(Gate::CLOSED) => slot,
            taken => self.allocate_elsewhere(stock, taken)?,
        };
        slot.record().reset(flags, status);
        if self.gate_has(Gate::MARKING | Gate::CONDEMNING | Gate::VISITING) {
            self.spare(slot);
            self.note_birth(slot);
        }
        Ok(slot)
    }

    #[cold]
    fn allocate_elsewhere(&self, stock: &Stock, taken: Option<Slot<'_>>) -> Result<Slot<'_>> {
        if self.gate_has(Gate::CLOSED) {
            taken.into_iter().for_each(Slot::free);
            return Err(error!(NotAllowed, "the realm is being dropped, and its destructors keep creating objects"));
        }
        loop {
            if let Some(full) = self.chunk(stock.current.replace(NO_INDEX)) {
                full.is_open.set(false);
            }
            let open = stock.open.borrow_mut().pop().map(|first_index| self.slot(first_index).chunk());
            let chunk = match open {
                Some(chunk) if chunk.is_open.get() && chunk.stock.get() == stock.position => chunk,
                // It has lost its slab since it was listed.
                Some(_) => continue,
                None => self.add_chunk(stock)?,
            };
            stock.current.set(chunk.first_index());
            if let Some(slot) = chunk.allocate() {
                return Ok(slot);
            }
        }
    }

    fn add_chunk(&self, stock: &Stock) -> Result<&Chunk> {
        let spare = self.stocks.spare.borrow_mut().pop().and_then(|first_index| self.chunk(first_index));
        let chunk = spare.map_or_else(|| self.take_chunk(), Ok)?;
        self.dedicate(chunk, stock.links);
        chunk.stock.set(stock.position);
        chunk.position.set(stock.chunks.borrow().len() as u32);
        chunk.is_open.set(true);
        // While a collection marks, its marks count; afterwards there is nothing here to condemn.
        chunk.swept_in.set(self.cycle.get().wrapping_sub(self.gate_has(Gate::MARKING).into()));
        stock.chunks.borrow_mut().push(chunk.first_index());
        Ok(chunk)
    }

    /// Makes the slot of a destroyed object available again.
    #[inline(always)]
    pub fn free(&self, slot: Slot<'_>) {
        if slot.hints(Hints::EXTRAS) {
            self.remove_extras(slot);
        }
        slot.free();
        slot.chunk().marks.unset(slot.index());
        self.note_room(slot.chunk());
    }

    #[inline]
    fn note_room(&self, chunk: &Chunk) {
        if !chunk.is_open.replace(true) {
            self.stocks.of(chunk.slot(0)).open.borrow_mut().push(chunk.first_index());
        }
    }

    /// Ends, in one pass, those of a chunk's unmarked `garbage` whose end runs no code and touches no
    /// object but their siblings. Gives the rest. Meanwhile it fetches the slots of the `upcoming` chunk.
    pub fn free_simple_garbage(
        &self,
        chunk: &Chunk,
        garbage: [u64; CHUNK_SLOTS / 64],
        upcoming: &Chunk,
    ) -> [u64; CHUNK_SLOTS / 64] {
        if garbage == [0; _] || chunk.links().is_none_or(|links| !links.is_inert) || self.gate_has(Gate::LISTENING) {
            return garbage;
        }
        // Neighbours in the chunk are mostly neighbours in their outer too, and leave it together.
        let mut stretch: Option<(Slot<'_>, Slot<'_>)> = None;
        let mut freed = garbage;
        for (word, base) in freed.iter_mut().zip([0, 64, 128, 192]) {
            let mut pending = *word;
            while pending != 0 {
                let (bit, slot) = (pending.trailing_zeros(), chunk.slot(base + pending.trailing_zeros()));
                pending &= pending - 1;
                upcoming.prefetch_slot(slot.index());
                let is_unusual = slot.is_dead() || slot.is_borrowed() || slot.hints(Hints::EXTRAS | Hints::HIDDEN);
                if is_unusual
                    || slot.has_inner_objects()
                    || slot.is_owned_or_owner()
                    || slot.record().outer.get() == NO_INDEX
                {
                    *word ^= 1 << bit;
                    continue;
                }
                if slot.is(Status::HASHED) {
                    self.forget_name(slot);
                }
                stretch = match stretch {
                    Some((first, last)) if last.record().next.get() == slot.index() => Some((first, slot)),
                    ended => {
                        ended.inspect(|&(first, last)| self.unlink_stretch(first, last));
                        Some((slot, slot))
                    }
                };
            }
        }
        stretch.inspect(|&(first, last)| self.unlink_stretch(first, last));
        if freed != [0; _] {
            chunk.free_all(freed);
            let count = freed.iter().map(|word| word.count_ones() as usize).sum::<usize>();
            self.stocks.of(chunk.slot(0)).live.update(|live| live - count);
            self.note_room(chunk);
        }
        std::array::from_fn(|word| garbage[word] & !freed[word])
    }

    /// Gives the slab of an empty chunk back to the allocator, and says how large it was.
    pub fn release_if_empty(&self, chunk: &Chunk) -> usize {
        // A running loop knows its place by the order of the stock's chunks.
        if !chunk.is_empty() || chunk.links().is_none() || self.gate_has(Gate::VISITING) {
            return 0;
        }
        let stock = self.stocks.of(chunk.slot(0));
        let mut chunks = stock.chunks.borrow_mut();
        let position = chunk.position.get();
        chunks.swap_remove(position as usize);
        if let Some(&moved) = chunks.get(position as usize) {
            self.slot(moved).chunk().position.set(position);
        }
        if stock.current.get() == chunk.first_index() {
            stock.current.set(NO_INDEX);
        }
        let bytes = chunk.slab_bytes();
        chunk.is_open.set(false);
        self.release_slab(chunk);
        self.stocks.spare.borrow_mut().push(chunk.first_index());
        bytes
    }

    /// Counts an object in, as it comes to life, or out.
    #[inline(always)]
    pub(super) fn count(&self, stock: &Stock, slot: Slot<'_>, change: isize) {
        stock.live.update(|live| live.wrapping_add_signed(change));
        if slot.hints(Hints::HIDDEN) {
            stock.hidden.update(|hidden| hidden.wrapping_add_signed(change));
        }
    }
}
