//! The frame loop.

use std::time::Instant;

use uobject::frame::{Director, Node, Scheduler, Timer, Update};
use uobject::prelude::*;
use uobject_bench_harness::measure::percentile;
use uobject_bench_harness::side::RC;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit, allocations};

use crate::Cases;
use crate::payload::{Objects, Stats};

const DELTA: f32 = 1.0 / 60.0;

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("update", update);
    cases.entered("idle-timers", idle_timers);

    let smallest = |case, metric| Figure::of(case, metric).at(Size::Smallest);
    let idle = |title, metric| {
        let figure = Figure::of("idle-timers", metric);
        Row::new(title, Unit::Nanoseconds, figure.at(Size::Smallest)).against("with one", figure.at(Size::Exactly(1)))
    };
    let rows = vec![
        Row::new("update a scheduled node", Unit::Nanoseconds, smallest("update", "time")).peers(&[RC]).ratio(3.0),
        Row::new("the same, with the walk for drawing", Unit::Nanoseconds, smallest("update", "drawn")),
        Row::new("allocations in a steady frame", Unit::Count, smallest("update", "allocations")).at_most(0.0),
        idle("the median frame with idle timers", "median").ratio(1.25),
        idle("the mean frame, with a collection of their targets each minute", "mean"),
    ];
    Section { title: "The frame loop", rows }
}

#[uclass(implements(Update))]
struct Mover {
    #[base]
    node: Node,
    stats: Stats,
    updates: u64,
}

impl Update for Mover {
    fn update(&mut self, _: Obj<Node>, delta: f32) -> uobject::Result<()> {
        self.stats.health += delta;
        self.updates += 1;
        Ok(())
    }
}

fn step() {
    assert!(Director::step(DELTA).unwrap());
}

/// Times whole frames. The peer has no tree to draw, so the scene is invisible while it is compared.
fn update(count: usize, sample: &mut Sample) {
    let scene = create::<Node>().unwrap();
    let movers: Vec<_> = (0..count).map(|_| create::<Mover>().unwrap()).collect();
    movers.iter().for_each(|&mover| scene.add_child(mover).unwrap());
    Director::run_scene(scene).unwrap();
    step();
    // The collection that so many new objects ask for is not part of a steady frame.
    collect_garbage().unwrap();

    let mut frames = 0;
    for (metric, is_visible) in [("time", false), ("drawn", true)] {
        scene.set_visible(is_visible);
        sample.time_passes(metric, count, 0, || {
            step();
            frames += 1;
            frames - movers[0].borrow().updates
        });
    }
    assert!(movers.iter().all(|mover| mover.borrow().updates == frames));
    sample.record("allocations", allocations::count(step).1.calls as f64);
}

fn idle_timers(count: usize, sample: &mut Sample) {
    // Ten minutes of play, with the collections that fall due in them. Each of those walks the timers' targets.
    const FRAMES: usize = 36_000;
    let targets = uobject_bench_harness::store::populate(&mut Objects::new(), count);
    for &target in &targets {
        target.add_to_root();
        Scheduler::schedule(target, "idle", Timer::once(1e6), |target, _| target.destroy()).unwrap();
    }
    step();
    collect_garbage().unwrap();
    let mut frames: Vec<_> = (0..FRAMES).map(|_| Instant::now()).collect();
    sample.time("mean", FRAMES, || {
        for end in &mut frames {
            step();
            *end = Instant::now();
        }
    });
    let mut lengths: Vec<_> = frames.windows(2).map(|ends| ends[1] - ends[0]).collect();
    lengths.sort();
    sample.record_time("median", 1, percentile(&lengths, 0.5));
    assert!(Scheduler::is_scheduled(targets[0], "idle"));
}
