//! What a save tells of the objects that the package has had, and what it then settles.

use std::collections::BTreeMap;
use std::path::Path;

use ahash::AHashSet;

use super::each_generation;
use super::links::Links;
use super::objects::encode;
use super::roster::Roster;
use crate::change::Loader;
use crate::error::Result;
use crate::file::{SaveLock, Stamp};
use crate::handle::{Obj, Object};
use crate::name::split_number;
use crate::package::document::builder::Builder;
use crate::package::document::outline::{Outline, OutlineReader};
use crate::package::document::past::Past;
use crate::package::mount::Mounts;
use crate::package::state::{Imports, read_state, with_state};
use crate::package::{Document, Format};
use crate::realm::{
    Address, Departure, Forwards, MAX_STOPS, Objects, Package, Stop, find_by_path, is_filed, with_identities,
};

/// A package that has no file yet may be taking the path of one that was renamed, and must then not pass for that. Or it
/// replaces a file, and must go on from its generations and moves, since other files know them.
pub(super) fn learn_of_predecessor(package: Obj<Package>, file: impl FnOnce() -> Option<std::path::PathBuf>) {
    let path = || package.path();
    let is_telling = |outline: &Outline<'_>| outline.has_past() && outline.package.eq_ignore_ascii_case(&path());
    if !is_filed(package.erase())
        && !with_state(package, |state| std::mem::replace(&mut state.knows_predecessor, true))
        && let Some(file) = file().filter(|file| file.is_file())
        && let Ok((true, _)) = OutlineReader::default().read(&file, is_telling)
        && let Ok(document) = Document::open(&file)
    {
        let (path, implied) = (path(), document.implied_past());
        let is_of_path = |(from, _): &(Address, Address)| from.path().eq_ignore_ascii_case(&path);
        with_identities(|all| all.learn(document.past.moves(&path).filter(is_of_path)));
        if document.moved_to().is_none() {
            let generation =
                |address: Address| Some((address.path().to_ascii_lowercase(), address.0.last()?.generation?));
            let next = document.past.next_generation.max(implied.next_generation);
            let generations = document.addresses(&path).filter_map(generation).collect();
            with_identities(|all| all.succeed(package.erase(), next, generations));
            with_state(package, |state| state.past.moved.extend(document.past.moved));
        }
    }
}

/// Those of the objects of a roster, in runs.
pub(super) fn generations(roster: &Roster) -> Vec<(u32, usize)> {
    with_identities(|all| all.generations(roster.package, roster.objects().map(|(object, _)| object)))
}

/// For when another package is the first to need the address of `object`. It gets the one that a save of its own package
/// would give it now, so the order of the two saves does not matter.
pub(super) fn settle_leap(objects: Objects<'_>, package: Obj<Package>, object: Obj<Object>) {
    let way = Vec::from_iter(std::iter::successors(Some(object), Obj::outer).take(MAX_STOPS));
    if with_identities(|all| all.awaits_leap(package.erase(), way.into_iter())) {
        let trial = Roster::of(objects, package.erase()).and_then(|roster| {
            let (generations, links) = (generations(&roster), Links::for_trial(objects, &roster));
            Ok(encode(objects, &roster, each_generation(&generations), links)?.0.checksum())
        });
        // That package's faults are for its own save to report.
        with_identities(|all| all.leap(package.erase(), trial.unwrap_or(0)));
    }
}

/// All that is known of a package's past, which is more than its file needs.
pub(super) struct Account {
    past: Past,
    /// The moves out of other packages into this one, as those packages will store them.
    arrivals: Vec<(Obj<Package>, String, String)>,
    /// The objects that have moved out of it.
    emigrants: Vec<Obj<Object>>,
}

/// The text of an address inside a package, whatever that is called now.
fn inside(address: &Address) -> String {
    if address.0.len() == 1 { address.to_string() } else { address.text_in(address.package()) }
}

