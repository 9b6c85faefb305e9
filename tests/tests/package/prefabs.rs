//! Instances are stored against their templates, which may change meanwhile.

use uobject::ErrorKind;
use uobject::package::{mount, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

fn template(outer: Obj<Package>, name: &str, parent: Option<Obj<Enemy>>) -> Obj<Enemy> {
    let made = new_object(outer, name, parent).unwrap();
    made.set_flags(ObjectFlags::ARCHETYPE, true).unwrap();
    made
}

#[uobject::test]
fn a_template_is_filled_before_its_instances_whatever_their_names() {
    let animal = template(level(), "Z", None);
    animal.borrow_mut().health = 30.0;
    animal.borrow_mut().gear = vec![make::<Mesh>(animal, "Collar", |collar| collar.size = 2)];
    let wolf = template(level(), "M", Some(animal));
    new_object(level(), "A", Some(wolf)).unwrap().borrow_mut().stats.speed = 6.0;
    after_trip(level(), |_| {
        let placed = at::<Enemy>("/Game/Level.A");
        assert_eq!((placed.borrow().health, placed.borrow().stats.speed), (30.0, 6.0));
        assert_eq!(placed.archetype(), find_by_path("/Game/Level.M"));
        let collar = placed.borrow().gear[0];
        assert_eq!((collar.path().as_str(), collar.borrow().size), ("/Game/Level.A:Collar", 2));
    });
}

#[uobject::test]
fn a_package_loaded_later_sees_the_templates_new_values_and_parts() {
    let folder = tempfile::tempdir().unwrap();
    let prefabs = create_package("/Game/Prefabs").unwrap();
    let wolf = template(prefabs, "Wolf", None);
    new_object(level(), "Placed", Some(wolf)).unwrap().borrow_mut().stats.armor = 1;
    let saved = bytes(level(), FORMATS[0]);
    assert_mentions(
        unload_package(prefabs).unwrap_err(),
        &["/Game/Level.Placed follows its template /Game/Prefabs.Wolf"],
    );

    wolf.borrow_mut().stats.speed = 9.0;
    wolf.borrow().mesh.borrow_mut().color = "grey".into();
    wolf.borrow_mut().gear = vec![make::<Mesh>(wolf, "Collar", |collar| collar.owner = wolf.downgrade())];
    save_package(prefabs, folder.path().join("Prefabs.upkg")).unwrap();
    in_new_realm(|| {
        mount("/Game", folder.path()).unwrap();
        let _loaded = load(saved);
        let placed = at::<Enemy>("/Game/Level.Placed");
        assert_eq!((placed.borrow().stats.speed, placed.borrow().stats.armor), (9.0, 1));
        assert_eq!(placed.borrow().mesh.borrow().color, "grey");
        let collar = placed.borrow().gear[0];
        assert_eq!((collar.outer(), collar.borrow().owner.upgrade()), (Some(placed.erase()), Some(placed)));
        assert!(!json(level()).contains("grey"));
    });
}

#[uobject::test]
fn without_its_template_an_instance_is_saved_as_it_was() {
    let wolf = template(create_package("/Game/Prefabs").unwrap(), "Wolf", None);
    wolf.borrow_mut().health = 30.0;
    // The class's default, which only the template makes worth storing.
    new_object(level(), "Placed", Some(wolf)).unwrap().borrow_mut().health = 100.0;
    let saved = json(level());
    in_new_realm(|| {
        let loaded = load(&saved);
        assert_mentions(&loaded.warnings()[0], &["/Game/Level.Placed: its archetype", "/Game/Prefabs.Wolf"]);
        assert_eq!(json(level()), saved);
    });
}

#[uobject::test]
fn an_instance_of_a_transient_template_is_stored_whole() {
    let wolf = template(uobject::transient_package(), "Wolf", None);
    wolf.borrow_mut().health = 30.0;
    wolf.borrow().mesh.borrow_mut().size = 0;
    new_object(level(), "Placed", Some(wolf)).unwrap();
    after_trip(level(), |_| {
        let placed = at::<Enemy>("/Game/Level.Placed").borrow();
        assert_eq!((placed.health, placed.mesh.borrow().size), (30.0, 0));
    });
}

#[uobject::test]
fn a_cycle_of_templates_is_refused() {
    let source = r#"{"uobject": 1, "package": "/Game/Level", "objects": {
        "A": {"class": "Actor", "archetype": "B"}, "B": {"class": "Actor", "archetype": "A"}}}"#;
    assert_eq!(read_package(source.as_bytes()).unwrap_err().kind(), ErrorKind::Cycle);
    assert_eq!(objects::<Actor>().count(), 0);
}
