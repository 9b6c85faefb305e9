//! Merging the order of things that each occur once: siblings, the elements of a list, the keys of a map.

use std::hash::Hash;

use ahash::{AHashMap, AHashSet};

use crate::config::align::hunks;

/// All of both sides that `is_kept`, each where the side that added or moved it has it. Where both have put some
/// into one gap, ours come first. Also gives those that both have moved, to different places.
pub(super) fn merge_order<T: Copy + Eq + Hash>(lists: [&[T]; 3], is_kept: impl Fn(T) -> bool) -> (Vec<T>, Vec<T>) {
    let sets = lists.map(|list| AHashSet::from_iter(list.iter().copied()));
    let is_common = |item: &T| sets.iter().all(|set| set.contains(item));
    let [base, ours, theirs] = lists.map(|list| Vec::from_iter(list.iter().copied().filter(is_common)));
    let [we_moved, they_moved] = [ours, theirs].map(|side| {
        let runs = hunks(base.iter(), side.iter());
        AHashSet::from_iter(runs.into_iter().flat_map(|run| run.after).map(|at| side[at as usize]))
    });

    // What neither has moved is in the same order on both sides, and parts the rest into gaps.
    let is_fixed = |item: &T| is_common(item) && !we_moved.contains(item) && !they_moved.contains(item);
    let mut fixed = base.iter().copied().filter(is_fixed);
    let (mut merged, mut gaps) = (Vec::new(), [(); 2].map(|()| AHashMap::new()));
    for (gap, (ours, theirs)) in lists[1].split(is_fixed).zip(lists[2].split(is_fixed)).enumerate() {
        let is_ours_to_place = |item: &T| sets[1].contains(item) && (we_moved.contains(item) || !is_common(item));
        merged.extend(ours.iter().copied().filter(is_ours_to_place));
        merged.extend(theirs.iter().copied().filter(|item| !is_ours_to_place(item)));
        merged.extend(fixed.next());
        for (gaps, run) in gaps.iter_mut().zip([ours, theirs]) {
            gaps.extend(run.iter().map(|item| (item, gap)));
        }
    }
    merged.retain(|&item| is_kept(item));
    let is_disputed = |item: &T| we_moved.contains(item) && they_moved.contains(item) && gaps[0][item] != gaps[1][item];
    let disputed = merged.iter().copied().filter(is_disputed).collect();
    (merged, disputed)
}
