//! `assets` and `refs`.

use serde_json::json;

use crate::Folder;

fn project() -> Folder {
    let sword = r#"{"uobject": 1, "package": "/Game/Arms/Sword",
        "objects": {"Sword": {"class": "/Script/game.Blade", "flags": ["archetype"]}}}"#;
    let level = r#"{"uobject": 1, "package": "/Game/Level", "objects": {"Tree": {"class": "/Script/game.Scenery"},
        "Found": {"class": "/Script/game.Blade", "archetype": "/Game/Arms/Sword.Sword"}}}"#;
    Folder::with(&[("Content/Arms/Sword.json", sword), ("Content/Level.json", level)])
}

#[test]
fn assets_are_listed_by_class_and_folder() {
    let folder = project();
    assert_eq!(folder.answer("assets Content", 0).lines().count(), 3);
    assert_eq!(folder.answer("assets Content --class scenery", 0), "/Game/Level.Tree\t/Script/game.Scenery\n");
    assert_eq!(folder.json("assets Content --in /Game/Arms", 0)[0]["prefab"], true);
    assert_eq!(folder.answer("assets Content --in /Game/Legs", 1), "");
    folder.refuses("assets Nowhere", 2, "Nowhere");

    folder.write("Content/Broken.json", "{");
    let ran = folder.run("assets Content");
    assert!(ran.code == 0 && ran.out.lines().count() == 3 && ran.errors.contains("Broken.json"), "{ran:?}");
}

#[test]
fn references_are_listed_in_both_directions() {
    let folder = project();
    assert_eq!(folder.answer("refs Content /Game/Arms/Sword", 0), "/Game/Level -> /Game/Arms/Sword.Sword\n");
    let needed = json!([{"package": "/Game/Level", "target": "/Game/Arms/Sword.Sword", "soft": false}]);
    assert_eq!(folder.json("refs Content /Game/Level --needs", 0), needed);
    assert_eq!(folder.answer("refs Content /Game/Level", 1), "");
    folder.refuses("refs Content /Game/Levle", 2, "no package /Game/Levle");
}
