//! Looking at the objects of a document.

use std::fmt;

use super::index::{Entry, Notes, checked};
use super::schema::{Shape, Ty};
use super::table::{FLAG_NAMES, Link, Linked};
use super::wire::{Input, Present};
use super::{Document, split_import};
use crate::error::{Printable, Result};
use crate::package::json;

/// An object in a [`Document`].
#[derive(Clone, Copy)]
#[doc(alias = "FObjectExport")]
pub struct StoredObject<'a> {
    document: &'a Document,
    index: usize,
}

/// A value that differs from the archetype's, or is a recorded override.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredProperty {
    /// The property's name, or the path of a struct's member, such as `stats.speed`.
    pub path: String,
    /// Its stored type, such as `list<f32>`.
    pub type_name: String,
    /// Its value as JSON on one line.
    pub text: String,
    /// The objects that it refers to, in order. Soft references are only text.
    pub references: Vec<StoredReference>,
}

/// Where a stored reference leads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredReference {
    /// The path of the object.
    pub path: String,
    /// Its position among the document's objects, unless it is missing or in another package.
    pub index: Option<usize>,
}

impl Document {
    /// All objects, each before those inside it, and in the order of siblings. A file of version 1 has those by name.
    pub fn objects(&self) -> impl ExactSizeIterator<Item = StoredObject<'_>> {
        (0..self.count).map(|index| self.object(index))
    }

    pub(crate) fn object(&self, index: usize) -> StoredObject<'_> {
        StoredObject { document: self, index }
    }

    /// The paths of the other packages that its objects refer to, sorted.
    pub fn dependencies(&self) -> Vec<&str> {
        let packages = self.imports.iter().filter_map(|path| split_import(path).0);
        let mut packages: Vec<&str> = packages.filter(|path| !path.eq_ignore_ascii_case(&self.package)).collect();
        packages.sort_unstable();
        packages.dedup();
        packages
    }

    fn reference(&self, link: Link) -> Option<StoredReference> {
        let index = if let Linked::Object(index) = link.target() { Some(index) } else { None };
        (link != Link::NONE).then(|| StoredReference { path: self.link_path(link), index })
    }

    fn list_value(&self, path: String, ty: Ty, input: &mut Input<'_>, list: &mut Vec<StoredProperty>) -> Result<()> {
        if let Shape::Record(members) = &self.schema[ty] {
            let mut present = Present::start(input, members.len())?;
            while let Some(member) = present.next(input)?.map(|member| &members[member]) {
                let path = if path.is_empty() { member.name.clone() } else { format!("{path}.{}", member.name) };
                self.list_value(path, member.ty, input, list)?;
            }
        } else {
            list.push(self.property(path, ty, self.schema.skip(ty, input)?)?);
        }
        Ok(())
    }

    fn property(&self, path: String, ty: Ty, value: &[u8]) -> Result<StoredProperty> {
        let references = self.schema.links(ty, value)?.into_iter().filter_map(|link| self.reference(link)).collect();
        let (type_name, text) = (self.schema.spelling(ty).to_owned(), json::one_line(self, ty, value)?);
        Ok(StoredProperty { path, type_name, text, references })
    }
}

impl<'a> StoredObject<'a> {
    fn entry(&self) -> &'a Entry {
        &self.document.entries()[self.index]
    }

    fn data(&self) -> (&'a [u8], Notes<'a>) {
        checked(self.document.read_object(self.entry().header, &mut self.document.data_at(self.entry())))
    }

    /// Its position among the document's objects.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its name.
    pub fn name(&self) -> String {
        self.document.name_of(self.entry().header).into_owned()
    }

    /// Its path. Below 32 levels of outers, a label such as `#1` stands for the start of it.
    pub fn path(&self) -> String {
        self.document.link_path(Link::object(self.index))
    }

    /// The object that it is in, unless that is the package.
    pub fn outer(&self) -> Option<StoredObject<'a>> {
        self.entry().outer().map(|index| StoredObject { index, ..*self })
    }

    /// The path of its class.
    pub fn class(&self) -> &'a str {
        self.document.class_of(self.entry().header).path()
    }

    /// The version that its class had, unless the file does not say.
    pub fn class_version(&self) -> Option<u32> {
        self.document.class_of(self.entry().header).version
    }

    /// The names of its flags, such as `archetype` and `counted`.
    pub fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        let flags = self.entry().header.flags;
        FLAG_NAMES.into_iter().enumerate().filter(move |(bit, _)| flags >> bit & 1 == 1).map(|(_, name)| name)
    }

    /// The template that it is linked to, unless that goes without saying.
    pub fn archetype(&self) -> Option<StoredReference> {
        self.document.reference(self.entry().header.archetype)
    }

    /// Tells it from the objects that had its name in its outer before: it is higher than theirs.
    fn generation(&self) -> u32 {
        self.entry().header.generation
    }

    /// In a file of version 1, if its outer is its creator: its place among that one's objects, from 1 for the oldest.
    pub fn rank(&self) -> Option<u32> {
        Some(self.entry().header.rank).filter(|&rank| rank > 0)
    }

    /// The paths of the properties that are recorded as overrides.
    pub fn overrides(&self) -> Vec<&'a str> {
        self.data().1.overrides
    }

    /// Its stored values, those kept for another version of its class last.
    pub fn properties(&self) -> Vec<StoredProperty> {
        let (document, (properties, notes)) = (self.document, self.data());
        let mut list = Vec::new();
        let ty = document.class_of(self.entry().header).properties;
        checked(document.list_value(String::new(), ty, &mut Input(properties), &mut list));
        list.extend(notes.kept.iter().map(|kept| checked(document.property(kept.path.into(), kept.ty, kept.bytes))));
        list
    }

    /// All that is stored about it but its path and class, by label. No property's path starts with `@`.
    pub(super) fn facts(&self) -> Vec<(String, String)> {
        let about = [
            ("@version", self.class_version().filter(|&version| version > 0).map(|version| version.to_string())),
            ("@flags", Some(self.flags().collect::<Vec<_>>().join(", "))),
            ("@archetype", self.archetype().map(|archetype| archetype.path)),
            ("@generation", (self.generation() > 0).then(|| self.generation().to_string())),
            ("@rank", self.rank().map(|rank| rank.to_string())),
            ("@overrides", Some(self.overrides().join(", "))),
        ];
        let about =
            about.into_iter().filter_map(|(label, text)| Some((label.into(), text.filter(|text| !text.is_empty())?)));
        about.chain(self.properties().into_iter().map(|property| (property.path, property.text))).collect()
    }
}

impl fmt::Debug for StoredObject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", Printable(&self.path()), Printable(self.class()))
    }
}

/// The same text for the same content in either format, with control characters escaped.
impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.package)?;
        let list = |f: &mut fmt::Formatter<'_>, facts: Vec<(String, String)>| {
            facts.iter().try_for_each(|(label, text)| writeln!(f, "  {} = {}", Printable(label), Printable(text)))
        };
        list(f, self.past_facts())?;
        for object in self.objects() {
            writeln!(f, "\n{object:?}")?;
            list(f, object.facts())?;
        }
        Ok(())
    }
}
