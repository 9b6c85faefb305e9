//! Users' code that pulls an object from under the call that runs it.

use uobject::frame::{Director, Enter, Exit, Node};
use uobject::prelude::*;
use uobject::{ErrorKind, Event, Events, Result, add_listener};

use crate::support::{kind_of, log, take_log};
use crate::traps::{Trapped, set_trap, spring};

#[uclass]
struct Victim(Trapped);

impl Drop for Victim {
    fn drop(&mut self) {
        log(self.0.0.clone());
    }
}

/// Destroys what has this name, and fills the slots that are free.
fn destroy_and_overwrite(name: &str) {
    find_object::<Object>(None, name).unwrap().destroy().unwrap();
    for _ in 0..3 {
        new_object::<Victim>(None, Name::NONE, None).unwrap().borrow_mut().0.0 = "other".to_owned();
    }
}

#[uobject::test]
fn a_clone_may_destroy_what_it_reads() -> Result<()> {
    let template = new_object::<Victim>(None, "Template", None)?;
    set_trap(|| destroy_and_overwrite("Template"));
    assert_eq!(new_object(None, "Copy", Some(template))?.borrow().0.0, "whole");
    assert_eq!(take_log(), ["whole"]);
    ObjectArray::verify()
}

#[uobject::test]
fn a_clone_may_destroy_what_it_writes() -> Result<()> {
    let template = new_object::<Victim>(None, "Template", None)?;
    set_trap(|| destroy_and_overwrite("Copy"));
    assert_eq!(kind_of(new_object(None, "Copy", Some(template))), Some(ErrorKind::Dead));
    assert_eq!(take_log(), ["whole"]);
    ObjectArray::verify()
}

