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

#[test]
fn comments_outlast_the_value_that_they_stand_in_or_touch() {
    let set = |value| move |file: &mut IniFile| file.set("S", "K", value);
    let spread = "[S]\nK=(X=1, \\\n; why\n   Y=2) ; end\n";
    assert_edit(spread, set("(X=3, Y=4)"), &spread.replace('1', "3").replace('2', "4"));
    assert_edit(spread, set("(X=3,Y=2)"), "[S]\n; why\nK=(X=3,Y=2) ; end\n");
    assert_edit(spread, |file| file.remove("S", "K"), "[S]\n; why\n; end\n");
    assert_edit("[S]\nK={(\n A=1, // first\n B=2\n)}\n", set("7"), "[S]\n// first\nK=7\n");
    assert_edit("[S]\nK=100; in percent\n", set("90"), "[S]\nK=90 ; in percent\n");
    assert_edit("[S]\nK=35;Hard\n", set("40"), "[S]\nK=40 ;Hard\n");
    assert_edit("[S]\nK=a.dll;b.dll\n", set("c.dll"), "[S]\nK=c.dll\n");
    assert_edit(
        "[S]\n+K=a ; first\n+K=b ; second\n",
        |file| file.set_array("S", "K", ["new", "a", "b"]),
        "[S]\n!K=ClearArray\n+K=new\n+K=a ; first\n+K=b ; second\n",
    );
}

#[test]
fn a_text_that_looks_like_a_path_is_written_so_that_it_is_none() {
    assert_edit("[S]\n", |file| file.set("S", "K", "Q:\nwhy"), "[S]\nK=\"Q:\\u000Awhy\"\n");
}

#[test]
fn many_edits_in_a_row_mean_what_they_mean_one_by_one() {
    const START: &str =
        "[S]\nA=Logs\\\nB=(X=1, \\\n; why\n Y=2)\nC[0]=1 ;zero\nC[1]=2\n[T]\n+A=x\n+A=y ; last\n[s]\nD=C:\\Games\\";
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let [mut batched, mut stepped] = [(); 2].map(|()| IniFile::from_bytes("Game.ini", START).unwrap());
        for _ in 0..6 {
            let section = random.choice(["S", "t", "U"]).unwrap();
            let key = random.choice(["A", "b", "C", "C[0]", "C[2]", "D"]).unwrap();
            let (kind, value) = (random.u8(..4), awkward_text(&mut random));
            for file in [&mut batched, &mut stepped] {
                match kind {
                    0 => file.remove(section, key).unwrap(),
                    1 if !key.contains('[') => file.set_array(section, key, ["x", &value]).unwrap(),
                    _ => file.set(section, key, &value).unwrap(),
                }
            }
            stepped = IniFile::from_bytes("Game.ini", stepped.to_bytes()).unwrap();
        }
        let [batched, stepped] = [batched, stepped].map(|file| String::from_utf8(file.to_bytes()).unwrap());
        let values = |text: &str| {
            let config = crate::layered(&[text]);
            assert!(
                config.warnings().is_empty() && ["why", "zero", "last"].iter().all(|it| text.contains(it)),
                "{text}"
            );
            let keys = ["A", "B", "C", "C[0]", "C[1]", "C[2]", "D"];
            format!("{:?}", ["S", "T", "U"].map(|section| keys.map(|key| config.get_array(section, key))))
        };
        assert_eq!(values(&batched), values(&stepped), "{batched}\n----\n{stepped}");
    }
}

#[test]
fn an_edit_that_a_value_left_open_would_take_in_is_refused() {
    let text = "[S]\nA=(X=1, \\ ; more to come";
    let mut file = IniFile::from_bytes("Game.ini", text).unwrap();
    assert_eq!(file.set("S", "B", "1").unwrap_err().kind(), ErrorKind::NotAllowed);
    assert_eq!(file.to_bytes(), text.as_bytes());
}
