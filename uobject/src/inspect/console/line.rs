//! Taking a typed line apart.

use super::commands::{self, Command};
use super::lookup::find_object;
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};
use crate::property::next_word;

pub(super) const MAX_LINE: usize = 64 << 10;

/// A line whose command is known, and how much of it has been read.
pub(super) struct Line<'a> {
    command: &'static Command,
    text: &'a str,
    offset: usize,
}

impl<'a> Line<'a> {
    /// `None` for a blank line.
    pub fn start(text: &'a str) -> Result<Option<(&'static Command, Line<'a>)>> {
        if text.len() > MAX_LINE {
            return Err(error!(Limit, "the line is longer than the limit of {} KiB", MAX_LINE >> 10));
        }
        let text = text.trim_end();
        let from_name = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
        let Some(name) = from_name.split_whitespace().next() else { return Ok(None) };
        if from_name.contains(['\n', '\r']) {
            return Err(error!(Syntax, "this is more than one line; run each by itself"));
        }
        let command = commands::find(name)?;
        Ok(Some((command, Line { command, text, offset: text.len() - from_name.len() + name.len() })))
    }

    pub fn text(&self) -> &'a str {
        self.text.trim_start()
    }

    fn unread(&self) -> &'a str {
        self.text[self.offset..].trim_start()
    }

    pub fn is_done(&self) -> bool {
        self.unread().is_empty()
    }

    fn misuse(&self, problem: std::fmt::Arguments<'_>) -> Error {
        error!(Syntax, "{problem}; write `{}`", self.command.usage())
    }

    /// Spaces inside quotes or brackets do not end a word.
    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        if self.is_done() {
            return Err(self.misuse(format_args!("the {what} is missing")));
        }
        let word = next_word(self.text, self.offset)?;
        self.offset = word.end;
        Ok(&self.text[word])
    }

    pub fn optional_word(&mut self) -> Result<Option<&'a str>> {
        (!self.is_done()).then(|| self.word("word")).transpose()
    }

    pub fn object(&mut self) -> Result<Obj<Object>> {
        let word = self.word("object")?;
        find_object(word).map_err(|cause| match word.rsplit_once('.') {
            Some((object, member)) if self.command.takes_member() && find_object(object).is_ok() => {
                self.misuse(format_args!("put a space between `{object}` and `{member:.60}`"))
            }
            _ => cause,
        })
    }

    /// All that is left, which must be something.
    pub fn rest(&mut self, what: &str) -> Result<&'a str> {
        let rest = self.unread();
        self.offset = self.text.len();
        if rest.is_empty() { Err(self.misuse(format_args!("the {what} is missing"))) } else { Ok(rest) }
    }

    /// The rest as a file's name. Backslashes are its own, even inside quotes.
    pub fn file(&mut self) -> Result<&'a str> {
        let rest = self.rest("file")?;
        Ok(rest.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(rest))
    }

    /// The rest, after as many spaces as keep the columns in an error true.
    pub fn rest_in_place(&mut self, what: &str) -> Result<String> {
        let rest = self.rest(what)?;
        Ok(" ".repeat(self.text.chars().count() - rest.chars().count()) + rest)
    }

    pub fn end(&self) -> Result<()> {
        match self.unread() {
            "" => Ok(()),
            extra => Err(self.misuse(format_args!("`{extra:.60}` is too much"))),
        }
    }
}
