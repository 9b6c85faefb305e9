//! Getting and setting an object's properties by path.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use uobject::ErrorKind::*;
use uobject::PropertyPath;
use uobject::prelude::*;

use crate::fixtures::*;
use crate::support::assert_fails;

#[uobject::test]
fn numbers_convert_with_a_range_check() -> uobject::Result<()> {
    let wolf = spawn::<Creature>("Wolf");
    wolf.set("health", 50.0)?;
    assert_eq!((wolf.get::<f32>("health")?, wolf.get::<f64>("Health")?, wolf.get::<u8>("health")?), (50.0, 50.0, 50));
    wolf.set("stats.armour", 200)?;
    assert_fails(wolf.set("stats.armour", 256), OutOfRange, &["/Game/Level.Wolf", "`stats.armour`", "256", "u8"]);
    assert_fails(wolf.set("stats.armour", 0.5), OutOfRange, &["0.5"]);
    assert_fails(wolf.set("health", 1e300), OutOfRange, &["f32"]);
    assert_fails(wolf.get::<i8>("stats.armour"), OutOfRange, &["/Game/Level.Wolf", "`stats.armour`", "i8"]);
    assert_fails(wolf.set("health", "50"), WrongType, &["expected f32", "the text \"50\""]);
    assert_fails(wolf.get::<bool>("stats"), WrongType, &["expected bool, found Stats"]);
    assert_eq!((wolf.borrow().stats.armour, wolf.borrow().health), (200, 50.0));
    Ok(())
}

#[uobject::test]
fn text_variants_options_and_containers_convert() -> uobject::Result<()> {
    let wolf = spawn::<Creature>("Wolf");
    wolf.set("title", "Grey")?;
    assert_eq!(wolf.get::<Name>("title")?, "grey");
    wolf.set("mood", "very_angry")?;
    assert_eq!((wolf.get::<Mood>("mood")?, wolf.get::<String>("mood")?), (Mood::VeryAngry, "VeryAngry".into()));
    wolf.set("stats.tags", vec!["a", "b"])?;
    wolf.set("stats.resist", vec![1, 2, 3])?;
    assert_fails(wolf.set("stats.resist", [9.0, 1e300, 9.0]), OutOfRange, &["element 1"]);
    assert_fails(wolf.set("stats.resist", [9.0]), WrongType, &["expected 3 elements"]);
    assert_eq!(wolf.get::<Vec<f64>>("stats.resist")?, [1.0, 2.0, 3.0]);
    wolf.set("stock", HashMap::from([(Name::new("axe")?, (1, 2))]))?;
    assert_eq!(wolf.borrow().stock["axe"], (1, 2.0));

    assert_fails(wolf.get::<Stats>("spare"), WrongType, &["found `None`"]);
    wolf.set("spare", wolf.get::<Stats>("stats")?)?;
    assert_eq!(wolf.get::<Option<Stats>>("spare")?.unwrap().tags, ["a", "b"]);
    Ok(())
}

#[uobject::test]
fn handles_convert_with_a_class_check() -> uobject::Result<()> {
    let (wolf, dragon, rock) = (spawn::<Creature>("Wolf"), spawn::<Dragon>("Smaug"), spawn::<Rock>("Rock"));
    wolf.set("target", Some(wolf))?;
    assert_eq!(wolf.get::<Obj<Creature>>("target")?, wolf);
    assert_fails(wolf.get::<Obj<Dragon>>("target"), WrongType, &["Dragon"]);
    wolf.set("target", dragon)?;
    assert_fails(wolf.set("target", rock), WrongType, &["/Game/Level.Rock", "Creature"]);
    assert_eq!(wolf.get::<Option<Obj<Dragon>>>("target")?, Some(dragon));
    wolf.set("rival", Some(dragon))?;
    assert_eq!(wolf.get::<Option<Obj<Object>>>("rival")?, Some(dragon.upcast()));

    dragon.destroy()?;
    assert_eq!(wolf.get::<Option<Obj<Object>>>("rival")?, None);
    wolf.set("target", None::<Obj<Object>>)?;
    assert_eq!(wolf.borrow().target, None);
    Ok(())
}

