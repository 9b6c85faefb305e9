//! An object's properties, by path: all that paths need of the object table.

use std::panic::Location;

use super::path::{IfVacant, Reached, Steps, positions, walk, walk_mut};
use super::staging::{commit, stage};
use super::text::read_text_finding;
use super::{Finder, IntoValue, PropertyPath, convert, new_value, object_at, to_text};
use crate::change::write_at;
use crate::class::{Class, FieldRoute};
use crate::error::{Error, Result};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Reader, Writer, under, with_heap};
use crate::reflect::{Edit, Reflect, Scalar, Value};

type Site = &'static Location<'static>;

/// # Properties by path
///
/// A path is a property's name and then any steps into it, as in `stats.resist[2]`,
/// `storage["sword"].count` or `target.health`. The empty path is the whole object.
impl<T: ?Sized> Obj<T> {
    /// A copy of the value at `path`, converted as by [`Value::get`](crate::reflect::Value#method.get).
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Bag { gold: u32, items: Vec<String> }
    /// let bag = new_object::<Bag>(None, "Bag", None)?;
    /// bag.borrow_mut().items.push("Key".into());
    /// assert_eq!(bag.get::<String>("items[0]")?, "Key");
    /// assert_eq!(bag.get::<f64>("gold")?, 0.0); // Numbers convert.
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the path leads nowhere, the value does not convert, or the object cannot be borrowed.
    #[inline]
    #[track_caller]
    pub fn get<V: Reflect>(&self, path: &str) -> Result<V> {
        let (object, at) = (self.erase(), Location::caller());
        match Reader::copy_out(object, |class| whole_route(class, path)) {
            Some(copy) => Ok(copy),
            None => read(object, path, at, <dyn Value>::get),
        }
    }

    /// Stores a value at `path`. Numbers convert with a range check, and handles with a class check.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Bag { gold: u32, items: Vec<String> }
    /// let bag = new_object::<Bag>(None, "Bag", None)?;
    /// bag.set("gold", 70)?;
    /// assert!(bag.set("gold", -1).is_err()); // It does not fit a `u32`.
    /// assert_eq!(bag.borrow().gold, 70);
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// As for [`get`](Self::get). Nothing changes then.
    #[track_caller]
    pub fn set<V: IntoValue>(&self, path: &str, value: V) -> Result<()> {
        store_by_text(self.erase(), path, Location::caller(), &mut value.into_value())
    }

    /// The value at `path` as property text, which [`set_text`](Self::set_text) reads back exactly.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Actor { health: f32, loot: Vec<String> }
    /// let boss = new_object::<Actor>(None, "Boss", None)?;
    /// boss.borrow_mut().loot.push("Key".into());
    /// assert_eq!(boss.get_text("loot")?, r#"("Key")"#);
    /// assert_eq!(boss.get_text("")?, r#"(health=0.0,loot=("Key"))"#);
    /// # uobject::Result::<()>::Ok(())
    /// ```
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
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass] struct Bag { gold: u32, items: Vec<String> }
    /// let bag = new_object::<Bag>(None, "Bag", None)?;
    /// bag.set_text("", "(gold=70, items=(Key, Rope))")?;
    /// assert_eq!(bag.get_text("items")?, r#"("Key","Rope")"#);
    /// # uobject::Result::<()>::Ok(())
    /// ```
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
        with_heap(|_| {
            let (place, mut staged) =
                locate(object, path, at, |reached, &place, _| Ok((place, staged_copy(reached)?)))?;
            read_text_finding(&mut *staged, text, find).map_err(|cause| object.blame(about(path, cause)))?;
            place.patch(at, &mut *staged)
        })
    }

    /// What [`set_text`](Self::set_text) would make of the value at `path`.
    #[track_caller]
    pub(crate) fn value_from_text(&self, path: &str, text: &str, find: Finder) -> Result<Box<dyn Value>> {
        let mut value = read(self.erase(), path, Location::caller(), |value| Ok(value.to_boxed()))?;
        read_text_finding(&mut *value, text, find).map_err(|cause| self.erase().blame(about(path, cause)))?;
        Ok(value)
    }

    /// Like [`set`](Self::set), with a value whose type you do not know.
    ///
    /// # Errors
    /// As for [`set`](Self::set).
    #[track_caller]
    pub fn set_value(&self, path: &str, value: &dyn Value) -> Result<()> {
        let (object, at) = (self.erase(), Location::caller());
        with_heap(|_| {
            value.check_realm().map_err(|cause| object.blame(about(path, cause)))?;
            let mut source = stage(value);
            let (place, mut staged) = locate_for(object, path, at, &mut *source)?;
            place.patch(at, staged.as_deref_mut().unwrap_or(&mut *source))
        })
    }
}

