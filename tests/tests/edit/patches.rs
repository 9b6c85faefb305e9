//! Patches, cursors, and what undo gains by them.

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::channel;

use fastrand::Rng;
use uobject::prelude::*;
use uobject::reflect::{Patch, Type};
use uobject::{ChangeCause, ChangeCursor, ErrorKind, Event, Events, Result, add_class_listener};

use crate::classes::*;

fn from_json(ty: &'static Type, json: &str) -> Result<Patch> {
    Patch::read_from(ty, &mut serde_json::Deserializer::from_str(json))
}

/// By way of a format that describes itself, and of one that does not.
fn through_serde(patch: Patch) -> Result<Patch> {
    let bytes = postcard::to_stdvec(&from_json(patch.ty(), &serde_json::to_string(&patch).unwrap())?).unwrap();
    Patch::read_from(patch.ty(), &mut postcard::Deserializer::from_bytes(&bytes))
}

#[uobject::test]
fn a_patch_of_an_object_prints_its_changes_and_travels_with_its_references() -> Result<()> {
    #[uenum]
    #[derive(Clone, Default)]
    enum Mood {
        #[default]
        Calm,
        Angry {
            level: u8,
        },
    }
    #[uclass]
    struct Guard {
        mood: Mood,
        friend: Option<Obj<Guard>>,
        lines: Vec<String>,
        purse: HashMap<String, [u8; 2]>,
    }
    let [old, new] = ["Old", "New"].map(|name| new_object::<Guard>(level(), name, None).unwrap());
    for (guard, level, purse) in [(old, 1, "((gold,(1,2)),(tin,(0,0)))"), (new, 2, "((gold,(1,3)),(gems,(4,5)))")] {
        guard.borrow_mut().mood = Mood::Angry { level };
        guard.set_text("purse", purse)?;
    }
    new.borrow_mut().friend = Some(old);
    new.borrow_mut().lines.push("Halt!\n\x1b[2J".into());

    let patch = Patch::between(&*old.reflect()?, &*new.reflect()?)?;
    let printed = patch.to_string();
    let mut lines: Vec<_> = printed.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines.len(), 6, "{printed}");
    assert_eq!(lines[0], format!("friend = {}", old.path()));
    assert!(lines[1].starts_with(r#"lines[0..0] = ("Halt!\n"#) && !printed.contains('\x1b'), "{printed}");
    let rest =
        ["mood.level = 2", r#"purse["gems"] added: (4,5)"#, r#"purse["gold"][1] = 3"#, r#"purse["tin"] removed"#];
    assert_eq!(lines[2..], rest);

    old.apply(through_serde(patch)?, ChangeCause::Network)?;
    assert!(old.reflect()?.same(&*new.reflect()?));
    Ok(())
}

#[test]
fn equal_changes_to_hash_maps_give_equal_patches() -> Result<()> {
    let patch =
        || Patch::between(&HashMap::<u8, u8>::new(), &(0..50_u8).map(|key| (key, key)).collect::<HashMap<_, _>>());
    assert_eq!(patch()?.to_string(), patch()?.to_string());
    Ok(())
}

#[test]
fn a_damaged_encoding_is_refused_or_does_not_fit() -> Result<()> {
    type Pair = (u8, Vec<String>, BTreeMap<u8, bool>);
    let kind = |json: &str| from_json(Type::of::<Pair>(), json).unwrap_err().kind();
    assert_eq!(kind("[2,0,1,7,1,0]"), ErrorKind::Corrupt); // There is no eighth member.
    assert_eq!(kind("[2,0,1,0,1,256]"), ErrorKind::OutOfRange);
    assert_eq!(kind("[2,0,18446744073709551615]"), ErrorKind::Corrupt);
    assert_eq!(kind("[0,0]"), ErrorKind::Corrupt);
    assert_eq!(kind(&format!("[{}0]", "5,1,".repeat(100_000))), ErrorKind::Limit);

    let from: Pair = (1, vec!["a".into(), "b".into()], [(1, true), (2, true)].into());
    let to: Pair = (2, vec!["c".into()], [(1, false), (3, true)].into());
    let (bytes, mut rng) = (postcard::to_stdvec(&Patch::between(&from, &to)?).unwrap(), Rng::with_seed(2));
    for _ in 0..3000 {
        let (mut bytes, mut value) = (bytes.clone(), from.clone());
        let place = rng.usize(..bytes.len());
        bytes[place] = if rng.bool() { rng.u8(..7) } else { rng.u8(..) };
        let read = Patch::read_from(Type::of::<Pair>(), &mut postcard::Deserializer::from_bytes(&bytes));
        if let Ok(inverse) = read.and_then(|patch| patch.apply(&mut value)) {
            inverse.apply(&mut value)?;
        }
        assert_eq!(value, from);
    }
    Ok(())
}

#[test]
fn a_patch_and_its_inverse_lead_there_and_back() -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let mut random = || {
        let list: Vec<Vec<u8>> = (0..rng.u8(..8)).map(|_| (0..rng.u8(..5)).map(|_| rng.u8(..3)).collect()).collect();
        let map: BTreeMap<u8, Option<String>> =
            (0..rng.u8(..5)).map(|_| (rng.u8(..6), rng.bool().then(|| rng.u8(..2).to_string()))).collect();
        let ordered: indexmap::IndexSet<u8> = (0..rng.u8(..5)).map(|_| rng.u8(..3)).collect();
        (list, map, ordered)
    };
    for _ in 0..500 {
        let (from, to) = (random(), random());
        let mut value = from.clone();
        let inverse = through_serde(Patch::between(&from, &to)?)?.apply(&mut value)?;
        assert!(value == to && value.2.iter().eq(&to.2), "{from:?} to {to:?}");
        through_serde(inverse)?.apply(&mut value)?;
        assert!(value == from && value.2.iter().eq(&from.2), "{from:?} from {to:?}");
    }
    Ok(())
}

#[test]
fn a_patch_that_does_not_fit_changes_nothing() -> Result<()> {
    let mut other = (0, vec![7]);
    let error = Patch::between(&(0, vec![1, 2]), &(1, vec![1, 3]))?.apply(&mut other).unwrap_err();
    assert_eq!((error.kind(), other), (ErrorKind::Conflict, (0, vec![7])));
    Ok(())
}

#[uobject::test]
fn a_step_is_as_small_as_its_change() -> Result<()> {
    #[uclass]
    struct Terrain {
        heights: Vec<f32>,
    }
    let (terrain, mut history) = (new_object::<Terrain>(None, "Terrain", None)?, History::new());
    terrain.borrow_mut().heights = vec![0.0; 200_000];
    history.transact("Brush", || terrain.edit_with(|terrain| terrain.heights[5000..5100].fill(1.0)))?;
    assert!(history.bytes() < 2000, "{}", history.bytes());
    history.undo()?;
    assert!(terrain.borrow().heights.iter().all(|&height| height == 0.0));
    Ok(())
}

#[uobject::test]
fn closures_beside_a_change_stay_through_undo_text_and_a_reload() -> Result<()> {
    #[ustruct]
    #[derive(Clone)]
    struct Button {
        width: u32,
        on_click: Delegate,
    }
    #[uclass]
    struct Menu {
        buttons: Vec<Button>,
    }
    let (menu, mut history) = (new_object::<Menu>(level(), "Menu", None)?, History::new());
    menu.set_text("buttons", "((width=1))")?;
    menu.borrow_mut().buttons[0].on_click.subscribe(|()| {});
    let file = saved(level(), uobject::package::Format::Binary);
    history.transact("Widen", || menu.edit_text("buttons", "((width=2),(width=3))"))?;
    history.undo()?;
    history.redo()?;
    drop(uobject::package::read_package(&file[..])?);
    let menu = menu.borrow();
    assert_eq!((menu.buttons.len(), menu.buttons[0].width, menu.buttons[0].on_click.has_listeners()), (1, 1, true));
    Ok(())
}

#[uobject::test]
fn a_cursor_gives_each_object_once_whatever_changed_it() -> Result<()> {
    let (template, mut history) = (as_archetype(animal("Template")), History::new());
    let (placed, other) = (instance("Placed", template), animal("Other"));
    let mut cursor = ChangeCursor::of::<Animal>();
    let mut read =
        || Vec::from_iter(cursor.read().unwrap().into_iter().map(|touched| (touched.object, touched.events)));
    assert_eq!((read().len(), read()), (3, vec![]));

    (3..6).for_each(|speed| template.borrow_mut().speed = speed);
    animal("Brief").destroy()?;
    assert_eq!(read(), [(template.erase(), Events::CHANGED), (placed.erase(), Events::CHANGED)]);
    history.transact("Delete", || other.destroy())?;
    assert_eq!(read(), [(other.erase(), Events::DESTROYED)]);
    history.undo()?;
    assert_eq!(read(), [(other.erase(), Events::CREATED)]);
    Ok(())
}

#[uobject::test]
fn listeners_hear_of_a_drag_and_of_each_cause() -> Result<()> {
    let (template, mut history) = (as_archetype(animal("Template")), History::new());
    let (placed, (sender, heard)) = (instance("Placed", template), channel());
    add_class_listener(Animal::static_class(), Events::CHANGED | Events::CHANGING, move |event| match *event {
        Event::Changing(change) if change.object == placed.erase() => sender.send(None).unwrap(),
        Event::Changed(change) if change.object == placed.erase() => sender.send(Some(change.cause)).unwrap(),
        _ => {}
    });
    let file = saved(level(), uobject::package::Format::Binary);
    history.begin("Drag")?;
    placed.edit_value("speed", &7)?;
    history.end()?;
    history.undo()?;
    template.borrow_mut().speed = 9;
    drop(uobject::package::read_package(&file[..])?);
    let causes = [ChangeCause::Edit, ChangeCause::Undo, ChangeCause::Template, ChangeCause::Load];
    assert_eq!(Vec::from_iter(heard.try_iter()), Vec::from_iter([None].into_iter().chain(causes.map(Some))));
    Ok(())
}

#[uobject::test]
fn listeners_that_set_themselves_off_get_an_error() -> Result<()> {
    let (sender, errors) = channel();
    add_class_listener(Body::static_class(), Events::CREATED, move |_| {
        new_object::<Body>(None, Name::NONE, None)
            .err()
            .into_iter()
            .for_each(|error| sender.send(error.kind()).unwrap());
    });
    new_object::<Body>(None, "First", None)?;
    assert_eq!(errors.try_iter().last(), Some(ErrorKind::Limit));
    Ok(())
}
