//! Finding where a value ends: at a comment, at the end of its line, or lines later.

use super::quotes::Quoted;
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
    /// As in `a//b`.
    SlashesInAWord,
    /// As in `copy //server/share`.
    ShareAfterText,
    /// As in `Fast # for now`.
    HashAfterText,
    /// A backslash took in a line that looks like an entry of its own.
    JoinedEntry,
    UnclosedBrace,
}

impl Doubt {
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::SlashesInAWord => "`//` is read as text; quote the value, or put a blank before a comment",
            Self::ShareAfterText => "`//` after a blank begins a comment; put the value in quotes if it is part of it",
            Self::HashAfterText => "`#` is read as text; quote the value, or begin a comment with `;`",
            Self::JoinedEntry => "the final `\\` joins the next line to this value; indent that line, or drop the `\\`",
            Self::UnclosedBrace => "a `{` is never closed; it is read as text",
        }
    }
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
    /// Whether a `\` has said that a value goes on, and nothing came.
    has_met_loose_end: bool,
}

#[derive(Default)]
struct Nesting {
    quotes: Quotes,
    parentheses: usize,
    braces: usize,
    /// Whether an earlier `;` or `#` of the line has settled that the value is free text.
    is_free_text: bool,
    /// Whether the value has had a slash or a backslash, as an address or a path does.
    has_slash: bool,
    is_continuation: bool,
    doubt: Option<Doubt>,
}

impl<'a> ValueScanner<'a> {
    pub(super) fn new() -> Self {
        Self {
            pieces: Vec::new(),
            first_and_last: ("", ""),
            doubt: None,
            searches_left: MAX_SEARCHES,
            has_met_loose_end: false,
        }
    }

    pub(super) fn has_met_open_value(&self) -> bool {
        self.searches_left < MAX_SEARCHES || self.has_met_loose_end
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

        // Its last backslash must not be taken to escape the quote.
        let is_a_comment = |rest: &str| rest.strip_prefix('#').map_or(is_comment(rest), |it| it.starts_with(is_blank));
        let ends_there = |path: &Quoted<'_>| path.is_path && (path.rest.is_empty() || is_a_comment(trim(path.rest)));
        if let Some(path) = Quoted::at_start_of(value).filter(ends_there) {
            let value = &value[..value.len() - path.rest.len()];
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
            let is_own_line = |next: &str| looks_like_an_entry(next) || piece.contains('\\') && next.contains('=');
            let next = next.filter(|next| as_path.is_none() || !is_own_line(trim(next)));
            if let (Some(path), None) = (as_path, next) {
                piece = path;
            }
            if !piece.is_empty() || self.pieces.is_empty() {
                self.pieces.push(piece);
            }
            let Some(next) = next else {
                self.has_met_loose_end |= marked && nesting.is_nested() || nesting.is_continuation && piece.is_empty();
                break;
            };
            if !nesting.is_nested() && !piece.ends_with(',') && looks_like_an_entry(next) {
                nesting.doubt = Some(Doubt::JoinedEntry);
            }
            spans_by_braces |= in_braces;
            (nesting.is_continuation, nesting.is_free_text) = (true, false);
            (line, *lines) = (trim(next), ahead);
        }

        self.first_and_last = (self.pieces[0], self.pieces[self.pieces.len() - 1]);
        self.doubt = nesting.doubt;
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
        let indented = lines.next()?;
        let line = trim(indented);
        let commented_out = nesting.quotes == Quotes::Outside && is_comment(line);
        if section_name(line).is_some() {
            return None;
        } else if !line.is_empty() && !commented_out {
            return Some(indented);
        } else if !in_braces && !(commented_out && (nesting.parentheses > 0 || line.ends_with('\\'))) {
            return None;
        }
    }
}

/// Whether the backslash that ends `line` clings to a bare word, with no comment between.
fn is_folder_path(piece: &str, line: &str) -> bool {
    let marker = trim(line).strip_prefix(piece).filter(|marker| marker.bytes().all(|byte| byte == b'\\'));
    marker.is_some_and(|marker| !piece.is_empty() || marker.len() == 1)
        && !piece.starts_with(['"', '('])
        && !piece.ends_with(',')
}

