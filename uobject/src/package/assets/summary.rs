//! What the registry keeps of one file. It stays encoded, so that it comes out of the cache at the cost of a copy.

use std::io::BufReader;
use std::path::Path;

use indexmap::IndexSet;

use crate::error::Result;
use crate::package::document::past::Past;
use crate::package::document::wire::{Input, Output, damaged};
use crate::package::document::{Document, open_file};

#[derive(Clone, PartialEq)]
pub(super) struct Summary(pub Vec<u8>);

/// Addresses, which may be relative to the package.
#[derive(Default)]
pub(super) struct Links<'a> {
    /// The path that the file was saved under.
    pub package: &'a str,
    pub past: Past,
    pub hard: Vec<&'a str>,
    pub soft: Vec<&'a str>,
}

/// An object that is directly in the package.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub name: &'a str,
    pub class: &'a str,
    pub flags: u32,
}

fn put_texts<'a>(out: &mut Vec<u8>, texts: impl ExactSizeIterator<Item = &'a String>) {
    out.put_count(texts.len());
    texts.for_each(|text| out.put_text(text));
}

fn read_links<'a>(input: &mut Input<'a>) -> Result<Links<'a>> {
    let (package, generation) = (input.text()?, input.number()?);
    let (from, to) = (input.list(Input::text)?, input.list(Input::text)?);
    let moved = from.into_iter().zip(to).map(|(from, to)| (from.to_owned(), to.to_owned())).collect();
    let past = Past { generation, moved, ..Past::default() };
    Ok(Links { package, past, hard: input.list(Input::text)?, soft: input.list(Input::text)? })
}

impl Summary {
    pub fn of_file(file: &Path) -> Result<Summary> {
        let outline = Document::read_outline(&mut BufReader::new(open_file(file)?), Some(file))?;
        let classes: IndexSet<&String, ahash::RandomState> = outline.objects.iter().map(|object| &object.1).collect();
        let mut out = Vec::new();
        out.put_text(&outline.package);
        out.put_number(outline.past.generation.into());
        put_texts(&mut out, outline.past.moved.keys());
        put_texts(&mut out, outline.past.moved.values());
        put_texts(&mut out, outline.imports.iter());
        put_texts(&mut out, outline.softs.iter());
        put_texts(&mut out, classes.iter().copied());
        out.put_count(outline.objects.len());
        for (name, class, flags) in &outline.objects {
            out.put_text(name);
            out.put_count(classes.get_index_of(&class).unwrap_or_default());
            out.put_number((*flags).into());
        }
        Ok(Summary(out))
    }

    /// Only a forged cache gives bytes that do not decode, and they read as an empty package.
    pub fn links(&self) -> Links<'_> {
        read_links(&mut Input(&self.0)).unwrap_or_default()
    }

    pub fn objects(&self) -> Vec<Listed<'_>> {
        let input = &mut Input(&self.0);
        let objects = read_links(input).and_then(|_| input.list(Input::text)).and_then(|classes| {
            input.list(|input| {
                let name = input.text()?;
                let class = classes.get(input.number()? as usize).ok_or_else(|| damaged("an object has no class"))?;
                Ok(Listed { name, class, flags: input.number()? })
            })
        });
        objects.unwrap_or_default()
    }
}
