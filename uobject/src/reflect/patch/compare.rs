//! Finding the edit that turns one value into another.

use super::align::differences;
use super::{Edit, EntryEdit, ListAction, ListEdit};
use crate::reflect::{Kind, Value, fingerprint};

/// What lies deeper is replaced as a whole, so that comparing takes little stack.
const MAX_DEPTH: usize = 32;

impl Edit {
    /// Both are of one type.
    pub(crate) fn between(from: &dyn Value, to: &dyn Value) -> Edit {
        compare(from, to, 0)
    }
}

pub(super) fn is_number(kind: Kind) -> bool {
    matches!(kind, Kind::Bool | Kind::Int(_) | Kind::UInt(_) | Kind::F32 | Kind::F64)
}

fn compare(from: &dyn Value, to: &dyn Value, depth: usize) -> Edit {
    let (kind, variant) = (from.kind(), from.raw_variant());
    match kind {
        _ if kind.is_scalar() || depth > MAX_DEPTH || variant != to.raw_variant() => whole(from, to),
        Kind::List(item) => lists(from, to, is_number(item.kind()), depth + 1),
        Kind::Set(_) | Kind::Map(..) if from.keeps_order() && !only_grows_or_shrinks(from, to) => whole(from, to),
        Kind::Set(_) | Kind::Map(..) => entries(from, to, depth + 1),
        _ => {
            let each = from.children().zip(to.children()).map(|(from, to)| compare(from, to, depth + 1));
            let children: Vec<_> = each.enumerate().filter(|(_, edit)| !edit.is_nothing()).collect();
            if children.is_empty() { Edit::Nothing } else { Edit::Children { variant, children } }
        }
    }
}

/// Whether edits by key, and their inverses, give the right order.
fn only_grows_or_shrinks(from: &dyn Value, to: &dyn Value) -> bool {
    from.entries().zip(to.entries()).all(|((from, _), (to, _))| from.same(to))
}

fn whole(from: &dyn Value, to: &dyn Value) -> Edit {
    if from.same(to) { Edit::Nothing } else { Edit::Replace(to.to_boxed()) }
}

fn lists(from: &dyn Value, to: &dyn Value, are_numbers: bool, depth: usize) -> Edit {
    let (Some(old_list), Some(new_list)) = (from.raw_sequence(), to.raw_sequence()) else { return whole(from, to) };
    let pair = |old, new| from.child(old).zip(to.child(new));
    let is_same = |old, new| pair(old, new).is_some_and(|(old, new)| old.same(new));
    let mut edits = Vec::new();
    for (old, new) in differences(old_list, new_list, is_same, are_numbers) {
        // An element that is changed, not replaced, keeps what it does not reflect.
        let paired = if are_numbers { 0 } else { old.len().min(new.len()) };
        for (old, index) in old.clone().zip(new.clone()).take(paired) {
            let edit = pair(old, index).map(|(old, new)| compare(old, new, depth)).filter(|edit| !edit.is_nothing());
            edits.extend(edit.map(|edit| ListEdit::new(index, ListAction::Change(edit))));
        }
        if old.len().max(new.len()) > paired {
            let (remove, insert) = (old.len() - paired, new_list.copy_range(new.start + paired..new.end));
            edits.push(ListEdit::new(new.start + paired, ListAction::Splice { remove, insert }));
        }
    }
    if edits.is_empty() { Edit::Nothing } else { Edit::List { length: old_list.length(), edits } }
}

fn entries(from: &dyn Value, to: &dyn Value, depth: usize) -> Edit {
    let removed = from.entries().filter(|(key, _)| to.entry(*key).is_none());
    let mut edits: Vec<_> = removed.map(|(key, _)| (key.to_boxed(), EntryEdit::Remove)).collect();
    // The last goes first, so that the inverse puts them back in their order.
    edits.reverse();
    for (key, new) in to.entries() {
        match from.raw_collection().and_then(|from| from.find(key)) {
            Some((old_key, old)) if old_key.same(key) => match compare(old, new, depth) {
                Edit::Nothing => {}
                edit => edits.push((key.to_boxed(), EntryEdit::Change(edit))),
            },
            // An equal key may be spelled another way.
            respelled => {
                edits.extend(respelled.map(|(old_key, _)| (old_key.to_boxed(), EntryEdit::Remove)));
                edits.push((key.to_boxed(), EntryEdit::Insert(new.to_boxed())));
            }
        }
    }
    if !from.keeps_order() {
        // The order of a hash container differs from run to run, and that of a patch must not.
        edits.sort_by_cached_key(|(key, edit)| (!matches!(edit, EntryEdit::Remove), fingerprint(&**key)));
    }
    if edits.is_empty() { Edit::Nothing } else { Edit::Entries(edits) }
}
