//! What a handle can tell and do.
#![forbid(unsafe_code)]

use std::fmt;
use std::panic::Location;

use super::{Heap, ObjectFlags, Package, Ref, RefMut, Slot, or_panic, with_heap};
use crate::class::{Class, ObjectType};
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::reflect::layout::Typed;
use crate::reflect::{
    Kind, ReferenceKind, Reflect, Scalar, Target, Tracer, Type, Value, common_value_methods, wrong_scalar,
};
use crate::store::{Whereabouts, is_alive_from_seat, whereabouts};

/// # Borrowing
impl<T: ObjectType + ?Sized> Obj<T> {
    /// Borrows the value to read it.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let wolf = new_object::<Actor>(None, "Wolf", None)?;
    /// let (first, second) = (wolf.borrow(), wolf.borrow()); // Readers do not get in each other's way.
    /// assert_eq!(first.health, second.health);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Panics
    /// If the handle is dead or of another realm, or the object is mutably borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn borrow(&self) -> Ref<T> {
        or_panic(self.try_borrow())
    }

    /// Borrows the value to change it.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let wolf = new_object::<Actor>(None, "Wolf", None)?;
    /// wolf.borrow_mut().health += 5.0; // The borrow ends with the statement.
    /// assert_eq!(wolf.borrow().health, 5.0);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Panics
    /// If the handle is dead or of another realm, or the object is borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn borrow_mut(&self) -> RefMut<T> {
        or_panic(self.try_borrow_mut())
    }

    /// Like [`borrow`](Self::borrow), without the panic.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let wolf = new_object::<Actor>(None, "Wolf", None)?;
    /// let guard = wolf.borrow_mut();
    /// assert_eq!(wolf.try_borrow().err().unwrap().kind(), uobject::ErrorKind::Borrowed);
    /// drop(guard);
    /// assert!(wolf.try_borrow().is_ok());
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the handle is dead or of another realm, or the object is mutably borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn try_borrow(&self) -> Result<Ref<T>> {
        Ref::of::<Heap>(*self, Location::caller())
    }

    /// Like [`borrow_mut`](Self::borrow_mut), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm, or the object is borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn try_borrow_mut(&self) -> Result<RefMut<T>> {
        RefMut::of::<Heap>(*self, Location::caller())
    }

    /// The handle in `scalar`, with a class check. A dead one stays as it is, or becomes the empty one.
    pub(crate) fn from_scalar(scalar: &Scalar<'_>, expected: &Type) -> Result<Self> {
        let Scalar::Object(object) = *scalar else { return Err(wrong_scalar(expected, scalar)) };
        if let Some(empty) = Obj::if_never_alive(object) {
            return Ok(empty);
        }
        with_heap(|heap| match heap.retype(object) {
            Some(typed) => Ok(typed),
            None => check_dead(heap, object, T::target_path()).map(|()| Obj::default()),
        })
    }
}

/// For a handle that does not lead to a `target`, which is no fault if it leads nowhere.
#[cold]
fn check_dead(heap: &Heap, object: Obj<Object>, target: &str) -> Result<()> {
    match heap.resolve(object) {
        Ok(slot) => Err(not_a(slot, target)),
        Err(error) if error.kind() == crate::error::ErrorKind::WrongRealm => Err(error),
        Err(_) => Ok(()),
    }
}

#[cold]
fn not_a(slot: Slot<'_>, target: &str) -> crate::error::Error {
    error!(WrongType, "{} is {}, which is not {}", slot.path(), a(slot.class()), a(target))
}

