//! The handle as plain data. What it can do is defined beside the object table.
#![allow(unsafe_code, reason = "giving a handle a type is a promise about its object")]

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::{NonZeroU32, NonZeroU64};

/// The root class. Every class derives from it, so an `Obj<Object>` can lead to any object.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let anything: Obj<Object> = new_object::<Actor>(None, "Wolf", None)?.erase();
/// assert_eq!(anything.class().name(), "Actor");
/// assert!(anything.cast::<Actor>().is_some());
/// # uobject::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
#[doc(alias = "UObject")]
#[non_exhaustive]
pub struct Object;

/// A handle to an object of class `T` or a subclass, or to one that implements the interface `T`.
///
/// It is a slot's index and generation: `Copy`, `Send`, and 8 bytes, also inside an `Option`. Once
/// its object is gone it reads as dead, unless an undo or a restore brings that back. It never leads to another object.
///
/// A handle in a property keeps its object alive. **A handle in a local variable does not**: to
/// hold an object across a collection, [`retain`](Obj::retain) it or
/// [`add_to_root`](Obj::add_to_root) it.
///
/// Reach the value with [`borrow`](Obj::borrow) and [`borrow_mut`](Obj::borrow_mut), which follow
/// the rules of `RefCell` for each object on its own.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// let same = wolf; // This copies the handle, not the object.
/// same.borrow_mut().health = 40.0;
/// assert_eq!(wolf.borrow().health, 40.0);
///
/// wolf.destroy()?;
/// assert!(!same.is_alive() && same.try_borrow().is_err());
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Methods by topic
///
/// | to | call |
/// |---|---|
/// | reach the value | [`borrow`](Obj::borrow), [`borrow_mut`](Obj::borrow_mut), [`borrow_as`](Obj::borrow_as), [`reflect`](Obj::reflect) |
/// | learn or change its type | [`is_alive`](Obj::is_alive), [`class`](Obj::class), [`is_a`](Obj::is_a), [`cast`](Obj::cast), [`upcast`](Obj::upcast), [`erase`](Obj::erase) |
/// | see where it is | [`name`](Obj::name), [`path`](Obj::path), [`outer`](Obj::outer), [`package`](Obj::package), [`inner_objects`](Obj::inner_objects) |
/// | rename or move it | [`rename`](Obj::rename), [`move_before`](Obj::move_before), [`move_to_realm`](Obj::move_to_realm) |
/// | decide how long it lives | [`add_to_root`](Obj::add_to_root), [`retain`](Obj::retain), [`downgrade`](Obj::downgrade), [`destroy`](Obj::destroy) |
/// | reach properties by path | [`get`](Obj::get), [`set`](Obj::set), [`get_text`](Obj::get_text), [`set_text`](Obj::set_text), [`apply`](Obj::apply) |
/// | call functions by name | [`call`](Obj::call), [`call_text`](Obj::call_text) |
/// | work with prefabs | [`archetype`](Obj::archetype), [`edit`](#method.edit), [`overrides`](#method.overrides), [`revert`](#method.revert), [`swap_prefab`](#method.swap_prefab) |
/// | save or explain its config | [`save_config`](Obj::save_config), [`config_provenance`](Obj::config_provenance) |
/// | keep state of your own beside it | [`attach`](Obj::attach), [`attachment`](Obj::attachment) |
/// | change the scene tree, for a node | [`add_child`](#method.add_child), [`remove_from_parent`](#method.remove_from_parent), [`children`](#method.children) |
/// | ask about its file, for a package | [`is_dirty`](#method.is_dirty), [`file`](#method.file) |
#[doc(alias = "TObjectPtr", alias = "TScriptInterface")]
pub struct Obj<T: ?Sized> {
    /// The generation above the index. As one word, it travels in a register, also inside a `Result`.
    bits: NonZeroU64,
    target: PhantomData<Invariant<T>>,
}

/// `Send` and `Sync` whatever `T` is, and closed to subtyping.
type Invariant<T> = fn(&T) -> &T;

/// # Forgetting the class
impl<T: ?Sized> Obj<T> {
    /// No slot ever has this index.
    pub(crate) const NEVER_ALIVE: Self = Self { bits: NonZeroU64::MAX, target: PhantomData };

    /// `handle` with a type, if it was never alive. Such handles differ by their generation, so a
    /// package can tell which missing object each one stands for.
    #[inline]
    pub(crate) fn if_never_alive(handle: Obj<Object>) -> Option<Self> {
        (handle.index() == u32::MAX).then_some(Self { bits: handle.bits, target: PhantomData })
    }

    #[inline]
    pub(crate) fn index(self) -> u32 {
        self.bits.get() as u32
    }

    #[inline]
    pub(crate) fn generation(self) -> NonZeroU32 {
        // SAFETY: every handle is made with a generation that is not zero.
        unsafe { NonZeroU32::new_unchecked((self.bits.get() >> 32) as u32) }
    }

    /// The same handle, as one to the root class.
    #[inline]
    pub fn erase(&self) -> Obj<Object> {
        Obj { bits: self.bits, target: PhantomData }
    }
}

impl Obj<Object> {
    /// Only for a generation that the slot has reached. Giving a dead handle a type relies on that.
    #[inline]
    pub(crate) fn from_parts(index: u32, generation: NonZeroU32) -> Self {
        // SAFETY: the generation is not zero, and none of its bits is shifted out.
        let bits = unsafe { NonZeroU64::new_unchecked(u64::from(generation.get()) << 32 | u64::from(index)) };
        Self { bits, target: PhantomData }
    }

    /// # Safety
    /// Whenever this handle reads as alive, its object must be a `T`.
    #[inline]
    pub(crate) unsafe fn assume<T: ?Sized>(self) -> Obj<T> {
        Obj { bits: self.bits, target: PhantomData }
    }
}

impl<T: ?Sized> Default for Obj<T> {
    /// A handle that was never alive.
    fn default() -> Self {
        Self::NEVER_ALIVE
    }
}

impl<T: ?Sized> Clone for Obj<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Obj<T> {}

impl<T: ?Sized> PartialEq for Obj<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
    }
}

impl<T: ?Sized> Eq for Obj<T> {}

impl<T: ?Sized> Hash for Obj<T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.bits.get());
    }
}
