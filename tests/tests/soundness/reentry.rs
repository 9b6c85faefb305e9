//! Users' code that pulls an object from under the call that runs it.

use std::cell::Cell;

use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::support::{kind_of, log, take_log};

thread_local!(static TRAP: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) });

fn set_trap(trap: impl FnOnce() + 'static) {
    TRAP.set(Some(Box::new(trap)));
}

fn spring() {
    TRAP.take().into_iter().for_each(|trap| trap());
}

#[ustruct]
struct Trapped(#[uproperty(default = "whole")] String);

impl Clone for Trapped {
    fn clone(&self) -> Self {
        spring();
        Trapped(self.0.clone())
    }
}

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
