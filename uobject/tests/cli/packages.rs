use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::Folder;

const VAULT: &str = r#"{"uobject": 1, "package": "/Game/Vault", "objects": {
    "Chest": {"class": "/Script/game.Chest", "properties": {"gold": 70, "note": "a\u001b[2J\u009b\u202e<b>"}},
    "Key": {"class": "/Script/game.Key"}}}"#;

fn vault() -> Folder {
    let folder = Folder::with(&[("a.json", VAULT), ("b.json", &VAULT.replace("70", "75"))]);
    assert_eq!(folder.answer("convert a.json a.upkg", 0), "wrote a.upkg (binary)\n");
    folder
}

#[test]
fn show_prints_the_same_for_both_formats_and_for_a_stream() {
    let folder = vault();
    let listing = folder.answer("show a.upkg", 0);
    assert!(listing.contains("/Game/Vault.Chest (/Script/game.Chest)\n  gold = 70\n"), "{listing}");
    assert_eq!(folder.answer("show a.json", 0), listing);
    assert_eq!(folder.answer("show - < a.upkg", 0), listing);
}

#[test]
fn show_as_json_gives_values_as_they_are() {
    let shown = vault().json("show a.upkg", 0);
    assert_eq!((&shown["package"], &shown["object_count"]), (&json!("/Game/Vault"), &json!(2)));
    let properties = &shown["objects"][0]["properties"];
    assert_eq!((&properties[0]["path"], &properties[0]["value"]), (&json!("gold"), &json!(70)));
    assert_eq!(properties[1]["value"], "a\u{1b}[2J\u{9b}\u{202e}<b>");
}

