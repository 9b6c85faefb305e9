//! Actions on objects, the collector, the frame loop, files and histories.

use std::any::Any;
use std::time::Duration;

use uobject::frame::{Director, Node, Scheduler, Timer};
use uobject::gc::Anchor;
use uobject::inspect::{Console, Snapshot};
use uobject::package::{Format, read_package, unload_package, write_package};
use uobject::prelude::*;
use uobject::{Events, ListenerId, Result, Tombstone, add_listener, remove_listener};

use super::picks::*;
use super::{Action, Done, take_some};
use crate::chaos::{choose, draw, is_nested, meddle, number, one_in};
use crate::classes::*;
use crate::worker::{DESK, lend, with_commons};

pub const ACTIONS: &[Action] = &[
    ("create or recycle", 14, create_or_recycle),
    ("copy a template", 6, || build(ObjectBuilder::new().template(uncrowded(any::<Object>())?))),
    ("duplicate", 4, || remember(duplicate_object(uncrowded(any::<Object>())?, outer(), name()))),
    ("rename", 4, || any::<Object>()?.rename(outer(), name()).ok()),
    ("destroy", 4, || any::<Object>()?.destroy().ok()),
    ("bury", 1, || hold(any::<Object>()?.bury("soak").ok()?)),
    ("revive", 2, || holder::<Tombstone>()?.revive().ok()),
    ("link", 8, || any::<Object>()?.set(choose(&["link", "count", "weak"])?, any::<Object>()?).ok()),
    ("write", 6, || any::<Simple>()?.try_borrow_mut().ok().map(|mut simple| fill(&mut simple))),
    ("add a part", 3, add_part),
    ("swap bases", 1, swap_bases),
    ("keep a guard", 1, keep_guard),
    ("end a guard", 4, || DESK.with_borrow_mut(|desk| draw(&mut desk.guards)).map(drop)),
    ("loop", 1, || try_for_each::<dyn Audit>(|_: Obj<_>, value: &_| meddle_with(value)).ok()),
    ("loop mutably", 1, || try_for_each_mut::<Simple>(|_: Obj<_>, value: &mut Simple| meddle_with(value)).ok()),
    ("root", 4, || any::<Object>()?.try_add_to_root().ok()),
    ("unroot", 2, || any::<Object>().map(|object| (object.remove_from_root(), object.clear_async()).0)),
    ("count", 3, || remember(create_with::<Item>(|_| pass(meddle)))),
    ("retain", 4, || hold(any::<Object>()?.try_retain().ok()?)),
    ("clone a count", 1, || holder::<Strong<Object>>().and_then(|count| hold(count.clone()).and(hold(*count)))),
    ("refer", 1, || hold(Anchor::new("soak", (any::<Object>()?, Token::default())))),
    ("let go", 6, || with_commons(|commons| draw(&mut commons.holders)).map(drop)),
    ("pool", 1, || autorelease_pool(take_some).ok()),
    ("drain", 1, || pass(uobject::drain_autorelease_pool).ok()),
    ("own", 3, || remember(creator(any()?).create::<Owned>(name()))),
    ("disown", 1, || any::<Owned>().and_then(|owned| creator(owned.outer()?.cast()?).destroy(owned).ok())),
    ("bind", 2, || any::<Item>()?.try_borrow_mut().ok()?.on_ping.bind(any::<Simple>()?, "ping").ok()),
    ("subscribe", 1, || any::<Item>()?.try_borrow_mut().ok().map(|mut item| _ = item.on_ping.subscribe(callback()))),
    ("broadcast", 3, || any::<Item>()?.try_borrow().ok().map(|item| item.on_ping.broadcast(7))),
    ("call", 1, || any::<Simple>()?.call_text("ping 3").ok().map(drop)),
    ("defer", 1, defer_job),
    ("listen", 1, || hold(add_listener(Events::from_bits_truncate(number(..32) as u32), callback()))),
    ("stop listening", 2, || remove_listener(*holder::<ListenerId>()?).then_some(())),
    ("collect", 1, || collect_garbage().ok().map(drop)),
    ("collect a little", 6, || collect_step(Duration::ZERO).ok().map(drop)),
    ("explain", 1, || why_alive(any::<Object>()?).ok().map(drop)),
    ("add a node", 5, || any::<Node>()?.add_child(create::<Sprite>().ok()?).ok()),
    ("move a node", 2, || any::<Node>()?.move_to(any::<Node>()?).ok()),
    ("link a node", 1, || any::<Node>()?.link_to(any::<Node>()?).ok()),
    ("show or hide a node", 1, || any::<Node>().map(|node| node.set_visible(one_in(2)))),
    ("remove a node", 2, || any::<Node>()?.remove_from_parent().then_some(())),
    ("change the scene", 2, change_scene),
    ("set a timer", 2, set_timer),
    ("run a frame", 5, run_frame),
    ("configure", 2, configure),
    ("save", 3, save),
    ("load", 3, load),
    ("unload", 1, || unload_package(package()?).ok()),
    ("transact", 6, || with_console(|console| console.history_mut().transact("Soak", take_some))),
    ("do all or nothing", 1, || uobject::edit::atomically(take_some).ok()),
    ("undo", 4, || with_console(|console| console.history_mut().undo())?.then_some(())),
    ("redo", 3, || with_console(|console| console.history_mut().redo())?.then_some(())),
    ("forget steps", 1, || with_console(|console| pass(|| console.history_mut().set_max_steps(number(..6))))),
    ("edit a prefab", 4, edit_prefab),
    ("revert", 1, || any::<Simple>()?.revert("").ok()),
    ("apply to the prefab", 1, || uncrowded(any::<Simple>())?.apply_to_archetype("").ok()),
    ("type a command", 3, type_command),
    ("take a snapshot", 1, || Snapshot::take().ok().map(drop)),
    ("visit a new realm", 1, || Realm::new().enter(take_some).ok()),
];

