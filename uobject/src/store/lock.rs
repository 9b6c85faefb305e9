//! A realm's re-entrant lock, its lifetime, and each thread's current realm.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering, fence};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::RawMutex;
use parking_lot::lock_api::{RawMutex as RawLock, RawMutexTimed};

use super::chunk::{chunk_owned_by, owner_of};
use super::open_borrows::BorrowId;
use super::{Gate, Hints, Host, Slot, Store};

const GLOBAL_ID: u64 = 1;
static NEXT_REALM: AtomicU64 = AtomicU64::new(GLOBAL_ID + 1);
static GLOBAL: OnceLock<Owner> = OnceLock::new();

// Neither has a destructor, so both work inside the destructors of other thread-locals.
thread_local! {
    /// The host of the entered realm, whose lock this thread holds. None means the global one.
    static CURRENT: Cell<Option<NonNull<Store>>> = const { Cell::new(None) };
    static THREAD_ID: Cell<u64> = const { Cell::new(0) };
}

/// Never 0, and never used again, even after a thread ends with a forgotten guard.
#[inline]
pub(crate) fn thread_id() -> u64 {
    static NEXT_THREAD: AtomicU64 = AtomicU64::new(1);
    if THREAD_ID.get() == 0 {
        THREAD_ID.set(NEXT_THREAD.fetch_add(1, Ordering::Relaxed));
    }
    THREAD_ID.get()
}

type Proof = <RawMutex as RawLock>::Guard;

/// The lock is held while `calls` is above 0 or a borrow is open. The cells belong to its holder.
pub(super) struct Lock {
    id: u64,
    calls: Cell<usize>,
    is_off_game_thread: Cell<bool>,
    game_thread: Cell<u64>,
    /// The holder's share of the store's memory. The global store needs none.
    keep_alive: Cell<Option<Shared>>,
    proof: Cell<Option<Proof>>,
    mutex: RawMutex,
    holder: AtomicU64,
    /// The number of `Realm` handles.
    owners: AtomicUsize,
    is_torn_down: AtomicBool,
}

impl Lock {
    #[inline]
    pub fn is_held_by_a_call(&self) -> bool {
        self.calls.get() != 0
    }
}

impl Store {
    /// Tells this realm from every other that the process has had.
    #[inline]
    pub fn realm_id(&self) -> u64 {
        self.lock.id
    }

    #[inline]
    pub fn is_off_game_thread(&self) -> bool {
        self.lock.is_off_game_thread.get()
    }
}

/// A store, of which only the id, the mutex and the atomics may be touched without the lock.
#[derive(Clone)]
struct Shared(Arc<dyn Host>);

impl Shared {
    #[inline]
    fn store(&self) -> &Store {
        // SAFETY: a host begins with its store.
        unsafe { &*Arc::as_ptr(&self.0).cast() }
    }
}

// SAFETY: all else is reached only through a `Held` or a borrow, which are not `Send`. All values
// and closures in a store are `Send`, and its `Rc`s are cloned only for the length of a call.
unsafe impl Sync for Shared {}
// SAFETY: as above.
unsafe impl Send for Shared {}

/// One level of the lock.
struct Held(NonNull<Store>);

impl Held {
    #[inline]
    fn again(store: &Store) -> Held {
        store.lock.calls.update(|calls| calls + 1);
        Held(store.host_pointer().cast())
    }

    /// Takes the lock with `lock`, or again if this thread has it.
    #[inline]
    fn take(shared: &Shared, lock: impl FnOnce(&RawMutex) -> Option<Proof>) -> Option<Held> {
        let (state, me) = (&shared.store().lock, thread_id());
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
        Some(Held::again(shared.store()))
    }

    fn wait_for(shared: &Shared) -> Held {
        Held::take(shared, |mutex| Some(mutex.lock())).expect("locking cannot fail")
    }

    #[inline]
    fn store(&self) -> &Store {
        // SAFETY: while the lock is held, so is a share of the store's memory.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn enter<R>(&self, f: impl FnOnce(&Store) -> R) -> R {
        struct Restore(Option<NonNull<Store>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.0)));
        f(self.store())
    }

    #[inline]
    fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        self.enter(|store| {
            if store.lock.calls.get() == 1 {
                store.host().entered();
            }
            f()
        })
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let store = self.store();
        store.lock.calls.update(|calls| calls - 1);
        if store.lock.is_held_by_a_call() || store.borrows.any() {
            return;
        }
        let keep_alive = store.lock.keep_alive.take();
        let proof = store.lock.proof.take().expect("the lock is held");
        store.lock.holder.store(0, Ordering::Relaxed);
        // SAFETY: this thread holds the lock, and its last call and borrow have ended.
        unsafe { store.lock.mutex.unlock(proof) };
        if let Some(shared) = keep_alive {
            tear_down_if_abandoned(&shared);
        }
    }
}

