//! Delegates: who hears a broadcast, when, and what a listener may do.

use std::sync::{Arc, Mutex};

use uobject::ErrorKind::*;
use uobject::prelude::*;

use crate::fixtures::*;
use crate::support::assert_fails;

#[uclass]
struct Switch {
    is_on: bool,
    on_flip: Delegate<(Obj<Switch>, bool)>,
    on_count: Delegate<u32>,
    on_break: Delegate,
}

impl Switch {
    fn flip(&mut self, this: Obj<Self>) {
        self.is_on = !self.is_on;
        self.on_flip.broadcast((this, self.is_on));
    }
}

#[uclass]
struct Door {
    heard: Vec<String>,
    other: Obj<Door>,
}

#[ufunctions]
impl Door {
    #[ufunction(alias = "old_note")]
    fn note(&mut self, switch: Obj<Switch>, is_on: bool) {
        self.heard.push(format!("{is_on} {}", switch.borrow_mut().is_on));
    }

    #[ufunction]
    fn note_any(&mut self, sender: Obj<Object>, _is_on: bool) {
        self.heard.push(sender.name().to_string());
    }

    #[ufunction]
    fn hand_over(this: Obj<Self>, switch: Obj<Switch>, _is_on: bool) -> uobject::Result<()> {
        let mut switch = switch.borrow_mut();
        switch.on_flip.unbind(this, "hand_over");
        switch.on_flip.unbind(this.borrow().other, "note");
        switch.on_flip.bind(this, "note")
    }

    #[ufunction]
    fn smash(&self, switch: Obj<Switch>, _is_on: bool) -> uobject::Result<()> {
        self.other.destroy()?;
        switch.destroy()
    }

    #[ufunction]
    fn count(&mut self, number: u32) -> Result<(), String> {
        self.heard.push(number.to_string());
        Err("a listener's error stops no other".into())
    }

    #[ufunction]
    fn creak(&mut self) {
        self.heard.push("creak".into());
    }

    #[ufunction]
    fn note_door(&self, _door: Obj<Door>, _is_on: bool) {}
}

fn flip(switch: Obj<Switch>) {
    switch.borrow_mut().flip(switch);
}

fn heard(door: Obj<Door>) -> Vec<String> {
    std::mem::take(&mut door.borrow_mut().heard)
}

/// A list of numbers, and a closure that adds to it.
fn recorder() -> (Arc<Mutex<Vec<u32>>>, impl Fn(&u32) + Clone + Send + Sync) {
    let numbers = Arc::new(Mutex::new(Vec::new()));
    (Arc::clone(&numbers), move |number: &u32| numbers.lock().unwrap().push(*number))
}

#[uobject::test]
fn a_listener_may_borrow_the_sender_that_broadcast_from_a_method() -> uobject::Result<()> {
    let (switch, door) = (spawn::<Switch>("Switch"), spawn::<Door>("Door"));
    for function in ["note", "note_any", "Old_Note"] {
        switch.borrow_mut().on_flip.bind(door, function)?;
    }
    flip(switch);
    assert_eq!(heard(door), ["true true", "Switch"]);
    Ok(())
}

#[uobject::test]
fn a_door_may_flip_a_switch_whose_listener_writes_that_door() -> uobject::Result<()> {
    let (switch, door) = (spawn::<Switch>("Switch"), spawn::<Door>("Door"));
    switch.borrow_mut().on_flip.bind(door, "note")?;
    let mut ticking = door.borrow_mut();
    flip(switch);
    flip(switch);
    ticking.heard.push("tick".into());
    drop(ticking);
    assert_eq!(heard(door), ["tick", "true false", "false false"]);
    Ok(())
}

#[uobject::test]
fn a_listener_may_bind_and_unbind() -> uobject::Result<()> {
    let (switch, first, second) = (spawn::<Switch>("Switch"), spawn::<Door>("First"), spawn::<Door>("Second"));
    first.borrow_mut().other = second;
    switch.borrow_mut().on_flip.bind(first, "hand_over")?;
    switch.borrow_mut().on_flip.bind(second, "note")?;
    flip(switch);
    assert_eq!((heard(first), heard(second)), (vec![], vec![]));
    flip(switch);
    assert_eq!((heard(first), heard(second)), (vec!["false false".to_owned()], vec![]));
    Ok(())
}

#[uobject::test]
fn a_listener_may_destroy_the_sender_and_the_next_listener() -> uobject::Result<()> {
    let switch = spawn::<Switch>("Switch");
    let [vandal, victim, witness] = ["Vandal", "Victim", "Witness"].map(spawn::<Door>);
    vandal.borrow_mut().other = victim;
    for (door, function) in [(vandal, "smash"), (victim, "note"), (witness, "note_door")] {
        assert_eq!(switch.borrow_mut().on_flip.bind(door, function).is_ok(), door != witness);
    }
    let (numbers, record) = recorder();
    switch.borrow_mut().on_flip.subscribe(move |(sender, _)| record(&sender.is_alive().into()));
    flip(switch);
    assert!(!victim.is_alive());
    assert_eq!(*numbers.lock().unwrap(), [0]);
    Ok(())
}

#[uobject::test]
fn the_last_broadcast_of_a_sender_that_destroys_itself_arrives() -> uobject::Result<()> {
    let (switch, door) = (spawn::<Switch>("Switch"), spawn::<Door>("Door"));
    let mut dying = switch.borrow_mut();
    dying.on_break.bind(door, "creak")?;
    dying.on_break.broadcast(());
    switch.destroy()?;
    drop(dying);
    assert_eq!(heard(door), ["creak"]);
    Ok(())
}

