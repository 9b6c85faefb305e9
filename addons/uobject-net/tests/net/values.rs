//! Types, conditions, precision, hooks and statistics.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use uobject::prelude::*;
use uobject::{Change, ChangeCause};
use uobject_net::{ClientId, Error, ServerEvent, set_owner};

use crate::rig::*;

#[uenum]
#[derive(Clone, Default)]
enum Order {
    #[default]
    Wait,
    Go(f64, f64),
    Then {
        first: Box<Order>,
        times: u16,
    },
}

#[ustruct]
#[derive(Clone)]
struct Everything {
    small: (bool, i8, u8, i16, char, ()),
    large: (i64, u64, i128, u128, Duration),
    floats: [f32; 4],
    texts: (String, Name, PathBuf, SubclassOf<Actor>, Soft<Actor>, Ipv4Addr),
    orders: VecDeque<Order>,
    maybe: Option<Option<u8>>,
    set: HashSet<String>,
    sorted: BTreeSet<(u8, i8)>,
    map: HashMap<String, Vec<u32>>,
    wide: [u8; 100],
    units: Vec<()>,
    #[uproperty(skip)]
    local: u32,
}

#[uclass]
struct Sample {
    #[uproperty(replicated)]
    all: Everything,
    #[uproperty(replicated, serde)]
    foreign: Vec<(u8, String)>,
    #[uproperty(replicated(precision = 0.01))]
    rounded: Vec<f32>,
}

#[uobject::test]
fn every_kind_of_value_arrives_whole_and_as_a_change() -> uobject::Result<()> {
    let sample = spawn::<Sample>("Sample");
    let mut rig = Rig::of(1);
    rig.on(0, || named::<Sample>("Sample").borrow_mut().all.local = 7);
    let steps: [fn(&mut Everything); 3] = [
        |all| {
            all.small = (true, i8::MIN, u8::MAX, -300, '🦀', ());
            all.large = (i64::MIN, u64::MAX, i128::MIN, u128::MAX, Duration::MAX);
            all.floats = [f32::NAN, f32::NEG_INFINITY, -0.0, 1e-40];
            all.texts.0 = "zażółć\n".into();
            all.set_text_members();
            all.orders = [Order::Wait, Order::Then { first: Box::new(Order::Go(1.0, 2.0)), times: 3 }].into();
            (all.maybe, all.units) = (Some(None), vec![(); 3]);
            all.set = ["a", "b", "c"].map(String::from).into();
            all.sorted = [(1, -1), (1, 1)].into();
            all.map = [("a".into(), vec![1, 2, 3]), ("b".into(), vec![])].into();
            (all.wide[0], all.wide[99]) = (1, 2);
        },
        |all| {
            (all.large.2, all.texts.1, all.maybe, all.wide[64]) = (-1, Name::NONE, Some(Some(0)), 3);
            all.orders[1] = Order::Then { first: Box::new(Order::Go(1.0, 5.0)), times: 3 };
            all.orders.push_front(Order::Go(0.0, 0.0));
            all.set.remove("b");
            all.map.get_mut("a").unwrap().remove(1);
            all.map.insert("0".into(), vec![9]);
        },
        |all| (all.orders, all.maybe, all.map, all.set, all.texts.3) = Default::default(),
    ];
    for (number, step) in steps.into_iter().enumerate() {
        step(&mut sample.borrow_mut().all);
        sample.borrow_mut().foreign.push((number as u8, "x".into()));
        rig.join(Default::default(), Default::default());
        rig.run(5);
        let expected = sample.get_text("")?;
        (0..rig.players.len())
            .for_each(|it| assert_eq!(rig.on(it, || named::<Sample>("Sample").get_text("").unwrap()), expected));
    }
    assert_eq!(rig.on(0, || named::<Sample>("Sample").borrow().all.local), 7);
    Ok(())
}

impl Everything {
    fn set_text_members(&mut self) {
        let texts: &mut dyn uobject::reflect::Value = &mut self.texts;
        for (member, text) in (1..).zip(["Lamp_3", "a/b.txt", "Actor", "/Game/Far.Away", "127.0.0.1"]) {
            texts.child_mut(member).unwrap().set_text(text).unwrap();
        }
    }
}

