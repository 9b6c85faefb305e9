//! Numbers, flags and durations as text.

use std::num::IntErrorKind;
use std::str::FromStr;
use std::time::Duration;

use crate::error::{Error, Result, did_you_mean, error};
use crate::reflect::{FlagNames, Scalar, Type, names_match};

#[cold]
pub(super) fn expected(what: &str, found: &str) -> Error {
    match found {
        "" => error!(Syntax, "expected {what}, found nothing"),
        _ => error!(Syntax, "expected {what}, found `{found:.40}`"),
    }
}

#[cold]
fn does_not_fit(text: &str, ty: &Type) -> Error {
    error!(OutOfRange, "the number {text:.60} does not fit in {ty}")
}

pub(super) fn read_bool(text: &str) -> Result<bool> {
    let is_one_of = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match (is_one_of(["true", "yes", "on", "1"]), is_one_of(["false", "no", "off", "0"])) {
        (false, false) => Err(expected("`True` or `False`", text)),
        (value, _) => Ok(value),
    }
}

/// `1.f` as `1.`, but `inf` as it is.
fn without_float_suffix(text: &str) -> &str {
    text.strip_suffix(['f', 'F'])
        .filter(|rest| rest.ends_with(|c: char| c.is_ascii_digit() || c == '.'))
        .unwrap_or(text)
}

pub(super) fn read_integer(text: &str, ty: &Type) -> Result<Scalar<'static>> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, radix) = match (unsigned.get(..2), unsigned.split_once('.')) {
        (Some("0x" | "0X"), _) => (&unsigned[2..], 16),
        // A property that was once a float is saved as `3.000000`.
        (_, Some((whole, zeros))) if matches!(zeros.trim_start_matches('0'), "" | "f" | "F") => (whole, 10),
        _ => (unsigned, 10),
    };
    match u128::from_str_radix(digits, radix) {
        Ok(size) if text.starts_with('-') && !digits.starts_with('+') => {
            0i128.checked_sub_unsigned(size).map(Scalar::Int).ok_or_else(|| does_not_fit(text, ty))
        }
        Ok(size) if !digits.starts_with('+') => Ok(Scalar::UInt(size)),
        Err(cause) if *cause.kind() == IntErrorKind::PosOverflow => Err(does_not_fit(text, ty)),
        _ => Err(expected(&format!("a whole number ({ty})"), text)),
    }
}

pub(super) fn read_float<F: FromStr + Into<f64> + Copy>(text: &str, ty: &Type) -> Result<F> {
    let number: F = without_float_suffix(text).parse().map_err(|_| expected(&format!("a number ({ty})"), text))?;
    if number.into().is_infinite() && text.contains(|c: char| c.is_ascii_digit()) {
        return Err(does_not_fit(text, ty));
    }
    Ok(number)
}

/// Named flags that are set, then any other bits as a number.
pub(super) fn write_flags(bits: u128, names: FlagNames) -> String {
    let mut unnamed = bits;
    let mut parts = Vec::new();
    for (name, flag) in names.iter() {
        if bits & flag == flag && unnamed & flag != 0 {
            unnamed &= !flag;
            parts.push(name.to_owned());
        }
    }
    match unnamed {
        0 if parts.is_empty() => parts.push("0".to_owned()),
        0 => {}
        _ => parts.push(format!("{unnamed:#x}")),
    }
    parts.join("|")
}

pub(super) fn read_flags(text: &str, names: FlagNames, ty: &Type) -> Result<u128> {
    let read_one = |part: &str| {
        let exact = names.iter().find(|(name, _)| *name == part);
        if let Some((_, bits)) = exact.or_else(|| names.iter().find(|(name, _)| names_match(name, part))) {
            return Ok(bits);
        }
        match read_integer(part, ty) {
            Ok(Scalar::UInt(bits)) => Ok(bits),
            _ if text.is_empty() || part.eq_ignore_ascii_case("None") => Ok(0),
            _ => {
                let hint = did_you_mean(part, names.iter().map(|(name, _)| name));
                Err(error!(NotFound, "{ty} has no flag `{part:.60}`{hint}"))
            }
        }
    };
    text.split('|').try_fold(0, |bits, part| Ok(bits | read_one(part.trim())?))
}

pub(super) fn write_duration(span: Duration) -> String {
    let seconds = format!("{}.{:09}", span.as_secs(), span.subsec_nanos());
    format!("{}s", seconds.trim_end_matches('0').trim_end_matches('.'))
}

/// Reads the decimal digits exactly, where a float would lose nanoseconds.
pub(super) fn read_duration(text: &str, ty: &Type) -> Result<Duration> {
    const UNITS: [(&str, usize); 4] = [("ns", 0), ("us", 3), ("ms", 6), ("s", 9)];
    let with_unit = UNITS.into_iter().find_map(|(unit, places)| Some((text.strip_suffix(unit)?.trim_end(), places)));
    let (number, places) = with_unit.unwrap_or((without_float_suffix(text), 9));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return Err(expected("a duration such as `1.5s` or `250ms`", text));
    }
    let nanoseconds = format!("0{whole}{fraction:0<places$.places$}").parse::<u128>().ok();
    let nanoseconds = nanoseconds.filter(|&count| count <= Duration::MAX.as_nanos());
    nanoseconds.map(Duration::from_nanos_u128).ok_or_else(|| does_not_fit(text, ty))
}
