//! Where layers come from, so that they can be read again.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::based_on;
use super::folder::Folders;
use super::ini::{Entry, Ini};
use super::merge::Line;
use crate::error::{Error, Result, Warning};
use crate::file::Stamp;

/// One file of a config.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub file: Arc<Ini>,
    /// `None` for a layer that every class reads.
    pub family: Option<Arc<str>>,
    pub role: Role,
    /// Unless it is text in memory.
    pub place: Option<Place>,
    /// Why its `BasedOn` could not be followed.
    pub lost_base: Option<Warning>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// Added by itself. A repeated plain key builds an array.
    Single,
    /// One of the default files of a folder. A repeated plain key overwrites.
    Default,
    /// Read like a single file, and written by saving.
    Saved,
}

impl Layer {
    pub(super) fn new(file: Ini, family: Option<Arc<str>>, role: Role, place: Option<Place>) -> Self {
        Self { file: Arc::new(file), family, role, place, lost_base: None }
    }

    /// Also gives the file's stamp. A saved file is empty until it exists.
    pub(super) fn read(place: &Place, family: Option<Arc<str>>, role: Role) -> Result<(Self, Stamp)> {
        let (file, stamp) = match place.absolute.metadata() {
            Err(cause) if role == Role::Saved && cause.kind() == io::ErrorKind::NotFound => {
                (Ini::empty(&place.label()), Stamp::of(&place.absolute, b""))
            }
            _ => Ini::open(&place.absolute, &place.label())?,
        };
        Ok((Self::new(file, family, role, Some(place.clone())), stamp))
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = &Warning> {
        self.file.warnings().iter().chain(&self.lost_base)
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

    /// The folder that holds it.
    pub(super) fn parent(&self) -> Self {
        let parent = |path: &Path| match path.file_name().and(path.parent()) {
            Some(parent) => parent.to_owned(),
            None => path.join(".."),
        };
        Self { given: parent(&self.given), absolute: parent(&self.absolute) }
    }

    /// Like `join` for each name. Projects come from Windows, so a name that is missing is looked for in another case.
    pub(super) fn descend<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        names.into_iter().fold(self.clone(), |folder, name| {
            let exact = folder.join(name);
            let entries = (!exact.absolute.exists()).then(|| folder.absolute.read_dir().ok()).flatten();
            let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
            names.filter(|other| other.eq_ignore_ascii_case(name)).min().map_or(exact, |other| folder.join(other))
        })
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
    pub(super) fn in_memory(file: Ini) -> Self {
        let layer = Layer::new(file, None, Role::Single, None);
        Self { origin: Origin::Memory, layers: vec![based_on::without_a_folder(layer)] }
    }

    /// `lower` are the sources that come before it.
    pub(super) fn read(origin: Origin, lower: &[Source]) -> Result<Self> {
        Self { origin, layers: Vec::new() }.read_again(lower)
    }

    pub(super) fn read_again(&self, lower: &[Source]) -> Result<Self> {
        let files = match &self.origin {
            Origin::Memory => return Ok(self.clone()),
            Origin::File(place) => vec![(place.clone(), None, Role::Single)],
            Origin::SavedFile(place) => vec![(place.clone(), None, Role::Saved)],
            Origin::Folders(folders) => folders.files()?,
        };
        let mut layers = Vec::new();
        for (place, family, role) in files {
            based_on::add_with_bases(Layer::read(&place, family, role)?.0, &mut layers, lower)?;
        }
        Ok(Self { origin: self.origin.clone(), layers })
    }
}
