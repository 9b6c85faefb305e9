//! Objects that belong to their creator.

use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::Sprite;
use crate::support::{kind_of, take_log};

#[uclass]
struct App {
    #[base]
    sprite: Sprite,
}

#[uclass(creator = App)]
struct Window {
    #[base]
    sprite: Sprite,
}

#[uclass]
struct Dialog {
    #[base]
    window: Window,
}

#[uclass(creator = Window)]
struct Button {
    #[base]
    sprite: Sprite,
}

const NEWEST_FIRST: [&str; 5] = ["About", "Cancel", "Ok", "Main", "App"];

fn app() -> Result<Obj<App>> {
    let app = new_object::<App>(None, "App", None)?;
    let main = App::as_creator(app).create::<Window>("Main")?;
    Window::as_creator(main).create::<Button>("Ok")?;
    App::as_creator(app).create::<Dialog>("About")?;
    Window::as_creator(main).create::<Button>("Cancel")?;
    for_each_mut::<Sprite>(|object, sprite| sprite.label = object.name().to_string());
    Ok(app)
}

#[test]
fn a_creators_objects_go_before_it_newest_first_however_it_ends() -> Result<()> {
    let endings: [fn(Obj<App>) -> Result<()>; 4] = [
        |app| app.destroy(),
        |_| collect_garbage().map(drop),
        |_| new_object::<App>(None, "App", None).map(drop),
        |_| Ok(()),
    ];
    for end in endings {
        Realm::new().enter(|| end(app()?))?;
        assert_eq!(take_log(), NEWEST_FIRST);
    }
    Ok(())
}

#[uobject::test]
fn the_order_holds_while_one_of_them_is_borrowed() -> Result<()> {
    let app = app()?;
    let guard = find_by_path::<Button>("/Engine/Transient.App:Main.Ok").unwrap().borrow();
    app.destroy()?;
    assert_eq!(take_log(), NEWEST_FIRST[..2]);
    drop(guard);
    assert_eq!(take_log(), NEWEST_FIRST[2..]);
    Ok(())
}

#[uobject::test]
fn they_live_as_long_as_their_creator() -> Result<()> {
    let _app = app()?.retain();
    assert_eq!(collect_garbage()?.freed, 0);
    let button = objects::<Button>().next().unwrap();
    assert_eq!(why_alive(button)?.unwrap().chain.len(), 2);
    Ok(())
}

#[uobject::test]
fn every_untyped_attempt_by_another_is_an_error() -> Result<()> {
    let app = app()?;
    let window = find_object::<Window>(app, "Main").unwrap();
    let (as_sprite, other) = (window.upcast::<Sprite>(), new_object::<App>(None, "Other", None)?);
    let by_name = |class| ObjectBuilder::<Object>::new().outer(app).class(find_class(class).unwrap());
    let attempts = [
        kind_of(by_name("Window").build()),
        kind_of(by_name("Dialog").build()),
        kind_of(by_name("Window").name("Main").build()),
        kind_of(new_object(app, "Copy", Some(as_sprite))),
        kind_of(duplicate_object(window, app, "Twin")),
        kind_of(duplicate_object(app, None, "Twin")),
        kind_of(window.destroy()),
        kind_of(window.bury("a test")),
        kind_of(window.rename(other, "Stolen")),
        kind_of(App::as_creator(other).destroy(window)),
        kind_of(App::as_creator(app).builder::<Window>().outer(other).build()),
    ];
    assert_eq!(attempts, [Some(ErrorKind::NotAllowed); 11]);
    assert_eq!(objects::<Sprite>().count(), 6);
    Ok(())
}

#[uobject::test]
fn the_creator_may_recycle_and_destroy() -> Result<()> {
    let app = app()?;
    let (main, about) = (find_object::<Window>(app, "Main").unwrap(), find_object::<Dialog>(app, "About").unwrap());
    assert_eq!(App::as_creator(app).create::<Window>("Main")?, main);
    App::as_creator(app).destroy(about)?;
    assert_eq!(take_log(), ["Cancel", "Ok", "Main", "About"]);
    assert_eq!(kind_of(main.destroy()), Some(ErrorKind::NotAllowed));
    Ok(())
}
