//! What the handle of a collected object says.

use std::time::Duration;

use uobject::prelude::*;
use uobject::{Creatable, ErrorKind, Result};

#[uclass]
struct Pebble {
    weight: u32,
}

#[uclass(hooks)]
struct Scroll {
    lines: Vec<String>,
}

impl Hooks for Scroll {}

fn complaint<T: UClass>(object: Obj<T>) -> String {
    let error = object.try_borrow().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Dead);
    error.to_string()
}

fn check<T: Creatable>() -> Result<()> {
    let class = T::static_class();
    let [named, unnamed, destroyed] = ["Lucky", "None", "Doomed"].map(|name| {
        new_object::<T>(None, if name == "None" { Name::NONE } else { Name::new(name).unwrap() }, None).unwrap()
    });
    destroyed.destroy()?;
    (0..2).try_for_each(|_| collect_garbage().map(drop))?;
    assert!(complaint(named).contains(&format!("Lucky ({class}), is dead: it was collected")), "{}", complaint(named));
    assert!(complaint(unnamed).contains(&format!("{class}_0 ({class})")), "{}", complaint(unnamed));
    assert!(!complaint(destroyed).contains("it was collected"));

    // The next object in the slot is not mistaken for it, nor it for that one.
    let successor = new_object::<T>(None, "Successor", None)?;
    assert!(!complaint(named).contains("Successor") && complaint(named).contains("collected"));
    successor.destroy()?;
    assert!(!complaint(successor).contains("it was collected"));
    Ok(())
}

#[uobject::test]
fn it_names_the_object_and_its_class_until_the_slot_is_reused() -> Result<()> {
    check::<Pebble>().and_then(|()| check::<Scroll>())
}

#[uobject::test]
fn it_does_so_at_each_stage_of_an_incremental_collection() -> Result<()> {
    let all: Vec<_> = (0..3000).map(|_| new_object::<Scroll>(None, Name::NONE, None)).collect::<Result<_>>()?;
    let mut checked = 0;
    while collect_step(Duration::ZERO)?.is_none() {
        for number in [0, 2999].into_iter().filter(|&number| !all[number].is_alive()) {
            assert!(complaint(all[number]).contains(&format!("Scroll_{number} (Scroll), is dead: it was collected")));
            checked += 1;
        }
    }
    assert!(checked > 2);
    Ok(())
}

#[uobject::test]
fn it_keeps_the_class_when_the_chunk_goes_to_another() -> Result<()> {
    let all: Vec<_> = (0..600).map(|_| new_object::<Pebble>(None, Name::NONE, None)).collect::<Result<_>>()?;
    collect_garbage()?;
    new_object::<Scroll>(None, "Newcomer", None)?;
    for number in [300, 599] {
        assert!(complaint(all[number]).contains(&format!("Pebble_{number} (Pebble)")), "{}", complaint(all[number]));
    }
    Ok(())
}
