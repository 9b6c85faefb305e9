//! A panic must leave no observer and no instance behind.

use std::panic::catch_unwind;

use uobject::frame::Node;
use uobject::prelude::*;
use uobject::{ChangeCursor, Events, Result, add_listener, remove_listener};

#[uobject::test]
fn a_cursor_hears_of_all_objects_that_are_copied_or_buried_together() -> Result<()> {
    let outer = new_object::<Node>(None, "Outer", None)?;
    outer.add_child(create::<Node>()?)?;
    let mut cursor = ChangeCursor::of::<Node>();
    cursor.read()?;
    let listener = add_listener(Events::CREATED | Events::DESTROYED, |_| panic!("not now"));

    assert!(catch_unwind(|| duplicate_object(outer, None, "Copy")).is_err());
    assert_eq!(cursor.read()?.len(), objects::<Node>().count() - 2);
    assert!(catch_unwind(|| outer.bury("Test").map(drop)).is_err());
    assert_eq!(Vec::from_iter(cursor.read()?.iter().map(|touched| touched.events)), [Events::DESTROYED; 2]);
    remove_listener(listener);
    Ok(())
}

#[uobject::test]
fn a_child_stays_if_its_parent_cannot_be_written() -> Result<()> {
    let (parent, child) = (new_object::<Node>(None, "Parent", None)?, create::<Node>()?);
    parent.add_child(child)?;
    let listener = add_listener(Events::ABOUT_TO_CHANGE, |_| panic!("not now"));
    assert!(catch_unwind(|| child.remove_from_parent()).is_err());
    remove_listener(listener);

    let listed = parent.get::<Obj<Node>>("children[0]")?;
    assert_eq!((listed, child.parent()), (child, Some(parent)));
    Ok(())
}

#[uclass]
struct Lamp {
    watts: u32,
}

#[uobject::test]
fn an_instance_that_is_made_after_a_write_was_cut_off_follows_the_next_edit() -> Result<()> {
    let prefab = ObjectBuilder::<Lamp>::new().flags(ObjectFlags::ARCHETYPE).build()?;
    let older = new_object(None, "Older", Some(prefab))?;
    let write = || {
        let mut lamp = prefab.borrow_mut();
        lamp.watts = 40;
        panic!("halfway");
    };
    assert!(catch_unwind(write).is_err());
    let newer = new_object(None, "Newer", Some(prefab))?;
    prefab.edit("watts", 60)?;
    assert_eq!([older, newer].map(|lamp| lamp.borrow().watts), [60, 60]);
    Ok(())
}
