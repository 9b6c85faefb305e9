//! Whether an object matches a search. The rules are those of a saved page.

use serde::Deserialize;
use uobject::{Class, Obj, Object, ObjectFlags};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Filter {
    pub search: String,
    /// The path of a class or an interface.
    pub base: Option<&'static str>,
    pub only: Option<&'static Class>,
    pub state: Option<State>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Root,
    Prefab,
    Overridden,
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    No,
    Match,
    /// The search is its name, or the end of its path.
    Exact,
}

pub(super) struct Matcher {
    filter: Filter,
    /// The folded search.
    query: String,
    /// Those that may stand anywhere in a path.
    path_words: Vec<String>,
    other_words: Vec<String>,
    /// The latest class, and those of the other words that its name lacks.
    class: Option<(&'static Class, Vec<String>)>,
    /// The latest object's folded name, behind its outer's path if that matters. Neighbours mostly share an outer.
    text: String,
    outer: Option<Obj<Object>>,
    name_start: usize,
    taken: Option<Obj<Object>>,
}

/// Case is ignored, and paths are read with `.` and `:` alike.
fn folded(text: &str) -> String {
    text.to_lowercase().replace(':', ".")
}

impl Matcher {
    pub fn new(filter: Filter) -> Matcher {
        let query = folded(filter.search.trim());
        let (path_words, other_words) =
            query.split_whitespace().map(String::from).partition(|word: &String| word.contains(['.', '/']));
        let (class, text, outer, taken) = (None, String::new(), None, None);
        Matcher { filter, query, path_words, other_words, class, text, outer, name_start: 0, taken }
    }

    pub fn includes(&self, class: &'static Class) -> bool {
        let fits = |base: &str| {
            class.lineage().iter().any(|own| own.path() == base) || class.interfaces().any(|own| own == base)
        };
        self.filter.only.is_none_or(|only| only == class) && self.filter.base.is_none_or(fits)
    }

    /// How many objects it judges in the time of a `quick` step.
    pub fn step(&self, quick: usize) -> usize {
        if self.filter.state == Some(State::Overridden) { quick / 16 } else { quick }
    }

    /// Whether it matches. If so it does not match again.
    pub fn take_early(&mut self, object: Obj<Object>) -> bool {
        let matches = object.try_class().is_ok_and(|class| self.includes(class)) && self.judge(object) != Verdict::No;
        self.taken = matches.then_some(object);
        matches
    }

    pub fn judge(&mut self, object: Obj<Object>) -> Verdict {
        let verdict = if self.query.is_empty() { Verdict::Match } else { self.judge_name(object) };
        let is_in = |state| match state {
            State::Root => object.flags().contains(ObjectFlags::ROOTED),
            State::Prefab => object.flags().contains(ObjectFlags::ARCHETYPE),
            State::Overridden => object.overrides().is_ok_and(|paths| !paths.is_empty()),
        };
        let passes = verdict != Verdict::No && self.taken != Some(object) && self.filter.state.is_none_or(is_in);
        if passes { verdict } else { Verdict::No }
    }

    fn judge_name(&mut self, object: Obj<Object>) -> Verdict {
        let Ok(class) = object.try_class() else { return Verdict::No };
        self.read_text(object);
        self.class.take_if(|(latest, _)| *latest != class);
        let (_, words) = self.class.get_or_insert_with(|| {
            let name = folded(class.name());
            (class, self.other_words.iter().filter(|word| !name.contains(*word)).cloned().collect())
        });
        let (path, name) = (&self.text, &self.text[self.name_start..]);
        if !words.iter().all(|word| name.contains(word)) || !self.path_words.iter().all(|word| path.contains(word)) {
            return Verdict::No;
        }
        let before = path.strip_suffix(&self.query);
        if before.is_some_and(|before| before.is_empty() || before.ends_with('.')) {
            Verdict::Exact
        } else {
            Verdict::Match
        }
    }

    fn read_text(&mut self, object: Obj<Object>) {
        if !self.path_words.is_empty() && self.outer != object.outer() {
            self.outer = object.outer();
            self.text = self.outer.map_or_else(String::new, |outer| folded(&outer.path()) + ".");
            self.name_start = self.text.len();
        }
        self.text.truncate(self.name_start);
        object.append_name(&mut self.text);
        if self.text[self.name_start..].is_ascii() {
            self.text[self.name_start..].make_ascii_lowercase();
        } else {
            let name = self.text.split_off(self.name_start);
            self.text += &folded(&name);
        }
    }
}
