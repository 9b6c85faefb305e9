//! Registering one more anonymous object beside others of its kind, which is how most objects come about.
//!
//! [`Heap::register`] asks at each step whether something unusual is going on, and no compiler can merge those
//! questions, since the steps write to cells. Here they are all asked first, before anything changes. The first
//! object of each chunk goes the general way, and prepares the chunk for the rest.
#![forbid(unsafe_code)]

use super::{ClassStorage, Gate, Heap, Hints, NO_INDEX, ObjectFlags, Siblings, Slot, Status};
use crate::handle::{Obj, Object};

/// A realm in which no collection, transaction, checkpoint or loop must hear of a new object. It is good until users'
/// code runs.
#[derive(Clone, Copy)]
pub(crate) struct Calm<'h>(&'h Heap);

impl Heap {
    #[inline(always)]
    pub fn calm(&self) -> Option<Calm<'_>> {
        (!self.gate_has(Gate::all().difference(Gate::DEFERRED)) && !self.is_off_game_thread()).then_some(Calm(self))
    }
}

impl<'h> Calm<'h> {
    #[inline(always)]
    pub fn find(self, object: Obj<Object>) -> Option<Slot<'h>> {
        self.0.slot_at(object.index()).filter(|slot| slot.matches(object) && !slot.is_dead())
    }

    /// Does what `register` and the door would do for a generated name and no flags, or else nothing. With a
    /// `plain_source` the object gets a copy of its bytes, and is complete.
    #[inline(always)]
    pub fn register(self, storage: &ClassStorage, outer: Slot<'h>, plain_source: Option<Slot<'h>>) -> Option<Slot<'h>> {
        let Calm(heap) = self;
        let (chunk, eldest) = (heap.chunk(storage.current.get())?, outer.first_inner(Siblings::OldestFirst)?);
        if outer.hints(Hints::HIDDEN)
            || outer.is(Status::CLEAN | Status::LOADING)
            || ![outer.index(), NO_INDEX].contains(&chunk.common_outer.get())
        {
            return None;
        }
        let counter = heap.names.counter_that_knows(storage, chunk)?;
        let (slot, status) = match plain_source {
            Some(source) => (chunk.allocate_copy_of(source)?, Status::empty()),
            None => (chunk.allocate()?, Status::UNANNOUNCED),
        };
        slot.record().reset(ObjectFlags::empty(), status | (outer.status() & Status::STORED));
        slot.record().outer.set(outer.index());
        counter.name(slot, counter.next_name(storage));
        storage.live.update(|live| live + 1);
        slot.join_ring(eldest);
        Some(slot)
    }
}
