//! Which files of a project's folders are layers, and in what order.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::source::{Place, Role};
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

    /// Reads this platform's files, such as `Config/Windows/WindowsGame.ini` and those in `Platforms/Windows/Config`.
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
        self.saved.clone().unwrap_or_else(|| self.project.parent().join("Saved").join("Config").join(&self.platform))
    }

    /// Where layers may be, whether they exist or not, lowest first.
    pub(super) fn tiers(&self) -> Vec<Tier> {
        let platform = self.platform.as_str();
        let tier = |folder: &Place, names| Tier { folder: folder.clone(), names, role: Role::Default };
        let prefixed = |folder: &Place, prefix: &str| tier(folder, Names::Prefixed(prefix.to_owned()));
        let of_platform = |config: &Place, prefix: &str| {
            [config.descend([platform]), config.parent().descend(["Platforms", platform, "Config"])]
                .map(|folder| prefixed(&folder, prefix))
        };
        let base = self.engine.as_ref().unwrap_or(&self.project);

        let mut tiers = vec![tier(base, Names::Shared), prefixed(base, "Base")];
        tiers.extend(of_platform(base, &format!("Base{platform}")));
        tiers.extend([prefixed(&self.project, "Default"), tier(&self.project, Names::Bare)]);
        tiers.extend(self.engine.iter().chain([&self.project]).flat_map(|config| of_platform(config, platform)));
        tiers.extend(self.user.iter().chain([&self.project]).map(|folder| prefixed(folder, "User")));
        tiers.push(Tier { role: Role::Saved, ..prefixed(&self.saved_folder(), "") });
        tiers
    }

    /// The files that are layers, lowest first.
    pub(super) fn files(&self) -> Result<Vec<(Place, Family, Role)>> {
        let mut files = Vec::new();
        for Tier { folder, names, role } in self.tiers() {
            let must_exist = folder == self.project || Some(&folder) == self.engine.as_ref();
            let listed = list(&folder, must_exist)?.into_iter();
            files.extend(listed.filter_map(|name| Some((folder.join(&name), names.family_of(&name)?, role))));
        }
        Ok(files)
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

/// `None` stands for all families.
type Family = Option<Arc<str>>;

/// The files of one folder that have the same rank among the layers.
pub(super) struct Tier {
    pub folder: Place,
    pub names: Names,
    role: Role,
}

/// The names of a tier's files. Projects come from Windows, so they are matched without case.
#[derive(PartialEq)]
pub(super) enum Names {
    /// `Base.ini`, which all families read.
    Shared,
    /// `<prefix><family>.ini`.
    Prefixed(String),
    /// `<family>.ini`, for the families that count without a prefix.
    Bare,
}

impl Names {
    /// The family of the file with this name, if it is one of these.
    pub(super) fn family_of(&self, name: &str) -> Option<Family> {
        let (stem, _) = name.rsplit_once('.').filter(|(_, extension)| extension.eq_ignore_ascii_case("ini"))?;
        let family = match self {
            Self::Shared => return stem.eq_ignore_ascii_case("Base").then_some(None),
            Self::Bare => BARE_FAMILIES.into_iter().find(|family| family.eq_ignore_ascii_case(stem))?,
            Self::Prefixed(prefix) => {
                stem.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix))?.1
            }
        };
        is_family(family).then(|| Some(family.into()))
    }
}

/// The names in a folder, sorted.
fn list(folder: &Place, must_exist: bool) -> Result<Vec<String>> {
    let entries = match std::fs::read_dir(&folder.absolute).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(cause) if !must_exist && matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Vec::new()
        }
        other => other.map_err(|cause| folder.blame("cannot read the folder", cause))?,
    };
    let mut names: Vec<_> = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_by_cached_key(|name| (name.to_ascii_lowercase(), name.clone()));
    Ok(names)
}
