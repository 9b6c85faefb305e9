//! What a merge has to tell.

use std::borrow::Cow;
use std::fmt;

use super::identity::Id;
use super::tree::Tree;
use super::value::{Members, Target, Value};
use super::values::{Dispute, Sides, Step};
use super::{OURS, THEIRS};
use crate::error::{Printable, Warning, error};
use crate::package::document::index::checked;
use crate::package::document::schema::StoredClass;
use crate::package::json::one_line;
use crate::realm::plain_path;

/// How many characters of a value a message shows.
const MAX_SHOWN: usize = 200;

/// The outcome of [`merge_files`](super::merge_files).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "it may have conflicts"]
pub struct Merged {
    /// What a person must look at, by object.
    pub conflicts: Vec<Conflict>,
    /// The objects that made way for another of their name: the path that both had, and the new one.
    pub renamed: Vec<(String, String)>,
    /// What was doubtful about the three files, and each renamed object that other packages cannot tell from its namesake.
    pub warnings: Vec<Warning>,
}

/// Two changes that do not go together. `Display` prints it as a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conflict {
    /// Its kind, which also says how the result has settled it.
    pub kind: ConflictKind,
    /// The path of the object in the result, or of the package.
    pub object: String,
    /// The path of a property, or one of `@name`, `@outer`, `@order`, `@class` and `@archetype`.
    pub what: String,
    /// What each side did.
    pub message: String,
}

/// The ways in which two changes conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConflictKind {
    /// Both changed the same thing, in different ways. The result has ours.
    BothChanged,
    /// One deleted the object, and the other changed it. The result keeps it.
    DeletedAndChanged,
    /// One deleted an object that the other has come to refer to, or has put something in. The result keeps it.
    DeletedAndUsed,
    /// Each gave the same name to another object. The result has both, and theirs has a number after its name.
    SameName,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", Printable(&self.object), Printable(&self.what), Printable(&self.message))
    }
}

