//! Saving and loading, through the public API.
#![forbid(unsafe_code)]

mod assets;
mod background;
mod changes;
mod classes;
mod documents;
mod faults;
mod field_types;
mod hand_edits;
mod hooks;
mod identity;
mod keeping;
mod line_merges;
mod merging;
mod model;
mod mounts;
mod numbers;
mod order;
mod own_file;
mod prefabs;
mod properties;
mod redirects;
mod renamed;
mod repairing;
mod reseal;
mod round_trip;
mod save_games;
mod serde_fields;
mod structure;
mod support;
mod verifying;
