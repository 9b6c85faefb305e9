//! Which files of a project's folders are layers, and in what order.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::source::{Layer, Place, Role};
use crate::error::{Result, error};

/// The families whose files count without a prefix too, as they do in a plugin's folder.
const BARE_FAMILIES: [&str; 4] = ["Editor", "Engine", "Game", "Input"];

/// The folders that [`Config::add_folder`](super::Config::add_folder) reads. A path converts to this.
///
/// ```
/// use uobject::config::Folders;
///
/// let folders = Folders::new("MyGame/Config").engine("Engine/Config").platform("Android");
/// ```
#[derive(Clone, Debug)]
pub struct Folders {
    project: Place,
    platform: String,
    engine: Option<Place>,
    user: Option<Place>,
    saved: Option<Place>,
}

impl Folders {
    /// A project's `Config` folder, for the platform that this program runs on.
    pub fn new(project: impl AsRef<Path>) -> Self {
        let platform = match std::env::consts::OS {
            "windows" => "Windows",
            "macos" => "Mac",
            "linux" => "Linux",
            "android" => "Android",
            "ios" => "IOS",
            other => other,
        };
        Self { project: Place::new(project.as_ref()), platform: platform.into(), engine: None, user: None, saved: None }
    }

    /// Reads this platform's files, such as `Windows/WindowsGame.ini`.
    #[must_use]
    pub fn platform(self, name: &str) -> Self {
        Self { platform: name.to_owned(), ..self }
    }

    /// Reads the `Base` files of this folder, which must exist, in place of the project's.
    #[must_use]
    pub fn engine(self, folder: impl AsRef<Path>) -> Self {
        Self { engine: Some(Place::new(folder.as_ref())), ..self }
    }

    /// Also reads the `User` files of this folder, if it exists, below those of the project.
    #[must_use]
    pub fn user(self, folder: impl AsRef<Path>) -> Self {
        Self { user: Some(Place::new(folder.as_ref())), ..self }
    }

    /// Reads and writes saved files in this folder, in place of `Saved/Config/<platform>` beside the project's.
    #[must_use]
    pub fn saved(self, folder: impl AsRef<Path>) -> Self {
        Self { saved: Some(Place::new(folder.as_ref())), ..self }
    }

    /// Where a family's saved file goes if it has none yet.
    pub(super) fn new_saved_file(&self, family: &str) -> Result<Place> {
        if !is_family(family) {
            return Err(error!(InvalidName, "the config family `{family:.60}` cannot name a file"));
        }
        Ok(self.saved_folder().join(format!("{family}.ini")))
    }

    fn saved_folder(&self) -> Place {
        self.saved.clone().unwrap_or_else(|| {
            let beside = |path: &Path| match path.file_name().and(path.parent()) {
                Some(parent) => parent.to_owned(),
                None => path.join(".."),
            };
            let root = Place { given: beside(&self.project.given), absolute: beside(&self.project.absolute) };
            root.join("Saved").join("Config").join(&self.platform)
        })
    }

    /// All the folders that may hold layers, whether they exist or not.
    #[cfg(feature = "watch")]
    pub(super) fn places(&self) -> Vec<Place> {
        let roots = self.engine.iter().chain([&self.project]);
        let platforms = roots
            .clone()
            .filter_map(|root| Some(Listing::of(root, false).ok()?.subfolder(&self.platform).ok()?.folder));
        roots.chain(&self.user).cloned().chain(platforms).chain([self.saved_folder()]).collect()
    }

    /// The layers, lowest first.
    pub(super) fn read(&self) -> Result<Vec<Layer>> {
        let platform = self.platform.as_str();
        let project = Listing::of(&self.project, true)?;
        let project_platform = project.subfolder(platform)?;
        let engine = self.engine.as_ref().map(|engine| Listing::of(engine, true)).transpose()?;
        let engine_platform = engine.as_ref().map(|engine| engine.subfolder(platform)).transpose()?;
        let user = self.user.as_ref().map(|user| Listing::of(user, false)).transpose()?;
        let base = engine.as_ref().unwrap_or(&project);
        let base_platform = engine_platform.as_ref().unwrap_or(&project_platform);

        let mut files: Vec<_> = base.find("Base.ini").map(|place| (None, place)).into_iter().collect();
        files.extend(base.with_prefix("Base"));
        files.extend(base_platform.with_prefix(&format!("Base{platform}")));
        files.extend(project.with_prefix("Default"));
        files.extend(
            BARE_FAMILIES.iter().filter_map(|&name| Some((Some(name.into()), project.find(&format!("{name}.ini"))?))),
        );
        files.extend(engine_platform.iter().chain([&project_platform]).flat_map(|folder| folder.with_prefix(platform)));
        files.extend(user.iter().chain([&project]).flat_map(|folder| folder.with_prefix("User")));

        let defaults = files
            .into_iter()
            .map(|(family, place)| Ok(Layer { file: Arc::new(place.read()?), family, role: Role::Default }));
        let saved = Listing::of(&self.saved_folder(), false)?.with_prefix("");
        defaults.chain(saved.into_iter().map(|(family, place)| Layer::saved(&place, family))).collect()
    }
}

impl<P: AsRef<Path>> From<P> for Folders {
    fn from(project: P) -> Self {
        Self::new(project)
    }
}

/// Keeps out the likes of `DefaultGame - Copy.ini` and `DefaultGame.old.ini`.
pub(super) fn is_family(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The names in a folder. Projects come from Windows, so they are matched without case.
struct Listing {
    folder: Place,
    names: Vec<String>,
}

impl Listing {
    fn of(folder: &Place, must_exist: bool) -> Result<Self> {
        let entries = std::fs::read_dir(&folder.absolute).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = match entries {
            Err(cause)
                if !must_exist && matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
            {
                Vec::new()
            }
            other => other.map_err(|cause| folder.blame("cannot read the folder", cause))?,
        };
        let mut names: Vec<_> = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort_by_cached_key(|name| (name.to_ascii_lowercase(), name.clone()));
        Ok(Self { folder: folder.clone(), names })
    }

    fn find(&self, wanted: &str) -> Option<Place> {
        self.names.iter().find(|name| name.eq_ignore_ascii_case(wanted)).map(|name| self.folder.join(name))
    }

    fn subfolder(&self, name: &str) -> Result<Self> {
        match self.find(name) {
            Some(folder) => Self::of(&folder, false),
            None => Ok(Self { folder: self.folder.join(name), names: Vec::new() }),
        }
    }

    /// The files named `<prefix><family>.ini`, with their families.
    fn with_prefix(&self, prefix: &str) -> Vec<(Option<Arc<str>>, Place)> {
        let file = |name: &String| {
            let (stem, extension) = name.rsplit_once('.')?;
            let (start, family) = stem.split_at_checked(prefix.len())?;
            let matches =
                extension.eq_ignore_ascii_case("ini") && start.eq_ignore_ascii_case(prefix) && is_family(family);
            matches.then(|| (Some(family.into()), self.folder.join(name)))
        };
        self.names.iter().filter_map(file).collect()
    }
}
