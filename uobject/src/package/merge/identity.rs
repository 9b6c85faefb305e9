//! Which objects of the three versions are the same object.

use std::cell::OnceCell;

use ahash::{AHashMap, AHashSet};

use super::marks::{document_mark, is_marked, marked, object_mark};
use super::value::Target;
use super::{BASE, OURS, THEIRS};
use crate::package::document::limits::MAX_IMPORT_DEPTH;
use crate::package::document::table::{Header, Link, Linked, flag};
use crate::package::{Document, StoredObject};
use crate::realm::{Address, Forwards, Stop, plain_path};

/// An object, whichever versions have it. Those of the base have their positions there.
pub(super) type Id = usize;

pub(super) struct Version<'a> {
    pub document: &'a Document,
    /// By position in the document.
    pub ids: Vec<Id>,
    /// The positions of the objects in each one, in their order. The last list is the package's.
    inner: Vec<Vec<usize>>,
    by_name: AHashMap<(Option<usize>, String), usize>,
    forwards: Forwards<Address>,
    mark: OnceCell<u32>,
}

impl<'a> Version<'a> {
    fn new(document: &'a Document) -> Self {
        let (mut inner, mut by_name) = (vec![Vec::new(); document.count + 1], AHashMap::new());
        for (index, entry) in document.entries().iter().enumerate() {
            inner[entry.outer().unwrap_or(document.count)].push(index);
            by_name.insert((entry.outer(), document.name_of(entry.header).to_ascii_lowercase()), index);
        }
        inner.iter_mut().for_each(|siblings| siblings.sort_by_key(|&index| document.entries()[index].header.rank));
        let mut forwards = Forwards::default();
        document.past.moves(&document.package).for_each(|(from, to)| forwards.insert(from, to));
        Version { document, ids: Vec::new(), inner, by_name, forwards, mark: OnceCell::new() }
    }

    pub fn header(&self, index: usize) -> Header {
        self.document.entries()[index].header
    }

    pub fn outer(&self, index: usize) -> Option<usize> {
        self.document.entries()[index].outer()
    }

    pub fn package(&self) -> Stop {
        self.document.past.stop(&self.document.package)
    }

    pub fn stop(&self, index: usize) -> Stop {
        let header = self.header(index);
        Stop { name: self.document.name_of(header).into_owned(), generation: Some(header.generation) }
    }

    /// Nothing for an object that lies too deep to have one.
    pub fn address(&self, index: usize, package: Stop) -> Option<Address> {
        let outwards = std::iter::successors(Some(index), |&index| self.outer(index)).map(|index| self.stop(index));
        let has_one = (self.header(index).depth as usize) < MAX_IMPORT_DEPTH;
        has_one.then(|| Address(Vec::from_iter(outwards.chain([package])).into_iter().rev().collect()))
    }

    fn named(&self, outer: Option<usize>, name: &str) -> Option<usize> {
        self.by_name.get(&(outer, name.to_ascii_lowercase())).copied()
    }

    fn at(&self, outer: Option<usize>, stop: &Stop) -> Option<usize> {
        let generation = stop.generation.filter(|_| self.document.version > 1);
        self.named(outer, &stop.name).filter(|&index| generation.is_none_or(|it| it == self.header(index).generation))
    }

    /// The object that has this address, or had it before it was moved.
    pub fn find(&self, address: Address) -> Option<usize> {
        address.trail(|stops| self.forwards.get(stops).cloned()).find_map(|address| {
            let is_inside = address.package().name.eq_ignore_ascii_case(&self.document.package);
            address.0[1..].iter().try_fold(None, |outer, stop| self.at(outer, stop).map(Some))?.filter(|_| is_inside)
        })
    }

