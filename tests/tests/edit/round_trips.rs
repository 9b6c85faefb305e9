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

fn hasten_all() -> Result<()> {
    try_for_each_mut(|_, animal: &mut Animal| animal.speed += 1)
}

#[uobject::test]
fn making_an_instance_and_changing_it_together_with_its_prefab() -> Result<()> {
    let (wolf, prefab) = (animal("Wolf"), as_archetype(animal("Prefab")));
    check(&[&hasten_all, &|| recycle(wolf, Some(prefab)).and_then(|()| hasten_all())])?;
    let copy_and_edit = || duplicate_object(wolf, level(), "Copy").and_then(|_| prefab.edit("friend", wolf));
    check(&[&|| prefab.set("friend", prefab), &copy_and_edit])
}

#[uobject::test]
fn deleting_a_prefab_and_editing_the_defaults_twice() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    instance("Placed", prefab);
    let speed = |speed: i32| default_object::<Animal>().edit("speed", speed);
    check(&[&|| prefab.destroy().and_then(|()| speed(1)), &|| speed(2)])
}

#[uobject::test]
fn giving_the_defaults_the_value_of_an_instance_whose_prefab_has_been_deleted() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    prefab.set("speed", 3)?;
    instance("Placed", prefab);
    check(&[&|| prefab.destroy(), &|| default_object::<Animal>().edit("speed", 3).and_then(|()| hasten_all())])
}

#[uobject::test]
fn recycling_a_prefab_and_editing_the_subobject_of_its_instance() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    let placed = instance("Placed", prefab);
    check(&[&|| prefab.edit("body.scale", 2), &|| recycle(prefab, None).and_then(|()| placed.edit("body.scale", 3))])
}

#[uobject::test]
fn applying_one_part_and_then_another_in_its_place() -> Result<()> {
    let wolf = with_part(animal("Wolf"));
    check(&[&|| apply(wolf).and_then(|()| add_part(wolf)).and_then(|()| apply(wolf))])
}

#[uobject::test]
fn deleting_a_prefab_and_giving_the_defaults_a_part() -> Result<()> {
    let wolf = with_part(animal("Wolf"));
    let prefab = as_archetype(instance("Prefab", wolf));
    instance("Placed", prefab);
    check(&[&|| prefab.destroy().and_then(|()| apply(wolf))])
}

#[uobject::test]
fn applying_a_part_that_two_recyclings_have_taken_over() -> Result<()> {
    let wolf = with_part(animal("Wolf"));
    let prefab = as_archetype(instance("Prefab", wolf));
    let placed = instance("Placed", prefab);
    check(&[&|| recycle(wolf, Some(prefab)), &|| recycle(wolf, Some(placed)), &|| apply(wolf)])
}

#[uobject::test]
fn a_nested_transaction_that_ends_a_phase_can_fail_by_itself() -> Result<()> {
    let [prefab, spare] = ["Prefab", "Spare"].map(|name| as_archetype(animal(name)));
    let [placed, _] = [("Placed", prefab), ("Other", spare)].map(|(name, template)| instance(name, template));
    let tag = |tag: &str| placed.edit_with(|placed| placed.tags.push(tag.into()));
    let nested = |fails: bool| {
        tag("outer")?;
        let before = state();
        let outcome = uobject::edit::atomically(|| {
            tag("before").and_then(|()| spare.destroy()).and_then(|()| tag("after"))?;
            if fails { failure() } else { Ok(()) }
        });
        outcome.inspect_err(|_| expect(&before, "a nested rollback in", 0)).or(Ok(())).and_then(|()| tag("last"))
    };
    check(&[&|| nested(true), &|| nested(false)])?;
    assert_eq!(placed.borrow().tags, ["outer", "last", "outer", "before", "after", "last"]);
    Ok(())
}

#[uobject::test]
fn a_drag_on_a_prefab_stays_small_after_an_instance_was_made_in_it() -> Result<()> {
    let (prefab, mut history) = (as_archetype(animal("Prefab")), History::new());
    let mut bytes_after = |frames: i32| {
        history.begin("Drag")?;
        new_object(level(), Name::NONE, Some(prefab))?;
        (1..=frames).try_for_each(|frame| prefab.edit("stats.armor", frames + frame))?;
        history.end().map(|()| history.undo_steps().next().unwrap().bytes())
    };
    assert_eq!(bytes_after(2)?, bytes_after(200)?);
    Ok(())
}

#[uobject::test]
fn replacing_the_parts_and_reverting_that_in_a_nested_transaction() -> Result<()> {
    let wolf = with_part(animal("Wolf"));
    let nested = || uobject::edit::atomically(|| wolf.revert("").and_then(|()| apply(wolf)));
    check(&[&|| apply(wolf), &|| add_part(wolf).and_then(|()| nested())])
}

#[uobject::test]
fn reverting_an_instance_whose_prefab_has_been_deleted() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    let placed = instance("Placed", prefab);
    placed.set("speed", 1)?;
    let speed = |speed: i32| default_object::<Animal>().edit("speed", speed);
    check(&[&|| prefab.destroy(), &|| placed.revert("speed").and_then(|()| speed(1))])?;

    let prefab = as_archetype(animal("Prefab"));
    prefab.set("speed", 5)?;
    let placed = instance("Other", prefab);
    check(&[&|| prefab.destroy(), &|| speed(5), &|| placed.revert("speed"), &|| speed(3)])?;

    let prefab = as_archetype(animal("Prefab"));
    prefab.set("speed", 5)?;
    let placed = instance("Third", prefab);
    check(&[&|| prefab.destroy(), &|| placed.revert("").and_then(|()| placed.destroy())])
}

#[uobject::test]
fn a_part_returns_to_a_prefab_whose_own_instance_has_never_had_it() -> Result<()> {
    let base = as_archetype(with_part(animal("Base")));
    let variant = as_archetype(instance("Variant", base));
    apply(base).and_then(|()| add_part(base))?;
    let placed = with_part(instance("Placed", variant));
    let added = placed.borrow().extras[0];
    check(&[&|| base.revert("")])?;
    assert_eq!(placed.borrow().extras[1..], [added]);
    Ok(())
}

#[uobject::test]
fn writing_to_an_instance_after_its_prefab_has_come_to_have_its_value() -> Result<()> {
    let prefab = as_archetype(animal("Prefab"));
    prefab.set("speed", 1)?;
    let placed = instance("Placed", prefab);
    placed.set("speed", 2)?;
    assert!(History::new().transact("Fail", || hasten_all().and(failure::<()>())).is_err());
    prefab.destroy()?;
    assert_eq!(placed.overrides()?, [""; 0]);
    Ok(())
}

#[uobject::test]
fn removing_a_part_that_a_recycling_has_taken_over_after_an_undone_revert() -> Result<()> {
    let (wolf, mut history) = (with_part(animal("Wolf")), History::new());
    history.transact("Revert", || wolf.revert("")).and_then(|()| history.undo())?;
    recycle(wolf, Some(as_archetype(instance("Prefab", wolf))))?;
    wolf.edit_with(|wolf| wolf.extras.clear())?;
    wolf.apply_to_archetype("speed")?;
    assert_eq!(wolf.borrow().extras, []);
    Ok(())
}
