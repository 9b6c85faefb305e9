//! Writes property text.

use super::cursor::{Cursor, is_word_char};
use super::quote::{push_quoted, push_word};
use super::{Position, leaf};
use crate::error::{Result, is_unprintable};
use crate::property::references::live_content;
use crate::property::trail::deeper;
use crate::property::{are_positional, sorted_entries};
use crate::reflect::{Kind, Value};

pub(super) fn write(value: &dyn Value, position: Position) -> Result<String> {
    let mut out = String::new();
    write_value(&mut out, value, position, 0)?;
    Ok(out)
}

fn write_value(out: &mut String, value: &dyn Value, position: Position, depth: usize) -> Result<()> {
    match value.kind() {
        Kind::Option(_) => write_option(out, value, position, depth),
        Kind::Array(..) | Kind::List(_) | Kind::Tuple(_) | Kind::Struct(_) => write_children(out, value, depth),
        Kind::Set(_) | Kind::Map(..) => write_entries(out, value, depth),
        Kind::Enum(variants) => {
            push_word(out, variants[value.raw_variant()].name(), is_word_char);
            if value.is_empty() { Ok(()) } else { write_children(out, value, depth) }
        }
        _ => write_leaf(out, value, position),
    }
}

/// `None`, or the content. That is put in `Some(…)` only where it could be taken for something else.
fn write_option(out: &mut String, option: &dyn Value, position: Position, depth: usize) -> Result<()> {
    let Some(content) = live_content(option) else {
        out.push_str("None");
        return Ok(());
    };
    let start = out.len();
    write_value(out, content, position, depth)?;
    let mut written = Cursor::new(out, start);
    if written.eat_none(true) || written.eat_call("Some") {
        if position == Position::Alone {
            out.truncate(start);
            write_value(out, content, Position::Nested, depth)?;
        }
        out.insert_str(start, "Some(");
        out.push(')');
    }
    Ok(())
}

fn write_children(out: &mut String, parent: &dyn Value, depth: usize) -> Result<()> {
    let named = Some(parent.fields()).filter(|fields| !are_positional(fields)).unwrap_or_default();
    out.push('(');
    for (index, child) in parent.children().enumerate() {
        let inner = deeper(depth)?;
        out.push_str(if index > 0 { "," } else { "" });
        if let Some(field) = named.get(index) {
            push_word(out, field.name(), is_word_char);
            out.push('=');
            // As Unreal writes it: to Unreal, `()` can be a list of one empty element.
            if matches!(child.kind(), Kind::List(_)) && child.is_empty() {
                continue;
            }
        }
        write_value(out, child, Position::Nested, inner)?;
    }
    out.push(')');
    Ok(())
}

fn write_entries(out: &mut String, container: &dyn Value, depth: usize) -> Result<()> {
    let is_map = matches!(container.kind(), Kind::Map(..));
    out.push('(');
    for (index, (key, value)) in sorted_entries(container).into_iter().enumerate() {
        let inner = deeper(depth)?;
        out.push_str(if index > 0 { "," } else { "" });
        out.push_str(if is_map { "(" } else { "" });
        write_value(out, key, Position::Nested, inner)?;
        if is_map {
            out.push_str(", ");
            write_value(out, value, Position::Nested, inner)?;
            out.push(')');
        }
    }
    out.push(')');
    Ok(())
}

fn write_leaf(out: &mut String, value: &dyn Value, position: Position) -> Result<()> {
    let text = leaf::write(value)?;
    match (leaf::is_free_text(value.kind()), position) {
        (false, _) => push_word(out, &text, |c| !(c.is_whitespace() || is_unprintable(c) || "\"(),=[]".contains(c))),
        (true, Position::Nested) => push_quoted(out, &text),
        (true, Position::Alone) if super::read::as_localised(&text).is_some() => {
            out.push_str("INVTEXT(");
            push_quoted(out, &text);
            out.push(')');
        }
        (true, Position::Alone) => out.push_str(&text),
    }
    Ok(())
}
