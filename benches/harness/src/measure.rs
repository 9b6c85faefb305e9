//! Clocks, and the memory of this process as Linux counts it.

use std::fs;
use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::Sample;

/// Runs `work`, and returns the time that this thread spent on a core for it, page faults included.
///
/// It is never inlined, so that each timed loop is compiled on its own, whatever the set-up around it.
#[inline(never)]
pub fn cpu_time<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).expect("CPU time is not negative");
    let start = now();
    let result = black_box(work());
    (result, now() - start)
}

/// The bytes of this process that are in memory.
pub fn resident_bytes() -> f64 {
    // Unlike `statm`, this file is exact: the kernel walks the page tables for it.
    let rollup = fs::read_to_string("/proc/self/smaps_rollup").expect("memory is measured on Linux only");
    let line = rollup.lines().find_map(|line| line.strip_prefix("Anonymous:")).expect("the kernel counts such pages");
    let kibibytes: f64 = line.trim_end_matches("kB").trim().parse().expect("a number of kB");
    kibibytes * 1024.0
}

/// The value that `share` of `sorted` does not exceed.
pub fn percentile<T: Copy>(sorted: &[T], share: f64) -> T {
    let rank = (sorted.len() as f64 * share).ceil() as usize;
    sorted[rank.clamp(1, sorted.len()) - 1]
}

/// Records how many times the work of one thread two threads do: `wall` by the clock, and `cpu` by the time that each
/// was on a core. `work` must share nothing between its calls.
pub fn speed_up_on_two_threads(sample: &mut Sample, work: impl Fn() + Sync) {
    let on_threads = |threads: usize| {
        let start_together = Barrier::new(threads);
        let timed = || {
            start_together.wait();
            let start = Instant::now();
            let ((), cpu) = cpu_time(&work);
            (start, Instant::now(), cpu)
        };
        let times: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(timed)).collect();
            workers.into_iter().map(|worker| worker.join().expect("the work passes its checks")).collect()
        });
        let (start, end, cpu) = times
            .into_iter()
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1), a.2.max(b.2)))
            .expect("there is at least one thread");
        ((end - start).as_secs_f64(), cpu.as_secs_f64())
    };
    // Both threads' allocator arenas are warm before either measurement.
    on_threads(2);
    // A disturbance of the single thread would look like a speed-up, so each side counts with its best turn.
    let turns = [(); 3].map(|()| [1, 2].map(on_threads));
    let best = |side: usize| turns.iter().fold((f64::MAX, f64::MAX), |a, b| (a.0.min(b[side].0), a.1.min(b[side].1)));
    let (one, two) = (best(0), best(1));
    sample.record("wall", 2.0 * one.0 / two.0);
    sample.record("cpu", 2.0 * one.1 / two.1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_nearest_rank() {
        let values: Vec<u32> = (1..=200).collect();
        assert_eq!([0.0, 0.5, 0.99, 1.0].map(|share| percentile(&values, share)), [1, 100, 198, 200]);
    }

    #[test]
    fn touched_memory_is_resident() {
        let before = resident_bytes();
        let _block = black_box(vec![1_u8; 64 << 20]);
        assert!(resident_bytes() - before > f64::from(60 << 20));
    }
}
