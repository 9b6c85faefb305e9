//! Quoted strings: their escapes, and the Windows paths whose backslashes are none.

use std::borrow::Cow;
use std::fmt::Write;

use super::syntax::{Quotes, is_blank, is_comment, must_be_escaped};
use crate::property::unescape;

/// The warning for a string for which [`Quoted::may_be_a_path`] holds.
pub(in crate::config) const MAY_BE_A_PATH: &str = r"`\n`, `\r` and `\t` in quotes are a line break or a tab; if this is a path, double each backslash, and else write `\u000A`, `\u000D` or `\u0009`";

/// A string in double quotes.
#[derive(Clone, Copy)]
pub(in crate::config) struct Quoted<'a> {
    /// As it stands between the quotes.
    pub inner: &'a str,
    /// What follows the closing quote.
    pub rest: &'a str,
    /// Whether it is a path that escapes cannot explain, such as `"C:\Games\new"` or `"C:\temp\"`.
    pub is_path: bool,
}

impl<'a> Quoted<'a> {
    /// The string with which `text` opens, if that is closed.
    pub(in crate::config) fn at_start_of(text: &'a str) -> Option<Self> {
        let text = text.strip_prefix('"')?;
        let mut quotes = Quotes::Inside;
        let end = text.bytes().position(|byte| !quotes.is_outside(byte) && quotes == Quotes::Outside);
        let escaped = end.map(|end| Self { inner: &text[..end], rest: &text[end + 1..], is_path: false });

        let (inner, rest) = text.split_once('"')?;
        let path = Self { inner, rest, is_path: true };
        let body = inner.strip_prefix(r"\\").unwrap_or(inner);
        let has_shape = body.contains('\\') && !body.contains(r"\\") && (is_rooted(inner) || !inner.contains(':'));
        let is_unexplained = || match body.strip_suffix('\\') {
            Some(folder) => {
                has_stray_backslash(folder) || !folder.ends_with(is_blank) && !escaped.is_some_and(Self::ends_a_value)
            }
            None => has_stray_backslash(body),
        };
        if has_shape && path.ends_a_value() && is_unexplained() { Some(path) } else { escaped }
    }

    fn ends_a_value(self) -> bool {
        let rest = self.rest.trim_start_matches(is_blank);
        rest.is_empty() || rest.starts_with([',', ')', '\\']) || is_comment(rest)
    }

    pub(in crate::config) fn text(self) -> Cow<'a, str> {
        if self.is_path { self.inner.into() } else { unescape(self.inner) }
    }

    /// Whether it is read with escapes that make as much sense as the folders of a path, as in `"C:\temp"`.
    pub(in crate::config) fn may_be_a_path(self) -> bool {
        let has_escape = || escapes(self.inner).any(|(_, letter)| matches!(letter, b'n' | b'r' | b't'));
        let is_doubled = || escapes(self.inner).any(|(at, letter)| at > 0 && letter == b'\\');
        !self.is_path && is_rooted(self.inner) && has_escape() && (!is_doubled() || has_stray_letter(self.inner))
    }
}

/// Whether it begins as `C:\`, `..\`, `%APPDATA%\` or `\\server` does.
fn is_rooted(text: &str) -> bool {
    match text.split_once('\\').map(|(first, rest)| (first.as_bytes(), rest.as_bytes())) {
        Some(([letter, b':'], _) | ([], [b'\\', letter, ..])) => letter.is_ascii_alphanumeric(),
        Some((b"." | b".." | [b'%', .., b'%'], _)) => true,
        _ => false,
    }
}

/// For text without a doubled backslash.
fn has_stray_backslash(text: &str) -> bool {
    unescape(text).contains('\\')
}

fn has_stray_letter(text: &str) -> bool {
    escapes(text).any(|(_, letter)| !br#"\"'nrtuU"#.contains(&letter))
}

/// The position of each backslash that begins a pair, and the byte after it.
fn escapes(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut bytes = text.bytes().enumerate();
    std::iter::from_fn(move || Some((bytes.find(|&(_, byte)| byte == b'\\')?.0, bytes.next()?.1)))
}

/// The contents of a quoted string, or any other text as it is.
pub(in crate::config) fn unquote(text: &str) -> Cow<'_, str> {
    Quoted::at_start_of(text).filter(|quoted| quoted.rest.is_empty()).map_or(text.into(), Quoted::text)
}

/// `value` in quotes, with escapes also for the characters that the file cannot hold.
pub(super) fn quote(value: &str, can_hold: impl Fn(char) -> bool) -> String {
    let mut output = String::from('"');
    for c in value.chars() {
        // Writing to a string cannot fail.
        let _ = match c {
            '\\' | '"' | '\n' | '\r' | '\t' => write!(output, "{}", c.escape_default()),
            _ if !must_be_escaped(c) && can_hold(c) => output.write_char(c),
            ..='\u{FFFF}' => write!(output, "\\u{:04X}", u32::from(c)),
            _ => write!(output, "\\U{:08X}", u32::from(c)),
        };
    }
    beyond_doubt(&(output + "\"")).into_owned()
}

/// The quoted strings in property text.
pub(in crate::config) fn strings_in(mut text: &str) -> impl Iterator<Item = Quoted<'_>> {
    std::iter::from_fn(move || Quoted::at_start_of(&text[text.find('"')?..]).inspect(|quoted| text = quoted.rest))
}

/// Property text with the backslashes of its paths doubled, as its reader needs them.
pub(in crate::config) fn with_paths_escaped(text: &str) -> Cow<'_, str> {
    respell(text, |quoted| quoted.is_path.then(|| quoted.inner.replace('\\', r"\\")))
}

/// Property text that a program wrote, with no string in it that could be taken for a path.
pub(in crate::config) fn beyond_doubt(text: &str) -> Cow<'_, str> {
    respell(text, |quoted| {
        // Only its first backslash can be a doubled one.
        let (start, rest) = quoted.inner.split_at(if quoted.inner.starts_with(r"\\") { 2 } else { 0 });
        let spelled = || rest.replace(r"\n", r"\u000A").replace(r"\r", r"\u000D").replace(r"\t", r"\u0009");
        quoted.may_be_a_path().then(|| start.to_owned() + &spelled())
    })
}

fn respell(text: &str, new_inner: impl Fn(Quoted<'_>) -> Option<String>) -> Cow<'_, str> {
    let (mut output, mut copied) = (String::new(), 0);
    for quoted in text.contains('\\').then(|| strings_in(text)).into_iter().flatten() {
        if let Some(new) = new_inner(quoted) {
            let end = text.len() - quoted.rest.len() - 1;
            output.extend([&text[copied..end - quoted.inner.len()], &new]);
            copied = end;
        }
    }
    if copied == 0 { text.into() } else { (output + &text[copied..]).into() }
}
