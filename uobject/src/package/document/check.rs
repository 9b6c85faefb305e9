//! Checking all of a binary document once, so that nothing that uses it later meets a fault.

use ahash::{AHashSet, RandomState};
use indexmap::IndexMap;

use super::Document;
use super::limits::MAX_IMPORT_DEPTH;
use super::schema::Schema;
use super::table::{FLAG_NAMES, Header, Headers, Link, Linked, compare_names};
use super::walk::Walk;
use super::wire::{Input, damaged};
use crate::error::{Result, error};
use crate::name::{MAX_NUMBER, check_object_name, check_package_path, split_number};
use crate::realm::{OWN_PACKAGE, split_generation};

/// The package that an import names, unless it is this one, and the names that lead from it to the object.
pub(crate) fn split_import(path: &str) -> (Option<&str>, impl Iterator<Item = &str>) {
    let mut names = path.split(['.', ':']).map(|stop| split_generation(stop).0);
    let package = if path.starts_with('/') { names.next() } else { None };
    (package, names.filter(move |_| path != OWN_PACKAGE))
}

pub(crate) fn check_import(path: &str) -> Result<()> {
    let is_number = |digits: &str| !digits.starts_with('+') && digits.parse::<u32>().is_ok();
    if !path.split(['.', ':']).filter_map(|stop| split_generation(stop).1).all(is_number) {
        return Err(error!(InvalidName, "in `{path:.80}`, only the number of a generation may follow a `#`"));
    }
    let (package, names) = split_import(path);
    package.map_or(Ok(()), check_package_path)?;
    names.enumerate().try_for_each(|(depth, name)| match depth {
        ..MAX_IMPORT_DEPTH => check_object_name(name),
        _ => Err(error!(Limit, "`{path:.60}…` lies deeper in its package than the limit of {MAX_IMPORT_DEPTH} outers")),
    })
}

pub(crate) fn check_class_path(path: &str) -> Result<()> {
    if path.is_empty() || path.len() > 1024 { Err(error!(Corrupt, "`{path:.60}` cannot name a class")) } else { Ok(()) }
}

/// Refuses a package that every realm has of its own. A load checks the path that it is given instead.
pub(super) fn check_own_path(path: &str) -> Result<()> {
    let is_script = path.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("/Script/"));
    match is_script || path.eq_ignore_ascii_case("/Engine/Transient") {
        true => Err(error!(NotAllowed, "{path}: that package belongs to the realm")),
        false => Ok(()),
    }
}

fn check_distinct<'a>(what: &str, texts: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let mut seen = AHashSet::new();
    match texts.into_iter().find(|text| !seen.insert(*text)) {
        Some(text) => Err(damaged(&format!("it has the {what} `{text:.60}` twice"))),
        None => Ok(()),
    }
}

/// What a string has been found to be good for.
#[derive(Clone, Copy, Default)]
struct Suits {
    name: bool,
    stem: bool,
}

/// A stem of this length fits the limit on names with any number after it.
const SHORT_STEM: usize = 1000;

/// The names in the outers that have not ended yet, in runs of consecutive numbers.
#[derive(Default)]
struct Siblings(Vec<Run>);

struct Run {
    depth: u32,
    stem: u32,
    first: u32,
    last: u32,
}

impl Siblings {
    #[inline]
    fn add(&mut self, document: &Document, Header { depth, stem, suffix, .. }: Header, last: u32) -> Result<()> {
        if self.0.last().is_some_and(|run| run.depth > depth) {
            self.close(document, depth + 1)?;
        }
        self.0.push(Run { depth, stem, first: suffix, last });
        Ok(())
    }

    /// Ends the outers whose objects lie at this depth or deeper.
    fn close(&mut self, document: &Document, from: u32) -> Result<()> {
        while let Some(depth) = self.0.last().map(|run| run.depth).filter(|&depth| depth >= from) {
            let start = self.0.partition_point(|run| run.depth < depth);
            let (runs, stem) = (&mut self.0[start..], |run: &Run| &*document.strings[run.stem as usize]);
            if document.version > 1 {
                runs.sort_unstable_by(|a, b| compare_names((stem(a), a.first), (stem(b), b.first)));
            }
            if !runs.is_sorted_by(|a, b| compare_names((stem(a), a.last), (stem(b), b.first)).is_lt()) {
                return Err(damaged("the objects in an outer are out of order, or two have one name"));
            }
            self.0.truncate(start);
        }
        Ok(())
    }
}

