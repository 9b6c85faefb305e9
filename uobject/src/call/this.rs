//! The receiver of a method that makes virtual calls.
#![allow(unsafe_code, reason = "a `This` stands for the guard that it was made from")]

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr;

use crate::class::{IsA, UClass, VirtualTable};
use crate::handle::{Obj, Object};
use crate::realm::{Lease, Ref, RefMut};

/// The borrowed object in a method that is virtual, or calls one that is: `this: &This<Self>` or
/// `this: &mut This<Self>`.
///
/// It dereferences to the value. Unlike `&mut Self`, which may be only the base of a larger value, it stands for the
/// whole object, so a call on it reaches the most derived override.
///
/// ```
/// use uobject::prelude::*;
///
/// #[uclass]
/// struct Door {
///     is_open: bool,
/// }
///
/// #[ufunctions]
/// impl Door {
///     #[uvirtual]
///     fn open(this: &mut This<Self>) {
///         this.is_open = true;
///     }
/// }
///
/// #[uclass]
/// struct Gate {
///     #[base]
///     door: Door,
///     creaks: u32,
/// }
///
/// #[ufunctions]
/// impl Gate {
///     #[uoverride]
///     fn open(this: &mut This<Self>) {
///         this.base_mut().open();
///         this.creaks += 1;
///     }
/// }
///
/// let gate = new_object::<Gate>(None, "Gate", None)?;
/// gate.upcast::<Door>().open();
/// assert!(gate.borrow().is_open && gate.borrow().creaks == 1);
/// # uobject::Result::<()>::Ok(())
/// ```
#[repr(C)]
pub struct This<T> {
    /// Not really `'static`: it lasts as long as the reference to this, which is mutable only for an exclusive guard.
    lease: Lease<'static>,
    _invariant: PhantomData<*mut T>,
    /// Without a size, two cannot be swapped, which would give each the other's class and lifetime.
    _unsized: [()],
}

/// A receiver whose virtual calls reach what a parent class has. See [`This::base`].
#[doc(alias = "Super")]
#[derive(Debug)]
#[must_use = "call a method on it"]
pub struct Inherited<Receiver> {
    pub(super) receiver: Receiver,
    /// That of the object's class, or of one of its ancestors.
    pub(super) table: &'static VirtualTable,
}

#[inline(always)]
fn typed<T>(lease: *mut Lease<'_>) -> *mut This<T> {
    ptr::slice_from_raw_parts_mut(lease.cast::<()>(), 0) as *mut This<T>
}

impl<T: UClass> This<T> {
    /// The object's handle. The object is borrowed, so use [`lend`](Self::lend) for what borrows it again.
    #[inline]
    pub fn handle(&self) -> Obj<T> {
        // SAFETY: the object is a `T`, and keeps its generation while it is borrowed.
        unsafe { self.lease.handle().assume() }
    }

    /// The object as its parent class sees it: `this.base().describe()` runs the method that `T` inherits.
    ///
    /// Virtual calls inside that method reach the most derived overrides again.
    #[doc(alias = "Super")]
    #[inline]
    pub fn base(&self) -> Inherited<&This<T::Parent>>
    where
        T::Parent: UClass,
    {
        // SAFETY: a class's object is one of its parent.
        Inherited { receiver: unsafe { self.assume() }, table: &T::Parent::static_class().links().virtuals }
    }

    /// Like [`base`](Self::base), for a method that takes `&mut This<Self>`.
    #[inline]
    pub fn base_mut(&mut self) -> Inherited<&mut This<T::Parent>>
    where
        T::Parent: UClass,
    {
        // SAFETY: as in `base`.
        Inherited { receiver: unsafe { self.assume_mut() }, table: &T::Parent::static_class().links().virtuals }
    }

    /// Lets `f` borrow the object through its handle, and takes it back afterwards.
    ///
    /// If `f` destroys the object, the value stays until the method's caller has ended its borrow. Deferred jobs and
    /// broadcasts wait for that too. No guard is `Send`, so the bounds keep `f` from passing one out.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass]
    /// # struct Door { is_open: bool }
    /// #[ufunctions]
    /// impl Door {
    ///     fn configure(this: &mut This<Self>, text: &str) -> uobject::Result<bool> {
    ///         this.lend(|door| door.set_text("is_open", text))?;
    ///         Ok(this.is_open)
    ///     }
    /// }
    ///
    /// assert!(new_object::<Door>(None, "Door", None)?.configure("true")?);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Aborts
    /// If `f` leaves the object borrowed all the same, by forgetting a guard or keeping it in a thread-local.
    pub fn lend<R: Send>(&mut self, f: impl FnOnce(Obj<T>) -> R + Send) -> R {
        let object = self.handle();
        // SAFETY: only an exclusive guard gives a `&mut This`, and every reference to the value borrows from that.
        unsafe { self.lease.lend(|| f(object)) }
    }

