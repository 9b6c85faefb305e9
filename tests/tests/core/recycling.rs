//! Creating an object under a name that is, or was, taken.

use uobject::ErrorKind::*;
use uobject::prelude::*;

use crate::support::*;

#[uclass]
struct Lantern {
    #[uproperty(subobject)]
    candle: Obj<Candle>,
    #[uproperty(instanced)]
    spare: Option<Obj<Candle>>,
}

#[uobject::test]
fn the_same_class_is_rebuilt_in_the_same_slot_and_memory() {
    let address = |candle: Obj<Candle>| std::ptr::from_ref::<Candle>(&candle.borrow()).addr();
    let old = candle(level(), "Wax");
    let (place, count) = (address(old), ObjectArray::count());
    assert_eq!(logged(|| assert_eq!(make::<Candle>(level(), "WAX"), old)), ["drop Wax"]);
    assert_eq!((address(old), ObjectArray::count()), (place, count));
    assert_eq!((old.borrow().label.as_str(), old.path().as_str()), ("", "/Game/Level.WAX"));
}

#[uobject::test]
fn recycling_takes_a_template_and_a_generated_name() {
    let (old, template) = (make::<Lamp>(level(), Name::NONE), make::<Lamp>(level(), "Template"));
    template.borrow_mut().watts = 7;
    assert_eq!(new_object(level(), "Lamp_0", Some(template)).unwrap(), old);
    assert_eq!(old.borrow().watts, 7);
}

#[uobject::test]
fn recycling_keeps_roots_counts_and_other_inner_objects() {
    let lantern = make::<Lantern>(level(), "Lantern");
    let (old_part, guest, held) = (lantern.borrow().candle, make::<Rock>(lantern, "Guest"), lantern.retain());
    old_part.borrow_mut().label = "part".to_owned();
    lantern.add_to_root();
    assert_eq!(logged(|| make::<Lantern>(level(), "Lantern")), ["drop part"]);
    assert_eq!((held.ref_count(), lantern.flags()), (1, ObjectFlags::ROOTED));
    assert!(guest.is_alive() && !old_part.is_alive());
    assert_eq!(lantern.borrow().candle.path(), "/Game/Level.Lantern:candle");
}

#[uobject::test]
fn recycling_again_and_again_does_not_pile_up_instanced_parts() {
    let template = make::<Lantern>(level(), "Template");
    template.borrow_mut().spare = Some(candle(template, "Spare"));
    for _ in 0..3 {
        let lantern = new_object(level(), "Lantern", Some(template)).unwrap();
        assert_eq!(names(lantern.inner_objects()), ["candle", "Spare"]);
    }
    assert_eq!(names(make::<Lantern>(level(), "Lantern").inner_objects()), ["candle"]);
}

#[uobject::test]
fn what_cannot_be_recycled_stays_untouched() {
    let (level, lamp) = (level(), make::<Lamp>(level(), "Lamp"));
    lamp.borrow_mut().watts = 7;
    assert_refused(|| new_object::<Rock>(level, "Lamp", None), NameTaken, "is a Lamp, not a Rock");
    assert_refused(|| new_object::<Spotlight>(level, "Lamp", None), NameTaken, "is a Lamp, not a Spotlight");
    assert_refused(|| new_object(level, "Lamp", Some(lamp)), Cycle, "its own template");
    let open = lamp.borrow();
    assert_refused(|| new_object::<Lamp>(level, "Lamp", None), Borrowed, "already borrowed");
    assert_eq!(open.watts, 7);
    let default = default_object::<Lamp>();
    assert_refused(|| new_object::<Lamp>(default.outer(), default.name(), None), NotAllowed, "class default object");
}

#[uobject::test]
fn a_borrowed_part_of_either_side_stops_recycling_before_it_starts() {
    let [old, template] = ["Old", "Template"].map(|name| make::<Lantern>(None, name));
    let old_part = old.borrow().candle;
    for part in [old_part, template.borrow().candle] {
        let _open = part.borrow_mut();
        assert_refused(|| new_object(None, "Old", Some(template)), Borrowed, &part.path());
    }
    assert!(old.is_alive() && old_part.is_alive());
}

#[uobject::test]
fn a_freed_name_works_at_once_and_clashes_are_errors() {
    let level = level();
    let old = make::<Lamp>(level, "Shield");
    old.destroy().unwrap();
    let (shield, other) = (make::<Lamp>(level, "Shield"), make::<Lamp>(level, "Other"));
    assert!(shield != old && !old.is_alive());
    shield.borrow_mut().watts = 7;
    assert_refused(|| new_object::<Rock>(level, "Shield", None), NameTaken, "/Game/Level.Shield");
    assert_refused(|| other.rename(level, "shield"), NameTaken, "/Game/Level.Shield exists");
    assert_eq!((find_object(level, "Shield"), shield.borrow().watts), (Some(shield), 7));
}

#[uobject::test]
fn old_handles_stay_dead_however_often_their_slot_is_reused() {
    let old = make::<Lamp>(None, "Lamp");
    let (weak, index) = (old.downgrade(), ObjectArray::item(old).unwrap().index);
    old.destroy().unwrap();
    let mut reuses = 0;
    for _ in 0..1000 {
        collect_garbage().unwrap();
        for _ in 0..100 {
            let new = make::<Lamp>(None, Name::NONE);
            assert!(new != old && new.downgrade() != weak);
            reuses += usize::from(ObjectArray::item(new).unwrap().index == index);
        }
        assert!(!old.is_alive() && weak.upgrade().is_none() && old.try_borrow().is_err());
    }
    assert!(reuses > 100, "the slot was reused {reuses} times");
}

#[uobject::test]
fn listeners_hear_when_an_inner_object_is_overwritten_by_its_namesake_in_the_template() {
    let [old, template] = ["Old", "Template"].map(|name| make::<Lantern>(level(), name));
    template.borrow_mut().spare = Some(candle(template, "Spare"));
    let namesake = make::<Candle>(old, "Spare");
    uobject::add_listener(uobject::Events::ABOUT_TO_CHANGE, |event| log(event.object().name().to_string()));
    assert_eq!(logged(|| new_object(level(), "Old", Some(template)).unwrap()), ["Old", "Spare"]);
    assert_eq!((old.borrow().spare, namesake.borrow().label.as_str()), (Some(namesake), "Spare"));
}
