//! Values that must each be dropped exactly once.

use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};

use crate::chaos::{are_values_calm, is_reckless, meddle, meddle_in_drop};

static MADE: AtomicU64 = AtomicU64::new(0);
static OUTSTANDING: Mutex<BTreeMap<u64, Backtrace>> = Mutex::new(BTreeMap::new());
static IS_TRACING: LazyLock<bool> = LazyLock::new(|| std::env::var_os("UOBJECT_SOAK_LEAKS").is_some());

pub fn made() -> u64 {
    MADE.load(Ordering::Relaxed)
}

pub fn outstanding() -> usize {
    OUTSTANDING.lock().unwrap().len()
}

/// Where the latest value that is outstanding was made.
pub fn latest_origin() -> String {
    OUTSTANDING.lock().unwrap().last_key_value().map(|(_, origin)| origin.to_string()).unwrap_or_default()
}

/// Boxed, so that a sanitizer sees a use after its drop.
pub struct Serial(Box<u64>);

impl Serial {
    pub fn check(&self) {
        let is_outstanding = OUTSTANDING.lock().unwrap().contains_key(&self.0);
        assert!(is_outstanding, "a value was used after its drop");
    }
}

impl Default for Serial {
    fn default() -> Self {
        (!are_values_calm()).then(meddle);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        let origin = if *IS_TRACING { Backtrace::force_capture() } else { Backtrace::disabled() };
        OUTSTANDING.lock().unwrap().insert(number, origin);
        Serial(Box::new(number))
    }
}

impl Clone for Serial {
    fn clone(&self) -> Self {
        let clone = Serial::default();
        self.check();
        clone
    }
}

impl Drop for Serial {
    fn drop(&mut self) {
        let was_outstanding = OUTSTANDING.lock().unwrap().remove(&self.0).is_some();
        assert!(was_outstanding, "a value was dropped twice");
        (!are_values_calm()).then(|| meddle_in_drop(is_reckless()));
    }
}
