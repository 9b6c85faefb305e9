//! One mistake in each type. The uses below them must raise no further errors.

use uobject::prelude::*;

#[uclass]
struct UnknownOptions(#[uproperty(EditAnywhere, transeint)] u8);

#[uclass]
struct NotAList(#[uproperty = "config"] u8);

#[uclass]
struct BadName(#[uproperty(name = "hit points")] u8);

#[uclass]
struct SkippedConfig(#[uproperty(skip, config)] u8);

#[uclass]
struct SubobjectDefault(#[uproperty(subobject, default = Obj::default())] Obj<Object>);

#[uclass]
struct SerdeInstanced(#[uproperty(serde, instanced)] u8);

#[uclass]
struct OpenRange(#[uproperty(meta(range = 0..10))] u8);

#[uclass]
struct Lookalikes {
    hit_points: u8,
    hitpoints: u8,
}

#[ustruct]
#[derive(Clone)]
struct ConfigInStruct(#[uproperty(config)] u8);

#[ustruct]
#[derive(Clone)]
struct BaseInStruct(#[base] u8);

#[ustruct]
#[derive(Clone, Default)]
struct TwoDefaults(#[uproperty(default = 1)] u8);

#[ustruct]
#[derive(Clone)]
struct WrittenForStruct(#[uproperty(default = 1)] u8);

impl Default for WrittenForStruct {
    fn default() -> Self {
        Self(2)
    }
}

#[ustruct]
#[derive(Clone)]
struct Borrows<'a>(&'a u8);

#[ustruct]
union Union {
    byte: u8,
}

#[uenum]
#[derive(Clone)]
struct AStruct;

#[uenum]
#[derive(Clone)]
enum NoVariants {}

#[uenum]
#[derive(Clone)]
enum TwoMarked {
    #[default]
    A,
    #[default]
    B,
}

#[uenum]
#[derive(Clone)]
enum LookalikeVariants {
    #[default]
    Rgb,
    RGB,
}

#[uclass]
struct User(ConfigInStruct, Vec<TwoDefaults>, TwoMarked, AStruct, Obj<Lookalikes>);

fn main() {}
