//! Guards that are forgotten, or end in any order.

use std::sync::atomic::{AtomicPtr, Ordering};

use uobject::Result;
use uobject::prelude::*;

#[uclass]
struct Note(#[uproperty(default = "written")] String);

fn note() -> Obj<Note> {
    new_object(None, Name::NONE, None).unwrap()
}

#[test]
fn a_leaked_guard_keeps_its_value_past_its_object_realm_and_thread() {
    /// Tells a leak checker that this leak is meant.
    static LEAKED: AtomicPtr<Ref<Note>> = AtomicPtr::new(std::ptr::null_mut());
    let leak = || {
        let note = note();
        let guard: &'static Ref<Note> = Box::leak(Box::new(note.borrow()));
        LEAKED.store(std::ptr::from_ref(guard).cast_mut(), Ordering::Relaxed);
        note.destroy().unwrap();
        collect_garbage().unwrap();
        &**guard
    };
    let kept: &'static Note = std::thread::spawn(move || Realm::new().enter(leak)).join().unwrap();
    Realm::new().enter(|| (0..1000).for_each(|_| note().borrow_mut().0 = "overwritten".to_owned()));
    assert_eq!(kept.0, "written");
}

#[test]
fn guards_of_dropped_realms_end_in_any_order() {
    for seed in 0..20 {
        let borrow_many = || Vec::from_iter((0..20).map(|_| note().borrow_mut()));
        let mut guards: Vec<_> = (0..3).flat_map(|_| Realm::new().enter(borrow_many)).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut guards);
        while let Some(guard) = guards.pop() {
            drop(guard);
            assert!(guards.iter().all(|guard| guard.0 == "written"));
        }
    }
}

#[uobject::test]
fn a_loop_keeps_others_off_however_many_guards_are_open() -> Result<()> {
    let held = new_object::<Object>(None, "Held", None)?;
    let notes = [note(), note(), note()];
    let mut guards = Vec::new();
    for _ in 0..20 {
        for_each_mut::<Note>(|this, _| {
            assert_eq!(notes.map(|note| note.try_borrow().is_err()), notes.map(|note| note == this));
            ObjectArray::verify().unwrap();
        });
        guards.push(held.borrow());
    }
    Ok(())
}

#[uobject::test]
fn a_loop_whose_chunk_is_emptied_never_sees_another_class_there() -> Result<()> {
    #[uclass]
    struct Numbers(#[uproperty(default = [usize::MAX; 3])] [usize; 3]);

    let notes: Vec<_> = (0..600).map(|_| note()).collect();
    let mut seen = Vec::new();
    for_each::<Note>(|_, value| {
        notes.iter().for_each(|note| note.destroy().unwrap());
        collect_garbage().unwrap();
        (0..600).for_each(|_| _ = new_object::<Numbers>(None, Name::NONE, None).unwrap());
        seen.push(value.0.clone());
    });
    assert_eq!(seen, ["written"]);
    ObjectArray::verify()
}