/// Whether a line begins with a key, and with no blank.
fn looks_like_an_entry(line: &str) -> bool {
    let key = line.split_once('=').map(|(key, _)| key).or(Some(line).filter(|line| line.starts_with(['!', '^'])));
    key.is_some_and(|key| !key.is_empty() && !key.starts_with(is_blank) && !key.contains(['"', '(', ')', ',', '{']))
}

/// Whether `//` and this are a place on a network, such as `//server/share`.
fn looks_like_a_share(after_slashes: &str) -> bool {
    let server = after_slashes.split(|c: char| !c.is_alphanumeric() && !"-_.$".contains(c)).next().unwrap_or_default();
    !server.is_empty() && after_slashes[server.len()..].starts_with('/')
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
                    let (before, marked_before) = split_marker(&body[..at]);
                    return match self.is_nested() {
                        true => (trim_in_place(before), marked || marked_before),
                        false => (trim_in_place(&body[..at]), false),
                    };
                }
                b'/' | b'\\' => self.has_slash = true,
                _ => {}
            }
        }
        if self.quotes == Quotes::Escaped {
            self.quotes = Quotes::Inside;
        }
        (trim_in_place(body), marked)
    }

    fn begins_comment(&mut self, before: &str, rest: &str, marked: bool) -> bool {
        match rest.split_at(1) {
            ("/", after) => after.strip_prefix('/').is_some_and(|after| self.slashes_begin_comment(before, after)),
            ("#", after) => self.hash_begins_comment(before, after),
            _ if self.is_nested() => marked || self.is_continuation || trim_end(before).ends_with(['\\', '{']),
            (_, after) => self.semicolon_begins_comment(before, after),
        }
    }

    fn slashes_begin_comment(&mut self, before: &str, after: &str) -> bool {
        let (value, ends_a_word) = (trim_end(before), after.is_empty() || after.starts_with(is_blank));
        let begins_a_value = value.is_empty() || self.is_nested() && value.ends_with(['=', '(', ',']);
        if begins_a_value && looks_like_a_share(after) {
            return false;
        }
        if before.ends_with(is_blank) {
            self.doubt = self
                .doubt
                .or((looks_like_a_share(after) && !ends_plainly(trim(value))).then_some(Doubt::ShareAfterText));
            return true;
        }
        match value.as_bytes() {
            [.., b':'] => false,
            [.., b')' | b'}' | b'"' | b',' | b'(' | b'{'] => true,
            _ if after.starts_with(is_blank) => true,
            _ if self.has_slash => false,
            _ if ends_a_word || ends_plainly(trim(value)) => true,
            _ => {
                self.doubt = self.doubt.or((!begins_a_value).then_some(Doubt::SlashesInAWord));
                false
            }
        }
    }

    /// Unreal has no `#` comments, but people bring them from other ini files.
    fn hash_begins_comment(&mut self, before: &str, after: &str) -> bool {
        if !before.ends_with(is_blank) || !after.starts_with(is_blank) || self.is_nested() {
            return false;
        }
        let is_comment = !std::mem::replace(&mut self.is_free_text, true) && ends_plainly(trim(before));
        if !is_comment && after.trim_start_matches(is_blank).starts_with(char::is_alphabetic) {
            self.doubt = self.doubt.or(Some(Doubt::HashAfterText));
        }
        is_comment
    }

    fn semicolon_begins_comment(&mut self, before: &str, after: &str) -> bool {
        let is_first = !std::mem::replace(&mut self.is_free_text, true);
        let (value, set_apart) = (trim_end(before), before.ends_with(is_blank));
        // As opposed to `;)`.
        let opens_a_note = after.chars().next().is_none_or(|c| is_blank(c) || c.is_alphanumeric() || c == ';');
        if !is_first {
            return set_apart && opens_a_note;
        }
        let opens_a_phrase = || after.starts_with(is_blank) && trim(after).starts_with(char::is_alphabetic);
        match trim(value).as_bytes() {
            [] => set_apart && !after.is_empty(),
            [.., b')' | b'}' | b'"'] if self.is_continuation => true,
            [b'"', .., b'"'] => true,
            _ if set_apart => opens_a_note || ends_plainly(trim(value)),
            [b'(', ..] => false,
            _ => ends_plainly(trim(value)) && opens_a_phrase(),
        }
    }
}

/// Like `trim`, but an empty result lies at the end of `text`, where a new value would go.
fn trim_in_place(text: &str) -> &str {
    trim_end(text.trim_start_matches(is_blank))
}
