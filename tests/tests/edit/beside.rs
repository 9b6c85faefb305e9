//! State beside an object is restored by undo and rollback, and cleared by recycling.

use std::sync::mpsc::channel;

use uobject::Result;
use uobject::frame::{Director, Node, Scheduler, Timer};
use uobject::prelude::*;

use crate::classes::*;

#[uobject::test]
fn a_timer_goes_on_where_it_was_once_its_target_is_back() -> Result<()> {
    let (wolf, mut history) = (animal("Wolf"), History::new());
    wolf.add_to_root();
    Scheduler::schedule(wolf, "grow", Timer::once(3.0), |this, _| this.set("speed", 50))?;
    let run = |seconds| (0..seconds).try_for_each(|_| Director::step(1.0).map(drop));
    run(3)?;
    let changes: [fn(Obj<Animal>) -> Result<()>; 3] = [
        |wolf| wolf.destroy(),
        |_| new_object::<Animal>(level(), "Wolf", None).map(drop),
        |wolf| Scheduler::schedule(wolf, "grow", Timer::once(1.0).times(0), |_, _| {}),
    ];
    for change in changes {
        history.transact("Change", || change(wolf))?;
        assert!(!Scheduler::is_scheduled(wolf, "grow"));
        run(5)?;
        history.undo()?;
    }
    assert_eq!(wolf.borrow().speed, 2);
    run(1)?;
    assert_eq!(wolf.borrow().speed, 50);
    Ok(())
}

#[uobject::test]
fn undoing_a_removal_gives_a_node_its_timers_back() -> Result<()> {
    let (scene, child, mut history) = (create::<Node>()?, create::<Node>()?, History::new());
    scene.add_child(child)?;
    Scheduler::schedule(child, "blink", Timer::every(1.0), |_, _| {})?;
    history.transact("Remove", || Ok(child.remove_from_parent()))?;
    assert!(!Scheduler::is_scheduled(child, "blink"));
    history.undo()?;
    assert_eq!((child.parent(), Scheduler::is_scheduled(child, "blink")), (Some(scene), true));
    Ok(())
}

#[uobject::test]
fn a_rollback_calls_off_what_it_has_scheduled_and_broadcast() {
    let (wolf, (sender, heard), mut on_hit) = (animal("Wolf"), channel(), Delegate::<u8>::default());
    on_hit.subscribe(move |&damage| sender.send(damage).unwrap());
    let reading = wolf.borrow();
    let attack = |damage, outcome: Result<()>| {
        on_hit.broadcast(damage);
        Scheduler::schedule(wolf, &damage.to_string(), Timer::once(1.0), |_, _| {}).and(outcome)
    };
    assert!(History::new().transact("Refused", || attack(1, failure())).is_err());
    assert!(History::new().transact("Kept", || attack(2, Ok(()))).is_ok());
    drop(reading);
    assert_eq!(
        (Vec::from_iter(heard.try_iter()), ["1", "2"].map(|key| Scheduler::is_scheduled(wolf, key))),
        (vec![2], [false, true])
    );
}
