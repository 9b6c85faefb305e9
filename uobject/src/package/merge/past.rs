//! What the merged package remembers of the objects that it has had.

use ahash::AHashMap;

use super::identity::Id;
use super::marks::marked;
use super::objects::Object;
use super::tree::Tree;
use super::{OURS, THEIRS};
use crate::package::document::past::Past;
use crate::realm::Address;

/// An address that either side has given an object leads to it, unless another object has that now.
pub(super) fn merged_past(tree: &Tree<'_, '_>) -> Past {
    let mut past = Past { generation: tree.package.generation.unwrap_or(0), ..Past::default() };
    let (versions, positions) = (&tree.identities.versions, &tree.identities.positions);
    let text = |address: &Address| address.text_in(&tree.package);
    let address_now = |id: Id| tree.address(id).filter(|_| tree.is_kept[id]).map(|address| text(&address));
    let mut displaced = Vec::new();
    for side in [THEIRS, OURS] {
        let (version, own) = (&versions[side], &versions[side].document.past);
        past.next_generation = past.next_generation.max(own.next_generation);
        past.raise_numbers(own.next_numbers.iter().map(|(stem, &next)| (&**stem, next)));
        for ((from, written), (_, to)) in own.moved.iter().zip(own.moves(&version.document.package)) {
            let now = version.find(to).and_then(|index| address_now(version.ids[index]));
            past.moved.insert(from.clone(), now.unwrap_or_else(|| written.clone()));
        }
        let is_displaced = |&index: &usize| {
            let Object { outer, name, header, .. } = &tree.objects[version.ids[index]];
            *outer != version.outer(index).map(|outer| version.ids[outer])
                || !version.document.name_of(version.header(index)).eq_ignore_ascii_case(name)
                || version.header(index).generation != header.generation
        };
        displaced.extend((0..version.ids.len()).filter(is_displaced).map(|index| (side, index)));
    }
    if past.moved.is_empty() && displaced.is_empty() {
        return past;
    }

    let occupants = (0..tree.objects.len()).filter_map(|id| Some((address_now(id)?.to_ascii_lowercase(), id)));
    let occupants = AHashMap::from_iter(occupants);
    past.moved.retain(|from, _| !occupants.contains_key(&from.to_ascii_lowercase()));
    for (side, index) in displaced {
        let version = &versions[side];
        let Some((from, to)) = version.address(index, tree.package.clone()).zip(address_now(version.ids[index])) else {
            continue;
        };
        let rival = occupants.get(&text(&from).to_ascii_lowercase()).copied();
        if rival.is_none() && past.moved.get(&text(&from)).is_none_or(|known| *known == to) {
            past.moved.insert(text(&from), to);
        } else if rival != Some(version.ids[index]) {
            let [of_object, of_document] = version.marks(index);
            let rivals = rival.into_iter().flat_map(|rival| versions.iter().zip(positions[rival]));
            let is_alike =
                rivals.filter_map(|(version, at)| at.map(|at| version.marks(at)[0])).any(|it| it == of_object);
            past.moved.insert(text(&marked(from, if is_alike { of_document } else { of_object })), to);
        }
    }
    past
}
