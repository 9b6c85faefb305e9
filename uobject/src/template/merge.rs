//! Among parts, an instance overrides element by element: it adds, removes and moves some, and follows in the rest.

use ahash::{AHashMap, AHashSet};

use super::pair::{Pair, Removed};
use crate::class::Member;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::reflect::{Kind, Value};

/// Whether a member is overridden element by element.
pub(super) fn has_elements(member: &Member, value: &dyn Value) -> bool {
    member.holds_parts() && matches!(value.kind(), Kind::List(_) | Kind::Set(_) | Kind::Map(..))
}

/// An element of a list is known by the part that it leads to, or by how many such elements came before it.
type Identity = (Obj<Object>, usize);

impl Pair<'_> {
    /// `own`, with the changes that the template has made from `old` to `new`.
    pub fn merge(
        &mut self,
        member: &Member,
        old: &dyn Value,
        new: &dyn Value,
        own: &dyn Value,
    ) -> Result<Box<dyn Value>> {
        let new = self.carry(member, new, Removed::StaysAway)?;
        let old = self.mapped(old, Self::counterpart)?;
        match own.kind() {
            Kind::List(_) => self.merge_lists(member, &*old, &*new, own),
            _ => self.merge_entries(member, &*old, &*new, own),
        }
    }

    /// Whether an element that the template has gained is one that the instance has removed before.
    fn is_removed(&mut self, member: &Member, element: &dyn Value) -> bool {
        self.parts_in(member, element).first().is_some_and(|&part| part != Obj::default() && !part.is_alive())
    }

    fn identities(&mut self, member: &Member, list: &dyn Value) -> Vec<Identity> {
        let mut seen = AHashMap::<_, usize>::new();
        let identify = |element| {
            let part = self.parts_in(member, element).first().copied().unwrap_or_default();
            let count = seen.entry(part).or_default();
            (part, std::mem::replace(count, *count + 1))
        };
        list.children().map(identify).collect()
    }

    fn merge_lists(
        &mut self,
        member: &Member,
        old: &dyn Value,
        new: &dyn Value,
        own: &dyn Value,
    ) -> Result<Box<dyn Value>> {
        let [in_old, in_new, in_own] = [old, new, own].map(|list| self.identities(member, list));
        let [old_at, new_at, own_at] = [&in_old, &in_new, &in_own]
            .map(|list| AHashMap::<Identity, usize>::from_iter(list.iter().copied().zip(0..)));
        let stays = |id: &&Identity| own_at.contains_key(id) && (new_at.contains_key(id) || !old_at.contains_key(id));
        let comes = |id: &&Identity| {
            !own_at.contains_key(id) && !old_at.contains_key(id) && (id.0.is_alive() || id.0 == Obj::default())
        };
        let is_shared = |id: &&Identity| old_at.contains_key(id) && own_at.contains_key(id);
        let is_reordered = !in_old.iter().filter(is_shared).eq(in_own.iter().filter(is_shared));
        let (theirs, ours) = (in_new.iter().filter(|id| stays(id) || comes(id)), in_own.iter().filter(stays));
        let order = match is_reordered {
            true => weave(ours.copied().collect(), theirs.copied()),
            false => weave(theirs.copied().collect(), ours.copied()),
        };
        let mut merged = own.to_boxed();
        merged.clear()?;
        for id in order {
            let [old, new, own] =
                [(old, &old_at), (new, &new_at), (own, &own_at)].map(|(list, at)| list.child(*at.get(&id)?));
            merged.insert(merged.len(), pick(old, new, own).expect("one side has it").to_boxed())?;
        }
        Ok(merged)
    }

    fn merge_entries(
        &mut self,
        member: &Member,
        old: &dyn Value,
        new: &dyn Value,
        own: &dyn Value,
    ) -> Result<Box<dyn Value>> {
        let mut merged = own.to_boxed();
        old.entries().filter(|(key, _)| new.entry(*key).is_none()).for_each(|(key, _)| drop(merged.remove_entry(key)));
        for (key, value) in new.entries() {
            let (old, own) = (old.entry(key), own.entry(key));
            if own.is_some() || (old.is_none() && !self.is_removed(member, key) && !self.is_removed(member, value)) {
                merged.insert_entry(key.to_boxed(), pick(old, Some(value), own).unwrap_or(value).to_boxed())?;
            }
        }
        Ok(merged)
    }
}

/// The template's element, unless the instance has changed its own.
fn pick<'v>(old: Option<&dyn Value>, new: Option<&'v dyn Value>, own: Option<&'v dyn Value>) -> Option<&'v dyn Value> {
    if old.zip(own).is_some_and(|(old, own)| old.same(own)) { new.or(own) } else { own.or(new) }
}

/// `first` in its order, with each element that only `second` has behind the one that it follows there. Those at the
/// end of `second` stay at the end.
fn weave(first: Vec<Identity>, second: impl Iterator<Item = Identity>) -> Vec<Identity> {
    let in_first: AHashSet<_> = first.iter().copied().collect();
    let (mut behind, mut run, mut last) = (AHashMap::new(), Vec::new(), None);
    for id in second {
        match in_first.contains(&id) {
            true => _ = behind.insert(last.replace(id), std::mem::take(&mut run)),
            false => run.push(id),
        }
    }
    let mut woven = behind.remove(&None).unwrap_or_default();
    for id in first {
        woven.push(id);
        woven.extend(behind.remove(&Some(id)).into_iter().flatten());
    }
    woven.extend(run);
    woven
}
