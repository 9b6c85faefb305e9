//! Property paths, such as `stats.resist[2]` and `storage["sword"].count`.
//!
//! [`Steps::child`] says which child a step means. A route is its first branch alone, asked with the kinds of types in
//! place of those of values, as far as the value lies inside the object itself.

use super::text::{end_of_quoted, read_span};
use super::{child_of, new_value, no_such_field, owner_name, past_the_end};
use crate::class::{Class, FieldRoute};
use crate::error::{Error, Result, error};
use crate::reflect::{Field, Kind, Type, Value, find_field};

#[derive(Clone, Copy)]
pub(super) enum Step<'p> {
    Field(&'p str),
    /// The text between brackets: an index or a key.
    Bracket(&'p str),
}

pub(super) enum Child {
    At(usize),
    Under(Box<dyn Value>),
    /// The value is a handle, and the path goes on in its object.
    Elsewhere,
}

/// A path, read step by step.
#[derive(Clone, Copy)]
pub(super) struct Steps<'p> {
    path: &'p str,
    rest: &'p [u8],
    /// How much was left at the name, index or key that was read last.
    last: usize,
}

impl<'p> Steps<'p> {
    #[inline]
    pub fn new(path: &'p str) -> Self {
        Self { path, rest: path.as_bytes(), last: path.len() }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// Takes the steps that stay inside an object of `class`. It stops at one that `position` does not take.
    #[inline(always)]
    pub fn route(&mut self, class: &'static Class) -> Option<FieldRoute> {
        let mut ahead = *self;
        let mut route = FieldRoute::to_property(class, ahead.field(class.properties())?)?;
        *self = ahead;
        while !self.is_done() {
            let mut ahead = *self;
            let Some(longer) = route.child_by(
                #[inline(always)]
                |kind| ahead.position(kind),
            ) else {
                break;
            };
            (route, *self) = (longer, ahead);
        }
        Some(route)
    }

    /// The child that the path leads to next in `owner`, which is of this kind. Entering an option takes no step.
    #[inline(always)]
    pub fn child(&mut self, kind: Kind, owner: &dyn Fn() -> String) -> Result<Child> {
        match (self.position(kind), kind) {
            (Some(index), _) => Ok(Child::At(index)),
            (None, Kind::Option(_)) => Ok(Child::At(0)),
            (None, Kind::Reference(..)) => Ok(Child::Elsewhere),
            _ => {
                let child;
                (child, *self) = self.spelled_out(kind, owner)?;
                Ok(child)
            }
        }
    }

    /// Takes the next step if it is the exact name of a field of this kind of value, or a plain index into it.
    #[inline(always)]
    fn position(&mut self, kind: Kind) -> Option<usize> {
        match (kind, self.rest) {
            (Kind::Array(..) | Kind::List(_) | Kind::Tuple(_), [b'[', rest @ ..]) => {
                self.take_as(rest, leading_index(rest)?)
            }
            (Kind::Struct(fields) | Kind::Tuple(fields), _) => self.field(fields),
            _ => None,
        }
    }

    #[inline(always)]
    fn field(&mut self, fields: &[Field]) -> Option<usize> {
        let rest = self.at_name()?;
        self.take_as(rest, leading_name(fields, rest)?)
    }

    #[inline(always)]
    fn take_as(&mut self, from: &[u8], (position, rest): (usize, &'p [u8])) -> Option<usize> {
        (self.last, self.rest) = (from.len(), rest);
        Some(position)
    }

    /// What is left from the next name on. All names but the first follow a dot.
    #[inline(always)]
    fn at_name(&self) -> Option<&'p [u8]> {
        if self.rest.len() == self.path.len() { Some(self.rest) } else { self.rest.strip_prefix(b".") }
    }

    /// Takes the next step, whatever it means.
    pub fn take(&mut self) -> Result<Step<'p>> {
        self.last = self.rest.len();
        if self.rest.starts_with(b"[") {
            return self.take_bracket();
        }
        let rest = self.at_name().ok_or_else(|| self.expected("`.` or `[`"))?;
        let length = rest.iter().position(|byte| matches!(byte, b'.' | b'[')).unwrap_or(rest.len());
        (self.last, self.rest) = (rest.len(), &rest[length..]);
        match &self.path[self.path.len() - rest.len()..][..length] {
            "" => Err(self.expected("a property's name")),
            name => Ok(Step::Field(name)),
        }
    }