/// A conflict on one object, before objects have their final names. Pairs are ours and theirs.
pub(super) enum Finding<'a> {
    Dispute(Dispute<'a>),
    Names([Cow<'a, str>; 2]),
    Outers([Option<Id>; 2]),
    Classes([&'a StoredClass; 2]),
    Places,
    Cycle(&'static str),
    DeletedAndChanged { by: usize, what: &'a str },
    DeletedAndUsed { what: &'a str, target: Id },
    SameName(String),
}

pub(super) fn who(side: usize) -> &'static str {
    if side == OURS { "ours" } else { "theirs" }
}

impl Tree<'_, '_> {
    pub fn report(&self) -> Merged {
        let mut merged = Merged::default();
        for (id, findings) in self.findings.iter().enumerate() {
            let id = Some(id).filter(|&id| id < self.objects.len());
            merged.conflicts.extend(findings.iter().map(|finding| self.conflict(id, finding)));
        }
        for (id, old) in &self.renamed {
            let path = self.path(Some(*id));
            let former = format!("{}{old}", &path[..path.len() - self.objects[*id].name.len()]);
            if self.confusable.contains(id) {
                let advice = format!(
                    "check the references to it that their branch has in other packages, which may mean {path}"
                );
                merged
                    .warnings
                    .push(error!(Ambiguous, "both sides gave {former} the same generation; {advice}").into());
            }
            merged.renamed.push((former, path));
        }
        merged
    }

    fn conflict(&self, id: Option<Id>, finding: &Finding<'_>) -> Conflict {
        const MOVED: &str = "each side moved it to another place; kept ours";
        let both = |[ours, theirs]: [String; 2]| format!("ours is {ours}, theirs is {theirs}; kept ours");
        let (what, message) = match finding {
            Finding::Dispute(Dispute { path, sides }) => {
                let shown = |values: &[Option<Value<'_>>; 2], absent: &str| {
                    both(values.each_ref().map(|value| value.as_ref().map_or(absent.into(), |it| self.shown(it))))
                };
                let message = match sides {
                    Sides::Values(values) => shown(values, "the default"),
                    Sides::Elements(values) => shown(values, "removed"),
                    Sides::Places => MOVED.into(),
                };
                (self.property_path(path), message)
            }
            Finding::Names(names) => ("@name".into(), both(names.each_ref().map(Cow::to_string))),
            Finding::Outers(outers) => ("@outer".into(), both(outers.map(|outer| self.path(outer)))),
            Finding::Classes(classes) => {
                let shown = |class: &StoredClass| {
                    let bases = class.bases.iter().map(|(path, version)| format!(" on {path} version {version}"));
                    format!("{} version {}{}", class.path(), class.version.unwrap_or(0), String::from_iter(bases))
                };
                ("@class".into(), both(classes.map(shown)) + " with all its values")
            }
            Finding::Places => ("@order".into(), MOVED.into()),
            Finding::Cycle(what) => (what.to_string(), "their change and one of ours form a cycle; kept ours".into()),
            Finding::DeletedAndChanged { by, what } => (
                what.to_string(),
                format!("{} deleted the object, {} changed it; kept it", who(*by), who(super::other(*by))),
            ),
            Finding::DeletedAndUsed { what, target } => {
                let by = if self.identities.is_deleted_by(*target, OURS) { OURS } else { THEIRS };
                (
                    what.to_string(),
                    format!("this needs {}, which {} deleted; kept it", self.path(Some(*target)), who(by)),
                )
            }
            Finding::SameName(name) => {
                ("@name".into(), format!("each side has another object named {name}; kept both"))
            }
        };
        let kind = match finding {
            Finding::DeletedAndChanged { .. } => ConflictKind::DeletedAndChanged,
            Finding::DeletedAndUsed { .. } => ConflictKind::DeletedAndUsed,
            Finding::SameName(_) => ConflictKind::SameName,
            _ => ConflictKind::BothChanged,
        };
        Conflict { kind, object: self.path(id), what, message }
    }

    fn property_path(&self, steps: &[Step<'_>]) -> String {
        let spelled = |(depth, step): (usize, &Step<'_>)| match step {
            Step::Member(name) if depth == 0 => name.to_string(),
            Step::Member(name) => format!(".{name}"),
            Step::Index(index) => format!("[{index}]"),
            Step::Key(key) => format!("[{}]", self.shown(key)),
        };
        steps.iter().enumerate().map(spelled).collect()
    }

    /// Much like property text, and cut short.
    fn shown(&self, value: &Value<'_>) -> String {
        fn group(items: impl Iterator<Item = String>) -> String {
            format!("({})", Vec::from_iter(items.take(MAX_SHOWN)).join(","))
        }
        let members =
            |members: &Members<'_>| group(members.iter().map(|(name, it)| format!("{name}={}", self.shown(it))));
        let text = match value {
            Value::Leaf(ty, bytes) => checked(one_line(self.identities.versions[OURS].document, *ty, bytes)),
            Value::Reference(target) | Value::Soft(target) => match *target {
                Target::Nothing => "None".into(),
                Target::Object(id) => self.path(Some(id)),
                Target::Path(address) => plain_path(address).into(),
            },
            Value::Flags(flags) => {
                group(flags.iter().map(|flag| flag.map_or_else(|bit| format!("bit {bit}"), str::to_owned)))
            }
            Value::Option(content) => content.as_ref().map_or("None".into(), |content| self.shown(content)),
            Value::List(items) | Value::Tuple(items) => group(items.iter().map(|item| self.shown(item))),
            Value::Map(entries) => {
                group(entries.iter().map(|(key, it)| format!("({}, {})", self.shown(key), self.shown(it))))
            }
            Value::Record(values) => members(values),
            Value::Variant(name, values) if values.is_empty() => name.to_string(),
            Value::Variant(name, values) => format!("{name}{}", members(values)),
        };
        text.char_indices().nth(MAX_SHOWN).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
    }
}
