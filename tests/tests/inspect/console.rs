use uobject::inspect::Console;
use uobject::package::Document;
use uobject::prelude::*;

use crate::world::{Enemy, HOSTILE, Link, drives_a_terminal, page, world};

#[track_caller]
fn run(line: &str) -> String {
    Console::new().run(line).unwrap()
}

#[uobject::test]
fn list_takes_a_class_or_an_outer_and_a_text() {
    world();
    assert_eq!(
        run("list enemy"),
        "/Game/Level.Boss    Enemy\n/Game/Level.Minion  Enemy\n/Game/Level.Stray   Enemy\n3 objects"
    );
    assert_eq!(run("list /Game/Level INI"), "/Game/Level.Minion  Enemy\n1 object");
    assert_eq!(run("list Boss"), "/Game/Level.Boss:mesh  Mesh\n1 object");
    assert!(run("list").contains("/Game/Level.Stray:mesh") && !run("list").contains("Default__"));
    assert!(run("classes").contains("3 objects, 12 bytes"), "{}", run("classes"));
}

#[uobject::test]
fn a_long_list_is_cut_short_and_says_so() {
    (0..150).for_each(|_| drop(new_object::<Link>(None, Name::NONE, None)));
    let listed = run("list Link");
    assert_eq!(listed.lines().count(), 101);
    assert!(listed.ends_with("150 objects, of which the first 100 are shown"));
}

#[uobject::test]
fn dump_marks_overrides_and_lists_functions() -> uobject::Result<()> {
    let world = world();
    world.boss.borrow_mut().health = 500.0;
    world.boss.set_flags(ObjectFlags::ARCHETYPE, true)?;
    new_object(world.level, "Twin", Some(world.boss))?.borrow_mut().stats.speed = 2.0;
    let dump = run("dump Twin");
    for line in [
        "/Game/Level.Twin (Enemy)",
        "  health: f32 = 500.0",
        "* stats: Stats = (speed=2.0,strength=0)",
        "  mesh: Obj<Mesh> = /Game/Level.Twin:mesh",
        "  fn heal(amount: f32) -> f32",
        "* overrides /Game/Level.Boss",
    ] {
        assert!(dump.lines().any(|shown| shown == line), "{line} in {dump}");
    }
    Ok(())
}

