//! Classes that are made while the program runs, as a script or a mod declares them.
//!
//! A [`ClassBuilder`] extends a class with properties, functions and overrides. Its objects are ordinary ones, which
//! Rust holds as handles to a compiled ancestor. To define a class again changes it under its objects.
//!
//! ```
//! use uobject::prelude::*;
//! use uobject::runtime::{ClassBuilder, NewProperty};
//!
//! #[uclass]
//! struct Monster {
//!     health: u32,
//! }
//!
//! let wolf = |pack_size: u32| {
//!     ClassBuilder::new("Wolf", Monster::static_class())
//!         .default("health", 30)
//!         .property(NewProperty::new("pack_size", pack_size))
//!         .define()
//! };
//! let grey: Obj<Monster> = ObjectBuilder::new().class(wolf(4)?).build()?;
//! assert_eq!((grey.borrow().health, grey.get::<u32>("pack_size")?), (30, 4));
//! wolf(6)?;
//! assert_eq!(grey.get::<u32>("pack_size")?, 6);
//! # uobject::Result::<()>::Ok(())
//! ```
#![forbid(unsafe_code)]

mod baseline;
mod builder;
mod define;
mod describe;
mod redefine;
mod reference;
mod reshape;

pub use builder::{ClassBuilder, NewFunction, NewMeta, NewProperty};
pub(crate) use redefine::{follow_after_restore, reshape_after_restore};

pub use crate::call::Call;
