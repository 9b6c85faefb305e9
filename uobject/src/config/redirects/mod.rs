//! Redirects, as in the `[CoreRedirects]` section: what things were called before they were renamed.

mod parse;

use ahash::AHashMap;

pub(super) use parse::is_older_redirect;

use crate::error::Warning;
use crate::reflect::names_match;

/// The longest chain of renames that is followed.
const MAX_STEPS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Subject {
    Class,
    Struct,
    Enum,
    Function,
    Property,
    Package,
    Variant,
    /// An object, by its path.
    Object,
    /// The objects of a class, by their name.
    Instance,
}

/// What a class is named for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// As the class of an object.
    Instance,
    /// As a value, a base or the owner of a default object, which `InstanceOnly` leaves alone.
    Reference,
}

/// Where in a name a rule's old name must stand.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Extent {
    Whole,
    Start,
    End,
    Anywhere,
}

#[derive(Debug)]
struct Rule {
    subject: Subject,
    old: String,
    new: String,
    extent: Extent,
    is_instance_only: bool,
}

impl Rule {
    fn exact(subject: Subject, old: String, new: String) -> Self {
        Self { subject, old, new, extent: Extent::Whole, is_instance_only: false }
    }

    fn applies_to(&self, usage: Use) -> bool {
        usage == Use::Instance || !self.is_instance_only
    }

    /// `name` with `new` in the place of `old`, which are this rule's or their last parts.
    fn replace_part(&self, name: &str, old: &str, new: &str) -> Option<String> {
        let folded = name.to_ascii_lowercase();
        let find = |part: &str| match self.extent {
            Extent::Start => folded.starts_with(part).then_some(0),
            Extent::End => folded.strip_suffix(part).map(str::len),
            Extent::Whole | Extent::Anywhere => folded.find(part),
        };
        let (folded_old, folded_new) = (old.to_ascii_lowercase(), new.to_ascii_lowercase());
        // `Orc` to `OrcChief` must not go on to `OrcChiefChief`.
        let is_done = folded_new.contains(&folded_old) && find(&folded_new).is_some();
        let at = find(&folded_old).filter(|_| !is_done)?;
        Some([&name[..at], new, &name[at + old.len()..]].concat())
    }
}

/// The redirects of a config, from all its families.
///
/// A type is given as its path or its bare name; a part that either side leaves out matches anything. Each look-up
/// yields the names that something had after the given one, oldest first, and nothing if it was never renamed. Take the
/// first that exists: a name in the middle of a chain may be in use again.
#[derive(Debug, Default)]
pub(crate) struct Redirects {
    by_old_name: AHashMap<(Subject, String), Vec<Rule>>,
    /// Those that match a part of a name.
    partial: Vec<Rule>,
    renames_instances: bool,
    warnings: Vec<Warning>,
}

impl Redirects {
    fn insert(&mut self, rule: Rule) {
        self.renames_instances |= rule.subject == Subject::Instance;
        match rule.extent {
            Extent::Whole => self.by_old_name.entry((rule.subject, bucket(&rule.old))).or_default().push(rule),
            _ => self.partial.push(rule),
        }
    }

