//! Which texts are names, and where their number starts.

use crate::error::{Result, error, is_unprintable};

pub(super) const MAX_CHARS: usize = 1023;
/// The largest number that splits off a name.
pub(crate) const MAX_NUMBER: u32 = i32::MAX as u32 - 1;
/// These mean something in paths, property text or ini files.
const RESERVED: &str = "\"', /.:|&!~@#(){}[]=;^%$`";
/// A package path also names a file, so it keeps out what some file system refuses.
const RESERVED_IN_PACKAGES: [char; 5] = ['\\', '*', '?', '<', '>'];

pub(super) fn means_none(text: &str) -> bool {
    text.is_empty() || text.eq_ignore_ascii_case("None")
}

/// The stem and the number plus one, or the whole text and 0 if printing would not restore it.
#[inline(always)]
pub(crate) fn split_number(text: &str) -> (&str, u32) {
    let bytes = text.as_bytes();
    let Some(end @ 1..) = bytes.iter().rposition(|byte| !byte.is_ascii_digit()) else { return (text, 0) };
    let digits = &bytes[end + 1..];
    if bytes[end] != b'_' || digits.len() > 10 || matches!(digits, [] | [b'0', _, ..]) {
        return (text, 0);
    }
    match u32::try_from(digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit & 0xF))) {
        Ok(number) if number <= MAX_NUMBER => (&text[..end], number + 1),
        _ => (text, 0),
    }
}

pub(super) fn check_length(text: &str) -> Result<()> {
    if text.len() <= MAX_CHARS || text.chars().nth(MAX_CHARS).is_none() {
        return Ok(());
    }
    let start: String = text.chars().take(24).collect();
    Err(error!(InvalidName, "the name `{start}…` is longer than {MAX_CHARS} characters"))
}

fn is_reserved(c: char) -> bool {
    !(c.is_ascii_alphanumeric() || c == '_') && (RESERVED.contains(c) || c.is_whitespace() || is_unprintable(c))
}

pub(super) fn first_reserved(text: &str) -> Option<char> {
    // Most names have only these, so they need no decoding.
    const IS_PLAIN: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    let start = text.bytes().position(|byte| !IS_PLAIN[usize::from(byte)])?;
    text[start..].chars().find(|&c| is_reserved(c))
}

pub(crate) fn check_object_name(text: &str) -> Result<()> {
    check_length(text)?;
    if means_none(text) {
        return Err(error!(InvalidName, "`{text}` cannot name an object; pass `Name::NONE` for a generated name"));
    }
    match first_reserved(text) {
        Some(c) => Err(error!(InvalidName, "`{text}` cannot name an object: it contains {c:?}")),
        None => Ok(()),
    }
}

pub(crate) fn check_package_path(path: &str) -> Result<()> {
    check_length(path)?;
    let refuse =
        |why: &str| Err(error!(InvalidName, "`{path}` is no package path: {why}; write it like `/Game/Level`"));
    let Some(folders) = path.strip_prefix('/') else { return refuse("it does not start with `/`") };
    if folders.split('/').any(str::is_empty) {
        return refuse("a part of it is empty");
    }
    match folders.chars().find(|&c| c != '/' && (is_reserved(c) || RESERVED_IN_PACKAGES.contains(&c))) {
        Some(c) => refuse(&format!("it contains {c:?}")),
        None => Ok(()),
    }
}
