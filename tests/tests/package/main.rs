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
mod mounts;
mod numbers;
mod prefabs;
mod properties;
mod redirects;
mod renamed;
mod reseal;
mod round_trip;
mod serde_fields;
mod support;
mod verifying;
