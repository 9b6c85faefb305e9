//! `new_object`, templates, class default objects and the builder.

use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::{InstancingGraph, transient_package};

use crate::support::*;

#[uobject::test]
fn outer_and_name_take_every_spelling() {
    let (text, held) = ("C".to_owned(), level().retain());
    let made: [Obj<Rock>; 5] = [
        make(None, "A"),
        make(level(), String::from("B")),
        make(&held, &text),
        make(level().outer(), Name::new("D").unwrap()),
        make(Some(level().upcast()), Name::NONE),
    ];
    let expected =
        ["/Engine/Transient.A", "/Game/Level.B", "/Game/Level.C", "/Engine/Transient.D", "/Game/Level.Rock_0"];
    assert_eq!(made.map(|rock| rock.path()), expected);
    assert_eq!(made[0].package(), Some(transient_package()));
}

#[uobject::test]
fn a_copy_takes_every_property_and_is_independent() {
    let (template, other) = (make::<Lamp>(level(), "Template"), make::<Lamp>(level(), "Other"));
    *template.borrow_mut() = Lamp { watts: 1, label: "desk".to_owned(), next: Some(other), heat: 99 };
    let copy = new_object(level(), "Copy", Some(template)).unwrap();
    template.borrow_mut().label.push('!');
    let value = copy.borrow();
    assert_eq!((value.watts, value.label.as_str(), value.next, value.heat), (1, "desk", Some(other), 99));
    assert_eq!(copy.archetype(), Some(default_object::<Lamp>().upcast()));
}

#[uobject::test]
fn a_template_that_refers_to_itself_gives_a_copy_that_refers_to_itself() {
    let template = make::<Lamp>(level(), "Template");
    template.borrow_mut().next = Some(template);
    let copy = new_object(level(), "Copy", Some(template)).unwrap();
    assert_eq!(copy.borrow().next, Some(copy));
}

#[uobject::test]
fn a_template_of_a_subclass_creates_that_subclass() {
    let spot = make::<Spotlight>(level(), "Spot");
    spot.borrow_mut().angle = 30.0;
    let copy = new_object::<Lamp>(level(), Name::NONE, Some(spot.upcast())).unwrap();
    assert_eq!((copy.name().stem(), copy.cast::<Spotlight>().unwrap().borrow().angle), ("Spotlight", 30.0));
}

#[uobject::test]
fn only_an_archetype_stays_linked_to_its_copies() {
    let prefab = ObjectBuilder::<Lamp>::new().flags(ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT).build().unwrap();
    let copy = new_object(level(), "Copy", Some(prefab)).unwrap();
    assert_eq!((copy.archetype(), copy.flags()), (Some(prefab.upcast()), ObjectFlags::empty()));
    assert_eq!(prefab.flags(), ObjectFlags::ARCHETYPE | ObjectFlags::TRANSIENT);
}

#[uobject::test]
fn a_default_object_has_a_name_and_stays() {
    let default = default_object::<Spotlight>();
    assert_eq!(
        (default.path().as_str(), default.flags()),
        ("/Script/core.Default__Spotlight", ObjectFlags::CLASS_DEFAULT_OBJECT)
    );
    assert_eq!(default.archetype(), Some(default_object::<Lamp>().upcast()));
    assert_error(default.destroy(), NotAllowed, "belongs to the realm");
    assert_error(default.outer().unwrap().destroy(), NotAllowed, "belongs to the realm");
    assert_error(default.rename(None, "Other"), NotAllowed, "belongs to the realm");
    collect_garbage().unwrap();
    assert_eq!(find_by_path("/Script/core.Default__Spotlight"), Some(default));
}

