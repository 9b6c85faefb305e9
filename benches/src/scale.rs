//! Many objects, many in one outer, and two threads.

use uobject::prelude::*;
use uobject_bench_harness::measure::speed_up_on_two_threads;
use uobject_bench_harness::side::SLOTMAP;
use uobject_bench_harness::store;
use uobject_bench_harness::workload::{Naming, Texts};
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;
use crate::payload::{Objects, Payload, level};

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("one-outer", |count, sample| spread_over_outers(1, count, sample));
    cases.entered("many-outers", |count, sample| spread_over_outers(1000, count, sample));
    cases.bare("threads", |count, sample| {
        speed_up_on_two_threads(sample, || Realm::new().enter(|| store::turn_over(Objects::new(), count)));
    });

    let tenfold = |title, case, metric| {
        let figure = Figure::of(case, metric);
        let row = Row::new(title, Unit::Nanoseconds, figure.at(Size::TenTimesLargest));
        row.against("at a tenth", figure.at(Size::Largest)).ratio(2.0)
    };
    let one_outer = |title, metric| no_cliff(title, metric, "one-outer", ("1,000 outers", "many-outers"));
    let threads = |title, metric| {
        Row::new(title, Unit::Times, Figure::of("threads", metric).at(Size::Smallest)).floors(&[SLOTMAP]).at_least(1.8)
    };
    let rows = vec![
        tenfold("create, anonymous", "fill", "time"),
        tenfold("create with a name", "named", "time"),
        tenfold("find by outer and name", "find", "name"),
        tenfold("read in order", "read", "in order"),
        tenfold("read at random", "read", "random"),
        tenfold("`for_each`", "iterate", "read"),
        tenfold("destroy", "destroy", "time"),
        tenfold("full collection, all live", "collect-live", "time"),
        one_outer("under one outer: create with a name", "create"),
        one_outer("under one outer: find", "find"),
        one_outer("under one outer: destroy", "destroy"),
        threads("two realms on two threads ÷ one: by the clock", "wall"),
        threads("two realms on two threads ÷ one: by CPU time", "cpu"),
    ];
    Section { title: "Scale and threads", rows }
}

/// At the largest size, `case` may cost twice what the easy case does.
pub fn no_cliff(
    title: &'static str,
    metric: &'static str,
    case: &'static str,
    easy: (&'static str, &'static str),
) -> Row {
    let figure = |case| Figure::of(case, metric).at(Size::Largest);
    let (label, easy_case) = easy;
    Row::new(title, Unit::Nanoseconds, figure(case)).against(label, figure(easy_case)).ratio(2.0)
}

/// Fills one outer after another, as levels are loaded.
fn spread_over_outers(outers: usize, count: usize, sample: &mut Sample) {
    let outer = |_| new_object::<Payload>(level(), Name::NONE, None).unwrap();
    let (outers, in_each): (Vec<_>, _) = ((0..outers).map(outer).collect(), count.div_ceil(outers));
    let names = Texts::names(Naming::Numbered, "", 0..count);
    let places = || outers.iter().flat_map(|&outer| std::iter::repeat_n(outer, in_each)).zip(names.iter());

    let mut made: Vec<Obj<Payload>> = Vec::with_capacity(count);
    sample.time("create", count, || made.extend(places().map(|(outer, name)| new_object(outer, name, None).unwrap())));
    let found = places().map(|(outer, name)| find_object::<Payload>(outer, name).unwrap());
    assert!(sample.time("find", count, || found.eq(made.iter().copied())));
    sample.time("destroy", count, || made.iter().for_each(|object| object.destroy().unwrap()));
    assert_eq!(objects::<Payload>().count(), outers.len());
}
