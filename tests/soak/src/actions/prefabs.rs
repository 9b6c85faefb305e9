//! Changes to the structure of prefabs. An instance that has no override must follow each.

use uobject::edit::{copy_objects, make_prefab, paste_objects};
use uobject::prelude::*;

use super::picks::*;
use super::{Action, Done, succeed};
use crate::chaos::{calmly, choose, number, one_in, watched};
use crate::classes::*;
use crate::worker::is_at_rest;

pub const ACTIONS: &[Action] = &[
    ("make a prefab", 3, || remember(make_prefab(&[uncrowded(any::<Item>())?], outer(), name()))),
    ("place an instance", 6, || remember(new_object(outer(), name(), Some(uncrowded(prefab())?)))),
    ("add a part to a prefab", 5, || restructure(add_part)),
    ("remove a part from a prefab", 2, || restructure(remove_part)),
    ("reorder a prefab's parts", 1, || restructure(|prefab| expect(prefab.edit_with(|it| it.parts.reverse())))),
    ("rename a prefab's part", 1, || restructure(|prefab| expect(part_of(prefab)?.rename(prefab, name())))),
    ("move a prefab's part", 2, || restructure(move_part)),
    ("retune a prefab", 2, retune),
    ("swap a prefab", 2, || expect(uncrowded(any::<Item>())?.swap_prefab(prefab()?)).map(drop)),
    ("unpack", 1, || expect(any::<Item>()?.unpack())),
    ("copy and paste", 1, copy_and_paste),
];

pub const VALUE_CHECK: &str = "an instance took its prefab's value";
pub const PART_CHECK: &str = "an instance took its prefab's parts";

/// A prefab, or a part of one.
fn prefab() -> Option<Obj<Item>> {
    let is_prefab = |object: Obj<Object>| object.flags().contains(ObjectFlags::ARCHETYPE);
    let all = objects::<Item>().filter(|item| std::iter::successors(Some(item.erase()), Obj::outer).any(is_prefab));
    choose(&Vec::from_iter(all)).inspect(|prefab| crate::trace::note(format_args!("on {prefab:?}")))
}

/// Often one that has just been made, or has just been given an instance.
fn prefab_in_use() -> Option<Obj<Item>> {
    let new = || expect(ObjectBuilder::<Item>::new().outer(outer()).flags(ObjectFlags::ARCHETYPE).build());
    let prefab = prefab().or_else(new)?;
    one_in(2).then(|| remember(new_object(None, Name::NONE, Some(prefab))));
    Some(prefab)
}

fn parts(holder: Obj<Item>) -> Option<Vec<Obj<Object>>> {
    Some(holder.try_borrow().ok()?.parts.clone())
}

fn part_of(prefab: Obj<Item>) -> Option<Obj<Object>> {
    choose(&parts(prefab)?).inspect(|part| crate::trace::note(format_args!("on {part:?}")))
}

fn add_part(prefab: Obj<Item>) -> Done {
    let template = if one_in(3) { self::prefab() } else { None };
    let part = expect(new_object(prefab, Name::NONE, template))?.erase();
    expect(prefab.edit_with(|prefab| prefab.parts.insert(number(..=prefab.parts.len()), part)))
}

fn remove_part(prefab: Obj<Item>) -> Done {
    let part = part_of(prefab)?;
    expect(prefab.edit_with(|prefab| prefab.parts.retain(|&other| other != part)))?;
    if one_in(2) { expect(part.destroy()) } else { Some(()) }
}

fn move_part(prefab: Obj<Item>) -> Done {
    let (part, holder) = (part_of(prefab)?, part_of(prefab)?.cast::<Item>()?);
    expect(uobject::edit::atomically(|| {
        prefab.edit_with(|prefab| prefab.parts.retain(|&other| other != part))?;
        part.rename(holder, Name::NONE)?;
        holder.edit_with(|holder| holder.parts.push(part))
    }))
}

