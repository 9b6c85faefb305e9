//! Burying and reviving.

use uobject::prelude::*;
use uobject::{ErrorKind, Event, Events, Result, add_listener};

use crate::support::{kind_of, log, take_log};
use crate::{Sprite, labelled, traced};

#[uobject::test]
fn a_buried_object_is_dead_and_comes_back_whole_after_collections() -> Result<()> {
    let level = create_package("/Game/Level")?;
    let door = labelled(new_object(level, "Door", None), "door");
    let (handle, friend) = (labelled(new_object(door, Name::NONE, None), "handle"), traced("friend"));
    handle.borrow_mut().friend = friend;
    let path = handle.path();

    let mut tombstone = door.bury("a test")?;
    assert_eq!((door.is_alive(), handle.is_alive(), objects::<Sprite>().count()), (false, false, 1));
    assert_eq!((find_by_path::<Sprite>(&path), collect_garbage()?.freed), (None, 0));
    ObjectArray::verify()?;

    tombstone.revive()?;
    drop(tombstone);
    assert_eq!((find_by_path(&path), handle.borrow().friend, take_log().len()), (Some(handle), friend, 0));
    ObjectArray::verify()?;
    assert_eq!(collect_garbage()?.freed, 4);
    Ok(())
}

#[uobject::test]
fn reviving_fails_while_the_name_is_taken_or_once_the_outer_is_dead() -> Result<()> {
    let outer = traced("");
    let door = new_object::<Sprite>(outer, "Door", None)?;
    let mut tombstone = door.bury("a test")?;
    let usurper = new_object::<Sprite>(outer, "Door", None)?;
    assert_eq!(kind_of(tombstone.revive()), Some(ErrorKind::NameTaken));
    usurper.destroy()?;
    tombstone.revive()?;
    assert_eq!(kind_of(tombstone.revive()), Some(ErrorKind::Dead));

    let mut tombstone = door.bury("a test")?;
    outer.destroy()?;
    assert_eq!(kind_of(tombstone.revive()), Some(ErrorKind::Dead));
    Ok(())
}

#[test]
fn a_dropped_tombstone_destroys_also_from_outside_the_realm() -> Result<()> {
    let realm = Realm::new();
    drop(realm.enter(|| traced("a").bury("a test"))?);
    assert!(take_log().is_empty());
    realm.enter(|| assert_eq!(take_log(), ["a"]));
    Ok(())
}

#[uobject::test]
fn listeners_hear_of_each_life_once() -> Result<()> {
    let sprite = traced("");
    add_listener(Events::CREATED | Events::DESTROYED, |event| {
        log(if matches!(event, Event::Created { .. }) { "born" } else { "gone" })
    });
    sprite.bury("a test")?.revive()?;
    drop(sprite.bury("a test")?);
    assert_eq!(take_log(), ["gone", "born", "gone"]);
    Ok(())
}
