//! Telling how a text file is encoded, and writing it back the same way.

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;

use crate::error::{Error, Result, error};

const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

/// How many bytes at the start decide whether a file is UTF-16, or text at all.
const SAMPLE: usize = 4096;

/// How a file stores its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8 { bom: bool },
    Utf16 { big_endian: bool, bom: bool },
    Windows1252,
}

impl Default for Encoding {
    fn default() -> Self {
        Self::Utf8 { bom: false }
    }
}

/// Decodes a text file without loss: `encoding.encode(&text)` gives the same bytes again. The text has no byte order mark.
///
/// The caller adds the file's name to an error.
pub(crate) fn decode_text(mut bytes: Vec<u8>) -> Result<(String, Encoding)> {
    let (text, encoding) = match bytes[..] {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            return Err(error!(Corrupt, "the text is UTF-32, which is not supported; save it as UTF-8"));
        }
        [0xFF, 0xFE, ..] => decode_utf16(&bytes[2..], false, true)?,
        [0xFE, 0xFF, ..] => decode_utf16(&bytes[2..], true, true)?,
        _ if bytes.starts_with(UTF8_BOM) => {
            bytes.drain(..UTF8_BOM.len());
            let text = String::from_utf8(bytes).map_err(|invalid| {
                let valid = &invalid.as_bytes()[..invalid.utf8_error().valid_up_to()];
                damaged("UTF-8", valid)
            })?;
            (text, Encoding::Utf8 { bom: true })
        }
        _ => match unmarked_utf16_is_big_endian(&bytes) {
            Some(big_endian) => decode_utf16(&bytes, big_endian, false).map_err(|_| not_text())?,
            None => match String::from_utf8(bytes) {
                Ok(text) => (text, Encoding::default()),
                Err(other) => {
                    (WINDOWS_1252.decode_without_bom_handling(other.as_bytes()).0.into_owned(), Encoding::Windows1252)
                }
            },
        },
    };
    if is_binary(&text) { Err(not_text()) } else { Ok((text, encoding)) }
}

impl Encoding {
    /// Whether `text` can be stored in this encoding.
    pub(crate) fn can_hold(self, text: &str) -> bool {
        self != Self::Windows1252 || !WINDOWS_1252.encode(text).2
    }

    /// The bytes of a file with this text. Text that would not read back from Windows-1252 is stored as marked UTF-8.
    pub(crate) fn encode(self, text: &str) -> Cow<'_, [u8]> {
        match self {
            Self::Utf8 { bom: false } => text.as_bytes().into(),
            Self::Utf8 { bom: true } => [UTF8_BOM, text.as_bytes()].concat().into(),
            Self::Utf16 { big_endian, bom } => {
                let to_bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                bom.then_some(0xFEFF).into_iter().chain(text.encode_utf16()).flat_map(to_bytes).collect()
            }
            Self::Windows1252 => {
                let (bytes, _, lossy) = WINDOWS_1252.encode(text);
                let passes_for_utf8 = !bytes.is_ascii() && str::from_utf8(&bytes).is_ok();
                if lossy || passes_for_utf8 { Self::Utf8 { bom: true }.encode(text) } else { bytes }
            }
        }
    }
}

fn decode_utf16(bytes: &[u8], big_endian: bool, bom: bool) -> Result<(String, Encoding)> {
    let from_bytes = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(from_bytes)) {
        text.push(decoded.map_err(|_| damaged("UTF-16", text.as_bytes()))?);
    }
    if !odd_byte.is_empty() {
        return Err(damaged("UTF-16", text.as_bytes()));
    }
    Ok((text, Encoding::Utf16 { big_endian, bom }))
}

/// The syntax of our formats is ASCII, whose high bytes in UTF-16 are zero.
fn unmarked_utf16_is_big_endian(bytes: &[u8]) -> Option<bool> {
    let (pairs, _) = bytes[..bytes.len().min(SAMPLE)].as_chunks::<2>();
    let [first, second] = [0, 1].map(|side| pairs.iter().filter(|pair| pair[side] == 0).count());
    (first.abs_diff(second) > pairs.len() / 8).then_some(first > second)
}

fn is_binary(text: &str) -> bool {
    let sample = &text.as_bytes()[..text.len().min(SAMPLE)];
    let controls = sample.iter().filter(|&&byte| byte < b' ' && !matches!(byte, b'\t'..=b'\r' | 0x1A | 0x1B)).count();
    controls > 2 + sample.len() / 32 || text.as_bytes().contains(&0)
}

fn not_text() -> Error {
    error!(Corrupt, "not a text file: it holds binary data")
}

fn damaged(encoding: &str, valid_part: &[u8]) -> Error {
    let line = 1 + valid_part.iter().filter(|&&byte| byte == b'\n').count();
    error!(Corrupt, "not a text file: it is marked as {encoding}, but line {line} is not valid {encoding}")
}
