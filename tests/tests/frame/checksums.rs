//! Telling whether two realms agree, and where they do not.

use std::collections::{HashMap, HashSet};
use std::process::Command;

use uobject::package::{load_package, save_package};
use uobject::prelude::*;
use uobject::{Dump, ErrorKind, Result, checksum};

#[uenum]
#[derive(Clone, Default)]
enum Mood {
    #[default]
    Calm,
    Angry {
        at: Option<Obj<Beast>>,
    },
}

#[uclass]
struct Beast {
    health: f32,
    loot: Vec<String>,
    grudges: HashMap<String, u32>,
    friends: HashSet<Obj<Beast>>,
    mood: Mood,
    #[uproperty(transient)]
    heat: u8,
}

#[uclass]
struct Unused {}

/// The same content, whose handles and order of creation depend on `is_reversed`.
fn populate(is_reversed: bool) -> Result<Obj<Beast>> {
    let level = create_package("/Game/Wood")?;
    let mut names = ["Bear", "Deer", "Wolf"];
    is_reversed.then(|| (names.reverse(), default_object::<Unused>()));
    let beasts = names.map(|name| new_object::<Beast>(level, name, None).unwrap());
    let wolf = find_object::<Beast>(level, "Wolf").unwrap();
    let mut value = wolf.borrow_mut();
    value.loot = vec!["Fang".into(), "Pelt\t\u{1b}[2J\n".into()];
    value.grudges = (0..20).map(|number| (format!("foe {number}"), number)).collect();
    (value.friends, value.mood) = (beasts.into(), Mood::Angry { at: Some(beasts[1]) });
    Ok(wolf)
}

#[uobject::test]
fn another_process_gets_the_same_checksum_and_dump() -> Result<()> {
    const OUTPUT: &str = "UOBJECT_TEST_DUMP";
    if let Some(file) = std::env::var_os(OUTPUT) {
        populate(true)?;
        return Ok(std::fs::write(file, format!("{}\n{}", checksum()?, Dump::of_realm()?))?);
    }
    let (folder, wolf) = (tempfile::tempdir()?, populate(false)?);
    let (file, test) = (folder.path().join("dump"), "checksums::another_process_gets_the_same_checksum_and_dump");
    assert!(
        Command::new(std::env::current_exe()?).args([test, "--exact"]).env(OUTPUT, &file).output()?.status.success()
    );
    let text = std::fs::read_to_string(file)?;
    let (sum, dump) = text.split_once('\n').unwrap();
    assert_eq!(sum, checksum()?.to_string());
    assert_eq!(Dump::of_realm()?.first_difference(&dump.parse()?), None);

    wolf.borrow_mut().health = 2.5;
    let difference = Dump::of_realm()?.first_difference(&dump.parse()?).unwrap().to_string();
    assert!(difference.starts_with("/Game/Wood.Wolf: `health` is 2.5 here and 0"), "{difference}");
    Ok(())
}

#[test]
fn each_change_shows_in_the_checksum_and_is_named() {
    type Change = fn(Obj<Beast>);
    let changes: [(&str, &str, Change); 10] = [
        ("Wolf", "health", |wolf| wolf.borrow_mut().health = -0.0),
        ("Wolf", "heat", |wolf| wolf.borrow_mut().heat = 1),
        ("Wolf", "loot", |wolf| _ = wolf.borrow_mut().loot.pop()),
        ("Wolf", "loot[1]", |wolf| wolf.borrow_mut().loot[1].clear()),
        ("Wolf", "grudges[\"foe 7\"]", |wolf| _ = wolf.borrow_mut().grudges.remove("foe 7")),
        ("Wolf", "grudges[\"foe 9\"]", |wolf| _ = wolf.borrow_mut().grudges.insert("foe 9".into(), 0)),
        ("Wolf", "mood", |wolf| wolf.borrow_mut().mood = Mood::Calm),
        ("Wolf", "mood.at", |wolf| wolf.borrow_mut().mood = Mood::Angry { at: Some(wolf) }),
        ("Cat", "", |wolf| _ = new_object::<Beast>(wolf.outer(), "Cat", None)),
        ("Bear", "", |wolf| find_object::<Beast>(wolf.outer(), "Bear").unwrap().destroy().unwrap()),
    ];
    for (object, property, change) in changes {
        Realm::new().enter(|| {
            let wolf = populate(false).unwrap();
            let (sum, before) = (checksum().unwrap(), Dump::of_realm().unwrap());
            change(wolf);
            let after = Dump::of_realm().unwrap();
            let [one, other] = [after.first_difference(&before), before.first_difference(&after)].map(Option::unwrap);
            assert_ne!(sum, checksum().unwrap(), "{one}");
            assert_eq!((&*one.object, &*one.property), (&*format!("/Game/Wood.{object}"), property));
            assert_eq!((one.property, one.ours, one.theirs), (other.property, other.theirs, other.ours));
        });
    }
}

#[uobject::test]
fn a_package_keeps_its_checksum_through_a_file_and_whatever_else_the_realm_has() -> Result<()> {
    let (folder, level) = (tempfile::tempdir()?, populate(false)?.package().unwrap());
    let (file, sum, dump) = (folder.path().join("wood.json"), level.checksum()?, Dump::of_package(level)?);
    save_package(level, &file)?;
    Realm::new().enter(|| {
        new_object::<Beast>(None, "Stray", None)?;
        let loaded = load_package(&file)?.package();
        assert_eq!((Dump::of_package(loaded)?.first_difference(&dump), loaded.checksum()?), (None, sum));
        Ok(())
    })
}

#[uobject::test]
fn a_dump_is_printable_and_reads_as_an_editor_saves_it() -> Result<()> {
    let wolf = populate(false)?;
    let (dump, text) = (Dump::of_realm()?, Dump::of_realm()?.to_string());
    assert!(!text.contains('\u{1b}'));
    assert_eq!(format!("\u{feff}{}\r\n", text.replace('\n', " \r\n")).parse::<Dump>()?, dump);
    let error = "/Game/Wood\t\tPackage\nnonsense".parse::<Dump>().unwrap_err();
    assert!(error.kind() == ErrorKind::Syntax && error.to_string().contains("line 2"), "{error}");
    let _guard = wolf.borrow_mut();
    assert_eq!(checksum().unwrap_err().kind(), ErrorKind::Borrowed);
    Ok(())
}
