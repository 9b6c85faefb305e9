//! Writing what the program changed of an object's config properties to the saved layer.

mod lines;
mod list;
mod patch;
mod target;
mod three_way;

use std::sync::Arc;

use lines::{KeyLines, Manner};
use target::Target;

use super::bind::{Bindings, Subject, config_properties};
use super::ini::Edit;
use super::merge::Line;
use super::realm::{Values, current_bindings, subject_of};
use super::source::{Layer, Role};
use super::update::{Update, defaults_of, given_to};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::property::to_text;
use crate::realm::{ObjectFlags, with_objects};
use crate::reflect::{Field, FieldFlags, Value, names_match};

/// # Saving config
impl<T: ?Sized> Obj<T> {
    /// Saves this object's `config` properties to its class's section of the saved file, or to its own section if the
    /// config has one. The saved values then apply as after a reload.
    ///
    /// Only what the program has changed since config gave the object its values is written, and only the lines that
    /// hold it. The rest of the file stays as it is on disk, with what people and other processes have put there since.
    ///
    /// ```
    /// # use uobject::prelude::*;
    /// # #[uclass(path = "/Script/MyGame.Audio")] struct Audio { #[uproperty(config)] volume: u8 }
    /// # let folder = tempfile::tempdir()?;
    /// # let file = folder.path().join("Game.ini");
    /// let mut config = Config::new();
    /// config.add_saved_file(&file)?;
    /// set_config(config)?;
    ///
    /// let audio = default_object::<Audio>();
    /// audio.borrow_mut().volume = 8;
    /// audio.save_config()?;
    /// assert!(std::fs::read_to_string(&file)?.to_lowercase().contains("volume=8"));
    /// # uobject::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    /// If the realm's config has no saved layer, the file cannot be read or written, a value would not read back, or an
    /// object of the class is borrowed. Nothing changes then.
    #[doc(alias = "SaveConfig")]
    pub fn save_config(&self) -> Result<()> {
        with_objects(|_| save(self.erase(), subject_of(&current_bindings(), self.erase(), self.try_class()?)))
    }

    /// Like [`save_config`](Self::save_config), but always to a section of this object's own, `[Name Class]`, which holds
    /// what differs from its class's config. It applies to objects that are created with this name.
    ///
    /// # Errors
    /// As for [`save_config`](Self::save_config), and for a class default object.
    #[doc(alias = "PerObjectConfig")]
    pub fn save_object_config(&self) -> Result<()> {
        with_objects(|_| {
            let class = self.try_class()?;
            if self.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT) {
                return Err(error!(NotAllowed, "{} has no section of its own; use `save_config`", self.path()));
            }
            save(self.erase(), Subject::of_object(class, *self.held_name()))
        })
    }
}

fn save(object: Obj<Object>, subject: Subject) -> Result<()> {
    let class = subject.class;
    let values = Values::of(class, &*object.reflect()?);
    let target = Target::find(&current_bindings(), &subject)?;
    let (defaults, given) = (defaults_of(class)?.1, given_to(&subject)?);
    let in_context =
        |cause: crate::error::Error| cause.context(format_args!("cannot save the config of {}", object.path()));
    let changed = changed_properties(&subject, &given, &values).map_err(in_context)?;
    if changed.is_empty() {
        return Ok(());
    }

    let (lock, on_disk, stamp) = target.lock_and_read()?;
    let (config, layer) = target.put(on_disk.clone());
    let is_saved = config.layers().map(|layer| layer.role == Role::Saved).collect();
    let new_section = match subject.object {
        Some(_) => format!("{} {}", object.name(), class.name()),
        None => class.path().to_owned(),
    };
    let saver = Saver { subject, layer, is_saved, defaults, new_section };
    let before = Bindings::new(config);
    let plan = || {
        let changes = changed.into_iter().map(|property| saver.change(&before, property, &given, &values));
        saver.apply(&before, changes.collect::<Result<_>>()?, &on_disk, &target)
    };
    let (saved, after) = plan().map_err(|cause| in_context(cause).in_file(&target.place.given))?;
    after.config.judge(after.check())?;

    // The lock goes with this closure, before any hook runs.
    let write = move || match saved.file.text() == on_disk.file.text() {
        true => Ok(()),
        false => {
            let bytes = saved.file.to_bytes();
            lock.replace_unless_changed(Some(&stamp), "call `save_config` again", |out| Ok(out.write_all(&bytes)?))
                .map(drop)
        }
    };
    Update::plan(after)?.with_saver(object, class, &given).commit(write)
}

/// A config property.
#[derive(Clone, Copy)]
struct Property {
    /// Among the config properties, as in [`Values`].
    position: usize,
    /// Among all properties.
    at: usize,
    field: &'static Field,
}

fn changed_properties(subject: &Subject, given: &Values, values: &Values) -> Result<Vec<Property>> {
    let (given, values, mut changed) = (given.read(), values.read(), Vec::new());
    for (position, (at, field)) in config_properties(subject.class).enumerate() {
        let is_unchanged =
            || reads_the_same(&*given[position], &*values[position]).map_err(|cause| cause.context(field.name()));
        if !field.flags().contains(FieldFlags::TRANSIENT) && !is_unchanged()? {
            changed.push(Property { position, at, field });
        }
    }
    Ok(changed)
}

