//! A config with its sections matched to classes and its keys to properties.

mod read;
mod removals;
mod renames;
mod sections;

use ahash::{AHashMap, AHashSet};
use indexmap::IndexMap;

use read::{Outcome, Reader, is_container};
pub(super) use read::{has_inner_strings, is_free_text, text_of, whole_text};
use sections::Directory;
pub(super) use sections::Subject;

use super::Config;
use super::ini::{Entry, Section};
use super::merge::{Line, Merged, Setting};
use super::redirects::is_older_redirect;
use super::report::Report;
use super::source::Layer;
use crate::class::Class;
use crate::error::{Error, Warning, did_you_mean, error};
use crate::property::new_value;
use crate::reflect::{Field, FieldFlags, Kind, Type, Value, find_field};

/// The positions of a class's config properties among all its properties, which are the same in its subclasses.
pub(super) fn config_properties(class: &'static Class) -> impl Iterator<Item = (usize, &'static Field)> {
    class.properties().iter().enumerate().filter(|(_, field)| field.flags().contains(FieldFlags::CONFIG))
}

pub(super) fn has_config(class: &'static Class) -> bool {
    config_properties(class).next().is_some()
}

/// The layer and the position in it of each line, by property.
type LinesByProperty = IndexMap<usize, Vec<(usize, u32)>, ahash::RandomState>;

#[derive(Default)]
pub(super) struct Bindings {
    pub config: Config,
    layers: Vec<Layer>,
    lines: IndexMap<Subject, LinesByProperty, ahash::RandomState>,
    has_object_sections: bool,
    known_classes: AHashSet<&'static Class>,
    warnings: Vec<Warning>,
}

/// Lines, each by its [`order`](Line::order).
pub(super) struct Faults {
    /// Those that have no effect.
    pub failed: AHashSet<(usize, u32)>,
    /// Those that get a warning, as for a member that the struct lacks.
    pub doubted: AHashSet<(usize, u32)>,
}

impl Bindings {
    pub(super) fn new(config: Config) -> Self {
        let directory = Directory::new();
        let layers: Vec<_> = config.layers().cloned().collect();
        let mut bindings = Self { config, known_classes: directory.all.iter().copied().collect(), ..Self::default() };
        let mut report = Report::default();
        for (position, layer) in layers.iter().enumerate() {
            for section in layer.file.sections() {
                bindings.bind(&directory, position, layer, section, &mut report);
            }
        }
        // Two spellings of one section may take turns in a file.
        bindings.lines.values_mut().flat_map(IndexMap::values_mut).for_each(|lines| lines.sort());
        Self { layers, warnings: report.finish(), ..bindings }
    }

    fn bind(
        &mut self,
        directory: &Directory,
        position: usize,
        layer: &Layer,
        section: Section<'_>,
        report: &mut Report,
    ) {
        let mut subjects = directory.subjects_of(section.name(), self.config.redirects());
        let has_key_of = |class| section.entries().any(|entry| self.config_property(class, entry.key()).is_ok());
        let Some(Subject { class, object }) = subjects.first().cloned() else {
            if let Some(miss) = directory.near_miss(section.name(), has_key_of) {
                report.add_with(|| section.blame(miss));
            }
            return;
        };

        let readers = |class: &'static Class| directory.all.iter().filter(move |reader| reader.derives_from(class));
        let is_read_by = |reader: &'static Class| layer.serves(reader.config_family());
        subjects.retain(|subject| is_read_by(subject.class) || readers(subject.class).copied().any(is_read_by));
        if subjects.is_empty() {
            let problem =
                || error!(NotAllowed, "{class} reads only the `{}` files", class.config_family().unwrap_or_default());
            return report.add_with(|| section.blame(problem()));
        }
        self.has_object_sections |= object.is_some();

        let mut properties_by_key = AHashMap::new();
        for entry in section.entries() {
            let found = properties_by_key.entry(entry.key()).or_insert_with(|| {
                let found: Vec<_> = subjects.iter().map(|it| self.config_property(it.class, entry.key())).collect();
                // One warning is enough for an array of a hundred lines.
                if found.iter().all(Result::is_err) && !is_older_redirect(entry) {
                    report.add_with(|| entry.blame(unknown_key(subjects[0].class, entry, found[0].err().flatten())));
                }
                found
            });
            for (subject, &property) in
                subjects.iter().zip(&*found).filter_map(|(subject, found)| Some((subject, found.as_ref().ok()?)))
            {
                let lines = self.lines.entry(subject.clone()).or_default().entry(property).or_default();
                lines.push((position, entry.position()));
            }
        }
    }

