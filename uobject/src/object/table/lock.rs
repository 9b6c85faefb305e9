//! A realm's re-entrant lock, its lifetime, and each thread's current realm.

use std::cell::Cell;
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering, fence};
use std::sync::{Arc, LazyLock};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as RawLock;

use super::Slot;
use super::chunk::{chunk_owned_by, owner_of};
use super::open_borrows::Ticket;
use crate::object::Heap;

const GLOBAL_ID: u64 = 1;
static NEXT_REALM: AtomicU64 = AtomicU64::new(GLOBAL_ID + 1);
static GLOBAL: LazyLock<Realm> = LazyLock::new(|| Realm::with_id(GLOBAL_ID));

// Neither has a destructor, so both work inside the destructors of other thread-locals.
thread_local! {
    /// The entered realm, whose lock this thread holds. None means the global one.
    static CURRENT: Cell<Option<NonNull<Heap>>> = const { Cell::new(None) };
    static THREAD_ID: Cell<u64> = const { Cell::new(0) };
}

/// Never 0, and never used again, even after a thread ends with a forgotten guard.
#[inline]
pub(in crate::object) fn thread_id() -> u64 {
    static NEXT_THREAD: AtomicU64 = AtomicU64::new(1);
    if THREAD_ID.get() == 0 {
        THREAD_ID.set(NEXT_THREAD.fetch_add(1, Ordering::Relaxed));
    }
    THREAD_ID.get()
}

type Proof = <RawMutex as RawLock>::Guard;

/// The lock is held while `calls` is above 0 or a borrow is open. The cells belong to its holder.
pub(in crate::object) struct Lock {
    id: u64,
    calls: Cell<usize>,
    is_off_game_thread: Cell<bool>,
    game_thread: Cell<u64>,
    /// The holder's share of the heap's memory. The global heap needs none.
    keep_alive: Cell<Option<Arc<Shared>>>,
    proof: Cell<Option<Proof>>,
    mutex: RawMutex,
    holder: AtomicU64,
    /// The number of `Realm` handles.
    owners: AtomicUsize,
    is_torn_down: AtomicBool,
}

impl Lock {
    #[inline]
    pub fn id(&self) -> u64 {
        self.id
    }

    #[inline]
    pub(super) fn is_held_by_a_call(&self) -> bool {
        self.calls.get() != 0
    }

    #[inline]
    pub fn is_off_game_thread(&self) -> bool {
        self.is_off_game_thread.get()
    }
}

/// A heap, of which only the id, the mutex and the atomics may be touched without the lock.
struct Shared(Heap);

// SAFETY: all else is reached only through a `Held` or a borrow, which are not `Send`. All values
// and closures in a heap are `Send`, and its `Rc`s are cloned only for the length of a call.
unsafe impl Sync for Shared {}
// SAFETY: as above.
unsafe impl Send for Shared {}

/// One level of the lock.
struct Held(NonNull<Heap>);

impl Held {
    #[inline]
    fn again(heap: &Heap) -> Held {
        heap.lock.calls.update(|calls| calls + 1);
        Held(heap.into())
    }

    /// Takes the lock with `lock`, or again if this thread has it.
    #[inline]
    fn take(shared: &Arc<Shared>, lock: impl FnOnce(&RawMutex) -> Option<Proof>) -> Option<Held> {
        let (state, me) = (&shared.0.lock, thread_id());
        // Only this thread ever stores its own id, so a match needs no stronger order.
        if state.holder.load(Ordering::Relaxed) != me {
            state.proof.set(Some(lock(&state.mutex)?));
            state.holder.store(me, Ordering::Relaxed);
            if state.game_thread.get() == 0 {
                state.game_thread.set(me);
            }
            state.is_off_game_thread.set(state.game_thread.get() != me);
            if state.id != GLOBAL_ID {
                state.keep_alive.set(Some(shared.clone()));
            }
        }
        Some(Held::again(&shared.0))
    }

    fn wait_for(shared: &Arc<Shared>) -> Held {
        Held::take(shared, |mutex| Some(mutex.lock())).expect("locking cannot fail")
    }

