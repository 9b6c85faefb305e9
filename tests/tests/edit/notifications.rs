//! What hooks and listeners hear of a step.

use uobject::prelude::*;
use uobject::{Change, Event, Events, Result, add_listener};

use crate::classes::*;
use crate::support::{log, panics, take_log};

#[uclass(hooks)]
struct Lamp {
    watts: i32,
    hue: i32,
    #[uproperty(skip)]
    glow: i32,
}

impl Hooks for Lamp {
    fn post_change(this: Obj<Self>, change: &Change) {
        let mut lamp = this.borrow_mut();
        lamp.glow = lamp.watts * 10;
        log(format!("hook {} {:?}", change.property.name(), change.cause));
    }
}

fn listen() {
    add_listener(Events::CHANGED, |event| {
        let Event::Changed(change) = event else { panic!("{event:?}") };
        log(format!("{}.{} {:?}", change.object.name(), change.property.name(), change.cause));
    });
}

#[uobject::test]
fn each_changed_property_is_told_once_and_again_on_undo_and_redo() -> Result<()> {
    let (lamp, mut history) = (new_object::<Lamp>(None, "Lamp", None)?, History::new());
    listen();
    history.transact("Dim", || {
        (1..=3).try_for_each(|watts| lamp.edit("watts", watts))?;
        lamp.borrow_mut().hue = 0;
        assert_eq!(take_log(), [""; 0]);
        Ok(())
    })?;
    assert_eq!((take_log(), lamp.borrow().glow), (vec!["hook watts Edit".into(), "Lamp.watts Edit".into()], 30));
    history.undo()?;
    assert_eq!((take_log(), lamp.borrow().glow), (vec!["hook watts Undo".into(), "Lamp.watts Undo".into()], 0));
    history.redo()?;
    assert_eq!(take_log(), ["hook watts Redo", "Lamp.watts Redo"]);

    assert!(history.transact("Fail", || lamp.set("hue", 5).and(failure::<()>())).is_err());
    history.transact("Delete", || lamp.set("hue", 5).and(lamp.destroy()))?;
    assert_eq!(take_log(), [""; 0]);
    Ok(())
}

#[uobject::test]
fn they_are_told_of_an_undo_in_which_a_listener_panicked() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    set_speed(&mut history, a, 3)?;
    listen();
    add_listener(Events::ABOUT_TO_CHANGE, |_| panic!("on purpose"));
    assert!(panics(|| history.undo()));
    assert_eq!(take_log(), ["A.speed Undo"]);
    Ok(())
}

#[uobject::test]
fn they_wait_for_open_borrows() -> Result<()> {
    let ([a, b], mut history) = (["A", "B"].map(animal), History::new());
    listen();
    let guard = b.borrow();
    set_speed(&mut history, a, 3)?;
    assert_eq!(take_log(), [""; 0]);
    drop(guard);
    assert_eq!(take_log(), ["A.speed Edit"]);
    Ok(())
}

#[uobject::test]
fn instances_and_recycled_objects_are_told_too() -> Result<()> {
    let template = as_archetype(animal("Template"));
    instance("Instance", template);
    listen();
    template.edit("stats.armor", 1)?;
    assert_eq!(take_log(), ["Template.stats Edit", "Instance.stats Edit"]);
    History::new().transact("Reset", || Ok(animal("Instance")))?;
    assert_eq!(take_log(), ["Instance.stats Edit", "Instance.body Edit"]);
    Ok(())
}

#[uobject::test]
fn what_an_earlier_listener_does_is_recorded_in_order() -> Result<()> {
    let (a, mut history) = (animal("A"), History::new());
    let listener = add_listener(Events::ABOUT_TO_CHANGE | Events::RENAMED, move |event| match event {
        Event::AboutToChange { .. } => a.borrow_mut().stats.wits += 1,
        _ if a.name() == "B" => a.rename(level(), "C").unwrap(),
        _ => {}
    });
    history.transact("Both", || a.set("speed", 3).and(a.rename(level(), "B")))?;
    uobject::remove_listener(listener);
    history.undo()?;
    assert_eq!((a.borrow().stats.wits, a.path()), (0, "/Game/Level.A".into()));
    history.redo()?;
    assert_eq!((a.borrow().stats.wits, a.path()), (1, "/Game/Level.C".into()));
    Ok(())
}