    /// Like `lend`, for a call of a closure, whose arguments are not `Sync`.
    #[inline]
    pub(super) fn lend_to_closure<R>(&mut self, f: impl FnOnce(Obj<T>) -> R) -> R {
        let object = self.handle();
        // SAFETY: as in `lend`, whose bounds only turn an abort into a compile error.
        unsafe { self.lease.lend(|| f(object)) }
    }

    /// Lets `f` read the object through its handle, also if the method's caller has borrowed it mutably.
    pub(super) fn share<R>(&self, f: impl FnOnce(Obj<T>) -> R) -> R {
        // SAFETY: a `&This` borrows from the guard, or from the `&mut This` that does, for as long as it exists.
        unsafe { self.lease.share(|| f(self.handle())) }
    }

    #[inline(always)]
    pub(super) fn from_guard<R>(guard: &Ref<T>, f: impl FnOnce(&Self) -> R) -> R {
        let mut lease = Ref::lease(guard);
        // SAFETY: a `This` is a lease and nothing more. The guard's object is a `T`, and stays borrowed during `f`.
        f(unsafe { &*typed(&mut lease) })
    }

    #[inline(always)]
    pub(super) fn from_shared_guard_mut<R>(guard: &RefMut<T>, f: impl FnOnce(&Self) -> R) -> R {
        let mut lease = RefMut::lease(guard);
        // SAFETY: as in `from_guard`. Nothing writes through the guard while it is shared.
        f(unsafe { &*typed(&mut lease) })
    }

    #[inline(always)]
    pub(super) fn from_guard_mut<R>(guard: &mut RefMut<T>, f: impl FnOnce(&mut Self) -> R) -> R {
        let mut lease = RefMut::lease(guard);
        // SAFETY: as in `from_guard`. The guard is exclusive, and nothing else uses it during `f`.
        f(unsafe { &mut *typed(&mut lease) })
    }

    /// That of the object's own class.
    #[inline(always)]
    pub(super) fn table(&self) -> &'static VirtualTable {
        &self.lease.links().virtuals
    }

    #[inline(always)]
    pub(super) fn as_ancestor<Base>(&self) -> &This<Base>
    where
        T: IsA<Base>,
    {
        // SAFETY: `IsA` promises that every `T` is a `Base`.
        unsafe { self.assume() }
    }

    #[inline(always)]
    pub(super) fn as_ancestor_mut<Base>(&mut self) -> &mut This<Base>
    where
        T: IsA<Base>,
    {
        // SAFETY: as in `as_ancestor`.
        unsafe { self.assume_mut() }
    }
}

impl<T> This<T> {
    /// # Safety
    /// The object must be a `U`.
    #[inline(always)]
    unsafe fn assume<U>(&self) -> &This<U> {
        // SAFETY: the layout does not depend on the class.
        unsafe { &*(ptr::from_ref(self) as *const This<U>) }
    }

    /// # Safety
    /// The object must be a `U`.
    #[inline(always)]
    unsafe fn assume_mut<U>(&mut self) -> &mut This<U> {
        // SAFETY: the layout does not depend on the class.
        unsafe { &mut *(ptr::from_mut(self) as *mut This<U>) }
    }
}

/// A reference to a `This`, which passes through a table of virtual methods without its class.
#[doc(hidden)]
pub trait Erase {
    type Erased;

    fn erase(self) -> Self::Erased;

    /// # Safety
    /// The object must be of this type's class.
    unsafe fn restore(erased: Self::Erased) -> Self;
}

impl<'a, T> Erase for &'a This<T> {
    type Erased = &'a This<Object>;

    #[inline(always)]
    fn erase(self) -> Self::Erased {
        // SAFETY: every object is an `Object`.
        unsafe { self.assume() }
    }

    #[inline(always)]
    unsafe fn restore(erased: Self::Erased) -> Self {
        // SAFETY: the caller's promise.
        unsafe { erased.assume() }
    }
}

impl<'a, T> Erase for &'a mut This<T> {
    type Erased = &'a mut This<Object>;

    #[inline(always)]
    fn erase(self) -> Self::Erased {
        // SAFETY: every object is an `Object`.
        unsafe { self.assume_mut() }
    }

    #[inline(always)]
    unsafe fn restore(erased: Self::Erased) -> Self {
        // SAFETY: the caller's promise.
        unsafe { erased.assume_mut() }
    }
}

impl<T> Deref for This<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the value begins with a `T`, and the guard keeps it in place and writers off.
        unsafe { self.lease.value().cast().as_ref() }
    }
}

impl<T> DerefMut for This<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the value begins with a `T`, and the guard keeps it in place and all others off.
        unsafe { self.lease.value().cast().as_mut() }
    }
}

impl<T> fmt::Debug for This<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "This({})", self.lease.handle())
    }
}