impl PropertyPath {
    /// A copy of the value in `object`, as by [`Obj::get`].
    ///
    /// # Errors
    /// As for [`Obj::get`], and if the object is not of the path's class.
    #[inline]
    #[track_caller]
    pub fn get<V: Reflect>(&self, object: Obj<impl ?Sized>) -> Result<V> {
        let (object, at) = (object.erase(), Location::caller());
        match Reader::copy_out(object, |_| self.whole_route().copied()) {
            Some(copy) => Ok(copy),
            None => self.get_borrowing(object, at),
        }
    }

    fn get_borrowing<V: Reflect>(&self, object: Obj<Object>, at: Site) -> Result<V> {
        let reader = Reader::of::<Heap>(object, at)?;
        match self.whole_route().and_then(|route| reader.follow_as::<V>(route)) {
            Some(exact) => {
                let copy = exact.clone();
                // As in `under`.
                drop(reader);
                Ok(copy)
            }
            None => self.get_onward(object, reader, at),
        }
    }

    /// Where the positions that were looked up lead to no value, the text finds it or the error.
    #[inline(never)]
    fn get_onward<V: Reflect>(&self, object: Obj<Object>, reader: Reader, at: Site) -> Result<V> {
        under(reader, |reader| {
            if let Some(Ok(value)) = self.reach(reader).map(<dyn Value>::get) {
                return Ok(value);
            }
            self.check_class(reader.slot().class(), object)
                .and_then(|()| read(object, &self.text, at, <dyn Value>::get))
        })
    }

