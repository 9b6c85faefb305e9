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
    let (mut start, mut number, mut unit) = (bytes.len(), 0, 1_u64);
    // Eleven digits are too many already.
    while let Some(digit @ b'0'..=b'9') = bytes.get(start.wrapping_sub(1)).filter(|_| bytes.len() - start < 11) {
        (start, number, unit) = (start - 1, number + unit * u64::from(digit - b'0'), unit * 10);
    }
    let digits = bytes.len() - start;
    if digits == 0 || start < 2 || bytes[start - 1] != b'_' || (digits > 1 && bytes[start] == b'0') {
        return (text, 0);
    }
    match u32::try_from(number) {
        Ok(number) if number <= MAX_NUMBER => (&text[..start - 1], number + 1),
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
