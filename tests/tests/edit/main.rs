//! Undo, redo and prefabs.
#![forbid(unsafe_code)]

mod beside;
mod classes;
mod clipboard;
mod defaults;
mod following;
mod lifetimes;
mod mixtures;
mod model;
mod notifications;
mod patches;
mod prefab_files;
mod prefab_parts;
mod prefabs;
mod rebasing;
mod refusals;
mod round_trips;
mod seeds;
mod steps;
mod structure_cases;
mod structure_cycles;
mod structure_merges;
mod structure_model;
mod structure_orders;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod transactions;
mod undoing;
