//! The benchmark's cases for the libraries that `uobject` is compared with, each used in its fastest ordinary way.

mod bevy;
mod collectors;
mod flecs;
mod game;
mod plain;
mod reflection;

use uobject_bench_harness::Case;

pub fn cases() -> Vec<Case> {
    [bevy::cases, collectors::cases, flecs::cases, game::cases, plain::cases, reflection::cases]
        .iter()
        .flat_map(|of| of())
        .collect()
}

/// The floats of every peer's payload.
#[derive(Clone, Copy, Debug, PartialEq, bevy_reflect::Reflect, serde::Serialize, serde::Deserialize)]
struct Stats {
    health: f32,
    speed: f32,
    resist: [f32; 2],
}

impl Default for Stats {
    fn default() -> Self {
        Self { health: 100.0, speed: 0.0, resist: [0.0; 2] }
    }
}

/// Declares a peer's payload, whose two references have the given type.
macro_rules! payload {
    ($(#[$attribute:meta])* $reference:ty) => {
        #[derive(Clone, Default)]
        $(#[$attribute])*
        #[allow(dead_code, reason = "a payload has its full size whichever fields a case reads")]
        struct Payload {
            stats: crate::Stats,
            id: u64,
            left: Option<$reference>,
            right: Option<$reference>,
        }

        const _: () = assert!(size_of::<Payload>() == uobject_bench_harness::workload::PAYLOAD_BYTES);
    };
}
use payload;
