//! Saving what has happened to the counted objects that came with a level.
//!
//! Such a guest has no address, so a save cannot change it. It holds a copy instead, along with each member that has to
//! lead to that copy. Those members bring their other guests along, which are then replaced in the same way.

use ahash::{AHashMap, AHashSet};

use super::capture::{Coder, differs};
use super::{Origin, SaveGame, saved_members};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::Objects;
use crate::reflect::{Contents, ContentsCache, Scalar, for_each_leaf};

/// An object, and the position of one of its members.
pub(super) type Place = (Obj<Object>, usize);

/// Guests that are replaced together or not at all, and the member of the level's object that leads to them, if any.
type Group = (Vec<Obj<Object>>, Option<Place>);

/// The members of the level's objects that lead to a guest which the save replaces.
pub(super) fn places_to_save(
    game: &SaveGame,
    objects: Objects<'_>,
    coder: &mut Coder,
    is_in_save: impl Fn(Obj<Object>) -> bool,
) -> Result<AHashSet<Place>> {
    let mut pending = Vec::new();
    for (&guest, origin) in &game.guests {
        if is_in_save(guest) || has_changed(objects, coder, guest, origin)? {
            pending.push(guest);
        }
    }
    let mut places = AHashSet::new();
    if pending.is_empty() {
        return Ok(places);
    }
    let (mut groups, mut memberships) = (groups(game, objects)?, AHashMap::<_, Vec<usize>>::new());
    for (index, (guests, _)) in groups.iter().enumerate() {
        guests.iter().for_each(|&guest| memberships.entry(guest).or_default().push(index));
    }
    while let Some(guest) = pending.pop() {
        for index in memberships.remove(&guest).unwrap_or_default() {
            let (guests, place) = std::mem::take(&mut groups[index]);
            pending.extend(guests);
            places.extend(place);
        }
    }
    Ok(places)
}

fn has_changed(objects: Objects<'_>, coder: &mut Coder, guest: Obj<Object>, origin: &Origin) -> Result<bool> {
    if !guest.is_alive() || guest.outer() != origin.outer || *guest.held_name() != *origin.name {
        return Ok(true);
    }
    let reader = objects.read(guest)?;
    for (index, (_, member)) in saved_members(guest.class()).enumerate() {
        let then = origin.value(index, guest, member, coder)?;
        let now = coder.freeze(member.of(reader.value()), &|_| false);
        if differs(member, &then, &now.map_err(|error| error.context(&member.path).context(guest))?.1) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn groups(game: &SaveGame, objects: Objects<'_>) -> Result<Vec<Group>> {
    let (mut groups, mut cache) = (Vec::new(), ContentsCache::default());
    for &holder in game.origins.keys().chain(game.guests.keys()).filter(|holder| holder.is_alive()) {
        let (reader, as_guest) = (objects.read(holder)?, game.guests.get(&holder));
        if let Some(outer) = as_guest.and_then(|origin| origin.outer).filter(|outer| game.guests.contains_key(outer)) {
            groups.push((vec![holder, outer], None));
        }
        for (position, member) in
            holder.class().members().iter().enumerate().filter(|(_, member)| !member.is_transient())
        {
            let mut guests = Vec::new();
            for_each_leaf(member.of(reader.value()), Contents::HANDLES, &mut cache, &mut Vec::new(), &mut |_, leaf| {
                if let Ok(Scalar::Object(target)) = leaf.scalar() {
                    guests.extend(game.guests.contains_key(&target).then_some(target));
                }
            });
            if !guests.is_empty() {
                guests.extend(as_guest.map(|_| holder));
                groups.push((guests, as_guest.is_none().then_some((holder, position))));
            }
        }
    }
    Ok(groups)
}
