//! New config reaches class defaults and live objects.

use std::path::PathBuf;

use uobject::config::{Config, reload_config};
use uobject::prelude::*;
use uobject::{ErrorKind, Warning};

use crate::classes::{Bot, Knight, Pawn, item, make, named};
use crate::{layered, write};

/// A file that is the realm's config.
struct GameIni(tempfile::TempDir);

impl GameIni {
    fn new(text: &str) -> Self {
        let file = Self(tempfile::tempdir().unwrap());
        let mut config = Config::new();
        config.add_file(file.write(text)).unwrap();
        set_config(config).unwrap();
        file
    }

    fn write(&self, text: &str) -> PathBuf {
        write(self.0.path(), "Game.ini", text)
    }

    fn reload(&self, text: &str) -> Vec<Warning> {
        self.write(text);
        reload_config().unwrap()
    }
}

#[uobject::test]
fn config_that_is_set_late_reaches_existing_objects() {
    let (plain, changed) = (make::<Knight>(), make::<Knight>());
    changed.borrow_mut().speed = 9.0;
    set_config(layered(&["[Demo.Pawn]\nSpeed=5"])).unwrap();
    let speeds = [plain, changed, make::<Knight>()].map(|knight| knight.borrow().speed);
    assert_eq!(speeds, [5.0, 9.0, 5.0]);

    set_config(Config::new()).unwrap();
    assert_eq!((plain.borrow().speed, make::<Pawn>().borrow().speed), (2.0, 1.0));
}

#[uobject::test]
fn a_reload_updates_and_tells_those_that_had_the_old_value() {
    let file = GameIni::new("[Demo.Pawn]\nSpeed=5\nLives=1\n+Maps=Town\nTitle=Sir");
    let (pawn, changed, knight) = (make::<Pawn>(), make::<Pawn>(), make::<Knight>());
    changed.borrow_mut().lives = 7;

    assert!(file.reload("[Demo.Pawn]\nLives=2\nTitle=Sir").is_empty());
    let (pawn, changed) = (pawn.borrow(), changed.borrow());
    assert_eq!((pawn.speed, pawn.lives, &pawn.maps), (1.0, 2, &vec!["Home".to_owned()]));
    assert_eq!((changed.lives, knight.borrow().speed, default_object::<Pawn>().borrow().lives), (7, 2.0, 2));
    assert_eq!((pawn.told.join(" "), changed.told.join(" ")), ("speed lives maps".into(), "speed maps".into()));
}

#[uobject::test]
fn a_reload_leaves_an_edit_of_the_defaults_alone_until_that_key_changes() {
    let file = GameIni::new("[Demo.Pawn]\nLives=1");
    default_object::<Pawn>().borrow_mut().lives = 4;
    let pawn = make::<Pawn>();
    file.reload("[Demo.Pawn]\nLives=1\nSpeed=3");
    assert_eq!((pawn.borrow().lives, make::<Pawn>().borrow().lives), (4, 4));
    file.reload("[Demo.Pawn]\nLives=2");
    assert_eq!((pawn.borrow().lives, make::<Pawn>().borrow().lives), (2, 2));
}

#[uobject::test]
fn a_recorded_override_holds_even_if_it_equals_the_old_value() {
    let file = GameIni::new("[Demo.Pawn]\nLives=1");
    let template = make::<Pawn>();
    template.set_flags(ObjectFlags::ARCHETYPE, true).unwrap();
    template.edit("lives", 4).and_then(|()| template.edit("lives", 1)).unwrap();
    let (follower, plain) = (new_object::<Pawn>(None, Name::NONE, Some(template)).unwrap(), make::<Pawn>());
    file.reload("[Demo.Pawn]\nLives=2");
    assert_eq!([template, follower, plain].map(|pawn| pawn.borrow().lives), [1, 1, 2]);
}

#[uobject::test]
fn a_typing_error_keeps_the_last_good_value() {
    let file = GameIni::new("[Demo.Pawn]\nSpeed=5");
    let pawn = make::<Pawn>();
    for _ in 0..2 {
        assert_eq!(file.reload("[Demo.Pawn]\nSpeed=6..5").len(), 1);
        assert_eq!((pawn.borrow().speed, make::<Pawn>().borrow().speed), (5.0, 5.0));
    }
    file.reload("[Demo.Pawn]\nSpeed=6.5");
    assert_eq!(pawn.borrow().speed, 6.5);
}

#[uobject::test]
fn a_reload_follows_per_object_sections() {
    let file = GameIni::new("[Demo.Bot]\nSkill=1\n[Boss Bot]\nSkill=9");
    let bots = ["Boss", "Grunt"].map(named::<Bot>);
    let skills = || bots.map(|bot| bot.borrow().skill);
    file.reload("[Demo.Bot]\nSkill=2\n[Boss Bot]\nSkill=9");
    assert_eq!(skills(), [9, 2]);
    file.reload("[Demo.Bot]\nSkill=2\n[Grunt Bot]\nSkill=5");
    assert_eq!(skills(), [2, 5]);
}

#[uobject::test]
fn a_reload_that_fails_changes_nothing() {
    let file = GameIni::new("[Demo.Pawn]\nLives=1");
    let (free, held) = (make::<Pawn>(), named::<Pawn>("Held"));
    let path = file.write("[Demo.Pawn]\nLives=2");

    let guard = held.borrow();
    let error = reload_config().unwrap_err();
    assert!(error.kind() == ErrorKind::Borrowed && error.message().contains("Held"), "{error}");
    drop(guard);

    std::fs::remove_file(path).unwrap();
    assert_eq!(reload_config().unwrap_err().kind(), ErrorKind::Io);
    assert_eq!([free, held, make::<Pawn>()].map(|pawn| pawn.borrow().lives), [1; 3]);

    file.reload("[Demo.Pawn]\nLives=2");
    assert_eq!(held.borrow().lives, 2);
}

#[uobject::test]
fn the_members_of_a_struct_follow_a_reload_one_by_one() {
    let file = GameIni::new("[Demo.Pawn]\nWeapon=(Name=Axe,Count=1)");
    let pawns = [(); 3].map(|()| make::<Pawn>());
    pawns[0].edit("weapon.name", "Axe").unwrap();
    pawns[1].set("weapon.count", 9).unwrap();
    file.reload("[Demo.Pawn]\nWeapon=(Name=Bow,Count=2)");
    assert_eq!(pawns.map(|pawn| pawn.borrow().weapon.clone()), [item("Axe", 2), item("Bow", 9), item("Bow", 2)]);
    assert!(!pawns[0].is_overridden("weapon.count").unwrap());
}
