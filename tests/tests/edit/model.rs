//! Random edits, undos, redos and collections, against a list of the states that steps led to.

use std::fmt::{Debug, Formatter};
use std::time::Duration;

use fastrand::Rng;
use uobject::edit::atomically;
use uobject::package::{Document, Format};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::*;
use crate::seeds::{self, expect, note, step};
use crate::support::panics;

const NAMES: [&str; 8] = ["A", "a", "B", "C", "D", "E", "F", "G"];

#[derive(PartialEq)]
struct File(Vec<u8>);

impl Debug for File {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let mut json = Vec::new();
        Document::read(&self.0[..]).and_then(|document| document.write(&mut json, Format::Json)).unwrap();
        f.write_str(&String::from_utf8_lossy(&json))
    }
}

/// The saved file, and what a file does not show.
#[derive(Debug, PartialEq)]
pub struct State {
    file: File,
    handles: Vec<(Obj<Object>, Option<Obj<Object>>)>,
    unsaved: Vec<(i32, Vec<u8>)>,
    defaults: String,
}

fn animals() -> Vec<Obj<Animal>> {
    level().nested_objects().filter_map(|object| object.cast()).collect()
}

pub fn state() -> State {
    // Parts that nothing holds are garbage.
    let mut all: Vec<_> = level().nested_objects().collect();
    let held: Vec<_> = animals()
        .iter()
        .flat_map(|animal| {
            let animal = animal.borrow();
            [&animal.extras[..], &[animal.body]].concat()
        })
        .collect();
    all.retain(|object| object.cast().is_none_or(|body| held.contains(&body)));
    State {
        file: File(saved(level(), Format::Binary)),
        handles: all.into_iter().map(|object| (object, object.archetype())).collect(),
        unsaved: animals().iter().map(|animal| (animal.borrow().mood, animal.borrow().cache.clone())).collect(),
        defaults: ["speed", "body.scale"].map(|path| default_object::<Animal>().get_text(path).unwrap()).join(" "),
    }
}

fn collect(rng: &mut Rng) {
    match rng.bool() {
        true => drop(collect_garbage().unwrap()),
        false => drop(collect_step(Duration::ZERO).unwrap()),
    }
}

/// Roots all that is in the level, since a collection is no part of any step.
pub fn root_all() {
    level().nested_objects().for_each(|object| object.add_to_root());
}

fn change(rng: &mut Rng, depth: u32) -> Result<()> {
    let (all, name, number) = (animals(), NAMES[rng.usize(..NAMES.len())], rng.i32(0..4));
    let (Some(&one), Some(&other)) = (rng.choice(&all), rng.choice(&all)) else {
        note(format!("first: {name}"));
        return new_object::<Animal>(level(), name, None).map(drop);
    };
    let outer = if rng.u8(..4) == 0 { other.erase() } else { level().erase() };
    let path = ["speed", "stats.armor", "stats.wits", "body.scale", "mood"][rng.usize(..5)];
    let choice = rng.u8(..22);
    let coin = rng.clone().bool();
    note(format!("{choice} of {}: {one}, {other}, {outer}, {name}, {path}, {number}, {coin}", all.len()));
    match choice {
        0 | 1 if all.len() < 10 => {
            let made = new_object(outer, name, rng.bool().then_some(one))?;
            made.borrow_mut().cache = vec![rng.u8(..)];
            made.set_flags(ObjectFlags::ARCHETYPE, rng.bool())
        }
        2 if all.len() < 10 => duplicate_object(one, outer, name).map(drop),
        0..=3 => one.destroy(),
        4 | 5 => one.rename(outer, name),
        6 => one.set(path, number),
        7 => one.set("friend", other),
        8 => try_for_each_mut(|_, animal: &mut Animal| animal.speed = (animal.speed + number) % 4),
        9 | 10 => one.edit(path, number),
        11 => one.edit_with(|animal| (animal.friend, animal.tags) = (Some(other), vec![name.into(); 2])),
        12 => one.revert(if rng.bool() { path } else { "" }),
        13 => one.apply_to_archetype(if rng.bool() { path } else { "extras" }),
        14 => default_object::<Animal>().edit(path, number),
        15 => one.set_flags(ObjectFlags::ARCHETYPE, rng.bool()),
        16 => {
            let extra = new_object::<Body>(one, Name::NONE, None)?;
            one.edit("extras", vec![extra])
        }
        17 if depth < 3 => {
            let (before, fails) = (state(), rng.bool());
            let outcome = atomically(|| changes(rng, depth + 1).and_then(|()| if fails { failure() } else { Ok(()) }));
            outcome.map_err(|_| expect(&state(), &before, "after a nested rollback")).or(Ok(()))
        }
        18 | 19 if !one.borrow().tags.is_empty() => {
            let tag = other.borrow().tags.first().cloned().unwrap_or_default();
            if coin { one.set("tags[0]", tag) } else { one.edit("tags[0]", tag) }
        }
        20 => {
            let tags = other.borrow().tags.clone();
            one.set("tags", tags)
        }
        _ => {
            collect(rng);
            Ok(())
        }
    }
}

fn changes(rng: &mut Rng, depth: u32) -> Result<()> {
    for _ in 0..rng.u8(1..6) {
        if let Err(error) = step(rng, |rng| change(rng, depth)) {
            note(format!("refused: {error}"));
            assert!(matches!(error.kind(), ErrorKind::NameTaken | ErrorKind::Cycle), "{error}");
        }
        root_all();
    }
    Ok(())
}

fn run(rng: &mut Rng) -> Result<()> {
    let mut history = History::new();
    level().add_to_root();
    let (mut states, mut position) = (vec![state()], 0);
    for turn in 0..80 {
        step(rng, |rng| {
            let choice = rng.u8(..10);
            note(
                ["transact", "fail", "panic or collect", "undo", "redo"]
                    [[0, 0, 0, 0, 1, 2, 3, 3, 4, 4][choice as usize]]
                    .into(),
            );
            match choice {
                0..=3 => {
                    let label = turn.to_string();
                    history.transact(&label, || changes(rng, 0))?;
                    if history.undo_steps().next().is_some_and(|step| step.label() == label) {
                        position += 1;
                        states.splice(position.., [state()]);
                    }
                }
                4 => assert!(history.transact("Error", || changes(rng, 0).and(failure::<()>())).is_err()),
                5 if turn % 4 == 0 => assert!(panics(|| {
                    history.transact("Panic", || changes(rng, 0).map(|()| std::panic::resume_unwind(Box::new(()))))
                })),
                5 => collect(rng),
                6 | 7 => {
                    assert_eq!(history.undo()?, position > 0);
                    position = position.saturating_sub(1);
                }
                _ => {
                    assert_eq!(history.redo()?, position + 1 < states.len());
                    position = (position + 1).min(states.len() - 1);
                }
            }
            expect(&state(), &states[position], "after the last turn");
            Ok(())
        })?;
    }
    while history.redo()? {}
    for (position, expected) in states.iter().enumerate().rev() {
        expect(&state(), expected, &format!("after redoing all, and undoing to step {position}"));
        assert_eq!(history.undo()?, position > 0);
        collect(rng);
    }
    drop(history);
    level().remove_from_root();
    assert_no_leaks();
    Ok(())
}

#[test]
fn each_undo_restores_the_saved_bytes_of_the_step_before() {
    seeds::check(24, run);
}
