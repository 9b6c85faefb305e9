//! Entities that follow the objects of a level.

use std::iter::successors;

use bevy_app::App;
use bevy_ecs::prelude::{ChildOf, Entity};
use uobject::Result;
use uobject::package::unload_package;
use uobject::prelude::*;
use uobject_bevy::{LevelRoot, ObjectAppExt, ObjectLink};

use crate::support::*;

/// Runs a frame, and gives each linked entity's name behind its parent's.
fn shown(app: &mut App) -> Vec<String> {
    app.update();
    let mut query = app.world_mut().query::<(&ObjectLink, &ChildOf)>();
    let name = |entity: Entity| app.world().get::<ObjectLink>(entity).map(|link| link.object().name_text());
    let line = |(link, parent): (&ObjectLink, &ChildOf)| {
        format!("{}/{}", name(parent.parent()).unwrap_or_default(), link.object().name_text())
    };
    let mut all = Vec::from_iter(query.iter(app.world()).map(line));
    all.sort();
    all
}

#[uobject::test]
fn a_prefab_has_no_entity_and_its_structure_reaches_those_of_its_instances() -> Result<()> {
    let prefab = ObjectBuilder::<Actor>::new().outer(level()).name("Orc").flags(ObjectFlags::ARCHETYPE).build()?;
    let (grunt, mut history) = (new_object(level(), "Grunt", Some(prefab))?, History::new());
    let (mut app, _) = app();
    history.transact("Arm", || {
        let axe = actor(prefab, "Axe");
        prefab.edit_with(|prefab| prefab.parts.push(axe))?;
        axe.edit("x", 2.0)
    })?;
    assert_eq!(shown(&mut app), ["/Grunt", "Grunt/Axe"]);
    let axe = grunt.borrow().parts[0];
    assert_eq!(pose(&mut app, axe).x, 2.0);
    history.undo()?;
    assert_eq!(shown(&mut app), ["/Grunt"]);
    history.redo()?;
    grunt.set_flags(ObjectFlags::ARCHETYPE, true)?;
    assert!(shown(&mut app).is_empty());
    grunt.set_flags(ObjectFlags::ARCHETYPE, false)?;
    assert_eq!(shown(&mut app), ["/Grunt", "Grunt/Axe"]);
    Ok(())
}

#[uobject::test]
fn a_part_that_leaves_its_list_loses_its_entity_and_can_be_collected() -> Result<()> {
    let (orc, mut history) = (actor(level(), "Orc"), History::new());
    let axe = actor(orc, "Axe");
    actor(axe, "Gem");
    orc.borrow_mut().parts.push(axe);
    let (mut app, _) = app();
    history.transact("Disarm", || orc.edit_with(|orc| orc.parts.clear()))?;
    assert_eq!(shown(&mut app), ["/Orc"]);
    history.undo()?;
    assert_eq!(shown(&mut app), ["/Orc", "Axe/Gem", "Orc/Axe"]);

    drop(history);
    orc.borrow_mut().parts.clear();
    assert_eq!(shown(&mut app), ["/Orc"]);
    app.update();
    collect_garbage()?;
    assert!(orc.is_alive() && !axe.is_alive());
    Ok(())
}

#[uobject::test]
fn an_entity_stays_itself_through_moves_and_reloads() -> Result<()> {
    let (cart, folder) = (actor(level(), "Cart"), tempfile::tempdir().unwrap());
    let (barrel, file) = (actor(cart, "Barrel"), folder.path().join("Level.json"));
    let (mut app, _) = app();
    let entity = entity_of(&app, barrel);
    barrel.rename(level(), "Keg")?;
    cart.destroy()?;
    assert_eq!(shown(&mut app), ["/Keg"]);
    save_package(level(), &file)?;
    pose(&mut app, barrel).x = 4.0;
    app.update();
    _ = load_package(&file)?;
    app.update();
    assert_eq!((entity_of(&app, barrel), pose(&mut app, barrel).x), (entity, 0.0));
    unload_package(level())?;
    assert!(shown(&mut app).is_empty());
    Ok(())
}

