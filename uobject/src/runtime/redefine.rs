//! Giving a class a new version under its objects.
//!
//! First each object is [reshaped](super::reshape), and nobody hears of that. Then the default objects take their new
//! defaults through the door, and instances follow those by the rule of templates. A restored checkpoint brings back objects
//! of an older version, which go through the same two steps.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::baseline::{Baseline, Shared, install_defaults};
use super::define::Defined;
use super::describe::{Definition, Stated};
use super::reshape::{Transfer, reshape};
use crate::call::{is_closure_running, replace_closures};
use crate::change::{self, Exempt};
use crate::class::{ChangeCause, Class, Links, Renumbering};
use crate::config;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::realm::{FirstPanic, Gate, Heap, Slot, Stage, on_restore};
use crate::template::{defaults_of_class, hold};

/// A class whose objects have just been reshaped.
struct Reshaped {
    old: Baseline,
    new: Baseline,
    transfers: Vec<Transfer>,
}

#[derive(Default)]
struct Restored {
    /// What classes were at the checkpoint that is being restored. The last for a class counts.
    outdated: RefCell<Vec<Baseline>>,
    reshaped: RefCell<Vec<Reshaped>>,
}

fn default_object(heap: &Heap, class: &'static Class) -> Option<Obj<Object>> {
    Some(heap.classes.get(class)?.default_object.get()).filter(Obj::is_alive)
}

fn has_objects(heap: &Heap, class: &'static Class) -> bool {
    heap.classes.get(class).is_some_and(|storage| heap.used_slots_of(storage).next().is_some())
}

pub(super) fn redefine(heap: &Heap, class: &'static Class, definition: Definition) -> Result<()> {
    let Definition { description, defaults, bodies } = definition;
    let (family, stated) = heap.local(|defined: &Defined| {
        let all = defined.classes.borrow();
        (Vec::from_iter(all.keys().copied().filter(|other| other.derives_from(class))), all[class].clone())
    });
    let is_as_stated = are_same(&stated.read(), &defaults);
    if is_closure_running(class) {
        return Err(error!(Borrowed, "one of its functions is running"));
    }
    if is_as_stated && class.description().is_some_and(|present| std::ptr::eq(present, description)) {
        drop(replace_closures(class, bodies));
        return Ok(());
    }
    // A default object may be under construction.
    if family.iter().any(|&class| heap.classes.get(class).is_some()) {
        check_changeable(heap, class)?;
    }
    let used = Vec::from_iter(family.iter().copied().filter(|&class| has_objects(heap, class)));
    // The hook of a default object may have made objects, and then have failed.
    if let Some(lacking) = used.iter().find(|&&class| default_object(heap, class).is_none()) {
        lacking.default_object()?;
        return redefine(heap, class, Definition { description, defaults, bodies });
    }
    let links = class.version_with(description)?;

    let (mut reshaped, mut _old_closures) = (Vec::new(), None);
    let change = || {
        let outdated = Vec::from_iter(used.iter().map(|&class| Baseline::at_present(heap, class)));
        _old_closures = Some(replace_closures(class, bodies));
        let _old = heap.local(|defined: &Defined| defined.classes.borrow_mut().insert(class, Shared::new(defaults)));
        for &member in &family {
            let old = member.links();
            member.set_version(if member == class { links } else { member.inherited_version() });
            heap.relink(member);
            change::renumber_moments(heap, member, &Renumbering::between(old, member.links()));
        }
        family.iter().for_each(|&member| install_defaults(heap, member));
        config::rebind(&family);
        for &member in &used {
            heap.catch(|| warn_of(config::set_unconfigured(member, &defaults_of_class(heap, member).read())));
        }
        reshaped = reshape_all(heap, outdated);
    };
    // The class has changed in spite of a panic in users' code, so its instances and observers must follow.
    let outcome = catch_unwind(AssertUnwindSafe(|| heap.while_ending(change)));
    follow(heap, reshaped);
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
    Ok(())
}

fn are_same(old: &[Stated], new: &[Stated]) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old.0 == new.0 && old.1.same(&*new.1))
}

fn check_changeable(heap: &Heap, class: &'static Class) -> Result<()> {
    change::check_no_work(heap)?;
    let is_base_default = |slot: &Slot<'_>| Some(slot.handle()) == default_object(heap, class.compiled_base());
    let borrowed = heap.borrows.list().into_iter().map(|(index, _)| heap.slot(index));
    borrowed
        .filter(|slot| slot.class().derives_from(class) || is_base_default(slot))
        .try_for_each(Slot::check_unborrowed)?;
    match heap.gate_has(Gate::VISITING) {
        true => Err(error!(Borrowed, "a loop over objects is running")),
        false => Ok(()),
    }
}

