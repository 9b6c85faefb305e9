//! The chunks and counts that a realm keeps for each class, and the taking and freeing of slots.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};

use super::{CHUNK_SLOTS, Chunk, Gate, Heap, Hints, NO_INDEX, ObjectFlags, Slot, Status};
use crate::class::{Class, Links};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Stem;
use crate::reflect::Contents;
use crate::store::prefetch_header;

/// One class in one realm.
pub(crate) struct ClassStorage {
    /// For a run-time class they may be those of an earlier version, so ask the class about properties.
    pub links: &'static Links,
    position: u32,
    /// The first index of each of its chunks.
    pub chunks: RefCell<Vec<u32>>,
    /// The chunk that new objects go to, and the others that have room.
    pub current: Cell<u32>,
    pub(super) open: RefCell<Vec<u32>>,
    /// Live objects, with the class default object and those inside such objects.
    pub live: Cell<usize>,
    pub hidden: Cell<usize>,
    pub default_object: Cell<Obj<Object>>,
    pub is_building_default: Cell<bool>,
    /// Someone listens for what happens to its objects, so they are born `ARMED`.
    pub is_observed: Cell<bool>,
    /// Not just anyone may create the class: it is abstract, a package, or has a creator.
    pub is_restricted: bool,
    /// The stem of its generated names, and the position of their counter.
    pub(super) stem: Stem,
    pub(super) counter: usize,
    /// Where that counter stood when the class was first used.
    pub(super) first_numbers: Cell<[u32; 2]>,
}

impl ClassStorage {
    /// What its objects can hold.
    #[inline]
    pub fn contents(&self) -> Contents {
        self.links.class.links().contents
    }

    /// Counts an object in, as it comes to life, or out.
    #[inline(always)]
    pub(super) fn count(&self, slot: Slot<'_>, change: isize) {
        self.live.update(|live| live.wrapping_add_signed(change));
        if slot.hints(Hints::HIDDEN) {
            self.hidden.update(|hidden| hidden.wrapping_add_signed(change));
        }
    }
}

#[derive(Default)]
pub(crate) struct Classes {
    all: elsa::FrozenVec<Box<ClassStorage>>,
    /// Their positions in order of first use in this realm, which is the order in which loops visit classes.
    order: RefCell<Vec<u32>>,
    /// Those whose first use a checkpoint has taken back.
    unused: RefCell<Vec<u32>>,
    by_class_id: RefCell<Vec<u32>>,
    /// The last answer of that list. Objects that are made in a row mostly share a class.
    latest: Cell<usize>,
    /// Chunks that have no slab.
    pub(super) spare: RefCell<Vec<u32>>,
}

impl Classes {
    pub fn iter(&self) -> impl Iterator<Item = &ClassStorage> {
        (0..self.count()).map(|position| self.at(position))
    }

    pub(super) fn count(&self) -> usize {
        self.order.borrow().len()
    }

    pub(super) fn at(&self, position: usize) -> &ClassStorage {
        &self.all[self.order.borrow()[position] as usize]
    }

    /// Makes the later classes, which have no chunks, count as never used.
    pub(super) fn keep_first(&self, count: usize) {
        self.latest.set(usize::MAX);
        for position in self.order.borrow_mut().drain(count..) {
            self.by_class_id.borrow_mut()[self.all[position as usize].links.id] = NO_INDEX;
            self.unused.borrow_mut().push(position);
        }
    }

    #[inline]
    pub fn of(&self, slot: Slot<'_>) -> &ClassStorage {
        self.all.get(slot.chunk().storage.get() as usize).expect("a chunk in use has a storage")
    }

    /// The storage of a class that this realm has used.
    #[inline(always)]
    pub fn get(&self, class: &'static Class) -> Option<&ClassStorage> {
        if let Some(latest) = self.all.get(self.latest.get()).filter(|latest| latest.links.class == class) {
            return Some(latest);
        }
        let position = *self.by_class_id.borrow().get(class.links().id)? as usize;
        self.all.get(position).inspect(|_| self.latest.set(position))
    }
}

impl Heap {
    #[inline(always)]
    pub fn storage(&self, class: &'static Class) -> Result<&ClassStorage> {
        match self.classes.get(class) {
            Some(storage) => Ok(storage),
            None => self.add_storage(class),
        }
    }

    /// An error for a run-time class of another realm.
    pub fn check_own_class(&self, class: &'static Class) -> Result<()> {
        match class.made.is_none_or(|made| made.realm() == self.realm_id()) {
            true => Ok(()),
            false => {
                Err(error!(WrongRealm, "the run-time class {class:?} belongs to another realm; define it in this one"))
            }
        }
    }

