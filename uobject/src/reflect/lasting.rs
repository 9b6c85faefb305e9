//! Descriptions that are made at run time. References to them are `'static`, so each is made once and all are counted.
#![forbid(unsafe_code)]

use std::any::{Any, TypeId};
use std::sync::LazyLock;

use ahash::AHashMap;
use parking_lot::Mutex;

use crate::error::{Result, error};

const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Table {
    made: AHashMap<(TypeId, String), &'static (dyn Any + Send + Sync)>,
    bytes: usize,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

impl Table {
    fn add(&mut self, bytes: usize, limit: usize) -> Result<()> {
        if self.bytes.saturating_add(bytes) > limit {
            let limit = MAX_BYTES >> 20;
            return Err(error!(Limit, "the descriptions of run-time classes and types have used their {limit} MiB"));
        }
        self.bytes += bytes;
        Ok(())
    }
}

/// Counts memory that is never freed.
pub(crate) fn charge(bytes: usize) -> Result<()> {
    TABLE.lock().add(bytes, MAX_BYTES)
}

/// The one `T` for this key. `bytes` estimates what it owns, beyond a text as long as its key.
pub(crate) fn lasting<T: Any + Send + Sync>(key: String, bytes: usize, make: impl FnOnce() -> T) -> Result<&'static T> {
    within(MAX_BYTES, key, bytes, make)
}

/// The same for what follows from a description that has been admitted, and so must not fail.
pub(crate) fn lasting_anyway<T: Any + Send + Sync>(key: String, bytes: usize, make: impl FnOnce() -> T) -> &'static T {
    within(usize::MAX, key, bytes, make).expect("memory ends before that limit")
}

fn within<T: Any + Send + Sync>(
    limit: usize,
    key: String,
    bytes: usize,
    make: impl FnOnce() -> T,
) -> Result<&'static T> {
    let typed = |made: &'static (dyn Any + Send + Sync)| made.downcast_ref().expect("it is filed under its own type");
    let key = (TypeId::of::<T>(), key);
    let mut table = TABLE.lock();
    if let Some(&made) = table.made.get(&key) {
        return Ok(typed(made));
    }
    table.add(64 + 2 * key.1.len() + size_of::<T>() + bytes, limit)?;
    // `make` may need others. Of two threads that make the same, the first wins.
    drop(table);
    let made = make();
    Ok(typed(*TABLE.lock().made.entry(key).or_insert_with(|| Box::leak(Box::new(made)))))
}
