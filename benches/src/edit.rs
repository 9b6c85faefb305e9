//! Transactions, and what undo costs a program that has none open.

use uobject::prelude::*;
use uobject_bench_harness::store::populate;
use uobject_bench_harness::workload::id_checksum;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;
use crate::payload::{Objects, Payload, level};

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("transaction", transact_and_undo);
    cases.entered("history-bytes", measure_a_step);
    cases.entered("write", |count, sample| write(&populate(&mut Objects::new(), count), sample));
    cases.entered("write-with-history", |count, sample| {
        let (payloads, mut history) = (populate(&mut Objects::new(), count), History::new());
        history.transact("Heal", || heal(&payloads[..TOUCHED])).unwrap();
        write(&payloads, sample);
    });

    let whatever_the_realm = |title, metric| {
        let figure = Figure::of("transaction", metric);
        Row::new(title, Unit::Nanoseconds, figure.at(Size::Largest))
            .against("among 1,000", figure.at(Size::Exactly(1000)))
            .ratio(1.5)
    };
    let step_bytes = Figure::of("history-bytes", "bytes");
    let write = |case| Figure::of(case, "time").at(Size::Smallest);
    let rows = vec![
        whatever_the_realm("a transaction, for each of ten objects", "transact"),
        whatever_the_realm("its undo", "undo"),
        Row::new("a step that changes a float beside a list", Unit::Bytes, step_bytes.at(Size::Largest))
            .against("beside an empty one", step_bytes.at(Size::Exactly(1)))
            .ratio(1.0),
        Row::new("`borrow_mut` with a history but no transaction", Unit::Nanoseconds, write("write-with-history"))
            .against("without", write("write"))
            .ratio(1.1),
    ];
    Section { title: "Undo", rows }
}

const TOUCHED: usize = 10;
const STEPS: usize = 10_000;

fn heal(payloads: &[Obj<Payload>]) -> uobject::Result<()> {
    payloads.iter().try_for_each(|payload| payload.try_borrow_mut().map(|mut payload| payload.stats.health += 1.0))
}

fn transact_and_undo(count: usize, sample: &mut Sample) {
    let (payloads, mut history) = (populate(&mut Objects::new(), count), History::new());
    let groups = payloads.chunks(TOUCHED).cycle().take(STEPS);
    sample.time("transact", STEPS * TOUCHED, || {
        groups.for_each(|group| history.transact("Heal", || heal(group)).unwrap());
    });
    assert!(payloads[0].borrow().stats.health > 100.0);
    sample.time("undo", STEPS * TOUCHED, || (0..STEPS).for_each(|_| assert!(history.undo().unwrap())));
    assert!(payloads.iter().all(|payload| payload.borrow().stats.health == 100.0));
}

#[uclass]
struct Terrain {
    scale: f32,
    heights: Vec<f32>,
}

/// Counts what the allocator still holds for the step, not what the history reports.
fn measure_a_step(count: usize, sample: &mut Sample) {
    let (terrain, mut history) = (new_object::<Terrain>(level(), "Terrain", None).unwrap(), History::new());
    terrain.borrow_mut().heights = vec![1.0; count - 1];
    let mut scale =
        || history.transact("Scale", || terrain.try_borrow_mut().map(|mut terrain| terrain.scale += 1.0)).unwrap();
    scale();
    sample.record("bytes", uobject_bench_harness::allocations::count(scale).1.kept_bytes as f64);
}

fn write(payloads: &[Obj<Payload>], sample: &mut Sample) {
    sample.time_passes("time", payloads.len(), id_checksum(payloads.len()), || {
        let write = |payload: &Obj<Payload>| {
            let mut value = payload.borrow_mut();
            value.stats.health += 1.0;
            value.id
        };
        payloads.iter().map(write).sum()
    });
}
