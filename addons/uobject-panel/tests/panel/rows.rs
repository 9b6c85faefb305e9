//! What a panel shows.

use uobject::prelude::*;
use uobject::{ChangeCursor, ErrorKind, Result};
use uobject_panel::{Control, MAX_TEXT, Place, Row, classes_for, full_text, row, rows};

use crate::support::*;

/// Every row, however deep.
pub fn all_rows(objects: &[Obj<Object>], path: &str) -> Vec<Row> {
    let own = rows(objects, path, 0..usize::MAX).unwrap();
    assert_eq!(own.len(), row(objects, path).unwrap().children, "{path}");
    own.into_iter().flat_map(|row| [vec![row.clone()], all_rows(objects, &row.path)].concat()).collect()
}

#[uobject::test]
fn each_type_has_its_control() {
    let hero = actor("Hero");
    hero.set_text("", "(seed=18446744073709551615,damage=ICE,target=/Game/Level.Hero,shape=Circle(radius=2))").unwrap();
    let health = look(hero, "health");
    assert_eq!((health.docs, health.category, health.text.as_str()), ("How much it can take.", Some("Life"), "50.0"));
    assert!(matches!(health.control, Control::Float { bits: 32, range: Some((0.0, 100.0)) }));
    assert!(matches!(look(hero, "seed").control, Control::Integer { is_signed: false, bits: 64, range: None }));
    assert_eq!(look(hero, "seed").text, u64::MAX.to_string());
    assert!(matches!(look(hero, "is_awake").control, Control::Toggle { is_on: false }));
    assert!(matches!(look(hero, "delay").control, Control::Text { .. }));
    assert!(matches!(look(hero, "damage").control, Control::Flags { bits: 2, .. }));
    assert_eq!((look(hero, "shape").text.as_str(), look(hero, "shape").children), ("Circle", 1));
    assert_eq!((look(hero, "motto").is_present, look(hero, "target").is_present), (Some(false), None));
    assert!(matches!(look(hero, "target").control, Control::Reference { object, .. } if object == Some(hero.erase())));
    assert_eq!((look(hero, "target").children, look(hero, "wheel").children), (0, 2));
    let Control::Class { target } = look(hero, "spawns").control else { panic!() };
    assert_eq!(classes_for(target), [Actor::static_class(), Boss::static_class()]);
    let locked = all_rows(&[hero.erase()], "").into_iter().filter(|row| row.is_read_only).map(|row| row.path);
    assert_eq!(Vec::from_iter(locked), ["id", "stats.serial", "wheel", "wheel.wear"]);
}

#[uobject::test]
fn looking_changes_nothing() -> Result<()> {
    let hero = new_object(level(), "Hero", Some(prefab()))?;
    hero.set_text("", "(history=((luck=1)),bag=((a,1)),tags=(3),motto=Go)")?;
    let _folder = save_level();
    let (mut cursor, mut history) = (ChangeCursor::of::<Object>(), History::new());
    cursor.read()?;
    let seen = history.transact("Look", || Ok(all_rows(&[hero.erase()], "")))?;
    assert!(seen.len() > 25 && !level().is_dirty() && labels(&history).is_empty());
    assert_eq!(cursor.read()?, []);
    Ok(())
}

#[uobject::test]
fn overrides_are_marked_in_members_and_parts() -> Result<()> {
    let hero = new_object(level(), "Hero", Some(prefab()))?;
    hero.borrow_mut().stats.luck = 3;
    hero.borrow_mut().dice = vec![1; 300];
    hero.edit("wheel.size", 4)?;
    let marked = all_rows(&[hero.erase()], "").into_iter().filter(|row| row.is_overridden).map(|row| row.path);
    assert_eq!(Vec::from_iter(marked), ["stats", "stats.luck", "dice", "wheel", "wheel.size"]);
    Ok(())
}

#[uobject::test]
fn several_objects_show_what_they_share() -> Result<()> {
    let (hero, boss) = (actor("Hero"), new_object::<Boss>(level(), "Boss", None)?);
    hero.set_text("", "(health=1,dice=(1,2,3),bag=((a,1),(b,2)),shape=Circle(radius=1))")?;
    boss.set_text("", "(dice=(1,5),bag=((b,2),(c,3)))")?;
    let shown = all_rows(&[boss.erase(), hero.erase()], "");
    let paths =
        |keep: fn(&Row) -> bool| Vec::from_iter(shown.iter().filter(|row| keep(row)).map(|row| row.path.as_str()));
    assert_eq!(paths(|row| row.is_mixed), ["health", "shape", "dice", "dice[1]", "bag"]);
    assert_eq!(paths(|row| row.place != Place::Field), ["dice[0]", "dice[1]", r#"bag["b"]"#]);
    assert!(paths(|row| row.path == "phase").is_empty());
    Ok(())
}

#[uobject::test]
fn long_values_are_paged_and_cut() -> Result<()> {
    let hero = actor("Hero");
    hero.borrow_mut().dice = vec![1; 1_000_000];
    hero.borrow_mut().title = "€".repeat(MAX_TEXT);
    let page = rows(&[hero.erase()], "dice", 999_998..1_000_050)?;
    assert_eq!(Vec::from_iter(page.iter().map(|row| row.label.as_str())), ["999998", "999999"]);
    assert_eq!(look(hero, "dice").text, "1000000 elements");
    assert!(look(hero, "title").is_cut && look(hero, "title").text.len() <= MAX_TEXT);
    assert_eq!(full_text(hero.erase(), "title")?, hero.borrow().title);
    Ok(())
}

#[uobject::test]
fn keys_are_sorted_and_any_key_can_be_named() -> Result<()> {
    let hero = actor("Hero");
    hero.borrow_mut().tags = [10, -1, 2].into();
    hero.borrow_mut().bag = ["z", "a.b]\"\\", ""].into_iter().map(|key| (key.to_owned(), key.len() as u32)).collect();
    let shown = |path| rows(&[hero.erase()], path, 0..9).unwrap().into_iter();
    assert_eq!(Vec::from_iter(shown("tags").map(|row| row.label)), ["-1", "2", "10"]);
    assert_eq!(Vec::from_iter(shown("bag").filter(|row| !row.is_read_only).map(|row| row.text)), ["0", "6", "1"]);
    Ok(())
}

#[uobject::test]
fn a_bad_request_names_its_fault() -> Result<()> {
    let hero = actor("Hero").erase();
    assert_refused(row(&[hero], "helth"), ErrorKind::NotFound, "did you mean `health`");
    assert_refused(row(&[hero], "dice[0]"), ErrorKind::OutOfRange, "/Game/Level.Hero");
    assert_refused(row(&[hero], "bag[\"a"), ErrorKind::Syntax, "expected `]`");
    assert_refused(row(&[], ""), ErrorKind::NotFound, "no object");
    let guard = hero.reflect_mut()?;
    assert_refused(rows(&[hero], "", 0..9), ErrorKind::Borrowed, "Hero");
    drop(guard);
    hero.destroy()?;
    assert_refused(rows(&[hero], "", 0..9), ErrorKind::Dead, "");
    Ok(())
}
