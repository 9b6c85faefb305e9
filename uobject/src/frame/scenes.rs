//! The stack of scenes, and the overlay.

use super::lifecycle::Cleanup;
use super::state::{State, with_state};
use super::{Director, Node};
use crate::class::IsA;
use crate::error::{Result, error};
use crate::gc::Anchor;
use crate::handle::Obj;
use crate::realm::Strong;

const STACK: &str = "the scene stack";
const OVERLAY: &str = "the director's overlay";

/// The director's count on a root node.
struct Held {
    node: Strong<Node>,
    /// Lets `why_alive` say who holds it.
    _label: Anchor<Obj<Node>>,
}

impl Held {
    fn new(label: &str, node: Strong<Node>) -> Held {
        Held { _label: Anchor::new(label, *node), node }
    }
}

#[derive(Default)]
pub(super) struct Scenes {
    /// Requests change it at once, and the switch makes `running` its top.
    stack: Vec<Held>,
    running: Option<Held>,
    overlay: Option<Held>,
    /// The last scene has gone, and no other has come since.
    pub has_run_out: bool,
}

fn handle(held: Option<&Held>) -> Option<Obj<Node>> {
    held.map(|held| *held.node)
}

/// [`Scenes`] without the counts, for a checkpoint.
pub(super) struct Staging {
    stack: Vec<Obj<Node>>,
    running: Option<Obj<Node>>,
    overlay: Option<Obj<Node>>,
    has_run_out: bool,
}

impl Staging {
    pub fn scenes(&self) -> Scenes {
        let hold = |label| move |node| Held::new(label, Strong::another(node));
        Scenes {
            stack: self.stack.iter().copied().map(hold(STACK)).collect(),
            running: self.running.map(hold(STACK)),
            overlay: self.overlay.map(hold(OVERLAY)),
            has_run_out: self.has_run_out,
        }
    }
}

impl Scenes {
    pub fn staging(&self) -> Staging {
        let stack = self.stack.iter().map(|held| *held.node).collect();
        Staging { stack, running: self.running(), overlay: self.overlay(), has_run_out: self.has_run_out }
    }

    pub fn running(&self) -> Option<Obj<Node>> {
        handle(self.running.as_ref())
    }

    pub fn overlay(&self) -> Option<Obj<Node>> {
        handle(self.overlay.as_ref())
    }

    pub fn is_shown(&self, node: Obj<Node>) -> bool {
        [self.running(), self.overlay()].contains(&Some(node))
    }

    fn is_stacked(&self, node: Obj<Node>) -> bool {
        self.stack.iter().any(|held| *held.node == node)
    }

    fn pop(&mut self) -> Option<Held> {
        let top = self.stack.pop()?;
        self.has_run_out = self.stack.is_empty();
        Some(top)
    }
}

/// Scenes. Any node without a parent can be one. A request takes effect at the next frame's scene
/// switch, which is in the same frame for one made during input or the tick; the last request wins.
impl Director {
    /// Starts the first scene.
    ///
    /// # Errors
    /// If there is a scene already, and as for [`push_scene`](Self::push_scene).
    #[doc(alias = "runWithScene")]
    pub fn run_scene<T: IsA<Node>>(scene: Obj<T>) -> Result<()> {
        match with_state(|state| handle(state.scenes.borrow().stack.last())).filter(Obj::is_alive) {
            Some(top) => Err(error!(NotAllowed, "cannot run {scene}: {top} runs; use `replace_scene` or `push_scene`")),
            None => Director::push_scene(scene),
        }
    }

    /// Retains `scene` and puts it on top. The one below exits, and its updates and timers wait until it is uncovered.
    ///
    /// # Errors
    /// If the node is dead, has a parent, is the overlay or is on the stack already.
    #[doc(alias = "pushScene")]
    pub fn push_scene<T: IsA<Node>>(scene: Obj<T>) -> Result<()> {
        with_state(|state| state.claim_root(scene.upcast(), STACK).map(|held| state.push_scene(held)))
    }

    /// Puts `scene` in the place of the top scene, if there is one, which is unscheduled and released.
    ///
    /// # Errors
    /// As for [`push_scene`](Self::push_scene).
    #[doc(alias = "replaceScene")]
    pub fn replace_scene<T: IsA<Node>>(scene: Obj<T>) -> Result<()> {
        with_state(|state| {
            let held = state.claim_root(scene.upcast(), STACK)?;
            let replaced = state.scenes.borrow_mut().pop();
            state.push_scene(held);
            state.let_go(replaced);
            Ok(())
        })
    }

