//! Reading redirects from the lines of a config.

use std::borrow::Cow;

use ahash::AHashSet;

use super::{Extent, Redirects, Rule, Subject};
use crate::config::Config;
use crate::config::ini::Entry;
use crate::config::ini::quotes::unquote;
use crate::config::ini::syntax::{before_semicolon, members, trim, unquoted_bytes};
use crate::config::report::Report;
use crate::error::{Result, did_you_mean, error};
use crate::property::read_text;
use crate::reflect::names_match;

const SECTION: &str = "CoreRedirects";

const KEYS: [(&str, Subject); 7] = [
    ("ClassRedirects", Subject::Class),
    ("StructRedirects", Subject::Struct),
    ("EnumRedirects", Subject::Enum),
    ("FunctionRedirects", Subject::Function),
    ("PropertyRedirects", Subject::Property),
    ("PackageRedirects", Subject::Package),
    ("ObjectRedirects", Subject::Object),
];

/// Unreal has these too. They name nothing that this library has.
const IGNORED_KEYS: [&str; 2] = ["AssetRedirects", "KnownMissing"];

const OPTIONS: [&str; 8] = [
    "OldName",
    "NewName",
    "MatchSubstring",
    "MatchWildcard",
    "InstanceOnly",
    "ValueChanges",
    "Removed",
    "OverrideClassName",
];

/// Where Unreal's project templates, and UE3, write the older forms.
const OLDER_SECTIONS: [&str; 2] = ["Engine.Engine", "/Script/Engine.Engine"];

#[derive(Clone, Copy)]
enum Older {
    Class,
    Struct,
    Game,
    Plugin,
    Property,
}

/// Each with the word in the names of its members, as in `OldClassName`.
const OLDER_KEYS: [(&str, &str, Older); 5] = [
    ("ActiveClassRedirects", "Class", Older::Class),
    ("ActiveStructRedirects", "Struct", Older::Struct),
    ("ActiveGameNameRedirects", "Game", Older::Game),
    ("ActivePluginRedirects", "Plugin", Older::Plugin),
    ("TaggedPropertyRedirects", "Property", Older::Property),
];

/// Whether an entry is a redirect, though it stands in the section of a class.
pub(in crate::config) fn is_older_redirect(entry: Entry<'_>) -> bool {
    OLDER_SECTIONS.iter().any(|section| section.eq_ignore_ascii_case(entry.section().name()))
        && OLDER_KEYS.iter().any(|(key, ..)| key.eq_ignore_ascii_case(entry.key()))
}

