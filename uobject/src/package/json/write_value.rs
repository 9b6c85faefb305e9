//! Printing an encoded value as JSON.

use std::time::Duration;

use super::node::compact;
use super::printer::Printer;
use super::{can_be_null, suits_as_key};
use crate::error::Result;
use crate::package::Document;
use crate::package::document::leaf::Leaf;
use crate::package::document::schema::{Member, Shape, Ty};
use crate::package::document::table::{Link, Linked};
use crate::package::document::walk::read_variant;
use crate::package::document::wire::{Input, Present};
use crate::realm::plain_path;
use crate::reflect::Scalar;
use crate::reflect::json::name_of_non_finite;

/// A list of this many numbers stays on one line, as a vector or a matrix.
const SHORT_LIST: usize = 16;
/// A longer one takes no more lines than this.
const MAX_LINES: usize = 32;

pub(crate) fn one_line(document: &Document, ty: Ty, value: &[u8]) -> Result<String> {
    let mut out = Printer::one_line();
    print_value(document, ty, &mut Input(value), &mut out)?;
    Ok(out.text)
}

pub(super) fn print_value(document: &Document, ty: Ty, input: &mut Input<'_>, out: &mut Printer) -> Result<()> {
    let schema = &document.schema;
    match &schema[ty] {
        Shape::Leaf(Leaf::Soft) => {
            let path = input.text()?;
            let address = out.addresses.as_ref().and_then(|addresses| addresses.get(path).cloned());
            out.string(address.as_deref().unwrap_or(path));
        }
        Shape::Leaf(leaf) => print_leaf(*leaf, input, out)?,
        Shape::Object => match Link::read(input)?.target() {
            Linked::Import(index) if out.addresses.is_none() => out.string(&plain_path(&document.imports[index])),
            Linked::Import(index) => out.string(&document.imports[index]),
            Linked::Object(index) => out.string(&document.key(index)),
            Linked::Nothing => out.string("None"),
        },
        Shape::Flags(names) => print_flags(names, input.wide()?, out),
        Shape::Option(_) if !input.flag()? => out.raw("null"),
        Shape::Option(item) if can_be_null(schema, *item) => print_items(document, [*item], true, input, out)?,
        Shape::Option(item) => print_value(document, *item, input, out)?,
        Shape::List(item) => {
            let length = input.count()?;
            let is_number = matches!(schema[*item], Shape::Leaf(Leaf::Int(_) | Leaf::UInt(_) | Leaf::F32 | Leaf::F64));
            let is_packed = is_number && document.version > 1;
            // A power of two, so that a list that grows seldom moves its numbers to other lines.
            let row = if is_packed { length.div_ceil(MAX_LINES).next_power_of_two().max(SHORT_LIST) } else { 1 };
            out.open('[', is_number && length <= SHORT_LIST);
            for index in 0..length {
                print_value(document, *item, input, if index % row == 0 { out.item() } else { out.item_beside() })?;
            }
            out.close(']');
        }
        Shape::Map(key, value) => print_map(document, [*key, *value], input, out)?,
        Shape::Tuple(items) => {
            if items.is_empty() {
                Present::start(input, 0)?.next(input)?;
            }
            print_items(document, items.iter().copied(), are_plain(document, items), input, out)?;
        }
        Shape::Enum(variants) => print_variant(document, read_variant(variants, input)?.1, input, out)?,
        _ => print_record(document, schema.members(ty), input, out)?,
    }
    Ok(())
}

fn are_plain(document: &Document, types: &[Ty]) -> bool {
    types.iter().all(|&ty| matches!(document.schema[ty], Shape::Leaf(_) | Shape::Object))
}

fn print_items(
    document: &Document,
    types: impl IntoIterator<Item = Ty>,
    inline: bool,
    input: &mut Input<'_>,
    out: &mut Printer,
) -> Result<()> {
    out.open('[', inline);
    for ty in types {
        print_value(document, ty, input, out.item())?;
    }
    out.close(']');
    Ok(())
}

