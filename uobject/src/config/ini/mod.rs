//! One ini file, kept as it was written, with an index of its entries.

mod edit;
mod file;
mod index;
mod layout;
mod parse;
pub(super) mod quotes;
pub(super) mod syntax;
mod value;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub(super) use edit::{Edit, NewLine, can_be_an_index};
pub use file::IniFile;
use index::Index;

use crate::error::{Error, Location, Result, Warning};
use crate::file::{Decoded, Encoding, Stamp, check_size, decode_text, read_limited};

const MAX_BYTES: u64 = 64 << 20;

/// What a line does to its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// `Key=Value` replaces what lower layers gave.
    Set,
    /// `+Key=Value` appends the value unless it is there already.
    AddUnique,
    /// `.Key=Value` appends the value.
    Add,
    /// `-Key=Value` removes the first value with this text.
    Remove,
    /// `!Key=` drops the key, as if no line had set it.
    Clear,
    /// `^Key=` makes the key an empty array.
    Empty,
    /// `@Key=Member` makes a struct that is added replace the one with the same `Member`.
    Identify,
    /// `*Key=Member` in a class's section does what `@` does, for that class's per-object sections.
    IdentifyPerObject,
}

impl Operator {
    /// The operator with which `text` begins, and the rest.
    pub(super) fn split_off(text: &str) -> (Self, &str) {
        let operator = match text.as_bytes().first() {
            Some(b'+') => Self::AddUnique,
            Some(b'.') => Self::Add,
            Some(b'-') => Self::Remove,
            Some(b'!') => Self::Clear,
            Some(b'^') => Self::Empty,
            Some(b'@') => Self::Identify,
            Some(b'*') => Self::IdentifyPerObject,
            _ => return (Self::Set, text),
        };
        (operator, &text[1..])
    }

    /// Whether it says how to merge, and not what the value is.
    pub(super) fn names_a_member(self) -> bool {
        matches!(self, Self::Identify | Self::IdentifyPerObject)
    }

    /// Whether it drops what came before, and gives no value.
    pub(super) fn clears(self) -> bool {
        matches!(self, Self::Clear | Self::Empty)
    }

    /// What stands before the key: nothing for [`Set`](Self::Set), else one character.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Set => "",
            Self::AddUnique => "+",
            Self::Add => ".",
            Self::Remove => "-",
            Self::Clear => "!",
            Self::Empty => "^",
            Self::Identify => "@",
            Self::IdentifyPerObject => "*",
        }
    }
}

