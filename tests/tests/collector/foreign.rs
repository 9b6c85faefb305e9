//! A second heap that takes part in collections.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use uobject::ErrorKind;
use uobject::gc::{ForeignHeap, Marks, set_foreign_heap};
use uobject::prelude::*;

#[uclass]
struct Thing {
    next: Option<Obj<Thing>>,
}

fn thing(name: &str) -> Obj<Thing> {
    new_object(None, name, None).unwrap()
}

type Note = (Option<Obj<Object>>, Obj<Object>);

/// Holds each second object for as long as the first lives, or for good.
#[derive(Default)]
struct Notes(Mutex<Vec<Note>>);

impl ForeignHeap for Notes {
    fn label(&self) -> &str {
        "a note"
    }

    fn held(&self) -> Vec<Obj<Object>> {
        self.0.lock().unwrap().iter().map(|note| note.1).collect()
    }

    fn trace(&self, marks: &Marks<'_>) -> Vec<Obj<Object>> {
        self.0.lock().unwrap().retain(|note| note.0.is_none_or(|owner| marks.is_reached(owner)));
        self.held()
    }
}

fn notes(all: &[(Option<Obj<Thing>>, Obj<Thing>)]) -> Arc<Notes> {
    let all = all.iter().map(|(owner, held)| (owner.map(|owner| owner.erase()), held.erase()));
    let notes = Arc::new(Notes(Mutex::new(all.collect())));
    set_foreign_heap(&notes).unwrap();
    notes
}

#[uobject::test]
fn keeps_what_it_holds_and_lets_cycles_go() {
    let [root, kept, beyond, looped] = ["Root", "Kept", "Beyond", "Looped"].map(thing);
    root.add_to_root();
    kept.borrow_mut().next = Some(beyond);
    let notes = notes(&[(Some(root), kept), (Some(looped), looped)]);

    while collect_step(Duration::ZERO).unwrap().is_none() {}
    assert_eq!([kept, beyond, looped].map(|it| it.is_alive()), [true, true, false]);
    assert_eq!(
        why_alive(beyond).unwrap().unwrap().to_string(),
        "/Engine/Transient.Kept is held by a note\n  next -> /Engine/Transient.Beyond"
    );

    drop(notes);
    assert_eq!(collect_garbage().unwrap().freed, 2);
}

#[uobject::test]
fn any_other_reason_is_named_first() {
    let [root, held] = ["Root", "Held"].map(thing);
    root.add_to_root();
    root.borrow_mut().next = Some(held);
    let _notes = notes(&[(None, held)]);
    assert_eq!(why_alive(held).unwrap().unwrap().root_object, root.erase());
}

#[uobject::test]
fn a_realm_has_one_at_a_time() {
    let (first, second) = (notes(&[]), Arc::new(Notes::default()));
    assert_eq!(set_foreign_heap(&second).unwrap_err().kind(), ErrorKind::NotAllowed);
    drop(first);
    set_foreign_heap(&second).unwrap();
}
