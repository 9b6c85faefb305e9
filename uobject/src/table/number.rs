//! Numbers as spreadsheets write them in different countries.

use crate::error::{Result, error};
use crate::reflect::Kind;
use crate::reflect::decimal::is_grouped;

/// Besides the point or comma that does not start decimals.
const GROUPERS: [char; 6] = [' ', '\'', '’', '\u{A0}', '\u{202F}', '\u{2009}'];

pub(super) fn is_number(kind: Kind) -> bool {
    matches!(kind, Kind::Int(_) | Kind::UInt(_) | Kind::F32 | Kind::F64 | Kind::Duration)
}

/// What a sheet shows of how it writes numbers.
#[derive(Clone, Copy)]
pub(super) struct Notation {
    /// What starts decimals, if all cells that show it agree.
    decimal: Option<char>,
    /// Commas part its cells, and none starts decimals.
    is_plain: bool,
}

impl Notation {
    pub fn of<'t>(delimiter: u8, numbers: impl Iterator<Item = &'t str>) -> Notation {
        let (mut has_point, mut has_comma) = (false, false);
        for (_, digits, _) in numbers.map(split) {
            match (with_decimal(digits, '.'), with_decimal(digits, ',')) {
                (Some(_), None) => has_point = true,
                (None, Some(_)) => has_comma = true,
                _ => {}
            }
        }
        let decimal = (has_point != has_comma).then_some(if has_point { '.' } else { ',' });
        Notation { decimal, is_plain: delimiter == b',' && !has_comma }
    }

    /// A number as property text. What is no number stays as it is, for the reader to refuse.
    pub fn respell(self, text: &str, kind: Kind) -> Result<String> {
        let (sign, digits, suffix) = split(text);
        let is_whole = matches!(kind, Kind::Int(_) | Kind::UInt(_));
        if is_whole && suffix.starts_with("E+") && digits.contains(['.', ',']) {
            return Err(error!(Syntax, "a spreadsheet may have rounded this; format the cell to show all its digits"));
        }
        let digits = match (with_decimal(digits, '.'), with_decimal(digits, ',')) {
            (None, None) => return Ok(text.to_owned()),
            (Some(by_point), Some(by_comma)) if by_point != by_comma => {
                let has_point = digits.contains('.');
                match self.decimal {
                    Some('.') => by_point,
                    // Among decimal commas, `1.125` may still be a fraction that was typed or exported with a point.
                    Some(_) if is_whole || !has_point => by_comma,
                    None if self.is_plain && has_point && !is_whole => by_point,
                    _ => {
                        let (whole, fraction) = (digits.replace(['.', ','], ""), format!("{digits}0"));
                        return Err(error!(
                            Syntax,
                            "this is ambiguous: its separator may group thousands or start decimals; write \
                             {sign}{whole} or {sign}{fraction}"
                        ));
                    }
                }
            }
            (Some(only), _) | (_, Some(only)) => only,
        };
        Ok(match suffix.trim_start() {
            "%" if matches!(kind, Kind::F32 | Kind::F64) => format!("{sign}{digits}e-2"),
            // A further zero keeps property text from seeing thousands in decimals.
            _ if is_grouped(&digits) => format!("{sign}{digits}0{suffix}"),
            _ => format!("{sign}{digits}{suffix}"),
        })
    }

    /// Refuses a list of fractions in which a comma may be a decimal one, as in `1,5` or `(1,5, 2,5)`.
    pub fn check_list(self, text: &str) -> Result<()> {
        let is_one_group = text.starts_with('(') && !text.contains(char::is_whitespace);
        let is_fraction = |word: &str| {
            let (_, digits, suffix) = split(word.trim_matches(['(', ')', ',', ';']));
            suffix.is_empty() && digits.contains(',') && with_decimal(digits, ',').is_some()
        };
        if self.is_plain || self.decimal == Some('.') || is_one_group || !text.split_whitespace().any(is_fraction) {
            return Ok(());
        }
        Err(error!(
            Syntax,
            "this is ambiguous: a comma may start decimals or part two numbers; in a list, write decimals after a \
             point, and a space after each comma"
        ))
    }
}

/// The sign, the digits with their separators, and an exponent or a unit.
fn split(text: &str) -> (&str, &str, &str) {
    let (sign, rest) = match text.strip_prefix(['-', '−']) {
        Some(rest) => ("-", rest),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let end = rest.find(|c: char| !(c.is_ascii_digit() || c == '.' || c == ',' || GROUPERS.contains(&c)));
    let digits = rest[..end.unwrap_or(rest.len())].trim_end();
    (sign, digits, &rest[digits.len()..])
}

/// With a decimal point and no groups, if these digits are a number where `decimal` starts decimals.
fn with_decimal(digits: &str, decimal: char) -> Option<String> {
    let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let is_number = (are_digits(whole) || is_grouped(&whole.replace(GROUPERS, " "))) && are_digits(fraction);
    let whole = whole.replace(|c: char| !c.is_ascii_digit(), "");
    let point = if digits.contains(decimal) { "." } else { "" };
    (is_number && whole.len() + fraction.len() > 0).then(|| format!("{whole}{point}{fraction}"))
}
