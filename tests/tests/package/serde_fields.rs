//! Fields that are stored through serde come back exactly, from files and from text.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use uobject::ErrorKind;
use uobject::package::{Format, write_package};
use uobject::prelude::*;

use crate::support::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Tuning {
    range: Option<f32>,
    gain: f32,
    id: u128,
    debt: i128,
    count: u64,
    choice: Option<Option<()>>,
    lights: Vec<Light>,
    limits: Vec<Limit>,
    cells: BTreeMap<(i8, Option<String>), u8>,
    by_owner: BTreeMap<Option<String>, u8>,
    ranking: IndexMap<String, u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Light {
    Sun,
    Spot { reach: f32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Limit {
    Number(f64),
    Word(String),
}

/// Serde shows neither of these maps by its name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Flat<M> {
    title: String,
    #[serde(flatten)]
    rest: M,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Hashed {
    map: HashMap<u8, HashSet<String>>,
    flat: Flat<HashMap<String, u8>>,
}

#[uclass(path = "/Script/Game.Holder")]
struct Holder {
    #[uproperty(serde)]
    tuning: Tuning,
    #[uproperty(serde)]
    flat: Flat<IndexMap<String, u8>>,
    #[uproperty(serde)]
    hashed: Hashed,
    #[uproperty(serde)]
    tree: serde_json::Value,
    #[uproperty(serde)]
    raw: Option<Box<RawValue>>,
    #[uproperty(serde)]
    ratio: f64,
}

fn backwards() -> IndexMap<String, u8> {
    [("z".into(), 1), ("a".into(), 2)].into()
}

fn fill(holder: &mut Holder) {
    holder.tuning = Tuning {
        range: Some(f32::INFINITY),
        gain: 0.1,
        id: u128::MAX,
        debt: i128::MIN,
        count: u64::MAX,
        choice: Some(Some(())),
        lights: [f32::NEG_INFINITY, 7.038531e-26, -0.0].map(|reach| Light::Spot { reach }).into(),
        limits: vec![Limit::Number(f64::INFINITY), Limit::Word("Infinity".into())],
        cells: [((-1, None), 1), ((2, Some("a\"".into())), 2)].into(),
        by_owner: [(None, 1), (Some("null".into()), 2)].into(),
        ranking: backwards(),
    };
    holder.flat.rest = backwards();
    holder.tree = json!([{"$uobject": "NaN"}, {"$uobject": [null]}, {"$uobject": {"$uobject": 1}}, "NaN", 1.0, 1]);
    holder.raw = Some(RawValue::from_string(r#"{"b":1.50,"a":[]}"#.into()).unwrap());
    holder.ratio = f64::NAN;
}

/// `Debug` shows the order of a map, the sign of a zero and a NaN, none of which `==` would.
fn shown(holder: Obj<Holder>) -> String {
    let Holder { tuning, flat, tree, raw, ratio, .. } = &*holder.borrow();
    format!("{tuning:?} {flat:?} {tree:?} {raw:?} {ratio}")
}

#[uobject::test]
fn every_value_comes_back_from_files_text_and_serde() -> uobject::Result<()> {
    let holder = make(level(), "H", fill);
    let expected = shown(holder);
    after_trip(level(), |_| assert_eq!(shown(at("/Game/Level.H")), expected));

    let [by_text, by_json, by_postcard] = ["A", "B", "C"].map(|name| make::<Holder>(None, name, |_| {}));
    by_text.set_text("", &holder.get_text("")?)?;
    assert_eq!(shown(by_text), expected);
    let bytes = postcard::to_stdvec(&*holder.reflect()?).unwrap();
    by_postcard.reflect_mut()?.update_from(&mut postcard::Deserializer::from_bytes(&bytes))?;
    assert!(by_postcard.reflect()?.same(&*holder.reflect()?));
    let text = serde_json::to_string(&*holder.reflect()?).unwrap();
    by_json.reflect_mut()?.update_from(&mut serde_json::Deserializer::from_str(&text))?;
    assert_eq!(shown(by_json), expected.replace("1.50", "1.5"));
    assert_mentions(holder.get_text("tuning")?, &[r#""gain":0.1,"#, r#""range":{"$uobject":"Infinity"}"#]);
    Ok(())
}

#[uobject::test]
fn what_json_would_blur_counts_as_a_change_and_is_undone() -> uobject::Result<()> {
    let changes: [fn(&mut Holder); 5] = [
        |holder| holder.tuning.range = None,
        |holder| holder.tuning.choice = Some(None),
        |holder| holder.tuning.id -= 1,
        |holder| holder.tuning.ranking.reverse(),
        |holder| holder.flat.rest.reverse(),
    ];
    let (holder, twin, mut history) = (make(level(), "H", fill), make(level(), "Twin", fill), History::new());
    for change in changes {
        history.transact("Change", || {
            change(&mut holder.borrow_mut());
            Ok(())
        })?;
        assert!(!holder.reflect()?.same(&*twin.reflect()?));
        history.undo()?;
        assert_eq!(shown(holder), shown(twin));
    }
    Ok(())
}

#[uobject::test]
fn hash_containers_give_the_same_bytes_whatever_their_seeds() {
    let holder = make::<Holder>(level(), "H", |_| {});
    let saves = (0..100).map(|_| {
        let words = || ["a", "b"].map(String::from);
        let map = (0..2).map(|key| (key, words().into())).collect();
        let flat = Flat { title: "t".into(), rest: words().into_iter().zip(1..).collect() };
        holder.borrow_mut().hashed = Hashed { map, flat };
        json(level())
    });
    let distinct = Vec::from_iter(saves.collect::<HashSet<_>>());
    assert_eq!(distinct.len(), 1);
    assert_mentions(&distinct[0], &[r#"{"flat":{"a":1,"b":2,"title":"t"},"map":{"0":["a","b"],"1":["a","b"]}}"#]);
}

#[uobject::test]
fn the_deepest_value_that_saves_also_loads() {
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    let holder = make(level(), "H", |holder: &mut Holder| holder.tree = nested(128));
    after_trip(level(), |_| assert_eq!(at::<Holder>("/Game/Level.H").borrow().tree, nested(128)));
    for depth in [129, 600] {
        holder.borrow_mut().tree = nested(depth);
        let error = write_package(level(), Vec::new(), Format::Binary).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert_mentions(error, &["tree", "128"]);
    }
}

#[uobject::test]
fn values_load_as_the_first_release_wrote_them_and_as_people_type_them() {
    let text = r#"{"uobject": 1, "package": "/Game/Level", "objects": {"H": {"class": "/Script/Game.Holder",
        "properties": {"ratio": "-Infinity", "tuning": {"by_owner": {}, "cells": {}, "choice": null, "count": 1e16,
            "debt": -170141183460469231731687303715884105728, "gain": 0.10000000149011612, "id": 7, "limits": ["NaN"],
            "lights": [{"type": "Sun"}], "range": null, "ranking": {"a": 2, "z": 1}}}}}}"#;
    let expected = Tuning {
        gain: 0.1,
        id: 7,
        debt: i128::MIN,
        count: 10_000_000_000_000_000,
        lights: vec![Light::Sun],
        limits: vec![Limit::Word("NaN".into())],
        ranking: backwards(),
        ..Tuning::default()
    };
    for source in in_both_formats(text) {
        in_new_realm(|| {
            let loaded = load(source);
            let holder = at::<Holder>("/Game/Level.H").borrow();
            assert_eq!((warnings(&loaded), &holder.tuning, holder.ratio), (vec![], &expected, f64::NEG_INFINITY));
        });
    }
}

#[uobject::test]
fn a_wrong_value_names_its_key_and_changes_nothing() -> uobject::Result<()> {
    let holder = make(level(), "H", fill);
    let (text, before) = (holder.get_text("tuning")?, shown(holder));
    let wrong = [
        (u64::MAX.to_string(), "1.000", "`count`"),
        (u64::MAX.to_string(), "-1", "`count`"),
        (format!("\"{}\"", u128::MAX), "3.402823669209384e38", "`id`"),
    ];
    for (old, new, key) in wrong {
        assert_mentions(holder.set_text("tuning", &text.replace(&old, new)).unwrap_err(), &["Tuning", key]);
        assert_eq!(shown(holder), before);
    }
    Ok(())
}
