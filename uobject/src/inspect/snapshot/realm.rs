//! Taking a snapshot of the current realm.

use ahash::AHashMap;

use super::{ClassRow, Edge, EdgeKind, Node, Origin, Snapshot, Text, Texts};
use crate::class::{Class, classes};
use crate::error::Result;
use crate::gc::{Reference, RootPaths, Via, memory_by_class};
use crate::handle::{Obj, Object};
use crate::inspect::values::{overrides_of, value_text};
use crate::realm::{Objects, View, with_objects};
use crate::reflect::Field;

impl Snapshot {
    /// Reads the whole of the current realm, and changes nothing in it.
    ///
    /// # Errors
    /// If any object is mutably borrowed.
    pub fn take() -> Result<Snapshot> {
        with_objects(|realm| {
            let roots = RootPaths::of_all()?;
            let objects = in_tree_order(realm);
            let positions = objects.iter().enumerate().map(|(position, &object)| (object, position)).collect();
            let mut reader = Reader { realm, roots, positions, texts: Texts::default(), classes: AHashMap::new() };
            let mut classes = reader.read_classes();
            let mut nodes = objects.iter().map(|&object| reader.read_links(object)).collect::<Result<Vec<_>>>()?;
            // Values come last, since writing a foreign one runs the user's code.
            objects.iter().zip(&mut nodes).try_for_each(|(&object, node)| reader.read_values(object, node))?;
            nodes.iter().for_each(|node| classes[node.class].bytes += node.bytes);
            let mut snapshot = Snapshot { package: None, texts: reader.texts, classes, nodes };
            snapshot.find_holders();
            Ok(snapshot)
        })
    }
}

/// The user's packages come first.
fn in_tree_order(realm: Objects<'_>) -> Vec<Obj<Object>> {
    let mut packages: Vec<_> = realm.all().filter(|&view| view.outer().is_none()).collect();
    packages.sort_by_cached_key(|&view| (view.is_built_in(), view.name().to_string().to_ascii_lowercase()));
    packages.into_iter().flat_map(|package| package.live_tree()).map(View::handle).collect()
}

struct Reader<'h> {
    realm: Objects<'h>,
    roots: RootPaths,
    positions: AHashMap<Obj<Object>, usize>,
    texts: Texts,
    /// Each class's position, and the name and type of each of its properties.
    classes: AHashMap<&'static Class, (usize, Vec<[Text; 2]>)>,
}

impl Reader<'_> {
    fn read_classes(&mut self) -> Vec<ClassRow> {
        let memory = memory_by_class();
        let used = memory.iter().flat_map(|memory| memory.class.lineage().iter().copied());
        let mut all: Vec<&'static Class> = classes().chain(used).collect();
        all.sort_by_key(|class| (class.name(), class.path()));
        for class in std::mem::take(&mut all) {
            if !self.classes.contains_key(class) {
                let fields = self.describe(class.properties());
                self.classes.insert(class, (all.len(), fields));
                all.push(class);
            }
        }
        let describe = |class: &'static Class| ClassRow {
            name: self.texts.add(class.name()),
            path: self.texts.add(class.path()),
            docs: class.meta().docs().split("\n\n").next().map(|docs| self.texts.add(&docs.replace('\n', " "))),
            parent: class.parent().and_then(|parent| Some(self.classes.get(parent)?.0)),
            properties: self.describe(class.own_properties()),
            ..ClassRow::default()
        };
        let mut rows: Vec<_> = all.into_iter().map(describe).collect();
        for memory in memory {
            rows[self.classes[&memory.class].0].slab_bytes = memory.slab_bytes;
        }
        rows
    }

    fn describe(&mut self, fields: &[Field]) -> Vec<[Text; 2]> {
        fields.iter().map(|field| [self.texts.add(field.name()), self.texts.add(&field.ty().name())]).collect()
    }

    fn position(&self, view: Option<View<'_>>) -> Option<usize> {
        self.positions.get(&view?.handle()).copied()
    }

    fn read_links(&mut self, object: Obj<Object>) -> Result<Node> {
        let view = self.realm.resolve(object)?;
        let flag = |(name, _): (&str, _)| self.texts.add(&name.to_ascii_lowercase().replace('_', " "));
        let mut flags: Vec<_> = view.flags().iter_names().map(flag).collect();
        let count = view.ref_count();
        flags.extend((count > 0).then(|| self.texts.add(&format!("count {count}"))));
        let references = crate::gc::references(object)?;
        Ok(Node {
            handle: Some(object),
            name: self.texts.add(&view.name().to_string()),
            class: self.classes[&view.class()].0,
            outer: self.position(view.outer()),
            origin: if view.is_built_in() { Origin::BuiltIn } else { Origin::Ordinary },
            flags,
            archetype: self.position(object.archetype().and_then(|archetype| self.realm.find(archetype))),
            edges: references.iter().filter_map(|reference| self.edge(reference)).collect(),
            root: self.why_root(object).map(|why| self.texts.add(&why)),
            ..Node::default()
        })
    }

    fn edge(&mut self, reference: &Reference) -> Option<Edge> {
        let (via, kind) = match &reference.via {
            Via::Property(path) if reference.keeps_alive => (self.texts.add(path), EdgeKind::Property),
            Via::Property(path) => (self.texts.add(path), EdgeKind::Weak),
            other => (self.texts.add(&other.to_string()), EdgeKind::Structure),
        };
        Some(Edge { via, to: *self.positions.get(&reference.to)?, kind })
    }

    /// A destroyed object is not in the snapshot, so what it keeps alive stands in for it.
    fn why_root(&self, object: Obj<Object>) -> Option<String> {
        self.roots.root(object).map(ToString::to_string).or_else(|| {
            let holder = self.roots.holder(object).filter(|holder| !self.positions.contains_key(holder))?;
            let name = self.realm.name_even_if_dead(holder);
            Some(format!("held by the destroyed object {name}, which is {}", self.roots.root(holder)?))
        })
    }

    fn read_values(&mut self, object: Obj<Object>, node: &mut Node) -> Result<()> {
        let (value, (_, fields)) = (object.reflect()?, &self.classes[&object.try_class()?]);
        let property = |(&[name, ty], value): (&[Text; 2], _)| [name, ty, self.texts.add(&value_text(value))];
        node.properties = fields.iter().zip(value.children()).map(property).collect();
        node.bytes = object.bytes(usize::MAX)?;
        node.overrides = overrides_of(object)?.iter().map(|path| self.texts.add(path)).collect();
        Ok(())
    }
}
