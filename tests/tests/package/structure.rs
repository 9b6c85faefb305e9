//! A change to a prefab's parts reaches an instance alike, whether its level is open or closed.

use uobject::Result;
use uobject::prelude::*;

use crate::support::*;

#[uclass(path = "/Script/Game.Gadget")]
struct Gadget {
    power: i32,
    label: String,
    #[uproperty(instanced)]
    parts: Vec<Obj<Gadget>>,
}

type Change = fn(Obj<Gadget>) -> Result<()>;

fn add(holder: Obj<Gadget>, name: &str) -> Result<()> {
    let part = make::<Gadget>(holder, name, |part| part.label = name.into());
    holder.edit_with(|holder| holder.parts.push(part))
}

/// By its label, which outlasts a rename.
fn part(holder: Obj<Gadget>, label: &str) -> Obj<Gadget> {
    *holder.borrow().parts.iter().find(|part| part.borrow().label == label).unwrap()
}

fn take(holder: Obj<Gadget>, label: &str) -> Result<Obj<Gadget>> {
    let part = part(holder, label);
    holder.edit_with(|holder| holder.parts.retain(|&other| other != part)).map(|()| part)
}

fn describe(gadget: Obj<Gadget>) -> String {
    let (own, inner) = (gadget.borrow(), gadget.inner_objects().count());
    let parts = Vec::from_iter(own.parts.iter().map(|&part| describe(part)));
    assert_eq!(inner, parts.len(), "{gadget} holds {parts:?} of {:?}", names_in(gadget));
    format!("{}={}({})", gadget.name(), own.power, parts.join(" "))
}

const OF_INSTANCE: [Change; 6] = [
    |_| Ok(()),
    |lamp| part(lamp, "Light").edit("power", 77),
    |lamp| add(lamp, "Mine"),
    |lamp| take(lamp, "Mesh")?.destroy(),
    |lamp| lamp.edit_with(|lamp| lamp.parts.reverse()),
    |lamp| part(lamp, "Light").rename(lamp, "Glow"),
];

const OF_PREFAB: [Change; 7] = [
    |lamp| add(lamp, "Sound"),
    |lamp| take(lamp, "Light")?.destroy(),
    |lamp| take(lamp, "Light")?.destroy().and_then(|()| add(lamp, "Light")),
    |lamp| part(lamp, "Light").rename(lamp, "Bulb"),
    |lamp| lamp.edit_with(|lamp| lamp.parts.rotate_left(1)),
    |lamp| {
        let (light, base) = (take(lamp, "Light")?, part(lamp, "Base"));
        light.rename(base, "Light").and_then(|()| base.edit_with(|base| base.parts.push(light)))
    },
    |lamp| lamp.rename(lamp.outer(), "Lantern").and_then(|()| take(lamp, "Base")?.destroy()),
];

fn lamp_in_level(change: Change) -> Result<Project> {
    let project = Project::new();
    project.run(|| {
        let lamp = make::<Gadget>(create_package("/Game/Kit")?, "Lamp", |lamp| lamp.power = 10);
        lamp.set_flags(ObjectFlags::ARCHETYPE, true)?;
        ["Light", "Mesh", "Base"].into_iter().try_for_each(|name| add(lamp, name))?;
        change(new_object(level(), "A", Some(lamp))?)?;
        project.save("Kit").and_then(|()| project.save("Level"))
    })?;
    Ok(project)
}

#[test]
fn a_closed_instance_ends_up_as_an_open_one() -> Result<()> {
    let cases = (0..OF_INSTANCE.len()).flat_map(|own| (0..OF_PREFAB.len()).map(move |theirs| (own, theirs)));
    for case @ (own, theirs) in cases {
        let (project, placed) = (lamp_in_level(OF_INSTANCE[own])?, || describe(at("/Game/Level.A")));
        let open = project.run(|| {
            let _level = project.load("Level");
            History::new().transact("Change", || OF_PREFAB[theirs](at("/Game/Kit.Lamp")))?;
            project.save("Kit").map(|()| placed())
        })?;
        project.run(|| {
            let loaded = load_package(project.file("Level"))?;
            assert_eq!(placed(), open, "{case:?}");
            // Only an override that is lost with its part is worth a word.
            assert_eq!(
                loaded.warnings().len(),
                usize::from(own == 1 && matches!(theirs, 1 | 2)),
                "{case:?} {loaded:?}"
            );
            project.save("Level")
        })?;
        project.change("Level", |_| {
            assert_eq!(placed(), open, "{case:?}, saved again");
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_level_that_is_saved_without_its_prefab_still_follows_it_afterwards() -> Result<()> {
    let project = lamp_in_level(|lamp| take(lamp, "Mesh")?.destroy().and_then(|()| add(lamp, "Mine")))?;
    let before = project.text("Level");
    assert_eq!(in_new_realm(|| json(load(&before).package())), before);
    project.change("Kit", |_| add(at("/Game/Kit.Lamp"), "Sound"))?;
    project.change("Level", |_| {
        assert_eq!(describe(at("/Game/Level.A")), "A=10(Light=0() Base=0() Sound=0() Mine=0())");
        Ok(())
    })
}

#[test]
fn a_reference_to_an_instances_part_follows_a_rename_in_the_prefab() -> Result<()> {
    let project = lamp_in_level(|_| Ok(()))?;
    project.change("Level", |_| {
        let light = Some(at::<Gadget>("/Game/Level.A:Light").erase());
        make::<crate::classes::Actor>(create_package("/Game/Logic")?, "Switch", |switch| switch.anything = light);
        project.save("Logic")
    })?;
    project.change("Kit", |_| OF_PREFAB[3](at("/Game/Kit.Lamp")))?;
    let target = || at::<Object>("/Game/Logic.Switch").get_text("anything");
    // With the level, after it, and after it has been saved.
    project.run(|| {
        assert_eq!((project.load("Logic"), target()?).1, "/Game/Level.A:Bulb");
        Ok(())
    })?;
    project.change("Level", |_| {
        assert_eq!((project.load("Logic"), target()?).1, "/Game/Level.A:Bulb");
        Ok(())
    })?;
    project.run(|| {
        assert_eq!((project.load("Logic"), target()?).1, "/Game/Level.A:Bulb");
        Ok(())
    })
}

#[test]
fn a_file_of_version_1_keeps_a_part_that_its_prefab_has_lost() -> Result<()> {
    let project = lamp_in_level(|_| Ok(()))?;
    project.change("Kit", |_| OF_PREFAB[1](at("/Game/Kit.Lamp")))?;
    let level = r#"{"uobject": 1, "package": "/Game/Level", "objects": {
        "A": {"class": "Gadget", "archetype": "/Game/Kit.Lamp", "properties": {"parts": ["A:Light"]}},
        "A:Light": {"class": "Gadget", "flags": ["instanced"], "archetype": "/Game/Kit.Lamp:Light", "properties": {"power": 77}}}}"#;
    std::fs::write(project.file("Level"), level)?;
    (0..2).try_for_each(|_| {
        project.run(|| {
            assert_mentions(
                &load_package(project.file("Level"))?.warnings()[0],
                &["/Game/Kit.Lamp:Light, which is missing"],
            );
            assert_eq!(describe(at("/Game/Level.A")), "A=10(Light=77())");
            project.save("Level")
        })
    })
}
