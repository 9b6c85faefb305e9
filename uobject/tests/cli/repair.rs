use serde_json::json;

use crate::Folder;

const LEVEL: &str = r#"{"uobject": 2, "package": "/Game/Level", "objects": {
    "A": {"class": "/Script/game.Lamp", "archetype": "/Game/Kit.Lamp#0", "properties": {"spare": "/Game/Kit.Lamp"}}},
    "classes": {"/Script/game.Lamp": {"properties": {"spare": "soft"}}}}"#;
const KIT: &str = r#"{"uobject": 2, "package": "/Game/Kit", "objects": {"Lantern": {"class": "/Script/game.Lamp"}}}"#;
const REDIRECT: &str = "[CoreRedirects]\n+ObjectRedirects=(OldName=\"/Game/Kit.Lamp\",NewName=\"Lantern\")";

#[test]
fn repair_rewrites_just_the_files_that_a_redirect_is_about() {
    let folder = Folder::with(&[("Content/Level.json", LEVEL), ("Content/Kit.json", KIT), ("Game.ini", REDIRECT)]);
    assert_eq!(folder.answer("repair Content", 0), "");
    assert!(folder.answer("repair Content Game.ini", 0).trim_end().ends_with("Level.json"));
    assert_eq!(folder.answer("show Content/Level.json", 0).matches("/Game/Kit.Lantern").count(), 2);
    assert_eq!(folder.read("Content/Kit.json"), KIT.as_bytes());
    assert_eq!(folder.json("repair Content Game.ini", 0), json!({"rewritten": [], "warnings": []}));

    folder.write("Content/Cut.json", "{");
    folder.refuses("repair Content", 1, "Cut.json");
}
