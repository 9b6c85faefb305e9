//! Finding objects by name or path, spread over as many frames as that takes.

use uobject::reflect::Target;
use uobject::{Class, Obj, Object, ObjectArray, find_by_path};

use crate::Entry;
use crate::classes::fits;
use crate::parts::outers;

/// A search of the whole realm that does a bounded amount of work in each call of [`advance`](Self::advance).
///
/// Case is ignored. Text with `/`, `.` or `:` is looked for in paths, and any other in names. The empty text finds all.
#[derive(Clone, Debug)]
pub struct Search {
    text: String,
    is_path: bool,
    limit: usize,
    class: Option<&'static Class>,
    target: Option<Target>,
    outer: Option<Obj<Object>>,
    /// Where the scan goes on.
    next: Option<u64>,
    count: usize,
    /// Sorted, and no more than `limit`.
    best: Vec<Match>,
}

#[derive(Clone, Debug)]
struct Match {
    rank: Rank,
    /// The name or path that matched.
    text: String,
    object: Obj<Object>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Whole,
    Start,
    Inside,
}

impl Match {
    /// Shorter first, which also puts `Orc_2` before `Orc_10`.
    fn order(&self) -> (Rank, usize, &str) {
        (self.rank, self.text.len(), &self.text)
    }
}

/// Paths are read with `.` and `:` alike.
fn folded(mut text: String) -> String {
    if text.is_ascii() {
        text.make_ascii_lowercase();
    } else {
        text = text.to_lowercase();
    }
    if text.contains(':') { text.replace(':', ".") } else { text }
}

impl Search {
    /// A search that keeps the best `limit` matches. It has looked at nothing yet.
    pub fn new(text: &str, limit: usize) -> Search {
        let text = folded(text.trim().to_owned());
        let is_path = text.contains(['/', '.']);
        Search {
            text,
            is_path,
            limit,
            class: None,
            target: None,
            outer: None,
            next: Some(0),
            count: 0,
            best: Vec::new(),
        }
    }

    /// Finds only objects of this class and its subclasses.
    #[must_use]
    pub fn of_class(self, class: &'static Class) -> Search {
        Search { class: Some(class), ..self }
    }

    /// Finds only objects that a reference with this target can lead to.
    #[must_use]
    pub fn of_target(self, target: Target) -> Search {
        Search { target: Some(target), ..self }
    }

    /// Finds only objects that lie inside this one, at any depth.
    #[must_use]
    pub fn within(self, outer: Obj<Object>) -> Search {
        Search { outer: Some(outer), ..self }
    }

    /// Looks at up to this many more objects, and says whether it has seen them all. A whole path is found at once.
    pub fn advance(&mut self, objects: usize) -> bool {
        let Some(from) = self.next else { return true };
        let named = self.is_path.then(|| find_by_path::<Object>(&self.text)).flatten();
        let (mut found, next) = ObjectArray::scan(|class| self.includes(class), from, objects);
        found.retain(|&object| Some(object) != named);
        found.extend(named.filter(|object| self.includes(object.class()) && !self.is_among_best(*object)));
        self.next = next;
        found.into_iter().for_each(|object| self.consider(object));
        self.is_done()
    }

    /// Whether it has seen all objects.
    pub fn is_done(&self) -> bool {
        self.next.is_none()
    }

    /// How many matches it has met. A collection in the middle of a search can make it count some twice.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The best matches so far that are still alive: whole names or paths, then those that start with the text, then
    /// the others.
    pub fn best(&self) -> Vec<Entry> {
        self.best.iter().filter_map(|found| Entry::of(found.object)).collect()
    }

    fn includes(&self, class: &'static Class) -> bool {
        self.class.is_none_or(|base| class.derives_from(base)) && self.target.is_none_or(|target| fits(class, target))
    }

    fn is_among_best(&self, object: Obj<Object>) -> bool {
        self.best.iter().any(|found| found.object == object)
    }

    fn consider(&mut self, object: Obj<Object>) {
        if self.outer.is_some_and(|wanted| !outers(object).any(|outer| outer == wanted)) {
            return;
        }
        let text = folded(if self.is_path { object.path() } else { object.name_text() });
        let rank = match text.find(&self.text) {
            None => return,
            Some(0) if text.len() == self.text.len() => Rank::Whole,
            Some(0) => Rank::Start,
            Some(_) => Rank::Inside,
        };
        let found = Match { rank, text, object };
        let position = self.best.partition_point(|other| other.order() <= found.order());
        let mut equals = self.best[..position].iter().rev().take_while(|other| other.order() == found.order());
        if equals.any(|other| other.object == object) {
            return;
        }
        self.count += 1;
        if position < self.limit {
            self.best.truncate(self.limit - 1);
            self.best.insert(position, found);
        }
    }
}
