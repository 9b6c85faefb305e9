//! Histories whose steps change templates and their instances together, played back and forth.

use uobject::Result;
use uobject::prelude::*;

use crate::classes::*;
use crate::model::{State, root_all, state};
use crate::seeds::difference;

fn expect(expected: &State, after: &str, step: usize) {
    difference(&state(), expected).inspect(|difference| panic!("after {after} step {step}\n{difference}"));
}

/// Checks that each step can be rolled back, and that undo and redo lead to each state again, in any order.
fn check(steps: &[&dyn Fn() -> Result<()>]) -> Result<()> {
    let (mut history, mut states) = (History::new(), vec![state()]);
    for (at, step) in steps.iter().enumerate() {
        assert!(history.transact("Fail", || step().and(failure::<()>())).is_err());
        expect(&states[at], "rolling back", at);
        history.transact("Step", || step().map(|()| root_all()))?;
        states.push(state());
    }
    for first in (0..steps.len()).rev().flat_map(|first| [first; 2]) {
        for at in (first..steps.len()).rev() {
            assert!(history.undo()?);
            expect(&states[at], "undoing", at);
        }
        for at in first..steps.len() {
            assert!(history.redo()?);
            expect(&states[at + 1], "redoing", at);
        }
    }
    Ok(())
}

fn add_part(holder: Obj<Animal>) -> Result<()> {
    holder.edit("extras", vec![new_object::<Body>(holder, Name::NONE, None)?])
}

fn with_part(holder: Obj<Animal>) -> Obj<Animal> {
    add_part(holder).unwrap();
    holder
}

fn apply(instance: Obj<Animal>) -> Result<()> {
    instance.apply_to_archetype("extras")
}

fn recycle(old: Obj<Animal>, template: Option<Obj<Animal>>) -> Result<()> {
    new_object(old.outer(), old.name(), template).map(drop)
}

#[uobject::test]
fn an_edit_of_the_defaults_and_the_recycling_of_a_prefab() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    instance("Placed", prefab);
    check(&[&|| default_object::<Animal>().edit("body.scale", 3).and_then(|()| recycle(prefab, None))])
}

#[uobject::test]
fn the_recycling_of_an_instance_that_has_followed_the_defaults_since_its_prefab_was_deleted() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    let placed = instance("Placed", prefab);
    let delete = || prefab.destroy().and_then(|()| default_object::<Animal>().edit("speed", 3));
    check(&[&delete, &|| recycle(placed, None)])
}

#[uobject::test]
fn applying_a_part_and_destroying_its_holder() -> Result<()> {
    let wolf = with_part(animal("Wolf"));
    check(&[&|| apply(wolf).and_then(|()| wolf.destroy())])
}

#[uobject::test]
fn applying_two_parts_of_one_name() -> Result<()> {
    let wolf = with_part(animal("Wolf"));
    let bear = instance("Bear", wolf);
    check(&[&|| apply(wolf).and_then(|()| apply(bear))])
}

#[uobject::test]
fn two_recyclings_of_an_object_whose_part_has_given_its_name_to_a_copied_one() -> Result<()> {
    let wolf = with_part(animal("Wolf"));
    let bear = instance("Bear", wolf);
    check(&[&|| recycle(wolf, None), &|| apply(bear), &|| add_part(bear).and_then(|()| recycle(wolf, Some(bear)))])
}

#[uobject::test]
fn reverting_a_prefab_whose_instance_lies_in_its_namesake() -> Result<()> {
    apply(with_part(animal("Wolf")))?;
    let base = as_archetype(animal("Base"));
    let extra = new_object::<Body>(base, "Extra", None)?;
    base.edit_with(|base| base.extras.push(extra))?;
    let inner = as_archetype(new_object(base, "Inner", Some(base))?);
    new_object(inner, "Inner", Some(inner))?;
    check(&[&|| base.revert("")])
}

#[uobject::test]
fn applying_a_part_of_an_instance_whose_prefab_has_been_deleted() -> Result<()> {
    let prefab = as_archetype(with_part(animal("Prefab")));
    let placed = instance("Placed", prefab);
    let [delete, revert] = [&|| prefab.destroy(), &|| placed.revert("") as _] as [&dyn Fn() -> Result<()>; 2];
    check(&[&|| apply(prefab), delete, revert, &|| add_part(placed), &|| apply(placed)])
}

#[uobject::test]
fn applying_a_part_of_an_instance_whose_prefab_has_been_recycled_and_deleted() -> Result<()> {
    apply(with_part(animal("Wolf")))?;
    let prefab = as_archetype(animal("Prefab"));
    let placed = instance("Placed", prefab);
    check(&[&|| add_part(placed), &|| recycle(prefab, None), &|| prefab.destroy(), &|| apply(placed)])
}
