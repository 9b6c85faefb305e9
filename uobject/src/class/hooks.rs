//! The methods through which a class takes part in its objects' lives, and what they are given.
#![allow(unsafe_code, reason = "calls a class's hooks given only an address or an untyped handle")]

use super::{Declares, HookSet, UClass};
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::reflect::Field;

/// What a class does at the turning points of an object's life. Declare it with `#[uclass(hooks)]`.
///
/// The hooks of every class in the chain run, base first. Those that take `this` run with no
/// borrow of the object open.
///
/// ```
/// # use uobject::prelude::*;
/// #[uclass(hooks)]
/// struct Deck {
///     cards: Vec<u8>,
/// }
///
/// impl Hooks for Deck {
///     fn construct(&mut self, _: &mut ObjectInitializer) {
///         self.cards = (1..=52).collect();
///     }
/// }
///
/// assert_eq!(new_object::<Deck>(None, "Deck", None)?.borrow().cards.len(), 52);
/// # uobject::Result::<()>::Ok(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` declares `hooks` without implementing them",
    note = "write `impl Hooks for {Self}`, or remove `hooks`"
)]
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait Hooks: UClass + Declares<HooksMarker> {
    /// The constructor. It runs after the field defaults and `subobject` fields are in place, and
    /// before properties are copied from a template. It runs for the class default object too.
    fn construct(&mut self, init: &mut ObjectInitializer) {
        Self::static_class().note_default_hook(HookSet::CONSTRUCT);
    }

    /// The object and all its parts are complete. It runs for the class default object too.
    #[doc(alias = "PostInitProperties")]
    fn post_init(this: Obj<Self>) {}

    /// The object is a duplicate, and every reference in its group is in place.
    #[doc(alias = "PostDuplicate")]
    fn post_duplicate(this: Obj<Self>) {}

    /// The object was saved with an older `#[uclass(version = …)]` of this class. It runs once all
    /// values are in place, before any `post_load`.
    ///
    /// # Errors
    /// An error fails the load.
    fn migrate(this: Obj<Self>, migration: &mut Migration) -> Result<()> {
        Ok(())
    }

    /// The object was loaded, and every value and reference that was loaded with it is in place.
    #[doc(alias = "PostLoad")]
    fn post_load(this: Obj<Self>) {}

    /// The object is about to be saved.
    #[doc(alias = "PreSave")]
    fn pre_save(this: Obj<Self>) {}

    /// A property was changed by anything but a plain write to this object: see [`ChangeCause`].
    #[doc(alias = "PostEditChangeProperty", alias = "PostEditUndo", alias = "PostReloadConfig")]
    fn post_change(this: Obj<Self>, change: &Change) {}

    /// A counted object that has inner objects has lost its last count. Those that are to outlive it can still be
    /// moved out.
    fn last_release(this: Obj<Self>) {}

    /// The object's handle has died. This runs on all objects that end together before any is dropped.
    #[doc(alias = "BeginDestroy")]
    fn begin_destroy(&mut self) {
        Self::static_class().note_default_hook(HookSet::BEGIN_DESTROY);
    }

    /// Return false to put off the drop while outside work goes on. Each collection step and each
    /// drain of a pool asks again. A realm that is being dropped does not ask.
    #[doc(alias = "IsReadyForFinishDestroy")]
    fn is_ready_for_finish_destroy(&self) -> bool {
        Self::static_class().note_default_hook(HookSet::IS_READY);
        true
    }
}

/// Stands for [`Hooks`] in [`Declares`].
#[derive(Debug)]
#[doc(hidden)]
pub struct HooksMarker;

/// What a constructor knows of the object that it builds, and how it makes subobjects.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Wheel {}
/// #[uclass(hooks)]
/// struct Bike {
///     wheels: Vec<Obj<Wheel>>,
/// }
///
/// impl Hooks for Bike {
///     fn construct(&mut self, init: &mut ObjectInitializer) {
///         self.wheels = vec![init.subobject("Front"), init.subobject("Back")];
///     }
/// }
///
/// let bike = new_object::<Bike>(None, "Bike", None)?;
/// assert_eq!(bike.borrow().wheels[1].path(), "/Engine/Transient.Bike:Back");
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "FObjectInitializer")]
#[derive(Debug)]
pub struct ObjectInitializer {
    pub(crate) object: Obj<Object>,
    pub(crate) template: Option<Obj<Object>>,
    pub(crate) failure: Option<Error>,
    /// The failure is that of a subobject, and names it already.
    pub(crate) has_failed_part: bool,
}

/// One property of one object that has changed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The object.
    pub object: Obj<Object>,
    /// The property.
    pub property: &'static Field,
    /// What changed it.
    pub cause: ChangeCause,
}

/// What changed a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeCause {
    /// A plain write, outside any transaction. No [`Change`] has this cause.
    Write,
    /// A transaction, or one of the `edit` calls.
    Edit,
    /// An undo.
    Undo,
    /// A redo.
    Redo,
    /// New config.
    Config,
    /// A package that is loaded, or loaded again.
    Load,
    /// A plain write to the template that the object follows.
    Template,
    /// Another process, such as a server.
    Network,
    /// A [`Checkpoint`](crate::Checkpoint) that is restored.
    Restore,
}

/// What [`Hooks::migrate`] knows of the saved object.
pub struct Migration {
    pub(crate) version: u32,
    /// The loader's own record of the object, which only the loader's methods on this type read.
    pub(crate) saved: Box<dyn std::any::Any>,
}

impl Migration {
    /// The version that this class had when the object was saved.
    pub fn version(&self) -> u32 {
        self.version
    }
}

impl std::fmt::Debug for Migration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Migration").field("version", &self.version).finish_non_exhaustive()
    }
}

/// One class's hooks. Each takes the address of a value of that class, or a handle to one.
#[derive(Debug)]
#[doc(hidden)]
pub struct HookTable {
    pub(crate) construct: unsafe fn(*mut u8, &mut ObjectInitializer),
    pub(crate) begin_destroy: unsafe fn(*mut u8),
    pub(crate) is_ready: unsafe fn(*mut u8) -> bool,
    pub(crate) call: unsafe fn(Obj<Object>, &mut HookCall<'_>) -> Result<()>,
}

/// A call of one of the hooks that take a handle.
pub(crate) enum HookCall<'a> {
    PostInit,
    PostDuplicate,
    Migrate(&'a mut Migration),
    PostLoad,
    PreSave,
    LastRelease,
    PostChange(&'a Change),
}

impl HookTable {
    pub const fn of<T: Hooks>() -> HookTable {
        // SAFETY: all four are stored as `unsafe fn`s. Their callers pass the address of a `T` to
        // which they have sole access, or a handle to a `T`.
        unsafe {
            HookTable {
                construct: |address, init| (*address.cast::<T>()).construct(init),
                begin_destroy: |address| (*address.cast::<T>()).begin_destroy(),
                is_ready: |address| (*address.cast::<T>()).is_ready_for_finish_destroy(),
                call: |object, call| dispatch::<T>(object.assume(), call),
            }
        }
    }
}

fn dispatch<T: Hooks>(this: Obj<T>, call: &mut HookCall<'_>) -> Result<()> {
    match call {
        HookCall::PostInit => T::post_init(this),
        HookCall::PostDuplicate => T::post_duplicate(this),
        HookCall::Migrate(migration) => return T::migrate(this, migration),
        HookCall::PostLoad => T::post_load(this),
        HookCall::PreSave => T::pre_save(this),
        HookCall::LastRelease => T::last_release(this),
        HookCall::PostChange(change) => T::post_change(this, change),
    }
    Ok(())
}
