//! Putting the objects of a JSON package in the order of a document.

use ahash::AHashMap;

use super::node::{Node, Pair};
use super::read_value::fold;
use crate::error::{Result, error};
use crate::name::{check_object_name, split_number};
use crate::package::document::order::depth_first;
use crate::package::document::table::compare_names;

/// The key of the outer, unless that is the package, and the name.
pub(super) fn split_key(key: &str) -> (Option<&str>, &str) {
    key.rsplit_once(['.', ':']).map_or((None, key), |(outer, name)| (Some(outer), name))
}

/// The position of each object among those of the file with its depth, in the order of a document.
type Order = Vec<(usize, u32)>;

/// Also returns the position in that order for each folded key and anchor. `place` gives an object's `anchor` and `after`.
pub(super) fn arrange<'a>(
    objects: &[Pair<'a>],
    place: impl Fn(usize) -> [Option<Node<'a>>; 2],
) -> Result<(Order, AHashMap<String, u32>)> {
    let mut by_key = AHashMap::with_capacity(objects.len());
    for (index, object) in objects.iter().enumerate() {
        check_object_name(split_key(&object.name).1).map_err(|error| object.key.blame(error))?;
        if by_key.insert(fold(&object.name), index as u32).is_some() {
            return Err(object.repeated());
        }
        if let [Some(anchor), _] = place(index) {
            let label = fold(&anchor.text()?);
            if !label.starts_with('#') || label.contains('.') || by_key.insert(label, index as u32).is_some() {
                return Err(anchor.expected("a label such as `#1` that no other object has"));
            }
        }
    }
    let mut inner = vec![Vec::new(); objects.len() + 1];
    for (index, object) in objects.iter().enumerate() {
        let outer = split_key(&object.name).0.map_or(Ok(objects.len()), |outer| {
            let missing = || error!(NotFound, "the outer `{outer:.80}` of this object is not in the file");
            by_key.get(&fold(outer)).map(|&outer| outer as usize).ok_or_else(|| object.key.blame(missing()))
        })?;
        inner[outer].push(index);
    }
    for siblings in inner.iter_mut().filter(|siblings| siblings.len() > 1) {
        sort_siblings(objects, siblings, |index| place(index)[1])?;
    }
    let order = depth_first(&inner);

    let mut positions = vec![None; objects.len()];
    order.iter().zip(0..).for_each(|(&(index, _), position)| positions[index] = Some(position));
    if let Some(unreached) = positions.iter().position(Option::is_none) {
        return Err(objects[unreached].key.blame(error!(Cycle, "the outers of this object form a cycle")));
    }
    by_key.values_mut().for_each(|index| *index = positions[*index as usize].unwrap_or_default());
    Ok((order, by_key))
}

fn sort_siblings<'a>(
    objects: &[Pair<'_>],
    siblings: &mut Vec<usize>,
    after: impl Fn(usize) -> Option<Node<'a>>,
) -> Result<()> {
    let mut named = Vec::from_iter(siblings.drain(..).map(|at| (split_number(split_key(&objects[at].name).1), at)));
    named.sort_by(|a, b| compare_names(a.0, b.0));
    if let Some(twins) = named.windows(2).find(|pair| compare_names(pair[0].0, pair[1].0).is_eq()) {
        return Err(objects[twins[1].1].repeated());
    }
    let afters =
        named.iter().map(|&(_, index)| after(index).map(Node::text).transpose()).collect::<Result<Vec<_>>>()?;
    let order = order_by_after(&Vec::from_iter(named.iter().map(|&(name, _)| name)), |at| afters[at].as_deref());
    siblings.extend(order.into_iter().map(|position| named[position].1));
    Ok(())
}

/// The positions of siblings whose `names` are sorted, in the order that their keys `after` give.
///
/// A merge may leave two objects after one, one after an object that has gone, or a circle. None of that is a fault.
pub(super) fn order_by_after<'a>(names: &[(&str, u32)], after: impl Fn(usize) -> Option<&'a str>) -> Vec<usize> {
    let (mut followers, mut first) = (vec![Vec::new(); names.len()], Vec::new());
    for position in 0..names.len() {
        let before = match after(position) {
            None => Ok(position.checked_sub(1)),
            Some("") => Ok(None),
            Some(name) => names.binary_search_by(|&other| compare_names(other, split_number(name))).map(Some),
        };
        before.into_iter().for_each(|before| before.map_or(&mut first, |at| &mut followers[at]).push(position));
    }
    let (mut pending, mut is_placed) = (Vec::from_iter((0..names.len()).rev()), vec![false; names.len()]);
    pending.extend(first.into_iter().rev());
    let mut order = Vec::with_capacity(names.len());
    while let Some(position) = pending.pop() {
        if !std::mem::replace(&mut is_placed[position], true) {
            order.push(position);
            pending.extend(followers[position].iter().rev());
        }
    }
    order
}
