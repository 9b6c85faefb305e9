//! Lets the game thread lock the global realm with plain loads and stores, while no other thread uses it.
//!
//! The game thread writes to its seat, then reads whether the seat is still good. Another thread takes the mutex, marks
//! the seat as no good, then reads whether it is vacant. One of the two must see the other's write, which takes a fence
//! on both sides. The system's process-wide barrier puts one into every running thread, so the rare side pays for both.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Store;
use super::seat::Seat;
use super::thread::thread;

/// How often in a row the game thread must have locked the realm. It spreads the cost of a barrier over many calls.
pub(super) const STREAK: u32 = 1000;

/// One for each thread that has had the realm reserved. That thread may write to its seat at any later time.
static SEATS: Mutex<Vec<&'static Seat>> = Mutex::new(Vec::new());
static VACATED: Condvar = Condvar::new();

/// Reserves the global realm for this thread, if the system allows. Call with its mutex, and nothing open.
#[cold]
pub(super) fn reserve(store: &Store) {
    static HAS_BARRIER: OnceLock<bool> = OnceLock::new();
    let thread = thread();
    if !thread.is_in_global_realm() || !*HAS_BARRIER.get_or_init(|| barrier::prepare() && barrier::issue()) {
        return;
    }
    let seat = thread.reserved.get().unwrap_or_else(|| {
        let seat = &*Box::leak(Box::<Seat>::default());
        SEATS.lock().push(seat);
        seat
    });
    seat.store.store(store.host_pointer().cast().as_ptr(), Ordering::Relaxed);
    store.borrows.reserved.set(Some(seat));
    thread.reserved.set(Some(seat));
    thread.seat.set(seat);
}

/// Waits until the thread that has `seat` has left the realm, and keeps it out. Call with the mutex. If that takes
/// longer than `patience`, or the system refuses the barrier, it says false and the reservation stands.
#[cold]
pub(super) fn revoke(store: &Store, seat: &Seat, patience: Duration) -> bool {
    let (reserved, start) = (seat.store.swap(std::ptr::null_mut(), Ordering::SeqCst), crate::clock::Instant::now());
    let is_told = thread().reserved.get().is_some_and(|own| std::ptr::eq(own, seat)) || barrier::issue();
    // The end of a borrow wakes nobody, since that would cost every borrow a test.
    let (mut seats, mut nap) = (SEATS.lock(), Duration::from_micros(10));
    while !(is_told && seat.is_vacant()) {
        if !is_told || start.elapsed() > patience {
            seat.store.store(reserved, Ordering::Relaxed);
            return false;
        }
        VACATED.wait_for(&mut seats, nap);
        nap = (2 * nap).min(Duration::from_millis(1));
    }
    store.borrows.reserved.set(None);
    true
}

/// For a thread that has left its seat, and found it revoked.
#[cold]
pub(super) fn note_vacated() {
    VACATED.notify_all();
}

#[cfg(all(target_os = "linux", not(miri)))]
mod barrier {
    const PRIVATE_EXPEDITED: libc::c_int = 1 << 3;
    const REGISTER_PRIVATE_EXPEDITED: libc::c_int = 1 << 4;

    fn membarrier(command: libc::c_int) -> bool {
        // SAFETY: this system call reads and writes no memory.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
    }

    pub fn prepare() -> bool {
        membarrier(REGISTER_PRIVATE_EXPEDITED)
    }

    pub fn issue() -> bool {
        membarrier(PRIVATE_EXPEDITED)
    }
}

/// Elsewhere the realm is never reserved, and each call takes the mutex.
#[cfg(not(all(target_os = "linux", not(miri))))]
mod barrier {
    pub fn prepare() -> bool {
        false
    }

    pub fn issue() -> bool {
        false
    }
}
