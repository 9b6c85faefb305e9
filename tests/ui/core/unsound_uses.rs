//! Uses of handles and guards that must not compile.

use uobject::prelude::*;

#[uclass]
struct Actor {
    health: f32,
}

#[uclass]
struct Enemy(#[base] Actor);

#[uclass(creator = app::App)]
struct Window {}

mod app {
    #[uobject::uclass]
    pub struct App {}
}

fn upcast_downwards(actor: Obj<Actor>) -> Obj<Enemy> {
    actor.upcast()
}

fn outlive_a_guard(actor: Obj<Actor>) -> &'static f32 {
    &actor.borrow().health
}

fn write_through_a_shared_guard(actor: Obj<Actor>) {
    actor.borrow().health = 0.0;
}

fn outlive_a_loop() {
    let mut kept = Vec::new();
    for_each::<Actor>(|_, actor| kept.push(actor));
}

fn sort_by_slot(mut actors: Vec<Obj<Actor>>) {
    actors.sort();
}

fn bypass_the_creator() {
    let _ = new_object::<Window>(None, "Main", None);
}

fn pose_as_the_creator(app: Obj<app::App>) {
    let _ = app::App::as_creator(app);
}

fn main() {}
