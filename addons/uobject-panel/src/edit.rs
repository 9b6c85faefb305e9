//! Making an action one undo step.

use std::collections::HashSet;

use uobject::edit::History;
use uobject::reflect::Value;
use uobject::{Error, Obj, Object, Result};

use crate::locate::{Spot, blame, locate};
use crate::parts::{check_gained, end_unheld, parts_in};
use crate::rules::{Rules, default_of};
use crate::{Action, common_class, overrides};

/// Does `action` to the row at `path` of each object, as one step. Each change is an [`Obj::edit`], so it is recorded
/// as an override and reaches the object's instances.
///
/// # Errors
/// `NotAllowed` if it would change something that is `read_only`, `OutOfRange` past a `range`, or as for
/// [`Obj::edit_text`] and [`History::transact`]. No object has changed then.
pub fn edit(history: &mut History, objects: &[Obj<Object>], path: &str, action: &Action) -> Result<()> {
    history.transact(&action.label(path), || perform(objects, path, action))
}

pub(crate) fn perform(objects: &[Obj<Object>], path: &str, action: &Action) -> Result<()> {
    common_class(objects)?;
    let (mut spots, mut owners) = (Vec::new(), HashSet::new());
    for &object in objects {
        let spot = locate(object, path)?.spot;
        spot.rules.check_unlocked(&spot.path).map_err(|cause| blame(spot.owner, cause))?;
        // The paths of several objects can lead to one.
        if owners.insert((spot.owner, spot.path.clone())) {
            spots.push(spot);
        }
    }
    match action {
        Action::Revert => spots.iter().try_for_each(|spot| overrides::settle(spot, Obj::revert)),
        Action::Apply => spots.iter().try_for_each(|spot| overrides::settle(spot, Obj::apply_to_archetype)),
        // All are checked before any is written, so that a refusal dirties no package.
        _ => {
            let staged: Result<Vec<_>> = spots.iter().map(|spot| Staged::new(spot, action)).collect();
            staged?.into_iter().try_for_each(Staged::commit)
        }
    }
}

/// A changed copy of a value.
struct Staged<'s> {
    owner: Obj<Object>,
    path: &'s str,
    value: Box<dyn Value>,
    lost_parts: Vec<Obj<Object>>,
}

impl<'s> Staged<'s> {
    fn new(spot: &'s Spot, action: &Action) -> Result<Self> {
        let (owner, rules) = (spot.owner, spot.rules);
        if spot.path.is_empty() {
            return Err(error!(NotAllowed, "{owner}: name one of its properties"));
        }
        let about = |cause: Error| error_at(spot, &cause);
        let path = match action.is_on_container() {
            true if spot.field.is_some() => return Err(about(error!(WrongType, "it is not in a container"))),
            true => &spot.path[..spot.parent],
            false if spot.is_in_set => return Err(about(error!(WrongType, "a member of a set has only its key"))),
            false => &spot.path,
        };
        let mut value = owner.reflect()?.at(path)?.to_boxed();
        let held = parts_in(&*value, rules);
        action.change(&mut *value, spot).map_err(about)?;
        if action.brings_values() {
            rules.check_change(path, Some(owner.reflect()?.at(path)?), &*value).map_err(|cause| blame(owner, cause))?;
        }
        let holds = parts_in(&*value, rules);
        check_gained(owner, &held, &holds).map_err(about)?;
        let holds = HashSet::<_>::from_iter(holds);
        Ok(Staged { owner, path, value, lost_parts: held.into_iter().filter(|part| !holds.contains(part)).collect() })
    }

    fn commit(self) -> Result<()> {
        self.owner.edit_value(self.path, &*self.value)?;
        end_unheld(self.owner, &self.lost_parts)
    }
}

fn error_at(spot: &Spot, cause: &Error) -> Error {
    Error::new(cause.kind(), format!("{}: `{:.200}`: {}", spot.owner, spot.path, cause.message()))
}

/// Calls a `#[ufunction]` as one step, with the property text of each argument, and gives the text of its result.
///
/// # Errors
/// If an argument cannot be read, or as for [`Obj::call`]. What the function changed is then rolled back.
pub fn call(history: &mut History, object: Obj<Object>, function: &str, arguments: &[&str]) -> Result<String> {
    let class = object.try_class()?;
    let found =
        class.function(function).ok_or_else(|| error!(NotFound, "{object} has no function `{function:.60}`"))?;
    if arguments.len() > found.parameters().len() {
        return Err(error!(WrongType, "{object}: `{found}` does not take {} arguments", arguments.len()));
    }
    let read = |(parameter, text): (&uobject::reflect::Field, &&str)| {
        let mut value = default_of(parameter.ty())?;
        let about = |cause: Error| Error::new(cause.kind(), format!("`{}`: {}", parameter.name(), cause.message()));
        value.set_text(text).map_err(about)?;
        let rules = Rules::default().within(parameter);
        rules.check_change(parameter.name(), None, &*value).map(|()| value)
    };
    let values: Result<Vec<_>> = found.parameters().iter().zip(arguments).map(read).collect();
    let values = values.map_err(|cause| blame(object, cause))?;
    let result = history.transact(&format!("Call {}", found.name()), || object.call(function, values))?;
    if result.downcast_ref::<()>().is_some() { Ok(String::new()) } else { result.get_text() }
}
