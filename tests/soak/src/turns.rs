//! Lets the threads of a round act one after another, so that the round replays exactly.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::faults;

pub struct Turns {
    threads: u64,
    taken: Mutex<u64>,
    passed: Condvar,
}

impl Turns {
    pub fn new(threads: u64) -> Turns {
        Turns { threads, taken: Mutex::new(0), passed: Condvar::new() }
    }

    /// Every thread must take as many turns as the others. After a fault none waits, since one may be gone.
    pub fn take(&self, thread: u64, f: impl FnOnce()) {
        let mut taken = self.taken.lock().unwrap();
        while *taken % self.threads != thread && !faults::any() {
            taken = self.passed.wait_timeout(taken, Duration::from_millis(100)).unwrap().0;
        }
        drop(taken);
        f();
        *self.taken.lock().unwrap() += 1;
        self.passed.notify_all();
    }
}
