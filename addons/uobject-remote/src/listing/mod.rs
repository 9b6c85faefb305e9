//! The objects in one outer or those that match a filter, as a list that can be read at any position.

mod filter;

use std::collections::HashMap;
use std::task::Poll;

use uobject::{Obj, Object, ObjectArray, Package};

use crate::survey::Pass;
pub(crate) use filter::{Filter, State};
use filter::{Matcher, Verdict};

/// The objects that one step looks at, if that is quick.
const STEP: usize = 64;
/// The handles that one step of [`Listing::seek`] compares.
const SEEK_STEP: usize = 8192;
const MAX_SOUGHT: usize = 512;
/// A longer list of matches stays in the order in which they were found.
const MAX_SORTED: usize = 512;

#[derive(Clone, PartialEq)]
pub(crate) enum Query {
    Packages,
    Inside(Obj<Object>),
    Matching(Filter),
}

enum Cursor {
    /// `limit` ends the walk of an outer that grows faster than it is walked.
    Inside { outer: Obj<Object>, limit: usize },
    /// Without a matcher it finds the packages.
    Scan { matcher: Option<Matcher>, next: u64 },
}

pub(crate) struct Listing {
    cursor: Cursor,
    /// These come first.
    exact: Vec<Obj<Object>>,
    others: Vec<Obj<Object>>,
    /// For each object that has been sought, a position before which it is not.
    sought: HashMap<Obj<Object>, usize>,
}

/// Whether it is the user's: not a class default, a part of one, or a package that the realm has of itself.
pub(crate) fn is_ordinary(path: &str) -> bool {
    !path.starts_with("/Script/") && path != uobject::transient_package().path()
}

impl Listing {
    /// `named` is the object whose whole path the search is, which need not wait to be found.
    pub fn new(query: Query, named: Option<Obj<Object>>) -> Listing {
        let mut exact = Vec::new();
        let cursor = match query {
            Query::Inside(outer) => Cursor::Inside { outer, limit: 2 * ObjectArray::count() },
            Query::Packages => Cursor::Scan { matcher: None, next: 0 },
            Query::Matching(filter) => {
                let mut matcher = Matcher::new(filter);
                exact.extend(named.filter(|&object| matcher.take_early(object)));
                Cursor::Scan { matcher: Some(matcher), next: 0 }
            }
        };
        Listing { cursor, exact, others: Vec::new(), sought: HashMap::new() }
    }

    pub fn len(&self) -> usize {
        self.exact.len() + self.others.len()
    }

    pub fn exact_count(&self) -> usize {
        self.exact.len()
    }

    pub fn get(&self, position: usize) -> Option<Obj<Object>> {
        self.exact.get(position).or_else(|| self.others.get(position - self.exact.len())).copied()
    }

    /// One step of the search for an object's position.
    pub fn seek(&mut self, object: Obj<Object>) -> Poll<Option<usize>> {
        if self.sought.len() > MAX_SOUGHT {
            self.sought.clear();
        }
        let from = self.sought.get(&object).copied().unwrap_or(0);
        let to = self.len().min(from + SEEK_STEP);
        let found = (from..to).find(|&position| self.get(position) == Some(object));
        self.sought.insert(object, found.unwrap_or(to));
        if found.is_some() || to == self.len() { Poll::Ready(found) } else { Poll::Pending }
    }

    fn walk(&mut self, outer: Obj<Object>) -> bool {
        // The walk goes on behind the last object that is still there.
        let mut steps = 0..STEP;
        while self.others.pop_if(|last| !last.is_alive() || last.outer() != Some(outer)).is_some() {
            self.sought.clear();
            if steps.next().is_none() {
                return false;
            }
        }
        for _ in steps {
            let next = self.others.last().map_or_else(|| outer.first_inner(), Obj::next_sibling);
            let Some(next) = next else { return true };
            self.others.push(next);
        }
        false
    }

    /// A scan finds the newest first.
    fn put_in_order(&mut self, are_packages: bool) {
        self.sought.clear();
        if are_packages {
            self.others.sort_by_cached_key(|package| {
                let path = package.name_text();
                (!is_ordinary(&path), path.to_lowercase())
            });
        } else {
            self.others.reverse();
        }
    }
}

impl Pass for Listing {
    fn advance(&mut self) -> bool {
        let (matcher, from) = match &mut self.cursor {
            &mut Cursor::Inside { outer, limit } => return self.walk(outer) || self.others.len() > limit,
            Cursor::Scan { matcher, next } => (matcher, next),
        };
        let (objects, next) = match matcher {
            Some(matcher) => ObjectArray::scan(|class| matcher.includes(class), *from, matcher.step(STEP)),
            None => ObjectArray::scan(|class| class.is_a::<Package>(), *from, STEP),
        };
        for object in objects {
            match matcher.as_mut().map_or(Verdict::Match, |matcher| matcher.judge(object)) {
                Verdict::Exact => {
                    self.exact.push(object);
                    self.sought.clear();
                }
                Verdict::Match => self.others.push(object),
                Verdict::No => {}
            }
        }
        let are_packages = matcher.is_none();
        match next {
            Some(next) => *from = next,
            None if self.others.len() <= MAX_SORTED => self.put_in_order(are_packages),
            None => {}
        }
        next.is_none()
    }
}
