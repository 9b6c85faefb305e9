//! The name hash, and generated names, which enter it only when a look-up needs them.
#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};

use indexmap::IndexSet;

use super::name_hash::{Key, NameHash};
use super::{ClassStorage, Heap, NO_INDEX, ObjectFlags, Siblings, Slot, Status};
use crate::error::Result;
use crate::hashing::{RealmMap, SharedSeed};
use crate::name::{HeldName, MAX_NUMBER, Name, Stem, split_number};
use crate::store::Store;

#[derive(Default)]
pub(crate) struct Names {
    hash: RefCell<NameHash>,
    /// One for each class.
    counters: elsa::FrozenVec<Box<Counter>>,
    counter_of_stem: RefCell<RealmMap<Stem, usize>>,
    /// The last answer of that map. Objects that are named in a row mostly share a stem.
    latest_counter: Cell<Option<(Stem, Option<usize>)>>,
}

/// The numbers in use with one stem, in any outer.
#[derive(Default)]
struct Counter {
    /// The next number to generate. All unhashed names lie below it.
    next: Cell<u32>,
    /// All hashed names lie below this.
    hashed_below: Cell<u32>,
    /// The chunks that may have unhashed names.
    unhashed_chunks: RefCell<IndexSet<u32, SharedSeed>>,
}

impl Counter {
    #[cold]
    fn note_unhashed(&self, first_index: u32) {
        self.unhashed_chunks.borrow_mut().insert(first_index);
    }

    /// For a number that is at least `next`.
    #[inline]
    fn is_unused(&self, number: u32) -> bool {
        number >= self.hashed_below.get() && number <= MAX_NUMBER
    }
}

/// How a new object gets its name.
#[derive(Clone, Copy)]
pub(crate) enum Naming {
    Generated,
    /// A name that the caller has found free.
    Given(Name),
    /// The same, from a file. If it looks generated it may move the counter on and stay unhashed.
    Saved(Name),
}

impl Names {
    #[inline]
    pub(super) fn counter_for(&self, stem: Stem) -> usize {
        self.existing_counter(stem).unwrap_or_else(|| self.add_counter(stem))
    }

    #[inline]
    fn existing_counter(&self, stem: Stem) -> Option<usize> {
        match self.latest_counter.get() {
            Some((latest, position)) if latest == stem => position,
            _ => self.look_up_counter(stem),
        }
    }

    fn look_up_counter(&self, stem: Stem) -> Option<usize> {
        let position = self.counter_of_stem.borrow().get(&stem).copied();
        self.latest_counter.set(Some((stem, position)));
        position
    }

    #[cold]
    fn add_counter(&self, stem: Stem) -> usize {
        let position = self.counters.len();
        let hashed_below = Cell::new(self.hash.borrow().highest_suffix(stem));
        self.counters.push(Box::new(Counter { hashed_below, ..Counter::default() }));
        self.latest_counter.set(None);
        self.counter_of_stem.borrow_mut().insert(stem, position);
        position
    }
}

#[inline]
fn index_of(outer: Option<Slot<'_>>) -> u32 {
    outer.map_or(NO_INDEX, Slot::index)
}

impl Names {
    /// The live object with this name in `outer`, or the package with it.
    #[inline(always)]
    fn find<'h>(&self, store: &'h Store, outer: Option<Slot<'_>>, name: Name) -> Option<Slot<'h>> {
        let key = Key::new(index_of(outer), name);
        self.find_hashed(store, key).or_else(|| self.find_unhashed(store, key, name.number()?))
    }

