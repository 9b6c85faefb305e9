//! Finding where a value ends: at a comment, at the end of its line, or lines later.

use super::syntax::{Quotes, ends_plainly, is_blank, is_comment, section_name, trim, trim_end};

const MAX_SEARCHES: u32 = 16;

/// The physical lines of a text, without their ends, which are LF, CRLF or CR.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    rest: &'a str,
    /// Of the line last returned, counted from 1.
    pub number: u32,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, number: 0 }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        if self.rest.is_empty() {
            return None;
        }
        let (line, end) = self.rest.split_at(line_length(self.rest));
        self.rest = &end[line_end_length(end)..];
        self.number += 1;
        Some(line)
    }
}

#[inline]
pub(super) fn line_length(text: &str) -> usize {
    position_of(text, |byte| (byte == b'\n') | (byte == b'\r')).unwrap_or(text.len())
}

/// The length of the line end with which `text` begins, if it is not empty.
pub(super) fn line_end_length(text: &str) -> usize {
    if text.starts_with("\r\n") { 2 } else { text.len().min(1) }
}

/// Like `position`, but without a branch for each byte, so that the compiler can test a block at a time.
#[inline]
fn position_of(text: &str, wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let (blocks, _) = text.as_bytes().as_chunks::<16>();
    let passed =
        16 * blocks.iter().take_while(|block| !block.iter().fold(false, |any, &byte| any | wanted(byte))).count();
    text.as_bytes()[passed..].iter().position(|&byte| wanted(byte)).map(|at| passed + at)
}

/// What a value needs a warning for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doubt {
    /// A `//` after a colon began a comment.
    CutAddress,
    UnclosedBrace,
}

/// Splits values into the pieces that make them up: one a line, and more where braces are taken out.
pub(super) struct ValueScanner<'a> {
    /// Of the last value. None is empty, unless it is the only one.
    pub pieces: Vec<&'a str>,
    /// From the start of the last value to its end, braces included.
    pub first_and_last: (&'a str, &'a str),
    pub doubt: Option<Doubt>,
    /// Each unclosed brace costs a search to the end of its section, so only a few are allowed that.
    searches_left: u32,
}

#[derive(Default)]
struct Nesting {
    quotes: Quotes,
    parentheses: usize,
    braces: usize,
    /// Whether an earlier line or semicolon has settled that the value is free text.
    is_free_text: bool,
    is_continuation: bool,
    cut_address: bool,
}

impl<'a> ValueScanner<'a> {
    pub(super) fn new() -> Self {
        Self { pieces: Vec::new(), first_and_last: ("", ""), doubt: None, searches_left: MAX_SEARCHES }
    }

    pub(super) fn has_met_open_brace(&self) -> bool {
        self.searches_left < MAX_SEARCHES
    }

    /// Reads the value that begins in `after_equals`, taking further lines from `lines` if it goes on.
    #[inline]
    pub(super) fn scan(&mut self, after_equals: &'a str, lines: &mut Lines<'a>) {
        self.pieces.clear();
        self.doubt = None;
        let value = trim(after_equals);
        let is_special = |byte| (byte == b';') | (byte == b'#') | (byte == b'\\') | (byte == b'{');
        if position_of(value, is_special).is_none() && !value.contains("//") {
            let value = if value.is_empty() { &after_equals[after_equals.len()..] } else { value };
            self.pieces.push(value);
            self.first_and_last = (value, value);
            return;
        }

        let before = lines.clone();
        if !self.scan_lines(after_equals, lines, self.searches_left > 0) {
            self.searches_left = self.searches_left.saturating_sub(1);
            *lines = before;
            self.scan_lines(after_equals, lines, false);
            self.doubt = Some(Doubt::UnclosedBrace);
        }
    }

    /// Returns false if a brace stays open.
    fn scan_lines(&mut self, first: &'a str, lines: &mut Lines<'a>, braces_join: bool) -> bool {
        self.pieces.clear();
        let mut nesting = Nesting::default();
        let mut line = first;
        let mut spans_by_braces = false;
        loop {
            let (mut piece, marked) = nesting.scan_line(line);
            let in_braces = braces_join && nesting.braces > 0;
            let mut ahead = lines.clone();
            let next = if marked || in_braces { next_part(&mut ahead, &nesting, in_braces) } else { None };

            // `Folder=C:\Games\` means no continuation.
            let as_path = Some(trim(line)).filter(|_| marked && !nesting.is_nested() && is_folder_path(piece, line));
            let next = next.filter(|next| as_path.is_none() || !piece.contains('\\') || !next.contains('='));
            if let (Some(path), None) = (as_path, next) {
                piece = path;
            }
            if !piece.is_empty() || self.pieces.is_empty() {
                self.pieces.push(piece);
            }
            let Some(next) = next else { break };
            spans_by_braces |= in_braces;
            (nesting.is_continuation, nesting.is_free_text) = (true, false);
            (line, *lines) = (next, ahead);
        }

        self.first_and_last = (self.pieces[0], self.pieces[self.pieces.len() - 1]);
        self.doubt = nesting.cut_address.then_some(Doubt::CutAddress);
        if spans_by_braces && nesting.braces == 0 {
            self.drop_braces();
        }
        if self.pieces.len() > 1 {
            self.pieces.retain(|piece| !piece.is_empty());
        }
        nesting.braces == 0
    }