#[test]
fn no_output_can_drive_a_terminal() {
    let folder = vault();
    folder.write("c.json", VAULT.replace("<b>", ""));
    for line in [
        "show a.upkg",
        "show --json a.upkg",
        "diff a.json c.json",
        "diff --json a.json c.json",
        "convert a.upkg -",
        "html - < a.upkg",
        "show \u{1b}[2J",
    ] {
        let ran = folder.run(line);
        let all = ran.out + &ran.errors;
        assert!(all.contains("[2J") && !all.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{line}: {all:.500}");
    }
}

#[test]
fn converting_there_and_back_loses_nothing() {
    let folder = vault();
    assert_eq!(folder.json("convert a.upkg back.json", 0), json!({"file": "back.json", "format": "json"}));
    folder.answer("convert back.json again.upkg", 0);
    assert_eq!(folder.read("again.upkg"), folder.read("a.upkg"));
    assert_eq!(folder.answer("convert a.upkg -", 0).as_bytes(), folder.read("back.json"));
    assert_eq!(folder.command("convert a.json - --to binary").output().unwrap().stdout, folder.read("a.upkg"));
    folder.refuses("convert a.upkg out.bin --to json", 2, "does not go with --to");
}

#[test]
fn diff_ends_with_1_if_the_contents_differ() {
    let folder = vault();
    assert_eq!(folder.answer("diff a.json a.upkg", 0), "");
    assert_eq!(folder.answer("diff a.upkg b.json", 1), "~ /Game/Vault.Chest gold = 70 -> 75\n");
    let expected = json!([{"object": "/Game/Vault.Chest", "what": "gold", "before": "70", "after": "75"}]);
    assert_eq!(folder.json("diff a.upkg b.json", 1), expected);
    folder.refuses("diff - -", 2, "only one");
}

#[test]
fn verify_goes_on_after_a_bad_file() {
    let folder = vault();
    folder.write("cut.upkg", &folder.read("a.upkg")[..40]);
    assert_eq!(folder.answer("verify a.upkg a.json", 0), "a.upkg: ok\na.json: ok\n");
    let ran = folder.run("verify cut.upkg a.json --json");
    let verdicts: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((ran.code, &verdicts[0]["ok"], &verdicts[1]["ok"]), (1, &json!(false), &json!(true)));
    assert_eq!(folder.run("verify none.upkg cut.upkg").code, 2);
}

#[test]
fn verify_finds_a_reference_to_an_object_that_the_package_lacks() {
    let with_key = |ty: &str, key: &str| {
        let classes = format!(r#""classes": {{"/Script/game.Chest": {{"properties": {{"key": "{ty}"}}}}}}, "objects""#);
        let text = VAULT.replace(r#""objects""#, &classes).replace(r#""gold": 70"#, &format!(r#""key": "{key}""#));
        Folder::with(&[("a.json", &text)])
    };
    for key in ["Key", "/Game/Vault", "/Game/Town.Smith"] {
        assert_eq!(with_key("object", key).answer("verify a.json", 0), "a.json: ok\n");
    }
    with_key("object", "Kye").refuses("verify a.json", 1, "Vault.Chest refers to /Game/Vault.Kye, which is not in");
    let orphan = VAULT.replace(r#""/Script/game.Key""#, r#""/Script/game.Key", "archetype": "Gone""#);
    Folder::with(&[("a.json", &orphan)]).refuses("verify a.json", 1, "Vault.Key refers to /Game/Vault.Gone");
    assert!(!with_key("b", "Key").run("verify a.json").errors.contains("``"), "an unnamed type is no hint");
}

#[test]
fn html_and_graph_need_no_classes() {
    let folder = vault();
    assert_eq!(folder.answer("html a.upkg", 0), "wrote a.upkg.html (html)\n");
    let page = folder.answer("html a.upkg -o -", 0);
    assert!(page.contains("/Script/game.Chest") && page.as_bytes() == folder.read("a.upkg.html"));
    assert!(folder.answer("graph a.upkg", 0).contains(r#"n1 [label="Chest\nChest"];"#));
}

#[test]
fn a_missing_damaged_or_foreign_file_gets_one_line_and_nothing_is_written() {
    let folder = vault();
    let mut flipped = folder.read("a.upkg");
    let middle = flipped.len() / 2;
    folder.write("cut.upkg", &flipped[..middle]);
    flipped[middle] ^= 1;
    folder.write("flipped.upkg", flipped);
    folder.write("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    folder.write("other.json", r#"{"name": "left-pad"}"#);
    folder.write("newer.json", VAULT.replace(": 1,", ": 99,"));
    folder.write("folder/empty", "");
    folder.write("old.json", "precious");
    for file in
        ["none", "cut.upkg", "flipped.upkg", "picture.png", "other.json", "newer.json", "folder", "folder/empty"]
    {
        for line in
            ["show {}", "show --json {}", "convert {} old.json", "diff a.json {}", "html {} -o old.json", "graph {}"]
        {
            if (line, file) != ("show {}", "folder/empty") {
                folder.refuses(&line.replace("{}", file), 2, &format!("uobject: {file}:"));
            }
        }
    }
    folder.refuses("verify flipped.upkg", 1, "flipped.upkg");
    folder.refuses("convert a.json none/a.upkg", 2, "none/a.upkg");
    assert_eq!(folder.read("old.json"), b"precious");
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = vault();
    let mut lines = vec!["convert a.json a.json", "convert a.json ./a.json", "html a.json -o a.json"];
    #[cfg(target_os = "linux")]
    {
        std::os::unix::fs::symlink("a.json", folder.0.path().join("link.upkg")).unwrap();
        lines.extend(["convert a.json link.upkg", "convert link.upkg a.json", "html - -o a.json < a.json"]);
    }
    lines.iter().for_each(|line| folder.refuses(line, 2, "this is the input"));
    std::fs::hard_link(folder.0.path().join("a.json"), folder.0.path().join("hard.upkg")).unwrap();
    folder.answer("convert a.json hard.upkg", 0);
    assert_eq!(folder.read("a.json"), VAULT.as_bytes());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let objects: Vec<_> =
        (0..5000).map(|number| format!(r#""Chest_{number}": {{"class": "/Script/game.Chest"}}"#)).collect();
    let folder = vault();
    folder.write(
        "big.json",
        format!(r#"{{"uobject": 1, "package": "/Game/Vault", "objects": {{{}}}}}"#, objects.join(",")),
    );
    let printing =
        ["show big.json", "show --json big.json", "convert big.json -", "html big.json -o -", "graph big.json"];
    for (line, code) in printing.map(|line| (line, 0)).into_iter().chain([("diff a.json big.json", 1)]) {
        let mut child = folder.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(code), ""), "{line}");
    }
}

#[test]
fn show_copes_with_what_git_gives_a_textconv() {
    let package = r#"{"uobject": 1, "package": "/Game/Vault", "objects": {}}"#;
    let folder =
        Folder::with(&[("-v.upkg", package), ("--old.upkg", package), ("-h.upkg", package), ("empty.upkg", "")]);
    for name in ["-v.upkg", "--old.upkg", "-h.upkg"] {
        assert!(folder.answer(&format!("show {name}"), 0).contains("/Game/Vault"));
    }
    assert!(folder.answer("show --json -v.upkg", 0).starts_with('{'));
    assert_eq!(folder.answer("show empty.upkg", 0), "");
    folder.refuses("verify empty.upkg", 1, "empty");
}

#[test]
fn a_package_that_is_not_unicode_gets_a_warning() {
    let folder = Folder::with(&[]);
    folder.write("old.json", b"{\"uobject\": 1, \"package\": \"/Game/Caf\xE9\", \"objects\": {}}");
    for line in ["show old.json", "verify old.json", "convert old.json new.upkg"] {
        let ran = folder.run(line);
        assert!(ran.code == 0 && ran.errors.contains("old.json:1: ") && ran.errors.contains("windows-1252"), "{ran:?}");
    }
}
