//! Turning the merged lines of a key into the value of a property.

use super::removals::remove_elements;
use super::renames::with_present_names;
use crate::config::Redirects;
use crate::config::ini::Operator;
use crate::config::ini::quotes::{MAY_BE_A_PATH, Quoted, strings_in, with_paths_escaped};
use crate::config::ini::syntax::{before_semicolon, trim};
use crate::config::merge::{Line, Merged};
use crate::error::{Error, Result, a, error};
use crate::property::{new_value, read_text_leniently};
use crate::reflect::{Kind, Type, Value};

/// Reads lines into values, and tells `complain` what is wrong with them.
pub(super) struct Reader<'r, 'a> {
    redirects: &'r Redirects,
    complain: &'r mut dyn FnMut(Line<'a>, Error),
    /// The lines that had no effect, because they are wrong.
    pub failed: Vec<Line<'a>>,
}

/// How the lines of a key fared.
#[derive(Clone, Copy, Default)]
pub(in crate::config) struct Outcome<'a> {
    pub any_applied: bool,
    /// The line that would have decided the value, if it could not be read.
    pub rejected: Option<Line<'a>>,
}

impl<'r, 'a> Reader<'r, 'a> {
    pub(super) fn new(redirects: &'r Redirects, complain: &'r mut dyn FnMut(Line<'a>, Error)) -> Self {
        Self { redirects, complain, failed: Vec::new() }
    }

    fn reject(&mut self, line: Line<'a>, problem: Error) {
        self.failed.push(line);
        (self.complain)(line, problem);
    }

    pub(super) fn apply(&mut self, value: &mut dyn Value, merged: &Merged<'a>) -> Outcome<'a> {
        let mut outcome = Outcome::default();
        if let Some(line) = merged.emptied_by {
            match value.clear() {
                Ok(()) => outcome.any_applied = true,
                Err(_) => self.reject(line, error!(WrongType, "`^` empties an array, but this is {}", a(value.ty()))),
            }
        }

        let attempts = merged.replaced.iter().chain([&merged.values]).filter(|lines| !lines.is_empty());
        if is_container(value.ty()) {
            // Each removal belongs to the last plain line before it.
            let starts = Vec::from_iter(attempts.clone().map(|lines| lines[0].order()));
            let read = |reader: &mut Self, container: &mut dyn Value, lines: &[Line<'a>]| {
                let (start, all) = (lines[0].order(), &merged.unmatched_removals);
                let after = |order| all.partition_point(|line| line.order() < order);
                let end =
                    starts.get(starts.partition_point(|&other| other <= start)).map_or(all.len(), |&it| after(it));
                reader.container(container, lines, all.get(after(start)..end).unwrap_or_default())
            };
            self.last_good(value, attempts.map(Vec::as_slice), &mut outcome, read);
        } else {
            self.last_good(value, attempts.flat_map(|lines| lines.chunks(1)), &mut outcome, Self::single);
        }
        if !merged.elements.is_empty() {
            self.elements(value, merged, &mut outcome);
        }
        outcome
    }

    /// Reads each attempt into a copy of `value`, since one replaces the other, and keeps the last that succeeds.
    fn last_good<'l>(
        &mut self,
        value: &mut dyn Value,
        attempts: impl Iterator<Item = &'l [Line<'a>]>,
        outcome: &mut Outcome<'a>,
        read: impl Fn(&mut Self, &mut dyn Value, &[Line<'a>]) -> bool,
    ) where
        'a: 'l,
    {
        let (mut best, mut rejected) = (None, None);
        for lines in attempts {
            let mut copy = value.to_boxed();
            match read(self, &mut *copy, lines) {
                true => (best, rejected) = (Some(copy), None),
                false => rejected = lines.last().copied(),
            }
        }
        outcome.any_applied |= best.is_some_and(|mut best| value.swap(&mut *best).is_ok());
        outcome.rejected = rejected.or(outcome.rejected);
    }

    fn single(&mut self, value: &mut dyn Value, lines: &[Line<'a>]) -> bool {
        lines.iter().all(|&line| self.read_line(value, line).map_err(|problem| self.reject(line, problem)).is_ok())
    }

    /// On failure the value is as it was.
    fn read_line(&mut self, value: &mut dyn Value, line: Line<'a>) -> Result<()> {
        let text = text_of(line, value.ty());
        self.read_text(value, text, line)
    }

    fn read_text(&mut self, value: &mut dyn Value, text: &str, line: Line<'a>) -> Result<()> {
        let mut problems = Vec::new();
        read_text(value, text, self.redirects, &mut problems)?;
        problems.into_iter().for_each(|problem| (self.complain)(line, problem));
        Ok(())
    }

    /// Each line is one element, except that `Key=(a,b)` is the whole container if the others only add to it.
    /// `removals` take elements out of that.
    fn container(&mut self, container: &mut dyn Value, lines: &[Line<'a>], removals: &[Line<'a>]) -> bool {
        if let [first, added @ ..] = lines
            && is_added_to(container.kind(), *first, added)
        {
            let has_start = self.container(container, &[*first], removals);
            return self.add_lines(container, added, !has_start) || has_start;
        }
        if let &[line] = lines
            && let Some(text) = whole_text(container.kind(), lines)
        {
            // Where elements are in parentheses too, only trying tells which is meant.
            let may_be_element = match container.kind() {
                Kind::Array(item, _) | Kind::List(item) | Kind::Set(item) => !item.kind().is_scalar(),
                _ => true,
            };
            let Err(as_whole) = self.read_line(container, line) else {
                remove_elements(container, removals, self.redirects).unwrap_or_else(|it| (self.complain)(line, it));
                return true;
            };
            let looks_whole = trim(&text[text.len().min(1)..]).starts_with('(');
            let as_element = may_be_element.then(|| empty(container).and_then(|()| self.add(container, line, 0)));
            match as_element {
                Some(Ok(())) => return true,
                Some(Err(as_element)) if !looks_whole => self.reject(line, as_element),
                _ => self.reject(line, as_whole),
            }
            return false;
        }
        self.add_lines(container, lines, true)
    }

    /// Says whether any line was good.
    fn add_lines(&mut self, container: &mut dyn Value, lines: &[Line<'a>], replaces: bool) -> bool {
        let mut any_added = false;
        for (position, &line) in lines.iter().enumerate() {
            let started = if replaces && position == 0 { empty(container) } else { Ok(()) };
            match started.and_then(|()| self.add(container, line, position)) {
                Ok(()) => any_added = true,
                Err(problem) => self.reject(line, problem),
            }
        }
        any_added
    }

    fn add(&mut self, container: &mut dyn Value, line: Line<'a>, position: usize) -> Result<()> {
        match container.kind() {
            Kind::List(item) => container.insert(container.len(), self.read_new(item, line)?),
            Kind::Set(item) => container.insert_entry(self.read_new(item, line)?, Box::new(())),
            Kind::Map(..) => {
                let mut one = new_value(container.ty())?;
                self.read_text(&mut *one, &format!("({})", without_decoration(line.entry.value())), line)?;
                one.entries().try_for_each(|(key, value)| container.insert_entry(key.to_boxed(), value.to_boxed()))
            }
            _ => self.read_line(slot(container, position)?, line),
        }
    }

    fn read_new(&mut self, ty: &Type, line: Line<'a>) -> Result<Box<dyn Value>> {
        let mut value = new_value(ty)?;
        self.read_line(&mut *value, line).map(|()| value)
    }

    /// Applies the `Key[index]=` lines that come after the last line for the key as a whole.
    fn elements(&mut self, value: &mut dyn Value, merged: &Merged<'a>, outcome: &mut Outcome<'a>) {
        let whole = merged.values.first().map(|line| line.order());
        let mut run = 0;
        if let (Kind::List(_), None) = (value.kind(), whole) {
            run = merged.run_of_elements().count();
            if run > 0 && value.resize(run).is_ok() {
                outcome.any_applied = true;
            }
        }
        for (index, lines) in &merged.elements {
            let lines = &lines[lines.partition_point(|line| Some(line.order()) < whole)..];
            let Some(&last) = lines.last() else { continue };
            let position = index.parse::<usize>();
            let applied = match (value.kind(), position) {
                (Kind::Map(key, item), _) => self.map_entry(value, key, item, lines, outcome),
                (Kind::List(_), Ok(_)) if whole.is_some() => {
                    Err(error!(NotAllowed, "an index has no effect, since other lines give the array without one"))
                }
                (Kind::List(_), Ok(position)) if position >= run => {
                    Err(error!(OutOfRange, "index {position} has no effect, since no line sets index {run}"))
                }
                (Kind::List(_) | Kind::Array(..), Ok(position)) => {
                    slot(value, position).map(|element| self.last_good(element, lines.chunks(1), outcome, Self::single))
                }
                (Kind::List(_) | Kind::Array(..), Err(_)) => {
                    let index = last.entry.index().unwrap_or(index);
                    Err(error!(WrongType, "`{index:.60}` is no index; only a map can be indexed by names"))
                }
                _ => Err(error!(WrongType, "{} has no elements to index", a(value.ty()))),
            };
            applied.unwrap_or_else(|problem| self.reject(last, problem));
        }
    }

    fn map_entry(
        &mut self,
        map: &mut dyn Value,
        key_type: &Type,
        item_type: &Type,
        lines: &[Line<'a>],
        outcome: &mut Outcome<'a>,
    ) -> Result<()> {
        let mut key = new_value(key_type)?;
        let last = lines[lines.len() - 1];
        self.read_text(&mut *key, last.entry.index().unwrap_or_default(), last)?;
        let mut item = map.entry(&*key).map_or_else(|| new_value(item_type), |item| Ok(item.to_boxed()))?;
        let mut own = Outcome::default();
        self.last_good(&mut *item, lines.chunks(1), &mut own, Self::single);
        *outcome = Outcome {
            any_applied: outcome.any_applied || own.any_applied,
            rejected: own.rejected.or(outcome.rejected),
        };
        if own.any_applied { map.insert_entry(key, item) } else { Ok(()) }
    }
}

/// [`read_text`] into a new value, without a word of what is wrong.
pub(super) fn read_new(ty: &Type, text: &str, redirects: &Redirects) -> Option<Box<dyn Value>> {
    let mut value = new_value(ty).ok()?;
    read_text(&mut *value, text, redirects, &mut Vec::new()).ok().map(|()| value)
}

/// Reads property text as an ini file has it. On failure the value is as it was.
fn read_text(value: &mut dyn Value, text: &str, redirects: &Redirects, problems: &mut Vec<Error>) -> Result<()> {
    let has_strings = has_inner_strings(value.ty()) && text.contains('\\');
    if has_strings && strings_in(text).any(Quoted::may_be_a_path) {
        problems.push(error!(Syntax, "{MAY_BE_A_PATH}"));
    }
    let text = if has_strings { with_paths_escaped(text) } else { text.into() };
    let text = with_present_names(&text, value.ty(), redirects);
    read_text_leniently(value, &text, problems)
}

/// What a value of this type is read from.
pub(in crate::config) fn text_of<'a>(line: Line<'a>, ty: &Type) -> &'a str {
    let text = line.entry.value();
    if line.entry.is_quoted() || is_free_text(ty) { text } else { without_decoration(text) }
}

/// The text of the first line, if that is tried as a whole container and not as one element.
pub(in crate::config) fn whole_text<'a>(container: Kind, lines: &[Line<'a>]) -> Option<&'a str> {
    let (&first, added) = lines.split_first()?;
    let text = without_decoration(first.entry.value());
    let stands_alone = added.is_empty() && may_be_whole(container, first) && (text.is_empty() || text.starts_with('('));
    (stands_alone || is_added_to(container, first, added)).then_some(text)
}

