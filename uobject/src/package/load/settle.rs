//! Handing loaded packages over to their realm.

use ahash::AHashSet;

use super::part::Part;
use crate::change::{Loader, forget_needless_absentees, mark_stored, reconnect};
use crate::package::state::{path_to_store, with_state};
use crate::realm::{ObjectFlags, Status, with_objects};

pub(super) fn settle(parts: &mut [Part]) {
    parts.iter_mut().for_each(settle_one);
    // A reference that waits for an object may know it by the package that it has left.
    let left = Vec::from_iter(
        parts.iter().flat_map(|part| part.document.past.moved.keys()).filter(|from| from.starts_with('/')),
    );
    let holders = reconnect(parts.iter().map(|part| &part.path).chain(left).map(String::as_str));
    let mut seen = AHashSet::new();
    for package in holders.iter().filter_map(|holder| holder.package()).filter(|&package| seen.insert(package)) {
        with_state(package, |state| state.follow_returns());
    }
    forget_needless_absentees();
}

fn settle_one(part: &mut Part) {
    let package = *part.package;
    let imports = part.imports.drain(..).filter_map(|import| Some(*import.into_inner()?));
    let imports = imports.filter_map(|handle| Some((handle, path_to_store(handle)?))).collect();
    part.was_clean = None;
    part.keep_past();
    part.counted.drain(..).for_each(Loader::release);
    let is_current = part.stamp.is_some() || package.file().is_none();
    with_objects(|objects| {
        let is_in_file = |object| {
            objects.find(object).is_some_and(|view| view.has_flag(ObjectFlags::STANDALONE) || view.is(Status::PART))
        };
        part.guests.iter().chain([&package.erase()]).for_each(|&root| mark_stored(root, is_in_file, is_current));
    });
    if !is_current {
        return Loader::mark_edited(package.erase());
    }
    with_state(package, |state| {
        (state.guests, state.imports) = (std::mem::take(&mut part.guests), imports);
        part.stamp.take().into_iter().for_each(|stamp| state.note_file(stamp, package.path(), true));
    });
}
