//! Values by id. Ids are given in order, and so are most changes, so neighbours stay near each other in memory.

use std::num::NonZeroU32;

use ahash::AHashMap;

const PAGE: u64 = 32;

pub struct IdMap<T> {
    /// For each run of ids, the positions in `values` plus 1.
    pages: AHashMap<u64, [Option<NonZeroU32>; PAGE as usize]>,
    values: Vec<Option<T>>,
    free: Vec<NonZeroU32>,
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        IdMap { pages: AHashMap::new(), values: Vec::new(), free: Vec::new() }
    }
}

impl<T> IdMap<T> {
    #[inline]
    fn position(&self, id: u64) -> Option<usize> {
        self.pages.get(&(id / PAGE))?[(id % PAGE) as usize].map(|number| number.get() as usize - 1)
    }

    pub fn contains_key(&self, id: &u64) -> bool {
        self.position(*id).is_some()
    }

    #[inline]
    pub fn get(&self, id: &u64) -> Option<&T> {
        self.values[self.position(*id)?].as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, id: &u64) -> Option<&mut T> {
        let position = self.position(*id)?;
        self.values[position].as_mut()
    }

    pub fn insert(&mut self, id: u64, value: T) {
        let number = self.pages.entry(id / PAGE).or_default()[(id % PAGE) as usize].get_or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.values.push(None);
                u32::try_from(self.values.len()).ok().and_then(NonZeroU32::new).expect("memory runs out before that")
            })
        });
        self.values[number.get() as usize - 1] = Some(value);
    }

    pub fn remove(&mut self, id: &u64) -> Option<T> {
        let page = self.pages.get_mut(&(id / PAGE))?;
        let number = page[(id % PAGE) as usize].take()?;
        if page.iter().all(Option::is_none) {
            self.pages.remove(&(id / PAGE));
        }
        self.free.push(number);
        self.values[number.get() as usize - 1].take()
    }
}

impl<T> std::ops::Index<&u64> for IdMap<T> {
    type Output = T;

    fn index(&self, id: &u64) -> &T {
        self.get(id).expect("the id is in use")
    }
}
