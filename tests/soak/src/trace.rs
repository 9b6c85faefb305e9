//! The story of a round, for whoever must find out why it fails.

use std::cell::Cell;
use std::fmt::Arguments;
use std::sync::LazyLock;

thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });

pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| std::env::var_os("UOBJECT_SOAK_TRACE").is_some());
    *IS_ON
}

pub fn note(text: Arguments<'_>) {
    if is_on() {
        eprintln!("{}{text}", "  ".repeat(DEPTH.get()));
    }
}

/// Indents what happens inside an action.
pub fn step(name: &str, act: impl FnOnce() -> Option<()>) {
    struct Level(usize);
    impl Drop for Level {
        fn drop(&mut self) {
            DEPTH.set(self.0);
        }
    }
    note(format_args!("{name}"));
    let _level = Level(DEPTH.replace(DEPTH.get() + 1));
    if act().is_none() {
        note(format_args!("not done"));
    }
}