    /// Gives the chunks of a run-time class its present version.
    pub fn relink(&self, class: &'static Class) {
        if let Some(storage) = self.classes.get(class) {
            storage.chunks.borrow().iter().for_each(|&first_index| self.slot(first_index).chunk().relink());
        }
    }

    #[cold]
    fn add_storage(&self, class: &'static Class) -> Result<&ClassStorage> {
        self.check_own_class(class)?;
        let (links, stem) = (class.links(), Stem::intern(class.name())?);
        let is_own = |position: &mut u32| self.classes.all[*position as usize].links.class == class;
        let unused = self.classes.unused.borrow_mut().extract_if(.., is_own).next();
        let position = unused.map_or(self.classes.all.len(), |position| position as usize);
        let new = || {
            Box::new(ClassStorage {
                links,
                position: position as u32,
                chunks: RefCell::default(),
                current: Cell::new(NO_INDEX),
                open: RefCell::default(),
                live: Cell::new(0),
                hidden: Cell::new(0),
                default_object: Cell::default(),
                is_building_default: Cell::new(false),
                is_observed: Cell::new(false),
                is_restricted: class.is_abstract() || class.is_a::<super::Package>() || links.creator.is_some(),
                stem,
                counter: self.names.counter_for(stem.key()),
                first_numbers: Cell::default(),
            })
        };
        unused.is_none().then(|| self.classes.all.push(new()));
        self.classes.all[position].first_numbers.set(self.names.numbers(&self.classes.all[position]));
        self.classes.order.borrow_mut().push(position as u32);
        let mut by_class_id = self.classes.by_class_id.borrow_mut();
        let length = by_class_id.len().max(links.id + 1);
        by_class_id.resize(length, NO_INDEX);
        by_class_id[links.id] = position as u32;
        drop(by_class_id);
        self.watch(|watcher| watcher.class_added(self, &self.classes.all[position]));
        Ok(&self.classes.all[position])
    }

