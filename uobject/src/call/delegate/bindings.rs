//! The functions that are bound to a delegate: a list to reflection, and a set to `bind` and `unbind`.

use std::any::Any;
use std::ops::Range;
use std::sync::OnceLock;

use ahash::RandomState;
use hashbrown::HashTable;
use uobject_derive::ustruct;

use super::{FEW, Removal, next_sweep};
use crate::call::Function;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::Weak;
use crate::reflect::{Sequence, Value};

/// An object's function that listens to a delegate.
#[ustruct]
#[derive(Clone, Debug)]
pub(super) struct Binding {
    /// The listener.
    pub object: Weak<Object>,
    /// The name of its function.
    pub function: Name,
    #[uproperty(skip)]
    pub removal: Removal,
}

impl Binding {
    /// A loaded binding may hold one of the function's aliases.
    fn leads_to(&self, object: Obj<Object>, function: &Function) -> bool {
        let is_meant = |found: &Function| std::ptr::eq(found, function);
        self.object == object.downgrade()
            && !self.is_gap()
            && object.try_class().is_ok_and(|class| class.function(&self.function.to_string()).is_some_and(is_meant))
    }

    fn is_gap(&self) -> bool {
        self.removal.is_announced()
    }
}

/// In the order of binding. One that is removed from a long list stays as a gap, until half of the list is gaps.
#[derive(Default)]
pub(super) struct Bindings {
    slots: Vec<Binding>,
    /// Only a list that has grown long has one, and only a list with one has gaps.
    index: Option<Box<Index>>,
}

#[derive(Default)]
struct Index {
    gaps: usize,
    /// The length at which `add` next drops the dead.
    sweep_at: usize,
    /// The slots, under the hashes of their listeners. Built when it is needed, since reflection may change any binding.
    by_listener: Option<HashTable<usize>>,
    hasher: RandomState,
    /// The slots that are no gaps. Built when reflection reads by position.
    filled: OnceLock<Vec<usize>>,
}

impl Bindings {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Binding> {
        self.slots.iter().filter(|binding| !binding.is_gap())
    }

    pub fn get(&self, position: usize) -> Option<&Binding> {
        let Some(index) = self.index.as_ref().filter(|index| index.gaps > 0) else { return self.slots.get(position) };
        let filled =
            index.filled.get_or_init(|| (0..self.slots.len()).filter(|&at| !self.slots[at].is_gap()).collect());
        Some(&self.slots[*filled.get(position)?])
    }

    /// The list without gaps, to be changed in any way.
    pub fn as_list(&mut self) -> &mut Vec<Binding> {
        if let Some(index) = &mut self.index {
            if index.gaps > 0 {
                self.slots.retain(|binding| !binding.is_gap());
            }
            **index = Index { sweep_at: index.sweep_at, ..Index::default() };
        }
        &mut self.slots
    }

    /// Adds the function of a live object under `name`, unless it is there.
    pub fn add(&mut self, object: Obj<Object>, function: &Function, name: Name) {
        if self.length() >= self.index.as_ref().map_or(0, |index| index.sweep_at) {
            self.sweep();
        }
        if !self.slots_of(object, function).is_empty() {
            return;
        }
        if let Some(index) = &mut self.index {
            index.filled.take();
            if let Some(by_listener) = &mut index.by_listener {
                let hash = |listener: Weak<Object>| index.hasher.hash_one(listener);
                by_listener
                    .insert_unique(hash(object.downgrade()), self.slots.len(), |&at| hash(self.slots[at].object));
            }
        }
        self.slots.push(Binding { object: object.downgrade(), function: name, removal: Removal::default() });
    }

    /// Says whether the function of this live object was there.
    pub fn remove(&mut self, object: Obj<Object>, function: &Function) -> bool {
        let removed = self.slots_of(object, function);
        removed.iter().for_each(|&at| self.slots[at].removal.announce());
        match &mut self.index {
            _ if removed.is_empty() => return false,
            None => self.slots.retain(|binding| !binding.is_gap()),
            Some(index) => {
                index.forget(object.downgrade(), &removed);
                // The last slot is never a gap, so that a search from the end finds a listener at once.
                while self.slots.pop_if(|binding| binding.is_gap()).is_some() {
                    index.gaps -= 1;
                }
                if 2 * index.gaps > self.slots.len() {
                    self.as_list();
                }
            }
        }
        if self.slots.is_empty() {
            *self = Self::default();
        }
        true
    }

    fn sweep(&mut self) {
        self.as_list().retain(|binding| binding.object.upgrade().is_some());
        let sweep_at = next_sweep(self.slots.len());
        self.index = (sweep_at > 0).then(|| Box::new(Index { sweep_at, ..Index::default() }));
    }

    /// Data may bind one function several times.
    fn slots_of(&mut self, object: Obj<Object>, function: &Function) -> Vec<usize> {
        let slots = &self.slots;
        let is_meant = |&at: &usize| slots[at].leads_to(object, function);
        if self.index.is_none() && slots.len() <= FEW {
            return (0..slots.len()).filter(is_meant).collect();
        }
        let Index { by_listener, hasher, .. } = &mut **self.index.get_or_insert_default();
        let by_listener = by_listener.get_or_insert_with(|| {
            let (mut by_listener, hash) =
                (HashTable::with_capacity(2 * slots.len()), |&at: &usize| hasher.hash_one(slots[at].object));
            (0..slots.len())
                .filter(|&at| !slots[at].is_gap())
                .for_each(|at| _ = by_listener.insert_unique(hash(&at), at, hash));
            by_listener
        });
        by_listener.iter_hash(hasher.hash_one(object.downgrade())).copied().filter(is_meant).collect()
    }
}

impl Index {
    fn forget(&mut self, listener: Weak<Object>, removed: &[usize]) {
        self.gaps += removed.len();
        self.filled.take();
        let (Some(by_listener), hash) = (&mut self.by_listener, self.hasher.hash_one(listener)) else { return };
        removed.iter().for_each(|at| _ = by_listener.find_entry(hash, |other| other == at).map(|found| found.remove()));
    }
}

/// A copy drops its dead when the original does, so that the two stay equal under the same calls.
impl Clone for Bindings {
    fn clone(&self) -> Self {
        let index = self.index.as_ref().map(|index| Box::new(Index { sweep_at: index.sweep_at, ..Index::default() }));
        Self { slots: self.iter().cloned().collect(), index }
    }
}

impl Sequence for Bindings {
    fn length(&self) -> usize {
        self.slots.len() - self.index.as_ref().map_or(0, |index| index.gaps)
    }

    fn resize_with_defaults(&mut self, length: usize) {
        self.as_list().resize_with_defaults(length);
    }

    fn insert_at(&mut self, position: usize, item: Box<dyn Value>) {
        self.as_list().insert_at(position, item);
    }

    fn remove_at(&mut self, position: usize) -> Option<Box<dyn Value>> {
        self.as_list().remove_at(position)
    }

    fn copy_range(&self, range: Range<usize>) -> Box<dyn Value> {
        Box::new(Vec::from_iter(range.filter_map(|position| self.get(position).cloned())))
    }

    fn exchange_range(&mut self, range: Range<usize>, run: &mut dyn Value) -> bool {
        self.as_list().exchange_range(range, run)
    }

    fn count_same(&self, start: usize, other: &dyn Sequence, other_start: usize) -> usize {
        let Some(other) = other.as_any().downcast_ref::<Self>() else { return 0 };
        let pairs = (0..).map_while(|offset| self.get(start + offset).zip(other.get(other_start + offset)));
        pairs.take_while(|&(own, other)| <dyn Value>::same(own, other)).count()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
