//! What a panel changes, and what it refuses.

use uobject::prelude::*;
use uobject::{ErrorKind, Result};
use uobject_panel::{Action, Control, Drag, Place, call, edit};

use crate::rows::all_rows;
use crate::support::*;

#[uobject::test]
fn each_action_is_one_step_that_undo_takes_back() -> Result<()> {
    let (hero, mut history) = (actor("Hero"), History::new());
    let start = hero.get_text("")?;
    let steps = [
        ("seed", text("18446744073709551615"), "seed", "18446744073709551615"),
        ("health", Action::Set(Box::new(7_i32)), "health", "7.0"),
        ("friction", text("0.1"), "friction", "0.1"),
        ("motto", Action::SetPresent(true), "motto", r#"Some("")"#),
        ("motto", text("None"), "motto", r#"Some("None")"#),
        ("motto", Action::SetPresent(false), "motto", "None"),
        ("shape", Action::SetVariant("Circle".into()), "shape", "Circle(radius=0.0)"),
        ("damage", Action::SetFlags { bits: 3, is_on: true }, "damage", "FIRE|ICE"),
        ("damage", Action::SetFlags { bits: 1, is_on: false }, "damage", "ICE"),
        ("target", Action::Pick(Some(hero.erase())), "target", "/Game/Level.Hero"),
        ("target", Action::Pick(None), "target", "None"),
        ("home", Action::Pick(Some(hero.erase())), "home", "/Game/Level.Hero"),
        ("home", Action::Pick(None), "home", "None"),
        ("dice", Action::Insert(None), "dice", "(1)"),
        ("dice", text("(2,3,4)"), "dice", "(2,3,4)"),
        ("dice[0]", Action::MoveTo(2), "dice", "(3,4,2)"),
        ("dice[1]", Action::Remove, "dice", "(3,2)"),
        ("dice", Action::Clear, "dice", "()"),
        ("bag", Action::AddKey("a, b".into()), "bag", r#"(("a, b", 0))"#),
        (r#"bag["a, b"]"#, text("4"), "bag", r#"(("a, b", 4))"#),
        (r#"bag["a, b"]"#, Action::SetKey("\"c\"".into()), "bag", r#"(("c", 4))"#),
        ("bag[c]", Action::Remove, "bag", "()"),
        ("tags", Action::AddKey("5".into()), "tags", "(5)"),
        ("tags[5]", Action::SetKey("6".into()), "tags", "(6)"),
        ("wheel.size", text("26"), "wheel.size", "26"),
    ];
    let count = steps.len();
    for (path, action, shown, expected) in steps {
        act(&mut history, hero, path, action)?;
        assert_eq!(hero.get_text(shown)?, expected);
    }
    assert_eq!(labels(&history).len(), count);
    while history.undo()? {}
    assert_eq!((hero.get_text("")?, hero.overrides()?), (start, Vec::new()));
    Ok(())
}

#[uobject::test]
fn no_spelling_gets_around_read_only_or_a_range() -> Result<()> {
    use ErrorKind::{NameTaken, NotAllowed, OutOfRange, WrongType};
    let (hero, other, mut history) = (actor("Hero"), actor("Other"), History::new());
    hero.set_text("", "(target=/Game/Level.Other,history=((serial=4)),tags=(1,2),dice=(1))")?;
    let (_folder, wheel) = (save_level(), other.borrow().wheel);
    for (path, action, kind, words) in [
        ("id", text("1"), NotAllowed, "/Game/Level.Hero: `id` is read-only"),
        ("I_D", Action::Set(Box::new(1)), NotAllowed, "`id` is read-only"),
        ("id", Action::Revert, NotAllowed, "read-only"),
        ("target.id", text("1"), NotAllowed, "Other: `id` is read-only"),
        ("stats", text("(serial=1)"), NotAllowed, "`stats.serial` is read-only"),
        ("history", text("((serial=4),(serial=1))"), NotAllowed, "`history[1].serial` is read-only"),
        ("", text("(id=1)"), NotAllowed, "name one of its properties"),
        ("wheel", Action::Pick(None), NotAllowed, "subobject"),
        ("spares", text(&format!("({wheel})")), NotAllowed, "only objects inside"),
        ("health", text("100.5"), OutOfRange, "`health`: 100.5 is outside its range 0..=100"),
        ("health", text("NaN"), OutOfRange, "NaN"),
        ("friction", text("0.11"), OutOfRange, "range ..=0.1"),
        ("dice", text("(1,0)"), OutOfRange, "`dice[1]`"),
        ("shape", text("Circle(radius=6)"), OutOfRange, "`shape.radius`"),
        ("stats", Action::Set(Box::new(Stats { luck: 11, serial: 0 })), OutOfRange, "`stats.luck`"),
        ("dice[0]", Action::MoveTo(1), OutOfRange, "past the end"),
        ("tags[1]", Action::SetKey("2".into()), NameTaken, "key `2`"),
        ("target", Action::Pick(Some(wheel.erase())), WrongType, "Wheel"),
        ("health", Action::Remove, WrongType, "not in a container"),
        ("health", Action::Insert(None), WrongType, "not a list"),
    ] {
        assert_refused(act(&mut history, hero, path, action), kind, words);
    }
    assert!(!level().is_dirty() && labels(&history).is_empty());
    // A value that is wrong already does not block an edit beside it.
    hero.borrow_mut().dice = vec![9, 1];
    act(&mut history, hero, "dice", text("(9,2)"))?;
    act(&mut history, hero, "history", Action::Insert(Some(0)))
}

#[uobject::test]
fn several_objects_change_together_or_not_at_all() -> Result<()> {
    let (a, b, mut history) = (actor("A"), actor("B"), History::new());
    b.set_text("", "(damage=ICE,stats=(serial=7))")?;
    let both = [a.erase(), b.erase()];
    edit(&mut history, &both, "damage", &Action::SetFlags { bits: 1, is_on: true })?;
    assert_eq!((a.borrow().damage, b.borrow().damage), (Damage::FIRE, Damage::all()));
    assert!(edit(&mut history, &both, "stats", &text("(luck=2,serial=0)")).is_err());
    assert_eq!((a.borrow().stats.luck, labels(&history)), (0, vec!["Set damage"]));
    Ok(())
}

#[uobject::test]
fn a_nudge_is_exact_and_stops_at_the_ends() -> Result<()> {
    let (a, b, mut history) = (actor("A"), actor("B"), History::new());
    b.set_text("", "(health=0.1,seed=18446744073709551610)")?;
    for (path, amount, expected) in [
        ("health", 0.2, ["50.2", "0.3"]),
        ("health", 60.0, ["100.0", "60.3"]),
        ("seed", -1.4, ["0", "18446744073709551609"]),
        ("seed", 9.0, ["9", "18446744073709551615"]),
    ] {
        edit(&mut history, &[a.erase(), b.erase()], path, &Action::Nudge(amount))?;
        assert_eq!([a.get_text(path)?, b.get_text(path)?], expected);
    }
    assert_refused(act(&mut history, a, "title", Action::Nudge(1.0)), ErrorKind::WrongType, "not a number");
    assert_refused(act(&mut history, a, "health", Action::Nudge(f64::NAN)), ErrorKind::OutOfRange, "NaN");
    Ok(())
}

#[uobject::test]
fn revert_and_apply_leave_read_only_values_alone() -> Result<()> {
    let (prefab, mut history) = (prefab(), History::new());
    let [hero, twin] = ["Hero", "Twin"].map(|name| new_object(level(), name, Some(prefab)).unwrap());
    let values = |actor: Obj<Actor>| {
        ["health", "id", "stats", "wheel.size", "wheel.wear"].map(|path| actor.get_text(path).unwrap())
    };
    hero.set_text("", "(health=5,id=9,stats=(luck=1,serial=2))")?;
    hero.borrow().wheel.set_text("", "(size=3,wear=4)")?;
    act(&mut history, hero, "", Action::Revert)?;
    assert_eq!(values(hero), ["50.0", "9", "(luck=0,serial=2)", "0", "4"]);
    history.undo()?;
    act(&mut history, hero, "", Action::Apply)?;
    assert_eq!(values(hero), ["5.0", "9", "(luck=1,serial=2)", "3", "4"]);
    assert_eq!(values(twin), ["5.0", "0", "(luck=1,serial=0)", "3", "0"]);
    Ok(())
}

#[uobject::test]
fn a_list_of_parts_makes_and_ends_them() -> Result<()> {
    let (prefab, mut history) = (prefab(), History::new());
    let hero = new_object(level(), "Hero", Some(prefab))?;
    act(&mut history, prefab, "spares", Action::Insert(None))?;
    act(&mut history, prefab, "spares[0].size", text("8"))?;
    let (part, copy) = (prefab.borrow().spares[0], hero.borrow().spares[0]);
    assert_eq!((copy.outer(), copy.borrow().size), (Some(hero.erase()), 8));
    act(&mut history, prefab, "spares[0]", Action::NewPart(Wheel::static_class()))?;
    assert!(!part.is_alive() && !copy.is_alive() && hero.get::<u32>("spares[0].size")? == 0);
    history.undo()?;
    act(&mut history, hero, "spares[0]", Action::Remove)?;
    assert!(part.is_alive() && !copy.is_alive() && look(hero, "spares").is_overridden);
    act(&mut history, hero, "spares", Action::Revert)?;
    assert_eq!(hero.get::<u32>("spares[0].size")?, 8);
    Ok(())
}

#[test]
fn a_drag_is_one_step_without_the_writes_of_a_running_game() -> Result<()> {
    let (hero, mut history, mut drag) = (actor("Dragged"), History::new(), Drag::default());
    let selected = [hero.erase()];
    for frame in 1..=20 {
        drag.edit(&mut history, &selected, "health", &Action::Set(Box::new(frame)))?;
        hero.borrow_mut().seed += 1;
    }
    assert!(drag.edit(&mut history, &selected, "health", &text("-1")).is_err());
    assert_eq!((hero.borrow().health, labels(&history)), (20.0, vec!["Set health"]));
    history.undo()?;
    assert_eq!((hero.borrow().health, hero.borrow().seed), (50.0, 20));
    history.redo()?;

    act(&mut history, hero, "health", text("30"))?;
    drag.edit(&mut history, &selected, "health", &text("31"))?;
    drag.cancel(&mut history)?;
    assert_eq!((hero.borrow().health, labels(&history).len()), (30.0, 2));
    Ok(())
}

#[uobject::test]
fn a_call_is_a_step_and_a_failed_one_is_rolled_back() -> Result<()> {
    let (hero, mut history) = (actor("Hero"), History::new());
    assert_eq!(call(&mut history, hero.erase(), "heal", &["5", "a \"b\" c"])?, "55.0");
    assert_refused(call(&mut history, hero.erase(), "heal", &["-5", ""]), ErrorKind::Other, "hurts");
    assert_refused(call(&mut history, hero.erase(), "heal", &["x", ""]), ErrorKind::Syntax, "`amount`");
    assert_eq!((hero.get_text("title")?.as_str(), hero.borrow().health), ("a \"b\" c", 55.0));
    assert_eq!(labels(&history), ["Call heal"]);
    Ok(())
}

#[test]
fn random_edits_of_a_prefab_and_its_instance_undo_to_the_start() {
    for seed in 0..3 {
        Realm::new().enter(|| edit_at_random(seed)).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

fn edit_at_random(seed: u64) -> Result<()> {
    let (mut random, prefab, mut history) = (fastrand::Rng::with_seed(seed), prefab(), History::new());
    let objects = [prefab.erase(), new_object(level(), "Hero", Some(prefab))?.erase()];
    let _folder = save_level();
    let state =
        || objects.map(|object| Vec::from_iter(all_rows(&[object], "").into_iter().map(|row| (row.path, row.text))));
    let start = state();
    for _ in 0..80 {
        let object = objects[random.usize(..2)];
        let row = random.choice(all_rows(&[object], "")).unwrap();
        let action = match (row.control, row.place, random.u8(..4)) {
            (_, _, 0) if row.is_overridden => Action::Revert,
            (_, Place::Element { .. } | Place::Entry, 1) => Action::Remove,
            (_, Place::Element { length, .. }, 2) => Action::MoveTo(random.usize(..length)),
            (Control::List, ..) => Action::Insert(None),
            (Control::Map | Control::Set, ..) => Action::AddKey(random.u8(..).to_string()),
            _ => text(&random.u8(..8).to_string()),
        };
        let before = state();
        if edit(&mut history, &[object], &row.path, &action).is_err() {
            assert_eq!(state(), before, "{action:?} of {}", row.path);
        }
        if random.u8(..10) == 0 {
            collect_garbage()?;
        }
    }
    assert!(labels(&history).len() > 20);
    while history.undo()? {}
    assert_eq!(state(), start);
    Ok(())
}
