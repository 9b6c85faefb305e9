//! A small level with prefabs, parts and references, and random changes to it. Samples are made from it while a target
//! runs, so they are always in the present format.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;
use uobject::Result;
use uobject::package::{Document, Format, read_package};
use uobject::prelude::*;

use crate::package::written;

#[uenum]
#[derive(Clone, Default)]
enum Watch {
    #[default]
    Nobody,
    Over(Obj<Camp>, [f32; 2]),
}

#[ustruct]
#[derive(Clone)]
struct Stores {
    gold: u32,
    notes: Vec<String>,
}

#[uclass(path = "/Script/Game.Camp")]
pub struct Camp {
    #[uproperty(save_game)]
    stores: Stores,
    #[uproperty(save_game)]
    roads: BTreeMap<String, Obj<Camp>>,
    #[uproperty(save_game)]
    watch: Watch,
    #[uproperty(save_game)]
    home: Soft<Camp>,
    #[uproperty(save_game)]
    guests: Vec<Strong<Camp>>,
    #[uproperty(save_game, instanced)]
    tents: Vec<Obj<Camp>>,
}

/// The file of the level as it is before any change.
pub static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| Realm::new().enter(build).unwrap());

fn build() -> Result<Vec<u8>> {
    let level = create_package("/Game/Valley")?;
    let prefab = ObjectBuilder::<Camp>::new().outer(level).name("Fort").flags(ObjectFlags::ARCHETYPE).build()?;
    let tent = new_object(prefab, "Tent", None)?;
    prefab.borrow_mut().tents.push(tent);
    prefab.borrow_mut().stores = Stores { gold: 5, notes: vec!["a".into(), "b".into()] };
    let (north, south) = (new_object(level, "North", Some(prefab))?, new_object::<Camp>(level, "South", None)?);
    north.borrow_mut().roads.insert("down".into(), south);
    south.borrow_mut().watch = Watch::Over(north, [0.5, 2.0]);
    Ok(written(&Document::of(level)?, Format::Binary))
}

/// Loads it into the current realm.
pub fn load() -> Obj<Package> {
    let level = read_package(&FILE[..]).unwrap().package();
    level.add_to_root();
    level
}

/// Makes a few changes to the level in the current realm.
pub fn play(level: Obj<Package>, random: &mut Rng) {
    for _ in 0..random.usize(1..8) {
        let camps = Vec::from_iter(objects::<Camp>());
        let (Some(&one), Some(&other)) = (random.choice(&camps), random.choice(&camps)) else { return };
        // Some are refused, such as a move into itself.
        _ = change(level, one, other, random);
    }
}

fn change(level: Obj<Package>, one: Obj<Camp>, other: Obj<Camp>, random: &mut Rng) -> Result<()> {
    let word = ["East", "West", "Tent", "Camp_0"][random.usize(..4)];
    match random.u8(..13) {
        0 => one.borrow_mut().stores.gold += random.u32(1..9),
        1 => one.borrow_mut().stores.notes.insert(0, word.into()),
        2 => _ = one.borrow_mut().stores.notes.pop(),
        3 => _ = one.borrow_mut().roads.insert(word.into(), other),
        4 => one.borrow_mut().watch = Watch::Over(other, [random.f32(), 2.0]),
        5 => one.set("home", other)?,
        6 => one.borrow_mut().guests.push(uobject::create::<Camp>()?.retain()),
        7 => one.rename(level, word)?,
        8 => one.rename(other, word)?,
        9 => one.destroy()?,
        10 => new_object(level, Name::NONE, Some(one))?.set_flags(ObjectFlags::STANDALONE, true)?,
        11 => one.borrow_mut().tents.reverse(),
        _ => {
            let tent = new_object(one, Name::NONE, None)?;
            one.borrow_mut().tents.push(tent);
        }
    }
    Ok(())
}

/// The file of the level after some changes.
pub fn played(random: &mut Rng, format: Format) -> Vec<u8> {
    Realm::new().enter(|| {
        let level = load();
        play(level, random);
        // Some changes leave a reference to an object that no file will have.
        Document::of(level).map_or_else(|_| FILE.clone(), |document| written(&document, format))
    })
}

/// All that can be seen of the level in the current realm.
pub fn state() -> Vec<String> {
    objects::<Camp>().map(|camp| format!("{camp} {}", camp.get_text("").unwrap_or_default())).collect()
}