    /// Takes off the top scene, so that the one below enters again. Without one below, the director
    /// ends at its next step. Says whether there was a scene.
    #[doc(alias = "popScene")]
    pub fn pop_scene() -> bool {
        with_state(|state| {
            let popped = state.scenes.borrow_mut().pop();
            let had_scene = popped.is_some();
            state.let_go(popped);
            had_scene
        })
    }

    /// The scene that has entered, which until the switch is not one that was just asked for.
    #[doc(alias = "getRunningScene")]
    pub fn running_scene() -> Option<Obj<Node>> {
        with_state(|state| state.scenes.borrow().running()).filter(Obj::is_alive)
    }

    /// Sets the node that runs beside every scene and is drawn over it, or removes it. It enters at once.
    ///
    /// # Errors
    /// If the node is dead, has a parent or is a scene.
    #[doc(alias = "setNotificationNode")]
    pub fn set_overlay(overlay: Option<Obj<Node>>) -> Result<()> {
        with_state(|state| {
            if overlay == state.scenes.borrow().overlay() {
                return Ok(());
            }
            if let Some(node) = overlay.filter(|&node| state.scenes.borrow().is_shown(node)) {
                return Err(error!(NotAllowed, "the running scene {node} cannot be the overlay"));
            }
            let held = overlay.map(|node| state.claim_root(node, OVERLAY)).transpose()?;
            let replaced = std::mem::replace(&mut state.scenes.borrow_mut().overlay, held);
            state.batch(|| {
                state.let_go(replaced);
                overlay.into_iter().for_each(|node| state.start(node));
            });
            Ok(())
        })
    }

    /// The node given to [`set_overlay`](Self::set_overlay).
    pub fn overlay() -> Option<Obj<Node>> {
        with_state(|state| state.scenes.borrow().overlay()).filter(Obj::is_alive)
    }
}

impl State {
    fn claim_root(&self, node: Obj<Node>, label: &str) -> Result<Held> {
        let refuse = |why: &str| Err(error!(NotAllowed, "cannot give {node} to {label}: {why}"));
        node.try_class().map_err(|error| error.context(format_args!("cannot give a node to {label}")))?;
        let (scenes, mut tree) = (self.scenes.borrow(), self.tree.borrow_mut());
        if tree.parent(node).is_some() {
            return refuse("it has a parent");
        }
        if scenes.is_stacked(node) {
            return refuse("it is on the scene stack");
        }
        if scenes.overlay() == Some(node) {
            return refuse("it is the overlay");
        }
        self.listen();
        tree.place(node).is_root = true;
        Ok(Held::new(label, node.retain()))
    }

    fn push_scene(&self, held: Held) {
        let mut scenes = self.scenes.borrow_mut();
        scenes.stack.push(held);
        scenes.has_run_out = false;
    }

    /// Gives up one hold on a root. It stops unless it is shown, and is unscheduled unless it is on the stack.
    fn let_go(&self, held: Option<Held>) {
        let Some(Held { node, .. }) = held else { return };
        let scenes = self.scenes.borrow();
        let (is_shown, is_stacked) = (scenes.is_shown(*node), scenes.is_stacked(*node));
        drop(scenes);
        if !is_shown {
            self.tree.borrow_mut().get_mut(*node).into_iter().for_each(|place| place.is_root = is_stacked);
            self.batch(|| self.stop(node, None, if is_stacked { Cleanup::KeepSchedules } else { Cleanup::Unschedule }));
        }
    }

    /// The scene that should run, after those that were destroyed have been taken off.
    fn top_scene(&self) -> Option<Obj<Node>> {
        let mut scenes = self.scenes.borrow_mut();
        while handle(scenes.stack.last()).is_some_and(|top| !top.is_alive()) {
            scenes.pop();
        }
        handle(scenes.stack.last())
    }

    pub fn switch_scene(&self) {
        // The last scene, once popped, runs until the director ends.
        if self.top_scene().is_none_or(|top| Some(top) == self.scenes.borrow().running()) {
            return;
        }
        let old = self.scenes.borrow_mut().running.take();
        self.let_go(old);
        // Its exit may have asked for yet another.
        let Some(new) = self.top_scene() else { return };
        self.scenes.borrow_mut().running = Some(Held::new(STACK, new.retain()));
        self.batch(|| self.start(new));
    }

    /// Also releases the scenes that are started by those that exit.
    pub fn clear_scenes(&self) {
        let next = || {
            let mut scenes = self.scenes.borrow_mut();
            scenes.running.take().or_else(|| scenes.pop()).or_else(|| scenes.overlay.take())
        };
        while let Some(held) = next() {
            self.let_go(Some(held));
        }
        self.scenes.borrow_mut().has_run_out = false;
    }
}
