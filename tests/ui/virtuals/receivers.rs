//! Virtual calls on what cannot make them.

use uobject::prelude::*;

#[uclass]
pub struct Actor {
    health: u32,
}

#[ufunctions]
impl Actor {
    #[uvirtual]
    pub fn on_hit(this: &mut This<Self>, damage: u32) {
        this.health -= damage;
    }
}

#[uclass]
struct Rock {}

fn bare(actor: &mut Actor) {
    actor.on_hit(1);
}

fn shared(actor: Obj<Actor>) {
    actor.borrow().on_hit(1);
}

fn unrelated(object: Obj<Rock>) {
    object.on_hit(1);
}

mod without_the_trait {
    fn hit(actor: uobject::Obj<super::Actor>) {
        actor.on_hit(1);
    }
}

fn main() {}