#[uobject::test]
fn a_new_object_matches_an_edited_default_object() {
    let before = make::<Lamp>(None, "Before");
    default_object::<Lamp>().borrow_mut().label = "edited".to_owned();
    assert_eq!(make::<Lamp>(None, "After").borrow().label, "edited");
    default_object::<Lamp>().set("watts", 5).unwrap();
    assert_eq!(make::<Lamp>(None, "After").borrow().watts, 5);
    assert_eq!((before.borrow().watts, make::<Spotlight>(None, "Spot").borrow().watts), (60, 500));
    default_object::<Lamp>().borrow_mut().watts = 6;
    let _open = default_object::<Lamp>().borrow_mut();
    assert_refused(|| new_object::<Lamp>(None, "During", None), Borrowed, "Default__Lamp");
}

#[uobject::test]
fn transients_can_come_from_the_default_object() {
    default_object::<Lamp>().borrow_mut().heat = 25;
    let template = make::<Lamp>(None, "Template");
    template.borrow_mut().heat = 99;
    template.borrow_mut().watts = 1;
    let copy = ObjectBuilder::new().template(template).transients_from_defaults().build().unwrap().borrow();
    assert_eq!((copy.watts, copy.heat), (1, 25));
}

#[uobject::test]
fn the_builder_takes_a_class_at_run_time() {
    let lamp = ObjectBuilder::<Lamp>::new()
        .outer(level())
        .name("Spot")
        .class(find_class("Spotlight").unwrap())
        .build()
        .unwrap();
    assert_eq!(
        (lamp.path().as_str(), lamp.class().name(), lamp.borrow().watts),
        ("/Game/Level.Spot", "Spotlight", 500)
    );
}

#[uobject::test]
fn the_builder_refuses_bad_options() {
    let (lamp, builder) = (make::<Lamp>(None, "Lamp"), ObjectBuilder::<Lamp>::new);
    assert_refused(|| builder().class(Rock::static_class()).build(), WrongType, "Rock does not derive from Lamp");
    assert_refused(
        || builder().class(Spotlight::static_class()).template(lamp).build(),
        WrongType,
        "is a Lamp, not a Spotlight",
    );
    assert_refused(
        || builder().flags(ObjectFlags::CLASS_DEFAULT_OBJECT).build(),
        NotAllowed,
        "only ARCHETYPE, TRANSIENT and STANDALONE",
    );
    assert_refused(|| builder().name("a b").flags(ObjectFlags::ROOTED).build(), InvalidName, "`a b`");
    assert_refused(|| builder().name("LAMP").fail_if_exists().build(), NameTaken, "/Engine/Transient.Lamp exists");
    assert_refused(|| new_object::<Package>(lamp, "Inner", None), NotAllowed, "`create_package`");
}

#[uobject::test]
fn a_callers_graph_redirects_references_and_learns_of_the_copy() {
    let [template, old, new] = ["Template", "Old", "New"].map(|name| make::<Lamp>(None, name));
    template.borrow_mut().next = Some(old);
    let mut graph = InstancingGraph::new();
    graph.insert(old, new);
    let copy = ObjectBuilder::new().template(template).instancing_graph(&mut graph).build().unwrap();
    assert_eq!((copy.borrow().next, graph.get(template)), (Some(new), Some(copy)));
}

#[uobject::test]
fn an_unusable_outer_or_template_changes_nothing() {
    let (dead, busy) = (make::<Lamp>(None, "Dead"), make::<Lamp>(None, "Busy"));
    dead.destroy().unwrap();
    let other_realm = Realm::new();
    let foreign = other_realm.enter(|| make::<Lamp>(None, "Foreign"));
    for (handle, kind) in [(dead, Dead), (Obj::default(), Dead), (foreign, WrongRealm)] {
        assert_refused(|| new_object::<Lamp>(handle, "A", None), kind, "the outer");
        assert_refused(|| new_object(None, Name::NONE, Some(handle)), kind, "the template");
    }
    let _open = busy.borrow_mut();
    assert_refused(|| new_object(None, Name::NONE, Some(busy)), Borrowed, "/Engine/Transient.Busy");
    assert_eq!(make::<Lamp>(busy, Name::NONE).path(), "/Engine/Transient.Busy:Lamp_0");
}
