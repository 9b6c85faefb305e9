//! A long run starts a process for each batch of seeds.
//!
//! A process has room for only so many versions of run-time classes. And a round that depends on what earlier ones have
//! left in the process can then be replayed with its batch.

use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use crate::tally;

const SIZE: u64 = 250;
const IS_BATCH: &str = "UOBJECT_SOAK_IS_BATCH";

/// A seed has the same batch in every range that includes all of that.
pub fn of(seeds: Range<u64>) -> Vec<Range<u64>> {
    let batch = |number| seeds.start.max(number * SIZE)..seeds.end.min((number + 1) * SIZE);
    (seeds.start / SIZE..seeds.end.div_ceil(SIZE)).map(batch).collect()
}

/// Whether a long run has started this process.
pub fn is_one() -> bool {
    std::env::var_os(IS_BATCH).is_some()
}

/// Runs one on each core at a time, and gives those that have failed.
pub fn run(batches: Vec<Range<u64>>) -> Vec<Range<u64>> {
    let waiting = Mutex::new(batches.into_iter());
    let work = || Vec::from_iter(std::iter::from_fn(|| waiting.lock().unwrap().next()).filter(|it| !is_clean(it)));
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

fn is_clean(seeds: &Range<u64>) -> bool {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("--nocapture").env(crate::SEEDS, format!("{seeds:?}")).env(IS_BATCH, "1").stderr(Stdio::inherit());
    let output = command.output().expect("the soak must be able to start itself");
    tally::read(&String::from_utf8_lossy(&output.stdout));
    if !output.status.success() {
        eprintln!("the batch {seeds:?} has failed, with {}", output.status);
    }
    output.status.success()
}
