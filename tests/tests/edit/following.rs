//! An instance ends up the same whether its level was open, closed, or it lay deleted in undo history.

use fastrand::Rng;
use uobject::Result;
use uobject::package::{Format, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::{Body, Stats, saved};
use crate::seeds::{self, expect, note, step};

#[uclass(path = "/Script/Follow.Beast")]
struct Beast {
    #[uproperty(config)]
    speed: i32,
    stats: Stats,
    tags: Vec<String>,
    #[uproperty(subobject)]
    body: Obj<Body>,
    #[uproperty(instanced)]
    extras: Vec<Obj<Body>>,
}

const PATHS: [&str; 5] = ["speed", "stats.armor", "tags", "body.scale", "extras[0].scale"];

/// A path, and one of so few values that a template often comes to have that of an override.
fn setting(rng: &mut Rng) -> (&'static str, String) {
    let (path, number) = (PATHS[rng.usize(..PATHS.len())], rng.u8(..3));
    (path, if path == "tags" { format!("(T{number})") } else { number.to_string() })
}

fn placed(level: &str) -> Obj<Beast> {
    find_by_path(&format!("/Game/{level}.Placed")).unwrap()
}

fn change_template(rng: &mut Rng, template: Obj<Beast>, history: &mut History, files: &mut Vec<Vec<u8>>) -> Result<()> {
    let (path, text) = setting(rng);
    let choice = rng.u8(..8);
    let what = ["edit", "edit", "write", "undo", "redo", "reload", "config", "collect"][choice as usize];
    note(format!("{what}: {path}, {text}"));
    match choice {
        0 | 1 => history.transact("Edit", || template.edit_text(path, &text)),
        2 => template.set_text(path, &text),
        3 => history.undo().map(drop),
        4 => history.redo().map(drop),
        5 => {
            files.push(saved(template.package().unwrap(), Format::Binary));
            read_package(&files[rng.usize(..files.len())][..]).map(drop)
        }
        6 => {
            let mut config = Config::new();
            config.add_text("tuning", format!("[/Script/Follow.Beast]\nSpeed={}", rng.u8(10..13)))?;
            set_config(config).map(drop)
        }
        _ => collect_garbage().map(drop),
    }
}

fn run(rng: &mut Rng) -> Result<()> {
    let (mut of_template, mut of_level, mut files) = (History::new(), History::new(), Vec::new());
    let template = ObjectBuilder::<Beast>::new()
        .outer(create_package("/Game/Kit")?)
        .name("Beast")
        .flags(ObjectFlags::ARCHETYPE)
        .build()?;
    template.edit("extras", vec![new_object::<Body>(template, "Horn", None)?])?;
    let levels = ["Open", "Closed", "Deleted"];
    for level in levels {
        new_object(create_package(&format!("/Game/{level}"))?, "Placed", Some(template))?.add_to_root();
    }
    let mut round = |rng: &mut Rng| {
        let ((path, text), how) = (setting(rng), rng.u8(..4));
        note(format!("{} in the instance: {path}, {text}", ["write", "revert", "edit", "edit"][how as usize]));
        for instance in levels.map(placed) {
            match how {
                0 => instance.set_text(path, &text)?,
                1 => instance.revert(path)?,
                _ => of_level.transact("Override", || instance.edit_text(path, &text))?,
            }
        }
        let closed = saved(create_package("/Game/Closed")?, Format::Json);
        unload_package(create_package("/Game/Closed")?)?;
        of_level.transact("Delete", || placed("Deleted").destroy())?;

        for _ in 0..rng.u8(1..6) {
            step(rng, |rng| change_template(rng, template, &mut of_template, &mut files))?;
        }

        of_level.undo()?;
        drop(read_package(&closed[..])?);
        placed("Closed").add_to_root();
        let [open, closed, deleted] = levels.map(|level| {
            PATHS.map(|path| (placed(level).get_text(path).unwrap(), placed(level).is_overridden(path).unwrap()))
        });
        expect(&closed, &open, "a closed instance");
        expect(&deleted, &open, "a deleted instance");
        Ok(())
    };
    (0..10).try_for_each(|_| step(rng, &mut round))
}

#[test]
fn an_instance_is_its_template_plus_its_overrides_wherever_it_was() {
    seeds::check(30, run);
}
