//! The classes and short cuts that these tests share.

use std::collections::BTreeMap;

use uobject::package::{Document, Format};
use uobject::prelude::*;
use uobject::{Error, Result};

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Stats {
    pub armor: i32,
    pub wits: i32,
}

#[uclass]
pub struct Body {
    #[uproperty(default = 1)]
    pub scale: i32,
    pub owner: Weak<Animal>,
}

#[uclass]
pub struct Animal {
    #[uproperty(default = 2)]
    pub speed: i32,
    pub stats: Stats,
    pub tags: Vec<String>,
    pub stock: BTreeMap<String, i32>,
    pub friend: Option<Obj<Animal>>,
    #[uproperty(subobject)]
    pub body: Obj<Body>,
    #[uproperty(instanced)]
    pub extras: Vec<Obj<Body>>,
    pub pet: Option<Strong<Body>>,
    #[uproperty(transient)]
    pub mood: i32,
    #[uproperty(skip)]
    pub cache: Vec<u8>,
}

pub fn level() -> Obj<Package> {
    create_package("/Game/Level").unwrap()
}

pub fn animal(name: &str) -> Obj<Animal> {
    new_object(level(), name, None).unwrap()
}

pub fn instance(name: &str, template: Obj<Animal>) -> Obj<Animal> {
    new_object(level(), name, Some(template)).unwrap()
}

pub fn as_archetype(object: Obj<Animal>) -> Obj<Animal> {
    object.set_flags(ObjectFlags::ARCHETYPE, true).unwrap();
    object
}

pub fn speeds<const N: usize>(animals: [Obj<Animal>; N]) -> [i32; N] {
    animals.map(|animal| animal.borrow().speed)
}

pub fn set_speed(history: &mut History, animal: Obj<Animal>, speed: i32) -> Result<()> {
    history.transact(&format!("Speed {speed}"), || animal.set("speed", speed))
}

pub fn names_in<T>(outer: Obj<T>) -> Vec<String> {
    outer.inner_objects().map(|inner| inner.name().to_string()).collect()
}

pub fn failure<T>() -> Result<T> {
    Err(Error::other("on purpose"))
}

pub fn saved(package: Obj<Package>, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    Document::of(package).unwrap().write(&mut bytes, format).unwrap();
    bytes
}