#[test]
fn a_listener_may_broadcast_again_without_end_of_stack() {
    crate::support::on_a_small_stack(|| {
        Realm::new().enter(|| {
            let switch = spawn::<Switch>("Switch");
            let (numbers, record) = recorder();
            switch.borrow_mut().on_count.subscribe(move |&left| {
                if left > 0 {
                    switch.borrow().on_count.broadcast(left - 1);
                }
            });
            switch.borrow_mut().on_count.subscribe(record);
            switch.borrow().on_count.broadcast(10_000);
            assert!(numbers.lock().unwrap().iter().copied().eq((0..=10_000).rev()));
        });
    });
}

#[uobject::test]
fn listeners_are_held_weakly() -> uobject::Result<()> {
    let (switch, door) = (spawn::<Switch>("Switch"), spawn::<Door>("Door"));
    switch.add_to_root();
    let (numbers, record) = recorder();
    switch.borrow_mut().on_count.bind(door, "count")?;
    switch.borrow_mut().on_count.subscribe_for(door, record);
    switch.borrow().on_count.broadcast(1);
    assert!(switch.borrow().on_count.has_listeners());
    collect_garbage()?;
    switch.borrow().on_count.broadcast(2);
    assert!(!door.is_alive() && !switch.borrow().on_count.has_listeners());
    assert_eq!(*numbers.lock().unwrap(), [1]);
    Ok(())
}

#[uobject::test]
fn closures_are_removed_also_from_a_waiting_broadcast() {
    let mut lone = Delegate::<u32>::default();
    let (numbers, record) = recorder();
    let first = lone.subscribe(record.clone());
    lone.subscribe(record);
    lone.broadcast(1);
    assert_eq!(*numbers.lock().unwrap(), [1, 1]);

    let rock = spawn::<Rock>("Rock");
    let open_borrow = rock.borrow();
    lone.broadcast(2);
    assert!(lone.unsubscribe(first) && !lone.unsubscribe(first));
    drop(open_borrow);
    let open_borrow = rock.borrow();
    lone.broadcast(3);
    lone.clear();
    drop(open_borrow);
    assert_eq!(*numbers.lock().unwrap(), [1, 1, 2]);
}

#[uobject::test]
fn bindings_are_data_and_closures_stay_where_they_are() -> uobject::Result<()> {
    let (switch, door) = (spawn::<Switch>("Switch"), spawn::<Door>("Door"));
    let (numbers, record) = recorder();
    switch.borrow_mut().on_count.subscribe(record);
    switch
        .set_text("on_count", "((object=/Game/Level.Door,function=gone),(object=/Game/Level.Door,function=count))")?;
    assert_eq!(switch.get_text("on_count[1]")?, "(object=/Game/Level.Door,function=\"count\")");
    let copy = new_object(None, "Copy", Some(switch))?;
    switch.borrow().on_count.broadcast(1);
    copy.borrow().on_count.broadcast(2);
    switch.set("on_count", Delegate::<u32>::default())?;
    switch.borrow().on_count.broadcast(3);
    assert_eq!((heard(door), numbers.lock().unwrap().clone()), (vec!["1".to_owned(), "2".to_owned()], vec![1, 3]));
    Ok(())
}

#[uobject::test]
fn binding_checks_the_function_and_its_signature() {
    let door = spawn::<Door>("Door");
    let mut on_count = Delegate::<f32>::default();
    assert_fails(on_count.bind(door, "cuont"), NotFound, &["/Game/Level.Door", "did you mean `count`?"]);
    assert_fails(on_count.bind(door, "count"), WrongType, &["count(number: u32)", "carries f32"]);
    assert_fails(on_count.bind(door, "creak"), WrongType, &["creak()"]);
    door.destroy().unwrap();
    assert_eq!(on_count.bind(door, "count").unwrap_err().kind(), Dead);
    assert!(!on_count.has_listeners() && !on_count.unbind(door, "count"));
}

#[uobject::test]
fn a_duplicate_calls_its_own_parts_and_the_same_outsiders() -> uobject::Result<()> {
    let (switch, outside) = (spawn::<Switch>("Switch"), spawn::<Door>("Outside"));
    let inside = new_object::<Door>(switch, "Inside", None)?;
    switch.borrow_mut().on_break.bind(inside, "creak")?;
    switch.borrow_mut().on_break.bind(outside, "creak")?;
    let copy = duplicate_object(switch, None, "Copy")?;
    copy.borrow().on_break.broadcast(());
    let doors = [inside, find_object(copy, "Inside").unwrap(), outside];
    assert_eq!(doors.map(|door| heard(door).len()), [0, 1, 1]);
    Ok(())
}

#[ustruct]
#[derive(Clone)]
struct Gauge {
    level: u8,
    on_change: Delegate<u32>,
}

#[test]
fn editing_a_struct_keeps_the_closures_of_a_delegate_in_it() -> uobject::Result<()> {
    let mut gauge = Gauge { level: 0, on_change: Delegate::default() };
    gauge.on_change.subscribe(|_| {});
    (&mut gauge as &mut dyn uobject::reflect::Value).set_text("(level=1)")?;
    assert!(gauge.level == 1 && gauge.on_change.has_listeners());
    Ok(())
}
