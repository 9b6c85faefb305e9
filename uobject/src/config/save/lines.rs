//! The edits that make the lines of one key read as another value.

use super::patch::{entry_text, line_text, patch};
use super::reads_the_same;
use crate::config::align::Origin;
use crate::config::bind::{Bindings, Faults, is_free_text, text_of, whole_text};
use crate::config::ini::{Edit, NewLine, Operator, can_be_an_index};
use crate::config::merge::{Line, Merged};
use crate::error::Result;
use crate::property::{new_value, sorted_entries};
use crate::reflect::{Kind, Type, Value};

/// How much of a key's lines a save rewrites.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    Untouched,
    /// Only what holds a difference, in the form that it has.
    InPlace,
    /// So that they give the whole value, whatever lower layers say.
    Restated,
}

/// The lines of one key, in the section that is saved to.
pub(super) struct KeyLines<'a> {
    pub bindings: &'a Bindings,
    pub section: &'a str,
    pub key: &'a str,
    /// The position of the saved layer.
    pub layer: usize,
    /// Those in that layer, which are the only ones to edit.
    pub own: Vec<Line<'a>>,
    /// With those of lower layers.
    pub merged: Merged<'a>,
    pub faults: Faults,
}

pub(super) type Edits<'a> = Vec<Edit<'a>>;