    /// Takes a slot for a new object and makes it the newest in its outer, so far without a name or a value.
    #[inline(always)]
    pub(super) fn allocate(
        &self,
        storage: &ClassStorage,
        outer: Option<Slot<'_>>,
        flags: ObjectFlags,
        status: Status,
    ) -> Result<Slot<'_>> {
        const WATCHED: Gate = Gate::all().difference(Gate::RECORDING).difference(Gate::DEFERRED);
        let is_hidden =
            flags.contains(ObjectFlags::CLASS_DEFAULT_OBJECT) || outer.is_some_and(|outer| outer.hints(Hints::HIDDEN));
        // Before any write, so that the compiler can drop what the caller has ruled out.
        let is_watched = is_hidden || self.gate_has(WATCHED);
        let slot = match self.chunk(storage.current.get()).and_then(Chunk::allocate) {
            Some(slot) => slot,
            None => self.allocate_elsewhere(storage)?,
        };
        slot.record().reset(flags, status);
        if is_watched {
            self.note_birth(slot, outer, is_hidden)?;
        }
        slot.enter(outer);
        Ok(slot)
    }

    #[cold]
    fn note_birth(&self, slot: Slot<'_>, outer: Option<Slot<'_>>, is_hidden: bool) -> Result<()> {
        self.check_open().inspect_err(|_| slot.free())?;
        self.gate_has(Gate::REWINDABLE).then(|| self.keep_vacancy(slot));
        self.barrier.spare(slot);
        self.visits.note_birth(slot);
        if is_hidden {
            slot.set_hint(Hints::HIDDEN, true);
            self.classes.of(slot).hidden.update(|hidden| hidden + 1);
            self.barrier.note_root(slot);
        }
        slot.will_attach(outer);
        Ok(())
    }

    fn check_open(&self) -> Result<()> {
        match self.gate_has(Gate::CLOSED) {
            true => Err(error!(NotAllowed, "the realm is being dropped, and its destructors keep creating objects")),
            false => Ok(()),
        }
    }

    #[cold]
    fn allocate_elsewhere(&self, storage: &ClassStorage) -> Result<Slot<'_>> {
        self.check_open()?;
        loop {
            if let Some(full) = self.chunk(storage.current.replace(NO_INDEX)) {
                full.is_open.set(false);
            }
            let open = storage.open.borrow_mut().pop().map(|first_index| self.slot(first_index).chunk());
            let chunk = match open {
                Some(chunk) if chunk.is_open.get() && chunk.storage.get() == storage.position => chunk,
                // It has lost its slab since it was listed.
                Some(_) => continue,
                None => self.add_chunk(storage)?,
            };
            storage.current.set(chunk.first_index());
            if !chunk.is_empty() {
                chunk.prefetch_vacancies();
            }
            storage.open.borrow().last().inspect(|&&upcoming| prefetch_header(upcoming));
            if let Some(slot) = chunk.allocate() {
                return Ok(slot);
            }
        }
    }

    fn add_chunk(&self, storage: &ClassStorage) -> Result<&Chunk> {
        let spare = self.classes.spare.borrow_mut().pop().and_then(|first_index| self.chunk(first_index));
        let chunk = spare.map_or_else(|| self.take_chunk(), Ok)?;
        self.give_chunk(storage, chunk);
        Ok(chunk)
    }

    /// Makes a chunk that has no slab, or one of this class, the last of its storage.
    pub(super) fn give_chunk(&self, storage: &ClassStorage, chunk: &Chunk) {
        if chunk.links().is_none() {
            self.dedicate(chunk, storage.links.class.links());
        }
        chunk.storage.set(storage.position);
        chunk.position.set(storage.chunks.borrow().len() as u32);
        chunk.is_open.set(true);
        // While a collection marks, its marks count; afterwards there is nothing here to condemn.
        chunk.swept_in.set(self.cycle.get().wrapping_sub(self.gate_has(Gate::MARKING).into()));
        storage.chunks.borrow_mut().push(chunk.first_index());
    }

    /// Makes the slot of a destroyed object available again.
    #[inline(always)]
    pub fn free(&self, slot: Slot<'_>) {
        if self.gate_has(Gate::REWINDABLE) {
            self.keep_remains(slot);
        }
        slot.free();
        slot.chunk().marks.unset(slot.index());
        self.note_room(slot.chunk());
    }

    #[inline(always)]
    fn note_room(&self, chunk: &Chunk) {
        #[cold]
        fn reopen(heap: &Heap, chunk: &Chunk) {
            chunk.is_open.set(true);
            heap.classes.of(chunk.slot(0)).open.borrow_mut().push(chunk.first_index());
        }
        if !chunk.is_open.get() {
            reopen(self, chunk);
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
        if garbage == [0; _] || !chunk.links().is_some_and(|links| links.is_inert) {
            return garbage;
        }
        if self.gate_has(Gate::REWINDABLE) {
            chunk.slots_in(garbage).for_each(Slot::will_relink);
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
                    || slot.is(Status::SAVED)
                    || slot.record().outer.get() == NO_INDEX
                {
                    *word ^= 1 << bit;
                    continue;
                }
                if slot.is(Status::HASHED) {
                    self.names.forget(slot);
                }
                stretch = match stretch {
                    Some((first, last)) if last.is_followed_by(slot) => Some((first, slot)),
                    ended => {
                        ended.inspect(|&(first, last)| first.detach_through(last));
                        Some((slot, slot))
                    }
                };
            }
        }
        stretch.inspect(|&(first, last)| first.detach_through(last));
        if freed != [0; _] {
            if self.gate_has(Gate::REWINDABLE) {
                chunk.slots_in(freed).for_each(|slot| self.keep_remains(slot));
            }
            chunk.free_all(freed);
            let count = freed.iter().map(|word| word.count_ones() as usize).sum::<usize>();
            self.classes.of(chunk.slot(0)).live.update(|live| live - count);
            self.note_room(chunk);
        }
        std::array::from_fn(|word| garbage[word] & !freed[word])
    }

    /// Gives the slab of an empty chunk back to the allocator, and says how large it was.
    pub fn release_if_empty(&self, chunk: &Chunk) -> usize {
        // A running loop knows its place by the order of the storage's chunks.
        if !chunk.is_empty() || chunk.links().is_none() || self.gate_has(Gate::VISITING) {
            return 0;
        }
        let storage = self.classes.of(chunk.slot(0));
        let mut chunks = storage.chunks.borrow_mut();
        let position = chunk.position.get();
        chunks.swap_remove(position as usize);
        if let Some(&moved) = chunks.get(position as usize) {
            self.slot(moved).chunk().position.set(position);
        }
        if storage.current.get() == chunk.first_index() {
            storage.current.set(NO_INDEX);
        }
        chunk.slots_in(chunk.roots.words()).for_each(Slot::will_reshape);
        let bytes = chunk.slab_bytes();
        chunk.is_open.set(false);
        self.release_slab(chunk);
        self.classes.spare.borrow_mut().push(chunk.first_index());
        bytes
    }
}
