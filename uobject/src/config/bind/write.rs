//! Turning the value of a property into lines.

use super::read::is_free_text;
use crate::config::ini::NewLine;
use crate::error::Result;
use crate::property::{sorted_entries, to_text};
use crate::reflect::{Kind, Value};

/// The lines that turn `lower` into `value`, and whether a `;` after their values begins a comment.
pub(in crate::config) fn lines_for(value: &dyn Value, lower: &dyn Value) -> Result<(Vec<NewLine>, bool)> {
    let (lines, item) = match value.kind() {
        Kind::List(item) => (NewLine::array(value.children().map(to_text).collect::<Result<_>>()?), item),
        Kind::Array(item, _) => {
            let changed =
                value.children().zip(lower.children()).enumerate().filter(|(_, (own, lower))| !own.same(*lower));
            let line = |(index, (own, _)): (usize, _)| Ok(NewLine::set(Some(index.to_string()), to_text(own)?));
            (changed.map(line).collect::<Result<_>>()?, item)
        }
        Kind::Set(item) => (
            NewLine::array(sorted_entries(value).into_iter().map(|(key, _)| to_text(key)).collect::<Result<_>>()?),
            item,
        ),
        _ => (vec![NewLine::set(None, to_text(value)?)], value.ty()),
    };
    Ok((lines, !is_free_text(item)))
}
