//! Remote calls, and what the server does about bad ones.

use std::panic::{AssertUnwindSafe, catch_unwind};

use uobject::prelude::*;
use uobject_net::{
    Client, ClientId, Conditions, Error, Options, ServerEvent, View, call_remote, caller, is_client, set_owner,
};

use crate::raw::{Raw, hello};
use crate::rig::*;

#[ustruct]
#[derive(Clone)]
struct Aim {
    #[uproperty(meta(range = -0.1..=0.1))]
    pitch: f32,
    yaw: f32,
}

#[uclass]
struct Pawn {
    log: Vec<String>,
}

/// By name, their numbers are: aim 0, attack 1, boom 2, equip 3, fail 4, ping 5, say 6, spark 7, whisper 8.
#[ufunctions]
impl Pawn {
    #[ufunction(remote(server), meta(volume = 1..=10))]
    fn say(this: Obj<Self>, text: &str, volume: u8) -> uobject::Result<()> {
        this.borrow_mut().log.push(format!("{}: {text} {volume}", caller().unwrap()));
        Ok(call_remote(this, "whisper", (text,))?)
    }

    #[ufunction(remote(server))]
    fn aim(&mut self, aim: Aim) {
        self.log.push(format!("aim {} {}", aim.pitch, aim.yaw));
    }

    #[ufunction(remote(server))]
    fn attack(&mut self, target: Obj<Actor>) {
        self.log.push(format!("attack {}", target.name()));
    }

    #[ufunction(remote(server))]
    fn equip(&mut self, _item: Name) {}

    #[ufunction(remote(server))]
    fn fail(&self) -> uobject::Result<()> {
        Err(uobject::Error::other("no ammunition"))
    }

    #[ufunction(remote(server, unreliable))]
    fn ping(&mut self, number: u32) {
        self.log.push(number.to_string());
    }

    #[ufunction(remote(owner))]
    fn whisper(&mut self, text: &str) {
        self.log.push(format!("whisper {text}"));
    }

    #[ufunction(remote(all))]
    fn boom(this: Obj<Self>, victim: Obj<Actor>) {
        let mut victim = victim.borrow_mut();
        victim.secret = format!("{} at {}", this.name(), victim.health);
    }

    #[ufunction(remote(all, unreliable))]
    fn spark(&mut self, number: u32) {
        self.log.push(number.to_string());
    }
}

fn pawn_of(client: u64) -> Obj<Pawn> {
    let pawn = spawn::<Pawn>(&format!("Pawn{client}"));
    set_owner(pawn, ClientId(client)).unwrap();
    pawn
}

fn log(name: &str) -> Vec<String> {
    named::<Pawn>(name).borrow().log.clone()
}

#[uobject::test]
fn reliable_calls_run_once_and_in_order_over_a_bad_link() {
    pawn_of(0);
    let mut rig = Rig::new(Options::default());
    (0..2).for_each(|seed| _ = rig.join(bad_link(seed), View::default()));
    rig.run(100);
    for number in 0..30 {
        rig.on(0, || call_remote(named::<Pawn>("Pawn0"), "say", (number.to_string(), 3))).unwrap();
        rig.run(1);
    }
    rig.run(200);
    assert_eq!(log("Pawn0"), Vec::from_iter((0..30).map(|number| format!("client 0: {number} 3"))));
    assert_eq!(rig.on(0, || log("Pawn0")), Vec::from_iter((0..30).map(|number| format!("whisper {number}"))));
    assert!(rig.on(1, || log("Pawn0")).is_empty() && caller().is_none());
}

#[uobject::test]
fn unreliable_calls_may_be_lost_but_never_run_twice_or_late() {
    let pawn = pawn_of(0);
    let mut rig = Rig::new(Options::default());
    rig.join(bad_link(3).duplication(0.5), View::default());
    rig.run(100);
    for number in 0..100 {
        call_remote(pawn, "spark", (number,)).unwrap();
        rig.on(0, || call_remote(named::<Pawn>("Pawn0"), "ping", (number,))).unwrap();
        rig.run(1);
    }
    rig.run(20);
    for log in [log("Pawn0"), rig.on(0, || log("Pawn0"))] {
        let numbers = Vec::from_iter(log.iter().map(|line| line.parse::<u32>().unwrap()));
        assert!(numbers.is_sorted_by(|a, b| a < b) && (40..95).contains(&numbers.len()), "{numbers:?}");
    }
}