fn with_console<R>(f: impl FnOnce(&mut Console) -> Result<R>) -> Option<R> {
    lend(|tools| &mut tools.console, f)?.ok()
}

pub fn build(builder: ObjectBuilder<'_, Object>) -> Done {
    let flags = if one_in(3) { ObjectFlags::ARCHETYPE } else { ObjectFlags::empty() };
    remember(builder.outer(outer()).name(name()).flags(flags).build())
}

fn create_or_recycle() -> Done {
    if let Some(old) = any::<Object>().filter(|_| one_in(4)) {
        return remember(
            ObjectBuilder::<Object>::new().class(old.try_class().ok()?).outer(old.outer()).name(old.name()).build(),
        );
    }
    let classes = [
        Plain::static_class,
        Simple::static_class,
        Item::static_class,
        Machine::static_class,
        Owner::static_class,
        Sprite::static_class,
    ];
    build(ObjectBuilder::new().class(choose(&classes)?()))
}

fn fill(simple: &mut Simple) {
    simple.token.value = number(..9) as u32;
    simple.tokens.resize_with(number(..3), Token::default);
}

fn add_part() -> Done {
    let item = any::<Item>()?;
    let part = new_object::<Simple>(item, name(), None).ok()?.erase();
    let mut item = item.try_borrow_mut().ok()?;
    item.parts.push(part);
    item.keyed.insert(Key(number(..4) as u8), part);
    Some(())
}

fn swap_bases() -> Done {
    let (mut one, mut other) = (any::<Simple>()?.try_borrow_mut().ok()?, any::<Simple>()?.try_borrow_mut().ok()?);
    std::mem::swap(&mut *one, &mut *other);
    Some(())
}

fn keep_guard() -> Done {
    let object = any::<dyn Audit>()?;
    // It may be lent to an override, and a guard that outlasts a loan aborts the process.
    let is_in_use = || ObjectArray::items().any(|item| item.object == object.erase() && item.is_borrowed);
    if is_nested() && object.try_class().ok()?.is_runtime() && is_in_use() {
        return None;
    }
    let guard: Box<dyn Any> =
        if one_in(4) { Box::new(object.try_borrow_mut().ok()?) } else { Box::new(object.try_borrow().ok()?) };
    DESK.with_borrow_mut(|desk| desk.guards.push(guard));
    Some(())
}

fn defer_job() -> Done {
    let job = callback();
    pass(|| defer(move || job(&()))).ok()
}

fn change_scene() -> Done {
    match number(..8) {
        0 => Director::pop_scene().then_some(()),
        1 => pass(Director::restart).ok(),
        2 => Director::set_overlay(any()).ok(),
        3 => Director::push_scene(any::<Node>()?).ok(),
        4 => Director::replace_scene(create::<Sprite>().ok()?).ok(),
        _ => Director::run_scene(create::<Sprite>().ok()?).ok(),
    }
}

fn set_timer() -> Done {
    let job = callback();
    match one_in(3) {
        true => Scheduler::poster().post(move || job(&())).then_some(()),
        false => Scheduler::schedule(any::<Object>()?, "soak", Timer::every(0.5), move |_, _| job(&())).ok(),
    }
}

fn run_frame() -> Done {
    // A step of no time does the same on every run.
    uobject::gc::set_gc_pacing(|pacing| pacing.budget = Duration::ZERO);
    Director::step(0.5).ok().map(drop)
}

fn configure() -> Done {
    let section = choose(&["/Script/Soak.Simple", "/Script/Soak.Item", "A Item"])?;
    let mut config = Config::new();
    config.add_text("soak", format!("[{section}]\nLevel={}\n+Tokens=(Value={})", number(..3), number(..3))).ok()?;
    set_config(config).ok().map(drop)
}

fn save() -> Done {
    let mut file = Vec::new();
    write_package(package()?, &mut file, if one_in(2) { Format::Json } else { Format::Binary }).ok()?;
    with_commons(|commons| commons.files.push(file));
    Some(())
}

fn load() -> Done {
    let file = uncrowded(with_commons(|commons| choose(&commons.files)))?;
    hold(expect(read_package(&file[..]))?)
}

fn edit_prefab() -> Done {
    let object = uncrowded(any::<Simple>())?;
    let prefab = object.archetype().and_then(|prefab| prefab.cast()).filter(|_| one_in(2)).unwrap_or(object);
    match number(..3) {
        0 => prefab.edit_with(fill).ok(),
        1 => prefab.edit("link", any::<Object>()?).ok(),
        _ => prefab.edit("token.value", number(..9)).ok(),
    }
}

fn type_command() -> Done {
    let commands = ["dump @", "why @", "set @ level 4", "set @ tokens ((value=1))", "call @ ping 1", "list", "undo"];
    let line = choose(&commands)?.replace('@', &any::<Object>()?.path());
    with_console(|console| console.run(&line).map(drop))
}