fn may_be_whole(container: Kind, line: Line<'_>) -> bool {
    line.entry.operator() == Operator::Set && (!line.entry.is_quoted() || matches!(container, Kind::Map(..)))
}

/// Whether `first` is read as if it stood alone, and `added` are further elements.
fn is_added_to(container: Kind, first: Line<'_>, added: &[Line<'_>]) -> bool {
    let has_parentheses = |line: &Line<'_>| without_decoration(line.entry.value()).starts_with('(');
    let can_grow = match container {
        // Strings that are all in parentheses are structs that the program keeps as text.
        Kind::List(item) | Kind::Set(item) if is_free_text(item) => !added.iter().all(has_parentheses),
        Kind::List(_) | Kind::Set(_) | Kind::Map(..) => !added.is_empty(),
        _ => false,
    };
    can_grow
        && may_be_whole(container, first)
        && has_parentheses(&first)
        && added.iter().all(|line| line.entry.operator() != Operator::Set)
}

pub(super) fn is_container(ty: &Type) -> bool {
    matches!(ty.kind(), Kind::Array(..) | Kind::List(_) | Kind::Set(_) | Kind::Map(..))
}

/// Whether a `;` can be part of an unquoted value of this type.
pub(in crate::config) fn is_free_text(ty: &Type) -> bool {
    matches!(unwrapped(ty), Kind::Text | Kind::Path | Kind::Char | Kind::Foreign)
}

/// Whether quotes in a value of this type are around strings, and no text of their own.
pub(in crate::config) fn has_inner_strings(ty: &Type) -> bool {
    !unwrapped(ty).is_scalar()
}

/// The kind inside options and tuple structs of one field, which are written as that is.
fn unwrapped(ty: &Type) -> Kind {
    let layers = std::iter::successors(Some(ty.kind()), |kind| match kind {
        Kind::Option(inner) => Some(inner.kind()),
        Kind::Struct([only]) if only.name() == "0" => Some(only.ty().kind()),
        _ => None,
    });
    // A type may wrap itself, so the number of wrappers is bounded.
    layers.take(8).last().unwrap_or(ty.kind())
}

/// Drops a `;` comment, and braces around the whole.
fn without_decoration(text: &str) -> &str {
    let text = before_semicolon(text);
    let braced = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).map(trim);
    braced.filter(|inner| inner.starts_with('(')).unwrap_or(text)
}

fn empty(container: &mut dyn Value) -> Result<()> {
    if matches!(container.kind(), Kind::Array(..)) { Ok(()) } else { container.clear() }
}

fn slot(array: &mut dyn Value, position: usize) -> Result<&mut dyn Value> {
    let length = array.len();
    array
        .child_mut(position)
        .ok_or_else(|| error!(OutOfRange, "index {position} is past the end of an array of {length}"))
}
