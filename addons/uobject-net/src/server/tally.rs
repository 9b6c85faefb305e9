//! Counting bytes by class and member.

use super::news::News;
use crate::schema::Schema;
use crate::statistics::{Statistics, Usage};

#[derive(Clone, Copy)]
pub enum Member {
    None,
    Property(usize),
    Function(usize),
}

/// For each layout: the bytes of no member, and then those of properties and functions in turn.
#[derive(Default)]
pub struct Tally(Vec<Vec<u64>>);

impl Member {
    fn column(self) -> usize {
        match self {
            Member::None => 0,
            Member::Property(number) => 1 + 2 * number,
            Member::Function(number) => 2 + 2 * number,
        }
    }
}

impl Tally {
    #[inline]
    pub fn add(&mut self, layout: usize, member: Member, bytes: usize) {
        if self.0.len() <= layout {
            self.0.resize(layout + 1, Vec::new());
        }
        let (row, column) = (&mut self.0[layout], member.column());
        if row.len() <= column {
            row.resize(column + 1, 0);
        }
        row[column] += bytes as u64;
    }

    /// Counts the changes that clients have been sent copies of.
    pub fn add_copies(&mut self, news: &News) {
        for change in news.changes.iter().filter(|change| change.copies > 0) {
            let mut rest = change.sent;
            for former in &news.former[change.former.clone()] {
                self.add(change.layout, Member::Property(former.property), former.bytes * change.copies);
                rest -= former.bytes * change.copies;
            }
            self.add(change.layout, Member::None, rest);
        }
    }

    pub fn statistics(&self, schema: &Schema) -> Statistics {
        let mut usage = Vec::new();
        for (layout, row) in schema.layouts.iter().zip(&self.0) {
            let properties = layout.properties.iter().enumerate().map(|(at, it)| (Member::Property(at), Some(it.name)));
            let functions = layout.functions.iter().enumerate();
            let functions = functions.map(|(at, it)| (Member::Function(at), Some(it.function.name())));
            for (member, name) in [(Member::None, None)].into_iter().chain(properties).chain(functions) {
                let bytes = row.get(member.column()).copied().filter(|&bytes| bytes > 0);
                usage.extend(bytes.map(|bytes| Usage { class: layout.class.path(), member: name, bytes }));
            }
        }
        usage.sort_by_key(|usage| std::cmp::Reverse(usage.bytes));
        Statistics { usage }
    }
}
