//! Loops over all objects of a class.

use std::time::Instant;

use uobject::prelude::*;
use uobject::{for_each_slice, for_each_slice_mut, par_for_each_mut};
use uobject_bench_harness::side::{BEVY_ECS, BEVY_SLICES, SLOTMAP};
use uobject_bench_harness::workload::id_checksum;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit, store};

use crate::Cases;
use crate::payload::{Objects, Payload};

pub fn table(cases: &mut Cases) -> Section {
    cases.bare("iterate", one_by_one);
    cases.bare("slices", in_slices);
    cases.bare("parallel", in_parallel);

    let row = |title, case, metric| {
        let peer = |side| Figure::of("iterate", metric).by(side);
        let row = Row::new(title, Unit::Nanoseconds, Figure::of(case, metric));
        row.against(BEVY_ECS, peer(BEVY_ECS)).against(BEVY_SLICES, peer(BEVY_SLICES))
    };
    let speed_up = Figure::of("parallel", "speed-up").at(Size::Smallest);
    let rows = vec![
        row("`for_each`", "iterate", "read").floors(&[SLOTMAP]).ratio(1.5),
        row("`for_each_mut`", "iterate", "write").floors(&[SLOTMAP]).ratio(1.5),
        row("`for_each_slice`", "slices", "read").ratio(1.1),
        row("`for_each_slice_mut`", "slices", "write").ratio(1.1),
        Row::new("`par_for_each_mut` ÷ the serial speed, for a body that computes", Unit::Times, speed_up)
            .at_least(1.7),
    ];
    Section { title: "Loops", rows }
}

#[inline]
fn heal(payload: &mut Payload) -> u64 {
    payload.stats.health += 1.0;
    payload.id
}

fn check_healed() {
    assert!(objects::<Payload>().all(|payload| payload.borrow().stats.health > 100.0));
}

fn one_by_one(count: usize, sample: &mut Sample) {
    store::populate(&mut Objects::new(), count);
    sample.time_passes("read", count, id_checksum(count), || {
        let mut sum = 0;
        for_each::<Payload>(|_, payload| sum += payload.id);
        sum
    });
    sample.time_passes("write", count, id_checksum(count), || {
        let mut sum = 0;
        for_each_mut::<Payload>(|_, payload| sum += heal(payload));
        sum
    });
    check_healed();
}

fn in_slices(count: usize, sample: &mut Sample) {
    store::populate(&mut Objects::new(), count);
    sample.time_passes("read", count, id_checksum(count), || {
        let mut sum = 0;
        for_each_slice::<Payload>(|_, payloads| sum += payloads.iter().map(|payload| payload.id).sum::<u64>()).unwrap();
        sum
    });
    sample.time_passes("write", count, id_checksum(count), || {
        let mut sum = 0;
        for_each_slice_mut::<Payload>(|_, payloads| sum += payloads.iter_mut().map(heal).sum::<u64>()).unwrap();
        sum
    });
    check_healed();
}

/// Compares times by the clock, in passes that alternate.
fn in_parallel(count: usize, sample: &mut Sample) {
    const PASSES: usize = 20;
    let payloads = store::populate(&mut Objects::new(), count);
    let steer = |payload: &Payload| (0..8).fold(payload.id as f32, |angle, _| angle.sin().mul_add(3.0, 1.0));
    let (mut serial, mut parallel) = (0.0, 0.0);
    for _ in 0..PASSES {
        let start = Instant::now();
        for_each_mut::<Payload>(|_, payload| payload.stats.resist[0] += steer(payload));
        let middle = Instant::now();
        par_for_each_mut::<Payload>(|_, payload| payload.stats.resist[1] += steer(payload)).unwrap();
        parallel += middle.elapsed().as_secs_f64();
        serial += (middle - start).as_secs_f64();
    }
    sample.record("speed-up", serial / parallel);
    assert!(payloads.iter().map(|payload| payload.borrow().stats.resist).all(|[a, b]| a == b && a != 0.0));
}
