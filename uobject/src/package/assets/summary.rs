//! What the registry keeps of one file. It stays encoded, so that it comes out of the cache at the cost of a copy.

use std::borrow::Cow;

use crate::error::Result;
use crate::package::document::outline::{Outline, TopObject};
use crate::package::document::past::Past;
use crate::package::document::wire::{Input, Output};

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
    /// Texts that may be references, since their type is not known.
    pub untyped: Vec<&'a str>,
}

/// An object that is directly in the package.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub name: &'a str,
    pub class: &'a str,
    pub flags: u32,
}

fn put_texts(out: &mut Vec<u8>, texts: impl ExactSizeIterator<Item: AsRef<str>>) {
    out.put_count(texts.len());
    texts.for_each(|text| out.put_text(text.as_ref()));
}

fn put_name(out: &mut Vec<u8>, &TopObject { stem, suffix, .. }: &TopObject<'_>) {
    let Some(number) = suffix.checked_sub(1) else { return out.put_text(stem) };
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.put_count(stem.len() + 1 + digits.len());
    out.extend_from_slice(stem.as_bytes());
    out.push(b'_');
    out.extend_from_slice(digits.as_bytes());
}

fn read_links<'a>(input: &mut Input<'a>) -> Result<Links<'a>> {
    let (package, generation) = (input.text()?, input.number()?);
    let (from, to) = (input.list(Input::text)?, input.list(Input::text)?);
    let moved = from.into_iter().zip(to).map(|(from, to)| (from.to_owned(), to.to_owned())).collect();
    let past = Past { generation, moved, ..Past::default() };
    Ok(Links {
        package,
        past,
        hard: input.list(Input::text)?,
        soft: input.list(Input::text)?,
        untyped: input.list(Input::text)?,
    })
}

impl Summary {
    /// The same content gives the same summary, in either format.
    pub fn of(outline: &Outline<'_>) -> Summary {
        let mut out = Vec::with_capacity(128 + 16 * outline.objects.len());
        out.put_text(outline.package);
        out.put_number(outline.past.generation.into());
        put_texts(&mut out, outline.past.moved.keys());
        put_texts(&mut out, outline.past.moved.values());
        for texts in [&outline.imports, &outline.softs, &outline.untyped] {
            let mut texts = Cow::from(texts);
            (!texts.is_sorted()).then(|| texts.to_mut().sort_unstable());
            put_texts(&mut out, texts.iter());
        }
        let runs = || outline.objects.chunk_by(|a, b| a.flags == b.flags && a.class == b.class);
        out.put_count(runs().count());
        for run in runs() {
            out.put_text(run[0].class);
            out.put_number(run[0].flags.into());
            out.put_count(run.len());
            run.iter().for_each(|object| put_name(&mut out, object));
        }
        Summary(out)
    }

    /// Only a forged cache gives bytes that do not decode, and they read as an empty package.
    pub fn links(&self) -> Links<'_> {
        read_links(&mut Input(&self.0)).unwrap_or_default()
    }

    pub fn objects(&self) -> Vec<Listed<'_>> {
        let input = &mut Input(&self.0);
        let run = |input: &mut _| {
            let (class, flags) = (Input::text(input)?, Input::number(input)?);
            Input::list(input, |input| Ok(Listed { name: input.text()?, class, flags }))
        };
        read_links(input).and_then(|_| input.list(run)).unwrap_or_default().concat()
    }
}
