//! Undo and checkpoints, also across redefinitions.

use std::collections::BTreeMap;

use crate::support::*;

#[uobject::test]
fn steps_from_before_a_redefinition_find_their_properties() -> Result<()> {
    let (grey, mut history) = (spawn(wolf_with(&[("fur", 1), ("bite", 1), ("legs", 1)])), History::new());
    history.transact("First", || grey.set("bite", 5).and(grey.set("fur", 6)))?;
    history.transact("Second", || grey.set_text("", "(legs=7, health=8)"))?;
    history.undo()?;
    wolf_with(&[("legs", 1), ("tail", 9), ("bite", 2)]);
    let values = || ["legs", "tail", "bite", "health"].map(|name| int(grey, name));
    history.undo()?;
    assert_eq!(values(), [1, 9, 2, 100]);
    history.redo().and(history.redo())?;
    assert_eq!(values(), [7, 9, 5, 8]);
    Ok(())
}

#[uobject::test]
fn an_object_that_an_undo_brings_back_has_the_new_shape() -> Result<()> {
    let (grey, mut history) = (spawn(wolf_with(&[("fur", 1), ("bite", 1), ("legs", 1)])), History::new());
    grey.set("bite", 5).and(grey.set("fur", 6))?;
    history.transact("Delete", || grey.destroy())?;
    wolf_with(&[("legs", 2), ("bite", 2)]);
    wolf_with(&[("tail", 9), ("legs", 3), ("bite", 3), ("fur", 3)]);
    history.undo()?;
    assert_eq!(["tail", "legs", "bite", "fur"].map(|name| int(grey, name)), [9, 3, 5, 6]);
    ObjectArray::verify()
}

#[uobject::test]
fn a_restore_brings_back_values_and_objects_in_the_present_shape() -> Result<()> {
    let class = wolf_with(&[("fur", 1), ("bite", 1)]);
    let [changed, ended, plain] = [(); 3].map(|()| spawn(class));
    changed.set("bite", 5).and(ended.set("fur", 6))?;
    let checkpoint = Checkpoint::take()?;
    changed.set("bite", 50).and(ended.destroy())?;
    wolf_with(&[("tail", 9), ("bite", 2)]);
    let _cursor = uobject::ChangeCursor::of::<Monster>();
    uobject::add_listener(uobject::Events::CHANGED, |event| drop(event.object().get_text("")));
    for _ in 0..2 {
        changed.set("tail", 0)?;
        checkpoint.restore()?;
        assert_eq!(
            [changed, ended, plain, spawn(class)].map(|it| [int(it, "tail"), int(it, "bite")]),
            [[9, 5], [9, 2], [9, 2], [9, 2]]
        );
    }
    wolf_with(&[("fur", 1)]);
    assert_eq!(int(ended, "fur"), 6);
    ObjectArray::verify()
}

#[uobject::test]
fn counts_in_added_properties_stay_right() -> Result<()> {
    let holding = || wolf().property(NewProperty::of_type("held", Type::of::<Option<Strong<Monster>>>())).define();
    let (grey, bone) = (spawn(holding()?), spawn(Monster::static_class()));
    let _own = bone.retain();
    grey.set("held", Some(bone.retain()))?;
    let checkpoint = Checkpoint::take()?;
    wolf().define()?;
    assert_eq!(bone.ref_count(), 1);
    checkpoint.restore()?;
    assert_eq!(bone.ref_count(), 1);
    holding()?;
    checkpoint.restore()?;
    drop(checkpoint);
    assert_eq!(bone.ref_count(), 2);
    ObjectArray::verify()
}

