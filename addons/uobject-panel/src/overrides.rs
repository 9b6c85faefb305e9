//! Override marks, and reverting or applying without touching what is read-only.

use uobject::reflect::{Kind, Value};
use uobject::{Obj, Object, Result};

use crate::locate::{Spot, blame, locate};
use crate::parts::{outers, parts_in};

pub(crate) fn is_marked(spot: &Spot, value: &dyn Value) -> bool {
    spot.is_member && (has_other_length(spot, value) || spot.owner.is_overridden(&spot.path).unwrap_or(false))
}

/// Settles the question for most long lists without reading their elements.
fn has_other_length(spot: &Spot, value: &dyn Value) -> bool {
    const LONG: usize = 256;
    let differs = |value: &dyn Value| {
        let theirs = spot.owner.archetype()?.reflect().ok()?.at(&spot.path).ok()?.len();
        Some(theirs != value.len())
    };
    matches!(value.kind(), Kind::List(_) | Kind::Map(..) | Kind::Set(_))
        && value.len() > LONG
        && !spot.rules.flags.contains(uobject::reflect::FieldFlags::TRANSIENT)
        && differs(value) == Some(true)
}

/// Reverts or applies. The read-only overrides that this would reach are set aside meanwhile.
pub(crate) fn settle(spot: &Spot, operation: fn(&Obj<Object>, &str) -> Result<()>) -> Result<()> {
    let kept = read_only_overrides(spot)?;
    kept.iter().try_for_each(|kept| kept.object.revert(&kept.path))?;
    operation(&spot.owner, &spot.path)?;
    kept.iter()
        .filter(|kept| kept.object.is_alive())
        .try_for_each(|kept| kept.object.edit_value(&kept.path, &*kept.value))
}

struct Kept {
    object: Obj<Object>,
    path: String,
    value: Box<dyn Value>,
}

fn read_only_overrides(spot: &Spot) -> Result<Vec<Kept>> {
    let mut parts = parts_in(locate(spot.owner, &spot.path)?.value()?, spot.rules);
    parts.retain(|&part| outers(part).any(|outer| outer == spot.owner));
    let parts = parts.into_iter().flat_map(|part| part.nested_objects().chain([part]));
    let mut kept = Vec::new();
    for (object, prefix) in parts.map(|part| (part, "")).chain([(spot.owner, spot.path.as_str())]) {
        let is_reached = |path: &String| {
            prefix.is_empty() || path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        for path in object.overrides()?.into_iter().filter(is_reached) {
            let member = locate(object, &path)?;
            let (rules, value) = (member.spot.rules, member.value()?);
            if rules.is_read_only && !parts_in(value, rules).is_empty() {
                // Its parts would not survive being set aside.
                rules.check_unlocked(&path).map_err(|cause| blame(object, cause))?;
            }
            if rules.is_read_only {
                kept.push(Kept { object, path, value: value.to_boxed() });
            }
        }
    }
    Ok(kept)
}