#[uobject::test]
fn a_call_sees_the_state_of_its_tick_also_if_its_object_then_ends() {
    let bomb = pawn_of(0);
    let mut rig = Rig::of(2);
    rig.server.set_view(ClientId(1), View::default().bytes_per_tick(1)).unwrap();
    (0..5).for_each(|number| _ = spawn::<Actor>(&format!("Filler{number}")));
    let victim = spawn::<Actor>("Victim");
    victim.borrow_mut().health = 4;
    call_remote(bomb, "boom", (victim,)).unwrap();
    bomb.destroy().unwrap();
    rig.run(1);
    for player in 0..2 {
        assert_eq!(rig.on(player, || named::<Actor>("Victim").borrow().secret.clone()), "Pawn0 at 4");
        assert!(rig.on(player, paths::<Pawn>).is_empty());
    }
    assert_eq!(victim.borrow().secret, "");
}

#[uobject::test]
fn a_call_on_anothers_object_or_out_of_range_is_refused_and_the_client_stays() {
    let (_, _, hidden) = (pawn_of(0), pawn_of(1), spawn::<Actor>("Hidden"));
    let mut rig = Rig::new(Options::default());
    rig.join(Conditions::default(), unhidden());
    rig.run(5);
    rig.on(0, || {
        let own = named::<Pawn>("Pawn0");
        call_remote(named::<Pawn>("Pawn1"), "say", ("stolen", 1)).unwrap();
        call_remote(own, "say", ("loud", 11)).unwrap();
        call_remote(own, "aim", (Aim { pitch: 0.2, yaw: 0.0 },)).unwrap();
        call_remote(own, "aim", (Aim { pitch: 0.0, yaw: f32::NAN },)).unwrap();
        call_remote(own, "attack", (named::<Actor>("Hidden"),)).unwrap();
        call_remote(own, "attack", (Obj::<Actor>::default(),)).unwrap();
        call_remote(own, "aim", (Aim { pitch: 0.1, yaw: 9.0 },)).unwrap();
        call_remote(own, "fail", ()).unwrap();
    });
    hidden.borrow_mut().is_hidden = true;
    (0..5).for_each(|_| rig.step());
    let text = |event: &ServerEvent| match event {
        ServerEvent::Refused(ClientId(0), Error::Refused(why)) => why.replace("/Engine/Transient.", ""),
        ServerEvent::Failed(Error::Objects(error)) if error.to_string().contains("no ammunition") => {
            "failed".to_owned()
        }
        other => panic!("{other:?}"),
    };
    let unknown = "`attack` of Pawn0: the argument `target`: it refers to an object that the client does not have";
    let expected = [
        "`say` of Pawn1: client 0 does not own it",
        "`say` of Pawn0: the argument `volume`: 11 is outside 1..=10",
        "`aim` of Pawn0: the argument `aim`: 0.2 is outside -0.1..=0.1",
        "`aim` of Pawn0: the argument `aim`: NaN is not a finite number",
        unknown,
        unknown,
        "failed",
    ];
    assert_eq!(Vec::from_iter(rig.events.iter().map(text)), expected);
    assert_eq!((log("Pawn0"), log("Pawn1")), (vec!["aim 0.1 9".to_owned()], vec![]));
    assert!(rig.players[0].client.is_connected());
}

#[uobject::test]
fn an_oversized_or_malformed_call_drops_that_client_before_any_game_code_runs() {
    // The transient package is 1, and this is 2.
    let (pawn, hero) = (pawn_of(9), spawn::<Actor>("Hero"));
    let mut rig = Rig::of(1);
    let oversized = [&[4, 2, 6, 0x80, 0x10][..], &[b'x'; 2048], &[1]].concat();
    let cases: [(&[u8], &str); 10] = [
        (&oversized, "a call has 2053 bytes, and `max_call_bytes` is 1024"),
        (&[4, 2, 6, 2, b'h'], "a count is too large"),
        (&[4, 2, 6, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 1], "a count is too large"),
        (&[4, 2, 6, 2, 0xc3, 0x28, 1], "a text is not UTF-8"),
        (&[4, 2, 6, 1, b'h'], "it ends too soon"),
        (&[4, 2, 6, 1, b'h', 1, 0], "bytes follow its end"),
        (&[4, 2, 5, 0xff, 0xff, 0xff, 0xff, 0x1f], "a value does not fit its type"),
        (&[4, 2, 8, 1, b'h'], "`whisper` is not marked `remote(server)`"),
        (&[4, 2, 99], "it calls an unknown function"),
        (&[], "it ends too soon"),
    ];
    for (number, (message, expected)) in (1..).zip(cases) {
        let mut raw = Raw::join(&mut rig, 9);
        hero.borrow_mut().health = number;
        raw.send(&mut rig, &[&[4, 2, 6, 2, b'o', b'k', 1], message, &[4, 2, 6, 2, b'n', b'o', 1]]);
        let [ServerEvent::Left(ClientId(9), why)] = &std::mem::take(&mut rig.events)[..] else { panic!("{expected}") };
        assert!(why.to_string().ends_with(expected) && raw.has_seen(expected), "{why}");
        assert_eq!(std::mem::take(&mut pawn.borrow_mut().log), ["client 9: ok 1"]);
        assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().health), number);
    }
    // An object of another class than the parameter's.
    Raw::join(&mut rig, 9).send(&mut rig, &[&[4, 2, 1, 2]]);
    assert!(matches!(&rig.events[..], [ServerEvent::Refused(ClientId(9), _)]) && pawn.borrow().log.is_empty());
}

