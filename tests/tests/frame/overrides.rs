//! A node's callbacks as virtual methods.

use uobject::frame::{Director, Node, NodeMethodsMut, Scheduler, Update};
use uobject::prelude::*;
use uobject::{Error, Result};

use crate::probe::*;
use crate::support::{log, take_log};

#[uclass]
struct Monster {
    #[base]
    node: Node,
    deeds: Vec<String>,
}

#[ufunctions]
impl Monster {
    #[uoverride]
    fn enter_tree(this: &mut This<Self>) -> Result<()> {
        log(format!("enter {}", this.kind()));
        Ok(())
    }

    #[uoverride]
    fn update_frame(this: &mut This<Self>, delta: f32) -> Result<()> {
        let deed = format!("{} {delta}", this.kind());
        log(&deed);
        this.deeds.push(deed);
        Ok(())
    }

    #[uoverride]
    fn exit_tree(this: &mut This<Self>) -> Result<()> {
        log(format!("exit {} with a parent: {}", this.kind(), this.handle().parent().is_some()));
        Ok(())
    }

    #[uvirtual]
    fn kind(_: &This<Self>) -> &'static str {
        "monster"
    }
}

/// It has both the interface and the override.
#[uclass(implements(Update))]
struct Ghost {
    #[base]
    monster: Monster,
    fades: bool,
}

#[ufunctions]
impl Ghost {
    #[uoverride]
    fn kind(_: &This<Self>) -> &'static str {
        "ghost"
    }

    #[uoverride]
    fn update_frame(this: &mut This<Self>, delta: f32) -> Result<()> {
        this.base_mut().update_frame(delta / 2.0)?;
        if this.fades && this.handle().remove_from_parent() { Err(Error::other("faded")) } else { Ok(()) }
    }
}

impl Update for Ghost {
    fn update(&mut self, _: Obj<Node>, _: f32) -> Result<()> {
        log("boo");
        Ok(())
    }
}

#[uobject::test]
fn overrides_make_virtual_calls_and_take_their_turn_among_the_interfaces() -> Result<()> {
    let (scene, [_]) = running(["a"])?;
    let (monster, ghost) = (create::<Monster>()?, create::<Ghost>()?);
    scene.add_child(monster)?;
    add_probes(scene, ["b"]);
    scene.add_child(ghost)?;
    assert_eq!(take_log(), ["enter monster", "enter b", "enter ghost"]);
    assert_eq!(tick(1.0), ["update a", "monster 1", "update b", "boo", "ghost 0.5"]);

    Scheduler::schedule_update(monster, -1)?;
    Scheduler::pause(ghost);
    assert_eq!(tick(2.0), ["monster 2", "update a", "update b"]);
    Scheduler::resume(ghost);
    Scheduler::pause(monster);
    assert_eq!(tick(2.0), ["update a", "update b", "boo", "ghost 1"]);
    assert_eq!(monster.borrow().deeds, ["monster 1", "monster 2"]);
    finish()
}

#[uobject::test]
fn an_override_may_remove_its_node_and_its_error_reaches_the_step() -> Result<()> {
    let (scene, []) = running([])?;
    let ghost = create::<Ghost>()?;
    ghost.borrow_mut().fades = true;
    scene.add_child(ghost)?;
    drain_and_forget_the_log();
    let error = Director::step(1.0).unwrap_err().to_string();
    assert!(error.starts_with("updating ") && error.ends_with("Ghost_0: faded"), "{error}");
    assert_eq!(take_log(), ["boo", "ghost 0.5", "exit ghost with a parent: true"]);
    assert!(!ghost.is_alive());
    finish()
}

#[uobject::test]
fn a_node_that_undo_brings_back_is_updated_again() -> Result<()> {
    let (scene, []) = running([])?;
    let (monster, mut history) = (create::<Monster>()?, History::new());
    scene.add_child(monster)?;
    history.transact("Kill", || monster.destroy())?;
    drain_and_forget_the_log();
    assert!(tick(1.0).is_empty());
    history.undo()?;
    assert_eq!(tick(1.0), ["enter monster", "monster 1"]);
    Ok(())
}

fn drain_and_forget_the_log() {
    uobject::drain_autorelease_pool();
    take_log();
}
