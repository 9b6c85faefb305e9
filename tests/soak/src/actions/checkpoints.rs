//! Going back. A restore must give the realm the content that it had, which is what a checksum covers.

use uobject::{Checkpoint, Dump, ErrorKind};

use super::picks::*;
use super::runtime::{Recipes, recipes};
use super::{Action, Done, succeed};
use crate::chaos::{calmly, one_in, watched, with_calm_values};
use crate::worker::is_at_rest;

pub const ACTIONS: &[Action] = &[("take a checkpoint", 2, take), ("restore", 3, restore)];

pub const CHECK: &str = "a restore gave the content that was taken";

struct Taken {
    checkpoint: Checkpoint,
    /// Unless users' code has interfered.
    content: Option<Dump>,
    recipes: Recipes,
}

/// The content right after `f`, if that has succeeded and users' code has left everything alone.
fn with_content<R>(f: impl FnOnce() -> Option<R>) -> Option<(R, Option<Dump>)> {
    let (outcome, is_undisturbed) = watched(|| f().map(|result| (result, calmly(Dump::of_realm).ok())));
    outcome.map(|(result, content)| (result, content.filter(|_| is_undisturbed)))
}

fn take() -> Done {
    locked(|| {
        let (checkpoint, content) = with_content(|| expect(Checkpoint::take()))?;
        // A restore lets an instance catch up that a guard has held back, as the end of that guard did.
        let content = content.filter(|_| is_at_rest());
        hold(Taken { checkpoint, content, recipes: recipes() })
    })
}

fn restore() -> Done {
    let taken = holder::<Taken>()?;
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
        succeed(CHECK);
    }
    // Dropping one lets an earlier one have its turn.
    if !has_ended && !one_in(3) {
        hold(*taken);
    }
    restored.map(drop)
}
