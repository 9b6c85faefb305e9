//! The less common types of `std` and `indexmap`, through text, serde, files, undo and templates.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::{NonZeroI128, NonZeroU8, Wrapping};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use indexmap::{IndexMap, IndexSet};
use uobject::ErrorKind::{self, *};
use uobject::prelude::*;
use uobject::reflect::Value;

use crate::support::*;

/// Its parameter is a class, which no field could hold.
#[ustruct]
struct Id<T>(u32, PhantomData<T>);

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        Id(self.0, PhantomData)
    }
}

#[uclass(path = "/Script/Game.Server")]
struct Server {
    #[uproperty(default = "lobby")]
    shared: Arc<str>,
    boxed: Box<str>,
    label: Cow<'static, str>,
    #[uproperty(config)]
    words: Box<[String]>,
    ports: Range<u16>,
    levels: RangeInclusive<NonZeroU8>,
    seats: NonZeroU8,
    debt: Option<NonZeroI128>,
    tick: Wrapping<i16>,
    started: SystemTime,
    #[uproperty(config)]
    host: IpAddr,
    hosts: (Ipv4Addr, Ipv6Addr),
    peers: Vec<SocketAddr>,
    sockets: (SocketAddrV4, SocketAddrV6),
    id: Id<Server>,
    scores: IndexMap<String, Vec<u8>>,
    #[uproperty(config)]
    queue: IndexSet<i32>,
    friends: Box<[RangeInclusive<Option<Obj<Server>>>]>,
}

