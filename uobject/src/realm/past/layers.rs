//! Tables that remember what their entries were at each checkpoint.

use std::any::Any;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};
use std::ops::Deref;

use ahash::{AHashMap, RandomState};
use indexmap::IndexMap;

/// What happens to a realm's checkpoints, which are numbered from the oldest.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Turn {
    Take,
    /// The later ones end.
    Restore(usize),
    Forget(usize),
}

/// What may run users' code when it is dropped, and so waits until the realm is whole.
#[derive(Default)]
pub(crate) struct Trash(Vec<Box<dyn Any>>);

impl Trash {
    pub fn add<T: 'static>(&mut self, items: impl IntoIterator<Item = T>) {
        self.0.extend(items.into_iter().map(|item| Box::new(item) as Box<dyn Any>));
    }

    /// Call inside `while_ending`.
    pub fn empty(self, heap: &crate::realm::Heap) {
        self.0.into_iter().for_each(|item| heap.catch(|| drop(item)));
    }
}

pub(super) type Layer<K, V> = IndexMap<K, V, RandomState>;

/// For each checkpoint, what the entries were that have changed between it and the next.
pub(super) struct Layers<K, V>(pub VecDeque<Layer<K, V>>, Joined);

/// How many entries the last join has added to the end of a layer.
type Joined = usize;

impl<K, V> Default for Layers<K, V> {
    fn default() -> Self {
        Layers(VecDeque::new(), 0)
    }
}

impl<K: Hash + Eq, V> Layers<K, V> {
    /// `old` is asked only for the first change since the latest checkpoint.
    #[inline]
    pub fn note(&mut self, key: K, old: impl FnOnce() -> V) {
        if let Some(latest) = self.0.back_mut() {
            latest.entry(key).or_insert_with(old);
        }
    }

    /// Gives what it no longer holds, the newest layer first. That of a checkpoint which is forgotten joins the one before.
    pub fn turn(&mut self, turn: Turn) -> Vec<Layer<K, V>> {
        // Frames tend to change as much as the one before.
        let room = self.0.back().map_or(0, Layer::len).min(1 << 12);
        let gone = match turn {
            Turn::Take => Vec::new(),
            Turn::Restore(position) => self.0.drain(position..).rev().collect(),
            Turn::Forget(position) => {
                let layer = self.0.remove(position).unwrap_or_default();
                let Some(earlier) = position.checked_sub(1).map(|before| &mut self.0[before]) else {
                    return vec![layer];
                };
                let (known, new): (Layer<K, V>, Layer<K, V>) =
                    layer.into_iter().partition(|(key, _)| earlier.contains_key(key));
                self.1 = new.len();
                earlier.extend(new);
                return vec![known];
            }
        };
        self.0.push_back(Layer::with_capacity_and_hasher(room, RandomState::new()));
        gone
    }

    /// Takes some of the entries that have just joined the layer at `position` out again.
    pub fn take_joined(&mut self, position: usize, is_needless: impl Fn(&K) -> bool) -> Vec<(K, V)> {
        let layer = &mut self.0[position];
        let joined = layer.len() - std::mem::take(&mut self.1)..;
        layer.extract_if(joined, |key, _| is_needless(key)).collect()
    }
}

/// How a [`Tracked`] table copies an entry that is about to change.
pub(crate) trait Remembered {
    fn remembered(&self) -> Self;
}

impl<T: Clone> Remembered for T {
    fn remembered(&self) -> T {
        self.clone()
    }
}

/// A map that checkpoints restore. Its owner passes each [`Turn`] on to it.
pub(crate) struct Tracked<K, V, S = RandomState> {
    map: AHashMap<K, V, S>,
    past: Layers<K, Option<V>>,
}

impl<K, V, S: BuildHasher + Default> Default for Tracked<K, V, S> {
    fn default() -> Self {
        Tracked { map: AHashMap::with_hasher(S::default()), past: Layers::default() }
    }
}

impl<K, V, S> Deref for Tracked<K, V, S> {
    type Target = AHashMap<K, V, S>;

    #[inline]
    fn deref(&self) -> &AHashMap<K, V, S> {
        &self.map
    }
}

impl<K: Hash + Eq + Copy, V: Remembered, S: BuildHasher> Tracked<K, V, S> {
    #[inline]
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        self.past.note(key, || self.map.get(&key).map(V::remembered));
        self.map.entry(key)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let value = self.map.get_mut(key)?;
        self.past.note(*key, || Some(value.remembered()));
        Some(value)
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let old = self.map.insert(key, value);
        self.past.note(key, || old.as_ref().map(V::remembered));
        old
    }

    /// Completes an entry that a restore has brought back, if there is one.
    pub fn restore(&mut self, key: &K, value: impl FnOnce() -> V) {
        self.map.get_mut(key).into_iter().zip([value]).for_each(|(entry, value)| *entry = value());
    }

    pub fn extend(&mut self, entries: impl IntoIterator<Item = (K, V)>) {
        entries.into_iter().for_each(|(key, value)| _ = self.insert(key, value));
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let old = self.map.remove(key)?;
        match self.past.0.back_mut() {
            // What comes and goes under one checkpoint must not pile up.
            Some(latest) if latest.get(key).is_some_and(Option::is_none) => _ = latest.swap_remove(key),
            _ => self.past.note(*key, || Some(old.remembered())),
        }
        Some(old)
    }

    /// For a restore, gives each key that has changed with the entry that it had just now.
    pub fn turn(&mut self, turn: Turn, trash: &mut Trash) -> Vec<(K, Option<V>)>
    where
        V: 'static,
    {
        let mut replaced = Layer::default();
        for (key, old) in self.past.turn(turn).into_iter().flatten() {
            let is_restore = matches!(turn, Turn::Restore(_));
            let spare = match old {
                Some(old) if is_restore => self.map.insert(key, old),
                None if is_restore => self.map.remove(&key),
                old => old,
            };
            match is_restore && !replaced.contains_key(&key) {
                true => _ = replaced.insert(key, spare),
                false => trash.add(spare),
            }
            if let Turn::Forget(position @ 1..) = turn {
                self.past.drop_if_passing(position - 1, key, &self.map);
            }
        }
        replaced.into_iter().collect()
    }
}

impl<K: Hash + Eq, V> Layers<K, Option<V>> {
    /// Drops the note on an entry that has both come and gone between the checkpoint at `position` and the next.
    fn drop_if_passing(&mut self, position: usize, key: K, now: &AHashMap<K, V, impl BuildHasher>) {
        let at_next = self.0.range(position + 1..).find_map(|layer| layer.get(&key)).map(Option::is_some);
        if !at_next.unwrap_or(now.contains_key(&key)) && self.0[position].get(&key).is_some_and(Option::is_none) {
            self.0[position].swap_remove(&key);
        }
    }
}
