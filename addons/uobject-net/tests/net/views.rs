//! Filters, distance, budgets and priorities.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use uobject::prelude::*;
use uobject_net::{ClientId, Conditions, Error, Options, ServerEvent, View, set_owner};

use crate::rig::*;

fn at(name: &str, position: [f32; 2]) -> Obj<Actor> {
    let actor = spawn::<Actor>(name);
    actor.borrow_mut().position = position;
    actor
}

#[uobject::test]
fn distance_follows_the_center_and_the_objects() {
    let (hero, walker) = (at("Hero", [0.0, 0.0]), at("Walker", [500.0, 0.0]));
    at("Near", [-60.0, 60.0]);
    set_owner(at("Pet", [9000.0, 0.0]), ClientId(0)).unwrap();
    new_object::<Engine>(walker, "Heart", None).unwrap();
    // More occupied cells than a view has.
    (0..400).for_each(|number| _ = at(&format!("Far{number}"), [number as f32 * 32.0, 5000.0]));
    let mut rig = Rig::new(Options::default());
    rig.join(Conditions::default(), View::default().around(hero, 64.0));
    rig.run(5);
    assert_eq!(
        (rig.on(0, paths::<Actor>), rig.on(0, paths::<Engine>).len()),
        (vec!["Hero".into(), "Near".into(), "Pet".into()], 0)
    );

    walker.borrow_mut().position[0] = 64.0;
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Engine>), ["Walker:Heart"]);
    hero.borrow_mut().position[0] = 128.0;
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Actor>), ["Hero", "Pet", "Walker"]);
    hero.borrow_mut().position = [f32::MAX, f32::NAN];
    rig.run(1);
    assert_eq!(rig.on(0, paths::<Actor>), ["Hero", "Pet"]);
    assert!(matches!(
        rig.server.set_view(ClientId(0), View::default().around(spawn::<Crate>("C"), 1.0)),
        Err(Error::Misuse(_))
    ));
}

#[uobject::test]
fn a_filter_is_asked_only_about_what_has_changed_until_it_is_refreshed() {
    let actors = Vec::from_iter((0..100).map(|number| spawn::<Actor>(&format!("A{number}"))));
    let (is_day, asked) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicUsize::new(0)));
    let (light, count) = (is_day.clone(), asked.clone());
    let mut rig = Rig::new(Options::default());
    rig.join(
        Conditions::default(),
        View::default().filter(move |_| (count.fetch_add(1, Relaxed), light.load(Relaxed)).1),
    );
    rig.run(5);
    asked.store(0, Relaxed);
    is_day.store(false, Relaxed);
    actors[0].borrow_mut().health = 1;
    rig.run(10);
    assert_eq!((asked.load(Relaxed), rig.on(0, paths::<Actor>).len()), (1, 99));
    rig.server.refresh_view(ClientId(0)).unwrap();
    rig.run(1);
    assert!(rig.on(0, paths::<Actor>).is_empty());
}

#[uobject::test]
fn a_small_budget_is_kept_and_shared_by_priority_and_none_starves() {
    let actors = Vec::from_iter((0..20).map(|number| spawn::<Actor>(&format!("A{number}"))));
    let mut rig = Rig::of(1);
    let (urgent, dull) = (actors[0].erase(), actors[1].erase());
    let priority = move |object| [(urgent, 5.0), (dull, 0.1)].iter().find(|it| it.0 == object).map_or(1.0, |it| it.1);
    rig.server.set_view(ClientId(0), View::default().priority(priority).bytes_per_tick(12)).unwrap();
    let (mut bytes, mut updates, mut last) = (0, [0; 3], [0; 3]);
    for tick in 1..=400 {
        actors.iter().for_each(|actor| actor.borrow_mut().health = tick);
        bytes += rig.bytes_in(1);
        let seen = rig.on(0, || ["A0", "A1", "A2"].map(|name| named::<Actor>(name).borrow().health));
        (0..3).for_each(|it| updates[it] += usize::from(seen[it] != last[it]));
        last = seen;
    }
    assert!((400 * 8..=400 * 12).contains(&bytes), "{bytes}");
    let [urgent, dull, usual] = updates;
    assert!(urgent > 3 * usual && usual > 5 * dull && dull >= 2, "{updates:?}");
    rig.run(30);
    assert!(rig.on(0, || objects::<Actor>().all(|actor| actor.borrow().health == 400)));
}

#[uobject::test]
fn a_client_that_stalls_gets_the_present_and_not_all_that_it_missed() {
    let hero = spawn::<Actor>("Hero");
    let mut rig = Rig::of(1);
    rig.server.set_view(ClientId(0), View::default().bytes_per_tick(2000)).unwrap();
    rig.players[0].link.set_conditions(Conditions::default().loss(1.0));
    let mut bytes = 0;
    for tick in 0..300 {
        hero.borrow_mut().stats.title = format!("{tick:1000}");
        bytes += rig.bytes_in(1);
    }
    assert!(bytes < 70_000, "{bytes}");
    rig.players[0].link.set_conditions(Conditions::default());
    rig.run(20);
    assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().stats.title.trim().to_owned()), "299");
}

#[uobject::test]
fn silence_and_goodbyes_end_a_connection_on_both_sides() {
    let mut rig = Rig::of(4);
    rig.players[0].link.set_conditions(Conditions::default().loss(1.0));
    rig.players[1].client.disconnect("quit\x1b[2J");
    rig.server.disconnect(ClientId(2), "kicked");
    (0..700).for_each(|_| rig.step());
    let left = |event: &ServerEvent| {
        if let ServerEvent::Left(id, why) = event { format!("{id}: {why}") } else { String::new() }
    };
    let expected = [
        "client 2: the connection was closed: kicked",
        "client 1: the connection was closed: quit\u{fffd}[2J",
        "client 0: the other side has stopped answering",
    ];
    assert_eq!(Vec::from_iter(rig.events.iter().map(left)), expected);
    assert!(matches!(rig.players[0].ending, Some(Error::TimedOut)));
    assert!(matches!(&rig.players[2].ending, Some(Error::Closed(why)) if why == "kicked"));
    assert_eq!(rig.server.connections(), [ClientId(3)]);
}

#[uobject::test]
fn a_filter_that_panics_costs_only_that_object() {
    let mut rig = Rig::new(Options::default());
    let refuses_loudly = |object: Obj<Object>| object.path().ends_with("Bad").then(|| panic!("too bad")).is_none();
    rig.join(Conditions::default(), View::default().filter(refuses_loudly));
    rig.run(5);
    ["Before", "Bad", "Later"].into_iter().for_each(|name| _ = spawn::<Actor>(name));
    (0..3).for_each(|_| rig.step());
    assert_eq!(rig.on(0, paths::<Actor>), ["Before", "Later"]);
    let [ServerEvent::Failed(error), ..] = &rig.events[..] else { panic!("{:?}", rig.events) };
    assert_eq!(error.to_string(), "a view panicked when it was asked about /Engine/Transient.Bad: too bad");
}
