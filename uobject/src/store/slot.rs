//! One slot's state machine, and what may be done to its value without a guard.

use std::cell::Cell;
use std::num::NonZeroU32;

use super::Store;
use super::chunk::{CHUNK_SLOTS, Chunk};
use super::memory::{copy_bytes, prefetch};
use super::record::Record;
use crate::class::{Class, Links};
use crate::handle::{Obj, Object};
use crate::reflect::{Tracer, Value};

/// The number of shared borrows. None is added once the top bit of the count is set.
pub(super) const READERS: u32 = (1 << 20) - 1;
pub(super) const READERS_FULL: u32 = 1 << 19;
/// A writer has stepped aside. Others may borrow the value, but nothing may drop or move it.
pub(super) const LENT: u32 = 1 << 20;
pub(super) const WRITER: u32 = 1 << 21;
/// No handle leads here: the slot is free, or its object is buried or destroyed.
pub(super) const DEAD: u32 = 1 << 22;
/// The memory holds no value.
pub(super) const EMPTY: u32 = 1 << 23;

bitflags::bitflags! {
    /// Bits that share a word with the borrow state, so that one test sends a fast path to a slow
    /// one. Memory safety does not depend on them.
    #[derive(Clone, Copy)]
    pub(crate) struct Hints: u32 {
        /// Its value was seen to hold no handle to itself, and has not been mutably borrowed since.
        const SELFLESS = 1 << 24;
        /// Someone must hear of its next mutable borrow.
        const ARMED = 1 << 25;
        const CONSTRUCTING = 1 << 26;
        /// Work waits for its borrow to end, as when it was destroyed meanwhile.
        const AWAITED = 1 << 27;
        /// A class default object, or inside one.
        const HIDDEN = 1 << 28;
        /// Some side table has an entry for it.
        const EXTRAS = 1 << 29;
        /// On the collector's list of objects to scan again.
        const TOUCHED = 1 << 30;
        /// Made while a loop over objects was running.
        const NEWBORN = 1 << 31;
    }
}

pub(super) struct State {
    /// No object has the lowest.
    pub generation: Cell<NonZeroU32>,
    pub bits: Cell<u32>,
}

impl State {
    pub const fn vacant() -> State {
        State { generation: Cell::new(NonZeroU32::MIN), bits: Cell::new(DEAD | EMPTY) }
    }

    #[inline]
    pub fn is_borrowed(&self) -> bool {
        self.bits.get() & (READERS | WRITER | LENT) != 0
    }

    #[inline]
    pub fn abandon(&self) {
        self.bits.set(DEAD | EMPTY);
    }

    #[inline(always)]
    pub fn claim(&self, claim: u32) {
        let outdated = if claim == WRITER { Hints::SELFLESS.bits() } else { 0 };
        self.bits.update(|bits| (bits + claim) & !outdated);
    }
}

/// A slot of a store whose lock is held for `'h`. It is two words, so it travels in registers.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'h> {
    chunk: &'h Chunk,
    /// Its low bits are the offset in the chunk, and the others are the chunk's.
    index: u32,
}

impl<'h> Slot<'h> {
    #[inline]
    pub(super) fn new(chunk: &'h Chunk, index: u32) -> Self {
        debug_assert_eq!(index - index % CHUNK_SLOTS as u32, chunk.first_index());
        Self { chunk, index }
    }

    #[inline]
    fn offset(self) -> usize {
        self.index as usize % CHUNK_SLOTS
    }

