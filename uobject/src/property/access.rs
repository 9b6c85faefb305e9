//! An object's properties, by path.

use std::any::Any;
use std::panic::Location;

use super::path::{IfVacant, Reached, Steps, walk, walk_mut};
use super::staging::{commit, stage};
use super::text::read_text_finding;
use super::{Finder, IntoValue, convert, new_value, object_at, shortcut, to_text};
use crate::class::FieldRoute;
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::object::{Heap, Reader, with_heap};
use crate::reflect::{Reflect, Scalar, Value};

pub(super) type Site = &'static Location<'static>;

/// A path is a property's name and then any steps into it, as in `stats.resist[2]`,
/// `stock["sword"].count` or `target.health`. The empty path is the whole object.
impl<T: ?Sized> Obj<T> {
    /// A copy of the value at `path`, converted as by [`Value::get`](crate::reflect::Value#method.get).
    ///
    /// # Errors
    /// If the path leads nowhere, the value does not convert, or the object cannot be borrowed.
    #[inline]
    #[track_caller]
    pub fn get<V: Reflect>(&self, path: &str) -> Result<V> {
        let (object, at) = (self.erase(), Location::caller());
        let whole_route = |class| shortcut::route_along(class, path).filter(|(_, rest)| rest.is_empty());
        if let Some(copy) = Reader::copy_out(object, |class| whole_route(class).map(|(route, _)| route)) {
            return Ok(copy);
        }
        let reader = Reader::of(object, at)?;
        match shortcut::value_at(&reader, path).and_then(|value| <dyn Any>::downcast_ref::<V>(value)) {
            Some(exact) => Ok(exact.clone()),
            None => get_converted(object, path, at),
        }
    }

    /// Stores a value at `path`. Numbers convert with a range check, and handles with a class check.
    ///
    /// # Errors
    /// As for [`get`](Self::get). Nothing changes then.
    #[track_caller]
    pub fn set<V: IntoValue>(&self, path: &str, value: V) -> Result<()> {
        store(self.erase(), path, Location::caller(), &mut value.into_value())
    }

    /// The value at `path` as property text, which [`set_text`](Self::set_text) reads back exactly.
    ///
    /// # Errors
    /// If the path leads nowhere, the value has no text, or the object cannot be borrowed.
    #[doc(alias = "ExportText")]
    #[track_caller]
    pub fn get_text(&self, path: &str) -> Result<String> {
        read(self.erase(), path, Location::caller(), to_text)
    }

    /// Reads property text into the value at `path`. Struct members that it leaves out stay as they are.
    ///
    /// # Errors
    /// If the path leads nowhere, the text is wrong, or the object cannot be borrowed. Nothing changes then.
    #[doc(alias = "ImportText")]
    #[track_caller]
    pub fn set_text(&self, path: &str, text: &str) -> Result<()> {
        self.set_text_finding(path, text, object_at)
    }

    #[track_caller]
    pub(crate) fn set_text_finding(&self, path: &str, text: &str, find: Finder) -> Result<()> {
        let (object, at) = (self.erase(), Location::caller());
        with_heap(|heap| {
            let (place, mut staged) = locate(heap, object, path, at, |reached, _| staged_copy(reached))?;
            read_text_finding(&mut *staged, text, find).map_err(|cause| object.blame(about(path, cause)))?;
            place.write(heap, at, &mut *staged)
        })
    }
}

impl Obj<Object> {
    /// Puts the object's path in front of the message.
    #[cold]
    pub(crate) fn blame(self, cause: Error) -> Error {
        if self.is_alive() { cause.context(self) } else { cause }
    }
}

#[cold]
fn about(path: &str, cause: Error) -> Error {
    if path.is_empty() { cause } else { cause.context(format!("`{path:.200}`")) }
}

/// The last object that a path passes through, and the rest of the path from there.
struct Place<'p> {
    object: Obj<Object>,
    steps: Steps<'p>,
}

impl Place<'_> {
    fn write(mut self, heap: &Heap, at: Site, staged: &mut dyn Value) -> Result<()> {
        let mut writer = heap.write_at(self.object, at)?;
        walk_mut(writer.value_mut(), &mut self.steps, IfVacant::Insert).and_then(|value| commit(value, staged))
    }
}

/// Follows `path` through any handles, and shows its end to `look` under a shared borrow.
fn locate<'p, R>(
    heap: &Heap,
    start: Obj<Object>,
    path: &'p str,
    at: Site,
    look: impl FnOnce(Reached<'_>, &Steps<'p>) -> Result<R>,
) -> Result<(Place<'p>, R)> {
    let mut place = Place { object: start, steps: Steps::new(path) };
    let mut reader = heap.read_at(start, at)?;
    loop {
        let mut steps = place.steps.clone();
        let object = match walk(reader.value(), &mut steps).map_err(|cause| start.blame(cause))? {
            Reached::Value(handle) if !steps.is_done() => match handle.scalar()? {
                Scalar::Object(object) => object,
                _ => Obj::default(),
            },
            reached => return look(reached, &steps).map(|seen| (place, seen)).map_err(|cause| start.blame(cause)),
        };
        reader = heap.read_at(object, at).map_err(|cause| start.blame(steps.blame(cause)))?;
        place = Place { object, steps };
    }
}

#[inline(never)]
pub(super) fn get_converted<V: Reflect>(object: Obj<Object>, path: &str, at: Site) -> Result<V> {
    read(object, path, at, <dyn Value>::get)
}

fn read<R>(object: Obj<Object>, path: &str, at: Site, look: impl FnOnce(&dyn Value) -> Result<R>) -> Result<R> {
    let look = |reached: Reached<'_>, steps: &Steps<'_>| match reached {
        Reached::Value(value) => look(value).map_err(|cause| about(path, cause)),
        Reached::Vacancy(_) => Err(steps.no_such_key()),
    };
    with_heap(|heap| locate(heap, object, path, at, look)).map(|(_, seen)| seen)
}

fn staged_copy(reached: Reached<'_>) -> Result<Box<dyn Value>> {
    match reached {
        Reached::Value(value) => Ok(stage(value)),
        Reached::Vacancy(ty) => new_value(ty),
    }
}

/// All that can fail comes before the mutable borrow, which counts as a change of the object.
pub(super) fn store(object: Obj<Object>, path: &str, at: Site, source: &mut dyn Value) -> Result<()> {
    with_heap(|heap| {
        if let Some((route, [])) = shortcut::route_along(heap.resolve(object)?.class(), path)
            && route.ty() == source.ty()
        {
            return store_along(heap, object, &route, at, source);
        }
        let (place, staged) = locate(heap, object, path, at, |reached, _| match reached {
            Reached::Value(value) if value.ty() == source.ty() => Ok(None),
            _ => staged_copy(reached).map(Some),
        })?;
        let Some(mut staged) = staged else { return place.write(heap, at, source) };
        convert(&mut *staged, source).map_err(|cause| object.blame(about(path, cause)))?;
        place.write(heap, at, &mut *staged)
    })
}

/// Stores a value of the route's own type in an object of the route's class.
#[inline]
pub(super) fn store_along(
    heap: &Heap,
    object: Obj<Object>,
    route: &FieldRoute,
    at: Site,
    source: &mut dyn Value,
) -> Result<()> {
    let mut writer = heap.write_at(object, at)?;
    commit(writer.follow_mut(route).expect("the object's class was checked"), source)
}