#[uobject::test]
fn a_client_that_floods_is_dropped_and_one_at_the_limit_is_not() {
    (0..3).for_each(|client| _ = pawn_of(client));
    let mut rig = Rig::of(3);
    for tick in 0..400 {
        for (player, calls) in [(0, 4), (1, 20)] {
            rig.on(player, || {
                (0..calls).try_for_each(|_| call_remote(named::<Pawn>(&format!("Pawn{player}")), "ping", (1,)))
            })
            .unwrap();
        }
        rig.on(2, || call_remote(named::<Pawn>("Pawn2"), "equip", (format!("{tick:x>200}x"),))).unwrap();
        rig.step();
    }
    let reasons = Vec::from_iter(rig.players.iter().map(|player| player.ending.as_ref().map(Error::to_string)));
    let expected = ["the client has made more than 240 calls a second", "more than 64 KiB of different names"];
    assert!(
        reasons[0].is_none() && (0..2).all(|it| reasons[it + 1].as_ref().unwrap().ends_with(expected[it])),
        "{reasons:?}"
    );
    assert_eq!(Vec::from_iter(rig.server.clients()), [ClientId(0)]);
}

#[uobject::test]
fn a_wrong_call_fails_where_it_is_made() {
    let pawn = pawn_of(0);
    assert!(matches!(call_remote(pawn, "whisper", ("a",)), Err(Error::Misuse(_))));
    let mut rig = Rig::of(1);
    let error = call_remote(pawn, "say", ("a", 1)).unwrap_err();
    assert_eq!(error.to_string(), "Pawn has no function `say` that is marked `remote(owner)` or `remote(all)`");
    assert!(matches!(call_remote(pawn, "spark", (-1,)), Err(Error::Objects(_))));

    rig.on(0, || call_remote(named::<Pawn>("Pawn0"), "say", ("x".repeat(2000), 1))).unwrap();
    rig.on(0, || call_remote(spawn::<Pawn>("Local"), "fail", ())).unwrap();
    (0..3).for_each(|_| rig.step());
    assert!(matches!(&rig.players[0].failures[..], [Error::Limit(_), Error::Misuse(_)]) && rig.events.is_empty());
}

#[ustruct]
#[derive(Clone)]
struct Route(Vec<Route>);

#[uclass]
struct Scout {}

#[ufunctions]
impl Scout {
    #[ufunction(remote(server))]
    fn follow(&self, _route: Route) {}

    #[ufunction(remote(all, unreliable))]
    fn shout(&self, _words: &str) {}
}

#[uobject::test]
fn a_call_that_nests_too_deep_drops_its_client() {
    set_owner(spawn::<Scout>("Scout"), ClientId(9)).unwrap();
    let mut rig = Rig::of(1);
    let follow = |lists: usize| [&[4, 2, 0][..], &vec![1; lists - 1], &[0]].concat();
    let mut raw = Raw::join(&mut rig, 9);
    raw.send(&mut rig, &[&follow(32)]);
    assert!(rig.events.is_empty(), "{:?}", rig.events);
    raw.send(&mut rig, &[&follow(33)]);
    assert!(matches!(rig.events[..], [ServerEvent::Left(ClientId(9), _)]) && raw.has_seen("more than 64 deep"));
}

