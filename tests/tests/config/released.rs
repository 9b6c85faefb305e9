//! The files in `released/` were saved by the first release, commit 8160cd4, and must read the same for ever.
//!
//! For each of `TEXTS`, it saved an object filled by `fill` with `save_object_config`, and a key and an array with
//! `IniFile`. It did so over lines with each kind of comment, in each encoding. Never write these files again.

use uobject::config::Config;
use uobject::prelude::*;

use crate::classes::{Item, Pawn, Stat, item, named};

const TEXTS: [&str; 32] = [
    "",
    "plain",
    r"C:\Games\new\textures",
    r"C:\temp\",
    r"Saves\",
    r"\\server\share",
    r"\\nas\temp\",
    r#""C:\Games\new""#,
    r#"run "C:\Games\new" -x"#,
    "Q:\nwhy",
    "one\ntwo\tthree\r",
    r"\u0041 \n",
    "//server/share",
    "img:///Icons.Aim",
    "a // b",
    "a;b",
    "Wait ; there is more",
    "100; in percent",
    ";",
    "Room # five",
    r#"say "hi" ; \"#,
    r#"5" wide"#,
    "\"",
    " edges ",
    "(a,b)",
    "{x}",
    "1.000",
    "None",
    "Café crème à 5 €",
    "Größe, señor, Søren",
    "日本",
    "😀\u{1B}",
];

fn fill(pawn: &mut Pawn, text: &str) {
    (pawn.title, pawn.nickname, pawn.maps) = (text.into(), Some(text.into()), vec![text.into(); 2]);
    pawn.weapon = Item { tags: vec![text.into()], ..item(text, 2) };
    (pawn.items, pawn.tags) = (vec![pawn.weapon.clone()], [text.into()].into());
    (pawn.notes, pawn.best_stat) = ([(text.into(), text.into())].into(), Stat::Aim);
}

macro_rules! files {
    ($($name:literal),*) => { [$(($name, &include_bytes!(concat!("released/", $name))[..])),*] };
}

#[test]
fn what_the_first_release_saved_reads_the_same() {
    for (name, bytes) in files!("utf-8.ini", "windows-1252.ini", "utf-16le.ini", "utf-16be-unmarked.ini") {
        let mut config = Config::new();
        config.add_text(name, bytes).unwrap();
        Realm::new().enter(|| {
            set_config(config.clone()).unwrap();
            for (number, text) in TEXTS.into_iter().enumerate() {
                assert_eq!(config.get("Plain", &format!("Key{number}")), Some(text), "{name}");
                assert_eq!(config.get_array("Plain", &format!("List{number}")), [text; 2], "{name}");

                let [read, expected] = ["P", "Expected"].map(|stem| named::<Pawn>(&format!("{stem}{number}")));
                fill(&mut expected.borrow_mut(), text);
                for property in ["title", "nickname", "maps", "weapon", "items", "tags", "notes", "best_stat"] {
                    assert_eq!(read.get_text(property).unwrap(), expected.get_text(property).unwrap(), "{name}");
                }
            }
        });
    }
}

/// It quoted as `escape_default` does, and no such string may be taken for a path with plain backslashes.
#[uobject::test]
fn any_string_quoted_as_the_first_release_did_reads_the_same() {
    let parts = ["C:", "..", "%A%", "\\", "\\", "\n", "\t", "\"", "n", "Games", "u0041", " ", ";", "//", ",", ")"];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..2000 {
        let text: String = (0..random.usize(..7)).map(|_| random.choice(parts).unwrap()).collect();
        let quoted = format!("\"{}\"", text.escape_default());
        let lines = format!("[Demo.Pawn]\nTitle={quoted} ; \"note\"\nWeapon=(name={quoted},tags=({quoted},\"\"))");
        set_config(crate::layered(&[&lines])).unwrap();
        let pawn = default_object::<Pawn>().borrow();
        assert_eq!([&pawn.title, &pawn.weapon.name, &pawn.weapon.tags[0]], [&text; 3], "{lines}");
    }
}