    #[inline(always)]
    fn reach<'r>(&self, reader: &'r Reader) -> Option<&'r dyn Value> {
        let start = reader.follow(&self.route)?;
        self.onward_from(start)?.iter().try_fold(start, |value, &index| value.child(index))
    }

    /// Shows the value in `object` to `look`, without copying it. The object is borrowed meanwhile.
    ///
    /// # Errors
    /// If the path leads nowhere, or the object is not of the path's class or cannot be borrowed.
    #[inline]
    #[track_caller]
    pub fn read<R>(&self, object: Obj<impl ?Sized>, look: impl FnOnce(&dyn Value) -> R) -> Result<R> {
        let (object, at) = (object.erase(), Location::caller());
        under(Reader::of::<Heap>(object, at)?, |reader| match self.reach(reader) {
            Some(value) => Ok(look(value)),
            None => {
                self.check_class(reader.slot().class(), object)?;
                read(object, &self.text, at, |value| Ok(look(value)))
            }
        })
    }

    /// Sets a leaf in `object`, as by [`Value::set_scalar`](crate::reflect::Value#method.set_scalar).
    ///
    /// It allocates nothing for a number, unless something such as a transaction has to hear of the write.
    ///
    /// # Errors
    /// As for [`set`](Self::set). Nothing changes then.
    #[inline]
    #[track_caller]
    pub fn set_scalar(&self, object: Obj<impl ?Sized>, scalar: Scalar<'_>) -> Result<()> {
        let (object, at) = (object.erase(), Location::caller());
        with_heap(|heap| {
            if let Some(mut writer) = Writer::quickly(heap, object, at)
                && let Some(start) = writer.follow_mut(&self.route)
                && let Some(onward) = self.onward_from(start)
                && let Some(value) = onward.iter().try_fold(start, |value, &index| value.child_mut(index))
            {
                let outcome = value.set_scalar(scalar);
                drop(writer);
                return outcome.map_err(|cause| object.blame(about(&self.text, cause)));
            }
            self.stage_scalar(object, at, scalar)
        })
    }

    #[inline(never)]
    fn stage_scalar(&self, object: Obj<Object>, at: Site, scalar: Scalar<'_>) -> Result<()> {
        self.check_class(object.try_class()?, object)?;
        let (place, mut staged) =
            locate(object, &self.text, at, |reached, &place, _| Ok((place, staged_copy(reached)?)))?;
        staged.set_scalar(scalar).map_err(|cause| object.blame(about(&self.text, cause)))?;
        place.write(at, &mut *staged)
    }

    /// Stores a value in `object`, as by [`Obj::set`].
    ///
    /// # Errors
    /// As for [`Obj::set`], and if the object is not of the path's class. Nothing changes then.
    #[inline]
    #[track_caller]
    pub fn set(&self, object: Obj<impl ?Sized>, value: impl IntoValue) -> Result<()> {
        self.store(object.erase(), Location::caller(), &mut value.into_value())
    }

    fn store(&self, object: Obj<Object>, at: Site, source: &mut dyn Value) -> Result<()> {
        store(object, &self.text, at, source, |class| {
            self.check_class(class, object).map(|()| self.whole_route().copied())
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

#[inline(always)]
fn whole_route(class: &'static Class, path: &str) -> Option<FieldRoute> {
    let mut steps = Steps::new(path);
    steps.route(class).filter(|_| steps.is_done())
}

/// The last object that a path passes through, the route inside it, and the steps that are left after that.
#[derive(Clone, Copy)]
struct Place<'p> {
    object: Obj<Object>,
    route: Option<FieldRoute>,
    steps: Steps<'p>,
    /// All steps inside the object.
    whole: Steps<'p>,
}

impl Place<'_> {
    /// Lends the value to `change`. What that gives back is dropped once the borrow has ended.
    #[inline(always)]
    fn change<R>(mut self, at: Site, change: impl FnOnce(&mut dyn Value) -> Result<R>) -> Result<()> {
        let mut writer = write_at(self.object, at, |value| positions(value, self.whole))?;
        let mut value = match &self.route {
            Some(route) => writer.follow_mut(route).expect("the route is of the object's class"),
            None => writer.value_mut(),
        };
        if !self.steps.is_done() {
            value = walk_mut(value, &mut self.steps, IfVacant::Insert)?;
        }
        let replaced = change(value);
        drop(writer);
        replaced.map(drop)
    }

    #[inline(always)]
    fn write(self, at: Site, staged: &mut dyn Value) -> Result<()> {
        self.change(at, |value| commit(value, staged))
    }

    /// For a value that has no closures or `skip` fields to bring, so that those which are there stay.
    fn patch(self, at: Site, staged: &mut dyn Value) -> Result<()> {
        match staged.kind().is_scalar() {
            true => self.write(at, staged),
            false => self.change(at, |value| Edit::between(value, staged).apply(value)),
        }
    }
}

/// Follows `path` through any handles, and shows its end to `look` under a shared borrow.
#[inline(always)]
fn locate<'p, R>(
    start: Obj<Object>,
    path: &'p str,
    at: Site,
    look: impl FnOnce(Reached<'_>, &Place<'p>, &Steps<'p>) -> Result<R>,
) -> Result<R> {
    let (mut object, mut steps, mut reader) = (start, Steps::new(path), Reader::of::<Heap>(start, at)?);
    loop {
        let place = Place { whole: steps, object, route: steps.route(reader.slot().class()), steps };
        let value = place.route.as_ref().and_then(|route| reader.follow(route)).unwrap_or_else(|| reader.value());
        object = match walk(value, &mut steps).map_err(|cause| start.blame(cause))? {
            Reached::Value(handle) if !steps.is_done() => match handle.scalar()? {
                Scalar::Object(object) => object,
                _ => Obj::default(),
            },
            reached => {
                let seen = look(reached, &place, &steps).map_err(|cause| start.blame(cause));
                // As in `under`.
                drop(reader);
                return seen;
            }
        };
        reader = Reader::of::<Heap>(object, at).map_err(|cause| start.blame(steps.blame(cause)))?;
    }
}

#[inline(never)]
fn read<R>(object: Obj<Object>, path: &str, at: Site, look: impl FnOnce(&dyn Value) -> Result<R>) -> Result<R> {
    locate(
        object,
        path,
        at,
        #[inline(always)]
        |reached, _, steps| match reached {
            Reached::Value(value) => look(value).map_err(|cause| about(path, cause)),
            Reached::Vacancy(_) => Err(steps.no_such_key()),
        },
    )
}

fn staged_copy(reached: Reached<'_>) -> Result<Box<dyn Value>> {
    match reached {
        Reached::Value(value) => Ok(stage(value)),
        Reached::Vacancy(ty) => new_value(ty),
    }
}

fn store_by_text(object: Obj<Object>, path: &str, at: Site, source: &mut dyn Value) -> Result<()> {
    store(object, path, at, source, |class| Ok(whole_route(class, path)))
}

/// All that can fail comes before the mutable borrow, which counts as a change of the object.
#[inline(always)]
fn store(
    object: Obj<Object>,
    path: &str,
    at: Site,
    source: &mut dyn Value,
    whole_route: impl FnOnce(&'static Class) -> Result<Option<FieldRoute>>,
) -> Result<()> {
    with_heap(|heap| {
        let route = whole_route(heap.resolve(object)?.class())?;
        source.check_realm().map_err(|cause| object.blame(about(path, cause)))?;
        match route {
            // The class alone shows that it cannot fail.
            Some(whole) if whole.ty() == source.ty() => {
                Place { object, route, steps: Steps::new(""), whole: Steps::new(path) }.write(at, source)
            }
            _ => {
                let (place, mut staged) = locate_for(object, path, at, source)?;
                place.write(at, staged.as_deref_mut().unwrap_or(source))
            }
        }
    })
}

/// Also gives `source` as a value of the type that is there, if it has another.
#[inline(never)]
fn locate_for<'p>(
    object: Obj<Object>,
    path: &'p str,
    at: Site,
    source: &mut dyn Value,
) -> Result<(Place<'p>, Option<Box<dyn Value>>)> {
    let (place, mut staged) = locate(object, path, at, |reached, &place, _| match reached {
        Reached::Value(value) if value.ty() == source.ty() => Ok((place, None)),
        _ => Ok((place, Some(staged_copy(reached)?))),
    })?;
    if let Some(staged) = &mut staged {
        convert(&mut **staged, source).map_err(|cause| object.blame(about(path, cause)))?;
    }
    Ok((place, staged))
}
