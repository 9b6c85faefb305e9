//! Which stretches of two lists differ.

use std::ops::Range;

use crate::reflect::Sequence;

/// The search for shifted elements gives up after this many insertions and removals.
const MAX_EDITS: usize = 1024;

/// Elements of the first list, and those that take their place in the second.
pub(super) type Stretch = (Range<usize>, Range<usize>);

/// In rising order. `is_same` compares an element of each.
pub(super) fn differences(
    from: &dyn Sequence,
    to: &dyn Sequence,
    is_same: impl Fn(usize, usize) -> bool,
    are_numbers: bool,
) -> Vec<Stretch> {
    let lengths = (from.length(), to.length());
    let in_place = in_place(from, to, &is_same);
    let cost: usize = in_place.iter().map(|(old, new)| old.len() + new.len()).sum();
    // Numbers that are changed in place, as by a brush, may equal their neighbours by chance.
    let is_brushed = are_numbers && lengths.0 == lengths.1 && cost <= lengths.0 / 8;
    if cost <= 2 || is_brushed {
        return in_place;
    }
    shortest(from, to, MAX_EDITS.min(cost - 1)).unwrap_or_else(|| {
        let start = in_place[0].0.start;
        let ends = (start..lengths.0).rev().zip((start..lengths.1).rev());
        let common = ends.take_while(|&(old, new)| is_same(old, new)).count();
        let middle = (start..lengths.0 - common, start..lengths.1 - common);
        if middle.0.len() + middle.1.len() < cost { vec![middle] } else { in_place }
    })
}

/// Compares the elements at equal positions.
fn in_place(from: &dyn Sequence, to: &dyn Sequence, is_same: impl Fn(usize, usize) -> bool) -> Vec<Stretch> {
    let (shared, mut found, mut end) = (from.length().min(to.length()), Vec::new(), 0);
    loop {
        let start = end + from.count_same(end, to, end);
        end = (start..shared).find(|&index| is_same(index, index)).unwrap_or(shared);
        if end == shared {
            let last = (start..from.length(), start..to.length());
            found.extend((last.0.len() + last.1.len() > 0).then_some(last));
            return found;
        }
        found.push((start..end, start..end));
    }
}

/// Myers' search for the fewest insertions and removals, which takes time in proportion to the lists or gives up.
fn shortest(from: &dyn Sequence, to: &dyn Sequence, max_edits: usize) -> Option<Vec<Stretch>> {
    let goal = (from.length(), to.length());
    if goal.0.abs_diff(goal.1) > max_edits {
        return None;
    }
    // `reached[edits][removals]` is how far into `from` that many edits, of which that many removals, can get.
    let mut reached: Vec<Vec<Option<usize>>> = Vec::new();
    let in_to = |x: usize, edits: usize, removals: usize| x + edits - 2 * removals;
    let step = |before: &[Option<usize>], edits: usize, removals: usize| {
        let by_removal = removals.checked_sub(1).and_then(|fewer| Some(before[fewer]? + 1)).filter(|&x| x <= goal.0);
        let by_insertion = before.get(removals).copied().flatten().filter(|&x| in_to(x, edits, removals) <= goal.1);
        Some((by_removal.max(by_insertion)?, by_removal > by_insertion))
    };
    let mut work = 16 * (goal.0 + goal.1);
    for edits in 0..=max_edits {
        let mut row = Vec::with_capacity(edits + 1);
        for removals in 0..=edits {
            let start = reached.last().map_or(Some(0), |before| Some(step(before, edits, removals)?.0));
            let end = start.map(|x| x + from.count_same(x, to, in_to(x, edits, removals)));
            work = work.checked_sub(1 + end.unwrap_or(0) - start.unwrap_or(0))?;
            if end.is_some_and(|x| (x, in_to(x, edits, removals)) == goal) {
                let (mut found, mut removals): (Vec<Stretch>, _) = (Vec::new(), removals);
                for edits in (1..=edits).rev() {
                    let (x, is_removal) = step(&reached[edits - 1], edits, removals)?;
                    let y = in_to(x, edits, removals);
                    let starts = (x - usize::from(is_removal), y - usize::from(!is_removal));
                    match found.last_mut() {
                        Some((old, new)) if (old.start, new.start) == (x, y) => (old.start, new.start) = starts,
                        _ => found.push((starts.0..x, starts.1..y)),
                    }
                    removals -= usize::from(is_removal);
                }
                found.reverse();
                return Some(found);
            }
            row.push(end);
        }
        reached.push(row);
    }
    None
}
