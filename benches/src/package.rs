//! Saving and loading a binary package, in memory.

use uobject::package::{Format, read_package, write_package};
use uobject::prelude::*;
use uobject_bench_harness::side::{BEVY_REFLECT, POSTCARD};
use uobject_bench_harness::workload::Graph;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit, allocations};

use crate::Cases;
use crate::payload::{Payload, Stats, level, linked};

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("package", save_and_load);
    cases.entered("package-memory", measure_peaks);

    let time = |title, metric| {
        Row::new(title, Unit::Nanoseconds, Figure::of("package", metric)).peers(&[BEVY_REFLECT]).floors(&[POSTCARD])
    };
    let peak = |title, metric| Row::new(title, Unit::Times, Figure::of("package-memory", metric).at(Size::Largest));
    let rows = vec![
        time("binary save", "save").ratio(0.25),
        time("binary load", "load").ratio(0.15),
        Row::new("size of the file", Unit::Bytes, Figure::of("package", "bytes")).peers(&[POSTCARD]).ratio(1.5),
        peak("peak extra memory of a save ÷ the file", "save").at_most(2.0),
        peak("peak extra memory of a load ÷ the file", "load").at_most(2.0),
    ];
    Section { title: "Packages", rows }
}

fn save_and_load(count: usize, sample: &mut Sample) {
    let graph = Graph::all_live(count);
    linked(level().upcast(), &graph);
    let mut file = Vec::new();
    sample.time("save", count, || write_package(level(), &mut file, Format::Binary).unwrap());
    sample.record("bytes", file.len() as f64 / count as f64);

    // The saved realm still holds its slots, so this one has to get fresh memory.
    Realm::new().enter(|| {
        let loaded = sample.time("load", count, || read_package(&file[..]).unwrap());
        assert!(loaded.warnings().is_empty());
        let nodes: Vec<_> = objects::<Payload>().collect();
        assert_eq!(nodes.len(), count);
        for (id, (node, &[left, right])) in nodes.iter().zip(&graph.edges).enumerate() {
            let node = node.borrow();
            assert_eq!((node.id, &node.stats), (id as u64, &Stats::of(id)));
            assert_eq!((node.left, node.right), (Some(nodes[left]), Some(nodes[right])));
        }
    });
}

/// The caller's copy of the file is not counted, nor are the objects that a load leaves.
fn measure_peaks(count: usize, sample: &mut Sample) {
    linked(level().upcast(), &Graph::all_live(count));
    let mut file = Vec::with_capacity(100 * count);
    let ((), saving) = allocations::count(|| write_package(level(), &mut file, Format::Binary).unwrap());
    sample.record("save", saving.peak_bytes as f64 / file.len() as f64);

    Realm::new().enter(|| {
        let (_loaded, loading) = allocations::count(|| read_package(&file[..]).unwrap());
        sample.record("load", (loading.peak_bytes - loading.kept_bytes) as f64 / file.len() as f64);
        assert_eq!(objects::<Payload>().count(), count);
    });
}
