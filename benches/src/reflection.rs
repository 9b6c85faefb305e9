//! Reading properties by path, and duplication.

use std::hint::black_box;

use uobject::PropertyPath;
use uobject::prelude::*;
use uobject_bench_harness::side::BEVY_REFLECT;
use uobject_bench_harness::workload::{Graph, Numbers, PROPERTY_PATH};
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;
use crate::payload::{Payload, level, linked};

pub fn table(cases: &mut Cases) -> Section {
    cases.entered_and_outside("property", read_by_path);
    cases.entered("duplicate", duplicate);

    let duplicate = Figure::of("duplicate", "time");
    let rows = vec![
        Row::operation("read a property by path", "property", "text").peers(&[BEVY_REFLECT]).ratio(0.5),
        Row::operation("read a property by a resolved path", "property", "resolved").peers(&[BEVY_REFLECT]).ratio(0.33),
        Row::new("duplicate linked inner objects", Unit::Nanoseconds, duplicate.at(Size::Largest))
            .against("at the smallest size", duplicate.at(Size::Smallest))
            .ratio(2.0),
    ];
    Section { title: "Reflection", rows }
}

fn read_by_path(count: usize, sample: &mut Sample) {
    let payloads = linked(level().upcast(), &Graph::all_live(count));
    let expected = Numbers::property_checksum(count);
    let bits = |value: f32| u64::from(value.to_bits());
    sample.time_passes("text", count, expected, || {
        payloads.iter().map(|payload| bits(payload.get(black_box(PROPERTY_PATH)).unwrap())).sum()
    });
    let resolved = PropertyPath::new(payloads[0].class(), PROPERTY_PATH).unwrap();
    sample.time_passes("resolved", count, expected, || {
        payloads.iter().map(|&payload| bits(black_box(&resolved).get(payload).unwrap())).sum()
    });
}

fn duplicate(count: usize, sample: &mut Sample) {
    let original = new_object::<Payload>(level(), "Original", None).unwrap();
    let inner = linked(original.upcast(), &Graph::all_live(count));
    original.borrow_mut().left = Some(inner[0]);

    let copy = sample.time("time", count, || duplicate_object(original, level(), "Copy").unwrap());
    // The first references form a ring through all the inner objects.
    let ring = std::iter::successors(copy.borrow().left, |node| node.borrow().left);
    assert_eq!(ring.take(count).filter(|node| node.outer() == Some(copy.upcast())).count(), count);
}
