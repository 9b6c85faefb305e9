//! Counted references.

use std::hint::black_box;

use uobject::prelude::*;
use uobject_bench_harness::side::RC;
use uobject_bench_harness::{Row, Sample, Section};

use crate::Cases;
use crate::payload::Payload;

pub fn table(cases: &mut Cases) -> Section {
    cases.entered_and_outside("retain", retain_and_release);
    let rows = vec![Row::operation("retain and release", "retain", "time").peers(&[RC]).ratio(3.0)];
    Section { title: "Counts", rows }
}

fn retain_and_release(pairs: usize, sample: &mut Sample) {
    let held = autorelease_pool(|| create::<Payload>().unwrap().retain());
    sample.time_passes("time", pairs, 1, || {
        (0..pairs).for_each(|_| black_box(black_box(&held).retain()).release());
        held.ref_count().into()
    });
}
