//! Reflection: types, paths, property text, serde, functions and delegates.
#![forbid(unsafe_code)]

mod round_trip;
mod support;
