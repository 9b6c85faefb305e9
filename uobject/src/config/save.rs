//! Writing an object's config properties to the saved layer.

use std::sync::Arc;

use super::Config;
use super::bind::{Bindings, Subject, config_properties, lines_for};
use super::ini::{Edit, Ini};
use super::merge::Line;
use super::realm::{Values, current_bindings, subject_of};
use super::source::{Layer, Origin, Place, Role};
use super::update::{Update, defaults_of, resolve};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::object::{Heap, ObjectFlags, with_heap};
use crate::property::to_text;
use crate::reflect::{Field, FieldFlags, Value, names_match};

/// The family whose saved file takes a class that names none, and that no file mentions.
const DEFAULT_FAMILY: &str = "Game";

impl<T: ?Sized> Obj<T> {
    /// Saves this object's `config` properties to its class's section of the saved file, or to its own section if the
    /// config has one. The saved values then apply as after a reload.
    ///
    /// Only what differs from the lower layers is written. The rest of the file stays as it is on disk, which is replaced
    /// atomically, and not at all if nothing has changed.
    ///
    /// # Errors
    /// If the realm's config has no saved layer, the file cannot be read or written, a value would not read back, or an
    /// object of the class is borrowed. Nothing changes then.
    #[doc(alias = "SaveConfig")]
    pub fn save_config(&self) -> Result<()> {
        with_heap(|heap| save(heap, self.erase(), subject_of(&current_bindings(heap), self.erase(), self.try_class()?)))
    }

    /// Like [`save_config`](Self::save_config), but always to a section of this object's own, `[Name Class]`, which holds
    /// what differs from its class's config. It applies to objects that are created with this name.
    ///
    /// # Errors
    /// As for [`save_config`](Self::save_config), and for a class default object.
    #[doc(alias = "PerObjectConfig")]
    pub fn save_object_config(&self) -> Result<()> {
        with_heap(|heap| {
            let class = self.try_class()?;
            if self.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT) {
                return Err(error!(NotAllowed, "{} has no section of its own; use `save_config`", self.path()));
            }
            save(heap, self.erase(), Subject::of_object(class, self.name()))
        })
    }
}

fn save(heap: &Heap, object: Obj<Object>, subject: Subject) -> Result<()> {
    let class = subject.class;
    let values = Values::of(class, &*object.reflect()?);
    let target = Target::find(&current_bindings(heap), &subject)?;

    // Somebody may have edited the file since it was read.
    let on_disk = Layer::saved(&target.place, target.family.clone())?;
    let (config, position) = target.put(on_disk.clone());
    let saver = Saver { subject, position, defaults: defaults_of(heap, class)?.1, values };
    let before = Bindings::new(config);
    let own_section = saver.subject.object.as_ref().map(|_| format!("{} {}", object.name(), class.name()));
    let edits = saver.edits(&before, own_section.as_deref().unwrap_or(class.path()));
    let edits = edits.map_err(|cause| cause.context(format_args!("cannot save the config of {}", object.path())))?;
    if edits.is_empty() {
        return Ok(());
    }

    let file = Arc::new(on_disk.file.edited(edits)?);
    let after = Bindings::new(target.put(Layer { file: file.clone(), ..on_disk.clone() }).0);
    saver.check_reads_back(&after).map_err(|cause| cause.in_file(&target.place.given))?;
    after.config.judge(after.check())?;
    Update::plan(heap, after)?.commit(heap, || write(&file, &target.place))
}

fn write(file: &Ini, place: &Place) -> Result<()> {
    let folder = place.absolute.parent().unwrap_or(&place.absolute);
    std::fs::create_dir_all(folder).map_err(|cause| place.blame("cannot make its folder", cause))?;
    crate::file::replace_atomically(&place.absolute, |writer| Ok(writer.write_all(&file.to_bytes())?))
}

/// The saved file of a subject, which may not be a layer yet.
struct Target {
    config: Config,
    source: usize,
    place: Place,
    family: Option<Arc<str>>,
}

impl Target {
    fn find(bindings: &Bindings, subject: &Subject) -> Result<Self> {
        let config = &bindings.config;
        // A class without a family is saved beside the last file that mentions it.
        let mentioned_in = || {
            let lines = config_properties(subject.class).flat_map(|(at, _)| bindings.all_lines_of(subject, at));
            let layers: Vec<_> = config.layers().collect();
            let with_family =
                lines.filter(|line| layers[line.layer].role != Role::Single && layers[line.layer].family.is_some());
            layers[with_family.map(|line| line.layer).max()?].family.as_deref()
        };
        let family = subject.class.config_family().or_else(mentioned_in).unwrap_or(DEFAULT_FAMILY);

        for (at, source) in config.sources().iter().enumerate().rev() {
            let existing = source.layers.iter().rev().find_map(|layer| match &layer.role {
                Role::Saved(place) if layer.serves(Some(family)) => Some((place.clone(), layer.family.clone())),
                _ => None,
            });
            let (place, family) = match (existing, &source.origin) {
                (Some(existing), _) => existing,
                (None, Origin::Folders(folders)) => (folders.new_saved_file(family)?, Some(family.into())),
                (None, _) => continue,
            };
            return Ok(Self { config: config.clone(), source: at, place, family });
        }
        Err(error!(
            NotAllowed,
            "the realm's config has no file to save to; use `Config::add_folder` or `add_saved_file`"
        ))
    }

