//! Untyped borrows of a value. Each keeps its realm locked and alive until it ends.

use std::any::TypeId;
use std::panic::Location;
use std::ptr::NonNull;

use super::Gate;
use super::Host;
use super::Store;
use super::chunk::Chunk;
use super::lock::{end_borrow, with_entered_slot, with_host};
use super::open_borrows::BorrowId;
use super::slot::{DEAD, EMPTY, Hints, READERS, READERS_FULL, Slot, WRITER};
use crate::class::{Class, CopyPlan, CopyStep, FieldRoute, ObjectInitializer};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::reflect::layout::LARGE_VALUE;
use crate::reflect::{Reflect, Type, Value};

/// Where in the program something was asked for.
pub(crate) type Site = &'static Location<'static>;

/// Holds `CLAIM` in a slot's borrow state.
pub(crate) struct Borrow<const CLAIM: u32> {
    store: NonNull<Store>,
    /// Not really `'static`, but valid while the id keeps the store locked and alive.
    chunk: &'static Chunk,
    index: u32,
    id: BorrowId,
}

/// A shared borrow of a slot that has a value.
pub(crate) type Reader = Borrow<1>;
/// An exclusive borrow of a slot that has a value.
pub(crate) type Writer = Borrow<WRITER>;

impl<const CLAIM: u32> Borrow<CLAIM> {
    /// The states in which this borrow cannot be had.
    pub(super) const BLOCKED_BY: u32 = DEAD | EMPTY | WRITER | if CLAIM == WRITER { READERS } else { READERS_FULL };
    /// The states and gates in which there is more to it than taking it.
    pub(super) const SLOW_STATES: u32 = Self::BLOCKED_BY | if CLAIM == WRITER { Hints::ARMED.bits() } else { 0 };
    pub(super) const SLOW_GATES: Gate = match CLAIM {
        WRITER => Gate::CONDEMNING.union(Gate::MARKING).union(Gate::RECORDING),
        _ => Gate::CONDEMNING,
    };

    /// The caller has checked that the claim conflicts with no other, and that `slot` is in `store`.
    #[inline(always)]
    pub(super) fn claim(store: &Store, slot: Slot<'_>, id: BorrowId) -> Self {
        slot.state().claim(CLAIM);
        // SAFETY: only the lifetime changes. Chunks are never freed, and the id keeps this
        // thread's right to touch this one until `drop`.
        let chunk = unsafe { &*std::ptr::from_ref(slot.chunk()) };
        Self { store: store.into(), chunk, index: slot.index(), id }
    }

    /// Borrows a live object of `store`, unless another borrow is in the way.
    #[inline]
    pub(crate) fn new(store: &Store, object: Obj<Object>, at: Site) -> Option<Self> {
        let slot =
            store.slot_at(object.index()).filter(|slot| slot.matches(object) && !slot.has_any(Self::BLOCKED_BY))?;
        Some(Self::claim(store, slot, store.borrows.open(slot.index(), at)))
    }

    /// Borrows if nothing at all is unusual. It makes no call, so it is cheap to inline.
    #[inline(always)]
    pub fn quickly(store: &Store, object: Obj<Object>, at: Site) -> Option<Self> {
        Self::claim_quickly(store, store.slot_at(object.index())?, object, at)
    }

    /// Borrows an object of the current realm.
    #[inline(always)]
    pub fn of<H: Host + std::ops::Deref<Target = Store>>(object: Obj<Object>, at: Site) -> Result<Self> {
        #[inline(never)]
        fn slowly<const CLAIM: u32, H: Host + std::ops::Deref<Target = Store>>(
            object: Obj<Object>,
            at: Site,
        ) -> Result<Borrow<CLAIM>> {
            with_host(|host: &H| Borrow::within(host, object, at))
        }
        match with_entered_slot(object.index(), |store, slot| Self::claim_quickly(store, slot, object, at)) {
            Some(borrow) => Ok(borrow),
            None => slowly::<CLAIM, H>(object, at),
        }
    }

