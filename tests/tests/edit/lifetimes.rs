//! History together with the collector, counts and creators.

use std::time::Duration;

use uobject::Result;
use uobject::edit::atomically;
use uobject::package::{Format, read_package};
use uobject::prelude::*;

use crate::classes::*;
use crate::support::{log, take_log};

#[uobject::test]
fn what_an_old_value_refers_to_lives_as_long_as_its_step() -> Result<()> {
    let ([a, friend], mut history) = (["A", "Friend"].map(animal), History::new());
    a.add_to_root();
    a.borrow_mut().friend = Some(friend);
    history.transact("Part ways", || {
        a.borrow_mut().friend = None;
        collect_garbage()
    })?;
    while collect_step(Duration::ZERO)?.is_none() {}
    assert!(why_alive(friend)?.unwrap().to_string().contains("the undo step \"Part ways\""));
    history.clear();
    collect_garbage()?;
    assert!(!friend.is_alive());
    Ok(())
}

#[uclass(hooks)]
struct Noisy {}

impl Hooks for Noisy {
    fn begin_destroy(&mut self) {
        // A hook may use the editing calls whenever it runs.
        atomically(|| Ok("ended")).into_iter().for_each(log);
    }
}

#[uobject::test]
fn a_destroyed_object_ends_when_its_step_is_dropped() -> Result<()> {
    let (noisy, mut history) = (new_object::<Noisy>(None, "Noisy", None)?, History::new());
    history.transact("Delete", || noisy.destroy())?;
    collect_garbage()?;
    assert_eq!(take_log(), [""; 0]);
    drop(history);
    assert_eq!(take_log(), ["ended"]);

    let failed = History::new().transact("Make", || new_object::<Noisy>(None, "Noisy", None).and(failure::<()>()));
    assert!(failed.is_err());
    assert_eq!(take_log(), ["ended"]);
    Ok(())
}

#[uobject::test]
fn a_destroy_is_final_once_the_history_of_the_open_transaction_is_gone() -> Result<()> {
    let (noisy, mut history) = (new_object::<Noisy>(None, "Noisy", None)?, History::new());
    history.begin("Abandoned")?;
    Realm::new().enter(|| drop(history));
    noisy.destroy()?;
    assert_eq!(take_log(), ["ended"]);
    Ok(())
}

#[uobject::test]
fn counts_are_right_on_both_sides_of_a_step() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    let pet = autorelease_pool(|| {
        history.transact("Adopt", || {
            let pet = create::<Body>()?;
            a.borrow_mut().pet = Some(pet.retain());
            Ok(pet)
        })
    })?;
    set_speed(&mut history, a, 3)?;
    assert_eq!(pet.ref_count(), 1);
    history.transact("Give away", || Ok(a.borrow_mut().pet.take().map(Strong::release)))?;
    assert!(why_alive(pet)?.unwrap().to_string().contains("the undo step"));

    while history.undo()? {}
    assert!(!pet.is_alive());
    history.redo()?;
    assert_eq!((a.get_text("pet")?, pet.ref_count()), (pet.path(), 1));
    while history.redo()? {}
    drop(history);
    assert!(!pet.is_alive());
    Ok(())
}

#[uobject::test]
fn a_last_release_is_undone_and_temporaries_leave_no_step() -> Result<()> {
    let mut history = History::new();
    let count = autorelease_pool(|| create::<Body>().map(|body| body.retain()))?;
    let body = *count;
    history.transact("Temporary", || autorelease_pool(|| create::<Body>().map(drop)))?;
    history.transact("Release", || {
        count.release();
        Ok(())
    })?;
    assert_eq!((body.is_alive(), history.undo_steps().len()), (false, 1));
    history.undo()?;
    assert!(body.is_alive());
    drop(history);
    assert_no_leaks();
    Ok(())
}

#[uclass]
struct App {}

#[uclass(creator = App)]
struct Window {}

#[uobject::test]
fn a_creator_gets_its_objects_back_in_order() -> Result<()> {
    let (app, mut history) = (new_object::<App>(None, "App", None)?, History::new());
    let creator = App::as_creator(app);
    let [first, _] = ["First", "Second"].map(|name| creator.create::<Window>(name).unwrap());
    history.transact("Replace", || creator.destroy(first).and_then(|()| creator.create::<Window>("Third")))?;
    history.undo()?;
    assert_eq!(names_in(app), ["First", "Second"]);
    history.redo()?;
    assert_eq!(names_in(app), ["Second", "Third"]);
    Ok(())
}

thread_local!(static DOOMED: std::cell::Cell<Option<Obj<Object>>> = const { std::cell::Cell::new(None) });

/// Cloning it destroys an object.
#[ustruct]
#[derive(Debug, PartialEq)]
struct Fuse {
    length: u8,
}

impl Clone for Fuse {
    fn clone(&self) -> Fuse {
        DOOMED.take().inspect(|doomed| doomed.destroy().unwrap());
        Fuse { length: self.length }
    }
}

