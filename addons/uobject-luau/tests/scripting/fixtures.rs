//! The classes that the tests' scripts work with.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use uobject::frame::{Director, Node};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};
use uobject_luau::{Report, Sandbox, ScriptError, Scripts, Work};

#[ustruct]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    #[uproperty(meta(read_only))]
    pub serial: u32,
    #[uproperty(meta(range = 0..=9))]
    pub count: u8,
    pub tags: Vec<String>,
    pub note: Option<String>,
    #[uproperty(meta(script_hidden))]
    pub secret: u8,
}

#[uenum]
#[derive(Clone, Debug, PartialEq)]
pub enum Mood {
    #[default]
    Calm,
    Angry,
    Chasing {
        speed: f32,
    },
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Immunity: u8 {
        const FIRE = 1;
        const FROST = 2;
    }
}
uobject::uflags!(Immunity);

/// Something to fight.
#[uclass]
pub struct Enemy {
    #[base]
    pub node: Node,
    /// The damage that it can take.
    #[uproperty(default = 10, meta(range = 0..=100))]
    pub health: u32,
    #[uproperty(meta(read_only))]
    pub level: u8,
    #[uproperty(meta(range = 0.0..=0.1))]
    pub luck: f32,
    #[uproperty(meta(script_hidden))]
    pub password: String,
    pub title: String,
    pub seed: u64,
    pub debt: i64,
    pub position: Point,
    pub goal: Option<Point>,
    pub loot: Vec<String>,
    pub hand: Slot,
    pub bag: Vec<Slot>,
    pub storage: HashMap<String, Slot>,
    pub seen: BTreeSet<u32>,
    pub pair: (u8, String),
    pub resist: [f32; 3],
    pub window: std::ops::Range<u8>,
    pub mood: Mood,
    pub immunity: Immunity,
    pub cooldown: Duration,
    pub target: Option<Obj<Enemy>>,
    pub friends: Vec<Option<Obj<Enemy>>>,
    pub rival: Weak<Enemy>,
    pub summons: SubclassOf<Enemy>,
    pub vault: Option<Obj<Vault>>,
    pub on_hit: Delegate<u32>,
    pub on_talk: Delegate<(String, Point)>,
}

#[ufunctions]
impl Enemy {
    /// Takes damage, less its armor.
    #[ufunction]
    pub fn hurt(this: &mut This<Self>, damage: u32) -> u32 {
        this.health = this.health.saturating_sub(damage.saturating_sub(this.armor()));
        this.on_hit.broadcast(damage);
        this.health
    }

    #[uvirtual]
    #[ufunction]
    pub fn armor(_: &This<Self>) -> u32 {
        1
    }

    #[uvirtual]
    #[ufunction]
    pub fn taunt(this: &mut This<Self>, name: &str) -> String {
        format!("{} mocks {name}", this.title)
    }

    #[ufunction]
    fn toward(&self, goal: Point, share: Option<f32>) -> Vec<Point> {
        let share = share.unwrap_or(1.0);
        vec![self.position, Point { x: goal.x * share, y: goal.y * share }]
    }

    #[ufunction]
    fn refuse(&self) -> Result<()> {
        Err(uobject::Error::other("not today"))
    }

    #[ufunction]
    fn tidy(_this: Obj<Self>) -> Result<()> {
        collect_garbage().map(drop)
    }

    #[ufunction]
    fn taunt_by_rust(this: Obj<Self>) -> String {
        this.taunt("nobody")
    }

    #[ufunction(meta(script_hidden))]
    fn cheat(&mut self) {
        self.level = 99;
    }
}

#[uclass]
pub struct Boss {
    #[base]
    pub enemy: Enemy,
}

#[uclass(meta(script_hidden))]
pub struct Vault {
    pub gold: u32,
}

/// Scripts with the global `enemy`, which is rooted.
pub fn stage() -> (Scripts, Obj<Enemy>) {
    stage_in(patient())
}

/// A busy machine must not make a test's script overdue.
pub fn patient() -> Sandbox {
    Sandbox::new().work(Work::Time(Duration::from_secs(600)))
}

pub fn stage_in(sandbox: Sandbox) -> (Scripts, Obj<Enemy>) {
    let (scripts, enemy) = (Scripts::with_sandbox(sandbox).unwrap(), enemy("Wolf"));
    enemy.add_to_root();
    scripts.set_global("enemy", enemy).unwrap();
    (scripts, enemy)
}

pub fn enemy(name: &str) -> Obj<Enemy> {
    new_object(None, name, None).unwrap()
}

#[track_caller]
pub fn run(scripts: &Scripts, source: &str) {
    scripts.eval::<()>(source).unwrap();
}

/// The source must fail with this kind, and with a message that has `text` in it.
#[track_caller]
pub fn refused(scripts: &Scripts, source: &str, kind: ErrorKind, text: &str) -> ScriptError {
    let error = scripts.eval::<()>(source).expect_err(source);
    assert!(error.kind() == kind && error.message().contains(text), "{source}\n{:?}: {error:?}", error.kind());
    error
}

pub fn failures(scripts: &mut Scripts) -> Vec<ScriptError> {
    scripts
        .poll()
        .into_iter()
        .filter_map(|it| if let Report::Failed(error) = it { Some(error) } else { None })
        .collect()
}

/// A scene that has entered.
pub fn scene() -> Obj<Node> {
    let scene = create::<Node>().unwrap();
    Director::run_scene(scene).unwrap();
    Director::step(0.0).unwrap();
    scene
}

pub fn play(frames: u32, delta: f32) {
    (0..frames).for_each(|_| assert!(Director::step(delta).unwrap()));
}
