//! The frame loop.
#![forbid(unsafe_code)]

mod chaos;
mod checkpoints;
mod checksums;
mod crowds;
mod director;
mod listeners;
#[path = "../../../uobject/examples/matches.rs"]
mod matches;
mod overrides;
mod panics;
mod persistence;
mod probe;
mod reentrancy;
mod rollback;
mod scenes;
#[path = "../support/mod.rs"]
mod support;
mod tasks;
mod timers;
mod tree;
mod updates;
