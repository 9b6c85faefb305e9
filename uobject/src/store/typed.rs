//! Every place where a handle gets a type, or is trusted to have one.

use std::ops::Deref;

use super::Store;
use super::{Host, Reader, Ref, RefMut, Site, Slot, Writer};
use crate::class::{BaseOf, Class, HookCall, ObjectType};
use crate::error::Result;
use crate::handle::{Obj, Object};

/// A handle, and the class of the object that it was made for.
pub(crate) struct Classed(Obj<Object>, &'static Class);

impl Classed {
    #[inline(always)]
    pub fn class(&self) -> &'static Class {
        self.1
    }

    #[inline(always)]
    pub fn typed<T: ObjectType + ?Sized>(self) -> Option<Obj<T>> {
        // SAFETY: the class was just checked, and this generation names no other object.
        T::includes(self.1).then(|| unsafe { self.0.assume() })
    }
}

impl Slot<'_> {
    /// None for a slot that is not in use.
    #[inline(always)]
    pub fn classed(self) -> Option<Classed> {
        if self.is_occupied() { Some(Classed(self.handle(), self.class())) } else { None }
    }

    /// The handle of a slot in use, if its object is a `T`.
    #[inline]
    pub fn typed<T: ObjectType + ?Sized>(self) -> Option<Obj<T>> {
        self.classed()?.typed()
    }

    /// Runs one hook of each class in the object's chain, base first, while the object is alive.
    /// Only `migrate` can fail.
    #[inline(always)]
    pub fn call_hooks(self, call: &mut HookCall<'_>) -> Result<()> {
        let object = self.handle();
        for hooks in &self.links().hooks {
            if self.still_has(object) {
                // SAFETY: the handle leads to an object of the slot's class, which derives from that of the hooks.
                unsafe { (hooks.call)(object, call) }?;
            }
        }
        Ok(())
    }
}

/// # Upcasting
impl<T: ?Sized> Obj<T> {
    /// The same handle, as one to a parent class, or to an interface that the class or a parent implements.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32, loot: Vec<String> }
    /// #[uclass]
    /// struct Enemy {
    ///     #[base]
    ///     actor: Actor,
    /// }
    ///
    /// let wolf = new_object::<Enemy>(None, "Wolf", None)?;
    /// let actor: Obj<Actor> = wolf.upcast();
    /// assert_eq!(actor.cast::<Enemy>(), Some(wolf));
    /// # uobject::Result::<()>::Ok(())
    /// ```
    #[inline]
    pub fn upcast<Base: BaseOf<T> + ?Sized>(&self) -> Obj<Base> {
        // SAFETY: `BaseOf` promises that every `T` is a `Base`.
        unsafe { self.erase().assume() }
    }
}

impl<T: ObjectType + ?Sized> Ref<T> {
    #[inline(always)]
    pub(crate) fn of<H: Host + Deref<Target = Store>>(object: Obj<T>, at: Site) -> Result<Self> {
        // SAFETY: the handle matched, so the object is the `T` that it was made for.
        Reader::of::<H>(object.erase(), at).map(|reader| unsafe { Ref::new(reader) })
    }
}

impl<T: ObjectType + ?Sized> RefMut<T> {
    #[inline(always)]
    pub(crate) fn of<H: Host + Deref<Target = Store>>(object: Obj<T>, at: Site) -> Result<Self> {
        // SAFETY: the handle matched, so the object is the `T` that it was made for.
        Writer::of::<H>(object.erase(), at).map(|writer| unsafe { RefMut::new(writer) })
    }
}

impl Store {
    /// `object` with a type, if its chunk holds `T`s or its object is gone for good. The first spares a
    /// look at its slot, which is seldom in the cache.
    #[inline]
    pub(crate) fn retype<T: ObjectType + ?Sized>(&self, object: Obj<Object>) -> Option<Obj<T>> {
        let slot = self.slot_at(object.index())?;
        let fits = match self.ended.class_of(object) {
            Some(class) => T::includes(class),
            None => {
                slot.chunk().links().is_some_and(|links| T::includes(links.class))
                    || !slot.is_used()
                    || !slot.matches(object)
            }
        };
        // SAFETY: an object that is alive or buried has its chunk's class, one that may return has the class on record,
        // and by rule 3 any other handle stays dead.
        fits.then(|| unsafe { object.assume() })
    }

    /// Like [`Slot::call_hooks`], for an object that may be dead.
    pub(crate) fn call_hooks(&self, object: Obj<Object>, call: &mut HookCall<'_>) -> Result<()> {
        self.find(object).map_or(Ok(()), |slot| slot.call_hooks(call))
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
