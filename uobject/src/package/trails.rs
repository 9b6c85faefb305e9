//! Following a stored address to where its object is today, through the files alone. Any thread can do it.

use std::cell::RefCell;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::Document;
use super::mount::Mounts;
use super::renames::Renames;
use crate::realm::{Address, Forwards, Stop, passes_for, with_identities};

/// What a realm knows of moves.
#[derive(Clone, Default)]
pub(super) struct KnownMoves {
    unsaved: Forwards<Address>,
    saved: Arc<Forwards<Address>>,
}

impl KnownMoves {
    pub fn of_files(saved: Forwards<Address>) -> Self {
        Self { saved: Arc::new(saved), ..Self::default() }
    }

    pub fn of_current_realm() -> Self {
        with_identities(|all| {
            let mut unsaved = Forwards::default();
            for departure in all.departures(false) {
                all.address(departure.object).into_iter().for_each(|to| unsaved.insert(departure.from.clone(), to));
            }
            Self { unsaved, saved: all.moves().clone() }
        })
    }
}

/// The exact address of each object of a file, by its path in lower case.
type Contents = AHashMap<String, Address>;

pub(super) struct Trails<'a> {
    mounts: &'a Mounts,
    known: &'a KnownMoves,
    /// Takes a path in lower case.
    is_loaded: &'a dyn Fn(&str) -> bool,
    at_hand: RefCell<Forwards<Address>>,
    /// From other files.
    learned: RefCell<Forwards<Address>>,
    /// The packages whose moves have been learned, in lower case.
    asked: RefCell<AHashSet<String>>,
    contents: RefCell<AHashMap<String, Contents>>,
}

impl<'a> Trails<'a> {
    pub fn new(mounts: &'a Mounts, known: &'a KnownMoves, is_loaded: &'a dyn Fn(&str) -> bool) -> Self {
        let (at_hand, learned, asked, contents) = Default::default();
        Self { mounts, known, is_loaded, at_hand, learned, asked, contents }
    }

    /// Takes the moves of the package at `path` from a document that is at hand.
    pub fn learn(&self, path: &str, document: &Document) {
        self.asked.borrow_mut().insert(path.to_ascii_lowercase());
        document.past.moves(path).for_each(|(from, to)| self.at_hand.borrow_mut().insert(from, to));
    }

    fn add(&self, moves: impl IntoIterator<Item = (Address, Address)>) {
        moves.into_iter().for_each(|(from, to)| self.learned.borrow_mut().insert(from, to));
    }

    pub fn into_learned(self) -> Vec<(Address, Address)> {
        self.learned.into_inner().into_moves().collect()
    }

    fn forward(&self, from: &[Stop]) -> Option<Address> {
        let package = &from[0].name;
        let key = package.to_ascii_lowercase();
        if !self.asked.borrow().contains(&key) {
            // A file that cannot be read is reported by the load that needs it.
            match (!(self.is_loaded)(&key)).then(|| self.mounts.file(package)) {
                Some(Ok(file)) => Document::read_past(&file)
                    .into_iter()
                    .for_each(|(stored, past)| self.add(past.taken_from(&stored, package).moves(package))),
                Some(Err(_)) => self.add(self.mounts.moves_out_of(package)),
                None => {}
            }
            self.asked.borrow_mut().insert(key);
        }
        let KnownMoves { unsaved, saved } = self.known;
        unsaved
            .get(from)
            .or(self.at_hand.borrow().get(from))
            .or(self.learned.borrow().get(from))
            .or(saved.get(from))
            .cloned()
    }

    /// The exact address of the object that a file has at `address`. This reads all of that file.
    fn in_file(&self, address: &Address) -> Option<Address> {
        let package = &address.package().name;
        let read = || {
            let document = Document::open(self.mounts.file(package).ok()?).ok().filter(|it| it.moved_to().is_none())?;
            Some(document.addresses(package).map(|address| (address.path().to_ascii_lowercase(), address)).collect())
        };
        let mut contents = self.contents.borrow_mut();
        let contents = contents.entry(package.to_ascii_lowercase()).or_insert_with(|| read().unwrap_or_default());
        let found = contents.get(&address.path().to_ascii_lowercase())?;
        let fits = |(own, wanted): (&Stop, &Stop)| {
            own.generation.zip(wanted.generation).is_none_or(|(own, wanted)| passes_for(own, wanted))
        };
        found.0.iter().zip(&address.0).all(fits).then(|| found.clone())
    }

    fn last(&self, address: Address) -> Address {
        let mut last = address.clone();
        for next in address.trail(|from| self.forward(from)).skip(1) {
            // A plain path means the object that has it now, if there is one.
            if !last.is_exact() && self.in_file(&last).is_some() {
                break;
            }
            last = next;
        }
        last
    }

    /// The address that an object has today, as far as moves and redirects tell.
    pub fn follow(&self, address: Address, renames: &Renames) -> Address {
        let is_redirected = renames.is_redirected(&address);
        let find = |address| {
            let last = self.last(address);
            if is_redirected || renames.is_redirected(&last) { self.in_file(&last).ok_or(last) } else { Ok(last) }
        };
        renames.locate(address, find).unwrap_or_else(|last| last)
    }
}
