//! The commonest creation of all: one more anonymous copy of plain data, beside the last one.
//!
//! It gives up before it changes anything, unless every step of `register` would take its usual branch.
//! So the first object of each chunk goes the general way, and prepares the chunk for the rest.
#![forbid(unsafe_code)]

use std::panic::Location;

use super::{Gate, Heap, Hints, NO_INDEX, ObjectFlags, Slot, Status};
use crate::class::Class;
use crate::handle::{Obj, Object};

const UNUSUAL: Gate = Gate::all().difference(Gate::WATCHING).difference(Gate::DEFERRED);

impl Heap {
    #[inline(never)]
    pub fn stamp(
        &self,
        class: &'static Class,
        outer: Option<Obj<Object>>,
        template: Option<Obj<Object>>,
        at: &'static Location<'static>,
    ) -> Option<Slot<'_>> {
        if self.gate_has(UNUSUAL) || self.is_off_game_thread() {
            return None;
        }
        let (stock, source) = match template {
            None => self
                .stocks
                .get(class)
                .and_then(|stock| Some((stock, self.find_unless_dead(stock.default_object.get())?)))?,
            Some(template) => self.find_unless_dead(template).map(|source| (self.stocks.of(source), source))?,
        };
        if !stock.links.is_plain || stock.is_restricted || stock.links.class != class {
            return None;
        }
        let is_copied_as_it_is = match template {
            None => source.hints(Hints::CLEAN | Hints::SELFLESS),
            Some(_) => source.hints(Hints::SELFLESS) && !source.flags().contains(ObjectFlags::ARCHETYPE),
        };
        if !is_copied_as_it_is || !source.is_readable() {
            return None;
        }
        let outer = self.find_unless_dead(outer.unwrap_or(self.transient_package.get()))?;
        let (chunk, eldest) = (self.chunk(stock.current.get())?, self.slot_at(outer.record().first_inner.get())?);
        let knows_outer = [outer.index(), NO_INDEX].contains(&chunk.common_outer.get());
        if outer.hints(Hints::HIDDEN | Hints::CLEAN) || !knows_outer {
            return None;
        }

        let slot = self.take_with_unhashed_name(stock, chunk)?;
        slot.record().reset(ObjectFlags::empty(), Status::empty());
        slot.record().outer.set(outer.index());
        self.join_ring(slot, eldest);
        stock.live.update(|live| live + 1);
        self.note_site(slot, at);
        slot.copy_plain_value(source);
        Some(slot)
    }

    /// `find`, for a time when nothing is condemned.
    #[inline(always)]
    fn find_unless_dead(&self, object: Obj<Object>) -> Option<Slot<'_>> {
        self.slot_at(object.index()).filter(|slot| slot.matches(object) && !slot.is_dead())
    }
}
