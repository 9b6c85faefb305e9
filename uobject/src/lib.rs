//! Unreal's object model for Rust programs.
#![warn(missing_docs, missing_debug_implementations)]
#![allow(dead_code, unused_imports)]

// The macros name this crate `::uobject`, also when it uses them itself.
extern crate self as uobject;

pub mod config;
mod error;
mod file;
mod handle;
mod name;
#[cfg(feature = "package")]
pub mod package;
mod property;
pub mod reflect;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use error::{Error, ErrorKind, Location, Result, Warning};
pub use handle::{Obj, Object};
pub use name::Name;

impl<T: ?Sized> std::fmt::Debug for Obj<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Obj({})", self.index())
    }
}
