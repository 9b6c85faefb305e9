//! How long the library and a user's classes take to compile.

use uobject_bench_harness::build_time::{Library, WORKSPACE, measure};
use uobject_bench_harness::side::BEVY_BOTH;
use uobject_bench_harness::{Figure, Row, Section, Size, Unit};

use crate::Cases;

pub fn table(cases: &mut Cases) -> Section {
    cases.bare("build", |classes, sample| {
        let dependencies = &format!("uobject = {{ path = {:?} }}", format!("{WORKSPACE}/uobject"));
        measure(
            &Library { dependencies, imports: "use uobject::prelude::*;", attribute: "#[uclass]" },
            classes,
            sample,
        );
    });

    let row = |title, metric| {
        Row::new(title, Unit::Seconds, Figure::of("build", metric).at(Size::Exactly(200))).peers(&[BEVY_BOTH])
    };
    let rows = vec![
        row("a clean build of the library, beside `bevy_ecs` with `bevy_reflect`", "clean").ratio(0.5),
        row("a crate of classes, beside `#[derive(Reflect)]`", "classes").ratio(1.0),
    ];
    Section { title: "Build time", rows }
}
