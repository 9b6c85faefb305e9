//! The classes that most tests share. The golden files hold them, so they may only change as a user's would.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use uobject::prelude::*;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Damage: u8 {
        const FIRE = 1;
        const ICE = 2;
    }
}
uobject::uflags!(Damage);

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Stats {
    #[uproperty(default = 2.0)]
    pub speed: f32,
    #[uproperty(default = 5)]
    pub armor: u8,
    #[uproperty(transient)]
    pub cached: u32,
}

#[uenum]
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Idle,
    Wait(f32),
    Attack {
        target: Obj<Actor>,
        then: Option<Box<Order>>,
    },
}

#[uclass(path = "/Script/Game.Actor")]
pub struct Actor {
    #[uproperty(default = 100.0)]
    pub health: f32,
    pub stats: Stats,
    pub target: Option<Obj<Actor>>,
    pub friends: Vec<Obj<Actor>>,
    pub watched: Weak<Actor>,
    pub home: Soft<Actor>,
    pub held: Vec<Strong<Actor>>,
    pub anything: Option<Obj<Object>>,
    #[uproperty(transient)]
    pub scratch: u32,
}

#[uclass(path = "/Script/Game.Mesh")]
pub struct Mesh {
    pub size: u32,
    pub color: String,
    pub owner: Weak<Enemy>,
}

#[uclass(path = "/Script/Game.Enemy", hooks)]
pub struct Enemy {
    #[base]
    pub actor: Actor,
    #[uproperty(subobject)]
    pub mesh: Obj<Mesh>,
    #[uproperty(instanced)]
    pub gear: Vec<Obj<Mesh>>,
}

impl Hooks for Enemy {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        let mut mesh = self.mesh.borrow_mut();
        mesh.size = 3;
        mesh.owner = init.object().cast().unwrap_or_default().downgrade();
    }
}

#[uclass(path = "/Script/Game.Everything")]
pub struct Everything {
    pub flag: bool,
    pub tiny: i8,
    pub byte: u8,
    pub short: i16,
    pub count: u32,
    pub long: i64,
    pub huge: i128,
    pub vast: u128,
    pub single: f32,
    pub double: f64,
    pub letter: char,
    pub text: String,
    pub file: PathBuf,
    pub tag: Name,
    pub delay: Duration,
    pub damage: Damage,
    pub kind: SubclassOf<Actor>,
    pub maybe: Option<Option<u16>>,
    pub position: [f32; 3],
    pub queue: VecDeque<String>,
    pub set: HashSet<i32>,
    pub scores: HashMap<String, f64>,
    pub by_number: BTreeMap<u64, Vec<bool>>,
    pub by_actor: HashMap<Obj<Actor>, (u8, String)>,
    pub nothing: Vec<()>,
    pub history: Vec<Stats>,
    pub order: Order,
    #[uproperty(serde, default = Ipv4Addr::LOCALHOST)]
    pub address: Ipv4Addr,
}

#[uclass(path = "/Script/Game.App")]
pub struct App {}

#[uclass(path = "/Script/Game.Window", creator = App)]
pub struct Window {
    pub width: u32,
}

pub fn open_window(app: Obj<App>, name: &str) -> Obj<Window> {
    App::as_creator(app).create(name).unwrap()
}

/// Sets every property to something other than its default.
pub fn fill_everything(all: &mut Everything, actors: [Obj<Actor>; 2]) {
    (all.flag, all.tiny, all.byte, all.short, all.count) = (true, -128, 255, -300, 70_000);
    (all.long, all.huge, all.vast) = (i64::MIN, i128::MIN, u128::MAX);
    (all.single, all.double, all.letter) = (-0.0, f64::NAN, '€');
    all.text = "say \"hi\"\\\n\u{1b}[2J\u{202e}Tür 😀".into();
    all.file = "maps/town.png".into();
    all.tag = Name::new("Gate_7").unwrap();
    all.delay = Duration::new(90, 500_000_000);
    all.damage = Damage::from_bits_retain(0x82);
    all.kind = SubclassOf::of::<Enemy>();
    all.maybe = Some(None);
    all.position = [0.1, f32::INFINITY, -1e-40];
    all.queue = ["a".into(), String::new()].into();
    all.set = [3, -1, 200, 7].into();
    all.scores = [("bo".into(), f64::NEG_INFINITY), ("al".into(), 1e300)].into();
    all.by_number = [(u64::MAX, vec![true, false]), (2, vec![])].into();
    all.by_actor = [(actors[0], (1, "one".into())), (actors[1], (2, "two".into()))].into();
    all.nothing = vec![(); 2];
    all.history = vec![Stats { speed: 2.0, armor: 9, cached: 0 }];
    all.order = Order::Attack { target: actors[1], then: Some(Box::new(Order::Wait(1.5))) };
    all.address = Ipv4Addr::new(10, 0, 0, 7);
}