    #[inline]
    fn heap(&self) -> &Heap {
        // SAFETY: while the lock is held, so is a share of the heap's memory.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn enter<R>(&self, f: impl FnOnce(&Heap) -> R) -> R {
        struct Restore(Option<NonNull<Heap>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.0)));
        f(self.heap())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let heap = self.heap();
        heap.lock.calls.update(|calls| calls - 1);
        if heap.lock.is_held_by_a_call() || heap.borrows.any() {
            return;
        }
        let keep_alive = heap.lock.keep_alive.take();
        let proof = heap.lock.proof.take().expect("the lock is held");
        heap.lock.holder.store(0, Ordering::Relaxed);
        // SAFETY: this thread holds the lock, and its last call and borrow have ended.
        unsafe { heap.lock.mutex.unlock(proof) };
        if let Some(shared) = keep_alive {
            tear_down_if_abandoned(&shared);
        }
    }
}

/// Runs after the last handle goes and after each unlock. Whichever comes last finds the lock free.
fn tear_down_if_abandoned(shared: &Arc<Shared>) {
    let state = &shared.0.lock;
    let is_abandoned = || state.owners.load(Ordering::SeqCst) == 0 && !state.is_torn_down.load(Ordering::SeqCst);
    fence(Ordering::SeqCst);
    if is_abandoned()
        && state.holder.load(Ordering::Relaxed) != thread_id()
        && let Some(held) = Held::take(shared, RawMutex::try_lock)
        && is_abandoned()
    {
        state.is_torn_down.store(true, Ordering::SeqCst);
        held.enter(Heap::tear_down);
    }
}

/// Closes the ticket of a borrow, does what waited for that, and unlocks if nothing else holds on.
///
/// # Safety
/// The ticket must be this thread's, and open in `heap`, which may be freed before this returns.
#[inline(never)]
pub(super) unsafe fn end_borrow(heap: NonNull<Heap>, index: u32, ticket: Ticket) {
    // SAFETY: the open ticket keeps the heap locked and alive.
    let held = Held::again(unsafe { heap.as_ref() });
    held.heap().borrows.close(ticket);
    if held.heap().has_work_after_borrow(index) {
        held.enter(|heap| heap.work_after_borrow(index));
    }
}

#[inline(never)]
fn hold_global() -> Held {
    Held::wait_for(&GLOBAL.0)
}

/// Runs `f` with the current realm's heap, locked.
#[inline(always)]
pub(crate) fn with_heap<R>(f: impl FnOnce(&Heap) -> R) -> R {
    let held;
    let heap = match CURRENT.get() {
        // SAFETY: `CURRENT` is set only for the length of an `enter`, which is further up this stack.
        Some(heap) => unsafe { heap.as_ref() },
        None => {
            held = hold_global();
            held.heap()
        }
    };
    f(heap)
}

/// Runs `f` with the heap of the realm that this thread has entered, if it has entered one.
#[inline(always)]
pub(crate) fn with_entered_heap<R>(f: impl FnOnce(&Heap) -> Option<R>) -> Option<R> {
    // SAFETY: as in `with_heap`.
    f(unsafe { CURRENT.get()?.as_ref() })
}

