//! How a thread that does not hold a realm's lock leaves word for it.
#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::chunk::mailbox_of;
use crate::handle::{Obj, Object};

/// What a handle that may be outside its realm asks of it.
#[derive(Clone, Copy)]
pub(crate) enum Mail {
    Retain,
    Release,
    /// Destroy a buried object for good.
    Discard,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    has_mail: AtomicBool,
    mail: Mutex<Vec<(Mail, Obj<Object>)>>,
}

impl Mailbox {
    #[cold]
    pub fn post(mail: Mail, object: Obj<Object>) {
        // If the realm is gone, so is the object. If the chunk has a new owner, the generation differs.
        if let Some(mailbox) = mailbox_of(object.index()) {
            let mut queue = mailbox.mail.lock();
            queue.push((mail, object));
            mailbox.has_mail.store(true, Ordering::Release);
        }
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.has_mail.load(Ordering::Acquire)
    }

    pub fn take(&self) -> Vec<(Mail, Obj<Object>)> {
        let mut queue = self.mail.lock();
        self.has_mail.store(false, Ordering::Relaxed);
        std::mem::take(&mut *queue)
    }
}