    /// Takes out the outermost braces, which only held the lines together.
    fn drop_braces(&mut self) {
        let (mut quotes, mut depth) = (Quotes::default(), 0_usize);
        for piece in std::mem::take(&mut self.pieces) {
            let mut start = 0;
            for (at, byte) in piece.bytes().enumerate().filter(|&(_, byte)| quotes.is_outside(byte)) {
                let was = depth;
                match byte {
                    b'{' => depth += 1,
                    b'}' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                if was + depth == 1 {
                    self.pieces.push(trim(&piece[start..at]));
                    start = at + 1;
                }
            }
            self.pieces.push(trim(&piece[start..]));
        }
    }
}

/// The line on which a value goes on. Comment lines are passed over, and a header always ends the value.
fn next_part<'a>(lines: &mut Lines<'a>, nesting: &Nesting, in_braces: bool) -> Option<&'a str> {
    loop {
        let line = trim(lines.next()?);
        let commented_out = nesting.quotes == Quotes::Outside && is_comment(line);
        if section_name(line).is_some() {
            return None;
        } else if !line.is_empty() && !commented_out {
            return Some(line);
        } else if !in_braces && !(commented_out && (nesting.parentheses > 0 || line.ends_with('\\'))) {
            return None;
        }
    }
}

/// Whether the backslash that ends `line` clings to a bare word, with no comment between.
fn is_folder_path(piece: &str, line: &str) -> bool {
    let marker = trim(line).strip_prefix(piece).filter(|marker| marker.bytes().all(|byte| byte == b'\\'));
    marker.is_some() && !piece.is_empty() && !piece.starts_with(['"', '(']) && !piece.ends_with(',')
}

/// Splits off a final `\`, or UE3's `\\`.
fn split_marker(text: &str) -> (&str, bool) {
    let text = trim_end(text);
    match text.strip_suffix('\\') {
        Some(rest) => (rest.strip_suffix('\\').unwrap_or(rest), true),
        None => (text, false),
    }
}

impl Nesting {
    fn is_nested(&self) -> bool {
        self.parentheses + self.braces > 0 || self.quotes != Quotes::Outside
    }

    /// The part of `line` that belongs to the value, and whether a backslash says that it goes on.
    fn scan_line<'a>(&mut self, line: &'a str) -> (&'a str, bool) {
        let (body, marked) = split_marker(line);
        for (at, byte) in body.bytes().enumerate() {
            if !self.quotes.is_outside(byte) {
                continue;
            }
            match byte {
                b'(' => self.parentheses += 1,
                b')' => self.parentheses = self.parentheses.saturating_sub(1),
                b'{' => self.braces += 1,
                b'}' => self.braces = self.braces.saturating_sub(1),
                b'/' | b';' | b'#' if self.begins_comment(&body[..at], &body[at..], marked) => {
                    self.cut_address |= byte == b'/' && body[..at].ends_with(':');
                    let (before, marked_before) = split_marker(&body[..at]);
                    return match self.is_nested() {
                        true => (trim_in_place(before), marked || marked_before),
                        false => (trim_in_place(&body[..at]), false),
                    };
                }
                _ => {}
            }
        }
        if self.quotes == Quotes::Escaped {
            self.quotes = Quotes::Inside;
        }
        (trim_in_place(body), marked)
    }

    fn begins_comment(&mut self, before: &str, rest: &str, marked: bool) -> bool {
        if rest.starts_with('/') {
            return rest.starts_with("//");
        }
        // Unreal has no `#` comments, but people bring them from other ini files.
        if let Some(after) = rest.strip_prefix('#') {
            let stands_alone = before.ends_with(is_blank) && after.starts_with(is_blank) && !self.is_nested();
            return stands_alone && !std::mem::replace(&mut self.is_free_text, true) && ends_plainly(trim(before));
        }
        if self.is_nested() {
            return marked || self.is_continuation || trim_end(before).ends_with(['\\', '{']);
        }
        if std::mem::replace(&mut self.is_free_text, true) {
            return false;
        }
        let (value, set_apart) = (trim(before), before.ends_with(is_blank));
        match value.as_bytes() {
            [] => set_apart && rest.len() > 1,
            [.., b')' | b'}' | b'"'] if self.is_continuation => true,
            [b'"', .., b'"'] => true,
            _ => set_apart && ends_plainly(value),
        }
    }
}

/// Like `trim`, but an empty result lies at the end of `text`, where a new value would go.
fn trim_in_place(text: &str) -> &str {
    trim_end(text.trim_start_matches(is_blank))
}
