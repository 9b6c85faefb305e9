//! The content of a realm or a package as text, and the first place at which two differ.

use std::fmt::{self, Write};
use std::str::FromStr;

use super::content::{Fact, Sink, Step, walk};
use crate::error::{Error, Printable, Result, error};
use crate::handle::{Obj, Object};
use crate::property::to_nested_text;
use crate::realm::Package;

/// All that a [`checksum`](crate::checksum) covers, as text that needs no realm.
///
/// `to_string` and `parse` carry it to another process. Each line has an object's path, a property's path and a
/// value, with tabs between them.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { loot: Vec<String> }
/// let wolf = new_object::<Actor>(create_package("/Game/Level")?, "Wolf", None)?;
/// wolf.set_text("loot", "(Fang, Pelt)")?;
/// let sent = uobject::Dump::of_realm()?.to_string();
///
/// wolf.set_text("loot[1]", "Tail")?;
/// let difference = uobject::Dump::of_realm()?.first_difference(&sent.parse()?).unwrap();
/// assert_eq!((&*difference.object, &*difference.property), ("/Game/Level.Wolf", "loot[1]"));
/// # uobject::Result::<()>::Ok(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Dump(String);

/// Where two [`Dump`]s differ. `Display` says it in a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The path of the object.
    pub object: String,
    /// The path of the property, down to an element or a key. It is empty if one side lacks the object, or has it
    /// with another class, flag or template.
    pub property: String,
    /// What the dump that was asked has there, if anything.
    pub ours: Option<String>,
    /// What the other has there, if anything.
    pub theirs: Option<String>,
}

impl Dump {
    /// Reads the whole of the current realm.
    ///
    /// # Errors
    /// As for [`checksum`](crate::checksum).
    pub fn of_realm() -> Result<Dump> {
        Dump::of(None)
    }

    /// Reads one package and the objects in it.
    ///
    /// # Errors
    /// As for [`checksum`](crate::checksum), and if the package is dead.
    pub fn of_package(package: Obj<Package>) -> Result<Dump> {
        Dump::of(Some(package.erase()))
    }

    fn of(package: Option<Obj<Object>>) -> Result<Dump> {
        let mut lines = Lines::default();
        walk(package, &mut lines).map(|()| Dump(lines.text))
    }

    /// The first place at which this and `other` differ: objects go by path, and properties as declared.
    pub fn first_difference(&self, other: &Dump) -> Option<Difference> {
        let (mut ours, mut theirs) = (self.lines(), other.lines());
        let (ours, theirs) = loop {
            match (ours.next(), theirs.next()) {
                (None, None) => return None,
                (one, other) if one == other => {}
                (Some(one), Some(other)) if one[..2] == other[..2] => break (Some(one), Some(other)),
                // The two are in one order, so a place that they have too comes later.
                (Some(one), other) if !theirs.any(|later| later[..2] == one[..2]) && !is_inside(other, one) => {
                    break (Some(one), None);
                }
                (_, other) => break (None, other),
            }
        };
        let ([object, property, _], value) = (ours.or(theirs)?, |line: [&str; 3]| line[2].to_owned());
        Some(Difference {
            object: object.into(),
            property: property.into(),
            ours: ours.map(value),
            theirs: theirs.map(value),
        })
    }

    fn lines(&self) -> impl Iterator<Item = [&str; 3]> {
        self.0.lines().filter_map(fields)
    }
}

/// Whether `line` goes on with an object that has ended before `next`.
fn is_inside(line: Option<[&str; 3]>, next: [&str; 3]) -> bool {
    line.is_some_and(|line| !line[1].is_empty() && next[1].is_empty())
}

fn fields(line: &str) -> Option<[&str; 3]> {
    Vec::from_iter(line.split('\t')).try_into().ok()
}

#[derive(Default)]
struct Lines {
    text: String,
    object: String,
}

impl Lines {
    fn add(&mut self, property: &str, value: &str) {
        let _ = writeln!(self.text, "{}\t{}\t{}", Printable(&self.object), Printable(property), Printable(value));
    }
}

impl Sink for Lines {
    fn object(&mut self, path: &str, about: &str) {
        path.clone_into(&mut self.object);
        self.add("", about);
    }

    fn fact(&mut self, steps: &[Step], fact: Fact<'_>) -> Result<()> {
        let mut property = String::new();
        for step in steps {
            let _ = match step {
                Step::Field(name) => write!(property, "{}{name}", if property.is_empty() { "" } else { "." }),
                Step::Index(index) => write!(property, "[{index}]"),
                Step::Key(key) => write!(property, "[{key}]"),
            };
        }
        let value = match fact {
            Fact::Leaf(leaf) => to_nested_text(leaf)?,
            Fact::Length(length) => format!("a list of {length}"),
            Fact::Variant(name) => name.to_owned(),
            Fact::Entry(_) => "an entry".to_owned(),
        };
        self.add(&property, &value);
        Ok(())
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dump").field("lines", &self.0.lines().count()).finish()
    }
}

impl FromStr for Dump {
    type Err = Error;

    fn from_str(text: &str) -> Result<Dump> {
        let mut lines = Lines::default();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            match fields(line.trim_end_matches([' ', '\t', '\r'])) {
                Some([object, property, value]) => {
                    object.clone_into(&mut lines.object);
                    lines.add(property, value);
                }
                None if line.trim().is_empty() => {}
                None => {
                    return Err(error!(Syntax, "line {number} of the dump is not three fields with tabs between them"));
                }
            }
        }
        Ok(Dump(lines.text))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [ours, theirs] = [&self.ours, &self.theirs].map(|value| value.as_deref().unwrap_or("missing"));
        match &*self.property {
            "" => write!(f, "{} is {ours} here and {theirs} there", self.object),
            property => write!(f, "{}: `{property}` is {ours} here and {theirs} there", self.object),
        }
    }
}
