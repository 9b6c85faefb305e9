use uobject::prelude::*;
use uobject::{ErrorKind, Event, Events, add_listener, remove_listener};

use crate::support::*;

#[uclass]
struct Sconce {
    #[uproperty(subobject)]
    bulb: Obj<Lamp>,
}

fn describe(event: &Event) {
    log(match *event {
        Event::Created { object, source: Some(source), .. } => format!("created {object} from {source}"),
        Event::Created { object, .. } => format!("created {object}"),
        Event::Recycled { object, .. } => format!("recycled {object}"),
        Event::AboutToChange { object, .. } => format!("changing {object}"),
        Event::Renamed { object, old_outer, old_name, .. } => {
            format!("renamed {} {old_name} to {object}", old_outer.unwrap())
        }
        Event::Destroyed { object, class, name, .. } => format!("destroyed {class} {name} {object}"),
        _ => unreachable!(),
    });
}

#[uobject::test]
fn a_listener_hears_an_objects_whole_life() {
    default_object::<Rock>();
    add_listener(Events::all(), describe);
    let lines = logged(|| {
        let rock = make::<Rock>(create_package("/P").unwrap(), "A");
        rock.borrow_mut().mass = 1;
        new_object(rock, "B", Some(rock)).unwrap();
        make::<Rock>(rock.outer(), "A");
        rock.rename(rock.outer(), "C").unwrap();
        assert!(rock.rename(rock, "D").is_err() && new_object::<Rock>(rock, "a b", None).is_err());
        rock.destroy().unwrap();
        collect_garbage().unwrap();
    });
    let expected = [
        "created /P",
        "created /P.A",
        "changing /P.A",
        "created /P.A:B from /P.A",
        "changing /P.A",
        "recycled /P.A",
        "renamed /P A to /P.C",
        "destroyed Rock B None",
        "destroyed Rock C None",
        "destroyed Package /P None",
    ];
    assert_eq!(lines, expected);
}

#[uobject::test]
fn parts_are_announced_once_the_whole_is_complete() {
    let template = make::<Sconce>(create_package("/P").unwrap(), "A");
    add_listener(Events::CREATED, |event| {
        assert!(event.object().try_borrow().is_ok() && event.object().outer().unwrap().try_borrow().is_ok());
        describe(event);
    });
    let lines = logged(|| new_object(template.outer(), "B", Some(template)).unwrap());
    assert_eq!(lines, ["created /P.B from /P.A", "created /P.B:bulb from /P.A:bulb"]);
}

#[uobject::test]
fn a_listener_sees_the_value_from_before_the_change() {
    let lamp = make::<Lamp>(None, "Lamp");
    add_listener(Events::ABOUT_TO_CHANGE, move |_| log(lamp.borrow().watts.to_string()));
    let lines = logged(|| {
        lamp.borrow_mut().watts = 1;
        lamp.set("watts", 2).unwrap();
        for_each_mut::<Lamp>(|_, lamp| lamp.watts = 3);
    });
    assert_eq!(lines, ["60", "1", "2"]);
}

#[uobject::test]
fn a_removed_listener_and_another_realms_hear_nothing() {
    let id = add_listener(Events::all(), describe);
    let elsewhere = || Realm::new().enter(|| (make::<Rock>(None, "Rock"), assert!(!remove_listener(id))));
    assert_eq!(logged(elsewhere), [""; 0]);
    assert!(remove_listener(id) && !remove_listener(id));
    assert_eq!(logged(|| make::<Rock>(None, "Rock")), [""; 0]);
}

#[uobject::test]
fn a_listener_may_destroy_what_it_hears_of() {
    let lamp = make::<Lamp>(None, "Lamp");
    default_object::<Sconce>();
    add_listener(Events::CREATED | Events::ABOUT_TO_CHANGE, |event| _ = event.object().destroy());
    assert_error(lamp.try_borrow_mut(), ErrorKind::Dead, "dead");
    assert_refused(|| new_object::<Lamp>(None, "Simple", None), ErrorKind::Dead, "destroyed while");
    assert_refused(|| new_object::<Sconce>(None, "WithParts", None), ErrorKind::Dead, "destroyed while");
}
