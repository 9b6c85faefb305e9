//! Unpacking an instance, making a prefab, and swapping one for another.

use uobject::edit::make_prefab;
use uobject::frame::Node;
use uobject::package::{Document, Format, read_package, unload_package};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::{level, names_in, saved};
use crate::support::kind_of;

#[uclass]
pub struct Gear {
    #[uproperty(default = 1)]
    pub power: i32,
    pub label: String,
    #[uproperty(instanced)]
    pub gears: Vec<Obj<Gear>>,
}

#[uclass]
pub struct Machine {
    pub weight: i32,
    pub tags: Vec<String>,
    #[uproperty(subobject)]
    pub frame: Obj<Gear>,
    #[uproperty(instanced)]
    pub gears: Vec<Obj<Gear>>,
    pub main: Option<Obj<Gear>>,
    pub next: Option<Obj<Machine>>,
    pub far: Soft<Machine>,
}

#[uclass]
pub struct Crane {
    #[base]
    machine: Machine,
    reach: i32,
}

#[uclass]
struct Yard {
    crane: Option<Obj<Crane>>,
}

pub fn prefabs() -> Obj<Package> {
    create_package("/Game/Prefabs").unwrap()
}

pub fn add_gear(machine: Obj<Machine>, name: &str, power: i32) -> Result<Obj<Gear>> {
    let gear = new_object::<Gear>(machine, name, None)?;
    gear.borrow_mut().power = power;
    machine.edit_with(|machine| machine.gears.push(gear)).map(|()| gear)
}

pub fn prefab(name: &str, weight: i32, gears: &[(&str, i32)]) -> Result<Obj<Machine>> {
    let machine = ObjectBuilder::<Machine>::new().outer(prefabs()).name(name).flags(ObjectFlags::ARCHETYPE).build()?;
    machine.borrow_mut().weight = weight;
    gears.iter().try_for_each(|&(name, power)| add_gear(machine, name, power).map(drop)).map(|()| machine)
}

pub fn gear(outer: Obj<Machine>, name: &str) -> Obj<Gear> {
    find_object(outer, name).unwrap()
}

/// Such as `10: A=1 B=2`.
pub fn summary(machine: Obj<Machine>) -> String {
    let machine = machine.borrow();
    let gears = machine.gears.iter().map(|gear| format!(" {}={}", gear.name(), gear.borrow().power));
    format!("{}:{}", machine.weight, String::from_iter(gears))
}

fn machine(path: &str) -> Obj<Machine> {
    find_by_path(path).unwrap()
}

pub fn state() -> [String; 2] {
    [prefabs(), level()].map(|package| String::from_utf8(saved(package, Format::Json)).unwrap())
}

#[track_caller]
fn assert_state(expected: &[String; 2]) {
    for (now, expected) in state().iter().zip(expected) {
        assert!(now == expected, "expected:\n{expected}\nfound:\n{now}");
    }
}

/// Runs `command` as a step, which must undo and redo exactly. Then `check` runs here, and on what both formats load.
fn step<R>(command: impl FnOnce() -> Result<R>, check: impl Fn() -> Result<()>) -> Result<R> {
    let (mut history, _kept, before) = (History::new(), [prefabs().retain(), level().retain()], state());
    let result = history.transact("Command", command)?;
    let after = state();
    assert!(history.undo()? && !history.undo()?);
    assert_state(&before);
    history.redo()?;
    assert_state(&after);
    for format in [Format::Binary, Format::Json] {
        let files = [prefabs(), level()].map(|package| saved(package, format));
        Realm::new().enter(|| {
            let loaded = [read_package(&files[0][..])?, read_package(&files[1][..])?];
            assert_eq!(Vec::from_iter(loaded.iter().flat_map(Loaded::warnings).map(ToString::to_string)), [""; 0]);
            check()
        })?;
    }
    check().map(|()| result)
}

