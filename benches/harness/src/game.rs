//! The class of the first table, as a game has them: a base, a string and a list with defaults, and work on creation.

use std::hint::black_box;

use crate::Sample;
use crate::store::{self, Store};
use crate::workload::id_checksum;

pub const TITLE: &str = "Goblin raider";
pub const LOOT: [u32; 3] = [7, 11, 13];
pub const MAX_HEALTH: f32 = 100.0;
pub const DELTA: f32 = 1.0 / 60.0;

/// A store of enemies.
pub trait Game: Store {
    /// Moves each enemy and counts its cooldown down. Gives the sum of their ids.
    fn update(&mut self) -> u64;
    /// Whether an enemy has its title and loot, and the health that it is given on creation. It is never timed.
    fn is_complete(&self, enemy: Self::Handle) -> bool;
}

/// Creates enemies in a store from which as many have just gone.
pub fn churn<G: Game>(mut game: G, objects: usize, sample: &mut Sample) {
    let enemies = store::churn_oldest(&mut game, objects, sample);
    assert!(enemies.iter().all(|&enemy| game.is_complete(enemy)));
}

/// Times a `read` and a `write` through each handle in order, and an `update` of all.
pub fn access<G: Game>(mut game: G, objects: usize, sample: &mut Sample) {
    let (enemies, sum) = (store::populate(&mut game, objects), id_checksum(objects));
    sample.time_passes("read", objects, sum, || black_box(&enemies).iter().map(|&enemy| game.id(enemy)).sum());
    sample.time_passes("write", objects, objects as u64 - 1, || {
        black_box(&enemies).iter().zip(0..).for_each(|(&enemy, id)| game.set_id(enemy, id));
        game.id(enemies[objects - 1])
    });
    sample.time_passes("update", objects, sum, || game.update());
}
