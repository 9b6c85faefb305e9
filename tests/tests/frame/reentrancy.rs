//! Callbacks that change the tree under their own feet.

use uobject::Result;
use uobject::frame::{Director, Node, Scheduler, Timer, Update};
use uobject::prelude::*;

use crate::probe::*;
use crate::support::{log, take_log};

/// Five children, of which the second removes itself and the third, adds a sixth and reverses the rest.
fn upheaval(call: Call) -> Result<Obj<Node>> {
    let scene = create::<Node>()?;
    let [_, second, third, ..] = add_probes(scene, ["1", "2", "3", "4", "5"]);
    on_first(call, second, move |this| {
        let parent = this.parent().unwrap();
        this.remove_from_parent();
        third.remove_from_parent();
        add_probes(parent, ["6"]);
        parent.children().zip(1..).for_each(|(child, position)| child.set_z_order(-position));
    });
    Director::run_scene(scene)?;
    Ok(scene)
}

fn check_aftermath(scene: Obj<Node>) -> Result<()> {
    assert_eq!(labels(scene), ["1", "4", "5", "6"]);
    assert_eq!(frame(0.0).join(", "), "update 1, update 4, update 5, update 6, draw 6, draw 5, draw 4, draw 1");
    finish()?;
    assert_eq!(take_log(), ["exit 1", "exit 4", "exit 5", "exit 6"]);
    Ok(())
}

#[uobject::test]
fn upheaval_in_update() -> Result<()> {
    let scene = upheaval(Call::Update)?;
    frame(0.0);
    assert_eq!(tick(0.0).join(", "), "update 1, update 2, exit 2, exit 3, enter 6, update 4, update 5");
    check_aftermath(scene)
}

#[uobject::test]
fn upheaval_in_enter() -> Result<()> {
    let scene = upheaval(Call::Enter)?;
    assert_eq!(tick(0.0).join(", "), "enter 1, enter 2, exit 2, enter 4, enter 5, enter 6");
    check_aftermath(scene)
}

#[uobject::test]
fn upheaval_in_exit() -> Result<()> {
    let scene = upheaval(Call::Exit)?;
    frame(0.0);
    scene.children().nth(1).unwrap().remove_from_parent();
    assert_eq!(take_log(), ["exit 2", "exit 3", "enter 6"]);
    check_aftermath(scene)
}

#[uobject::test]
fn upheaval_in_draw() -> Result<()> {
    let scene = upheaval(Call::Draw)?;
    assert_eq!(frame(0.0)[5..].join(", "), "draw 1, draw 2, exit 2, exit 3, enter 6, draw 4, draw 5");
    check_aftermath(scene)
}

#[uobject::test]
fn upheaval_while_the_whole_scene_exits() -> Result<()> {
    upheaval(Call::Exit)?;
    frame(0.0);
    finish()?;
    assert_eq!(take_log(), ["exit 1", "exit 2", "exit 3", "exit 4", "exit 5"]);
    Ok(())
}

#[uobject::test]
fn a_node_sees_its_own_changes_at_once_and_its_children_may_borrow_it() -> Result<()> {
    let (_, [parent]) = running(["parent"])?;
    on_first(Call::Update, parent, move |this| {
        let [gone, child] = add_probes(this, ["gone", "child"]);
        on_first(Call::Enter, child, move |_| parent.borrow_mut().time = 7.0);
        gone.remove_from_parent();
        this.set_visible(false);
        assert_eq!((labels(this), this.find_child(child.name())), (vec!["child".to_owned()], Some(child)));
    });
    assert_eq!(frame(0.0), ["update parent", "enter child"]);
    assert_eq!((parent.borrow().time, parent.get::<Vec<Strong<Node>>>("children")?.len()), (7.0, 1));
    finish()
}

#[uobject::test]
fn a_node_may_destroy_itself_its_parent_or_its_scene() -> Result<()> {
    for generations in 0..3 {
        let (_, [parent]) = running(["parent"])?;
        let [child, _] = add_probes(parent, ["child", "sibling"]);
        on_first(Call::Update, child, move |this| {
            (0..generations).fold(this, |node, _| node.parent().unwrap()).destroy().unwrap();
        });
        assert_eq!(tick(0.0).contains(&"update sibling".to_owned()), generations == 0);
        assert!(!child.is_alive());
        assert_eq!(Director::step(0.0)?, generations < 2);
        finish()?;
    }
    Ok(())
}

#[uobject::test]
fn a_node_that_moves_itself_is_updated_once_a_frame() -> Result<()> {
    let (_, [a, b]) = running(["a", "b"])?;
    on_first(Call::Update, a, move |this| this.move_to(b).unwrap());
    assert_eq!(tick(0.0), ["update a", "exit a", "enter a", "update b"]);
    assert_eq!(tick(0.0), ["update a", "update b"]);
    finish()
}

struct OnDrop(Obj<Node>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.remove_all_children();
        log(format!("dropped {}", Scheduler::unschedule(self.0, "other")));
    }
}

#[uobject::test]
fn what_a_timer_has_captured_may_use_the_loop_when_it_is_dropped() -> Result<()> {
    let (scene, [a, _]) = running(["a", "b"])?;
    let captured = OnDrop(scene);
    Scheduler::schedule(a, "timer", Timer::every(1.0), move |_, _| _ = &captured)?;
    Scheduler::schedule(scene, "other", Timer::every(1.0), |_, _| {})?;
    a.remove_from_parent();
    assert_eq!(take_log(), ["dropped true", "exit a", "exit b"]);
    finish()
}

#[uclass(implements(Update))]
struct Grabber(#[base] Node);

impl Update for Grabber {
    fn update(&mut self, this: Obj<Node>, _: f32) -> Result<()> {
        this.try_borrow().map(drop)
    }
}

#[uobject::test]
fn borrowing_a_node_in_its_own_callback_says_to_use_self() -> Result<()> {
    Director::run_scene(create::<Grabber>()?)?;
    Director::step(0.1)?;
    let message = Director::step(0.1).unwrap_err().to_string();
    assert!(message.contains("use `self`") && !message.contains(".rs"), "{message}");
    Ok(())
}