#[uobject::test]
fn an_unpacked_instance_keeps_its_values_and_parts_and_follows_no_more() -> Result<()> {
    let press = prefab("Press", 10, &[("A", 2), ("B", 3)])?;
    press.edit_with(|press| (press.tags, press.main) = (vec!["iron".into()], Some(press.gears[1])))?;
    press.edit("frame.power", 7)?;
    let placed = new_object(level(), "Placed", Some(press))?;
    gear(placed, "A").edit("power", 20)?;
    step(
        || placed.unpack(),
        || {
            let (press, placed) = (machine("/Game/Prefabs.Press"), machine("/Game/Level.Placed"));
            assert_eq!(Document::of(level())?.dependencies(), [""; 0]);
            press.edit("weight", 11).and(press.edit("frame.power", 8)).and(gear(press, "B").edit("power", 4))?;
            add_gear(press, "C", 5).and(gear(press, "A").destroy())?;
            assert_eq!(summary(placed), "10: A=20 B=3");
            assert_eq!((placed.get::<i32>("frame.power")?, placed.get_text("tags[0]")?), (7, "iron".into()));
            assert_eq!(placed.borrow().main, Some(gear(placed, "B")));
            Ok(())
        },
    )
}

#[uobject::test]
fn an_undone_unpacking_catches_up_with_what_the_prefab_became_meanwhile() -> Result<()> {
    let (press, mut history) = (prefab("Press", 10, &[("A", 2), ("B", 3)])?, History::new());
    let placed = new_object(level(), "Placed", Some(press))?;
    history.transact("Unpack", || placed.unpack())?;
    press.edit("weight", 11).and(gear(press, "B").edit("power", 4)).and(add_gear(press, "C", 5))?;
    press.edit_with(|press| _ = press.gears.remove(0))?;
    history.undo()?;
    assert_eq!((summary(placed), placed.is_overridden("")?), ("11: B=4 C=5".into(), false));
    Ok(())
}

#[uobject::test]
fn unpacking_a_variant_leaves_its_base_too_but_a_nested_prefab_stays_one() -> Result<()> {
    let motor = ObjectBuilder::<Gear>::new().outer(prefabs()).name("Motor").flags(ObjectFlags::ARCHETYPE).build()?;
    let press = prefab("Press", 10, &[])?;
    let nested = new_object(press, "Drive", Some(motor))?;
    nested.edit("label", "").and(press.edit_with(|press| press.gears.push(nested)))?;
    let heavy = new_object(prefabs(), "Heavy", Some(press))?;
    heavy.set_flags(ObjectFlags::ARCHETYPE, true)?;
    let placed = new_object(level(), "Placed", Some(heavy))?;
    assert_eq!(kind_of(gear(placed, "Drive").unpack()), Some(ErrorKind::NotAllowed));
    step(
        || placed.unpack(),
        || {
            let (motor, placed) = (find_by_path::<Gear>("/Game/Prefabs.Motor").unwrap(), machine("/Game/Level.Placed"));
            machine("/Game/Prefabs.Press").edit("weight", 11)?;
            motor.edit("power", 9).and(motor.edit("label", "new"))?;
            assert_eq!((summary(placed), gear(placed, "Drive").get_text("label")?), ("10: Drive=9".into(), "".into()));
            Ok(())
        },
    )
}

