//! Runs 10,000 frames that create and drop nodes, and ends with an empty leak report.

use uobject::Result;
use uobject::frame::{Director, Enter, Node, Scheduler, Timer, Update};
use uobject::gc::leak_report;
use uobject::prelude::*;

const FRAMES: u64 = 10_000;

/// Throws out two sparks in each frame: one that is counted, and one for the collector.
#[uclass(implements(Update))]
struct Fountain {
    #[base]
    node: Node,
    sparks: u32,
}

impl Update for Fountain {
    fn update(&mut self, this: Obj<Node>, _: f32) -> Result<()> {
        self.sparks += 2;
        this.add_child(create::<Spark>()?)?;
        this.add_child(new_object::<Spark>(None, Name::NONE, None)?)
    }
}

/// Removes itself after half a second.
#[uclass(implements(Enter))]
struct Spark(#[base] Node);

impl Enter for Spark {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        Scheduler::schedule(this, "fade", Timer::once(0.5), |this, _| _ = this.remove_from_parent())
    }
}

fn main() -> Result<()> {
    let fountain = create::<Fountain>()?;
    Director::run_scene(fountain)?;
    let mut most_alive = 0;
    while Director::frame_count() < FRAMES {
        Director::step(1.0 / 60.0)?;
        most_alive = most_alive.max(objects::<Spark>().count());
    }
    println!("{FRAMES} frames made {} sparks, with at most {most_alive} alive", fountain.borrow().sparks);

    Director::end();
    Director::step(0.0)?;
    collect_garbage()?;
    let report = leak_report();
    println!("{report}");
    assert!(report.is_empty());
    Ok(())
}