#[uobject::test]
fn an_unreliable_call_must_fit_in_one_packet() {
    let (scout, mut rig) = (spawn::<Scout>("Scout"), Rig::of(1));
    for length in [1090, 1100] {
        call_remote(scout, "shout", ("a".repeat(length),)).unwrap();
        rig.step();
    }
    let [ServerEvent::Failed(Error::Limit(why))] = &rig.events[..] else { panic!("{:?}", rig.events) };
    assert!(why.ends_with("and may have 1100"), "{why}");
}

#[uobject::test]
fn a_client_cannot_have_more_than_a_mebibyte_on_the_way() {
    let mut rig = Rig::of(1);
    let first_slice =
        |of: u16| [&[2, 0, 1, 0, 0][..], &(0x4000 | of).to_be_bytes(), &[0x44, 0xb0], &[0; 1200]].concat();
    for (client, slices) in [(7, 873), (8, 874), (9, 16_000)] {
        rig.server.connect(ClientId(client));
        rig.server.receive(ClientId(client), &first_slice(slices));
    }
    rig.step();
    use ServerEvent::Left;
    assert!(matches!(rig.events[..], [Left(ClientId(8), _), Left(ClientId(9), _)]), "{:?}", rig.events);
}

#[uobject::test]
fn a_call_that_would_put_more_than_a_mebibyte_on_the_way_fails_on_the_client() {
    let (_, mut options) = (pawn_of(0), Options::default());
    options.max_call_bytes = 256 << 10;
    let mut rig = Rig::new(options.clone());
    rig.join_with(Conditions::default(), View::default(), || options);
    rig.run(5);
    let say = || call_remote(named::<Pawn>("Pawn0"), "say", ("x".repeat(250_000), 1)).unwrap();
    rig.on(0, || (0..5).for_each(|_| say()));
    rig.step();
    let [Error::Limit(why)] = &rig.players[0].failures[..] else { panic!("{:?}", rig.players[0].failures) };
    assert_eq!(why, "`say` was not called: more than 1 MiB would be on the way to the server");
    assert!(rig.players[0].client.is_connected());
}

#[uobject::test]
fn a_client_for_which_more_than_64_mebibytes_wait_is_dropped_and_the_others_go_on() {
    let (pawn, hero) = (pawn_of(0), spawn::<Actor>("Hero"));
    let (mut rig, words) = (Rig::of(2), "x".repeat((8 << 20) - 1000));
    // A reliable call is sent whatever the budget, and it takes many ticks to arrive.
    for count in 1..=9 {
        assert!(rig.events.is_empty(), "call {count}: {:?}", rig.events);
        call_remote(pawn, "whisper", (&*words,)).unwrap();
        rig.step();
    }
    let [ServerEvent::Left(ClientId(0), Error::Limit(why))] = &rig.events[..] else { panic!("{:?}", rig.events) };
    assert_eq!(why, "more than 64 MiB are on the way to the client");
    hero.borrow_mut().health = 3;
    (0..3).for_each(|_| rig.step());
    assert_eq!(rig.on(1, || named::<Actor>("Hero").borrow().health), 3);
}

#[test]
fn a_client_refuses_a_packet_that_announces_more_than_64_mebibytes() {
    let outcome = |slices: u32| {
        let mut client = Realm::new().enter(|| Client::new(Options::default())).unwrap();
        client.receive(
            &[&[2, 0, 1, 0, 0][..], &(0x8000_0000 | slices).to_be_bytes(), &[0x44, 0xb0], &[0; 1200]].concat(),
        );
        client.tick(TICK).map(drop)
    };
    outcome(55_924).unwrap();
    assert!(matches!(outcome(55_925), Err(Error::Transport(_))));
    for slices in [55_926, 1 << 29] {
        assert!(matches!(outcome(slices), Err(Error::Malformed(_))), "{slices}: {:?}", outcome(slices));
    }
}

#[uobject::test]
fn a_packet_that_lies_about_its_slices_ends_only_that_connection() {
    let slice = |index, count| [&[2, 0, 1, 0, index, count, 0x44, 0xb0][..], &[0; 1200]].concat();
    let far_ahead = vec![0, 0, 1, 0, 1, 0xbf, 0xff, 0xff, 0xff, 0];
    let mut rig = Rig::of(1);
    for packets in [vec![slice(5, 2)], vec![slice(0, 2), slice(1, 60)], vec![far_ahead]] {
        rig.server.connect(ClientId(9));
        packets.iter().for_each(|packet| rig.server.receive(ClientId(9), packet));
        rig.step();
        assert!(matches!(std::mem::take(&mut rig.events)[..], [ServerEvent::Left(ClientId(9), Error::Malformed(_))]));
    }
    rig.players[0].client.receive(&slice(63, 2));
    assert!(matches!(rig.players[0].client.tick(TICK), Err(Error::Malformed(_))));
}

