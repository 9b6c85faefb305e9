//! Fields whose type does not suit their options.

use uobject::prelude::*;

#[uclass]
struct Actor {
    health: f32,
}

struct Unmarked;

#[uclass]
struct NotReflected {
    thing: Unmarked,
}

#[ustruct]
#[derive(Clone)]
struct NotReflectedInStruct {
    file: std::thread::ThreadId,
}

#[uenum]
#[derive(Clone)]
enum NotReflectedInVariant {
    #[default]
    Never,
    At(std::time::Instant),
}

#[uclass]
struct ClassByValue {
    actor: Actor,
}

#[uclass]
struct HandleToNoClass {
    text: Obj<String>,
}

#[uclass]
struct BaseIsNoClass {
    #[base]
    text: Unmarked,
}

#[uclass]
struct PartsInAList {
    #[uproperty(subobject)]
    parts: Vec<Obj<Actor>>,
}

#[uclass]
struct NoSerde {
    #[uproperty(serde, default = Unmarked)]
    thing: Unmarked,
}

#[ustruct]
struct NotClone {
    size: u8,
}

#[uclass]
struct WrongDefaults {
    #[uproperty(default = 1)]
    speed: f32,
    #[uproperty(default = "fast")]
    gear: u8,
}

#[uclass]
struct NoSuchInheritedField(#[base(helth = 1.0)] Actor);

fn main() {}
