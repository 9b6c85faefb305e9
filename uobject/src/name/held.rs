//! Names that the library holds without handing them out, so that their text can be freed.

use std::cell::Cell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use super::table::hash_of;
use super::{Name, Stem, rules};
use crate::error::Result;

/// Keeps the text of a name. A copy of the `Name` inside is good only while some holder is left, or once it
/// [lasts](Name::lasting).
#[derive(Debug, Default)]
pub(crate) struct HeldName(Name);

impl HeldName {
    /// For a name that lasts or has another holder.
    #[inline]
    pub fn of(name: Name) -> HeldName {
        name.stem.hold();
        HeldName(name)
    }

    /// For text that has passed the rules for a name, and does not mean none.
    pub fn new(text: &str) -> Result<HeldName> {
        let (stem, suffix) = rules::split_number(text);
        Ok(HeldName(Name { stem: Stem::intern_held(stem, hash_of(stem))?, suffix }))
    }

    /// The stem with the number 0, whatever it ends in.
    #[cfg(feature = "package")]
    pub fn numbered(stem: &str) -> Result<HeldName> {
        Ok(HeldName(Name::numbered(Stem::intern_held(stem, hash_of(stem))?, 0)))
    }

    /// Text that cannot name an object is not interned.
    pub fn for_object(text: &str) -> Result<HeldName> {
        let (stem, suffix) = rules::split_number(text);
        let hash = hash_of(stem);
        let stem = match Stem::cached(stem, hash) {
            Some(stem) if stem.suits_objects() && stem.key() != Stem::NONE && text.len() <= rules::MAX_CHARS => stem,
            _ => rules::check_object_name(text).and_then(|()| Stem::intern_held(stem, hash))?,
        };
        Ok(HeldName(Name { stem, suffix }))
    }

    /// Makes `place` the holder in its stead, and lets go of the name that `place` has held.
    #[inline]
    pub fn put_into(self, place: &Cell<Name>) {
        drop(HeldName(place.replace(ManuallyDrop::new(self).0)));
    }

    /// The name equal to `text`, in some spelling, if there is one. Interns nothing.
    pub fn find(text: &str) -> Option<HeldName> {
        let (stem, suffix) = rules::split_number(text);
        Some(HeldName(Name { stem: Stem::find_held(stem)?, suffix }))
    }
}

impl Deref for HeldName {
    type Target = Name;

    #[inline]
    fn deref(&self) -> &Name {
        &self.0
    }
}

impl fmt::Display for HeldName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Clone for HeldName {
    fn clone(&self) -> Self {
        HeldName::of(self.0)
    }
}

impl Drop for HeldName {
    #[inline]
    fn drop(&mut self) {
        self.0.stem.release();
    }
}
