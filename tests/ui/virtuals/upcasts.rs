//! Upcasts to interfaces that the class lacks.

use uobject::prelude::*;

#[uinterface]
trait Fly {}

#[uinterface]
trait Swim {}

#[uclass]
struct Animal {}

#[uclass(implements(Fly))]
struct Bird(#[base] Animal);

impl Fly for Bird {}

#[uclass(implements(Swim))]
struct Duck(#[base] Bird);

impl Swim for Duck {}

fn none_at_all(animal: Obj<Animal>) -> Obj<dyn Fly> {
    animal.upcast()
}

fn only_a_subclass(bird: Obj<Bird>) -> Obj<dyn Swim> {
    bird.upcast::<dyn Swim>()
}

fn main() {}
