//! One round: threads that each use a realm of their own and one that they share.

use std::any::Any;
use std::cell::RefCell;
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
use crate::turns::Turns;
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
    DESK.with_borrow(|desk| f(&mut desk.commons.lock().unwrap()))
}

pub struct Round {
    seed: u64,
    shared: Realm,
}

impl Round {
    pub fn new(seed: u64, shared: Realm) -> Round {
        Round { seed, shared }
    }

    /// A thread that fails has told [`faults`]. Whichever thread ends last drops the shared realm.
    pub fn run(self) {
        let Round { seed, shared } = self;
        let commons = Arc::<Mutex<Commons>>::default();
        let count = if seed.is_multiple_of(2) { 1 } else { 3 };
        let turns = (!is_race(seed)).then(|| Arc::new(Turns::new(count)));
        let spawn = |(thread, shared): (u64, Realm)| {
            let (commons, turns) = (commons.clone(), turns.clone());
            let builder = std::thread::Builder::new().name(format!("seed {seed}, thread {thread}"));
            builder.stack_size(32 << 20).spawn(move || work(seed, thread, shared, commons, turns)).unwrap()
        };
        let threads: Vec<_> = (0..).zip(std::iter::repeat_n(shared, count as usize)).map(spawn).collect();
        threads.into_iter().for_each(|thread| _ = thread.join());
    }
}

/// Whether the threads run at once. In other rounds they take turns, as in all of the short run, which must replay.
fn is_race(seed: u64) -> bool {
    seed % 4 == 1 && std::env::var_os("UOBJECT_SOAK_SEEDS").is_some() && !trace::is_on()
}

/// A round costs more than in proportion to its length, since the realms fill up. So only some are long.
fn visits(seed: u64) -> usize {
    if seed % 7 == 6 { 40 } else { 12 }
}

/// See [`chaos::is_reckless`].
pub fn is_reckless(seed: u64) -> bool {
    seed % 24 >= 18
}

fn work(seed: u64, thread: u64, shared: Realm, commons: Arc<Mutex<Commons>>, turns: Option<Arc<Turns>>) {
    let in_turn = |f: &mut dyn FnMut()| match &turns {
        Some(turns) => turns.take(thread, f),
        None => f(),
    };
    chaos::begin(seed << 2 | thread, is_reckless(seed), shared == *Realm::global());
    actions::begin(seed);
    DESK.with_borrow_mut(|desk| desk.commons = commons);
    let tools = || Tools { console: Some(Console::new()), session: Some(Session::default()) };
    let mut places = Vec::from([Realm::new(), shared].map(|realm| (realm, tools())));
    for _ in (0..visits(seed)).take_while(|_| !faults::any()) {
        let (realm, tools) = &mut places[number(..2)];
        DESK.with_borrow_mut(|desk| desk.tools = take(tools));
        in_turn(&mut || visit(realm));
        *tools = DESK.with_borrow_mut(|desk| take(&mut desk.tools));
    }
    in_turn(&mut || leave(take(&mut places)));
}

/// The first realm is the thread's own.
fn leave(places: Vec<(Realm, Tools)>) {
    places[0].0.enter(check_usable);
    for (realm, Tools { console, session }) in places {
        // Any may go first.
        let mut all: Vec<Box<dyn Any>> = vec![Box::new(realm), Box::new(console), Box::new(session)];
        while let Some(next) = draw(&mut all) {
            unleashed(|| drop(next));
            end_guards();
        }
    }
    while let Some(holder) = with_commons(|commons| commons.holders.pop()) {
        // The global realm would keep it.
        _ = holder.downcast::<ListenerId>().map(|listener| remove_listener(*listener));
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

fn visit(realm: &Realm) {
    trace::note(format_args!("visit {realm:?}"));
    let act = || {
        for _ in 0..number(1..20) {
            unleashed(actions::take_any);
            trace::is_on().then(|| ObjectArray::verify().unwrap());
        }
    };
    if one_in(2) {
        realm.claim();
    }
    if realm == Realm::global() {
        act()
    } else {
        realm.enter(act)
    }
    realm.enter(|| ObjectArray::verify().unwrap());
    // They have outlived `enter`, and kept the realm locked.
    end_guards();
    realm.enter(check_at_rest);
    realm.enter(network::tend);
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
    Director::step(0.0).unwrap();
    let has_run = Arc::new(Mutex::new(false));
    let flag = has_run.clone();
    defer(move || *flag.lock().unwrap() = true);
    assert!(*has_run.lock().unwrap(), "deferred jobs no longer run");
    check_at_rest();
}
