//! Situations that have hurt the users of other systems. Those about calls and handshakes are with their topics.

use uobject::prelude::*;
use uobject_net::{Conditions, Options, View};

use crate::raw::Raw;
use crate::rig::*;

#[uobject::test]
fn one_member_travels_alone_under_loss_and_then_only_keep_alives_do() {
    let hero = spawn::<Actor>("Hero");
    hero.borrow_mut().stats.title = "a long title ".repeat(100);
    let mut rig = Rig::new(Options::default());
    (0..8).for_each(|seed| _ = rig.join(Conditions::default().seed(seed).loss(0.2), View::default()));
    rig.run(150);

    hero.borrow_mut().stats.resist[1] = 0.5;
    let (before, stats) = (rig.players[0].link.to_client(), hero.borrow().stats.clone());
    // An id, three masks and a float for each.
    assert_eq!(rig.bytes_in(100), 8 * 8);
    assert!(rig.players[0].link.to_client().bytes - before.bytes < 400);
    (0..8).for_each(|player| assert_eq!(rig.on(player, || named::<Actor>("Hero").borrow().stats.clone()), stats));

    let traffic = |rig: &Rig| [rig.players[0].link.to_client(), rig.players[0].link.to_server()];
    let before = traffic(&rig);
    assert_eq!(rig.bytes_in(1000), 0);
    for (before, after) in before.into_iter().zip(traffic(&rig)) {
        let (packets, bytes) = (after.packets - before.packets, after.bytes - before.bytes);
        assert!((60..=200).contains(&packets) && bytes < 20 * packets, "{packets} packets and {bytes} bytes in 20 s");
    }
}

#[uobject::test]
fn a_change_to_a_long_list_costs_what_the_change_does() {
    let hero = spawn::<Actor>("Hero");
    hero.borrow_mut().items = (0..10_000).map(|number| format!("item {number}")).collect();
    let mut rig = Rig::of(1);
    rig.run(20);
    type Edit = fn(&mut Vec<String>);
    let edits: [(Edit, u64); 5] = [
        (|items| items.push("new".into()), 13),
        (|items| drop(items.remove(5000)), 9),
        (|items| items[77].push('!'), 17),
        (
            |items| {
                drop((items.remove(10), items.remove(7000), items.insert(3000, "x".into()), items.push("y".into())))
            },
            28,
        ),
        (|items| items.rotate_left(1), 21),
    ];
    for (edit, most) in edits {
        edit(&mut hero.borrow_mut().items);
        let bytes = rig.bytes_in(1);
        assert!(bytes <= most, "{bytes} > {most}");
        assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().items.clone()), hero.borrow().items);
    }
}

#[uobject::test]
fn changes_to_a_list_that_the_budget_holds_back_still_cost_little() {
    let hero = spawn::<Actor>("Hero");
    hero.borrow_mut().items = (0..1000).map(|number| format!("item {number}")).collect();
    let mut rig = Rig::of(1);
    rig.server.set_view(rig.players[0].id, View::default().bytes_per_tick(1)).unwrap();
    let mut bytes = 0;
    for _ in 0..20 {
        hero.borrow_mut().items.remove(500);
        bytes += rig.bytes_in(1);
    }
    assert!(bytes + rig.bytes_in(30) < 50);
    assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().items.len()), 980);
}

fn refer_in_every_way(holder: Obj<Actor>, target: Obj<Actor>) {
    let mut holder = holder.borrow_mut();
    (holder.target, holder.friends, holder.home) = (Some(target), vec![target], target.into());
    holder.grudges.insert(1, target.downgrade());
}

#[track_caller]
fn assert_refers(rig: &Rig, target: Option<&str>) {
    rig.on(0, || {
        let (hero, target) = (named::<Actor>("Hero").borrow(), target.map(named::<Actor>));
        assert_eq!(hero.target, target);
        assert_eq!(hero.friends, [target.unwrap_or_default()]);
        assert_eq!(hero.grudges[&1].upgrade(), target);
        assert_eq!(hero.home.path(), target.map(|it| it.path()).unwrap_or_default());
    });
}