#[uobject::test]
fn objects_become_instances_of_a_prefab_that_needs_nothing_of_their_level() -> Result<()> {
    let [first, second, other] =
        ["First", "Second", "Other"].map(|name| new_object::<Machine>(level(), name, None).unwrap());
    let main = add_gear(first, "A", 2)?;
    add_gear(first, "B", 3).and(add_gear(second, "A", 6)).and(add_gear(second, "Own", 7))?;
    new_object::<Gear>(first, "NoPart", None)?;
    first.edit_with(|first| {
        (first.weight, first.main, first.next, first.far) = (10, Some(main), Some(other), other.into())
    })?;
    second.edit("weight", 10)?;
    step(
        || make_prefab(&[first, second], prefabs(), "Press"),
        || {
            let [press, first, second, other] = ["Prefabs.Press", "Level.First", "Level.Second", "Level.Other"]
                .map(|path| machine(&format!("/Game/{path}")));
            assert!(!state()[0].contains("/Game/Level"));
            assert_eq!(names_in(press), ["frame", "A", "B"]);
            assert_eq!((press.borrow().main, press.borrow().next), (Some(gear(press, "A")), None));
            assert_eq!((first.overrides()?, first.borrow().next), (vec!["next".into(), "far".into()], Some(other)));
            press.edit("weight", 11).and(gear(press, "A").edit("power", 4)).and(add_gear(press, "C", 5))?;
            assert_eq!([first, second].map(summary), ["11: A=4 B=3 C=5", "11: A=6 C=5 Own=7"]);
            Ok(())
        },
    )
    .map(drop)
}

#[uobject::test]
fn a_prefab_of_an_instance_is_a_variant_unless_its_template_lies_in_the_level() -> Result<()> {
    let (press, local) = (prefab("Press", 10, &[("A", 2)])?, prefab("Local", 20, &[("A", 3)])?);
    local.rename(level(), "Local")?;
    let [one, two] =
        [("One", press), ("Two", local)].map(|(name, prefab)| new_object(level(), name, Some(prefab)).unwrap());
    gear(one, "A").edit("label", "mine")?;
    step(
        || make_prefab(&[one], prefabs(), "Variant").and(make_prefab(&[two], prefabs(), "Free")),
        || {
            assert_eq!(Document::of(prefabs())?.dependencies(), [""; 0]);
            gear(machine("/Game/Prefabs.Press"), "A").edit("power", 4)?;
            gear(machine("/Game/Prefabs.Variant"), "A").edit("label", "ours")?;
            let (one, two) = (machine("/Game/Level.One"), machine("/Game/Level.Two"));
            assert_eq!([one, two].map(summary), ["10: A=4", "20: A=3"]);
            assert_eq!((gear(one, "A").get_text("label")?, two.is_overridden("")?), ("ours".into(), false));
            Ok(())
        },
    )
    .map(drop)
}

#[uobject::test]
fn a_refused_command_changes_nothing() -> Result<()> {
    let press = prefab("Press", 10, &[("A", 2)])?;
    let placed = new_object(level(), "Placed", Some(press))?;
    let (crane, yard) = (new_object::<Crane>(level(), "Crane", None)?, new_object::<Yard>(level(), "Yard", None)?);
    yard.borrow_mut().crane = Some(crane);
    let before = state();
    assert_eq!(kind_of(make_prefab::<Machine>(&[], prefabs(), "New")), Some(ErrorKind::NotAllowed));
    assert_eq!(kind_of(make_prefab(&[placed], prefabs(), "Press")), Some(ErrorKind::NameTaken));
    assert_eq!(kind_of(make_prefab(&[placed], placed, "New")), Some(ErrorKind::Cycle));
    assert_eq!(kind_of(make_prefab(&[placed, press], prefabs(), "New")), Some(ErrorKind::Cycle));
    assert_eq!(kind_of(make_prefab(&[placed, crane.upcast()], prefabs(), "New")), Some(ErrorKind::WrongType));
    assert_eq!(kind_of(placed.swap_prefab(crane)), Some(ErrorKind::NotAllowed));
    assert_eq!(kind_of(press.swap_prefab(press)), Some(ErrorKind::Cycle));
    let error = crane.swap_prefab(press).unwrap_err();
    assert!(error.to_string().contains("/Game/Level.Yard: `crane`"), "{error}");
    let guard = gear(placed, "A").borrow();
    assert_eq!(kind_of(placed.unpack()), Some(ErrorKind::Borrowed));
    drop(guard);
    assert_eq!((state(), crane.is_alive()), (before, true));
    Ok(())
}

