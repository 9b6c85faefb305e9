//! A tree is data like any other: it is copied, buried and collected as a whole.

use uobject::Result;
use uobject::frame::Node;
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
