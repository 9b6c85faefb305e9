//! Noticing the parts that their holder has let go of. An entity must neither show those nor keep them alive.

use bevy_platform::collections::{HashMap, HashSet};
use uobject::{Obj, Object};

#[derive(Default)]
pub(crate) struct Parts {
    /// What each holder had when it was last looked at.
    held: HashMap<Obj<Object>, Vec<Obj<Object>>>,
    /// By holder, those that it had earlier.
    dropped: HashMap<Obj<Object>, HashSet<Obj<Object>>>,
}

impl Parts {
    /// Looks at an object again, and gives the parts that it has dropped or taken back.
    pub fn review(&mut self, holder: Obj<Object>) -> Vec<Obj<Object>> {
        let now = Vec::from_iter(holder.held_parts());
        if holder.is_alive() && self.held.get(&holder).map_or(&[][..], Vec::as_slice) == now {
            return Vec::new();
        }
        let (before, mut dropped) = (self.held.remove(&holder), self.dropped.remove(&holder).unwrap_or_default());
        let is_held = HashSet::<_>::from_iter(now.iter().copied());
        let mut turned = Vec::from_iter(now.iter().copied().filter(|part| dropped.remove(part)));
        dropped.retain(Obj::is_alive);
        let lost = before.into_iter().flatten().filter(|part| part.is_alive() && !is_held.contains(part));
        turned.extend(lost.filter(|&part| dropped.insert(part)));
        self.held.extend((!now.is_empty()).then_some((holder, now)));
        self.dropped.extend((holder.is_alive() && !dropped.is_empty()).then_some((holder, dropped)));
        turned
    }

    /// Whether its outer had it as a part, and no longer has.
    pub fn is_dropped(&self, object: Obj<Object>) -> bool {
        let has_it = |outer| self.dropped.get(&outer).is_some_and(|dropped| dropped.contains(&object));
        !self.dropped.is_empty() && object.outer().is_some_and(has_it)
    }
}
