//! Untyped borrows of a value. Each keeps its realm locked and alive until it ends.

use std::panic::Location;
use std::ptr::NonNull;

use super::lock::borrow_ended;
use super::open_borrows::Ticket;
use super::slot::{DEAD, EMPTY, Hints, READERS, READERS_FULL, Slot, WRITER};
use crate::class::{CopyPlan, CopyStep, FieldRoute, ObjectInitializer};
use crate::object::Heap;
use crate::object::heap::Gate;
use crate::reflect::Value;

/// Holds `CLAIM` in a slot's borrow state.
pub(crate) struct Borrow<const CLAIM: u32> {
    heap: NonNull<Heap>,
    /// Not really `'static`, but valid while the ticket keeps the heap locked and alive.
    slot: Slot<'static>,
    ticket: Ticket,
}

/// A shared borrow of a slot that has a value.
pub(crate) type Reader = Borrow<1>;
/// An exclusive borrow of a slot that has a value.
pub(crate) type Writer = Borrow<WRITER>;

impl<const CLAIM: u32> Borrow<CLAIM> {
    /// The caller has checked that the claim conflicts with no other, and that `slot` is in `heap`.
    #[inline]
    fn open(heap: &Heap, slot: Slot<'_>, at: &'static Location<'static>) -> Self {
        let ticket = heap.borrows.open(slot.index(), at);
        slot.state().bits.update(|bits| bits + CLAIM);
        // SAFETY: only the lifetime changes. Chunks and slots are never freed, and the ticket keeps
        // this thread's right to touch them until `drop`.
        let slot = unsafe { std::mem::transmute::<Slot<'_>, Slot<'static>>(slot) };
        Self { heap: heap.into(), slot, ticket }
    }

    #[inline]
    pub fn slot(&self) -> Slot<'_> {
        self.slot
    }

    #[inline]
    pub(super) fn address(&self) -> NonNull<u8> {
        // SAFETY: a borrowed slot is in use, so its chunk has a slab, and it lies within that.
        unsafe { NonNull::new_unchecked(self.slot.address()) }
    }

    #[inline]
    fn whole(&self) -> *mut dyn Value {
        (self.slot.class().memory.as_value)(self.slot.address())
    }

    /// All properties, as one struct.
    #[inline]
    pub fn value(&self) -> &dyn Value {
        // SAFETY: there is a value of the slot's class, and no writer but, possibly, this borrow.
        unsafe { &*self.whole() }
    }

    #[inline]
    fn along(&self, route: &FieldRoute) -> Option<*mut u8> {
        let offset = route.offset_in(self.slot.class())?;
        Some(self.slot.address().wrapping_add(offset))
    }

    /// The value at the end of `route`, if the object's class has that route.
    #[inline]
    pub fn follow(&self, route: &FieldRoute) -> Option<&dyn Value> {
        // SAFETY: a route leads to a value of its type inside this object, which is borrowed.
        self.along(route).map(|address| unsafe { &*route.ty().as_value(address) })
    }
}

impl<const CLAIM: u32> Drop for Borrow<CLAIM> {
    #[inline]
    fn drop(&mut self) {
        let bits = self.slot.state().bits.get() - CLAIM;
        self.slot.state().bits.set(bits);
        // SAFETY: the ticket has kept the heap locked and alive, and nothing unlocks it before `borrow_ended`.
        let heap = unsafe { self.heap.as_ref() };
        heap.borrows.close(self.ticket);
        if bits & Hints::DOOMED.bits() != 0 || heap.gate_has(Gate::DEFERRED) || !heap.lock.is_held_by_a_call() {
            // SAFETY: the lock is still held, and `heap` is not used again.
            unsafe { borrow_ended(self.heap, self.slot.index()) }
        }
    }
}

/// The slot that each of these is given must come from `heap`. The safe callers are all methods
/// of `Heap` that have just looked it up there.
impl Reader {
    /// Borrows a live object, unless it is mutably borrowed.
    #[inline]
    pub(in crate::object) fn new(heap: &Heap, slot: Slot<'_>, at: &'static Location<'static>) -> Option<Self> {
        debug_assert!(heap.chunk(slot.index()).is_some());
        (!slot.has_any(DEAD | EMPTY | WRITER | READERS_FULL)).then(|| Self::open(heap, slot, at))
    }
}

impl Writer {
    /// Borrows a live object, unless it is borrowed.
    #[inline]
    pub(in crate::object) fn new(heap: &Heap, slot: Slot<'_>, at: &'static Location<'static>) -> Option<Self> {
        debug_assert!(heap.chunk(slot.index()).is_some());
        (!slot.has_any(DEAD | EMPTY | WRITER | READERS)).then(|| Self::open(heap, slot, at))
    }

    /// Writes the class's field defaults into a slot that has no value, and keeps it borrowed.
    #[inline]
    pub(in crate::object) fn construct(heap: &Heap, slot: Slot<'_>, at: &'static Location<'static>) -> Self {
        debug_assert!(heap.chunk(slot.index()).is_some());
        assert!(slot.is_used() && !slot.has_value() && !slot.is_borrowed(), "only an empty slot is constructed");
        let writer = Self::open(heap, slot, at);
        // SAFETY: the slot is in use, so it has room for its class, and this borrow keeps it so.
        unsafe { (slot.class().memory.construct)(slot.address()) };
        slot.state().bits.update(|bits| bits & !EMPTY);
        writer
    }

    /// All properties, as one struct.
    #[inline]
    pub fn value_mut(&mut self) -> &mut dyn Value {
        // SAFETY: there is a value of the slot's class, and this borrow is the only one.
        unsafe { &mut *self.whole() }
    }

    /// The value at the end of `route`, if the object's class has that route.
    #[inline]
    pub fn follow_mut(&mut self, route: &FieldRoute) -> Option<&mut dyn Value> {
        // SAFETY: a route leads to a value of its type inside this object, and this borrow is the only one.
        self.along(route).map(|address| unsafe { &mut *route.ty().as_value(address) })
    }

    /// Runs the constructors of the class and its ancestors, base first, until one fails.
    pub fn run_constructors(&mut self, init: &mut ObjectInitializer) {
        for hooks in &self.slot.links().hooks {
            if init.failure.is_none() {
                // SAFETY: the value begins with one of the hook's class, and this borrow is the only one.
                unsafe { (hooks.construct)(self.slot.address(), init) }
            }
        }
    }

    /// Copies the properties that `plan` lists from another object of the same class.
    #[inline]
    pub fn copy_from(&mut self, source: &Reader, plan: &CopyPlan) {
        assert!(self.slot.class() == plan.class() && source.slot.class() == plan.class());
        let (to, from) = (self.slot.address(), source.slot.address());
        for step in plan.steps() {
            // SAFETY: both values are of the plan's class, whose steps cover only whole properties,
            // and bytes only of `Copy` ones. A reader and a writer never share a slot.
            unsafe {
                match *step {
                    CopyStep::Bytes { offset, length } => {
                        to.add(offset).copy_from_nonoverlapping(from.add(offset), length)
                    }
                    CopyStep::Assign { offset, ty } => {
                        (*ty.as_value(to.add(offset))).raw_assign(&*ty.as_value(from.add(offset)));
                    }
                }
            }
        }
    }
}
