//! An object stays itself when it is renamed or moved, and no later object passes for it.

use std::fs;

use uobject::package::{Document, Format, overwrite_package, unload_package};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::*;
use crate::support::*;

/// The level's hero refers to the cave's bat, to its wing, and softly to the bat.
pub fn hero_and_bat() -> Result<Project> {
    let project = Project::new();
    project.run(|| {
        let bat = make::<Actor>(create_package("/Game/Cave")?, "Bat", |bat| bat.health = 7.0);
        let wing = make::<Actor>(bat, "Wing", |_| {});
        make::<Actor>(level(), "Hero", |hero| {
            (hero.target, hero.friends, hero.home) = (Some(bat), vec![wing], bat.into())
        });
        project.save("Level").and_then(|()| project.save("Cave"))
    })?;
    Ok(project)
}

fn hero() -> Obj<Actor> {
    at("/Game/Level.Hero")
}

fn bat() -> Obj<Actor> {
    at("/Game/Cave.Bat")
}

#[track_caller]
pub fn assert_bat_is(path: &str) {
    let hero = hero().borrow();
    let bat = hero.target.filter(Obj::is_alive).expect("the hero has the bat");
    assert_eq!((bat.path().as_str(), bat.borrow().health, hero.home.path()), (path, 7.0, path));
    assert_eq!(hero.friends[0].outer(), Some(bat.erase()));
}

type Move = fn(&Project) -> Result<()>;

fn move_bat(project: &Project, change: Move) -> Result<()> {
    project.run(|| {
        let _cave = project.load("Cave");
        change(project)
    })
}

/// Each changes the cave, saves what it has changed, and leaves the bat at a path.
const MOVES: [(Move, &str); 9] = [
    (|project| bat().rename(bat().outer(), "Moth").and_then(|()| project.save("Cave")), "/Game/Cave.Moth"),
    (
        |project| bat().rename(make::<Actor>(bat().outer(), "Roof", |_| {}), "Bat").and_then(|()| project.save("Cave")),
        "/Game/Cave.Roof:Bat",
    ),
    (|project| to_the_attic(project).and_then(|()| project.save("Cave")), "/Game/Attic.Owl"),
    (|project| to_the_attic(project).and_then(|()| Ok(fs::remove_file(project.file("Cave"))?)), "/Game/Attic.Owl"),
    (to_the_grotto, "/Game/Grotto.Bat"),
    (|project| to_the_grotto(project).and_then(|()| Ok(fs::remove_file(project.file("Cave"))?)), "/Game/Grotto.Bat"),
    (
        |project| {
            to_the_grotto(project)?;
            project.run(|| {
                new_object::<Actor>(create_package("/Game/Cave")?, "Bat", None).and_then(|_| project.save("Cave"))
            })
        },
        "/Game/Grotto.Bat",
    ),
    (
        |project| {
            bat().rename(bat().outer(), "Moth")?;
            make::<Actor>(project.open("Cave"), "Bat", |_| {});
            project.save("Cave")
        },
        "/Game/Cave.Moth",
    ),
    (
        |project| {
            let bat = bat();
            ["Moth", "Bat", "Gnat"]
                .into_iter()
                .try_for_each(|name| bat.rename(bat.outer(), name).and_then(|()| project.save("Cave")))?;
            bat.package().unwrap().rename(None, "/Game/Grotto")?;
            bat.rename(bat.outer(), "Fly").and_then(|()| project.save("Grotto"))
        },
        "/Game/Grotto.Fly",
    ),
];

fn to_the_attic(project: &Project) -> Result<()> {
    bat().rename(create_package("/Game/Attic")?, "Owl").and_then(|()| project.save("Attic"))
}

fn to_the_grotto(project: &Project) -> Result<()> {
    project.open("Cave").rename(None, "/Game/Grotto").and_then(|()| project.save("Grotto"))
}

#[test]
fn a_closed_level_follows_every_kind_of_move() -> Result<()> {
    MOVES.into_iter().try_for_each(|(change, path)| {
        let project = hero_and_bat()?;
        move_bat(&project, change)?;
        // The second time, the level has the new paths.
        (0..2).try_for_each(|_| {
            project.change("Level", |_| {
                assert_bat_is(path);
                Ok(())
            })
        })
    })
}