    pub(super) fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_old_name.is_empty() && self.partial.is_empty()
    }

    /// The later paths of a class, also through a rename of its `/Script/…` package.
    pub(crate) fn class(&self, path: &str, usage: Use) -> Vec<String> {
        self.renamed_type(Subject::Class, path, usage)
    }

    /// The later paths of an object, through `ObjectRedirects` of itself or of an outer, and renames of its package.
    pub(crate) fn object(&self, path: &str) -> Vec<String> {
        chain(path, |path| {
            let mut ends = path.match_indices(['.', ':']).map(|(at, _)| at).chain([path.len()]);
            let package_end = ends.next()?;
            // The innermost object that has a rule decides.
            let by_rule = ends.rev().find_map(|end| Some(self.object_step(&path[..end])? + &path[end..]));
            let moved = by_rule
                .or_else(|| self.partial_step(Subject::Object, path, Use::Reference))
                .or_else(|| Some(self.package_step(&path[..package_end])? + &path[package_end..]))?;
            Some(with_right_separators(&moved))
        })
    }

    fn object_step(&self, path: &str) -> Option<String> {
        let is_about =
            |rule: &&Rule| with_right_separators(&rule.old).eq_ignore_ascii_case(&with_right_separators(path));
        let rule = self.candidates(Subject::Object, path).find(is_about)?;
        Some(match split_last(path).0 {
            Some(outer) if !rule.new.starts_with('/') => format!("{outer}.{}", rule.new),
            _ => rule.new.clone(),
        })
    }

    /// The later names of an object of the class that is now called `owner`, by a class redirect's `ValueChanges`.
    pub(crate) fn instance(&self, owner: &str, name: &str) -> Vec<String> {
        self.renamed_member(Subject::Instance, &[Subject::Class], owner, name)
    }

    /// What an object that was called `name` may be called now, whatever its class.
    pub(crate) fn instance_names(&self, name: &str) -> impl Iterator<Item = String> {
        let owners = self.candidates(Subject::Instance, name).filter_map(|rule| split_last(&rule.old).0);
        owners.filter_map(move |owner| {
            let present = self.class(owner, Use::Instance).pop();
            self.instance(present.as_deref().unwrap_or(owner), name).pop()
        })
    }

    /// Whether [`instance`](Self::instance) can give anything.
    pub(crate) fn renames_instances(&self) -> bool {
        self.renames_instances
    }

    /// The later paths of a package, such as `/Game/Level`.
    pub(crate) fn package(&self, path: &str) -> Vec<String> {
        chain(path, |path| self.package_step(path))
    }

    /// The later names of a property of the class or struct that is now called `owner`. Base classes are not searched.
    pub(crate) fn property(&self, owner: &str, name: &str) -> Vec<String> {
        self.renamed_member(Subject::Property, &[Subject::Class, Subject::Struct], owner, name)
    }

    /// The later names of a function of the class that is now called `owner`. Base classes are not searched.
    pub(crate) fn function(&self, owner: &str, name: &str) -> Vec<String> {
        self.renamed_member(Subject::Function, &[Subject::Class], owner, name)
    }

    /// The later names of a variant of the enum that is now called `owner`.
    pub(crate) fn variant(&self, owner: &str, name: &str) -> Vec<String> {
        self.renamed_member(Subject::Variant, &[Subject::Enum], owner, name)
    }

    /// The rules that may be about `name`. Later lines come first, because they win.
    fn candidates(&self, subject: Subject, name: &str) -> impl Iterator<Item = &Rule> + use<'_> {
        self.by_old_name.get(&(subject, bucket(name))).into_iter().flatten().rev()
    }

    fn partial_rules(&self, subject: Subject) -> impl Iterator<Item = &Rule> {
        self.partial.iter().rev().filter(move |rule| rule.subject == subject)
    }

    fn partial_step(&self, subject: Subject, path: &str, usage: Use) -> Option<String> {
        self.partial_rules(subject).filter(|rule| rule.applies_to(usage)).find_map(|rule| {
            // `Old...` is about the start of a name, and `/Script/Old...` about that of a path.
            let is_about_name = rule.extent == Extent::Start && !rule.old.starts_with('/');
            let (outer, name) = path.split_at(if is_about_name { path.len() - split_last(path).1.len() } else { 0 });
            let renamed = rule.replace_part(name, &rule.old, &rule.new)?;
            Some(if renamed.starts_with('/') { renamed } else { outer.to_owned() + &renamed })
        })
    }

    fn package_step(&self, path: &str) -> Option<String> {
        let exact = self.candidates(Subject::Package, path).find(|rule| rule.old.eq_ignore_ascii_case(path));
        exact.map(|rule| rule.new.clone()).or_else(|| self.partial_step(Subject::Package, path, Use::Reference))
    }

    fn renamed_type(&self, subject: Subject, path: &str, usage: Use) -> Vec<String> {
        chain(path, |path| {
            let (package, name) = split_last(path);
            let renamed = self
                .candidates(subject, path)
                .find(|rule| rule.applies_to(usage) && same_type(&rule.old, path))
                .map(|rule| match package {
                    Some(package) if !rule.new.contains('.') => format!("{package}.{}", rule.new),
                    _ => rule.new.clone(),
                });
            renamed
                .filter(|renamed| renamed != path)
                .or_else(|| self.partial_step(subject, path, usage))
                .or_else(|| Some(format!("{}.{name}", self.package_step(package?)?)))
        })
    }

    fn renamed_member(&self, subject: Subject, owner_subjects: &[Subject], owner: &str, name: &str) -> Vec<String> {
        // A rule may call the owner by any of the names that it has had. Moving it to another crate needs no rule.
        let is_owner = |then: &str| {
            let is_now = |then: &str| same_type(split_last(then).1, split_last(owner).1);
            is_now(then)
                || owner_subjects
                    .iter()
                    .any(|&kind| self.renamed_type(kind, then, Use::Instance).iter().any(|later| is_now(later)))
        };
        chain(name, |name| {
            let rule = self.candidates(subject, name).find(|rule| {
                let (rule_owner, old) = split_last(&rule.old);
                same_member(old, name) && rule_owner.is_none_or(is_owner)
            });
            rule.map(|rule| split_last(&rule.new).1.to_owned()).or_else(|| {
                let mut rules = self.partial_rules(subject).filter(|rule| split_last(&rule.old).0.is_none_or(is_owner));
                rules.find_map(|rule| rule.replace_part(name, split_last(&rule.old).1, split_last(&rule.new).1))
            })
        })
    }
}

