//! The edits that make the lines of a list read as another, each element keeping its line and its comment.

use ahash::AHashSet;

use super::lines::{Edits, KeyLines, removal};
use super::patch::{line_text, patch, patch_list};
use super::three_way::origins;
use crate::config::align::Origin;
use crate::config::bind::text_of;
use crate::config::ini::{Edit, NewLine, Operator};
use crate::config::merge::Line;
use crate::error::Result;
use crate::reflect::{Type, Value};

/// The position of an element of the new list, its value and its origin.
type Wanted<'v> = (usize, (&'v dyn Value, Option<Origin>));

impl<'a> KeyLines<'a> {
    pub(super) fn list(&self, have: &dyn Value, want: &dyn Value, item: &Type, restates: bool) -> Result<Edits<'a>> {
        let whole = self.whole(want);
        let is_indexed = self.merged.values.is_empty() && !self.merged.elements.is_empty();
        let in_whole = whole.as_ref().map_or(0, |(.., value)| value.len());
        // The line of each element that has one to itself.
        let mut lines = vec![None; in_whole];
        match is_indexed {
            true => lines.extend(self.merged.run_of_elements().map(|lines| lines.last().copied())),
            false => {
                let single = self.merged.values[usize::from(whole.is_some())..].iter();
                lines.extend(single.filter(|line| self.is_read(line)).copied().map(Some));
            }
        }
        let [before, after] = [have, want].map(|list| list.children().collect::<Vec<_>>());
        let restates = restates || lines.len() != before.len();
        lines.resize(before.len(), None);
        let origins = match is_indexed && before.len() == after.len() && item.kind().is_scalar() {
            // The comments of such a table are about its positions.
            true => (0..after.len()).map(|index| Some(Origin::staying(index))).collect(),
            false => origins(&before, &after)?,
        };

        let mut edits = Vec::new();
        let mut done = 0;
        if let Some((line, text, _)) = whole.filter(|(line, ..)| self.is_own(line) && !restates) {
            let has_own_line =
                |origin: &Option<Origin>| origin.is_some_and(|origin| origin.stays && origin.index >= in_whole);
            done = origins.iter().position(has_own_line).unwrap_or(after.len());
            edits.push(self.rewrite(
                line,
                patch_list(self.bindings, text, &before[..in_whole], &after[..done])?,
                want.ty(),
            ));
        }
        let list = List { lines, before, item, is_indexed: is_indexed && !restates, restates };
        edits.extend(self.elements(&list, after.into_iter().zip(origins).enumerate().skip(done).collect())?);
        Ok(edits)
    }

    /// Gives each of `wanted` a line of its own.
    fn elements(&self, list: &List<'a, '_>, wanted: Vec<Wanted<'_>>) -> Result<Edits<'a>> {
        let in_use: AHashSet<_> = list.lines.iter().flatten().map(|line| line.order()).collect();
        let is_spare = |line: &Line<'_>| !in_use.contains(&line.order());
        let (junk, old): (Vec<_>, Vec<_>) = (self.own.iter())
            .filter(|line| list.restates || !is_spare(line))
            .partition(|line| is_spare(line) && self.faults.doubted.contains(&line.order()));
        let mut new = Vec::new();
        if list.restates {
            let origin =
                old.first().filter(|first: &&Line<'_>| first.entry.operator().clears()).map(|_| Origin::staying(0));
            new.push(NewLine { origin, ..NewLine::array_start(wanted.is_empty()) });
        }
        let operator = old.last().filter(|_| !list.restates).map_or(Operator::AddUnique, |line| line.entry.operator());
        let mut inherited: Vec<_> = list.lines.iter().map(|line| line.filter(|line| !self.is_own(line))).collect();
        let (mut seen, mut next_old) = (AHashSet::new(), 0);

        for (position, (value, origin)) in wanted {
            let known = origin.and_then(|origin| Some((origin, list.lines[origin.index]?, list.before[origin.index])));
            if let Some((origin, line, old_value)) = known.filter(|(_, line, _)| !self.is_own(line) && !list.restates)
                && origin.stays
                && old_value.same(value)
                && (!list.is_indexed || origin.index == position)
            {
                inherited[origin.index] = None;
                seen.insert(line.entry.value().to_owned());
                continue;
            }
            let mut new_line = match known.filter(|(_, line, _)| self.is_own(line) && self.is_read(line)) {
                Some((origin, line, old_value)) => {
                    let index = old.partition_point(|other| other.order() < line.order());
                    // Indexed lines can stand in any order, which only their numbers then tell.
                    let stays = list.is_indexed || origin.stays && index >= next_old;
                    next_old = if stays { index + 1 } else { next_old };
                    let text = patch(self.bindings, text_of(line, list.item), old_value, value)?;
                    NewLine { origin: Some(Origin { index, stays }), ..NewLine::new(line.entry.operator(), None, text) }
                }
                None => NewLine::new(operator, None, line_text(value)?),
            };
            if list.restates && new_line.operator == Operator::Set {
                new_line.operator = Operator::AddUnique;
            }
            if !seen.insert(new_line.value.clone()) && new_line.operator == Operator::AddUnique && !list.is_indexed {
                new_line.operator = Operator::Add;
            }
            new_line.index = list.is_indexed.then(|| position.to_string());
            new.push(new_line);
        }

        let removals = inherited.into_iter().flatten().filter(|_| !list.restates && !list.is_indexed).map(removal);
        Ok(vec![
            Edit { comments_out: true, ..self.edit(&junk, Vec::new(), list.item) },
            self.edit(&old, new, list.item),
            self.edit(&[], removals.collect(), list.item),
        ])
    }
}

/// A list as its lines give it.
struct List<'a, 'v> {
    /// The line of each element that has one to itself.
    lines: Vec<Option<Line<'a>>>,
    before: Vec<&'v dyn Value>,
    item: &'v Type,
    is_indexed: bool,
    restates: bool,
}
