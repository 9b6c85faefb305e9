//! Applying an edit. What it replaces moves into the inverse, so nothing of users' is dropped or cloned but keys.

use super::compare::is_number;
use super::{Edit, EntryEdit, ListAction, ListEdit};
use crate::error::{Error, Result, error};
use crate::reflect::{Kind, Value, fingerprint};

/// A splice that removes more elements than this finds them by their position alone.
const MAX_MARKS: usize = 256;

/// What to do about a value that is not as the edit expects it.
#[derive(Clone, Copy, PartialEq)]
enum Misfit {
    Refuse,
    /// Find elements again that have moved, and pass over what is gone.
    Adapt,
}

impl Edit {
    /// Applies all or nothing, and gives the inverse.
    pub(crate) fn apply(self, target: &mut dyn Value) -> Result<Edit> {
        exchange(self, target, Misfit::Refuse)
    }

    /// Applies what still fits to a value that others may have changed meanwhile, and gives the inverse of that.
    pub(crate) fn apply_what_fits(self, target: &mut dyn Value) -> Edit {
        let mut inverse = exchange(self, target, Misfit::Adapt).unwrap_or_default();
        inverse.mark(target);
        inverse
    }

    /// Notes which elements of the lists in `target`, the value that it fits now, it is about.
    pub(crate) fn mark(&mut self, target: &dyn Value) {
        match self {
            Edit::Nothing | Edit::Replace(_) => {}
            Edit::Children { children, .. } => {
                children
                    .iter_mut()
                    .for_each(|(index, edit)| target.child(*index).into_iter().for_each(|child| edit.mark(child)));
            }
            Edit::List { edits, .. } => mark_list(edits, target),
            Edit::Entries(entries) => {
                for (key, edit) in entries {
                    if let (EntryEdit::Change(edit), Some(entry)) = (edit, target.entry(&**key)) {
                        edit.mark(entry);
                    }
                }
            }
            // The later ones are about values that only the earlier ones bring about.
            Edit::Sequence(edits) => edits.iter_mut().take(1).for_each(|edit| edit.mark(target)),
        }
    }
}

fn mark_list(edits: &mut [ListEdit], list: &dyn Value) {
    let are_numbers = matches!(list.kind(), Kind::List(item) if is_number(item.kind()));
    // Edits run from the front, each shifting what follows, or from the back, where none shifts a later one.
    let is_rising = edits.is_sorted_by_key(|edit| edit.index);
    let (mut added, mut removed) = (0, 0);
    for ListEdit { index, action, marks } in edits {
        let start = if is_rising { (*index + removed).saturating_sub(added) } else { *index };
        let count = match action {
            ListAction::Change(edit) => {
                list.child(start).into_iter().for_each(|item| edit.mark(item));
                usize::from(!are_numbers)
            }
            ListAction::Splice { remove, insert } => {
                (added, removed) = (added + insert.len(), removed + *remove);
                if *remove > MAX_MARKS || (are_numbers && *remove == insert.len()) { 0 } else { *remove }
            }
        };
        *marks = (start..start + count).filter_map(|index| list.child(index)).map(fingerprint).collect();
    }
}

fn misfit(target: &dyn Value, what: &str) -> Error {
    error!(Conflict, "the patch does not fit this {}: {what}", target.ty())
}

/// Applies each item, or none. Gives their inverses, in the order in which those apply.
fn each<T>(
    items: Vec<T>,
    target: &mut dyn Value,
    policy: Misfit,
    apply: impl Fn(T, &mut dyn Value, &mut Vec<T>) -> Result<()>,
) -> Result<Vec<T>> {
    let mut inverses = Vec::with_capacity(items.len());
    for item in items {
        if let (Err(error), Misfit::Refuse) = (apply(item, target, &mut inverses), policy) {
            inverses.into_iter().rev().for_each(|inverse| _ = apply(inverse, target, &mut Vec::new()));
            return Err(error);
        }
    }
    inverses.reverse();
    Ok(inverses)
}