#[uobject::test]
fn one_entry_of_a_large_map_travels_alone() {
    let sample = spawn::<Sample>("Sample");
    sample.borrow_mut().all.map = (0..1000).map(|number| (format!("key {number}"), vec![number; 5])).collect();
    let mut rig = Rig::of(1);
    sample.borrow_mut().all.map.get_mut("key 500").unwrap()[2] = 1;
    assert!(rig.bytes_in(3) <= 18);
    assert_eq!(rig.on(0, || named::<Sample>("Sample").borrow().all.map["key 500"].clone()), [500, 500, 1, 500, 500]);
}

#[uobject::test]
fn floats_are_rounded_to_their_precision() {
    let sample = spawn::<Sample>("Sample");
    sample.borrow_mut().rounded = vec![0.304, -12.346, 1e30, f32::INFINITY, -0.001];
    let mut rig = Rig::of(1);
    assert_eq!(
        rig.on(0, || named::<Sample>("Sample").borrow().rounded.clone()),
        [0.3, -12.35, 1e30, f32::INFINITY, 0.0]
    );
    sample.borrow_mut().rounded[0] = 0.296;
    assert_eq!(rig.bytes_in(1), 0);
    let before = rig.server.statistics().of_member(Sample::static_class(), "rounded");
    sample.borrow_mut().rounded[0] = 0.31;
    rig.run(1);
    // Five bytes say where in the list.
    assert_eq!(rig.server.statistics().of_member(Sample::static_class(), "rounded") - before, 5 + 1);
}

#[uobject::test]
fn a_value_that_nests_too_deep_is_reported_and_stops_nothing_else() {
    let sample = spawn::<Sample>("Sample");
    let mut rig = Rig::of(1);
    let deep = (0..100).fold(Order::Wait, |first, _| Order::Then { first: Box::new(first), times: 0 });
    sample.borrow_mut().all.orders.push_back(deep);
    sample.borrow_mut().rounded.push(1.0);
    rig.step();
    let [ServerEvent::Failed(Error::Limit(text))] = &rig.events[..] else { panic!("{:?}", rig.events) };
    assert_eq!(text, "/Engine/Transient.Sample.all was not sent: a value nests more than 64 deep");
    assert_eq!(rig.on(0, || named::<Sample>("Sample").borrow().rounded.clone()), [1.0]);
}

#[uclass]
struct Hand {
    #[uproperty(replicated(owner_only))]
    cards: Vec<u8>,
    #[uproperty(replicated(skip_owner))]
    tell: u8,
    #[uproperty(replicated(initial_only))]
    seat: u8,
    #[uproperty(replicated)]
    chips: u8,
}

#[uobject::test]
fn conditions_decide_who_gets_a_property() {
    let hand = spawn::<Hand>("Hand");
    let write =
        |cards: &[u8], rest| *hand.borrow_mut() = Hand { cards: cards.into(), tell: rest, seat: rest, chips: rest };
    let seen = |rig: &Rig, player| {
        let read = |hand: &Hand| (hand.cards.clone(), hand.tell, hand.seat, hand.chips);
        rig.on(player, || read(&named::<Hand>("Hand").borrow()))
    };
    write(&[1, 2], 1);
    set_owner(hand, ClientId(0)).unwrap();
    let mut rig = Rig::of(2);
    assert_eq!([seen(&rig, 0), seen(&rig, 1)], [(vec![1, 2], 0, 1, 1), (vec![], 1, 1, 1)]);

    write(&[1, 2, 3], 2);
    rig.run(1);
    assert_eq!([seen(&rig, 0), seen(&rig, 1)], [(vec![1, 2, 3], 0, 1, 2), (vec![], 2, 1, 2)]);

    write(&[2, 3], 3);
    set_owner(hand, ClientId(1)).unwrap();
    rig.join(Default::default(), Default::default());
    rig.run(5);
    assert_eq!(
        [0, 1, 2].map(|it| seen(&rig, it)),
        [(vec![1, 2, 3], 3, 1, 3), (vec![2, 3], 2, 1, 3), (vec![], 3, 3, 3)]
    );
    assert_eq!(
        [0, 1, 2].map(|it| rig.on(it, || rig.players[it].client.owns(named::<Hand>("Hand")))),
        [false, true, false]
    );
}

