use serde_json::json;

use crate::Folder;

fn project() -> Folder {
    Folder::with(&[
        ("Config/DefaultGame.ini", "[/Script/game.Enemy]\nSpeed=4\n+Loot=Sword\n+Loot=Gold\nGone=1\n!Gone=\n"),
        ("Config/Android/AndroidGame.ini", "[/Script/game.Enemy]\nSpeed=2\n"),
        ("Config/DefaultInput.ini", "[Keys]\nJump=Space\n"),
        ("mod.ini", "; tuned\n[/Script/game.Enemy]\nSpeed=9\n-Loot=Sword\n+Loot=Map\n"),
        ("bad.ini", "[Fine]\nA=\u{1b}[2J\nthis is no setting\n"),
    ])
}

#[test]
fn get_prints_the_value_and_marks_the_lines_in_effect() {
    let folder = project();
    assert_eq!(
        folder.answer("ini get /Script/game.Enemy speed Config/DefaultGame.ini mod.ini", 0),
        "9\n    Config/DefaultGame.ini:2: Speed=4\n  * mod.ini:3: Speed=9\n"
    );
    let loot = folder.json("ini get [/Script/game.Enemy] Loot Config mod.ini", 0);
    assert_eq!(loot["values"], json!(["Gold", "Map"]));
    let last = json!({"file": "mod.ini", "line": 5, "operator": "+", "key": "Loot", "value": "Map", "in_effect": true});
    assert_eq!(loot["lines"][3], last);
}

#[test]
fn a_folder_is_read_for_a_platform_and_a_family() {
    let folder = project();
    assert_eq!(folder.json("ini get /Script/game.Enemy Speed Config --platform Android", 0)["values"], json!(["2"]));
    assert_eq!(folder.json("ini get Keys Jump Config --family Input", 0)["values"], json!(["Space"]));
    folder.refuses("ini get Keys Jump Config --family Game", 1, "there is no section [Keys]");
}

#[test]
fn a_key_without_a_value_ends_with_1_and_a_hint() {
    let folder = project();
    folder.refuses("ini get /Script/game.Enemy Sped Config", 1, "did you mean `Speed`?");
    folder.refuses("ini get Enemy Speed Config", 1, "did you mean `/Script/game.Enemy`?");
    let ran = folder.run("ini get /Script/game.Enemy Gone Config");
    assert!(ran.code == 1 && ran.out.contains(":6: !Gone=") && ran.errors.contains("without a value"), "{ran:?}");
}

#[test]
fn check_names_the_line_of_each_fault() {
    let folder = project();
    assert_eq!(folder.answer("ini check Config mod.ini", 0), "ok: 2 sections\n");
    assert!(folder.answer("ini check bad.ini", 1).contains("bad.ini:3"));
    let warnings = folder.json("ini check - < bad.ini", 1)["warnings"].take();
    assert_eq!(warnings.as_array().unwrap().last().unwrap()["line"], 3);
}

#[test]
fn get_warns_of_unreadable_lines_and_escapes_the_value() {
    let ran = project().run("ini get Fine A bad.ini");
    assert!(ran.code == 0 && ran.errors.contains("warning: bad.ini:3"), "{ran:?}");
    assert!(ran.out.starts_with("\\u{1b}[2J\n") && !ran.out.contains('\u{1b}'), "{ran:?}");
}

#[test]
fn what_is_no_config_gets_one_line() {
    let folder = project();
    folder.write("pictures/a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01");
    folder.refuses("ini check none.ini", 2, "none.ini");
    folder.refuses("ini check pictures/a.png", 2, "a.png");
    folder.write("level.json", "{\n  \"uobject\": 1\n}\n");
    folder.refuses("ini check level.json", 2, "it has no [Section]: level.json:1");
    folder.refuses("ini check pictures", 2, "no settings were found");
}
