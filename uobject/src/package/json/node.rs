//! JSON values that know where they stand in their file. `serde_json` parses them, one level at a time.

use std::borrow::Cow;
use std::fmt;

use ahash::AHashSet;
use serde::de::{Deserialize, IgnoredAny};
use serde_json::value::RawValue;

use crate::error::{Error, Location, Result, did_you_mean, error};
use crate::package::document::limits::MAX_NESTING;
use crate::reflect::json::{self, RawPairs, without_place};

/// Stands for the name of a file in the location of an error in a stream.
pub(crate) const UNNAMED: &str = "<package>";

/// A map entry or a variant takes two levels of brackets, a foreign value has its own, and the file adds a few.
const MAX_BRACKETS: usize = 2 * MAX_NESTING + json::MAX_BRACKETS + 8;

pub(super) struct Source<'a> {
    pub text: &'a str,
    pub file: &'a str,
}

/// The text of one value or key, which is known to be well formed.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    source: &'a Source<'a>,
    pub raw: &'a str,
}

/// A key of a JSON object, and its value.
pub(super) struct Pair<'a> {
    pub name: Cow<'a, str>,
    pub key: Node<'a>,
    pub value: Node<'a>,
}

/// The bytes of `json` that are outside its strings, with their positions.
fn outside_strings(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut in_string, mut escaped) = (false, false);
    json.bytes().enumerate().filter(move |&(_, byte)| {
        let was_in_string = in_string;
        in_string ^= byte == b'"' && !escaped;
        escaped = in_string && byte == b'\\' && !escaped;
        !was_in_string && !in_string
    })
}

