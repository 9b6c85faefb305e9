//! The tokens of property text.

use std::borrow::Cow;
use std::ops::Range;

use super::quote::end_of_quoted;
use crate::error::{Error, Result, error};
use crate::property::trail::{MAX_DEPTH, too_deep};
use crate::property::unescape;
use crate::reflect::decimal::is_grouped;

#[derive(Clone)]
pub(super) struct Cursor<'t> {
    text: &'t str,
    offset: usize,
    /// Where the token that was looked at last begins: the place that an error names.
    pub mark: usize,
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str, offset: usize) -> Self {
        Self { text, offset, mark: offset }
    }

    fn rest(&self) -> &'t str {
        &self.text[self.offset..]
    }

    /// The mark as a person finds it.
    pub fn place(&self) -> String {
        let before = &self.text[..self.mark];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        match before.matches('\n').count() {
            0 => format!("column {column}"),
            breaks => format!("line {}, column {column}", breaks + 1),
        }
    }

    /// Moves to the next token and returns its first byte.
    pub fn peek(&mut self) -> Option<u8> {
        self.offset = self.text.len() - self.rest().trim_start().len();
        self.mark = self.offset;
        self.rest().bytes().next()
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.offset += usize::from(found);
        found
    }

    pub fn expect(&mut self, byte: u8, what: &str) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(what)) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        match &self.text[self.mark..] {
            "" => error!(Syntax, "expected {what}, found the end of the text"),
            found => error!(Syntax, "expected {what}, found `{found:.20}`"),
        }
    }

    /// Whether the value that would come next is left out.
    pub fn is_blank(&mut self) -> bool {
        matches!(self.peek(), None | Some(b',' | b')'))
    }

    /// The number that comes next and the one after it, if they look like one number, as `1,000` does.
    pub fn split_thousands(&self) -> Option<&'t str> {
        let mut numbers = self.rest().splitn(3, [',', ')']);
        let both = self.rest().get(..numbers.next()?.len() + 1 + numbers.next()?.trim_end().len())?;
        // Nobody starts a number of its own with a zero.
        (both.contains(",0") && is_grouped(both)).then_some(both)
    }

    /// Everything that is left, with its white space.
    pub fn take_rest(&mut self) -> &'t str {
        self.mark = std::mem::replace(&mut self.offset, self.text.len());
        &self.text[self.mark..]
    }

    pub fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'t str {
        self.peek();
        self.offset = self.text.len() - self.rest().trim_start_matches(belongs).len();
        &self.text[self.mark..self.offset]
    }

    /// A quoted string, or else the characters that belong to a bare name.
    pub fn name(&mut self, belongs: impl Fn(char) -> bool) -> Result<Cow<'t, str>> {
        if self.peek() == Some(b'"') { self.quoted() } else { Ok(self.take_while(belongs).into()) }
    }

    /// Takes `word` and a `(`, if they come next.
    pub fn eat_call(&mut self, word: &str) -> bool {
        let mut ahead = self.clone();
        let found = ahead.take_while(is_word_char).eq_ignore_ascii_case(word) && ahead.eat(b'(');
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes a bare `None` or a blank, if that is the whole of the next value.
    pub fn eat_none(&mut self, is_alone: bool) -> bool {
        let mut ahead = self.clone();
        let word = ahead.take_while(is_word_char);
        let ends = if is_alone { ahead.peek().is_none() } else { ahead.is_blank() };
        let found = ends && (word.is_empty() || word.eq_ignore_ascii_case("None"));
        if found {
            *self = ahead;
        }
        found
    }

    fn quoted(&mut self) -> Result<Cow<'t, str>> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a quoted string"));
        }
        self.skip_quoted()?;
        Ok(unescape(&self.text[self.mark + 1..self.offset - 1]))
    }

    fn skip_quoted(&mut self) -> Result<()> {
        let Some(end) = end_of_quoted(self.text, self.offset) else {
            self.mark = self.offset;
            return Err(error!(Syntax, "this quote is never closed"));
        };
        self.offset = end;
        Ok(())
    }

    /// The source string of `NSLOCTEXT("space", "key", "source")` or its like, if one comes next.
    pub fn localised(&mut self) -> Result<Option<Cow<'t, str>>> {
        const FORMS: [(&str, usize); 3] = [("NSLOCTEXT", 2), ("LOCTEXT", 1), ("INVTEXT", 0)];
        let Some((_, leading)) = FORMS.into_iter().find(|(name, _)| self.eat_call(name)) else { return Ok(None) };
        for _ in 0..leading {
            self.quoted()?;
            self.expect(b',', "`,`")?;
        }
        let source = self.quoted()?;
        self.expect(b')', "`)`").map(|()| Some(source))
    }

    /// A leaf: quoted, localised, or bare up to the next `,` or `)`.
    pub fn leaf(&mut self) -> Result<Cow<'t, str>> {
        match self.peek() {
            Some(b'"') => return self.quoted(),
            Some(b'(') => return Err(self.expected("a single value")),
            _ => {}
        }
        let start = self.mark;
        let text = match self.localised()? {
            Some(source) => source,
            // An `=` in bare text is most likely a member whose comma is missing.
            None => self.skip_until(0, |byte| matches!(byte, b',' | b')' | b'='))?.trim_end().into(),
        };
        self.mark = start;
        Ok(text)
    }

    /// Passes over a value of any type, which starts inside `depth` levels.
    pub fn skip_value(&mut self, depth: usize) -> Result<()> {
        self.skip_until(depth, |byte| matches!(byte, b',' | b')')).map(drop)
    }

    /// Takes text up to the first ASCII byte that `ends` it outside quotes and parentheses.
    fn skip_until(&mut self, depth: usize, ends: impl Fn(u8) -> bool) -> Result<&'t str> {
        let start = self.offset;
        let mut open = 0;
        while let Some(&byte) = self.text.as_bytes().get(self.offset) {
            match byte {
                _ if open == 0 && ends(byte) => break,
                b'"' => {
                    self.skip_quoted()?;
                    continue;
                }
                b'(' if depth + open >= MAX_DEPTH => {
                    self.mark = self.offset;
                    return Err(too_deep());
                }
                b'(' => open += 1,
                b')' => open = open.saturating_sub(1),
                _ => {}
            }
            self.offset += 1;
        }
        if open > 0 {
            self.mark = self.offset;
            return Err(self.expected("`)`"));
        }
        Ok(&self.text[start..self.offset])
    }
}

/// The next word of a command: it ends at white space that is outside quotes and parentheses.
pub(crate) fn next_word(text: &str, offset: usize) -> Result<Range<usize>> {
    let mut cursor = Cursor::new(text, offset);
    cursor.peek();
    let start = cursor.offset;
    cursor.skip_until(0, |byte| byte.is_ascii_whitespace()).map_err(|cause| cause.context(cursor.place()))?;
    Ok(start..cursor.offset)
}
