//! Measures `uobject` beside its peers. `docs/performance.md` gives the method and the latest results.

use uobject_bench_harness::Plan;

fn main() -> anyhow::Result<()> {
    let plan = Plan { cases: uobject_bench_peers::cases(), run_time: Vec::new(), build_time: Vec::new() };
    uobject_bench_harness::main(plan)
}
