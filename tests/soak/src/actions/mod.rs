//! All that a thread, or a hook in the middle of another action, may do. Refusals are expected.

mod checkpoints;
pub mod network;
mod objects;
mod picks;
mod prefabs;
mod runtime;

use std::cell::RefCell;

use uobject::Result;
use uobject::prelude::*;

use crate::chaos::{number, one_in};
use crate::{tally, turns};

/// `None` if the action could not be taken, or was refused.
type Done = Option<()>;

/// A name, a weight, and what to do.
type Action = (&'static str, usize, fn() -> Done);

/// A checkpoint or a server turns the library's fast paths off, so each of these is left out of some rounds.
const OPTIONAL: [&[Action]; 4] = [checkpoints::ACTIONS, runtime::ACTIONS, prefabs::ACTIONS, network::ACTIONS];

/// The checks that prove a feature. Each is made only when nothing has interfered, so a run must show that it was.
const CHECKS: [&str; 6] = [
    checkpoints::CHECK,
    checkpoints::GUARD_CHECK,
    runtime::CHECK,
    prefabs::VALUE_CHECK,
    prefabs::PART_CHECK,
    network::CHECK,
];

thread_local! {
    /// Each action of this round, as often as its weight says.
    static URN: RefCell<Vec<&'static Action>> = const { RefCell::new(Vec::new()) };
}

/// Chooses the features of a round, alike on each of its threads.
pub fn begin(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let chosen = OPTIONAL.into_iter().filter(|_| random.u8(..4) > 0).chain([objects::ACTIONS]).flatten();
    URN.set(chosen.flat_map(|action| std::iter::repeat_n(action, action.1)).collect());
}

pub fn take_any() {
    turns::offer();
    let (name, _, act) = URN.with_borrow(|urn| urn[number(..urn.len())]);
    crate::trace::step(name, || act().inspect(|()| succeed(name)));
}

fn succeed(name: &str) {
    tally::add(name, 1);
}

fn names() -> impl Iterator<Item = &'static str> {
    OPTIONAL.into_iter().chain([objects::ACTIONS]).flatten().map(|action| action.0)
}

pub fn summary() -> String {
    let checks = CHECKS.map(|check| format!("\n  {} times {check}", tally::of(check)));
    format!("{} actions that succeeded{}", names().map(tally::of).sum::<u64>(), checks.concat())
}

/// Some actions need more luck than a short run has, so that answers only for the checks, and not for the rarest.
pub fn never_successful(is_long_run: bool) -> Vec<&'static str> {
    let checks = CHECKS.into_iter().filter(|&check| is_long_run || check != checkpoints::GUARD_CHECK);
    names().filter(|_| is_long_run).chain(checks).filter(|name| tally::of(name) == 0).collect()
}

/// Takes a few actions, and sometimes fails.
fn take_some() -> Result<()> {
    (0..number(1..5)).for_each(|_| take_any());
    if one_in(6) { Obj::<Object>::default().destroy() } else { Ok(()) }
}