/// A range of the file's text or, past its end, of the values that had to be rewritten.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Where `part` lies in `text`, of which it is a slice.
    fn of(part: &str, text: &str) -> Self {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Self { start: start as u32, end: (start + part.len()) as u32 }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// What the parser notes of one `Key=Value`.
#[derive(Clone)]
struct Record {
    section: u32,
    line: u32,
    /// Where the operator or the key begins.
    start: u32,
    operator: Operator,
    key: Span,
    /// The text between `[` and `]`; empty if there is none.
    index: Span,
    /// The value as it stands in the file, with its quotes and line breaks.
    written: Span,
    value: Span,
    quoted: bool,
}

/// The text of one file, and what its lines mean.
#[derive(Clone)]
pub(super) struct Ini {
    label: Arc<str>,
    encoding: Encoding,
    text: String,
    /// Values that differ from their text, through escapes or joined lines.
    rewritten: String,
    records: Vec<Record>,
    index: Index,
    warnings: Vec<Warning>,
    /// Whether a `{` or a `\` leaves a value open, so that it could take in lines that an edit adds.
    has_open_value: bool,
    /// False for text that the user never saw as lines.
    numbered: bool,
}

impl Ini {
    /// Reads the contents of a file in any supported encoding. Messages call it `label`.
    pub(super) fn from_bytes(label: &str, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = bytes.into();
        check_size(bytes.len() as u64, MAX_BYTES).map_err(|error| error.at(Location::new(label, None, None)))?;
        let Decoded { text, encoding, warning } = decode_text(bytes, label)?;
        let mut file = parse::parse(label.into(), text, encoding);
        file.warnings.splice(..0, warning);
        Ok(file)
    }

    pub(super) fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(super) fn to_bytes(&self) -> Cow<'_, [u8]> {
        self.encoding.encode(&self.text)
    }

    pub(super) fn empty(label: &str) -> Self {
        parse::parse(label.into(), String::new(), Encoding::default())
    }

    /// Reads the file at `path`, but calls it `label`.
    pub(super) fn open(path: &Path, label: &str) -> Result<(Self, Stamp)> {
        let bytes = read_limited(path, MAX_BYTES).map_err(|error| error.at(Location::new(label, None, None)))?;
        let stamp = Stamp::of(path, &bytes);
        Ok((Self::from_bytes(label, bytes)?, stamp))
    }

    pub(super) fn without_line_numbers(self) -> Self {
        Self { numbered: false, ..self }
    }

    pub(super) fn label(&self) -> &str {
        &self.label
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Each section once, in the order of first appearance.
    pub(super) fn sections(&self) -> impl Iterator<Item = Section<'_>> {
        (0..self.index.section_count()).map(|id| Section { file: self, id })
    }

    pub(super) fn section(&self, name: &str) -> Option<Section<'_>> {
        self.index.find_section(&self.text, name).map(|id| Section { file: self, id })
    }

    /// The entry with this [`position`](Entry::position).
    pub(super) fn entry(&self, position: u32) -> Entry<'_> {
        Entry { file: self, id: position }
    }

    /// The `*Key=Member` lines.
    pub(super) fn per_object_identities(&self) -> impl Iterator<Item = Entry<'_>> {
        self.index.per_object_identities().iter().map(|&id| Entry { file: self, id })
    }

    fn slice(&self, span: Span) -> &str {
        let range = span.range();
        match range.start.checked_sub(self.text.len()) {
            Some(start) => &self.rewritten[start..start + range.len()],
            None => &self.text[range],
        }
    }

    fn location(&self, line: u32) -> Location {
        Location::new(self.label.clone(), self.numbered.then_some(line), None)
    }
}

impl fmt::Debug for Ini {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Ini");
        fields.field("label", &self.label).field("encoding", &self.encoding).field("entries", &self.records.len());
        fields.finish_non_exhaustive()
    }
}

/// All the parts of a file that have one header.
#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    file: &'a Ini,
    id: u32,
}

impl<'a> Section<'a> {
    pub(super) fn name(self) -> &'a str {
        self.file.slice(self.file.index.header(self.id).name)
    }

    /// Gives `error` the place of the first header.
    pub(super) fn blame(self, error: Error) -> Warning {
        error.at(self.file.location(self.file.index.header(self.id).line)).into()
    }

    pub(super) fn entries(self) -> impl Iterator<Item = Entry<'a>> {
        self.file.index.in_section(self.id).map(move |id| Entry { file: self.file, id })
    }

    /// The entries of one key, with or without an index.
    pub(super) fn entries_of(self, key: &str) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let file = self.file;
        file.index.of_key(&file.text, &file.records, self.id, key).map(move |id| Entry { file, id })
    }
}

/// One `Key=Value` of a file.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    file: &'a Ini,
    id: u32,
}

impl<'a> Entry<'a> {
    fn record(self) -> &'a Record {
        &self.file.records[self.id as usize]
    }

    /// Orders the entries of one file.
    pub(super) fn position(self) -> u32 {
        self.id
    }

    pub(super) fn section(self) -> Section<'a> {
        Section { file: self.file, id: self.record().section }
    }

    pub(super) fn operator(self) -> Operator {
        self.record().operator
    }

    /// The key without its index.
    pub(super) fn key(self) -> &'a str {
        self.file.slice(self.record().key)
    }

    pub(super) fn index(self) -> Option<&'a str> {
        Some(self.file.slice(self.record().index)).filter(|index| !index.is_empty())
    }

    pub(super) fn value(self) -> &'a str {
        self.file.slice(self.record().value)
    }

    pub(super) fn is_quoted(self) -> bool {
        self.record().quoted
    }

    pub(super) fn file(self) -> &'a Ini {
        self.file
    }

    pub(super) fn location(self) -> Location {
        self.file.location(self.record().line)
    }

    /// Gives `error` the place of this entry.
    pub(super) fn blame(self, error: Error) -> Warning {
        error.at(self.location()).into()
    }
}
