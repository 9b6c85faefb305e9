//! How transactions begin, nest, fail and end.

use uobject::edit::atomically;
use uobject::package::Format;
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::*;
use crate::support::{kind_of, panics};

fn wreck(a: Obj<Animal>, b: Obj<Animal>) -> Result<()> {
    a.borrow_mut().speed = 50;
    a.rename(animal("New"), "Inside")?;
    b.destroy()?;
    animal("C").borrow_mut().speed = 1;
    Ok(())
}

#[uobject::test]
fn an_error_a_panic_or_a_cancel_rolls_everything_back() -> Result<()> {
    let ([a, b, c], mut history) = (["A", "B", "C"].map(animal), History::new());
    set_speed(&mut history, c, 4)?;
    set_speed(&mut history, c, 5)?;
    history.undo()?;
    let before = saved(level(), Format::Binary);

    assert!(history.transact("Error", || wreck(a, b).and_then(|()| failure::<()>())).is_err());
    assert!(panics(|| history.transact("Panic", || {
        wreck(a, b)?;
        let _guard = a.borrow_mut();
        failure::<()>().unwrap();
        Ok(())
    })));
    history.begin("Cancel")?;
    wreck(a, b)?;
    history.cancel()?;

    assert_eq!(saved(level(), Format::Binary), before);
    assert_eq!(Vec::from_iter(objects::<Animal>()), [a, b, c]);
    assert_eq!((history.undo_steps().len(), history.redo_steps().len()), (1, 1));
    Ok(())
}

#[uobject::test]
fn a_transaction_that_comes_to_nothing_leaves_no_step_and_keeps_redo() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    set_speed(&mut history, a, 3)?;
    history.undo()?;
    history.transact("Nothing", || Ok(()))?;
    history.transact("There and back", || {
        a.borrow_mut().speed = 9;
        a.borrow_mut().speed = 2;
        animal("Scratch").destroy()
    })?;
    assert_eq!((history.undo_steps().len(), history.redo_steps().len()), (0, 1));
    set_speed(&mut history, a, 4)?;
    assert_eq!((history.undo_steps().len(), history.redo_steps().len()), (1, 0));
    Ok(())
}

#[uobject::test]
fn an_inner_failure_rolls_back_only_its_part() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    history.transact("Outer", || {
        a.borrow_mut().speed = 3;
        assert!(atomically(|| wreck(a, b).and_then(|()| failure::<()>())).is_err());
        assert_eq!((speeds([a, b]), names_in(level())), ([3, 2], vec!["A".into(), "B".into()]));
        atomically(|| atomically(|| b.set("speed", 4)).and_then(|()| a.set("speed", 5)))
    })?;
    assert_eq!((speeds([a, b]), history.undo_steps().len()), ([5, 4], 1));
    history.undo()?;
    assert_eq!(speeds([a, b]), [2, 2]);
    Ok(())
}

#[uobject::test]
fn atomically_needs_no_history() -> Result<()> {
    let [a, b] = ["A", "B"].map(animal);
    assert!(atomically(|| wreck(a, b).and_then(|()| failure::<()>())).is_err());
    assert_eq!(speeds([a, b]), [2, 2]);
    atomically(|| a.set("speed", 3).and_then(|()| b.destroy()))?;
    assert_eq!(speeds([a]), [3]);
    assert_no_leaks();
    Ok(())
}

#[uobject::test]
fn a_drag_over_many_frames_is_one_small_step() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    set_speed(&mut history, a, 0)?;
    history.begin("Speed X")?;
    for frame in 1..=100 {
        set_speed(&mut history, a, frame)?;
        a.borrow_mut().speed += 1;
        collect_garbage()?;
    }
    assert!(history.is_open());
    history.end()?;
    let [drag, single] = Vec::from_iter(history.undo_steps())[..] else { panic!("{history:?}") };
    assert_eq!((drag.label(), drag.bytes()), ("Speed X", single.bytes()));
    history.undo()?;
    assert_eq!(speeds([a]), [0]);
    history.redo()?;
    assert_eq!(speeds([a]), [101]);
    Ok(())
}

#[uobject::test]
fn begin_nests_and_each_end_needs_one() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    history.begin("Outer")?;
    a.set("speed", 3)?;
    history.begin("Inner")?;
    a.set("speed", 4)?;
    history.cancel()?;
    assert_eq!(kind_of(atomically(|| history.end())), Some(ErrorKind::NotAllowed));
    assert_eq!(kind_of(history.undo()), Some(ErrorKind::NotAllowed));
    history.end()?;
    assert_eq!([kind_of(history.end()), kind_of(history.cancel())], [Some(ErrorKind::NotAllowed); 2]);
    assert_eq!((speeds([a]), history.undo_steps().next().unwrap().label()), ([3], "Outer"));
    Ok(())
}