/// # Classes, casts and interfaces
///
/// A handle that is dead or of another realm is of no class, so a cast gives `None` and a test gives `false`.
impl<T: ?Sized> Obj<T> {
    #[inline]
    fn inspect<R>(&self, f: impl FnOnce(Slot<'_>) -> R) -> Option<R> {
        with_heap(|heap| heap.find(self.erase()).map(f))
    }

    /// Whether the object exists in the current realm.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32, loot: Vec<String> }
    /// let boss = new_object::<Actor>(None, "Boss", None)?;
    /// assert!(boss.is_alive());
    /// collect_garbage()?; // A handle in a local variable keeps nothing alive.
    /// assert!(!boss.is_alive());
    /// # uobject::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "IsValid")]
    #[inline]
    pub fn is_alive(&self) -> bool {
        #[inline(never)]
        fn in_general(object: Obj<Object>) -> bool {
            object.inspect(|_| ()).is_some()
        }
        is_alive_from_seat(self.erase()).unwrap_or_else(|| in_general(self.erase()))
    }

    /// Whether the object is of the class `U` or a subclass, or implements the interface `U`.
    #[doc(alias = "IsA", alias = "Implements")]
    #[inline]
    pub fn is_a<U: ObjectType + ?Sized>(&self) -> bool {
        self.cast::<U>().is_some()
    }

    /// The same handle as one to the class or interface `U`, if the object is one.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// # #[uclass] struct Enemy { #[base] actor: Actor }
    /// let orc = new_object::<Enemy>(None, "Orc", None)?;
    /// let actor: Obj<Actor> = orc.upcast();
    /// assert_eq!(actor.cast::<Enemy>(), Some(orc));
    /// assert_eq!(actor.cast::<Package>(), None);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "Cast")]
    #[inline]
    pub fn cast<U: ObjectType + ?Sized>(&self) -> Option<Obj<U>> {
        self.inspect(|slot| slot.typed())?
    }

    /// Like [`cast`](Self::cast), for an object that ought to be a `U`.
    ///
    /// # Errors
    /// If it is dead, or is no `U`. The message names it and both classes.
    #[doc(alias = "CastChecked", alias = "downcast")]
    pub fn try_cast<U: ObjectType + ?Sized>(&self) -> Result<Obj<U>> {
        with_heap(|heap| {
            let slot = heap.resolve(self.erase())?;
            slot.typed().ok_or_else(|| not_a(slot, U::target_path()))
        })
    }

    #[inline]
    fn cast_if_alive<U: ObjectType + ?Sized>(&self) -> Result<Option<Obj<U>>> {
        with_heap(|heap| heap.resolve(self.erase()).map(Slot::typed))
    }

    /// Borrows the object as the interface or class `U`, if it is one. For an interface this picks
    /// the implementation of the nearest class in the object's own chain.
    ///
    /// # Panics
    /// As [`borrow`](Self::borrow) does.
    #[inline]
    #[track_caller]
    pub fn borrow_as<U: ObjectType + ?Sized>(&self) -> Option<Ref<U>> {
        or_panic(self.try_borrow_as())
    }

    /// Like [`borrow_as`](Self::borrow_as), mutably.
    ///
    /// # Panics
    /// As [`borrow_mut`](Self::borrow_mut) does.
    #[inline]
    #[track_caller]
    pub fn borrow_as_mut<U: ObjectType + ?Sized>(&self) -> Option<RefMut<U>> {
        or_panic(self.try_borrow_as_mut())
    }

    /// Like [`borrow_as`](Self::borrow_as), without the panic.
    ///
    /// # Errors
    /// As for [`try_borrow`](Self::try_borrow).
    #[inline]
    #[track_caller]
    pub fn try_borrow_as<U: ObjectType + ?Sized>(&self) -> Result<Option<Ref<U>>> {
        let Some(object) = self.cast_if_alive::<U>()? else { return Ok(None) };
        object.try_borrow().map(Some)
    }

    /// Like [`borrow_as_mut`](Self::borrow_as_mut), without the panic.
    ///
    /// # Errors
    /// As for [`try_borrow_mut`](Self::try_borrow_mut).
    #[inline]
    #[track_caller]
    pub fn try_borrow_as_mut<U: ObjectType + ?Sized>(&self) -> Result<Option<RefMut<U>>> {
        let Some(object) = self.cast_if_alive::<U>()? else { return Ok(None) };
        object.try_borrow_mut().map(Some)
    }

    /// Borrows all properties of the object, whatever its class, as one struct.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Bag { gold: u32, items: Vec<String> }
    /// let bag = new_object::<Bag>(None, "Bag", None)?.erase();
    /// let names: Vec<_> = bag.reflect()?.fields().iter().map(|field| field.name()).collect();
    /// assert_eq!(names, ["gold", "items"]);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// As for [`try_borrow`](Self::try_borrow).
    #[inline]
    #[track_caller]
    pub fn reflect(&self) -> Result<Ref<dyn Value>> {
        let at = Location::caller();
        super::Reader::of::<Heap>(self.erase(), at).map(Ref::whole)
    }

    /// Like [`reflect`](Self::reflect), mutably.
    ///
    /// # Errors
    /// As for [`try_borrow_mut`](Self::try_borrow_mut).
    #[inline]
    #[track_caller]
    pub fn reflect_mut(&self) -> Result<RefMut<dyn Value>> {
        let at = Location::caller();
        super::Writer::of::<Heap>(self.erase(), at).map(RefMut::whole)
    }

    /// The object's own class, which may be a subclass of `T`.
    ///
    /// # Panics
    /// If the handle is dead or of another realm.
    #[doc(alias = "GetClass")]
    #[inline]
    #[track_caller]
    pub fn class(&self) -> &'static Class {
        or_panic(self.try_class())
    }

