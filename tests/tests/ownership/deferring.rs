//! Work that waits for the last borrow to end.

use uobject::prelude::*;

use crate::support::{log, panics, take_log};
use crate::{Sprite, traced};

#[uobject::test]
fn a_job_runs_at_once_or_when_the_last_guard_ends() {
    defer(|| log("at once"));
    let (a, b) = (traced(""), traced(""));
    let (first, second) = (a.borrow_mut(), b.borrow());
    defer(move || {
        defer(|| log("third"));
        log(format!("first{}", a.borrow().label));
    });
    defer(|| log("second"));
    drop(first);
    assert_eq!(take_log(), ["at once"]);
    drop(second);
    assert_eq!(take_log(), ["first", "second", "third"]);
}

#[uobject::test]
fn inside_a_loop_a_job_runs_after_its_own_object() {
    let _ = [traced(""), traced("")];
    for_each_mut::<Sprite>(|sprite, _| {
        log("visit");
        defer(move || log(format!("job{}", sprite.borrow().label)));
    });
    assert_eq!(take_log(), ["visit", "job", "visit", "job"]);
}

#[test]
fn a_guard_that_outlives_enter_runs_jobs_in_its_own_realm() {
    let realm = Realm::new();
    let guard = realm.enter(|| {
        let sprite = traced("dropped");
        let guard = sprite.borrow();
        defer(move || log(sprite.path()));
        guard
    });
    drop(realm);
    assert!(take_log().is_empty());
    drop(guard);
    assert_eq!(take_log(), ["/Engine/Transient.Sprite_0", "dropped"]);
}

#[uobject::test]
fn jobs_behind_one_that_panics_are_not_lost() {
    let sprite = traced("");
    let guard = sprite.borrow();
    defer(|| panic!("on purpose"));
    defer(|| log("later"));
    assert!(panics(|| drop(guard)));
    drop(sprite.borrow());
    assert_eq!(take_log(), ["later"]);
}
