//! Untyped borrows of a value. Each keeps its realm locked and alive until it ends.

use std::any::TypeId;
use std::panic::Location;
use std::ptr::NonNull;

use super::chunk::Chunk;
use super::lock::{end_borrow, with_entered_slot};
use super::open_borrows::Ticket;
use super::slot::{DEAD, EMPTY, Hints, READERS, READERS_FULL, Slot, WRITER};
use crate::class::{Class, CopyPlan, CopyStep, FieldRoute, ObjectInitializer};
use crate::handle::{Obj, Object};
use crate::object::Heap;
use crate::object::heap::Gate;
use crate::reflect::layout::LARGE_VALUE;
use crate::reflect::{Reflect, Type, Value};

/// Holds `CLAIM` in a slot's borrow state.
pub(crate) struct Borrow<const CLAIM: u32> {
    heap: NonNull<Heap>,
    /// Not really `'static`, but valid while the ticket keeps the heap locked and alive.
    chunk: &'static Chunk,
    index: u32,
    ticket: Ticket,
}

/// A shared borrow of a slot that has a value.
pub(crate) type Reader = Borrow<1>;
/// An exclusive borrow of a slot that has a value.
pub(crate) type Writer = Borrow<WRITER>;

impl<const CLAIM: u32> Borrow<CLAIM> {
    /// The states in which this borrow cannot be had.
    pub(super) const BLOCKED_BY: u32 = DEAD | EMPTY | WRITER | if CLAIM == WRITER { READERS } else { READERS_FULL };
    /// The states and gates in which there is more to it than taking it.
    pub(super) const SLOW_STATES: u32 = Self::BLOCKED_BY | if CLAIM == WRITER { Hints::CLEAN.bits() } else { 0 };
    pub(super) const SLOW_GATES: Gate = match CLAIM {
        WRITER => Gate::CONDEMNING.union(Gate::MARKING).union(Gate::WATCHING),
        _ => Gate::CONDEMNING,
    };

    /// The caller has checked that the claim conflicts with no other, and that `slot` is in `heap`.
    #[inline(always)]
    pub(super) fn claim(heap: &Heap, slot: Slot<'_>, ticket: Ticket) -> Self {
        slot.state().claim(CLAIM);
        // SAFETY: only the lifetime changes. Chunks are never freed, and the ticket keeps this
        // thread's right to touch this one until `drop`.
        let chunk = unsafe { &*std::ptr::from_ref(slot.chunk()) };
        Self { heap: heap.into(), chunk, index: slot.index(), ticket }
    }

    /// Borrows a live object of `heap`, unless another borrow is in the way.
    #[inline]
    pub(in crate::object) fn new(heap: &Heap, object: Obj<Object>, at: &'static Location<'static>) -> Option<Self> {
        let slot =
            heap.slot_at(object.index()).filter(|slot| slot.matches(object) && !slot.has_any(Self::BLOCKED_BY))?;
        Some(Self::claim(heap, slot, heap.borrows.open(slot.index(), at)))
    }

    /// Borrows if nothing at all is unusual. It makes no call, so it is cheap to inline.
    #[inline(always)]
    pub fn quickly(heap: &Heap, object: Obj<Object>, at: &'static Location<'static>) -> Option<Self> {
        Self::claim_quickly(heap, heap.slot_at(object.index())?, object, at)
    }

    /// The same, in the realm that this thread has entered.
    #[inline(always)]
    pub(in crate::object) fn quickly_if_entered(object: Obj<Object>, at: &'static Location<'static>) -> Option<Self> {
        with_entered_slot(object.index(), |heap, slot| Self::claim_quickly(heap, slot, object, at))
    }

    #[inline(always)]
    fn claim_quickly(heap: &Heap, slot: Slot<'_>, object: Obj<Object>, at: &'static Location<'static>) -> Option<Self> {
        if !slot.matches(object) || slot.has_any(Self::SLOW_STATES) || heap.gate_has(Self::SLOW_GATES) {
            return None;
        }
        Some(Self::claim(heap, slot, heap.borrows.open_inline(slot.index(), at)?))
    }

    /// Ends the claim and leaves the ticket open, unless the end of this borrow has more to do.
    #[inline(always)]
    pub(super) fn end_keeping_ticket(self, heap: &Heap) -> Result<(), Self> {
        let bits = &self.slot().state().bits;
        if bits.get() & Hints::DOOMED.bits() != 0 || heap.gate_has(Gate::DEFERRED) {
            return Err(self);
        }
        bits.update(|bits| bits - CLAIM);
        std::mem::forget(self);
        Ok(())
    }

