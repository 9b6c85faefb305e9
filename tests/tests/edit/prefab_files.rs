//! Prefabs across saving and loading.

use uobject::Result;
use uobject::package::{Format, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::*;

fn named(path: &str) -> Obj<Animal> {
    find_by_path(path).unwrap()
}

#[test]
fn an_override_that_equals_its_template_survives_a_reload() -> Result<()> {
    for format in [Format::Binary, Format::Json] {
        let file = Realm::new().enter(|| {
            let template = as_archetype(animal("Template"));
            instance("Instance", template).edit("speed", 6)?;
            template.edit("speed", 6).map(|()| saved(level(), format))
        })?;
        Realm::new().enter(|| {
            let _loaded = read_package(&file[..])?;
            let [template, instance] = ["/Game/Level.Template", "/Game/Level.Instance"].map(named);
            template.edit("speed", 9)?;
            assert_eq!(speeds([instance]), [6]);
            instance.revert("speed")?;
            assert_eq!(speeds([instance]), [9]);
            template.edit("speed", 10).map(|()| assert_eq!(speeds([instance]), [10]))
        })?;
    }
    Ok(())
}

/// Saves and unloads a package with one instance, `/Game/Far.Far`.
fn put_away(template: Obj<Animal>, prepare: impl FnOnce(Obj<Animal>)) -> Result<Vec<u8>> {
    let package = create_package("/Game/Far")?;
    prepare(new_object(package, "Far", Some(template))?);
    let file = saved(package, Format::Binary);
    unload_package(package).map(|_| file)
}

#[uobject::test]
fn a_package_loaded_later_sees_new_values_and_their_undo() -> Result<()> {
    let (animal, mut history) = (as_archetype(animal("Animal")), History::new());
    let wolf = as_archetype(instance("Wolf", animal));
    let near = instance("Near", wolf).retain();
    let file = put_away(wolf, drop)?;
    history.transact("Both", || animal.edit("speed", 5).and(animal.edit("body.scale", 3)))?;
    let _loaded = read_package(&file[..])?;
    let check = |speed, scale| {
        [*near, named("/Game/Far.Far")].into_iter().try_for_each(|wolf| {
            assert_eq!((wolf.borrow().speed, wolf.borrow().body.borrow().scale), (speed, scale));
            wolf.overrides().map(|own| assert_eq!([own, wolf.borrow().body.overrides().unwrap()], [[""; 0]; 2]))
        })
    };
    check(5, 3)?;
    history.undo()?;
    check(2, 1)
}

#[uobject::test]
fn an_undo_does_not_unload() -> Result<()> {
    let (template, mut history) = (as_archetype(animal("Template")).retain(), History::new());
    let file = put_away(*template, |far| far.borrow_mut().speed = 6)?;
    let loaded = history.transact("Load", || read_package(&file[..]))?;
    assert!(!history.undo()?);
    assert_eq!(saved(loaded.package(), Format::Binary), file);
    Ok(())
}
