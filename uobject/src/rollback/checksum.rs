//! One number for the content of a realm or a package.

use std::hash::Hasher;

use twox_hash::XxHash64;

use super::content::{Fact, Sink, Step, walk};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::property::to_nested_text;
use crate::realm::Package;
use crate::reflect::Scalar;

/// A number that is the same in every process, and on every platform, whose current realm has the same content.
///
/// That is each live object's path, class, template, `ARCHETYPE` and `TRANSIENT` flags and properties, transient ones
/// too. A handle counts as the path that it leads to. Class default objects are left out. It reads the whole realm, and
/// is no defence against a peer that cheats. A [`Dump`](super::Dump) shows where two differ.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let play = |health| {
///     Realm::new().enter(|| {
///         new_object::<Actor>(None, "Wolf", None)?.borrow_mut().health = health;
///         uobject::checksum()
///     })
/// };
/// assert_eq!(play(40.0)?, play(40.0)?);
/// assert_ne!(play(40.0)?, play(41.0)?);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If an object is mutably borrowed, or a foreign value cannot be written as text.
pub fn checksum() -> Result<u64> {
    checksum_of(None)
}

/// # A package's checksum
impl Obj<Package> {
    /// Like [`checksum`](crate::checksum), for this package and the objects in it.
    ///
    /// # Errors
    /// As for that, and if the package is dead.
    pub fn checksum(&self) -> Result<u64> {
        checksum_of(Some(self.erase()))
    }
}

fn checksum_of(package: Option<Obj<Object>>) -> Result<u64> {
    let mut sum = Sum(XxHash64::with_seed(0));
    walk(package, &mut sum).map(|()| sum.0.finish())
}

struct Sum(XxHash64);

impl Sum {
    /// Each item says what it is and how long, so that no two sequences run together.
    fn add(&mut self, tag: u8, bytes: &[u8]) {
        self.0.write(&((bytes.len() as u64) << 8 | u64::from(tag)).to_le_bytes());
        self.0.write(bytes);
    }
}

impl Sink for Sum {
    fn object(&mut self, path: &str, about: &str) {
        self.add(b'o', path.as_bytes());
        self.add(b'c', about.as_bytes());
    }

    fn fact(&mut self, steps: &[Step], fact: Fact<'_>) -> Result<()> {
        // An empty map gives no fact, so the next one must say where it is.
        match steps.last() {
            Some(Step::Field(name)) => self.add(b'.', name.as_bytes()),
            Some(Step::Index(index)) => self.add(b'[', &(*index as u64).to_le_bytes()),
            _ => {}
        }
        match fact {
            Fact::Length(length) => self.add(b'n', &(length as u64).to_le_bytes()),
            Fact::Variant(name) => self.add(b'v', name.as_bytes()),
            Fact::Entry(key) => self.add(b'k', key.as_bytes()),
            Fact::Leaf(leaf) => match leaf.scalar()? {
                Scalar::Int(number) => self.add(b'i', &number.to_le_bytes()),
                Scalar::UInt(number) | Scalar::Flags(number) => self.add(b'u', &number.to_le_bytes()),
                // Processors differ in the bits of a NaN, so that goes by its text.
                Scalar::F32(number) if !number.is_nan() => self.add(b'f', &number.to_le_bytes()),
                Scalar::F64(number) if !number.is_nan() => self.add(b'f', &number.to_le_bytes()),
                Scalar::Text(text) => self.add(b't', text.as_bytes()),
                _ => self.add(b't', to_nested_text(leaf)?.as_bytes()),
            },
        }
        Ok(())
    }
}