/// Makes a change, and gives the instances that `follows` accepted before it. None if anything has interfered.
fn followers(
    prefab: Obj<Item>,
    follows: impl Fn(Obj<Item>) -> bool,
    change: impl FnOnce() -> Done,
) -> Option<Vec<Obj<Item>>> {
    let is_instance = |item: &Obj<Item>| item.archetype().is_some_and(|archetype| archetype.erase() == prefab.erase());
    let find = || Vec::from_iter(objects::<Item>().filter(is_instance).filter(|&item| follows(item)));
    let (outcome, is_undisturbed) = watched(|| {
        let instances = if is_at_rest() { calmly(find) } else { Vec::new() };
        change().map(|()| instances)
    });
    Some(Vec::from_iter(outcome?.into_iter().filter(|instance| is_undisturbed && is_instance(instance))))
}

/// Whether it is the copy of a prefab's part, and its instance has removed it or a part around it. Its lists then wait.
fn is_taken_out(copy: Obj<Item>) -> bool {
    let lists = |holder: Obj<Object>, part| holder.cast().and_then(parts).is_some_and(|parts| parts.contains(&part));
    let is_held = |part: Obj<Object>| {
        part.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) || part.outer().is_some_and(|outer| lists(outer, part))
    };
    let is_copied_part = |it: &Obj<Object>| {
        it.archetype().is_some_and(|model| {
            let is_prefab = model.flags().contains(ObjectFlags::ARCHETYPE);
            !model.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT) && (!is_prefab || is_held(model))
        })
    };
    let is_in_place = |part: Obj<Object>| {
        is_held(part) && part.outer().and_then(|outer| outer.archetype()) == part.archetype().and_then(|it| it.outer())
    };
    !std::iter::successors(Some(copy.erase()), Obj::outer).take_while(is_copied_part).all(is_in_place)
}

fn restructure(change: fn(Obj<Item>) -> Done) -> Done {
    let prefab = uncrowded(prefab_in_use())?;
    // Other actions leave lists with parts that are dead, listed twice or somewhere else.
    let owned = |holder: Obj<Item>| {
        let is_sound = |parts: &Vec<Obj<Object>>| {
            let is_once = |(at, part)| !parts[..at].contains(part);
            parts.iter().all(|part| part.outer() == Some(holder.erase())) && parts.iter().enumerate().all(is_once)
        };
        parts(holder).filter(is_sound)
    };
    let models =
        |instance| Some(Vec::from_iter(owned(instance)?.iter().filter_map(|part| Some(part.archetype()?.erase()))));
    let follows = |instance: Obj<Item>| {
        owned(prefab).is_some()
            && !is_taken_out(instance)
            && models(instance) == owned(prefab)
            && instance.overrides().is_ok_and(|it| it.is_empty())
    };
    locked(|| {
        for instance in followers(prefab, follows, || change(prefab))? {
            if let Some(wanted) = calmly(|| owned(prefab)) {
                assert_eq!(
                    calmly(|| models(instance)),
                    Some(wanted),
                    "{instance} lacks the parts of {prefab}:\n{}",
                    dump()
                );
                succeed(PART_CHECK);
            }
        }
        Some(())
    })
}

/// The objects of the realm and their templates, in a trace.
fn dump() -> String {
    let line = |object: Obj<Object>| format!("{object} of {:?}, {:?}\n", object.archetype(), object.flags());
    objects::<Object>().filter(|_| crate::trace::is_on()).map(line).collect()
}

fn retune() -> Done {
    let (prefab, level) = (uncrowded(prefab_in_use())?, number(10..99) as u32);
    let follows = |instance: Obj<Item>| instance.is_overridden("level").is_ok_and(|is_overridden| !is_overridden);
    locked(|| {
        for instance in followers(prefab, follows, || expect(prefab.edit("level", level)))? {
            assert_eq!(calmly(|| instance.get::<u32>("level")).ok(), Some(level), "{instance} is behind {prefab}");
            succeed(VALUE_CHECK);
        }
        Some(())
    })
}

fn copy_and_paste() -> Done {
    let text = expect(copy_objects(&[uncrowded(any::<Object>())?]))?;
    expect(paste_objects(&text, outer())).map(drop)
}
