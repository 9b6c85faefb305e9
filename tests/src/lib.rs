//! Classes for the tests to use from another crate, and the manual's examples as doctests.
#![forbid(unsafe_code)]

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/manual.rs"));