    fn take_bracket(&mut self) -> Result<Step<'p>> {
        self.last -= 1;
        let mut end = self.path.len() - self.last;
        loop {
            end = match self.path.as_bytes().get(end) {
                Some(b']') => break,
                Some(b'"') => end_of_quoted(self.path, end).unwrap_or(self.path.len()),
                Some(_) => end + 1,
                None => return Err(Self { last: 0, ..*self }.expected("`]`")),
            };
        }
        self.rest = &self.path.as_bytes()[end + 1..];
        Ok(Step::Bracket(&self.path[self.last_bracket()]))
    }

    fn last_bracket(&self) -> std::ops::Range<usize> {
        self.path.len() - self.last..self.path.len() - self.rest.len() - 1
    }

    /// For a step that is no exact name or plain index. Also gives the steps after it.
    #[inline(never)]
    fn spelled_out(mut self, kind: Kind, owner: &dyn Fn() -> String) -> Result<(Child, Self)> {
        let fault = match (self.take()?, kind) {
            (Step::Bracket(_), Kind::Map(ty, _)) => {
                let mut key = new_value(ty)?;
                let read = read_span(&mut *key, self.path, self.last_bracket());
                return read
                    .map(|()| (Child::Under(key), self))
                    .map_err(|cause| cause.context(format!("path `{:.200}`", self.path)));
            }
            (Step::Field(name), Kind::Struct(fields) | Kind::Tuple(fields)) => match find_field(fields, name) {
                Some(index) => return Ok((Child::At(index), self)),
                None => no_such_field(owner(), fields, name),
            },
            (Step::Field(name), Kind::Array(..) | Kind::List(_) | Kind::Map(..)) => {
                error!(NotFound, "{} has no property `{name:.60}`; write an index or key in brackets", owner())
            }
            (Step::Field(name), _) => no_such_field(owner(), &[], name),
            (Step::Bracket(index), Kind::Array(..) | Kind::List(_) | Kind::Tuple(_)) => {
                match index.trim_ascii().parse() {
                    Ok(index) => return Ok((Child::At(index), self)),
                    Err(_) => error!(Syntax, "expected an index, found `{index:.60}`"),
                }
            }
            (Step::Bracket(_), _) => error!(WrongType, "{} has no elements to index", owner()),
        };
        Err(self.blame(fault))
    }

    #[cold]
    pub fn expected(self, what: &str) -> Error {
        self.blame(error!(Syntax, "expected {what}"))
    }

    /// Puts the path, and the column of the last step, in front of the message.
    #[cold]
    pub fn blame(self, cause: Error) -> Error {
        let column = self.path[..self.path.len() - self.last].chars().count() + 1;
        cause.context(format!("path `{:.200}`, column {column}", self.path))
    }

    #[cold]
    pub fn no_such_key(self) -> Error {
        self.blame(error!(NotFound, "the map has no key `{:.60}`", &self.path[self.last_bracket()]))
    }

    #[cold]
    fn no_such_child(self, parent: &dyn Value, index: usize) -> Error {
        self.blame(match parent.kind() {
            Kind::Option(_) => error!(NotFound, "this is `None`, so the path cannot go on"),
            _ => past_the_end(index, parent.len()),
        })
    }

    #[cold]
    fn stopped_at_handle(self) -> Error {
        let fault = error!(WrongType, "the path goes on past a handle; only `Obj`'s methods follow one");
        Self { last: self.rest.len(), ..self }.blame(fault)
    }
}

/// The field whose very name `path` starts with, and what follows that.
#[inline(always)]
fn leading_name<'p>(fields: &[Field], path: &'p [u8]) -> Option<(usize, &'p [u8])> {
    fields.iter().enumerate().find_map(|(index, field)| {
        let name = field.name().as_bytes();
        let (start, rest) = path.split_at_checked(name.len())?;
        // Names are short, so a loop beats a call of `memcmp`.
        let is_it = matches!(rest, [] | [b'.' | b'[', ..]) && start.iter().zip(name).all(|(a, b)| a == b);
        is_it.then_some((index, rest))
    })
}