    #[inline]
    pub(super) fn state(self) -> &'h State {
        &self.chunk.slots.states[self.offset()]
    }

    #[inline]
    pub(super) fn has_any(self, bits: u32) -> bool {
        self.state().bits.get() & bits != 0
    }

    #[inline]
    pub(super) fn address(self) -> *mut u8 {
        self.chunk.address(self.offset())
    }

    #[inline]
    pub fn chunk(self) -> &'h Chunk {
        self.chunk
    }

    #[inline(always)]
    pub fn store(self) -> &'h Store {
        // SAFETY: a slot comes from the store that owns its chunk, which set this and is locked for `'h`.
        unsafe { self.chunk.store.get().unwrap_unchecked().as_ref() }
    }

    #[inline(always)]
    pub fn is_alive(self) -> bool {
        self.store().shows_alive(self)
    }

    #[inline]
    pub fn record(self) -> &'h Record {
        &self.chunk.slots.records[self.offset()]
    }

    #[inline]
    pub fn index(self) -> u32 {
        self.index
    }

    #[inline]
    pub fn handle(self) -> Obj<Object> {
        Obj::from_parts(self.index(), self.state().generation.get())
    }

    /// Whether `handle`, which has this slot's index, was made for its latest object.
    #[inline]
    pub fn matches(self, handle: Obj<Object>) -> bool {
        self.state().generation.get() == handle.generation()
    }

    /// Whether `object`, which was in this slot before users' code ran, is still alive.
    #[inline(always)]
    pub fn still_has(self, object: Obj<Object>) -> bool {
        self.matches(object) && self.is_alive()
    }

    /// The class of a slot that is in use.
    #[inline]
    pub fn links(self) -> &'static Links {
        self.chunk.links().expect("a slot in use has a class")
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        self.links().class
    }

    #[inline]
    pub fn is_used(self) -> bool {
        self.chunk.used.get(self.index)
    }

    /// The same, but quicker for a live object: a slot that is not in use is always dead.
    #[inline(always)]
    pub(super) fn is_occupied(self) -> bool {
        !self.is_dead() || self.is_used()
    }

    #[inline]
    pub fn is_dead(self) -> bool {
        self.has_any(DEAD)
    }

    #[inline]
    pub fn is_borrowed(self) -> bool {
        self.state().is_borrowed()
    }

    /// Whether a borrow keeps a writer off, which one that is lent does not.
    #[inline]
    pub fn is_claimed(self) -> bool {
        self.has_any(READERS | WRITER)
    }

    #[inline]
    pub fn is_borrowed_mutably(self) -> bool {
        self.has_any(WRITER)
    }

    #[inline]
    pub fn has_value(self) -> bool {
        !self.has_any(EMPTY)
    }

    /// Whether it has a value that is not mutably borrowed.
    #[inline]
    pub fn is_readable(self) -> bool {
        !self.has_any(EMPTY | WRITER)
    }

    #[inline]
    pub fn is_marked(self) -> bool {
        self.chunk.marks.get(self.index)
    }

    #[inline]
    pub fn mark(self) {
        self.chunk.marks.set(self.index);
    }

    #[inline]
    pub fn hints(self, any_of: Hints) -> bool {
        self.has_any(any_of.bits())
    }

    #[inline]
    pub fn set_hint(self, hint: Hints, on: bool) {
        if hint.contains(Hints::EXTRAS) {
            self.will_reshape();
        }
        let hint = hint.bits() & Hints::all().bits();
        if on { self.add_bits(hint) } else { self.state().bits.update(|bits| bits & !hint) }
    }

    #[inline(always)]
    pub(super) fn add_bits(self, added: u32) {
        self.state().bits.update(|bits| bits | added);
        self.chunk.note_bits(added);
    }

    #[inline]
    pub(super) fn abandon(self) {
        self.state().abandon();
    }

    /// Makes every handle to the object read as dead.
    #[inline]
    pub fn kill(self) {
        self.add_bits(DEAD);
    }

    /// Undoes `kill`. An object that is still being built has no value yet, and `EMPTY` keeps borrows off it.
    pub fn revive(self) {
        if self.is_used() {
            self.state().bits.update(|bits| bits & !DEAD);
        }
    }

    /// Frees the slot. A value that is still there is forgotten.
    #[inline]
    pub fn free(self) {
        assert!(self.is_used() && !self.is_borrowed(), "only a slot in use and not borrowed can be freed");
        self.abandon();
        self.chunk.used.unset(self.index);
        self.chunk.free.set(self.index);
    }

    /// Runs `f` on the value's address with `claim` added to the borrow state, unless `blocked_by`
    /// is in the way. The `&Store` that this slot came from keeps the lock meanwhile.
    #[inline(always)]
    pub(super) fn claimed<R>(self, claim: u32, blocked_by: u32, f: impl FnOnce(*mut u8) -> R) -> Option<R> {
        struct Release<'h>(&'h State, u32);
        impl Drop for Release<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.bits.update(|bits| bits - self.1);
            }
        }
        self.chunk.settle();
        if self.has_any(blocked_by | EMPTY) {
            return None;
        }
        self.state().claim(claim);
        self.chunk.note_bits(claim);
        let _release = Release(self.state(), claim);
        Some(f(self.address()))
    }

    /// Like `claimed`, for an `f` that runs the code of values. What waits for the end of all borrows waits for this too.
    #[inline(always)]
    pub(super) fn borrowed_unlisted<R>(self, claim: u32, blocked_by: u32, f: impl FnOnce(*mut u8) -> R) -> Option<R> {
        struct End<'h> {
            slot: Slot<'h>,
            was_awaited: bool,
        }
        impl Drop for End<'_> {
            #[inline]
            fn drop(&mut self) {
                let store = self.slot.store();
                store.borrows.unlisted.update(|count| count - 1);
                if !self.was_awaited && self.slot.hints(Hints::AWAITED) {
                    store.host().unlisted_borrow_ended(self.slot);
                }
            }
        }
        self.store().borrows.unlisted.update(|count| count + 1);
        let _end = End { slot: self, was_awaited: self.hints(Hints::AWAITED) };
        self.claimed(claim, blocked_by, f)
    }

    #[inline(always)]
    fn exclusively<R>(self, f: impl FnOnce(*mut u8) -> R) -> Option<R> {
        self.claimed(WRITER, READERS | WRITER | LENT, f)
    }

    /// Drops the value, unless there is none or it is borrowed. It counts as gone even if `Drop` panics.
    #[inline]
    pub fn drop_value(self) {
        self.exclusively(|address| {
            self.add_bits(EMPTY);
            if let Some(destruct) = self.class().memory.destruct {
                // SAFETY: the value was there and not borrowed, and `EMPTY` keeps all others off it.
                unsafe { destruct(address) }
            }
        });
    }

    /// Runs the `begin_destroy` hook of the class at `position` in the list of hooks.
    #[inline(always)]
    pub fn begin_destroy(self, position: usize) {
        self.will_overwrite();
        // SAFETY: the hook is of the slot's class or an ancestor, and the claim is exclusive.
        self.exclusively(|address| unsafe { (self.links().hooks[position].begin_destroy)(address) });
    }

    #[inline(always)]
    pub fn is_ready_for_finish_destroy(self) -> bool {
        self.will_overwrite();
        // SAFETY: the hooks are of the slot's class and its ancestors, and the claim is exclusive.
        let ask = |address| self.links().hooks.iter().all(|hooks| unsafe { (hooks.is_ready)(address) });
        self.exclusively(ask).unwrap_or(true)
    }

    /// Gathers the handles in the properties of `reference_link`, unless the value cannot be borrowed. Says
    /// whether it found all.
    #[inline]
    pub fn trace(self, tracer: &mut Tracer) -> bool {
        let fields = &self.links().reference_link;
        if fields.is_empty() {
            return self.has_value();
        }
        self.claimed(1, WRITER | READERS_FULL, |address| {
            for field in fields {
                // SAFETY: the class vouches for the field's type and offset, and the claim keeps writers off.
                unsafe { (field.ty().trace)(address.add(field.offset), tracer) }
            }
        })
        .is_some()
    }

    /// Reads all properties, also of a buried object, unless the value is mutably borrowed.
    pub fn peek<R>(self, read: impl FnOnce(&dyn Value) -> R) -> Option<R> {
        // SAFETY: there is a value of the slot's class, and the claim keeps writers off.
        let read = |address| read(unsafe { &*(self.class().memory.as_value)(address) });
        self.borrowed_unlisted(1, WRITER | READERS_FULL, read)
    }

    /// Changes the properties, also of a buried object, unless the value is borrowed. Nobody hears of it.
    pub fn poke<R>(self, write: impl FnOnce(&mut dyn Value) -> R) -> Option<R> {
        self.will_overwrite();
        // SAFETY: there is a value of the slot's class, and the claim is exclusive.
        let write = |address| write(unsafe { &mut *(self.class().memory.as_value)(address) });
        self.borrowed_unlisted(WRITER, READERS | WRITER | LENT, write)
    }

    /// Whether it has a value that nobody is writing, of the class of `chunk`, and that class is plain. A sweep may be
    /// writing without a record.
    #[inline(always)]
    pub(super) fn is_plain_value_for(self, chunk: &Chunk) -> bool {
        let is_alike = |links: &Links| chunk.links().is_some_and(|theirs| std::ptr::eq(links, theirs));
        !self.chunk.is_swept()
            && self.is_readable()
            && self.chunk.links().is_some_and(|links| links.is_plain && is_alike(links))
    }

    /// Gives an empty slot a copy of the value of `source`, whose class is the same and plain. No code of users' runs.
    #[inline(always)]
    pub fn copy_plain_value(self, source: Slot<'h>) {
        source.chunk.settle();
        let is_vacant = || self.state().bits.get() & (DEAD | EMPTY | WRITER | READERS) == EMPTY;
        assert!(
            source.is_plain_value_for(self.chunk) && is_vacant(),
            "only a plain value is copied, into an empty slot"
        );
        // SAFETY: both slots are in use, so each has its own memory of the class's size. Nothing else
        // writes the one or reaches the other, and all the fields of a plain class are `Copy`.
        unsafe { copy_bytes(source.address(), self.address(), self.chunk.stride()) };
        self.state().bits.update(|bits| bits & !EMPTY);
    }

    /// Exchanges the values, or the lack of one, of two slots of one class. Says whether it could.
    pub fn swap_values(self, other: Slot<'h>) -> bool {
        [self, other].into_iter().for_each(Slot::will_overwrite);
        self.store().settle();
        let usable = |slot: Slot<'_>| slot.is_used() && !slot.is_borrowed();
        if !(usable(self) && usable(other) && self.index() != other.index() && self.class() == other.class()) {
            return false;
        }
        let (mine, theirs) = (self.address(), other.address());
        // SAFETY: two slots in use have separate memory of their class's size, and no borrows. The
        // copy is untyped, and a Rust value may move.
        unsafe {
            std::ptr::swap_nonoverlapping(mine.cast::<std::mem::MaybeUninit<u8>>(), theirs.cast(), self.class().size())
        };
        let differs = (self.state().bits.get() ^ other.state().bits.get()) & EMPTY;
        for slot in [self, other] {
            slot.state().bits.update(|bits| (bits ^ differs) & !Hints::SELFLESS.bits());
            slot.chunk.note_bits(differs);
        }
        true
    }

    /// Starts loading what the collector is about to read.
    #[inline]
    pub fn prefetch(self) {
        prefetch(std::ptr::from_ref(self.state()).cast());
        if let Some(span) = self.chunk.links().and_then(|links| links.reference_span) {
            span.into_iter().for_each(|offset| prefetch(self.address().wrapping_add(offset)));
        }
        if self.chunk.common_outer.get() == super::NO_INDEX {
            prefetch(std::ptr::from_ref(self.record()).cast());
        }
    }
}

impl PartialEq for Slot<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

#[cfg(test)]
impl Slot<'_> {
    pub fn skip_to_generation(self, generation: u32) {
        assert!(!self.is_used() && generation >= self.state().generation.get().get());
        self.state().generation.set(generation.try_into().unwrap());
    }
}