/// What the saved file must come to say of one property.
struct Change {
    property: Property,
    /// What it has from the files as they are on disk.
    have: Box<dyn Value>,
    want: Box<dyn Value>,
    manner: Manner,
}

struct Saver {
    subject: Subject,
    /// The position of the layer that is written.
    layer: usize,
    /// For each layer.
    is_saved: Vec<bool>,
    defaults: Values,
    /// The name of the subject's section, should the file have none.
    new_section: String,
}

impl Saver {
    /// Layers above the saved ones, such as the command line, are for this run only.
    fn lasts(&self, line: Line<'_>) -> bool {
        line.layer <= self.layer || self.is_saved[line.layer]
    }

    /// What a property gets from the lasting lines for which `counts` holds, and whether the deciding one is unreadable.
    fn resolve(
        &self,
        bindings: &Bindings,
        property: Property,
        counts: impl Fn(&Subject, Line<'_>) -> bool,
    ) -> (Box<dyn Value>, bool) {
        let mut value = self.defaults.read()[property.position].to_boxed();
        let counts = |section: &Subject, line: Line<'_>| self.lasts(line) && counts(section, line);
        let mut outcome = bindings.apply(&Subject::of_class(self.subject.class), property.at, &mut *value, counts);
        if self.subject.object.is_some() {
            outcome = bindings.apply(&self.subject, property.at, &mut *value, counts);
        }
        (value, outcome.rejected.is_some())
    }

    /// Adds the program's change of a property to what the files say now.
    fn change(&self, on_disk: &Bindings, property: Property, given: &Values, values: &Values) -> Result<Change> {
        let (have, is_unreadable) = self.resolve(on_disk, property, |_, _| true);
        let (base, ours) = (&*given.read()[property.position], &*values.read()[property.position]);
        let want = if is_unreadable { ours.to_boxed() } else { three_way::merge(base, ours, &*have)? };
        let manner =
            if is_unreadable || !reads_the_same(&*have, &*want)? { Manner::InPlace } else { Manner::Untouched };
        Ok(Change { property, have, want, manner })
    }

    /// The saved layer with the changes, and the config that it is in.
    fn apply(
        &self,
        before: &Bindings,
        mut changes: Vec<Change>,
        on_disk: &Layer,
        target: &Target,
    ) -> Result<(Layer, Bindings)> {
        loop {
            let mut edits = Vec::new();
            for change in &changes {
                edits.extend(self.edits(before, change).map_err(|cause| cause.context(change.property.field.name()))?);
            }
            let layer = Layer { file: Arc::new(on_disk.file.edited(&edits)?), ..on_disk.clone() };
            let after = Bindings::new(target.put(layer.clone()).0);

            // Lines have many ways to combine. Only reading them again shows that the least edit was enough.
            let mut is_done = true;
            for Change { property, want, manner, .. } in &mut changes {
                if reads_the_same(&*self.resolve(&after, *property, |_, _| true).0, &**want)? {
                    continue;
                }
                if std::mem::replace(manner, Manner::Restated) == Manner::Restated {
                    let (class, name) = (self.subject.class, property.field.name());
                    return Err(error!(
                        NotAllowed,
                        "{class}.{name} would not read back as it is, so nothing was saved"
                    ));
                }
                is_done = false;
            }
            if is_done {
                return Ok((layer, after));
            }
        }
    }

    fn edits<'a>(&'a self, bindings: &'a Bindings, change: &Change) -> Result<Vec<Edit<'a>>> {
        let (subject, Property { at, field, .. }) = (&self.subject, change.property);
        let lines_of =
            |at| bindings.lines_of(subject, at, subject.class.config_family()).filter(|&line| self.lasts(line));
        let own_lines_of = |at| lines_of(at).filter(|line| line.layer == self.layer);
        let spelled = config_properties(subject.class).flat_map(|(at, _)| own_lines_of(at)).next();
        // `bUseMouse` in the defaults is `bUseMouse` in the saved file, so that tools see one key.
        let is_its_name = |key: &&str| {
            names_match(key, field.name()) || key.strip_prefix('b').is_some_and(|key| names_match(key, field.name()))
        };
        let merged = bindings.merge(subject, lines_of(at));
        let lines = KeyLines {
            bindings,
            section: spelled.map_or(&self.new_section, |line| line.entry.section().name()),
            key: bindings
                .all_lines_of(subject, at)
                .map(|line| line.entry.key())
                .find(is_its_name)
                .unwrap_or(field.name()),
            layer: self.layer,
            own: own_lines_of(at).filter(|line| !line.entry.operator().names_a_member()).collect(),
            faults: bindings.faults(field.ty(), &merged),
            merged,
        };
        let lower =
            self.resolve(bindings, change.property, |section, line| line.layer != self.layer || section != subject).0;
        lines.edits(&*change.have, &*change.want, &*lower, change.manner)
    }
}

/// A dead handle is saved as `None`, so it is not the values but their texts that must be equal.
fn reads_the_same(a: &dyn Value, b: &dyn Value) -> Result<bool> {
    Ok(a.same(b) || to_text(a)? == to_text(b)?)
}
