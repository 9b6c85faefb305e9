//! Typed borrows.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::{Lease, Reader, Writer};
use crate::class::ObjectType;
use crate::reflect::Value;

/// A shared borrow of an object's value. While it lasts, the object's realm stays locked.
pub struct Ref<T: ?Sized> {
    value: NonNull<T>,
    borrow: Reader,
}

/// An exclusive borrow of an object's value. While it lasts, the object's realm stays locked.
pub struct RefMut<T: ?Sized> {
    value: NonNull<T>,
    borrow: Writer,
    _invariant: PhantomData<*mut T>,
}

impl<T: ObjectType + ?Sized> Ref<T> {
    /// # Safety
    /// The borrowed object must be a `T`.
    #[inline(always)]
    pub(super) unsafe fn new(borrow: Reader) -> Self {
        Self { value: T::project(borrow.address(), || borrow.slot().class()), borrow }
    }
}

impl<T: ObjectType + ?Sized> RefMut<T> {
    /// # Safety
    /// The borrowed object must be a `T`.
    #[inline(always)]
    pub(super) unsafe fn new(borrow: Writer) -> Self {
        Self { value: T::project(borrow.address(), || borrow.slot().class()), borrow, _invariant: PhantomData }
    }
}

impl<T> Ref<T> {
    #[inline(always)]
    pub(crate) fn lease(guard: &Self) -> Lease<'_> {
        Lease { value: guard.value.cast(), slot: guard.borrow.slot() }
    }
}

impl<T> RefMut<T> {
    #[inline(always)]
    pub(crate) fn lease(guard: &Self) -> Lease<'_> {
        Lease { value: guard.value.cast(), slot: guard.borrow.slot() }
    }
}

impl Ref<dyn Value> {
    #[inline]
    pub(crate) fn whole(borrow: Reader) -> Self {
        Self { value: borrow.whole(), borrow }
    }
}

impl RefMut<dyn Value> {
    #[inline]
    pub(crate) fn whole(borrow: Writer) -> Self {
        Self { value: borrow.whole(), borrow, _invariant: PhantomData }
    }
}

impl<T: ?Sized> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the borrow keeps the value in place and writers off.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> Deref for RefMut<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the borrow keeps the value in place and all others off.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for RefMut<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the borrow keeps the value in place and all others off.
        unsafe { self.value.as_mut() }
    }
}

/// Shows the object's properties, so the class needs no `Debug` of its own.
impl<T: ?Sized> fmt::Debug for Ref<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.borrow.value().fmt(f)
    }
}

/// Shows the object's properties, so the class needs no `Debug` of its own.
impl<T: ?Sized> fmt::Debug for RefMut<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.borrow.value().fmt(f)
    }
}
