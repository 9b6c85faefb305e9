use std::process::Command;

use serde_json::json;

use crate::Folder;

/// Each object is a name and its properties.
fn vault(objects: &[(&str, &str)]) -> String {
    let object = |(name, values): &(&str, &str)| {
        format!(r#""{name}": {{"class": "/Script/game.Chest", "properties": {{{values}}}}}"#)
    };
    format!(
        r#"{{"uobject": 2, "package": "/Game/Vault", "objects": {{{}}}, "classes": {{"/Script/game.Chest":
            {{"version": 0, "properties": {{"gold": "u32", "note": "text", "next": "object"}}}}}}}}"#,
        Vec::from_iter(objects.iter().map(object)).join(",")
    )
}

impl Folder {
    /// Its exit code, and all that it prints.
    fn git(&self, arguments: &[&str]) -> (i32, String) {
        let mut git = Command::new("git");
        // A hook that runs these tests has variables that lead to the project's own repository.
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments).current_dir(&self.0);
        let output = git.output().expect("this test needs git");
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// Commits the package in both formats, if there is one.
    fn commit(&self, package: Option<String>) {
        if let Some(package) = package {
            self.write("Vault.json", package);
            self.answer("convert Vault.json Vault.upkg", 0);
        }
        assert_eq!((self.git(&["add", "."]).0, self.git(&["commit", "-m", "Edit"]).0), (0, 0));
    }
}

/// Gives git's exit code and output, and the listing of the result.
fn git_merge(base: Option<String>, ours: String, theirs: String) -> (i32, String, String) {
    let folder = Folder::with(&[(".gitattributes", "*.upkg merge=uobject\n*.json merge=uobject\n")]);
    let driver = format!("'{}' merge %O %A %B --name %P", env!("CARGO_BIN_EXE_uobject"));
    folder.git(&["init", "--initial-branch=ours"]);
    folder.git(&["config", "merge.uobject.driver", &driver]);
    folder.commit(base);
    folder.git(&["checkout", "-b", "theirs"]);
    folder.commit(Some(theirs));
    folder.git(&["checkout", "ours"]);
    folder.commit(Some(ours));
    let (code, output) = folder.git(&["merge", "--no-edit", "theirs"]);
    let status = if code == 0 { 0 } else { 2 };
    assert_eq!(folder.git(&["status", "--porcelain"]).1.lines().count(), status, "{output}");
    assert!(folder.read("Vault.json").starts_with(b"{") && folder.read("Vault.upkg").starts_with(b"\x89UOB"));
    folder.answer("diff Vault.json Vault.upkg", 0);
    (code, output, folder.answer("show Vault.upkg", 0))
}

fn listing(package: &str) -> String {
    Folder::with(&[("a.json", package)]).answer("show a.json", 0)
}

#[test]
fn git_merges_both_formats_through_the_driver() {
    let base = vault(&[("A", r#""gold": 1"#), ("B", "")]);
    let ours = vault(&[("A", r#""gold": 2, "next": "Chest_0""#), ("B", ""), ("Chest_0", r#""gold": 10"#)]);
    let theirs =
        vault(&[("A", r#""gold": 1, "note": "x""#), ("B", r#""next": "Chest_0""#), ("Chest_0", r#""gold": 20"#)]);
    let (code, output, merged) = git_merge(Some(base), ours, theirs);
    let expected = vault(&[
        ("A", r#""gold": 2, "note": "x", "next": "Chest_0""#),
        ("B", r#""next": "Chest_1""#),
        ("Chest_0", r#""gold": 10"#),
        ("Chest_1", r#""gold": 20"#),
    ]);
    // The record by which their later commits find the renamed object.
    let (moves, rest): (Vec<_>, Vec<_>) =
        merged.split_inclusive('\n').partition(|line| line.contains("@moved Chest_0#"));
    assert!(matches!(moves[..], [line] if line.ends_with(" = Chest_1#0\n")), "{merged}");
    assert_eq!((code, rest.concat()), (0, listing(&expected)), "{output}");
    assert!(
        output.contains("Vault.upkg: both sides have a /Game/Vault.Chest_0; theirs is now /Game/Vault.Chest_1"),
        "{output}"
    );
}

#[test]
fn git_stops_at_a_conflict_with_a_file_that_loads() {
    let [base, ours] = [r#""gold": 1"#, r#""gold": 2"#].map(|values| vault(&[("A", values)]));
    for base in [Some(base), None] {
        let (code, output, merged) = git_merge(base, ours.clone(), vault(&[("A", r#""gold": 3, "note": "x""#)]));
        assert_eq!((code, merged), (1, listing(&vault(&[("A", r#""gold": 2, "note": "x""#)]))), "{output}");
        assert!(
            output.contains("Vault.json: conflict: /Game/Vault.A gold: ours is 2, theirs is 3; kept ours"),
            "{output}"
        );
    }
}

#[test]
fn conflicts_are_printed_safely_and_as_json() {
    let [base, ours, theirs] =
        ["a", r"\u001b[2J\u202e", "c"].map(|note| vault(&[("A", &format!(r#""note": "{note}""#))]));
    let folder = Folder::with(&[("base", &base), ("ours", &ours), ("theirs", &theirs)]);
    assert!(!folder.answer("merge base ours theirs", 1).contains(['\u{1b}', '\u{202e}']));
    let conflict = &folder.json("merge base ours theirs", 1)["conflicts"][0];
    assert_eq!([&conflict["kind"], &conflict["what"]], [&json!("BothChanged"), &json!("note")]);
}

#[test]
fn a_bad_input_leaves_ours_as_it_was() {
    let good = vault(&[("A", "")]);
    let folder =
        Folder::with(&[("good", &good), ("ours", &good), ("marked", &format!("<<<<<<< HEAD\n{good}")), ("empty", "")]);
    folder.refuses("merge good ours marked --name Vault.json", 2, "Vault.json: nothing was merged: theirs: marked");
    folder.refuses("merge good ours empty", 2, "theirs: empty");
    folder.refuses("merge missing ours good", 2, "base: missing");
    folder.refuses("merge good ours -", 2, "none can be `-`");
    assert_eq!(folder.read("ours"), good.as_bytes());
}
