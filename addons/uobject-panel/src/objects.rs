//! Creating, copying, renaming and destroying whole objects, each as one undo step.

use std::collections::{HashMap, HashSet};

use uobject::edit::History;
use uobject::frame::Node;
use uobject::{Class, Obj, Object, ObjectBuilder, ObjectFlags, Result, duplicate_objects, find_object};

use crate::parts::{outers, relist};

/// After this many taken names, a copy keeps a generated one.
const NAMES_TO_TRY: u32 = 100;

/// Creates an object in `outer`, with a generated name if none is given. A node in a node becomes its child, and any
/// other object lives as long as its package.
///
/// # Errors
/// If the name is invalid or taken, or the class cannot be created.
pub fn create(
    history: &mut History,
    class: &'static Class,
    outer: Obj<Object>,
    name: Option<&str>,
) -> Result<Obj<Object>> {
    history.transact(&format!("Create {}", class.name()), || place(ObjectBuilder::new().class(class), outer, name))
}

/// Like [`create`], as an instance of a prefab.
///
/// # Errors
/// As for [`create`], or if `prefab` lacks the `ARCHETYPE` flag.
pub fn instantiate(
    history: &mut History,
    prefab: Obj<Object>,
    outer: Obj<Object>,
    name: Option<&str>,
) -> Result<Obj<Object>> {
    prefab.try_class()?;
    if !prefab.flags().contains(ObjectFlags::ARCHETYPE) {
        return Err(error!(NotAllowed, "{prefab} is no prefab; duplicate it instead"));
    }
    history.transact(&label("Place", &[prefab]), || place(ObjectBuilder::new().template(prefab), outer, name))
}

fn place(builder: ObjectBuilder<'_, Object>, outer: Obj<Object>, name: Option<&str>) -> Result<Obj<Object>> {
    let builder = builder.outer(outer).fail_if_exists();
    let object = match name {
        Some(name) => builder.name(name).build()?,
        None => builder.build()?,
    };
    match (outer.cast::<Node>(), object.cast::<Node>()) {
        (Some(parent), Some(child)) => parent.add_child(child)?,
        _ => object.set_flags(ObjectFlags::STANDALONE, true)?,
    }
    Ok(object)
}

/// Copies each object beside itself, `Boss` as `Boss_1`, and gives the copies. The copy of a listed part or of a child
/// node follows its original in that list. An object inside another of them is copied only with that one.
///
/// # Errors
/// As for [`duplicate_objects`], for a package, or if a list of parts is read-only.
pub fn duplicate(history: &mut History, objects: &[Obj<Object>]) -> Result<Vec<Obj<Object>>> {
    history.transact(&label("Duplicate", objects), || {
        let mut all = Vec::new();
        for Siblings { outer, objects } in outermost_by_outer(objects)? {
            let outer = outer
                .ok_or_else(|| error!(NotAllowed, "{} is a package, which has no place for a copy", objects[0]))?;
            let copies = duplicate_objects(&objects, outer)?;
            objects.iter().zip(&copies).try_for_each(|(&original, &copy)| name_after(original, copy, outer))?;
            let mut unlisted = HashMap::<_, _>::from_iter(objects.into_iter().zip(copies.iter().copied()));
            relist(outer, |part| unlisted.remove(&part).map(|copy| vec![part, copy]))?;
            let unlisted = HashSet::<_>::from_iter(unlisted.into_values());
            let mut loose = copies.iter().filter(|copy| unlisted.contains(copy));
            loose.try_for_each(|copy| copy.set_flags(ObjectFlags::STANDALONE, true))?;
            all.extend(copies);
        }
        Ok(all)
    })
}

fn name_after(original: Obj<Object>, copy: Obj<Object>, outer: Obj<Object>) -> Result<()> {
    let name = original.name();
    let first = name.number().map_or(1, |number| number.saturating_add(1));
    let mut names = (first..first.saturating_add(NAMES_TO_TRY)).map(|number| format!("{}_{number}", name.stem()));
    let free = names.find(|name| find_object::<Object>(outer, name).is_none_or(|holder| holder == copy));
    free.filter(|name| uobject::Name::new(name).is_ok()).map_or(Ok(()), |name| copy.rename(outer, name))
}

/// Gives an object another name in its outer, or a package another path.
///
/// # Errors
/// If the name is blank, or as for [`Obj::rename`].
pub fn rename(history: &mut History, object: Obj<Object>, name: &str) -> Result<()> {
    if name.is_empty() || name.eq_ignore_ascii_case("None") {
        return Err(error!(InvalidName, "{object} needs a name, and `{name}` stands for none"));
    }
    history.transact(&label("Rename", &[object]), || object.rename(object.outer(), name))
}

/// Destroys objects with all that is inside them, and takes them out of their outers' lists of parts.
///
/// # Errors
/// As for [`Obj::destroy`], or if such a list is read-only.
pub fn destroy(history: &mut History, objects: &[Obj<Object>]) -> Result<()> {
    history.transact(&label("Delete", objects), || {
        outermost_by_outer(objects)?.into_iter().try_for_each(|Siblings { outer, objects }| {
            let doomed = HashSet::<_>::from_iter(objects.iter().copied());
            outer.map_or(Ok(()), |outer| relist(outer, |part| doomed.contains(&part).then(Vec::new)))?;
            // A counted part has ended with its place in the list.
            objects.iter().filter(|object| object.is_alive()).try_for_each(Obj::destroy)
        })
    })
}

fn label(verb: &str, objects: &[Obj<Object>]) -> String {
    match objects {
        [one] => format!("{verb} {}", one.name_text()),
        _ => format!("{verb} {} objects", objects.len()),
    }
}

struct Siblings {
    outer: Option<Obj<Object>>,
    objects: Vec<Obj<Object>>,
}

/// Each once, without those that lie inside another.
fn outermost_by_outer(objects: &[Obj<Object>]) -> Result<Vec<Siblings>> {
    let (all, mut seen) = (HashSet::<_>::from_iter(objects.iter().copied()), HashSet::new());
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for &object in objects {
        object.try_class()?;
        if seen.insert(object) && !outers(object).any(|outer| all.contains(&outer)) {
            let outer = object.outer();
            let position = *positions.entry(outer).or_insert_with(|| {
                groups.push(Siblings { outer, objects: Vec::new() });
                groups.len() - 1
            });
            groups[position].objects.push(object);
        }
    }
    Ok(groups)
}