/// An instance of `Press` with an override of each kind, and an object that refers to it.
fn customised(press: Obj<Machine>) -> Result<Obj<Machine>> {
    let placed = new_object(level(), "Placed", Some(press))?;
    placed
        .edit_text("tags", "(mine)")
        .and(placed.edit("frame.power", 8))
        .and(placed.edit("main", Some(gear(placed, "Old"))))?;
    gear(placed, "Both").edit("label", "kept").and(gear(placed, "Old").edit("power", 9))?;
    let unwanted = gear(placed, "Unwanted");
    placed.edit_with(|placed| placed.gears.retain(|&gear| gear != unwanted)).and(unwanted.destroy())?;
    add_gear(placed, "Own", 7)?;
    let user = new_object::<Machine>(level(), "User", None)?;
    user.edit_with(|user| {
        (user.next, user.far, user.main) = (Some(placed), placed.into(), Some(gear(placed, "Both")))
    })?;
    Ok(placed)
}

fn check_swapped() -> Result<()> {
    let [lathe, placed, user] = ["/Game/Prefabs.Lathe", "/Game/Level.Placed", "/Game/Level.User"].map(machine);
    assert_eq!((summary(placed), placed.archetype()), ("20: New=5 Both=6 Own=7".into(), Some(lathe.erase())));
    assert_eq!((placed.get_text("tags[0]")?, placed.get::<i32>("frame.power")?), ("mine".into(), 8));
    assert_eq!((gear(placed, "Both").get_text("label")?, placed.borrow().main), ("kept".into(), None));
    assert_eq!((user.borrow().next, user.borrow().far.get()), (Some(placed), Some(placed)));
    assert_eq!((user.borrow().main, placed.inner_objects().count()), (Some(gear(placed, "Both")), 4));
    machine("/Game/Prefabs.Press").edit("weight", 11)?;
    lathe.edit("weight", 21).and(gear(lathe, "Both").edit("power", 1)).and(add_gear(lathe, "Later", 2))?;
    assert_eq!(summary(placed), "21: New=5 Both=1 Later=2 Own=7");
    Ok(())
}

#[uobject::test]
fn a_swap_keeps_the_overrides_that_fit_and_names_the_others() -> Result<()> {
    let placed = customised(prefab("Press", 10, &[("Old", 2), ("Both", 3), ("Unwanted", 4)])?)?;
    let lathe = prefab("Lathe", 20, &[("New", 5), ("Unwanted", 4), ("Both", 6)])?;
    let both = gear(placed, "Both");
    let swapped = step(|| placed.swap_prefab(lathe), check_swapped)?;
    assert_eq!((swapped.object, gear(placed, "Both")), (placed, both));
    let [part, reference] = &Vec::from_iter(swapped.warnings.iter().map(ToString::to_string))[..] else { panic!() };
    assert!(part.contains("Placed:Old: the override of `power`") && reference.contains("`main`"), "{part} {reference}");
    Ok(())
}

#[uobject::test]
fn a_prefab_of_another_class_replaces_the_object_and_references_follow() -> Result<()> {
    let press = ObjectBuilder::<Crane>::new().outer(prefabs()).name("Press").flags(ObjectFlags::ARCHETYPE).build()?;
    ["Old", "Both", "Unwanted"].into_iter().try_for_each(|name| add_gear(press.upcast(), name, 2).map(drop))?;
    let placed = customised(press.upcast())?;
    placed.edit("reach", 3)?;
    let lathe = prefab("Lathe", 20, &[("New", 5), ("Unwanted", 4), ("Both", 6)])?;
    let swapped = step(|| placed.swap_prefab(lathe), check_swapped)?;
    assert_eq!((placed.is_alive(), names_in(level())), (false, vec!["Placed".into(), "User".into()]));
    assert!(swapped.warnings.iter().any(|warning| warning.to_string().contains("`reach`")));
    Ok(())
}