/// For each object, the values that it was given. Defaults are negative and those are not, so they never meet.
type Model = Vec<(Obj<Monster>, BTreeMap<&'static str, i32>)>;

#[test]
fn random_writes_redefinitions_restores_and_collections_agree_with_a_model() {
    for seed in 0..25 {
        Realm::new()
            .enter(|| play(&mut fastrand::Rng::with_seed(seed)))
            .unwrap_or_else(|error| panic!("{seed}: {error}"));
    }
}

fn play(random: &mut fastrand::Rng) -> Result<()> {
    let mut shape = vec![("a", -1)];
    let parent = wolf_with(&shape);
    let child = ClassBuilder::new("Dire", parent).property(NewProperty::new("own", -1)).define()?;
    let (mut model, mut checkpoints) = (Model::new(), Vec::new());
    for turn in 0..80 {
        match (random.u8(..10), random.usize(..model.len().max(1))) {
            (0, _) => {
                model.push((spawn([parent, child][random.usize(..2)]), BTreeMap::new()));
                model[model.len() - 1].0.add_to_root();
            }
            (1, one) if one < model.len() && random.bool() => {
                model[one].0.remove_from_root();
                model.remove(one).0.destroy()?;
            }
            (2 | 3, _) => {
                shape = ["a", "b", "c", "d"].map(|name| (name, random.i32(-3..0))).to_vec();
                random.shuffle(&mut shape);
                shape.truncate(random.usize(..5));
                wolf_with(&shape);
            }
            (4, _) => checkpoints.push((Checkpoint::take()?, model.clone())),
            (5, _) if !checkpoints.is_empty() && random.bool() => {
                drop(checkpoints.remove(random.usize(..checkpoints.len())))
            }
            (5 | 6, _) if !checkpoints.is_empty() => {
                checkpoints.truncate(random.usize(1..=checkpoints.len()));
                let (checkpoint, then) = checkpoints.last().unwrap();
                checkpoint.restore()?;
                model = then.clone();
            }
            (7, _) => _ = collect_garbage()?,
            (_, one) if one < model.len() && !shape.is_empty() => {
                let name = shape[random.usize(..shape.len())].0;
                model[one].0.set(name, turn)?;
                model[one].1.insert(name, turn);
            }
            _ => {}
        }
        for (object, given) in &model {
            for (name, default) in &shape {
                assert_eq!(
                    int(*object, name),
                    *given.get(name).unwrap_or(default),
                    "`{name}` of {object} in turn {turn}"
                );
            }
            assert!(object.class() == parent || int(*object, "own") == -1);
        }
    }
    ObjectArray::verify()
}

#[uobject::test]
fn an_instance_that_was_borrowed_at_a_checkpoint_follows_its_prefab_after_a_restore() -> Result<()> {
    let template = prefab(Monster::static_class());
    let grey = instance(template);
    let guard = grey.borrow();
    template.borrow_mut().health = 5;
    let checkpoint = Checkpoint::take()?;
    drop(guard);
    checkpoint.restore()?;
    assert_eq!(grey.borrow().health, 5);
    template.edit("health", 6)?;
    assert_eq!(grey.borrow().health, 6);
    Ok(())
}

#[uobject::test]
fn a_change_that_a_panic_has_cut_off_reaches_instances_before_a_checkpoint_or_a_redefinition() -> Result<()> {
    let template = prefab(wolf_with(&[("fur", 1), ("bite", 1)]));
    let grey = instance(template);
    let cut_off = |property: &str| {
        let write = || {
            let mut whole = template.reflect_mut().unwrap();
            let at = template.class().properties().iter().position(|it| it.name() == property).unwrap();
            whole.child_mut(at).unwrap().set_scalar(Scalar::Int(5)).unwrap();
            std::panic::resume_unwind(Box::new(()))
        };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(write)).unwrap_or(())
    };
    cut_off("fur");
    let checkpoint = Checkpoint::take()?;
    template.edit("fur", 6).and(checkpoint.restore())?;
    assert_eq!(int(grey, "fur"), 5);
    cut_off("bite");
    wolf_with(&[("bite", 1)]);
    assert_eq!(int(grey, "bite"), 5);
    Ok(())
}
