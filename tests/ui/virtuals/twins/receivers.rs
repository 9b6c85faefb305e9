//! Virtual calls on what can make them.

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

fn bare(actor: &mut This<Actor>) {
    actor.on_hit(1);
}

fn shared(actor: Obj<Actor>) {
    actor.borrow_mut().on_hit(1);
}

fn unrelated(object: Obj<Actor>) {
    object.on_hit(1);
}

mod without_the_trait {
    use super::ActorMethodsMut;

    fn hit(actor: uobject::Obj<super::Actor>) {
        actor.on_hit(1);
    }
}
