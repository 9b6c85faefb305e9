//! Counted objects and autorelease pools.

use std::cell::RefCell;

use uobject::gc::leak_report;
use uobject::prelude::*;
use uobject::{Error, Result, drain_autorelease_pool};

use crate::support::{on_small_stack, panics, take_log};
use crate::{Sprite, counted, traced};

fn retained(label: &str) -> Strong<Sprite> {
    autorelease_pool(|| counted(label).retain())
}

#[uobject::test]
fn the_pool_holds_the_first_count_and_the_last_release_destroys() {
    let sprite = counted("a");
    let count = sprite.retain();
    assert_eq!((sprite.ref_count(), count.clone().ref_count()), (2, 3));
    drain_autorelease_pool();
    assert_eq!((sprite.ref_count(), take_log().len()), (1, 0));
    count.release();
    assert_eq!((sprite.is_alive(), sprite.ref_count(), take_log()), (false, 0, vec!["a".to_owned()]));
}

#[uobject::test]
fn pools_nest_and_drain_oldest_first() {
    counted("default");
    autorelease_pool(|| {
        let twice = counted("twice");
        counted("outer");
        autorelease_pool(|| [counted("first"), counted("second")]);
        assert_eq!(take_log(), ["first", "second"]);
        assert_eq!(twice.retain().autorelease().ref_count(), 2);
    });
    assert_eq!(take_log(), ["outer", "twice"]);
    drain_autorelease_pool();
    assert_eq!(take_log(), ["default"]);
}

#[uobject::test]
fn a_pool_left_by_a_panic_is_drained_and_popped() {
    assert!(panics(|| autorelease_pool(|| {
        counted("inside").borrow_mut().on_drop = Some(|| panic!("a second panic"));
        counted("next");
        panic!("on purpose")
    })));
    assert_eq!(take_log(), ["inside", "next"]);
    let in_default_pool = counted("after");
    autorelease_pool(|| {});
    assert!(in_default_pool.is_alive());
}

#[uobject::test]
fn what_a_destructor_autoreleases_goes_in_the_same_drain() {
    autorelease_pool(|| counted("first").borrow_mut().on_drop = Some(|| _ = counted("late")));
    assert_eq!(take_log(), ["first", "late"]);
}

#[uobject::test]
fn a_failed_or_panicking_init_leaves_nothing() {
    let mut seen = Obj::default();
    let failed = create_with::<Sprite>(|sprite| {
        seen = sprite;
        std::mem::forget(sprite.retain());
        new_object::<Sprite>(sprite, "Part", None)?;
        Err(Error::other("no texture"))
    });
    assert_eq!(failed.unwrap_err().to_string(), "no texture");
    assert!(panics(|| create_with::<Sprite>(|_| panic!("on purpose"))));
    assert!(!seen.is_alive() && leak_report().is_empty());
}

#[uobject::test]
fn zero_does_not_destroy_a_traced_object() {
    let sprite = traced("a");
    sprite.retain().release();
    assert!(sprite.is_alive());
}

#[uobject::test]
fn a_strong_property_is_a_count_however_it_is_filled() -> Result<()> {
    let (holder, child) = (traced(""), counted("child"));
    holder.borrow_mut().child = Some(child.retain());
    drain_autorelease_pool();
    let (copy, duplicate, assigned) =
        (new_object(None, "Copy", Some(holder))?, duplicate_object(holder, None, "Twin")?, traced(""));
    assigned.set_text("child", &child.path())?;
    assert_eq!(child.ref_count(), 4);
    assigned.set_text("child", "None")?;
    new_object::<Sprite>(None, copy.name(), None)?;
    duplicate.destroy()?;
    assert_eq!(child.ref_count(), 1);
    collect_garbage()?;
    assert_eq!(take_log(), ["child"]);
    Ok(())
}