fn exchange(edit: Edit, target: &mut dyn Value, policy: Misfit) -> Result<Edit> {
    Ok(match edit {
        Edit::Nothing => Edit::Nothing,
        Edit::Replace(mut value) => target.swap(&mut *value).map(|()| Edit::Replace(value))?,
        Edit::Children { variant, .. } if variant != target.raw_variant() => {
            return Err(misfit(target, "it has another variant"));
        }
        Edit::Children { variant, children } => {
            let mut children = each(children, target, policy, |(index, edit), target, inverses| {
                let Some(child) = target.child_mut(index) else { return Err(misfit(target, "it lacks a child")) };
                exchange(edit, child, policy).map(|inverse| inverses.push((index, inverse)))
            })?;
            if children.is_sorted_by(|a, b| a.0 > b.0) {
                children.reverse();
            }
            Edit::Children { variant, children }
        }
        Edit::List { length, edits } => {
            let has_shifted = length != target.len();
            if target.raw_sequence().is_none() || (has_shifted && policy == Misfit::Refuse) {
                return Err(misfit(target, &format!("it is no list of {length}")));
            }
            let edits = each(edits, target, policy, |edit, list, inverses| {
                exchange_in_list(edit, list, has_shifted, policy, inverses)
            })?;
            Edit::List { length: target.len(), edits }
        }
        Edit::Entries(entries) => Edit::Entries(each(entries, target, policy, |(key, edit), map, inverses| {
            exchange_entry(&*key, edit, map, policy).map(|inverse| inverses.push((key, inverse)))
        })?),
        Edit::Sequence(edits) => Edit::Sequence(each(edits, target, policy, |edit, target, inverses| {
            let mut inverse = exchange(edit, target, policy)?;
            if policy == Misfit::Adapt {
                inverse.mark(target);
            }
            inverses.push(inverse);
            Ok(())
        })?),
    })
}

/// The element with this fingerprint that is nearest to `index`.
fn find_marked(list: &dyn Value, index: usize, mark: u64) -> Option<usize> {
    let outwards =
        (0..=list.len().max(index)).flat_map(|distance| [index.checked_sub(distance), Some(index + distance + 1)]);
    outwards.flatten().find(|&index| list.child(index).is_some_and(|item| fingerprint(item) == mark))
}

fn exchange_in_list(
    edit: ListEdit,
    list: &mut dyn Value,
    has_shifted: bool,
    policy: Misfit,
    inverses: &mut Vec<ListEdit>,
) -> Result<()> {
    let ListEdit { index, action, marks } = edit;
    let marks = if policy == Misfit::Adapt { &marks[..] } else { &[] };
    let mut splice = |list: &mut dyn Value, start: usize, count: usize, mut run: Box<dyn Value>| {
        let (remove, range) = (run.len(), start..start + count);
        if !list.raw_sequence_mut().is_some_and(|items| items.exchange_range(range, &mut *run)) {
            return Err(misfit(list, "its elements are of another type"));
        }
        inverses.push(ListEdit::new(start, ListAction::Splice { remove, insert: run }));
        Ok(())
    };
    match action {
        ListAction::Change(edit) => {
            let moved_to = marks.first().filter(|_| has_shifted).and_then(|&mark| find_marked(list, index, mark));
            let index = moved_to.unwrap_or(index);
            let Some(item) = list.child_mut(index) else { return Err(misfit(list, "it lacks an element")) };
            exchange(edit, item, policy).map(|inverse| inverses.push(ListEdit::new(index, ListAction::Change(inverse))))
        }
        ListAction::Splice { remove, insert } => {
            let is_in_range = index.checked_add(remove).is_some_and(|end| end <= list.len());
            let is_marked = |(offset, &mark): (usize, &u64)| {
                list.child(index + offset).is_some_and(|item| fingerprint(item) == mark)
            };
            if is_in_range
                && (marks.iter().enumerate().all(is_marked)
                    || !(has_shifted || marks.iter().any(|&mark| find_marked(list, index, mark).is_some())))
            {
                return splice(list, index, remove, insert);
            }
            if policy == Misfit::Refuse {
                return Err(misfit(list, "it lacks an element"));
            }
            for &mark in marks {
                if let Some(found) = find_marked(list, index, mark)
                    && let Some(none) = list.raw_sequence().map(|items| items.copy_range(0..0))
                {
                    splice(list, found, 1, none)?;
                }
            }
            let start = index.min(list.len());
            let count = if marks.is_empty() { remove.min(list.len() - start) } else { 0 };
            splice(list, start, count, insert)
        }
    }
}

fn exchange_entry(key: &dyn Value, edit: EntryEdit, map: &mut dyn Value, policy: Misfit) -> Result<EntryEdit> {
    match (edit, map.entry(key).is_some()) {
        (EntryEdit::Insert(value), false) => map.insert_entry(key.to_boxed(), value).map(|()| EntryEdit::Remove),
        (EntryEdit::Insert(value), true) if policy == Misfit::Adapt => {
            exchange_entry(key, EntryEdit::Change(Edit::Replace(value)), map, policy)
        }
        (EntryEdit::Insert(_), true) => Err(misfit(map, "it has a key that the patch adds")),
        (EntryEdit::Remove, _) => {
            map.remove_entry(key).map(EntryEdit::Insert).ok_or_else(|| misfit(map, "it lacks a key"))
        }
        (EntryEdit::Change(edit), _) => match map.entry_mut(key) {
            Some(entry) => exchange(edit, entry, policy).map(EntryEdit::Change),
            None => Err(misfit(map, "it lacks a key")),
        },
    }
}
