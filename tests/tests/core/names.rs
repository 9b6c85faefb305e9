use std::collections::HashSet;

use uobject::ErrorKind::InvalidName;
use uobject::prelude::*;

use crate::support::*;

fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

#[test]
fn names_ignore_ascii_case_and_keep_their_spelling() {
    let spellings = ["portcullis_3", "Portcullis_3", "PORTCULLIS_3"];
    assert_eq!(spellings.map(|text| name(text).to_string()), spellings);
    assert_eq!(HashSet::from(spellings.map(name)).len(), 1);
    assert_eq!(name("Portcullis_3"), "portCULLIS_3");
    assert_eq!(name("TüR"), name("tür"));
    assert_ne!(name("TÜR"), name("tür"));
}

#[test]
fn a_final_number_splits_off_only_if_printing_restores_it() {
    for (text, stem, number) in [
        ("Actor_3", "Actor", 3),
        ("Actor_0", "Actor", 0),
        ("A_1_2", "A_1", 2),
        ("A__5", "A_", 5),
        ("None_1", "None", 1),
        ("A_2147483646", "A", 2_147_483_646),
    ] {
        assert_eq!((name(text).stem(), name(text).number()), (stem, Some(number)));
        assert_eq!(name(text).to_string(), text);
    }
    for text in [
        "Actor",
        "Actor_03",
        "Actor_00",
        "Actor_",
        "Actor3",
        "Actor_-1",
        "7",
        "_7",
        "A_2147483647",
        "A_99999999999999999999999",
    ] {
        assert_eq!((name(text).stem(), name(text).number()), (text, None));
    }
    assert_ne!(name("Actor_0"), name("Actor"));
    assert!(std::ptr::eq(name("Brick_1").stem(), name("Brick_999999").stem()));
}

#[test]
fn the_empty_name_prints_as_none() {
    for text in ["", "None", "none", "NONE"] {
        assert!(name(text).is_none());
        assert_eq!(name(text).to_string(), "None");
    }
    assert_eq!(Name::default(), Name::NONE);
    assert!(!name("None_0").is_none());
}

#[test]
fn the_limit_counts_characters() {
    assert_eq!(name(&"ü".repeat(1023)).to_string().chars().count(), 1023);
    assert_error(Name::new(&"a".repeat(1024)), InvalidName, "longer than 1023");
    assert!(Name::new(&"a".repeat(1 << 20)).unwrap_err().to_string().len() < 100);
}

#[test]
fn names_sort_by_text_then_number() {
    let mut sorted = ["zeta", "Beta_10", "beta_2", "Beta", "alpha"].map(name);
    sorted.sort();
    assert_eq!(sorted.map(|name| name.to_string()), ["alpha", "Beta", "beta_2", "Beta_10", "zeta"]);
}

#[test]
fn threads_that_intern_at_once_agree() {
    let intern = |prefix: &'static str| move || (0..2000).map(|n| name(&format!("{prefix}{n}x"))).collect::<Vec<_>>();
    let threads = ["racer", "RACER", "Racer"].map(|prefix| (prefix, std::thread::spawn(intern(prefix))));
    for (prefix, thread) in threads {
        let interned = thread.join().unwrap();
        assert_eq!(interned, intern("rAcEr")());
        assert!(interned.iter().all(|name| name.stem().starts_with(prefix)));
    }
}

#[uobject::test]
fn awkward_object_names_keep_their_spelling_and_find_themselves() {
    name("gate");
    let texts = ["Gate", "7", "Gate_0", "Gate_07", "Gate_7", "Gate_99999999999", "Tür", "None_0", "_", "-1", "門"];
    let gates = texts.map(|text| make::<Rock>(level(), text));
    assert_eq!(HashSet::from(gates).len(), texts.len());
    for (gate, text) in gates.into_iter().zip(texts) {
        assert_eq!(gate.path(), format!("/Game/Level.{text}"));
        assert_eq!(find_by_path(&gate.path()), Some(gate));
        assert_eq!(find_object(level(), text.to_ascii_uppercase()), Some(gate));
    }
}

#[uobject::test]
fn a_name_that_a_path_or_a_file_could_misread_is_refused() {
    let level = level();
    for c in "\"', \t\r\n/.:|&!~@#(){}[]=;^%$`\0\u{1b}\u{a0}\u{2028}\u{3000}\u{202e}".chars() {
        let text = format!("a{c}b");
        assert_refused(|| new_object::<Rock>(level, &text, None), InvalidName, "it contains");
        // Any text can be a name; only objects are choosy.
        assert_refused(|| new_object::<Rock>(level, name(&text), None), InvalidName, "it contains");
        assert_refused(|| new_object::<Rock>(level, &text, None), InvalidName, "it contains");
    }
    for text in ["", "None", "none"] {
        assert_refused(|| new_object::<Rock>(level, text, None), InvalidName, "pass `Name::NONE`");
    }
    assert_refused(|| new_object::<Rock>(level, "a".repeat(1024), None), InvalidName, "longer than");
    assert!(!new_object::<Rock>(level, "a\u{1b}[2J", None).unwrap_err().to_string().contains('\u{1b}'));
}

#[uobject::test]
fn package_paths_are_checked_and_found_again() {
    for path in ["", "Game", "/", "/Game/", "/Game//A", "/Game/A.B", "/Game/A B", "/Game/..", "/Game\\A", "/Game/*"] {
        assert_refused(|| create_package(path), InvalidName, "write it like `/Game/Level`");
    }
    assert_eq!(level(), create_package("/game/LEVEL").unwrap());
    assert_eq!(level().path(), "/Game/Level");
    let numbered = create_package("/Game/Level_2").unwrap();
    assert_ne!(numbered, level());
    assert_eq!(find_by_path("/Game/Level_2"), Some(numbered));
}

#[uobject::test]
fn generated_names_never_replace_and_can_be_found() {
    let taken = ["Rock_1", "rock_2"].map(|text| make::<Lamp>(level(), text));
    let rocks = [(); 3].map(|()| make::<Rock>(level(), Name::NONE));
    assert_eq!(names(rocks.into_iter()), ["Rock_0", "Rock_3", "Rock_4"]);
    assert!(taken.iter().all(Obj::is_alive));
    assert_eq!(find_object(level(), "ROCK_3"), Some(rocks[1]));
    assert_eq!(find_object::<Rock>(level(), "Rock_5"), None);
    let later = make::<Rock>(level(), Name::NONE);
    assert_eq!(find_object(level(), "Rock_5"), Some(later));
}
