//! Which class, or which object of it, a section is about.

use ahash::AHashMap;

use crate::class::{Class, classes, find_class};
use crate::config::{Redirects, Use};
use crate::error::{Error, did_you_mean, error};
use crate::name::Name;

/// What a section configures.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::config) struct Subject {
    pub class: &'static Class,
    /// For a per-object section, the object's name in lower case.
    pub object: Option<String>,
}

impl Subject {
    pub(in crate::config) fn of_class(class: &'static Class) -> Self {
        Self { class, object: None }
    }

    pub(in crate::config) fn of_object(class: &'static Class, name: Name) -> Self {
        Self { class, object: Some(name.to_string().to_ascii_lowercase()) }
    }
}

/// The program's classes, by every spelling that a header may have.
pub(super) struct Directory {
    pub all: Vec<&'static Class>,
    by_spelling: AHashMap<String, Vec<&'static Class>>,
}

impl Directory {
    pub(super) fn new() -> Self {
        let all: Vec<_> = classes().collect();
        let mut by_spelling = AHashMap::<_, Vec<_>>::new();
        for &class in &all {
            by_spelling.entry(fold(class.path())).or_default().push(class);
            by_spelling.entry(fold(class.name())).or_default().push(class);
        }
        // A present name goes before a former one.
        for &class in &all {
            let package = class.path().rsplit_once('.').map_or("", |(package, _)| package);
            for alias in class.aliases() {
                let spellings = match alias.rsplit_once('.') {
                    Some((_, name)) => [fold(alias), fold(name)],
                    None => [fold(&format!("{package}.{alias}")), fold(alias)],
                };
                for spelling in spellings {
                    by_spelling.entry(spelling).or_insert_with(|| vec![class]);
                }
            }
        }
        Self { all, by_spelling }
    }

    /// Several only where classes share a name.
    pub(super) fn subjects_of(&self, section: &str, redirects: &Redirects) -> Vec<Subject> {
        let (object, class) = match section.rsplit_once(' ') {
            Some((object, class)) => (Some(object.trim_end().to_ascii_lowercase()), class),
            // `[Player]` is too likely to be meant as a plain section.
            None if !section.contains('.') => return Vec::new(),
            None => (None, section),
        };
        let find = |spelling: &str| self.by_spelling.get(&fold(spelling));
        let redirected =
            || redirects.class(&full_class_path(class), Use::Instance).iter().find_map(|later| find(later));
        let found = find(class).or_else(redirected);
        found.into_iter().flatten().map(|&class| Subject { class, object: object.clone() }).collect()
    }

    /// A complaint about a section that names no class, if it is nearly the name of one for which `fits` holds.
    pub(super) fn near_miss(&self, section: &str, fits: impl Fn(&'static Class) -> bool) -> Option<Error> {
        let (package, name) = section.rsplit_once('.').unwrap_or(("", section));
        let is_near = |class: &'static Class| {
            let same_package = class
                .path()
                .rsplit_once('.')
                .is_some_and(|(own, _)| fold(&format!("{own}.")) == fold(&format!("{package}.")));
            class.name().eq_ignore_ascii_case(name) || (same_package && !did_you_mean(name, [class.name()]).is_empty())
        };
        let class = self.all.iter().find(|&&class| is_near(class) && super::has_config(class) && fits(class))?;
        Some(match package {
            "" => error!(NotFound, "`[{section}]` configures no class; did you mean `[{}]`?", class.path()),
            _ => error!(NotFound, "there is no class `{section:.200}`; did you mean `{}`?", class.path()),
        })
    }
}

/// `/Script/MyGame.Enemy` for UE3's `MyGame.Enemy`, and any other spelling as it is.
pub(super) fn full_class_path(spelling: &str) -> String {
    let is_ue3_form = spelling.contains('.') && !spelling.starts_with('/');
    if is_ue3_form { format!("/Script/{spelling}") } else { spelling.to_owned() }
}

/// The class that a value such as `MyGame.Enemy` means, by the rules for a header.
pub(super) fn find_ue3_class(spelling: &str) -> Option<&'static Class> {
    let (_, name) = spelling.rsplit_once('.')?;
    let is_meant = |class: &&'static Class| fold(class.path()) == fold(spelling);
    // Listing all classes is slow, and needed only where several share the name.
    let by_name = || find_class(name).map_or_else(|| classes().find(is_meant), |class| Some(class).filter(is_meant));
    find_class(&full_class_path(spelling)).or_else(by_name)
}

/// Makes `/Script/my_game.Enemy`, `/Script/MyGame.enemy` and UE3's `MyGame.Enemy` equal.
fn fold(spelling: &str) -> String {
    let lower = spelling.to_ascii_lowercase();
    let lower = lower.strip_prefix("/script/").unwrap_or(&lower);
    lower
        .rsplit_once('.')
        .map_or_else(|| lower.to_owned(), |(package, name)| format!("{}.{name}", package.replace('_', "")))
}
