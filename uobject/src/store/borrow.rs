//! Untyped borrows of a value. Each keeps its realm locked and alive until it ends.

use std::any::TypeId;
use std::panic::Location;
use std::ptr::NonNull;

use super::Gate;
use super::Host;
use super::Store;
use super::chunk::{Chunk, chunk_owned_by};
use super::lock::{end_borrow, with_entered_slot, with_host};
use super::seat::{BorrowId, Seat};
use super::slot::{DEAD, EMPTY, Hints, READERS, READERS_FULL, Slot, WRITER};
use super::thread::thread;
use crate::class::{Class, CopyPlan, CopyStep, FieldRoute, ObjectInitializer};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::reflect::layout::LARGE_VALUE;
use crate::reflect::{Reflect, Type, Value};

/// Where in the program something was asked for.
pub(crate) type Site = &'static Location<'static>;

/// Holds `CLAIM` in a slot's borrow state.
pub(crate) struct Borrow<const CLAIM: u32> {
    seat: NonNull<Seat>,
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
        WRITER => Gate::CONDEMNING.union(Gate::MARKING).union(Gate::RECORDING).union(Gate::REWINDABLE),
        _ => Gate::CONDEMNING,
    };

    /// The caller has checked that the claim conflicts with no other, and that `id` is open in `seat`.
    #[inline(always)]
    fn claim(seat: &Seat, slot: Slot<'_>, id: BorrowId) -> Self {
        slot.state().claim(CLAIM);
        // SAFETY: only the lifetime changes. Chunks are never freed, and the id keeps this
        // thread's right to touch this one until `drop`.
        let chunk = unsafe { &*std::ptr::from_ref(slot.chunk()) };
        Self { seat: seat.into(), chunk, index: slot.index(), id }
    }

    /// Borrows a live object of `store`, unless another borrow is in the way.
    #[inline]
    pub(crate) fn new(store: &Store, object: Obj<Object>, at: Site) -> Option<Self> {
        let slot =
            store.slot_at(object.index()).filter(|slot| slot.matches(object) && !slot.has_any(Self::BLOCKED_BY))?;
        let seat = store.borrows.seat();
        Some(Self::claim(seat, slot, seat.open(slot.index(), at)))
    }

    /// Borrows if nothing at all is unusual. It makes no call, so it is cheap to inline.
    #[inline(always)]
    pub fn quickly(store: &Store, object: Obj<Object>, at: Site) -> Option<Self> {
        let slot = store.slot_at(object.index()).filter(|&slot| Self::is_usual(store, slot, object))?;
        let seat = store.borrows.seat();
        Some(Self::claim(seat, slot, seat.open_inline(slot.index(), at)?))
    }

    /// Like `quickly`, in the current realm. Taking an entry of the thread's seat is all the locking that it needs.
    #[inline(always)]
    fn from_seat(object: Obj<Object>, at: Site) -> Option<Self> {
        // SAFETY: a thread's seat outlives its time there.
        let seat = unsafe { &*thread().seat.get() };
        let (id, store) = seat.take_entry()?;
        // SAFETY: the store is null, or the entry keeps it locked. No chunk is owned by null.
        if let Some(chunk) = unsafe { chunk_owned_by(store, object.index()) }
            && let slot = Slot::new(chunk, object.index())
            && Self::is_usual(slot.store(), slot, object)
        {
            seat.fill(id, slot.index(), at);
            return Some(Self::claim(seat, slot, id));
        }
        std::hint::cold_path();
        seat.give_back(id);
        None
    }

    /// Borrows an object of the current realm.
    #[inline(always)]
    pub fn of<H: Host + std::ops::Deref<Target = Store>>(object: Obj<Object>, at: Site) -> Result<Self> {
        #[cold]
        #[inline(never)]
        fn slowly<const CLAIM: u32, H: Host + std::ops::Deref<Target = Store>>(
            object: Obj<Object>,
            at: Site,
        ) -> Result<Borrow<CLAIM>> {
            with_host(|host: &H| Borrow::within(host, object, at))
        }
        match Self::from_seat(object, at) {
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
    fn is_usual(store: &Store, slot: Slot<'_>, object: Obj<Object>) -> bool {
        slot.matches(object) && !slot.has_any(Self::SLOW_STATES) && !store.gate_has(Self::SLOW_GATES)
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
        // SAFETY: this borrow has made that claim and holds that id, and is not used again.
        unsafe { end_claim(self.seat, self.slot(), CLAIM, self.id) }
    }
}

/// Whether no work waits for a borrow of this slot to end.
#[inline(always)]
pub(super) fn has_plain_end(slot: Slot<'_>) -> bool {
    !slot.hints(Hints::AWAITED) && !slot.store().gate_has(Gate::DEFERRED)
}

/// # Safety
/// The claim must be in the slot's state and the id open in the seat, and each must be ended only once.
#[inline(always)]
pub(super) unsafe fn end_claim(seat: NonNull<Seat>, slot: Slot<'_>, claim: u32, id: BorrowId) {
    let is_plain = has_plain_end(slot);
    slot.state().bits.update(|bits| bits - claim);
    // SAFETY: the id keeps the seat and its store locked and alive.
    if !(is_plain && unsafe { seat.as_ref() }.close_latest(id)) {
        std::hint::cold_path();
        // SAFETY: the id is still open, and the store is not used again.
        unsafe { end_borrow(slot.store().into(), slot.index(), id) }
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
            let is_usual = Self::is_usual(store, slot, object);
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
        let (store, seat): (&'static Store, _) =
            unsafe { (&*std::ptr::from_ref(self.slot().store()), self.seat.as_ref()) };
        let is_near = (self.index ^ object.index()) < super::CHUNK_SLOTS as u32;
        let chunk = if is_near { self.chunk } else { store.chunk(object.index())? };
        let (old, new) = (Slot::new(self.chunk, self.index), Slot::new(chunk, object.index()));
        let has_more = old.hints(Hints::AWAITED) || store.gate_has(Self::SLOW_GATES.union(Gate::DEFERRED));
        if has_more || !new.matches(object) || new.has_any(Self::SLOW_STATES) {
            return None;
        }
        seat.index_of(self.id)?.set(new.index());
        old.state().bits.update(|bits| bits - WRITER);
        new.state().claim(WRITER);
        (self.chunk, self.index) = (chunk, new.index());
        Some(())
    }

    /// Writes the class's field defaults into a slot that has no value, and keeps it borrowed.
    #[inline(always)]
    pub fn construct(slot: Slot<'_>, at: Site) -> Self {
        assert!(slot.is_occupied() && !slot.has_value() && !slot.is_borrowed(), "only an empty slot is constructed");
        let seat = slot.store().borrows.seat();
        let writer = Self::claim(seat, slot, seat.open(slot.index(), at));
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
    #[inline(always)]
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
