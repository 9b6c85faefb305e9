//! A realm's re-entrant lock, and its lifetime.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering, fence};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::RawMutex;
use parking_lot::lock_api::{RawMutex as RawLock, RawMutexTimed};

use super::chunk::{chunk_owned_by, owner_of};
use super::reservation::{self, STREAK};
use super::seat::{BorrowId, CALL};
use super::thread::{refuse_sealed, thread, thread_id};
use super::{Gate, Hints, Host, Slot, Store};
use crate::handle::{Obj, Object};

const GLOBAL_ID: u64 = 1;
static NEXT_REALM: AtomicU64 = AtomicU64::new(GLOBAL_ID + 1);
static GLOBAL: OnceLock<Owner> = OnceLock::new();

type Proof = <RawMutex as RawLock>::Guard;

/// A thread holds the lock while its seat shows a call or a borrow. It has the mutex for that, unless the realm is
/// reserved for it. The cells belong to the holder.
pub(super) struct Lock {
    id: u64,
    is_off_game_thread: Cell<bool>,
    /// A parallel loop is at work, so not even the holder may use the realm.
    is_sealed: Cell<bool>,
    game_thread: Cell<u64>,
    /// How often the game thread has taken the mutex since another thread did.
    streak: Cell<u32>,
    /// The holder's share of the store's memory. The global store needs none.
    keep_alive: Cell<Option<Shared>>,
    proof: Cell<Option<Proof>>,
    mutex: RawMutex,
    /// The thread that has the mutex.
    holder: AtomicU64,
    /// The number of `Realm` handles.
    owners: AtomicUsize,
    is_torn_down: AtomicBool,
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

    /// For code that comes to the realm by way of a guard, and not through the thread's current realm.
    #[inline]
    pub(super) fn settle(&self) {
        thread().settle();
        if self.lock.is_sealed.get() {
            refuse_sealed();
        }
    }

    #[cfg(feature = "rayon")]
    pub(super) fn sealed(&self, f: impl FnOnce()) {
        self.lock.is_sealed.set(true);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f));
        self.lock.is_sealed.set(false);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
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

/// How long to wait for a lock that another thread has.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Forever,
    Not,
    /// For so long, and without becoming the game thread by being the first.
    AsGuest(Duration),
}

/// One call's hold on the lock. Calls nest, so only the outermost has anything to give back.
struct Held {
    store: NonNull<Store>,
    is_outermost: bool,
}

impl Held {
    /// For a thread that holds the lock.
    #[inline]
    fn again(store: &Store) -> Held {
        store.settle();
        let seat = store.borrows.seat();
        let before = seat.open_bits();
        seat.set_open_bits(before | CALL);
        Held { store: store.host_pointer().cast(), is_outermost: before & CALL == 0 }
    }

    /// Takes the global realm's lock, if it is reserved for this thread.
    #[inline(always)]
    fn by_reservation() -> Option<Held> {
        #[cold]
        fn global_store() -> Option<NonNull<Store>> {
            Some(GLOBAL.get()?.0.store().host_pointer().cast())
        }
        let seat = thread().reserved.get()?;
        let before = seat.open_bits();
        match NonNull::new(seat.sit(before | CALL)) {
            Some(store) => Some(Held { store, is_outermost: before & CALL == 0 }),
            // Whoever has revoked the seat waits for what was open before.
            None if before != 0 => Some(Held { store: global_store()?, is_outermost: before & CALL == 0 }),
            None => {
                seat.set_open_bits(0);
                reservation::note_vacated();
                None
            }
        }
    }

    /// Takes the lock, again if this thread has it.
    fn take(shared: &Shared, wait: Wait) -> Option<Held> {
        thread().settle();
        let (store, me) = (shared.store(), thread_id());
        let state = &store.lock;
        if state.id == GLOBAL_ID
            && let Some(held) = Held::by_reservation()
        {
            store.settle();
            return Some(held);
        }
        // Only this thread ever stores its own id, so a match needs no stronger order.
        if state.holder.load(Ordering::Relaxed) != me {
            let (proof, patience) = match wait {
                Wait::Forever => (state.mutex.lock(), Duration::MAX),
                Wait::Not => (state.mutex.try_lock()?, Duration::ZERO),
                Wait::AsGuest(patience) => (state.mutex.try_lock_for(patience)?, patience),
            };
            if let Some(seat) = store.borrows.reserved.get()
                && (wait == Wait::Not || !reservation::revoke(store, seat, patience))
            {
                // SAFETY: this thread has just locked it.
                unsafe { state.mutex.unlock(proof) };
                return None;
            }
            state.proof.set(Some(proof));
            state.holder.store(me, Ordering::Relaxed);
            thread().mutexes.update(|count| count + 1);
            if state.game_thread.get() == 0 && !matches!(wait, Wait::AsGuest(_)) {
                state.game_thread.set(me);
            }
            state.is_off_game_thread.set(state.game_thread.get() != me);
            if state.id != GLOBAL_ID {
                state.keep_alive.set(Some(shared.clone()));
            }
        }
        Some(Held::again(store))
    }