    /// Borrows an object of `store`, once its host has done what must come first.
    #[inline]
    pub fn within(store: &Store, object: Obj<Object>, at: Site) -> Result<Self> {
        #[inline(never)]
        fn prepared<const CLAIM: u32>(store: &Store, object: Obj<Object>, at: Site) -> Result<Borrow<CLAIM>> {
            store.host().prepare_borrow(object, CLAIM == WRITER)?;
            Borrow::new(store, object, at).ok_or_else(|| store.host().borrow_conflict(store.slot(object.index())))
        }
        Self::quickly(store, object, at).map_or_else(|| prepared(store, object, at), Ok)
    }

    #[inline(always)]
    fn claim_quickly(store: &Store, slot: Slot<'_>, object: Obj<Object>, at: Site) -> Option<Self> {
        if !slot.matches(object) || slot.has_any(Self::SLOW_STATES) || store.gate_has(Self::SLOW_GATES) {
            return None;
        }
        Some(Self::claim(store, slot, store.borrows.open_inline(slot.index(), at)?))
    }

    /// Ends the claim and leaves the id open, unless the end of this borrow has more to do.
    #[inline(always)]
    pub(super) fn end_keeping_id(self, store: &Store) -> Result<(), Self> {
        let bits = &self.slot().state().bits;
        if bits.get() & Hints::AWAITED.bits() != 0 || store.gate_has(Gate::DEFERRED) {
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
        // SAFETY: the id keeps the store locked and alive.
        let store = unsafe { self.store.as_ref() };
        let is_plain =
            rest & Hints::AWAITED.bits() == 0 && !store.gate_has(Gate::DEFERRED) && store.lock.is_held_by_a_call();
        if !(is_plain && store.borrows.close_inline(self.id)) {
            // SAFETY: the id is still open, and `store` is not used again.
            unsafe { end_borrow(self.store, self.index, self.id) }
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
        with_entered_slot(object.index(), |store, slot| {
            let class = slot.chunk().links()?.class;
            let offset = route_in(class).filter(|route| route.ty().id() == TypeId::of::<V>())?.offset_in(class)?;
            let is_usual =
                slot.matches(object) && !slot.has_any(Self::SLOW_STATES) && !store.gate_has(Self::SLOW_GATES);
            // SAFETY: the slot has a value and no writer. Its class has a `V` at that offset, and a plain `V` is `Copy`.
            (is_usual && slot.class() == class).then(|| unsafe { slot.address().add(offset).cast::<V>().read() })
        })
    }
}

impl Writer {
    /// Ends this borrow and begins one of `object` on the same id, if neither has more to it.
    #[inline(always)]
    #[cfg(feature = "frame")]
    pub(super) fn move_to(&mut self, object: Obj<Object>) -> Option<()> {
        // SAFETY: the id keeps the store locked and alive, and with it its right to its chunks.
        let store: &'static Store = unsafe { self.store.as_ref() };
        let is_near = (self.index ^ object.index()) < super::CHUNK_SLOTS as u32;
        let chunk = if is_near { self.chunk } else { store.chunk(object.index())? };
        let (old, new) = (Slot::new(self.chunk, self.index), Slot::new(chunk, object.index()));
        let has_more = old.hints(Hints::AWAITED) || store.gate_has(Self::SLOW_GATES.union(Gate::DEFERRED));
        if has_more || !new.matches(object) || new.has_any(Self::SLOW_STATES) {
            return None;
        }
        store.borrows.index_of(self.id)?.set(new.index());
        old.state().bits.update(|bits| bits - WRITER);
        new.state().claim(WRITER);
        (self.chunk, self.index) = (chunk, new.index());
        Some(())
    }

    /// Writes the class's field defaults into a slot that has no value, and keeps it borrowed.
    #[inline(always)]
    pub fn construct(store: &Store, slot: Slot<'_>, at: Site) -> Self {
        let is_ours = store.chunk(slot.index()).is_some();
        assert!(
            is_ours && slot.is_used() && !slot.has_value() && !slot.is_borrowed(),
            "only an empty slot is constructed"
        );
        let writer = Self::claim(store, slot, store.borrows.open(slot.index(), at));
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
