//! Nodes with very many children.

use fastrand::Rng;
use uobject::Result;
use uobject::frame::{Director, Node};
use uobject::prelude::*;

fn crowd(count: usize) -> Result<(Obj<Node>, Vec<Obj<Node>>)> {
    let scene = create::<Node>()?;
    let all = (0..count).map(|_| create::<Node>().and_then(|child| scene.add_child(child).map(|()| child)));
    let all = all.collect::<Result<_>>()?;
    Director::run_scene(scene)?;
    Director::step(0.1).map(|_| (scene, all))
}

#[track_caller]
fn assert_children(scene: Obj<Node>, expected: &[Obj<Node>]) {
    let listed = scene.get::<Vec<Obj<Node>>>("children").unwrap();
    assert!(scene.children().eq(expected.iter().copied()) && expected.iter().all(Obj::is_running));
    assert!(listed.into_iter().filter(Obj::is_alive).eq(expected.iter().copied()));
}

#[uobject::test]
fn a_long_list_keeps_its_order_through_random_changes_undo_and_redo() -> Result<()> {
    let ((scene, mut model), mut rng) = (crowd(1100)?, Rng::with_seed(3));
    let (mut history, mut states) = (History::new(), vec![model.clone()]);
    for _ in 0..6 {
        history.transact("Edit", || {
            for _ in 0..60 {
                let child = model.remove(rng.usize(..model.len()));
                match rng.u8(..4) {
                    0 => child.destroy()?,
                    1 => {
                        child.move_to(scene)?;
                        model.push(child);
                    }
                    _ => assert!(child.remove_from_parent()),
                }
            }
            let new = create::<Node>()?;
            model.push(new);
            scene.add_child(new)
        })?;
        Director::step(0.1)?;
        assert_children(scene, &model);
        states.push(model.clone());
    }
    for state in states.iter().rev().skip(1) {
        history.undo()?;
        assert_children(scene, state);
    }
    while history.redo()? {}
    assert_children(scene, &model);
    Ok(())
}

#[uobject::test]
fn a_long_list_follows_its_property_and_empties_in_any_order() -> Result<()> {
    let (scene, mut model) = crowd(1100)?;
    model[200..900].reverse();
    model.drain(300..700);
    scene.edit("children", Vec::from_iter(model.iter().map(Obj::retain)))?;
    assert_children(scene, &model);
    Rng::with_seed(5).shuffle(&mut model);
    assert!(model.iter().all(Obj::remove_from_parent));
    assert_children(scene, &[]);
    Ok(())
}
