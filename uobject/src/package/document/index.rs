//! Random access to the objects of a document. Saving and plain loading never need it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Write;

use super::Document;
use super::keys::INHERITED;
use super::leaf::Leaf;
use super::schema::Ty;
use super::table::{Header, Headers, Link, Linked};
use super::walk::Walk;
use super::wire::{Input, damaged};
use crate::error::Result;
use crate::realm::plain_path;

/// Every object this many levels down is an anchor, from which the keys of those inside it start anew.
const ANCHOR_SPACING: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub header: Header,
    outer: Option<u32>,
    /// Where its properties start in the data.
    offset: u32,
    /// Its number among the anchors, from 1; 0 if it is none.
    pub anchor: u32,
}

impl Entry {
    pub fn outer(&self) -> Option<usize> {
        self.outer.map(|outer| outer as usize)
    }
}

/// A value that is stored beside an object's properties, with a type of its own.
pub(crate) struct KeptValue<'a> {
    pub path: &'a str,
    pub ty: Ty,
    pub bytes: &'a [u8],
}

impl<'a> KeptValue<'a> {
    /// The path of the member, if this is what the template had in a list of parts when the object was saved.
    pub fn inherited_by(&self) -> Option<&'a str> {
        self.path.strip_suffix(INHERITED)
    }
}

#[derive(Default)]
pub(crate) struct Notes<'a> {
    pub overrides: Vec<&'a str>,
    pub kept: Vec<KeptValue<'a>>,
}

pub(crate) fn name_text(stem: &str, suffix: u32) -> Cow<'_, str> {
    suffix.checked_sub(1).map_or(stem.into(), |number| format!("{stem}_{number}").into())
}

/// What stands before the name of an object at this depth in its path.
pub(crate) fn separator(depth: usize) -> char {
    if depth == 1 { ':' } else { '.' }
}

/// Documents are checked when they are read, and built right otherwise.
pub(crate) fn checked<T>(result: Result<T>) -> T {
    result.expect("a document is valid")
}

impl Document {
    pub(crate) fn entries(&self) -> &[Entry] {
        self.index.get_or_init(|| checked(self.build_index()))
    }

    fn build_index(&self) -> Result<Vec<Entry>> {
        let (mut headers, mut data) = (Headers::default(), Input(&self.data));
        let mut entries = Vec::with_capacity(self.count);
        let mut anchors = 0;
        for _ in 0..self.count {
            let (header, outer) = headers.next(self)?;
            let is_anchor = (header.depth + 1).is_multiple_of(ANCHOR_SPACING);
            anchors += u32::from(is_anchor);
            let (outer, offset) = (outer.map(|outer| outer as u32), (self.data.len() - data.0.len()) as u32);
            entries.push(Entry { header, outer, offset, anchor: if is_anchor { anchors } else { 0 } });
            self.read_object(header, &mut data)?;
        }
        Ok(entries)
    }

    /// The data from an object's properties on.
    pub(crate) fn data_at(&self, entry: &Entry) -> Input<'_> {
        Input(&self.data[entry.offset as usize..])
    }

    /// Steps over an object's data, and returns its properties and notes.
    pub(crate) fn read_object<'a>(&'a self, header: Header, data: &mut Input<'a>) -> Result<(&'a [u8], Notes<'a>)> {
        let properties = self.schema.skip(self.class_of(header).properties, data)?;
        Ok((properties, if header.has_notes { self.read_notes(data)? } else { Notes::default() }))
    }

    pub(crate) fn read_notes<'a>(&'a self, data: &mut Input<'a>) -> Result<Notes<'a>> {
        let string = |data: &mut Input<'a>| data.number().map(|index| self.strings[index as usize].as_str());
        let overrides = data.list(string)?;
        let kept = data.list(|data| {
            let path = string(data)?;
            let ty = self.schema.find(string(data)?).ok_or_else(|| damaged("a kept value has no type"))?;
            Ok(KeptValue { path, ty, bytes: self.schema.skip(ty, data)? })
        })?;
        Ok(Notes { overrides, kept })
    }

    /// The paths in its soft references, but for those that are empty or no paths.
    pub(super) fn soft_paths(&self) -> Result<BTreeSet<&str>> {
        let (mut paths, soft) = (BTreeSet::new(), Ty::of(Leaf::Soft));
        if self.schema.uses(soft) || self.strings.iter().any(|string| string == self.schema.spelling(soft)) {
            self.collect_leaves(Some(&mut paths), None)?;
        }
        paths.retain(|path| path.starts_with('/') && !path.contains('#') && super::check_import(path).is_ok());
        Ok(paths)
    }

    /// The JSON of the values that were typed by hand without a type.
    pub(super) fn untyped_values(&self) -> Result<BTreeSet<&str>> {
        let mut values = BTreeSet::new();
        self.schema.has_untyped_members().then(|| self.collect_leaves(None, Some(&mut values))).transpose()?;
        Ok(values)
    }

    fn collect_leaves<'s, 'a>(
        &'a self,
        softs: Option<&'s mut BTreeSet<&'a str>>,
        untyped: Option<&'s mut BTreeSet<&'a str>>,
    ) -> Result<()> {
        let (mut headers, mut data) = (Headers::default(), Input(&self.data));
        let mut walk = Walk::new(&self.schema, |_, _, _| Ok(()));
        (walk.softs, walk.untyped) = (softs, untyped);
        for _ in 0..self.count {
            let (header, _) = headers.next(self)?;
            walk.value(self.class_of(header).properties, &mut data, 0)?;
            let notes = if header.has_notes { self.read_notes(&mut data)? } else { Notes::default() };
            notes.kept.iter().try_for_each(|kept| walk.value(kept.ty, &mut Input(kept.bytes), 0))?;
        }
        Ok(())
    }

    pub(crate) fn name_of(&self, header: Header) -> Cow<'_, str> {
        name_text(&self.strings[header.stem as usize], header.suffix)
    }

    /// An object's path inside the package, from the nearest anchor around it if there is one.
    pub(crate) fn key(&self, index: usize) -> String {
        let entries = self.entries();
        let mut chain = vec![&entries[index]];
        let mut key = String::new();
        while let Some(outer) = chain[chain.len() - 1].outer().map(|outer| &entries[outer]) {
            if outer.anchor != 0 {
                let _ = write!(key, "#{}", outer.anchor);
                break;
            }
            chain.push(outer);
        }
        for Entry { header, .. } in chain.into_iter().rev() {
            key.extend((header.depth > 0).then(|| separator(header.depth as usize)));
            key.push_str(&self.name_of(*header));
        }
        key
    }

    /// A reference as JSON spells it.
    pub(crate) fn link_text(&self, link: Link) -> Cow<'_, str> {
        match link.target() {
            Linked::Nothing => "None".into(),
            Linked::Object(index) => self.key(index).into(),
            Linked::Import(index) => self.imports[index].as_str().into(),
        }
    }

    /// A reference as a whole path.
    pub(crate) fn link_path(&self, link: Link) -> String {
        let text = self.link_text(link);
        match if let Linked::Import(_) = link.target() { plain_path(&text) } else { Cow::from(&*text) } {
            text if link == Link::NONE || text.starts_with('/') => text.into_owned(),
            text if text == super::OWN_PACKAGE => self.package.clone(),
            text => format!("{}.{text}", self.package),
        }
    }
}
