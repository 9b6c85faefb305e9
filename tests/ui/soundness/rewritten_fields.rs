//! A later attribute makes the struct differ from what the macro has read.

use uobject::prelude::*;
use uobject_rewrite::becomes;

#[uclass]
struct Actor(String);

#[uclass]
#[becomes(struct Grown { size: u8, text: String })]
struct Grown {
    size: u8,
}

#[uclass]
#[becomes(struct Retyped(String);)]
struct Retyped(#[uproperty(default = String::new(), skip)] u8);

#[uclass]
#[becomes(#[repr(C)] struct Shifted { size: u64, actor: Actor })]
struct Shifted {
    #[base]
    actor: Actor,
    size: u64,
}

#[uclass]
#[becomes(struct Rebased(u8);)]
struct Rebased(#[base] Actor);

fn main() {}
