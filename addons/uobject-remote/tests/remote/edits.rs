//! The methods that change objects, with undo, prefabs, collection and saving.

use serde_json::json;
use uobject::prelude::*;

use crate::support::{Actor, Client, HERO, level};

const KNIGHT: &str = "/Game/Prefabs.Knight";

#[uobject::test]
fn each_action_is_one_undo_step() -> uobject::Result<()> {
    let (mut client, (_, hero)) = (Client::new(), level());
    hero.set_text("tags", "(a,b)")?;
    let mut states = Vec::new();
    for (property, action, shown, text) in [
        ("title", json!({"present": true}), "title", ""),
        ("mood", json!({"variant": "Angry"}), "mood", "Angry(0)"),
        ("resists", json!({"set_flag": "ICE"}), "resists", "ICE"),
        ("resists", json!({"set_flag": "fire"}), "resists", "FIRE|ICE"),
        ("resists", json!({"clear_flag": "ICE"}), "resists", "FIRE"),
        ("target", json!({"pick": KNIGHT}), "target", KNIGHT),
        ("target", json!({"pick": null}), "target", "None"),
        ("gear", json!({"new_part": "Gear"}), "gear.teeth", "0"),
        ("tags", json!("append"), "tags", r#"("a","b","")"#),
        ("tags[0]", json!({"move_to": 1}), "tags", r#"("b","a","")"#),
        ("tags[2]", json!("remove"), "tags", r#"("b","a")"#),
        ("tags", json!({"insert": 0}), "tags", r#"("","b","a")"#),
        ("tags", json!("clear"), "tags", "()"),
        ("loot", json!({"add_key": "gold"}), "loot", r#"(("gold", 0))"#),
        (r#"loot["gold"]"#, json!({"key": "gems"}), "loot", r#"(("gems", 0))"#),
    ] {
        states.push(hero.reflect()?.get_text()?);
        client.ask("edit", json!({"object": HERO, "property": property, "action": action}));
        assert_eq!(client.ask("get", json!({"object": HERO, "property": shown})), text, "{action}");
    }
    for state in states.into_iter().rev() {
        assert_eq!(client.ask("undo", json!({})), true);
        assert_eq!(hero.reflect()?.get_text()?, state);
    }
    assert_eq!([client.ask("undo", json!({})), client.ask("redo", json!({}))], [false, true]);
    Ok(())
}

#[uobject::test]
fn read_only_and_range_hold_for_every_way_to_set() {
    let (mut client, (_, hero)) = (Client::new(), level());
    for (property, value, reason) in [("serial", "5", "is read-only"), ("health", "101", "outside its range 0..=100")] {
        let direct = client.refusal("set", json!({"object": HERO, "property": property, "value": value}));
        let typed = client.refusal("console", json!({"line": format!("set Hero {property} {value}")}));
        assert!(direct.contains(reason) && typed.contains(reason), "{direct}\n{typed}");
    }
    assert_eq!((hero.borrow().serial, hero.borrow().health), (0, 10.0));
    assert_eq!(client.ask("console", json!({"line": "set Hero target Knight"})), format!("target = {KNIGHT}"));
    assert_eq!(client.ask("console", json!({"line": "set Hero target.health 7"})), "target.health = 7.0");
    assert_eq!(client.ask("status", json!({}))["undo"].as_array().unwrap().len(), 2);
}

#[uobject::test]
fn the_largest_integer_is_exact() {
    let (mut client, (_, hero)) = (Client::new(), level());
    let set = |value| json!({"object": HERO, "property": "seed", "value": value});
    assert_eq!(client.ask("set", set(json!("18446744073709551615"))), "18446744073709551615");
    assert!(client.refusal("set", set(json!("18446744073709551616"))).starts_with("OutOfRange"));
    assert!(client.refusal("set", set(json!(5))).contains("expected a string"));
    assert_eq!(hero.borrow().seed, u64::MAX);
}

#[uobject::test]
fn a_drag_is_one_step_and_leaves_out_what_the_program_writes() {
    let (mut client, (_, hero)) = (Client::new(), level());
    for (drag, property, value) in
        [("a", "health", "1"), ("a", "health", "2"), ("b", "health", "3"), ("b", "seed", "4")]
    {
        client.ask("set", json!({"object": HERO, "property": property, "value": value, "drag": drag}));
        hero.borrow_mut().serial += 1;
    }
    assert_eq!(client.ask("status", json!({}))["undo"], json!(["Set seed", "Set health", "Set health"]));
    for health in [3.0, 2.0, 10.0] {
        client.ask("undo", json!({}));
        assert_eq!((hero.borrow().health, hero.borrow().serial), (health, 4));
    }
}

#[uobject::test]
fn overrides_are_applied_and_reverted() {
    let (mut client, (_, hero)) = (Client::new(), level());
    client.ask("create", json!({"outer": "/Game/Level", "prefab": KNIGHT, "name": "Twin"}));
    let twin = find_by_path::<Actor>("/Game/Level.Twin").unwrap();
    for property in ["health", "seed"] {
        client.ask("set", json!({"object": HERO, "property": property, "value": "50"}));
    }
    client.ask("edit", json!({"object": HERO, "property": "health", "action": "apply"}));
    client.ask("edit", json!({"object": HERO, "action": "revert"}));
    assert_eq!((twin.borrow().health, hero.borrow().health, hero.borrow().seed), (50.0, 50.0, 0));
}

#[uobject::test]
fn objects_that_are_made_outlast_a_collection_and_are_saved() -> uobject::Result<()> {
    let (mut client, (level, hero), folder) = (Client::new(), level(), tempfile::tempdir()?);
    let created = client.ask("create", json!({"outer": "/Game/Level", "class": "Boss"}));
    client.ask("rename", json!({"object": created["path"], "name": "Ogre"}));
    assert_eq!(client.ask("duplicate", json!({"object": "/Game/Level.Ogre"}))["name"], "Ogre_1");
    assert!(
        client
            .refusal("create", json!({"outer": "/Game/Level", "class": "Boss", "name": "ogre"}))
            .starts_with("NameTaken")
    );
    client.ask("destroy", json!({"object": HERO}));
    collect_garbage()?;
    client.ask("undo", json!({}));
    assert!(hero.is_alive());

    let file = folder.path().join("level.json");
    assert!(client.refusal("save", json!({"object": HERO})).contains("has no file yet"));
    client.ask("save", json!({"object": HERO, "file": file}));
    client.ask("set", json!({"object": HERO, "property": "seed", "value": "424242"}));
    assert_eq!(client.ask("object", json!({"object": HERO}))["package"]["dirty"], true);
    client.ask("save", json!({"object": "/Game/Level"}));
    let saved = std::fs::read_to_string(&file)?;
    assert!(saved.contains("Ogre_1") && saved.contains("424242") && !level.is_dirty());

    std::fs::write(&file, saved.replace("424242", "5"))?;
    assert!(client.refusal("save", json!({"object": HERO})).starts_with("Conflict"));
    Ok(())
}

#[uobject::test]
fn a_function_that_panics_is_rolled_back_and_the_program_goes_on() {
    let (mut client, (_, hero)) = (Client::new(), level());
    assert_eq!(client.ask("call", json!({"object": HERO, "function": "heal", "arguments": ["5"]})), "15.0");
    assert_eq!(
        client.refusal("call", json!({"object": HERO, "function": "explode"})),
        "-32603: the program panicked: boom"
    );
    assert_eq!(hero.borrow().health, 15.0);
    client.ask("undo", json!({}));
    assert_eq!(hero.borrow().health, 10.0);
}
