//! A container of parts keeps both the player's changes and the designer's.

use ahash::{AHashMap, AHashSet};

use crate::class::Member;
use crate::error::Result;
use crate::realm::parts_in;
use crate::reflect::{ContentsCache, Kind, Value};
use crate::template::{pick, weave};

/// The player has made `own` out of `old`, and the designer `new`.
pub(super) fn merge(member: &Member, sides @ [old, new, own]: [&dyn Value; 3]) -> Result<Box<dyn Value>> {
    let mut merged = own.to_boxed();
    if !matches!(own.kind(), Kind::List(_)) {
        let is_untouched = |key, value: &dyn Value| own.entry(key).is_some_and(|own| own.same(value));
        let gone = old.entries().filter(|&(key, value)| new.entry(key).is_none() && is_untouched(key, value));
        gone.for_each(|(key, _)| drop(merged.remove_entry(key)));
        for (key, value) in new.entries().filter(|&(key, _)| own.entry(key).is_some() || old.entry(key).is_none()) {
            let picked = pick(old.entry(key), Some(value), own.entry(key)).unwrap_or(value);
            merged.insert_entry(key.to_boxed(), picked.to_boxed())?;
        }
        return Ok(merged);
    }
    let mut cache = ContentsCache::default();
    // An element is known by the part that it leads to, and by how many such came before it.
    let orders = sides.map(|list| {
        let (mut seen, mut parts) = (AHashMap::<_, usize>::new(), Vec::new());
        Vec::from_iter(list.children().map(|element| {
            parts_in(element, member.flags, &mut cache, &mut parts);
            let part = parts.drain(..).next().unwrap_or_default();
            (part, *seen.entry(part).and_modify(|count| *count += 1).or_default())
        }))
    });
    let places = orders.each_ref().map(|order| AHashMap::<_, usize>::from_iter(order.iter().copied().zip(0..)));
    let removed: AHashSet<_> = orders[0].iter().filter(|id| !places.iter().all(|side| side.contains_key(id))).collect();
    let [old, new, own] =
        orders.each_ref().map(|order| Vec::from_iter(order.iter().copied().filter(|id| !removed.contains(id))));
    let is_reordered = !own.iter().filter(|id| places[0].contains_key(id)).eq(&old);
    merged.clear()?;
    for id in if is_reordered { weave(own, new) } else { weave(new, own) } {
        let [old, new, own] = [0, 1, 2].map(|side| sides[side].child(*places[side].get(&id)?));
        merged.insert(merged.len(), pick(old, new, own).expect("one side has it").to_boxed())?;
    }
    Ok(merged)
}
