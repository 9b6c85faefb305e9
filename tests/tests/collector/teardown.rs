//! How garbage ends, also when its code misbehaves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::support::{kind_of, log, panics, take_log};
use crate::{finish_in_tiny_steps, item, tiny_step};

type Action = Option<fn(&mut Resource)>;

#[uclass(hooks)]
struct Resource {
    label: String,
    peer: Obj<Resource>,
    #[uproperty(skip)]
    is_busy: Arc<AtomicBool>,
    #[uproperty(skip)]
    on_begin: Action,
    #[uproperty(skip)]
    on_drop: Action,
}

impl Resource {
    fn happen(&mut self, what: &str, action: Action) {
        if !self.label.is_empty() {
            log(format!("{what} {}", self.label));
        }
        action.inspect(|action| action(self));
    }
}

impl Hooks for Resource {
    fn begin_destroy(&mut self) {
        self.happen("begin", self.on_begin);
    }

    fn is_ready_for_finish_destroy(&self) -> bool {
        !self.is_busy.load(Ordering::Relaxed)
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        self.happen("drop", self.on_drop);
    }
}

fn resource(label: &str) -> Obj<Resource> {
    let made = new_object::<Resource>(None, Name::NONE, None).unwrap();
    made.borrow_mut().label = label.into();
    made
}

#[uobject::test]
fn all_begin_before_any_is_dropped_also_across_steps() {
    (0..600).for_each(|_| _ = resource("x"));
    assert!(finish_in_tiny_steps().steps > 10);
    assert_eq!(take_log(), [["begin x"; 600], ["drop x"; 600]].concat());
}

#[uobject::test]
fn an_object_that_is_not_ready_is_asked_again() -> Result<()> {
    for end in [|_| collect_garbage().map(drop), |busy: Obj<Resource>| busy.destroy()] {
        let busy = resource("busy");
        let flag = busy.borrow().is_busy.clone();
        flag.store(true, Ordering::Relaxed);
        end(busy)?;
        assert_eq!((collect_garbage()?.waiting, busy.is_alive()), (1, false));
        assert_eq!(take_log(), ["begin busy"]);
        flag.store(false, Ordering::Relaxed);
        assert_eq!(collect_garbage()?.waiting, 0);
        assert_eq!(take_log(), ["drop busy"]);
    }
    Ok(())
}

#[test]
fn a_dropped_realm_ends_everything_once_whatever_step_a_collection_is_at() {
    for steps in 0..30 {
        Realm::new().enter(|| {
            resource("x").borrow().is_busy.store(true, Ordering::Relaxed);
            resource("x").add_to_root();
            (0..98).for_each(|_| _ = resource("x"));
            (0..600).for_each(|_| _ = item());
            (0..steps).for_each(|_| _ = tiny_step());
        });
        let mut log = take_log();
        log.sort();
        assert_eq!(log, [["begin x"; 100], ["drop x"; 100]].concat(), "after {steps} steps");
    }
}

#[uobject::test]
fn misbehaving_code_leaves_the_realm_usable_and_each_object_dropped_once() -> Result<()> {
    type Action = fn(&mut Resource);
    let actions: [(Action, bool); 5] = [
        (|_| panic!("on purpose"), true),
        (|this| _ = this.peer.borrow(), true),
        (|this| assert_eq!(kind_of(this.peer.destroy()), Some(ErrorKind::Dead)), false),
        (|_| assert_eq!(kind_of(collect_garbage()), Some(ErrorKind::NotAllowed)), false),
        (|_| (0..300).for_each(|_| _ = resource("")), false),
    ];
    for (action, does_panic) in actions {
        for (on_begin, on_drop) in [(Some(action), None), (None, Some(action))] {
            let all = [resource("a"), resource("b"), resource("c")];
            for (this, peer) in [(all[0], all[1]), (all[1], all[0])] {
                let mut this = this.borrow_mut();
                (this.peer, this.on_begin, this.on_drop) = (peer, on_begin, on_drop);
            }
            assert_eq!(panics(|| collect_garbage().unwrap()), does_panic);
            ObjectArray::verify()?;
            assert_no_leaks();
            assert_eq!(take_log(), ["begin a", "begin b", "begin c", "drop a", "drop b", "drop c"]);
        }
    }
    Ok(())
}

#[test]
fn a_destructor_that_always_makes_a_successor_cannot_keep_a_realm_from_ending() {
    fn reproduce(_: &mut Resource) {
        if let Ok(child) = new_object::<Resource>(None, Name::NONE, None) {
            log("made");
            child.borrow_mut().on_drop = Some(reproduce);
        }
    }
    Realm::new().enter(|| resource("").borrow_mut().on_drop = Some(reproduce));
    assert_eq!(take_log().len(), 8);
}
