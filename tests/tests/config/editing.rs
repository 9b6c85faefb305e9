//! Editing a file changes what was asked for and nothing else.

use uobject::ErrorKind;
use uobject::config::{Config, IniFile};

#[track_caller]
fn assert_edit(before: &str, edit: impl FnOnce(&mut IniFile) -> uobject::Result<()>, after: &str) {
    let mut file = IniFile::from_bytes("Game.ini", before).unwrap();
    edit(&mut file).unwrap();
    assert_eq!(String::from_utf8(file.to_bytes()).unwrap(), after);
}

#[test]
fn a_changed_line_keeps_its_place_spelling_and_comment() {
    let set = |file: &mut IniFile| file.set("s", "key", "7");
    assert_edit("; top\n[S]\n  KEY = 3\t; of 10\nbad\nZ=1", set, "; top\n[S]\n  KEY = 7\t; of 10\nbad\nZ=1");
    assert_edit("[S]\nKey=(A=1, \\\\\n B=2) // two\nZ=1", set, "[S]\nKey=7 // two\nZ=1");
    assert_edit("[S]\nKey=1\nZ=1\n+Key=2 ; second\n", set, "[S]\nKey=7\nZ=1\n; second\n");
    assert_edit("[S]\nKey=\"7\"", set, "[S]\nKey=\"7\"");
    assert_edit("[S]\nKey=3 ; note\n", |file| file.set("S", "Key", "word"), "[S]\nKey=\"word\" ; note\n");
    assert_edit("[S]\nK=1 // C:\\\nZ=1", |file| file.set("S", "K", ":("), "[S]\nK=\":(\" // C:\\\nZ=1");
    assert_edit("[S]\nK[0]=a\nK[1]=b\n", |file| file.set("S", "K[1]", "c"), "[S]\nK[0]=a\nK[1]=c\n");
}

#[test]
fn new_keys_and_sections_go_to_the_end() {
    let set = |file: &mut IniFile| file.set("S", "K", "1");
    assert_edit("[S]\nA=1\n\n; about T\n[T]\n", set, "[S]\nA=1\nK=1\n\n; about T\n[T]\n");
    assert_edit("[S] ; empty\n[T]\n", set, "[S] ; empty\nK=1\n[T]\n");
    assert_edit("[T]\r\nA=1", set, "[T]\r\nA=1\r\n\r\n[S]\r\nK=1\r\n");
    assert_edit("[S]\nA=Logs\\", set, "[S]\nA=Logs\\\n\nK=1\n");
}

#[test]
fn arrays_replace_lower_layers() {
    let set = |file: &mut IniFile| file.set_array("S", "K", ["a", "b", "a"]);
    assert_edit("[S]\n@K=Id\nK=x\nZ=1\n", set, "[S]\n@K=Id\n!K=ClearArray\n+K=a\n+K=b\n.K=a\nZ=1\n");
    assert_edit("[S]\n+K=x\n+K=y\n", |file| file.set_array("S", "K", [""; 0]), "[S]\n^K=\n");
    assert_edit("[S]\n+K=x\nZ=1\n[s]\nK[0]=y", |file| file.remove("S", "K"), "[S]\nZ=1\n[s]\n");
}

#[test]
fn names_that_would_not_read_back_are_refused() {
    let mut file = IniFile::from_bytes("Game.ini", "[S]\n").unwrap();
    let keys = ["", " K", "K=1", "K\nL", "+K", ";K", "#K", "[K]", "K//", "K[=]"].map(|key| ("S", key));
    for (section, key) in keys.into_iter().chain(["", "S]\n[T", "S] ;"].map(|section| (section, "K"))) {
        assert_eq!(file.set(section, key, "1").unwrap_err().kind(), ErrorKind::InvalidName, "{section:?} {key:?}");
    }
    assert_eq!(file.to_bytes(), b"[S]\n");
}

/// A short string made of what means something in an ini file.
pub fn awkward_text(random: &mut fastrand::Rng) -> String {
    const PARTS: [&str; 25] = [
        " # ", "\"", "\\", ";", "//", "=", " ", "\n", "\r", "\t", "{", "}", "(", ")", ",", "[T]", "K=1", "a", "5", "é",
        "日", "\0", "\u{2028}", "\\n", "None",
    ];
    (0..random.usize(..6)).map(|_| random.choice(PARTS).unwrap()).collect()
}

#[test]
fn any_string_reads_back_exactly_and_adds_nothing() {
    let mut random = fastrand::Rng::with_seed(2);
    let starts: [&[u8]; 3] = [b"[S]\nA=1\nK=0 ; c\nZ=2", b"[S]\r\nA=1\r\nK=\xE9 // c\r\nZ=2", b"[S]\nA=1\nK=\nZ=2\n"];
    for round in 0..3000 {
        let [single, first, second] = [(); 3].map(|()| awkward_text(&mut random));
        let mut file = IniFile::from_bytes("Game.ini", starts[round % 3]).unwrap();
        file.set("S", "K", &single).unwrap();
        file.set_array("S", "L", [&first, &second]).unwrap();

        let mut config = Config::new();
        config.add_text("Game.ini", file.to_bytes()).unwrap();
        assert_eq!(config.get_array("S", "K"), [&single]);
        assert_eq!(config.get_array("S", "L"), [&first, &second]);
        assert_eq!((config.sections(), config.keys("S")), (vec!["S"], vec!["A", "K", "Z", "L"]));
        assert!(config.warnings().iter().all(|warning| warning.message().contains("not UTF-8")));
    }
}
