//! When requests run, and pausing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;
use uobject::Result;
use uobject::frame::{Director, FrameEvent};
use uobject::prelude::*;

use crate::support::{Address, Gear, HERO, during, level, options};

fn frame() {
    Director::step(0.01).unwrap();
}

#[uobject::test]
fn the_page_pauses_and_steps_a_program_that_resumes_itself() -> Result<()> {
    let (inspector, updates) = (options().serve()?, Arc::new(AtomicU32::new(0)));
    let (address, counter) = (Address::of(&inspector), updates.clone());
    Director::add_observer(move |event| _ = counter.fetch_add((event == FrameEvent::BeforeUpdate).into(), Relaxed));
    let updates_in_five_frames = || {
        for _ in 0..5 {
            Director::resume();
            frame();
        }
        updates.swap(0, Relaxed)
    };
    during(frame, || address.ask("pause", json!({})));
    updates.store(0, Relaxed);
    assert_eq!((updates_in_five_frames(), Director::is_paused()), (0, false));
    during(frame, || address.ask("step", json!({"frames": 3})));
    assert_eq!([updates_in_five_frames(), updates_in_five_frames()], [3, 0]);

    inspector.stop();
    frame();
    updates.store(0, Relaxed);
    assert_eq!(updates_in_five_frames(), 5);
    Ok(())
}

#[uobject::test]
fn a_loop_of_ones_own_polls_and_shares_the_history() -> Result<()> {
    let (inspector, (_, hero)) = (options().serve()?, level());
    let address = Address::of(&inspector);
    inspector.with_history(|history| history.transact("Mine", || hero.set("seed", 7_u64)))??;
    assert!(inspector.with_history(|_| inspector.with_history(|_| ()))?.is_err());
    assert!(inspector.poll());
    during(|| _ = inspector.poll(), || ["undo", "pause"].map(|method| address.ask(method, json!({}))));
    assert_eq!((hero.borrow().seed, inspector.poll()), (0, false));
    Ok(())
}

#[uobject::test]
fn long_work_is_spread_over_frames_and_holds_up_no_other_request() -> Result<()> {
    let (inspector, (level, _)) = (options().budget(Duration::ZERO).serve()?, level());
    (0..20_000).try_for_each(|_| new_object::<Gear>(level, Name::NONE, None).map(drop))?;
    let (address, frames) = (Address::of(&inspector), AtomicU32::new(0));
    let frames_for = |method, params| {
        let count = || _ = (inspector.poll(), frames.fetch_add(1, Relaxed));
        (during(count, || address.ask(method, params)), frames.swap(0, Relaxed))
    };
    // With no budget, a frame does one piece of work: 256 names, 64 objects of a list, or 16 of a census.
    assert!(frames_for("object", json!({"object": "/Game/Level.Gear_5"})).1 >= 20_000 / 256 - 1);
    assert!(frames_for("classes", json!({"measure": true})).1 >= 20_000 / 16);
    let (listing, spent) = frames_for("list", json!({"outer": "/Game/Level", "limit": 0}));
    assert!(listing["total"] == 20_001 && spent >= 20_000 / 64);

    let search = address.open(&address.post(&crate::support::request("list", json!({"state": "overridden"}))));
    search.set_nonblocking(true)?;
    assert_eq!(frames_for("get", json!({"object": HERO, "property": "seed"})).0, "0");
    assert!(search.peek(&mut [0]).is_err(), "the search should still be running");
    Ok(())
}

#[uobject::test]
fn it_outlasts_its_handle_a_restart_and_a_checkpoint_and_reports_pauses() -> Result<()> {
    level();
    let checkpoint = uobject::Checkpoint::take()?;
    let address = Address::of(&options().serve()?);
    checkpoint.restore()?;
    Director::restart();
    collect_garbage()?;
    collect_garbage()?;
    let status = during(frame, || address.ask("status", json!({"pauses_after": 1})));
    assert!(status["pauses"][0][0] == 2 && status["pauses"][0][1].as_f64() > Some(0.0), "{status}");
    Ok(())
}

#[test]
fn it_serves_its_own_realm_and_ends_with_it() -> Result<()> {
    let inspector = Realm::new().enter(|| (level(), options().serve()).1)?;
    let address = Address::of(&inspector);
    let destroy = || address.ask("destroy", json!({"object": HERO}));
    during(|| _ = inspector.poll(), destroy);
    drop(inspector);
    std::net::TcpListener::bind(&address.host).map(drop).map_err(Into::into)
}
