//! Properties and components.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bevy_ecs::change_detection::DetectChanges;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::Component;
use uobject::prelude::*;
use uobject::{Checkpoint, Result};
use uobject_bevy::{Mirror, ObjectAppExt, ObjectLink};

use crate::support::*;

#[uobject::test]
fn changes_pass_both_ways_and_an_undo_shows() -> Result<()> {
    let (hero, mut history) = (actor(level(), "Hero"), History::new());
    let (mut app, _) = app();
    let entity = entity_of(&app, hero).unwrap();
    *pose(&mut app, hero) = Pose { x: 3.0, spin: 1.0 };
    app.world_mut().entity_mut(entity).insert((Title("Sir".into()), Disabled));
    app.update();
    assert_eq!((hero.borrow().x, hero.borrow().title.as_str()), (3.0, "Sir"));
    history.transact("Move", || hero.edit("x", 9.0))?;
    app.update();
    assert_eq!(*pose(&mut app, hero), Pose { x: 9.0, spin: 1.0 });
    history.undo()?;
    app.update();
    assert_eq!(pose(&mut app, hero).x, 3.0);
    Ok(())
}

#[uobject::test]
fn an_edit_beats_a_moving_component_and_another_property_does_not() {
    let hero = actor(level(), "Hero");
    let (mut app, _) = app();
    (pose(&mut app, hero).x, hero.borrow_mut().x) = (1.0, 50.0);
    app.update();
    assert_eq!((pose(&mut app, hero).x, hero.borrow().x), (50.0, 50.0));
    (pose(&mut app, hero).x, hero.borrow_mut().health) = (51.0, 7);
    app.update();
    assert_eq!((pose(&mut app, hero).x, hero.borrow().x), (51.0, 51.0));
    for x in [f32::NAN, 2.0] {
        pose(&mut app, hero).x = x;
        app.update();
    }
    assert_eq!((pose(&mut app, hero).x, hero.borrow().x), (2.0, 2.0));
}

#[uobject::test]
fn neither_side_hears_of_a_change_that_is_not_mirrored() -> Result<()> {
    let (hero, folder) = (actor(level(), "Hero"), tempfile::tempdir().unwrap());
    hero.borrow_mut().x = 4.0;
    save_package(level(), folder.path().join("Level.json"))?;
    let (mut app, _) = app();
    pose(&mut app, hero).spin = 1.0;
    app.update();
    assert!(!level().is_dirty());
    let before = pose(&mut app, hero).last_changed();
    hero.borrow_mut().health = 1;
    app.update();
    assert_eq!(pose(&mut app, hero).last_changed(), before);
    Ok(())
}

#[derive(Component, Clone, Debug, Default, PartialEq)]
struct Life(f32);

#[uobject::test]
fn only_what_has_changed_is_copied() {
    let actors = Vec::from_iter((0..2000).map(|index| actor(level(), &format!("Actor_{index}"))));
    let ((mut app, _), calls) = (app(), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    let life = Mirror::new(move |actor: &Actor, life: &mut Life| {
        counter.fetch_add(1, Ordering::Relaxed);
        life.0 = actor.health as f32;
    });
    app.add_mirror(life.and_back(|life, actor| actor.health = life.0 as u32));
    let calls_in_a_frame = |app: &mut bevy_app::App| {
        app.update();
        calls.swap(0, Ordering::Relaxed)
    };
    assert!(calls_in_a_frame(&mut app) >= 2000, "a late mirror reaches the entities that exist");
    assert_eq!(calls_in_a_frame(&mut app), 0);
    actors[5].borrow_mut().health = 3;
    assert_eq!(calls_in_a_frame(&mut app), 2);

    // The object cannot hold the fraction, and the component keeps it.
    let entity = entity_of(&app, actors[9]).unwrap();
    app.world_mut().get_mut::<Life>(entity).unwrap().0 = 2.5;
    assert_eq!([calls_in_a_frame(&mut app), calls_in_a_frame(&mut app)], [4, 0]);
    assert_eq!((actors[9].borrow().health, app.world().get(entity)), (2, Some(&Life(2.5))));
}

#[uobject::test]
fn a_link_of_your_own_keeps_its_object_and_survives_its_deletion() -> Result<()> {
    let ((mut app, _), mut history) = (app(), History::new());
    let [pet, other] = ["Pet", "Other"].map(|name| actor(None, name));
    (pet.borrow_mut().x, other.borrow_mut().x) = (1.0, 8.0);
    let (link, spare) = (ObjectLink::new(pet)?, ObjectLink::new(other)?);
    let [first, second] = [(); 2].map(|()| app.world_mut().spawn((link.clone(), Pose { x: 0.0, spin: 5.0 })).id());
    drop(link);
    collect_garbage()?;
    app.update();
    assert_eq!(*pose(&mut app, pet), Pose { x: 1.0, spin: 5.0 });

    history.transact("Delete", || pet.destroy())?;
    app.update();
    history.undo()?;
    history.clear();
    pose(&mut app, pet).x = 2.0;
    app.update();
    assert_eq!(app.world().get::<Pose>(second).unwrap().x, 2.0);

    app.world_mut().entity_mut(second).insert(spare);
    app.world_mut().despawn(first);
    app.update();
    collect_garbage()?;
    assert_eq!((pet.is_alive(), entity_of(&app, pet), pose(&mut app, other).x), (false, None, 8.0));
    Ok(())
}

#[uobject::test]
fn a_borrowed_object_is_caught_up_with() {
    let hero = actor(level(), "Hero");
    let (mut app, _) = app();
    let reader = hero.borrow();
    pose(&mut app, hero).x = 6.0;
    app.update();
    drop(reader);
    app.update();
    let mut writer = hero.borrow_mut();
    app.update();
    writer.x += 1.0;
    drop(writer);
    app.update();
    assert_eq!(pose(&mut app, hero).x, 7.0);
}

#[uobject::test]
fn a_restored_checkpoint_shows() -> Result<()> {
    let [hero, doomed] = ["Hero", "Doomed"].map(|name| actor(level(), name));
    let (mut app, _) = app();
    let checkpoint = Checkpoint::take()?;
    let late = actor(level(), "Late");
    doomed.destroy()?;
    pose(&mut app, hero).x = 5.0;
    app.update();
    checkpoint.restore()?;
    app.update();
    assert_eq!((pose(&mut app, hero).x, entity_of(&app, late), pose(&mut app, doomed).x), (0.0, None, 0.0));
    Ok(())
}