    /// The members in which the archetype of an object may have elements. Nothing if the file does not tell.
    pub fn nonempty_defaults(&self, index: usize) -> Option<&'a [String]> {
        let maker = |&index: &usize| self.outer(index).filter(|_| self.header(index).flags & flag::SUBOBJECT != 0);
        let has_template = std::iter::successors(Some(index), maker).any(|it| self.header(it).archetype != Link::NONE);
        let class = self.document.class_of(self.header(index));
        (self.document.version > 1 && class.version.is_some() && !has_template).then_some(&class.nonempty_defaults)
    }

    /// The two that an object may be recorded under.
    pub fn marks(&self, index: usize) -> [u32; 2] {
        [object_mark(self.document.object(index)), *self.mark.get_or_init(|| document_mark(self.document))]
    }

    /// An object and all inside it.
    fn subtree(&self, index: usize) -> impl Iterator<Item = (u32, StoredObject<'a>)> {
        let depth = self.header(index).depth;
        let ends = move |&at: &usize| at == index || self.header(at).depth > depth;
        (index..self.document.count).take_while(ends).map(|at| (self.header(at).depth, self.document.object(at)))
    }
}

pub(super) struct Identities<'a> {
    pub versions: [Version<'a>; 3],
    /// The position of each object in each version.
    pub positions: Vec<[Option<usize>; 3]>,
    /// For a path that one version has without generations, the address that a side has for it.
    exact_imports: AHashMap<String, &'a str>,
}

