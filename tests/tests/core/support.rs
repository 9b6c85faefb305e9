//! Classes and checks that several of the tests use.

use std::cell::RefCell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use uobject::prelude::*;
use uobject::{ErrorKind, Result};

#[uclass]
#[derive(Debug)]
pub struct Lamp {
    #[uproperty(default = 60)]
    pub watts: u32,
    pub label: String,
    pub next: Option<Obj<Lamp>>,
    #[uproperty(transient, default = 20)]
    pub heat: u32,
}

#[uclass]
#[derive(Debug)]
pub struct Spotlight {
    #[base(watts = 500)]
    pub lamp: Lamp,
    pub angle: f32,
}

#[uclass]
#[derive(Debug)]
pub struct Rock {
    #[uproperty(config)]
    pub mass: u32,
}

/// Notes its end in the log.
#[uclass]
pub struct Candle {
    pub label: String,
}

impl Drop for Candle {
    fn drop(&mut self) {
        if !self.label.is_empty() {
            log(format!("drop {}", self.label));
        }
    }
}

pub fn candle(outer: impl IntoOuter, name: &str) -> Obj<Candle> {
    let candle = new_object::<Candle>(outer, name, None).unwrap();
    candle.borrow_mut().label = name.to_owned();
    candle
}

/// A new object with the class's defaults.
#[track_caller]
pub fn make<T: uobject::Creatable>(outer: impl IntoOuter, name: impl IntoName) -> Obj<T> {
    new_object(outer, name, None).unwrap()
}

pub fn level() -> Obj<Package> {
    create_package("/Game/Level").unwrap()
}

thread_local! {
    static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn log(line: impl Into<String>) {
    LOG.with_borrow_mut(|log| log.push(line.into()));
}

/// What `work` logs on this thread.
pub fn logged<R>(work: impl FnOnce() -> R) -> Vec<String> {
    LOG.take();
    work();
    LOG.take()
}

/// The path and class of every object but class default objects, their parts and the realm's packages.
pub fn table() -> Vec<String> {
    let is_the_realms = |path: &str| path.starts_with("/Script/") || path == "/Engine/Transient";
    let all = ObjectArray::items().filter(|item| !is_the_realms(&item.object.path()));
    let mut lines: Vec<_> = all.map(|item| format!("{} {}", item.object, item.class)).collect();
    lines.sort();
    lines
}

pub fn names<T: ?Sized>(objects: impl Iterator<Item = Obj<T>>) -> Vec<String> {
    objects.map(|object| object.name().to_string()).collect()
}

#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let Err(error) = result else { panic!("expected {kind:?} with `{words}`, but the call succeeded") };
    assert!(
        error.kind() == kind && error.message().contains(words),
        "expected {kind:?} with `{words}`: {:?} {error}",
        error.kind()
    );
}

/// Checks the error, and that the table is as it was.
#[track_caller]
pub fn assert_refused<T>(call: impl FnOnce() -> Result<T>, kind: ErrorKind, words: &str) {
    let before = table();
    assert_error(call(), kind, words);
    assert_eq!(table(), before);
}

#[track_caller]
pub fn panic_message<R: Debug>(call: impl FnOnce() -> R) -> String {
    let panic = catch_unwind(AssertUnwindSafe(call)).expect_err("the call should panic");
    panic.downcast::<String>().map_or_else(|other| (*other.downcast::<&str>().unwrap()).to_owned(), |text| *text)
}
