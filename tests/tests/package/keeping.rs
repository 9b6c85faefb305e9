//! A stored package is whole or gone, and what it could not load stays with its objects.

use std::collections::HashMap;

use uobject::package::{Document, unload_package};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::{Actor, Enemy, Mesh};
use crate::support::*;

fn level_with(objects: &str) -> Loaded {
    load(format!(r#"{{"uobject": 1, "package": "/Game/Level", "objects": {{{objects}}}}}"#))
}

#[uobject::test]
fn a_package_keeps_what_was_loaded_named_or_placed_and_no_bullet() -> Result<()> {
    let level = level_with(r#""Stored": {"class": "/Script/Game.Actor"}"#).package().retain();
    let named = make::<Actor>(*level, "Named", |_| {});
    make::<Actor>(*level, Name::NONE, |_| {});
    History::new().transact("Place", || new_object::<Actor>(*level, Name::NONE, None))?;
    collect_garbage()?;
    assert_eq!(names_in(*level), ["Stored", "Named", "Actor_1"]);

    named.rename(None, "Out")?;
    at::<Actor>("/Game/Level.Stored").set_flags(ObjectFlags::STANDALONE, false)?;
    collect_garbage()?;
    assert_eq!((names_in(*level), named.is_alive()), (vec!["Actor_1".to_owned()], false));
    Ok(())
}

#[uobject::test]
fn an_edit_keeps_its_package_until_it_is_saved_and_a_plain_write_does_not() -> Result<()> {
    let project = Project::new();
    make::<Actor>(level(), "Hero", |_| {});
    project.save("Level")?;
    at::<Actor>("/Game/Level.Hero").edit("health", 1.0)?;
    collect_garbage()?;
    assert!(why_alive(project.open("Level"))?.is_some());
    project.save("Level")?;
    at::<Actor>("/Game/Level.Hero").borrow_mut().health = 2.0;
    collect_garbage()?;
    assert_eq!(find_by_path::<Package>("/Game/Level"), None);
    project.open("Level");
    assert_eq!(at::<Actor>("/Game/Level.Hero").borrow().health, 1.0);
    Ok(())
}

#[uobject::test]
fn references_outlast_the_absence_of_their_target() -> Result<()> {
    let project = Project::new();
    let bat = make::<Actor>(create_package("/Game/Cave")?, "Bat", |_| {});
    project.save("Cave")?;
    let hero = make::<Actor>(level(), "Hero", |hero| hero.watched = bat.downgrade()).retain();
    collect_garbage()?;
    assert_eq!((bat.is_alive(), hero.get_text("watched")?), (false, "/Game/Cave.Bat".to_owned()));

    project.open("Cave");
    let bat = hero.borrow().watched.upgrade();
    hero.set("target", bat)?;
    project.save("Level")?;
    unload_package(project.open("Cave"))?;
    assert!(!level().is_dirty());
    let copy = duplicate_object(*hero, level(), "Copy")?;
    copy.set_text("friends", &format!("({})", hero.get_text("target")?))?;

    project.open("Cave");
    let bat = at::<Actor>("/Game/Cave.Bat");
    assert_eq!((hero.borrow().target, copy.borrow().target, copy.borrow().friends[0]), (Some(bat), Some(bat), bat));
    Ok(())
}

#[uobject::test]
fn a_part_that_nothing_holds_is_not_saved_and_its_name_is_free() -> Result<()> {
    let orc = make::<Enemy>(level(), "Orc", |_| {});
    orc.edit("gear", vec![make::<Mesh>(orc, "Axe", |axe| axe.size = 77)])?;
    assert!(json(level()).contains("Orc:Axe"));
    orc.edit_with(|orc| orc.gear.clear())?;
    assert!(!json(level()).contains("Orc:Axe"));
    ObjectBuilder::<Actor>::new().outer(orc).name("Axe").fail_if_exists().build().map(drop)
}

#[uobject::test]
fn a_reference_to_an_object_without_a_home_is_an_error() {
    let stray = make::<Actor>(None, "Stray", |_| {});
    make::<Actor>(level(), "Hero", |hero| hero.friends = vec![stray]);
    let error = Document::of(level()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotAllowed);
    assert_mentions(error, &["/Game/Level.Hero", "friends", "Stray", "TRANSIENT"]);
}

#[uobject::test]
fn entries_with_dead_keys_are_left_out() -> Result<()> {
    #[uclass]
    struct Boss {
        threat: HashMap<Obj<Actor>, u32>,
    }
    let players = ["Ann", "Bob", "Cy"].map(|name| make::<Actor>(level(), name, |_| {}));
    make::<Boss>(level(), "Boss", |boss| boss.threat = players.into_iter().zip(1..).collect());
    players[..2].iter().try_for_each(Obj::destroy)?;
    after_trip(level(), |_| {
        assert_eq!(at::<Boss>("/Game/Level.Boss").borrow().threat, [(at("/Game/Level.Cy"), 3)].into())
    });
    Ok(())
}

#[uobject::test]
fn unknown_data_goes_with_copies_and_undo_but_not_with_recycling() -> Result<()> {
    let _loaded = level_with(
        r#""Hero": {"class": "/Script/Game.Actor", "properties": {"mana": 1234}}, "Lake": {"class": "/Script/Plugin.Water", "properties": {"depth": 5678}}"#,
    );
    assert_mentions(json(duplicate_object(level(), None, "/Game/Copy")?), &["1234", "Plugin.Water", "5678"]);
    let mut history = History::new();
    history.transact("Replace", || new_object::<Actor>(level(), "Hero", None))?;
    assert!(!json(level()).contains("1234"));
    history.undo()?;
    assert!(json(level()).contains("1234"));
    Ok(())
}

#[uobject::test]
fn setting_a_field_replaces_a_value_that_did_not_fit() -> Result<()> {
    let file = in_new_realm(|| {
        make::<Actor>(level(), "Hero", |hero| hero.stats.armor = 77);
        json(level())
    });
    let _loaded = load(file.replace("77", "3000").replace(r#""u8""#, r#""u32""#));
    let (hero, mut history) = (at::<Actor>("/Game/Level.Hero"), History::new());
    hero.set("stats.speed", 1.0)?;
    assert!(json(level()).contains("3000"));
    history.transact("Set", || hero.set("stats.armor", 5u8))?;
    assert!(!json(level()).contains("3000"));
    history.undo()?;
    assert!(json(level()).contains("3000"));
    Ok(())
}

#[uobject::test]
fn deleting_a_template_leaves_its_instances_whole_and_their_package_dirty() -> Result<()> {
    let project = Project::new();
    let wolf = make::<Enemy>(create_package("/Game/Kit")?, "Wolf", |wolf| wolf.health = 7.0);
    wolf.set_flags(ObjectFlags::ARCHETYPE, true)?;
    wolf.edit("gear", vec![make::<Mesh>(wolf, "Fang", |fang| fang.size = 9)])?;
    new_object(level(), "Placed", Some(wolf))?;
    project.save("Level")?;
    wolf.destroy()?;
    assert!(level().is_dirty());
    after_trip(level(), |_| {
        let placed = at::<Enemy>("/Game/Level.Placed");
        assert_eq!((placed.borrow().health, placed.get::<u32>("gear[0].size").unwrap()), (7.0, 9));
    });
    Ok(())
}

#[uobject::test]
fn a_weak_reference_to_a_creators_object_outlasts_the_collection_of_its_package() -> Result<()> {
    #[uclass]
    struct Mill {}
    #[uclass(creator = Mill)]
    struct Wheel {}
    #[uclass]
    struct Miller {
        wheel: Weak<Wheel>,
    }
    let project = Project::new();
    let wheel = Mill::as_creator(make(level(), "Mill", |_| {})).create::<Wheel>("Wheel")?;
    project.save("Level")?;
    let miller = make::<Miller>(None, "Miller", |miller| miller.wheel = wheel.downgrade()).retain();
    collect_garbage()?;
    assert!(!wheel.is_alive());
    project.open("Level");
    assert_eq!(miller.borrow().wheel.upgrade(), Some(at("/Game/Level.Mill:Wheel")));
    Ok(())
}
