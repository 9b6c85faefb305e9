//! Quoted strings and their escapes.

use std::borrow::Cow;
use std::fmt::Write;

use crate::error::is_unprintable;

pub(super) fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '\\' | '"' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if is_unprintable(c) || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}') => {
                let _ = write!(out, "\\u{:04X}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
}

/// Writes a name, a path or a number: bare, unless it holds something that would end it early.
pub(super) fn push_word(out: &mut String, word: &str, is_plain: impl Fn(char) -> bool) {
    if !word.is_empty() && word.chars().all(is_plain) { out.push_str(word) } else { push_quoted(out, word) }
}

/// The offset just past the string whose opening quote is at `start`, if it is closed.
pub(crate) fn end_of_quoted(text: &str, start: usize) -> Option<usize> {
    let mut offset = start + 1;
    loop {
        match text.as_bytes().get(offset)? {
            b'"' => return Some(offset + 1),
            b'\\' => offset += 2,
            _ => offset += 1,
        }
    }
}

/// What stands between the quotes, unescaped. A backslash that starts no escape stands for itself.
pub(crate) fn unescape(mut rest: &str) -> Cow<'_, str> {
    if !rest.contains('\\') {
        return rest.into();
    }
    let mut text = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        let (c, length) = escaped(after).unwrap_or(('\\', 0));
        text.push_str(before);
        text.push(c);
        rest = &after[length..];
    }
    (text + rest).into()
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escaped(text: &str) -> Option<(char, usize)> {
    let c = match text.bytes().next()? {
        byte @ (b'\\' | b'"' | b'\'') => byte.into(),
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'U' => return Some((char::from_u32(hexadecimal(text.get(1..9)?)?)?, 9)),
        _ => {
            let low_surrogate = text.get(5..).and_then(|rest| code_unit(rest.strip_prefix('\\')?));
            let c = char::decode_utf16([code_unit(text)?].into_iter().chain(low_surrogate)).next()?.ok()?;
            return Some((c, c.len_utf16() * 6 - 1));
        }
    };
    Some((c, 1))
}

fn code_unit(text: &str) -> Option<u16> {
    hexadecimal(text.strip_prefix('u')?.get(..4)?)?.try_into().ok()
}

fn hexadecimal(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}
