//! The nodes that the server has renamed out of their parents. The client may not have those parents.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Strays {
    parents: BTreeMap<u64, u64>,
    /// The same pairs, with the parent first.
    children: BTreeSet<(u64, u64)>,
}

impl Strays {
    pub fn set_parent(&mut self, child: u64, parent: Option<u64>) {
        if let Some(former) = self.parents.remove(&child) {
            self.children.remove(&(former, child));
        }
        if let Some(parent) = parent {
            self.parents.insert(child, parent);
            self.children.insert((parent, child));
        }
    }

    pub fn parent_of(&self, child: u64) -> Option<u64> {
        self.parents.get(&child).copied()
    }

    pub fn children_of(&self, parent: u64) -> impl Iterator<Item = u64> {
        self.children.range((parent, 0)..=(parent, u64::MAX)).map(|&(_, child)| child)
    }
}
