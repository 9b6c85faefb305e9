//! One mistake in each class. The uses below them must raise no further errors.

use uobject::prelude::*;

#[uclass]
struct Actor {}

#[uclass(hook, abstrakt = 1)]
struct UnknownOptions {}

#[uclass(version = 1, version = 2)]
struct Twice {}

#[uclass(path)]
struct NoValue {}

#[uclass(abstract = true)]
struct ValueOnFlag {}

#[uclass(implements = Tick)]
struct NoList {}

#[uclass(path = "Engine.Actor")]
struct BadPath {}

#[uclass(alias = "Old Name")]
struct BadAlias {}

#[uclass(config = "../Game")]
struct BadFamily {}

#[uclass(subobject(mesh))]
struct BadSwap {}

#[uclass("Name")]
struct NoKey {}

#[uclass]
struct Generic<T>(T);

#[uclass]
#[repr(transparent)]
struct Transparent(u8);

#[uclass]
struct LateBase {
    health: u8,
    #[base]
    actor: Actor,
}

#[uclass]
struct BaseWithOptions {
    #[base]
    #[uproperty(transient)]
    actor: Actor,
}

#[uclass]
struct BadInheritedDefault(#[base(health)] Actor);

#[uclass]
enum AnEnum {}

#[uclass]
fn a_function() {}

#[uclass]
struct User {
    #[base]
    parent: UnknownOptions,
    others: (Obj<Twice>, Obj<LateBase>, Obj<Transparent>, Obj<BadInheritedDefault>),
}

fn main() {
    let _ = new_object::<BadPath>(None, "A", None);
}
