//! Mixes every feature at random, on several threads and realms, while users' code re-enters and panics.
//!
//! `UOBJECT_SOAK_SEEDS=100..5000` runs other rounds. Each replays exactly, unless its threads race.
//! `UOBJECT_SOAK_TRACE=1` shows where a leaked value was made.
#![forbid(unsafe_code)]

mod actions;
mod chaos;
mod classes;
mod faults;
mod ledger;
mod turns;
mod worker;

use std::ops::Range;

use uobject::Realm;

use worker::{Round, is_reckless};

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("UOBJECT_SOAK_SEEDS") else { return 0..24 };
    let ends = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    ends.expect("UOBJECT_SOAK_SEEDS is a range such as 100..5000")
}

/// One test, since the ledger and the panic hook are the process's.
#[test]
fn soak() {
    faults::watch();
    let seeds = seeds();
    for seed in seeds.clone() {
        let before = ledger::outstanding();
        Round::new(seed, Realm::new()).run();
        faults::assert_none();
        let leaked = ledger::outstanding() - before;
        assert!(
            leaked == 0 || is_reckless(seed),
            "seed {seed}: {leaked} values were never dropped, the last from:\n{}",
            ledger::latest_origin()
        );
    }
    // The global realm is locked call by call. It never ends, so these rounds come last.
    for seed in seeds.clone().filter(|seed| seed % 32 == 1) {
        Round::new(seed, Realm::global().clone()).run();
        faults::assert_none();
    }
    println!("{} values, {} panics, {} actions that succeeded", ledger::made(), chaos::panics(), actions::successes());
    if seeds.count() >= 24 {
        assert_eq!(actions::never_successful(), [""; 0]);
        assert!(chaos::panics() > 0);
    }
}
