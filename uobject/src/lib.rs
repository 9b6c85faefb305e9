//! Unreal's object model for Rust programs, with no engine attached and no way to dangle.
//!
//! Mark a struct [`#[uclass]`](macro@uclass) and it has inheritance, reflection, garbage collection, ini config, saving
//! and undo. It needs no build script, init call or `unsafe`.
//!
//! ```
//! use uobject::prelude::*;
//!
//! #[uclass]
//! struct Actor {
//!     #[uproperty(default = 100.0)]
//!     health: f32,
//! }
//!
//! #[uclass]
//! struct Enemy {
//!     #[base]
//!     actor: Actor,
//!     loot: Vec<String>,
//! }
//!
//! let level = create_package("/Game/Level")?;
//! let boss = new_object::<Enemy>(level, "Boss", None)?;
//! boss.borrow_mut().health = 500.0;
//! boss.set_text("loot", "(Gold, Key)")?;
//!
//! let minion = new_object(level, Name::NONE, Some(boss))?; // a copy of the boss
//! assert_eq!(minion.path(), "/Game/Level.Enemy_0");
//! assert_eq!(minion.get::<String>("loot[1]")?, "Key");
//!
//! boss.add_to_root();
//! collect_garbage()?;
//! assert!(boss.is_alive() && !minion.is_alive());
//! # uobject::Result::<()>::Ok(())
//! ```
//!
//! The [manual] has a tutorial and a page for each topic. These pages are the reference.
//!
//! # Three rules
//!
//! - You reach an object through an [`Obj`], a handle that is `Copy`. Once the object is gone, the handle reads as dead.
//! - A handle in a property keeps its object alive across a collection. One in a local variable does not.
//! - Each object is borrowed as a `RefCell` is. A conflict or a dead handle panics, in calls that have a `try_` twin.
//!   Bad data is always an [`Error`].
//!
//! # A tour
//!
//! | to | see |
//! |---|---|
//! | declare types | [`macro@uclass`], [`macro@ustruct`], [`macro@uenum`], [`uflags!`] |
//! | construct and override | [`Hooks`], [`ObjectInitializer`], [`macro@uvirtual`], [`This`], [`macro@uinterface`] |
//! | create and copy objects | [`new_object`], [`ObjectBuilder`], [`default_object`], [`duplicate_object`] |
//! | find them | [`find_object`], [`find_by_path`], [`objects`], [`for_each`] |
//! | refer to them | [`Obj`], [`Strong`], [`Weak`], [`Soft`], [`SubclassOf`] |
//! | decide when they end | [`gc`], [`create`] and [`autorelease_pool`], [`Creator`] |
//! | reach properties by name | [`Obj::get`], [`Obj::set_text`], [`PropertyPath`], [`Class`], [`reflect`] |
//! | call by name, and send events | [`macro@ufunctions`], [`Obj::call`], [`Delegate`], [`add_listener`] |
//! | make classes at run time | [`runtime`] |
//! | tune classes from ini files | [`config`] |
//! | roll a realm back, and compare two | [`Checkpoint`], [`checksum`], [`Dump`] |
//! | isolate a match or a test | [`Realm`], [`macro@test`] |
//! | work in a realm from async code | [`Realm::run`], [`task`] |
//! | take an object to another realm | [`Obj::move_to_realm`], [`Obj::copy_to_realm`] |
//!
//! # Features
//!
//! | feature | default | adds |
//! |---|---|---|
//! | `frame` | yes | the module `frame`: nodes, scenes, timers and the frame loop |
//! | `package` | yes | the module `package`: saving and loading |
//! | `edit` | yes | the module `edit`: undo and prefabs |
//! | `inspect` | yes | the module `inspect`: an HTML view of a realm, snapshots and a console |
//! | `table` | yes | the module `table`: objects from the rows of a CSV sheet, and back; needs `edit` |
//! | `glam` | no | its types as properties |
//! | `rayon` | no | loops over objects on several threads |
//! | `watch` | no | reloading ini files and packages when they change |
//! | `cli` | no | the `uobject` command |
#![warn(missing_docs, missing_debug_implementations)]
#![cfg_attr(
    not(all(feature = "frame", feature = "package", feature = "edit", feature = "inspect", feature = "table")),
    allow(dead_code, unused_imports, reason = "the core does not know which feature uses which of its services")
)]

// The macros name this crate `::uobject`, also when it uses them itself.
extern crate self as uobject;

mod call;
mod change;
mod class;
mod clock;
pub mod config;

#[cfg(feature = "edit")]
pub mod edit;
mod error;
mod file;
#[cfg(feature = "frame")]
pub mod frame;
pub mod gc;
mod handle;
mod hashing;
#[cfg(feature = "inspect")]
pub mod inspect;
mod name;

#[cfg(feature = "package")]
pub mod package;
mod property;
mod realm;
pub mod reflect;
mod rollback;
pub mod runtime;
mod store;
#[cfg(feature = "table")]
pub mod table;
pub mod task;
mod template;
mod transfer;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use call::{Arguments, Caller, Delegate, DelegateType, Function, Inherited, Subscription, This};
pub use change::{
    Attachment, Batch, ChangeCursor, Event, Events, ListenerId, Reversible, Touched, add_class_listener, add_listener,
    record, remove_listener,
};
pub use class::{
    BaseOf, Change, ChangeCause, Class, Creatable, Hooks, IsA, Migration, ObjectInitializer, ObjectType, SubclassOf,
    UClass, classes, find_class, try_find_class,
};
pub use error::{Error, ErrorKind, Location, Result, Warning};
pub use handle::{Obj, Object};
pub use name::Name;
pub use property::{IntoValue, PropertyPath};
pub use realm::{Handles, for_each_slice, for_each_slice_mut};
pub use realm::{
    IntoName, IntoOuter, ObjectArray, ObjectFlags, ObjectItem, Outcome, Package, Realm, Ref, RefMut, Soft, Strong,
    Tombstone, Visitor, VisitorMut, Weak, autorelease_pool, defer, drain_autorelease_pool, find_by_path, find_object,
    for_each, for_each_mut, objects, try_for_each, try_for_each_mut,
};
#[cfg(feature = "rayon")]
pub use realm::{par_for_each, par_for_each_mut};
pub use rollback::{Checkpoint, Difference, Dump, checksum};
pub use template::{
    Creator, InstancingGraph, ObjectBuilder, create, create_package, create_with, default_object, duplicate_object,
    duplicate_objects, new_object, transient_package,
};
pub use transfer::{LostReference, Transferred};
pub use uobject_derive::{test, uclass, uenum, ufunction, ufunctions, uinterface, uoverride, ustruct, uvirtual};

pub mod prelude;

/// The manual. Start with the [tutorial](tutorial/index.html).
///
/// These are the pages of the repository's `docs` folder. They exist only in the documentation, and hold no code.
// `uobject-tests` runs the pages' examples, and no build of the library reads them.
#[cfg(all(doc, not(doctest)))]
#[allow(rustdoc::all, reason = "the pages are plain Markdown, whose links `uobject-tests` checks")]
pub mod manual {
    uobject_derive::manual_pages!();
}
