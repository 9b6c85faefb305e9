//! A panic at each step of users' code in turn: defaults, `Clone`, constructors, hooks and `Drop`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use uobject::prelude::*;
use uobject::{Events, add_listener};

use crate::support::*;

thread_local! {
    static STEPS_LEFT: Cell<Option<u32>> = const { Cell::new(None) };
    static MADE: Cell<u64> = const { Cell::new(0) };
    static LIVE: RefCell<BTreeSet<u64>> = const { RefCell::new(BTreeSet::new()) };
    static STRAY_DROPS: Cell<u32> = const { Cell::new(0) };
}

struct Planned;

fn step() {
    let left = STEPS_LEFT.get();
    STEPS_LEFT.set(left.and_then(|left| left.checked_sub(1)));
    if left == Some(0) {
        resume_unwind(Box::new(Planned));
    }
}

/// Each one is entered in `LIVE` from when it is made until it is dropped.
#[ustruct]
struct Token(u64);

impl Default for Token {
    fn default() -> Self {
        step();
        MADE.set(MADE.get() + 1);
        LIVE.with_borrow_mut(|live| live.insert(MADE.get()));
        Token(MADE.get())
    }
}

impl Clone for Token {
    fn clone(&self) -> Self {
        Token::default()
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        if !LIVE.with_borrow_mut(|live| live.remove(&self.0)) {
            STRAY_DROPS.set(STRAY_DROPS.get() + 1);
        }
    }
}

#[ustruct]
#[derive(Clone)]
struct Pair {
    first: Token,
    #[uproperty(transient)]
    second: Token,
}

/// Without hooks or parts.
#[uclass]
struct Plain {
    #[uproperty(config)]
    token: Token,
    array: [Token; 2],
    #[uproperty(default = [Token::default(); 2])]
    repeated: [Token; 2],
    #[uproperty(default = vec![Token::default()])]
    list: Vec<Token>,
    pair: Pair,
    #[uproperty(skip)]
    _skipped: Token,
}

#[uclass(hooks)]
struct Part {
    token: Token,
}

impl Hooks for Part {
    fn construct(&mut self, _: &mut ObjectInitializer) {
        step();
    }

    fn post_init(_: Obj<Self>) {
        step();
    }
}

#[uclass(hooks)]
struct Whole {
    #[base(token = Token::default())]
    plain: Plain,
    #[uproperty(subobject)]
    part: Obj<Part>,
    #[uproperty(instanced)]
    extras: HashMap<Obj<Part>, Token>,
    #[uproperty(transient)]
    last: Token,
}

impl Hooks for Whole {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        init.subobject::<Part>("Made");
        make::<Plain>(init.object(), "Inner");
        step();
    }

    fn post_init(_: Obj<Self>) {
        step();
    }

    fn post_duplicate(_: Obj<Self>) {
        step();
    }
}

#[uclass(hooks)]
struct Brittle {
    token: Token,
}

impl Hooks for Brittle {
    fn begin_destroy(&mut self) {
        step();
    }
}

impl Drop for Brittle {
    fn drop(&mut self) {
        step();
    }
}

/// In a fresh realm each time, lets `work` panic at its first step, then its second, until it has no more.
fn panic_at_each_step<S: Copy>(set_up: fn() -> S, work: fn(S), check: fn(S, Vec<String>)) {
    for steps in 0.. {
        let has_panicked = Realm::new().enter(|| {
            let (state, before) = (set_up(), table());
            STEPS_LEFT.set(Some(steps));
            let outcome = catch_unwind(AssertUnwindSafe(|| work(state)));
            assert_eq!(outcome.is_ok(), STEPS_LEFT.take().is_some(), "a panic must reach the caller");
            let Err(panic) = outcome else { return false };
            assert!(panic.is::<Planned>());
            check(state, before);
            assert!(ObjectArray::items().all(|item| !item.is_borrowed), "after step {steps}");
            make::<Whole>(None, "Afterwards");
            collect_garbage().unwrap();
            true
        });
        assert_eq!((LIVE.take().len(), STRAY_DROPS.take()), (0, 0), "leaks and stray drops after step {steps}");
        if !has_panicked {
            return assert!(steps > 2);
        }
    }
}

fn unchanged<S>(_: S, before: Vec<String>) {
    assert_eq!(table(), before);
}

fn whole() -> Obj<Whole> {
    let whole = make::<Whole>(level(), "Original");
    whole.borrow_mut().extras.insert(make(whole, "Extra"), Token::default());
    whole
}

#[test]
fn while_the_default_objects_and_the_first_object_are_built() {
    panic_at_each_step(level, |level| _ = make::<Whole>(level, "New"), unchanged);
    panic_at_each_step(
        level,
        |level| _ = make::<Plain>(level, Name::NONE),
        |level, before| {
            assert_eq!(table(), before);
            assert_eq!(make::<Plain>(level, Name::NONE).name(), "Plain_0");
        },
    );
}

#[test]
fn while_a_template_is_copied() {
    panic_at_each_step(
        || make::<Plain>(None, "A"),
        |template| _ = new_object(None, "B", Some(template)).unwrap(),
        unchanged,
    );
    panic_at_each_step(whole, |template| _ = new_object(level(), "New", Some(template)).unwrap(), unchanged);
    panic_at_each_step(
        whole,
        |template| _ = ObjectBuilder::new().template(template).transients_from_defaults().build().unwrap(),
        unchanged,
    );
}

#[test]
fn while_duplicating() {
    panic_at_each_step(whole, |original| _ = duplicate_object(original, level(), "New").unwrap(), unchanged);
    panic_at_each_step(whole, |_| _ = duplicate_object(level(), None, "/Game/Copy").unwrap(), unchanged);
}

#[test]
fn while_listeners_are_told() {
    let set_up = || {
        let template = whole();
        add_listener(Events::CREATED, |_| step());
        template
    };
    panic_at_each_step(set_up, |template| _ = new_object(level(), "New", Some(template)).unwrap(), unchanged);
}

#[test]
fn while_recycling() {
    fn is_gone<T>(old: Obj<T>, _: Vec<String>) {
        assert!(!old.is_alive());
        assert_eq!(table(), ["/Game/Level Package"]);
    }
    panic_at_each_step(whole, |_| _ = make::<Whole>(level(), "Original"), is_gone);
    panic_at_each_step(|| make::<Plain>(level(), "Original"), |_| _ = make::<Plain>(level(), "Original"), is_gone);
    let brittle = || make::<Brittle>(level(), "Original");
    panic_at_each_step(brittle, |_| _ = make::<Brittle>(level(), "Original"), is_gone);
}

#[test]
fn while_destroying() {
    let set_up = || (0..3).for_each(|_| _ = make::<Brittle>(level(), Name::NONE));
    panic_at_each_step(
        set_up,
        |()| level().destroy().unwrap(),
        |(), _| {
            assert_eq!(table(), [""; 0]);
            assert_eq!(LIVE.with_borrow(BTreeSet::len), 1, "only the default object's token is left");
        },
    );
}
