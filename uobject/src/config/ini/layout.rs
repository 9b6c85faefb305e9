//! How one entry stands in its file, and what it looks like with another value.

use std::borrow::Cow;

use super::edit::NewLine;
use super::quotes::quote;
use super::syntax::{self, before_semicolon, ends_plainly, fold_index, is_blank, is_comment, trim, unquoted_bytes};
use super::value::{Lines, ValueScanner, line_end_length, line_length};
use super::{Entry, Ini, Operator, Span};
use crate::config::align::hunks;

/// The lines of an entry, from the start of the first to the end of the last.
pub(super) struct Layout<'a> {
    entry: Entry<'a>,
    /// Whether the reader takes any unquoted `;` for the start of a comment.
    is_typed: bool,
    pub line_start: usize,
    pub end: usize,
    /// The value as it is written, without what is taken for a comment.
    written: &'a str,
    /// What follows the value on its last line, with the blanks before it.
    comment: &'a str,
}

impl Entry<'_> {
    /// Whether a comment stands after the value or inside it.
    pub(in crate::config) fn has_comment(self, is_typed: bool) -> bool {
        !Layout::of(self, is_typed).only_comments("").is_empty()
    }
}

impl<'a> Layout<'a> {
    pub(super) fn of(entry: Entry<'a>, is_typed: bool) -> Self {
        let (text, record) = (entry.file.text.as_str(), entry.record());
        let mut written = &text[record.written.range()];
        if !record.quoted && line_length(written) == written.len() && (is_typed || has_touching_comment(written)) {
            written = before_semicolon(written);
        }
        let value_end = record.written.start as usize + written.len();
        let tail = &text[value_end..][..line_length(&text[value_end..])];
        let from_mark = tail.trim_start_matches(|c| is_blank(c) || c == '\\');
        let comment = match tail[..tail.len() - from_mark.len()].rsplit_once('\\') {
            _ if from_mark.is_empty() => "",
            Some((_, blanks)) => &tail[tail.len() - from_mark.len() - blanks.len()..],
            None => tail,
        };
        let line_start = text[..record.start as usize].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        Self { entry, is_typed, line_start, end: value_end + tail.len(), written, comment }
    }

    pub(super) fn new_line(file: &Ini, key: &str, line: &NewLine) -> String {
        head(key, line) + &render(file, &line.value, false)
    }

    fn indent(&self) -> &'a str {
        &self.entry.file.text[self.line_start..self.entry.record().start as usize]
    }

    /// Its lines with the operator, index and value of `line`. Nothing if they are those already.
    pub(super) fn rewritten(&self, line: &NewLine, line_end: &str) -> Option<String> {
        let (entry, record) = (self.entry, self.entry.record());
        let old_head = &entry.file.text[record.start as usize..record.written.start as usize];
        let does_the_same =
            entry.operator() == line.operator && entry.index().map(fold_index) == line.index.as_deref().map(fold_index);
        let old_value = if self.is_typed && !record.quoted { before_semicolon(entry.value()) } else { entry.value() };
        if does_the_same && (line.operator == Operator::Clear || old_value == line.value) {
            return None;
        }

        let head = if does_the_same && old_head.contains('=') { old_head.to_owned() } else { head(entry.key(), line) };
        let gap = if self.comment.starts_with(|c| !is_blank(c)) { " " } else { "" };
        let (value, homeless) = self.in_old_shape(&line.value).unwrap_or_else(|| {
            let must_quote = self.would_absorb_comment(&line.value) || (record.quoted && !self.is_typed);
            (render(entry.file, &line.value, must_quote).into_owned(), self.inner_comments())
        });
        let above = homeless.into_iter().flat_map(|comment| [self.indent(), comment, line_end]);
        Some(above.chain([self.indent(), &head, &value, gap, self.comment]).collect())
    }

    fn would_absorb_comment(&self, value: &str) -> bool {
        match trim(self.comment).bytes().next() {
            None => false,
            Some(_) if has_open_parenthesis(value) => true,
            Some(b';') if self.is_typed => false,
            Some(b';' | b'#') => !ends_plainly(value),
            Some(_) => false,
        }
    }

    /// A value in parentheses, broken where the old one was and as bare as that, with the comments that have no place.
    fn in_old_shape(&self, value: &str) -> Option<(String, Vec<&'a str>)> {
        let is_fit = value.starts_with('(') && value.ends_with(')') && !value.contains(syntax::must_be_escaped);
        let pieces = self.pieces();
        let is_plain_line = pieces.len() == 1 && !self.is_typed;
        if !is_fit || is_plain_line || self.entry.is_quoted() || !self.entry.file.encoding.can_hold(value) {
            return None;
        }
        let gaps = self.gaps(&pieces);
        // Each blank that joined two pieces is a token of its own, with the gap that it stands for.
        let mut old = Vec::new();
        for (position, piece) in pieces.iter().enumerate() {
            old.extend((position > 0).then(|| (" ", Some(gaps[position]))));
            old.extend(tokens(piece).map(|token| (token, None)));
        }
        let new: Vec<_> = tokens(value).collect();

        let (mut text, mut homeless, mut copied) = (gaps[0].to_owned(), Vec::new(), 0);
        let copy = |text: &mut String, kept: &[(&str, Option<&str>)]| {
            text.extend(kept.iter().map(|&(token, gap)| gap.unwrap_or(token)));
        };
        for hunk in hunks(old.iter().map(|&(token, _)| token), new.iter().copied()) {
            let [before, after] = [hunk.before, hunk.after].map(|range| range.start as usize..range.end as usize);
            copy(&mut text, &old[copied..before.start]);
            copied = before.end;
            homeless.extend(old[before].iter().filter_map(|&(_, gap)| gap).flat_map(comments_in));
            text.extend(new[after].iter().copied());
        }
        copy(&mut text, &old[copied..]);
        text += gaps[pieces.len()];
        (scan(&format!("{text} {}", trim(self.comment))).join(" ") == value).then_some((text, homeless))
    }

    /// The parts of `written` that make up the value.
    fn pieces(&self) -> Vec<&'a str> {
        let start = self.entry.record().written.start as usize;
        let is_one_line = line_length(self.written) == self.written.len();
        let pieces = if is_one_line { Vec::new() } else { scan(&self.entry.file.text[start..self.end]) };
        if pieces.is_empty() { vec![self.written] } else { pieces }
    }

    /// What stands before, between and after the pieces.
    fn gaps(&self, pieces: &[&'a str]) -> Vec<&'a str> {
        let mut start = 0;
        let spans = pieces.iter().map(|piece| Span::of(piece, self.written).range());
        let gap =
            |piece: std::ops::Range<usize>| self.written.get(std::mem::replace(&mut start, piece.end)..piece.start);
        spans.chain(Some(self.written.len()..self.written.len())).map(gap).map(Option::unwrap_or_default).collect()
    }

    fn inner_comments(&self) -> Vec<&'a str> {
        self.gaps(&self.pieces()).into_iter().flat_map(comments_in).collect()
    }

    /// The lines that remain of it once the value is gone.
    pub(super) fn only_comments(&self, line_end: &str) -> String {
        let comments =
            self.inner_comments().into_iter().chain(Some(trim(self.comment)).filter(|last| !last.is_empty()));
        comments.map(|comment| [self.indent(), comment].concat()).collect::<Vec<_>>().join(line_end)
    }

    pub(super) fn as_comment(&self, line_end: &str) -> String {
        let lines = Lines::new(&self.entry.file.text[self.line_start..self.end]);
        lines.map(|line| format!("; {line}")).collect::<Vec<_>>().join(line_end)
    }
}

