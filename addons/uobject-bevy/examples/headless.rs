//! A level with a prefab spawns entities. An edit, a deletion and an undo show in the world, and movement reaches the
//! objects. The program checks each of these, and exits.

use bevy_app::{App, Startup, Update};
use bevy_ecs::prelude::{Commands, Component, Query, Res, Resource, Result};
use uobject::prelude::*;
use uobject_bevy::{LevelRoot, Mirror, ObjectAppExt, ObjectLink, ObjectPlugin, Objects};

#[uclass]
struct Monster {
    x: f32,
    speed: f32,
}

#[derive(Component, Clone, Default, PartialEq)]
struct Position(f32);

#[derive(Component, Clone, Default, PartialEq)]
struct Speed(f32);

#[derive(Resource)]
struct LevelFile(std::path::PathBuf);

/// What an editor would have saved: a prefab, an instance that follows it, and one that overrides its speed.
fn write_level(file: &std::path::Path) -> uobject::Result<()> {
    let level = create_package("/Game/Level")?;
    let orc = ObjectBuilder::<Monster>::new().outer(level).name("Orc").flags(ObjectFlags::ARCHETYPE).build()?;
    orc.edit("speed", 1.0)?;
    new_object(level, "Grunt", Some(orc))?;
    new_object(level, "Runner", Some(orc))?.edit("speed", 5.0)?;
    save_package(level, file)
}

fn load_level(mut commands: Commands, objects: Res<Objects>, file: Res<LevelFile>) -> Result {
    commands.spawn(objects.enter(|| LevelRoot::new(load_package(&file.0)?.package()))?);
    Ok(())
}

fn walk(mut walkers: Query<(&mut Position, &Speed)>) {
    walkers.iter_mut().for_each(|(mut position, speed)| position.0 += speed.0);
}

fn monster(name: &str) -> Obj<Monster> {
    find_by_path(&format!("/Game/Level.{name}")).expect("the level has this monster")
}

/// Runs a frame, prints the world, and checks it.
fn expect(app: &mut App, after: &str, expected: &str) {
    app.update();
    let mut query = app.world_mut().query::<(&ObjectLink, &Position, &Speed)>();
    let describe = |(link, position, speed): (&ObjectLink, &Position, &Speed)| {
        format!("{} at {} with speed {}", link.object().name(), position.0, speed.0)
    };
    let mut all: Vec<_> = app.world().resource::<Objects>().enter(|| query.iter(app.world()).map(describe).collect());
    all.sort();
    println!("{after:<26}{}", all.join(", "));
    assert_eq!(all.join(", "), expected);
}

fn edit(app: &mut App, f: impl FnOnce(&mut History) -> uobject::Result<()>) -> uobject::Result<()> {
    app.world_mut().resource_mut::<Objects>().with_history(f)
}

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("Level.json");
    Realm::new().enter(|| write_level(&file))?;

    let position = Mirror::new(|monster: &Monster, position: &mut Position| position.0 = monster.x);
    let mut app = App::new();
    app.add_plugins(ObjectPlugin::default())
        .add_mirror(position.and_back(|position, monster| monster.x = position.0))
        .add_mirror(Mirror::new(|monster: &Monster, speed: &mut Speed| speed.0 = monster.speed))
        .insert_resource(LevelFile(file))
        .add_systems(Startup, load_level)
        .add_systems(Update, walk);

    expect(&mut app, "Load the level:", "Grunt at 1 with speed 1, Runner at 5 with speed 5");
    assert_eq!(app.world().resource::<Objects>().enter(|| monster("Runner").borrow().x), 5.0);

    edit(&mut app, |history| history.transact("Hurry", || monster("Orc").edit("speed", 2.0)))?;
    expect(&mut app, "Edit the prefab:", "Grunt at 3 with speed 2, Runner at 10 with speed 5");

    edit(&mut app, |history| history.transact("Delete", || monster("Runner").destroy()))?;
    expect(&mut app, "Delete an instance:", "Grunt at 5 with speed 2");

    edit(&mut app, |history| history.undo().map(drop))?;
    expect(&mut app, "Undo the deletion:", "Grunt at 7 with speed 2, Runner at 15 with speed 5");

    edit(&mut app, |history| history.undo().map(drop))?;
    expect(&mut app, "Undo the prefab's edit:", "Grunt at 8 with speed 1, Runner at 20 with speed 5");
    Ok(())
}

#[test]
fn its_checks_hold() -> Result {
    main()
}