impl<'a> KeyLines<'a> {
    /// The lines give `have`. Without those of the saved layer they would give `lower`.
    pub(super) fn edits(
        &self,
        have: &dyn Value,
        want: &dyn Value,
        lower: &dyn Value,
        manner: Manner,
    ) -> Result<Edits<'a>> {
        let ty = match want.kind() {
            Kind::List(item) | Kind::Set(item) | Kind::Array(item, _) => item,
            _ => want.ty(),
        };
        let restates = manner == Manner::Restated || self.own.is_empty();
        match want.kind() {
            _ if manner == Manner::Untouched => Ok(Vec::new()),
            _ if reads_the_same(want, lower)? && self.own.iter().all(|&line| self.is_bare(line, ty)) => {
                Ok(vec![self.edit(&self.own, Vec::new(), ty)])
            }
            Kind::List(_) => self.list(have, want, ty, restates),
            _ if restates => Ok(self.replace(&self.own, whole_lines(want, lower)?, ty)),
            Kind::Array(..) => self.array(have, want, lower),
            Kind::Set(_) | Kind::Map(..) => self.keyed(have, want),
            _ => self.set(self.merged.values.last().copied(), None, have, want),
        }
    }

    pub(super) fn is_own(&self, line: &Line<'_>) -> bool {
        line.layer == self.layer
    }

    pub(super) fn is_read(&self, line: &Line<'_>) -> bool {
        !self.faults.failed.contains(&line.order())
    }

    /// Whether nothing but its value would go with it.
    fn is_bare(&self, line: Line<'_>, ty: &Type) -> bool {
        !self.faults.doubted.contains(&line.order()) && !line.entry.has_comment(!is_free_text(ty))
    }

    /// `ty` is that of the value of each line.
    pub(super) fn edit(&self, old: &[Line<'a>], new: Vec<NewLine>, ty: &Type) -> Edit<'a> {
        let (old, after) = (old.iter().map(|line| line.entry).collect(), self.own.last().map(|line| line.entry));
        Edit { section: self.section, key: self.key, old, new, after, is_typed: !is_free_text(ty), comments_out: false }
    }

    pub(super) fn rewrite(&self, line: Line<'a>, value: String, ty: &Type) -> Edit<'a> {
        let new = NewLine::new(line.entry.operator(), line.entry.index().map(str::to_owned), value);
        self.edit(&[line], vec![NewLine { origin: Some(Origin::staying(0)), ..new }], ty)
    }

    /// Old lines that hold what the program could not read become comments.
    fn replace(&self, old: &[Line<'a>], new: Vec<NewLine>, ty: &Type) -> Edits<'a> {
        let (doubted, plain): (Vec<Line<'a>>, Vec<Line<'a>>) =
            old.iter().partition(|line| self.faults.doubted.contains(&line.order()));
        let matched = Edit::of_text(self.section, self.key, plain.iter().map(|line| line.entry).collect(), new);
        vec![Edit { comments_out: true, ..self.edit(&doubted, Vec::new(), ty) }, self.edit(&plain, matched.new, ty)]
    }

    /// Changes one value, in `line` if that is ours to edit and else in a new one.
    fn set(
        &self,
        line: Option<Line<'a>>,
        index: Option<String>,
        old: &dyn Value,
        new: &dyn Value,
    ) -> Result<Edits<'a>> {
        let ty = new.ty();
        Ok(match line.filter(|line| self.is_own(line)) {
            Some(line) if self.is_read(&line) => {
                vec![self.rewrite(line, patch(self.bindings, text_of(line, ty), old, new)?, ty)]
            }
            Some(line) if new.is_empty() => vec![self.rewrite(line, line_text(new)?, ty)],
            line => self.replace(line.as_slice(), vec![NewLine::set(index, line_text(new)?)], ty),
        })
    }

    /// The line that gives all of a container at once, as `Key=(a,b)` does, with its text and its value.
    pub(super) fn whole(&self, container: &dyn Value) -> Option<(Line<'a>, &'a str, Box<dyn Value>)> {
        let text = whole_text(container.kind(), &self.merged.values)?;
        Some((self.merged.values[0], text, self.bindings.read(container.ty(), text)?))
    }

    fn array(&self, have: &dyn Value, want: &dyn Value, lower: &dyn Value) -> Result<Edits<'a>> {
        let whole = self.whole(want);
        let mut new_whole = whole.as_ref().filter(|(line, ..)| self.is_own(line)).map(|(.., value)| value.to_boxed());
        let first = self.merged.values.first().map(|line| line.order());
        let only_indices = self.own.iter().all(|line| line.entry.index().is_some());
        let mut edits = Vec::new();
        for (position, ((old, new), lower)) in have.children().zip(want.children()).zip(lower.children()).enumerate() {
            let indexed = self.merged.element(&position.to_string()).filter(|line| Some(line.order()) > first);
            let line = indexed.or(self.merged.values.get(position).copied().filter(|_| whole.is_none()));
            match (line.filter(|line| self.is_own(line)), &mut new_whole) {
                _ if old.same(new) => {}
                (Some(line), _) if only_indices && new.same(lower) && self.is_bare(line, new.ty()) => {
                    edits.push(self.edit(&[line], Vec::new(), new.ty()));
                }
                (None, Some(all)) => _ = all.child_mut(position).map(|element| element.assign(new)).transpose()?,
                (line, _) => edits.extend(self.set(line, Some(position.to_string()), old, new)?),
            }
        }
        if let Some(((line, text, old), new)) = whole.zip(new_whole) {
            edits.push(self.rewrite(line, patch(self.bindings, text, &*old, &*new)?, want.ty()));
        }
        Ok(edits)
    }

    /// For a set or a map.
    fn keyed(&self, have: &dyn Value, want: &dyn Value) -> Result<Edits<'a>> {
        let (key_type, line_type) = match want.kind() {
            Kind::Map(key, _) => (key, want.ty()),
            Kind::Set(key) => (key, key),
            _ => return Ok(Vec::new()),
        };
        let is_map = line_type == want.ty();
        let mut unplaced = new_value(want.ty())?;
        for (key, value) in want.entries().filter(|&(key, new)| !have.entry(key).is_some_and(|old| old.same(new))) {
            unplaced.insert_entry(key.to_boxed(), value.to_boxed())?;
        }

        let whole = self.whole(want);
        let indexed = self.merged.elements.values().filter_map(|lines| lines.last());
        let mut edits = Vec::new();
        for &line in
            self.merged.values[usize::from(whole.is_some())..].iter().chain(indexed).filter(|line| self.is_read(line))
        {
            let (index, text) = (line.entry.index(), text_of(line, line_type));
            let pair =
                (is_map && index.is_none()).then(|| self.bindings.read(line_type, &format!("({text})"))).flatten();
            let key = match &pair {
                Some(pair) => pair.entries().next().map(|(key, _)| key.to_boxed()),
                None => self.bindings.read(key_type, index.unwrap_or(text)),
            };
            let Some((key, old)) = key.as_deref().and_then(|key| Some((key, have.entry(key)?))) else { continue };
            let ty = if index.is_some() { old.ty() } else { line_type };
            match (want.entry(key), self.is_own(&line)) {
                (None, true) => edits.push(self.edit(&[line], Vec::new(), ty)),
                (None, false) => edits.push(self.edit(&[], vec![removal(line)], ty)),
                (Some(new), true) if !old.same(new) => {
                    unplaced.remove_entry(key);
                    let Some(pair) = &pair else {
                        edits.extend(self.set(Some(line), index.map(str::to_owned), old, new)?);
                        continue;
                    };
                    let patched = patch(self.bindings, &format!("({text})"), &**pair, &*restricted(want, &**pair)?)?;
                    edits.push(self.rewrite(line, patched[1..patched.len() - 1].to_owned(), ty));
                }
                _ => {}
            }
        }

        if let Some((line, text, old)) = whole.filter(|(line, ..)| self.is_own(line)) {
            let mut new = restricted(want, &*old)?;
            unplaced.entries().try_for_each(|(key, value)| new.insert_entry(key.to_boxed(), value.to_boxed()))?;
            edits.push(self.rewrite(line, patch(self.bindings, text, &*old, &*new)?, want.ty()));
            return Ok(edits);
        }
        for (key, value) in sorted_entries(&*unplaced) {
            let key_text = line_text(key)?;
            let (line, ty) = match is_map {
                true if self.merged.values.is_empty() && can_be_an_index(&key_text) => {
                    (NewLine::set(Some(key_text), line_text(value)?), value.ty())
                }
                true => (NewLine::new(Operator::AddUnique, None, entry_text(want, key, value)?), line_type),
                false => (NewLine::new(Operator::AddUnique, None, key_text), line_type),
            };
            edits.push(self.edit(&[], vec![line], ty));
        }
        Ok(edits)
    }
}

/// The line that takes back one of a lower layer.
pub(super) fn removal(line: Line<'_>) -> NewLine {
    NewLine::new(Operator::Remove, line.entry.index().map(str::to_owned), line.entry.value().to_owned())
}

/// The entries of `all` whose keys `some` has.
fn restricted(all: &dyn Value, some: &dyn Value) -> Result<Box<dyn Value>> {
    let mut found = new_value(all.ty())?;
    for (key, value) in some.entries().filter_map(|(key, _)| Some((key, all.entry(key)?))) {
        found.insert_entry(key.to_boxed(), value.to_boxed())?;
    }
    Ok(found)
}

/// The lines that turn `lower` into `value`, which is no list.
fn whole_lines(value: &dyn Value, lower: &dyn Value) -> Result<Vec<NewLine>> {
    match value.kind() {
        Kind::Array(..) => {
            let changed =
                value.children().zip(lower.children()).enumerate().filter(|(_, (own, lower))| !own.same(*lower));
            changed.map(|(index, (own, _))| Ok(NewLine::set(Some(index.to_string()), line_text(own)?))).collect()
        }
        Kind::Set(_) => {
            Ok(NewLine::array(sorted_entries(value).into_iter().map(|(key, _)| line_text(key)).collect::<Result<_>>()?))
        }
        _ => Ok(vec![NewLine::set(None, line_text(value)?)]),
    }
}
