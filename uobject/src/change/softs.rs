//! Soft references follow the object that they lead to when it is renamed or moved.
//!
//! They are only text, so a realm that renames objects keeps an index of who has which.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ahash::{AHashMap, RandomState};
use indexmap::IndexSet;

use super::{ChangeCursor, Events, assign_member, unrecorded};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::realm::{Heap, ObjectFlags, Slot, Stage, defer_remainder, on_restore, path_separator};
use crate::reflect::{Contents, ContentsCache, Scalar, Value, for_each_leaf, for_each_leaf_mut};

#[derive(Default)]
struct Index {
    cursor: Option<ChangeCursor>,
    holders: BTreeMap<String, IndexSet<Obj<Object>, RandomState>>,
    paths: AHashMap<Obj<Object>, Vec<String>>,
    /// These cannot be read just now, or are buried, so any rename may concern them.
    unread: IndexSet<Obj<Object>, RandomState>,
}

/// One spelling for all that lead to the same object. It ends with a dot, so it begins those of the inner objects.
fn key(path: &str) -> String {
    path.to_ascii_lowercase().replace(':', ".") + "."
}

/// The path of an object that is about to move to `outer`, if soft references may have to follow.
pub(super) fn path_if_wanted(heap: &Heap, slot: Slot<'_>, outer: Option<Slot<'_>>) -> Option<String> {
    let has_softs = heap.classes.iter().any(|storage| storage.contents().contains(Contents::SOFT));
    let is_transient = |slot: Slot<'_>| slot.outermost().has_flag(ObjectFlags::TRANSIENT);
    // A node that is removed goes to the transient package, where no saved reference should follow it.
    (has_softs && (is_transient(slot) || !outer.is_some_and(is_transient))).then(|| slot.path())
}

pub(super) fn follow(heap: &Heap, from: &str, to: String) {
    let from = key(from);
    let holders = heap.local(|index: &RefCell<Index>| {
        // Taken out, since reading a value may run users' code.
        let mut taken = index.take();
        taken.refresh(heap);
        let below = taken.holders.range(from.clone()..).take_while(|(path, _)| path.starts_with(&from));
        let holders: IndexSet<_, RandomState> =
            below.flat_map(|(_, holders)| holders).chain(&taken.unread).copied().collect();
        index.replace(taken);
        holders
    });
    for holder in holders {
        let (from, to) = (from.clone(), to.clone());
        let rewrite = move |heap: &Heap| {
            if let Err(error) = unrecorded(heap, || rewrite(heap, holder, &from, &to)) {
                tracing::warn!("a soft reference of {holder} could not follow {to}: {error}");
            }
        };
        if heap.find(holder).is_some_and(Slot::is_borrowed) { defer_remainder(heap, rewrite) } else { rewrite(heap) }
    }
}

fn rewrite(heap: &Heap, holder: Obj<Object>, from: &str, to: &str) -> Result<()> {
    let Some(slot) = heap.find_even_buried(holder) else { return Ok(()) };
    let change = |value: &mut dyn Value| {
        for_each_leaf_mut(value, Contents::SOFT, &mut ContentsCache::default(), &mut |leaf| {
            let Scalar::Soft(path) = leaf.scalar()? else { return Ok(()) };
            if !key(path).starts_with(from) {
                return Ok(());
            }
            let names = to.split(['.', ':']).chain(path[from.len() - 1..].split(['.', ':']).skip(1));
            let path: String =
                names.enumerate().map(|(depth, name)| format!("{}{name}", path_separator(depth))).collect();
            leaf.set_scalar(Scalar::Soft(&path))
        })
    };
    if slot.is_buried() {
        return slot.poke(change).unwrap_or(Ok(()));
    }
    let members = slot.class().members().iter().enumerate();
    members.filter(|(_, member)| member.contents.contains(Contents::SOFT)).try_for_each(|(position, member)| {
        let mut value = member.of(heap.read(holder)?.value()).to_boxed();
        change(&mut *value).and_then(|()| assign_member(holder, position, &*value)).map(drop)
    })
}

impl Index {
    fn refresh(&mut self, heap: &Heap) {
        let mut stale = std::mem::take(&mut self.unread);
        let cursor = self.cursor.get_or_insert_with(|| {
            let has_softs = |class: &'static crate::class::Class| class.links().contents.contains(Contents::SOFT);
            stale
                .extend(heap.used_slots().filter(|slot| slot.is_buried() && has_softs(slot.class())).map(Slot::handle));
            // The collector takes longer over observed objects, and must not for a rename that was taken back.
            on_restore(Stage::After, || {
                |heap: &Heap| {
                    heap.local(|index: &RefCell<Index>| index.take());
                    heap.local(|observers: &super::observers::Observers| observers.review_all(heap));
                }
            });
            ChangeCursor::new(has_softs)
        });
        let touched = cursor.read().into_iter().flatten().filter(|touched| touched.events != Events::RENAMED);
        let mut cache = ContentsCache::default();
        for holder in stale.into_iter().chain(touched.map(|touched| touched.object)) {
            for path in self.paths.remove(&holder).into_iter().flatten() {
                if self.holders.get_mut(&path).is_some_and(|holders| holders.swap_remove(&holder) && holders.is_empty())
                {
                    self.holders.remove(&path);
                }
            }
            let Some(slot) = heap.find_even_buried(holder) else { continue };
            let mut paths = Vec::new();
            let read = slot.peek(|value| {
                for_each_leaf(value, Contents::SOFT, &mut cache, &mut Vec::new(), &mut |_, leaf| {
                    paths.extend(
                        if let Ok(Scalar::Soft(path)) = leaf.scalar()
                            && !path.is_empty()
                        {
                            Some(key(path))
                        } else {
                            None
                        },
                    );
                });
            });
            if read.is_none() || (slot.is_buried() && !paths.is_empty()) {
                self.unread.insert(holder);
            } else if !paths.is_empty() {
                paths.iter().for_each(|path| _ = self.holders.entry(path.clone()).or_default().insert(holder));
                self.paths.insert(holder, paths);
            }
        }
    }
}