#[uobject::test]
fn paths_pass_through_every_container() -> uobject::Result<()> {
    let dragon = spawn::<Dragon>("Smaug");
    dragon.set_text("", r#"(shape=Group((Point,Circle(radius=2))),spare=(),stock=(("a]\"b", (1,2))))"#)?;
    for path in ["stats.resist[2]", "shape.0[1].radius", "spare.resist[ 0 ]", r#"stock["a]\"b"].1"#] {
        dragon.set(path, 7)?;
        assert_eq!(dragon.get_text(path)?, "7.0");
        assert_eq!(PropertyPath::new(Creature::static_class(), path)?.get::<f32>(dragon)?, 7.0);
    }
    assert_eq!(dragon.borrow().spare.as_ref().unwrap().resist, [7.0, 0.0, 0.0]);
    dragon.set("Stats.bIsBoss", true)?;
    assert!(dragon.borrow().stats.is_boss);
    Ok(())
}

#[uobject::test]
fn setting_a_missing_key_adds_it() -> uobject::Result<()> {
    let wolf = spawn::<Creature>("Wolf");
    assert_fails(wolf.get_text("stock[axe]"), NotFound, &["no key `axe`"]);
    assert_fails(wolf.set_text("stock[axe]", "(1,x)"), Syntax, &["column 4"]);
    assert_fails(wolf.set("stock[axe].0", 1), NotFound, &["no key `axe`"]);
    assert!(wolf.borrow().stock.is_empty());
    wolf.set("stock[axe]", (1u32, 2f32))?;
    wolf.set_text("stock[bow]", "(3,4)")?;
    assert_eq!(wolf.get_text("stock")?, r#"(("axe", (1,2.0)),("bow", (3,4.0)))"#);
    Ok(())
}

#[uobject::test]
fn paths_follow_handles() -> uobject::Result<()> {
    let (wolf, dragon) = (spawn::<Creature>("Wolf"), spawn::<Dragon>("Smaug"));
    wolf.set("target", dragon)?;
    dragon.set("rival", wolf)?;
    wolf.set("target.hoard", 9)?;
    wolf.set_text("target.rival.title", "Grey")?;
    assert_eq!((dragon.borrow().hoard, &*wolf.borrow().title), (9, "Grey"));
    assert_eq!(wolf.get::<String>(&("target.rival.".repeat(50_000) + "title"))?, "Grey");
    assert_eq!(PropertyPath::new(Creature::static_class(), "target.hoard")?.get::<u8>(wolf)?, 9);
    assert_fails(wolf.reflect()?.at("target.hoard"), WrongType, &["past a handle"]);
    dragon.destroy()?;
    assert_fails(wolf.get::<u64>("target.hoard"), Dead, &["/Game/Level.Wolf", "`target.hoard`"]);
    Ok(())
}

#[uobject::test]
fn a_wrong_path_names_the_object_the_column_and_the_nearest_name() {
    let wolf = spawn::<Creature>("Wolf");
    let cases: &[(&str, _, &[&str])] = &[
        ("helth", NotFound, &["/Game/Level.Wolf", "Creature has no property `helth`", "did you mean `health`?"]),
        ("stats.resit[2]", NotFound, &["`stats.resit[2]`, column 7", "did you mean `resist`?"]),
        ("stats.resist[3]", OutOfRange, &["column 14", "the length is 3"]),
        ("stats.tags[0]", OutOfRange, &["the length is 0"]),
        ("stats.resist[-1]", Syntax, &["expected an index"]),
        ("stats.resist[1", Syntax, &["column 15", "expected `]`"]),
        ("stats.resist[1]é", Syntax, &["expected `.` or `[`"]),
        ("stats.resist.1", NotFound, &["in brackets"]),
        ("stats..armour", Syntax, &["column 7", "expected a property's name"]),
        ("stats.", Syntax, &["expected a property's name"]),
        (".health", Syntax, &["column 1"]),
        ("health[0]", WrongType, &["f32 has no elements"]),
        ("spare.armour", NotFound, &["is `None`"]),
        ("shape.radius", NotFound, &["Shape::Point has no property `radius`"]),
    ];
    for (path, kind, parts) in cases {
        assert_fails(wolf.get_text(path), *kind, parts);
        assert_fails(wolf.set(path, 1), *kind, parts);
    }
}

#[uobject::test]
fn borrows_and_dead_objects_are_errors() {
    let wolf = spawn::<Creature>("Wolf");
    let reading = wolf.borrow();
    assert_eq!(wolf.get::<f32>("health").unwrap(), 100.0);
    assert_fails(wolf.set("health", 1), Borrowed, &["/Game/Level.Wolf", "access.rs"]);
    drop(reading);
    wolf.destroy().unwrap();
    assert_eq!(wolf.get_text("health").unwrap_err().kind(), Dead);
}

#[uobject::test]
fn a_resolved_path_serves_a_class_and_its_subclasses() -> uobject::Result<()> {
    let (wolf, dragon) = (spawn::<Creature>("Wolf"), spawn::<Dragon>("Smaug"));
    let class = Creature::static_class();
    let resist = PropertyPath::new(class, "stats.resist[1]")?;
    resist.set(wolf, 1f32)?;
    resist.set(dragon, 2)?;
    assert_eq!((resist.get::<f32>(wolf)?, resist.get::<i64>(dragon)?), (1.0, 2));
    assert_eq!(dragon.borrow().stats.resist, [0.0, 2.0, 0.0]);
    assert_fails(resist.get::<String>(wolf), WrongType, &["/Game/Level.Wolf", "`stats.resist[1]`"]);
    assert_fails(resist.get::<f32>(spawn::<Rock>("Rock")), WrongType, &["/Game/Level.Rock", "Creature"]);
    assert_fails(resist.set(spawn::<Rock>("Rock"), 1f32), WrongType, &["/Game/Level.Rock", "Creature"]);

    let tag = PropertyPath::new(class, "stats.tags[0]")?;
    assert_fails(tag.get::<String>(wolf), OutOfRange, &["the length is 0"]);
    wolf.set("stats.tags", vec!["old"])?;
    tag.set(wolf, "new")?;
    assert_eq!(tag.get::<String>(wolf)?, "new");

    assert_fails(PropertyPath::new(class, "spare.armor"), NotFound, &["did you mean `armour`?"]);
    assert_fails(PropertyPath::new(class, "stats.resist[3]"), OutOfRange, &["the length is 3"]);
    assert_fails(PropertyPath::new(class, "stock[axe].2"), NotFound, &["no property `2`"]);
    assert_fails(PropertyPath::new(class, "shape.radios"), NotFound, &["did you mean `radius`?"]);
    assert_fails(PropertyPath::new(class, "hoard"), NotFound, &["Creature has no property `hoard`"]);
    Ok(())
}

static SOCKETS_CLOSED: AtomicUsize = AtomicUsize::new(0);

#[uclass]
struct Socket {
    port: u16,
}

impl Drop for Socket {
    fn drop(&mut self) {
        SOCKETS_CLOSED.fetch_add(1, Ordering::Relaxed);
    }
}

#[uobject::test]
fn reading_a_whole_object_drops_no_copy_of_it() -> uobject::Result<()> {
    let socket = spawn::<Socket>("Socket");
    socket.set_text("", "(port=1)")?;
    socket.reflect_mut()?.set_text("(port=2)")?;
    assert_eq!((socket.borrow().port, SOCKETS_CLOSED.load(Ordering::Relaxed)), (2, 0));
    Ok(())
}

#[uobject::test]
fn a_failed_set_is_no_change_of_the_object() {
    let wolf = spawn::<Creature>("Wolf");
    let health = PropertyPath::new(Creature::static_class(), "health").unwrap();
    let changes = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&changes);
    uobject::add_listener(uobject::Events::ABOUT_TO_CHANGE, move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
    let failures = [
        wolf.set("helth", 1f32),
        wolf.set("health", "x"),
        wolf.set_text("stats", "(armour=1,x"),
        health.set(wolf, true),
    ];
    assert!(failures.iter().all(Result::is_err));
    assert_eq!(changes.load(Ordering::Relaxed), 0);
    wolf.set("health", 1).unwrap();
    health.set(wolf, 2f32).unwrap();
    assert_eq!(changes.load(Ordering::Relaxed), 2);
}

#[uenum]
#[derive(Clone)]
enum Outline {
    #[default]
    Ring(f32),
}

#[uclass]
struct Icon {
    x: (u8, u8),
    outline: Outline,
}

#[uobject::test]
fn a_name_with_nothing_in_common_is_not_suggested() {
    let icon = spawn::<Icon>("Icon");
    for path in ["y", "é", "x.2", "outline.r"] {
        let message = icon.get_text(path).unwrap_err().to_string();
        assert!(!message.contains("did you mean"), "{message}");
    }
    assert_fails(icon.get_text("xx"), NotFound, &["did you mean `x`?"]);
}

#[uobject::test]
fn a_variant_with_data_says_why_it_is_no_string() {
    assert_fails(spawn::<Icon>("Icon").get::<String>("outline"), WrongType, &["Outline::Ring", "`get_text`"]);
}
