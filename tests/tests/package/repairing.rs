//! Redirects mend what was renamed by hand, and a repair does away with them.

use std::fs;

use uobject::Result;
use uobject::package::repair_references;
use uobject::prelude::*;

use crate::classes::Actor;
use crate::identity::{assert_bat_is, hero_and_bat};
use crate::support::*;

fn redirect(lines: &str) -> Result<()> {
    let mut config = Config::new();
    config.add_text("Engine.ini", format!("[CoreRedirects]\n{lines}"))?;
    set_config(config).map(|warnings| assert!(warnings.is_empty()))
}

#[test]
fn a_project_that_was_changed_by_hand_loads_with_redirects_and_after_a_repair_without() -> Result<()> {
    let project = hero_and_bat()?;
    project.patch("Cave", "\"Bat", "\"Moth");
    fs::rename(project.file("Cave"), project.file("Grotto"))?;
    fs::write(project.file("Notes"), "[]")?;
    let lines = r#"+ObjectRedirects=(OldName="/Game/Cave.Bat",NewName="Moth")
        +PackageRedirects=(OldName="/Game/Cave",NewName="/Game/Grotto")"#;
    project.run(|| {
        redirect(lines)?;
        let _level = project.load("Level");
        assert_bat_is("/Game/Grotto.Moth");
        Ok(())
    })?;
    for rewritten in [vec![project.file("Grotto").canonicalize()?, project.file("Level").canonicalize()?], Vec::new()] {
        let repair = project.run(|| redirect(lines).and_then(|()| repair_references(|_, all| assert_eq!(all, 3))))?;
        assert_eq!(repair.rewritten, rewritten);
        assert_mentions(&repair.warnings[0], &["Notes.json", "not a package"]);
    }
    let repaired = project.text("Level");
    project.change("Level", |_| {
        assert_bat_is("/Game/Grotto.Moth");
        Ok(())
    })?;
    assert_eq!(project.text("Level"), repaired);
    Ok(())
}

#[test]
fn an_object_that_is_there_is_not_redirected() -> Result<()> {
    let project = hero_and_bat()?;
    project.change("Level", |_| {
        redirect(r#"+ObjectRedirects=(OldName="/Game/Cave.Bat",NewName="/Game/Level.Hero")"#)?;
        drop(project.load("Level"));
        assert_bat_is("/Game/Cave.Bat");
        Ok(())
    })
}

#[test]
fn after_a_repair_a_package_can_forget_its_moves() -> Result<()> {
    let project = hero_and_bat()?;
    project.change("Cave", |cave| at::<Actor>("/Game/Cave.Bat").rename(cave, "Moth"))?;
    project.run(|| repair_references(|_, _| {}))?;
    project.change("Cave", |cave| {
        cave.forget_moves();
        assert!(cave.is_dirty());
        Ok(())
    })?;
    assert!(!project.text("Cave").contains("Bat"));
    project.change("Level", |_| {
        assert_bat_is("/Game/Cave.Moth");
        Ok(())
    })
}
