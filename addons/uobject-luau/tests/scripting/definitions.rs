//! The file for the language server.

use crate::fixtures::*;

#[uobject::test]
fn definitions_describe_what_scripts_can_see() {
    let (scripts, _) = stage();
    scripts.load("imp.luau", "Enemy.extend('Imp', { properties = { spells = { type = '{string}' } } })").unwrap();
    let text = scripts.definitions();
    for part in [
        "--- Something to fight.\ndeclare extern type Enemy extends Node with\n\t--- The damage that it can take.\n\thealth: number\n",
        "\ttarget: Enemy?\n",
        "\tstorage: { [string]: Slot }\n",
        "\ton_talk: Delegate<(string, Point)>\n",
        "\ttoward: (self: Enemy, goal: Point, share: number?) -> { Point }\n",
        "export type Point = { x: number, y: number }\n",
        "export type Mood = \"Calm\" | \"Angry\" | { variant: \"Chasing\", speed: number }\n",
        "export type Range_u8 = { start: number, [\"end\"]: number }\n",
        "declare extern type Imp extends Enemy with\n\tspells: { string }\nend\n",
    ] {
        assert!(text.contains(part), "{part}\nis not in\n{text}");
    }
    assert!(!["Vault", "cheat", "password"].iter().any(|hidden| text.contains(hidden)), "{text}");
    assert!(text.find("type Node ") < text.find("type Enemy "));
}
