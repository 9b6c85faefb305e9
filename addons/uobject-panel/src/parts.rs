//! Keeping parts and the properties that hold them in step.

use std::collections::HashSet;

use uobject::reflect::{Kind, Value};
use uobject::{Class, Obj, Object, ObjectBuilder, ObjectFlags, Result};

use crate::locate::{blame, field_path, handle_in};
use crate::rules::Rules;

pub(crate) fn new_part(holder: Obj<Object>, class: &'static Class) -> Result<Obj<Object>> {
    ObjectBuilder::<Object>::new().class(class).outer(holder).build()
}

pub(crate) fn outers(object: Obj<Object>) -> impl Iterator<Item = Obj<Object>> {
    std::iter::successors(object.outer(), Obj::outer)
}

/// The live objects that the `instanced` and `subobject` fields of a value lead to.
pub(crate) fn parts_in(value: &dyn Value, rules: Rules) -> Vec<Obj<Object>> {
    let (mut parts, mut pending) = (Vec::new(), vec![(value, rules)]);
    while let Some((value, rules)) = pending.pop() {
        match value.kind() {
            Kind::Reference(..) => parts.extend(handle_in(value).filter(|part| rules.holds_parts() && part.is_alive())),
            Kind::List(item) | Kind::Array(item, _) if item.kind().is_scalar() && !rules.holds_parts() => {}
            Kind::Map(..) | Kind::Set(_) => {
                pending.extend(value.entries().flat_map(|(key, item)| [(key, rules), (item, rules)]));
            }
            _ => pending.extend(value.children().enumerate().map(|(at, child)| (child, rules.of_child(value, at)))),
        }
    }
    parts
}

/// Refuses a part that belongs to another object.
pub(crate) fn check_gained(holder: Obj<Object>, before: &[Obj<Object>], after: &[Obj<Object>]) -> Result<()> {
    let before = HashSet::<_>::from_iter(before);
    match after.iter().find(|&part| !before.contains(part) && !outers(*part).any(|outer| outer == holder)) {
        Some(part) => Err(error!(NotAllowed, "it can hold only objects inside {holder}, and {part} is not")),
        None => Ok(()),
    }
}

/// Destroys those of `lost` that lie in `holder`, and that none of its properties holds any more.
pub(crate) fn end_unheld(holder: Obj<Object>, lost: &[Obj<Object>]) -> Result<()> {
    if lost.is_empty() || !holder.is_alive() {
        return Ok(());
    }
    let held = parts_in(&*holder.reflect()?, Rules::default());
    let needed = HashSet::<_>::from_iter(held.into_iter().flat_map(|part| outers(part).chain([part])));
    let is_unheld = |part: &&Obj<Object>| {
        let is_built_in = part.flags().intersects(ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::OWNED);
        !needed.contains(part) && !is_built_in && outers(**part).any(|outer| outer == holder)
    };
    lost.iter().filter(is_unheld).try_for_each(Obj::destroy)
}

/// Replaces each element of the holder's lists of parts by the objects that `replace` gives for it, if it gives any.
pub(crate) fn relist(
    holder: Obj<Object>,
    mut replace: impl FnMut(Obj<Object>) -> Option<Vec<Obj<Object>>>,
) -> Result<()> {
    let mut changed = Vec::new();
    {
        let reader = holder.reflect()?;
        let mut pending = vec![(String::new(), &*reader, Rules::default())];
        while let Some((path, value, rules)) = pending.pop() {
            match value.kind() {
                Kind::Struct(fields) => pending.extend(
                    fields
                        .iter()
                        .zip(value.children())
                        .map(|(field, member)| (field_path(&path, field.name()), member, rules.within(field))),
                ),
                Kind::List(_) if rules.holds_parts() => {
                    if let Some(list) = relisted(value, &mut replace)? {
                        rules.check_unlocked(&path).map_err(|cause| blame(holder, cause))?;
                        changed.push((path, list));
                    }
                }
                _ => {}
            }
        }
    }
    changed.into_iter().try_for_each(|(path, list)| holder.edit_value(&path, &*list))
}

fn relisted(
    list: &dyn Value,
    replace: &mut impl FnMut(Obj<Object>) -> Option<Vec<Obj<Object>>>,
) -> Result<Option<Box<dyn Value>>> {
    let replacements = Vec::from_iter(list.children().map(|item| handle_in(item).and_then(&mut *replace)));
    if replacements.iter().all(Option::is_none) {
        return Ok(None);
    }
    let mut new = crate::rules::default_of(list.ty())?;
    for (item, replacement) in list.children().zip(replacements) {
        let Some(parts) = replacement else {
            new.insert(new.len(), item.to_boxed())?;
            continue;
        };
        for part in parts {
            let mut item = item.to_boxed();
            item.set(part)?;
            new.insert(new.len(), item)?;
        }
    }
    Ok(Some(new))
}
