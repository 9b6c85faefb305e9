//! The classes that the tests configure.

use std::collections::{BTreeMap, BTreeSet};

use uobject::prelude::*;
use uobject::{Change, ChangeCause};

#[uenum]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stat {
    #[default]
    Health,
    Aim,
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub name: String,
    #[uproperty(default = 1)]
    pub count: u8,
    pub stat: Stat,
    pub tags: Vec<String>,
}

pub fn item(name: &str, count: u8) -> Item {
    Item { name: name.into(), count, stat: Stat::Health, tags: Vec::new() }
}

#[uclass(path = "/Script/Demo.Pawn", hooks)]
pub struct Pawn {
    #[uproperty(config, default = 1.0)]
    pub speed: f32,
    #[uproperty(config, alias = "Hearts")]
    pub lives: u8,
    #[uproperty(config)]
    pub use_mouse: bool,
    #[uproperty(config)]
    pub title: String,
    #[uproperty(config)]
    pub nickname: Option<String>,
    #[uproperty(config)]
    pub best_stat: Stat,
    #[uproperty(config)]
    pub weapon: Item,
    #[uproperty(config, default = vec!["Home".into()])]
    pub maps: Vec<String>,
    #[uproperty(config)]
    pub costs: Vec<i32>,
    #[uproperty(config)]
    pub items: Vec<Item>,
    #[uproperty(config)]
    pub abilities: Vec<Name>,
    #[uproperty(config, default = [1, 2, 3])]
    pub slots: [i32; 3],
    #[uproperty(config)]
    pub stats: BTreeMap<Stat, i32>,
    #[uproperty(config)]
    pub tags: BTreeSet<String>,
    #[uproperty(config)]
    pub notes: BTreeMap<String, String>,
    pub score: i32,
    /// The properties that config has changed, in order.
    pub told: Vec<String>,
    pub speed_at_init: f32,
}

impl Hooks for Pawn {
    fn post_init(this: Obj<Self>) {
        if !this.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT) {
            let speed = this.borrow().speed;
            this.borrow_mut().speed_at_init = speed;
        }
    }

    fn post_change(this: Obj<Self>, change: &Change) {
        if change.cause == ChangeCause::Config && !this.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT) {
            this.borrow_mut().told.push(change.property.name().to_owned());
        }
    }
}

#[uclass(path = "/Script/Demo.Knight", alias = "Paladin")]
pub struct Knight {
    #[base(speed = 2.0)]
    pub pawn: Pawn,
    #[uproperty(config)]
    pub armour: i32,
}

#[uclass(path = "/Script/Demo.Controls", config = "Input")]
pub struct Controls {
    #[uproperty(config)]
    pub sensitivity: f32,
}

#[uclass(path = "/Script/Demo.Gamepad", config = "Devices")]
pub struct Gamepad {
    #[base]
    pub controls: Controls,
    #[uproperty(config)]
    pub users: Vec<SubclassOf<Object>>,
}

#[uclass(path = "/Script/Demo.Bot")]
pub struct Bot {
    #[uproperty(config)]
    pub skill: i32,
    #[uproperty(config)]
    pub items: Vec<Item>,
}

pub fn make<T: uobject::Creatable>() -> Obj<T> {
    new_object::<T>(None, Name::NONE, None).unwrap()
}

pub fn named<T: uobject::Creatable>(name: &str) -> Obj<T> {
    new_object::<T>(None, name, None).unwrap()
}
