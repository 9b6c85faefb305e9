//! What a collected object was, for the error that its handle gives.
//!
//! The sweep frees most garbage without writing to its record. So the name stays there until the slot is reused, and one
//! bit here says how it ended.
#![forbid(unsafe_code)]

use std::cell::RefCell;

use ahash::AHashMap;

use super::{CHUNK_SLOTS, Chunk, Heap, Status};
use crate::class::Class;
use crate::handle::{Obj, Object};
use crate::name::Name;

type Slots = [u64; CHUNK_SLOTS / 64];

/// For each chunk, by its first index: the class that it had at its last sweep, and the slots that have held garbage.
#[derive(Default)]
struct Swept(RefCell<AHashMap<u32, (&'static Class, Slots)>>);

impl Heap {
    pub fn note_garbage(&self, chunk: &Chunk, garbage: Slots) {
        let Some(class) = chunk.links().map(|links| links.class).filter(|_| garbage != [0; _]) else { return };
        self.local(|Swept(chunks): &Swept| {
            let mut chunks = chunks.borrow_mut();
            let earlier = chunks.get(&chunk.first_index()).filter(|(former, _)| *former == class);
            let earlier = earlier.map_or([0; _], |&(_, slots)| slots);
            chunks.insert(chunk.first_index(), (class, std::array::from_fn(|word| earlier[word] | garbage[word])));
        });
    }

    /// The name and class of a dead handle's object, if that was collected and its slot has not been reused.
    pub(super) fn collected(&self, object: Obj<Object>) -> Option<(Name, &'static Class)> {
        let slot = self.slot_at(object.index()).filter(|slot| slot.matches(object))?;
        // One that is not dead yet has been condemned, and waits for the sweep.
        if !slot.is_dead() || (slot.is_used() && slot.is(Status::COLLECTED)) {
            return Some((slot.present_name(), slot.class()));
        }
        let offset = slot.index() as usize % CHUNK_SLOTS;
        let (class, slots) =
            self.local(|Swept(chunks): &Swept| chunks.borrow().get(&slot.chunk().first_index()).copied())?;
        let was_destroyed = slot.is(Status::KILLED) && !slot.is(Status::COLLECTED);
        (slots[offset / 64] >> (offset % 64) & 1 != 0 && !slot.is_used() && !was_destroyed)
            .then(|| (slot.present_name(), class))
    }
}