#[uclass]
struct Charge {
    fuses: Vec<Fuse>,
}

#[uclass]
struct Mine {
    #[uproperty(subobject)]
    charge: Obj<Charge>,
}

#[uobject::test]
fn a_prefab_may_be_destroyed_by_a_value_that_its_destruction_copies() -> Result<()> {
    let ends: [fn(Obj<Mine>) -> Result<()>; 2] = [|it| it.destroy(), |it| it.bury("Test").map(drop)];
    for (end, expected) in ends.into_iter().zip([None, Some(uobject::ErrorKind::Dead)]) {
        let prefab = ObjectBuilder::<Mine>::new().flags(ObjectFlags::ARCHETYPE).build()?;
        prefab.set("charge.fuses", vec![Fuse { length: 3 }])?;
        let placed = new_object(None, Name::NONE, Some(prefab))?;
        DOOMED.set(Some(prefab.erase()));
        assert_eq!(end(prefab).err().map(|error| error.kind()), expected);
        assert!(DOOMED.get().is_none() && !prefab.is_alive());
        assert_eq!(placed.borrow().charge.borrow().fuses, [Fuse { length: 3 }]);
        ObjectArray::verify()?;
    }
    Ok(())
}

#[uobject::test]
fn a_redo_leaves_an_orphan_with_the_overrides_that_it_first_had() -> Result<()> {
    let (prefab, mut history) = (as_archetype(animal("Prefab")), History::new());
    let orphan = instance("Orphan", prefab);
    // The prefab comes to have the instance's value, which stays an override.
    orphan.borrow_mut().speed = 3;
    prefab.borrow_mut().speed = 3;
    history.transact("Both", || {
        orphan.borrow_mut().speed = 2;
        prefab.borrow_mut().stats.armor = 1;
        prefab.destroy()
    })?;
    let overrides = orphan.overrides()?;
    history.undo().and(history.redo())?;
    assert_eq!((orphan.borrow().speed, orphan.overrides()?), (2, overrides));
    Ok(())
}

/// Makes an instance while its prefab lacks its body, and edits the body that the prefab then `regains`.
fn check_regained_body(regain: impl FnOnce(Obj<Animal>, &[u8]) -> Result<()>) -> Result<()> {
    let prefab = as_archetype(new_object(create_package("/Game/Kit")?, "Prefab", None)?);
    let (file, body) = (saved(prefab.package().unwrap(), Format::Binary), prefab.borrow().body);
    body.destroy()?;
    let made = instance("Instance", prefab);
    regain(prefab, &file)?;
    prefab.edit("body.scale", 4)?;
    assert_eq!(made.get::<i32>("body.scale")?, 4);
    assert!(prefab.borrow().body.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT));
    Ok(())
}

#[uobject::test]
fn an_instance_follows_the_subobject_that_a_reload_gives_back_to_its_prefab() -> Result<()> {
    check_regained_body(|_, file| read_package(file).map(drop))
}

#[uobject::test]
fn an_instance_follows_the_subobject_that_a_revert_gives_back_to_its_prefab() -> Result<()> {
    check_regained_body(|prefab, _| prefab.revert(""))
}

#[uobject::test]
fn an_instance_loses_a_part_that_a_failed_recycling_has_ended_in_its_prefab() -> Result<()> {
    #[uclass(hooks)]
    struct Brittle {
        #[uproperty(instanced)]
        parts: Vec<Obj<Brittle>>,
        breaks: bool,
    }
    impl Hooks for Brittle {
        fn post_init(this: Obj<Self>) {
            this.borrow().breaks.then(|| std::panic::resume_unwind(Box::new(())));
        }
    }
    let prefab = ObjectBuilder::<Brittle>::new().flags(ObjectFlags::ARCHETYPE).build()?;
    prefab.edit("parts", vec![new_object::<Brittle>(prefab, "Part", None)?])?;
    let (made, broken) = (new_object(level(), "Instance", Some(prefab))?, new_object::<Brittle>(None, "Broken", None)?);
    broken.borrow_mut().breaks = true;
    assert!(crate::support::panics(|| new_object(prefab, "Part", Some(broken))));
    // No change reaches instances while a panic unwinds, so it takes the next one.
    broken.edit("breaks", false)?;
    assert_eq!(names_in(made), [""; 0]);
    Ok(())
}

#[uobject::test]
fn a_recycling_that_is_rolled_back_leaves_no_trace_of_the_parts_that_it_made() -> Result<()> {
    let model = animal("Model");
    let give_extra = || model.edit("extras", vec![new_object::<Body>(model, Name::NONE, None)?]);
    give_extra().and(model.apply_to_archetype("extras"))?;
    give_extra()?;
    let copy = instance("Copy", model);
    let extras = copy.borrow().extras.clone();
    assert!(uobject::edit::atomically(|| (animal("Copy"), failure::<()>()).1).is_err());
    assert_eq!(copy.borrow().extras, extras);
    Ok(())
}
