//! What actions work on, and where they leave what they make.

use std::any::Any;

use uobject::prelude::*;
use uobject::{ErrorKind, ObjectType, Result};

use super::Done;
use crate::chaos::{choose, meddle, one_in};
use crate::ledger::Serial;
use crate::worker::{Commons, with_commons};

/// Above this many objects in a realm, nothing is copied or loaded.
const CROWD: usize = 250;

/// A refusal is in order. An error that speaks of damaged data, or of a cause outside the library, is a fault.
pub fn expect<T>(result: Result<T>) -> Option<T> {
    use ErrorKind::*;
    let is_refusal = |kind| !matches!(kind, InvalidName | Syntax | Corrupt | NewerVersion | Io | Cancelled | Other);
    result.inspect_err(|error| assert!(is_refusal(error.kind()), "an unexpected error: {error}")).ok()
}

/// Keeps other threads out of the global realm too, which is otherwise locked call by call.
pub fn locked<R>(f: impl FnOnce() -> R) -> R {
    if Realm::current() == *Realm::global() { Realm::global().enter(f) } else { f() }
}

pub fn pass(f: impl FnOnce()) -> Result<()> {
    f();
    Ok(())
}

/// A closure that owns a value and meddles.
pub fn callback<A>() -> impl Fn(&A) + Send + Sync + 'static {
    let serial = Serial::default();
    move |_| {
        meddle();
        serial.check();
    }
}

/// Mostly a live object of this realm, default objects too. Else a handle that may be dead or foreign.
pub fn any<T: ObjectType + ?Sized>() -> Option<Obj<T>> {
    pick().inspect(|object| crate::trace::note(format_args!("on {object:?}")))
}

fn pick<T: ObjectType + ?Sized>() -> Option<Obj<T>> {
    if one_in(12) {
        return with_commons(|commons| choose(&commons.handles))?.cast();
    }
    if one_in(12) {
        return choose(&Vec::from_iter(ObjectArray::items().filter_map(|item| item.object.cast())));
    }
    // The latest of a class is the likeliest to be the one whose hook is running.
    let all: Vec<_> = objects().collect();
    choose(&all[if one_in(3) { all.len().saturating_sub(2) } else { 0 }..])
}

pub fn uncrowded<T>(thing: Option<T>) -> Option<T> {
    thing.filter(|_| ObjectArray::count() < CROWD)
}

pub fn package() -> Option<Obj<Package>> {
    create_package(choose(&["/Soak/A", "/Soak/B"])?).ok()
}

pub fn outer() -> Option<Obj<Object>> {
    if one_in(3) { any() } else { Some(package()?.erase()) }
}

/// Few, so that they clash.
pub fn name() -> Name {
    choose(&["None", "None", "A", "B", "C", "Gear", "Item_1"]).map_or(Name::NONE, |text| Name::new(text).unwrap())
}

pub fn remember<T: ?Sized>(made: Result<Obj<T>>) -> Done {
    crate::trace::note(format_args!("{made:?}"));
    made.ok().map(|object| with_commons(|commons| commons.handles.push(object.erase())))
}

pub fn hold(holder: impl Any + Send) -> Done {
    with_commons(|commons| commons.holders.push(Box::new(holder)));
    Some(())
}

/// Takes the latest `T` that any thread has left.
pub fn holder<T: Any>() -> Option<Box<T>> {
    with_commons(|Commons { holders, .. }| {
        let position = holders.iter().rposition(|holder| holder.is::<T>())?;
        holders.remove(position).downcast().ok()
    })
}
