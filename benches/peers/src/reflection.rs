//! `bevy_reflect`, and plain `postcard` as the floor of saving and loading.
//!
//! Their payloads lie in a `Vec`, so they pay for no handle, and their references are indices that nothing resolves.

use std::hint::black_box;

use bevy_reflect::serde::{TypedReflectDeserializer, TypedReflectSerializer};
use bevy_reflect::{FromReflect, GetPath, GetTypeRegistration, ParsedPath, PartialReflect, Reflect, TypeRegistry};
use postcard::ser_flavors::{Flavor, StdVec};
use serde::de::DeserializeSeed;
use serde::{Deserialize, Serialize};
use uobject_bench_harness::side::{BEVY_REFLECT, POSTCARD};
use uobject_bench_harness::workload::{Graph, Numbers, PROPERTY_PATH};
use uobject_bench_harness::{Case, Sample};

use crate::Stats;

crate::payload!(
    #[derive(PartialEq, Reflect, Serialize, Deserialize)]
    u32
);

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("property", BEVY_REFLECT, read_by_path),
        Case::new("template", BEVY_REFLECT, apply),
        Case::new("package", BEVY_REFLECT, save_and_load_reflected),
        Case::new("package", POSTCARD, |objects, sample| {
            let save = |payloads: &[Payload]| postcard::to_stdvec(payloads).unwrap();
            save_and_load(objects, sample, save, |bytes| postcard::from_bytes(bytes).unwrap());
        }),
    ]
}

fn linked_payloads(objects: usize) -> Vec<Payload> {
    let payload = |(id, [left, right]): (usize, [usize; 2])| {
        let Numbers { health, speed, resist } = Numbers::of(id);
        let stats = Stats { health, speed, resist };
        Payload { stats, id: id as u64, left: Some(left as u32), right: Some(right as u32) }
    };
    Graph::all_live(objects).edges.into_iter().enumerate().map(payload).collect()
}

fn read_by_path(objects: usize, sample: &mut Sample) {
    let payloads = linked_payloads(objects);
    let expected = Numbers::property_checksum(objects);
    let bits = |value: &f32| u64::from(value.to_bits());
    sample.time_passes("text", objects, expected, || {
        payloads.iter().map(|payload| bits(payload.path(black_box(PROPERTY_PATH)).unwrap())).sum()
    });
    let parsed = ParsedPath::parse_static(PROPERTY_PATH).unwrap();
    sample.time_passes("resolved", objects, expected, || {
        payloads.iter().map(|payload| bits(payload.path(black_box(&parsed)).unwrap())).sum()
    });
}

fn apply(objects: usize, sample: &mut Sample) {
    let template = Payload { id: 7, ..Payload::default() };
    let mut copies = Vec::new();
    for metric in ["time", "reused"] {
        copies.clear();
        sample.time(metric, objects, || {
            for _ in 0..objects {
                let mut copy = Payload::default();
                copy.apply(black_box(template.as_partial_reflect()));
                copies.push(copy);
            }
        });
    }
    assert_eq!(copies.iter().filter(|&copy| *copy == template).count(), objects);
}

/// Goes object by object, which is faster than reflecting the whole `Vec`: no dynamic list of them all is built.
fn save_and_load_reflected(objects: usize, sample: &mut Sample) {
    let mut registry = TypeRegistry::new();
    registry.register::<Payload>();
    let registration = Payload::get_type_registration();
    let save = |payloads: &[Payload]| {
        let mut output = postcard::Serializer { output: StdVec::new() };
        for payload in payloads {
            TypedReflectSerializer::new(payload, &registry).serialize(&mut output).unwrap();
        }
        output.output.finalize().unwrap()
    };
    let load = |bytes: &[u8]| {
        let mut input = postcard::Deserializer::from_bytes(bytes);
        let next = |_| {
            let dynamic = TypedReflectDeserializer::new(&registration, &registry).deserialize(&mut input).unwrap();
            Payload::from_reflect(&*dynamic).unwrap()
        };
        (0..objects).map(next).collect()
    };
    save_and_load(objects, sample, save, load);
}

fn save_and_load(
    objects: usize,
    sample: &mut Sample,
    save: impl FnOnce(&[Payload]) -> Vec<u8>,
    load: impl FnOnce(&[u8]) -> Vec<Payload>,
) {
    let payloads = linked_payloads(objects);
    let bytes = sample.time("save", objects, || save(&payloads));
    sample.record("bytes", bytes.len() as f64 / objects as f64);
    assert!(sample.time("load", objects, || load(&bytes)) == payloads);
}
