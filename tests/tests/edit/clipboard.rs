//! Copying objects as text, and pasting them.

use std::collections::BTreeMap;

use uobject::edit::{copy_objects, paste_objects};
use uobject::frame::Node;
use uobject::package::{Format, mount, read_package};
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::classes::{level, names_in, saved};
use crate::rebasing::{Gear, Machine, add_gear, gear, prefab, prefabs, summary};
use crate::support::kind_of;

fn machine(name: &str) -> Obj<Machine> {
    new_object(level(), name, None).unwrap()
}

fn other_level() -> Obj<Package> {
    create_package("/Game/Other").unwrap()
}

/// Pastes without a warning.
fn paste<T: uobject::UClass, const N: usize>(text: &str, outer: Obj<impl uobject::UClass>) -> Result<[Obj<T>; N]> {
    let pasted = paste_objects(text, outer)?;
    assert_eq!(Vec::from_iter(pasted.warnings.iter().map(ToString::to_string)), [""; 0]);
    Ok(Vec::from_iter(pasted.objects.iter().filter_map(Obj::cast)).try_into().unwrap())
}

#[uobject::test]
fn inner_references_are_rewired_outer_ones_kept_and_names_made_unique() -> Result<()> {
    let [first, second, third] = ["Press", "Lathe", "Drill"].map(machine);
    let main = add_gear(second, "A", 2)?;
    first.edit_with(|first| (first.main, first.next, first.far) = (Some(main), Some(third), second.into()))?;
    second.edit_with(|second| (second.tags, second.far) = (vec!["\"é\"\n".into()], third.into()))?;
    let before = saved(level(), Format::Json);
    let text = copy_objects(&[first.erase(), main.erase(), second.erase(), first.erase()])?;
    assert_eq!(saved(level(), Format::Json), before);
    for (outer, names) in
        [(level(), ["Press_1", "Lathe_1"]), (level(), ["Press_2", "Lathe_2"]), (other_level(), ["Press", "Lathe"])]
    {
        let [one, two] = paste::<Machine, 2>(&text, outer)?;
        assert_eq!([one, two].map(|copy| copy.path()), names.map(|name| format!("{outer}.{name}")));
        let (of_one, of_two) = (one.borrow(), two.borrow());
        assert_eq!((of_one.main, of_one.next, of_one.far.get()), (Some(gear(two, "A")), Some(third), Some(two)));
        assert_eq!((of_one.frame.outer(), of_two.far.get()), (Some(one.erase()), Some(third)));
        assert_eq!((summary(two), &of_two.tags), ("0: A=2".into(), &second.borrow().tags));
    }
    assert!(find_by_path::<Object>("/Engine/Clipboard").is_none());
    Ok(())
}

#[uobject::test]
fn a_paste_is_one_step_and_outlives_its_originals_and_collections() -> Result<()> {
    let (original, mut history, _level) = (machine("Press"), History::new(), level().retain());
    add_gear(original, "A", 2)?;
    let nameless = new_object::<Machine>(level(), Name::NONE, None)?;
    let (text, generated) = (copy_objects(&[original, nameless])?, nameless.name());
    original.destroy().and(nameless.destroy())?;
    let [press, other] = history.transact("Paste", || paste::<Machine, 2>(&text, level()))?;
    assert!(press.name() == "Press" && other.name() != generated);
    assert!(history.undo()? && !history.undo()? && names_in(level()).is_empty());
    collect_garbage()?;
    history.redo()?;
    assert_eq!((summary(press), names_in(level()).len()), ("0: A=2".into(), 2));
    Ok(())
}

#[test]
fn an_instance_is_pasted_in_another_process_with_its_prefab_and_overrides() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let text = Realm::new().enter(|| {
        let press = prefab("Press", 10, &[("A", 2), ("B", 3), ("C", 4)])?;
        let placed = new_object(level(), "Placed", Some(press))?;
        placed.edit("frame.power", 1).and(gear(placed, "A").edit("power", 20)).and(add_gear(placed, "Own", 7))?;
        placed.edit_with(|placed| _ = placed.gears.remove(1))?;
        save_package(prefabs(), folder.path().join("Prefabs.json"))?;
        let text = copy_objects(&[placed])?;
        press.edit("weight", 11).and(press.edit("frame.power", 5)).and(press.rename(prefabs(), "Stamp"))?;
        save_package(prefabs(), folder.path().join("Prefabs.json")).map(|()| text)
    })?;
    let file = Realm::new().enter(|| {
        mount("/Game", folder.path())?;
        let [placed] = paste::<Machine, 1>(&text, other_level())?;
        assert_eq!((summary(placed), placed.get::<i32>("frame.power")?), ("11: A=20 C=4 Own=7".into(), 1));
        let press = placed.archetype().unwrap().try_cast::<Machine>()?;
        gear(press, "C").edit("power", 5).and(add_gear(press, "D", 6))?;
        assert_eq!(summary(placed), "11: A=20 C=5 D=6 Own=7");
        Result::<_>::Ok(saved(other_level(), Format::Binary))
    })?;
    Realm::new().enter(|| {
        mount("/Game", folder.path())?;
        let _loaded = read_package(&file[..])?;
        assert_eq!(summary(find_by_path("/Game/Other.Placed").unwrap()), "11: A=20 C=4 Own=7");
        Ok(())
    })
}

