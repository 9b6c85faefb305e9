//! JSON as people and their tools write it.

use uobject::package::{Format, read_package};
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

#[uobject::test]
fn encodings_line_ends_and_key_order_make_no_difference() {
    let actors = [make::<Actor>(level(), "Tür", |_| {}), make::<Enemy>(level(), "Boss", |_| {}).upcast()];
    make::<Everything>(level(), "All", |all| fill_everything(all, actors));
    let (text, binary) = (json(level()), bytes(level(), Format::Binary));
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect();
    // This sorts the keys, and reads every number as a 64-bit one.
    let rewritten = serde_json::from_str::<serde_json::Value>(&text).unwrap().to_string();
    let variants: [Vec<u8>; 5] = [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        rewritten.into(),
    ];
    for variant in variants {
        in_new_realm(|| assert_eq!(bytes(load(variant).package(), Format::Binary), binary));
    }
}

#[test]
fn a_file_needs_no_declarations() {
    let source = r#"{"uobject": 1, "package": "/Game/Level", "objects": {
        "boss.MESH": {"class": "Mesh", "flags": ["subobject"], "properties": {"size": 1e1}},
        "Boss": {"class": "Enemy", "properties": {"Health": 5, "stats": {"armor": 7}, "target": "/game/level.hero"}},
        "Hero": {"class": "Actor"},
        "All": {"class": "Everything", "properties": {"order": {"Wait": {"0": 2}}, "delay": 0.25, "damage": ["ice"]}}}}"#;
    for source in in_both_formats(source) {
        in_new_realm(|| {
            let loaded = load(source);
            assert_eq!(warnings(&loaded), [""; 0]);
            let (boss, all) = (at::<Enemy>("/Game/Level.Boss").borrow(), at::<Everything>("/Game/Level.All").borrow());
            assert_eq!((boss.health, boss.stats.armor, boss.mesh.borrow().size), (5.0, 7, 10));
            assert_eq!(boss.target, Some(at("/Game/Level.Hero")));
            assert_eq!((&all.order, all.delay.as_millis(), all.damage), (&Order::Wait(2.0), 250, Damage::ICE));
        });
    }
}

#[uobject::test]
fn a_typo_in_a_property_is_a_warning_with_a_hint_and_is_kept() {
    let loaded = load(with_properties(r#""helth": [5], "target": "Nobody""#));
    let all = warnings(&loaded).join("\n");
    assert_mentions(all, &["did you mean `health`?", "/Game/Level.Nobody, which is missing"]);
    assert_mentions(json(level()), &[r#""helth""#, r#""target": "Nobody""#]);
}

fn with_properties(properties: &str) -> String {
    format!(
        "{{\"uobject\": 1, \"package\": \"/Game/Level\", \"objects\": {{\n\"Hero\": {{\"class\": \"Actor\", \"properties\": {{\n{properties}\n}}}}}}}}"
    )
}

#[uobject::test]
fn a_mistake_is_an_error_at_its_line_and_column() {
    let cases = [
        (r#""health": "full""#, (3, 11), "Hero: health: expected f32, found `\"full\"`"),
        (r#""health": 1e40"#, (3, 11), "1e40 does not fit in f32"),
        (r#""stats": {"armor": 256}"#, (3, 20), "256 does not fit in u8"),
        (r#""stats": {"armor": 1.5}"#, (3, 20), "1.5 does not fit in u8"),
        (r#""friends": "Hero""#, (3, 12), "expected a list"),
        (r#""health": 1, "health": 2"#, (3, 14), "`health` is given twice"),
        (r#""health": 1,"#, (3, 12), "no comma after the last item"),
        (r#""home": "é" // far"#, (3, 13), "no comments"),
        (r#""health": NaN"#, (3, 11), r#"write "NaN", "Infinity" or "-Infinity" in quotes"#),
        (r#""health": -Infinity"#, (3, 12), "in quotes"),
        ("'health': 1", (3, 1), "double quotes"),
        ("<<<<<<< HEAD", (3, 1), "merge conflict"),
        (r#"}, "flag": {"#, (3, 4), "did you mean `flags`?"),
        (r#"}}, "hero": {"class": "Actor", "kept": {"#, (3, 5), "`hero` is given twice"),
        (r#"}}, "Ghost.Arm": {"class": "Actor", "kept": {"#, (3, 5), "the outer `Ghost`"),
        (r#"}}, "a b": {"class": "Actor", "kept": {"#, (3, 5), "cannot name an object"),
    ];
    for (properties, (line, column), why) in cases {
        let error = read_package(with_properties(properties).as_bytes()).unwrap_err();
        assert_mentions(&error, &[&format!(":{line}:{column}: "), why]);
    }
    assert_eq!(find_by_path::<Object>("/Game/Level"), None);
}

#[uobject::test]
fn an_edit_changes_only_its_own_lines() {
    let [a, z] = ["A", "Z"].map(|name| make::<Actor>(level(), name, |actor| actor.health = 1.0));
    a.borrow_mut().target = Some(z);
    let before = json(level());
    make::<Mesh>(level(), "M", |_| {}).move_before(Some(z.erase())).unwrap();
    let after = json(level());
    let mut lines = after.lines();
    assert!(before.lines().all(|line| lines.any(|other| other == line)), "{after}");
}

#[uobject::test]
fn json_that_is_not_unicode_loads_with_a_warning_that_names_its_encoding() {
    let loaded = load(b"{\"uobject\": 1,\n\"package\": \"/Game/Caf\xE9\", \"objects\": {}}");
    assert_eq!(loaded.package().path(), "/Game/Café");
    assert_mentions(&loaded.warnings()[0], &[":2: ", "windows-1252"]);
}
