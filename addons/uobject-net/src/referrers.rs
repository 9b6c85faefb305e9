//! Which objects refer to which, so that a reference can follow its target as that comes and goes.

use std::collections::BTreeMap;
use std::hash::Hash;

use ahash::AHashMap;

/// For each target, the ids of its holders, with how often each holds it.
pub struct Referrers<T>(AHashMap<T, BTreeMap<u64, usize>>);

impl<T> Default for Referrers<T> {
    fn default() -> Self {
        Referrers(AHashMap::new())
    }
}

impl<T: Copy + Eq + Hash> Referrers<T> {
    /// Notes that `holder` refers to `new`, where it did to `held`.
    pub fn replace(&mut self, holder: u64, held: &mut Vec<T>, new: &[T]) {
        let (old_range, new_range) = crate::data::differing(held, new);
        for target in &held[old_range.clone()] {
            let Some(holders) = self.0.get_mut(target) else { continue };
            match holders.get_mut(&holder) {
                Some(count) if *count > 1 => *count -= 1,
                _ => _ = holders.remove(&holder),
            }
            if holders.is_empty() {
                self.0.remove(target);
            }
        }
        for &target in &new[new_range.clone()] {
            *self.0.entry(target).or_default().entry(holder).or_default() += 1;
        }
        held.splice(old_range, new[new_range].iter().copied());
    }

    pub fn of(&self, target: T) -> impl Iterator<Item = u64> {
        self.0.get(&target).into_iter().flat_map(|holders| holders.keys().copied())
    }
}
