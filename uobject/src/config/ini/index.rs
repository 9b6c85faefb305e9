//! Finds a file's sections and keys without regard to case, and without a copy of their names.

use std::hash::{BuildHasher, Hasher};
use std::iter::successors;

use ahash::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{Operator, Record, Span};

#[derive(Clone)]
pub(super) struct Header {
    pub name: Span,
    pub line: u32,
    records: Option<Chain>,
}

/// The ends of a list of records that is linked through [`Links`].
#[derive(Clone, Copy)]
struct Chain {
    first: u32,
    last: u32,
}

/// The records that follow one. No record follows itself, so 0 can mean none.
#[derive(Clone, Copy, Default)]
struct Links {
    in_section: u32,
    of_key: u32,
}

#[derive(Clone, Default)]
pub(super) struct Index {
    hasher: RandomState,
    headers: Vec<Header>,
    sections: HashTable<(u64, u32)>,
    keys: HashTable<(u64, Chain)>,
    links: Vec<Links>,
    per_object_identities: Vec<u32>,
}

impl Index {
    fn hash(&self, section: u32, name: &str) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u32(section);
        for chunk in name.as_bytes().chunks(16) {
            let mut folded = [0; 16];
            folded[..chunk.len()].copy_from_slice(chunk);
            folded.make_ascii_lowercase();
            hasher.write_u128(u128::from_ne_bytes(folded));
        }
        hasher.finish()
    }

    /// The id of the section, which is new unless an earlier header has the same name.
    pub(super) fn add_section(&mut self, text: &str, name: &str, line: u32) -> u32 {
        self.find_section(text, name).unwrap_or_else(|| {
            let (hash, id) = (self.hash(0, name), self.section_count());
            self.headers.push(Header { name: Span::of(name, text), line, records: None });
            self.sections.insert_unique(hash, (hash, id), |&(hash, _)| hash);
            id
        })
    }

    /// Links in the last of `records`.
    pub(super) fn add_record(&mut self, text: &str, records: &[Record]) {
        let id = self.links.len() as u32;
        let record = &records[id as usize];
        self.links.push(Links::default());
        if record.operator == Operator::IdentifyPerObject {
            self.per_object_identities.push(id);
        }

        match &mut self.headers[record.section as usize].records {
            Some(chain) => self.links[std::mem::replace(&mut chain.last, id) as usize].in_section = id,
            none => *none = Some(Chain { first: id, last: id }),
        }

        let key = &text[record.key.range()];
        let hash = self.hash(record.section, key);
        let same_key = |(_, chain): &(u64, Chain)| has_key(text, &records[chain.first as usize], record.section, key);
        match self.keys.entry(hash, same_key, |&(hash, _)| hash) {
            Entry::Occupied(found) => {
                self.links[std::mem::replace(&mut found.into_mut().1.last, id) as usize].of_key = id;
            }
            Entry::Vacant(vacant) => {
                vacant.insert((hash, Chain { first: id, last: id }));
            }
        }
    }

    pub(super) fn section_count(&self) -> u32 {
        self.headers.len() as u32
    }

    pub(super) fn header(&self, section: u32) -> &Header {
        &self.headers[section as usize]
    }

    pub(super) fn find_section(&self, text: &str, name: &str) -> Option<u32> {
        let same_name = |&(_, id): &(u64, u32)| text[self.header(id).name.range()].eq_ignore_ascii_case(name);
        self.sections.find(self.hash(0, name), same_name).map(|&(_, id)| id)
    }

    pub(super) fn in_section(&self, section: u32) -> impl Iterator<Item = u32> {
        self.follow(self.header(section).records, |links| links.in_section)
    }

    pub(super) fn last_in_section(&self, section: u32) -> Option<u32> {
        self.header(section).records.map(|chain| chain.last)
    }

    pub(super) fn of_key<'a>(
        &'a self,
        text: &str,
        records: &[Record],
        section: u32,
        key: &str,
    ) -> impl Iterator<Item = u32> + use<'a> {
        let same_key = |(_, chain): &(u64, Chain)| has_key(text, &records[chain.first as usize], section, key);
        self.follow(self.keys.find(self.hash(section, key), same_key).map(|&(_, chain)| chain), |links| links.of_key)
    }

    pub(super) fn per_object_identities(&self) -> &[u32] {
        &self.per_object_identities
    }

    fn follow(&self, chain: Option<Chain>, next: fn(Links) -> u32) -> impl Iterator<Item = u32> + use<'_> {
        successors(chain.map(|chain| chain.first), move |&id| Some(next(self.links[id as usize])).filter(|&id| id != 0))
    }
}

fn has_key(text: &str, record: &Record, section: u32, key: &str) -> bool {
    record.section == section && text[record.key.range()].eq_ignore_ascii_case(key)
}
