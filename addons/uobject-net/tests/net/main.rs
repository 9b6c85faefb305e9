//! Replication through the public API, with each client in a realm of its own.

mod calls;
mod marks;
mod model;
mod prediction;
mod raw;
mod rig;
mod runtime;
mod scenarios;
mod shared;
mod structure;
#[cfg(feature = "udp")]
mod udp;
mod values;
mod views;
