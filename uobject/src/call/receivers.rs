//! What a method that takes a `This` can be called on: handles, guards, and a `This` itself.
//!
//! `#[ufunctions]` implements its traits for all that implement these two.
#![allow(unsafe_code, reason = "a virtual call trusts the table that its receiver gives")]

use super::{Inherited, This};
use crate::class::{Class, IsA, UClass, VirtualTable};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{Ref, RefMut, under};

type Table = &'static VirtualTable;

/// Gives shared access to an object of the class `C`.
///
/// # Safety
/// The table that `f` is given must be that of the object's class, or of one of its ancestors.
#[doc(hidden)]
pub unsafe trait Reach<C> {
    fn reach<R>(&self, f: impl FnOnce(&This<C>, Table) -> R) -> R;
}

/// Gives exclusive access. It takes `self`, so that it serves a guard by `&mut` and a handle by `&`.
///
/// # Safety
/// As for [`Reach`].
#[doc(hidden)]
pub unsafe trait ReachMut<C> {
    fn reach_mut<R>(self, f: impl FnOnce(&mut This<C>, Table) -> R) -> R;
}

// SAFETY: it is the object's own table.
unsafe impl<C, T: UClass + IsA<C>> Reach<C> for This<T> {
    #[inline(always)]
    fn reach<R>(&self, f: impl FnOnce(&This<C>, Table) -> R) -> R {
        f(self.as_ancestor(), self.table())
    }
}

// SAFETY: it is the object's own table.
unsafe impl<C, T: UClass + IsA<C>> ReachMut<C> for &mut This<T> {
    #[inline(always)]
    fn reach_mut<R>(self, f: impl FnOnce(&mut This<C>, Table) -> R) -> R {
        let table = self.table();
        f(self.as_ancestor_mut(), table)
    }
}

// SAFETY: it is the table that a `This` gives.
unsafe impl<C, T: UClass + IsA<C>> Reach<C> for Ref<T> {
    #[inline(always)]
    fn reach<R>(&self, f: impl FnOnce(&This<C>, Table) -> R) -> R {
        This::from_guard(self, |this| this.reach(f))
    }
}

// SAFETY: it is the table that a `This` gives.
unsafe impl<C, T: UClass + IsA<C>> Reach<C> for RefMut<T> {
    #[inline(always)]
    fn reach<R>(&self, f: impl FnOnce(&This<C>, Table) -> R) -> R {
        This::from_shared_guard_mut(self, |this| this.reach(f))
    }
}

// SAFETY: it is the table that a `This` gives.
unsafe impl<C, T: UClass + IsA<C>> ReachMut<C> for &mut RefMut<T> {
    #[inline(always)]
    fn reach_mut<R>(self, f: impl FnOnce(&mut This<C>, Table) -> R) -> R {
        This::from_guard_mut(self, |this| this.reach_mut(f))
    }
}

// SAFETY: it is the table that a guard gives.
unsafe impl<C, T: UClass + IsA<C>> Reach<C> for Obj<T> {
    #[inline(always)]
    #[track_caller]
    fn reach<R>(&self, f: impl FnOnce(&This<C>, Table) -> R) -> R {
        under(
            self.borrow(),
            #[inline(always)]
            |guard| guard.reach(f),
        )
    }
}

// SAFETY: it is the table that a guard gives.
unsafe impl<C, T: UClass + IsA<C>> ReachMut<C> for &Obj<T> {
    #[inline(always)]
    #[track_caller]
    fn reach_mut<R>(self, f: impl FnOnce(&mut This<C>, Table) -> R) -> R {
        under(
            self.borrow_mut(),
            #[inline(always)]
            |guard| guard.reach_mut(f),
        )
    }
}

// SAFETY: an `Inherited` has such a table.
unsafe impl<C, T: UClass + IsA<C>> Reach<C> for Inherited<&This<T>> {
    #[inline(always)]
    fn reach<R>(&self, f: impl FnOnce(&This<C>, Table) -> R) -> R {
        f(self.receiver.as_ancestor(), self.table)
    }
}

// SAFETY: an `Inherited` has such a table.
unsafe impl<C, T: UClass + IsA<C>> ReachMut<C> for Inherited<&mut This<T>> {
    #[inline(always)]
    fn reach_mut<R>(self, f: impl FnOnce(&mut This<C>, Table) -> R) -> R {
        f(self.receiver.as_ancestor_mut(), self.table)
    }
}

/// The receiver of a call by name: an object, and the class whose methods are meant.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Callee {
    object: Obj<Object>,
    class: &'static Class,
}

impl Callee {
    #[inline]
    pub(super) fn of(object: Obj<Object>) -> Result<Callee> {
        Ok(Callee { object, class: object.try_class()? })
    }

    /// The same object with the methods that an ancestor has, for an override to call its parent's.
    pub(super) fn as_class(self, class: &'static Class) -> Result<Callee> {
        match self.class.derives_from(class) {
            true => Ok(Callee { class, ..self }),
            false => Err(error!(WrongType, "{} does not derive from {class}", self.class)),
        }
    }

    pub(super) fn object(self) -> Obj<Object> {
        self.object
    }

    pub(super) fn class(self) -> &'static Class {
        self.class
    }

    pub(super) fn table(self) -> Table {
        &self.class.links().virtuals
    }

    pub(super) fn typed<T: UClass>(self) -> Result<Obj<T>> {
        self.object.cast().ok_or_else(|| error!(WrongType, "the object is not a live {}", T::static_class()))
    }

    #[doc(hidden)]
    pub fn with_this<T: UClass, R>(self, f: impl FnOnce(&Inherited<&This<T>>) -> R) -> Result<R> {
        let guard = self.typed()?.try_borrow()?;
        Ok(under(guard, |guard| This::from_guard(guard, |receiver| f(&Inherited { receiver, table: self.table() }))))
    }

    #[doc(hidden)]
    pub fn with_this_mut<T: UClass, R>(self, f: impl FnOnce(Inherited<&mut This<T>>) -> R) -> Result<R> {
        let guard = self.typed()?.try_borrow_mut()?;
        Ok(under(guard, |guard| This::from_guard_mut(guard, |receiver| f(Inherited { receiver, table: self.table() }))))
    }
}