impl Redirects {
    pub(in crate::config) fn of(config: &Config) -> Self {
        let (mut redirects, mut report, mut seen) = (Self::default(), Report::default(), AHashSet::new());
        let mut read = |family, section, key: &str, add: &mut dyn FnMut(&Members<'_>) -> Result<()>| {
            for line in config.merged(family, section, key).values.iter().filter(|line| seen.insert(line.order())) {
                if let Err(problem) = add(&Members(members(before_semicolon(line.entry.value())))) {
                    report.add_with(|| line.entry.blame(problem.context(key)));
                }
            }
        };
        // Families are merged one by one, so that a `!` in one does not clear the rules of another.
        let families = config.families();
        for family in families.iter().copied().map(Some).chain(families.is_empty().then_some(None)) {
            for (section, (key, word, form)) in
                OLDER_SECTIONS.into_iter().flat_map(|it| OLDER_KEYS.map(|key| (it, key)))
            {
                read(family, section, key, &mut |members| redirects.add_older(form, word, members));
            }
            for (key, subject) in KEYS {
                read(family, SECTION, key, &mut |members| redirects.add(subject, members));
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

    fn add(&mut self, subject: Subject, members: &Members<'_>) -> Result<()> {
        let old = members.value("OldName").ok_or_else(|| error!(Syntax, r#"expected `(OldName="…",NewName="…")`"#))?;
        members.check_names(&OPTIONS)?;
        let (new, changes) = (members.value("NewName"), members.value_changes());
        let (pairs, unpaired) = changes.as_chunks::<2>();
        if let [alone] = unpaired {
            return Err(error!(Syntax, "`{alone:.60}` in `ValueChanges` has no new name"));
        }
        let needs_no_name =
            ["Removed", "OverrideClassName", "InstanceOnly"].iter().any(|name| members.position(name).is_some());
        if new.is_none() && pairs.is_empty() && !needs_no_name {
            return Err(error!(Syntax, "the redirect of `{old:.60}` has no `NewName`"));
        }
        let (part, extent) = part_to_match(&old, members)?;
        if subject == Subject::Object && extent == Extent::Whole && !(part.starts_with('/') && part.contains('.')) {
            return Err(error!(Syntax, "`{old:.60}` is not the path of an object, such as `/Game/Level.Boss`"));
        }
        let is_instance_only = members.flag("InstanceOnly")?;

        let member_subjects: &[_] = match subject {
            Subject::Enum => &[Subject::Variant],
            // Unreal means the names of objects. Shipped files also list properties, which count only if they are gone.
            Subject::Class => &[Subject::Instance, Subject::Property],
            _ => &[Subject::Property],
        };
        let bare = |name: &str| name.rsplit("::").next().unwrap_or(name).to_owned();
        for (&subject, [was, is]) in
            member_subjects.iter().flat_map(|subject| pairs.iter().map(move |pair| (subject, pair)))
        {
            self.insert(Rule::exact(subject, format!("{old}.{}", bare(was)), bare(is)));
        }
        if let Some(new) = new {
            let new = new.trim_start_matches("...").trim_end_matches("...").to_owned();
            self.insert(Rule { subject, old: part.to_owned(), new, extent, is_instance_only });
        }
        Ok(())
    }

    fn add_older(&mut self, form: Older, word: &str, members: &Members<'_>) -> Result<()> {
        let [old_name, new_name] = ["Old", "New"].map(|age| format!("{age}{word}Name"));
        let expected = || error!(Syntax, r#"expected `({old_name}="…",{new_name}="…")`"#);
        let (old, new) = (members.value(&old_name), members.value(&new_name));
        members.check_names(&[&old_name, &new_name, "InstanceOnly", "OldSubobjName", "NewSubobjName", "ClassName"])?;
        let old = old.ok_or_else(expected)?;
        if let Some((was, is)) = members.value("OldSubobjName").zip(members.value("NewSubobjName")) {
            self.insert(Rule::exact(Subject::Instance, format!("{old}.{was}"), is.into_owned()));
            if new.is_none() {
                return Ok(());
            }
        }
        let new = new.ok_or_else(expected)?;
        let exact = |subject| Rule::exact(subject, old.to_string(), new.to_string());
        let module = |name: &str| if name.starts_with('/') { name.to_owned() } else { format!("/Script/{name}") };
        let rule = match form {
            Older::Class => Rule { is_instance_only: members.flag("InstanceOnly")?, ..exact(Subject::Class) },
            Older::Struct => exact(Subject::Struct),
            Older::Game => Rule::exact(Subject::Package, module(&old), module(&new)),
            Older::Plugin => {
                Rule { extent: Extent::Start, ..Rule::exact(Subject::Package, format!("/{old}/"), format!("/{new}/")) }
            }
            Older::Property => {
                let class = members
                    .value("ClassName")
                    .ok_or_else(|| error!(Syntax, "the redirect of `{old:.60}` has no `ClassName`"))?;
                Rule { old: format!("{class}.{old}"), ..exact(Subject::Property) }
            }
        };
        self.insert(rule);
        Ok(())
    }
}

/// The old name without its wildcards, which are `...` at either end.
fn part_to_match<'a>(old: &'a str, members: &Members<'_>) -> Result<(&'a str, Extent)> {
    let part = old.trim_start_matches("...").trim_end_matches("...");
    let extent = match (old.starts_with("..."), old.ends_with("...")) {
        _ if part.is_empty() || part.contains("...") => {
            return Err(error!(Syntax, "`{old:.60}` needs some text, with `...` only before or after it"));
        }
        (false, false) if members.flag("MatchSubstring")? => Extent::Anywhere,
        (false, false) => Extent::Whole,
        _ if !members.flag("MatchWildcard")? => return Err(error!(Syntax, "`{old:.60}` needs `MatchWildcard=true`")),
        (false, true) => Extent::Start,
        (true, false) => Extent::End,
        (true, true) => Extent::Anywhere,
    };
    Ok((part, extent))
}

/// What stands in the parentheses of one redirect.
struct Members<'a>(Vec<(Option<&'a str>, &'a str)>);

impl<'a> Members<'a> {
    fn position(&self, wanted: &str) -> Option<usize> {
        self.0.iter().position(|(name, _)| name.is_some_and(|name| is_named(name, wanted)))
    }

    fn value(&self, name: &str) -> Option<Cow<'a, str>> {
        self.position(name).map(|at| unquote(self.0[at].1)).filter(|value| !value.is_empty())
    }

    fn flag(&self, name: &str) -> Result<bool> {
        let mut flag = false;
        self.value(name).map_or(Ok(()), |text| read_text(&mut flag, &text)).map_err(|cause| cause.context(name))?;
        Ok(flag)
    }

    /// An option may narrow a rule, so one that is not understood must not leave the rest to apply.
    fn check_names(&self, known: &[&str]) -> Result<()> {
        let mut names = self.0.iter().filter_map(|&(name, _)| name);
        names.find(|name| !known.iter().any(|known| is_named(name, known))).map_or(Ok(()), |name| {
            let hint = did_you_mean(name, known.iter().copied());
            Err(error!(NotFound, "the redirect is skipped, since `{name:.60}` is no option that is read{hint}"))
        })
    }

    /// Old and new names by turns.
    fn value_changes(&self) -> Vec<Cow<'a, str>> {
        let Some(at) = self.position("ValueChanges") else { return Vec::new() };
        // Shipped files leave out the parentheses around the pairs, so the members without a name belong to them too.
        let rest = self.0[at + 1..].iter().take_while(|(name, _)| name.is_none());
        self.0[at..=at].iter().chain(rest).flat_map(|&(_, text)| words(text)).collect()
    }
}

fn is_named(name: &str, wanted: &str) -> bool {
    names_match(name, wanted) || name.strip_prefix('b').is_some_and(|name| names_match(name, wanted))
}

/// The names in `(("A","B"),(C,D))`.
fn words(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let ends = unquoted_bytes(text).filter(|(_, byte)| b"(),".contains(byte)).map(|(at, _)| at).chain([text.len()]);
    let mut start = 0;
    ends.map(move |end| trim(&text[std::mem::replace(&mut start, end + 1)..end]))
        .filter(|word| !word.is_empty())
        .map(unquote)
}
