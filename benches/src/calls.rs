//! Virtual calls.

use std::hint::black_box;

use uobject::prelude::*;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("virtual", call_each);

    let figure = |metric| Figure::of("virtual", metric).at(Size::Smallest);
    let row = Row::new("call a virtual method through a handle", Unit::Nanoseconds, figure("virtual"))
        .against("a borrow and a `dyn` call", figure("dyn"))
        .ratio(1.5);
    Section { title: "Calls", rows: vec![row] }
}

#[uclass]
struct Target {
    hits: u64,
}

#[ufunctions]
impl Target {
    #[uvirtual]
    fn on_hit(_: &mut This<Self>, _damage: u64) -> u64 {
        0
    }
}

#[uclass]
struct Dummy(#[base] Target);

#[ufunctions]
impl Dummy {
    #[uoverride]
    fn on_hit(this: &mut This<Self>, damage: u64) -> u64 {
        take_hit(this, damage)
    }
}

#[inline]
fn take_hit(target: &mut Target, damage: u64) -> u64 {
    target.hits += 1;
    damage
}

fn call_each(count: usize, sample: &mut Sample) {
    let create = |_| new_object::<Dummy>(None, Name::NONE, None).unwrap().upcast::<Target>();
    let (targets, expected): (Vec<_>, _) = ((0..count).map(create).collect(), 2 * count as u64);
    sample.time_passes("virtual", count, expected, || targets.iter().map(|target| target.on_hit(2)).sum());
    // The rival has one `dyn` value for all objects, so it does not even look up an object's class.
    let on_hit: &dyn Fn(&mut Target, u64) -> u64 = black_box(&take_hit);
    sample
        .time_passes("dyn", count, expected, || targets.iter().map(|target| on_hit(&mut target.borrow_mut(), 2)).sum());
    assert!(targets.iter().all(|target| target.borrow().hits >= 4));
}
