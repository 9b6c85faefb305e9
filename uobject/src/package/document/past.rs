//! What a package remembers of the objects that it has had, so that references to them stay right.

use std::collections::BTreeMap;

use super::index::checked;
use super::table::{Header, Headers, flag};
use super::{Document, check_import};
use crate::error::Result;
use crate::name::check_object_name;
use crate::realm::{Address, MAX_STOPS, Stop};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Past {
    /// That of the package itself: how many packages had its path before.
    pub generation: u32,
    /// The generation of the next new objects. It is 0 if those that are here imply it.
    pub next_generation: u32,
    /// For each stem of generated names, the first number that was never used, unless the names that are here imply it.
    pub next_numbers: BTreeMap<String, u32>,
    /// The addresses that objects have left, and those that they went to.
    pub moved: BTreeMap<String, String>,
}

impl Past {
    pub(crate) fn check(&self) -> Result<()> {
        self.next_numbers.keys().try_for_each(|stem| check_object_name(&format!("{stem}_0")))?;
        self.moved.iter().try_for_each(|(from, to)| check_import(from).and_then(|()| check_import(to)))
    }

    /// The package, if it has this path.
    pub fn stop(&self, path: &str) -> Stop {
        Stop { name: path.to_owned(), generation: Some(self.generation) }
    }

    /// The moves as whole addresses, for a package at `path`.
    pub fn moves(&self, path: &str) -> impl Iterator<Item = (Address, Address)> {
        let package = self.stop(path);
        self.moved.iter().map(move |(from, to)| (Address::parse_in(&package, from), Address::parse_in(&package, to)))
    }

    /// For a file that was saved as `stored` and is taken for `path`. A copy was never where its original has been.
    pub fn taken_from(&self, stored: &str, path: &str) -> Past {
        let mut past = self.clone();
        if !stored.eq_ignore_ascii_case(path) {
            past.generation = 0;
            past.moved.retain(|from, _| !from.starts_with('/'));
        }
        past
    }

    pub fn raise_numbers<'a>(&mut self, numbers: impl IntoIterator<Item = (&'a str, u32)>) {
        for (stem, next) in numbers {
            match self.next_numbers.get_mut(stem) {
                Some(known) => *known = next.max(*known),
                None => _ = self.next_numbers.insert(stem.to_owned(), next),
            }
        }
    }

    /// The new path of the package at `path`, if that is all that its file has to say.
    pub fn moved_to(&self, path: &str) -> Option<String> {
        self.moved.get(&Address(vec![self.stop(path)]).to_string()).map(|to| Address::parse(to).path())
    }
}

impl Document {
    /// The new path of a package that has been renamed, if this is what was left in the place of its old file.
    pub(crate) fn moved_to(&self) -> Option<String> {
        self.past.moved_to(&self.package).filter(|_| self.count == 0)
    }

    /// The exact addresses of the package and of its objects, if it is taken for `package`.
    pub(crate) fn addresses(&self, package: &str) -> impl Iterator<Item = Address> {
        let mut all = vec![Address(vec![self.past.taken_from(&self.package, package).stop(package)])];
        for entry in self.entries() {
            let stop = Stop { name: self.name_of(entry.header).into(), generation: Some(entry.header.generation) };
            let outer = &all[entry.outer().map_or(0, |outer| outer + 1)];
            // One that lies too deep to be referred to stands in for those inside it.
            all.push(Address(outer.0.iter().cloned().chain([stop]).take(MAX_STOPS + 1).collect()));
        }
        all.into_iter()
    }

    /// Of its objects and their values, but not of what its imports lead to.
    pub(crate) fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        [&self.table, &self.data].into_iter().for_each(|section| hasher.update(section));
        self.strings.iter().for_each(|string| hasher.update(string.as_bytes()));
        hasher.finalize()
    }

    /// Gives each object in turn its generation. A guest has none.
    pub(crate) fn set_generations(&mut self, generations: impl Iterator<Item = u32>) {
        let (mut headers, mut previous, mut table) = (Headers::default(), Header::default(), Vec::new());
        for generation in generations.take(self.count) {
            let (mut header, _) = checked(headers.next(self));
            header.generation = if header.flags & flag::GUEST == 0 { generation } else { 0 };
            header.write(previous, self.version, &mut table);
            previous = header;
        }
        (self.table, self.index) = (table, Default::default());
    }

    /// The next generation and the next numbers that follow from its objects alone.
    pub(crate) fn implied_past(&self) -> Past {
        let mut past = Past { next_generation: 1, ..Past::default() };
        for (header, count) in self.runs() {
            past.next_generation = past.next_generation.max(header.generation.saturating_add(1));
            let stem = &self.strings[header.stem as usize];
            if header.suffix > 0 && self.class_of(header).is_named(stem) {
                past.raise_numbers([(&**stem, header.suffix + (count - 1))]);
            }
        }
        past
    }

    /// For listing and comparing.
    pub(super) fn past_facts(&self) -> Vec<(String, String)> {
        let Past { generation, next_generation, next_numbers, moved } = &self.past;
        let numbers = [("@generation".to_owned(), generation), ("@next_generation".to_owned(), next_generation)];
        let numbers =
            numbers.into_iter().chain(next_numbers.iter().map(|(stem, next)| (format!("@next {stem}"), next)));
        let numbers = numbers.filter(|(_, number)| **number > 0).map(|(label, number)| (label, number.to_string()));
        numbers.chain(moved.iter().map(|(from, to)| (format!("@moved {from}"), to.clone()))).collect()
    }
}
