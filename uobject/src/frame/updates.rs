//! The list of per-frame updates, in the order in which they run.

use super::state::State;
use super::{Node, Update};
use crate::handle::Obj;
use crate::realm::with_objects;

/// An update's place in the order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub priority: i32,
    serial: u64,
}

#[derive(Clone, Copy)]
struct Entry {
    /// None while it is paused, and once it is removed.
    callback: Option<Obj<dyn Update>>,
    node: Obj<Node>,
}

/// Ranks lie apart from entries, since a tick reads only those.
#[derive(Default)]
pub(super) struct Updates {
    entries: Vec<Entry>,
    ranks: Vec<Rank>,
    /// The entries before this are in order. The others came since the last tick began, oldest first.
    ordered: usize,
    removed: usize,
    added: u64,
}

impl Updates {
    pub fn add(&mut self, node: Obj<Node>, priority: i32, is_active: bool) -> Rank {
        self.added += 1;
        let rank = Rank { priority, serial: self.added };
        self.entries.push(Entry { callback: node.cast().filter(|_| is_active), node });
        self.ranks.push(rank);
        rank
    }

    fn entry(&mut self, rank: Rank) -> &mut Entry {
        let (ordered, newer) = self.ranks.split_at(self.ordered);
        let among_newer = |_| newer.binary_search_by_key(&rank.serial, |rank| rank.serial).map(|at| at + ordered.len());
        &mut self.entries[ordered.binary_search(&rank).or_else(among_newer).expect("a target's rank is listed")]
    }

    pub fn set_active(&mut self, rank: Rank, is_active: bool) {
        let entry = self.entry(rank);
        entry.callback = entry.node.cast().filter(|_| is_active);
    }

    /// Leaves a gap, so that a tick in progress keeps its position.
    pub fn remove(&mut self, rank: Rank) {
        *self.entry(rank) = Entry { callback: None, node: Obj::default() };
        self.removed += 1;
    }

    /// Closes the gaps and sorts the newcomers in. Gives the number of entries.
    fn tidy(&mut self) -> usize {
        let is_sorted = self.ranks[self.ordered.saturating_sub(1)..].is_sorted();
        if std::mem::take(&mut self.removed) > 0 {
            let mut entries = self.entries.iter();
            self.ranks.retain(|_| entries.next().is_some_and(|entry| entry.node != Obj::default()));
            self.entries.retain(|entry| entry.node != Obj::default());
        }
        if !is_sorted {
            let mut all: Vec<_> = self.ranks.iter().copied().zip(self.entries.iter().copied()).collect();
            all.sort_by_key(|&(rank, _)| rank);
            (self.ranks, self.entries) = all.into_iter().unzip();
        }
        self.ordered = self.entries.len();
        self.ordered
    }
}

impl State {
    pub fn run_updates(&self, delta: f32) {
        let count = self.schedules.borrow_mut().updates.tidy();
        let entry = |position: usize| {
            let Entry { callback, node } = self.schedules.borrow().updates.entries[position];
            Some((callback?, node))
        };
        let update = |target: &mut (dyn Update + 'static), node| {
            self.check(target.update(node, delta), || format!("updating {node}"))
        };
        // A target can be dead before the collector has told its listeners, and is passed over then.
        with_objects(|objects| objects.visit_list(count, entry, update));
    }
}