#[test]
fn a_level_that_waits_for_an_unloaded_object_gets_it_from_its_new_place() -> Result<()> {
    MOVES.into_iter().try_for_each(|(change, path)| {
        let project = hero_and_bat()?;
        project.run(|| {
            let _level = project.load("Level");
            unload_package(project.open("Cave"))?;
            move_bat(&project, change)?;
            let bat = hero().borrow().home.clone();
            let _home = project.open(path["/Game/".len()..].split('.').next().unwrap());
            assert_eq!(hero().borrow().target.map(|bat| bat.path()).as_deref(), Some(path));
            // A soft reference in memory is only a path, which a later object may have.
            assert!([path, "/Game/Cave.Bat"].contains(&&*bat.load()?.path()));
            Ok(())
        })
    })
}

#[test]
fn a_level_follows_a_rename_that_is_not_saved_yet() -> Result<()> {
    let project = hero_and_bat()?;
    project.run(|| {
        let (cave, bat) = (project.load("Cave"), bat());
        bat.rename(cave.package(), "Moth")?;
        cave.package().rename(None, "/Game/Grotto")?;
        let _level = project.load("Level");
        assert_bat_is("/Game/Grotto.Moth");
        assert_eq!(find_by_path::<Package>("/Game/Cave"), None);
        // The level now has an address that no file of the grotto will.
        project.save("Level")?;
        bat.rename(cave.package(), "Gnat").and_then(|()| project.save("Grotto"))
    })?;
    project.change("Level", |_| {
        assert_bat_is("/Game/Grotto.Gnat");
        Ok(())
    })
}

#[test]
fn a_package_that_was_only_dirty_through_a_rename_loses_nothing_by_a_collection() -> Result<()> {
    let project = hero_and_bat()?;
    project.run(|| {
        let level = project.load("Level").package();
        let bat = bat().retain();
        bat.rename(bat.outer(), "Moth").and_then(|()| project.save("Cave"))?;
        assert!(level.is_dirty());
        collect_garbage().map(|_| assert!(!level.is_alive()))
    })?;
    project.change("Level", |_| {
        assert_bat_is("/Game/Cave.Moth");
        Ok(())
    })
}

#[test]
fn an_unsaved_move_that_a_saved_file_relies_on_outlasts_a_collection() -> Result<()> {
    let project = hero_and_bat()?;
    project.run(|| {
        let (_, cave) = (project.open("Level"), project.open("Cave"));
        bat().rename(cave, "Moth").and_then(|()| project.save("Level"))?;
        collect_garbage()?;
        assert!(cave.is_alive() && cave.is_dirty());
        project.save("Cave")
    })?;
    project.change("Level", |_| {
        assert_bat_is("/Game/Cave.Moth");
        Ok(())
    })
}

#[test]
fn an_inner_object_is_found_after_its_former_outer_has_moved_and_ended() -> Result<()> {
    let project = hero_and_bat()?;
    project.change("Cave", |cave| bat().rename(cave, "Moth"))?;
    project.change("Cave", |cave| at::<Actor>("/Game/Cave.Moth:Wing").rename(cave, "Fan"))?;
    project.change("Cave", |_| at::<Actor>("/Game/Cave.Moth").destroy())?;
    project.run(|| {
        assert_eq!((project.open("Level"), hero().borrow().friends[0]), (level(), at("/Game/Cave.Fan")));
        Ok(())
    })?;
    project.change("Cave", |_| at::<Actor>("/Game/Cave.Fan").destroy())?;
    assert!(!project.text("Cave").contains("moved"));
    Ok(())
}