#[uobject::test]
fn get_and_set_read_lines_as_people_type_them() {
    let world = world();
    assert_eq!(run("  SET boss Health \t 7.5 \r\n"), "Health = 7.5");
    assert_eq!(run("set /Game/Level.Boss target.stats.speed = 3"), "target.stats.speed = 3.0");
    run("set Boss:mesh size 4");
    run(r#"set Boss allies["old friend"] /Game/Level.Stray"#);
    assert_eq!((world.boss.borrow().health, world.minion.borrow().stats.speed), (7.5, 3.0));
    assert_eq!((world.boss.borrow().mesh.borrow().size, world.boss.borrow().allies["old friend"]), (4, world.stray));
    assert_eq!(run("get Boss target"), "/Game/Level.Minion");
    for (typed, title) in [("It's (the  end", "It's (the  end"), (r#"" a \"b\"""#, " a \"b\""), (r#""""#, "")] {
        run(&format!("set Boss title {typed}"));
        assert_eq!(world.boss.borrow().title, title);
    }
    assert_eq!(run(" "), "");
}

#[uobject::test]
fn a_name_stands_for_its_object_in_values_and_arguments_too() {
    let world = world();
    run("set Boss target stray");
    run("set Boss allies ((left, Minion), (right, /Game/Level.Stray))");
    run("call Minion stalk Boss Cross");
    assert_eq!((world.boss.borrow().target, world.minion.borrow().target), (Some(world.stray), Some(world.boss)));
    assert_eq!(["left", "right"].map(|key| world.boss.borrow().allies[key]), [world.minion, world.stray]);
    assert!(world.boss.set_text("target", "Minion").is_err(), "outside the console a reference is a path");
}

#[uobject::test]
fn set_and_call_share_a_history_with_the_program() -> uobject::Result<()> {
    let (boss, mut console) = (world().boss, Console::new());
    console.run("set Boss health 10")?;
    assert_eq!(console.run("call Boss heal 5")?, "15.0");
    console.history_mut().transact("panel", || boss.set("health", 20.0))?;
    for (line, health) in [("undo", 15.0), ("undo", 10.0), ("undo", 100.0), ("redo", 10.0), ("undo", 100.0)] {
        console.run(line)?;
        assert_eq!(boss.borrow().health, health);
    }
    assert_eq!(console.run("undo")?, "nothing to undo");
    Ok(())
}

#[uobject::test]
fn setting_a_prefab_reaches_its_instances_until_it_is_undone() -> uobject::Result<()> {
    let (world, mut console) = (world(), Console::new());
    world.boss.set_flags(ObjectFlags::ARCHETYPE, true)?;
    let twin = new_object(world.level, "Twin", Some(world.boss))?;
    console.run("set Boss health 3")?;
    assert_eq!(twin.borrow().health, 3.0);
    assert_eq!(console.run("undo")?, "undid: set Boss health 3");
    assert_eq!(twin.borrow().health, 100.0);
    Ok(())
}

#[uobject::test]
fn why_explains_what_collect_then_does() {
    let world = world();
    assert_eq!(run("why Minion"), "/Game/Level.Boss is added to the root set\n  target -> /Game/Level.Minion");
    assert_eq!(run("why Stray"), "/Game/Level.Stray is unreachable; `collect` frees it");
    assert!(run("collect").starts_with("freed 2 objects, "));
    assert!(world.minion.is_alive() && !world.stray.is_alive());
}

#[uobject::test]
fn save_and_html_write_files() -> uobject::Result<()> {
    let (_world, folder) = (world(), tempfile::tempdir()?);
    let (package, html) = (folder.path().join("my level.json"), folder.path().join("my page.html"));
    run(&format!("save /Game/Level {}", package.display()));
    run(&format!("html \"{}\"", html.display()));
    assert_eq!(Document::open(package)?.objects().next().unwrap().path(), "/Game/Level.Boss");
    assert!(std::fs::read_to_string(html)? == page());
    Ok(())
}

#[uobject::test]
fn a_wrong_line_gives_a_hint_and_changes_nothing() {
    let (_world, mut console) = (world(), Console::new());
    let before = page();
    for (line, hint) in [
        ("dunp Boss", "did you mean `dump`?"),
        ("frobnicate", "`help` lists them"),
        ("help me", "there is no command `me`"),
        ("dump", "the object is missing; write `dump OBJECT`"),
        ("dump Bos", "did you mean `Boss`?"),
        ("dump /Game/Levle.Boss", "did you mean `/Game/Level`?"),
        ("dump /Game/Level.Minoin", "in /Game/Level; did you mean `Minion`?"),
        ("dump mesh", "3 objects are named `mesh`; write a path, such as /Game/Level.Boss:mesh"),
        ("list Enemmy", "did you mean `Enemy`?"),
        ("get Boss.health", "put a space between `Boss` and `health`"),
        ("get Boss helth", "did you mean `health`?"),
        ("set Boss health", "the value is missing"),
        ("set Boss health lots", "lots"),
        ("set Boss stats (speed=2,strength=300)", "300"),
        ("set Boss target /Game/Level", "Enemy"),
        ("set Boss health 1\nset Boss health 2", "more than one line"),
        ("set Boss target Minoin", "did you mean `Minion`?"),
        ("call Boss stalk mesh Calm", "3 objects are named `mesh`"),
        ("call Boss hael 1", "did you mean `heal`?"),
        ("call Boss heal 1 2", "column 18"),
        ("call Boss stumble", "fell over"),
        ("collect now", "`now` is too much; write `collect`"),
        ("undo 2", "`2` is too much"),
        ("save Boss boss.json", "it is in /Game/Level"),
        ("save /Game/Level", "the file is missing"),
        (&format!("set Boss title {}", "x".repeat(70_000)), "limit of 64 KiB"),
    ] {
        let error = console.run(line).expect_err(line).to_string();
        assert!(error.contains(hint) && !error.contains('\n'), "{line:.40}: {error}");
        assert!(page() == before, "{line:.40} changed something");
    }
    assert_eq!(console.run("undo").unwrap(), "nothing to undo");
}

#[uobject::test]
fn answers_cannot_drive_a_terminal() -> uobject::Result<()> {
    let world = world();
    world.boss.borrow_mut().title = HOSTILE.into();
    world.boss.borrow_mut().allies.insert(HOSTILE.into(), world.stray);
    for line in
        ["dump Boss", "get Boss title", "why Stray", "set Minion title \u{1b}[2J", "dump \u{1b}[2J", "\u{1b}[2J"]
    {
        let answer = Console::new().run(line).unwrap_or_else(|error| error.to_string());
        assert!(answer.contains("[2J") && !drives_a_terminal(&answer), "{answer:?}");
    }
    assert_eq!(run("get Boss title").lines().count(), 1);
    Ok(())
}

#[uobject::test]
fn random_lines_never_panic_even_under_a_borrow() {
    let (world, mut console, mut random) = (world(), Console::new(), fastrand::Rng::with_seed(9));
    let commands =
        ["list ", "dump ", "get ", "set ", "call ", "why ", "help ", "undo", "redo", "", "get Boss ", "set Boss "];
    let pieces = [
        "Boss",
        "Minion",
        "/Game/Level",
        "mesh",
        "target",
        "allies",
        "stats",
        "title",
        "heal",
        "None",
        "1",
        " ",
        " ",
        " ",
        ".",
        ":",
        "[",
        "]",
        "(",
        ")",
        "\"",
        "\\",
        "=",
        "é",
        "\u{a0}",
        "\u{3000}",
        "\0",
    ];
    let mut accepted = 0;
    for round in 0..4000 {
        let _guard = (round % 5 == 0).then(|| world.minion.borrow_mut());
        let mut line = random.choice(commands).unwrap().to_owned();
        line.extend((0..random.usize(..7)).map(|_| random.choice(pieces).unwrap()));
        assert!(console.complete(&line).len() <= 200);
        accepted += usize::from(console.run(&line).is_ok());
    }
    assert!(accepted > 100 && objects::<Enemy>().count() == 3);
}
