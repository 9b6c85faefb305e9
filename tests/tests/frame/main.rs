//! The frame loop.
#![forbid(unsafe_code)]

mod chaos;
mod director;
mod listeners;
mod overrides;
mod persistence;
mod probe;
mod reentrancy;
mod scenes;
#[path = "../support/mod.rs"]
mod support;
mod timers;
mod tree;
mod updates;
