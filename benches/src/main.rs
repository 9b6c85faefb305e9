//! Measures `uobject` beside its peers. `docs/performance.md` gives the method and the latest results.
//!
//! Each module holds our cases for one table, and the rows that compare them with the peers' cases.
#![forbid(unsafe_code)]

mod assets;
mod build_time;
mod calls;
mod collector;
mod config;
mod counts;
mod edit;
mod frame;
mod game;
mod loops;
#[cfg(feature = "many-classes")]
mod many_classes;
mod memory;
mod objects;
mod package;
mod payload;
mod reflection;
mod rollback;
mod scale;

use uobject::prelude::*;
use uobject_bench_harness::side::{UOBJECT, UOBJECT_OUTSIDE_ENTER};
use uobject_bench_harness::{Case, Plan, Sample, Section};

fn main() -> anyhow::Result<()> {
    let mut cases = Cases(uobject_bench_peers::cases());
    let tables = [
        game::table,
        objects::table,
        loops::table,
        reflection::table,
        calls::table,
        collector::table,
        counts::table,
        frame::table,
        config::table,
        package::table,
        assets::table,
        edit::table,
        rollback::table,
        memory::table,
        scale::table,
        #[cfg(feature = "many-classes")]
        many_classes::table,
    ];
    let run_time: Vec<Section> = tables.iter().map(|table| table(&mut cases)).collect();
    let build_time = vec![build_time::table(&mut cases)];
    uobject_bench_harness::main(Plan { cases: cases.0, run_time, build_time })
}

struct Cases(Vec<Case>);

impl Cases {
    /// Adds a case that makes its own realms, or needs none.
    fn bare(&mut self, name: &'static str, run: fn(usize, &mut Sample)) {
        self.0.push(Case::new(name, UOBJECT, run));
    }

    /// Adds a case that runs inside `enter`, in a new realm.
    fn entered(&mut self, name: &'static str, run: fn(usize, &mut Sample)) {
        self.0.push(Case::new(name, UOBJECT, move |objects, sample| Realm::new().enter(|| run(objects, sample))));
    }

    /// Adds a case twice: inside `enter`, and in the global realm, where each call takes the lock.
    fn entered_and_outside(&mut self, name: &'static str, run: fn(usize, &mut Sample)) {
        self.entered(name, run);
        self.0.push(Case::new(name, UOBJECT_OUTSIDE_ENTER, run));
    }
}