/// Runs after the last handle goes and after each unlock. Whichever comes last finds the lock free.
fn tear_down_if_abandoned(shared: &Shared) {
    let state = &shared.store().lock;
    let is_abandoned = || state.owners.load(Ordering::SeqCst) == 0 && !state.is_torn_down.load(Ordering::SeqCst);
    fence(Ordering::SeqCst);
    if is_abandoned()
        && state.holder.load(Ordering::Relaxed) != thread_id()
        && let Some(held) = Held::take(shared, RawMutex::try_lock)
        && is_abandoned()
    {
        state.is_torn_down.store(true, Ordering::SeqCst);
        held.enter(|store| store.host().tear_down());
    }
}

/// Closes the id of a borrow, does what waited for that, and unlocks if nothing else holds on.
///
/// # Safety
/// The id must be this thread's, and open in `store`, which may be freed before this returns.
#[inline(never)]
pub(super) unsafe fn end_borrow(store: NonNull<Store>, index: u32, id: BorrowId) {
    // SAFETY: the open id keeps the store locked and alive.
    let held = Held::again(unsafe { store.as_ref() });
    held.store().borrows.close(id);
    if held.store().slot(index).hints(Hints::AWAITED) || held.store().gate_has(Gate::DEFERRED) {
        held.enter(|store| store.host().borrow_ended(store.slot(index)));
    }
}

#[inline(never)]
fn hold_global<H: Host>() -> Held {
    Held::wait_for(&Owner::global::<H>().0)
}

/// Runs `f` with the current realm, locked.
#[inline(always)]
pub(crate) fn with_host<H: Host, R>(f: impl FnOnce(&H) -> R) -> R {
    let held;
    let host = match CURRENT.get() {
        Some(host) => host,
        None => {
            held = hold_global::<H>();
            held.0
        }
    };
    // SAFETY: `held` has the lock, or else the `enter` further up this stack that set `CURRENT`. All hosts are `H`s.
    f(unsafe { host.cast().as_ref() })
}

