//! Which folders to watch, and for which names.
//!
//! A watch stays with the folder that it was put on, wherever that is moved, and sees nothing behind a link. So each
//! folder on the way to a file is watched for the one name that leads on.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use notify::event::ModifyKind;
use notify::{Event, EventKind};

use crate::config::folder::Names;
use crate::config::source::Origin;
use crate::config::{Config, based_on};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// By folders that exist and have no link in their path.
#[derive(Default, PartialEq)]
pub(super) struct Interests(BTreeMap<PathBuf, Interest>);

#[derive(Default, PartialEq)]
struct Interest {
    /// In lower case.
    names: BTreeSet<OsString>,
    /// The files that would be layers.
    layers: Vec<Names>,
    /// False if it is only on the way to another folder.
    holds_files: bool,
}

impl Interests {
    pub(super) fn of(config: &Config) -> Self {
        let mut interests = Self::default();
        let mut files: Vec<_> = config
            .layers()
            .flat_map(|layer| based_on::candidates(layer).into_iter().chain(layer.place.clone()))
            .collect();
        for source in config.sources() {
            let Origin::Folders(folders) = &source.origin else { continue };
            // One that is new may be a link too.
            files.extend(folders.files().into_iter().flatten().map(|(place, ..)| place));
            for tier in folders.tiers() {
                if let Some(folder) = interests.follow(&tier.folder.absolute).filter(|folder| folder.is_dir()) {
                    let interest = interests.0.entry(folder).or_default();
                    interest.layers.push(tier.names);
                    interest.holds_files = true;
                }
            }
        }
        for file in files {
            let folder = interests.follow(&file.absolute).and_then(|file| interests.0.get_mut(file.parent()?));
            folder.into_iter().for_each(|folder| folder.holds_files = true);
        }
        interests
    }

    /// Notes each step to `path`, and gives the place that it leads to unless a folder on the way is missing.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let (mut here, mut ahead, mut links) = (PathBuf::new(), path.to_owned(), 0);
        loop {
            let mut steps = ahead.components();
            let Some(step) = steps.next() else { return Some(here) };
            let mut rest = steps.as_path().to_owned();
            match step {
                Component::Normal(name) => {
                    self.0
                        .entry(Some(here.clone()).filter(|here| here.is_dir())?)
                        .or_default()
                        .names
                        .insert(name.to_ascii_lowercase());
                    match here.join(name).read_link() {
                        Ok(_) if links == MAX_LINKS => return None,
                        Ok(target) => (rest, links) = (target.join(rest), links + 1),
                        Err(_) => here.push(name),
                    }
                }
                Component::ParentDir => _ = here.pop(),
                Component::CurDir => {}
                Component::Prefix(_) | Component::RootDir => here.push(step),
            }
            ahead = rest;
        }
    }

    /// Each with whether files are read from it, a parent before its children.
    pub(super) fn folders(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.0.iter().map(|(folder, interest)| (folder.as_path(), interest.holds_files))
    }

    pub(super) fn include(&self, event: &Event) -> bool {
        // Some systems report a change to any file as one to its folder too.
        let is_of_content = matches!(event.kind, EventKind::Modify(kind) if !matches!(kind, ModifyKind::Name(_)));
        let matters = |path: &Path| {
            let (interest, name) = (self.0.get(path.parent()?)?, path.file_name()?);
            let is_a_layer = |names: &Names| name.to_str().and_then(|name| names.family_of(name)).is_some();
            Some(interest.names.contains(&name.to_ascii_lowercase()) || interest.layers.iter().any(is_a_layer))
        };
        let mut paths = event.paths.iter().filter(|path| !(is_of_content && self.0.contains_key(*path)));
        !event.kind.is_access() && paths.any(|path| matters(path) == Some(true))
    }
}