/// Runs `f` if the slot at `index` is in the realm that this thread has entered.
#[inline(always)]
pub(in crate::object) fn with_entered_slot<R>(index: u32, f: impl FnOnce(&Heap, Slot<'_>) -> Option<R>) -> Option<R> {
    let heap = CURRENT.get().map_or(std::ptr::null_mut(), NonNull::as_ptr);
    // SAFETY: as in `with_heap`. No chunk is owned by null.
    let (chunk, heap) = unsafe { (chunk_owned_by(heap, index)?, &*heap) };
    f(heap, Slot::new(chunk, index))
}

/// Runs `f` if the slot at `index` is in the current realm, and this thread is inside that realm or
/// is its game thread and can lock it without waiting.
#[inline]
pub(in crate::object) fn with_heap_if_at_hand<R>(index: u32, f: impl FnOnce(&Heap, Slot<'_>) -> R) -> Option<R> {
    let held;
    let heap = match CURRENT.get() {
        // SAFETY: as in `with_heap`.
        Some(heap) => unsafe { heap.as_ref() },
        None => {
            held = hold_global_if_at_hand(index)?;
            held.heap()
        }
    };
    Some(f(heap, heap.slot_at(index)?))
}

#[inline(never)]
fn hold_global_if_at_hand(index: u32) -> Option<Held> {
    owner_of(index).filter(|&owner| owner == global_address())?;
    let held = Held::take(&GLOBAL.0, RawMutex::try_lock)?;
    let heap = held.heap();
    let was_inside = heap.lock.calls.get() > 1 || heap.borrows.any();
    (was_inside || !heap.lock.is_off_game_thread()).then_some(held)
}

fn global_address() -> usize {
    std::ptr::from_ref(&GLOBAL.0.0).addr()
}

fn current_address() -> usize {
    CURRENT.get().map_or_else(global_address, |heap| heap.addr().get())
}

/// Which realm has a slot at this moment.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::object) enum Whereabouts {
    Nowhere,
    Here,
    Elsewhere,
}

/// It takes no lock.
pub(in crate::object) fn whereabouts(index: u32) -> Whereabouts {
    match owner_of(index) {
        None => Whereabouts::Nowhere,
        Some(owner) if owner == current_address() => Whereabouts::Here,
        Some(_) => Whereabouts::Elsewhere,
    }
}

/// An isolated heap of objects, with its own names, class defaults, config and collector.
///
/// Free functions and handles use the thread's current realm, which is the global one unless you
/// [`enter`](Realm::enter) another. A clone is another handle to the same realm. When the last
/// handle and the last guard are gone, the realm destroys all that it holds.
pub struct Realm(Arc<Shared>);

impl Realm {
    /// An empty realm.
    pub fn new() -> Realm {
        Realm::with_id(NEXT_REALM.fetch_add(1, Ordering::Relaxed))
    }

    fn with_id(id: u64) -> Realm {
        let lock = Lock {
            id,
            calls: Cell::new(0),
            is_off_game_thread: Cell::new(false),
            game_thread: Cell::new(0),
            keep_alive: Cell::new(None),
            proof: Cell::new(None),
            mutex: RawMutex::INIT,
            holder: AtomicU64::new(0),
            owners: AtomicUsize::new(1),
            is_torn_down: AtomicBool::new(false),
        };
        Realm(Arc::new(Shared(Heap::new(lock))))
    }

    /// The realm of every thread that has entered no other. It is never dropped.
    pub fn global() -> &'static Realm {
        &GLOBAL
    }

    /// A handle to this thread's current realm.
    pub fn current() -> Realm {
        if current_address() == global_address() {
            return GLOBAL.clone();
        }
        with_heap(|heap| {
            let shared = heap.lock.keep_alive.take().expect("an entered realm is kept alive");
            heap.lock.keep_alive.set(Some(shared.clone()));
            // A `Drop` may ask while the realm is being torn down. It is then torn down again later.
            heap.lock.is_torn_down.store(false, Ordering::SeqCst);
            heap.lock.owners.fetch_add(1, Ordering::SeqCst);
            Realm(shared)
        })
    }

    /// Makes this the thread's current realm while `f` runs, and holds its lock meanwhile.
    ///
    /// Calls inside are faster, as they take no lock. Other threads that use this realm wait, so do
    /// not wait for one of them in `f`. Calls nest; two threads that enter two realms in opposite
    /// orders deadlock, as with any two locks.
    pub fn enter<R>(&self, f: impl FnOnce() -> R) -> R {
        Held::wait_for(&self.0).enter(|heap| {
            if heap.lock.calls.get() == 1 {
                heap.deliver_mail();
            }
            f()
        })
    }

    /// Makes the calling thread the game thread: the one that may collect, and whose new objects
    /// are not `ASYNC`. Until this is called, that is the first thread to use the realm.
    pub fn claim(&self) {
        let held = Held::wait_for(&self.0);
        held.heap().lock.game_thread.set(thread_id());
        held.heap().lock.is_off_game_thread.set(false);
    }
}

impl Default for Realm {
    fn default() -> Realm {
        Realm::new()
    }
}

impl Clone for Realm {
    fn clone(&self) -> Realm {
        let shared = self.0.clone();
        shared.0.lock.owners.fetch_add(1, Ordering::SeqCst);
        Realm(shared)
    }
}

impl Drop for Realm {
    fn drop(&mut self) {
        if self.0.0.lock.owners.fetch_sub(1, Ordering::SeqCst) == 1 {
            tear_down_if_abandoned(&self.0);
        }
    }
}

impl PartialEq for Realm {
    fn eq(&self, other: &Realm) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Realm {}

// A realm stays usable after a panic in any code that it runs.
impl std::panic::UnwindSafe for Realm {}
impl std::panic::RefUnwindSafe for Realm {}

impl fmt::Debug for Realm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.0.lock.id {
            GLOBAL_ID => f.write_str("Realm(global)"),
            id => write!(f, "Realm({id})"),
        }
    }
}
