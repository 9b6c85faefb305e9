//! A document has siblings in their own order. JSON has them by name, and says where that differs.

use super::Document;
use super::table::compare_names;

/// The objects as JSON lists them.
pub(crate) struct ByName {
    /// Their positions: depth first, and by name within one outer.
    pub order: Vec<usize>,
    /// For each position, the sibling before it, unless that is the one before it by name.
    pub after: Vec<Option<Option<usize>>>,
}

/// Depth first, given the objects in each outer in their order. The last list is the package's.
pub(crate) fn depth_first(inner: &[Vec<usize>]) -> Vec<(usize, u32)> {
    let (mut order, mut open) = (Vec::with_capacity(inner.len()), Vec::from_iter(inner.last().map(|top| top.iter())));
    while let Some(siblings) = open.last_mut() {
        if let Some(&index) = siblings.next() {
            order.push((index, open.len() as u32 - 1));
            open.push(inner[index].iter());
        } else {
            open.pop();
        }
    }
    order
}

impl Document {
    pub(crate) fn by_name(&self) -> &ByName {
        self.by_name.get_or_init(|| {
            let entries = self.entries();
            let (mut inner, mut after) = (vec![Vec::new(); self.count + 1], Vec::with_capacity(self.count));
            for (index, entry) in entries.iter().enumerate() {
                let siblings = &mut inner[entry.outer().unwrap_or(self.count)];
                after.push(Some(siblings.last().copied()));
                siblings.push(index);
            }
            let name =
                |index: usize| (&*self.strings[entries[index].header.stem as usize], entries[index].header.suffix);
            for siblings in &mut inner {
                siblings.sort_by(|&a, &b| compare_names(name(a), name(b)));
                for (position, &index) in siblings.iter().enumerate() {
                    after[index].take_if(|after| *after == position.checked_sub(1).map(|before| siblings[before]));
                }
            }
            ByName { order: depth_first(&inner).into_iter().map(|(index, _)| index).collect(), after }
        })
    }

    /// The name of the sibling that an object comes after, which is empty for none, if JSON has to say so.
    pub(crate) fn after(&self, index: usize) -> Option<String> {
        let name = |before: usize| self.name_of(self.entries()[before].header).into_owned();
        self.by_name().after[index].map(|before| before.map(name).unwrap_or_default())
    }
}
