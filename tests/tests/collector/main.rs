//! The garbage collector.
#![forbid(unsafe_code)]

mod explaining;
mod foreign;
mod incremental;
mod model;
mod pacing;
mod reachability;
#[path = "../support/mod.rs"]
mod support;
mod teardown;

use std::time::Duration;

use uobject::prelude::*;

#[uclass]
pub struct Item {
    pub next: Option<Obj<Item>>,
    pub others: Vec<Obj<Item>>,
    pub counted: Option<Strong<Item>>,
    pub weak: Weak<Item>,
    pub soft: Soft<Item>,
}

pub fn item() -> Obj<Item> {
    new_object(None, Name::NONE, None).unwrap()
}

pub fn rooted() -> Obj<Item> {
    let root = item();
    root.add_to_root();
    root
}

/// The least that a step can do.
pub fn tiny_step() -> Option<GcStats> {
    collect_step(Duration::ZERO).unwrap()
}

pub fn finish_in_tiny_steps() -> GcStats {
    std::iter::repeat_with(tiny_step).take(1_000_000).flatten().next().expect("the collection ends")
}

/// A chain from `head` through `next`, without `head`.
pub fn chain(head: Obj<Item>, length: usize) -> Vec<Obj<Item>> {
    let links: Vec<_> = (0..length).map(|_| item()).collect();
    [head].iter().chain(&links).zip(&links).for_each(|(from, &to)| from.borrow_mut().next = Some(to));
    links
}
