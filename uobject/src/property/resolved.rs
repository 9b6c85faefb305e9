//! A property path that is looked up once.

use std::any::Any;
use std::fmt;
use std::panic::Location;

use super::access::{Site, get_converted, store, store_along};
use super::path::{Step, Steps};
use super::{IntoValue, no_such_field, past_the_end};
use crate::class::{Class, FieldRoute};
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::object::{Reader, with_heap};
use crate::reflect::{Field, Kind, Reflect, Type, Value, Variant, find_field};

/// A property path, checked against a class once and then used on any object of it or a subclass.
///
/// Through structs, tuples and arrays, a read costs little more than the borrow.
#[doc(alias = "FCachedPropertyPath", alias = "ParsedPath")]
#[derive(Clone)]
pub struct PropertyPath {
    class: &'static Class,
    text: Box<str>,
    /// As far as the value lies inside the object itself.
    route: FieldRoute,
    /// The children to enter from there. `None` if a map, an enum or a handle makes that vary.
    onward: Option<Box<[usize]>>,
    is_all_route: bool,
}

impl PropertyPath {
    /// Resolves a path such as `stats.resist[2]`.
    ///
    /// # Errors
    /// If the path is malformed, or no object of `class` can have it. What comes after a handle or
    /// a variant's field is checked on use.
    pub fn new(class: &'static Class, path: &str) -> Result<Self> {
        Self::resolve(class, path).map_err(|cause| cause.context(class))
    }

    fn resolve(class: &'static Class, path: &str) -> Result<Self> {
        let mut steps = Steps::new(path);
        let Some(Step::Field(name)) = (!steps.is_done()).then(|| steps.take()).transpose()? else {
            return Err(steps.blame(error!(Syntax, "expected a property's name")));
        };
        let mut route = find_field(class.properties(), name)
            .and_then(|index| FieldRoute::to_property(class, index))
            .ok_or_else(|| steps.blame(no_such_field(class, class.properties(), name)))?;
        let mut onward = Some(Vec::new());
        let mut next = Some(route.ty());
        while let Some(ty) = next.filter(|_| !steps.is_done()) {
            let position;
            (position, next) = step_into(ty, &mut steps)?;
            match (position, &mut onward) {
                (Some(index), Some(rest)) => match route.child(index).filter(|_| rest.is_empty()) {
                    Some(longer) => route = longer,
                    None => rest.push(index),
                },
                _ => onward = None,
            }
        }
        while !steps.is_done() {
            steps.take()?;
        }
        let is_all_route = onward.as_ref().is_some_and(Vec::is_empty);
        Ok(Self { class, text: path.into(), route, onward: onward.map(Vec::into_boxed_slice), is_all_route })
    }

    /// A copy of the value in `object`, as by [`Obj::get`].
    ///
    /// # Errors
    /// As for [`Obj::get`], and if the object is not of the path's class.
    #[inline]
    #[track_caller]
    pub fn get<V: Reflect>(&self, object: Obj<impl ?Sized>) -> Result<V> {
        let (object, at) = (object.erase(), Location::caller());
        match Reader::copy_out(object, |_| self.is_all_route.then_some(self.route)) {
            Some(copy) => Ok(copy),
            None => self.get_borrowing(object, at),
        }
    }

    fn get_borrowing<V: Reflect>(&self, object: Obj<Object>, at: Site) -> Result<V> {
        let reader = Reader::of(object, at)?;
        match reader.follow_as::<V>(&self.route) {
            Some(exact) if self.is_all_route => Ok(exact.clone()),
            _ => self.get_onward(object, reader, at),
        }
    }

    #[inline(never)]
    fn get_onward<V: Reflect>(&self, object: Obj<Object>, reader: Reader, at: Site) -> Result<V> {
        let onward = self.onward.as_deref().zip(reader.follow(&self.route));
        let value =
            onward.and_then(|(onward, start)| onward.iter().try_fold(start, |value, &index| value.child(index)));
        match value.and_then(|value| <dyn Any>::downcast_ref::<V>(value)) {
            Some(exact) => Ok(exact.clone()),
            None => self.get_slowly(object, value, at),
        }
    }

    /// Converts the value that was found, or else takes the full walk to it or to the error.
    #[cold]
    fn get_slowly<V: Reflect>(&self, object: Obj<Object>, found: Option<&dyn Value>, at: Site) -> Result<V> {
        self.check_class(object.try_class()?, object)?;
        found.and_then(|value| value.get().ok()).map_or_else(|| get_converted(object, &self.text, at), Ok)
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
        with_heap(|heap| {
            self.check_class(heap.resolve(object)?.class(), object)?;
            if self.is_all_route && self.route.ty() == source.ty() {
                store_along(heap, object, &self.route, at, source)
            } else {
                store(object, &self.text, at, source)
            }
        })
    }

    #[inline]
    fn check_class(&self, class: &'static Class, object: Obj<Object>) -> Result<()> {
        if class.derives_from(self.class) {
            return Ok(());
        }
        Err(object.blame(error!(
            WrongType,
            "the path `{}` is for {}, and this is {}",
            self.text,
            a(self.class),
            a(class)
        )))
    }
}

/// The position of the next child if it is the same in every value, and its type if that is.
fn step_into(ty: &'static Type, steps: &mut Steps<'_>) -> Result<(Option<usize>, Option<&'static Type>)> {
    let kind = ty.kind();
    let step = match kind {
        Kind::Option(content) => return Ok((Some(0), Some(content))),
        Kind::Reference(..) => return Ok((None, None)),
        _ => steps.take()?,
    };
    match (step, kind) {
        (Step::Bracket(_), Kind::Map(key, value)) => return steps.key(key).map(|_| (None, Some(value))),
        (Step::Field(name), Kind::Enum(variants)) => {
            let fields: Vec<Field> = variants.iter().flat_map(Variant::fields).copied().collect();
            find_field(&fields, name).ok_or_else(|| steps.blame(no_such_field(ty, &fields, name)))?;
            return Ok((None, None));
        }
        _ => {}
    }
    let index = steps.position(step, ty, kind)?;
    let child = match kind {
        Kind::Struct(fields) | Kind::Tuple(fields) => fields.get(index).map(Field::ty).ok_or(fields.len()),
        Kind::Array(_, length) if index >= length => Err(length),
        Kind::Array(item, _) | Kind::List(item) => Ok(item),
        _ => Err(0),
    };
    Ok((Some(index), Some(child.map_err(|length| steps.blame(past_the_end(index, length)))?)))
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for PropertyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PropertyPath({}.{})", self.class, self.text)
    }
}
