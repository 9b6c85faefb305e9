//! The difference between two versions of a value, as bytes.

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;
use uobject::reflect::{Edit, Kind, ListAction, Patch};

use super::{Codec, Data, Shape, deeper, differing};
use crate::error::{Result, malformed};
use crate::wire::{Put, Reader};

/// Begins a value that is sent whole.
const WHOLE: u8 = 0;

impl Codec {
    /// Writes what turns `old` into `new`.
    pub fn put_change(self, out: &mut Vec<u8>, old: &Data, new: &Data, shape: Shape) {
        match (old, new) {
            (Data::Record(was, old), Data::Record(variant, new)) if was == variant && old != new => {
                let changed = (0..new.len()).filter(|&at| old[at] != new[at]);
                out.positions(new.len(), changed.clone());
                changed.for_each(|at| self.put_change(out, &old[at], &new[at], shape.member(*variant, at)));
            }
            (Data::List(old), Data::List(new)) if !old.is_empty() && !new.is_empty() && old != new => {
                self.put_stretches(out, old, new, shape.item().expect("it was captured from a list"));
            }
            (_, Data::Record(..) | Data::List(_)) => {
                out.push(WHOLE);
                self.put(out, new, shape);
            }
            _ => self.put(out, new, shape),
        }
    }

    fn put_stretches(self, out: &mut Vec<u8>, old: &[Data], new: &[Data], item: Shape) {
        let stretches = stretches(old, new);
        out.count(stretches.len());
        let mut done = 0;
        for (gone, come) in stretches {
            let changed = gone.len().min(come.len());
            out.count(gone.start - done);
            out.count(changed);
            gone.clone().zip(come.clone()).for_each(|(was, is)| self.put_change(out, &old[was], &new[is], item));
            out.count(gone.len() - changed);
            self.put_items(out, &new[come.start + changed..come.end], item);
            done = gone.end;
        }
    }

    /// Applies what `put_change` wrote. After an error `data` is of no use.
    #[inline]
    pub fn read_change(self, reader: &mut Reader<'_>, data: &mut Data, shape: Shape) -> Result<()> {
        if let (Shape::Value(kind @ (Kind::F32 | Kind::F64)), Data::Number(bits)) = (shape, &mut *data) {
            return self.read_float(reader, kind).map(|new| *bits = new);
        }
        match shape.leaf() {
            Some(kind) => self.read_leaf(reader, kind).map(|new| *data = new),
            None => self.read_change_at(reader, data, shape, 0),
        }
    }

    fn read_change_at(self, reader: &mut Reader<'_>, data: &mut Data, shape: Shape, depth: usize) -> Result<()> {
        if shape.leaf().is_some() {
            return self.read_change(reader, data, shape);
        } else if let [WHOLE, rest @ ..] = reader.0 {
            reader.0 = rest;
            return self.read_at(reader, shape, depth).map(|new| *data = new);
        }
        let depth = deeper(depth)?;
        match (data, shape.item()) {
            (Data::Record(variant, members), _) => {
                let members = Arc::make_mut(members);
                let mut changed = reader.positions(members.len())?;
                changed
                    .try_for_each(|at| self.read_change_at(reader, &mut members[at], shape.member(*variant, at), depth))
            }
            (Data::List(items), Some(item)) => {
                let items = Arc::make_mut(items);
                let mut old = std::mem::replace(items, Vec::with_capacity(items.len())).into_iter();
                for _ in 0..reader.count()? {
                    let kept = reader.below(old.len() + 1)?;
                    items.extend(old.by_ref().take(kept));
                    let changed = reader.below(old.len() + 1)?;
                    for mut element in old.by_ref().take(changed) {
                        self.read_change_at(reader, &mut element, item, depth)?;
                        items.push(element);
                    }
                    let removed = reader.below(old.len() + 1)?;
                    old.by_ref().take(removed).for_each(drop);
                    self.read_items(reader, item, depth, items)?;
                }
                items.extend(old);
                Ok(())
            }
            _ => Err(malformed("it changes a value that was never sent")),
        }
    }
}

/// The elements of `old` that go, each with those of `new` that take their place, in rising order.
fn stretches(old: &[Data], new: &[Data]) -> Vec<(Range<usize>, Range<usize>)> {
    let (gone, come) = differing(old, new);
    if gone.is_empty() || come.is_empty() || gone.len() + come.len() == 2 {
        return vec![(gone, come)];
    }
    // Equal elements get equal numbers, and a patch between those lists aligns them.
    let mut numbers = AHashMap::new();
    let [from, to] = [&old[gone.clone()], &new[come.clone()]].map(|items| {
        Vec::from_iter(items.iter().map(|item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        }))
    });
    let Ok(Edit::List { edits, .. }) = Patch::between(&from, &to).map(Patch::into_edit) else {
        return vec![(gone, come)];
    };
    let (mut removed, mut inserted) = (0, 0);
    let stretch = |edit: uobject::reflect::ListEdit| {
        let (remove, insert) = match edit.action {
            ListAction::Splice { remove, insert } => (remove, insert.len()),
            _ => (1, 1),
        };
        let (was, is) = (gone.start + edit.index + removed - inserted, come.start + edit.index);
        (removed, inserted) = (removed + remove, inserted + insert);
        (was..was + remove, is..is + insert)
    };
    edits.into_iter().map(stretch).collect()
}
