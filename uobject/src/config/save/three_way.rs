//! Adding the program's change of a value to a change that somebody else made meanwhile.

use ahash::AHashMap;

use crate::config::align::{Origin, align};
use crate::error::Result;
use crate::property::to_text;
use crate::reflect::{Kind, Value};

/// `theirs` with what `ours` changed of `base`. Where both changed one member, element or entry, ours holds.
pub(super) fn merge(base: &dyn Value, ours: &dyn Value, theirs: &dyn Value) -> Result<Box<dyn Value>> {
    if ours.same(base) {
        return Ok(theirs.to_boxed());
    }
    let mut merged = ours.to_boxed();
    match ours.kind() {
        _ if theirs.same(base) || ours.kind().is_scalar() => {}
        Kind::List(_) => {
            merged.clear()?;
            let [base, ours, theirs] = [base, ours, theirs].map(|list| list.children().collect::<Vec<_>>());
            for element in merge_lists(&base, &ours, &theirs)? {
                merged.insert(merged.len(), element)?;
            }
        }
        Kind::Set(_) | Kind::Map(..) => {
            for (key, old) in base.entries() {
                if theirs.entry(key).is_none() && ours.entry(key).is_some_and(|own| own.same(old)) {
                    merged.remove_entry(key);
                }
            }
            for (key, other) in theirs.entries() {
                match (base.entry(key), ours.entry(key)) {
                    (Some(old), Some(own)) => merged.insert_entry(key.to_boxed(), merge(old, own, other)?)?,
                    (None, None) => merged.insert_entry(key.to_boxed(), other.to_boxed())?,
                    _ => {}
                }
            }
        }
        _ if has_same_shape(base, ours) && has_same_shape(base, theirs) => {
            for (position, ((old, own), other)) in
                base.children().zip(ours.children()).zip(theirs.children()).enumerate()
            {
                let mut child = merge(old, own, other)?;
                merged.child_mut(position).map(|place| place.swap(&mut *child)).transpose()?;
            }
        }
        _ => {}
    }
    Ok(merged)
}

/// Whether the children of one are those of the other.
pub(super) fn has_same_shape(a: &dyn Value, b: &dyn Value) -> bool {
    a.len() == b.len() && a.variant().map(|variant| variant.name()) == b.variant().map(|variant| variant.name())
}

/// The element of `old` that each of `new` comes from.
pub(super) fn origins(old: &[&dyn Value], new: &[&dyn Value]) -> Result<Vec<Option<Origin>>> {
    let likeness =
        |was: usize, is: usize| old[was].children().zip(new[is].children()).filter(|(a, b)| a.same(*b)).count();
    Ok(align(&texts(old)?, &texts(new)?, likeness))
}

fn texts(values: &[&dyn Value]) -> Result<Vec<String>> {
    values.iter().map(|&value| to_text(value)).collect()
}

fn merge_lists(base: &[&dyn Value], ours: &[&dyn Value], theirs: &[&dyn Value]) -> Result<Vec<Box<dyn Value>>> {
    // What became of each old element in their list, and what they added before each, or at the end.
    let (mut survivors, mut added_before) = (vec![None; base.len()], vec![Vec::new(); base.len() + 1]);
    let (our_origins, their_origins) = (origins(base, ours)?, origins(base, theirs)?);
    let mut our_forms = vec![None; base.len()];
    let mut our_additions = AHashMap::<_, usize>::new();
    for (&element, origin) in ours.iter().zip(&our_origins) {
        match origin {
            Some(origin) => our_forms[origin.index] = Some(element),
            None => *our_additions.entry(to_text(element)?).or_default() += 1,
        }
    }

    let (mut next, mut is_moved) = (0, vec![false; base.len()]);
    for (&element, origin) in theirs.iter().zip(their_origins) {
        match origin {
            Some(Origin { index, stays: true }) => (survivors[index], next) = (Some(element), index + 1),
            Some(Origin { index, stays: false }) => {
                is_moved[index] = true;
                added_before[next].extend(our_forms[index]);
            }
            // What both added is there once.
            None => match our_additions.get_mut(&to_text(element)?) {
                Some(count @ 1..) => *count -= 1,
                _ => added_before[next].push(element),
            },
        }
    }

    let (mut merged, mut next) = (Vec::new(), 0);
    let mut add_theirs_before = |merged: &mut Vec<Box<dyn Value>>, end: usize| {
        merged.extend(added_before.iter().take(end + 1).skip(next).flatten().map(|element| element.to_boxed()));
        next = next.max(end + 1);
    };
    for (&own, origin) in ours.iter().zip(our_origins) {
        let Some(Origin { index, stays }) = origin else {
            merged.push(own.to_boxed());
            continue;
        };
        if stays {
            add_theirs_before(&mut merged, index);
        }
        match survivors[index] {
            Some(other) => merged.push(merge(base[index], own, other)?),
            None if !is_moved[index] && !own.same(base[index]) => merged.push(own.to_boxed()),
            None => {}
        }
    }
    add_theirs_before(&mut merged, base.len());
    Ok(merged)
}
