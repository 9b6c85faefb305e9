//! Scripts, through the public API.
#![forbid(unsafe_code)]

mod classes;
mod collection;
mod definitions;
mod events;
mod fixtures;
mod folders;
mod mistakes;
mod reloading;
mod sandbox;
mod type_names;
mod values;
