//! The details panel.

use egui::{Event, Key, Modifiers, Role};
use egui_kittest::kittest::{NodeT, Queryable};
use uobject::prelude::*;
use uobject::{ChangeCursor, Result};
use uobject_egui::Details;

use crate::support::*;

const NONE: Modifiers = Modifiers::NONE;

fn choose_from_menu(window: &mut Window, label: &str, item: &str) {
    window
        .query_all_by_role(Role::Label)
        .rfind(|node| node.value().as_deref() == Some(label))
        .unwrap()
        .click_secondary();
    window.run();
    window.click(item);
}

#[uobject::test]
fn each_control_edits_its_value_in_one_step() -> Result<()> {
    let (hero, other) = (actor("Hero"), actor("Other"));
    let (start, mut window) = (hero.get_text("")?, window(&[hero]));
    window.enter("seed", "18446744073709551615");
    assert_eq!(window.shown("seed"), u64::MAX.to_string());
    window.enter("title", "a \"b\", c");
    for name in
        ["is_awake", "Has limit", "mood", "Angry", "spare", "Wheel", "Open spare", "spawns", "Actor", "damage", "ICE"]
    {
        window.click(name);
    }
    window.press(NONE, Key::Escape);
    window.enter("limit", "7");
    window.enter("spare.size", "26");
    window.click("target");
    window.event(Event::Text("oth".into()));
    window.run();
    assert!(window.find("/Game/Level.Hero").is_none());
    window.click("/Game/Level.Other");
    {
        let hero = hero.borrow();
        assert_eq!(
            (hero.seed, hero.title.as_str(), hero.is_awake, hero.limit),
            (u64::MAX, "a \"b\", c", true, Some(7))
        );
        assert_eq!((&hero.mood, hero.damage, hero.target), (&Mood::Angry, Damage::ICE, Some(other)));
        assert_eq!((hero.spare.unwrap().borrow().size, hero.spawns.get()), (26, Some(Actor::static_class())));
    }
    assert_eq!(steps(&window).len(), 11);
    window.click("Go to target");
    assert_eq!(window.state().selection, [other.erase()]);
    window.click("Start");
    assert_eq!(hero.get_text("")?, start);
    Ok(())
}

#[uobject::test]
fn looking_changes_nothing() -> Result<()> {
    let (hero, folder) = (actor("Hero"), tempfile::tempdir().unwrap());
    hero.set_text("", "(health=500,tags=(a),bag=((b,1)))")?;
    save_package(level(), folder.path().join("Level.json"))?;
    let (mut cursor, mut window) = (ChangeCursor::of::<Object>(), window(&[hero]));
    cursor.read()?;
    for name in ["Open bag", "Open tags", "health", "title", "tags[0]", "Key of bag[\"b\"]", "mood", "Calm", "target"] {
        window.click(name);
    }
    window.press(NONE, Key::Escape);
    window.text("health").unwrap().hover();
    window.run_steps(10);
    assert!(window.text("How much it can take.").is_some() && window.text("From 0 to 100").is_some());
    assert!(!level().is_dirty() && steps(&window).is_empty() && cursor.read()?.is_empty());
    Ok(())
}

#[uobject::test]
fn a_range_and_read_only_hold() {
    let hero = actor("Hero");
    let mut window = window(&[hero]);
    window.enter("health", "101");
    assert!(window.text("`health`: 101.0 is outside its range 0..=100").is_some());
    assert!(window.find("id").unwrap().accesskit_node().is_disabled());
    window.pull("id", &[20.0, 40.0]);
    window.let_go();
    assert_eq!((hero.borrow().health, hero.borrow().id, steps(&window).len()), (50.0, 0, 0));
    window.pull("health", &[20.0, 150.0]);
    window.let_go();
    assert!(hero.borrow().health == 100.0 && window.text("outside its range").is_none());
}

#[uobject::test]
fn a_drag_is_one_step_and_moves_each_object_from_its_own_value() {
    let (a, b) = (actor("A"), actor("B"));
    (b.borrow_mut().health, a.borrow_mut().seed) = (10.0, u64::MAX - 100);
    let (mut window, health) = (window(&[a, b]), || [a, b].map(|actor| actor.borrow().health));
    assert_eq!(window.shown("health"), "Mixed");
    for _ in 0..2 {
        window.pull("health", &[10.0, 50.0, 30.0, 21.0]);
        window.let_go();
    }
    assert_eq!((health(), steps(&window)), ([71.0, 31.0], vec!["Set health"; 2]));
    window.pull("seed", &[10.0, 20.0]);
    window.let_go();
    assert_eq!((a.borrow().seed, b.borrow().seed), (u64::MAX - 95, 5));

    window.pull("health", &[10.0, 20.0]);
    window.press(NONE, Key::Escape);
    window.let_go();
    window.pull("health", &[20.0, 0.0]);
    window.let_go();
    assert_eq!((health(), steps(&window).len()), ([71.0, 31.0], 3));
    window.enter("health", "5");
    assert_eq!((health(), window.shown("health").as_str()), ([5.0; 2], "5.0"));
}

#[uobject::test]
fn typed_text_stays_while_the_program_writes() {
    let hero = actor("Hero");
    let mut window = window(&[hero]);
    window.click("seed");
    for digit in ["4", "2", "7"] {
        hero.borrow_mut().seed += 1000;
        window.step();
        window.event(Event::Text(digit.into()));
        window.step();
    }
    assert!(window.find("seed").unwrap().is_focused());
    assert_eq!((window.shown("seed").as_str(), hero.borrow().seed), ("427", 3000));
    window.press(NONE, Key::Tab);
    assert_eq!(hero.borrow().seed, 427);
    window.type_over("seed", "9");
    window.press(NONE, Key::Escape);
    assert_eq!((hero.borrow().seed, steps(&window).len()), (427, 1));
}

