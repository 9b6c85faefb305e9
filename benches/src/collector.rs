//! Full and incremental collection.

use std::time::{Duration, Instant};

use uobject::prelude::*;
use uobject_bench_harness::measure::{cpu_time, percentile, resident_bytes};
use uobject_bench_harness::side::{GC_ARENA, LUA};
use uobject_bench_harness::store::{self, Store};
use uobject_bench_harness::workload::{Graph, STEP_BUDGET, seeded, shuffled};
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;
use crate::payload::{Objects, Payload, level, linked};

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("collect-live", |count, sample| collect(&Graph::all_live(count), sample));
    cases.entered("collect-garbage", |count, sample| collect(&Graph::mostly_garbage(count), sample));
    cases.entered("incremental", incremental);

    let full = |title, case| Row::new(title, Unit::Nanoseconds, Figure::of(case, "time")).peers(&[GC_ARENA, LUA]);
    let steps = |title, unit, metric| Row::new(title, unit, Figure::of("incremental", metric).at(Size::Largest));
    let rows = vec![
        full("full collection, all live", "collect-live").ratio(0.33),
        full("full collection, 90% garbage", "collect-garbage").ratio(0.5),
        steps("step of 1 ms, 99th percentile: CPU time", Unit::Milliseconds, "cpu p99").at_most(1.25),
        steps("step of 1 ms, 99th percentile: by the clock", Unit::Milliseconds, "wall p99").at_most(1.25),
        steps("step of 1 ms, worst: CPU time", Unit::Milliseconds, "cpu worst"),
        steps("step of 1 ms, worst: by the clock", Unit::Milliseconds, "wall worst"),
        steps("steps in a cycle", Unit::Count, "steps"),
        steps("resident memory at the end ÷ halfway", Unit::Times, "growth").at_most(1.1),
    ];
    Section { title: "The collector", rows }
}

fn collect(graph: &Graph, sample: &mut Sample) {
    let count = graph.edges.len();
    linked(level().upcast(), graph)[graph.root].add_to_root();
    let stats = sample.time("time", count, collect_garbage).unwrap();
    assert_eq!((stats.freed, objects::<Payload>().count()), (count - graph.live, graph.live));
}

const FRAMES: usize = 1500;
const REPLACED_EACH_FRAME: usize = 2000;

/// The live objects form a binary tree that is scattered over the heap. Each frame puts new nodes in the place of
/// random old ones, which become garbage, and then gives the collector one step.
fn incremental(count: usize, sample: &mut Sample) {
    let mut store = Objects::new();
    let mut tree = shuffled(store::populate(&mut store, count));
    let link_to_children = |tree: &[Obj<Payload>], place: usize| {
        let mut node = tree[place].borrow_mut();
        (node.left, node.right) = (tree.get(2 * place + 1).copied(), tree.get(2 * place + 2).copied());
    };
    (0..count).for_each(|place| link_to_children(&tree, place));
    tree[0].add_to_root();

    let mut rng = seeded();
    let (mut cpu, mut wall) = (Vec::with_capacity(FRAMES), Vec::with_capacity(FRAMES));
    let (mut cycles, mut resident_halfway) = (0, 0.0);
    for frame in 0..FRAMES {
        for _ in 0..REPLACED_EACH_FRAME {
            let place = rng.usize(1..count);
            tree[place] = store.create();
            link_to_children(&tree, place);
            link_to_children(&tree, (place - 1) / 2);
        }
        let start = Instant::now();
        let (ended, spent) = cpu_time(|| collect_step(STEP_BUDGET).unwrap());
        wall.push(start.elapsed());
        cpu.push(spent);
        cycles += usize::from(ended.is_some());
        if frame == FRAMES / 2 {
            resident_halfway = resident_bytes();
        }
    }
    sample.record("growth", resident_bytes() / resident_halfway);
    sample.record("steps", FRAMES as f64 / cycles as f64);
    record_steps(sample, cpu, ["cpu p99", "cpu worst"]);
    record_steps(sample, wall, ["wall p99", "wall worst"]);

    collect_garbage().unwrap();
    assert!(tree.iter().all(Obj::is_alive));
    assert_eq!(store.count(), count);
}

fn record_steps(sample: &mut Sample, mut steps: Vec<Duration>, [p99, worst]: [&'static str; 2]) {
    steps.sort_unstable();
    sample.record(p99, percentile(&steps, 0.99).as_secs_f64() * 1e3);
    sample.record(worst, percentile(&steps, 1.0).as_secs_f64() * 1e3);
}
