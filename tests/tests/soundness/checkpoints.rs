//! A checkpoint moves values out of slots and makes generations go back. Neither may show.

use std::rc::Rc;

use uobject::prelude::*;
use uobject::{Checkpoint, ErrorKind, Result};

use crate::support::{kind_of, panics};
use crate::traps::{Trapped, has_sprung, set_trap, spring};

#[uclass]
struct Note {
    title: String,
    body: Trapped,
    other: Obj<Note>,
}

#[ufunctions]
impl Note {
    fn lend_to(this: &mut This<Self>, checkpoint: &Checkpoint) -> Result<()> {
        this.lend(|_| checkpoint.restore())
    }
}

#[uclass]
struct Numbers([usize; 7]);

fn note(title: &str) -> Result<Obj<Note>> {
    new_object::<Note>(None, Name::NONE, None).inspect(|note| note.borrow_mut().title = title.into())
}

#[uobject::test]
fn the_clone_that_a_checkpoint_asks_for_can_neither_restore_one_nor_take_one() -> Result<()> {
    let note = note("first")?;
    let first = Rc::new(Checkpoint::take()?);
    note.borrow_mut().title = "second".into();
    let (second, in_trap) = (Checkpoint::take()?, first.clone());
    set_trap(move || {
        assert_eq!([kind_of(in_trap.restore()), kind_of(Checkpoint::take())], [Some(ErrorKind::NotAllowed); 2]);
    });
    note.borrow_mut().title = "third".into();
    assert!(has_sprung());
    for (checkpoint, title) in [(&second, "second"), (&first, "first")] {
        checkpoint.restore()?;
        assert_eq!(note.borrow().title, title);
    }
    ObjectArray::verify()
}

#[uobject::test]
fn that_clone_may_destroy_its_object() -> Result<()> {
    let (note, checkpoint) = (note("first")?, Checkpoint::take()?);
    set_trap(move || note.destroy().unwrap());
    assert_eq!(kind_of(note.try_borrow_mut()), Some(ErrorKind::Dead));
    ObjectArray::verify()?;
    checkpoint.restore()?;
    assert_eq!((&*note.borrow().title, &*note.borrow().body.0), ("first", "whole"));
    ObjectArray::verify()
}

#[uobject::test]
fn that_clone_may_panic_or_drop_the_checkpoint() -> Result<()> {
    let (note, checkpoint) = (note("first")?, Checkpoint::take()?);
    set_trap(|| panic!("halfway through the copy"));
    assert!(panics(|| note.borrow_mut().title = "lost".into()));
    note.borrow_mut().title = "second".into();
    checkpoint.restore()?;
    assert_eq!(note.borrow().title, "first");

    set_trap(move || drop(checkpoint));
    note.borrow_mut().title = "third".into();
    assert!(has_sprung() && note.borrow().title == "third");
    ObjectArray::verify()
}

#[uobject::test]
fn nothing_is_restored_under_a_loan_or_a_loop() -> Result<()> {
    let (note, checkpoint) = (note("first")?, Checkpoint::take()?);
    assert_eq!(kind_of(note.lend_to(&checkpoint)), Some(ErrorKind::Borrowed));
    for_each::<Note>(|_, note| {
        assert_eq!((kind_of(checkpoint.restore()), &*note.title), (Some(ErrorKind::Borrowed), "first"));
    });
    ObjectArray::verify()
}

#[uobject::test]
fn a_dead_handle_that_may_return_gets_no_other_type() -> Result<()> {
    let (numbers, holder) = (new_object::<Numbers>(None, "Numbers", None)?, note("holder")?.retain());
    numbers.borrow_mut().0 = [1; 7];
    let checkpoint = Checkpoint::take()?;
    numbers.destroy()?;
    collect_garbage()?;
    let mut forged = Obj::<Note>::default();
    _ = (&mut forged as &mut dyn uobject::reflect::Value).set(numbers);
    checkpoint.restore()?;
    assert!(numbers.is_alive() && holder.is_alive() && !forged.is_alive());
    Ok(())
}

#[uobject::test]
fn a_handle_from_an_abandoned_future_never_comes_alive() -> Result<()> {
    let (first, checkpoint) = (note("first")?, Checkpoint::take()?);
    let mut abandoned = Vec::new();
    for _ in 0..4 {
        first.destroy()?;
        let later = note("later")?;
        assert!(!abandoned.contains(&later));
        abandoned.push(later);
        checkpoint.restore()?;
        assert!(first.is_alive() && !abandoned.iter().any(Obj::is_alive));
    }
    Ok(())
}

struct Fuse;

impl Default for Fuse {
    fn default() -> Fuse {
        spring();
        Fuse
    }
}

#[uclass]
struct Mine {
    charge: u32,
    #[uproperty(skip)]
    _fuse: Fuse,
}

#[uobject::test]
fn an_object_that_loses_its_value_in_the_middle_of_a_restore_comes_back_whole() -> Result<()> {
    let [first, second] = ["First", "Second"].map(|name| new_object::<Mine>(None, name, None).unwrap());
    (first.borrow_mut().charge, second.borrow_mut().charge) = (1, 2);
    let checkpoint = Checkpoint::take()?;
    let fail_to_recycle = |name| {
        set_trap(|| panic!("no defaults"));
        assert!(panics(|| new_object::<Mine>(None, name, None)));
    };
    fail_to_recycle("First");
    // This runs as the restore makes a new value for the first. No slot is freed at that time.
    set_trap(move || fail_to_recycle("Second"));
    checkpoint.restore()?;
    assert!(has_sprung());
    assert_eq!([first, second].map(|mine| mine.borrow().charge), [1, 2]);
    ObjectArray::verify()
}

#[uclass(hooks)]
struct Farewell {}

impl Hooks for Farewell {
    fn begin_destroy(&mut self) {
        spring();
    }
}

#[uobject::test]
fn a_job_waits_for_the_hook_of_an_object_that_a_restore_ends() -> Result<()> {
    let checkpoint = Checkpoint::take()?;
    let (late, (sender, seen)) = (new_object::<Farewell>(None, "Late", None)?, std::sync::mpsc::channel());
    set_trap(move || defer(move || _ = sender.send(kind_of(late.try_borrow()))));
    checkpoint.restore()?;
    assert_eq!(seen.try_recv(), Ok(None));
    Ok(())
}

#[uclass]
struct Will {}

impl Drop for Will {
    fn drop(&mut self) {
        spring();
    }
}

#[uobject::test]
fn an_object_that_a_drop_makes_during_a_restore_is_announced_once() -> Result<()> {
    let (_earlier, checkpoint) = (new_object::<Will>(None, "Earlier", None)?, Checkpoint::take()?);
    new_object::<Will>(None, "Late", None)?;
    let (sender, created) = std::sync::mpsc::channel();
    uobject::add_listener(uobject::Events::CREATED, move |event| _ = sender.send(event.object().path()));
    set_trap(|| _ = new_object::<Will>(None, "Heir", None));
    checkpoint.restore()?;
    assert_eq!(Vec::from_iter(created.try_iter()), ["/Engine/Transient.Heir"]);
    Ok(())
}
