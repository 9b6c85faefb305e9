//! The text of a row, at a cost that does not grow with the value.

use uobject::Result;
use uobject::reflect::{Kind, Scalar, Value};

use crate::locate::content;

/// The most bytes that the [`text`](crate::Row::text) of a row has.
pub const MAX_TEXT: usize = 4096;

/// A group shows its values only if it has no more than this many.
const SUMMARY_VALUES: usize = 16;

/// A string, also one in an option, is shown and typed as it stands. So `None` can be typed as a word.
pub(crate) fn plain_string(value: &dyn Value) -> Option<&str> {
    let value = content(value);
    match matches!(value.kind(), Kind::Text).then(|| value.scalar()) {
        Some(Ok(Scalar::Text(text))) => Some(text),
        _ => None,
    }
}

pub(crate) fn exact_text(value: &dyn Value) -> Result<String> {
    plain_string(value).map_or_else(|| value.get_text(), |text| Ok(text.to_owned()))
}

/// The text, and whether it falls short of the value.
pub(crate) fn row_text(value: &dyn Value) -> (String, bool) {
    let cut = |text: &str| (text[..text.floor_char_boundary(MAX_TEXT)].to_owned(), text.len() > MAX_TEXT);
    if let Some(text) = plain_string(value) {
        return cut(text);
    }
    let inner = content(value);
    let count = |one: &str, many: &str| format!("{} {}", inner.len(), if inner.len() == 1 { one } else { many });
    let text = match inner.kind() {
        Kind::List(_) | Kind::Set(_) => count("element", "elements"),
        Kind::Map(..) => count("entry", "entries"),
        Kind::Enum(_) => inner.variant().map_or("", |variant| variant.name()).to_owned(),
        Kind::Struct(_) | Kind::Tuple(_) | Kind::Array(..) if !is_small(inner, &mut { SUMMARY_VALUES }) => "(…)".into(),
        _ => match value.get_text() {
            Ok(text) => text,
            Err(error) => return (cut(&format!("<{error}>")).0, true),
        },
    };
    cut(&text)
}

fn is_small(value: &dyn Value, budget: &mut usize) -> bool {
    let Some(left) = budget.checked_sub(value.len()) else { return false };
    *budget = left;
    match value.kind() {
        Kind::Map(..) | Kind::Set(_) => value.is_empty(),
        Kind::Foreign => false,
        _ => {
            plain_string(value).is_none_or(|text| text.len() <= 64)
                && value.children().all(|child| is_small(child, budget))
        }
    }
}
