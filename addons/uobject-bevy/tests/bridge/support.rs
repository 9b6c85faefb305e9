//! The classes and the app under test.

use bevy_app::App;
use bevy_ecs::prelude::{Component, Entity, Mut};
use uobject::prelude::*;
use uobject_bevy::{LevelRoot, Links, Mirror, ObjectAppExt, ObjectPlugin};

#[uclass]
pub struct Actor {
    pub x: f32,
    pub title: String,
    pub health: u32,
    #[uproperty(instanced)]
    pub parts: Vec<Obj<Actor>>,
}

/// A class that gets no entities.
#[uclass]
pub struct Folder {}

#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(summary_tick)]
pub struct Pose {
    pub x: f32,
    /// No mirror touches it.
    pub spin: f32,
}

#[derive(Component, Clone, Debug, Default, PartialEq)]
#[component(storage = "SparseSet")]
pub struct Title(pub String);

/// An app on the test's realm, so that the test needs no `enter` of its own.
pub fn bare_app() -> App {
    let mut app = App::new();
    app.add_plugins(ObjectPlugin::default().with_realm(Realm::current()).with_delta(|_| 0.5));
    app
}

/// An app that shows the level.
pub fn app() -> (App, Entity) {
    let mut app = bare_app();
    let pose = Mirror::new(|actor: &Actor, pose: &mut Pose| pose.x = actor.x);
    let title = Mirror::new(|actor: &Actor, title: &mut Title| title.0.clone_from(&actor.title));
    app.add_mirror(pose.and_back(|pose, actor| actor.x = pose.x));
    app.add_mirror(title.and_back(|title, actor| actor.title.clone_from(&title.0)));
    let root = app.world_mut().spawn(LevelRoot::new(level()).unwrap()).id();
    app.update();
    (app, root)
}

pub fn level() -> Obj<Package> {
    find_by_path("/Game/Level").unwrap_or_else(|| create_package("/Game/Level").unwrap())
}

pub fn actor(outer: impl IntoOuter, name: &str) -> Obj<Actor> {
    new_object(outer, name, None).unwrap()
}

pub fn entity_of<T>(app: &App, object: Obj<T>) -> Option<Entity> {
    app.world().resource::<Links>().entities(object).first().copied()
}

pub fn pose(app: &mut App, actor: Obj<Actor>) -> Mut<'_, Pose> {
    let entity = entity_of(app, actor).unwrap();
    app.world_mut().get_mut(entity).unwrap()
}
