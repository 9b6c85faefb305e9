//! Going back. A restore must give the realm the content that it had, which is what a checksum covers.

use uobject::{Checkpoint, Dump, ErrorKind};

use super::picks::*;
use super::runtime::{Recipes, recipes};
use super::{Action, Done, succeed};
use crate::chaos::{calmly, number, one_in, watched, with_calm_values};
use crate::classes::Simple;
use crate::worker::is_at_rest;

pub const ACTIONS: &[Action] =
    &[("take a checkpoint", 2, take), ("take one under a guard", 1, take_under_guard), ("restore", 3, restore)];

pub const CHECK: &str = "a restore gave the content that was taken";
pub const GUARD_CHECK: &str = "a restore did what the end of a guard had done";

struct Taken {
    checkpoint: Checkpoint,
    /// Unless users' code has interfered.
    content: Option<Dump>,
    recipes: Recipes,
    /// The check that a comparison with that content counts as.
    check: &'static str,
}

/// The content right after `f`, if that has succeeded and users' code has left everything alone.
fn with_content<R>(f: impl FnOnce() -> Option<R>) -> Option<(R, Option<Dump>)> {
    let (outcome, is_undisturbed) = watched(|| f().map(|result| (result, calmly(Dump::of_realm).ok())));
    outcome.map(|(result, content)| (result, content.filter(|_| is_undisturbed)))
}

fn take() -> Done {
    locked(|| {
        let (checkpoint, content) = with_content(|| expect(Checkpoint::take()))?;
        // A restore also does what the end of a guard will, and other actions come before that end.
        let content = content.filter(|_| is_at_rest());
        hold(Taken { checkpoint, content, recipes: recipes(), check: CHECK })
    })
}

/// The guard keeps an instance from following its template. A restore must let it catch up, as the guard's end does.
fn take_under_guard() -> Done {
    let instance = any::<Simple>().filter(|_| is_at_rest())?;
    let take = || {
        let _guard = instance.try_borrow().ok()?;
        expect(instance.archetype()?.edit("level", number(10..99)))?;
        expect(Checkpoint::take())
    };
    locked(|| {
        let (checkpoint, content) = with_content(take)?;
        hold(Taken { checkpoint, content, recipes: recipes(), check: GUARD_CHECK })
    })?;
    if one_in(2) { restore() } else { Some(()) }
}

fn restore() -> Done {
    let mut taken = holder::<Taken>()?;
    let mut has_ended = false;
    let restore = || match recipes() == Recipes::default() {
        true => taken.checkpoint.restore(),
        false => with_calm_values(|| taken.checkpoint.restore()),
    };
    let restore = || expect(restore().inspect_err(|error| has_ended = error.kind() == ErrorKind::Dead));
    let restored = locked(|| with_content(restore).map(|((), content)| (content, recipes())));
    if let (Some((Some(now), recipes)), Some(then)) = (&restored, &taken.content)
        // No restore takes a definition back.
        && taken.recipes.iter().zip(recipes).all(|(then, now)| then.is_none() || then == now)
    {
        now.first_difference(then).inspect(|difference| panic!("after a restore, {difference}"));
        succeed(taken.check);
    }
    // Whatever kept the content from being known, each later restore must give what this one has given.
    if let Some((Some(now), recipes)) = restored.as_ref().filter(|_| taken.content.is_none()) {
        (taken.content, taken.recipes, taken.check) = (Some(now.clone()), *recipes, CHECK);
    }
    // Dropping one lets an earlier one have its turn.
    if !has_ended && !one_in(3) {
        hold(*taken);
    }
    restored.map(drop)
}
