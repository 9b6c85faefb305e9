//! Which element of an old list each element of a new one comes from.

use std::collections::VecDeque;
use std::hash::Hash;

use ahash::AHashMap;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Interner};

/// How far ahead the likeliest origin of a changed element is looked for.
const WINDOW: usize = 32;

/// The old element that a new one is, or is a changed form of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Origin {
    pub index: usize,
    /// False if it has moved. Those that stay are in their old order.
    pub stays: bool,
}

impl Origin {
    pub(super) fn staying(index: usize) -> Self {
        Self { index, stays: true }
    }
}

/// The runs in which two lists differ.
pub(crate) fn hunks<T: Eq + Hash>(old: impl Iterator<Item = T>, new: impl Iterator<Item = T>) -> Vec<Hunk> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(0) };
    input.update_before(old);
    input.update_after(new);
    Diff::compute(Algorithm::Myers, &input).hunks().collect()
}

/// The origin of each new element. `likeness` of an old and a new position helps where some changed and others went.
pub(crate) fn align<T: Eq + Hash>(
    old: &[T],
    new: &[T],
    likeness: impl Fn(usize, usize) -> usize,
) -> Vec<Option<Origin>> {
    let runs = differing_runs(old, new);
    let mut origins = vec![None; new.len()];
    let mut is_taken = vec![true; old.len()];
    let mut gone = AHashMap::<_, VecDeque<_>>::new();
    for &index in runs.iter().flat_map(|(before, _)| before) {
        is_taken[index] = false;
        gone.entry(&old[index]).or_default().push_back(index);
    }

    let mut equal = (0..old.len()).filter(|&index| is_taken[index]);
    let mut added = runs.iter().flat_map(|(_, after)| after).peekable();
    for (position, origin) in origins.iter_mut().enumerate() {
        *origin = match added.next_if_eq(&&position) {
            None => equal.next().map(Origin::staying),
            Some(_) => {
                gone.get_mut(&new[position]).and_then(VecDeque::pop_front).map(|index| Origin { index, stays: false })
            }
        };
    }
    origins.iter().flatten().for_each(|origin| is_taken[origin.index] = true);

    for (mut before, mut after) in runs {
        before.retain(|&index| !is_taken[index]);
        after.retain(|&position| origins[position].is_none());
        let pairs = match before.len() <= after.len() {
            true => pair(&before, &after, &likeness),
            false => {
                pair(&after, &before, |new, old| likeness(old, new)).into_iter().map(|(new, old)| (old, new)).collect()
            }
        };
        pairs.into_iter().for_each(|(index, position)| origins[position] = Some(Origin::staying(index)));
    }
    origins
}

/// The positions on either side of each run.
fn differing_runs<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<(Vec<usize>, Vec<usize>)> {
    let hunks = hunks(old.iter(), new.iter());
    // From `3,2` to `2,2` the first changed, though one could also have gone and another come.
    let in_place: Vec<_> = (0..old.len()).filter(|&at| new.get(at) != Some(&old[at])).collect();
    if old.len() == new.len() && in_place.len() <= hunks.iter().map(|hunk| hunk.before.len()).sum() {
        return in_place.into_iter().map(|at| (vec![at], vec![at])).collect();
    }
    let positions = |range: std::ops::Range<u32>| range.map(|at| at as usize).collect();
    hunks.into_iter().map(|hunk| (positions(hunk.before), positions(hunk.after))).collect()
}

/// Gives each of `few` a partner among `many`, keeping their order.
fn pair(few: &[usize], mut many: &[usize], likeness: impl Fn(usize, usize) -> usize) -> Vec<(usize, usize)> {
    let partner = |(done, &one): (usize, &usize)| {
        let spare = (many.len() - (few.len() - done)).min(WINDOW);
        let best = (0..=spare).rev().max_by_key(|&skipped| likeness(one, many[skipped])).unwrap_or(0);
        let found = many[best];
        many = &many[best + 1..];
        (one, found)
    };
    few.iter().enumerate().map(partner).collect()
}
