//! A copy of an object graph as plain text and numbers, from which pages and drawings are made.

mod compare;
#[cfg(feature = "package")]
mod document;
mod realm;

use std::collections::VecDeque;
use std::fmt;

use indexmap::IndexSet;

use super::excerpt;
use crate::error::is_unprintable;
use crate::handle::{Obj, Object};
use crate::realm::path_separator;
pub use compare::Comparison;

/// The characters of one value that a snapshot keeps.
const MAX_TEXT: usize = 2000;

/// The objects of a realm or a package file at one moment, with their values and references.
///
/// It keeps nothing alive and needs no realm, so another thread can write it out.
///
/// ```
/// # use uobject::prelude::*;
/// use uobject::inspect::Snapshot;
///
/// let before = Snapshot::take()?;
/// create_package("/Game/Level")?;
/// let after = Snapshot::take()?;
/// assert_eq!(after.since(&before).created()[0].path(), "/Game/Level");
///
/// let mut page = Vec::new();
/// after.write_html(&mut page)?;
/// # Ok::<(), uobject::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot {
    /// The path of the package, if this shows a file.
    pub(super) package: Option<Text>,
    pub(super) texts: Texts,
    pub(super) classes: Vec<ClassRow>,
    /// Each after its outer.
    pub(super) nodes: Vec<Node>,
}

/// A position in [`Texts`].
pub(super) type Text = usize;

/// Each distinct text once, made safe to print.
#[derive(Clone, Default)]
pub(super) struct Texts(IndexSet<Box<str>, ahash::RandomState>);

impl Texts {
    fn add(&mut self, text: &str) -> Text {
        if text.len() > MAX_TEXT || text.contains(is_unprintable) {
            return self.0.insert_full(excerpt(text, MAX_TEXT).into()).0;
        }
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0)
    }

    pub fn get(&self, text: Text) -> &str {
        &self.0[text]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|text| &**text)
    }
}

#[derive(Clone, Default)]
pub(super) struct ClassRow {
    pub name: Text,
    pub path: Text,
    pub docs: Option<Text>,
    pub parent: Option<usize>,
    /// The name and type of each property that it adds.
    pub properties: Vec<[Text; 2]>,
    /// What its objects' values take, in memory or in the file.
    pub bytes: usize,
    pub slab_bytes: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Origin {
    #[default]
    Ordinary,
    /// A class default object, a part of one, or a package that the realm needs.
    BuiltIn,
    /// A file refers to it and does not hold it.
    Elsewhere,
}

#[derive(Clone, Default)]
pub(super) struct Node {
    pub handle: Option<Obj<Object>>,
    pub name: Text,
    pub class: usize,
    pub outer: Option<usize>,
    pub origin: Origin,
    pub flags: Vec<Text>,
    pub archetype: Option<usize>,
    /// Name, type and value.
    pub properties: Vec<[Text; 3]>,
    pub overrides: Vec<Text>,
    /// What its value takes, in memory or in the file.
    pub bytes: usize,
    pub edges: Vec<Edge>,
    /// Why it is a root.
    pub root: Option<Text>,
    /// The object before it on a shortest chain from a root, and where that has the reference.
    pub holder: Option<(usize, Text)>,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub via: Text,
    pub to: usize,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EdgeKind {
    Property,
    /// A weak or soft reference.
    Weak,
    /// To an outer, an archetype or an owned object.
    Structure,
}

impl Snapshot {
    /// All objects, each before those inside it. Class default objects are among them.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = SnapshotObject<'_>> {
        (0..self.nodes.len()).map(|index| self.object(index))
    }

    fn object(&self, index: usize) -> SnapshotObject<'_> {
        SnapshotObject { snapshot: self, index }
    }

    /// Searching the sorted edges makes the choice between equally short chains the same on every run.
    fn find_holders(&mut self) {
        let mut queue: VecDeque<_> = (0..self.nodes.len()).filter(|&index| self.nodes[index].root.is_some()).collect();
        while let Some(from) = queue.pop_front() {
            for position in 0..self.nodes[from].edges.len() {
                let Edge { via, to, kind } = self.nodes[from].edges[position];
                let target = &mut self.nodes[to];
                if kind != EdgeKind::Weak && target.root.is_none() && target.holder.is_none() {
                    target.holder = Some((from, via));
                    queue.push_back(to);
                }
            }
        }
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("objects", &self.nodes.len()).finish_non_exhaustive()
    }
}

/// An object as it was when a [`Snapshot`] was taken.
#[derive(Clone, Copy)]
pub struct SnapshotObject<'a> {
    snapshot: &'a Snapshot,
    index: usize,
}

impl<'a> SnapshotObject<'a> {
    fn node(&self) -> &'a Node {
        &self.snapshot.nodes[self.index]
    }

    /// Its handle, which may be dead by now. An object in a file has none.
    pub fn handle(&self) -> Option<Obj<Object>> {
        self.node().handle
    }

    /// Its path.
    pub fn path(&self) -> String {
        let Snapshot { nodes, texts, .. } = self.snapshot;
        let outwards: Vec<&Node> = std::iter::successors(Some(self.node()), |node| Some(&nodes[node.outer?])).collect();
        outwards
            .iter()
            .rev()
            .enumerate()
            .flat_map(|(depth, node)| [path_separator(depth), texts.get(node.name)])
            .collect()
    }

    /// The path of its class.
    pub fn class(&self) -> &'a str {
        self.snapshot.texts.get(self.snapshot.classes[self.node().class].path)
    }
}

impl fmt::Debug for SnapshotObject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path(), self.class())
    }
}
