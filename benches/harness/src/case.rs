//! One piece of work, and the figures that it records.

use std::time::Duration;

use crate::measure::cpu_time;

/// One library's way of doing one piece of work. It panics if its results are wrong.
pub struct Case {
    pub name: &'static str,
    pub side: &'static str,
    pub(crate) run: Box<Work>,
}

type Work = dyn Fn(usize, &mut Sample);

impl Case {
    /// `run` is given the number of objects.
    pub fn new(name: &'static str, side: &'static str, run: impl Fn(usize, &mut Sample) + 'static) -> Self {
        Self { name, side, run: Box::new(run) }
    }
}

/// The figures of one run of a case, each under the name of its metric.
#[derive(Debug, Default)]
pub struct Sample {
    pub(crate) figures: Vec<(&'static str, f64)>,
}

impl Sample {
    pub fn record(&mut self, metric: &'static str, value: f64) {
        self.figures.push((metric, value));
    }

    /// Records `spent` in nanoseconds for each of `operations`.
    pub fn record_time(&mut self, metric: &'static str, operations: usize, spent: Duration) {
        self.record(metric, spent.as_secs_f64() * 1e9 / operations as f64);
    }

    /// Runs `work` and records its CPU time in nanoseconds for each of `operations`.
    pub fn time<R>(&mut self, metric: &'static str, operations: usize, work: impl FnOnce() -> R) -> R {
        let (result, spent) = cpu_time(work);
        self.record_time(metric, operations, spent);
        result
    }

    /// Times a `pass` over `objects` that is too short to time once, and checks that each gives `expected`.
    /// The first pass warms the caches and is not counted.
    pub fn time_passes(&mut self, metric: &'static str, objects: usize, expected: u64, mut pass: impl FnMut() -> u64) {
        const AT_LEAST: Duration = Duration::from_millis(40);
        let (mut passes, mut spent) = (0, Duration::ZERO);
        assert_eq!(pass(), expected, "{metric}");
        while spent < AT_LEAST {
            let (result, time) = cpu_time(&mut pass);
            assert_eq!(result, expected, "{metric}");
            passes += 1;
            spent += time;
        }
        self.record_time(metric, passes * objects, spent);
    }
}