#[uobject::test]
fn a_default_expression_finds_its_object_closed_and_may_destroy_it() -> Result<()> {
    #[uclass]
    struct Early(#[base] Victim, #[uproperty(default = spring())] ());

    default_object::<Early>();
    set_trap(|| {
        let early = find_object::<Early>(None, "Early").unwrap();
        assert_eq!(kind_of(early.try_borrow()), Some(ErrorKind::Borrowed));
        assert!(new_object::<Early>(None, "Early", None).is_err() && collect_garbage().is_err());
        for_each::<Early>(|_, _| unreachable!("it has no value yet"));
        destroy_and_overwrite("Early");
    });
    assert_eq!(kind_of(new_object::<Early>(None, "Early", None)), Some(ErrorKind::Dead));
    assert_eq!(take_log(), ["whole"]);
    ObjectArray::verify()
}

#[uclass(implements(Enter, Exit))]
struct Visitor(#[base] Node);

impl Enter for Visitor {
    fn enter(&mut self, _: Obj<Node>) -> Result<()> {
        log("enter");
        Ok(())
    }
}

impl Exit for Visitor {
    fn exit(&mut self, _: Obj<Node>) -> Result<()> {
        log("exit");
        Ok(())
    }
}

#[uobject::test]
fn a_listener_may_destroy_a_node_that_is_about_to_enter_or_exit() -> Result<()> {
    let (scene, coming, going) = (create::<Node>()?, create::<Visitor>()?, create::<Visitor>()?);
    scene.add_child(going)?;
    Director::run_scene(scene)?;
    let _counts = (coming.retain(), going.retain());
    Director::step(0.0)?;
    add_listener(Events::ABOUT_TO_CHANGE, |event| {
        if let Event::AboutToChange { object, .. } = *event
            && object.is_a::<Visitor>()
        {
            object.destroy().unwrap();
        }
    });
    scene.add_child(coming)?;
    going.remove_from_parent();
    assert!(!coming.is_alive() && !going.is_alive());
    assert_eq!(take_log(), ["enter"]);
    ObjectArray::verify()
}

#[uobject::test]
fn a_default_expression_may_bury_and_revive_its_outer() -> Result<()> {
    #[uclass]
    struct Sleeper(#[uproperty(default = spring())] ());

    default_object::<Sleeper>();
    let outer = new_object::<Object>(None, "Outer", None)?;
    set_trap(move || outer.bury("a nap").unwrap().revive().unwrap());
    assert!(new_object::<Sleeper>(outer, "Sleeper", None)?.is_alive());
    ObjectArray::verify()
}

#[uclass]
struct Sprung;

impl Drop for Sprung {
    fn drop(&mut self) {
        spring();
    }
}

#[uclass]
struct Holder(#[uproperty(subobject, name = "part")] Obj<Sprung>);

#[uobject::test]
fn two_templates_that_are_recycled_from_each_other_form_no_cycle() -> Result<()> {
    let prefab = |name: &str| ObjectBuilder::<Holder>::new().name(name.to_owned()).flags(ObjectFlags::ARCHETYPE);
    let (hen, egg) = (prefab("Hen").build()?, prefab("Egg").build()?);
    set_trap(move || _ = prefab("Egg").template(hen).build().unwrap());
    prefab("Hen").template(egg).build()?;
    assert_eq!((egg.archetype(), hen.archetype()), (Some(hen.erase()), Some(default_object::<Holder>().erase())));
    Ok(())
}

#[uobject::test]
fn a_part_may_rename_the_object_whose_recycling_drops_it() -> Result<()> {
    let holder = new_object::<Holder>(None, "Old", None)?;
    set_trap(move || holder.rename(None, "New").unwrap());
    assert_eq!(new_object::<Holder>(None, "Old", None)?, holder);
    assert_eq!((find_object(None, "New"), find_object::<Holder>(None, "Old")), (Some(holder), None));
    ObjectArray::verify()
}

#[uobject::test]
fn an_undo_gives_no_value_to_an_object_that_is_being_recycled() -> Result<()> {
    let (object, mut history) = (new_object::<Sprung>(None, "Sprung", None)?, History::new());
    history.transact("Recycle", || new_object::<Sprung>(None, "Sprung", None))?;
    set_trap(move || log(format!("{:?}", kind_of(history.undo()))));
    assert_eq!(new_object::<Sprung>(None, "Sprung", None)?, object);
    assert_eq!(take_log(), ["Some(Borrowed)"]);
    ObjectArray::verify()
}

#[test]
fn config_is_refused_once_a_realm_has_dropped_its_defaults() {
    #[ustruct]
    #[derive(Clone)]
    struct Setting(u8);

    impl Drop for Setting {
        fn drop(&mut self) {
            spring();
        }
    }

    #[uclass]
    struct Latecomer(#[uproperty(config)] Setting);

    let realm = Realm::new();
    realm.enter(default_object::<Sprung>);
    set_trap(|| {
        default_object::<Latecomer>();
        set_trap(|| log(format!("{:?}", kind_of(set_config(Config::new())))));
    });
    drop(realm);
    assert_eq!(take_log(), ["Some(NotAllowed)"]);
}

#[uobject::test]
fn a_prefab_cannot_gain_an_instance_of_itself_as_a_part() -> Result<()> {
    #[uclass]
    struct Doll {
        #[uproperty(instanced)]
        inside: Vec<Obj<Doll>>,
    }

    let prefab = ObjectBuilder::<Doll>::new().name("Prefab").flags(ObjectFlags::ARCHETYPE).build()?;
    new_object(None, "Instance", Some(prefab))?;
    let part = new_object(prefab, "Part", Some(prefab))?;
    assert_eq!(kind_of(prefab.edit_with(|doll| doll.inside.push(part))), Some(ErrorKind::Cycle));
    assert_eq!((prefab.borrow().inside.len(), objects::<Doll>().count()), (0, 3));
    ObjectArray::verify()
}

#[uobject::test]
fn a_borrowed_node_may_come_back_from_its_grave_twice() -> Result<()> {
    let (node, child) = (create::<Node>()?, create::<Node>()?);
    node.add_child(child)?;
    let guard = node.borrow_mut();
    (0..2).try_for_each(|_| node.bury("a nap")?.revive())?;
    drop(guard);
    assert!(child.remove_from_parent());
    Ok(())
}

#[uclass]
struct Shelf {}

impl Drop for Shelf {
    fn drop(&mut self) {
        crate::traps::spring();
    }
}

#[uobject::test]
fn a_rollback_returns_an_object_into_one_that_is_being_recycled() -> Result<()> {
    let shelf = new_object::<Shelf>(None, "Shelf", None)?;
    let book = new_object::<Object>(shelf, "Book", None)?;
    crate::traps::set_trap(move || {
        let failure = || book.rename(None, "Lent").and(Err::<(), _>(uobject::Error::other("on purpose")));
        assert!(uobject::edit::atomically(failure).is_err());
    });
    new_object::<Shelf>(None, "Shelf", None)?;
    assert!(crate::traps::has_sprung());
    assert_eq!(book.path(), "/Engine/Transient.Shelf:Book");
    Ok(())
}
