//! Unreal's property text, in and out.

mod cursor;
mod leaf;
mod number;
mod quote;
mod read;
mod write;

use std::ops::Range;

pub(crate) use cursor::next_word;
pub(super) use quote::end_of_quoted;
pub(crate) use quote::unescape;
use read::Reader;

use super::{Finder, all_or_nothing, object_at};
use crate::error::{Error, Result};
use crate::reflect::Value;

/// Where a value stands, which decides whether text is quoted.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// It is the whole text.
    Alone,
    Nested,
}

pub(crate) fn to_text(value: &dyn Value) -> Result<String> {
    write::write(value, Position::Alone)
}

/// As it would stand inside a struct or container: text is quoted, and it is all on one line.
pub(crate) fn to_nested_text(value: &dyn Value) -> Result<String> {
    write::write(value, Position::Nested)
}

/// Reads in place, so a failure may leave `value` half changed.
pub(crate) fn read_text(value: &mut dyn Value, text: &str) -> Result<()> {
    read_text_finding(value, text, object_at)
}

pub(super) fn read_text_finding(value: &mut dyn Value, text: &str, find: Finder) -> Result<()> {
    Reader::new(text, 0).finding(find).read_all(value, Position::Alone)
}

/// Reads a nested value from a part of `text`, in place. Columns count from the start of `text`.
pub(super) fn read_span(value: &mut dyn Value, text: &str, span: Range<usize>) -> Result<()> {
    read_span_finding(value, text, span, object_at)
}

pub(crate) fn read_span_finding(value: &mut dyn Value, text: &str, span: Range<usize>, find: Finder) -> Result<()> {
    Reader::new(&text[..span.end], span.start).finding(find).read_all(value, Position::Nested)
}

/// Reads as ini files need it: an unknown member is a warning, and a number picks a variant by its
/// position. After a failure, `value` and `warnings` are as they were.
pub(crate) fn read_text_leniently(value: &mut dyn Value, text: &str, warnings: &mut Vec<Error>) -> Result<()> {
    let mut reader = Reader::lenient(text);
    all_or_nothing(value, |staged| reader.read_all(staged, Position::Alone))?;
    warnings.extend(reader.into_warnings());
    Ok(())
}

impl dyn Value {
    /// The value as property text, which [`set_text`](#method.set_text) reads back exactly.
    ///
    /// # Errors
    /// If it is nested more than 128 levels deep, or holds a file path that is not Unicode, a
    /// handle of another realm, or a foreign value that cannot be written.
    #[doc(alias = "ExportText")]
    pub fn get_text(&self) -> Result<String> {
        to_text(self)
    }

    /// Reads property text. Members of a struct that the text leaves out keep their values.
    ///
    /// # Errors
    /// If the text is no value of this type. The error gives the column, and nothing changes.
    #[doc(alias = "ImportText")]
    pub fn set_text(&mut self, text: &str) -> Result<()> {
        all_or_nothing(self, |staged| read_text(staged, text))
    }

    /// The value as it stands inside a container, or as a key in a path: a string is quoted.
    ///
    /// # Errors
    /// As for [`get_text`](#method.get_text).
    pub fn get_nested_text(&self) -> Result<String> {
        to_nested_text(self)
    }

    /// Reads what [`get_nested_text`](#method.get_nested_text) writes.
    ///
    /// # Errors
    /// As for [`set_text`](#method.set_text).
    pub fn set_nested_text(&mut self, text: &str) -> Result<()> {
        all_or_nothing(self, |staged| read_span(staged, text, 0..text.len()))
    }

    /// Reads in place. A reference may be just the name of an object in the package at this path.
    pub(crate) fn read_text_within(&mut self, text: &str, package: &str) -> Result<()> {
        Reader::new(text, 0).within(package).read_all(self, Position::Alone)
    }
}
