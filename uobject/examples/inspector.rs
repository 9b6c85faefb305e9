//! Builds a small world and writes the inspector's page of it.
//!
//! `cargo run --example inspector -- world.html 50000` takes the file and the number of bats.

use uobject::prelude::*;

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
    Hunting,
}

/// Anything that has a place in a level.
#[uclass]
struct Actor {
    #[uproperty(default = 100.0)]
    health: f32,
    position: [f32; 2],
    #[uproperty(subobject)]
    sprite: Obj<Sprite>,
}

#[uclass]
struct Sprite {
    image: String,
}

#[uclass]
struct Item {
    title: String,
    price: u32,
}

#[uclass]
struct Player {
    #[base]
    actor: Actor,
    bag: Vec<Obj<Item>>,
    locked_on: Weak<Enemy>,
}

/// An actor that hunts the player.
#[uclass]
struct Enemy {
    #[base]
    actor: Actor,
    stats: Stats,
    mood: Mood,
    target: Weak<Player>,
    leader: Option<Obj<Enemy>>,
    loot: Vec<Obj<Item>>,
}

#[uclass]
struct Bat {
    #[base(health = 5.0)]
    enemy: Enemy,
}

#[uclass]
struct Room {
    actors: Vec<Obj<Actor>>,
}

#[uclass]
struct World {
    player: Option<Obj<Player>>,
    rooms: Vec<Obj<Room>>,
}

fn main() -> uobject::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments.next().unwrap_or_else(|| "inspector.html".to_owned());
    let bats = arguments.next().map_or(Ok(40), |count| count.parse()).map_err(uobject::Error::other)?;

    let (level, prefabs) = (create_package("/Game/Crypt")?, create_package("/Game/Prefabs")?);
    let goblin = new_object::<Enemy>(prefabs, "Goblin", None)?;
    goblin.set_flags(ObjectFlags::ARCHETYPE, true)?;
    goblin.borrow_mut().stats.armour = 2;
    goblin.borrow().sprite.borrow_mut().image = "goblin.png".into();

    let world = new_object::<World>(level, "World", None)?;
    world.add_to_root();
    let hero = new_object::<Player>(level, "Hero", None)?;
    let (hall, cave) = (new_object::<Room>(level, "ThroneRoom", None)?, new_object::<Room>(level, "Cave", None)?);
    world.borrow_mut().player = Some(hero);
    world.borrow_mut().rooms = vec![cave, hall];

    let item = |name: &str, title: &str, price| {
        let item = new_object::<Item>(level, name, None)?;
        *item.borrow_mut() = Item { title: title.into(), price };
        Ok::<_, uobject::Error>(item)
    };
    let king = new_object(level, "GoblinKing", Some(goblin))?;
    king.borrow_mut().health = 500.0;
    king.borrow_mut().stats.armour = 12;
    king.borrow_mut().loot = vec![item("Crown", "The iron crown", 900)?];
    hall.borrow_mut().actors.push(king.upcast());
    hero.borrow_mut().bag = vec![item("Sword", "A rusty sword", 15)?, item("Lantern", "A lantern", 4)?];
    hero.borrow_mut().locked_on = king.downgrade();
    item("BrokenShield", "Dropped, and not yet collected", 0)?;

    for number in 0..3 {
        let guard = new_object(level, format!("Guard_{number}"), Some(goblin))?;
        guard.borrow_mut().leader = Some(king);
        guard.borrow_mut().mood = Mood::Hunting;
        guard.borrow_mut().target = hero.downgrade();
        hall.borrow_mut().actors.push(guard.upcast());
    }
    for number in 0..bats {
        let bat = new_object::<Bat>(cave, Name::NONE, None)?;
        bat.borrow_mut().position = [(number % 100) as f32, (number / 100) as f32];
        cave.borrow_mut().actors.push(bat.upcast());
    }

    uobject::inspect::save_html(&file)?;
    println!("wrote {file}");
    Ok(())
}
