//! An address is a path that also says which of the objects that have had that path is meant.
//!
//! Each name has the generation in which its object took that place: `/Game/Lamp.Lamp#2:Light#0`. A 0 is left out but on
//! the last name. Text without any number is a plain path, which means whatever is there.
#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use ahash::AHashMap;

use super::path_separator;

/// How an address that is relative to a package names the package itself.
pub(crate) const OWN_PACKAGE: &str = ".";

#[derive(Clone, Debug)]
pub(crate) struct Stop {
    pub name: String,
    pub generation: Option<u32>,
}

/// The package comes first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address(pub Vec<Stop>);

/// One name of an address, and the text of its generation.
pub(crate) fn split_generation(stop: &str) -> (&str, Option<&str>) {
    stop.split_once('#').map_or((stop, None), |(name, generation)| (name, Some(generation)))
}

/// The text of an address without its generations.
pub(crate) fn plain_path(address: &str) -> Cow<'_, str> {
    let mut pieces = address.split('#');
    let first = Cow::from(pieces.next().unwrap_or_default());
    pieces.fold(first, |path, piece| path + piece.trim_start_matches(|c: char| c.is_ascii_digit()))
}

/// Whether an object may be the one that a reference means, when no move says better. A file that was made anew or
/// written by hand has no generations.
pub(crate) fn passes_for(own: u32, wanted: u32) -> bool {
    own == wanted || own == 0
}

impl PartialEq for Stop {
    fn eq(&self, other: &Stop) -> bool {
        self.generation == other.generation && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl Address {
    pub fn parse(text: &str) -> Address {
        let is_exact = text.contains('#');
        let stop = |(name, generation): (&str, Option<&str>)| Stop {
            name: name.to_owned(),
            generation: is_exact.then(|| generation.and_then(|digits| digits.parse().ok()).unwrap_or(0)),
        };
        Address(text.split(['.', ':']).map(split_generation).map(stop).collect())
    }

    /// Text that does not start with `/` leads from `package`.
    pub fn parse_in(package: &Stop, text: &str) -> Address {
        match text {
            OWN_PACKAGE => Address(vec![package.clone()]),
            _ if text.starts_with('/') => Address::parse(text),
            _ => Address([package.clone()].into_iter().chain(Address::parse(text).0).collect()),
        }
    }

    /// The inverse of that. A file that does not name its own package can be moved and copied.
    pub fn text_in(&self, package: &Stop) -> String {
        let own = self.package();
        let is_inside = *own == Stop { generation: own.generation.and(package.generation), name: package.name.clone() };
        match self.to_string() {
            text if is_inside => text.split_once('.').map_or(OWN_PACKAGE, |(_, rest)| rest).to_owned(),
            text => text,
        }
    }

    pub fn package(&self) -> &Stop {
        &self.0[0]
    }

    pub fn is_exact(&self) -> bool {
        self.0.iter().all(|stop| stop.generation.is_some())
    }

    pub fn path(&self) -> String {
        self.0.iter().enumerate().flat_map(|(depth, stop)| [path_separator(depth), &stop.name]).collect()
    }

    /// This, with `start` in the place of its first `length` names.
    pub fn moved(&self, length: usize, start: &Address) -> Address {
        Address([&start.0, &self.0[length..]].concat())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_exact = self.is_exact();
        self.0.iter().enumerate().try_for_each(|(depth, Stop { name, generation })| {
            write!(f, "{}{name}", path_separator(depth))?;
            let shown = generation.filter(|&generation| is_exact && (generation > 0 || depth + 1 == self.0.len()));
            shown.map_or(Ok(()), |generation| write!(f, "#{generation}"))
        })
    }
}

/// Where the objects that had some addresses have gone. Those inside them have gone along, unless they are listed too.
#[derive(Clone)]
pub(crate) struct Forwards<T>(AHashMap<String, ByGenerations<T>>);

type ByGenerations<T> = BTreeMap<Vec<Option<u32>>, (Address, T)>;

fn generations(stops: &[Stop]) -> Vec<Option<u32>> {
    stops.iter().map(|stop| stop.generation).collect()
}

impl<T> Default for Forwards<T> {
    fn default() -> Self {
        Self(AHashMap::new())
    }
}

fn key(stops: &[Stop]) -> String {
    stops.iter().flat_map(|stop| [&*stop.name, "."]).collect::<String>().to_ascii_lowercase()
}

impl<T> Forwards<T> {
    pub fn insert(&mut self, from: Address, to: T) {
        self.0.entry(key(&from.0)).or_default().insert(generations(&from.0), (from, to));
    }

    pub fn remove(&mut self, from: &Address) {
        let key = key(&from.0);
        if self.0.get_mut(&key).is_some_and(|all| all.remove(&generations(&from.0)).is_some() && all.is_empty()) {
            self.0.remove(&key);
        }
    }

    pub fn into_moves(self) -> impl Iterator<Item = (Address, T)> {
        self.0.into_iter().flat_map(|(_, moves)| moves.into_values())
    }

    /// Those of any generation that had this path, earliest first.
    pub fn at(&self, stops: &[Stop]) -> impl Iterator<Item = &(Address, T)> + use<'_, T> {
        self.0.get(&key(stops)).into_iter().flat_map(BTreeMap::values)
    }

    /// For a plain path, the latest to have left it.
    pub fn get(&self, stops: &[Stop]) -> Option<&T> {
        let all = (!self.0.is_empty()).then(|| self.0.get(&key(stops)))??;
        let fits = |(own, wanted): (&Stop, &Stop)| own.generation.zip(wanted.generation).is_none_or(|(a, b)| a == b);
        let found = match stops.iter().all(|stop| stop.generation.is_some()) {
            true => all.get(&generations(stops)).or_else(|| all.get(&vec![None; stops.len()])),
            false => all.values().rfind(|(from, _)| from.0.iter().zip(stops).all(fits)),
        };
        found.map(|(_, to)| to)
    }
}

impl Forwards<Address> {
    /// For each address, whether it leads to one that `is_goal` accepts. Each is asked about once.
    pub fn lead_to<'a>(
        &self,
        starts: impl Iterator<Item = &'a Address>,
        is_goal: impl Fn(&Address) -> bool,
    ) -> Vec<bool> {
        let mut known = AHashMap::new();
        let leads = |start: &Address| {
            let mut passed = Vec::new();
            let decide = |address: Address| {
                passed.push(address.to_string());
                passed.last().and_then(|text| known.get(text).copied()).or_else(|| is_goal(&address).then_some(true))
            };
            let answer = start.clone().trail(|from| self.get(from).cloned()).find_map(decide) == Some(true);
            known.extend(passed.into_iter().map(|text| (text, answer)));
            answer
        };
        starts.map(leads).collect()
    }
}

impl Address {
    /// This and each later address of its object. `forward` says where the object at some stops has gone.
    pub fn trail<F: Fn(&[Stop]) -> Option<Address>>(self, forward: F) -> impl Iterator<Item = Address> + use<F> {
        let mut followed = ahash::AHashSet::new();
        std::iter::successors(Some(self), move |address| {
            (1..=address.0.len()).rev().find_map(|length| {
                let (from, to) = (Address(address.0[..length].to_vec()), forward(&address.0[..length])?);
                // Records that were typed by hand may lead in a circle, or ever deeper.
                let is_new = to != from && followed.insert(from.to_string());
                (is_new && to.0.len() + address.0.len() - length <= MAX_STOPS).then(|| address.moved(length, &to))
            })
        })
    }
}

/// The package and the outers of the deepest object that another package can refer to.
pub(crate) const MAX_STOPS: usize = 257;
