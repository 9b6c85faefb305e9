//! In a reload, an object that has another place in the file than in memory keeps its handle.

use ahash::{AHashMap, AHashSet};

use super::part::Part;
use crate::change::Loader;
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Address, Forwards, find_object, with_identities};

#[derive(Default)]
pub(super) struct Movers {
    /// By the path in lower case and the generation that the file has for them.
    by_place: AHashMap<(String, u32), Obj<Object>>,
    moving: AHashSet<Obj<Object>>,
    /// Those, and their outers.
    needed: AHashSet<Obj<Object>>,
}

impl Movers {
    pub fn of(part: &Part) -> Movers {
        let (package, mut moves, mut movers) = (*part.package, Forwards::default(), Movers::default());
        let mut known = with_identities(|all| {
            let unsaved = all.departures(true).into_iter().filter(|left| left.package == package.erase());
            let mut known = Vec::from_iter(unsaved.map(|left| (left.from, left.object)));
            for (from, to) in part.document.past.moves(&part.path) {
                known.extend(all.occupant(&from).map(|object| (from.clone(), object)));
                moves.insert(from, to);
            }
            known
        });
        known.retain(|(from, object)| from.0.len() > 1 && object.package() == Some(package));
        for (from, object) in known {
            let Some(to) = from.trail(|from| moves.get(from).cloned()).last() else { continue };
            let generation = to.0.last().and_then(|stop| stop.generation).unwrap_or(0);
            movers.by_place.insert((to.path().to_ascii_lowercase(), generation), object);
            movers.moving.insert(object);
            movers.needed.extend(std::iter::successors(Some(object), Obj::outer));
        }
        movers
    }

    /// Brings the object that the file has at `index` to its place, and clears that of one that is needed elsewhere.
    /// Says whether the object there is the one that the file means.
    pub fn place(&self, part: &Part, index: usize, outer: Obj<Object>, name: Name) -> bool {
        if self.by_place.is_empty() {
            return false;
        }
        let (document, occupant) = (&part.document, find_object::<Object>(outer, name));
        let path = Address::parse(&format!("{}.{}", part.path, document.key(index))).path().to_ascii_lowercase();
        let mover = self.by_place.get(&(path, document.entries()[index].header.generation)).copied();
        let is_elsewhere = |object| self.moving.contains(&object);
        match occupant.filter(|&occupant| Some(occupant) != mover) {
            // If it cannot step aside, it is reloaded as any other.
            Some(occupant) if self.needed.contains(&occupant) && (mover.is_some() || is_elsewhere(occupant)) => {
                _ = occupant.rename(outer, Name::NONE)
            }
            Some(occupant) if mover.is_some() => Loader::remove(occupant),
            _ => {}
        }
        mover.is_some_and(|mover| mover.rename(outer, name).is_ok())
    }
}
