//! An order for the entries of maps and sets that depends on no hash seed or address.

use super::to_nested_text;
use crate::reflect::{Entry, Kind, Scalar, Value};

/// One leaf or branch of a key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    /// Ends a list, so that it sorts before the longer lists that start with it.
    End,
    Signed(i128),
    Unsigned(u128),
    Text(String),
}

/// Sorted by key: numbers by size, text by code point, variants as declared, handles by path.
/// A container that keeps an order of its own is left in that.
pub(crate) fn sorted_entries(container: &dyn Value) -> Vec<Entry<'_>> {
    if container.keeps_order() {
        return container.entries().collect();
    }
    let mut keyed: Vec<_> = container.entries().map(|entry| (pieces(entry.0), entry)).collect();
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    // Keys that differ can look the same, as dead handles do.
    for ties in keyed.chunk_by_mut(|a, b| a.0 == b.0) {
        ties.sort_by_cached_key(|(_, (_, value))| to_nested_text(*value).ok());
    }
    keyed.into_iter().map(|(_, entry)| entry).collect()
}

fn pieces(key: &dyn Value) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut pending = vec![Some(key)];
    while let Some(next) = pending.pop() {
        let Some(value) = next else {
            pieces.push(Piece::End);
            continue;
        };
        let kind = value.kind();
        if kind.is_scalar() || matches!(kind, Kind::Set(_) | Kind::Map(..)) {
            pieces.push(whole(value));
        } else {
            pieces.push(Piece::Unsigned(value.raw_variant() as u128));
            pending.push(None);
            pending.extend((0..value.len()).rev().map(|index| value.child(index)));
        }
    }
    pieces
}

fn whole(value: &dyn Value) -> Piece {
    match value.scalar() {
        Ok(Scalar::Int(number)) => Piece::Signed(number),
        Ok(Scalar::UInt(number) | Scalar::Flags(number)) => Piece::Unsigned(number),
        Ok(Scalar::Duration(span)) => Piece::Unsigned(span.as_nanos()),
        Ok(Scalar::Char(character)) => Piece::Unsigned(character.into()),
        Ok(Scalar::Text(text)) => Piece::Text(text.to_owned()),
        // A key that has no text fails when it is written, wherever it sorts.
        _ => Piece::Text(super::to_text(value).unwrap_or_default()),
    }
}
