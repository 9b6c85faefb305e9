//! Making a snapshot of a package file.

use ahash::AHashMap;

use super::{ClassRow, Edge, EdgeKind, Node, Origin, Snapshot, Texts};
use crate::gc::Via;
use crate::package::{Document, StoredObject, StoredReference};

/// The package is the first node, and the document's objects follow it in their own order.
const PACKAGE: usize = 0;

impl Snapshot {
    /// The objects of a package file, and those that they refer to. This needs none of their classes.
    ///
    /// A file holds only the values that differ from the archetype's, and says nothing of roots or of base classes.
    pub fn of_document(document: &Document) -> Snapshot {
        let mut reader = Reader { first_elsewhere: document.objects().len() + 1, ..Reader::default() };
        let name = reader.texts.add(document.package_path());
        let mut nodes = vec![Node { name, class: reader.class("Package"), ..Node::default() }];
        reader.by_path.insert(document.package_path().to_ascii_lowercase(), PACKAGE);

        let bytes_from =
            |index: usize| document.entries().get(index).map_or(0, |entry| document.data_at(entry).0.len());
        for object in document.objects() {
            let node =
                Node { bytes: bytes_from(object.index()) - bytes_from(object.index() + 1), ..reader.read(object) };
            reader.classes[node.class].bytes += node.bytes;
            nodes.push(node);
        }
        nodes.append(&mut reader.elsewhere);
        Snapshot { package: Some(name), texts: reader.texts, classes: reader.classes, nodes }
    }
}

#[derive(Default)]
struct Reader {
    texts: Texts,
    classes: Vec<ClassRow>,
    class_positions: AHashMap<String, usize>,
    elsewhere: Vec<Node>,
    first_elsewhere: usize,
    by_path: AHashMap<String, usize>,
}

impl Reader {
    fn class(&mut self, path: &str) -> usize {
        *self.class_positions.entry(path.to_owned()).or_insert_with(|| {
            let name = self.texts.add(path.rsplit_once('.').map_or(path, |(_, name)| name));
            self.classes.push(ClassRow { name, path: self.texts.add(path), ..ClassRow::default() });
            self.classes.len() - 1
        })
    }

    fn target(&mut self, reference: &StoredReference) -> usize {
        if let Some(index) = reference.index {
            return index + 1;
        }
        let next = self.first_elsewhere + self.elsewhere.len();
        let position = *self.by_path.entry(reference.path.to_ascii_lowercase()).or_insert(next);
        if position == next {
            let (name, class) = (self.texts.add(&reference.path), self.class("not in this file"));
            self.elsewhere.push(Node { name, class, origin: Origin::Elsewhere, ..Node::default() });
        }
        position
    }

    fn read(&mut self, object: StoredObject<'_>) -> Node {
        let mut node = Node {
            name: self.texts.add(&object.name()),
            class: self.class(object.class()),
            outer: Some(object.outer().map_or(PACKAGE, |outer| outer.index() + 1)),
            flags: object.flags().map(|flag| self.texts.add(flag)).collect(),
            archetype: object.archetype().map(|archetype| self.target(&archetype)),
            overrides: object.overrides().iter().map(|path| self.texts.add(path)).collect(),
            ..Node::default()
        };
        for property in object.properties() {
            let row @ [via, ..] =
                [&property.path, &property.type_name, &property.text].map(|text| self.texts.add(text));
            node.properties.push(row);
            // A stored value differs from the archetype's, which makes it an override whether or not an edit recorded it.
            if node.archetype.is_some() && !node.overrides.contains(&via) {
                node.overrides.push(via);
            }
            let edge = |reference| Edge { via, to: self.target(reference), kind: EdgeKind::Property };
            node.edges.extend(property.references.iter().map(edge));
        }
        for (via, to) in [(Via::Outer, node.outer), (Via::Archetype, node.archetype)] {
            node.edges.extend(to.map(|to| Edge {
                via: self.texts.add(&via.to_string()),
                to,
                kind: EdgeKind::Structure,
            }));
        }
        node
    }
}
