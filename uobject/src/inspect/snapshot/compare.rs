//! What came and what went between two snapshots.

use std::cmp::Reverse;
use std::fmt;

use ahash::AHashMap;

use super::{Origin, Snapshot, SnapshotObject};
use crate::inspect::count_of_objects;

/// How many objects of one class the text of a comparison lists.
const SHOWN_FOR_EACH_CLASS: usize = 10;

/// The difference between two [`Snapshot`]s. `Display` lists the new objects by class, with what holds each.
#[derive(Clone, Debug)]
pub struct Comparison<'a> {
    created: Vec<SnapshotObject<'a>>,
    freed: Vec<SnapshotObject<'a>>,
}

impl Snapshot {
    /// Compares this snapshot with an earlier one. Class default objects are left out.
    ///
    /// Objects of a realm are matched by handle, so a renamed object is not new, and one that took
    /// over the name of a freed object is. If either side is a file, they are matched by path.
    pub fn since<'a>(&'a self, earlier: &'a Snapshot) -> Comparison<'a> {
        Comparison { created: self.not_in(earlier), freed: earlier.not_in(self) }
    }

    fn not_in(&self, other: &Snapshot) -> Vec<SnapshotObject<'_>> {
        let twins = match self.package.or(other.package) {
            None => self.twins_by_handle(other),
            Some(_) => self.twins_by_path(other),
        };
        let is_missing = |object: &SnapshotObject<'_>| twins[object.index].is_none();
        self.objects().filter(|object| object.node().origin == Origin::Ordinary).filter(is_missing).collect()
    }

    fn twins_by_handle(&self, other: &Snapshot) -> Vec<Option<usize>> {
        let positions: AHashMap<_, _> = other.objects().map(|object| (object.handle(), object.index)).collect();
        self.objects().map(|object| positions.get(&object.handle()).copied()).collect()
    }

    fn twins_by_path(&self, other: &Snapshot) -> Vec<Option<usize>> {
        let name = |object: SnapshotObject<'_>| object.snapshot.texts.get(object.node().name).to_ascii_lowercase();
        let positions: AHashMap<_, _> =
            other.objects().map(|object| ((object.node().outer, name(object)), object.index)).collect();
        let mut twins: Vec<Option<usize>> = Vec::new();
        for object in self.objects() {
            let outer = object.node().outer.map_or(Some(None), |outer| twins[outer].map(Some));
            twins.push(outer.and_then(|outer| positions.get(&(outer, name(object))).copied()));
        }
        twins
    }
}

impl<'a> Comparison<'a> {
    /// The objects that were created after the earlier snapshot, and not freed before the later one.
    pub fn created(&self) -> &[SnapshotObject<'a>] {
        &self.created
    }

    /// The objects of the earlier snapshot that the later one lacks.
    pub fn freed(&self) -> &[SnapshotObject<'a>] {
        &self.freed
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} created and still alive, {} freed", count_of_objects(self.created.len()), self.freed.len())?;
        let mut created = self.created.clone();
        created.sort_by_key(SnapshotObject::class);
        let mut groups: Vec<_> = created.chunk_by(|a, b| a.class() == b.class()).collect();
        groups.sort_by_key(|group| Reverse(group.len()));
        for group in groups {
            let (shown, rest) = group.split_at(group.len().min(SHOWN_FOR_EACH_CLASS));
            write!(f, "\n{}: {}", group[0].class(), group.len())?;
            shown.iter().try_for_each(|object| write!(f, "\n  {}{}", object.path(), what_holds(object)))?;
            if !rest.is_empty() {
                write!(f, "\n  and {} more", rest.len())?;
            }
        }
        Ok(())
    }
}

fn what_holds(object: &SnapshotObject<'_>) -> String {
    let (snapshot, node) = (object.snapshot, object.node());
    match (node.root, node.holder) {
        (Some(root), _) => format!(", {}", snapshot.texts.get(root)),
        (_, Some((holder, via))) => {
            format!(", held by {} in {}", snapshot.object(holder).path(), snapshot.texts.get(via))
        }
        _ if snapshot.package.is_some() => String::new(),
        _ => ", unreachable".to_owned(),
    }
}