    /// Like [`class`](Self::class), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm.
    #[inline]
    pub fn try_class(&self) -> Result<&'static Class> {
        with_heap(|heap| heap.resolve(self.erase()).map(Slot::class))
    }
}

/// # Names, outers and flags
///
/// For a handle that is dead or of another realm, these give `None` or nothing.
impl<T: ?Sized> Obj<T> {
    /// The name, which is unique within the outer.
    #[doc(alias = "GetFName")]
    pub fn name(&self) -> Name {
        self.inspect(|slot| slot.name()).unwrap_or_default()
    }

    /// The full path, such as `/Game/Level.Boss:Mesh`, or `None`.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let boss = new_object::<Actor>(create_package("/Game/Level")?, "Boss", None)?;
    /// let pet = new_object::<Actor>(boss, "Pet", None)?;
    /// assert_eq!(pet.path(), "/Game/Level.Boss:Pet");
    /// assert_eq!(pet.outer(), Some(boss.erase()));
    /// # uobject::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "GetPathName")]
    pub fn path(&self) -> String {
        self.inspect(|slot| slot.path()).unwrap_or_else(|| Name::NONE.to_string())
    }

    /// The object that this one is inside. Only a package has none.
    #[doc(alias = "GetOuter")]
    pub fn outer(&self) -> Option<Obj<Object>> {
        self.inspect(|slot| slot.outer().map(Slot::handle))?
    }

    /// The package that the object is in, or is.
    #[doc(alias = "GetOutermost", alias = "GetPackage")]
    pub fn package(&self) -> Option<Obj<Package>> {
        self.inspect(|slot| slot.ancestry().last()?.typed())?
    }

    /// The objects directly inside this one, oldest first.
    #[doc(alias = "GetObjectsWithOuter")]
    pub fn inner_objects(&self) -> impl Iterator<Item = Obj<Object>> + use<T> {
        let all: Option<Vec<_>> = self.inspect(|slot| slot.inner().map(Slot::handle).collect());
        all.into_iter().flatten().filter(Obj::is_alive)
    }

    /// The objects inside this one at any depth, each before those inside it.
    pub fn nested_objects(&self) -> impl Iterator<Item = Obj<Object>> + use<T> {
        let all: Option<Vec<_>> = self.inspect(|slot| slot.live_tree().skip(1).map(Slot::handle).collect());
        all.into_iter().flatten().filter(Obj::is_alive)
    }

