//! Lets the threads of a round run one at a time, in an order that the seed decides, so that the round replays exactly.
//!
//! A thread may lose its turn wherever the library calls users' code. So it meets all that a race could bring there:
//! another thread drops its counts and checkpoints, takes what it has left, or uses the shared realm between its calls.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, MutexGuard};

use crate::trace;

pub const THREADS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Ready,
    /// It is about to lock the shared realm.
    Knocking,
    Gone,
}

struct Turns {
    random: fastrand::Rng,
    /// One offer in this many is taken.
    rarity: u32,
    threads: [Standing; THREADS],
    running: usize,
    /// The thread that may have the shared realm locked. Any other that tried would hang, and keep the turn.
    tenant: Option<usize>,
}

static TURNS: Mutex<Turns> = Mutex::new(Turns::new(0));
static CALLS: [Condvar; THREADS] = [const { Condvar::new() }; _];

thread_local! {
    /// `None` in a thread that is alone, or races.
    static NUMBER: Cell<Option<usize>> = const { Cell::new(None) };
}

impl Turns {
    const fn new(seed: u64) -> Turns {
        Turns {
            random: fastrand::Rng::with_seed(seed),
            rarity: 1,
            threads: [Standing::Ready; _],
            running: 0,
            tenant: None,
        }
    }

    fn draw_next(&mut self) {
        let can_run = |&thread: &usize| match self.threads[thread] {
            Standing::Ready => true,
            Standing::Knocking => self.tenant.is_none(),
            Standing::Gone => false,
        };
        let candidates = Vec::from_iter((0..THREADS).filter(can_run));
        if let Some(next) = self.random.choice(candidates).filter(|&next| next != self.running) {
            trace::note(format_args!("thread {next} goes on"));
            self.running = next;
            CALLS[next].notify_one();
        }
    }
}

fn wait(turns: MutexGuard<'_, Turns>, thread: usize) -> MutexGuard<'_, Turns> {
    CALLS[thread].wait_while(turns, |turns| turns.running != thread).unwrap()
}

/// Call before the threads of a round start.
pub fn begin(seed: u64) {
    let mut turns = Turns::new(seed);
    turns.rarity = 4 << turns.random.u32(..8);
    *TURNS.lock().unwrap() = turns;
}

/// A thread's part in the turns. Dropping it lets the others go on, also after a fault.
pub struct Seat(usize);

impl Seat {
    pub fn take(thread: usize) -> Seat {
        NUMBER.set(Some(thread));
        drop(wait(TURNS.lock().unwrap(), thread));
        Seat(thread)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        leave_shared_realm();
        NUMBER.set(None);
        let mut turns = TURNS.lock().unwrap();
        turns.threads[self.0] = Standing::Gone;
        turns.draw_next();
    }
}

/// Now and then lets another thread go on.
pub fn offer() {
    let Some(thread) = NUMBER.get() else { return };
    let mut turns = TURNS.lock().unwrap();
    let rarity = turns.rarity;
    if turns.random.u32(..rarity) == 0 {
        turns.draw_next();
        drop(wait(turns, thread));
    }
}

/// Waits until no other thread can have the shared realm locked, and keeps them out of it.
pub fn occupy_shared_realm() {
    let Some(thread) = NUMBER.get() else { return };
    let mut turns = TURNS.lock().unwrap();
    if turns.tenant != Some(thread) {
        turns.threads[thread] = Standing::Knocking;
        turns.draw_next();
        turns = wait(turns, thread);
        (turns.threads[thread], turns.tenant) = (Standing::Ready, Some(thread));
    }
}

pub fn leave_shared_realm() {
    if let Some(thread) = NUMBER.get() {
        TURNS.lock().unwrap().tenant.take_if(|tenant| *tenant == thread);
    }
}
