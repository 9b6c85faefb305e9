//! Random edits, collections, saves, unloads, loads and undos across three packages, against a plain map.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use uobject::Result;
use uobject::package::unload_package;
use uobject::prelude::*;

use crate::classes::Actor;
use crate::support::*;

const PACKAGES: [&str; 3] = ["A", "B", "C"];

/// The health of each actor, and the paths in its hard and its weak reference, by its path.
type Model = BTreeMap<String, (f32, [String; 2])>;

const REFERENCES: [&str; 2] = ["target", "watched"];

struct Editor {
    project: Project,
    history: History,
    /// The model after each step of the history, and where that stands.
    states: Vec<Model>,
    position: usize,
}

impl Editor {
    fn actor(&self, path: &str) -> Obj<Actor> {
        self.project.open(&path["/Game/".len()..][..1]);
        at(path)
    }

    fn step(&mut self, next: Model, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let before = self.history.undo_steps().len();
        self.history.transact("Step", change)?;
        if self.history.undo_steps().len() > before {
            self.position += 1;
            self.states.splice(self.position.., [next]);
        }
        Ok(())
    }

    fn forget_history(&mut self, now: Model) {
        self.history.clear();
        (self.states, self.position) = (vec![now], 0);
    }

    fn save_if_dirty(&self, name: &str) -> Result<()> {
        let is_dirty = find_by_path::<Package>(&format!("/Game/{name}")).is_some_and(|package| package.is_dirty());
        if is_dirty { self.project.save(name) } else { Ok(()) }
    }

    fn act(&mut self, rng: &mut Rng, turn: u32) -> Result<()> {
        let (mut model, package) = (self.states[self.position].clone(), PACKAGES[rng.usize(..3)]);
        let paths: Vec<_> = model.keys().cloned().collect();
        let [one, other] = [(); 2].map(|()| rng.choice(&paths).cloned().unwrap_or_default());
        let (name, new_path) = (format!("N{turn}"), format!("/Game/{package}.N{turn}"));
        match if paths.is_empty() { 0 } else { rng.u8(..15) } {
            0 | 1 => {
                let outer = self.project.open(package);
                model.insert(new_path, (100.0, ["None".into(), "None".into()]));
                self.step(model, || new_object::<Actor>(outer, &*name, None).map(drop))
            }
            2 => {
                let actor = self.actor(&one);
                model.get_mut(&one).unwrap().0 = turn as f32;
                self.step(model, || actor.set("health", turn as f32))
            }
            3 | 4 => {
                let (actor, target, which) = (self.actor(&one), self.actor(&other), rng.usize(..2));
                model.get_mut(&one).unwrap().1[which] = other;
                self.step(model, || actor.edit_text(REFERENCES[which], &target.path()))
            }
            5 => {
                let (actor, mut referrers) = (self.actor(&one), Vec::new());
                model.remove(&one);
                for (path, (_, targets)) in &mut model {
                    for (property, target) in REFERENCES.into_iter().zip(targets).filter(|(_, target)| **target == one)
                    {
                        *target = "None".into();
                        referrers.push((self.actor(path), property));
                    }
                }
                self.step(model, || {
                    referrers
                        .into_iter()
                        .try_for_each(|(referrer, property)| referrer.set_text(property, "None"))
                        .and_then(|()| actor.destroy())
                })
            }
            6 => {
                // The packages that refer to it may be closed, and are not saved for this.
                let actor = self.actor(&one).retain();
                let homes = [actor.package().unwrap(), self.project.open(package)];
                // A name that another actor has had.
                let free = (0..4).map(|number| format!("Old{number}"));
                let name = free.chain([name]).find(|name| find_object::<Object>(homes[1], &**name).is_none()).unwrap();
                actor.rename(homes[1], &*name)?;
                let new_path = actor.path();
                let moved = model.remove(&one).unwrap();
                model.insert(new_path.clone(), moved);
                model
                    .values_mut()
                    .flat_map(|(_, targets)| targets)
                    .filter(|target| **target == one)
                    .for_each(|target| target.clone_from(&new_path));
                self.forget_history(model);
                homes.into_iter().try_for_each(|home| self.save_if_dirty(&home.path()["/Game/".len()..]))
            }
            7 => self.history.undo().map(|was_undone| self.position -= usize::from(was_undone)),
            8 => self.history.redo().map(|was_redone| self.position += usize::from(was_redone)),
            9 => collect_garbage().map(drop),
            10 => collect_step(Duration::ZERO).map(drop),
            11 => self.save_if_dirty(package),
            12 => {
                self.forget_history(model);
                collect_garbage().map(drop)
            }
            13 => {
                self.save_if_dirty(package)?;
                self.forget_history(model);
                unload_package(self.project.open(package))
            }
            _ => save_package(self.project.open(package), self.project.0.path().join(format!("{package}.autosave"))),
        }
    }

    fn check(&self, place: &str) -> Result<()> {
        PACKAGES.into_iter().try_for_each(|name| self.save_if_dirty(name))?;
        let found: Model = in_new_realm(|| {
            self.project.mount();
            let actors =
                PACKAGES.map(|name| self.project.open(name)).into_iter().flat_map(|package| package.inner_objects());
            let describe = |actor: Obj<Object>| {
                (actor.get("health").unwrap(), REFERENCES.map(|property| actor.get_text(property).unwrap()))
            };
            actors.map(|actor| (actor.path(), describe(actor))).collect()
        });
        assert_eq!(found, self.states[self.position], "{place}");
        Ok(())
    }
}

#[test]
fn saving_everything_and_loading_it_gives_what_the_model_holds() -> Result<()> {
    (0..12).try_for_each(|seed| {
        in_new_realm(|| {
            let mut editor =
                Editor { project: Project::new(), history: History::new(), states: vec![Model::new()], position: 0 };
            PACKAGES.into_iter().try_for_each(|name| editor.project.save(name))?;
            let mut rng = Rng::with_seed(seed);
            (0..100).try_for_each(|turn| {
                editor.act(&mut rng, turn)?;
                if turn % 20 == 19 { editor.check(&format!("seed {seed}, turn {turn}")) } else { Ok(()) }
            })
        })
    })
}
