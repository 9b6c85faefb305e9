//! Reads property text into a value, whose type says what comes next.

use std::borrow::Cow;

use super::cursor::{Cursor, is_word_char};
use super::{Position, leaf, number};
use crate::error::{Error, Result, error};
use crate::property::trail::{Trail, Turn};
use crate::property::{
    Finder, are_positional, child_of, content_or_default, is_tuple_like, new_value, no_such_field, object_at,
    owner_name,
};
use crate::reflect::{Kind, Type, Value, find_field};

/// How many elements the indexed members of one text may skip, as `List[9]=` on an empty list does.
const MAX_SKIPPED_ELEMENTS: usize = 1024;
/// Further warnings about one text would help nobody, and each costs a pass over it.
const MAX_WARNINGS: usize = 100;

pub(super) struct Reader<'t> {
    cursor: Cursor<'t>,
    trail: Trail,
    /// Present if the reader is lenient.
    warnings: Option<Vec<Error>>,
    skipped_elements: usize,
    find: Finder,
    /// The path of the package in which a reference may name an object without a path.
    package: Option<&'t str>,
}

/// The source string, if all of `text` is one piece of localised text.
pub(super) fn as_localised(text: &str) -> Option<Cow<'_, str>> {
    let mut cursor = Cursor::new(text, 0);
    cursor.localised().ok()?.filter(|_| cursor.peek().is_none())
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str, start: usize) -> Self {
        let cursor = Cursor::new(text, start);
        Self { cursor, trail: Trail::default(), warnings: None, skipped_elements: 0, find: object_at, package: None }
    }

    pub fn finding(self, find: Finder) -> Self {
        Self { find, ..self }
    }

    pub fn within(self, package: &'t str) -> Self {
        Self { package: Some(package), ..self }
    }

    pub fn lenient(text: &'t str) -> Self {
        Self { warnings: Some(Vec::new()), ..Self::new(text, 0) }
    }

    pub fn into_warnings(self) -> Vec<Error> {
        self.warnings.unwrap_or_default()
    }

    pub fn read_all(&mut self, value: &mut dyn Value, position: Position) -> Result<()> {
        let outcome = self.value(value, position).and_then(|()| match self.cursor.peek() {
            Some(_) => Err(self.cursor.expected("the end of the value")),
            None => Ok(()),
        });
        outcome.map_err(|cause| self.placed(cause))
    }

    #[cold]
    fn placed(&self, cause: Error) -> Error {
        match self.trail.depth() {
            // A sheet has columns of its own, and its cells are short.
            0 if self.package.is_some() => cause,
            _ if self.package.is_some() => cause.context(format!("in `{}`", self.trail)),
            0 => cause.context(self.cursor.place()),
            _ => cause.context(format!("{}, in `{}`", self.cursor.place(), self.trail)),
        }
    }

    fn value(&mut self, value: &mut dyn Value, position: Position) -> Result<()> {
        match value.kind() {
            Kind::Option(_) => self.option(value, position),
            Kind::Enum(_) => self.variant(value),
            Kind::List(_) => {
                let length = self
                    .container(value, |reader, list, at| reader.value(list.element_to_fill(at)?, Position::Nested))?;
                value.resize(length)
            }
            Kind::Set(key) => {
                self.container(value, |reader, set, _| set.insert_entry(reader.new_value(key)?, Box::new(()))).map(drop)
            }
            Kind::Map(key, item) => self.container(value, |reader, map, _| reader.entry(map, key, item)).map(drop),
            Kind::Struct([only]) if only.name() == "0" && !self.opens_group() => self.element(value, 0, position),
            kind if is_tuple_like(kind) => self.elements(value),
            Kind::Struct(_) => self.members(value),
            _ => self.leaf(value, position),
        }
    }

    fn opens_group(&self) -> bool {
        self.cursor.clone().eat(b'(')
    }

    fn new_value(&mut self, ty: &Type) -> Result<Box<dyn Value>> {
        let mut value = new_value(ty)?;
        self.value(&mut *value, Position::Nested)?;
        Ok(value)
    }

    fn leaf(&mut self, value: &mut dyn Value, position: Position) -> Result<()> {
        let text = if position == Position::Alone && leaf::is_free_text(value.kind()) {
            let rest = self.cursor.take_rest();
            as_localised(rest).unwrap_or(rest.into())
        } else if position == Position::Alone && self.cursor.peek() != Some(b'"') {
            self.cursor.take_rest().into()
        } else {
            self.cursor.leaf()?
        };
        let is_name = || !(text.is_empty() || text.contains('/') || text.eq_ignore_ascii_case("None"));
        match (self.package, value.kind()) {
            (Some(package), Kind::Reference(..) | Kind::Soft(_)) if is_name() => {
                let path = format!("{package}.{text}");
                (self.find)(&path).and_then(|_| leaf::read(value, &path, self.find))
            }
            _ => leaf::read(value, &text, self.find),
        }
    }

    fn option(&mut self, option: &mut dyn Value, position: Position) -> Result<()> {
        if self.cursor.eat_none(position == Position::Alone) {
            option.clear()
        } else if self.cursor.eat_call("Some") {
            self.value(content_or_default(option)?, Position::Nested)?;
            self.cursor.expect(b')', "`)`")
        } else {
            self.value(content_or_default(option)?, position)
        }
    }

    fn variant(&mut self, value: &mut dyn Value) -> Result<()> {
        self.variant_name(value)?;
        match (self.opens_group(), are_positional(value.fields())) {
            (false, _) => Ok(()),
            (true, true) => self.elements(value),
            (true, false) => self.members(value),
        }
    }

    fn variant_name(&mut self, value: &mut dyn Value) -> Result<()> {
        let name = self.cursor.name(|c| is_word_char(c) || c == ':')?;
        if name.is_empty() {
            return Err(self.cursor.expected(&format!("a variant of {}", value.ty())));
        }
        value.set_variant(&name).or_else(|unknown| match (name.rsplit_once("::"), value.kind(), name.parse()) {
            (Some((_type, name)), ..) => value.set_variant(name),
            (None, Kind::Enum(variants), Ok::<usize, _>(index)) if self.warnings.is_some() => {
                value.set_variant(variants.get(index).ok_or(unknown)?.name())
            }
            _ => Err(unknown),
        })
    }

    /// Reads `(a,b)`, which may end in a comma, and returns how many items it had.
    fn group(&mut self, mut item: impl FnMut(&mut Self, usize) -> Result<()>) -> Result<usize> {
        self.cursor.expect(b'(', "`(`")?;
        let mut count = 0;
        while !self.cursor.eat(b')') {
            item(self, count)?;
            count += 1;
            if self.cursor.peek() != Some(b')') {
                self.cursor.expect(b',', "`,` or `)`")?;
            }
        }
        Ok(count)
    }

    /// Replaces all that a list, set or map holds, and returns how many items the text had.
    fn container(
        &mut self,
        container: &mut dyn Value,
        add: impl Fn(&mut Self, &mut dyn Value, usize) -> Result<()>,
    ) -> Result<usize> {
        container.clear()?;
        if self.cursor.is_blank() {
            return Ok(0);
        }
        let holds_numbers = matches!(container.kind(), Kind::List(item) | Kind::Set(item)
            if matches!(item.kind(), Kind::Int(16..) | Kind::UInt(16..) | Kind::F32 | Kind::F64));
        let add_next = |reader: &mut Self, index| {
            reader.expect_more()?;
            reader.trail.enter(Turn::Index(index))?;
            if holds_numbers && let Some(both) = reader.cursor.split_thousands() {
                return Err(number::one_or_two(both));
            }
            add(reader, container, index).map(|()| reader.trail.leave())
        };
        self.group(add_next)
    }

    fn expect_more(&mut self) -> Result<()> {
        self.cursor.peek().map(drop).ok_or_else(|| self.cursor.expected("a value or `)`"))
    }

    fn entry(&mut self, map: &mut dyn Value, key: &Type, item: &Type) -> Result<()> {
        self.cursor.expect(b'(', "`(` and then a key and its value")?;
        let key = self.new_value(key)?;
        self.cursor.expect(b',', "`,` and then the key's value")?;
        let item = self.new_value(item)?;
        self.cursor.eat(b',');
        self.cursor.expect(b')', "`)`")?;
        map.insert_entry(key, item)
    }

    /// Reads every child of an array or a tuple.
    fn elements(&mut self, parent: &mut dyn Value) -> Result<()> {
        let length = parent.len();
        let count = self.group(|reader, index| {
            reader.expect_more()?;
            if index == length {
                return Err(wrong_count(parent, "more"));
            }
            reader.element(parent, index, Position::Nested)
        })?;
        if count == length { Ok(()) } else { Err(wrong_count(parent, count)) }
    }

    fn element(&mut self, parent: &mut dyn Value, index: usize, position: Position) -> Result<()> {
        self.trail.enter(parent.fields().get(index).map_or(Turn::Index(index), |field| Turn::Field(field.name())))?;
        self.value(child_of(parent, index)?, position).map(|()| self.trail.leave())
    }

    fn members(&mut self, parent: &mut dyn Value) -> Result<()> {
        let read_member = |reader: &mut Self, _| match reader.member_name(parent)? {
            Some((field, None)) => reader.element(parent, field, Position::Nested),
            Some((field, Some(index))) => reader.indexed_member(parent, field, index),
            None => reader.cursor.skip_value(reader.trail.depth() + 1),
        };
        self.group(read_member).map(drop)
    }

    /// Reads `Name=` or `Name[index]=`. Gives nothing for an unknown member that is to be skipped.
    fn member_name(&mut self, parent: &dyn Value) -> Result<Option<(usize, Option<usize>)>> {
        let name = self.cursor.name(is_word_char)?;
        if name.is_empty() {
            return Err(self.cursor.expected("a member's name or `)`"));
        }
        let field = find_field(parent.fields(), &name);
        if field.is_none() {
            self.unknown_member(parent, &name)?;
        }
        let mut index = None;
        if self.cursor.eat(b'[') {
            index = self.cursor.take_while(|c| c.is_ascii_digit()).parse().ok();
            index.ok_or_else(|| self.cursor.expected("an index"))?;
            self.cursor.expect(b']', "`]`")?;
        }
        self.cursor.expect(b'=', "`=`")?;
        Ok(field.map(|field| (field, index)))
    }

    fn unknown_member(&mut self, parent: &dyn Value, name: &str) -> Result<()> {
        let unknown = || no_such_field(owner_name(parent), parent.fields(), name);
        if self.warnings.as_ref().ok_or_else(unknown)?.len() < MAX_WARNINGS {
            let warning = self.placed(unknown());
            self.warnings.get_or_insert_default().push(warning);
        }
        Ok(())
    }

    fn indexed_member(&mut self, parent: &mut dyn Value, field: usize, index: usize) -> Result<()> {
        self.trail.enter(Turn::Field(parent.fields()[field].name()))?;
        let mut member = child_of(parent, field)?;
        while let Kind::Option(_) = member.kind() {
            member = content_or_default(member)?;
        }
        self.make_room(member, index)?;
        self.element(member, index, Position::Nested).map(|()| self.trail.leave())
    }

    fn make_room(&mut self, member: &mut dyn Value, index: usize) -> Result<()> {
        match (member.kind(), index.checked_sub(member.len())) {
            (Kind::Array(..), _) | (Kind::List(_), None) => Ok(()),
            (Kind::List(_), Some(gap)) if gap <= MAX_SKIPPED_ELEMENTS - self.skipped_elements => {
                self.skipped_elements += gap;
                member.resize(index + 1)
            }
            (Kind::List(_), _) => Err(error!(Limit, "index {index} skips more than {MAX_SKIPPED_ELEMENTS} elements")),
            _ => Err(error!(WrongType, "{} has no elements to index", member.ty())),
        }
    }
}

#[cold]
fn wrong_count(parent: &dyn Value, found: impl std::fmt::Display) -> Error {
    error!(Syntax, "expected {} values for {}, found {found}", parent.len(), owner_name(parent))
}
