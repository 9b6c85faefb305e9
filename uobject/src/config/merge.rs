//! What the lines of one key add up to, through all layers.

use std::borrow::Cow;
use std::collections::{BTreeSet, hash_map};
use std::fmt;

use ahash::AHashMap;
use indexmap::IndexMap;

use super::ini::quotes::unquote;
use super::ini::syntax::{fold_index, members};
use super::ini::{Entry, Operator};
use crate::error::{Location, Printable};

/// An entry, and what merging must know of its layer.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub entry: Entry<'a>,
    /// The layer's position, lowest first.
    pub layer: usize,
    /// Whether a repeated plain key builds an array in this layer.
    pub repeats_append: bool,
}

impl Line<'_> {
    /// Lines apply in this order.
    pub(super) fn order(self) -> (usize, u32) {
        (self.layer, self.entry.position())
    }
}

/// The outcome for one key.
#[derive(Default)]
pub(super) struct Merged<'a> {
    pub values: Vec<Line<'a>>,
    /// What each plain line replaced, to fall back on if that one is of the wrong type.
    pub replaced: Vec<Vec<Line<'a>>>,
    /// The `-` lines that match no line. They may mean an element of a `Key=(a,b)` before them.
    pub unmatched_removals: Vec<Line<'a>>,
    /// The lines of each `Key[index]`, of which the last counts, by folded index.
    pub elements: IndexMap<Cow<'a, str>, Vec<Line<'a>>, ahash::RandomState>,
    /// The `^` line that the key is an array by, even without values.
    pub emptied_by: Option<Line<'a>>,
}

impl<'a> Merged<'a> {
    /// `identity` is the member named by a `*` line that applies to this key.
    pub(super) fn of(lines: impl IntoIterator<Item = Line<'a>>, identity: Option<&'a str>) -> Self {
        let mut merged = Self::default();
        let mut list = List { identity, ..List::default() };
        let mut last_set_in = None;
        for line in lines {
            let operator = line.entry.operator();
            if let Some(index) = line.entry.index() {
                merged.apply_to_element(index, line);
                continue;
            }
            match operator {
                Operator::Set if line.repeats_append && last_set_in == Some(line.layer) => list.push(line),
                Operator::Set => {
                    merged.replaced.extend(Some(list.take()).filter(|old| !old.is_empty()));
                    list.push(line);
                    last_set_in = Some(line.layer);
                }
                Operator::AddUnique | Operator::Add => list.add(line),
                Operator::Remove if list.remove(line.entry.value()) => {}
                Operator::Remove => merged.unmatched_removals.push(line),
                Operator::Clear | Operator::Empty => {
                    list.take();
                    merged = Self { emptied_by: (operator == Operator::Empty).then_some(line), ..Self::default() };
                    last_set_in = None;
                }
                Operator::Identify => list.identify_by(line.entry.value()),
                Operator::IdentifyPerObject => {}
            }
        }
        merged.values = list.take();
        merged.elements.retain(|_, lines| !lines.is_empty());
        merged
    }

    fn apply_to_element(&mut self, index: &'a str, line: Line<'a>) {
        let lines = self.elements.entry(fold_index(index)).or_default();
        match line.entry.operator() {
            Operator::Set | Operator::AddUnique | Operator::Add => lines.push(line),
            Operator::Remove => drop(lines.pop_if(|last| last.entry.value() == line.entry.value())),
            Operator::Clear | Operator::Empty => lines.clear(),
            Operator::Identify | Operator::IdentifyPerObject => {}
        }
    }

    pub(super) fn element(&self, index: &str) -> Option<Line<'a>> {
        self.elements.get(&*fold_index(index))?.last().copied()
    }

    /// The lines of `Key[0]`, `Key[1]` and so on, up to the first gap.
    pub(super) fn run_of_elements(&self) -> impl Iterator<Item = &[Line<'a>]> {
        (0_usize..).map_while(|index| self.elements.get(index.to_string().as_str())).map(Vec::as_slice)
    }

    /// The lines that give the key its present value.
    pub(super) fn in_effect(&self) -> impl Iterator<Item = Line<'a>> {
        let elements = self.elements.values().filter_map(|lines| lines.last());
        self.values.iter().chain(elements).chain(&self.emptied_by).copied()
    }

    /// Describes `lines`, which are those that were merged.
    pub(super) fn provenance(&self, lines: impl IntoIterator<Item = Line<'a>>) -> Vec<Setting> {
        let in_effect: BTreeSet<_> = self.in_effect().map(Line::order).collect();
        let describe = |line: Line<'a>| Setting {
            location: line.entry.location(),
            operator: line.entry.operator(),
            key: line
                .entry
                .index()
                .map_or_else(|| line.entry.key().into(), |index| format!("{}[{index}]", line.entry.key())),
            value: line.entry.value().to_owned(),
            is_in_effect: in_effect.contains(&line.order()),
        };
        lines.into_iter().map(describe).collect()
    }
}

