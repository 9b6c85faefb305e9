//! The stack of scenes and the overlay.

use uobject::frame::{Director, Scheduler, Timer};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::probe::*;
use crate::support::{kind_of, log, take_log};

#[uobject::test]
fn a_switch_asked_for_in_an_update_happens_in_that_frame() -> Result<()> {
    let (old, [a]) = running(["a"])?;
    let new = probe("new");
    on_first(Call::Update, a, move |_| Director::replace_scene(new).unwrap());
    on_first(Call::Enter, new, move |_| log(format!("old is alive: {}", old.is_alive())));
    assert_eq!(frame(0.0), ["update a", "exit a", "enter new", "old is alive: false", "draw new"]);
    assert_eq!(Director::running_scene(), Some(new.upcast()));
    finish()
}

#[uobject::test]
fn a_covered_scene_waits_and_enters_again() -> Result<()> {
    let (_, [a]) = running(["a"])?;
    Scheduler::schedule(a, "timer", Timer::once(2.0), |_, _| log("timer"))?;
    frame(0.0);
    let menu = probe("menu");
    Director::push_scene(menu)?;
    assert_eq!(tick(1.0), ["update a", "exit a", "enter menu"]);
    assert!(Director::pop_scene());
    assert_eq!(tick(10.0), ["update menu", "exit menu", "enter a"]);
    assert!(!menu.is_alive());
    assert_eq!(tick(0.5), ["update a"]);
    assert_eq!(tick(0.5), ["update a", "timer"]);
    finish()
}

#[uobject::test]
fn the_last_request_of_a_frame_wins() -> Result<()> {
    running(["a"])?;
    Director::push_scene(probe("popped"))?;
    Director::pop_scene();
    assert_eq!(tick(0.0), ["update a"]);

    Director::replace_scene(probe("replaced"))?;
    Director::pop_scene();
    Director::push_scene(probe("last"))?;
    assert_eq!(tick(0.0), ["update a", "exit a", "enter last"]);
    finish()
}

#[uobject::test]
fn popping_the_last_scene_ends_the_next_step() -> Result<()> {
    let (_, [a]) = running(["a"])?;
    on_first(Call::Update, a, |_| assert!(Director::pop_scene() && !Director::pop_scene()));
    assert!(Director::step(0.0)? && !Director::step(0.0)?);
    assert_eq!(take_log(), ["update a", "draw a", "exit a"]);
    assert_no_leaks();
    Ok(())
}

#[uobject::test]
fn a_destroyed_scene_uncovers_the_one_below() -> Result<()> {
    running(["a"])?;
    let top = probe("top");
    Director::push_scene(top)?;
    frame(0.0);
    top.destroy()?;
    assert_eq!(frame(0.0), ["enter a", "draw a"]);
    finish()
}

#[uobject::test]
fn only_a_free_root_can_be_a_scene_or_the_overlay() -> Result<()> {
    let (scene, [child]) = running(["child"])?;
    let overlay = probe("overlay").upcast();
    Director::set_overlay(Some(overlay))?;
    let attempts = [
        Director::run_scene(probe("second")),
        Director::push_scene(child),
        Director::push_scene(scene),
        Director::replace_scene(overlay),
        Director::set_overlay(Some(scene)),
        Director::set_overlay(Some(child.upcast())),
    ];
    assert_eq!(attempts.map(kind_of), [Some(ErrorKind::NotAllowed); 6]);
    Director::set_overlay(None)?;
    assert_eq!(frame(0.0), ["enter overlay", "exit overlay", "update child", "draw child"]);
    finish()
}

#[uobject::test]
fn why_alive_names_the_scene_stack() -> Result<()> {
    let (_, [child]) = running(["child"])?;
    let reason = why_alive(child)?.unwrap().to_string();
    assert!(reason.contains("the scene stack") && reason.contains("children"), "{reason}");
    Ok(())
}
