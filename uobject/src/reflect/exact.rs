//! Copies that stand in for their original later, and so also have what a clone leaves out.

use std::cell::Cell;

thread_local!(static IS_EXACT: Cell<bool> = const { Cell::new(false) });

/// Whether a clone that is made now is to have the closures of its delegates.
pub(crate) fn is_copying_exactly() -> bool {
    IS_EXACT.get()
}

pub(crate) fn copying_exactly<R>(copy: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_EXACT.set(self.0);
        }
    }
    let _restore = Restore(IS_EXACT.replace(true));
    copy()
}
