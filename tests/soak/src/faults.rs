//! Injected panics pass the panic hook by, so whatever reaches it is a fault, even if it is then caught.

use std::sync::atomic::{AtomicBool, Ordering};

static HAS_FAULT: AtomicBool = AtomicBool::new(false);

/// The report names the thread, and so the seed.
pub fn watch() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        HAS_FAULT.store(true, Ordering::Relaxed);
        report(panic);
    }));
}

pub fn any() -> bool {
    HAS_FAULT.load(Ordering::Relaxed)
}

/// Whether there has been one since the last call.
pub fn take() -> bool {
    HAS_FAULT.swap(false, Ordering::Relaxed)
}
