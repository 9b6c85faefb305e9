//! What the core gives a network layer: the marks, `Batch` and `fit_arguments`.

use std::sync::mpsc::channel;

use uobject::prelude::*;
use uobject::reflect::{FieldFlags, MetaValue};
use uobject::{Batch, ChangeCause, ErrorKind, Event, Events, add_listener};

use crate::rig::{Actor, spawn};

#[uclass]
struct Marked {
    #[uproperty(replicated(owner_only, initial_only, precision = 0.5, notify = "ping"), transient)]
    all: f32,
    #[uproperty(replicated(skip_owner))]
    others: u8,
    none: u8,
}

#[ufunctions]
impl Marked {
    #[ufunction(remote(all, unreliable))]
    fn ping(&self) {}

    #[ufunction(remote(server))]
    fn ask(&self, _amount: u8) {}
}

#[test]
fn marks_become_flags_and_metadata() {
    let class = Marked::static_class();
    let conditions = FieldFlags::OWNER_ONLY | FieldFlags::INITIAL_ONLY | FieldFlags::TRANSIENT;
    let expected =
        [FieldFlags::REPLICATED | conditions, FieldFlags::REPLICATED | FieldFlags::SKIP_OWNER, FieldFlags::empty()];
    assert_eq!(Vec::from_iter(class.properties().iter().map(|property| property.flags())), expected);
    let expected = [("net_precision", MetaValue::Number(0.5)), ("net_notify", MetaValue::Text("ping"))];
    assert_eq!(Vec::from_iter(class.properties()[0].meta().iter()), expected);
    let meta = |name| Vec::from_iter(class.function(name).unwrap().meta().iter());
    assert_eq!(meta("ping"), [("net_unreliable", MetaValue::Bool(true)), ("net_remote", MetaValue::Text("all"))]);
    assert_eq!(meta("ask"), [("net_remote", MetaValue::Text("server"))]);
}

#[uobject::test]
fn arguments_are_fitted_without_a_call() {
    let ask = Marked::static_class().function("ask").unwrap();
    assert_eq!(ask.fit_arguments((7_i64,)).unwrap()[0].downcast_ref(), Some(&7_u8));
    assert_eq!(ask.fit_arguments((256,)).unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(ask.fit_arguments(()).unwrap_err().kind(), ErrorKind::WrongType);
}

#[uobject::test]
fn a_batch_tells_once_at_its_end_and_only_of_what_exists() {
    let (hero, ghost) = (spawn::<Actor>("Hero"), spawn::<Actor>("Ghost"));
    assert!(!Batch::run(ChangeCause::Network, |batch| batch.is_heard(hero.class())).unwrap());
    let (sender, heard) = channel();
    add_listener(Events::CHANGED, move |event| {
        if let Event::Changed(change) = event {
            sender.send((change.object, change.property.name(), change.cause)).unwrap();
        }
    });
    let write = |batch: &mut Batch| {
        assert!(batch.is_heard(hero.class()));
        [(hero, 0), (hero, 0), (hero, 999), (ghost, 0)].into_iter().for_each(|(object, at)| batch.changed(object, at));
        ghost.destroy().unwrap();
        assert!(heard.try_recv().is_err());
    };
    Batch::run(ChangeCause::Network, write).unwrap();
    assert_eq!(Vec::from_iter(heard.try_iter()), [(hero.erase(), "health", ChangeCause::Network)]);
}

#[uobject::test]
fn no_transaction_records_a_batch() {
    let (hero, other, mut history) = (spawn::<Actor>("Hero"), spawn::<Actor>("Other"), History::new());
    let edit = || {
        other.borrow_mut().health = 1;
        Batch::run(ChangeCause::Network, |_| hero.borrow_mut().health = 2)
    };
    history.transact("Edit", edit).and_then(|()| history.undo()).unwrap();
    assert_eq!((other.borrow().health, hero.borrow().health), (0, 2));
}

#[uobject::test]
fn a_batch_does_not_start_while_an_object_is_borrowed() {
    let hero = spawn::<Actor>("Hero");
    let refusal = || Batch::run(ChangeCause::Network, |_| ()).unwrap_err().kind();
    for_each::<Actor>(|_, _| assert_eq!(refusal(), ErrorKind::Borrowed));
    let _open = hero.borrow();
    assert_eq!(refusal(), ErrorKind::Borrowed);
}