    fn wait_for(shared: &Shared) -> Held {
        // The loop's caller holds the lock, and waits for this thread.
        if thread().sealed.get() == std::ptr::from_ref(shared.store()).addr() {
            refuse_sealed();
        }
        Held::take(shared, Wait::Forever).expect("the system must go on allowing `membarrier`, which the lock needs")
    }

    #[inline]
    fn store(&self) -> &Store {
        // SAFETY: while the lock is held, so is a share of the store's memory.
        unsafe { self.store.as_ref() }
    }

    #[inline]
    fn enter<R>(&self, f: impl FnOnce(&Store) -> R) -> R {
        let (thread, store) = (thread(), self.store());
        thread.with(Some(self.store), store.borrows.seat(), thread.sealed.get(), || f(store))
    }

    #[inline]
    fn run<R>(&self, f: impl FnOnce() -> R) -> R {
        self.enter(|store| {
            if self.is_outermost {
                store.host().entered();
            }
            f()
        })
    }
}

impl Drop for Held {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_outermost {
            // SAFETY: this was the outermost call, and is not used again.
            unsafe { end_call(self.store) }
        }
    }
}

/// # Safety
/// This thread's outermost call must hold the lock of `store`, which may be freed before this returns.
#[inline(never)]
unsafe fn end_call(store: NonNull<Store>) {
    // SAFETY: the caller's promise.
    let Some(seat) = unsafe { store.as_ref() }.borrows.reserved.get() else { return unsafe { end_locked_call(store) } };
    seat.set_open_bits(seat.open_bits() & !CALL);
    if seat.store.load(Ordering::Relaxed).is_null() {
        reservation::note_vacated();
    }
}

/// # Safety
/// As for `end_call`, and the thread must have the mutex.
#[inline(never)]
unsafe fn end_locked_call(store: NonNull<Store>) {
    // SAFETY: the caller's promise.
    let store = unsafe { store.as_ref() };
    let (seat, state) = (&store.borrows.own, &store.lock);
    seat.set_open_bits(seat.open_bits() & !CALL);
    if seat.open_bits() != 0 {
        return;
    }
    let streak = if state.is_off_game_thread.get() { 0 } else { state.streak.get() + 1 };
    state.streak.set(streak % STREAK);
    if streak == STREAK && state.id == GLOBAL_ID {
        reservation::reserve(store);
    }
    let keep_alive = state.keep_alive.take();
    let proof = state.proof.take().expect("the lock is held");
    state.holder.store(0, Ordering::Relaxed);
    thread().mutexes.update(|count| count - 1);
    // SAFETY: this thread holds the lock, and its last call and borrow have ended.
    unsafe { state.mutex.unlock(proof) };
    if let Some(shared) = keep_alive {
        tear_down_if_abandoned(&shared);
    }
}

/// Runs after the last handle goes and after each unlock. Whichever comes last finds the lock free.
fn tear_down_if_abandoned(shared: &Shared) {
    let state = &shared.store().lock;
    let is_abandoned = || state.owners.load(Ordering::SeqCst) == 0 && !state.is_torn_down.load(Ordering::SeqCst);
    fence(Ordering::SeqCst);
    if is_abandoned()
        && state.holder.load(Ordering::Relaxed) != thread_id()
        && let Some(held) = Held::take(shared, Wait::Not)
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
    held.store().borrows.seat().close(id);
    if held.store().slot(index).hints(Hints::AWAITED) || held.store().gate_has(Gate::DEFERRED) {
        held.enter(|store| store.host().borrow_ended(store.slot(index)));
    }
}

#[inline(never)]
fn hold_current<H: Host>() -> Held {
    #[inline(never)]
    fn in_general<H: Host>() -> Held {
        match thread().entered_after_all() {
            Some(store) => Held { store, is_outermost: false },
            None => Held::wait_for(&Owner::global::<H>().0),
        }
    }
    thread().is_in_global_realm().then(Held::by_reservation).flatten().unwrap_or_else(in_general::<H>)
}

/// Runs `f` with the current realm, locked.
#[inline(always)]
pub(crate) fn with_host<H: Host, R>(f: impl FnOnce(&H) -> R) -> R {
    let held = thread().entered.get().map_or_else(hold_current::<H>, |store| Held { store, is_outermost: false });
    // SAFETY: `held` has the lock, or else the `enter` further up this stack. All hosts are `H`s.
    f(unsafe { held.store.cast().as_ref() })
}

