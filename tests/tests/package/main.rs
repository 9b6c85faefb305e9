//! Saving and loading, through the public API.
#![forbid(unsafe_code)]

mod classes;
mod round_trip;
mod support;
