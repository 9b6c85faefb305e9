//! Numbers, flags and durations as text.

use std::num::IntErrorKind;
use std::str::FromStr;
use std::time::Duration;

use crate::error::{Error, Result, did_you_mean, error};
use crate::reflect::decimal::{NotWhole, Whole, is_grouped};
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

#[cold]
fn grouped(text: &str) -> Error {
    let plain: String = text.chars().filter(|c| c.is_ascii_digit() || *c == '-').collect();
    match text.split(['.', ',']).count() {
        2 => error!(
            Syntax,
            "`{text}` is ambiguous: its separator may group thousands or start decimals; write {plain} if it groups"
        ),
        _ => error!(Syntax, "`{text:.60}` has thousands separators; write {plain:.60}"),
    }
}

#[cold]
pub(super) fn one_or_two(text: &str) -> Error {
    error!(
        Syntax,
        "`{text:.60}` is ambiguous: its comma may group thousands or part two numbers; leave it out, or put a space after it"
    )
}

/// Names the likely cause, if `text` is a number as it is written in prose.
#[cold]
fn no_number(what: &str, text: &str) -> Error {
    match text.replacen(',', ".", 1) {
        _ if is_grouped(text) => grouped(text),
        dotted if dotted != text && dotted.parse::<f64>().is_ok() => {
            error!(Syntax, "expected {what}, found `{text:.40}`: decimals follow a point, not a comma")
        }
        _ => expected(what, text),
    }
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
    let whole = match unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
        Some(digits) => match u128::from_str_radix(digits, 16) {
            Ok(size) if !digits.starts_with('+') => Ok(Whole { is_negative: text.starts_with('-'), size }),
            Err(cause) if *cause.kind() == IntErrorKind::PosOverflow => Err(NotWhole::TooLarge),
            _ => Err(NotWhole::NoNumber),
        },
        None if is_grouped(text) => return Err(grouped(text)),
        // A property that was once a float is saved as `3.000000`.
        None => Whole::parse(if text.contains('.') { without_float_suffix(text) } else { text }),
    };
    match whole {
        Ok(whole) if whole.is_negative => whole.to().map(Scalar::Int).ok_or_else(|| does_not_fit(text, ty)),
        Ok(whole) => Ok(Scalar::UInt(whole.size)),
        Err(NotWhole::TooLarge) => Err(does_not_fit(text, ty)),
        Err(_) => Err(no_number(&format!("a whole number ({ty})"), text)),
    }
}

pub(super) fn read_float<F: FromStr + Into<f64> + Copy>(text: &str, ty: &Type) -> Result<F> {
    let number: F = without_float_suffix(text).parse().map_err(|_| no_number(&format!("a number ({ty})"), text))?;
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
            Err(cause) if is_grouped(part) => Err(cause),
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
        return Err(no_number("a duration such as `1.5s` or `250ms`", text));
    }
    let nanoseconds = format!("0{whole}{fraction:0<places$.places$}").parse::<u128>().ok();
    let nanoseconds = nanoseconds.filter(|&count| count <= Duration::MAX.as_nanos());
    nanoseconds.map(Duration::from_nanos_u128).ok_or_else(|| does_not_fit(text, ty))
}
