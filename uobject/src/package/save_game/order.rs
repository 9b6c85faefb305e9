//! The order of siblings. A save holds it for the objects that are new in their outer or have changed places.

use ahash::{AHashMap, AHashSet};

use super::SaveGame;
use crate::config::align::hunks;
use crate::handle::{Obj, Object};

/// For each object whose place must be saved, the next sibling that has kept its own, or none for the end.
///
/// `present` has siblings in their order. One that is new in its outer goes to the end unless it is listed.
pub(super) fn successors(
    game: &SaveGame,
    present: impl Iterator<Item = Obj<Object>>,
) -> AHashMap<Obj<Object>, Obj<Object>> {
    let rank = |object: &Obj<Object>| {
        game.origins.get_full(object).filter(|(.., origin)| origin.outer == object.outer()).map(|(rank, ..)| rank)
    };
    let mut families = AHashMap::<_, Vec<_>>::new();
    for object in present {
        let outer = object.outer().filter(|outer| game.origins.contains_key(outer));
        outer.inspect(|&outer| families.entry(outer).or_default().push((object, rank(&object))));
    }
    let mut successors = AHashMap::new();
    for siblings in families.values().filter(|all| !all.is_sorted_by_key(|(_, rank)| rank.unwrap_or(usize::MAX))) {
        let now = Vec::from_iter(siblings.iter().filter_map(|&(_, rank)| rank));
        let mut then = now.clone();
        then.sort_unstable();
        let moved = hunks(then.iter(), now.iter()).into_iter().flat_map(|run| run.after);
        let (moved, mut next) = (AHashSet::from_iter(moved.map(|at| now[at as usize])), None);
        for &(object, rank) in siblings.iter().rev() {
            match rank {
                Some(rank) if !moved.contains(&rank) => next = Some(object),
                None if next.is_none() => {}
                _ => _ = successors.insert(object, next.unwrap_or_default()),
            }
        }
    }
    successors
}

/// Puts each object before its successor, or else last. Those with the same one end up in the order that they have here.
pub(super) fn restore(places: &[(Obj<Object>, Option<Obj<Object>>)]) {
    let mut firsts = AHashMap::new();
    for &(object, successor) in places.iter().rev() {
        let successor = successor.filter(|successor| successor.is_alive() && successor.outer() == object.outer());
        let next = firsts.insert((object.outer(), successor), object).or(successor);
        // The objects of a creator cannot be moved, and are in the order in which they were made.
        _ = object.move_before(next);
    }
}
