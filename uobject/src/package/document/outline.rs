//! What a file holds and refers to, read without its values where the format allows that.

use std::io::Read;
use std::path::Path;

use super::limits::MAX_SIZE;
use super::past::Past;
use super::table::Headers;
use super::{Document, binary, read_up_to};
use crate::error::Result;
use crate::file::read_limited_from;

pub(crate) struct Outline {
    pub package: String,
    /// The name, the path of the class and the stored flags of each object that is directly in the package.
    pub objects: Vec<(String, String, u32)>,
    /// Addresses, which may be relative to the package.
    pub imports: Vec<String>,
    pub softs: Vec<String>,
    pub past: Past,
}

/// Where a writer's JSON has said all about the package itself.
const OBJECTS: &[u8] = b"\n  \"objects\":";

impl Document {
    /// Of a binary file of version 2, this neither reads nor checks the values.
    pub(crate) fn read_outline(reader: &mut dyn Read, path: Option<&Path>) -> Result<Outline> {
        let start = read_up_to(reader, binary::HEADER_SIZE)?;
        let mut whole = start.chain(reader);
        let document = match binary::has_outline(&start) {
            true => binary::read(&mut whole, false).and_then(|document| document.check_outline().map(|()| document)),
            false => Self::read_from(&mut whole, path, None),
        };
        let document = document.map_err(|error| path.into_iter().fold(error, crate::Error::in_file))?;
        let (mut headers, mut objects) = (Headers::default(), Vec::new());
        for _ in 0..document.count {
            if let (header, None) = headers.next(&document)? {
                objects.push((document.name_of(header).into(), document.class_of(header).path().into(), header.flags));
            }
        }
        Ok(Outline {
            objects,
            imports: document.imports,
            softs: document.softs,
            package: document.package,
            past: document.past,
        })
    }

    /// The path and the past of the package in a file. Of JSON as a writer lays it out, this reads only the start.
    pub(crate) fn read_past(file: &Path) -> Result<(String, Past)> {
        let reader = &mut super::open_file(file)?;
        let mut bytes = read_up_to(reader, 4096)?;
        if binary::is_binary(&bytes) {
            let outline = Self::read_outline(&mut bytes.chain(reader), Some(file))?;
            return Ok((outline.package, outline.past));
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
