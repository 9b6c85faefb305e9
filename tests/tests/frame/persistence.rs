//! A tree is data like any other: it is copied, saved, undone and collected as a whole.

use uobject::Result;
use uobject::frame::{Director, Node};
use uobject::prelude::*;

use crate::probe::*;
use crate::support::take_log;

#[uobject::test]
fn a_duplicate_and_a_copy_of_a_template_have_children_of_their_own() -> Result<()> {
    let (scene, [original]) = running(["root"])?;
    let [a, _] = add_probes(original, ["a", "b"]);
    add_probes(a, ["a1"]);
    for copy in [duplicate_object(original, None, "Copy")?, new_object(None, "Instance", Some(original))?] {
        take_log();
        assert!(copy.parent().is_none() && !copy.is_running());
        assert!(copy.children().all(|child| child.parent() == Some(copy.upcast()) && child != a.upcast()));
        scene.add_child(copy)?;
        assert_eq!(take_log(), ["enter root", "enter a", "enter a1", "enter b"]);
    }
    assert_eq!(labels(original), ["a", "b"]);
    finish()
}

#[uclass]
struct Tank {
    #[base]
    node: Node,
    #[uproperty(subobject)]
    turret: Obj<Probe>,
}

#[uobject::test]
fn subobjects_that_are_nodes_start_as_children() -> Result<()> {
    let tank = create::<Tank>()?;
    for tank in [tank, duplicate_object(tank, None, "Copy")?] {
        let turret = tank.borrow().turret;
        assert_eq!(tank.children().collect::<Vec<_>>(), [turret.upcast()]);
    }
    assert!(tank.borrow().turret.remove_from_parent());
    assert_eq!(duplicate_object(tank, None, "Bare")?.children().count(), 0);
    finish()
}

#[uobject::test]
fn a_recycled_node_has_only_its_subobjects_as_children() -> Result<()> {
    let (scene, []) = running([])?;
    let tank = new_object::<Tank>(scene, "Tank", None)?;
    scene.add_child(tank)?;
    let [counted, retained] = add_probes(tank, ["counted", "retained"]);
    let (retained, bystander) = (retained.retain(), new_object::<Probe>(tank, "Bystander", None)?.retain());
    frame(0.0);

    assert_eq!(new_object::<Tank>(scene, "Tank", None)?, tank);
    let turret = tank.borrow().turret;
    assert_eq!(tank.children().collect::<Vec<_>>(), [turret.upcast()]);
    assert_eq!(take_log(), ["exit retained", "enter "]);
    assert!(tank.is_running() && !counted.is_alive() && retained.parent().is_none() && bystander.parent().is_none());
    assert_eq!(tick(0.0), ["update "]);
    drop((retained, bystander));
    finish()
}

#[uobject::test]
fn a_revived_node_returns_to_its_place() -> Result<()> {
    let (scene, [_, b, _]) = running(["a", "b", "c"])?;
    add_probes(b, ["b1"]);
    take_log();
    let mut tombstone = b.bury("a test")?;
    assert_eq!(tick(0.0), ["update a", "update c"]);
    tombstone.revive()?;
    assert_eq!(labels(scene), ["a", "b", "c"]);
    assert_eq!(tick(0.0), ["enter b", "enter b1", "update a", "update c", "update b", "update b1"]);
    finish()
}

#[uobject::test]
fn a_list_of_children_that_is_no_tree_is_not_followed() -> Result<()> {
    let (scene, [stranger]) = running(["stranger"])?;
    let root = probe("root");
    let [child] = add_probes(root, ["child"]);
    let listed = [root, child, child, stranger].map(|node| node.upcast::<Node>().retain());
    root.set("children", listed.into_iter().chain([Strong::default()]).collect::<Vec<_>>())?;
    assert_eq!(labels(duplicate_object(root, None, "Copy")?), ["child"]);
    assert_eq!(stranger.parent(), Some(scene));
    finish()
}

#[test]
fn a_saved_tree_loads_whole_and_runs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("level.json");
    Realm::new().enter(|| {
        let level = create_package("/Game/Level")?;
        let scene = new_object::<Node>(level, "Scene", None)?;
        let [a, gone, _] = add_probes(scene, ["a", "gone", "b"]);
        add_probes(a, ["a1"])[0].set_z_order(-1);
        a.move_to(scene)?;
        gone.remove_from_parent();
        save_package(level, &file)
    })?;
    Realm::new().enter(|| {
        let scene = find_object::<Node>(load_package(&file)?.package(), "Scene").unwrap();
        Director::run_scene(scene)?;
        assert_eq!(frame(0.0), ["enter b", "enter a", "enter a1", "draw b", "draw a1", "draw a"]);

        scene.children().next().unwrap().remove_from_parent();
        add_probes(scene, ["late"]);
        take_log();
        drop(load_package(&file)?);
        assert_eq!(labels(scene), ["b", "a"]);
        assert_eq!(tick(0.0), ["enter b", "update a", "update a1", "update b"]);
        finish()
    })
}

#[uobject::test]
fn each_change_to_a_running_tree_is_undone_and_redone() -> Result<()> {
    type Change = fn(Obj<Probe>, Obj<Probe>) -> Result<()>;
    let changes: [(Change, &str); 6] = [
        (|a, _| a.add_child(probe("new")), "a new b b1"),
        (|_, b| b.remove_from_parent().then_some(()).ok_or(uobject::Error::other("no parent")), "a"),
        (
            |_, b| {
                b.remove_all_children();
                Ok(())
            },
            "a b",
        ),
        (|_, b| b.destroy(), "a"),
        (|a, b| a.move_to(b), "b b1 a"),
        (|a, b| b.children().try_for_each(|child| child.move_to(a)), "a b1 b"),
    ];
    let check = |expected: &str| {
        take_log();
        let log = frame(0.0);
        let of = |call| log.iter().filter_map(|entry| entry.strip_prefix(call)).collect::<Vec<_>>();
        let (mut drawn, mut updated) = (of("draw "), of("update "));
        assert_eq!(drawn.join(" "), expected);
        drawn.sort();
        updated.sort();
        assert_eq!(drawn, updated);
    };
    for (change, changed) in changes {
        let (_, [a, b]) = running(["a", "b"])?;
        add_probes(b, ["b1"]);
        frame(0.0);
        let mut history = History::new();
        history.transact("change", || change(a, b))?;
        for _ in 0..2 {
            check(changed);
            history.undo()?;
            check("a b b1");
            history.redo()?;
        }
        drop(history);
        finish()?;
    }
    Ok(())
}