    #[inline(never)]
    fn find_unhashed<'h>(&self, store: &'h Store, key: Key, number: u32) -> Option<Slot<'h>> {
        let counter = &self.counters[self.existing_counter(key.stem)?];
        if number >= counter.next.get() || counter.unhashed_chunks.borrow().is_empty() {
            return None;
        }
        self.hash_generated_names(store, counter);
        self.find_hashed(store, key)
    }

    #[inline]
    fn find_hashed<'h>(&self, store: &'h Store, key: Key) -> Option<Slot<'h>> {
        let index = self.hash.borrow().get(key)?;
        store.slot_at(index).filter(|&slot| slot.is_alive())
    }

    #[cold]
    fn hash_generated_names(&self, store: &Store, counter: &Counter) {
        counter.unhashed_chunks.take().into_iter().for_each(|first_index| self.hash_chunk(store, first_index));
    }

    fn hash_chunk(&self, store: &Store, first_index: u32) {
        let chunk = store.slot(first_index).chunk();
        chunk.slots_in(chunk.unhashed.words()).for_each(|slot| self.hash(slot));
        chunk.unhashed.clear();
        chunk.unhashed_in.set(0);
    }

    /// Hashes one of the chunks that a look-up of `name` would, and gives how many are left.
    pub fn hash_some_like(&self, store: &Store, name: Name) -> usize {
        let Some(position) = name.number().and_then(|_| self.existing_counter(name.stem_key())) else { return 0 };
        let chunks = &self.counters[position].unhashed_chunks;
        let last = chunks.borrow_mut().pop();
        last.inspect(|&first_index| self.hash_chunk(store, first_index));
        chunks.borrow().len()
    }

    /// A condemned namesake may still be in the hash, and gives up its place.
    #[inline]
    pub fn hash(&self, slot: Slot<'_>) {
        let (names, key) = (self, Key::new(slot.record().outer.get(), slot.present_name()));
        if let Some(counter) = (key.suffix != 0).then(|| names.existing_counter(key.stem)).flatten() {
            names.counters[counter].hashed_below.update(|below| below.max(key.suffix));
        }
        names.hash.borrow_mut().insert(key, slot.index());
        slot.set_status(Status::HASHED, true);
    }

    #[inline(always)]
    pub fn forget(&self, slot: Slot<'_>) {
        if slot.is(Status::HASHED) { self.unhash(slot) } else { slot.chunk().unhashed.unset(slot.index()) }
    }

    #[inline(never)]
    fn unhash(&self, slot: Slot<'_>) {
        slot.set_status(Status::HASHED, false);
        self.hash.borrow_mut().remove(Key::new(slot.record().outer.get(), slot.present_name()), slot.index());
    }

    /// Names an object that has just been put into `outer`.
    #[inline(always)]
    pub fn give(&self, storage: &ClassStorage, slot: Slot<'_>, outer: Option<Slot<'_>>, naming: Naming) {
        let counter = self.counters.get(storage.counter).expect("each storage has a counter");
        let name = match naming {
            Naming::Generated if counter.is_unused(counter.next.get()) => {
                Name::numbered(storage.stem, counter.next.get())
            }
            Naming::Generated => {
                std::hint::cold_path();
                return self.give_hashed_name(slot, self.search_free_name(slot.store(), storage, outer));
            }
            Naming::Saved(name)
                if name.stem_key() == storage.stem.key()
                    && name
                        .number()
                        .is_some_and(|number| number >= counter.next.get() && counter.is_unused(number)) =>
            {
                name
            }
            Naming::Given(name) | Naming::Saved(name) => return self.give_hashed_name(slot, name),
        };
        let (chunk, tag) = (slot.chunk(), storage.counter as u32 + 1);
        counter.next.set(name.number().map_or(0, |number| number + 1));
        slot.set_name(name);
        chunk.unhashed.set(slot.index());
        if chunk.unhashed_in.get() != tag {
            chunk.unhashed_in.set(tag);
            counter.note_unhashed(chunk.first_index());
        }
    }

    #[inline]
    fn give_hashed_name(&self, slot: Slot<'_>, name: Name) {
        slot.set_name(name);
        self.hash(slot);
    }

    #[cold]
    fn search_free_name(&self, store: &Store, storage: &ClassStorage, outer: Option<Slot<'_>>) -> Name {
        let counter = &self.counters[storage.counter];
        loop {
            if counter.next.get() > MAX_NUMBER {
                self.hash_generated_names(store, counter);
                counter.next.set(0);
            }
            let name = Name::numbered(storage.stem, counter.next.get());
            let is_free = self.find(store, outer, name).is_none();
            counter.next.update(|next| next + 1);
            if is_free {
                return name;
            }
        }
    }

    /// Where the counter of a class stands.
    pub(super) fn numbers(&self, storage: &ClassStorage) -> [u32; 2] {
        let counter = &self.counters[storage.counter];
        [counter.next.get(), counter.hashed_below.get().max(counter.next.get())]
    }

    /// Takes it back there.
    pub(super) fn set_numbers(&self, storage: &ClassStorage, [next, hashed_below]: [u32; 2]) {
        let counter = &self.counters[storage.counter];
        counter.next.set(next);
        counter.hashed_below.set(hashed_below);
    }

    /// Keeps generated names from having numbers that a package has used.
    #[cfg(feature = "package")]
    pub fn skip_numbers(&self, stem: Stem, below: u32) {
        self.counters[self.counter_for(stem.key())].next.update(|next| next.max(below.min(MAX_NUMBER)));
    }

    /// Takes back the latest generated name, after the object that had it has failed to be built.
    pub fn take_back(&self, storage: &ClassStorage, name: Name) {
        let counter = &self.counters[storage.counter];
        if let Some(number) = name.number().filter(|number| number + 1 == counter.next.get()) {
            counter.next.set(number);
        }
    }
}

