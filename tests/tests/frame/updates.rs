//! Per-frame updates, and functions posted from other threads.

use uobject::frame::{Director, Draw, Node, Scheduler, Update};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::probe::*;
use crate::support::{kind_of, log};

fn updated() -> String {
    tick(0.0).iter().filter_map(|entry| entry.strip_prefix("update ")).collect()
}

#[uobject::test]
fn updates_run_by_priority_then_by_scheduling() -> Result<()> {
    let (scene, [a, b, c, d]) = running(["a", "b", "c", "d"])?;
    let early = probe("e");
    Scheduler::schedule_update(early, -5)?;
    scene.add_child(early)?;
    for (node, priority) in [(a, 3), (d, -5), (b, 0), (a, 1)] {
        Scheduler::schedule_update(node, priority)?;
    }
    assert_eq!(updated(), "edbca");
    assert!(Scheduler::unschedule_update(c) && !Scheduler::unschedule_update(c));
    Scheduler::pause(d);
    assert_eq!((updated().as_str(), Scheduler::is_paused(d)), ("eba", true));
    Scheduler::resume(d);
    assert_eq!(updated(), "edba");
    assert_eq!(kind_of(Scheduler::schedule_update(scene, 0)), Some(ErrorKind::WrongType));
    finish()
}

#[uobject::test]
fn changes_during_a_tick_take_turns_away_at_once_and_give_them_in_the_next() -> Result<()> {
    let (_, [a, b, c, _]) = running(["a", "b", "c", "d"])?;
    on_first(Call::Update, a, move |this| {
        Scheduler::schedule_update(this, 9).unwrap();
        Scheduler::unschedule_all(b);
        Scheduler::pause(c);
    });
    assert_eq!([updated(), updated()], ["ad", "da"]);
    Ok(())
}

#[uclass(implements(Update))]
struct Overrider(#[base] Probe);

impl Update for Overrider {
    fn update(&mut self, this: Obj<Node>, delta: f32) -> Result<()> {
        log("override");
        self.0.update(this, delta)
    }
}

#[uobject::test]
fn a_subclass_overrides_one_callback_and_inherits_the_others() -> Result<()> {
    let (scene, []) = running([])?;
    let node = create::<Overrider>()?;
    node.borrow_mut().label = "x".into();
    scene.add_child(node)?;
    assert!(node.is_a::<dyn Draw>());
    assert_eq!(frame(0.0), ["enter x", "override", "update x", "draw x"]);
    Ok(())
}

#[uobject::test]
fn posted_functions_run_in_order_and_their_own_wait_a_tick() {
    let poster = Scheduler::poster();
    // The test holds the realm's lock, which posting does not need.
    let thread = std::thread::spawn(move || {
        let again = poster.clone();
        poster.post(move || _ = again.post(|| log("third")));
        poster.post(|| log("first"));
        poster.post(|| log("second"));
    });
    thread.join().unwrap();
    Director::pause();
    assert!(frame(0.0).is_empty());
    Director::resume();
    assert_eq!(frame(0.0), ["first", "second"]);
    assert_eq!(frame(0.0), ["third"]);
}

#[test]
fn posting_to_a_realm_that_is_gone_says_so() {
    let poster = Realm::new().enter(Scheduler::poster);
    assert!(!poster.post(|| {}));
}

#[test]
fn a_realm_that_is_dropped_in_mid_game_frees_everything() -> Result<()> {
    let token = std::sync::Arc::new(());
    Realm::new().enter(|| {
        let (scene, [a]) = running(["a"])?;
        let (first, second) = ((token.clone(), a.retain()), token.clone());
        on_first(Call::Exit, a, move |_| drop(second));
        Scheduler::schedule(scene, "timer", uobject::frame::Timer::every(1.0), move |_, _| _ = &first)
    })?;
    assert_eq!(std::sync::Arc::strong_count(&token), 1);
    Ok(())
}

#[test]
fn a_checkpoint_in_the_middle_of_a_sweep_keeps_the_updates_of_the_dead() -> Result<()> {
    for steps in 0.. {
        let is_complete = Realm::new().enter(|| {
            for _ in 0..300 {
                Scheduler::schedule_update(new_object::<Probe>(None, Name::NONE, None)?, 0)?;
            }
            let is_complete = (0..steps).any(|_| collect_step(std::time::Duration::ZERO).unwrap().is_some());
            let checkpoint = uobject::Checkpoint::take()?;
            for _ in 0..2 {
                collect_garbage()?;
                assert_eq!(objects::<Probe>().count(), 0);
                checkpoint.restore()?;
            }
            Director::step(0.0).map(|_| is_complete)
        })?;
        if is_complete {
            break;
        }
    }
    Ok(())
}
