//! Mixes every feature at random, on several threads and realms, while users' code re-enters and panics.
//!
//! `UOBJECT_SOAK_SEEDS=100..5000` runs other rounds. Each replays exactly, unless its name says that it races.
//! `UOBJECT_SOAK_TRACE=1` prints each action, and `UOBJECT_SOAK_LEAKS=1` shows where a leaked value was made.
#![forbid(unsafe_code)]

mod actions;
mod batches;
mod chaos;
mod classes;
mod faults;
mod ledger;
mod tally;
mod trace;
mod turns;
mod watchdog;
mod worker;

use std::ops::Range;

use worker::{Round, clear_global_realm};

const SEEDS: &str = "UOBJECT_SOAK_SEEDS";

fn chosen_seeds() -> Option<Range<u64>> {
    let range = std::env::var(SEEDS).ok()?;
    let ends = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    Some(ends.expect("UOBJECT_SOAK_SEEDS is a range such as 100..5000"))
}

/// Says whether the round was clean. What was not has been printed.
fn run(round: Round) -> bool {
    let before = ledger::outstanding();
    watchdog::guard(round, || {
        round.run();
        round.is_global.then(clear_global_realm);
    });
    tally::add(if round.is_race { "races" } else { "rounds in turns" }, 1);
    if faults::take() {
        return false;
    }
    let leaked = if round.is_global || round.is_reckless() { 0 } else { ledger::outstanding().saturating_sub(before) };
    if leaked > 0 {
        eprintln!("{round}: {leaked} values were never dropped, the last from:\n{}", ledger::latest_origin());
    }
    leaked == 0
}

/// Those that race come last, so that what they leave in the process cannot keep the others from replaying.
fn rounds(seeds: Range<u64>, has_races: bool) -> impl Iterator<Item = Round> {
    let private = seeds.map(|seed| Round { seed, is_global: false, is_race: false });
    let global = |round| Round { is_global: true, ..round };
    let races = private.clone().filter(move |round| has_races && round.has_several_threads());
    let races = races.map(|round| Round { is_race: true, ..round });
    let in_turns = private.clone().chain(private.filter(|round| round.seed % 32 == 1).map(global));
    in_turns.chain(races.clone().take(12)).chain(races.take(4).map(global))
}

/// Gives the rounds that have failed.
fn run_here(rounds: impl Iterator<Item = Round>) -> Vec<String> {
    faults::watch();
    let mut failed = Vec::<Round>::new();
    for round in rounds {
        // The global realm never ends, so a fault there would show in its later rounds too.
        let is_spoiled = round.is_global && failed.iter().any(|failed| failed.is_global);
        if !is_spoiled && !run(round) {
            failed.push(round);
        }
    }
    tally::add("values", ledger::made());
    failed.iter().map(Round::to_string).collect()
}

/// One test, since the ledger and the panic hook are the process's.
#[test]
fn soak() {
    // The default run must give the same result every time, and a trace must be in order.
    let has_races = chosen_seeds().is_some() && !trace::is_on();
    let seeds = chosen_seeds().unwrap_or(0..24);
    let failed = match batches::of(seeds.clone()) {
        batches if batches.len() > 1 => batches::run(batches).iter().map(|batch| format!("{batch:?}")).collect(),
        _ => run_here(rounds(seeds.clone(), has_races)),
    };
    if batches::is_one() {
        tally::print();
        return assert!(failed.is_empty(), "these have failed: {failed:?}");
    }
    let counts = ["rounds in turns", "races", "values", "panics"].map(|name| format!("{} {name}", tally::of(name)));
    println!("{}, {}", counts.join(", "), actions::summary());
    assert!(failed.is_empty(), "these have failed: {failed:?}");
    let count = seeds.count();
    if count >= 24 {
        assert_eq!(actions::never_successful(count >= 200), [""; 0]);
        assert!(tally::of("panics") > 0);
    }
}
