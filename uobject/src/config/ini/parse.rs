//! Reading the lines of a file into records.

use std::borrow::Cow;
use std::sync::Arc;

use super::index::Index;
use super::quotes::{MAY_BE_A_PATH, Quoted};
use super::syntax::{is_blank, is_comment, section_name, split_index, trim};
use super::value::{Lines, ValueScanner};
use super::{Ini, Operator, Record, Span};
use crate::config::report::Report;
use crate::error::{Location, error};
use crate::file::Encoding;

pub(super) fn parse(label: Arc<str>, text: String, encoding: Encoding) -> Ini {
    let mut parser = Parser {
        label: &label,
        text: &text,
        lines: Lines::new(&text),
        scanner: ValueScanner::new(),
        section: None,
        rewritten: String::new(),
        records: Vec::new(),
        index: Index::default(),
        report: Report::default(),
    };
    while let Some(line) = parser.lines.next() {
        parser.read_line(line);
    }
    let Parser { rewritten, records, index, report, scanner, .. } = parser;
    let (warnings, has_open_value) = (report.finish(), scanner.has_met_open_value());
    Ini { label, encoding, text, rewritten, records, index, warnings, has_open_value, numbered: true }
}

struct Parser<'a> {
    label: &'a Arc<str>,
    text: &'a str,
    lines: Lines<'a>,
    scanner: ValueScanner<'a>,
    section: Option<u32>,
    rewritten: String,
    records: Vec<Record>,
    index: Index,
    report: Report,
}

impl<'a> Parser<'a> {
    fn read_line(&mut self, line: &'a str) {
        let line = line.trim_start_matches(is_blank);
        let number = self.lines.number;
        if line.is_empty() || is_comment(line) {
            return;
        }
        let outcome = if line.starts_with('[') { self.read_header(trim(line)) } else { self.read_entry(line) };
        if let Err(problem) = outcome {
            self.warn(number, line, problem);
        }
    }

    fn read_header(&mut self, line: &'a str) -> Result<(), &'static str> {
        let name = section_name(line)
            .ok_or("expected `[Section]`; this line is skipped, so the keys below stay in the section above")?;
        self.section = Some(self.index.add_section(self.text, name, self.lines.number));
        Ok(())
    }

    fn read_entry(&mut self, line: &'a str) -> Result<(), &'static str> {
        const NO_ENTRY: &str = "expected `Key=Value`, `[Section]` or a comment; this line is skipped";
        let number = self.lines.number;
        let (operator, rest) = Operator::split_off(line);
        let key_end = rest.bytes().position(|byte| matches!(byte, b'=' | b';')).unwrap_or(rest.len());
        let (key, after_key) = rest.split_at(key_end);
        let (key, after_equals) = match (key.contains('/').then(|| key.split_once("//")).flatten(), after_key) {
            (None, after_key) if after_key.starts_with('=') => (trim(key), &after_key[1..]),
            // These two ignore their value, so they can do without one.
            (comment, _) if operator.clears() => {
                let key = trim(comment.map_or(key, |(before, _)| before));
                (key, &key[key.len()..])
            }
            _ => return Err(NO_ENTRY),
        };
        if key.is_empty() {
            return Err(NO_ENTRY);
        }

        self.scanner.scan(after_equals, &mut self.lines);
        if key.contains('(') && key.matches('(').count() > key.matches(')').count() {
            return Err("expected `Key=` before the `(`, or a `\\` at the end of the line above; this line is skipped");
        }
        let section = self.section.ok_or("no `[Section]` comes before this key; it is skipped")?;
        let (value, quoted) = self.cook_value(number, line)?;
        if let Some(doubt) = self.scanner.doubt {
            self.warn(number, line, doubt.advice());
        }

        let span = |part| Span::of(part, self.text);
        let (key, index) = split_index(key);
        let (first, last) = self.scanner.first_and_last;
        self.records.push(Record {
            section,
            line: number,
            start: span(line).start,
            operator,
            key: span(key),
            index: index.map(span).unwrap_or_default(),
            written: Span { start: span(first).start, end: span(last).end },
            value,
            quoted,
        });
        self.index.add_record(self.text, &self.records);
        Ok(())
    }

    /// Joins and unquotes the scanner's pieces. Most values stay a span of the text.
    fn cook_value(&mut self, number: u32, line: &str) -> Result<(Span, bool), &'static str> {
        let joined;
        let (whole, is_in_text) = match self.scanner.pieces[..] {
            [only] => (only, true),
            ref pieces => {
                joined = pieces.join(" ");
                (joined.as_str(), false)
            }
        };
        let (value, quoted) = match Quoted::at_start_of(whole) {
            Some(quoted) if quoted.rest.is_empty() => {
                if quoted.may_be_a_path() {
                    self.warn(number, line, MAY_BE_A_PATH);
                }
                (quoted.text(), true)
            }
            Some(_) => {
                self.warn(number, line, "text follows the closing quote; the value is read with its quotes");
                (whole.into(), false)
            }
            None if whole.starts_with('"') => {
                return Err(r#"the quote is never closed (a backslash before it must be `\\`); this line is skipped"#);
            }
            None => (whole.into(), false),
        };

        let start = self.text.len() + self.rewritten.len();
        match value {
            _ if value.is_empty() => return Ok((Span::default(), quoted)),
            Cow::Borrowed(value) if is_in_text => return Ok((Span::of(value, self.text), quoted)),
            value => self.rewritten.push_str(&value),
        }
        Ok((Span { start: start as u32, end: (self.text.len() + self.rewritten.len()) as u32 }, quoted))
    }

    #[cold]
    fn warn(&mut self, number: u32, line: &str, problem: &str) {
        let place = || Location::new(self.label.clone(), Some(number), None);
        self.report.add_with(|| error!(Syntax, "`{:.60}`: {problem}", trim(line)).at(place()).into());
    }
}
