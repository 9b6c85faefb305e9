//! Every short sequence of changes to a prefab of nodes, its variant and their instances, made as one step.

use uobject::edit::make_prefab;
use uobject::frame::Node;
use uobject::prelude::*;
use uobject::{Checkpoint, Result};

use crate::classes::{failure, level};
use crate::rebasing::{self, prefabs};
use crate::seeds::difference;

#[uclass]
struct Pointer {
    target: Option<Obj<Node>>,
}

#[derive(Clone, Copy)]
struct Cast {
    prefab: Obj<Node>,
    variant: Obj<Node>,
    placed: Obj<Node>,
    spare: Obj<Node>,
    pointer: Obj<Pointer>,
}

fn add(parent: Obj<Node>, name: &str) -> Result<()> {
    parent.add_child(new_object::<Node>(parent, name, None)?)
}

fn child(parent: Obj<Node>, name: &str) -> Result<Obj<Node>> {
    parent.find_child(name).map_or_else(failure, Ok)
}

impl Cast {
    fn new() -> Result<Cast> {
        let template = |name| ObjectBuilder::<Node>::new().outer(prefabs()).name(name).flags(ObjectFlags::ARCHETYPE);
        let prefab = template("Prefab").build()?;
        add(prefab, "Arm").and(add(prefab, "Bag"))?;
        let variant = template("Variant").template(prefab).build()?;
        variant.edit("z_order", 3)?;
        let [placed, spare] = ["Placed", "Spare"].map(|name| new_object(level(), name, Some(variant)).unwrap());
        child(placed, "Arm")?.edit("z_order", 7)?;
        let pointer = new_object::<Pointer>(level(), "Pointer", None)?;
        pointer.edit("target", Some(variant)).map(|()| Cast { prefab, variant, placed, spare, pointer })
    }
}

type Change = (&'static str, fn(Cast) -> Result<()>);

const CHANGES: [Change; 12] = [
    ("place", |cast| new_object(level(), "New", Some(cast.variant)).map(drop)),
    ("destroy", |cast| cast.spare.destroy()),
    ("add", |cast| add(cast.prefab, "Cap")),
    ("add to the instance", |cast| add(cast.placed, "Cap")),
    ("rename", |cast| child(cast.prefab, "Arm")?.rename(cast.prefab, "Limb")),
    ("move", |cast| cast.prefab.children().next().map_or_else(failure, |arm| arm.move_to(child(cast.prefab, "Bag")?))),
    ("remove", |cast| child(cast.prefab, "Bag").map(|bag| _ = bag.remove_from_parent())),
    ("edit", |cast| child(cast.prefab, "Bag")?.edit("z_order", 5)),
    ("revert through a handle", |cast| cast.pointer.revert("target.z_order")),
    ("apply", |cast| cast.placed.apply_to_archetype("")),
    ("make a prefab", |cast| make_prefab(&[cast.placed], prefabs(), "Made").map(drop)),
    ("swap", |cast| cast.placed.swap_prefab(cast.prefab).map(drop)),
];

/// The lines of both files without their past, which keeps every move that has been saved.
fn state() -> Vec<String> {
    let files = rebasing::state();
    let lines = files.iter().flat_map(|file| file.lines().skip_while(|line| !line.contains(r#""objects""#)));
    lines.map(|line| line.trim().replace('"', "")).collect()
}

fn check(changes: &[Change]) -> Result<()> {
    let (cast, mut history) = (Cast::new()?, History::new());
    let (before, labels) = (state(), Vec::from_iter(changes.iter().map(|change| change.0)));
    let expect = |expected: &Vec<String>, what: &str| {
        difference(&state(), expected).inspect(|difference| panic!("{what} {labels:?}\n{difference}"));
    };
    // An earlier change may have taken away what a later one needs.
    let run = || {
        changes.iter().for_each(|(_, change)| _ = uobject::edit::atomically(|| change(cast)));
        Ok(())
    };

    let checkpoint = Checkpoint::take()?;
    run()?;
    checkpoint.restore()?;
    drop(checkpoint);
    expect(&before, "restoring");

    history.transact("Step", run)?;
    let after = state();
    history.undo()?;
    expect(&before, "undoing");
    history.redo()?;
    expect(&after, "redoing");
    history.undo()?;
    expect(&before, "undoing again");
    Ok(())
}

fn check_all(length: u32) {
    let mut failed = 0;
    for number in 0..CHANGES.len().pow(length) {
        let changes = Vec::from_iter((0..length).map(|at| CHANGES[number / CHANGES.len().pow(at) % CHANGES.len()]));
        failed += usize::from(std::panic::catch_unwind(|| Realm::new().enter(|| check(&changes)).unwrap()).is_err());
    }
    assert_eq!(failed, 0);
}

#[test]
fn any_two_changes_are_taken_back_exactly() {
    check_all(2);
}

#[test]
#[ignore = "slow"]
fn any_three_changes_are_taken_back_exactly() {
    check_all(3);
}
