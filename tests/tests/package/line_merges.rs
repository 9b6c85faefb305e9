//! Git merges JSON packages without a driver.

use std::process::Command;

use uobject::Result;
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

/// Commits a change of the level on each of two branches, and merges them.
fn merge(project: &Project, sides: [&dyn Fn() -> Result<()>; 2]) -> Result<()> {
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.current_dir(project.0.path()).env("GIT_CONFIG_GLOBAL", "").env("GIT_CONFIG_NOSYSTEM", "1");
        let output =
            git.args("-c user.name=A -c user.email=a@example.org".split(' ').chain(arguments.split(' '))).output()?;
        assert!(output.status.success(), "{output:?}\n{}", project.text("Level"));
        Result::<()>::Ok(())
    };
    ["init -b ours", "add .", "commit -m base", "branch theirs"].into_iter().try_for_each(git)?;
    for (branch, change) in ["theirs", "ours"].into_iter().zip(sides) {
        git(&format!("checkout {branch}"))?;
        project.change("Level", |_| change())?;
        git("commit -am change")?;
    }
    git("merge theirs -m merge")
}

fn level_of_instances() -> Result<Project> {
    let project = Project::new();
    project.run(|| {
        let wolf = make::<Enemy>(level(), "Wolf", |_| {});
        wolf.set_flags(ObjectFlags::ARCHETYPE, true)?;
        ["A", "M", "P", "Z"].into_iter().try_for_each(|name| new_object(level(), name, Some(wolf)).map(drop))?;
        project.save("Level")
    })?;
    Ok(project)
}

#[test]
fn edits_to_neighbouring_properties_merge_whether_or_not_they_had_values() -> Result<()> {
    let edits = [
        ("health", "1"),
        ("stats.speed", "3"),
        ("stats.armor", "4"),
        ("target", "/Game/Level.Z"),
        ("friends", "(/Game/Level.A)"),
    ];
    let object = || at::<Enemy>("/Game/Level.M");
    for (pair, has_values) in edits.windows(2).flat_map(|pair| [(pair, false), (pair, true)]) {
        let project = level_of_instances()?;
        if has_values {
            project.change("Level", |_| pair.iter().try_for_each(|(path, text)| object().edit_text(path, text)))?;
        }
        let change =
            |(path, text)| move || if has_values { object().revert(path) } else { object().edit_text(path, text) };
        merge(&project, [&change(pair[0]), &change(pair[1])])?;
        let merged = project.text("Level");
        project.change("Level", |_| {
            assert_eq!(object().overrides()?, Vec::from_iter(pair.iter().filter(|_| !has_values).map(|edit| edit.0)));
            Ok(())
        })?;
        assert_eq!(project.text("Level"), merged);
    }
    Ok(())
}

#[test]
fn placing_and_deleting_different_objects_merges() -> Result<()> {
    let project = level_of_instances()?;
    let change = |new, old| move || new_object::<Enemy>(level(), new, None).and_then(|_| at::<Enemy>(old).destroy());
    merge(&project, [&change("B", "/Game/Level.A"), &change("Q", "/Game/Level.P")])?;
    project.change("Level", |level| {
        assert_eq!(names_in(level), ["Wolf", "M", "Z", "B", "Q"]);
        Ok(())
    })
}

#[uobject::test]
fn a_list_of_numbers_takes_few_lines() {
    #[uclass]
    struct Terrain {
        heights: Vec<f32>,
    }
    let terrain = make::<Terrain>(level(), "Terrain", |_| {});
    let empty = json(level()).lines().count();
    for (length, lines) in [(16, 1), (40, 5), (10_000, 22)] {
        terrain.borrow_mut().heights = (0..length).map(|height| height as f32).collect();
        assert_eq!(json(level()).lines().count() - empty, lines);
        after_trip(level(), |_| assert_eq!(at::<Terrain>("/Game/Level.Terrain").borrow().heights.len(), length));
    }
}
