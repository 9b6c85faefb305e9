//! `flecs_ecs`.

use std::num::NonZeroU64;

use flecs_ecs::prelude::*;
use uobject_bench_harness::side::FLECS;
use uobject_bench_harness::store::{self, NamedStore, Store};
use uobject_bench_harness::workload::Naming;
use uobject_bench_harness::{Case, Sample};

// An `Option<Entity>` would take 16 bytes.
crate::payload!(
    #[derive(Component)]
    NonZeroU64
);

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("fill", FLECS, |objects, sample| store::fill(Flecs::new(), objects, sample)),
        Case::new("churn", FLECS, |objects, sample| store::churn(Flecs::new(), objects, sample)),
        Case::new("destroy", FLECS, |objects, sample| store::destroy(Flecs::new(), objects, sample)),
        Case::new("recycle", FLECS, |objects, sample| store::recycle(Flecs::in_level(), objects, sample)),
        Case::new("template", FLECS, instantiate_prefab),
    ];
    for (naming, create, find) in
        [(Naming::Numbered, "named", "find"), (Naming::Distinct, "named-distinct", "find-distinct")]
    {
        cases.push(Case::new(create, FLECS, move |objects, sample| {
            store::create_named(Flecs::in_level(), naming, objects, sample);
        }));
        cases.push(Case::new(find, FLECS, move |objects, sample| {
            store::find(Flecs::in_level(), naming, objects, sample);
        }));
    }
    cases
}

struct Flecs {
    world: World,
    level: Entity,
}

impl Flecs {
    fn new() -> Self {
        let world = World::new();
        world.component::<Payload>();
        let level = world.entity_named("Game::Level").id();
        Self { world, level }
    }

    /// With the level as the scope, a new entity is its child at once, and need not move to another table.
    fn in_level() -> Self {
        let flecs = Self::new();
        flecs.world.set_scope(flecs.level);
        flecs
    }
}

impl Store for Flecs {
    type Handle = Entity;

    #[inline]
    fn create(&mut self) -> Entity {
        self.world.entity().set(Payload::default()).id()
    }

    #[inline]
    fn destroy(&mut self, entity: Entity) {
        self.world.entity_from_id(entity).destruct();
    }

    fn id(&self, entity: Entity) -> u64 {
        self.world.entity_from_id(entity).get::<&Payload>(|payload| payload.id)
    }

    fn set_id(&mut self, entity: Entity, id: u64) {
        self.world.entity_from_id(entity).get::<&mut Payload>(|payload| payload.id = id);
    }

    fn count(&mut self) -> usize {
        self.world.count(Payload::id()) as usize
    }
}

impl NamedStore for Flecs {
    const PATH_PREFIX: &str = "::Game::Level::";

    #[inline]
    fn create_named(&mut self, name: &str) -> Entity {
        self.world.entity_named(name).set(Payload::default()).id()
    }

    #[inline]
    fn recycle(&mut self, old: Entity, name: &str) -> Entity {
        self.destroy(old);
        self.create_named(name)
    }

    #[inline]
    fn find(&self, name: &str) -> Option<Entity> {
        self.world.entity_from_id(self.level).try_lookup(name).map(|found| found.id())
    }

    #[inline]
    fn find_by_path(&self, path: &str) -> Option<Entity> {
        self.world.try_lookup(path).map(|found| found.id())
    }
}

fn instantiate_prefab(objects: usize, sample: &mut Sample) {
    let Flecs { world, .. } = Flecs::new();
    let prefab = world.prefab().set(Payload { id: 7, ..Payload::default() });
    store::time_creation(sample, 0..objects, |_| world.entity().is_a(prefab).id());
    let mut copies = 0;
    world.each::<&mut Payload>(|payload| copies += usize::from(payload.id == 7));
    assert_eq!(copies, objects);
}