    /// The position of the config property that `key` means, or else the other property that it means, if any.
    fn config_property(&self, class: &'static Class, key: &str) -> Result<usize, Option<&'static Field>> {
        let (fields, redirects) = (class.properties(), self.config.redirects());
        let redirected = || {
            let mut later = class.lineage().iter().rev().flat_map(|owner| redirects.property(owner.path(), key));
            later.find_map(|name| find_field(fields, &name))
        };
        let position = find_field(fields, key).or_else(|| (!redirects.is_empty()).then(redirected)?).ok_or(None)?;
        if fields[position].flags().contains(FieldFlags::CONFIG) { Ok(position) } else { Err(Some(&fields[position])) }
    }

    /// False for a class that registered itself only after these bindings were made.
    pub(super) fn knows(&self, class: &'static Class) -> bool {
        self.known_classes.contains(class)
    }

    /// Everything that is wrong with the config, in the order of its layers and lines.
    pub(super) fn check(&self) -> Vec<Warning> {
        let mut report = Report::default();
        for (subject, properties) in &self.lines {
            let class = subject.class;
            // A subclass of another family reads its parent's section from its own files.
            let mut families = vec![class.config_family()];
            for family in self
                .known_classes
                .iter()
                .filter(|reader| reader.derives_from(class))
                .map(|reader| reader.config_family())
            {
                if families[0].is_some() && !families.contains(&family) {
                    families.push(family);
                }
            }
            families[1..].sort();
            for &property in properties.keys() {
                let field = &class.properties()[property];
                let mut earlier = AHashSet::new();
                for &family in &families {
                    let mut now = Vec::new();
                    let mut complain = |line: Line<'_>, problem: Error| {
                        if !earlier.contains(&line.order()) {
                            now.push(line.order());
                            report.add_with(|| {
                                line.entry.blame(problem.context(format_args!("{class}.{}", field.name())))
                            });
                        }
                    };
                    if let Ok(mut scratch) = new_value(field.ty()) {
                        let merged = self.merge(subject, self.lines_of(subject, property, family));
                        Reader::new(self.config.redirects(), &mut complain).apply(&mut *scratch, &merged);
                    }
                    earlier.extend(now);
                }
            }
        }

        let mut all = self.config.warnings();
        all.extend(self.warnings.iter().cloned().chain(report.finish()));
        let files: AHashMap<_, _> =
            self.layers.iter().enumerate().map(|(at, layer)| (layer.file.label(), at)).collect();
        all.sort_by_key(|warning| warning.location().map(|place| (files.get(place.file()).copied(), place.line())));
        all
    }

    pub(super) fn has_object_sections(&self) -> bool {
        self.has_object_sections
    }

    /// Whether any line applies to this class or, for an object, is in a section of its own.
    pub(super) fn has_sections_for(&self, subject: &Subject) -> bool {
        sections_for(subject).any(|section| self.lines.contains_key(&section))
    }

    /// The sections that have a say in a property, in the order in which they apply, each with the family to read it in.
    ///
    /// A class inherits what its parent reads from the parent's family. Where its own family has the parent's section
    /// too, that applies on top.
    fn readings(&self, subject: &Subject, property: usize) -> Vec<(Subject, Option<&'static str>)> {
        let mut readings = Vec::new();
        for (depth, section) in sections_for(subject).enumerate() {
            let Some(places) = self.lines.get(&section).and_then(|properties| properties.get(&property)) else {
                continue;
            };
            let has_own_file = |family| {
                places
                    .iter()
                    .any(|&(layer, _)| self.layers[layer].family.is_some() && self.layers[layer].serves(family))
            };
            let mut families: Vec<_> =
                subject.class.lineage()[depth..].iter().map(|class| class.config_family()).collect();
            families.dedup();
            let counted =
                families.into_iter().enumerate().filter(|&(position, family)| position == 0 || has_own_file(family));
            readings.extend(counted.map(|(_, family)| (section.clone(), family)));
        }
        readings
    }

