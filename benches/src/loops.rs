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
    let of_a_vec = Figure::of("parallel", "speed-up of a Vec").at(Size::Smallest);
    let rows = vec![
        row("`for_each`", "iterate", "read").floors(&[SLOTMAP]).ratio(1.5),
        row("`for_each_mut`", "iterate", "write").floors(&[SLOTMAP]).ratio(1.5),
        row("`for_each_slice`", "slices", "read").ratio(1.1),
        row("`for_each_slice_mut`", "slices", "write").ratio(1.1),
        Row::new("`par_for_each_mut` ÷ the serial speed, for a body that computes", Unit::Times, speed_up)
            .at_least(1.7),
        Row::new("the same for a `Vec`, with half of it for each of two threads", Unit::Times, of_a_vec),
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
    let steer = |id: u64| (0..8).fold(id as f32, |angle, _| angle.sin().mul_add(3.0, 1.0));
    let mut plain = Vec::from_iter((0..count as u64).map(|id| (id, 0.0)));
    let steer_all = |plain: &mut [(u64, f32)]| plain.iter_mut().for_each(|(id, angle)| *angle += steer(*id));
    let mut seconds = [0.0; 4];
    for _ in 0..PASSES {
        let mut time = |way: usize, pass: &mut dyn FnMut()| {
            let start = Instant::now();
            pass();
            seconds[way] += start.elapsed().as_secs_f64();
        };
        time(0, &mut || for_each_mut::<Payload>(|_, payload| payload.stats.resist[0] += steer(payload.id)));
        time(1, &mut || {
            par_for_each_mut::<Payload>(|_, payload| payload.stats.resist[1] += steer(payload.id)).unwrap()
        });
        time(2, &mut || steer_all(&mut plain));
        time(3, &mut || {
            let (own, other) = plain.split_at_mut(count / 2);
            std::thread::scope(|scope| (scope.spawn(|| steer_all(other)), steer_all(own)).1);
        });
    }
    sample.record("speed-up", seconds[0] / seconds[1]);
    sample.record("speed-up of a Vec", seconds[2] / seconds[3]);
    assert!(plain.iter().all(|&(_, angle)| angle != 0.0));
    assert!(payloads.iter().map(|payload| payload.borrow().stats.resist).all(|[a, b]| a == b && a != 0.0));
}