#[uobject::test]
fn noise_and_other_versions_end_only_that_connection() {
    let mut rig = Rig::of(1);
    let mut future = hello(Options::default());
    future[1] = 2;
    Raw::connect(&mut rig.server, 7).send(&mut rig, &[&future]);
    Raw::connect(&mut rig.server, 8).send(&mut rig, &[&[4, 2, 0]]);
    rig.server.connect(ClientId(9));
    rig.server.receive(ClientId(9), &[0xff; 40]);
    rig.step();
    use ServerEvent::Left;
    let [Left(_, Error::Mismatch(why)), Left(_, Error::Malformed(_)), Left(_, Error::Transport(_))] = &rig.events[..]
    else {
        panic!("{:?}", rig.events)
    };
    assert_eq!(why, "the protocol is 1 on the server and 2 on the client");
    assert_eq!(Vec::from_iter(rig.server.clients()), [ClientId(0)]);
}

#[uclass]
struct Duelist {
    #[uproperty(replicated)]
    wounds: u32,
    #[uproperty(replicated)]
    blows: u32,
}

#[ufunctions]
impl Duelist {
    #[ufunction(remote(server))]
    fn strike(&mut self, target: Obj<Duelist>) {
        target.borrow_mut().wounds += 1;
        self.blows += 1;
    }
}

#[uobject::test]
fn a_call_that_panics_is_reported_and_the_server_goes_on() {
    let [ann, _] = ["Ann", "Bob"].map(spawn::<Duelist>);
    set_owner(ann, ClientId(0)).unwrap();
    let mut rig = Rig::of(1);
    for target in ["Ann", "Bob"] {
        rig.on(0, || call_remote(named::<Duelist>("Ann"), "strike", (named::<Duelist>(target),))).unwrap();
    }
    (0..5).for_each(|_| rig.step());
    let [ServerEvent::Failed(error)] = &rig.events[..] else { panic!("{:?}", rig.events) };
    let error = error.to_string();
    assert!(error.starts_with("`strike` panicked when client 0 called it") && error.contains("borrowed"), "{error}");
    assert_eq!(rig.on(0, || (named::<Duelist>("Ann").borrow().blows, named::<Duelist>("Bob").borrow().wounds)), (1, 1));
    assert!(caller().is_none());
}

#[uobject::test]
fn only_the_realm_of_a_client_is_a_client() {
    assert!(!is_client());
    let rig = Rig::of(1);
    assert!(!is_client() && rig.on(0, is_client));
}

/// The first job panics, which leaves the second to the end of some later borrow.
fn leave_a_job_that_panics(borrowed: Obj<Object>) {
    let _guard = borrowed.borrow();
    (0..2).for_each(|_| defer(|| panic!("a job has failed")));
}

#[uobject::test]
fn a_job_that_is_overdue_and_panics_costs_no_change() {
    let (actors, mut rig) = (["Ann", "Bob"].map(spawn::<Actor>), Rig::of(1));
    actors.iter().for_each(|actor| actor.borrow_mut().health = 5);
    assert!(catch_unwind(|| leave_a_job_that_panics(actors[0].erase())).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| rig.step())).is_err());
    rig.run(1);
    assert_eq!(rig.on(0, || ["Ann", "Bob"].map(|name| named::<Actor>(name).borrow().health)), [5, 5]);
}

#[uclass]
struct Saboteur {}

#[ufunctions]
impl Saboteur {
    #[ufunction(remote(server))]
    fn sabotage(&self) {
        objects::<Actor>().for_each(|actor| actor.borrow_mut().health = 5);
        leave_a_job_that_panics(named("Ann"));
    }
}

#[uobject::test]
fn a_job_that_a_call_leaves_behind_and_that_panics_costs_no_change() {
    set_owner(spawn::<Saboteur>("Eve"), ClientId(0)).unwrap();
    let (_actors, mut rig) = (["Ann", "Bob"].map(spawn::<Actor>), Rig::of(1));
    rig.on(0, || call_remote(named::<Saboteur>("Eve"), "sabotage", ())).unwrap();
    (0..5).for_each(|_| rig.step());
    assert!(matches!(rig.events[..], [ServerEvent::Failed(_)]), "{:?}", rig.events);
    assert_eq!(rig.on(0, || ["Ann", "Bob"].map(|name| named::<Actor>(name).borrow().health)), [5, 5]);
}