fn chain(start: &str, step: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    while names.len() < MAX_STEPS
        && let Some(next) = step(names.last().map_or(start, String::as_str))
        && next != start
        && !names.contains(&next)
    {
        names.push(next);
    }
    names
}

/// In a path, `:` follows the object that is directly in the package, and `.` all else.
fn with_right_separators(path: &str) -> String {
    let parts = path.split(['.', ':']).enumerate();
    parts.flat_map(|(position, name)| [["", ".", ":"].get(position).copied().unwrap_or("."), name]).collect()
}

fn split_last(path: &str) -> (Option<&str>, &str) {
    path.rsplit_once(['.', ':']).map_or((None, path), |(owner, name)| (Some(owner), name))
}

/// The same for all the spellings that [`same_type`] and [`same_member`] take for equal.
fn bucket(path: &str) -> String {
    split_last(path).1.replace('_', "").to_ascii_lowercase().trim_start_matches(['a', 'u', 'f', 'b']).to_owned()
}

fn same_type(a: &str, b: &str) -> bool {
    let ((a_package, a), (b_package, b)) = (split_last(a), split_last(b));
    let module = |package: &str| package.rsplit('/').next().unwrap_or(package).to_ascii_lowercase();
    a_package.zip(b_package).is_none_or(|(a, b)| module(a) == module(b)) && same_but_for_prefix(a, b, &['A', 'U', 'F'])
}

fn same_member(a: &str, b: &str) -> bool {
    same_but_for_prefix(a, b, &['b'])
}

fn same_but_for_prefix(a: &str, b: &str, prefixes: &[char]) -> bool {
    let prefixed = |long: &str, short| {
        long.strip_prefix(prefixes).is_some_and(|rest| rest.starts_with(char::is_uppercase) && names_match(rest, short))
    };
    names_match(a, b) || prefixed(a, b) || prefixed(b, a)
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn an_object_takes_its_inner_objects_along() {
        let mut config = Config::new();
        let text = r#"[CoreRedirects]
            +ObjectRedirects=(OldName="/Game/Town.Inn",NewName="/Game/City.Block:Hotel")
            +ObjectRedirects=(OldName="/Game/Town.Inn.Sign",NewName="Board")
            +ObjectRedirects=(OldName="/Game/Town.Rock...",NewName="/Game/Town.Stone",MatchWildcard=true)
            +PackageRedirects=(OldName="/Game/City",NewName="/Game/Capital")"#;
        config.add_text("Engine.ini", text).unwrap();
        assert!(config.warnings().is_empty());
        let now = |path| config.redirects().object(path).pop();
        assert_eq!(now("/game/town.inn").unwrap(), "/Game/Capital.Block:Hotel");
        assert_eq!(now("/Game/Town.Inn:Door.Knob").unwrap(), "/Game/Capital.Block:Hotel.Door.Knob");
        assert_eq!(now("/Game/Town.Inn:Sign").unwrap(), "/Game/Capital.Block:Hotel.Board");
        assert_eq!(now("/Game/Town.Rock_3").unwrap(), "/Game/Town.Stone_3");
        assert_eq!([now("/Game/Town.Inner"), now("/Game/Town")], [None, None]);
    }
}
