//! An undo that cannot apply changes nothing, and can be tried again.

use uobject::package::Format;
use uobject::prelude::*;
use uobject::{ErrorKind, Events, Result, add_listener, remove_listener};

use crate::classes::*;
use crate::support::{kind_of, log, panics, take_log};

#[track_caller]
fn assert_refused(history: &mut History, kind: ErrorKind, mention: &str) {
    let (before, steps) = (saved(level(), Format::Binary), history.undo_steps().len());
    let listener = add_listener(Events::all(), |event| log(format!("{event:?}")));
    let error = history.undo().unwrap_err();
    remove_listener(listener);
    assert!(error.kind() == kind && error.message().contains(mention), "{error}");
    assert_eq!(take_log(), [""; 0]);
    assert_eq!((saved(level(), Format::Binary), history.undo_steps().len()), (before, steps));
}

#[uobject::test]
fn a_borrowed_object() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    let made = history.transact("Both", || {
        a.set("speed", 3)?;
        let made = animal("Made");
        b.set("speed", 4).map(|()| made)
    })?;
    let body = made.borrow().body;
    for borrowed in [a.erase(), body.erase()] {
        let _guard = borrowed.borrow();
        assert_refused(&mut history, ErrorKind::Borrowed, &borrowed.path());
    }
    assert!(history.undo()?);
    assert_eq!(speeds([a, b]), [2, 2]);
    Ok(())
}

#[uobject::test]
fn a_name_that_was_taken() -> Result<()> {
    let ([a, b, c], mut history) = (["A", "B", "C"].map(animal), History::new());
    history.transact("Free two names", || {
        a.destroy()?;
        b.rename(level(), "Other")?;
        c.set("speed", 3)
    })?;
    for name in ["a", "B"] {
        let squatter = animal(name);
        assert_refused(&mut history, ErrorKind::NameTaken, &squatter.path());
        squatter.destroy()?;
    }
    history.undo()?;
    assert_eq!(names_in(level()), ["A", "B", "C"]);
    Ok(())
}

#[uobject::test]
fn an_object_that_another_history_has_buried() -> Result<()> {
    let (a, mut first, mut second) = (animal("A"), History::new(), History::new());
    set_speed(&mut first, a, 3)?;
    second.transact("Delete", || a.destroy())?;
    assert_refused(&mut first, ErrorKind::Dead, "Delete");
    second.undo()?;
    first.undo()?;
    assert_eq!(speeds([a]), [2]);
    Ok(())
}

#[uobject::test]
fn a_cycle_of_outers() -> Result<()> {
    let (outer, mut history) = (animal("Outer"), History::new());
    let inner = new_object::<Animal>(outer, "Inner", None)?;
    history.transact("Move out", || inner.rename(level(), "Inner"))?;
    outer.rename(inner, "Outer")?;
    assert_refused(&mut history, ErrorKind::Cycle, "Inner");
    Ok(())
}

#[uobject::test]
fn a_cycle_of_templates() -> Result<()> {
    let (first, mut history) = (as_archetype(animal("First")), History::new());
    let second = as_archetype(instance("Second", first));
    assert_eq!(kind_of(new_object(level(), "First", Some(second))), Some(ErrorKind::Cycle));
    history.transact("Unlink", || Ok(as_archetype(animal("Second"))))?;
    instance("First", second);
    assert_refused(&mut history, ErrorKind::Cycle, "Second");
    Ok(())
}

#[uobject::test]
fn what_was_destroyed_outside_any_transaction_is_passed_over() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    let inner = new_object::<Body>(a, "Inner", None)?;
    history.transact("Three", || a.set("speed", 3).and(b.set("speed", 4)).and(inner.destroy()))?;
    a.destroy()?;
    history.undo()?;
    assert_eq!((speeds([b]), inner.is_alive()), ([2], false));
    history.redo()?;
    assert_eq!(speeds([b]), [4]);
    Ok(())
}

#[uobject::test]
fn a_listener_that_gets_in_the_way_halfway() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    history.transact("Delete both", || a.destroy().and(b.destroy()))?;
    let listener = add_listener(Events::CREATED, move |event| _ = (event.object() == b.erase()).then(|| animal("A")));
    assert_eq!(kind_of(history.undo()), Some(ErrorKind::NameTaken));
    assert!(!a.is_alive() && !b.is_alive());
    remove_listener(listener);
    find_object::<Animal>(level(), "A").unwrap().destroy()?;
    history.undo()?;
    assert!(a.is_alive() && b.is_alive());
    Ok(())
}

#[uobject::test]
fn a_listener_that_panics_does_not_leave_half_a_step() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    let made = history
        .transact("All", || a.set("speed", 3).and(a.rename(level(), "Z")).and(b.destroy()).map(|()| animal("Made")))?;
    let listener = add_listener(Events::all(), |_| panic!("on purpose"));
    assert!(panics(|| history.undo()));
    remove_listener(listener);
    assert_eq!((speeds([a, b]), names_in(level())), ([2, 2], vec!["A".into(), "B".into()]));
    assert!(history.redo()?);
    assert_eq!(speeds([a, made]), [3, 2]);
    Ok(())
}

#[uobject::test]
fn no_subobject_follows_by_name_one_that_follows_it() -> uobject::Result<()> {
    let prefab = new_object::<Animal>(level(), "Prefab", None)?;
    prefab.set_flags(ObjectFlags::ARCHETYPE, true)?;
    let placed = new_object(level(), "Placed", Some(prefab))?;
    // The new one has no link, so it goes by its name.
    let own = new_object::<Body>(placed, "body", None)?;
    own.set_flags(ObjectFlags::ARCHETYPE, true)?;
    let theirs = new_object(prefab, "body", Some(own))?;
    for part in [own, theirs] {
        assert!(std::iter::successors(Some(part.erase()), Obj::archetype).take(9).count() < 9, "{part}");
    }
    Ok(())
}
