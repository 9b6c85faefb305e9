//! The classes under test.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use uobject::prelude::*;
use uobject::{Error, ErrorKind, Result};
use uobject_panel::{Action, Row, edit, row};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Damage: u8 {
        const FIRE = 1;
        const ICE = 2;
    }
}
uobject::uflags!(Damage);

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Stats {
    #[uproperty(meta(range = 0..=10))]
    pub luck: u8,
    #[uproperty(meta(read_only))]
    pub serial: u32,
}

#[uenum]
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    #[default]
    Point,
    Circle {
        #[uproperty(meta(range = 0..=5))]
        radius: f32,
    },
}

#[uclass]
pub struct Wheel {
    pub size: u32,
    #[uproperty(meta(read_only))]
    pub wear: u32,
}

#[uclass]
pub struct Actor {
    /// How much it can take.
    #[uproperty(default = 50.0, meta(range = 0..=100, category = "Life"))]
    pub health: f32,
    #[uproperty(meta(read_only))]
    pub id: u64,
    pub seed: u64,
    pub is_awake: bool,
    pub title: String,
    pub motto: Option<String>,
    #[uproperty(meta(range = ..=0.1))]
    pub friction: f32,
    pub delay: Duration,
    pub damage: Damage,
    pub shape: Shape,
    pub stats: Stats,
    pub history: Vec<Stats>,
    #[uproperty(meta(range = 1..=6))]
    pub dice: Vec<u8>,
    pub bag: HashMap<String, u32>,
    pub tags: BTreeSet<i32>,
    pub target: Option<Obj<Actor>>,
    pub home: Soft<Actor>,
    pub spawns: SubclassOf<Actor>,
    #[uproperty(subobject)]
    pub wheel: Obj<Wheel>,
    #[uproperty(instanced)]
    pub spares: Vec<Obj<Wheel>>,
}

#[ufunctions]
impl Actor {
    #[ufunction]
    fn heal(&mut self, amount: f32, note: String) -> Result<f32> {
        (self.health, self.title) = (self.health + amount, note);
        if amount < 0.0 { Err(Error::other("that hurts")) } else { Ok(self.health) }
    }
}

#[uclass]
pub struct Boss {
    #[base]
    pub actor: Actor,
    pub phase: u8,
}

pub fn level() -> Obj<Package> {
    find_by_path("/Game/Level").unwrap_or_else(|| create_package("/Game/Level").unwrap())
}

pub fn actor(name: &str) -> Obj<Actor> {
    new_object(level(), name, None).unwrap()
}

pub fn prefab() -> Obj<Actor> {
    let library = create_package("/Game/Library").unwrap();
    ObjectBuilder::new().outer(library).name("Prefab").flags(ObjectFlags::ARCHETYPE).build().unwrap()
}

pub fn text(text: &str) -> Action {
    Action::SetText(text.to_owned())
}

pub fn act<T>(history: &mut History, object: Obj<T>, path: &str, action: Action) -> Result<()> {
    edit(history, &[object.erase()], path, &action)
}

pub fn look<T>(object: Obj<T>, path: &str) -> Row {
    row(&[object.erase()], path).unwrap()
}

pub fn labels(history: &History) -> Vec<&str> {
    history.undo_steps().map(|step| step.label()).collect()
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(words), "{:?}: {error}", error.kind());
}

/// Saves the level to a file of its own, which makes it stored and clean.
pub fn save_level() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    save_package(level(), folder.path().join("Level.json")).unwrap();
    folder
}
