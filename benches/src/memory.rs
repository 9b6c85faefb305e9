//! What an object and a realm cost in memory.

use std::hint::black_box;

use uobject::prelude::*;
use uobject_bench_harness::measure::resident_bytes;
use uobject_bench_harness::side::{BEVY_ECS, FLECS, SLOTMAP};
use uobject_bench_harness::store::Store;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit, allocations};

use crate::Cases;
use crate::payload::Objects;

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("allocations", count_allocations);
    cases.bare("dropped-realm", drop_full_realms);
    cases.bare("empty-realm", |realms, sample| {
        // Entered, so that whatever a realm puts off until its first use is counted.
        let use_once = || Realm::new().enter(|| black_box(create_package("/Game").unwrap()));
        sample.time("time", realms, || (0..realms).for_each(|_| _ = use_once()));
    });

    let bytes = |title, case| Row::new(title, Unit::Bytes, Figure::of(case, "bytes"));
    let largest = |title, unit, case, metric| Row::new(title, unit, Figure::of(case, metric).at(Size::Largest));
    let empty_realm = Figure::of("empty-realm", "time").at(Size::Exactly(2000));
    let rows = vec![
        bytes("beyond the value, anonymous", "fill").peers(&[BEVY_ECS, FLECS]).floors(&[SLOTMAP]).at_most(48.0),
        bytes("beyond the value, named", "named").peers(&[FLECS]).at_most(96.0),
        bytes("beyond the value, with a name of new text", "named-distinct").peers(&[FLECS]),
        largest("allocations for 1,000 anonymous objects", Unit::Count, "allocations", "calls"),
        largest("resident for each object of a dropped realm", Unit::Bytes, "dropped-realm", "kept"),
        largest("resident after five such realms ÷ after one", Unit::Times, "dropped-realm", "growth").at_most(1.1),
        Row::new("a realm made and dropped, beside `World::new`", Unit::Nanoseconds, empty_realm)
            .peers(&[BEVY_ECS])
            .ratio(20.0),
    ];
    Section { title: "Memory", rows }
}

fn fill(mut store: Objects, count: usize) {
    (0..count).for_each(|_| _ = store.create());
    assert_eq!(store.count(), count);
}

fn count_allocations(count: usize, sample: &mut Sample) {
    let store = Objects::new();
    let ((), allocations) = allocations::count(|| fill(store, count));
    sample.record("calls", allocations.calls as f64 * 1000.0 / count as f64);
}

fn drop_full_realms(count: usize, sample: &mut Sample) {
    let fill_and_drop = || {
        Realm::new().enter(|| fill(Objects::new(), count));
        resident_bytes()
    };
    let before = resident_bytes();
    let after = [(); 5].map(|()| fill_and_drop());
    sample.record("kept", (after[0] - before) / count as f64);
    sample.record("growth", after[4] / after[0]);
}