#[uobject::test]
fn a_guard_from_before_is_refused_since_its_writes_would_be_missed() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    let guard = a.borrow_mut();
    let error = set_speed(&mut history, b, 3).unwrap_err();
    assert!(error.kind() == ErrorKind::Borrowed && error.message().contains("/Game/Level.A"), "{error}");
    drop(guard);
    let _reader = a.borrow();
    set_speed(&mut history, b, 3)
}

#[uobject::test]
fn a_guard_that_outlasts_its_transaction_is_still_covered() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    history.transact("Leak", || Ok(a.borrow_mut()))?.speed = 7;
    history.undo()?;
    assert_eq!(speeds([a]), [2]);

    history.begin("Cancelled")?;
    let mut guard = a.borrow_mut();
    guard.speed = 8;
    history.cancel()?;
    drop(guard);
    assert_eq!(speeds([a]), [2]);
    Ok(())
}

#[uobject::test]
fn two_histories_take_turns() -> Result<()> {
    let ([a, b], mut first, mut second) = (["A", "B"].map(animal), History::new(), History::new());
    set_speed(&mut second, b, 4)?;
    first.transact("First", || {
        assert_eq!(kind_of(set_speed(&mut second, b, 9)), Some(ErrorKind::NotAllowed));
        assert_eq!([kind_of(second.undo()), kind_of(second.end())], [Some(ErrorKind::NotAllowed); 2]);
        a.set("speed", 3)
    })?;
    second.undo()?;
    assert_eq!(speeds([a, b]), [3, 2]);
    Ok(())
}

#[uobject::test]
fn dropping_a_history_keeps_the_changes_of_its_open_transaction() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    history.begin("Never ended")?;
    a.set("speed", 3)?;
    b.destroy()?;
    drop(history);
    set_speed(&mut History::new(), a, a.get::<i32>("speed")? + 1)?;
    assert_eq!(speeds([a]), [4]);
    assert_no_leaks();
    Ok(())
}

#[test]
fn a_history_stays_with_its_realm_and_can_be_dropped_anywhere() -> Result<()> {
    let (realm, mut history) = (Realm::new(), History::new());
    let a = realm.enter(|| -> Result<_> {
        let [a, b] = ["A", "B"].map(animal);
        history.transact("Delete", || b.destroy())?;
        history.begin("Open")?;
        a.set("speed", 3).map(|()| a)
    })?;
    Realm::new().enter(|| {
        let kinds = [kind_of(history.undo()), kind_of(history.begin("Other")), kind_of(history.end())];
        assert_eq!(kinds, [Some(ErrorKind::WrongRealm); 3]);
    });
    std::thread::spawn(|| drop(history)).join().unwrap();

    let mut last = History::new();
    realm.enter(|| {
        assert_eq!(speeds([a]), [3]);
        a.destroy()?;
        assert_no_leaks();
        last.transact("Outlives the realm", || animal("C").destroy().map(|()| animal("D")))?;
        last.begin("Open")
    })?;
    drop(realm);
    assert!(!last.is_open());
    Ok(())
}

#[uclass(path = "/Script/Tuned.Lamp")]
struct Lamp {
    #[uproperty(config)]
    watts: u32,
    angle: u32,
}

#[uobject::test]
fn config_that_arrives_during_a_transaction_is_no_part_of_it() -> Result<()> {
    let configure = |watts: u32| {
        let mut config = Config::new();
        config.add_text("text", format!("[/Script/Tuned.Lamp]\nWatts={watts}"))?;
        set_config(config).map(drop)
    };
    configure(40)?;
    let [dragged, reset] = ["Dragged", "Reset"].map(|name| new_object::<Lamp>(level(), name, None).unwrap());
    let state = || (dragged.borrow().angle, dragged.borrow().watts, reset.borrow().watts);
    let mut history = History::new();
    reset.borrow_mut().watts = 5;

    history.begin("Drag")?;
    (dragged.borrow_mut().angle, reset.borrow_mut().watts) = (90, 40);
    configure(60)?;
    history.end()?;
    assert_eq!(state(), (90, 60, 60));
    history.undo()?;
    assert_eq!(state(), (0, 60, 5));

    history.begin("Drag")?;
    dragged.borrow_mut().angle = 10;
    atomically(|| dragged.set("angle", 20).and_then(|()| configure(75)))?;
    history.cancel()?;
    assert_eq!(state(), (0, 75, 5));
    Ok(())
}