    #[inline]
    pub fn slot(&self) -> Slot<'_> {
        Slot::new(self.chunk, self.index)
    }

    #[inline]
    pub(super) fn address(&self) -> NonNull<u8> {
        // SAFETY: a borrowed slot is in use, so its chunk has a slab, and it lies within that.
        unsafe { NonNull::new_unchecked(self.slot().address()) }
    }

    #[inline]
    pub(super) fn whole(&self) -> NonNull<dyn Value> {
        NonNull::new((self.slot().class().memory.as_value)(self.slot().address())).expect("only a vtable is added")
    }

    /// All properties, as one struct.
    #[inline]
    pub fn value(&self) -> &dyn Value {
        // SAFETY: there is a value of the slot's class, and no writer but, possibly, this borrow.
        unsafe { self.whole().as_ref() }
    }

    #[inline(always)]
    fn along(&self, route: &FieldRoute) -> Option<*mut u8> {
        let offset = route.offset_in(self.slot().class())?;
        Some(self.slot().address().wrapping_add(offset))
    }

    /// The value at the end of `route`, if it is a `V` and the object's class has that route.
    #[inline(always)]
    pub fn follow_as<V: 'static>(&self, route: &FieldRoute) -> Option<&V> {
        let address = self.along(route).filter(|_| route.ty().id() == TypeId::of::<V>())?;
        // SAFETY: a route leads to a value of its type inside this object, which is borrowed.
        Some(unsafe { &*address.cast() })
    }

    /// The value at the end of `route`, if the object's class has that route.
    #[inline]
    pub fn follow(&self, route: &FieldRoute) -> Option<&dyn Value> {
        // SAFETY: a route leads to a value of its type inside this object, which is borrowed.
        self.along(route).map(|address| unsafe { &*route.ty().as_value(address) })
    }
}

impl<const CLAIM: u32> Drop for Borrow<CLAIM> {
    #[inline(always)]
    fn drop(&mut self) {
        let bits = &self.slot().state().bits;
        let rest = bits.get() - CLAIM;
        bits.set(rest);
        // SAFETY: the ticket keeps the heap locked and alive.
        let heap = unsafe { self.heap.as_ref() };
        let is_plain =
            rest & Hints::DOOMED.bits() == 0 && !heap.gate_has(Gate::DEFERRED) && heap.lock.is_held_by_a_call();
        if !(is_plain && heap.borrows.close_inline(self.ticket)) {
            // SAFETY: the ticket is still open, and `heap` is not used again.
            unsafe { end_borrow(self.heap, self.index, self.ticket) }
        }
    }
}

#[cfg(feature = "package")]
pub(crate) struct Fields<'a> {
    class: &'static Class,
    start: NonNull<u8>,
    _borrow: &'a Reader,
}

#[cfg(feature = "package")]
impl Fields<'_> {
    #[inline(always)]
    pub fn get<V: Copy + 'static>(&self, route: &FieldRoute) -> Option<V> {
        if route.ty().id() != TypeId::of::<V>() {
            return None;
        }
        let offset = route.offset_in_own(self.class)?;
        // SAFETY: a route leads to a value of its type inside this object, which is borrowed.
        Some(unsafe { self.start.add(offset).cast().read() })
    }
}

impl Reader {
    /// Like `follow_as`, for many routes that were made for just the object's class.
    #[inline(always)]
    #[cfg(feature = "package")]
    pub fn fields(&self) -> Fields<'_> {
        Fields { class: self.slot().class(), start: self.address(), _borrow: self }
    }

    /// A copy of the `V` at the end of the route that `route_in` gives for the object's class, if `V` is plain and
    /// nothing is unusual. No code of users' runs, so it needs no borrow.
    #[inline(always)]
    pub fn copy_out<V: Reflect>(
        object: Obj<Object>,
        route_in: impl FnOnce(&'static Class) -> Option<FieldRoute>,
    ) -> Option<V> {
        if const { !Type::of::<V>().is_plain() || size_of::<V>() > LARGE_VALUE } {
            return None;
        }
        with_entered_slot(object.index(), |heap, slot| {
            let class = slot.chunk().links()?.class;
            let offset = route_in(class).filter(|route| route.ty().id() == TypeId::of::<V>())?.offset_in(class)?;
            let is_usual = slot.matches(object) && !slot.has_any(Self::SLOW_STATES) && !heap.gate_has(Self::SLOW_GATES);
            // SAFETY: the slot has a value and no writer. Its class has a `V` at that offset, and a plain `V` is `Copy`.
            (is_usual && slot.class() == class).then(|| unsafe { slot.address().add(offset).cast::<V>().read() })
        })
    }
}

