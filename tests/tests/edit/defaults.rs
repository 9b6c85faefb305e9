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
