//! Telling apart two objects that have had one address, each on its own branch.
//!
//! A merge leaves the address to one of them. The branch of the other may be merged again, as at each step of a rebase,
//! and its edits must then reach the right object. So the merge records a move from that address with a *mark* in the
//! place of its generation: a checksum of what the branch had, which will be the base of the next merge.

use crate::package::{Document, StoredObject};
use crate::realm::Address;

/// No true generation gets this far.
const MARKED: u32 = 1 << 31;

pub(super) fn is_marked(address: &Address) -> bool {
    address.0.last().is_some_and(|stop| stop.generation >= Some(MARKED))
}

pub(super) fn marked(mut address: Address, mark: u32) -> Address {
    address.0.last_mut().into_iter().for_each(|stop| stop.generation = Some(mark));
    address
}

/// It holds for as long as the branch leaves the object's values alone.
pub(super) fn object_mark(object: StoredObject<'_>) -> u32 {
    let values = object.properties().into_iter().flat_map(|property| [property.path, property.text]);
    checksum(&[], values.chain([object.class().to_owned()]).chain(object.archetype().map(|archetype| archetype.path)))
}

/// For an object that has the same values as its rival.
pub(super) fn document_mark(document: &Document) -> u32 {
    checksum(&document.data, document.objects().map(|object| object.name()).chain(document.imports.iter().cloned()))
}

fn checksum(data: &[u8], texts: impl Iterator<Item = String>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(data);
    texts.for_each(|text| hasher.update((text + "\n").as_bytes()));
    hasher.finalize() | MARKED
}
