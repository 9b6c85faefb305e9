//! `bevy_ecs`.

use std::hint::black_box;

use bevy_ecs::entity::EntityCloner;
use bevy_ecs::prelude::*;
use uobject_bench_harness::build_time::{self, Library};
use uobject_bench_harness::side::{BEVY_BATCH, BEVY_BOTH, BEVY_CLONER, BEVY_ECS, BEVY_SLICES};
use uobject_bench_harness::store::{self, Store};
use uobject_bench_harness::workload::id_checksum;
use uobject_bench_harness::{Case, Sample};

crate::payload!(
    #[derive(Component)]
    Entity
);

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("fill", BEVY_ECS, |objects, sample| store::fill(Bevy::new(), objects, sample)),
        Case::new("fill", BEVY_BATCH, fill_in_a_batch),
        Case::new("churn", BEVY_ECS, |objects, sample| store::churn(Bevy::new(), objects, sample)),
        Case::new("destroy", BEVY_ECS, |objects, sample| store::destroy(Bevy::new(), objects, sample)),
        Case::new("read", BEVY_ECS, |objects, sample| store::read(Bevy::new(), objects, sample)),
        Case::new("template", BEVY_ECS, |objects, sample| {
            clone_many(Bevy::new(), objects, sample, |world, template| world.entity_mut(template).clone_and_spawn());
        }),
        Case::new("template", BEVY_CLONER, |objects, sample| {
            let mut bevy = Bevy::new();
            let mut cloner = EntityCloner::build_opt_out(&mut bevy.0).finish();
            clone_many(bevy, objects, sample, |world, template| cloner.spawn_clone(world, template));
        }),
        Case::new("iterate", BEVY_ECS, iterate),
        Case::new("iterate", BEVY_SLICES, iterate_slices),
        Case::new("empty-realm", BEVY_ECS, |worlds, sample| {
            sample.time("time", worlds, || (0..worlds).for_each(|_| drop(black_box(World::new()))));
        }),
        Case::new("build", BEVY_BOTH, |classes, sample| {
            let library = Library {
                dependencies: "bevy_ecs = \"0.20\"\nbevy_reflect = \"0.20\"",
                imports: "use bevy_reflect::Reflect;",
                attribute: "#[derive(Reflect)]",
            };
            build_time::measure(&library, classes, sample);
        }),
    ]
}

struct Bevy(World);

impl Bevy {
    fn new() -> Self {
        let mut world = World::new();
        world.register_component::<Payload>();
        Self(world)
    }
}

impl Store for Bevy {
    type Handle = Entity;

    #[inline]
    fn create(&mut self) -> Entity {
        self.0.spawn(Payload::default()).id()
    }

    #[inline]
    fn destroy(&mut self, entity: Entity) {
        assert!(self.0.despawn(entity));
    }

    #[inline]
    fn id(&self, entity: Entity) -> u64 {
        self.0.get::<Payload>(entity).unwrap().id
    }

    fn set_id(&mut self, entity: Entity, id: u64) {
        self.0.get_mut::<Payload>(entity).unwrap().id = id;
    }

    fn count(&mut self) -> usize {
        self.0.query::<&Payload>().iter(&self.0).count()
    }
}

fn fill_in_a_batch(objects: usize, sample: &mut Sample) {
    let mut bevy = Bevy::new();
    sample.time("time", objects, || drop(bevy.0.spawn_batch((0..objects).map(|_| Payload::default()))));
    assert_eq!(bevy.count(), objects);
}

fn clone_many(
    mut bevy: Bevy,
    objects: usize,
    sample: &mut Sample,
    mut clone: impl FnMut(&mut World, Entity) -> Entity,
) {
    let template = bevy.create();
    bevy.set_id(template, 7);
    store::time_creation(sample, 0..objects, |_| clone(&mut bevy.0, template));
    assert_eq!(bevy.0.query::<&Payload>().iter(&bevy.0).filter(|payload| payload.id == 7).count(), objects + 1);
}

fn iterate(objects: usize, sample: &mut Sample) {
    let mut bevy = Bevy::new();
    store::populate(&mut bevy, objects);
    let world = &mut bevy.0;

    // A fold over the iterator runs table by table, which is faster than a `for` loop.
    let mut reading = world.query::<&Payload>();
    sample.time_passes("read", objects, id_checksum(objects), || reading.iter(world).map(|payload| payload.id).sum());

    let mut writing = world.query::<&mut Payload>();
    sample.time_passes("write", objects, id_checksum(objects), || {
        writing.iter_mut(world).fold(0, |sum, mut payload| {
            payload.stats.health += 1.0;
            sum + payload.id
        })
    });
    assert!(reading.iter(world).all(|payload| payload.stats.health > 100.0));
}

fn iterate_slices(objects: usize, sample: &mut Sample) {
    let mut bevy = Bevy::new();
    store::populate(&mut bevy, objects);
    let world = &mut bevy.0;

    let mut reading = world.query::<&Payload>();
    sample.time_passes("read", objects, id_checksum(objects), || {
        let tables = reading.contiguous_iter(world).unwrap();
        tables.map(|payloads| payloads.iter().map(|payload| payload.id).sum::<u64>()).sum()
    });

    let mut writing = world.query::<&mut Payload>();
    sample.time_passes("write", objects, id_checksum(objects), || {
        let mut sum = 0;
        for mut payloads in writing.contiguous_iter_mut(world).unwrap() {
            for payload in payloads.iter_mut() {
                payload.stats.health += 1.0;
                sum += payload.id;
            }
        }
        sum
    });
    assert!(reading.iter(world).all(|payload| payload.stats.health > 100.0));
}
