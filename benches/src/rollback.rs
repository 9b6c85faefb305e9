//! Checkpoints of a game in which one object in a hundred changes in each frame.

use std::collections::VecDeque;
use std::hint::black_box;

use uobject::Checkpoint;
use uobject::prelude::*;
use uobject_bench_harness::game::{LOOT, TITLE};
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;

const OBJECTS: usize = 100_000;
const CHANGES: usize = OBJECTS / 100;
const FRAMES_BACK: usize = 8;

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("rollback", take_and_restore);
    cases.entered("rollback-clone", clone_all);

    let figure = |case, metric, objects| Figure::of(case, metric).at(Size::Exactly(objects));
    let against_a_clone = |title, metric| {
        Row::new(title, Unit::Nanoseconds, figure("rollback", metric, OBJECTS))
            .against("cloning a `Vec`", figure("rollback-clone", "time", OBJECTS))
            .ratio(0.25)
    };
    // Ten times the objects miss the cache more often, but must not take ten times as long.
    let among_more = |title, metric| {
        Row::new(title, Unit::Nanoseconds, figure("rollback", metric, 10 * OBJECTS))
            .against("among 100,000", figure("rollback", metric, OBJECTS))
            .ratio(3.0)
    };
    let rows = vec![
        against_a_clone("a checkpoint, with the frame's 1,000 writes", "take"),
        against_a_clone("restoring the one from eight frames back", "restore"),
        among_more("the same checkpoint and writes among more objects", "take"),
        among_more("the same restore among more objects", "restore"),
    ];
    Section { title: "Rollback", rows }
}

#[uclass]
#[derive(Clone)]
struct Body {
    position: [f32; 3],
    health: f32,
}

#[uclass]
#[derive(Clone)]
struct Monster {
    #[base]
    body: Body,
    #[uproperty(default = TITLE.into())]
    title: String,
    #[uproperty(default = LOOT.into())]
    loot: Vec<u32>,
}

fn populate(count: usize) -> Vec<Obj<Monster>> {
    (0..count).map(|_| new_object(None, Name::NONE, None).unwrap()).collect()
}

fn clone_all(count: usize, sample: &mut Sample) {
    let values = Vec::from_iter(populate(count).iter().map(|monster| Monster::clone(&monster.borrow())));
    // The first clone pays for fresh pages.
    drop(black_box(values.clone()));
    assert_eq!(sample.time("time", 1, || black_box(values.clone())).len(), count);
}

fn take_and_restore(count: usize, sample: &mut Sample) {
    const FRAMES: usize = 32;
    let (monsters, mut kept, mut next) = (populate(count), VecDeque::new(), 0);
    let mut play = |kept: &mut VecDeque<Checkpoint>| {
        for _ in 0..FRAMES {
            kept.push_back(Checkpoint::take().unwrap());
            kept.drain(..kept.len().saturating_sub(FRAMES_BACK));
            for _ in 0..CHANGES {
                // A prime stride, so that the writes are scattered.
                next = (next + 7919) % count;
                monsters[next].borrow_mut().health += 1.0;
            }
        }
    };
    play(&mut kept);
    sample.time("take", FRAMES, || play(&mut kept));
    sample.time("restore", 1, || kept[0].restore().unwrap());
    let writes: f32 = monsters.iter().map(|monster| monster.borrow().health).sum();
    assert_eq!(writes as usize, (2 * FRAMES - FRAMES_BACK) * CHANGES);
}