#[uobject::test]
fn despawning_destroys_nothing_and_is_not_undone_by_the_next_change() -> Result<()> {
    let ([hero, rock], folder) = (["Hero", "Rock"].map(|name| actor(level(), name)), tempfile::tempdir().unwrap());
    save_package(level(), folder.path().join("Level.json"))?;
    let (mut app, root) = app();
    let entity = entity_of(&app, hero).unwrap();
    app.world_mut().despawn(entity);
    collect_garbage()?;
    hero.borrow_mut().x = 1.0;
    hero.rename(level(), "King")?;
    assert_eq!(shown(&mut app), ["/Rock"]);

    app.world_mut().despawn(root);
    let root = app.world_mut().spawn(LevelRoot::new(level())?).id();
    assert_eq!(shown(&mut app), ["/King", "/Rock"]);
    app.world_mut().entity_mut(root).remove::<LevelRoot>();
    assert!(shown(&mut app).is_empty());
    collect_garbage()?;
    assert!(!rock.is_alive(), "nothing holds the level any more");
    Ok(())
}

#[uobject::test]
fn a_class_without_a_mirror_can_be_spawned() -> Result<()> {
    actor(new_object::<Folder>(level(), "Props", None)?, "Rock");
    let (mut app, _) = app();
    assert_eq!(shown(&mut app), ["/Rock"]);
    app.spawn_class::<Folder>();
    assert_eq!(shown(&mut app), ["/Props", "Props/Rock"]);
    Ok(())
}

#[test]
fn the_world_follows_random_edits_and_undos() {
    for seed in 0..6 {
        Realm::new().enter(|| edit_at_random(seed)).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

fn edit_at_random(seed: u64) -> Result<()> {
    let (mut random, mut history, (mut app, _)) = (fastrand::Rng::with_seed(seed), History::new(), app());
    let elsewhere = create_package("/Game/Elsewhere")?.retain();
    for round in 0..200 {
        let packages = [level().erase(), elsewhere.erase()];
        let objects = Vec::from_iter(packages.iter().flat_map(Obj::nested_objects));
        let outer = random.choice([&objects[..], &packages, &packages[..1]].concat()).unwrap();
        let name = format!("Thing_{round}");
        // A move into itself is refused, and changes nothing.
        _ = match (random.u8(..12), random.choice(&objects)) {
            (0, _) => history.undo().map(drop),
            (1, _) => history.redo().map(drop),
            (2, Some(object)) => history.transact("Delete", || object.destroy()),
            (3..=5, Some(object)) => history.transact("Move", || object.rename(outer, name.as_str())),
            (6, Some(object)) => history.transact("Set", || object.set("x", round as f32)),
            (7, _) => history.undo().and_then(|_| collect_garbage()).map(drop),
            (8, _) => history.transact("Group", || new_object::<Folder>(outer, name.as_str(), None).map(drop)),
            _ => history.transact("Add", || new_object::<Actor>(outer, name.as_str(), None).map(drop)),
        };
        if random.u8(..3) == 0 {
            let found = shown(&mut app);
            let mut expected = Vec::new();
            for actor in level().nested_objects().filter_map(|object| object.cast::<Actor>()) {
                let parent = successors(actor.outer(), Obj::outer).find(Obj::is_a::<Actor>);
                expected.push(format!(
                    "{}/{}",
                    parent.map(|parent| parent.name_text()).unwrap_or_default(),
                    actor.name()
                ));
                assert_eq!(pose(&mut app, actor).x, actor.borrow().x, "seed {seed}, round {round}");
            }
            expected.sort();
            assert_eq!(found, expected, "seed {seed}, round {round}");
        }
    }
    Ok(())
}
