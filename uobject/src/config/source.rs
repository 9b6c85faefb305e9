//! Where layers come from, so that they can be read again.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder::Folders;
use super::ini::{Entry, Ini};
use super::merge::Line;
use crate::error::{Error, Result};

/// One file of a config.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub file: Arc<Ini>,
    /// `None` for a layer that every class reads.
    pub family: Option<Arc<str>>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    /// Added by itself. A repeated plain key builds an array.
    Single,
    /// One of the default files of a folder. A repeated plain key overwrites.
    Default,
    /// Read like a single file, and written by saving.
    Saved(Place),
}

impl Layer {
    pub(super) fn single(file: Ini) -> Self {
        Self { file: Arc::new(file), family: None, role: Role::Single }
    }

    /// Reads a saved file, which is empty until it exists.
    pub(super) fn saved(place: &Place, family: Option<Arc<str>>) -> Result<Self> {
        let file = match place.absolute.metadata() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ini::empty(&place.label()),
            _ => place.read()?,
        };
        Ok(Self { file: Arc::new(file), family, role: Role::Saved(place.clone()) })
    }

    /// One of its entries, ready to be merged. `position` is the layer's own.
    pub(super) fn line<'a>(&self, position: usize, entry: Entry<'a>) -> Line<'a> {
        Line { entry, layer: position, repeats_append: self.role != Role::Default }
    }

    /// Whether a class of this family reads the layer. A class without one reads all.
    pub(super) fn serves(&self, family: Option<&str>) -> bool {
        self.family.as_deref().zip(family).is_none_or(|(own, wanted)| own.eq_ignore_ascii_case(wanted))
    }
}

/// A path as the user gave it, for messages, and in a form that outlasts a change of the working directory.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    pub given: PathBuf,
    pub absolute: PathBuf,
}

impl Place {
    pub(super) fn new(path: &Path) -> Self {
        Self { given: path.to_owned(), absolute: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()) }
    }

    pub(super) fn join(&self, name: impl AsRef<Path>) -> Self {
        Self { given: self.given.join(&name), absolute: self.absolute.join(name) }
    }

    pub(super) fn label(&self) -> String {
        self.given.to_string_lossy().into_owned()
    }

    pub(super) fn read(&self) -> Result<Ini> {
        Ok(Ini::open(&self.absolute, &self.label())?.0)
    }

    pub(super) fn blame(&self, action: &str, cause: io::Error) -> Error {
        Error::from(cause).context(action).in_file(&self.given)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    /// Text that cannot change.
    Memory,
    File(Place),
    SavedFile(Place),
    Folders(Box<Folders>),
}

/// What one `add_…` call added.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub origin: Origin,
    pub layers: Vec<Layer>,
}

impl Source {
    pub(super) fn in_memory(files: impl IntoIterator<Item = Ini>) -> Self {
        Self { origin: Origin::Memory, layers: files.into_iter().map(Layer::single).collect() }
    }

    pub(super) fn read(origin: Origin) -> Result<Self> {
        Self { origin, layers: Vec::new() }.read_again()
    }

    pub(super) fn read_again(&self) -> Result<Self> {
        let layers = match &self.origin {
            Origin::Memory => self.layers.clone(),
            Origin::File(place) => vec![Layer::single(place.read()?)],
            Origin::SavedFile(place) => vec![Layer::saved(place, None)?],
            Origin::Folders(folders) => folders.read()?,
        };
        Ok(Self { origin: self.origin.clone(), layers })
    }
}
