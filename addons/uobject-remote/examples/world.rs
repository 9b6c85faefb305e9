//! A small world that runs until you stop it, to try the live inspector on.
//!
//! `cargo run -p uobject-remote --example world -- [--sparks COUNT] [--port PORT] [--token TOKEN] [--read-only]`

use std::collections::BTreeMap;

use uobject::frame::{Director, FrameEvent};
use uobject::prelude::*;
use uobject::{Error, Result};
use uobject_remote::Options;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Elements: u8 {
        const FIRE = 1;
        const ICE = 2;
        const POISON = 4;
    }
}
uobject::uflags!(Elements);

#[ustruct]
#[derive(Clone)]
struct Stats {
    #[uproperty(default = 4.0)]
    speed: f32,
    armour: u32,
}

#[uenum]
#[derive(Clone)]
enum Mood {
    #[default]
    Asleep,
    Hunting {
        reach: f32,
    },
}

#[uclass]
struct Sprite {
    image: String,
}

/// Anything that has a place in the level.
#[uclass]
struct Actor {
    /// It dies at 0.
    #[uproperty(default = 100.0, meta(range = 0..=500))]
    health: f32,
    height: f32,
    #[uproperty(subobject)]
    sprite: Obj<Sprite>,
}

#[ufunctions]
impl Actor {
    /// Gives the new health.
    #[ufunction]
    fn heal(&mut self, amount: f32) -> f32 {
        self.health += amount;
        self.health
    }
}

#[uclass]
struct Enemy {
    #[base]
    actor: Actor,
    is_boss: bool,
    mood: Mood,
    resists: Elements,
    stats: Stats,
    nickname: Option<String>,
    target: Option<Obj<Actor>>,
    taunts: Vec<String>,
    loot: BTreeMap<String, u32>,
}

#[uclass]
struct Spark {
    colour: String,
}

#[uclass]
struct World {
    #[uproperty(default = u64::MAX)]
    seed: u64,
    #[uproperty(meta(read_only))]
    ticks: u64,
    story: String,
    actors: Vec<Obj<Actor>>,
    sparks: Vec<Obj<Spark>>,
}

fn build(sparks: usize) -> Result<Obj<World>> {
    let (level, prefabs) = (create_package("/Game/Crypt")?, create_package("/Game/Prefabs")?);
    let goblin = ObjectBuilder::<Enemy>::new().outer(prefabs).name("Goblin").flags(ObjectFlags::ARCHETYPE).build()?;
    goblin.borrow_mut().taunts = vec!["Grr".into(), "Mine!".into()];
    goblin.borrow().sprite.borrow_mut().image = "goblin.png".into();

    let (world, hero) = (new_object::<World>(level, "World", None)?, new_object::<Actor>(level, "Hero", None)?);
    world.add_to_root();
    world.borrow_mut().actors.push(hero);
    for name in ["GoblinKing", "Guard_1", "Guard_2"] {
        let enemy = new_object(level, name, Some(goblin))?;
        world.borrow_mut().actors.push(enemy.upcast());
    }
    let king = world.borrow().actors[1];
    king.set_text("health", "400")?;
    king.set_text("is_boss", "true")?;
    king.set_text("target", "/Game/Crypt.Hero")?;
    king.borrow().sprite.borrow_mut().image = "king.png".into();

    let sparks: Result<_> = (0..sparks).map(|_| new_object::<Spark>(world, Name::NONE, None)).collect();
    world.borrow_mut().sparks = sparks?;
    Ok(world)
}

/// The hero jumps, and leaves garbage for the collector. The page can destroy either object.
fn play(world: Obj<World>, hero: Obj<Actor>) -> Result<()> {
    if let (Ok(mut world), Ok(mut hero)) = (world.try_borrow_mut(), hero.try_borrow_mut()) {
        world.ticks += 1;
        hero.height = (world.ticks as f32 / 60.0).sin().abs();
    }
    new_object::<Sprite>(None, Name::NONE, None).map(drop)
}

fn main() -> Result<()> {
    let (mut options, mut sparks, mut arguments) = (Options::new(), 40, std::env::args().skip(1));
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().unwrap_or_default();
        match &*argument {
            "--sparks" => sparks = value().parse().map_err(Error::other)?,
            "--port" => options = options.port(value().parse().map_err(Error::other)?),
            "--token" => options = options.token(value()),
            "--read-only" => options = options.read_only(),
            _ => return Err(Error::other("the options are --sparks, --port, --token and --read-only")),
        }
    }
    let world = build(sparks)?;
    let hero = world.borrow().actors[0];
    uobject::gc::set_gc_pacing(|pacing| pacing.min_growth = 60);
    Director::add_observer(move |event| if event == FrameEvent::BeforeUpdate { play(world, hero) } else { Ok(()) });

    options.serve()?;
    Director::run()
}