fn check_brackets(json: &str, limit: usize) -> Result<(), (usize, Error)> {
    let mut depth = 0usize;
    for (offset, byte) in outside_strings(json) {
        match byte {
            b'[' | b'{' if depth == limit => {
                return Err((offset, error!(Limit, "values are nested deeper than the limit of {MAX_NESTING} levels")));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// Checks the text of a foreign value.
pub(crate) fn check_embedded(json: &str) -> Result<()> {
    check_brackets(json, json::MAX_BRACKETS).map_err(|(_, error)| error)?;
    let parsed = serde_json::from_str::<IgnoredAny>(json);
    parsed.map(drop).map_err(|cause| error!(Corrupt, "a foreign value is not JSON: {cause}"))
}

/// `json` without its layout.
pub(super) fn compact(json: &str) -> String {
    let (mut compact, mut copied) = (String::new(), 0);
    for (offset, _) in outside_strings(json).filter(|(_, byte)| byte.is_ascii_whitespace()) {
        compact.push_str(&json[copied..offset]);
        copied = offset + 1;
    }
    compact + &json[copied..]
}

impl<'a> Source<'a> {
    /// Checks the syntax of the whole text.
    pub fn root(&'a self) -> Result<Node<'a>> {
        check_brackets(self.text, MAX_BRACKETS).map_err(|(offset, error)| self.at(offset, error))?;
        match serde_json::from_str::<&RawValue>(self.text) {
            Ok(raw) => Ok(Node { source: self, raw: raw.get() }),
            Err(cause) => Err(self.syntax_error(&cause)),
        }
    }

    fn syntax_error(&self, cause: &serde_json::Error) -> Error {
        if cause.is_eof() {
            return self.at(self.text.len(), error!(Syntax, "the package is cut short: the JSON ends too early"));
        }
        let line_start: usize =
            self.text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        let offset = self.text.floor_char_boundary(line_start + cause.column().saturating_sub(1));
        let (before, rest) = self.text.split_at(offset);
        let message = match rest.chars().next() {
            _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| rest.starts_with(marker)) => {
                "a merge conflict has not been resolved".to_owned()
            }
            Some(']' | '}') if before.trim_end().ends_with(',') => {
                return self
                    .at(before.trim_end().len() - 1, error!(Syntax, "JSON allows no comma after the last item"));
            }
            _ if ["NaN", "Infinity"].iter().any(|word| rest.starts_with(word)) => {
                r#"JSON has no such number; write "NaN", "Infinity" or "-Infinity" in quotes"#.to_owned()
            }
            Some('/' | '#') => "JSON allows no comments".to_owned(),
            Some('\'' | '“' | '”' | '‘' | '’') => "JSON needs straight double quotes".to_owned(),
            _ => without_place(cause),
        };
        self.at(offset, error!(Syntax, "{message}"))
    }

    pub fn at(&self, offset: usize, error: Error) -> Error {
        let before = &self.text[..offset];
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        let (line, column) = (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1);
        error.at(Location::new(self.file, Some(line as u32), Some(column as u32)))
    }
}

impl<'a> Node<'a> {
    pub fn offset(self) -> usize {
        self.raw.as_ptr().addr() - self.source.text.as_ptr().addr()
    }

    /// Points an error here, unless it has a more exact place.
    #[cold]
    pub fn blame(self, error: Error) -> Error {
        if error.location().is_some() { error } else { self.source.at(self.offset(), error) }
    }

    #[cold]
    pub fn expected(self, what: impl fmt::Display) -> Error {
        let found = match self.raw.as_bytes()[0] {
            b'{' => "`{…}`".to_owned(),
            b'[' => "`[…]`".to_owned(),
            _ => format!("`{:.40}`", self.raw),
        };
        self.blame(error!(WrongType, "expected {what}, found {found}"))
    }

    fn parse<T: Deserialize<'a>>(self, opener: char, what: &str) -> Result<T> {
        if !self.raw.starts_with(opener) {
            return Err(self.expected(what));
        }
        serde_json::from_str(self.raw).map_err(|cause| self.blame(error!(Syntax, "{}", without_place(&cause))))
    }

    fn child(self, raw: &'a RawValue) -> Node<'a> {
        Node { raw: raw.get(), ..self }
    }

    pub fn is_null(self) -> bool {
        self.raw == "null"
    }

    pub fn is_text(self) -> bool {
        self.raw.starts_with('"')
    }

    pub fn text(self) -> Result<Cow<'a, str>> {
        if self.is_text() && !self.raw.contains('\\') {
            return Ok(self.raw[1..self.raw.len() - 1].into());
        }
        self.parse::<String>('"', "text in quotes").map(Cow::Owned)
    }

    /// The text of a number, which may stand in quotes.
    pub fn digits(self) -> Result<Cow<'a, str>> {
        if self.is_text() { self.text() } else { Ok(self.raw.into()) }
    }

    pub fn items(self) -> Result<Vec<Node<'a>>> {
        Ok(self.parse::<Vec<&RawValue>>('[', "a list in `[…]`")?.into_iter().map(|raw| self.child(raw)).collect())
    }

    /// The pairs of an object, with any that repeat a key.
    pub fn all_pairs(self) -> Result<Vec<Pair<'a>>> {
        let RawPairs(pairs) = self.parse('{', "`{…}`")?;
        let pair =
            |(key, value)| Ok(Pair { name: self.child(key).text()?, key: self.child(key), value: self.child(value) });
        pairs.into_iter().map(pair).collect()
    }

    /// The pairs of an object in which no key may repeat.
    pub fn pairs(self) -> Result<Vec<Pair<'a>>> {
        let pairs = self.all_pairs()?;
        let mut seen = AHashSet::new();
        let repeats = |&(index, pair): &(usize, &Pair<'_>)| match pairs.len() {
            ..16 => pairs[..index].iter().any(|earlier| earlier.name == pair.name),
            _ => !seen.insert(&*pairs[index].name),
        };
        match pairs.iter().enumerate().find(repeats) {
            Some((_, pair)) => Err(pair.repeated()),
            None => Ok(pairs),
        }
    }

    /// The values of an object that has no other keys than these. A `null` counts as absent.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> Result<[Option<Node<'a>>; N]> {
        let mut values = [None; N];
        for Pair { name, key, value } in self.pairs()? {
            let Some(index) = keys.iter().position(|known| known.eq_ignore_ascii_case(&name)) else {
                let hint = did_you_mean(&name, keys);
                return Err(key.blame(error!(
                    Corrupt,
                    "`{name:.60}` is none of the keys `{}`{hint}",
                    keys.join("`, `")
                )));
            };
            if values[index].replace(value).is_some() {
                return Err(Pair { name, key, value }.repeated());
            }
        }
        Ok(values.map(|value| value.filter(|value| !value.is_null())))
    }

    /// The value of a key of this object that must be there.
    pub fn require(self, key: &str, value: Option<Node<'a>>) -> Result<Node<'a>> {
        value.ok_or_else(|| self.blame(error!(Corrupt, "the key `{key}` is missing")))
    }
}

impl Pair<'_> {
    #[cold]
    pub fn repeated(&self) -> Error {
        self.key.blame(error!(Corrupt, "`{:.80}` is given twice", self.name))
    }
}

/// The pairs of an object that may be absent.
pub(super) fn pairs_of(node: Option<Node<'_>>) -> Result<Vec<Pair<'_>>> {
    node.map_or(Ok(Vec::new()), Node::pairs)
}

/// The items of a list that may be absent.
pub(super) fn items_of(node: Option<Node<'_>>) -> Result<Vec<Node<'_>>> {
    node.map_or(Ok(Vec::new()), Node::items)
}
