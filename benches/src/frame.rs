//! The frame loop.

use uobject::frame::{Director, Node, Scheduler, Timer, Update};
use uobject::prelude::*;
use uobject_bench_harness::side::RC;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit, allocations};

use crate::Cases;
use crate::payload::{Objects, Stats};

const DELTA: f32 = 1.0 / 60.0;

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("update", update);
    cases.entered("idle-timers", idle_timers);

    let smallest = |case, metric| Figure::of(case, metric).at(Size::Smallest);
    let idle = Figure::of("idle-timers", "time");
    let rows = vec![
        Row::new("update a scheduled node", Unit::Nanoseconds, smallest("update", "time")).peers(&[RC]).ratio(3.0),
        Row::new("the same, with the walk for drawing", Unit::Nanoseconds, smallest("update", "drawn")),
        Row::new("allocations in a steady frame", Unit::Count, smallest("update", "allocations")).at_most(0.0),
        Row::new("a whole frame with idle timers", Unit::Nanoseconds, idle.at(Size::Smallest))
            .against("with one", idle.at(Size::Exactly(1)))
            .ratio(1.25),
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
    const FRAMES: usize = 1000;
    let targets = uobject_bench_harness::store::populate(&mut Objects::new(), count);
    for &target in &targets {
        target.add_to_root();
        Scheduler::schedule(target, "idle", Timer::once(1e6), |target, _| target.destroy()).unwrap();
    }
    step();
    // The collection that is due once a minute walks the targets, with or without timers.
    uobject::gc::set_gc_pacing(|pacing| pacing.max_idle_calls = u32::MAX);
    collect_garbage().unwrap();
    sample.time_passes("time", FRAMES, 1, || {
        (0..FRAMES).for_each(|_| step());
        Scheduler::is_scheduled(targets[0], "idle").into()
    });
}
