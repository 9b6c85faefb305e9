//! Edits to class default objects.

use uobject::Result;
use uobject::prelude::*;

use crate::classes::*;

#[uclass]
struct Dog {
    #[base]
    animal: Animal,
    tricks: i32,
}

#[uclass]
struct Puppy(#[base] Dog);

#[uclass]
struct Hare(#[base(speed = 9)] Animal);

fn make<T: uobject::Creatable + uobject::IsA<Animal>>() -> Obj<Animal> {
    new_object::<T>(level(), Name::NONE, None).unwrap().upcast()
}

#[uobject::test]
fn an_edit_reaches_subclasses_and_existing_objects() -> Result<()> {
    let (plain, dog, own, mut history) = (make::<Animal>(), make::<Dog>(), make::<Dog>(), History::new());
    let of_template = instance("Instance", as_archetype(animal("Template")));
    own.borrow_mut().speed = 7;
    history.transact("Faster", || default_object::<Animal>().edit("speed", 4))?;
    let (puppy, hare) = (make::<Puppy>(), make::<Hare>());
    assert_eq!(speeds([plain, dog, of_template, puppy, own, hare]), [4, 4, 4, 4, 7, 9]);
    history.undo()?;
    assert_eq!(speeds([plain, dog, of_template, puppy, own, make::<Puppy>()]), [2, 2, 2, 2, 7, 2]);
    Ok(())
}

#[uobject::test]
fn subobjects_follow_their_outers_defaults_and_their_own_class() -> Result<()> {
    let (dog, loose) = (make::<Dog>(), new_object::<Body>(level(), "Loose", None)?);
    let scales = || [dog.borrow().body, make::<Puppy>().borrow().body, loose].map(|body| body.borrow().scale);
    default_object::<Body>().edit("scale", 2)?;
    assert_eq!(scales(), [2, 2, 2]);
    default_object::<Animal>().edit("body.scale", 3)?;
    default_object::<Body>().edit("scale", 4)?;
    assert_eq!(scales(), [3, 3, 4]);
    Ok(())
}

#[uobject::test]
fn a_default_object_overrides_its_parents() -> Result<()> {
    let (hare, dog) = (make::<Hare>(), make::<Dog>());
    default_object::<Dog>().edit("tricks", 3)?;
    assert_eq!([default_object::<Hare>().overrides()?, default_object::<Dog>().overrides()?], [vec!["speed"], vec![]]);
    default_object::<Hare>().revert("speed")?;
    dog.edit("speed", 5)?;
    dog.apply_to_archetype("")?;
    assert_eq!(speeds([hare, make::<Dog>(), make::<Puppy>(), make::<Animal>()]), [2, 5, 5, 2]);
    Ok(())
}

#[uobject::test]
fn an_implied_override_outlasts_a_failed_edit_of_the_defaults_while_its_template_is_deleted() -> Result<()> {
    let (template, mut history) = (as_archetype(animal("Template")), History::new());
    let placed = instance("Placed", template);
    placed.set("speed", 0).and(template.set("speed", 0))?;
    history.transact("Delete", || template.destroy())?;
    assert!(history.transact("Fail", || default_object::<Animal>().edit("speed", 0).and(failure::<()>())).is_err());
    history.undo()?;
    template.set("speed", 5)?;
    assert_eq!(speeds([placed]), [0]);
    Ok(())
}

#[uobject::test]
fn undone_edits_of_the_defaults_imply_no_override_of_a_template_that_was_deleted() -> Result<()> {
    let (template, mut history) = (as_archetype(animal("Template")), History::new());
    template.set("speed", 3)?;
    let placed = instance("Placed", template);
    history.transact("Delete", || template.destroy())?;
    for speed in [3, 2] {
        history.transact("Tune", || default_object::<Animal>().edit("speed", speed))?;
    }
    while history.undo()? {}
    template.set("speed", 5)?;
    assert_eq!(speeds([placed]), [5]);
    Ok(())
}

#[uobject::test]
fn what_a_buried_instance_has_missed_of_one_template_is_not_held_against_another() -> Result<()> {
    let ([first, second], mut history) = (["First", "Second"].map(|name| as_archetype(animal(name))), History::new());
    first.set("speed", 1)?;
    let placed = instance("Placed", first);
    history.transact("Delete", || first.destroy())?;
    history.transact("Recycle", || new_object(level(), "Placed", Some(second))?.destroy())?;
    assert!(history.transact("Fail", || default_object::<Animal>().edit("speed", 3).and(failure::<()>())).is_err());
    while history.undo()? {}
    first.set("speed", 5)?;
    assert_eq!(speeds([placed]), [5]);
    Ok(())
}

#[uobject::test]
fn undoing_a_recycling_does_not_take_the_template_for_the_defaults() -> Result<()> {
    let (donor, mut history) = (animal("Donor"), History::new());
    donor.edit("extras", vec![new_object::<Body>(donor, "Extra", None)?])?;
    donor.apply_to_archetype("extras")?;
    let [first, second] = ["First", "Second"].map(|name| as_archetype(animal(name)));
    let placed = instance("Placed", first);
    history.transact("Delete", || first.destroy())?;
    let before = placed.borrow().extras.clone();
    history.transact("Recycle", || new_object(level(), "Placed", Some(second)).and(second.destroy()))?;
    history.undo()?;
    assert_eq!(placed.borrow().extras, before);
    Ok(())
}

#[uobject::test]
fn a_subobject_that_recycling_has_replaced_follows_the_defaults_when_it_returns() -> Result<()> {
    let (wolf, mut history) = (animal("Wolf"), History::new());
    history.transact("Renew", || new_object::<Animal>(level(), "Wolf", None))?;
    default_object::<Animal>().edit("body.scale", 3)?;
    history.undo()?;
    assert_eq!((wolf.get::<i32>("body.scale")?, wolf.borrow().body.overrides()?), (3, vec![]));
    Ok(())
}

#[uobject::test]
fn a_redo_of_a_recycling_and_an_edit_of_the_defaults_makes_no_override() -> Result<()> {
    let (wolf, mut history) = (animal("Wolf"), History::new());
    history.transact("Renew", || {
        new_object::<Animal>(level(), "Wolf", None)?;
        default_object::<Animal>().edit("speed", 7)
    })?;
    history.undo()?;
    history.redo()?;
    assert_eq!((speeds([wolf]), wolf.overrides()?), ([7], vec![]));
    Ok(())
}
