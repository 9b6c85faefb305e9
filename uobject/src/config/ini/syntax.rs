//! Small pieces of syntax that the reader, the writer and the merging share.

use std::borrow::Cow;

use crate::error::is_unprintable;

/// White space, and what editors and web pages leave behind unseen: zero-width spaces, stray byte order marks, Ctrl-Z.
pub(in crate::config) fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200B}' | '\u{FEFF}' | '\u{1A}')
}

pub(in crate::config) fn trim(text: &str) -> &str {
    text.trim_matches(is_blank)
}

pub(super) fn trim_end(text: &str) -> &str {
    text.trim_end_matches(is_blank)
}

/// Whether trimmed text is a comment from its start.
pub(super) fn is_comment(text: &str) -> bool {
    matches!(text.as_bytes(), [b';' | b'#', ..] | [b'/', b'/', ..])
}

/// The name in a trimmed line of the form `[Name]`, which a comment may follow.
pub(super) fn section_name(line: &str) -> Option<&str> {
    let inner = line.strip_prefix('[')?;
    let before_comment = inner.split_once(']').filter(|(_, rest)| is_comment(trim(rest))).map(|(name, _)| name);
    before_comment.or_else(|| inner.strip_suffix(']')).map(trim).filter(|name| !name.is_empty())
}

/// Splits `Key[3]` into `Key` and `3`.
pub(in crate::config) fn split_index(key: &str) -> (&str, Option<&str>) {
    let parts = key.strip_suffix(']').and_then(|rest| rest.split_once('['));
    match parts.map(|(name, index)| (trim(name), trim(index))) {
        Some((name, index)) if !name.is_empty() && !index.is_empty() => (name, Some(index)),
        _ => (key, None),
    }
}

/// The form in which two spellings of one index are equal: `07` is `7`, and case is ignored.
pub(in crate::config) fn fold_index(index: &str) -> Cow<'_, str> {
    if !index.bytes().all(|byte| byte.is_ascii_digit()) {
        return index.to_ascii_lowercase().into();
    }
    Some(index.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0").into()
}

/// The bytes that stand outside double quotes, with their positions.
pub(in crate::config) fn unquoted_bytes(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut quotes = Quotes::default();
    text.bytes().enumerate().filter(move |&(_, byte)| quotes.is_outside(byte))
}

/// Follows double quotes, and the escapes within them, through a text.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Quotes {
    #[default]
    Outside,
    Inside,
    Escaped,
}

impl Quotes {
    /// Takes the next byte, and tells whether it is no part of a quoted string.
    #[inline]
    pub(super) fn is_outside(&mut self, byte: u8) -> bool {
        *self = match (*self, byte) {
            (Self::Outside, b'"') | (Self::Escaped, _) => Self::Inside,
            (Self::Outside, _) => return true,
            (Self::Inside, b'"') => Self::Outside,
            (Self::Inside, b'\\') => Self::Escaped,
            (Self::Inside, _) => Self::Inside,
        };
        false
    }
}

/// The value up to a `;` outside quotes. For a type that is not free text, the rest can only be a comment.
pub(in crate::config) fn before_semicolon(value: &str) -> &str {
    unquoted_bytes(value).find(|&(_, byte)| byte == b';').map_or(value, |(at, _)| trim_end(&value[..at]))
}

/// Whether a value is plainly no free text, so that a `;` after it begins a comment.
pub(super) fn ends_plainly(value: &str) -> bool {
    match value.as_bytes() {
        [b'(', .., b')'] | [b'"', .., b'"'] => true,
        [b'0', b'x' | b'X', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => value.trim_end_matches(['f', 'F']).parse::<f64>().is_ok(),
        _ => ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word)),
    }
}

/// Whether `value` reads back as it is when written without quotes, here and in Unreal.
pub(super) fn can_stand_bare(value: &str) -> bool {
    let mut quotes = Quotes::default();
    let mut previous = 0;
    let has_syntax = value.bytes().any(|byte| {
        let before = std::mem::replace(&mut previous, byte);
        quotes.is_outside(byte) && matches!((before, byte), (_, b';' | b'#' | b'{' | b'}') | (b'/', b'/'))
    });
    !has_syntax
        && quotes == Quotes::Outside
        && trim(value).len() == value.len()
        && !value.starts_with('"')
        && !value.ends_with('\\')
        && !value.contains(must_be_escaped)
}

/// Characters that could end a line for some reader, or drive a terminal.
pub(super) fn must_be_escaped(c: char) -> bool {
    is_unprintable(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

/// Splits at each `separator` outside quotes and parentheses. Unbalanced ones, which shipped files have, are tolerated.
pub(in crate::config) fn split_outside(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let (mut start, mut depth) = (0, 0_usize);
    let separators = unquoted_bytes(text).filter(move |&(_, byte)| {
        match byte {
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        byte == separator && depth == 0
    });
    separators.map(|(at, _)| at).chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// Splits `A=1` into its name and its value. Text without a name is all value.
pub(in crate::config) fn split_member(text: &str) -> (Option<&str>, &str) {
    match split_outside(text, b'=').next() {
        Some(name) if name.len() < text.len() => (Some(trim(name)), trim(&text[name.len() + 1..])),
        _ => (None, trim(text)),
    }
}

/// The members of `(A=1,B=(2,3),4)`, each with its name if it has one.
pub(in crate::config) fn members(text: &str) -> Vec<(Option<&str>, &str)> {
    let Some(inner) = text.strip_prefix('(') else { return Vec::new() };
    split_outside(inner.strip_suffix(')').unwrap_or(inner), b',').map(split_member).collect()
}
