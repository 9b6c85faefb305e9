//! The tree of objects, a page at a time.

use std::iter::successors;

use uobject::{Class, Obj, Object, ObjectArray, ObjectFlags, Package};

/// One object in an outliner or a list.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The object.
    pub object: Obj<Object>,
    /// Its name.
    pub name: String,
    /// Its class.
    pub class: &'static Class,
    /// Its flags.
    pub flags: ObjectFlags,
    /// Whether it has inner objects.
    pub has_children: bool,
}

impl Entry {
    /// The entry of an object that is alive. It does not borrow the object.
    pub fn of(object: Obj<Object>) -> Option<Entry> {
        let (class, has_children) = (object.try_class().ok()?, object.first_inner().is_some());
        Some(Entry { object, name: object.name_text(), class, flags: object.flags(), has_children })
    }
}

/// Some of the objects in one outer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The objects, in their outer's order.
    pub entries: Vec<Entry>,
    /// Whether others follow.
    pub has_more: bool,
}

/// Up to `limit` of the objects directly in `outer`, at a cost in proportion to `limit`. `None` gives the packages, by
/// path, at a cost in proportion to their number.
///
/// The page starts behind the last of `after` that is still there, or else at the first object. So pass the objects of
/// the page before, and the list holds its place while objects come and go.
pub fn children(outer: Option<Obj<Object>>, after: &[Obj<Object>], limit: usize) -> Page {
    let last = after.iter().copied().rev().find(|object| object.is_alive() && object.outer() == outer);
    let mut objects: Vec<_> = match outer {
        Some(outer) => {
            let first = last.map_or_else(|| outer.first_inner(), |last| last.next_sibling());
            successors(first, Obj::next_sibling).take(limit.saturating_add(1)).collect()
        }
        None => packages_after(last),
    };
    let has_more = objects.len() > limit;
    objects.truncate(limit);
    Page { entries: objects.into_iter().filter_map(Entry::of).collect(), has_more }
}

fn packages_after(last: Option<Obj<Object>>) -> Vec<Obj<Object>> {
    let mut all = Vec::from_iter(uobject::objects::<Package>().map(|package| package.erase()));
    all.sort_by_cached_key(|package| package.name_text().to_lowercase());
    all.split_off(all.iter().position(|&package| Some(package) == last).map_or(0, |position| position + 1))
}

/// Up to `limit` objects of a class, and where to go on if there are more, as by [`ObjectArray::scan`]. Start at 0.
pub fn objects_of(class: &'static Class, with_subclasses: bool, from: u64, limit: usize) -> (Vec<Entry>, Option<u64>) {
    let includes = |other: &'static Class| other == class || (with_subclasses && other.derives_from(class));
    let (objects, next) = ObjectArray::scan(includes, from, limit);
    (objects.into_iter().filter_map(Entry::of).collect(), next)
}