/// Whether a value such as `35;Hard` or `Fast; for now` may well end in a comment, though as text it does not.
fn has_touching_comment(written: &str) -> bool {
    let value = before_semicolon(written);
    let Some(note) = written[value.len()..].strip_prefix(';') else { return false };
    let is_word = !value.is_empty() && !value.contains(|c| is_blank(c) || c == '=');
    match ends_plainly(value) {
        true => trim(note).starts_with(char::is_alphabetic),
        false => is_word && note.starts_with(is_blank) && !note.contains([';', '=']),
    }
}

/// The pieces of the value with which `text` begins.
fn scan(text: &str) -> Vec<&str> {
    let (first, rest) = text.split_at(line_length(text));
    let mut scanner = ValueScanner::new();
    scanner.scan(first, &mut Lines::new(&rest[line_end_length(rest)..]));
    scanner.pieces
}

fn comments_in(gap: &str) -> impl Iterator<Item = &str> {
    let is_mark = |c| is_blank(c) || c == '\\';
    let lines = Lines::new(gap).map(move |line| line.trim_start_matches(|c| is_mark(c) || c == '{' || c == '}'));
    lines.filter(|line| is_comment(line)).map(move |line| line.trim_end_matches(is_mark))
}

/// Each `(`, `)`, `,` and space, and the runs between them.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    const MARKS: [char; 4] = ['(', ')', ',', ' '];
    let split = |run| <[_; 2]>::from(str::split_at(run, str::trim_end_matches(run, MARKS).len()));
    text.split_inclusive(MARKS).flat_map(split).filter(|token| !token.is_empty())
}

/// After one, a comment is read by the rules for values on several lines.
fn has_open_parenthesis(value: &str) -> bool {
    let depth = unquoted_bytes(value).fold(0_usize, |depth, (_, byte)| match byte {
        b'(' => depth + 1,
        b')' => depth.saturating_sub(1),
        _ => depth,
    });
    depth > 0
}

/// What comes before the value.
fn head(key: &str, line: &NewLine) -> String {
    let prefix = line.operator.prefix();
    match &line.index {
        Some(index) => format!("{prefix}{key}[{index}]="),
        None => format!("{prefix}{key}="),
    }
}

fn render<'v>(file: &Ini, value: &'v str, must_quote: bool) -> Cow<'v, str> {
    let encoding = file.encoding;
    if !must_quote && syntax::can_stand_bare(value) && encoding.can_hold(value) {
        return value.into();
    }
    let quoted = quote(value, |c| encoding.can_hold(c.encode_utf8(&mut [0; 4])));
    if encoding.can_hold(&quoted) { quoted } else { quote(value, |c| c.is_ascii()) }.into()
}
