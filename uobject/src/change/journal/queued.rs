//! Work that waits for the end of a borrow, and is called off if the transaction that asked for it is taken back.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Reversible, is_recording, record};
use crate::realm::{defer, with_heap};

/// Whether it is to run, until its turn has come.
struct Queued(Arc<Mutex<Option<bool>>>);

impl Reversible for Queued {
    fn exchange(&mut self) {
        self.0.lock().iter_mut().for_each(|is_wanted| *is_wanted = !*is_wanted);
    }

    fn is_moot(&self) -> bool {
        self.0.lock().is_none()
    }
}

pub(crate) fn defer_revocably(job: impl FnOnce() + Send + 'static) {
    if !with_heap(is_recording) {
        return defer(job);
    }
    let is_wanted = Arc::new(Mutex::new(Some(true)));
    record(|| Queued(is_wanted.clone()));
    defer(move || {
        if { is_wanted.lock().take() } == Some(true) {
            job();
        }
    });
}
