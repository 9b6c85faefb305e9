//! Each thread's random numbers, and what users' code does with them when the library calls it.

use std::backtrace::Backtrace;
use std::cell::{Cell, RefCell};
use std::ops::RangeBounds;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::LocalKey;

use uobject::Realm;

use crate::{actions, tally, trace, turns};

thread_local! {
    static RANDOM: RefCell<fastrand::Rng> = const { RefCell::new(fastrand::Rng::with_seed(0)) };
    /// How many more actions and panics may be nested in the present one.
    static FUEL: Cell<u32> = const { Cell::new(0) };
    /// One call in this many meddles.
    static RARITY: Cell<usize> = const { Cell::new(1) };
    /// How often users' code has changed something, or may have.
    static INTERFERENCES: Cell<u64> = const { Cell::new(0) };
    /// Whether the present action was taken by users' code that the library has called.
    static IS_NESTED: Cell<bool> = const { Cell::new(false) };
    static ARE_VALUES_CALM: Cell<bool> = const { Cell::new(false) };
    static IS_RECKLESS: Cell<bool> = const { Cell::new(false) };
    static MAY_USE_GLOBAL_REALM: Cell<bool> = const { Cell::new(false) };
}

pub fn begin(seed: u64, is_reckless: bool, may_use_global_realm: bool) {
    IS_RECKLESS.set(is_reckless);
    RANDOM.set(fastrand::Rng::with_seed(seed));
    MAY_USE_GLOBAL_REALM.set(may_use_global_realm);
}

pub fn number(range: impl RangeBounds<usize>) -> usize {
    RANDOM.with_borrow_mut(|random| random.usize(range))
}

pub fn one_in(chances: usize) -> bool {
    number(..chances) == 0
}

pub fn choose<T: Clone>(all: &[T]) -> Option<T> {
    (!all.is_empty()).then(|| all[number(..all.len())].clone())
}

/// Takes a random item out.
pub fn draw<T>(all: &mut Vec<T>) -> Option<T> {
    (!all.is_empty()).then(|| all.swap_remove(number(..all.len())))
}

/// Runs `f` while users' code misbehaves, and catches what it throws.
pub fn unleashed(f: impl FnOnce()) {
    FUEL.set(number(..6) as u32);
    RARITY.set(1 << number(..6));
    let _ = catch_unwind(AssertUnwindSafe(f));
    FUEL.set(0);
}

/// Runs `f` while users' code behaves.
pub fn calmly<R>(f: impl FnOnce() -> R) -> R {
    with(&FUEL, 0, f)
}

/// Runs `f` while hooks and listeners may misbehave, but the `Clone`, `Default` and `Drop` of values do not.
pub fn with_calm_values<R>(f: impl FnOnce() -> R) -> R {
    with(&ARE_VALUES_CALM, true, f)
}

pub fn are_values_calm() -> bool {
    ARE_VALUES_CALM.get()
}

fn with<T: Copy, R>(cell: &'static LocalKey<Cell<T>>, value: T, f: impl FnOnce() -> R) -> R {
    let before = cell.replace(value);
    let outcome = catch_unwind(AssertUnwindSafe(f));
    cell.set(before);
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

pub fn is_nested() -> bool {
    IS_NESTED.get()
}

pub fn interfere() {
    INTERFERENCES.set(INTERFERENCES.get() + 1);
}

/// Also says whether users' code has left everything alone meanwhile, so that the outcome can be predicted.
pub fn watched<R>(f: impl FnOnce() -> R) -> (R, bool) {
    let before = INTERFERENCES.get();
    (f(), INTERFERENCES.get() == before)
}

/// Does nothing, takes any action, or panics now or later. Even while users' code behaves, other threads may go on.
pub fn meddle() {
    turns::offer();
    if FUEL.get() == 0 || !one_in(RARITY.get()) {
        return;
    }
    let is_in_realm = MAY_USE_GLOBAL_REALM.get() || Realm::current() != *Realm::global();
    if is_in_realm && one_in(8) {
        // This makes the end of a guard panic, which is easily taken for harmless.
        interfere();
        return uobject::defer(|| _ = (FUEL.get() > 0).then(panic));
    }
    if one_in(4) {
        panic();
    }
    burn_fuel();
    if is_in_realm {
        with(&IS_NESTED, true, actions::take_any);
    }
}

fn burn_fuel() {
    FUEL.set(FUEL.get() - 1);
    interfere();
}

fn panic() {
    burn_fuel();
    trace::is_on().then(|| trace::note(format_args!("panic {}", Backtrace::capture())));
    tally::add("panics", 1);
    resume_unwind(Box::new("injected"));
}

/// A `Drop` that panics during a panic aborts any Rust program, so this one does not. Hooks have no such care.
pub fn meddle_in_drop(may_panic: bool) {
    if may_panic && !std::thread::panicking() { meddle() } else { drop(catch_unwind(meddle)) }
}

/// Whether the `Drop` of any value may panic, and not only an object's. Rust then leaks a value that is
/// being returned, and the rest of a `HashMap`, so such a round cannot be held to dropping all.
pub fn is_reckless() -> bool {
    IS_RECKLESS.get()
}
