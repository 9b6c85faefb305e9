//! Saving and loading, through the public API.
#![forbid(unsafe_code)]

mod background;
mod changes;
mod classes;
mod documents;
mod faults;
mod field_types;
mod hand_edits;
mod hooks;
mod keeping;
mod model;
mod mounts;
mod numbers;
mod own_file;
mod prefabs;
mod properties;
mod redirects;
mod renamed;
mod reseal;
mod round_trip;
mod serde_fields;
mod support;
mod verifying;
