//! Reflection: types, paths, property text, serde, functions and delegates.
#![forbid(unsafe_code)]

mod access;
mod delegates;
mod dynamic;
mod erased_delegates;
mod fixtures;
mod functions;
mod many_listeners;
mod round_trip;
mod serde_formats;
mod support;
mod text;
mod types;
