//! Unreal's object model for Rust programs.
#![warn(missing_docs, missing_debug_implementations)]
#![cfg_attr(
    not(all(feature = "frame", feature = "package", feature = "edit", feature = "inspect")),
    allow(dead_code, unused_imports, reason = "the core does not know which feature uses which of its services")
)]

// The macros name this crate `::uobject`, also when it uses them itself.
extern crate self as uobject;

mod call;
mod class;
pub mod config;
mod construct;
#[cfg(feature = "edit")]
pub mod edit;
mod error;
mod file;
#[cfg(feature = "frame")]
pub mod frame;
pub mod gc;
mod handle;
#[cfg(feature = "inspect")]
pub mod inspect;
mod name;
mod object;
#[cfg(feature = "package")]
pub mod package;
mod property;
pub mod reflect;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use call::{Arguments, Delegate, Function, Subscription};
pub use class::{
    Change, ChangeCause, Class, Creatable, Hooks, IsA, Migration, ObjectInitializer, ObjectType, SubclassOf, UClass,
    classes, find_class, try_find_class,
};
pub use construct::{
    Creator, InstancingGraph, ObjectBuilder, create, create_with, default_object, duplicate_object, duplicate_objects,
    new_object, try_default_object,
};
pub use error::{Error, ErrorKind, Location, Result, Warning};
pub use handle::{Obj, Object};
pub use name::Name;
pub use object::{
    Event, Events, FUObjectArray, FUObjectItem, IntoName, IntoOuter, ListenerId, ObjectArray, ObjectFlags, ObjectItem,
    Package, Realm, Ref, RefMut, Soft, Strong, Tombstone, Weak, add_listener, autorelease_pool, create_package, defer,
    drain_autorelease_pool, find_by_path, find_object, for_each, for_each_mut, objects, remove_listener,
    transient_package, try_for_each, try_for_each_mut,
};
pub use property::{IntoValue, PropertyPath};
pub use uobject_derive::{test, uclass, uenum, ufunctions, uinterface, ustruct};

pub mod prelude;
