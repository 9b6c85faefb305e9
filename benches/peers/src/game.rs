//! A game's class in `bevy_ecs`, in the two ways in which people write it, and its allocations alone.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use uobject_bench_harness::Case;
use uobject_bench_harness::game::{self, DELTA, Game, LOOT, MAX_HEALTH, TITLE};
use uobject_bench_harness::side::{ALLOCATIONS, BEVY_ECS, BEVY_SPLIT};
use uobject_bench_harness::store::{self, Store};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("game-churn", BEVY_ECS, |objects, sample| game::churn(Whole::new(), objects, sample)),
        Case::new("game-churn", BEVY_SPLIT, |objects, sample| game::churn(Split::new(), objects, sample)),
        Case::new("game-churn", ALLOCATIONS, |objects, sample| game::churn(Bare::default(), objects, sample)),
        Case::new("game-destroy", BEVY_ECS, |objects, sample| store::destroy(Whole::new(), objects, sample)),
        Case::new("game-destroy", BEVY_SPLIT, |objects, sample| store::destroy(Split::new(), objects, sample)),
        Case::new("game-destroy", ALLOCATIONS, |objects, sample| store::destroy(Bare::default(), objects, sample)),
        Case::new("game-access", BEVY_ECS, |objects, sample| game::access(Whole::new(), objects, sample)),
        Case::new("game-access", BEVY_SPLIT, |objects, sample| game::access(Split::new(), objects, sample)),
    ]
}

#[derive(Component, Default)]
struct Actor {
    id: u64,
    position: [f32; 3],
    health: f32,
}

#[derive(Component)]
#[component(on_add = heal)]
struct Enemy {
    title: String,
    loot: Vec<u32>,
    max_health: f32,
    speed: f32,
    cooldown: f32,
}

impl Default for Enemy {
    #[inline]
    fn default() -> Self {
        Self { title: TITLE.into(), loot: LOOT.into(), max_health: MAX_HEALTH, speed: 2.0, cooldown: 0.0 }
    }
}

fn heal(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let max_health = world.get::<Enemy>(entity).unwrap().max_health;
    world.get_mut::<Actor>(entity).unwrap().health = max_health;
}

#[inline]
fn update(actor: &mut Actor, enemy: &mut Enemy) -> u64 {
    actor.position[0] += enemy.speed * DELTA;
    enemy.cooldown -= DELTA;
    actor.id
}

fn is_complete(actor: &Actor, enemy: &Enemy) -> bool {
    enemy.title == TITLE && enemy.loot == LOOT && actor.health == MAX_HEALTH
}

/// One component, which is finished before it is spawned and so needs no hook.
#[derive(Component)]
struct Both(Actor, Enemy);

impl Both {
    #[inline]
    fn new() -> Self {
        let enemy = Enemy::default();
        Both(Actor { health: enemy.max_health, ..Actor::default() }, enemy)
    }
}

struct Whole(World, QueryState<&'static mut Both>);

impl Whole {
    fn new() -> Self {
        let mut world = World::new();
        let query = world.query();
        Self(world, query)
    }
}

impl Store for Whole {
    type Handle = Entity;

    #[inline]
    fn create(&mut self) -> Entity {
        self.0.spawn(Both::new()).id()
    }

    #[inline]
    fn destroy(&mut self, entity: Entity) {
        assert!(self.0.despawn(entity));
    }

    #[inline]
    fn id(&self, entity: Entity) -> u64 {
        self.0.get::<Both>(entity).unwrap().0.id
    }

    #[inline]
    fn set_id(&mut self, entity: Entity, id: u64) {
        self.0.get_mut::<Both>(entity).unwrap().0.id = id;
    }

    fn count(&mut self) -> usize {
        self.1.iter(&self.0).count()
    }
}

impl Game for Whole {
    fn update(&mut self) -> u64 {
        self.1.iter_mut(&mut self.0).fold(0, |sum, both| {
            let Both(actor, enemy) = both.into_inner();
            sum + update(actor, enemy)
        })
    }

    fn is_complete(&self, entity: Entity) -> bool {
        self.0.get(entity).is_some_and(|Both(actor, enemy)| is_complete(actor, enemy))
    }
}

/// A component for the base and one for the class.
struct Split(World, QueryState<(&'static mut Actor, &'static mut Enemy)>);

impl Split {
    fn new() -> Self {
        let mut world = World::new();
        let query = world.query();
        Self(world, query)
    }
}

impl Store for Split {
    type Handle = Entity;

    #[inline]
    fn create(&mut self) -> Entity {
        self.0.spawn((Actor::default(), Enemy::default())).id()
    }

    #[inline]
    fn destroy(&mut self, entity: Entity) {
        assert!(self.0.despawn(entity));
    }

    #[inline]
    fn id(&self, entity: Entity) -> u64 {
        self.0.get::<Actor>(entity).unwrap().id
    }

    #[inline]
    fn set_id(&mut self, entity: Entity, id: u64) {
        self.0.get_mut::<Actor>(entity).unwrap().id = id;
    }

    fn count(&mut self) -> usize {
        self.1.iter(&self.0).count()
    }
}

impl Game for Split {
    fn update(&mut self) -> u64 {
        self.1.iter_mut(&mut self.0).fold(0, |sum, (mut actor, mut enemy)| sum + update(&mut actor, &mut enemy))
    }

    fn is_complete(&self, entity: Entity) -> bool {
        self.0.get(entity).zip(self.0.get(entity)).is_some_and(|(actor, enemy)| is_complete(actor, enemy))
    }
}

/// The values in a `Vec`, with a list of its gaps.
#[derive(Default)]
struct Bare {
    values: Vec<Option<Both>>,
    gaps: Vec<usize>,
}

impl Store for Bare {
    type Handle = usize;

    #[inline]
    fn create(&mut self) -> usize {
        let place = self.gaps.pop().unwrap_or_else(|| {
            self.values.push(None);
            self.values.len() - 1
        });
        self.values[place] = Some(Both::new());
        place
    }

    #[inline]
    fn destroy(&mut self, place: usize) {
        self.values[place] = None;
        self.gaps.push(place);
    }

    fn id(&self, place: usize) -> u64 {
        self.values[place].as_ref().unwrap().0.id
    }

    fn set_id(&mut self, place: usize, id: u64) {
        self.values[place].as_mut().unwrap().0.id = id;
    }

    fn count(&mut self) -> usize {
        self.values.iter().flatten().count()
    }
}

impl Game for Bare {
    fn update(&mut self) -> u64 {
        self.values.iter_mut().flatten().map(|Both(actor, enemy)| update(actor, enemy)).sum()
    }

    fn is_complete(&self, place: usize) -> bool {
        self.values[place].as_ref().is_some_and(|Both(actor, enemy)| is_complete(actor, enemy))
    }
}