/// Runs `f` if the slot at `index` is in the realm that this thread has entered.
#[inline(always)]
pub(crate) fn with_entered_slot<R>(index: u32, f: impl FnOnce(&Store, Slot<'_>) -> Option<R>) -> Option<R> {
    let store = thread().entered.get().map_or(std::ptr::null_mut(), NonNull::as_ptr);
    // SAFETY: as in `with_host`. No chunk is owned by null.
    let (chunk, store) = unsafe { (chunk_owned_by(store, index)?, &*store) };
    f(store, Slot::new(chunk, index))
}

/// Whether an object of the current realm is alive, if the thread's seat is enough to tell. It disturbs no sweep.
#[inline]
pub(crate) fn is_alive_from_seat(object: Obj<Object>) -> Option<bool> {
    // SAFETY: a thread's seat outlives its time there.
    let seat = unsafe { &*thread().seat.get() };
    let (id, store) = seat.take_entry()?;
    // SAFETY: the store is null, or the entry keeps it locked.
    let chunk = unsafe { chunk_owned_by(store, object.index()) };
    let is_alive = chunk.map(|chunk| Slot::new(chunk, object.index()).still_has(object));
    seat.give_back(id);
    is_alive
}

/// Runs `f` if the slot at `index` is in the current realm, and this thread is inside that realm or
/// is its game thread and can lock it without waiting.
#[inline]
pub(crate) fn with_host_if_at_hand<H: Host, R>(index: u32, f: impl FnOnce(&H, Slot<'_>) -> R) -> Option<R> {
    thread().settle();
    let held = match thread().entered.get() {
        Some(store) => Held { store, is_outermost: false },
        None => hold_global_if_at_hand(index)?,
    };
    // SAFETY: as in `with_host`.
    Some(f(unsafe { held.store.cast().as_ref() }, held.store().slot_at(index)?))
}

#[inline(never)]
fn hold_global_if_at_hand(index: u32) -> Option<Held> {
    if !thread().is_in_global_realm() {
        return None;
    }
    Held::by_reservation().or_else(|| {
        owner_of(index).filter(|&owner| owner == global_address())?;
        let held = Held::take(&GLOBAL.get()?.0, Wait::Not)?;
        let was_inside = !held.is_outermost || held.store().borrows.any();
        (was_inside || !held.store().is_off_game_thread()).then_some(held)
    })
}

fn global_address() -> usize {
    GLOBAL.get().map_or(0, |global| Arc::as_ptr(&global.0.0).addr())
}

fn current_address() -> usize {
    let thread = thread();
    thread.settle();
    match thread.entered.get() {
        Some(store) => store.addr().get(),
        None if thread.is_in_global_realm() => global_address(),
        None => 0,
    }
}

/// It takes no lock. In the body of a parallel loop it gives 0, which is no realm's.
pub(crate) fn current_realm_id() -> u64 {
    let thread = thread();
    thread.settle();
    match thread.entered.get() {
        // SAFETY: as in `with_host`.
        Some(store) => unsafe { store.as_ref() }.realm_id(),
        None if thread.is_in_global_realm() => GLOBAL_ID,
        None => 0,
    }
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
            is_off_game_thread: Cell::new(false),
            is_sealed: Cell::new(false),
            streak: Cell::new(0),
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
        shared.store().borrows.own.store.store(Arc::as_ptr(&shared.0).cast_mut().cast(), Ordering::Relaxed);
        Owner(shared)
    }

    pub fn global<H: Host>() -> &'static Owner {
        GLOBAL.get_or_init(|| Owner::with_id::<H>(GLOBAL_ID))
    }

    pub fn current<H: Host>() -> Owner {
        // SAFETY: as in `with_host`.
        let entered = thread().entered_after_all().map(|store| unsafe { store.as_ref() });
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

/// Why a guest was not let in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Refusal {
    Busy,
    Ended,
}

impl WeakOwner {
    /// Like `Owner::enter`, but the thread counts as the game thread meanwhile, and does not become it by being the
    /// first. A guest is no owner, or guests that follow each other closely would keep the realm from ever ending.
    pub fn enter_as_guest<R>(&self, patience: Duration, f: impl FnOnce() -> R) -> Result<R, Refusal> {
        struct Leave<'s>(&'s Lock, bool);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                self.0.is_off_game_thread.set(self.1 && self.0.game_thread.get() != thread_id());
            }
        }
        let shared = Shared(self.0.upgrade().ok_or(Refusal::Ended)?);
        let (lock, held) = (&shared.store().lock, Held::take(&shared, Wait::AsGuest(patience)).ok_or(Refusal::Busy)?);
        if lock.owners.load(Ordering::SeqCst) == 0 {
            return Err(Refusal::Ended);
        }
        let _leave = Leave(lock, lock.is_off_game_thread.replace(false));
        Ok(held.run(f))
    }

    /// Whether this thread is inside the realm at any depth, or has a guard of it.
    pub fn is_held_by_this_thread(&self) -> bool {
        self.0.upgrade().map(Shared).is_some_and(|shared| {
            let lock = &shared.store().lock;
            lock.holder.load(Ordering::Relaxed) == thread_id()
                || (lock.id == GLOBAL_ID && thread().reserved.get().is_some_and(|seat| seat.open_bits() != 0))
        })
    }
}

/// How many realms' mutexes this thread has.
pub(crate) fn mutexes_held() -> u32 {
    thread().mutexes.get()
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