/// The index that `path` starts with, and what follows its `]`.
#[inline(always)]
fn leading_index(mut path: &[u8]) -> Option<(usize, &[u8])> {
    let mut index = 0usize;
    while let [digit @ b'0'..=b'9', rest @ ..] = path {
        index = index.checked_mul(10)?.checked_add(usize::from(digit - b'0'))?;
        if let [b']', after @ ..] = rest {
            return Some((index, after));
        }
        path = rest;
    }
    None
}

/// An enum has the fields of its present variant.
#[inline(always)]
fn next_child(value: &dyn Value, steps: &mut Steps<'_>) -> Result<Child> {
    let kind = match value.kind() {
        Kind::Enum(_) => Kind::Struct(value.fields()),
        kind => kind,
    };
    steps.child(kind, &|| owner_name(value))
}

/// Where a walk ended.
pub(super) enum Reached<'v> {
    /// The path's end, or a handle if there are steps left.
    Value(&'v dyn Value),
    /// The last step is a key that the map lacks. Its values are of this type.
    Vacancy(&'static Type),
}

#[inline(always)]
pub(super) fn walk<'v>(mut value: &'v dyn Value, steps: &mut Steps<'_>) -> Result<Reached<'v>> {
    while !steps.is_done() {
        value = match next_child(value, steps)? {
            Child::At(index) => value.child(index).ok_or_else(|| steps.no_such_child(value, index))?,
            Child::Under(key) => match (value.entry(&*key), value.kind()) {
                (Some(entry), _) => entry,
                (None, Kind::Map(_, item)) if steps.is_done() => return Ok(Reached::Vacancy(item)),
                (None, _) => return Err(steps.no_such_key()),
            },
            Child::Elsewhere => break,
        };
    }
    Ok(Reached::Value(value))
}

/// The positions of the children that a path leads through, as far as those are fields or elements.
pub(super) fn positions(mut value: &dyn Value, mut steps: Steps<'_>) -> Vec<usize> {
    let mut route = Vec::new();
    while !steps.is_done()
        && matches!(value.kind(), Kind::Struct(_) | Kind::Tuple(_) | Kind::Array(..) | Kind::List(_))
        && let Ok(Child::At(index)) = next_child(value, &mut steps)
        && let Some(child) = value.child(index)
    {
        route.push(index);
        value = child;
    }
    route
}

/// What a walk does when its last step is a key that the map lacks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfVacant {
    Fail,
    Insert,
}

pub(super) fn walk_mut<'v>(
    mut value: &'v mut dyn Value,
    steps: &mut Steps<'_>,
    if_vacant: IfVacant,
) -> Result<&'v mut dyn Value> {
    while !steps.is_done() {
        value = match next_child(value, steps)? {
            Child::At(index) if value.child(index).is_none() => return Err(steps.no_such_child(value, index)),
            Child::At(index) => child_of(value, index)?,
            Child::Under(key) => {
                if let Kind::Map(_, item) = value.kind()
                    && if_vacant == IfVacant::Insert
                    && steps.is_done()
                    && value.entry(&*key).is_none()
                {
                    value.insert_entry(key.to_boxed(), new_value(item)?)?;
                }
                value.entry_mut(&*key).ok_or_else(|| steps.no_such_key())?
            }
            Child::Elsewhere => return Err(steps.stopped_at_handle()),
        };
    }
    Ok(value)
}

impl dyn Value {
    /// The value at a property path such as `stats.resist[2]` or `storage["sword"].count`.
    ///
    /// A path passes through options, boxes and an enum's present variant without naming them.
    /// The empty path leads to this value.
    ///
    /// # Errors
    /// If the path is malformed or leads nowhere.
    pub fn at(&self, path: &str) -> Result<&dyn Value> {
        let mut steps = Steps::new(path);
        match walk(self, &mut steps)? {
            Reached::Value(value) if steps.is_done() => Ok(value),
            Reached::Value(_) => Err(steps.stopped_at_handle()),
            Reached::Vacancy(_) => Err(steps.no_such_key()),
        }
    }

    /// The value at a property path, as for [`at`](#method.at).
    ///
    /// # Errors
    /// If the path is malformed or leads nowhere.
    pub fn at_mut(&mut self, path: &str) -> Result<&mut dyn Value> {
        walk_mut(self, &mut Steps::new(path), IfVacant::Fail)
    }
}
