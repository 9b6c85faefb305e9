//! Reflection for the types of `std` and of optional crates.

mod collections;
pub(crate) mod flags;
pub(crate) mod foreign;
#[cfg(feature = "glam")]
mod glam;
mod leaves;
mod ranges;
mod sequences;
mod system;
mod tuples;
mod wrappers;

use std::any::Any;

use super::Value;

/// Takes a value out of a box whose type the caller has checked.
pub(super) fn unbox<T: Value>(value: Box<dyn Value>) -> T {
    *<Box<dyn Any>>::downcast(value).expect("the element's type was checked")
}