impl Document {
    /// All but the values.
    fn check_outline(&self) -> Result<()> {
        check_package_path(&self.package)?;
        self.past.check()?;
        self.imports.iter().chain(&self.softs).try_for_each(|path| check_import(path))?;
        check_distinct("class", self.classes.iter().map(|class| &class.key))?;
        for class in &self.classes {
            check_class_path(class.path())?;
            check_distinct("base class", class.bases.iter().map(|(path, _)| path))?;
        }
        let (mut headers, mut siblings) = (Headers::default(), Siblings::default());
        let mut suits = vec![Suits::default(); self.strings.len()];
        while let Some((header, count)) = headers.next_run(self)? {
            let last = if header.suffix == 0 { 0 } else { header.suffix.saturating_add(count - 1) };
            [header.suffix, last]
                .into_iter()
                .try_for_each(|suffix| self.check_name(Header { suffix, ..header }, &mut suits))?;
            siblings.add(self, header, last)?;
            self.classes.get(header.class as usize).ok_or_else(|| damaged("a class is not in its table"))?;
            if header.flags >> FLAG_NAMES.len() != 0 {
                return Err(damaged("an object has flags that do not exist"));
            }
            if count > 1 && last == 0 {
                return Err(damaged("two objects in an outer have one name"));
            }
        }
        siblings.close(self, 0).and_then(|()| headers.expect_end(self))
    }

    pub(super) fn check(&mut self) -> Result<()> {
        self.check_outline()?;
        // The types of kept values join the schema as they are met.
        let mut schema = std::mem::take(&mut self.schema);
        let checked = self.check_objects(&mut schema);
        self.schema = schema;
        if checked? { self.check_archetypes() } else { Ok(()) }
    }

    /// Refuses templates that are their own archetypes, at any remove.
    pub(crate) fn check_archetypes(&self) -> Result<()> {
        let (mut headers, mut links) = (Headers::default(), IndexMap::<_, _, RandomState>::default());
        for index in 0..self.count {
            let (header, _) = headers.next(self)?;
            if let Linked::Object(archetype) = header.archetype.target() {
                links.insert(index, (archetype, header.class));
            }
        }
        let mut first_walk = vec![None; links.len()];
        for start in 0..links.len() {
            // A load drops a link to another class, with a warning.
            let of_class = |&at: &usize| links[at].1 == links[start].1;
            for at in std::iter::successors(Some(start), |&at| links.get_index_of(&links[at].0).filter(of_class)) {
                match (first_walk[at], links.get_index(at)) {
                    (None, _) => first_walk[at] = Some(start),
                    (Some(walk), Some((&index, _))) if walk == start => {
                        let cycle =
                            error!(Cycle, "{}: its archetypes form a cycle", self.link_path(Link::object(index)));
                        return Err(self.locate(cycle, Some(index)));
                    }
                    _ => break,
                }
            }
        }
        Ok(())
    }

    /// Says whether any object has an archetype of its own.
    fn check_objects(&self, schema: &mut Schema) -> Result<bool> {
        let mut archetypes = 0;
        let (mut headers, mut data) = (Headers::default(), Input(&self.data));
        for _ in 0..self.count {
            let (header, _) = headers.next(self)?;
            self.check_object(header, schema, &mut data)?;
            archetypes |= header.archetype.0;
        }
        data.expect_end().map(|()| archetypes != 0)
    }

    fn string(&self, index: u32) -> Result<&str> {
        self.strings.get(index as usize).map(String::as_str).ok_or_else(|| damaged("a string is not in its table"))
    }

    #[inline]
    fn check_name(&self, Header { stem, suffix, .. }: Header, suits: &mut [Suits]) -> Result<()> {
        let (text, suits) = (self.string(stem)?, &mut suits[stem as usize]);
        let known = if suffix == 0 { &mut suits.name } else { &mut suits.stem };
        if !*known || suffix > MAX_NUMBER {
            let name = super::index::name_text(text, suffix);
            check_object_name(&name)?;
            if split_number(&name) != (text, suffix) {
                return Err(damaged("a name is split from its number in the wrong place"));
            }
            *known = suffix == 0 || text.len() <= SHORT_STEM;
        }
        Ok(())
    }

    #[inline]
    fn check_link(&self, link: Link) -> Result<()> {
        match link.target() {
            Linked::Object(index) if index >= self.count => Err(damaged("a reference leads to no object")),
            Linked::Import(index) if index >= self.imports.len() => Err(damaged("a reference leads to no import")),
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_object(&self, header: Header, schema: &mut Schema, data: &mut Input<'_>) -> Result<()> {
        self.check_link(header.archetype)?;
        let on_link = |link, _, _| self.check_link(link);
        Walk::new(schema, on_link).value(self.class_of(header).properties, data, 0)?;
        if header.has_notes {
            (0..data.count()?).try_for_each(|_| self.string(data.number()?).map(drop))?;
            let mut previous = None;
            for _ in 0..data.count()? {
                let path = Some(self.string(data.number()?)?);
                if std::mem::replace(&mut previous, path) >= path {
                    return Err(damaged("the kept values of an object are out of order"));
                }
                let spelling = self.string(data.number()?)?;
                let ty = schema.parse(spelling)?;
                if schema.spelling(ty) != spelling {
                    return Err(damaged("the type of a kept value is not in its usual spelling"));
                }
                Walk::new(schema, on_link).value(ty, data, 1)?;
            }
        }
        Ok(())
    }
}
