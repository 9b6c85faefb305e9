//! Saving some objects as if they were a package of their own.

use ahash::RandomState;
use indexmap::IndexSet;

use super::links::Links;
use super::roster::Roster;
use super::{objects, past};
use crate::class::HookCall;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::package::Document;
use crate::realm::{ObjectFlags, View, with_objects};

/// The path of that package.
pub(crate) const CLIPBOARD: &str = "/Engine/Clipboard";

impl Document {
    /// Has each of `selected` directly in its package, but for those that lie inside another. All else is an import.
    pub(crate) fn of_selection(selected: &[Obj<Object>]) -> Result<Document> {
        let capture = with_objects(|objects| {
            objects.check_no_writers()?;
            let mut roots: IndexSet<_, RandomState> = selected.iter().copied().collect();
            let mut inside = ahash::AHashSet::new();
            for &root in &roots {
                let tree =
                    check_copyable(objects.resolve(root)?)?.live_tree_where(|view| !inside.contains(&view.handle()));
                let tree = Vec::from_iter(tree.skip(1).map(View::handle));
                inside.extend(tree);
            }
            roots.retain(|root| !inside.contains(root));
            if roots.is_empty() {
                return Err(error!(NotAllowed, "no object was given"));
            }
            let mut roster = Roster::of_selection(objects, &roots)?;
            if roster.has_hooks {
                roster.objects().try_for_each(|(object, _)| objects.call_hooks(object, &mut HookCall::PreSave))?;
                roster = Roster::of_selection(objects, &roots)?;
            }
            roster.objects().try_for_each(|(object, _)| check_copyable(objects.resolve(object)?).map(drop))?;
            let (mut document, links) =
                objects::encode(objects, &roster, std::iter::repeat(0), Links::new(objects, &roster))?;
            past::address_softs(Obj::default(), &links, &mut document.softs);
            Ok(document)
        });
        capture.map_err(|error| error.context("cannot copy"))
    }
}

fn check_copyable(object: View<'_>) -> Result<View<'_>> {
    let why = match object.flags() {
        _ if object.outer().is_none() || object.is_built_in() => "is a package or belongs to the realm",
        flags if flags.contains(ObjectFlags::TRANSIENT) => "is flagged `TRANSIENT`",
        flags if flags.contains(ObjectFlags::OWNED) => "can be made only by its creator",
        _ => return Ok(object),
    };
    Err(error!(NotAllowed, "{} {why}", object.path()))
}
