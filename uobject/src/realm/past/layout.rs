//! All that decides which slot and name the next object gets, and the few lists that are copied whole.

use ahash::AHashSet;

use super::Trash;
use crate::handle::{Obj, Object};
use crate::hashing::RealmMap;
use crate::realm::{ClassStorage, Heap, Strong};

pub(super) struct Layout {
    classes: Vec<ClassLayout>,
    spare: Vec<u32>,
    chunk_count: usize,
    pool: Vec<Obj<Object>>,
    waiting: Vec<Obj<Object>>,
    followers: RealmMap<u32, Obj<Object>>,
}

struct ClassLayout {
    chunks: Vec<u32>,
    current: u32,
    /// Each with whether it counts as having room.
    open: Vec<(u32, bool)>,
    live: usize,
    hidden: usize,
    numbers: Option<[u32; 2]>,
}

impl ClassLayout {
    fn of(heap: &Heap, storage: &ClassStorage) -> ClassLayout {
        let is_open = |&chunk: &u32| (chunk, heap.slot(chunk).chunk().is_open.get());
        ClassLayout {
            chunks: storage.chunks.borrow().clone(),
            current: storage.current.get(),
            open: storage.open.borrow().iter().map(is_open).collect(),
            live: storage.live.get(),
            hidden: storage.hidden.get(),
            numbers: Some(heap.names.numbers(storage)),
        }
    }
}

impl Layout {
    pub fn of(heap: &Heap) -> Layout {
        Layout {
            classes: heap.classes.iter().map(|storage| ClassLayout::of(heap, storage)).collect(),
            spare: heap.classes.spare.borrow().clone(),
            chunk_count: heap.chunk_count(),
            pool: heap.autorelease.default.borrow().iter().map(|count| **count).collect(),
            waiting: heap.endings.waiting.borrow().clone(),
            followers: heap.endings.followers.borrow().clone(),
        }
    }

    /// Call once the objects that have been made since are gone.
    pub fn restore_chunks(&self, heap: &Heap) {
        let unused = ClassLayout {
            chunks: Vec::new(),
            current: crate::realm::NO_INDEX,
            open: Vec::new(),
            live: 0,
            hidden: 0,
            numbers: None,
        };
        let mut pairs = Vec::from_iter(heap.classes.iter().zip(self.classes.iter().chain(std::iter::repeat(&unused))));
        // A class that is new may share its counter with an older one, which has the last word.
        pairs.reverse();
        for (storage, layout) in &pairs {
            let listed = storage.open.take().into_iter().chain([storage.current.get()]);
            listed.filter_map(|chunk| heap.chunk(chunk)).for_each(|chunk| chunk.is_open.set(false));
            if *storage.chunks.borrow() != layout.chunks {
                let kept = AHashSet::from_iter(layout.chunks.iter().copied());
                let lost = storage.chunks.take().into_iter().filter(|chunk| !kept.contains(chunk));
                lost.for_each(|chunk| heap.release_slab(heap.slot(chunk).chunk()));
            }
        }
        for (storage, layout) in pairs {
            let unchanged = storage.chunks.borrow().len();
            for &chunk in &layout.chunks[unchanged..] {
                heap.give_chunk(storage, heap.slot(chunk).chunk());
                heap.slot(chunk).chunk().is_open.set(false);
            }
            storage.current.set(layout.current);
            storage.open.replace(layout.open.iter().map(|&(chunk, _)| chunk).collect());
            storage.live.set(layout.live);
            storage.hidden.set(layout.hidden);
            heap.names.set_numbers(storage, layout.numbers.unwrap_or(storage.first_numbers.get()));
        }
        for layout in &self.classes {
            let open = layout.open.iter().filter(|(_, is_open)| *is_open).map(|&(chunk, _)| chunk);
            open.chain([layout.current])
                .filter_map(|chunk| heap.chunk(chunk))
                .for_each(|chunk| chunk.is_open.set(true));
        }
        heap.classes.keep_first(self.classes.len());
        heap.classes.spare.borrow_mut().clone_from(&self.spare);
        heap.keep_first_chunks(self.chunk_count);
    }

    /// Call once all objects are back.
    pub fn restore_lists(&self, heap: &Heap, trash: &mut Trash) {
        let pool = self.pool.iter().map(|&object| Strong::another(object)).collect();
        trash.add([heap.autorelease.default.replace(pool)]);
        heap.endings.waiting.borrow_mut().clone_from(&self.waiting);
        heap.endings.followers.borrow_mut().clone_from(&self.followers);
    }
}