#[test]
fn a_closed_level_finds_an_instance_that_was_replaced() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let save = |name: &str| {
        save_package(create_package(&format!("/Game/{name}"))?, folder.path().join(format!("{name}.json")))
    };
    Realm::new().enter(|| {
        let placed = new_object(level(), "Placed", Some(prefab("Press", 10, &[("A", 2)])?))?;
        let user = new_object::<Machine>(create_package("/Game/Closed")?, "User", None)?;
        user.edit_with(|user| (user.next, user.main) = (Some(placed), Some(gear(placed, "A"))))?;
        ["Prefabs", "Level", "Closed"].into_iter().try_for_each(save)?;
        unload_package(user.package().unwrap())?;
        let crane =
            ObjectBuilder::<Crane>::new().outer(prefabs()).name("Crane").flags(ObjectFlags::ARCHETYPE).build()?;
        add_gear(crane.upcast(), "A", 3).and(placed.swap_prefab(crane))?;
        ["Prefabs", "Level"].into_iter().try_for_each(save)
    })?;
    Realm::new().enter(|| {
        uobject::package::mount("/Game", folder.path())?;
        let _loaded = load_package(folder.path().join("Closed.json"))?;
        let user = machine("/Game/Closed.User");
        assert_eq!((user.get::<i32>("next.reach")?, user.get::<i32>("main.power")?), (0, 3));
        Ok(())
    })
}

#[uobject::test]
fn variants_know_their_common_parts_under_any_name() -> Result<()> {
    let press = prefab("Press", 10, &[("A", 2), ("B", 3)])?;
    let heavy = new_object(prefabs(), "Heavy", Some(press))?;
    heavy.set_flags(ObjectFlags::ARCHETYPE, true).and(gear(heavy, "A").rename(heavy, "Big"))?;
    let placed = new_object(level(), "Placed", Some(press))?;
    gear(placed, "A").edit("power", 9)?;
    let swapped = step(
        || placed.swap_prefab(heavy),
        || {
            assert_eq!(summary(machine("/Game/Level.Placed")), "10: Big=9 B=3");
            Ok(())
        },
    )?;
    assert!(swapped.warnings.is_empty());
    Ok(())
}

#[uobject::test]
fn an_instance_of_a_missing_prefab_can_be_given_another_but_not_unpacked() -> Result<()> {
    let gone = prefab("Gone", 10, &[("A", 2)])?;
    gone.rename(create_package("/Game/Gone")?, "Gone")?;
    let placed = new_object(level(), "Placed", Some(gone))?;
    placed.edit_text("tags", "(mine)").and(gear(placed, "A").edit("label", "kept"))?;
    let file = saved(level(), Format::Json);
    unload_package(level()).and(unload_package(gone.package().unwrap()))?;
    let (_level, placed) = (read_package(&file[..])?, machine("/Game/Level.Placed"));
    assert_eq!(kind_of(placed.unpack()), Some(ErrorKind::NotFound));
    let lathe = prefab("Lathe", 20, &[("A", 5)])?;
    step(
        || placed.swap_prefab(lathe),
        || {
            let placed = machine("/Game/Level.Placed");
            assert_eq!((summary(placed), placed.overrides()?), ("20: A=5".into(), vec!["tags".into()]));
            gear(placed, "A").get_text("label").map(|label| assert_eq!(label, "kept"))
        },
    )
    .map(drop)
}