/// Runs `f` if the slot at `index` is in the realm that this thread has entered.
#[inline(always)]
pub(crate) fn with_entered_slot<R>(index: u32, f: impl FnOnce(&Store, Slot<'_>) -> Option<R>) -> Option<R> {
    let store = CURRENT.get().map_or(std::ptr::null_mut(), NonNull::as_ptr);
    // SAFETY: as in `with_host`. No chunk is owned by null.
    let (chunk, store) = unsafe { (chunk_owned_by(store, index)?, &*store) };
    f(store, Slot::new(chunk, index))
}

/// Runs `f` if the slot at `index` is in the current realm, and this thread is inside that realm or
/// is its game thread and can lock it without waiting.
#[inline]
pub(crate) fn with_host_if_at_hand<H: Host, R>(index: u32, f: impl FnOnce(&H, Slot<'_>) -> R) -> Option<R> {
    let held;
    let host = match CURRENT.get() {
        Some(host) => host,
        None => {
            held = hold_global_if_at_hand(index)?;
            held.0
        }
    };
    // SAFETY: as in `with_host`.
    let (store, host) = unsafe { (host.as_ref(), host.cast().as_ref()) };
    Some(f(host, store.slot_at(index)?))
}

#[inline(never)]
fn hold_global_if_at_hand(index: u32) -> Option<Held> {
    owner_of(index).filter(|&owner| owner == global_address())?;
    let held = Held::take(&GLOBAL.get()?.0, RawMutex::try_lock)?;
    let store = held.store();
    let was_inside = store.lock.calls.get() > 1 || store.borrows.any();
    (was_inside || !store.is_off_game_thread()).then_some(held)
}

fn global_address() -> usize {
    GLOBAL.get().map_or(0, |global| Arc::as_ptr(&global.0.0).addr())
}

fn current_address() -> usize {
    CURRENT.get().map_or_else(global_address, |store| store.addr().get())
}

/// Which realm has a slot at this moment.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Whereabouts {
    Nowhere,
    Here,
    Elsewhere,
}

/// It takes no lock.
pub(crate) fn whereabouts(index: u32) -> Whereabouts {
    match owner_of(index) {
        None => Whereabouts::Nowhere,
        Some(owner) if owner == current_address() => Whereabouts::Here,
        Some(_) => Whereabouts::Elsewhere,
    }
}

/// One of the handles that keep a realm from being torn down.
pub(crate) struct Owner(Shared);

impl Owner {
    pub fn new<H: Host>() -> Owner {
        Owner::with_id::<H>(NEXT_REALM.fetch_add(1, Ordering::Relaxed))
    }

    fn with_id<H: Host>(id: u64) -> Owner {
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
        let shared = Shared(Arc::new(H::around(Store::new(lock))));
        shared.store().host.set(NonNull::new(Arc::as_ptr(&shared.0).cast_mut()));
        Owner(shared)
    }

    pub fn global<H: Host>() -> &'static Owner {
        GLOBAL.get_or_init(|| Owner::with_id::<H>(GLOBAL_ID))
    }

    pub fn current<H: Host>() -> Owner {
        // SAFETY: as in `with_host`.
        let entered = CURRENT.get().map(|store| unsafe { store.as_ref() });
        let Some(Store { lock, .. }) = entered.filter(|store| store.lock.id != GLOBAL_ID) else {
            return Owner::global::<H>().clone();
        };
        let shared = lock.keep_alive.take().expect("an entered realm is kept alive");
        lock.keep_alive.set(Some(shared.clone()));
        // A `Drop` may ask while the realm is being torn down. It is then torn down again later.
        lock.is_torn_down.store(false, Ordering::SeqCst);
        lock.owners.fetch_add(1, Ordering::SeqCst);
        Owner(shared)
    }

    pub fn realm_id(&self) -> u64 {
        self.0.store().lock.id
    }

    pub fn is_global(&self) -> bool {
        self.realm_id() == GLOBAL_ID
    }

    pub fn enter<R>(&self, f: impl FnOnce() -> R) -> R {
        Held::wait_for(&self.0).run(f)
    }

    /// Like `enter`, but the thread counts as the game thread meanwhile, and does not become it by being the first.
    /// Gives up if the lock stays taken for `patience`.
    pub fn enter_as_guest<R>(&self, patience: Duration, f: impl FnOnce() -> R) -> Option<R> {
        struct Leave<'s>(&'s Lock, bool);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                self.0.is_off_game_thread.set(self.1 && self.0.game_thread.get() != thread_id());
            }
        }
        let (lock, mut game_thread) = (&self.0.store().lock, None);
        let held = Held::take(&self.0, |mutex| {
            mutex.try_lock_for(patience).inspect(|_| game_thread = Some(lock.game_thread.get()))
        })?;
        game_thread.inspect(|&before| lock.game_thread.set(before));
        let _leave = Leave(lock, lock.is_off_game_thread.replace(false));
        Some(held.run(f))
    }

    pub fn is_held_by_this_thread(&self) -> bool {
        self.0.store().lock.holder.load(Ordering::Relaxed) == thread_id()
    }

    pub fn downgrade(&self) -> WeakOwner {
        WeakOwner(Arc::downgrade(&self.0.0))
    }

    /// Makes the calling thread the game thread.
    pub fn claim(&self) {
        let held = Held::wait_for(&self.0);
        held.store().lock.game_thread.set(thread_id());
        held.store().lock.is_off_game_thread.set(false);
    }
}

/// A handle that does not keep a realm from being torn down.
#[derive(Clone)]
pub(crate) struct WeakOwner(Weak<dyn Host>);

// SAFETY: it gives nothing but a `Shared`.
unsafe impl Sync for WeakOwner {}
// SAFETY: as above.
unsafe impl Send for WeakOwner {}

impl WeakOwner {
    pub fn upgrade(&self) -> Option<Owner> {
        let (shared, one_more) = (Shared(self.0.upgrade()?), |owners: usize| (owners > 0).then(|| owners + 1));
        shared.store().lock.owners.fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more).ok()?;
        Some(Owner(shared))
    }
}

impl Clone for Owner {
    fn clone(&self) -> Owner {
        self.0.store().lock.owners.fetch_add(1, Ordering::SeqCst);
        Owner(self.0.clone())
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if self.0.store().lock.owners.fetch_sub(1, Ordering::SeqCst) == 1 {
            tear_down_if_abandoned(&self.0);
        }
    }
}
