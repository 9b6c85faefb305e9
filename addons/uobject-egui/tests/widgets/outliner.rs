//! The outliner and the history list.

use egui::{Event, Key, Modifiers};
use uobject::Result;
use uobject::prelude::*;

use crate::support::*;

const NONE: Modifiers = Modifiers::NONE;

fn names(objects: impl IntoIterator<Item = Obj<Object>>) -> Vec<String> {
    objects.into_iter().map(|object| object.name_text()).collect()
}

fn selected(window: &Window) -> Vec<String> {
    names(window.state().selection.clone())
}

#[uobject::test]
fn clicks_select_one_several_or_a_range() -> Result<()> {
    let [a, ..] = ["A", "B", "C", "D"].map(actor);
    let wheel = new_object::<Wheel>(a, "Front", None)?;
    let mut window = window(&[]);
    window.click("B");
    window.click_with(Modifiers::SHIFT, "D");
    window.click_with(Modifiers::COMMAND, "C");
    window.click_with(Modifiers::COMMAND, "A");
    assert_eq!(selected(&window), ["B", "D", "A"]);
    assert!(window.text("3 objects").is_some() && window.find("Front").is_none());
    window.state_mut().selection = vec![wheel.erase()];
    window.run();
    assert!(window.find("Front").is_some(), "the tree opens down to what is selected elsewhere");
    window.click("Close A");
    assert!(window.find("Front").is_none());
    Ok(())
}

#[uobject::test]
fn commands_are_steps_that_the_history_list_travels() -> Result<()> {
    _ = ["Orc", "Elf"].map(actor);
    let mut window = window(&[]);
    window.find("Orc").unwrap().click_secondary();
    window.run();
    window.click("Duplicate");
    window.click("Orc_1");
    for name in ["Elf", "Chief"] {
        window.press(NONE, Key::F2);
        window.event(Event::Text(name.into()));
        window.press(NONE, Key::Enter);
        assert_eq!(window.text("Elf").is_some(), name == "Elf");
        window.click(&selected(&window)[0]);
    }
    window.press(NONE, Key::Delete);
    assert_eq!(steps(&window), ["Duplicate Orc", "Rename Orc_1", "Delete Chief"]);

    window.press(Modifiers::COMMAND, Key::Z);
    assert_eq!(selected(&window), ["Chief"]);
    window.click("Start");
    assert_eq!(names(level().inner_objects()), ["Orc", "Elf"]);
    window.click("Rename Orc_1");
    window.click("Undo");
    window.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z);
    assert_eq!(names(level().inner_objects()), ["Orc", "Elf", "Chief"]);
    window.click("Redo");
    actor("Chief");
    window.click("Undo");
    assert!(steps(&window).len() == 3 && window.text("Chief").is_some(), "an undo that cannot apply says why");
    Ok(())
}

#[uobject::test]
fn keys_in_a_text_field_do_not_reach_the_objects() {
    let hero = actor("Hero");
    let mut window = window(&[hero]);
    window.click("is_awake");
    window.type_over("title", "x");
    window.find("Hero").unwrap().hover();
    window.press(NONE, Key::Delete);
    window.press(Modifiers::COMMAND, Key::Z);
    assert!(hero.borrow().is_awake);
}

#[uobject::test]
fn a_large_level_is_paged_and_searched() -> Result<()> {
    for index in 0..12_000 {
        new_object::<Wheel>(level(), format!("Wheel_{index}").as_str(), None)?;
    }
    new_object::<Wheel>(None, "Wheel_7", None)?;
    let mut window = window(&[]);
    assert!(window.find("Wheel_0").is_some() && window.find("Wheel_100").is_none());
    window.find("Wheel_0").unwrap().hover();
    let (unit, phase) = (egui::MouseWheelUnit::Point, egui::TouchPhase::Move);
    let scroll = |y| Event::MouseWheel {
        unit,
        delta: egui::vec2(0.0, y),
        phase,
        modifiers: NONE,
        source: egui::MouseWheelSource::Wheel,
    };
    window.event(scroll(-10_000.0));
    window.run();
    window.click("Next objects");
    assert!(window.find("Wheel_399").is_some() && window.text("Page 2").is_some());

    window.enter("Search objects", "wheel_7");
    assert_eq!(window.state().selection[0].path(), "/Game/Level.Wheel_7");
    assert!(window.text("The best 200 of 1111").is_some());
    window.type_over("Search objects", "troll");
    assert!(window.text("Nothing found").is_some());
    Ok(())
}