#[uobject::test]
fn a_counted_object_keeps_traced_ones_and_dies_whatever_handles_remain() -> Result<()> {
    let (count, friend) = (retained("counted"), traced("friend"));
    count.borrow_mut().friend = friend;
    friend.borrow_mut().friend = *count;
    assert_eq!(collect_garbage()?.freed, 0);
    drop(count);
    assert_eq!((take_log(), friend.borrow().friend.is_alive()), (vec!["counted".to_owned()], false));
    Ok(())
}

#[uobject::test]
fn a_cycle_of_counts_is_freed_once_no_count_outside_holds_it() -> Result<()> {
    let (a, b) = (retained("a"), retained("b"));
    b.borrow_mut().child = Some(a.clone());
    a.borrow_mut().child = Some(b);
    assert_eq!(collect_garbage()?.freed, 0, "one count is outside the cycle");
    drop(a);
    assert_eq!(collect_step(std::time::Duration::MAX)?.map(|stats| stats.freed), Some(2));
    assert_eq!(take_log().len(), 2);
    Ok(())
}

#[uobject::test]
fn the_last_release_of_a_borrowed_object_drops_it_with_the_guard() {
    let count = retained("a");
    let (handle, guard) = (*count, count.borrow());
    drop(count);
    assert_eq!((handle.is_alive(), take_log().len(), guard.label.as_str()), (false, 0, "a"));
    drop(guard);
    assert_eq!(take_log(), ["a"]);
}

#[test]
fn a_million_counts_in_a_chain_are_released_without_stack() -> Result<()> {
    on_small_stack(|| {
        let link = |child| {
            let sprite = create::<Sprite>().unwrap();
            sprite.borrow_mut().child = child;
            Some(sprite.retain())
        };
        drop(autorelease_pool(|| (0..1_000_000).fold(None, |child, _| link(child))));
        assert_eq!(Sprite::static_class().object_count(), 0);
        Ok(())
    })
}

#[test]
fn a_release_on_another_thread_waits_for_the_game_thread_without_blocking() {
    Realm::new().enter(|| {
        let count = retained("a");
        let handle = *count;
        // This thread holds the lock throughout.
        let clone = std::thread::spawn(move || count.clone()).join().unwrap();
        assert_eq!(handle.ref_count(), 1);
        std::thread::spawn(move || drop(clone)).join().unwrap();
        assert_eq!((handle.is_alive(), handle.ref_count()), (true, 0));
        drain_autorelease_pool();
        assert_eq!(take_log(), ["a"]);
    });
}

#[uobject::test]
fn a_clone_made_elsewhere_counts_before_the_original_is_released() {
    let count = retained("a");
    let clone = std::thread::scope(|scope| scope.spawn(|| count.clone()).join().unwrap());
    drop(count);
    assert!(clone.is_alive());
}

#[test]
fn a_count_may_outlive_its_realm_or_die_with_a_thread() {
    thread_local!(static HELD: RefCell<Vec<Strong<Sprite>>> = const { RefCell::new(Vec::new()) });
    let (orphan, realm) = (Realm::new().enter(|| retained("orphan")), Realm::new());
    assert_eq!(take_log(), ["orphan"]);
    let count = realm.enter(|| retained("held"));
    std::thread::spawn(move || HELD.set(vec![orphan.clone(), orphan, count])).join().unwrap();
    assert!(take_log().is_empty());
    realm.enter(|| assert_eq!(take_log(), ["held"]));
}

#[uobject::test]
fn dropping_a_count_does_not_pass_on_a_panic() {
    let count = retained("a");
    count.borrow_mut().on_drop = Some(|| panic!("on purpose"));
    drop(count);
    assert_eq!(take_log(), ["a"]);
}

#[uobject::test]
fn the_leak_report_gives_class_count_and_place() {
    let (leaked, line) = (create::<Sprite>().unwrap().retain(), line!());
    let report = leak_report().to_string();
    assert!(report.starts_with("objects still alive: 1\nSprite: 1\n  /Engine/Transient.Sprite_0, count 2"), "{report}");
    assert_eq!(report.contains(&format!("created at {}:{line}", file!())), cfg!(debug_assertions), "{report}");
    assert!(panics(assert_no_leaks));
    drop(leaked);
    assert_no_leaks();
}
