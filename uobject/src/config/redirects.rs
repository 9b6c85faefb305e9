//! The `[CoreRedirects]` section: what things were called before they were renamed.

use ahash::AHashMap;

use super::Config;
use super::ini::syntax::{before_semicolon, members, trim, unquote, unquoted_bytes};
use super::report::Report;
use crate::error::{Result, Warning, did_you_mean, error};
use crate::reflect::names_match;

const SECTION: &str = "CoreRedirects";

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
}

const KEYS: [(&str, Subject); 6] = [
    ("ClassRedirects", Subject::Class),
    ("StructRedirects", Subject::Struct),
    ("EnumRedirects", Subject::Enum),
    ("FunctionRedirects", Subject::Function),
    ("PropertyRedirects", Subject::Property),
    ("PackageRedirects", Subject::Package),
];

/// Unreal has these too. They name nothing that this library has.
const IGNORED_KEYS: [&str; 3] = ["ObjectRedirects", "AssetRedirects", "KnownMissing"];

#[derive(Debug)]
struct Rule {
    subject: Subject,
    old: String,
    new: String,
}

/// The redirects of a config, from all its families.
///
/// A type is given as its path or its bare name; a part that either side leaves out matches anything. Each look-up
/// yields the names that something had after the given one, oldest first, and nothing if it was never renamed. Take the
/// first that exists: a name in the middle of a chain may be in use again.
#[derive(Debug, Default)]
pub(crate) struct Redirects {
    by_old_name: AHashMap<(Subject, String), Vec<Rule>>,
    substrings: Vec<Rule>,
    warnings: Vec<Warning>,
}

impl Redirects {
    pub(super) fn of(config: &Config) -> Self {
        let mut redirects = Self::default();
        let mut report = Report::default();
        // Families are merged one by one, so that a `!` in one does not clear the rules of another.
        let families = config.families();
        let families = families.iter().copied().map(Some).chain(families.is_empty().then_some(None));
        let mut seen = ahash::AHashSet::new();
        for family in families {
            for (key, subject) in KEYS {
                for line in config.merged(family, SECTION, key).values.iter().filter(|line| seen.insert(line.order())) {
                    if let Err(problem) = redirects.add(subject, before_semicolon(line.entry.value())) {
                        report.add_with(|| line.entry.blame(problem.context(key)));
                    }
                }
            }
        }

        let known = || KEYS.iter().map(|(key, _)| *key).chain(IGNORED_KEYS);
        for entry in
            config.layers().filter_map(|layer| layer.file.section(SECTION)).flat_map(|section| section.entries())
        {
            let key = entry.key();
            if !known().any(|known| known.eq_ignore_ascii_case(key)) {
                let problem = || error!(NotFound, "`{key:.60}` is no kind of redirect{}", did_you_mean(key, known()));
                report.add_with(|| entry.blame(problem()));
            }
        }
        Self { warnings: report.finish(), ..redirects }
    }