    /// The lines of one section about one property.
    pub(super) fn lines_of<'a>(
        &'a self,
        section: &Subject,
        property: usize,
        family: Option<&'a str>,
    ) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let places = self.lines.get(section).and_then(|properties| properties.get(&property));
        let served = places.into_iter().flatten().filter(move |&&(layer, _)| self.layers[layer].serves(family));
        served.map(|&(layer, position)| self.layers[layer].line(layer, self.layers[layer].file.entry(position)))
    }

    /// The lines of all the sections that apply to `subject`, in the order in which they apply.
    pub(super) fn all_lines_of<'a>(&'a self, subject: &Subject, property: usize) -> impl Iterator<Item = Line<'a>> {
        let readings = self.readings(subject, property).into_iter();
        readings.flat_map(move |(section, family)| self.lines_of(&section, property, family))
    }

    pub(super) fn merge<'a>(&'a self, section: &Subject, lines: impl Iterator<Item = Line<'a>>) -> Merged<'a> {
        let mut lines = lines.peekable();
        let first = lines.peek().filter(|_| section.object.is_some()).map(|line| line.entry);
        let identity = first.and_then(|entry| self.config.identity_per_object(entry.section().name(), entry.key()));
        Merged::of(lines, identity)
    }

    /// Applies the lines for which `counts` holds to the value of one property, a parent's section first.
    ///
    /// For an object these are only its own sections, since it starts from its class's values.
    pub(super) fn apply(
        &self,
        subject: &Subject,
        property: usize,
        value: &mut dyn Value,
        counts: impl Fn(&Subject, Line<'_>) -> bool,
    ) -> Outcome<'_> {
        let mut total = Outcome::default();
        for (section, family) in self.readings(subject, property) {
            let lines = self.lines_of(&section, property, family);
            let merged = self.merge(&section, lines.filter(|&line| counts(&section, line)));
            let outcome = Reader::new(self.config.redirects(), &mut |_, _| {}).apply(value, &merged);
            if outcome.any_applied || outcome.rejected.is_some() {
                total = Outcome { any_applied: total.any_applied || outcome.any_applied, ..outcome };
            }
        }
        total
    }

    /// Reads property text into a new value.
    pub(super) fn read(&self, ty: &Type, text: &str) -> Option<Box<dyn Value>> {
        read::read_new(ty, text, self.config.redirects())
    }

    /// Which of the merged lines a value of this type does not take in whole.
    pub(super) fn faults(&self, ty: &Type, merged: &Merged<'_>) -> Faults {
        let mut doubted = AHashSet::new();
        let mut note = |line: Line<'_>, _| _ = doubted.insert(line.order());
        let mut reader = Reader::new(self.config.redirects(), &mut note);
        if let Ok(mut scratch) = new_value(ty) {
            reader.apply(&mut *scratch, merged);
        }
        Faults { failed: reader.failed.into_iter().map(Line::order).collect(), doubted }
    }

    /// The lines about a property, in the order in which they apply to an object of `class` with this name.
    pub(super) fn provenance(&self, class: &'static Class, object: Option<String>, property: usize) -> Vec<Setting> {
        let subjects = [Some(None), object.map(Some)].into_iter().flatten().map(|object| Subject { class, object });
        let mut provenance: Vec<Setting> = Vec::new();
        for (section, family) in subjects.flat_map(|subject| self.readings(&subject, property)) {
            let lines = || self.lines_of(&section, property, family);
            let ty = class.properties()[property].ty();
            let failed = self.faults(ty, &self.merge(&section, lines())).failed;
            let mut merged = self.merge(&section, lines().filter(|line| !failed.contains(&line.order())));
            if !is_container(ty) {
                merged.values = merged.values.pop().into_iter().collect();
            }
            // Members of a struct and elements of an array add to what a parent's section gave.
            let adds = matches!(ty.kind(), Kind::Struct(_)) || merged.values.is_empty() && merged.emptied_by.is_none();
            if !adds {
                provenance.iter_mut().for_each(Setting::mark_overridden);
            }
            provenance.extend(merged.provenance(lines()));
        }
        provenance
    }
}

/// The sections that apply to a class or to an object, the root-most class's first.
fn sections_for(subject: &Subject) -> impl Iterator<Item = Subject> {
    subject.class.lineage().iter().map(|&class| Subject { class, object: subject.object.clone() })
}

fn unknown_key(class: &'static Class, entry: Entry<'_>, other: Option<&Field>) -> Error {
    let key = entry.key();
    match other {
        Some(field) => error!(NotAllowed, "{class}.{} is no config property; add `#[uproperty(config)]`", field.name()),
        None => {
            let names = || config_properties(class).map(|(_, field)| field.name());
            let hints = [Some(key), key.strip_prefix('b')].into_iter().flatten().map(|key| did_you_mean(key, names()));
            error!(
                NotFound,
                "{class} has no config property `{key:.60}`{}",
                hints.max_by_key(|hint| !hint.is_empty()).unwrap_or_default()
            )
        }
    }
}