    /// The config with `layer` as this file, and the position of that layer.
    fn put(&self, layer: Layer) -> (Config, usize) {
        let mut sources = self.config.sources().to_vec();
        let below: usize = sources[..self.source].iter().map(|source| source.layers.len()).sum();
        let layers = &mut sources[self.source].layers;
        let at = layers.iter().rposition(|old| old.role == layer.role).unwrap_or(layers.len());
        layers.splice(at..layers.len().min(at + 1), [layer]);
        (self.config.with_sources(sources), below + at)
    }
}

struct Saver {
    subject: Subject,
    /// Of the saved layer.
    position: usize,
    defaults: Values,
    values: Values,
}

impl Saver {
    /// What the subject gets from the lines for which `counts` holds.
    fn resolve(&self, bindings: &Bindings, counts: impl Fn(&Subject, Line<'_>) -> bool) -> Values {
        let for_class = resolve(bindings, &Subject::of_class(self.subject.class), &self.defaults, &counts);
        if self.subject.object.is_some() { resolve(bindings, &self.subject, &for_class, counts) } else { for_class }
    }

    /// The config properties whose value the saved layer and those below it do not give, with their positions in `Values`.
    fn unsaved(&self, bindings: &Bindings) -> Result<Vec<(usize, usize, &'static Field)>> {
        let saved = self.resolve(bindings, |_, line| line.layer <= self.position);
        // An override from the command line is for this run only.
        let effective = self.resolve(bindings, |_, _| true);
        let (values, saved, effective) = (self.values.read(), saved.read(), effective.read());
        let mut unsaved = Vec::new();
        for (position, (at, field)) in config_properties(self.subject.class).enumerate() {
            let is_given_by = |given: &[Box<dyn Value>]| {
                reads_the_same(&*values[position], &*given[position]).map_err(|cause| cause.context(field.name()))
            };
            if !field.flags().contains(FieldFlags::TRANSIENT) && !is_given_by(&saved)? && !is_given_by(&effective)? {
                unsaved.push((position, at, field));
            }
        }
        Ok(unsaved)
    }

    fn edits<'a>(&self, bindings: &'a Bindings, new_section: &'a str) -> Result<Vec<Edit<'a>>> {
        let lower = self.resolve(bindings, |section, line| {
            line.layer < self.position || (line.layer == self.position && *section != self.subject)
        });
        let (values, lower) = (self.values.read(), lower.read());
        let family = self.subject.class.config_family();
        let own_lines = |at| bindings.lines_of(&self.subject, at, family).filter(|line| line.layer == self.position);
        let spelled = config_properties(self.subject.class).flat_map(|(at, _)| own_lines(at)).next();
        let section = spelled.map_or(new_section, |line| line.entry.section().name());

        let edit = |(position, at, field): (usize, usize, &'static Field)| {
            let (value, lower) = (&*values[position], &*lower[position]);
            let (mut new, is_typed) = lines_for(value, lower)?;
            if reads_the_same(value, lower)? {
                new.clear();
            }
            // `bUseMouse` in the defaults is `bUseMouse` in the saved file, so that tools see one key.
            let is_its_name = |key: &&str| {
                names_match(key, field.name())
                    || key.strip_prefix('b').is_some_and(|key| names_match(key, field.name()))
            };
            let key = bindings.all_lines_of(&self.subject, at).map(|line| line.entry.key()).find(is_its_name);
            let old = own_lines(at).map(|line| line.entry).collect();
            Ok(Edit { section, key: key.unwrap_or(field.name()), old, new, is_typed })
        };
        self.unsaved(bindings)?.into_iter().map(edit).collect()
    }

    fn check_reads_back(&self, after: &Bindings) -> Result<()> {
        self.unsaved(after)?.first().map_or(Ok(()), |(_, _, field)| {
            let (class, name) = (self.subject.class, field.name());
            Err(error!(NotAllowed, "{class}.{name} would not read back as it is, so nothing was saved"))
        })
    }
}

/// A dead handle is saved as `None`, so it is not the values but their texts that must be equal.
fn reads_the_same(a: &dyn Value, b: &dyn Value) -> Result<bool> {
    Ok(a.same(b) || to_text(a)? == to_text(b)?)
}
