//! Levels and prefabs that both sides have loaded.

use uobject::package::{Format, read_package, write_package};
use uobject::prelude::*;
use uobject_net::{Conditions, Error, Options, View};

use crate::rig::*;

/// The files of a prefab with two parts, and of a level with `count` actors that refer to one another.
pub fn files(count: usize) -> [Vec<u8>; 2] {
    let make = || {
        let (prefabs, level) = (create_package("/Game/Prefabs")?, create_package("/Game/Level")?);
        let prefab =
            ObjectBuilder::<Ship>::new().outer(prefabs).name("Frigate").flags(ObjectFlags::ARCHETYPE).build()?;
        let spare = new_object::<Engine>(prefab, "Spare", None)?;
        prefab.borrow_mut().cargo.push(spare.erase());
        prefab
            .set("motto", "far and wide ".repeat(50))
            .and(prefab.set("paint", 7))
            .and(prefab.set("engine.power", 40))?;
        let mut last = None;
        for number in 0..count {
            let actor = new_object::<Actor>(level, format!("Guard{number}"), None)?;
            actor.set("health", 50).and(actor.set("secret", "from the file"))?;
            actor.borrow_mut().target = last.replace(actor);
        }
        new_object::<Crate>(level, "Barrel", None)?;
        let write = |package, mut bytes: Vec<u8>| write_package(package, &mut bytes, Format::Binary).map(|()| bytes);
        uobject::Result::<_>::Ok([write(prefabs, Vec::new())?, write(level, Vec::new())?])
    };
    Realm::new().enter(make).unwrap()
}

pub fn load(files: &[Vec<u8>]) -> Options {
    let mut options = Options::default();
    options.shared = files.iter().map(|file| read_package(&file[..]).unwrap().package()).collect();
    options
}

fn guard(number: usize) -> Obj<Actor> {
    find_by_path(&format!("/Game/Level.Guard{number}")).unwrap()
}

pub fn frigate() -> Obj<Ship> {
    find_by_path("/Game/Prefabs.Frigate").unwrap()
}

#[uobject::test]
fn a_level_that_both_have_sends_nothing_until_it_changes() -> uobject::Result<()> {
    let files = files(300);
    let mut rig = Rig::new(load(&files));
    rig.join_with(Conditions::default(), View::default(), || load(&files));
    assert_eq!(rig.bytes_in(5), 0);
    assert!(rig.players[0].client.is_connected() && rig.players[0].link.to_client().bytes < 100);

    guard(7).borrow_mut().health = 49;
    assert!(rig.bytes_in(1) <= 4);
    guard(8).destroy().and(guard(10).rename(None, "Deserter"))?;
    rig.join_with(Conditions::default(), View::default(), || load(&files));
    assert!(rig.bytes_in(5) < 300);
    for player in 0..2 {
        rig.on(player, collect_garbage)?;
        assert_eq!(rig.on(player, paths::<Actor>), paths::<Actor>());
        assert_eq!(rig.on(player, || (guard(7).borrow().health, guard(9).borrow().target)), (49, None));
        assert_eq!(rig.on(player, || guard(11).get::<String>("target.secret"))?, "from the file");
    }
    Ok(())
}

#[uobject::test]
fn an_object_of_the_level_stays_while_it_is_out_of_view_and_catches_up() {
    let files = files(2);
    let mut rig = Rig::new(load(&files));
    rig.join_with(Conditions::default(), unhidden(), || load(&files));
    rig.run(5);
    guard(0).set("is_hidden", true).and(guard(0).set("health", 1)).unwrap();
    assert_eq!(rig.bytes_in(3), 0);
    assert_eq!(rig.on(0, || guard(0).borrow().health), 50);
    guard(0).borrow_mut().is_hidden = false;
    rig.run(1);
    assert_eq!(rig.on(0, || guard(0).borrow().health), 1);
}

#[uobject::test]
fn an_instance_of_a_shared_prefab_sends_only_its_overrides() -> uobject::Result<()> {
    let files = files(0);
    let mut rig = Rig::new(load(&files));
    rig.join_with(Conditions::default(), View::default(), || load(&files));
    new_object(None, "First", Some(frigate()))?;
    rig.run(5);

    let ship = new_object(None, "Second", Some(frigate()))?;
    ship.borrow_mut().hull = 3;
    let barrel = find_by_path::<Object>("/Game/Level.Barrel").unwrap();
    ship.borrow_mut().cargo.push(barrel);
    let bytes = rig.bytes_in(1);
    assert!(bytes < 65, "{bytes}");
    rig.on(0, || {
        let ship = named::<Ship>("Second");
        assert_eq!(ship.archetype(), Some(frigate().erase()));
        assert_eq!((ship.borrow().hull, ship.borrow().paint, ship.borrow().motto.len()), (3, 7, 650));
        assert_eq!(ship.get::<u32>("engine.power").unwrap(), 40);
        let cargo = Vec::from_iter(ship.borrow().cargo.iter().map(|it| it.path()));
        assert_eq!(cargo, ["/Engine/Transient.Second:Spare", "/Game/Level.Barrel"]);
    });
    Ok(())
}

#[uobject::test]
fn an_instance_arrives_without_the_parts_that_it_has_lost_and_with_the_prefabs_edits() -> uobject::Result<()> {
    let files = files(0);
    let mut rig = Rig::new(load(&files));
    let ship = new_object(None, "Wreck", Some(frigate()))?;
    let spare = ship.borrow_mut().cargo.remove(0);
    spare.destroy().and(frigate().edit("motto", "new"))?;
    rig.join_with(Conditions::default(), View::default(), || load(&files));
    rig.run(5);
    rig.on(0, || {
        assert_eq!(Vec::from_iter(named::<Ship>("Wreck").inner_objects().map(|part| part.name())), ["engine"]);
        assert_eq!(named::<Ship>("Wreck").borrow().motto, "new");
    });
    Ok(())
}

#[uobject::test]
fn the_handshake_names_a_package_that_differs() {
    let mut rig = Rig::new(load(&files(2)));
    rig.join_with(Conditions::default(), View::default(), || {
        let options = load(&files(2));
        guard(0).borrow_mut().health = 51;
        options
    });
    rig.join_with(Conditions::default(), View::default(), || load(&files(2)[..1]));
    (0..5).for_each(|_| rig.step());
    let [Some(Error::Mismatch(changed)), Some(Error::Mismatch(missing))] = [0, 1].map(|it| &rig.players[it].ending)
    else {
        panic!("{:?}", rig.events)
    };
    assert!(changed.starts_with("the shared package /Game/Level is `3 objects with the checksum"), "{changed}");
    assert_eq!(missing, "only the server has the shared package /Game/Level");
}

#[uobject::test]
fn a_level_that_is_not_shared_is_found_by_its_paths() {
    let files = files(2);
    load(&files);
    guard(1).borrow_mut().health = 2;
    let mut rig = Rig::new(Options::default());
    rig.join_with(Conditions::default(), View::default(), || (load(&files), Options::default()).1);
    rig.run(5);
    assert_eq!(rig.on(0, paths::<Actor>), paths::<Actor>());
    assert_eq!(rig.on(0, || (guard(1).borrow().health, guard(1).borrow().secret.clone())), (2, "from the file".into()));
}
