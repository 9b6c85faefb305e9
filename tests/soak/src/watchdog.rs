//! A thread that hangs cannot be stopped, so its round names its seed and ends the process.

use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::worker::Round;

/// The longest round takes seconds, and a sanitizer on a busy machine multiplies that.
const PATIENCE: Duration = Duration::from_secs(300);

pub fn guard<R>(round: Round, run: impl FnOnce() -> R) -> R {
    let (_under_way, end) = channel::<()>();
    std::thread::spawn(move || {
        if end.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            // The test harness would lose what `eprintln` writes.
            _ = writeln!(std::io::stderr(), "{round} hangs: it has not ended in {PATIENCE:?}");
            std::process::exit(1);
        }
    });
    run()
}
