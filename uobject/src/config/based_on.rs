//! UE3's `[Configuration] BasedOn=..\Engine\Config\BaseGame.ini`, which puts another file below the one that says it.

use same_file::is_same_file;

use super::ini::Entry;
use super::source::{Layer, Place, Role, Source};
use crate::error::{Error, Result, error};

/// The longest chain of files.
const MAX_BASES: usize = 16;

fn line_of(layer: &Layer) -> Option<Entry<'_>> {
    layer.file.section("Configuration")?.entries_of("BasedOn").last().filter(|entry| !entry.value().is_empty())
}

/// Where the layer's base may be, the likeliest place first.
///
/// Unreal starts from its `Binaries` folder, which lies beside the project's. So that gives the same as starting from
/// the folder above `Config`, which is one or two above the file's.
pub(super) fn candidates(layer: &Layer) -> Vec<Place> {
    let Some((place, line)) = layer.place.as_ref().zip(line_of(layer)) else { return Vec::new() };
    let path = line.value().replace('\\', "/");
    if std::path::Path::new(&path).is_absolute() {
        return vec![Place::new(path.as_ref())];
    }
    let folders = std::iter::successors(Some(place.parent()), |folder| Some(folder.parent())).take(3);
    folders.map(|folder| folder.descend(path.split('/').filter(|name| !name.is_empty()))).collect()
}

/// Adds `layer` to `layers`, after those of its bases that are not there or in `lower` yet.
pub(super) fn add_with_bases(layer: Layer, layers: &mut Vec<Layer>, lower: &[Source]) -> Result<()> {
    let mut chain = vec![layer];
    loop {
        let known = lower.iter().flat_map(|source| &source.layers).chain(&*layers);
        let last = chain.len() - 1;
        match next_base(&chain, known) {
            Ok(Some(place)) => {
                let role = if chain[last].role == Role::Saved { Role::Single } else { chain[last].role };
                chain.push(Layer::read(&place, chain[last].family.clone(), role)?.0);
                continue;
            }
            Ok(None) => {}
            Err(problem) => give_up(&mut chain[last], problem),
        }
        layers.extend(chain.into_iter().rev());
        return Ok(());
    }
}

/// For text in memory.
pub(super) fn without_a_folder(mut layer: Layer) -> Layer {
    give_up(&mut layer, error!(NotAllowed, "text that is no file has no folder to start from; use `add_file`"));
    layer
}

fn give_up(layer: &mut Layer, problem: Error) {
    layer.lost_base = line_of(layer).map(|line| line.blame(problem.context("`BasedOn` is not followed")));
}

/// The file that the last of `chain` needs below it.
fn next_base<'a>(chain: &[Layer], known: impl Iterator<Item = &'a Layer>) -> Result<Option<Place>> {
    let layer = &chain[chain.len() - 1];
    let Some(path) = line_of(layer).map(Entry::value) else { return Ok(None) };
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    // A mod's file must not be able to make warnings of the lines of just any file.
    if !name.to_ascii_lowercase().ends_with(".ini") {
        return Err(error!(NotAllowed, "`{path:.200}` is no `.ini` file"));
    }

    let reads_as_widely =
        |other: &&Layer| other.family.is_none() || layer.family.is_some() && other.serves(layer.family.as_deref());
    let mut known = known.filter(reads_as_widely).filter_map(|other| other.place.as_ref());
    let is_same = |a: &Place, b: &Place| is_same_file(&a.absolute, &b.absolute).unwrap_or(false);
    let is_in_chain =
        |base: &Place| chain.iter().filter_map(|link| link.place.as_ref()).any(|link| is_same(link, base));
    let found: Vec<_> = candidates(layer).into_iter().filter(|place| place.absolute.is_file()).collect();
    match found.iter().find(|base| !is_in_chain(base)) {
        Some(base) if known.any(|other| is_same(other, base)) => Ok(None),
        Some(_) if chain.len() > MAX_BASES => {
            Err(error!(Limit, "more than {MAX_BASES} files are based on one another"))
        }
        Some(base) => Ok(Some(base.clone())),
        None if !found.is_empty() => Err(error!(Cycle, "`{path:.200}` is itself based on this file")),
        // The engine's folder is elsewhere, and has been given.
        None if known.any(|other| other.absolute.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))) => {
            Ok(None)
        }
        None => Err(error!(NotFound, "there is no `{path:.200}`, from this file's folder or the two above it")),
    }
}
