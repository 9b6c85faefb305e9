//! The recent values of a property, and the clock by which they are shown.

use std::collections::VecDeque;
use std::time::Duration;

use crate::data::{Data, Shape, blend};

pub struct Trail {
    pub property: usize,
    /// By the server's clock, oldest first. Never empty once it has been extended.
    samples: VecDeque<(Duration, Data)>,
}

impl Trail {
    pub fn of(trails: &mut Vec<Trail>, property: usize) -> &mut Trail {
        let position = trails.iter().position(|trail| trail.property == property).unwrap_or_else(|| {
            trails.push(Trail { property, samples: VecDeque::new() });
            trails.len() - 1
        });
        &mut trails[position]
    }

    pub fn extend(&mut self, before: Data, now: &Data, time: Duration, delay: Duration) {
        // A value that has rested sets out when its change arrives, and not at some time during its rest.
        let start = time.saturating_sub(delay);
        if !before.is_absent() && self.samples.back().is_none_or(|&(last, _)| last < start) {
            self.samples.push_back((start, before));
        }
        self.samples.push_back((time, now.clone()));
        // The clock is never behind the newest update, so no time before `start` is asked for again.
        while self.samples.len() > 1 && (self.samples[1].0 <= start || self.samples.len() > 256) {
            self.samples.pop_front();
        }
    }

    pub fn at(&self, time: Duration, shape: Shape) -> Data {
        let next = self.samples.partition_point(|&(sampled, _)| sampled <= time);
        match (next.checked_sub(1).map(|last| &self.samples[last]), self.samples.get(next)) {
            (Some((start, from)), Some((end, to))) => {
                blend(from, to, (time - *start).div_duration_f64(*end - *start), shape)
            }
            (Some((_, only)), None) | (None, Some((_, only))) => only.clone(),
            (None, None) => Data::Absent,
        }
    }
}

/// The client's idea of the server's clock, as that reads when its updates arrive.
#[derive(Default)]
pub struct Clock {
    /// The time of the newest update.
    pub told: Duration,
    pub now: Duration,
}

impl Clock {
    /// A late update holds the clock back only a little, so it follows a drift and never runs backwards.
    pub fn advance(&mut self, delta: Duration, has_news: bool) {
        let lead = (self.now + delta).saturating_sub(self.told);
        let brake = if has_news { (lead / 16).min(delta / 4) } else { Duration::ZERO };
        self.now = (self.now + delta - brake).max(self.told);
    }
}