impl Writer {
    /// Ends this borrow and begins one of `object` on the same ticket, if neither has more to it.
    #[inline(always)]
    #[cfg(feature = "frame")]
    pub(super) fn move_to(&mut self, object: Obj<Object>) -> Option<()> {
        // SAFETY: the ticket keeps the heap locked and alive, and with it its right to its chunks.
        let heap: &'static Heap = unsafe { self.heap.as_ref() };
        let is_near = (self.index ^ object.index()) < super::CHUNK_SLOTS as u32;
        let chunk = if is_near { self.chunk } else { heap.chunk(object.index())? };
        let (old, new) = (Slot::new(self.chunk, self.index), Slot::new(chunk, object.index()));
        let has_more = old.hints(Hints::DOOMED) || heap.gate_has(Self::SLOW_GATES.union(Gate::DEFERRED));
        if has_more || !new.matches(object) || new.has_any(Self::SLOW_STATES) {
            return None;
        }
        heap.borrows.index_of(self.ticket)?.set(new.index());
        old.state().bits.update(|bits| bits - WRITER);
        new.state().claim(WRITER);
        (self.chunk, self.index) = (chunk, new.index());
        Some(())
    }

    /// Writes the class's field defaults into a slot that has no value, and keeps it borrowed.
    #[inline(always)]
    pub fn construct(heap: &Heap, slot: Slot<'_>, at: &'static Location<'static>) -> Self {
        let is_ours = heap.chunk(slot.index()).is_some();
        assert!(
            is_ours && slot.is_used() && !slot.has_value() && !slot.is_borrowed(),
            "only an empty slot is constructed"
        );
        let writer = Self::claim(heap, slot, heap.borrows.open(slot.index(), at));
        // SAFETY: the slot is in use, so it has room for its class, and this borrow keeps it so.
        unsafe { (slot.class().memory.construct)(slot.address()) };
        slot.state().bits.update(|bits| bits & !EMPTY);
        writer
    }

    /// All properties, as one struct.
    #[inline]
    pub fn value_mut(&mut self) -> &mut dyn Value {
        // SAFETY: there is a value of the slot's class, and this borrow is the only one.
        unsafe { self.whole().as_mut() }
    }

    /// The value at the end of `route`, if the object's class has that route.
    #[inline]
    pub fn follow_mut(&mut self, route: &FieldRoute) -> Option<&mut dyn Value> {
        // SAFETY: a route leads to a value of its type inside this object, and this borrow is the only one.
        self.along(route).map(|address| unsafe { &mut *route.ty().as_value(address) })
    }

    /// The value at the end of `route`, if it is a `V` and the object's class has that route.
    #[inline(always)]
    #[cfg(feature = "package")]
    pub fn follow_mut_as<V: 'static>(&mut self, route: &FieldRoute) -> Option<&mut V> {
        let address = self.along(route).filter(|_| route.ty().id() == TypeId::of::<V>())?;
        // SAFETY: a route leads to a value of its type inside this object, and this borrow is the only one.
        Some(unsafe { &mut *address.cast() })
    }

    /// Runs the constructors of the class and its ancestors, base first, until one fails.
    pub fn run_constructors(&mut self, init: &mut ObjectInitializer) {
        for hooks in &self.slot().links().hooks {
            if init.failure.is_none() {
                // SAFETY: the value begins with one of the hook's class, and this borrow is the only one.
                unsafe { (hooks.construct)(self.slot().address(), init) }
            }
        }
    }

    /// Copies the properties that `plan` lists from another object of the same class.
    #[inline]
    pub fn copy_from(&mut self, source: &Reader, plan: &CopyPlan) {
        assert!(self.slot().class() == plan.class() && source.slot().class() == plan.class());
        let (to, from) = (self.slot().address(), source.slot().address());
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
