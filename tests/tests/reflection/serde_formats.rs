//! What values look like in serde formats, and how an update fails.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::reflect::Value;

use crate::fixtures::*;
use crate::support::{assert_fails, assert_survives, fresh, from_json};

#[uobject::test]
fn an_object_is_a_struct_with_references_as_paths() -> uobject::Result<()> {
    let wolf = spawn::<Creature>("Wolf");
    wolf.set_text("", "(health=inf,shape=Size(1,2),stock=((axe,(1,2))),target=/Game/Level.Wolf)")?;
    let expected = json!({
        "health": "inf", "title": "", "mood": "Calm", "shape": {"Size": [1, 2]}, "spare": null,
        "stats": {"armour": 3, "resist": [0.0, 0.0, 0.0], "is_boss": false, "tags": []},
        "stock": {"axe": [1, 2.0]}, "target": "/Game/Level.Wolf", "rival": "None",
    });
    assert_eq!(serde_json::to_value(&*wolf.reflect()?).unwrap(), expected);
    Ok(())
}

#[uenum]
#[derive(Clone, serde::Serialize)]
enum Order {
    #[default]
    Wait,
    Say(String),
    Go(i8, u64),
    Guard {
        time: Duration,
        posts: BTreeMap<u16, [char; 2]>,
    },
}

#[ustruct]
#[derive(Clone, serde::Serialize)]
struct Plan(Vec<Order>);

#[test]
fn values_look_as_a_derive_would_write_them() {
    let guard = Order::Guard { time: Duration::new(1, 2), posts: BTreeMap::from([(7, ['a', 'b'])]) };
    let plan = (Plan(vec![Order::Wait, Order::Say("hi".into()), Order::Go(-1, 300), guard]), Some(0.1f32), ());
    let reflected: &dyn Value = &plan;
    assert_eq!(serde_json::to_string(reflected).unwrap(), serde_json::to_string(&plan).unwrap());
    assert_eq!(ron::to_string(reflected).unwrap(), ron::to_string(&plan).unwrap());
    assert_eq!(postcard::to_stdvec(reflected).unwrap(), postcard::to_stdvec(&plan).unwrap());
}

#[ustruct]
#[derive(Clone, serde::Serialize)]
struct Unit;

#[ustruct]
#[derive(Clone, serde::Serialize)]
struct NoElements();

#[ustruct]
#[derive(Clone, serde::Serialize)]
struct NoFields {}

#[uenum]
#[derive(Clone, serde::Serialize)]
enum Nothing {
    #[default]
    Unit,
    NoElements(),
    NoFields {},
}

#[test]
fn types_without_fields_look_as_a_derive_would_write_them() {
    let variants = [Nothing::Unit, Nothing::NoElements(), Nothing::NoFields {}];
    let all = (Unit, Box::new(Unit), NoElements(), NoFields {}, variants);
    assert_eq!(serde_json::to_string(&all as &dyn Value).unwrap(), serde_json::to_string(&all).unwrap());
    assert_eq!(ron::to_string(&all as &dyn Value).unwrap(), ron::to_string(&all).unwrap());
    assert_survives(&all);
}

#[uobject::test]
fn an_update_leaves_alone_what_it_does_not_name() -> uobject::Result<()> {
    let wolf = spawn::<Creature>("Wolf");
    wolf.set_text("", "(title=Grey,stats=(tags=(a,b)),rival=/Game/Level.Wolf)")?;
    wolf.reflect_mut()?.update_from(json!({"Health": 5, "stats": {"labels": ["c"]}, "rival": null}))?;
    let wolf = wolf.borrow();
    assert_eq!((wolf.health, &*wolf.title, wolf.stats.armour, wolf.rival.upgrade()), (5.0, "Grey", 3, None));
    assert_eq!(wolf.stats.tags, ["c"]);
    Ok(())
}

#[uobject::test]
fn a_failed_update_names_the_place_and_changes_nothing() -> uobject::Result<()> {
    let wolf = spawn::<Creature>("Wolf");
    let cases: &[(&str, _, &[&str])] = &[
        (r#""stats": {"armor": 1}}"#, NotFound, &["in `stats`", "did you mean `armour`?", "line 1 column 31"]),
        (r#""stats": {"armour": 300}}"#, OutOfRange, &["in `stats.armour`", "u8"]),
        (r#""stats": {"resist": [1, true, 3]}}"#, WrongType, &["in `stats.resist[1]`", "expected f32"]),
        (r#""stats": {"resist": [1, 1e39, 3]}}"#, OutOfRange, &["f32"]),
        (r#""stats": {"resist": [1]}}"#, Syntax, &["length 1", "[f32; 3]"]),
        (r#""mood": "Clam"}"#, NotFound, &["did you mean `Calm`?"]),
        (r#""target": "/Game/Level.Gone"}"#, NotFound, &["in `target`", "/Game/Level.Gone"]),
        (r#""title": "cut sho"#, Syntax, &["EOF"]),
    ];
    for (rest, kind, parts) in cases {
        assert_fails(from_json(&mut *wolf.reflect_mut()?, &format!(r#"{{"health": 1, {rest}"#)), *kind, parts);
        assert_eq!(wolf.borrow().health, 100.0);
    }
    Ok(())
}

#[test]
fn bytes_cut_short_or_with_a_wild_length_are_errors() {
    let shape = Shape::Group(vec![Shape::Size(1, 2), Shape::Some(Some("text".into()))]);
    let bytes = postcard::to_stdvec(&shape as &dyn Value).unwrap();
    let wild_length = [4, 0xFF, 0xFF, 0xFF, 0xFF, 0x0F, 0];
    for bad in (0..bytes.len()).map(|length| &bytes[..length]).chain([&wild_length[..], &[9]]) {
        let mut value = fresh::<Shape>();
        assert!(value.update_from(&mut postcard::Deserializer::from_bytes(bad)).is_err(), "{bad:?}");
        assert_eq!(value.get::<Shape>().unwrap(), Shape::Point);
    }
}

#[test]
fn nesting_stops_at_128_levels() {
    let read = |bytes: &[u8]| fresh::<Chain>().update_from(&mut postcard::Deserializer::from_bytes(bytes));
    read(&postcard::to_stdvec(&chain_of(128) as &dyn Value).unwrap()).unwrap();
    assert_fails(read(&vec![1; 1_000_000]), Limit, &["more than 128 levels"]);
    assert!(postcard::to_stdvec(&chain_of(129) as &dyn Value).is_err());
}
