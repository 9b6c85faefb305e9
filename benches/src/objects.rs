//! Creating, finding, reading and destroying objects.

use std::hint::black_box;

use uobject::prelude::*;
use uobject_bench_harness::side::{BEVY_BATCH, BEVY_CLONER, BEVY_ECS, BEVY_REFLECT, FLECS, RC, SLOTMAP};
use uobject_bench_harness::store::{self, Store};
use uobject_bench_harness::workload::Naming::{Distinct, Numbered};
use uobject_bench_harness::{Figure, Row, Sample, Section, Unit};

use crate::Cases;
use crate::payload::{Objects, Payload};

pub fn table(cases: &mut Cases) -> Section {
    cases.entered_and_outside("churn", |count, sample| store::churn(Objects::new(), count, sample));
    cases.entered_and_outside("fill", |count, sample| store::fill(Objects::new(), count, sample));
    cases.entered_and_outside("named", |count, sample| store::create_named(Objects::new(), Numbered, count, sample));
    cases.entered("named-distinct", |count, sample| store::create_named(Objects::new(), Distinct, count, sample));
    cases.entered_and_outside("template", copy_template);
    cases.entered_and_outside("recycle", |count, sample| store::recycle(Objects::new(), count, sample));
    cases.entered_and_outside("find", |count, sample| store::find(Objects::new(), Numbered, count, sample));
    cases.entered("find-distinct", |count, sample| store::find(Objects::new(), Distinct, count, sample));
    cases.entered_and_outside("destroy", |count, sample| store::destroy(Objects::new(), count, sample));
    cases.entered_and_outside("read", |count, sample| store::read(Objects::new(), count, sample));

    let row = Row::operation;
    let entered = |title, case, metric| Row::new(title, Unit::Nanoseconds, Figure::of(case, metric));
    let both_ecs = &[BEVY_ECS, FLECS];
    let rows = vec![
        row("create, anonymous: steady churn", "churn", "oldest").peers(both_ecs).floors(&[SLOTMAP]).ratio(0.5),
        row("create, anonymous: churn at random", "churn", "random").peers(both_ecs).floors(&[SLOTMAP]),
        row("create, anonymous: first fill", "fill", "time")
            .peers(both_ecs)
            .floors(&[SLOTMAP, RC, BEVY_BATCH])
            .ratio(0.7),
        row("create with a name", "named", "time").peers(&[FLECS]).ratio(0.15),
        entered("create with a name of new text", "named-distinct", "time").peers(&[FLECS]),
        row("create from a template", "template", "time").peers(&[BEVY_ECS, BEVY_CLONER, FLECS]).ratio(0.15),
        entered("copy a template into new memory", "template", "time").peers(&[BEVY_REFLECT]).ratio(0.2),
        entered("copy a template into memory in use before", "template", "reused").peers(&[BEVY_REFLECT]).ratio(0.2),
        row("recycle a name", "recycle", "time").peers(&[FLECS]).ratio(0.15),
        row("find by outer and name", "find", "name").peers(&[FLECS]).ratio(0.25),
        entered("find by outer and name, all of different text", "find-distinct", "name").peers(&[FLECS]),
        row("find by path", "find", "path").peers(&[FLECS]).ratio(0.25),
        row("destroy", "destroy", "time").peers(both_ecs).floors(&[SLOTMAP, RC]).ratio(0.5),
        row("read through a handle, in order", "read", "in order").peers(&[BEVY_ECS]).floors(&[SLOTMAP]).ratio(0.75),
        row("read through a handle, at random", "read", "random").peers(&[BEVY_ECS]).floors(&[SLOTMAP]).ratio(0.75),
    ];
    Section { title: "Objects", rows }
}

fn copy_template(count: usize, sample: &mut Sample) {
    let template = Objects::new().create();
    template.borrow_mut().id = 7;
    let copy = |_| new_object(None, Name::NONE, Some(template)).unwrap();
    store::time_creation(sample, 0..count, copy);
    objects::<Payload>().filter(|&old| old != template).for_each(|old| old.destroy().unwrap());
    sample.time("reused", count, || (0..count).for_each(|number| _ = black_box(copy(number))));
    assert_eq!(objects::<Payload>().filter(|copy| copy.borrow().id == 7).count(), count + 1);
}
