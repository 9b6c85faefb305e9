//! Putting a document together, object by object. Tables grow in order of first use, whoever drives it.

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::IndexSet;

use super::limits::MAX_SIZE;
use super::past::Past;
use super::schema::{Schema, StoredClass, Ty, free_name};
use super::table::{Header, Link};
use super::wire::Output;
use super::{Document, FORMAT_VERSION, Format};
use crate::error::Result;
use crate::file::check_size;
use crate::realm::plain_path;

#[derive(Default)]
pub(crate) struct Builder {
    pub schema: Schema,
    pub imports: IndexSet<String, RandomState>,
    /// The properties and notes of the objects so far.
    pub data: Vec<u8>,
    pub past: Past,
    /// Set only to translate a file of that version.
    pub is_version_1: bool,
    /// By their paths.
    soft_addresses: AHashMap<String, String>,
    classes: Vec<StoredClass>,
    class_keys: AHashSet<String>,
    strings: IndexSet<String, RandomState>,
    table: Vec<u8>,
    previous: Header,
    count: usize,
}

fn intern(texts: &mut IndexSet<String, RandomState>, text: &str) -> usize {
    texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.to_owned()).0)
}

impl Builder {
    pub fn string(&mut self, text: &str) -> u32 {
        intern(&mut self.strings, text) as u32
    }

    pub fn import(&mut self, path: &str) -> Link {
        Link::import(intern(&mut self.imports, path))
    }

    /// Says which object the soft references to a path mean.
    pub fn note_soft(&mut self, address: &str) {
        if address.contains('#') {
            self.soft_addresses.insert(plain_path(address).into(), address.into());
        }
    }

    fn version(&self) -> u32 {
        if self.is_version_1 { 1 } else { FORMAT_VERSION }
    }

    pub fn classes(&self) -> &[StoredClass] {
        &self.classes
    }

    pub fn add_class(&mut self, mut class: StoredClass) -> u32 {
        class.key = free_name(&class.key, |key| self.class_keys.contains(key));
        self.class_keys.insert(class.key.clone());
        self.classes.push(class);
        self.classes.len() as u32 - 1
    }

    pub fn add_nonempty_defaults(&mut self, class: u32, paths: Vec<String>) {
        self.classes[class as usize].add_nonempty_defaults(paths);
    }

    /// Starts an object's notes with its overrides. Exactly `kept` values must follow, each after `start_kept`.
    pub fn start_notes(&mut self, overrides: &[impl AsRef<str>], kept: usize) {
        self.data.put_count(overrides.len());
        overrides.iter().for_each(|path| self.put_string(path.as_ref()));
        self.data.put_count(kept);
    }

    pub fn start_kept(&mut self, path: &str, ty: Ty) {
        self.put_string(path);
        let spelling = intern(&mut self.strings, self.schema.spelling(ty));
        self.data.put_count(spelling);
    }

    fn put_string(&mut self, text: &str) {
        let string = self.string(text);
        self.data.put_number(string.into());
    }

    /// Ends the object whose data was just written.
    #[inline]
    pub fn end_object(&mut self, header: Header) -> Result<()> {
        header.write(self.previous, self.version(), &mut self.table);
        self.previous = header;
        self.count_object()
    }

    /// The same, for one whose header is that of the last with the next number. The last must have no notes.
    #[inline]
    pub fn end_object_like_last(&mut self) -> Result<()> {
        self.table.push(0);
        self.previous.suffix += 1;
        self.count_object()
    }

    #[inline]
    fn count_object(&mut self) -> Result<()> {
        self.count += 1;
        // Doubling would hold up to twice the file.
        if self.data.capacity() - self.data.len() < 1024 {
            check_size(self.data.len() as u64, MAX_SIZE)?;
            self.data.reserve_exact(self.data.len() / 8 + 4096);
        }
        Ok(())
    }

    pub fn finish(self, package: String, format: Format) -> Document {
        let (version, blank) = (self.version(), Document::blank());
        let Self { schema, imports, data, classes, strings, table, count, past, mut soft_addresses, .. } = self;
        let (strings, imports) = (strings.into_iter().collect(), imports.into_iter().collect());
        let document =
            Document { version, package, past, format, schema, classes, strings, imports, count, table, data, ..blank };
        let paths = super::index::checked(document.soft_paths()).into_iter();
        Document { softs: paths.map(|path| soft_addresses.remove(path).unwrap_or(path.into())).collect(), ..document }
    }
}
