//! Property paths, such as `stats.resist[2]` and `stock["sword"].count`.

use super::text::{end_of_quoted, read_span};
use super::{child_of, new_value, no_such_field, owner_name, past_the_end};
use crate::error::{Error, Result, error};
use crate::reflect::{Kind, Type, Value, find_field};

#[derive(Clone, Copy)]
pub(super) enum Step<'p> {
    Field(&'p str),
    /// The text between brackets: an index or a key.
    Bracket(&'p str),
}

/// A path, read step by step.
#[derive(Clone)]
pub(super) struct Steps<'p> {
    path: &'p str,
    /// Where the step that was read last begins.
    last: usize,
    next: usize,
}

impl<'p> Steps<'p> {
    #[inline]
    pub fn new(path: &'p str) -> Self {
        Self { path, last: 0, next: 0 }
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.next == self.path.len()
    }

    /// The next step. The path must not be done.
    #[inline]
    pub fn take(&mut self) -> Result<Step<'p>> {
        let bytes = self.path.as_bytes();
        self.last = self.next;
        match bytes[self.next] {
            b'[' => return self.take_bracket(),
            b'.' if self.next > 0 => self.last += 1,
            _ if self.next > 0 => return Err(self.expected("`.` or `[`")),
            _ => {}
        }
        let name = &bytes[self.last..];
        self.next = self.last + name.iter().position(|byte| matches!(byte, b'.' | b'[')).unwrap_or(name.len());
        if self.next == self.last {
            return Err(self.expected("a property's name"));
        }
        Ok(Step::Field(&self.path[self.last..self.next]))
    }

    fn take_bracket(&mut self) -> Result<Step<'p>> {
        self.last += 1;
        let mut end = self.last;
        loop {
            end = match self.path.as_bytes().get(end) {
                Some(b']') => break,
                Some(b'"') => end_of_quoted(self.path, end).unwrap_or(self.path.len()),
                Some(_) => end + 1,
                None => {
                    self.last = end;
                    return Err(self.expected("`]`"));
                }
            };
        }
        self.next = end + 1;
        Ok(Step::Bracket(&self.path[self.last..end]))
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        self.blame(error!(Syntax, "expected {what}"))
    }

    /// Puts the path, and the column of the last step, in front of the message.
    #[cold]
    pub fn blame(&self, cause: Error) -> Error {
        cause.context(format!("path `{:.200}`, column {}", self.path, self.path[..self.last].chars().count() + 1))
    }

    /// The key that the last step, a bracket, holds.
    pub fn key(&self, ty: &Type) -> Result<Box<dyn Value>> {
        let mut key = new_value(ty)?;
        read_span(&mut *key, self.path, self.last..self.next - 1)
            .map_err(|cause| cause.context(format!("path `{:.200}`", self.path)))?;
        Ok(key)
    }

    /// The position that `step` means in a value of this kind, unless that is an enum or a map.
    #[inline]
    pub fn position(&self, step: Step<'_>, ty: &Type, kind: Kind) -> Result<usize> {
        let found = match (step, kind) {
            (Step::Field(name), Kind::Struct(fields) | Kind::Tuple(fields)) => find_field(fields, name),
            (Step::Bracket(index), Kind::Array(..) | Kind::List(_) | Kind::Tuple(_)) => index.trim_ascii().parse().ok(),
            _ => None,
        };
        found.ok_or_else(|| self.blame(wrong_step(step, ty, kind)))
    }

    #[cold]
    pub fn no_such_key(&self) -> Error {
        self.blame(error!(NotFound, "the map has no key `{:.60}`", &self.path[self.last..self.next - 1]))
    }

    #[cold]
    fn stopped_at_handle(&mut self) -> Error {
        self.last = self.next;
        self.blame(error!(WrongType, "the path goes on past a handle; only `Obj`'s methods follow one"))
    }
}

#[cold]
fn wrong_step(step: Step<'_>, ty: &Type, kind: Kind) -> Error {
    match (step, kind) {
        (Step::Field(name), Kind::Struct(fields) | Kind::Tuple(fields)) => no_such_field(ty, fields, name),
        (Step::Field(name), Kind::Array(..) | Kind::List(_) | Kind::Map(..)) => {
            error!(NotFound, "{ty} has no property `{name:.60}`; write an index or key in brackets")
        }
        (Step::Field(name), _) => no_such_field(ty, &[], name),
        (Step::Bracket(index), Kind::Array(..) | Kind::List(_) | Kind::Tuple(_)) => {
            error!(Syntax, "expected an index, found `{index:.60}`")
        }
        (Step::Bracket(_), _) => error!(WrongType, "{ty} has no elements to index"),
    }
}

enum Child {
    At(usize),
    Under(Box<dyn Value>),
    /// The value is a handle, and the path goes on in its object.
    Elsewhere,
}

/// The child that the path leads to next. Entering an option takes no step.
#[inline]
fn next_child(value: &dyn Value, steps: &mut Steps<'_>) -> Result<Child> {
    let ty = value.ty();
    let kind = ty.kind();
    match kind {
        Kind::Option(_) if value.is_empty() => return Err(is_none(steps)),
        Kind::Option(_) => return Ok(Child::At(0)),
        Kind::Reference(..) => return Ok(Child::Elsewhere),
        _ => {}
    }
    match (steps.take()?, kind) {
        (Step::Bracket(_), Kind::Map(key, _)) => steps.key(key).map(Child::Under),
        (Step::Field(name), Kind::Enum(_)) => find_field(value.fields(), name)
            .map(Child::At)
            .ok_or_else(|| steps.blame(no_such_field(owner_name(value), value.fields(), name))),
        (step, _) => steps.position(step, ty, kind).map(Child::At),
    }
}

#[cold]
fn is_none(steps: &Steps<'_>) -> Error {
    steps.blame(error!(NotFound, "this is `None`, so the path cannot go on"))
}

/// Where a walk ended.
pub(super) enum Reached<'v> {
    /// The path's end, or a handle if there are steps left.
    Value(&'v dyn Value),
    /// The last step is a key that the map lacks. Its values are of this type.
    Vacancy(&'static Type),
}

#[inline]
pub(super) fn walk<'v>(mut value: &'v dyn Value, steps: &mut Steps<'_>) -> Result<Reached<'v>> {
    while !steps.is_done() {
        value = match next_child(value, steps)? {
            Child::At(index) => value.child(index).ok_or_else(|| steps.blame(past_the_end(index, value.len())))?,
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
            Child::At(index) => child_of(value, index).map_err(|cause| steps.blame(cause))?,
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
    /// The value at a property path such as `stats.resist[2]` or `stock["sword"].count`.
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
