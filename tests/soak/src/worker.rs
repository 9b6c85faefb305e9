//! One round: threads that each use a realm of their own and one that they share.

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use uobject::frame::Director;
use uobject::inspect::Console;
use uobject::prelude::*;
use uobject::{ListenerId, remove_listener};

use crate::actions::network::{self, Session};
use crate::chaos::{self, draw, number, one_in, unleashed};
use crate::classes::Audit;
use crate::turns::{self, Seat, THREADS};
use crate::{actions, faults, trace};

/// What any thread may find, use in the wrong realm, or drop.
#[derive(Default)]
pub struct Commons {
    pub handles: Vec<Obj<Object>>,
    pub holders: Vec<Box<dyn Any + Send>>,
    pub files: Vec<Vec<u8>>,
}

/// What one thread keeps from one action to the next.
#[derive(Default)]
pub struct Desk {
    pub commons: Arc<Mutex<Commons>>,
    pub guards: Vec<Box<dyn Any>>,
    /// Those of the realm being visited.
    pub tools: Tools,
}

/// What a thread has for one realm. Each is taken out while in use.
#[derive(Default)]
pub struct Tools {
    pub console: Option<Console>,
    pub session: Option<Session>,
}

/// Takes a tool from the desk, and puts it back even after a panic. `None` if it is in use.
pub fn lend<T, R>(place: fn(&mut Tools) -> &mut Option<T>, f: impl FnOnce(&mut T) -> R) -> Option<R> {
    let mut tool = DESK.with_borrow_mut(|desk| place(&mut desk.tools).take())?;
    let outcome = catch_unwind(AssertUnwindSafe(|| f(&mut tool)));
    DESK.with_borrow_mut(|desk| *place(&mut desk.tools) = Some(tool));
    Some(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}

/// Whether the library has nothing else under way, apart from a transaction.
pub fn is_at_rest() -> bool {
    !chaos::is_nested() && DESK.with_borrow(|desk| desk.guards.is_empty())
}

thread_local!(pub static DESK: RefCell<Desk> = RefCell::default());

/// No users' code may run in `f`.
pub fn with_commons<R>(f: impl FnOnce(&mut Commons) -> R) -> R {
    turns::offer();
    DESK.with_borrow(|desk| f(&mut desk.commons.lock().unwrap()))
}

#[derive(Clone, Copy)]
pub struct Round {
    pub seed: u64,
    /// The threads share the global realm, which is locked call by call, in place of a new one.
    pub is_global: bool,
    /// The threads run at once, which tries the lock. Otherwise they take [turns], and the round can be replayed.
    pub is_race: bool,
}

impl Round {
    pub fn has_several_threads(self) -> bool {
        !self.seed.is_multiple_of(2)
    }

    /// See [`chaos::is_reckless`].
    pub fn is_reckless(self) -> bool {
        self.seed % 24 >= 18
    }

    /// A round costs more than in proportion to its length, since the realms fill up. So only some are long.
    fn visits(self) -> usize {
        if self.seed % 7 == 6 { 40 } else { 12 }
    }

    /// A thread that fails has told [`faults`]. Whichever thread ends last drops the shared realm.
    pub fn run(self) {
        trace::note(format_args!("{self}"));
        turns::begin(self.seed);
        let shared = if self.is_global { Realm::global().clone() } else { Realm::new() };
        let commons = Arc::<Mutex<Commons>>::default();
        let spawn = |(thread, shared): (usize, Realm)| {
            let commons = commons.clone();
            let builder = std::thread::Builder::new().name(format!("{self}, thread {thread}"));
            builder.stack_size(32 << 20).spawn(move || self.work(thread, shared, commons)).unwrap()
        };
        let count = if self.has_several_threads() { THREADS } else { 1 };
        let threads: Vec<_> = std::iter::repeat_n(shared, count).enumerate().map(spawn).collect();
        threads.into_iter().for_each(|thread| _ = thread.join());
    }

    fn work(self, thread: usize, shared: Realm, commons: Arc<Mutex<Commons>>) {
        let _seat = (self.has_several_threads() && !self.is_race).then(|| Seat::take(thread));
        chaos::begin(self.seed << 2 | thread as u64, self.is_reckless(), self.is_global);
        actions::begin(self.seed);
        DESK.with_borrow_mut(|desk| desk.commons = commons);
        let tools = || Tools { console: Some(Console::new()), session: Some(Session::default()) };
        let mut places = Vec::from([Realm::new(), shared].map(|realm| (realm, tools())));
        for _ in (0..self.visits()).take_while(|_| !faults::any()) {
            let place = number(..2);
            let (realm, tools) = &mut places[place];
            DESK.with_borrow_mut(|desk| desk.tools = take(tools));
            // Whatever a thread does outside its own realm happens in the global one.
            visit(realm, place == 1 || self.is_global);
            *tools = DESK.with_borrow_mut(|desk| take(&mut desk.tools));
        }
        leave(places, self.is_global);
    }
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let realm = if self.is_global { " in the global realm" } else { "" };
        write!(f, "seed {}{realm}{}", self.seed, if self.is_race { ", racing" } else { "" })
    }
}