#[test]
fn a_later_object_of_the_same_name_is_another_but_a_plain_path_finds_it() -> Result<()> {
    for saves_between in [false, true] {
        let project = hero_and_bat()?;
        project.change("Cave", |cave| {
            bat().destroy()?;
            saves_between.then(|| project.save("Cave")).transpose()?;
            new_object::<Actor>(make::<Actor>(cave, "Bat", |bat| bat.health = 7.0), "Wing", None).map(drop)
        })?;
        let before = project.text("Level");
        project.run(|| {
            assert_mentions(&load_package(project.file("Level"))?.warnings()[0], &["/Game/Cave.Bat", "another object"]);
            drop(project.load("Cave"));
            assert!(!hero().borrow().target.unwrap().is_alive() && !hero().borrow().friends[0].is_alive());
            project.save("Level")
        })?;
        assert_mentions(project.text("Level"), &[r#""target": "/Game/Cave.Bat#0""#]);
        fs::write(project.file("Level"), before.replace("#0", ""))?;
        project.change("Level", |_| {
            assert_bat_is("/Game/Cave.Bat");
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn the_newest_object_is_not_taken_for_one_that_only_another_file_has_known() -> Result<()> {
    let project = hero_and_bat()?;
    project.change("Level", |_| {
        let short_lived = make::<Actor>(project.open("Cave"), Name::NONE, |_| {});
        hero().set("target", short_lived).and_then(|()| project.save("Level"))?;
        fs::copy(project.file("Level"), project.file("Old"))?;
        short_lived.destroy().and_then(|()| project.save("Cave"))
    })?;
    fs::rename(project.file("Old"), project.file("Level"))?;
    project.change("Cave", |cave| {
        assert_eq!(make::<Actor>(cave, Name::NONE, |_| {}).name(), "Actor_1");
        new_object::<Actor>(cave, "Actor_0", None).map(drop)
    })?;
    project.run(|| {
        assert_eq!((project.open("Level"), hero().borrow().target.unwrap().is_alive()), (level(), false));
        Ok(())
    })
}

#[test]
fn a_package_that_is_built_anew_goes_on_from_the_file_that_it_replaces() -> Result<()> {
    let rebuild = |project: &Project, names: &[&str], saves_user_first: bool| {
        project.run(|| {
            let cave = create_package("/Game/Cave")?;
            for &name in names {
                make::<Actor>(make::<Actor>(cave, name, |bat| bat.health = 7.0), "Wing", |_| {});
            }
            make::<Actor>(create_package("/Game/User")?, "Fan", |fan| fan.target = Some(bat()));
            let order = if saves_user_first { ["User", "Cave"] } else { ["Cave", "User"] };
            order.into_iter().try_for_each(|name| project.save(name))
        })
    };
    for saves_user_first in [false, true] {
        let project = hero_and_bat()?;
        rebuild(&project, &["Bat"], saves_user_first)?;
        assert!(!project.text("Cave").contains("generation"));
        move_bat(&project, MOVES[7].0)?;
        rebuild(&project, &["Bat", "Moth"], saves_user_first)?;
        project.run(|| {
            let _loaded = (project.load("Level"), project.load("User"));
            assert_bat_is("/Game/Cave.Moth");
            assert_eq!(at::<Actor>("/Game/User.Fan").borrow().target, Some(bat()));
            Ok(())
        })?;

        project.change("Cave", |_| at::<Actor>("/Game/Cave.Moth").destroy())?;
        rebuild(&project, &["Bat", "Moth"], saves_user_first)?;
        project.run(|| {
            assert_eq!((project.open("Level"), hero().borrow().target.unwrap().is_alive()), (level(), false));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn undo_gives_an_object_its_identity_back_also_after_a_save() -> Result<()> {
    let project = hero_and_bat()?;
    let before = project.text("Cave");
    project.change("Cave", |cave| {
        let mut history = History::new();
        history.transact("Rename", || bat().rename(cave, "Moth"))?;
        json(cave);
        history.undo()?;
        history.transact("Delete", || bat().destroy())?;
        project.save("Cave").and_then(|()| history.undo()).map(drop)
    })?;
    assert_eq!(project.text("Cave"), before);
    project.change("Level", |_| {
        assert_bat_is("/Game/Cave.Bat");
        Ok(())
    })
}

#[test]
fn a_reload_moves_objects_to_their_places_in_the_file_and_keeps_their_handles() -> Result<()> {
    let project = hero_and_bat()?;
    project.change("Cave", |cave| new_object::<Actor>(cave, "Rat", None).map(drop))?;
    project.run(|| {
        let (_level, bat, rat) = (project.load("Level"), bat(), at::<Actor>("/Game/Cave.Rat"));
        project.change("Cave", |cave| {
            let [bat, rat] = ["Bat", "Rat"].map(|name| find_object::<Actor>(cave, name).unwrap());
            [(bat, "Swap"), (rat, "Bat"), (bat, "Rat")]
                .into_iter()
                .try_for_each(|(object, name)| object.rename(cave, name))
        })?;
        drop(project.load("Cave"));
        assert_bat_is("/Game/Cave.Rat");
        assert_eq!((hero().borrow().target, rat.name().to_string()), (Some(bat), "Bat".into()));

        bat.rename(bat.outer(), "Unsaved")?;
        assert_eq!(json(project.load("Cave").package()), project.text("Cave"));
        assert_eq!(bat.name(), "Rat");
        Ok(())
    })
}

#[test]
fn a_soft_reference_follows_while_its_package_stays_closed() -> Result<()> {
    let project = hero_and_bat()?;
    project.change("Level", |_| hero().edit_with(|hero| (hero.target, hero.friends) = (None, Vec::new())))?;
    project.change("Cave", |cave| {
        bat().rename(cave, "Moth").and_then(|()| new_object::<Actor>(cave, "Bat", None)).map(drop)
    })?;
    // Also in the binary format.
    Document::open(project.file("Cave"))?.save(project.0.path().join("Cave.upkg"))?;
    fs::remove_file(project.file("Cave"))?;
    project.change("Level", |_| {
        assert_eq!((hero().borrow().home.path(), find_by_path::<Package>("/Game/Cave")), ("/Game/Cave.Moth", None));
        Ok(())
    })?;
    assert_mentions(project.text("Level"), &[r#""home": "/Game/Cave.Moth#1""#]);
    Ok(())
}

#[test]
fn a_file_of_version_1_follows_a_rename_too() -> Result<()> {
    let project = hero_and_bat()?;
    let level = r#"{"uobject": 1, "package": "/Game/Level", "objects": {"Hero": {"class": "Actor", "properties":
        {"target": "/Game/Cave.Bat", "friends": ["/Game/Cave.Bat:Wing"], "home": "/Game/Cave.Bat"}}}}"#;
    fs::write(project.file("Level"), level)?;
    move_bat(&project, MOVES[8].0)?;
    project.change("Level", |_| {
        assert_bat_is(MOVES[8].1);
        Ok(())
    })
}

#[test]
fn the_old_file_of_a_renamed_package_says_where_it_has_gone_unless_it_was_saved_as() -> Result<()> {
    let project = hero_and_bat()?;
    let before = project.text("Cave");
    project.run(|| {
        let cave = project.open("Cave");
        cave.rename(None, "/Game/Copy").and_then(|()| overwrite_package(cave, project.file("Copy")))
    })?;
    assert_eq!(project.text("Cave"), before);
    project.run(|| to_the_grotto(&project))?;
    assert_eq!(Document::open(project.file("Cave"))?.objects().len(), 0);
    let error = load_package(project.file("Cave")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert_mentions(error, &["Cave.json", "renamed to /Game/Grotto"]);
    Ok(())
}

#[test]
fn two_runs_give_the_same_files_and_both_formats_keep_the_past() -> Result<()> {
    let run = || {
        let project = hero_and_bat()?;
        move_bat(&project, MOVES[8].0).and_then(|()| project.change("Level", |_| Ok(())))?;
        Result::<_>::Ok(["Level", "Cave", "Grotto"].map(|name| project.text(name)))
    };
    let texts = run()?;
    assert_eq!(texts, run()?);
    texts.into_iter().try_for_each(|text| {
        let mut back = Vec::new();
        Document::read(&in_both_formats(&text)[0][..])?.write(&mut back, Format::Json)?;
        assert_eq!(String::from_utf8_lossy(&back), text);
        Ok(())
    })
}

#[uobject::test]
fn moves_that_lead_in_a_circle_or_ever_deeper_lead_nowhere() {
    let file = |moved: &str, target: &str| {
        let objects = format!(r#"{{"Hero": {{"class": "Actor", "properties": {{"target": "{target}"}}}}}}"#);
        format!(r#"{{"uobject": 2, "package": "/Game/Level", "moved": {{{moved}}}, "objects": {objects}}}"#)
    };
    for moved in [r#""A#0": "B#0", "B#0": "A#0""#, r#""A#0": "A:A#0""#, r#""A": "A""#] {
        in_new_realm(|| assert_mentions(&load(file(moved, "A#0")).warnings()[0], &["which is missing"]));
    }
    for (moved, target) in [(r#""A#x": "B""#, "A"), ("", "A#"), ("", "A#4294967296"), (r#""A": "../B""#, "A")] {
        let error = uobject::package::read_package(file(moved, target).as_bytes()).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidName && error.location().is_some(), "{error}");
    }
}