    /// The live parts that its `instanced` and `subobject` properties hold, in the order of
    /// those. An object holds none while it is mutably borrowed.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Wheel {}
    /// #[uclass]
    /// struct Wagon {
    ///     #[uproperty(instanced)]
    ///     wheels: Vec<Obj<Wheel>>,
    /// }
    ///
    /// let wagon = new_object::<Wagon>(None, "Wagon", None)?;
    /// let (front, _spare) = (new_object(wagon, "Front", None)?, new_object::<Wheel>(wagon, "Spare", None)?);
    /// wagon.borrow_mut().wheels.push(front);
    /// assert_eq!(Vec::from_iter(wagon.held_parts()), [front.erase()]);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    pub fn held_parts(&self) -> impl Iterator<Item = Obj<Object>> + use<T> {
        let held = |heap: &Heap| Some(super::parts_held_by(heap.find(self.erase())?, &mut Default::default()));
        with_heap(held).into_iter().flatten().filter(Obj::is_alive)
    }

    /// The object's flags.
    #[doc(alias = "GetFlags")]
    pub fn flags(&self) -> ObjectFlags {
        self.inspect(|slot| slot.flags()).unwrap_or_default()
    }
}

/// # Roots
impl<T: ?Sized> Obj<T> {
    /// Makes the object a root, so that no collection frees it.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32 }
    /// let player = new_object::<Actor>(None, "Player", None)?;
    /// player.add_to_root();
    /// collect_garbage()?;
    /// assert!(player.is_alive());
    ///
    /// player.remove_from_root();
    /// collect_garbage()?;
    /// assert!(!player.is_alive());
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Panics
    /// If the handle is dead or of another realm.
    #[doc(alias = "AddToRoot")]
    #[track_caller]
    pub fn add_to_root(&self) {
        or_panic(self.try_add_to_root());
    }

    /// Like [`add_to_root`](Self::add_to_root), without the panic.
    ///
    /// # Errors
    /// If the handle is dead or of another realm.
    pub fn try_add_to_root(&self) -> Result<()> {
        with_heap(|heap| {
            let slot = heap.resolve(self.erase())?;
            slot.set_flags(ObjectFlags::ROOTED, true);
            heap.barrier.note_root(slot);
            Ok(())
        })
    }

    /// Undoes [`add_to_root`](Self::add_to_root), however often that was called.
    #[doc(alias = "RemoveFromRoot")]
    pub fn remove_from_root(&self) {
        self.inspect(|slot| slot.set_flags(ObjectFlags::ROOTED, false));
    }

    /// Lets an object that was made off the game thread be collected.
    pub fn clear_async(&self) {
        self.inspect(|slot| slot.set_flags(ObjectFlags::ASYNC, false));
    }

    /// Prints without locking a realm that the handle does not belong to.
    pub(super) fn describe(&self, kind: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match whereabouts(self.index()) {
            Whereabouts::Nowhere => write!(f, "{kind}(None)"),
            Whereabouts::Here => write!(f, "{kind}({})", self.path()),
            Whereabouts::Elsewhere => write!(f, "{kind}(slot {} of another realm)", self.index()),
        }
    }
}

impl ObjectFlags {
    pub(crate) fn check_settable(self) -> Result<()> {
        match self - Self::SETTABLE {
            others if others.is_empty() => Ok(()),
            others => Err(error!(
                NotAllowed,
                "only ARCHETYPE, TRANSIENT and STANDALONE can be set; the library keeps {others:?}"
            )),
        }
    }
}

impl<T: ?Sized> fmt::Debug for Obj<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Obj", f)
    }
}

/// The object's path, or `None`.
impl<T: ?Sized> fmt::Display for Obj<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.path())
    }
}

impl<T: ObjectType + ?Sized> Reflect for Obj<T> {
    const TYPE: &'static Typed<Self> =
        &Typed::new(|| Kind::Reference(ReferenceKind::Plain, Target::of(T::target_path))).copied();
}

impl<T: ObjectType + ?Sized> Value for Obj<T> {
    common_value_methods!();

    #[inline]
    fn raw_trace(&self, tracer: &mut Tracer) {
        tracer.add(ReferenceKind::Plain, self.erase());
    }

    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        Ok(Scalar::Object(self.erase()))
    }

    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        *self = Self::from_scalar(&scalar, self.raw_type())?;
        Ok(())
    }
}
