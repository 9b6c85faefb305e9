//! The list of per-frame updates, in the order in which they run.

use std::ops::Range;

use super::overrides::overrides;
use super::state::State;
use super::{Node, NodeMethodsMut, Update};
use crate::handle::Obj;
use crate::realm::with_objects;

/// An update's place in the order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub priority: i32,
    serial: u64,
    /// The node's class overrides `update_frame`.
    is_virtual: bool,
}

/// A node's update. It has all that its entry needs, since a restore may list a node that is dead and cannot be cast.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Booking {
    pub rank: Rank,
    node: Obj<Node>,
    callback: Obj<dyn Update>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// None while it is paused, and once it is removed. The empty handle if it has only `update_frame`.
    callback: Option<Obj<dyn Update>>,
    node: Obj<Node>,
}

impl Entry {
    fn new(booking: Booking, is_active: bool) -> Entry {
        Entry { callback: is_active.then_some(booking.callback), node: booking.node }
    }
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
    has_had_virtual: bool,
}

impl Updates {
    pub fn add(&mut self, node: Obj<Node>, priority: i32, is_active: bool) -> Booking {
        self.added += 1;
        // A run-time class may gain the override later.
        let is_virtual = node.try_class().is_ok_and(|class| class.is_runtime() || overrides(class, "update_frame"));
        let rank = Rank { priority, serial: self.added, is_virtual };
        let booking = Booking { rank, node, callback: node.cast().unwrap_or_default() };
        self.push(booking, is_active);
        booking
    }

    fn push(&mut self, booking: Booking, is_active: bool) {
        self.has_had_virtual |= booking.rank.is_virtual;
        self.entries.push(Entry::new(booking, is_active));
        self.ranks.push(booking.rank);
    }

    /// Gives nodes the updates back that they have had, each with whether it is active.
    pub fn restore(&mut self, bookings: Vec<(Booking, bool)>) {
        for (booking, is_active) in bookings {
            self.push(booking, is_active);
        }
        self.tidy();
    }

    pub fn clear(&mut self) {
        *self = Updates { added: self.added, ..Updates::default() };
    }

    fn entry(&mut self, rank: Rank) -> &mut Entry {
        let (ordered, newer) = self.ranks.split_at(self.ordered);
        let among_newer = |_| newer.binary_search_by_key(&rank.serial, |rank| rank.serial).map(|at| at + ordered.len());
        &mut self.entries[ordered.binary_search(&rank).or_else(among_newer).expect("a target's rank is listed")]
    }

    pub fn set_active(&mut self, booking: Booking, is_active: bool) {
        *self.entry(booking.rank) = Entry::new(booking, is_active);
    }

    /// Leaves a gap, so that a tick in progress keeps its position.
    pub fn remove(&mut self, booking: Booking) {
        *self.entry(booking.rank) = Entry { callback: None, node: Obj::default() };
        self.removed += 1;
    }

    fn first_virtual(&self, mut positions: Range<usize>) -> Option<usize> {
        self.has_had_virtual.then(|| positions.find(|&at| self.ranks.get(at).is_some_and(|rank| rank.is_virtual)))?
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
            let Entry { callback, node } = *self.schedules.borrow().updates.entries.get(position)?;
            Some((callback?, node))
        };
        let update = |target: &mut (dyn Update + 'static), node| {
            self.check(target.update(node, delta), || format!("updating {node}"))
        };
        let mut start = 0;
        while start < count {
            let next_virtual = self.schedules.borrow().updates.first_virtual(start..count);
            let has_both = |at: usize| self.schedules.borrow().updates.entries[at].callback != Some(Obj::default());
            let end = next_virtual.map_or(count, |at| at + usize::from(has_both(at)));
            // A target can be dead before the collector has told its listeners, and is passed over then.
            with_objects(|objects| objects.visit_list(end - start, |offset| entry(start + offset), update));
            if let Some((_, node)) = next_virtual.and_then(entry)
                && let Ok(mut value) = node.try_borrow_mut()
            {
                self.check(value.update_frame(delta), || format!("updating {node}"));
            }
            start = next_virtual.map_or(count, |at| at + 1);
        }
    }
}