#[uclass]
struct Lantern(#[base] Node);

#[uobject::test]
fn child_nodes_are_parts_in_all_three_commands() -> Result<()> {
    let children = |node: Obj<Node>| Vec::from_iter(node.children().map(|child| child.borrow().z_order));
    let child = |parent: Obj<Node>, z_order| {
        let child = create::<Node>()?;
        child.set_z_order(z_order);
        parent.add_child(child).map(|()| child)
    };
    let (scene, mut history) = (new_object::<Node>(level(), "Scene", None)?, History::new());
    let [first, second] = [child(scene, 0)?, child(scene, 0)?];
    child(first, 1).and(child(second, 1))?;
    let post = history.transact("Make", || make_prefab(&[first, second], prefabs(), "Post"))?;
    post.children().next().unwrap().edit("z_order", 2).and(child(post, 3)).and(child(second, 4))?;
    assert_eq!([first, second].map(children), [vec![2, 3], vec![2, 3, 4]]);

    let lantern =
        ObjectBuilder::<Lantern>::new().outer(prefabs()).name("Lantern").flags(ObjectFlags::ARCHETYPE).build()?;
    child(lantern.upcast(), 5)?;
    let new = history.transact("Both", || first.unpack().and(second.swap_prefab(lantern)))?.object.upcast::<Node>();
    child(post, 6)?;
    collect_garbage()?;
    assert_eq!(Vec::from_iter(scene.children()), [first, new]);
    assert_eq!([first, new].map(children), [vec![2, 3], vec![5, 4]]);
    history.undo()?;
    assert_eq!(Vec::from_iter(scene.children()), [first, second]);
    assert_eq!([first, second].map(children), [vec![2, 3, 6], vec![2, 3, 6, 4]]);
    Ok(())
}

#[uobject::test]
fn an_orphan_that_gets_a_new_prefab_keeps_nothing_of_the_deleted_one() -> Result<()> {
    let (old, mut history) = (prefab("Old", 0, &[])?, History::new());
    let orphan = new_object(level(), "Orphan", Some(old))?;
    orphan.edit("frame.power", 7)?;
    history.transact("Delete", || old.destroy())?;
    history.transact("Tune", || default_object::<Machine>().edit("weight", 5))?;
    let new = history.transact("Make", || make_prefab(&[orphan], prefabs(), "New"))?;
    let values = || (orphan.borrow().weight, orphan.borrow().frame.borrow().power);
    assert_eq!((values(), orphan.is_overridden("")?), ((5, 7), false));

    history.transact("Edit", || new.edit("weight", 6).and(new.edit("frame.power", 8)))?;
    assert_eq!(values(), (6, 8));
    while history.undo()? {}
    assert_eq!((values(), orphan.archetype()), ((0, 7), Some(old.erase())));
    Ok(())
}

#[uobject::test]
fn the_duplicate_of_an_instance_without_its_subobject_follows_with_the_new_one() -> Result<()> {
    let press = prefab("Press", 0, &[])?;
    let instance = new_object(level(), "Instance", Some(press))?;
    gear(instance, "frame").destroy()?;
    let copy = duplicate_object(instance, level(), "Copy")?;

    let frame = gear(press, "frame");
    let cog = new_object::<Gear>(frame, "Cog", None)?;
    frame.edit_with(|frame| frame.gears.push(cog))?;
    let cogs = gear(copy, "frame").borrow().gears.clone();
    assert_eq!(Vec::from_iter(cogs.iter().map(Obj::archetype)), [Some(cog.erase())]);
    Ok(())
}

#[uobject::test]
fn a_part_that_the_prefab_has_gained_since_is_not_copied_again_after_a_swap_is_undone() -> Result<()> {
    let (press, mut history) = (prefab("Press", 0, &[])?, History::new());
    let instance = new_object(level(), "Instance", Some(press))?;
    history.transact("Swap", || instance.swap_prefab(press))?;
    let (late, own) = (add_gear(press, "Late", 2)?, gear(instance, "Late"));
    for name in ["AfterUndo", "AfterRedo"] {
        assert!(history.redo()? || history.undo()?);
        let cog = new_object::<Gear>(late, name, None)?;
        late.edit_with(|late| late.gears.push(cog))?;
        assert_eq!(names_in(instance), ["frame", "Late"]);
        assert_eq!(own.borrow().gears.last().and_then(Obj::outer), Some(own.erase()));
    }
    Ok(())
}