#[uobject::test]
fn a_reference_that_comes_before_its_target_connects_later() {
    let (hero, boss) = (spawn::<Actor>("Hero"), spawn::<Actor>("Boss"));
    refer_in_every_way(hero, boss);
    let mut rig = Rig::new(Options::default());
    let hero_first = View::default().priority(move |object| if object == hero.erase() { 100.0 } else { 1.0 });
    rig.join(Conditions::default(), hero_first.bytes_per_tick(10));
    rig.run(4);
    assert_eq!(rig.on(0, paths::<Actor>), ["Hero"]);
    assert_refers(&rig, None);
    rig.run(30);
    assert_refers(&rig, Some("Boss"));
}

#[uobject::test]
fn a_hidden_target_reads_as_none_and_reveals_nothing() {
    let (hero, spy) = (spawn::<Actor>("Hero"), spawn::<Actor>("Moriarty"));
    refer_in_every_way(hero, spy);
    hero.borrow_mut().secret = "not marked".into();
    spy.set("is_hidden", true).and(spy.set("stats.title", "mastermind")).unwrap();
    let mut rig = Rig::new(Options::default());
    rig.join(Conditions::default(), unhidden());
    let mut eavesdropper = Raw::connect(&mut rig.server, 9);
    rig.server.set_view(eavesdropper.id, unhidden()).unwrap();
    eavesdropper.send(&mut rig, &[&crate::raw::hello(Options::default())]);
    rig.run(5);
    assert_refers(&rig, None);
    assert!(eavesdropper.has_seen("Hero"));
    assert!(!["Moriarty", "mastermind", "not marked"].iter().any(|text| eavesdropper.has_seen(text)));

    spy.borrow_mut().is_hidden = false;
    eavesdropper.send(&mut rig, &[]);
    assert_refers(&rig, Some("Moriarty"));
    assert!(eavesdropper.has_seen("mastermind"));
    spy.borrow_mut().is_hidden = true;
    rig.run(1);
    assert_refers(&rig, None);
}

#[uobject::test]
fn a_client_that_looks_again_or_joins_late_sees_the_present() {
    let hero = spawn::<Actor>("Hero");
    hero.borrow_mut().items = vec!["a".into(), "b".into()];
    let mut rig = Rig::new(Options::default());
    rig.join(bad_link(1), unhidden());
    rig.run(100);
    hero.borrow_mut().is_hidden = true;
    rig.run(100);
    assert!(rig.on(0, paths::<Actor>).is_empty());

    hero.set_text("items", "(b, c)").and(hero.set("health", 7)).and(hero.rename(None, "King")).unwrap();
    rig.run(10);
    hero.borrow_mut().is_hidden = false;
    rig.join(bad_link(2), unhidden());
    rig.run(150);
    for player in 0..2 {
        assert_eq!(rig.on(player, paths::<Actor>), ["King"]);
        let king =
            rig.on(player, || (named::<Actor>("King").borrow().health, named::<Actor>("King").borrow().items.clone()));
        assert_eq!(king, (7, vec!["b".to_owned(), "c".to_owned()]));
    }
}

#[uobject::test]
fn an_object_that_comes_and_goes_between_two_ticks_leaves_no_ghost() {
    let mut rig = Rig::of(1);
    spawn::<Actor>("Spark").destroy().unwrap();
    assert_eq!(rig.bytes_in(2), 0);
    assert!(rig.on(0, paths::<Actor>).is_empty());
}

#[uobject::test]
fn a_name_that_is_used_again_is_another_object() {
    let (hero, first) = (spawn::<Actor>("Hero"), spawn::<Actor>("Slime"));
    hero.borrow_mut().target = Some(first);
    let mut rig = Rig::of(1);
    let replica = rig.on(0, || named::<Actor>("Slime"));

    first.borrow_mut().health = 1;
    first.destroy().unwrap();
    spawn::<Actor>("Slime").set("health", 2).and(named::<Actor>("Slime").destroy()).unwrap();
    spawn::<Actor>("Slime").borrow_mut().health = 3;
    rig.run(1);
    rig.on(0, || {
        assert_eq!(paths::<Actor>(), ["Hero", "Slime"]);
        assert!(!replica.is_alive());
        assert_eq!((named::<Actor>("Slime").borrow().health, named::<Actor>("Hero").borrow().target), (3, None));
    });
}
