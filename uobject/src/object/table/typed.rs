//! Every place where a handle gets a type, or is trusted to have one.

use std::panic::Location;

use super::{Chunk, Hints, Ref, RefMut, Slot, with_heap};
use crate::class::{Class, HookCall, IsA, ObjectType};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::Heap;

impl Slot<'_> {
    /// The handle of a slot in use, if its object is a `T`.
    #[inline]
    pub fn typed<T: ObjectType + ?Sized>(self) -> Option<Obj<T>> {
        // SAFETY: the class was just checked, and this generation names no other object.
        (self.is_used() && T::includes(self.class())).then(|| unsafe { self.handle().assume() })
    }
}

impl<T: ?Sized> Obj<T> {
    /// The same handle, as one to a parent class.
    #[inline]
    pub fn upcast<Base>(&self) -> Obj<Base>
    where
        T: IsA<Base>,
    {
        // SAFETY: `IsA` promises that every `T` is a `Base`.
        unsafe { self.erase().assume() }
    }
}

impl<T: ObjectType + ?Sized> Obj<T> {
    /// Like [`borrow`](Self::borrow), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm, or the object is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn try_borrow(&self) -> Result<Ref<T>> {
        let at = Location::caller();
        // SAFETY: the handle matched, so the object is the `T` that it was made for.
        with_heap(|heap| heap.read_at(self.erase(), at)).map(|reader| unsafe { Ref::new(reader) })
    }

    /// Like [`borrow_mut`](Self::borrow_mut), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm, or the object is borrowed.
    #[inline]
    #[track_caller]
    pub fn try_borrow_mut(&self) -> Result<RefMut<T>> {
        let at = Location::caller();
        // SAFETY: the handle matched, so the object is the `T` that it was made for.
        with_heap(|heap| heap.write_at(self.erase(), at)).map(|writer| unsafe { RefMut::new(writer) })
    }
}

impl Heap {
    /// Runs one hook of the class `of`, if it has hooks and the object is alive and one of it.
    pub(crate) fn call_hook_of(&self, of: &'static Class, object: Obj<Object>, call: &mut HookCall<'_>) -> Result<()> {
        match (of.declared.hooks, self.find(object)) {
            // SAFETY: the object was just seen to be of the class whose hooks these are.
            (Some(hooks), Some(slot)) if slot.class().derives_from(of) => unsafe { (hooks.call)(object, call) },
            _ => Ok(()),
        }
    }

    /// Borrows each visible object of a chunk in turn, if its class is a `T`.
    #[inline]
    pub(in crate::object) fn visit<T: ObjectType + ?Sized>(
        &self,
        first_index: u32,
        visit: Visit,
        f: &mut impl FnMut(Obj<T>, &T) -> Result<()>,
    ) -> Result<()> {
        self.each_visible::<T>(first_index, visit, |slot, handle| {
            // SAFETY: `each_visible` checked the class.
            f(handle, &*unsafe { Ref::new(self.read_slot(slot, visit.at)?) })
        })
    }

    /// Like `visit`, with mutable borrows.
    #[inline]
    pub(in crate::object) fn visit_mut<T: ObjectType + ?Sized>(
        &self,
        first_index: u32,
        visit: Visit,
        f: &mut impl FnMut(Obj<T>, &mut T) -> Result<()>,
    ) -> Result<()> {
        self.each_visible::<T>(first_index, visit, |slot, handle| {
            // SAFETY: `each_visible` checked the class, and `write_slot` that it is still that object.
            f(handle, &mut *unsafe { RefMut::new(self.write_slot(slot, visit.at)?) })
        })
    }

    #[inline]
    fn each_visible<T: ObjectType + ?Sized>(
        &self,
        first_index: u32,
        visit: Visit,
        mut f: impl FnMut(Slot<'_>, Obj<T>) -> Result<()>,
    ) -> Result<()> {
        let Some(chunk) = self.chunk(first_index) else { return Ok(()) };
        let Some(links) = chunk.links().filter(|links| T::includes(links.class)) else { return Ok(()) };
        let has_same_class = |chunk: &Chunk| chunk.links().is_some_and(|now| std::ptr::eq(now, links));
        for (mut word, base) in chunk.used().into_iter().zip([0, 64, 128, 192]) {
            while word != 0 {
                let slot = chunk.slot(base + word.trailing_zeros());
                word &= word - 1;
                let is_visible = self.is_alive(slot)
                    && !slot.hints(Hints::HIDDEN | Hints::CONSTRUCTING)
                    && !(slot.hints(Hints::NEWBORN) && self.visits.was_born_since(slot, visit.serial));
                if is_visible && has_same_class(chunk) {
                    // SAFETY: the slot is alive, in a chunk whose class is a `T`.
                    f(slot, unsafe { slot.handle().assume() })?;
                }
            }
        }
        Ok(())
    }
}

/// One loop over objects: when it began, and where it was called.
#[derive(Clone, Copy)]
pub(in crate::object) struct Visit {
    pub serial: u64,
    pub at: &'static Location<'static>,
}
