//! Checks that several modules share.

use std::fmt::Debug;

use uobject::ErrorKind;
use uobject::reflect::{Reflect, Type, Value};

pub fn text_of(value: &dyn Value) -> String {
    value.get_text().unwrap()
}

pub fn fresh<T: Reflect>() -> Box<dyn Value> {
    Type::of::<T>().default_value().unwrap()
}

pub fn parse<T: Reflect>(text: &str) -> uobject::Result<T> {
    let mut value = fresh::<T>();
    value.set_text(text)?;
    value.get()
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: uobject::Result<T>, kind: ErrorKind, parts: &[&str]) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is not in: {error}");
    }
}

#[track_caller]
fn assert_restores(value: &dyn Value, written: impl Debug, read: impl FnOnce(&mut dyn Value) -> uobject::Result<()>) {
    let mut copy = value.ty().default_value().unwrap();
    if let Err(error) = read(&mut *copy) {
        panic!("{written:?} was refused: {error}");
    }
    assert!(copy.same(value), "{value:?} was written as {written:?} and read as {copy:?}");
}

#[track_caller]
fn assert_survives_text_and_postcard(value: &dyn Value) {
    let text = text_of(value);
    assert_restores(value, &text, |copy| copy.set_text(&text));
    let bytes = postcard::to_stdvec(value).unwrap();
    assert_restores(value, &bytes, |copy| copy.update_from(&mut postcard::Deserializer::from_bytes(&bytes)));
}

/// For nested options: JSON cannot tell `Some(None)` from `None`.
#[track_caller]
pub fn assert_survives_all_but_json(value: &dyn Value) {
    assert_survives_text_and_postcard(value);
    let ron = ron::to_string(value).unwrap();
    assert_restores(value, &ron, |copy| copy.update_from(&mut ron::Deserializer::from_str(&ron).unwrap()));
}

/// For 128-bit integers, which RON lacks.
#[track_caller]
pub fn assert_survives_all_but_ron(value: &dyn Value) {
    assert_survives_text_and_postcard(value);
    let json = serde_json::to_string(value).unwrap();
    assert_restores(value, &json, |copy| from_json(copy, &json));
}

/// Property text, postcard, JSON and RON each restore `value`.
#[track_caller]
pub fn assert_survives(value: &dyn Value) {
    assert_survives_all_but_json(value);
    assert_survives_all_but_ron(value);
}

pub fn from_json(value: &mut dyn Value, json: &str) -> uobject::Result<()> {
    value.update_from(&mut serde_json::Deserializer::from_str(json))
}

pub fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 * 1024).spawn(work).unwrap().join().unwrap();
}
