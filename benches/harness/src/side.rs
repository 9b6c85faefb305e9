//! Who does the work in a case. These names are what the tables print.

/// Inside `Realm::enter`.
pub const UOBJECT: &str = "uobject";
/// In the global realm, where each call takes the lock.
pub const UOBJECT_OUTSIDE_ENTER: &str = "uobject outside enter";

pub const BEVY_ECS: &str = "bevy_ecs";
pub const BEVY_SPLIT: &str = "bevy_ecs, two components and a hook";
pub const BEVY_SLICES: &str = "bevy_ecs contiguous_iter";
pub const BEVY_CLONER: &str = "bevy_ecs EntityCloner";
pub const BEVY_BATCH: &str = "spawn_batch";
pub const BEVY_REFLECT: &str = "bevy_reflect";
pub const BEVY_BOTH: &str = "bevy";
pub const ALLOCATIONS: &str = "the two allocations";
pub const FLECS: &str = "flecs_ecs";
pub const GC_ARENA: &str = "gc-arena";
pub const LUA: &str = "Lua 5.4";
pub const POSTCARD: &str = "postcard";
pub const RC: &str = "Rc";
pub const RUST_INI: &str = "rust-ini";
pub const SLOTMAP: &str = "slotmap";

pub(crate) fn is_ours(side: &str) -> bool {
    [UOBJECT, UOBJECT_OUTSIDE_ENTER].contains(&side)
}
