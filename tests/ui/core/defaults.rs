//! Defaults that are missing or would be ignored, and names that a parent has.

use uobject::prelude::*;

#[uclass]
#[derive(Default)]
struct Actor {
    #[uproperty(alias = "hp")]
    health: f32,
}

#[uclass]
#[derive(Default)]
struct Derived {
    #[uproperty(default = 1)]
    size: u8,
}

#[uclass]
struct Written(#[base(health = 1.0)] Actor);

impl Default for Written {
    fn default() -> Self {
        Self(Actor::default())
    }
}

#[uclass]
struct SkippedWithoutDefault {
    #[uproperty(skip)]
    born: std::time::Instant,
}

#[uenum]
#[derive(Clone)]
enum Unmarked {
    Off,
}

#[uclass]
struct Shadows {
    #[base]
    actor: Actor,
    health: f32,
}

#[uclass]
struct ShadowsAlias {
    #[base]
    actor: Actor,
    hp: f32,
}

fn main() {}
