//! Every place where a handle gets a type, or is trusted to have one.

use std::panic::Location;

use super::{Reader, Ref, RefMut, Slot, Writer};
use crate::class::{BaseOf, Class, HookCall, ObjectType, UClass};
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

    /// `typed`, for an object that is alive and whose class is just `T`. It is small enough to inline anywhere.
    #[inline(always)]
    pub fn typed_exactly<T: UClass>(self) -> Option<Obj<T>> {
        let is_one = !self.is_dead() && self.chunk().links().is_some_and(|links| links.class == T::static_class());
        // SAFETY: as in `typed`.
        is_one.then(|| unsafe { self.handle().assume() })
    }
}

impl<T: ?Sized> Obj<T> {
    /// The same handle, as one to a parent class, or to an interface that the class or a parent implements.
    #[inline]
    pub fn upcast<Base: BaseOf<T> + ?Sized>(&self) -> Obj<Base> {
        // SAFETY: `BaseOf` promises that every `T` is a `Base`.
        unsafe { self.erase().assume() }
    }
}

impl<T: ObjectType + ?Sized> Obj<T> {
    /// Like [`borrow`](Self::borrow), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm, or the object is mutably borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn try_borrow(&self) -> Result<Ref<T>> {
        let at = Location::caller();
        // SAFETY: the handle matched, so the object is the `T` that it was made for.
        Reader::of(self.erase(), at).map(|reader| unsafe { Ref::new(reader) })
    }

    /// Like [`borrow_mut`](Self::borrow_mut), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm, or the object is borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn try_borrow_mut(&self) -> Result<RefMut<T>> {
        let at = Location::caller();
        // SAFETY: the handle matched, so the object is the `T` that it was made for.
        Writer::of(self.erase(), at).map(|writer| unsafe { RefMut::new(writer) })
    }
}

impl Heap {
    /// `object` with a type, if its chunk holds `T`s. That spares a look at its slot, which is seldom in the cache.
    #[inline]
    pub(in crate::object) fn typed_by_chunk<T: ObjectType + ?Sized>(&self, object: Obj<Object>) -> Option<Obj<T>> {
        let class = self.chunk(object.index())?.links()?.class;
        // SAFETY: an object that is alive or buried has its chunk's class, and by rule 3 any other handle stays dead.
        T::includes(class).then(|| unsafe { object.assume() })
    }

    /// Runs one hook of the class `of`, if it has hooks and the object is alive and one of it.
    pub(crate) fn call_hook_of(&self, of: &'static Class, object: Obj<Object>, call: &mut HookCall<'_>) -> Result<()> {
        match (of.declared.hooks, self.find(object)) {
            // SAFETY: the object was just seen to be of the class whose hooks these are.
            (Some(hooks), Some(slot)) if slot.class().derives_from(of) => unsafe { (hooks.call)(object, call) },
            _ => Ok(()),
        }
    }
}
