//! Comparing two documents, object by object.

use std::fmt;

use ahash::AHashMap;

use super::{Document, StoredObject};
use crate::error::Printable;

/// One way in which two [`Document`]s differ. `Display` prints it as a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The path of the object, or of the package.
    pub object: String,
    /// The path of a property, or a label such as `@package`, `@class`, `@name`, `@version`, `@flags`, `@archetype`,
    /// `@generation`, `@after` or `@overrides`. An object that only one side has differs in `@class`.
    pub what: String,
    /// The value in the first document, if it has one.
    pub before: Option<String>,
    /// The value in the second document, if it has one.
    pub after: Option<String>,
}

type Facts = Vec<(String, String)>;

impl Document {
    /// What would have to change to make this document like `other`: first for its own objects, in
    /// order, then for those that only `other` has. Objects are matched by their path inside the package.
    pub fn diff(&self, other: &Document) -> Vec<Difference> {
        let mut differences = Vec::new();
        let [ours, theirs] = [self, other]
            .map(|document| [vec![("@package".to_owned(), document.package.clone())], document.past_facts()].concat());
        compare(|| self.package.clone(), ours, theirs, &mut differences);

        let place = |outer: Option<usize>, object: &StoredObject<'_>| (outer, object.name().to_ascii_lowercase());
        let by_place =
            other.objects().map(|object| (place(object.outer().map(|outer| outer.index()), &object), object));
        let mut unmatched: AHashMap<_, _> = by_place.collect();
        let mut twins: Vec<Option<usize>> = Vec::new();
        for object in self.objects() {
            let outer = object.outer().map_or(Some(None), |outer| twins[outer.index()].map(Some));
            let twin = outer.and_then(|outer| unmatched.remove(&place(outer, &object)));
            twins.push(twin.map(|twin| twin.index()));
        }
        let mut is_matched = vec![false; other.count];
        twins.iter().flatten().for_each(|&twin| is_matched[twin] = true);
        let before =
            [self.siblings_before(|index| twins[index].is_some()), other.siblings_before(|index| is_matched[index])];
        for (object, twin) in self.objects().zip(twins.iter().map(|twin| twin.map(|twin| other.object(twin)))) {
            let (mut ours, mut theirs) = (facts(object), twin.map(facts).unwrap_or_default());
            if let Some(twin) = twin {
                let after = [before[0][object.index()], before[1][twin.index()]];
                if after[0].and_then(|before| twins[before]) != after[1] {
                    let name = |document: &Document, at: Option<usize>| {
                        at.map_or("None".into(), |at| document.object(at).name())
                    };
                    ours.push(("@after".to_owned(), name(self, after[0])));
                    theirs.push(("@after".to_owned(), name(other, after[1])));
                }
                ours.push(("@name".to_owned(), object.name()));
                theirs.push(("@name".to_owned(), twin.name()));
            }
            compare(|| object.path(), ours, theirs, &mut differences);
        }
        let mut added: Vec<_> = unmatched.into_values().collect();
        added.sort_unstable_by_key(StoredObject::index);
        added.into_iter().for_each(|object| compare(|| object.path(), Vec::new(), facts(object), &mut differences));
        differences
    }

    /// For each object that counts, the last sibling before it that does.
    fn siblings_before(&self, counts: impl Fn(usize) -> bool) -> Vec<Option<usize>> {
        let mut last = AHashMap::new();
        let before =
            |(index, entry): (usize, &super::index::Entry)| counts(index).then(|| last.insert(entry.outer(), index))?;
        self.entries().iter().enumerate().map(before).collect()
    }
}

fn facts(object: StoredObject<'_>) -> Facts {
    [("@class".to_owned(), object.class().to_owned())].into_iter().chain(object.facts()).collect()
}

fn compare(path: impl Fn() -> String, before: Facts, after: Facts, differences: &mut Vec<Difference>) {
    let mut sides = indexmap::IndexMap::<String, [Option<String>; 2]>::new();
    for (side, facts) in [before, after].into_iter().enumerate() {
        facts.into_iter().for_each(|(what, text)| sides.entry(what).or_default()[side] = Some(text));
    }
    let changed = sides.into_iter().filter(|(_, [before, after])| before != after);
    differences.extend(changed.map(|(what, [before, after])| Difference { object: path(), what, before, after }));
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (object, what) = (Printable(&self.object), Printable(&self.what));
        match [&self.before, &self.after].map(|text| text.as_deref().map(Printable)) {
            [Some(before), Some(after)] => write!(f, "~ {object} {what} = {before} -> {after}"),
            [Some(before), None] => write!(f, "- {object} {what} = {before}"),
            [None, after] => write!(f, "+ {object} {what} = {}", after.unwrap_or(Printable(""))),
        }
    }
}