#[uobject::test]
fn typed_text_goes_to_the_row_that_it_was_typed_in() -> Result<()> {
    let (hero, other) = (actor("Hero"), actor("Other"));
    hero.set_text("tags", "(a,b,c)")?;
    let mut window = window(&[hero]);
    window.click("Open tags");
    window.type_over("tags[1]", "typed");
    window.click("Remove tags[0]");
    assert_eq!(hero.borrow().tags, ["typed", "c"]);
    window.type_over("title", "King");
    window.click("Other");
    assert_eq!((hero.borrow().title.as_str(), other.borrow().title.as_str()), ("King", ""));
    window.type_over("health", "x");
    window.click("Hero");
    assert!(window.text("/Game/Level.Other").is_some(), "the refusal names the object that is no longer shown");
    Ok(())
}

#[uobject::test]
fn a_text_that_is_cut_for_display_is_edited_whole() {
    let hero = actor("Hero");
    hero.borrow_mut().title = format!("{}\nend", "ab ".repeat(1400));
    let (mut expected, mut window) = (hero.borrow().title.clone(), window(&[hero]));
    window.click("title");
    window.press(Modifiers::COMMAND, Key::Home);
    window.event(Event::Text("!".into()));
    window.click("Hero");
    expected.insert(0, '!');
    assert_eq!(hero.borrow().title, expected);
}

#[uobject::test]
fn an_override_is_marked_and_can_be_reverted_or_applied() -> Result<()> {
    let prefab = ObjectBuilder::<Actor>::new().outer(level()).name("Orc").flags(ObjectFlags::ARCHETYPE).build()?;
    let [hero, twin] = ["Hero", "Twin"].map(|name| new_object(level(), name, Some(prefab)).unwrap());
    let mut window = window(&[hero]);
    assert!(window.find("Revert health").is_none());
    window.enter("health", "5");
    hero.borrow_mut().seed = 3;
    window.click("Revert health");
    assert_eq!((hero.borrow().health, hero.overrides()?), (50.0, vec!["seed".to_owned()]));
    choose_from_menu(&mut window, "seed", "Apply to prefab");
    assert!(twin.borrow().seed == 3 && window.find("Revert seed").is_none());
    window.click("is_awake");
    window.click("Revert all");
    assert!(!hero.borrow().is_awake);
    window.click("Show the prefab");
    window.enter("title", "Grunt");
    assert_eq!(twin.borrow().title, "Grunt");
    Ok(())
}

#[uobject::test]
fn elements_and_entries_are_added_moved_and_removed() -> Result<()> {
    let hero = actor("Hero");
    let mut window = window(&[hero]);
    for (path, text) in [("tags[0]", "a"), ("tags[1]", "b")] {
        window.click("Add to tags");
        window.enter(path, text);
    }
    choose_from_menu(&mut window, "1", "Move up");
    choose_from_menu(&mut window, "1", "Insert before");
    assert_eq!(hero.borrow().tags, ["b", "", "a"]);
    window.click("Open bag");
    window.enter("New key of bag", "gold");
    window.enter("bag[\"gold\"]", "9");
    window.enter("Key of bag[\"gold\"]", "coins");
    window.enter("New key of bag", "coins");
    assert!(window.text("has the key `coins` already").is_some());
    assert_eq!(hero.borrow().bag, [("coins".to_owned(), 9)].into());
    window.click("Remove bag[\"coins\"]");
    choose_from_menu(&mut window, "tags", "Clear");
    assert_eq!(hero.overrides()?.len(), 2);
    assert!(hero.borrow().bag.is_empty() && hero.borrow().tags.is_empty());
    Ok(())
}

#[uobject::test]
fn a_long_list_is_paged() {
    let hero = actor("Hero");
    hero.borrow_mut().tags = (0..100_000).map(|index| index.to_string()).collect();
    let mut window = window(&[hero]);
    window.click("Open tags");
    assert!(window.find("tags[49]").is_some() && window.find("tags[50]").is_none());
    window.click("Next page of tags");
    assert_eq!(window.shown("tags[50]"), "50");
    hero.borrow_mut().tags.truncate(3);
    window.run();
    assert_eq!(window.shown("tags[0]"), "0");
}

#[uobject::test]
fn a_custom_editor_keeps_the_rules_and_its_drag_is_one_step() {
    let hero = actor("Hero");
    let mut window = window(&[hero]);
    window.state_mut().details =
        Details::default().with_editor(|ui, angle: &mut Angle, _| ui.add(egui::DragValue::new(&mut angle.degrees)));
    window.run();
    assert!(window.find("Open facing").is_none());
    window.pull("facing", &[10.0, 20.0, 30.0]);
    window.let_go();
    let dragged = hero.borrow().facing.degrees;
    assert!(dragged >= 20.0 && steps(&window) == ["Set facing"]);
    window.enter("facing", "400");
    assert!(hero.borrow().facing.degrees == dragged && window.text("outside its range").is_some());
    window.click("Has aim");
    window.enter("aim", "90");
    assert_eq!((&hero.borrow().aim, steps(&window).len()), (&Some(Angle { degrees: 90.0 }), 3));
}

#[uobject::test]
fn an_object_that_is_borrowed_or_gone_is_reported() -> Result<()> {
    let hero = actor("Hero");
    let mut window = window(&[hero]);
    let guard = hero.borrow_mut();
    window.run();
    assert!(window.text("borrowed").is_some());
    drop(guard);
    window.run();
    window.type_over("title", "late");
    hero.destroy()?;
    window.run();
    assert!(window.text("The selected object is gone.").is_some() && steps(&window).is_empty());
    Ok(())
}
