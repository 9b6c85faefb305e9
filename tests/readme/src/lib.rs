//! The README's examples as doctests. They have a crate of their own, so that the other tests need no add-on.

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
mod readme {}