#[uclass(hooks)]
struct Gauge {
    #[uproperty(replicated(notify = "level_changed"))]
    level: u32,
    #[uproperty(replicated)]
    twin: Option<Obj<Gauge>>,
    log: Vec<(u32, u32, u32)>,
    changes: Vec<String>,
}

#[ufunctions]
impl Gauge {
    #[ufunction]
    fn level_changed(&mut self, old: u32) {
        self.log.push((old, self.level, self.twin.map_or(0, |twin| twin.borrow().level)));
    }
}

impl Hooks for Gauge {
    fn post_change(this: Obj<Self>, change: &Change) {
        assert_eq!(change.cause, ChangeCause::Network);
        this.borrow_mut().changes.push(change.property.name().to_owned());
    }
}

#[uobject::test]
fn a_hook_gets_the_old_value_once_the_whole_update_is_there() {
    let [left, right] = ["Left", "Right"].map(spawn::<Gauge>);
    (left.borrow_mut().twin, right.borrow_mut().twin) = (Some(right), Some(left));
    (left.borrow_mut().level, right.borrow_mut().level) = (1, 0);
    let mut rig = Rig::of(1);
    rig.on(0, || named::<Gauge>("Left").borrow_mut().changes.clear());
    (left.borrow_mut().level, right.borrow_mut().level) = (5, 6);
    rig.run(1);
    left.borrow_mut().level = 5;
    rig.run(1);
    rig.on(0, || {
        assert_eq!(named::<Gauge>("Left").borrow().log, [(0, 1, 0), (1, 5, 6)]);
        assert_eq!(named::<Gauge>("Right").borrow().log, [(0, 6, 5)]);
        assert_eq!(named::<Gauge>("Left").borrow().changes, ["level"]);
    });
    assert!(left.borrow().log.is_empty());
}

#[uobject::test]
fn a_list_that_the_client_has_changed_is_put_right_by_the_next_change() {
    let hero = spawn::<Actor>("Hero");
    hero.set_text("items", "(a, b, c)").unwrap();
    let mut rig = Rig::of(1);
    rig.on(0, || named::<Actor>("Hero").borrow_mut().items.clear());
    hero.borrow_mut().items.remove(1);
    rig.run(1);
    assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().items.clone()), ["a", "c"]);
}

#[uobject::test]
fn statistics_give_bytes_by_class_and_property() {
    let engine = spawn::<Engine>("Engine");
    let mut rig = Rig::of(3);
    let (class, before) = (Engine::static_class(), rig.server.statistics());
    engine.borrow_mut().power = 300;
    rig.run(1);
    let after = rig.server.statistics();
    assert_eq!(after.of_member(class, "power") - before.of_member(class, "power"), 3 * 2);
    assert_eq!(after.of_class(class) - before.of_class(class), 3 * 4);
    assert!(after.to_string().contains("         9  /Script/net.Engine.power\n"), "{after}");
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Omen(u8);

impl serde::Serialize for Omen {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        assert!(self.0 != 13, "bad luck");
        serializer.serialize_u8(self.0)
    }
}

impl<'de> serde::Deserialize<'de> for Omen {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Omen, D::Error> {
        u8::deserialize(deserializer).map(Omen)
    }
}

#[uclass]
struct Seer {
    #[uproperty(replicated, serde)]
    omen: Omen,
}

#[uobject::test]
fn a_value_whose_serializer_panics_costs_no_other_change() {
    let (seer, hero, mut rig) = (spawn::<Seer>("Seer"), spawn::<Actor>("Hero"), Rig::of(1));
    seer.borrow_mut().omen = Omen(13);
    hero.borrow_mut().health = 5;
    rig.step();
    let [ServerEvent::Failed(error)] = &rig.events[..] else { panic!("{:?}", rig.events) };
    assert!(error.to_string().contains("Seer.omen was not sent: reading it panicked: bad luck"), "{error}");
    assert_eq!(rig.on(0, || named::<Actor>("Hero").borrow().health), 5);
}
