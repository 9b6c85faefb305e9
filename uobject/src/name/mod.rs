//! Interned names with a number suffix.
#![forbid(unsafe_code)]

mod held;
mod rules;
mod table;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use crate::error::{Error, Result};
pub(crate) use held::HeldName;
pub(crate) use rules::{MAX_NUMBER, check_object_name, check_package_path, split_number};
pub(crate) use table::{Stem, hash_of};

/// An interned string plus a number split off its end, so `Actor_1` and `Actor_2` share one string.
///
/// Names compare and hash without ASCII case, and each prints as it was typed. The text of a name that your program has had
/// as a `Name` lasts as long as the process. Text that was only given to objects is freed after them.
///
/// ```
/// # use uobject::Name;
/// let name = Name::new("Door_7")?;
/// assert_eq!(name, Name::new("DOOR_7")?);
/// assert_eq!((name.stem(), name.number()), ("Door", Some(7)));
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "FName")]
#[derive(Clone, Copy, Default)]
pub struct Name {
    stem: Stem,
    /// The number plus one; 0 for none.
    suffix: u32,
}

impl Name {
    /// The empty name, printed `None`. As an object's name it asks for a generated one.
    #[doc(alias = "NAME_None")]
    pub const NONE: Name = Name { stem: Stem::NONE, suffix: 0 };

    /// Interns `text`. The empty string and `None`, in any case, give [`Name::NONE`].
    ///
    /// # Errors
    /// If `text` is longer than 1023 characters.
    pub fn new(text: &str) -> Result<Name> {
        if rules::means_none(text) {
            return Ok(Name::NONE);
        }
        rules::check_length(text)?;
        let (stem, suffix) = rules::split_number(text);
        Ok(Name { stem: Stem::intern(stem)?, suffix })
    }

    /// Interns the name of an object. Text that is refused is not interned.
    pub(crate) fn for_object(text: &str) -> Result<Name> {
        HeldName::for_object(text).map(|name| name.lasting())
    }

    /// The same name, whose text is never freed from here on. Every name that is handed out or stored must be so.
    #[inline]
    pub(crate) fn lasting(self) -> Name {
        self.stem.make_last();
        self
    }

    /// Whether its text may go with its last [holder](HeldName).
    #[inline]
    pub(crate) fn may_fleet(self) -> bool {
        self.stem.may_fleet()
    }

    #[inline]
    pub(crate) fn numbered(stem: Stem, number: u32) -> Name {
        Name { stem, suffix: number + 1 }
    }

    #[inline]
    pub(crate) fn check_for_object(self) -> Result<()> {
        #[cold]
        fn explain(name: Name) -> Result<()> {
            rules::check_object_name(&name.to_string())
        }
        if self.stem.suits_objects() { Ok(()) } else { explain(self) }
    }

    /// The same for all spellings of the stem.
    #[inline]
    pub(crate) fn stem_key(self) -> Stem {
        self.stem.key()
    }

    #[inline]
    #[cfg(feature = "package")]
    pub(crate) fn spelled_stem(self) -> Stem {
        self.stem
    }

    /// Whether `other` has a number, and this is spelled like it with the next one.
    #[inline]
    #[cfg(feature = "package")]
    pub(crate) fn comes_after(self, other: Name) -> bool {
        self.stem == other.stem && other.suffix != 0 && self.suffix == other.suffix + 1
    }

    pub(crate) fn with_number(self, number: u32) -> Name {
        Name::numbered(self.stem, number)
    }

    /// Whether it has the form of the names that are generated for a class.
    pub(crate) fn looks_generated_for(self, class: &str) -> bool {
        self.number().is_some() && *self.stem.text() == *class
    }

    /// Whether both names also print the same.
    #[inline]
    pub(crate) fn is_spelled_like(self, other: Name) -> bool {
        self.stem == other.stem && self.suffix == other.suffix
    }

    /// Whether this is [`Name::NONE`].
    #[inline]
    pub fn is_none(self) -> bool {
        self.is_spelled_like(Name::NONE)
    }

    /// The text before the number.
    pub fn stem(self) -> &'static str {
        self.stem.lasting_text()
    }

    /// The same, without making the text last.
    #[cfg(feature = "package")]
    pub(crate) fn stem_text(self) -> impl std::ops::Deref<Target = str> {
        self.stem.text()
    }

    /// The number at the end, if one was split off.
    #[inline]
    pub fn number(self) -> Option<u32> {
        self.suffix.checked_sub(1)
    }

    /// Adds what `Display` writes, without the cost of a formatter.
    pub(crate) fn append_to(self, text: &mut String) {
        text.push_str(&self.stem.text());
        if let Some(number) = self.number() {
            text.push('_');
            text.push_str(itoa::Buffer::new().format(number));
        }
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.suffix == other.suffix && self.stem_key() == other.stem_key()
    }
}

impl Eq for Name {}

impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.stem_key().hash(state);
        state.write_u32(self.suffix);
    }
}

/// By stem without ASCII case, then by number; never by the order of interning.
impl Ord for Name {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        fn by_text(stems: [Stem; 2]) -> Ordering {
            let texts = stems.map(Stem::text);
            let [own, other] = texts.each_ref().map(|text| text.bytes().map(|byte| byte.to_ascii_lowercase()));
            own.cmp(other)
        }
        let stems = if self.stem == other.stem { Ordering::Equal } else { by_text([self.stem, other.stem]) };
        stems.then(self.suffix.cmp(&other.suffix))
    }
}

impl PartialOrd for Name {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, text: &str) -> bool {
        let (stem, suffix) = rules::split_number(if text.is_empty() { "None" } else { text });
        self.suffix == suffix && self.stem.text().eq_ignore_ascii_case(stem)
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, text: &&str) -> bool {
        self == *text
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Name> {
        Name::new(text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = &*self.stem.text();
        match self.number() {
            None => f.pad(stem),
            Some(number) if f.width().is_none() && f.precision().is_none() => write!(f, "{stem}_{number}"),
            Some(number) => f.pad(&format!("{stem}_{number}")),
        }
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

impl serde::Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Name {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
        Name::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