impl<'a> Identities<'a> {
    pub fn of(documents: [&'a Document; 3]) -> Self {
        let imports = [THEIRS, OURS, BASE].into_iter().flat_map(|version| &documents[version].imports);
        let exact = imports.filter(|import| import.contains('#')).map(|import| (plain_path(import).into(), &**import));
        let positions = Vec::from_iter((0..documents[BASE].count).map(|index| [Some(index), None, None]));
        let mut this = Self { versions: documents.map(Version::new), positions, exact_imports: exact.collect() };
        this.versions[BASE].ids.extend(0..documents[BASE].count);
        for side in [OURS, THEIRS] {
            let mut ids = this.match_with_base(side);
            let mut twins = AHashSet::new();
            for index in 0..ids.len() {
                let twin = || (side == THEIRS).then(|| this.twin_in_ours(index, &ids, &mut twins)).flatten();
                let id = ids[index].or_else(twin).unwrap_or(this.positions.len());
                this.positions.resize(this.positions.len().max(id + 1), [None; 3]);
                (this.positions[id][side], ids[index]) = (Some(index), Some(id));
            }
            this.versions[side].ids = ids.into_iter().flatten().collect();
        }
        this
    }

    /// For each object of a side, the one of the base that it is.
    fn match_with_base(&mut self, side: usize) -> Vec<Option<Id>> {
        let (base, version) = (&self.versions[BASE], &self.versions[side]);
        let mut ids = vec![None; version.document.count];
        let moves = version.document.past.moves(&version.document.package).map(|(from, _)| from);
        let new_marks = version.document.past.moved.keys().zip(moves);
        let new_marks =
            new_marks.filter(|(text, from)| is_marked(from) && !base.document.past.moved.contains_key(*text));
        let new_marks =
            AHashSet::from_iter(new_marks.filter_map(|(_, mut from)| from.0.pop()).map(|it| (it.name, it.generation)));
        let marked_names = AHashSet::from_iter(new_marks.iter().map(|(name, _)| name));
        for id in 0..base.document.count {
            let outer = base.outer(id).map_or(Some(None), |outer| self.positions[outer][side].map(Some));
            // It may have been moved before its package was renamed, or after.
            let moved = || {
                let packages = [version.package(), base.package()].into_iter();
                let packages = packages.filter(|_| !version.document.past.moved.is_empty());
                packages.filter_map(|package| base.address(id, package)).find_map(|address| version.find(address))
            };
            let stop = base.stop(id);
            let marks = marked_names.contains(&stop.name).then(|| base.marks(id)).into_iter().flatten();
            let mut marks = marks.filter(|&mark| new_marks.contains(&(stop.name.clone(), Some(mark))));
            let by_mark = marks.find_map(|mark| version.find(marked(base.address(id, version.package())?, mark)));
            let found = by_mark.or_else(|| version.at(outer?, &stop)).or_else(moved);
            if let Some(index) = found.filter(|&index| ids[index].is_none()) {
                (ids[index], self.positions[id][side]) = (Some(id), Some(index));
            }
        }
        ids
    }

    /// Our new object in the place of their new one, if both sides have added the same. `equal` gains those of theirs
    /// that are the same with all inside them.
    fn twin_in_ours(&self, index: usize, ids: &[Option<Id>], equal: &mut AHashSet<usize>) -> Option<Id> {
        let [base, ours, theirs] = &self.versions;
        let outer = theirs.outer(index).map_or(Some(None), |outer| self.positions[ids[outer]?][OURS].map(Some))?;
        let twin = ours.named(outer, &theirs.stop(index).name).filter(|&at| ours.ids[at] >= base.document.count)?;
        let kind = |object: StoredObject<'a>| (object.class(), object.archetype().map(|archetype| archetype.path));
        if kind(ours.document.object(twin)) != kind(theirs.document.object(index)) {
            return None;
        }
        let has_no_base = base.document.file.is_none();
        let (our_header, header) = (ours.header(twin), theirs.header(index));
        if (is_made_by_outer(our_header) && is_made_by_outer(header)) || (has_no_base && header.suffix == 0) {
            equal.extend(theirs.outer(index).is_some_and(|outer| equal.contains(&outer)).then_some(index));
            return Some(ours.ids[twin]);
        }
        let content = |(depth, object): (u32, StoredObject<'a>)| {
            let values = object.properties().into_iter().map(|property| (property.path, property.text));
            (depth, object.name(), kind(object), Vec::from_iter(values))
        };
        // One object that both took from a third branch has been set up, unlike two that were merely placed.
        let is_set_up =
            |(_, object): (_, StoredObject<'_>)| object.properties().iter().any(|it| it.references.is_empty());
        let is_equal = theirs.outer(index).is_some_and(|outer| equal.contains(&outer))
            || (ours.subtree(twin).map(content).eq(theirs.subtree(index).map(content))
                && (has_no_base || header.suffix == 0 || theirs.subtree(index).any(is_set_up)));
        is_equal.then(|| {
            equal.insert(index);
            ours.ids[twin]
        })
    }

    pub fn is_deleted_by(&self, id: Id, side: usize) -> bool {
        self.positions[id][BASE].is_some() && self.positions[id][side].is_none()
    }

    pub fn is_deleted(&self, id: Id) -> bool {
        self.is_deleted_by(id, OURS) || self.is_deleted_by(id, THEIRS)
    }

    /// The objects that a version has in `outer`, in their order.
    pub fn inner(&self, outer: Option<Id>, version: usize) -> Vec<Id> {
        let Version { inner, ids, .. } = &self.versions[version];
        let position = outer.map_or(Some(ids.len()), |outer| self.positions[outer][version]);
        position.map_or_else(Vec::new, |position| inner[position].iter().map(|&index| ids[index]).collect())
    }

    pub fn linked(&self, link: Link, version: usize) -> Target<'a> {
        let Version { document, ids, .. } = &self.versions[version];
        match link.target() {
            Linked::Nothing => Target::Nothing,
            Linked::Object(index) => Target::Object(ids[index]),
            Linked::Import(index) => {
                let import = &document.imports[index];
                Target::Path(self.exact_imports.get(import).copied().unwrap_or(import))
            }
        }
    }

    /// A soft reference keeps the path of an object that is deleted, so that is no change of it.
    pub fn softly_linked(&self, path: &'a str, version: usize) -> Target<'a> {
        let address = Address::parse(path);
        let found = [version, BASE].into_iter().find_map(|version| {
            self.versions[version].find(address.clone()).map(|index| self.versions[version].ids[index])
        });
        found.map_or(if path.is_empty() { Target::Nothing } else { Target::Path(path) }, Target::Object)
    }
}

/// Whether it came from its outer's class or prefab, and not from the user.
pub(super) fn is_made_by_outer(header: Header) -> bool {
    header.flags & (flag::SUBOBJECT | flag::INSTANCED) != 0
}
