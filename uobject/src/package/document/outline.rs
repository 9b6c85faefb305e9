//! What a file holds and refers to, read without its values where the format allows that.

use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;

use super::index::checked;
use super::limits::MAX_SIZE;
use super::past::Past;
use super::table::Headers;
use super::{Document, binary, cannot_read, check_import, read_up_to};
use crate::error::Result;
use crate::file::read_limited_from;
use crate::package::json::Skimmer;

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub package: &'a str,
    pub past: Past,
    /// Whether an object has a generation above 0.
    pub has_generations: bool,
    /// Those that are directly in the package, in their order.
    pub objects: Vec<TopObject<'a>>,
    /// Addresses, which may be relative to the package.
    pub imports: Vec<&'a str>,
    pub softs: Vec<&'a str>,
    /// The texts that look like the address of an object, in values that were typed by hand without a type.
    pub untyped: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub(crate) struct TopObject<'a> {
    pub stem: &'a str,
    /// The number of its name plus one; 0 for none.
    pub suffix: u32,
    /// The path of its class.
    pub class: &'a str,
    pub flags: u32,
}

impl Outline<'_> {
    /// Whether it knows more about identities than a package's first file does.
    pub fn has_past(&self) -> bool {
        self.has_generations || self.past.generation > 0 || self.past.next_generation > 0 || !self.past.moved.is_empty()
    }
}

/// Reads the outlines of files, one after another.
#[derive(Default)]
pub(crate) struct OutlineReader {
    buffer: Vec<u8>,
    skimmer: Skimmer,
}

/// One read of this many bytes has all that is needed of most files.
const FIRST_READ: usize = 8192;

impl OutlineReader {
    /// Gives what `f` makes of the outline, and what the file was like before it was read.
    ///
    /// A file as a writer leaves it is only skimmed, so a fault in its values is not found. Any other is read in full.
    pub fn read<R>(&mut self, path: &Path, f: impl Fn(&Outline<'_>) -> R) -> Result<(R, Metadata)> {
        let open = || File::open(path).and_then(|file| Ok((file.metadata()?, file)));
        let (metadata, mut file) = open().map_err(|cause| cannot_read(cause).in_file(path))?;
        let skimmed = self.skim(&mut file, metadata.len()).map(|outline| f(&outline));
        let outcome = skimmed.map_or_else(|| Document::open(path).map(|document| f(&document.outline())), Ok)?;
        Ok((outcome, metadata))
    }

    fn skim(&mut self, file: &mut File, size: u64) -> Option<Outline<'_>> {
        let size = Some(size as usize).filter(|_| size <= MAX_SIZE)?;
        let mut read = |buffer: &mut Vec<u8>, from: usize, to: usize| {
            buffer.resize(buffer.len().max(to), 0);
            file.read_exact(&mut buffer[from.min(to)..to]).ok()
        };
        let first = size.min(FIRST_READ);
        read(&mut self.buffer, 0, first)?;
        let is_json = self.buffer[..first].starts_with(b"{");
        let needed = if is_json { size } else { binary::outline_size(&self.buffer[..first], size)? };
        read(&mut self.buffer, first, needed)?;
        let outline = match is_json {
            true => self.skimmer.skim(str::from_utf8(&self.buffer[..needed]).ok()?)?,
            false => binary::skim(&self.buffer[..needed]).ok()?,
        };
        let mut addresses = outline.imports.iter().chain(&outline.softs);
        let is_valid = crate::name::check_package_path(outline.package).is_ok()
            && super::check::check_own_path(outline.package).is_ok()
            && outline.past.check().is_ok()
            && addresses.all(|address| check_import(address).is_ok());
        is_valid.then_some(outline)
    }
}

/// Where a writer's JSON has said all about the package itself.
const OBJECTS: &[u8] = b"\n  \"objects\":";

impl Document {
    fn outline(&self) -> Outline<'_> {
        let mut outline = Outline { package: &self.package, past: self.past.clone(), ..Outline::default() };
        let mut headers = Headers::default();
        for (header, outer) in (0..self.count).map(|_| checked(headers.next(self))) {
            let (stem, class) = (&*self.strings[header.stem as usize], self.class_of(header).path());
            outline.objects.extend(outer.is_none().then_some(TopObject {
                stem,
                suffix: header.suffix,
                class,
                flags: header.flags,
            }));
            outline.has_generations |= header.generation > 0;
        }
        outline.imports.extend(self.imports.iter().map(String::as_str));
        outline.softs.extend(self.softs.iter().map(String::as_str));
        let texts = checked(self.untyped_values()).into_iter().flat_map(|json| json.split('"'));
        outline.untyped.extend(texts.filter(|text| text.starts_with('/') && check_import(text).is_ok()));
        outline
    }

    /// The path and the past of the package in a file. Of JSON as a writer lays it out, this reads only the start.
    pub(crate) fn read_past(file: &Path) -> Result<(String, Past)> {
        let reader = &mut super::open_file(file)?;
        let mut bytes = read_up_to(reader, 4096)?;
        if binary::is_binary(&bytes) {
            return Ok(OutlineReader::default()
                .read(file, |outline| (outline.package.into(), outline.past.clone()))?
                .0);
        }
        let end_of = |bytes: &[u8]| bytes.windows(OBJECTS.len()).position(|window| window == OBJECTS);
        if end_of(&bytes).is_none() {
            bytes.extend(read_limited_from(&mut *reader, MAX_SIZE)?);
        }
        let start = end_of(&bytes).and_then(|end| Self::read(bytes[..end + OBJECTS.len()].chain(&b"{}}"[..])).ok());
        let document = start.map_or_else(|| Self::read_from(&mut bytes.chain(reader), Some(file), None), Ok)?;
        Ok((document.package, document.past))
    }
}