fn warn_of(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!("an object could not follow the redefinition of its class: {error}");
    }
}

/// Call inside `while_ending`.
fn reshape_all(heap: &Heap, outdated: Vec<Baseline>) -> Vec<Reshaped> {
    let mut all = Vec::new();
    for old in outdated {
        on_restore(Stage::After, || {
            let old = old.clone();
            move |heap: &Heap| heap.local(|restored: &Restored| restored.outdated.borrow_mut().push(old.clone()))
        });
        heap.catch(|| {
            let new = Baseline::at_present(heap, old.links.class);
            let transfers = if std::ptr::eq(old.links, new.links) { Vec::new() } else { reshape(heap, &old, &new) };
            all.push(Reshaped { old, new, transfers });
        });
    }
    all
}

/// Call inside `while_ending`, before anybody hears of the restore.
pub(crate) fn reshape_after_restore(heap: &Heap) {
    let mut outdated = heap.local(|restored: &Restored| restored.outdated.take());
    if outdated.is_empty() {
        return;
    }
    outdated.reverse();
    outdated.sort_by_key(|old| (old.links.lineage.len(), old.links.class.path()));
    outdated.dedup_by_key(|old| old.links.class);
    outdated.retain(|old| has_objects(heap, old.links.class));
    let reshaped = reshape_all(heap, outdated);
    heap.local(|restored: &Restored| restored.reshaped.borrow_mut().extend(reshaped));
}

pub(crate) fn follow_after_restore(heap: &Heap) {
    let reshaped = heap.local(|restored: &Restored| restored.reshaped.take());
    if !reshaped.is_empty() {
        follow(heap, reshaped);
    }
}

/// A panic in users' code is passed on only at the end, since the values that are yet to be transferred would be lost.
fn follow(heap: &Heap, reshaped: Vec<Reshaped>) {
    let panics = FirstPanic::default();
    change::with_cause(ChangeCause::Load, || panics.catch(|| heap.while_ending(|| transfer_all(heap, reshaped))));
    panics.resume();
}

fn transfer_all(heap: &Heap, mut reshaped: Vec<Reshaped>) {
    let versions: Vec<&'static Links> = reshaped.iter().map(|class| class.old.links).collect();
    let (mut exempt, mut transfers, mut clean) = (Exempt::default(), Vec::new(), Vec::new());
    for Reshaped { old, new, transfers: own } in &mut reshaped {
        let class = new.links.class;
        let Some(default) = default_object(heap, class) else { continue };
        // New objects copy a default object that is not clean, and else trust their constructor.
        let is_clean = |class| default_object(heap, class).is_some_and(|it| heap.slot(it.index()).is_clean());
        clean.extend((is_clean(class) && is_clean(class.compiled_base())).then_some(default));
        // Each default object gets its own values, and must not take its parent's.
        exempt.extend((0..class.members().len()).map(|member| (default, member)));
        heap.catch(|| warn_of(new_defaults(default, old, new, &mut transfers)));
        transfers.append(own);
    }
    exempt.extend(transfers.iter().map(|transfer| (transfer.object, transfer.member)));
    let apply = || transfers.into_iter().for_each(|transfer| heap.catch(move || warn_of(transfer.apply(heap))));
    heap.catch(|| warn_of(hold(exempt, apply).1));
    clean.iter().filter_map(|&default| heap.find(default)).for_each(Slot::mark_clean);
    for old in versions.into_iter().filter(|&old| !std::ptr::eq(old, old.class.links())) {
        change::note_reshaped(heap, old.class);
        #[cfg(feature = "frame")]
        heap.catch(|| crate::frame::schedule_new_updates(old));
    }
    heap.catch(|| drop(reshaped));
}

/// Lists the members in which a default object still has its old default, and is to get another.
fn new_defaults(default: Obj<Object>, old: &Baseline, new: &Baseline, transfers: &mut Vec<Transfer>) -> Result<()> {
    let (class, renumbering) = (new.links.class, Renumbering::between(old.links, new.links));
    let kept = renumbering.properties.iter().enumerate().filter_map(|(from, &to)| Some((from, to?)));
    for (from, to) in kept.filter(|&(from, to)| old.states(from) || new.states(to)) {
        let (was, now, reader) = (old.value(from)?, new.value(to)?, default.reflect()?);
        for Transfer { object, member, value } in Transfer::of_property(default, class, to, &*now) {
            let described = &class.members()[member];
            let is_unedited = was.descend(&described.route[1..]).is_some_and(|was| was.same(described.of(&*reader)));
            transfers.extend(is_unedited.then_some(Transfer { object, member, value }));
        }
    }
    Ok(())
}
