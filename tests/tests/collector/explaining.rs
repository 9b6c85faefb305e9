//! Asking why an object is alive, and what a collection reports.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use uobject::Result;
use uobject::gc::{Anchor, Root, Via, references};
use uobject::prelude::*;

use crate::{Item, chain, item, rooted};

#[ustruct]
#[derive(Clone)]
struct Shelf {
    by_name: HashMap<String, Obj<Item>>,
}

#[uclass]
struct Store {
    shelves: Vec<Shelf>,
}

#[uobject::test]
fn the_answer_names_the_root_and_each_object_and_property() -> Result<()> {
    let level = create_package("/Game/Level")?;
    let (store, sword) = (new_object::<Store>(None, "Store", None)?, new_object::<Item>(level, "Sword", None)?);
    store.add_to_root();
    store.borrow_mut().shelves = vec![Shelf { by_name: [("best".into(), sword)].into() }];
    let lines = [
        "/Engine/Transient.Store is added to the root set",
        "  shelves[0].by_name[best] -> /Game/Level.Sword",
        "  (outer) -> /Game/Level",
    ];
    assert_eq!(why_alive(level)?.unwrap().to_string(), lines.join("\n"));
    store.borrow_mut().shelves.clear();
    assert!(why_alive(level)?.is_none());
    Ok(())
}

#[uobject::test]
fn the_chain_is_the_shortest() -> Result<()> {
    let root = rooted();
    let links = chain(root, 6);
    links[0].borrow_mut().others = vec![item(), links[5]];
    let steps: Vec<_> =
        why_alive(links[5])?.unwrap().chain.into_iter().map(|step| (step.from, step.via.to_string())).collect();
    assert_eq!(steps, [(root.erase(), "next".to_owned()), (links[0].erase(), "others[1]".to_owned())]);
    Ok(())
}

#[test]
fn each_holder_of_a_level_is_told_apart_and_removing_it_frees_the_level() {
    type Hold = fn(Obj<Item>) -> Box<dyn std::any::Any>;
    let holders: [(Hold, Root); 4] = [
        (|held| Box::new([held.retain(), held.retain()]), Root::Counted(2)),
        (|held| Box::new(held.borrow()), Root::Borrowed),
        (|held| Box::new(Anchor::new("a timer", held)), Root::Anchored("a timer".into())),
        (|held| Box::new(held.bury("an undo step").unwrap()), Root::Buried("an undo step".into())),
    ];
    for (hold, root) in holders {
        Realm::new().enter(|| {
            let level = create_package("/Game/Level").unwrap();
            let holder = hold(new_object(level, "Held", None).unwrap());
            collect_garbage().unwrap();
            let answer = why_alive(level).unwrap().unwrap();
            assert_eq!((answer.root, answer.chain.len(), &answer.chain[0].via), (root, 1, &Via::Outer));
            drop(holder);
            assert_no_leaks();
        });
    }
}

#[uobject::test]
fn a_count_in_a_property_is_a_link_and_no_root() -> Result<()> {
    let (root, held) = (rooted(), item());
    root.borrow_mut().counted = Some(held.retain());
    assert_eq!(why_alive(held)?.map(|answer| (answer.root, answer.root_object)), Some((Root::Rooted, root.erase())));
    Ok(())
}

#[uobject::test]
fn referencers_are_those_that_keep_it_alive_and_references_are_all() -> Result<()> {
    let (holder, target) = (item(), item());
    let inner = new_object::<Item>(target, "Inner", None)?;
    *holder.borrow_mut() =
        Item { next: Some(target), others: vec![target], counted: None, weak: target.downgrade(), soft: target.into() };
    let into: Vec<_> = referencers(target)?.into_iter().map(|found| (found.from, found.via.to_string())).collect();
    assert_eq!(
        into,
        [(holder, "next"), (holder, "others[0]"), (inner, "(outer)")].map(|(from, via)| (from.erase(), via.to_owned()))
    );
    let keeps: Vec<_> = references(holder)?.into_iter().map(|found| found.keeps_alive).collect();
    assert_eq!(keeps, [true, true, false, false, true]);
    Ok(())
}

#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

impl tracing::Subscriber for Spans {
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.lock().unwrap().push(format!("{} {}", span.metadata().name(), span.values()));
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        values.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            self.0.lock().unwrap().push(format!("{field}={value:?}"))
        });
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[uobject::test]
fn a_collection_is_traced() -> Result<()> {
    chain(item(), 2);
    let spans = Spans::default();
    // With a single subscriber, other tests' threads would cache that nobody listens.
    let _second = tracing::Dispatch::new(Spans::default());
    tracing::subscriber::with_default(spans.clone(), collect_garbage)?;
    let seen = spans.0.lock().unwrap().join("\n");
    for expected in ["collect", "mark", "sweep", "freed=3", "class_memory", "collector.Item"] {
        assert!(seen.contains(expected), "no `{expected}` in:\n{seen}");
    }
    Ok(())
}
