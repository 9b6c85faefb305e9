//! Types and classes that several modules share.

use std::collections::HashMap;

use uobject::prelude::*;

/// What a creature can take.
#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Stats {
    /// Blows that it shrugs off.
    #[uproperty(default = 3, meta(range = 0..=100, category = "Defence", read_only, step = 0.5))]
    pub armour: u8,
    pub resist: [f32; 3],
    pub is_boss: bool,
    #[uproperty(alias = "labels")]
    pub tags: Vec<String>,
}

#[uenum]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mood {
    #[default]
    Calm,
    VeryAngry,
    None,
}

#[uenum]
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    #[default]
    Point,
    Circle {
        radius: f32,
    },
    Size(i32, i32),
    Some(Option<String>),
    Group(Vec<Shape>),
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Key(pub Name);

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    pub next: Option<Box<Chain>>,
}

pub fn chain_of(links: usize) -> Chain {
    (1..links).fold(Chain { next: None }, |next, _| Chain { next: Some(Box::new(next)) })
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Damage: u8 {
        const FIRE = 1;
        const ICE = 2;
        const ACID = 4;
    }
}
uobject::uflags!(Damage);

#[uclass]
pub struct Creature {
    #[uproperty(default = 100.0)]
    pub health: f32,
    pub title: String,
    pub stats: Stats,
    pub mood: Mood,
    pub shape: Shape,
    pub spare: Option<Box<Stats>>,
    pub stock: HashMap<String, (u32, f32)>,
    pub target: Option<Obj<Creature>>,
    pub rival: Weak<Creature>,
}

#[uclass]
pub struct Dragon {
    #[base]
    pub creature: Creature,
    pub hoard: u64,
}

#[uclass]
pub struct Rock {
    pub mass: f64,
}

/// An object in the package `/Game/Level`.
pub fn spawn<T: uobject::Creatable>(name: &str) -> Obj<T> {
    new_object::<T>(create_package("/Game/Level").unwrap(), name, None).unwrap()
}