    fn add(&mut self, subject: Subject, text: &str) -> Result<()> {
        let members = members(text);
        let position = |wanted| members.iter().position(|(name, _)| name.is_some_and(|name| names_match(name, wanted)));
        let value = |name| position(name).map(|at| unquote(members[at].1)).filter(|value| !value.is_empty());
        let old = value("OldName").ok_or_else(|| error!(Syntax, r#"expected `(OldName="…",NewName="…")`"#))?;
        let new = value("NewName");

        // Shipped files leave out the parentheses around the pairs, so the members without a name belong to them too.
        let changes = position("ValueChanges").into_iter().flat_map(|at| {
            members[at..=at].iter().chain(members[at + 1..].iter().take_while(|(name, _)| name.is_none()))
        });
        let changes: Vec<_> = changes.flat_map(|(_, text)| words(text)).collect();
        let (pairs, unpaired) = changes.as_chunks::<2>();
        if let [alone] = unpaired {
            return Err(error!(Syntax, "`{alone:.60}` in `ValueChanges` has no new name"));
        }
        if new.is_none()
            && pairs.is_empty()
            && ["Removed", "OverrideClassName", "InstanceOnly"].iter().all(|name| position(name).is_none())
        {
            return Err(error!(Syntax, "the redirect of `{old:.60}` has no `NewName`"));
        }

        let member_subject = if subject == Subject::Enum { Subject::Variant } else { Subject::Property };
        for [old_member, new_member] in pairs {
            let bare = |name: &'_ str| name.rsplit("::").next().unwrap_or(name).to_owned();
            self.insert(Rule {
                subject: member_subject,
                old: format!("{old}.{}", bare(old_member)),
                new: bare(new_member),
            });
        }
        if let Some(new) = new {
            let rule = Rule { subject, old: old.into_owned(), new: new.into_owned() };
            let is_true = |flag: &str| ["true", "yes", "1"].iter().any(|word| flag.eq_ignore_ascii_case(word));
            match value("MatchSubstring").is_some_and(|flag| is_true(&flag)) {
                true => self.substrings.push(rule),
                false => self.insert(rule),
            }
        }
        Ok(())
    }

    fn insert(&mut self, rule: Rule) {
        self.by_old_name.entry((rule.subject, bucket(&rule.old))).or_default().push(rule);
    }

    pub(super) fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_old_name.is_empty() && self.substrings.is_empty()
    }

    /// The later paths of a class, also through a rename of its `/Script/…` package.
    pub(crate) fn class(&self, path: &str) -> Vec<String> {
        self.renamed_type(Subject::Class, path)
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

    fn substring_step(&self, subject: Subject, name: &str) -> Option<String> {
        self.substrings.iter().rev().filter(|rule| rule.subject == subject).find_map(|rule| {
            let (folded, old, new) =
                (name.to_ascii_lowercase(), rule.old.to_ascii_lowercase(), rule.new.to_ascii_lowercase());
            // `Orc` to `OrcChief` must not go on to `OrcChiefChief`.
            let is_done = new.contains(&old) && folded.contains(&new);
            let at = folded.find(&old).filter(|_| !is_done)?;
            Some(format!("{}{}{}", &name[..at], rule.new, &name[at + old.len()..]))
        })
    }

    fn package_step(&self, path: &str) -> Option<String> {
        let exact = self.candidates(Subject::Package, path).find(|rule| rule.old.eq_ignore_ascii_case(path));
        exact.map(|rule| rule.new.clone()).or_else(|| self.substring_step(Subject::Package, path))
    }

    fn renamed_type(&self, subject: Subject, path: &str) -> Vec<String> {
        chain(path, |path| {
            let (package, name) = split_last(path);
            let renamed =
                self.candidates(subject, path).find(|rule| same_type(&rule.old, path)).map(|rule| match package {
                    Some(package) if !rule.new.contains('.') => format!("{package}.{}", rule.new),
                    _ => rule.new.clone(),
                });
            renamed
                .filter(|renamed| renamed != path)
                .or_else(|| self.substring_step(subject, path))
                .or_else(|| Some(format!("{}.{name}", self.package_step(package?)?)))
        })
    }

    fn renamed_member(&self, subject: Subject, owner_subjects: &[Subject], owner: &str, name: &str) -> Vec<String> {
        // A rule may call the owner by any of the names that it has had. Moving it to another crate needs no rule.
        let is_owner = |then: &str| {
            let is_now = |then: &str| same_type(split_last(then).1, split_last(owner).1);
            is_now(then)
                || owner_subjects.iter().any(|&kind| self.renamed_type(kind, then).iter().any(|later| is_now(later)))
        };
        chain(name, |name| {
            let rule = self.candidates(subject, name).find(|rule| {
                let (rule_owner, old) = split_last(&rule.old);
                same_member(old, name) && rule_owner.is_none_or(is_owner)
            });
            rule.map(|rule| split_last(&rule.new).1.to_owned()).or_else(|| self.substring_step(subject, name))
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

/// The names in `(("A","B"),(C,D))`.
fn words(text: &str) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    let ends = unquoted_bytes(text).filter(|(_, byte)| b"(),".contains(byte)).map(|(at, _)| at).chain([text.len()]);
    let mut start = 0;
    ends.map(move |end| trim(&text[std::mem::replace(&mut start, end + 1)..end]))
        .filter(|word| !word.is_empty())
        .map(unquote)
}