impl Heap {
    /// The live object with this name in `outer`, or the package with it.
    #[inline]
    pub fn find_named(&self, outer: Option<Slot<'_>>, name: Name) -> Option<Slot<'_>> {
        self.names.find(self, outer, name)
    }

    /// The same by text. A miss interns nothing.
    #[inline]
    pub fn find_by_text(&self, outer: Option<Slot<'_>>, text: &str) -> Option<Slot<'_>> {
        #[cold]
        fn among_generated<'h>(heap: &'h Heap, outer: Option<Slot<'_>>, text: &str) -> Option<Slot<'h>> {
            heap.find_named(outer, *HeldName::find(text)?)
        }
        let (stem, suffix) = split_number(text);
        let index = self.names.hash.borrow().get_by_text(index_of(outer), stem, suffix);
        match index.and_then(|index| self.slot_at(index)).filter(|slot| slot.is_alive()) {
            None if suffix != 0 => among_generated(self, outer, text),
            found => found,
        }
    }

    /// The same by name, also among the objects that lie buried with `outer`.
    pub fn find_named_even_buried<'h>(&'h self, outer: Slot<'h>, name: Name) -> Option<Slot<'h>> {
        let mut inner = std::iter::successors(outer.first_inner(Siblings::OldestFirst), |slot| {
            slot.next_sibling(Siblings::OldestFirst)
        });
        if outer.is_buried() {
            inner.find(|slot| slot.present_name() == name)
        } else {
            self.find_named(Some(outer), name)
        }
    }

    /// Takes a slot for a new object and enters it in its outer, so far without a value.
    #[inline(always)]
    pub fn register(
        &self,
        storage: &ClassStorage,
        outer: Option<Slot<'_>>,
        naming: Naming,
        flags: ObjectFlags,
    ) -> Result<Slot<'_>> {
        let slot = self.allocate(storage, outer, flags, Status::UNANNOUNCED)?;
        self.count_and_name(storage, slot, outer, naming);
        Ok(slot)
    }

    /// The same for an anonymous copy of a plain value that nobody has to hear of, unless that needs another chunk.
    #[inline(always)]
    pub fn register_copy<'h>(
        &'h self,
        storage: &ClassStorage,
        outer: Slot<'_>,
        status: Status,
        source: Slot<'h>,
    ) -> Option<Slot<'h>> {
        let slot = self.chunk(storage.current.get())?.allocate_copy(source)?;
        slot.record().reset(ObjectFlags::empty(), status);
        slot.enter(Some(outer));
        self.count_and_name(storage, slot, Some(outer), Naming::Generated);
        Some(slot)
    }

    #[inline(always)]
    fn count_and_name(&self, storage: &ClassStorage, slot: Slot<'_>, outer: Option<Slot<'_>>, naming: Naming) {
        storage.live.update(|live| live + 1);
        self.names.give(storage, slot, outer, naming);
    }
}

#[cfg(test)]
impl Names {
    pub fn skip_to_number(&self, storage: &ClassStorage, number: u32) {
        self.counters[storage.counter].next.set(number);
    }
}