fn print_map(document: &Document, types: [Ty; 2], input: &mut Input<'_>, out: &mut Printer) -> Result<()> {
    let key = match document.schema[types[0]] {
        Shape::Leaf(leaf) if suits_as_key(&document.schema, types[0]) => Some(leaf),
        _ => None,
    };
    out.open(if key.is_some() { '{' } else { '[' }, false);
    for _ in 0..input.count()? {
        match key {
            Some(leaf) => print_key(leaf, input, out).and_then(|()| print_value(document, types[1], input, out))?,
            None => print_items(document, types, are_plain(document, &types), input, out.item())?,
        }
    }
    out.close(if key.is_some() { '}' } else { ']' });
    Ok(())
}

fn print_key(leaf: Leaf, input: &mut Input<'_>, out: &mut Printer) -> Result<()> {
    match leaf {
        Leaf::Int(_) | Leaf::UInt(_) => {
            let mut digits = Printer::one_line();
            print_leaf(leaf, input, &mut digits)?;
            out.key(digits.text.trim_matches('"'))
        }
        _ => out.key(input.text()?),
    };
    Ok(())
}

fn print_variant(document: &Document, variant: &Member, input: &mut Input<'_>, out: &mut Printer) -> Result<()> {
    match document.schema.members(variant.ty) {
        [] => out.string(&variant.name),
        fields => {
            out.open('{', false);
            print_record(document, fields, input, out.key(&variant.name))?;
            out.close('}');
        }
    }
    Ok(())
}

fn print_record(document: &Document, members: &[Member], input: &mut Input<'_>, out: &mut Printer) -> Result<()> {
    out.open('{', false);
    let mut present = Present::start(input, members.len())?;
    while let Some(member) = present.next(input)? {
        print_value(document, members[member].ty, input, out.key(&members[member].name))?;
    }
    out.close('}');
    Ok(())
}

fn print_flags(names: &[(String, u128)], bits: u128, out: &mut Printer) {
    out.open('[', true);
    let unnamed = split_flags(names, bits, |name| out.item().string(name));
    if unnamed != 0 {
        out.item().integer(unnamed, unnamed);
    }
    out.close(']');
}

/// Calls `each` with the names that make up `bits`, and returns the bits that have none.
pub(crate) fn split_flags<'a>(names: &'a [(String, u128)], bits: u128, mut each: impl FnMut(&'a str)) -> u128 {
    let mut rest = bits;
    for (name, own) in names {
        if bits & own == *own && rest & own != 0 {
            each(name);
            rest &= !own;
        }
    }
    rest
}

fn print_leaf(leaf: Leaf, input: &mut Input<'_>, out: &mut Printer) -> Result<()> {
    match leaf.read(input)? {
        Scalar::Bool(value) => out.raw(value),
        Scalar::Int(n) => out.integer(n, n.unsigned_abs()),
        Scalar::UInt(n) => out.integer(n, n),
        Scalar::F32(n) if n.is_finite() => out.raw(format_args!("{n:?}")),
        Scalar::F64(n) if n.is_finite() => out.raw(format_args!("{n:?}")),
        Scalar::F32(n) => out.string(name_of_non_finite(n.into())),
        Scalar::F64(n) => out.string(name_of_non_finite(n)),
        Scalar::Char(value) => out.string(value.encode_utf8(&mut [0; 4])),
        Scalar::Duration(span) => print_duration(span, out),
        Scalar::Path(path) => out.string(&path.to_string_lossy()),
        Scalar::Foreign(json) => out.raw(compact(&json)),
        Scalar::Text(text) | Scalar::Soft(text) | Scalar::Class(text) => out.string(text),
        Scalar::Name(_) | Scalar::Flags(_) | Scalar::Object(_) => unreachable!("no leaf is read as these"),
    }
    Ok(())
}

/// Seconds, in quotes if they have more digits than an `f64` keeps.
fn print_duration(span: Duration, out: &mut Printer) {
    let exact = format!("{}.{:09}", span.as_secs(), span.subsec_nanos());
    let seconds = exact.trim_end_matches('0').trim_end_matches('.');
    if seconds.len() <= 15 { out.raw(seconds) } else { out.string(seconds) }
}