/// The values of a key so far. Its look-up tables are filled on demand, since most keys never need them.
#[derive(Default)]
struct List<'a> {
    /// Removed values leave a gap, so that positions stay valid.
    slots: Vec<Option<Line<'a>>>,
    by_text: AHashMap<&'a str, Positions>,
    slots_in_by_text: usize,
    identity: Option<&'a str>,
    by_identity: AHashMap<Cow<'a, str>, usize>,
    slots_in_by_identity: usize,
}

/// Where one text stands in the list. It rarely stands twice.
struct Positions {
    first: usize,
    later: BTreeSet<usize>,
}

impl<'a> List<'a> {
    fn push(&mut self, line: Line<'a>) {
        self.slots.push(Some(line));
    }

    /// Empties the list, in a time that does not depend on how long it once was.
    fn take(&mut self) -> Vec<Line<'a>> {
        let old = std::mem::replace(self, Self { identity: self.identity, ..Self::default() });
        old.slots.into_iter().flatten().collect()
    }

    fn add(&mut self, line: Line<'a>) {
        let text = line.entry.value();
        self.catch_up();
        if line.entry.operator() == Operator::AddUnique && self.by_text.contains_key(text) {
            return;
        }
        let twin = self.identity_of(text).and_then(|identity| self.by_identity.get(&identity).copied());
        match twin.and_then(|position| Some((position, self.slots[position]?))) {
            Some((position, old)) => {
                self.forget(old.entry.value(), position);
                self.slots[position] = Some(line);
                self.note(text, position);
            }
            None => self.push(line),
        }
    }

    /// Says whether a value had this text.
    fn remove(&mut self, text: &'a str) -> bool {
        self.catch_up();
        let Some(position) = self.by_text.get(text).map(|positions| positions.first) else { return false };
        self.forget(text, position);
        self.slots[position] = None;
        true
    }

    fn identify_by(&mut self, member: &'a str) {
        if self.identity.replace(member).is_some_and(|old| !old.eq_ignore_ascii_case(member)) {
            self.by_identity = AHashMap::default();
        }
    }

    fn identity_of(&self, text: &'a str) -> Option<Cow<'a, str>> {
        let wanted = self.identity?;
        let (_, value) =
            members(text).into_iter().find(|(name, _)| name.is_some_and(|name| name.eq_ignore_ascii_case(wanted)))?;
        Some(unquote(value))
    }

    /// Enters the values that were pushed since the last look-up into the tables.
    fn catch_up(&mut self) {
        let length = self.slots.len();
        for position in std::mem::replace(&mut self.slots_in_by_text, length)..length {
            if let Some(line) = self.slots[position] {
                self.note(line.entry.value(), position);
            }
        }
        if self.identity.is_some() {
            for position in std::mem::replace(&mut self.slots_in_by_identity, length)..length {
                if let Some(identity) = self.slots[position].and_then(|line| self.identity_of(line.entry.value())) {
                    self.by_identity.insert(identity, position);
                }
            }
        }
    }

    fn note(&mut self, text: &'a str, position: usize) {
        let positions = self.by_text.entry(text).or_insert(Positions { first: position, later: BTreeSet::new() });
        if positions.first != position {
            positions.later.insert(position.max(positions.first));
            positions.first = position.min(positions.first);
        }
    }

    fn forget(&mut self, text: &'a str, position: usize) {
        let hash_map::Entry::Occupied(mut found) = self.by_text.entry(text) else { return };
        let positions = found.get_mut();
        if positions.first != position {
            positions.later.remove(&position);
        } else if let Some(next) = positions.later.pop_first() {
            positions.first = next;
        } else {
            found.remove();
        }
    }
}

/// One line that had a say in a value. It prints as `file:line: Key=Value`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    location: Location,
    operator: Operator,
    key: String,
    value: String,
    is_in_effect: bool,
}

impl Setting {
    pub(super) fn mark_overridden(&mut self) {
        self.is_in_effect = false;
    }

    /// The file and line.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// What the line does.
    pub fn operator(&self) -> Operator {
        self.operator
    }

    /// The key as this line spells it, with its index.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The value, without quotes and comment.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// Whether this line's value is in the outcome: false if it was overridden or removed, or only removes others.
    pub fn is_in_effect(&self) -> bool {
        self.is_in_effect
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}{}={}", self.location, self.operator.prefix(), Printable(&self.key), Printable(&self.value))
    }
}
