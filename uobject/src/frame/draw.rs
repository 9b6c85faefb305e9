//! Drawing a tree in z order, without recursion.

use std::cmp::Reverse;

use super::state::State;
use super::{Canvas, Draw, Node};
use crate::handle::Obj;

#[derive(Clone, Copy)]
pub(super) struct DrawStep {
    node: Obj<Node>,
    /// The z order, and then 0 for the node itself or a child's position counted from 1.
    order: (i32, usize),
}

impl DrawStep {
    /// Stands for the node's own drawing, where the others stand for a whole subtree.
    const ITSELF: (i32, usize) = (0, 0);

    fn subtree(node: Obj<Node>, position: usize) -> Option<DrawStep> {
        let value = node.try_borrow().ok()?;
        value.visible.then_some(DrawStep { node, order: (value.z_order, position + 1) })
    }
}

impl State {
    pub fn draw(&self, root: Option<Obj<Node>>, canvas: &mut Canvas<'_>) {
        let mut steps = self.draw_steps.take();
        steps.extend(root.and_then(|root| DrawStep::subtree(root, 0)));
        while let Some(DrawStep { node, order }) = steps.pop() {
            let tree = self.tree.borrow();
            // An earlier node's `draw` may have removed it.
            let Some(place) = tree.get(node.erase()).filter(|place| place.is_running) else { continue };
            if order == DrawStep::ITSELF || place.children.is_empty() {
                drop(tree);
                if let Ok(Some(drawable)) = node.try_borrow_as::<dyn Draw>() {
                    drawable.draw(node, canvas);
                }
                continue;
            }
            let first = steps.len();
            steps.push(DrawStep { node, order: DrawStep::ITSELF });
            steps.extend(place.children.iter().map(|&node| DrawStep { node, order: DrawStep::ITSELF }));
            // The end of a borrow may run deferred code, so the children are read once the tree is free.
            drop(tree);
            let mut kept = first + 1;
            for position in first + 1..steps.len() {
                if let Some(step) = DrawStep::subtree(steps[position].node, position) {
                    steps[kept] = step;
                    kept += 1;
                }
            }
            steps.truncate(kept);
            steps[first..].sort_unstable_by_key(|step| Reverse(step.order));
        }
        self.draw_steps.set(steps);
    }
}
