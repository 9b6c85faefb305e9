//! Decimal numbers, read digit by digit where a float would round them.
#![forbid(unsafe_code)]

use std::time::Duration;

/// A whole number of either sign.
#[derive(Clone, Copy)]
pub(crate) struct Whole {
    pub is_negative: bool,
    pub size: u128,
}

/// Why a text is no [`Whole`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NotWhole {
    NoNumber,
    Fraction,
    TooLarge,
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn are_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

impl Whole {
    /// Reads such as `-12`, `12.000000` and `1.5e19`.
    pub fn parse(text: &str) -> Result<Whole, NotWhole> {
        Self::parse_scaled(text, 0)
    }

    /// The same, times ten to the power of `places`.
    fn parse_scaled(text: &str, places: i64) -> Result<Whole, NotWhole> {
        let (is_negative, unsigned) = split_sign(text);
        let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let ((whole, fraction), (is_small, exponent)) =
            (digits.split_once('.').unwrap_or((digits, "")), split_sign(exponent));
        if whole.len() + fraction.len() == 0
            || exponent.is_empty()
            || ![whole, fraction, exponent].into_iter().all(are_digits)
        {
            return Err(NotWhole::NoNumber);
        }
        let exponent = i64::from(exponent.parse().unwrap_or(u32::MAX));
        let point = whole.len() as i64 + places + if is_small { -exponent } else { exponent };
        let mut digits = whole.bytes().chain(fraction.bytes()).map(|digit| u128::from(digit - b'0'));
        let mut before_point = digits.by_ref().take(point.max(0).try_into().unwrap_or(usize::MAX));
        let size = before_point.try_fold(0u128, |size, digit| size.checked_mul(10)?.checked_add(digit));
        let zeros = (point - (whole.len() + fraction.len()) as i64).clamp(0, 40);
        let size = size.and_then(|size| (0..zeros).try_fold(size, |size, _| size.checked_mul(10)));
        let size = size.ok_or(NotWhole::TooLarge)?;
        if digits.any(|digit| digit != 0) { Err(NotWhole::Fraction) } else { Ok(Whole { is_negative, size }) }
    }

    /// As an integer of any type, if it fits.
    pub fn to<N: TryFrom<i128> + TryFrom<u128>>(self) -> Option<N> {
        match self.is_negative {
            true => 0i128.checked_sub_unsigned(self.size)?.try_into().ok(),
            false => self.size.try_into().ok(),
        }
    }
}

/// A number of seconds that is a whole number of nanoseconds, and whether it is negative.
pub(crate) fn exact_seconds(text: &str) -> Option<(bool, Duration)> {
    let Whole { is_negative, size } = Whole::parse_scaled(text, 9).ok()?;
    (size <= Duration::MAX.as_nanos()).then(|| (is_negative, Duration::from_nanos_u128(size)))
}

/// Whether `text` is thousands as some country groups them: `1.000`, `12,500`, `1 000 000` or `1'000`.
pub(crate) fn is_grouped(text: &str) -> bool {
    let mut groups = split_sign(text).1.split(['.', ',', ' ', '\'', '’', '_', '\u{A0}', '\u{202F}']);
    let leads = groups
        .next()
        .is_some_and(|first| matches!(first.as_bytes(), [b'1'..=b'9', ..]) && first.len() <= 3 && are_digits(first));
    leads && groups.clone().next().is_some() && groups.all(|group| group.len() == 3 && are_digits(group))
}
