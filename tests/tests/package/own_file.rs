//! A save never overwrites what the program has not seen, and `is_dirty` is about the package's own file.

use std::fs;

use uobject::package::{Format, overwrite_package};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::Actor;
use crate::support::*;

fn saved_level() -> Result<(Project, Obj<Actor>)> {
    let (project, hero) = (Project::new(), make::<Actor>(level(), "Hero", |_| {}));
    project.save("Level").map(|()| (project, hero))
}

#[uobject::test]
fn a_file_that_has_changed_is_replaced_only_on_request() -> Result<()> {
    let (project, hero) = saved_level()?;
    let theirs = project.text("Level").replace("Hero", "Theirs");
    fs::write(project.file("Level"), &theirs)?;
    hero.set("health", 1.0)?;
    let error = project.save("Level").unwrap_err();
    assert_eq!((error.kind(), project.text("Level"), level().is_dirty()), (ErrorKind::Conflict, theirs, true));
    assert_mentions(error, &["Level.json", "overwrite_package"]);

    overwrite_package(level(), project.file("Level"))?;
    assert!(project.text("Level").contains("Hero") && !level().is_dirty());
    project.save("Level")
}

#[uobject::test]
fn an_autosave_leaves_the_package_dirty_and_so_does_reading_it_back() -> Result<()> {
    let (project, hero) = saved_level()?;
    hero.set("health", 1.0)?;
    save_package(level(), project.file("Auto"))?;
    let autosave = bytes(level(), Format::Binary);
    assert_eq!((level().is_dirty(), level().file()), (true, Some(project.file("Level"))));

    drop(load_package(project.file("Level"))?);
    assert_eq!((level().is_dirty(), hero.borrow().health), (false, 100.0));
    drop(load(autosave));
    collect_garbage()?;
    assert_eq!((level().is_dirty(), hero.borrow().health), (true, 1.0));
    Ok(())
}

#[uobject::test]
fn a_copy_of_an_open_packages_file_never_replaces_it() -> Result<()> {
    let (project, hero) = saved_level()?;
    let elsewhere = tempfile::tempdir()?;
    let copies = [project.file("Copy"), elsewhere.path().join("Level.json")];
    copies.iter().try_for_each(|copy| fs::write(copy, project.text("Level")))?;
    hero.set("health", 1.0)?;
    assert_eq!(load_package(&copies[0])?.package().path(), "/Game/Copy");
    assert_eq!(load_package(&copies[1]).unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(hero.borrow().health, 1.0);
    Ok(())
}

#[test]
fn a_rename_a_move_or_a_deletion_dirties_the_packages_that_refer_to_the_object() -> Result<()> {
    let changes: [fn(Obj<Actor>) -> Result<()>; 4] = [
        |bat| bat.rename(bat.outer(), "Moth"),
        |bat| bat.rename(create_package("/Game/Attic")?, "Bat"),
        |bat| bat.package().unwrap().rename(None, "/Game/Grotto"),
        |bat| bat.destroy(),
    ];
    changes.into_iter().try_for_each(|change| {
        in_new_realm(|| {
            let (project, hero) = saved_level()?;
            let bat = make::<Actor>(create_package("/Game/Cave")?, "Bat", |_| {});
            hero.set("target", bat)?;
            project.save("Level")?;
            bat.set("health", 1.0)?;
            assert!(!level().is_dirty());
            change(bat).map(|()| assert!(level().is_dirty()))
        })
    })
}
