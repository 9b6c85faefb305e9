//! Patches, cursors, and what undo gains by them.

use std::collections::BTreeMap;
use std::sync::mpsc::channel;

use fastrand::Rng;
use uobject::prelude::*;
use uobject::reflect::Patch;
use uobject::{ChangeCause, ChangeCursor, ErrorKind, Event, Events, Result, add_class_listener};

use crate::classes::*;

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
        let inverse = Patch::between(&from, &to)?.apply(&mut value)?;
        assert!(value == to && value.2.iter().eq(&to.2), "{from:?} to {to:?}");
        inverse.apply(&mut value)?;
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
