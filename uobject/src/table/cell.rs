//! One value as the text of a cell, and back.

use super::guard::{FORMULA_STARTS, guarded, is_error_value, truth, unguarded};
use super::number::{Notation, is_number};
use crate::error::{Result, error, is_unprintable};
use crate::property::{to_nested_text, to_text};
use crate::reflect::decimal::is_grouped;
use crate::reflect::{Kind, Type, Value};

/// A spreadsheet shows, and so saves, no more digits of a number than this.
const MAX_DIGITS: usize = 11;

/// The kind inside any options.
pub(super) fn content_kind(ty: &Type) -> Kind {
    match ty.kind() {
        Kind::Option(content) => content_kind(content),
        kind => kind,
    }
}

/// What `cell` makes of `default`. A reference may be the name of an object in `package`.
pub(super) fn read(default: &dyn Value, cell: &str, notation: Notation, package: &str) -> Result<Box<dyn Value>> {
    if is_error_value(cell) {
        return Err(error!(Syntax, "this is the error of a formula; mend that, or put a `'` in front if it is text"));
    }
    let read = |text: &str| {
        let mut value = default.to_boxed();
        value.read_text_within(text, package).map(|()| value)
    };
    let (text, kind) = (unguarded(cell), content_kind(default.ty()));
    if let Kind::List(item) | Kind::Set(item) | Kind::Array(item, _) = kind
        && matches!(item.kind(), Kind::F32 | Kind::F64 | Kind::Duration)
    {
        notation.check_list(text)?;
    }
    match kind {
        _ if is_number(kind) => read(&notation.respell(text, kind)?),
        Kind::Bool => read(truth(text).map_or(text, |truth| if truth { "True" } else { "False" })),
        _ if kind.is_scalar() || matches!(kind, Kind::Enum(_)) => read(text),
        _ => read(text).or_else(|as_typed| {
            let has_own_parentheses = text.starts_with("((") || (text.starts_with('(') && !text.contains("),"));
            read(&format!("({text})")).map_err(|enclosed| if has_own_parentheses { as_typed } else { enclosed })
        }),
    }
}

/// Text that [`read`] gives `value` for, also after a spreadsheet has opened and saved it.
pub(super) fn write(value: &dyn Value, default: &dyn Value, package: &str) -> Result<String> {
    let (text, nested) = (to_text(value)?, to_nested_text(value)?);
    let is_bare_string = nested.starts_with('"') && text != nested;
    Ok(match content_kind(value.ty()) {
        Kind::Bool | Kind::Flags(_) => text,
        kind if is_number(kind) && text != "-inf" && text.matches(char::is_numeric).count() <= MAX_DIGITS => {
            if is_grouped(&text) {
                text + "0"
            } else {
                text
            }
        }
        _ if text.is_empty() && value.same(default) => text,
        _ if is_bare_string && is_fragile(&text) => format!("INVTEXT({})", without_inner_formulas(nested)),
        _ if is_bare_string => guarded(text),
        _ => guarded(without_inner_formulas(with_row_names(&text, package))),
    })
}

/// Whether a string needs quotes and escapes to last in a cell.
fn is_fragile(text: &str) -> bool {
    text.is_empty()
        || text.trim() != text
        || text.contains(|c| c != '\n' && (is_unprintable(c) || c == '\u{FEFF}'))
        || text.contains("\n=")
        || text.split(';').skip(1).any(|rest| rest.starts_with(FORMULA_STARTS))
}

/// A spreadsheet that expects `;` between cells starts a new one there. Only a quoted string can hold one.
fn without_inner_formulas(text: String) -> String {
    let escape = |text: String, c: char| text.replace(&format!(";{c}"), &format!(";\\u{:04X}", u32::from(c)));
    if text.contains(';') { FORMULA_STARTS.into_iter().fold(text, escape) } else { text }
}

/// Takes the package's path off the references into it, which are the only paths outside quotes.
fn with_row_names(mut rest: &str, package: &str) -> String {
    let (mut text, mut is_quoted, mut is_escaped) = (String::new(), false, false);
    loop {
        if !is_quoted && (text.is_empty() || text.ends_with(['(', ',', '=', ' '])) {
            rest = rest.strip_prefix(package).and_then(|rest| rest.strip_prefix('.')).unwrap_or(rest);
        }
        let Some(c) = rest.chars().next() else { return text };
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = is_quoted && c == '\\' && !is_escaped;
        text.push(c);
        rest = &rest[c.len_utf8()..];
    }
}