impl Account {
    pub fn of(package: Obj<Package>, links: &Links<'_>) -> Account {
        let (root, path) = (package.erase(), package.path());
        let (mut past, mut arrivals) = (read_state(package, |state| state.past.clone()), Vec::new());
        past.generation = with_identities(|all| all.address(root)?.package().generation).unwrap_or(0);
        let (own, mut emigrants) = (past.stop(&path), Vec::new());
        let predecessors =
            with_identities(|all| all.moves().at(std::slice::from_ref(&own)).cloned().collect::<Vec<_>>());
        past.moved.extend(predecessors.into_iter().map(|(from, to)| (from.to_string(), to.text_in(&own))));
        for Departure { object, from, package: source } in with_identities(|all| all.departures(false)) {
            let is_here = object == root || object.package() == Some(package);
            let concerns =
                is_here || source == root || (from.0.len() == 1 && own.name.eq_ignore_ascii_case(&from.path()));
            let to = match concerns && (object == root || links.is_saved(object)) {
                true if is_here => with_identities(|all| all.address(object)).filter(|to| to.0.len() <= MAX_STOPS),
                true => links.address(object).map(|text| Address::parse(&text)),
                false => None,
            };
            let Some(to) = to else { continue };
            emigrants.extend((!is_here).then_some(object));
            past.moved.insert(if source == root { inside(&from) } else { from.to_string() }, to.text_in(&own));
            arrivals.extend(
                source.cast().filter(|_| is_here && source != root).map(|it| (it, inside(&from), to.to_string())),
            );
        }
        Account { past, arrivals, emigrants }
    }

    /// Gives a document what its objects do not imply, without the moves that lead nowhere.
    pub fn tell(&mut self, package: Obj<Package>, document: &mut Document) {
        let (implied, past) = (document.implied_past(), &mut self.past);
        let (next, names) = with_identities(|all| all.used_in(package.erase(), implied.next_generation));
        let given = names.iter().map(|name| split_number(name)).filter(|&(_, next)| next > 0);
        let given =
            given.filter(|(stem, _)| document.classes.iter().any(|class| class.is_named(stem)) || document.count == 0);
        past.next_generation = next;
        past.raise_numbers(given.chain(implied.next_numbers.iter().map(|(stem, &next)| (&**stem, next))));
        let mut next_numbers = past.next_numbers.clone();
        next_numbers.retain(|stem, next| implied.next_numbers.get(stem) != Some(next));
        document.past = Past {
            generation: past.generation,
            next_generation: if next > implied.next_generation { next } else { 0 },
            next_numbers,
            moved: needed_moves(past, &document.package),
        };
    }

    /// For when the package's own file has been written.
    pub fn settle(self, package: Obj<Package>, objects: impl Iterator<Item = (Obj<Object>, u32)>, imports: &Imports) {
        let Account { past, arrivals, emigrants } = self;
        // This file now relies on what those packages have yet to save, so a collection must not take them.
        let mut outside = Vec::from_iter(imports.iter().map(|&(object, _)| object).chain(emigrants));
        with_identities(|all| outside.retain(|&object| all.is_claimed(object)));
        let homes = outside.into_iter().filter_map(|object| object.cast().or(object.package()));
        let homes = homes.chain(arrivals.iter().map(|&(source, ..)| source).filter(|source| source.is_dirty()));
        homes
            .filter(|&home| home != package && home.file().is_some())
            .for_each(|home| Loader::mark_edited(home.erase()));
        with_identities(|all| {
            all.file(package.erase(), past.next_generation, objects.chain([(package.erase(), past.generation)]));
            all.learn(past.moves(&package.path()));
        });
        arrivals
            .into_iter()
            .for_each(|(source, from, to)| _ = with_state(source, |state| state.past.moved.insert(from, to)));
        with_state(package, |state| state.past = past);
    }
}

