//! Running a model for many seeds, and cutting a run that fails down to the steps that it needs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::panic::{catch_unwind, resume_unwind};

use fastrand::Rng;
use uobject::{Realm, Result};

/// The position of a step, behind those of the steps that it lies in.
type Address = Vec<usize>;

#[derive(Default)]
struct Script {
    /// What each step drew from when it first ran, so that leaving one out does not change the others.
    seeds: BTreeMap<Address, u64>,
    left_out: BTreeSet<Address>,
    taken: Vec<Address>,
    next: Address,
    notes: Vec<String>,
}

thread_local!(static SCRIPT: RefCell<Script> = RefCell::default());

/// Runs one step of a model, unless that is being left out.
pub fn step(rng: &mut Rng, run: impl FnOnce(&mut Rng) -> Result<()>) -> Result<()> {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            SCRIPT.with_borrow_mut(|Script { next, .. }| next.pop().and(next.last_mut()).map(|last| *last += 1));
        }
    }
    let is_left_out = SCRIPT.with_borrow_mut(|script| {
        let address = script.next.clone();
        script.next.push(0);
        rng.seed(*script.seeds.entry(address.clone()).or_insert(rng.get_seed()));
        let is_left_out = script.left_out.contains(&address);
        script.taken.extend((!is_left_out).then_some(address));
        is_left_out
    });
    let _leave = Leave;
    if is_left_out { Ok(()) } else { run(rng) }
}

/// Adds a line to the account of a run that fails.
pub fn note(line: String) {
    SCRIPT.with_borrow_mut(|script| script.notes.push(format!("{}{line}", "  ".repeat(script.next.len()))));
}

/// The lines in which two values differ, if they do.
pub fn difference<T: PartialEq + Debug>(found: &T, expected: &T) -> Option<String> {
    (found != expected).then(|| {
        let [found, expected] = [found, expected].map(|value| format!("{value:#?}"));
        let [found, expected] = [&found, &expected].map(|text| Vec::from_iter(text.lines().map(str::trim)));
        let start = found.iter().zip(&expected).take_while(|(a, b)| a == b).count();
        let end = found[start..].iter().rev().zip(expected[start..].iter().rev()).take_while(|(a, b)| a == b).count();
        let [found, expected] = [found, expected]
            .map(|lines| lines[start.saturating_sub(4)..(lines.len() - end + 1).min(lines.len())].join(" "));
        format!("found:    {found:.1500}\nexpected: {expected:.1500}")
    })
}

/// Like `assert_eq`, but it shows only the lines that differ, and only for the shortest run.
pub fn expect<T: PartialEq + Debug>(found: &T, expected: &T, what: &str) {
    if let Some(difference) = difference(found, expected) {
        resume_unwind(Box::new(format!("{what}\n{difference}")));
    }
}

struct Failure {
    notes: Vec<String>,
    fault: String,
}

fn attempt(seed: u64, model: fn(&mut Rng) -> Result<()>) -> Option<Failure> {
    SCRIPT.with_borrow_mut(|script| (script.next, script.taken, script.notes) = (vec![0], Vec::new(), Vec::new()));
    let fault = match catch_unwind(|| Realm::new().enter(|| model(&mut Rng::with_seed(seed)))) {
        Ok(outcome) => outcome.err()?.to_string(),
        Err(panic) => panic.downcast::<String>().map_or_else(|_| "a panic".into(), |text| *text),
    };
    Some(Failure { notes: SCRIPT.with_borrow_mut(|script| std::mem::take(&mut script.notes)), fault })
}

/// Tries to leave out runs of steps, long ones first.
fn shorten(seed: u64, model: fn(&mut Rng) -> Result<()>, mut account: Failure) -> String {
    for length in [16, 4, 1, 1] {
        let steps = SCRIPT.with_borrow(|script| Vec::from_iter(script.taken.iter().rev().cloned()));
        for run in steps.chunks(length) {
            let before = SCRIPT.with_borrow_mut(|script| (script.left_out.clone(), script.taken.clone()));
            SCRIPT.with_borrow_mut(|script| script.left_out.extend(run.iter().cloned()));
            match attempt(seed, model) {
                Some(shorter) => account = shorter,
                None => SCRIPT.with_borrow_mut(|script| (script.left_out, script.taken) = before),
            }
        }
    }
    format!("seed {seed}:\n{}\n{}\n", account.notes.join("\n"), account.fault)
}

/// Runs `model` for the first `count` seeds, or for those in `UOBJECT_EDIT_SEEDS`, such as `0..1000` or `7,9`.
///
/// It names each seed that fails, and shows the shortest run of the first three, or of `UOBJECT_EDIT_SHOWN` of them.
pub fn check(count: u64, model: fn(&mut Rng) -> Result<()>) {
    let wanted = std::env::var("UOBJECT_EDIT_SEEDS").unwrap_or_else(|_| format!("0..{count}"));
    let number = |text: &str| text.parse::<u64>().expect("a seed is a number");
    let seeds = wanted.split(',').flat_map(|range| match range.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(range)..number(range) + 1,
    });
    let shown = std::env::var("UOBJECT_EDIT_SHOWN").map_or(3, |count| number(&count) as usize);
    let mut failed = Vec::new();
    for seed in seeds {
        SCRIPT.take();
        if let Some(account) = attempt(seed, model) {
            failed.push(seed);
            match failed.len() <= shown {
                true => println!("{}", shorten(seed, model, account)),
                false => println!("seed {seed}: {}", account.fault.lines().next().unwrap_or_default()),
            }
        }
    }
    assert!(failed.is_empty(), "the seeds {failed:?} fail");
}
