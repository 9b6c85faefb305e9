//! The inner loop of `for_each`: one chunk, and one entry in the list of borrows for all its slots.

use std::ops::Range;
use std::panic::Location;
use std::ptr::NonNull;

use super::Store;
use super::bitmap::Runs;
use super::borrow::Borrow;
use super::open_borrows::BorrowId;
use super::slot::WRITER;
use super::{Chunk, Hints};
use crate::class::ObjectType;
use crate::error::Result;
use crate::handle::Obj;

/// One loop over objects: when it began, and where it was called.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub serial: u64,
    pub at: &'static Location<'static>,
}

/// Keeps a chunk's class and slab as they are.
struct Inside<'h>(&'h Chunk);

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        self.0.visitors.update(|visitors| visitors - 1);
    }
}

impl Store {
    /// Borrows each visible object of a chunk in turn, if its class is a `T`.
    #[inline]
    pub(crate) fn visit<T: ObjectType + ?Sized>(
        &self,
        chunk: u32,
        visit: Visit,
        mut f: impl FnMut(Obj<T>, &T) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the value is borrowed for the length of the call.
        self.visit_claiming::<1, T>(chunk, visit, |object, value| f(object, unsafe { value.as_ref() }))
    }

    /// Like `visit`, with mutable borrows.
    #[inline]
    pub(crate) fn visit_mut<T: ObjectType + ?Sized>(
        &self,
        chunk: u32,
        visit: Visit,
        mut f: impl FnMut(Obj<T>, &mut T) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the value is borrowed exclusively for the length of the call.
        self.visit_claiming::<WRITER, T>(chunk, visit, |object, mut value| f(object, unsafe { value.as_mut() }))
    }

    /// Borrows the objects of a list mutably, one after another, and passes over any that cannot be borrowed.
    /// `entry` may be asked twice for a position, and gives the object there, if any, with an argument for `f`.
    #[inline(never)]
    #[cfg(feature = "frame")]
    pub(crate) fn visit_list<T: ObjectType + ?Sized, A>(
        &self,
        length: usize,
        at: &'static Location<'static>,
        entry: impl Fn(usize) -> Option<(Obj<T>, A)>,
        mut f: impl FnMut(&mut T, A),
    ) {
        let mut position = 0;
        while position < length {
            let first = entry(position)
                .and_then(|(object, argument)| Some((super::Writer::within(self, object.erase(), at).ok()?, argument)));
            position += 1;
            let Some((mut writer, mut argument)) = first else { continue };
            let mut value = T::project(writer.address(), || writer.slot().class());
            loop {
                // SAFETY: the handle matched, so the object is a `T`, and it is borrowed exclusively.
                f(unsafe { value.as_mut() }, argument);
                let Some((object, next)) = (position < length).then(|| entry(position)).flatten() else { break };
                let chunk = std::ptr::from_ref(writer.slot().chunk());
                if writer.move_to(object.erase()).is_none() {
                    break;
                }
                // The same chunk has the same class and slab, so only the address differs.
                value = match std::ptr::eq(chunk, writer.slot().chunk()) {
                    true => value.with_addr(writer.address().addr()),
                    false => T::project(writer.address(), || writer.slot().class()),
                };
                (position, argument) = (position + 1, next);
            }
        }
    }

    /// On its own, the loop has all the registers.
    #[inline(never)]
    fn visit_claiming<const CLAIM: u32, T: ObjectType + ?Sized>(
        &self,
        first_index: u32,
        visit: Visit,
        mut f: impl FnMut(Obj<T>, NonNull<T>) -> Result<()>,
    ) -> Result<()> {
        let Some(chunk) = self.chunk(first_index) else { return Ok(()) };
        let Some(class) = chunk.links().map(|links| links.class).filter(|&class| T::includes(class)) else {
            return Ok(());
        };
        chunk.visitors.update(|visitors| visitors + 1);
        let _inside = Inside(chunk);
        let unusual = Borrow::<CLAIM>::SLOW_STATES | (Hints::HIDDEN | Hints::CONSTRUCTING | Hints::NEWBORN).bits();
        let (slab, stride, first_index) = (chunk.address(0), class.size(), chunk.first_index());

        let (mut runs, mut run, mut is_prepared) = (Runs::new(chunk.used()), 0..0, false);
        let mut has_more =
            |run: &mut Range<usize>| run.start < run.end || runs.next().map(|next| *run = next).is_some();
        // Each turn is one stretch of objects that share a id. No other code runs between two of them.
        while has_more(&mut run) {
            let id = self.borrows.open(first_index + run.start as u32, visit.at);
            let entry = self.borrows.index_of(id);
            loop {
                let slot = super::Slot::new(chunk, first_index + run.start as u32);
                if (slot.has_any(unusual) || self.gate_has(Borrow::<CLAIM>::SLOW_GATES)) && !is_prepared {
                    is_prepared = self.interrupt_run::<CLAIM>(id, slot, visit)?;
                    run.start += usize::from(!is_prepared);
                    break;
                }
                is_prepared = false;
                entry.inspect(|entry| entry.set(slot.index()));
                // SAFETY: the slot is alive, in a chunk whose class is a `T` and whose slab holds it.
                let (object, address) =
                    unsafe { (slot.handle().assume(), NonNull::new_unchecked(slab.add(run.start * stride))) };
                let borrow = Borrow::<CLAIM>::claim(self, slot, id);
                f(object, T::project(address, || class))?;
                run.start += 1;
                if entry.is_none() || !has_more(&mut run) || borrow.end_keeping_id(self).is_err() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Closes the id, and says whether the slot is to be visited. If so, it can be borrowed.
    #[cold]
    fn interrupt_run<const CLAIM: u32>(&self, id: BorrowId, slot: super::Slot<'_>, visit: Visit) -> Result<bool> {
        self.borrows.close(id);
        let is_visited = self.host().prepare_visit(slot, visit, CLAIM == WRITER)?;
        if is_visited && slot.has_any(Borrow::<CLAIM>::BLOCKED_BY) {
            return Err(self.host().borrow_conflict(slot));
        }
        Ok(is_visited)
    }
}