/// Each property, and a value other than its default as that prints.
const SAMPLES: &[(&str, &str)] = &[
    ("shared", "a \"b\""),
    ("boxed", "é"),
    ("label", " c "),
    ("words", r#"("a","b","c","d")"#),
    ("ports", "(start=9,end=2)"),
    ("levels", "(start=2,end=255)"),
    ("seats", "8"),
    ("debt", "-170141183460469231731687303715884105728"),
    ("tick", "-32768"),
    ("started", r#"{"secs_since_epoch":-2,"nanos_since_epoch":500}"#),
    ("host", "::1"),
    ("hosts", r#"("10.0.0.1","fe80::1")"#),
    ("peers", r#"("10.0.0.1:80","[fe80::1%3]:443 flow 7")"#),
    ("sockets", r#"("1.2.3.4:5","[::1]:6")"#),
    ("id", "(4,())"),
    ("scores", r#"(("z", (1)),("a", ()),("m", (2,3)))"#),
    ("queue", "(3,-1,2)"),
    ("friends", "((start=/Game/Level.Main,end=None))"),
];

fn fill(server: Obj<Server>) -> uobject::Result<()> {
    SAMPLES.iter().try_for_each(|(path, text)| server.set_text(path, text))
}

fn filled() -> Obj<Server> {
    let server = make(level(), "Main", |_| {});
    fill(server).unwrap();
    server
}

#[track_caller]
fn assert_filled(server: Obj<Server>) {
    SAMPLES.iter().for_each(|(path, text)| assert_eq!(server.get_text(path).unwrap(), *text));
    let server = server.borrow();
    assert_eq!((server.words.len(), server.levels.end().get(), server.tick), (4, 255, Wrapping(i16::MIN)));
    assert_eq!(server.started, UNIX_EPOCH - Duration::new(1, 999_999_500));
    assert_eq!(server.peers[1], SocketAddrV6::new("fe80::1".parse().unwrap(), 443, 7, 3).into());
    assert_eq!(Vec::from_iter(server.scores.keys()), ["z", "a", "m"]);
}

#[uobject::test]
fn each_comes_back_from_text_serde_and_files() -> uobject::Result<()> {
    let server = filled();
    assert_filled(server);
    after_trip(level(), |_| assert_filled(at("/Game/Level.Main")));

    let [by_text, by_json, by_ron, by_postcard] = ["A", "B", "C", "D"].map(|name| make::<Server>(None, name, |_| {}));
    by_text.set_text("", &server.get_text("")?)?;
    let json = serde_json::to_string(&*server.reflect()?).unwrap();
    by_json.reflect_mut()?.update_from(&mut serde_json::Deserializer::from_str(&json))?;
    let bytes = postcard::to_stdvec(&*server.reflect()?).unwrap();
    by_postcard.reflect_mut()?.update_from(&mut postcard::Deserializer::from_bytes(&bytes))?;
    // RON has no 128-bit integers.
    server.set_text("debt", "None")?;
    let ron = ron::to_string(&*server.reflect()?).unwrap();
    by_ron.reflect_mut()?.update_from(&mut ron::Deserializer::from_str(&ron).unwrap())?;
    by_ron.set("debt", i128::MIN)?;
    [by_text, by_json, by_ron, by_postcard].into_iter().for_each(assert_filled);
    Ok(())
}

#[test]
fn their_json_is_that_of_serde() {
    let texts = (Box::<str>::from("a"), Cow::Borrowed("b"), Box::<[u8]>::from([1]), IndexSet::from([2, 1]));
    let peers = IndexMap::from([(SocketAddr::from(([10, 0, 0, 1], 80)), UNIX_EPOCH + Duration::new(5, 600))]);
    let all = (texts, peers, 1..2, 1..=2, NonZeroU8::MAX, Wrapping(3u8), PhantomData::<str>);
    assert_eq!(serde_json::to_string(&all as &dyn Value).unwrap(), serde_json::to_string(&all).unwrap());
}

#[uobject::test]
fn each_is_undone_and_follows_its_template() -> uobject::Result<()> {
    let (server, mut history) = (make::<Server>(level(), "Main", |_| {}), History::new());
    history.transact("Fill", || fill(server))?;
    history.undo()?;
    assert!(server.reflect()?.same(&*default_object::<Server>().reflect()?));
    assert_eq!((&*server.borrow().shared, server.borrow().seats.get()), ("lobby", 1));
    history.redo()?;
    assert_filled(server);

    let copy = new_object(level(), "Copy", Some(server))?;
    assert_eq!(copy.reflect()?.diff(&*server.reflect()?)?, ["friends[0].start"]);
    assert_eq!(*copy.borrow().friends[0].start(), Some(copy));
    Ok(())
}

#[uobject::test]
fn handles_inside_them_keep_objects_alive() -> uobject::Result<()> {
    let server = make::<Server>(None, "Main", |_| {}).retain();
    let [friend, stranger] = ["Friend", "Stranger"].map(|name| make::<Server>(None, name, |_| {}));
    server.borrow_mut().friends = [None..=Some(friend)].into();
    collect_garbage()?;
    assert_eq!((friend.is_alive(), stranger.is_alive()), (true, false));
    Ok(())
}

#[uobject::test]
fn order_alone_is_a_difference() -> uobject::Result<()> {
    let (server, mut history) = (filled(), History::new());
    let before = server.reflect()?.at("scores")?.to_boxed();
    history.transact("Sort", || {
        server.borrow_mut().scores.sort_keys();
        server.set("scores[a]", vec![9])?;
        server.set_text("queue", "(-1,2,3)")
    })?;
    assert_eq!(server.get_text("queue")?, "(-1,2,3)");
    assert_eq!(server.reflect()?.at("scores")?.diff(&*before)?, [""]);
    history.undo()?;
    assert_filled(server);

    let mut queue = IndexSet::from([1, 2, 3]);
    assert!(!<dyn Value>::same(&queue, &IndexSet::from([3, 2, 1])));
    <dyn Value>::remove_entry(&mut queue, &1);
    assert_eq!(Vec::from_iter(queue), [2, 3]);
    Ok(())
}

#[uobject::test]
fn a_value_that_the_type_cannot_hold_changes_nothing() {
    let server = filled();
    let wrong: [(&str, &str, ErrorKind, &str); 8] = [
        ("seats", "0", OutOfRange, "NonZero<u8>"),
        ("levels", "(start=5,end=0)", OutOfRange, "`end`"),
        ("tick", "32768", OutOfRange, "i16"),
        ("started", "18446744073709551615", OutOfRange, "1970"),
        ("started", "yesterday", WrongType, "seconds since 1970"),
        ("host", "10.0.0.256", WrongType, "10.0.0.256"),
        ("peers", "(1.1.1.1:1, 1.1.1.1)", WrongType, "socket address"),
        ("hosts", "(::1, ::1)", WrongType, "IPv4"),
    ];
    for (path, text, kind, part) in wrong {
        let error = server.set_text(path, text).unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert_mentions(error, &[path, part]);
    }
    assert_eq!(server.set("seats", 0).unwrap_err().kind(), OutOfRange);
    assert!(server.reflect_mut().unwrap().update_from(serde_json::json!({"boxed": "", "seats": 0})).is_err());
    assert_filled(server);
}

#[uobject::test]
fn a_stored_value_that_the_type_cannot_hold_is_kept() {
    filled();
    for (change, path) in [([r#""seats": 8"#, r#""seats": 0"#], "seats"), ([r#""::1""#, r#""nowhere""#], "host")] {
        as_if_changed(level(), change, |loaded| {
            assert_eq!(loaded.warnings().len(), 1);
            assert_mentions(&warnings(&loaded)[0], &[path]);
            let text = |server: Obj<Server>| server.get_text(path).unwrap();
            assert_eq!(text(at("/Game/Level.Main")), text(default_object()));
            assert_mentions(json(loaded.package()), &[change[1]]);
        });
    }
}

#[uclass(path = "/Script/Game.OldServer")]
struct OldServer {
    #[uproperty(serde, default = "1.2.3.4".parse().unwrap())]
    host: IpAddr,
    #[uproperty(serde)]
    peers: Vec<SocketAddr>,
    #[uproperty(serde)]
    queue: IndexSet<i32>,
    #[uproperty(serde)]
    debt: Option<NonZeroI128>,
}

#[uobject::test]
fn a_field_can_drop_its_serde_option() {
    make(level(), "Main", |old: &mut OldServer| {
        (old.host, old.peers) = (Ipv6Addr::LOCALHOST.into(), vec![([10, 0, 0, 1], 80).into()]);
        (old.queue, old.debt) = ([2, 1].into(), Some(NonZeroI128::MIN));
    });
    as_if_changed(level(), ["OldServer", "Server"], |loaded| {
        let new = at::<Server>("/Game/Level.Main");
        assert_eq!(warnings(&loaded), [""; 0]);
        let texts = ["host", "peers", "queue", "debt"].map(|path| new.get_text(path).unwrap());
        assert_eq!(texts, ["::1", r#"("10.0.0.1:80")"#, "(2,1)", &i128::MIN.to_string()]);
    });
}

#[uobject::test]
fn they_convert_and_are_configured_like_their_plain_kin() -> uobject::Result<()> {
    let mut config = Config::new();
    config.add_text("test", "[/Script/Game.Server]\nHost=10.0.0.1\n+Words=a\n+Words=b\n+Queue=2\n+Queue=1")?;
    assert!(set_config(config)?.is_empty());
    let server = make::<Server>(None, "Main", |_| {});
    assert_eq!((server.get::<String>("host")?, server.get_text("queue")?), ("10.0.0.1".into(), "(2,1)".into()));
    assert_eq!(server.get::<Vec<String>>("words")?, ["a", "b"]);
    server.set("host", "::2")?;
    server.set("shared", "hall")?;
    server.set_text("started", "1.5")?;
    assert_eq!(server.get::<Ipv6Addr>("host")?, Ipv6Addr::from(2));
    assert_eq!((&*server.borrow().shared, server.borrow().started), ("hall", UNIX_EPOCH + Duration::from_millis(1500)));
    Ok(())
}

#[test]
fn a_spent_range_starts_again_with_new_bounds() -> uobject::Result<()> {
    let mut range = 1..=2;
    range.by_ref().for_each(drop);
    <dyn Value>::at_mut(&mut range, "end")?.set(4)?;
    assert_eq!(range, *range.start()..=4);
    assert!(!range.is_empty());
    Ok(())
}

#[uobject::test]
fn a_range_that_was_iterated_to_its_end_stays_empty() -> uobject::Result<()> {
    #[uclass]
    struct Countdown {
        steps: RangeInclusive<u8>,
        letters: RangeInclusive<char>,
    }
    let fill = |it: &mut Countdown| (it.steps, it.letters) = (255..=255, 'a'..='c');
    let countdown = make::<Countdown>(level(), "Countdown", fill);
    let left = |it: Obj<Countdown>| (it.borrow().steps.clone().count(), it.borrow().letters.clone().count());
    let mut history = History::new();
    history.transact("Run", || {
        let it = &mut *countdown.borrow_mut();
        assert_eq!((it.steps.by_ref().count(), it.letters.by_ref().count()), (1, 3));
        uobject::Result::<()>::Ok(())
    })?;
    after_trip(level(), |_| assert_eq!(left(at("/Game/Level.Countdown")), (0, 0)));
    history.undo().map(|_| assert_eq!(left(countdown), (1, 3)))?;
    history.redo().map(|_| assert_eq!(left(countdown), (0, 0)))
}
