//! Where a server's bytes have gone.

use std::fmt;

/// What a server has sent to all its clients, without packet headers and without what it had to send again.
///
/// `Display` prints it as a table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// The largest first.
    pub usage: Vec<Usage>,
}

/// The bytes for one property or function.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Usage {
    /// The path of the objects' class.
    pub class: &'static str,
    /// The property or function, or `None` for the ids, names and places of the objects.
    pub member: Option<&'static str>,
    /// How many bytes.
    pub bytes: u64,
}

impl Statistics {
    /// The bytes for all objects of exactly this class.
    pub fn of_class(&self, class: &'static uobject::Class) -> u64 {
        self.usage.iter().filter(|usage| usage.class == class.path()).map(|usage| usage.bytes).sum()
    }

    /// The bytes for one property or function of that class.
    pub fn of_member(&self, class: &'static uobject::Class, name: &str) -> u64 {
        let matching = self.usage.iter().filter(|usage| usage.class == class.path() && usage.member == Some(name));
        matching.map(|usage| usage.bytes).sum()
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.usage.iter().try_for_each(|Usage { class, member, bytes }| match member {
            Some(member) => writeln!(f, "{bytes:>10}  {class}.{member}"),
            None => writeln!(f, "{bytes:>10}  {class} (ids, names and places)"),
        })
    }
}
