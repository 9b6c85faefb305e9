//! Which maps keep their order, and which are sorted so that a hash seed does not show.
//!
//! Serde does not tell the two apart. The name of a well-known container does; any other map is tried out.

use super::Json;
use crate::error::Result;

/// Two keys leave a hash map in the order in which they came about every other time. So after this many tries, fewer
/// than one in 10⁹ such maps is taken for an ordered one.
const TRIES: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    /// It is part of the value.
    Own,
    /// It means nothing, so the entries are sorted.
    Arbitrary,
    Unknown,
}

impl Order {
    /// By the `type_name` of a container or of an iterator over it.
    pub(super) fn of(type_name: &str) -> Order {
        const KEEP_ORDER: [&str; 4] = ["map::", "cloned::", "copied::", "filter::"];
        let is_adapter = |name: &str| {
            name.strip_prefix("core::iter::adapters::")
                .is_some_and(|name| KEEP_ORDER.iter().any(|own| name.starts_with(own)))
        };
        let outermost = type_name.trim_start_matches('&').split('<').find(|name| !is_adapter(name)).unwrap_or_default();
        let is_in = |modules: &[&str]| modules.iter().any(|module| outermost.starts_with(module));
        if is_in(&["std::collections::hash::", "hashbrown::"]) {
            Order::Arbitrary
        } else if is_in(&["alloc::collections::", "indexmap::", "serde_json::"]) {
            Order::Own
        } else {
            Order::Unknown
        }
    }
}

pub(super) fn sort(entries: &mut [(String, Json)]) {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
}

/// Sorts the maps of unknown order, but for those whose order survives `trip`: being read and written again.
pub(super) fn settle(tree: &mut Json, trip: &dyn Fn(&Json) -> Result<Json>) -> Result<()> {
    if !is_in_doubt(tree) {
        return Ok(());
    }
    let mut sorted = tree.clone();
    sort_unknown(&mut sorted, tree, &|_| true);
    // A map that finds its way back from sorted keys, as a struct with a flattened field does, needs no order stored.
    if let Ok(back) = trip(&sorted) {
        sort_unknown(tree, &back, &|is_same_order| is_same_order);
    }
    for _ in 0..TRIES {
        if !is_in_doubt(tree) {
            break;
        }
        let back = trip(tree)?;
        sort_unknown(tree, &back, &|is_same_order| !is_same_order);
    }
    Ok(())
}

/// Whether sorting the maps of unknown order would change anything.
fn is_in_doubt(tree: &Json) -> bool {
    match tree {
        Json::List(items) => items.iter().any(is_in_doubt),
        Json::Map(entries, order) => {
            (*order == Order::Unknown && !entries.is_sorted_by_key(|entry| &entry.0))
                || entries.iter().any(|entry| is_in_doubt(&entry.1))
        }
        _ => false,
    }
}

/// Asks `should_sort` for each map of unknown order, and tells it whether its twin has the same keys in that order.
fn sort_unknown(tree: &mut Json, twin: &Json, should_sort: &dyn Fn(bool) -> bool) {
    match (tree, twin) {
        (Json::List(items), Json::List(twins)) => {
            items.iter_mut().zip(twins).for_each(|(item, twin)| sort_unknown(item, twin, should_sort));
        }
        (Json::Map(entries, order), Json::Map(twins, _)) => {
            let is_same_order = entries.iter().map(|entry| &entry.0).eq(twins.iter().map(|twin| &twin.0));
            if *order == Order::Unknown && entries.len() == twins.len() && should_sort(is_same_order) {
                sort(entries);
            }
            let (mut entries, mut twins) = (Vec::from_iter(entries), Vec::from_iter(twins));
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            twins.sort_by_key(|twin| &twin.0);
            for (entry, twin) in entries.into_iter().zip(twins).filter(|(entry, twin)| entry.0 == twin.0) {
                sort_unknown(&mut entry.1, &twin.1, should_sort);
            }
        }
        _ => {}
    }
}
