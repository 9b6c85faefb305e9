//! A property path that is looked up once.

use std::fmt;

use super::path::{Child, Step, Steps};
use super::{no_such_field, past_the_end};
use crate::class::{Added, Class, FieldRoute};
use crate::error::{Result, a, error};
use crate::handle::{Obj, Object};
use crate::reflect::{Field, Kind, Type, Value, Variant, find_field};

/// A property path, checked against a class once and then used on any object of it or a subclass.
///
/// Through structs, tuples and arrays, a read costs little more than the borrow.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// # #[uclass] struct Enemy { #[base] actor: Actor }
/// let health = uobject::PropertyPath::new(Actor::static_class(), "health")?;
/// let orc = new_object::<Enemy>(None, "Orc", None)?;
/// health.set(orc, 40.0)?;
/// assert_eq!(health.get::<f32>(orc)?, 40.0);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "FCachedPropertyPath", alias = "ParsedPath")]
#[derive(Clone)]
pub struct PropertyPath {
    class: &'static Class,
    pub(super) text: Box<str>,
    /// As far as the value lies inside the object itself.
    pub(super) route: FieldRoute,
    /// The children to enter from there. `None` if a map, an enum or a handle makes that vary.
    onward: Option<Box<[usize]>>,
    is_all_route: bool,
    /// For a property that a run-time class has added: what the first child must still be.
    added: Option<&'static Field>,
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
        let Step::Field(name) = steps.take()? else { return Err(steps.expected("a property's name")) };
        let fields = class.properties();
        let index = find_field(fields, name).ok_or_else(|| steps.blame(no_such_field(class, fields, name)))?;
        let (mut onward, mut next, mut added) = (Vec::new(), Some(fields[index].ty()), None);
        let to_added = || {
            onward.push(index.checked_sub(class.compiled_base().properties().len()));
            added = Some(&fields[index]);
            FieldRoute::to_added(class)
        };
        let mut route =
            FieldRoute::to_property(class, index).or_else(to_added).expect("a property is compiled or added");
        while let Some(ty) = next.filter(|_| !steps.is_done()) {
            let position;
            (position, next) = step_into(ty, &mut steps)?;
            match position.filter(|_| onward.is_empty()).and_then(|index| route.child(index)) {
                Some(longer) => route = longer,
                None => onward.push(position),
            }
        }
        while !steps.is_done() {
            steps.take()?;
        }
        let is_all_route = onward.is_empty();
        Ok(Self { class, text: path.into(), route, onward: onward.into_iter().collect(), is_all_route, added })
    }

    /// The children to enter from the value at the end of the route, unless a redefinition has moved them.
    #[inline(always)]
    pub(super) fn onward_from(&self, start: &dyn Value) -> Option<&[usize]> {
        let onward = self.onward.as_deref()?;
        let Some(expected) = self.added else { return Some(onward) };
        let found = <dyn std::any::Any>::downcast_ref::<Added>(start)?.fields().get(*onward.first()?)?;
        let is_same = || std::ptr::eq(found.name(), expected.name()) && found.ty() == expected.ty();
        (std::ptr::eq(found, expected) || is_same()).then_some(onward)
    }

    #[inline]
    pub(super) fn whole_route(&self) -> Option<&FieldRoute> {
        self.is_all_route.then_some(&self.route)
    }

    #[inline]
    pub(super) fn check_class(&self, class: &'static Class, object: Obj<Object>) -> Result<()> {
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
    let mut ahead = *steps;
    if let (Kind::Enum(variants), Ok(Step::Field(name))) = (kind, ahead.take()) {
        let fields: Vec<Field> = variants.iter().flat_map(Variant::fields).copied().collect();
        return find_field(&fields, name)
            .map(|_| (None, None))
            .ok_or_else(|| ahead.blame(no_such_field(ty, &fields, name)));
    }
    let (index, child) = match (steps.child(kind, &|| ty.name())?, kind) {
        (Child::At(index), Kind::Struct(fields) | Kind::Tuple(fields)) => {
            (index, fields.get(index).map(Field::ty).ok_or(fields.len()))
        }
        (Child::At(index), Kind::Array(_, length)) if index >= length => (index, Err(length)),
        (Child::At(index), Kind::Array(item, _) | Kind::List(item) | Kind::Option(item)) => (index, Ok(item)),
        (_, Kind::Map(_, value)) => return Ok((None, Some(value))),
        _ => return Ok((None, None)),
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