#[test]
fn what_is_not_loaded_keeps_its_path_through_copies_and_connects_later() -> Result<()> {
    let (text, files) = Realm::new().enter(|| {
        let placed = new_object(level(), "Placed", Some(prefab("Press", 10, &[("A", 2)])?))?;
        placed.edit("next", Some(machine("Drill"))).and(gear(placed, "A").edit("label", "mine"))?;
        copy_objects(&[placed]).map(|text| (text, [prefabs(), level()].map(|package| saved(package, Format::Json))))
    })?;
    Realm::new().enter(|| {
        let first = paste_objects(&text, other_level())?;
        assert!(first.warnings.iter().any(|warning| warning.to_string().contains("/Game/Level.Drill")));
        let second = paste_objects(&copy_objects(&first.objects)?, other_level())?;
        let _loaded = [read_package(&files[0][..])?, read_package(&files[1][..])?];
        for pasted in [first, second].map(|pasted| pasted.objects[0].cast::<Machine>().unwrap()) {
            assert_eq!((pasted.borrow().next, summary(pasted)), (find_by_path("/Game/Level.Drill"), "10: A=2".into()));
            assert_eq!(gear(pasted, "A").get_text("label")?, "mine");
        }
        Ok(())
    })
}

#[uobject::test]
fn a_part_of_an_instance_is_pasted_as_an_ordinary_object() -> Result<()> {
    let press = prefab("Press", 10, &[("A", 2)])?;
    press.edit("frame.power", 5)?;
    let (placed, other) = (new_object(level(), "Placed", Some(press))?, machine("Other"));
    let text = copy_objects(&[gear(placed, "A"), gear(placed, "frame"), gear(press, "A")])?;
    let pasted = paste::<Gear, 3>(&text, other)?;
    other.edit("gears", pasted.to_vec())?;
    gear(press, "A").destroy()?;
    assert_eq!(summary(other), "0: A=2 frame_1=5 A_0=2");
    assert!(!String::from_utf8_lossy(&saved(level(), Format::Json)).contains("Press:A"));
    Ok(())
}

#[uclass]
struct Shelf {
    #[base]
    node: Node,
    held: Option<Strong<Gear>>,
    counts: BTreeMap<String, Weak<Node>>,
    plain: Obj<Gear>,
}

#[uobject::test]
fn nodes_are_pasted_with_their_children_also_outside_any_package() -> Result<()> {
    let (scene, mut history) = (create::<Node>()?, History::new());
    let (shelf, child, plain) = (create::<Shelf>()?, create::<Node>()?, new_object::<Gear>(None, "Plain", None)?);
    scene.add_child(shelf).and(shelf.add_child(child))?;
    shelf.edit_with(|shelf| {
        (shelf.held, shelf.plain) = (Some(create::<Gear>().unwrap().retain()), plain);
        shelf.counts.insert("child".into(), child.downgrade());
    })?;
    shelf.edit("held.power", 4)?;
    let text = copy_objects(&[shelf])?;
    let [copy] = history.transact("Paste", || paste::<Shelf, 1>(&text, scene))?;
    assert_eq!(Vec::from_iter(scene.children()), [shelf.upcast(), copy.upcast()]);
    assert_eq!(copy.borrow().counts["child"].upgrade(), Some(copy.children().next().unwrap()));
    assert_eq!((copy.get::<i32>("held.power")?, copy.borrow().plain), (4, plain));
    assert!(copy.borrow().held != shelf.borrow().held && copy.borrow().held.as_ref().unwrap().ref_count() == 1);
    history.undo()?;
    assert_eq!(scene.children().count(), 1);
    Ok(())
}

#[uobject::test]
fn text_as_editors_and_chat_programs_pass_it_on_is_read_and_bad_text_changes_nothing() -> Result<()> {
    let press = machine("Press");
    add_gear(press, "A", 2)?;
    let (text, before, mut history) = (copy_objects(&[press])?, saved(level(), Format::Json), History::new());
    for variant in
        [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), format!("\n  {text}\n\n"), text.replace('\n', " ")]
    {
        assert_eq!(summary(paste::<Machine, 1>(&variant, other_level())?[0]), "0: A=2");
    }
    let cut = (0..text.trim_end().len()).step_by(7).map(|length| text[..length].to_owned());
    for bad in cut.chain(["hello".into(), "{}".into(), text.replace("\"power\": 2", "\"power\": []")]) {
        let error = history.transact("Paste", || paste_objects(&bad, level())).unwrap_err();
        assert!(error.to_string().contains("cannot paste"), "{error}");
    }
    assert!(!history.undo()? && saved(level(), Format::Json) == before);

    let unknown = paste_objects(&text.replace("edit.Machine", "edit.Robot"), other_level())?;
    assert!(
        !unknown.warnings.is_empty() && String::from_utf8_lossy(&saved(other_level(), Format::Json)).contains("Robot")
    );
    assert_eq!(kind_of(copy_objects::<Object>(&[])), Some(ErrorKind::NotAllowed));
    assert_eq!(kind_of(copy_objects(&[level()])), Some(ErrorKind::NotAllowed));
    press.destroy()?;
    assert_eq!([kind_of(copy_objects(&[press])), kind_of(paste_objects(&text, press))], [Some(ErrorKind::Dead); 2]);
    Ok(())
}

#[uobject::test]
fn property_text_cannot_make_two_objects_share_a_part() -> Result<()> {
    let (press, lathe) = (machine("Press"), machine("Lathe"));
    add_gear(press, "A", 2)?;
    for path in ["", "frame", "gears"] {
        assert_eq!(kind_of(lathe.edit_text(path, &press.get_text(path)?)), Some(ErrorKind::NotAllowed), "{path}");
        press.edit_text(path, &press.get_text(path)?)?;
    }
    assert!(!lathe.is_overridden("")?);
    lathe.edit_text("main", "/Game/Level.Press:A")
}
