//! Users' code that runs while a package is saved or loaded.

use std::panic::{AssertUnwindSafe, catch_unwind};

use uobject::ErrorKind;
use uobject::package::read_package;
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

#[uclass(path = "/Script/Game.Player", hooks)]
pub struct Player {
    pub score: u32,
    pub rival: Option<Obj<Player>>,
    pub set_by_post_init: u32,
    pub panics_in: String,
    #[uproperty(skip)]
    pub rival_scores: Vec<u32>,
}

impl Hooks for Player {
    fn post_init(this: Obj<Self>) {
        this.borrow_mut().set_by_post_init = this.name().number().unwrap_or(0);
    }

    fn post_load(this: Obj<Self>) {
        assert_ne!(this.borrow().panics_in, "post_load");
        collect_garbage().unwrap();
        let rival = this.borrow().rival;
        let score = rival.map(|rival| rival.borrow().score);
        this.borrow_mut().rival_scores.extend(score);
    }

    fn pre_save(this: Obj<Self>) {
        assert_ne!(this.borrow().panics_in, "pre_save");
        if this.borrow().score == 42 && this.inner_objects().next().is_none() {
            make::<Mesh>(this, "Trophy", |_| {});
        }
    }
}

#[uobject::test]
fn post_load_runs_once_after_every_value_is_in_place() {
    let a = make::<Player>(level(), "A", |a| a.score = 1);
    a.borrow_mut().rival = Some(make::<Player>(level(), "B", |b| (b.score, b.rival) = (2, Some(a))));
    after_trip(level(), |_| {
        assert_eq!(at::<Player>("/Game/Level.A").borrow().rival_scores, [2]);
        assert_eq!(at::<Player>("/Game/Level.B").borrow().rival_scores, [1]);
    });
}

#[uobject::test]
fn a_saved_default_wins_over_what_post_init_sets() {
    make::<Player>(level(), "P_7", |player| player.set_by_post_init = 0);
    after_trip(level(), |_| assert_eq!(at::<Player>("/Game/Level.P_7").borrow().set_by_post_init, 0));
}

#[uobject::test]
fn what_pre_save_makes_is_saved() {
    make::<Player>(level(), "P", |player| player.score = 42);
    after_trip(level(), |_| assert!(find_by_path::<Mesh>("/Game/Level.P:Trophy").is_some()));
}

#[uobject::test]
fn a_panic_while_saving_leaves_the_old_file_and_the_package_unsaved() {
    let folder = tempfile::tempdir().unwrap();
    let (file, player) = (folder.path().join("Level.upkg"), make::<Player>(level(), "P", |_| {}));
    save_package(level(), &file).unwrap();
    let old = std::fs::read(&file).unwrap();
    player.borrow_mut().panics_in = "pre_save".into();
    assert!(catch_unwind(AssertUnwindSafe(|| save_package(level(), &file))).is_err());
    assert_eq!((std::fs::read(&file).unwrap(), folder.path().read_dir().unwrap().count()), (old, 1));
    assert!(level().is_dirty());
}

#[uobject::test]
fn a_panic_while_reloading_puts_everything_back() {
    let player = make::<Player>(level(), "P", |player| (player.score, player.panics_in) = (1, "post_load".into()));
    let in_file = [make::<Mesh>(level(), "OnlyInFile", |_| {}), make::<Mesh>(level(), "OtherClass", |_| {})];
    let bad = bytes(level(), FORMATS[0]);
    in_new_realm(|| {
        assert!(catch_unwind(|| read_package(&bad[..])).is_err());
        assert_eq!((find_by_path::<Object>("/Game/Level"), objects::<Player>().count()), (None, 0));
    });

    in_file.iter().for_each(|mesh| mesh.destroy().unwrap());
    let live = ["OnlyLive", "OtherClass"].map(|name| make::<Actor>(level(), name, |_| {}));
    (player.borrow_mut().score, player.borrow_mut().panics_in) = (2, String::new());
    let before = json(level());
    assert!(catch_unwind(|| read_package(&bad[..])).is_err());
    assert!(live.iter().all(Obj::is_alive) && !level().is_dirty());
    assert_eq!(json(level()), before);
}

#[uobject::test]
fn a_borrow_that_is_in_the_way_is_named() {
    let hero = make::<Actor>(level(), "Hero", |_| {});
    let saved = json(level());
    let writer = hero.borrow_mut();
    let error = uobject::package::Document::of(level()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Borrowed);
    assert_mentions(error, &["/Game/Level.Hero"]);
    drop(writer);
    let _reader = hero.borrow();
    assert_eq!(json(level()), saved);
    assert_eq!(read_package(saved.as_bytes()).unwrap_err().kind(), ErrorKind::Borrowed);
}