/// Runs `f`, which may lock the shared realm if `is_shared`. A guard that outlives it keeps that realm locked.
fn step(is_shared: bool, f: impl FnOnce()) {
    is_shared.then(turns::occupy_shared_realm);
    f();
    if DESK.with_borrow(|desk| desk.guards.is_empty()) {
        turns::leave_shared_realm();
    }
}

/// The first realm is the thread's own.
fn leave(places: Vec<(Realm, Tools)>, is_global: bool) {
    step(is_global, || places[0].0.enter(check_usable));
    for (realm, Tools { console, session }) in places {
        // Any may go first.
        let mut all: Vec<Box<dyn Any>> = vec![Box::new(realm), Box::new(console), Box::new(session)];
        while let Some(next) = draw(&mut all) {
            step(true, || unleashed(|| drop(next)));
            step(true, end_guards);
        }
    }
    while let Some(holder) = with_commons(|commons| commons.holders.pop()) {
        // The global realm would keep it.
        step(is_global, || _ = holder.downcast::<ListenerId>().map(|listener| remove_listener(*listener)));
    }
}

/// Ends what a round has left in the global realm, or each would cost more than the last.
pub fn clear_global_realm() {
    Realm::global().claim();
    for object in Vec::from_iter(objects::<Object>()) {
        _ = object.destroy();
    }
    collect_garbage().unwrap();
    check_at_rest();
}

fn visit(realm: &Realm, is_shared: bool) {
    trace::note(format_args!("visit {realm:?}"));
    let act = || {
        unleashed(actions::take_any);
        trace::is_on().then(|| ObjectArray::verify().unwrap());
    };
    if one_in(2) {
        step(is_shared, || realm.claim());
    }
    let count = number(1..20);
    match realm == Realm::global() {
        true => (0..count).for_each(|_| step(is_shared, act)),
        false => step(is_shared, || realm.enter(|| (0..count).for_each(|_| act()))),
    }
    step(is_shared, || realm.enter(|| ObjectArray::verify().unwrap()));
    // They have outlived `enter`, and kept the realm locked.
    step(is_shared, end_guards);
    step(is_shared, || realm.enter(check_at_rest));
    step(is_shared, || realm.enter(network::tend));
}

fn end_guards() {
    while let Some(guard) = DESK.with_borrow_mut(|desk| draw(&mut desk.guards)) {
        unleashed(|| drop(guard));
    }
}

/// With no guard open, every live object is whole and can be borrowed.
fn check_at_rest() {
    ObjectArray::verify().unwrap();
    // The end of a guard runs the jobs that a panic has cut off, which may end objects.
    for item in ObjectArray::items().filter(|item| item.object.is_alive()) {
        assert!(!item.is_borrowed, "{} is still borrowed", item.object);
        assert_eq!(find_by_path(&item.object.path()), Some(item.object));
        item.object.borrow_as::<dyn Audit>().inspect(|value| value.audit());
    }
}

/// No panic has left a part of the realm stuck.
fn check_usable() {
    collect_garbage().unwrap();
    History::new().transact("Check", || new_object::<Object>(None, Name::NONE, None)).unwrap();
    // A step also returns the failure of a broadcast since the last one. A listener may have been under construction
    // then, or a file may have named it by a path at which this realm has an object without that function.
    if let Err(error) = Director::step(0.0) {
        assert!(error.to_string().starts_with("a delegate's listener failed"), "{error}");
        Director::step(0.0).unwrap();
    }
    let has_run = Arc::new(Mutex::new(false));
    let flag = has_run.clone();
    defer(move || *flag.lock().unwrap() = true);
    assert!(*has_run.lock().unwrap(), "deferred jobs no longer run");
    check_at_rest();
}
