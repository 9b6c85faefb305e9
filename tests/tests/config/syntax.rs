//! What single lines mean.

use crate::{layered, lines_of};

#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (written, expected) in cases {
        for line_end in ["\n", "\r\n", "\r"] {
            let config = layered(&[&format!("[S]\nKey={written}\nNext=1").replace('\n', line_end)]);
            assert_eq!(config.get("S", "Key"), Some(*expected), "{written:?}");
            assert_eq!(config.get("S", "Next"), Some("1"), "{written:?}");
            assert!(config.warnings().is_empty(), "{written:?}: {:?}", config.warnings());
        }
    }
}

#[test]
fn values_are_trimmed_and_split_at_the_first_equals_sign() {
    assert_values(&[
        ("", ""),
        ("  a b \t", "a b"),
        ("a=b=c", "a=b=c"),
        ("\u{A0}5\u{200B}", "5"),
        (r"C:\new", r"C:\new"),
    ]);
}

#[test]
fn quoted_values_are_unescaped() {
    assert_values(&[
        (r#""""#, ""),
        (r#"" a ""#, " a "),
        (r#""\"\',\\\n\r\t""#, "\"',\\\n\r\t"),
        (r#""\u00FC\U0001F600""#, "ü😀"),
        (r#""C:\Games\Users""#, r"C:\Games\Users"),
        (r#""a // b ; c {""#, "a // b ; c {"),
        (r#"(A="x\"y // z")"#, r#"(A="x\"y // z")"#),
        (r#"5" wide"#, r#"5" wide"#),
    ]);
}

#[test]
fn a_semicolon_begins_a_comment_where_it_is_set_apart_or_follows_no_free_text() {
    assert_values(&[
        ("25 ;Easy", "25"),
        ("-1.5f\t; slow", "-1.5f"),
        ("False ; it's \"off", "False"),
        (r#""a";note"#, "a"),
        ("(A=1) ; note {", "(A=1)"),
        (" ;left empty", ""),
        ("a.dll;b.dll", "a.dll;b.dll"),
        ("1;2;3", "1;2;3"),
        ("Speakers ; my note", "Speakers"),
        ("a.dll;b.dll\t;two of them", "a.dll;b.dll"),
        ("100; in percent", "100"),
        ("1; 2; 3", "1; 2; 3"),
        ("Hello; world", "Hello; world"),
        ("Bye ;)", "Bye ;)"),
        (" ;", ";"),
        ("3  # checked", "3"),
        ("3 #1", "3 #1"),
        ("Room # 5", "Room # 5"),
        ("a // note", "a"),
        (r#""a" // note \"#, "a"),
    ]);
}

#[test]
fn two_slashes_in_an_address_or_a_path_are_text() {
    assert_values(&[
        ("//server/share", "//server/share"),
        (" //nas.local/a//b // note", "//nas.local/a//b"),
        ("//server", "//server"),
        ("https://example.com/a//b ; note", "https://example.com/a//b"),
        ("img:///Icons.Aim", "img:///Icons.Aim"),
        ("(Icon=img:///A.B,At=//nas/c)//note", "(Icon=img:///A.B,At=//nas/c)"),
        ("5//note", "5"),
        ("word// note", "word"),
        (" //note", ""),
        ("// note", ""),
    ]);
}

#[test]
fn a_quoted_windows_path_keeps_its_backslashes() {
    for path in [
        r"C:\Games\new\textures",
        r"C:\Users\tom",
        r"C:\temp\",
        r"C:\",
        r"\\server\share\new",
        r"..\Saves\replays",
        r"%APPDATA%\My Game\temp",
        r"Saves\",
        r"Content\Maps\test",
    ] {
        assert_values(&[(&format!("\"{path}\""), path), (&format!("\"{path}\" ; a \"note\""), path)]);
    }
    assert_values(&[(r#""C:\\new\\""#, r"C:\new\"), (r#""one\ntwo""#, "one\ntwo"), (r#""a\" ; b""#, "a\" ; b")]);
    assert_values(&[(r#""\uD83D\uDE00""#, "😀")]);
}

#[test]
fn values_go_on_over_lines() {
    assert_values(&[
        ("one \\\n  two\\\nthree", "one two three"),
        ("(A=1,\t\\\\ \n\tB=2)", "(A=1, B=2)"),
        ("(A=1, \\\\\n; B=2, \\\\\n C=3) ; end", "(A=1, C=3)"),
        ("(A=1, \\\\ ; first\n B=2, ; second \\\\\n C=3)", "(A=1, B=2, C=3)"),
        ("\\\n5", "5"),
        ("\"one \\\n two\"", "one two"),
        ("{(\n A=1, // first\n\n B=\"}\"\n)}", "( A=1, B=\"}\" )"),
        ("{\n}", ""),
        ("{Name} wins", "{Name} wins"),
        ("(A=1) \\\\\n", "(A=1)"),
    ]);
}

#[test]
fn a_folder_path_does_not_swallow_the_next_line() {
    assert_values(&[(r"C:\Games\", r"C:\Games\"), ("Logs\\\n", r"Logs\"), (r"Saves\", r"Saves\"), (r"\", r"\")]);
    assert_values(&[(r"Saves\ ; mine", r"Saves\"), ("Saves\\\n; was Old\\", r"Saves\")]);
    let config = layered(&["[A]\nKey=(X=1, \\\n[B]\nKey=2"]);
    assert_eq!(config.get("B", "Key"), Some("2"));
}

#[test]
fn names_ignore_case_and_blanks_and_repeated_sections_merge() {
    let config =
        layered(&["; top\n  [ Game ] ; note\n\t + Maps = a\n# Maps=x\n[Other]\n// Maps=y\n[GAME]\n+maps=b\nOn=1"]);
    assert_eq!(config.get_array("game", "MAPS"), ["a", "b"]);
    assert_eq!(config.sections(), ["Game", "Other"]);
    assert_eq!(config.keys("game"), ["Maps", "On"]);
    assert!(config.warnings().is_empty());
}

#[test]
fn bad_lines_are_reported_and_the_rest_applies() {
    let config =
        layered(&["Early=1\n[S]\nA=1\nno equals\n=2\n[Broken\nA=\"open\n[]\nB=2 \\\n 3\nC ; x=1\nD=4\n+E(X=1)"]);
    assert_eq!(lines_of(&config.warnings()), [1, 4, 5, 6, 7, 8, 11, 13]);
    assert!(config.warnings()[1].to_string().starts_with("0:4: `no equals`"));
    assert_eq!(["A", "B", "D"].map(|key| config.get("S", key).unwrap()), ["1", "2 3", "4"]);
}

#[test]
fn doubtful_values_are_read_and_reported() {
    let config = layered(&["[S]\nUrl=a//b\nFace=:-{\nRun=\"a.exe\" -x\nList={1,\n2}"]);
    assert_eq!(lines_of(&config.warnings()), [2, 3, 4]);
    let values = ["Url", "Face", "Run", "List"].map(|key| config.get("S", key).unwrap());
    assert_eq!(values, ["a//b", ":-{", "\"a.exe\" -x", "1, 2"]);
}

#[test]
fn a_value_with_two_readings_gets_a_warning_that_names_the_cause() {
    for (written, cause) in [
        (r#""C:\temp\new""#, "double each backslash"),
        ("copy //server/share", "begins a comment"),
        ("Fast # for now", "begin a comment with `;`"),
        ("Saves \\\nVolume=5", "joins the next line"),
    ] {
        let warnings = layered(&[&format!("[S]\nKey={written}")]).warnings();
        assert_eq!(lines_of(&warnings), [2], "{written}");
        assert!(warnings[0].message().contains(cause), "{warnings:?}");
    }
    assert_values(&[("run \\\n  mode=fast", "run mode=fast")]);
}

#[test]
fn warnings_cannot_drive_a_terminal_or_flood_it() {
    assert!(!layered(&["[S]\n\u{1B}[2J"]).warnings()[0].to_string().contains('\u{1B}'));
    let warnings = layered(&[&"bad\n".repeat(5000)]).warnings();
    assert_eq!((warnings.len(), warnings[1000].message()), (1001, "4000 more warnings are left out"));
}

#[test]
fn many_open_braces_and_continuations_do_not_take_quadratic_time() {
    let config =
        layered(&[&format!("[S]\n{}", ".A={\n".repeat(20_000)), &format!("[S]\nB={}x", "x \\\n".repeat(100_000))]);
    assert_eq!(config.get_array("S", "A").len(), 20_000);
    assert_eq!(config.get("S", "B").unwrap().len(), 200_001);
}