fn needed_moves(past: &Past, path: &str) -> BTreeMap<String, String> {
    let (moves, own) = (Vec::from_iter(past.moves(path)), past.stop(path));
    let mut forwards = Forwards::default();
    moves.iter().cloned().for_each(|(from, to)| forwards.insert(from, to));
    with_identities(|all| {
        // What has gone to another package may be there, though that is not loaded.
        let may_exist = |address: &Address| *address.package() != own || all.occupant(address).is_some();
        let targets = || moves.iter().map(|(_, to)| to);
        // An outer that has ended is still the way to what moved out of it.
        let live = moves.iter().zip(forwards.lead_to(targets(), may_exist)).filter(|&(_, leads)| leads);
        let outers = live.flat_map(|((from, _), _)| (1..from.0.len()).map(|length| Address(from.0[..length].to_vec())));
        let outers: AHashSet<_> = outers.map(|outer| outer.to_string()).collect();
        let needed = forwards.lead_to(targets(), |address| may_exist(address) || outers.contains(&address.to_string()));
        let kept = past.moved.iter().zip(&moves).zip(needed);
        let kept = kept.filter(|&((_, (from, _)), is_needed)| is_needed && all.occupant(from).is_none());
        kept.map(|(((from, to), _), _)| (from.clone(), to.clone())).collect()
    })
}

/// The addresses of the soft references that lead out of a package, where they are known.
pub(super) fn address_softs(package: Obj<Package>, links: &Links<'_>, softs: &mut [String]) {
    for soft in softs {
        let address = match find_by_path::<Object>(soft) {
            Some(target) if target.erase() == package.erase() || target.package() == Some(package) => None,
            Some(target) => links.is_saved(target).then(|| links.address(target)).flatten(),
            None => read_state(package, |state| state.softs.get(&soft.to_ascii_lowercase()).cloned()),
        };
        // It keeps the spelling that it has in the property.
        let stops = address.iter().flat_map(|address| Address::parse(address).0).zip(soft.split(['.', ':']));
        let spelled = Address(stops.map(|(stop, name)| Stop { name: name.into(), ..stop }).collect());
        if address.is_some() && spelled.path() == *soft {
            *soft = spelled.to_string();
        }
    }
}

/// Replaces the old file of a package that has been renamed by one that says where it has gone, if both are mounted.
pub(super) fn leave_forwarding_file(old: &Stamp, old_path: &str, new: &Path, new_path: &str) -> Result<()> {
    let mounts = Mounts::of_current_realm();
    let is_at = |file: &Path, path: &str| mounts.package_at(file).is_some_and(|at| at.eq_ignore_ascii_case(path));
    if old.is_of(new) || !is_at(old.path(), old_path) || !is_at(new, new_path) {
        return Ok(());
    }
    let moves = with_identities(|all| all.moves().at(&Address::parse(old_path).0).cloned().collect::<Vec<_>>());
    let mut builder = Builder::default();
    builder.past.generation = moves.iter().filter_map(|(from, _)| from.package().generation).max().unwrap_or(0);
    builder.past.moved = moves.into_iter().map(|(from, to)| (from.to_string(), to.to_string())).collect();
    let document = builder.finish(old_path.to_owned(), Format::of_path(old.path()));
    if document.moved_to().is_none() {
        return Ok(());
    }
    let write = |writer: &mut dyn std::io::Write| document.write(writer, document.format());
    SaveLock::acquire(old.path())?.replace_unless_changed(Some(old), "it is left as it is", write).map(drop)
}

/// # A package's records of moves
impl Obj<Package> {
    /// Drops the package's records of what has been renamed or moved. The next save is without them.
    ///
    /// Files that still use the old paths, such as save games, lose those references: see
    /// [`repair_references`](crate::package::repair_references).
    pub fn forget_moves(&self) {
        if self.is_alive() && !with_state(*self, |state| std::mem::take(&mut state.past.moved)).is_empty() {
            Loader::mark_edited(self.erase());
        }
    }
}
