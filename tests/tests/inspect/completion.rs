use uobject::inspect::Console;
use uobject::prelude::*;

use crate::world::{Link, world};

#[uobject::test]
fn each_place_in_a_line_completes_with_what_fits_there() {
    world();
    let cases: &[(&str, &str, &[&str])] = &[
        ("", "c", &["call", "classes", "collect"]),
        ("help ", "du", &["dump"]),
        ("list ", "en", &["Enemy"]),
        ("dump ", "bo", &["Boss"]),
        ("dump ", "/G", &["/Game/Level"]),
        ("why  ", "/Game/Level.", &["/Game/Level.Boss", "/Game/Level.Minion", "/Game/Level.Stray"]),
        ("dump ", "Boss:", &["Boss:mesh"]),
        ("get Boss ", "m", &["mesh", "mood"]),
        ("get Boss ", "stats.s", &["stats.speed", "stats.strength"]),
        ("get Boss ", "target.mesh.", &["target.mesh.size"]),
        ("set Boss mood ", "", &["Calm", "Cross"]),
        ("set Boss target.mood ", "cr", &["Cross"]),
        ("set Boss target ", "/Game/Level.S", &["/Game/Level.Stray"]),
        ("set Boss target ", "n", &["None"]),
        ("call Boss ", "", &["heal", "stalk", "stumble"]),
        ("set Boss rival ", "mi", &["Minion"]),
        ("call Boss stalk ", "", &["Boss", "Minion", "Stray"]),
        ("call Boss stalk Stray ", "", &["Calm", "Cross"]),
        ("call Boss stalk Stray Calm ", "", &[]),
        ("get Nobody ", "", &[]),
        ("get Minion ", "target.", &[]),
        ("collect ", "", &[]),
    ];
    for (before, typed, words) in cases {
        let expected: Vec<_> = words.iter().map(|word| format!("{before}{word}")).collect();
        assert_eq!(Console::new().complete(&format!("{before}{typed}")), expected, "{before}{typed}");
    }
}

#[uobject::test]
fn help_explains_every_command_that_completes() {
    let mut console = Console::new();
    let (commands, help) = (console.complete(""), console.run("help").unwrap());
    assert_eq!(commands.len(), 13);
    assert!(commands.iter().all(|command| help.lines().any(|line| line.starts_with(command))), "{help}");
}

#[uobject::test]
fn completions_are_capped() {
    (0..300).for_each(|_| drop(new_object::<Link>(None, Name::NONE, None)));
    assert_eq!(Console::new().complete("dump Li").len(), 200);
    assert_eq!(Console::new().complete("dump Link_29").len(), 11);
}
