//! How often each thing has happened, in this process and in those that it has started.

use std::collections::BTreeMap;
use std::sync::Mutex;

static COUNTS: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());

pub fn add(name: &str, more: u64) {
    let mut counts = COUNTS.lock().unwrap();
    match counts.get_mut(name) {
        Some(count) => *count += more,
        None => _ = counts.insert(name.to_owned(), more),
    }
}

pub fn of(name: &str) -> u64 {
    COUNTS.lock().unwrap().get(name).copied().unwrap_or(0)
}

/// Writes the counts for [`read`].
pub fn print() {
    COUNTS.lock().unwrap().iter().for_each(|(name, count)| println!("\ntally {count} {name}"));
}

/// Adds the counts in the output of another process.
pub fn read(output: &str) {
    let entries = output.lines().filter_map(|line| line.strip_prefix("tally ")?.split_once(' '));
    entries.for_each(|(count, name)| add(name, count.parse().unwrap()));
}
