//! Which file a save goes to.

use std::sync::Arc;

use crate::config::Config;
use crate::config::bind::{Bindings, Subject, config_properties};
use crate::config::source::{Layer, Origin, Place, Role};
use crate::error::{Result, error};
use crate::file::{SaveLock, Stamp};

/// The family whose saved file takes a class that names none, and that no file mentions.
const DEFAULT_FAMILY: &str = "Game";

/// The saved file of a subject, which may not be a layer yet.
pub(super) struct Target {
    config: Config,
    source: usize,
    pub place: Place,
    family: Option<Arc<str>>,
}

impl Target {
    pub(super) fn find(bindings: &Bindings, subject: &Subject) -> Result<Self> {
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
            let existing = source.layers.iter().rfind(|layer| layer.role == Role::Saved && layer.serves(Some(family)));
            let existing = existing.and_then(|layer| Some((layer.place.clone()?, layer.family.clone())));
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

    /// Waits for other saves of the file, and reads it as it is then.
    pub(super) fn lock_and_read(&self) -> Result<(SaveLock, Layer, Stamp)> {
        let folder = self.place.parent().absolute;
        std::fs::create_dir_all(folder).map_err(|cause| self.place.blame("cannot make its folder", cause))?;
        let lock = SaveLock::acquire(&self.place.absolute)?;
        let (layer, stamp) = Layer::read(&self.place, self.family.clone(), Role::Saved)?;
        Ok((lock, layer, stamp))
    }

    /// The config with `layer` as this file, and the position of that layer.
    pub(super) fn put(&self, layer: Layer) -> (Config, usize) {
        let mut sources = self.config.sources().to_vec();
        let below: usize = sources[..self.source].iter().map(|source| source.layers.len()).sum();
        let layers = &mut sources[self.source].layers;
        let at =
            layers.iter().rposition(|old| old.role == Role::Saved && old.place == layer.place).unwrap_or(layers.len());
        layers.splice(at..layers.len().min(at + 1), [layer]);
        (self.config.with_sources(sources), below + at)
    }
}
