//! Who is whose child.
//!
//! A callback has its own node mutably borrowed, so the links are kept here, beside the objects. The
//! `children` property follows them after each change, and they follow it after a copy, load or undo.

use std::hash::BuildHasherDefault;
use std::ops::Range;

use ahash::AHashSet;

use super::Node;
use super::backlog::Edit;
use super::by_slot::BySlot;
use super::children::Children;
use super::lifecycle::Cleanup;
use super::state::State;
use crate::change::{check_move, note_new_parent};
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::{HeldName, Name};
use crate::realm::{Strong, Tracked, find_object, with_objects};
use crate::template::{hold, transient_package};

#[derive(Clone, Default)]
pub(super) struct Place {
    pub parent: Option<Obj<Node>>,
    /// The parent that it had, while it and its descendants exit.
    pub leaving: Option<Obj<Node>>,
    pub children: Children<Obj<Node>>,
    pub is_running: bool,
    /// It is the overlay or a scene that the director holds.
    pub is_root: bool,
    /// It has been given its default update, and has not lost its schedules since.
    pub has_entered: bool,
}

#[derive(Default)]
pub(super) struct Tree(pub Tracked<Obj<Object>, Place, BuildHasherDefault<BySlot>>);

impl Tree {
    pub fn get(&self, node: Obj<Object>) -> Option<&Place> {
        self.0.get(&node)
    }

    pub fn get_mut(&mut self, node: Obj<Node>) -> Option<&mut Place> {
        self.0.get_mut(&node.erase())
    }

    /// Only for a live node, whose death will remove the entry.
    pub fn place(&mut self, node: Obj<Node>) -> &mut Place {
        self.0.entry(node.erase()).or_default()
    }

    pub fn parent(&self, node: Obj<Node>) -> Option<Obj<Node>> {
        self.get(node.erase())?.parent
    }

    pub fn children(&self, node: Obj<Node>) -> impl DoubleEndedIterator<Item = Obj<Node>> {
        self.get(node.erase()).into_iter().flat_map(|place| place.children.nodes())
    }

    pub fn is_running(&self, node: Obj<Object>) -> bool {
        self.get(node).is_some_and(|place| place.is_running)
    }

    /// `root` and its descendants, each before its children.
    pub fn subtree(&self, root: Obj<Node>) -> Vec<Obj<Node>> {
        let (mut found, mut ahead) = (vec![root], Vec::new());
        ahead.extend(self.children(root).rev());
        while let Some(node) = ahead.pop() {
            found.push(node);
            ahead.extend(self.children(node).rev());
        }
        found
    }

    fn is_within(&self, node: Obj<Node>, ancestor: Obj<Node>) -> bool {
        let mut line = std::iter::successors(Some(node), |&node| self.parent(node));
        node == ancestor || (self.children(ancestor).next().is_some() && line.any(|node| node == ancestor))
    }

    /// One of the children that `node` lists may have been its ancestor, and have yet to hear that it is no more. Gives
    /// each node that has lost its parent by this, with that parent.
    fn cut_outdated_links(&mut self, node: Obj<Node>, listed: &[Obj<Node>]) -> Vec<(Obj<Node>, Obj<Node>)> {
        if !listed.iter().any(|&child| child.outer() == Some(node.erase()) && self.is_within(node, child)) {
            return Vec::new();
        }
        let line = std::iter::successors(Some(node), |&node| self.parent(node));
        let links = line.filter_map(|child| Some((child, self.parent(child)?)));
        let outdated = Vec::from_iter(links.filter(|(child, parent)| child.outer() != Some(parent.erase())));
        for &(child, parent) in &outdated {
            self.unlist(parent, child.erase());
            self.place(child).parent = None;
        }
        outdated
    }

    fn unlist(&mut self, parent: Obj<Node>, child: Obj<Object>) {
        if let Some(Place { children, .. }) = self.get_mut(parent) {
            children.remove(child);
        }
    }
}

/// The name under which `child` can move inside `parent`.
fn name_inside(child: Obj<Node>, parent: Obj<Node>) -> Result<HeldName> {
    let held = child.held_name();
    let name = *held;
    let is_taken = || find_object::<Object>(parent, name).is_some_and(|other| other != child.erase());
    let name = if name.looks_generated_for(child.class().name()) && is_taken() { Name::NONE } else { name };
    check_move(child.erase(), parent.erase(), name).map(|()| HeldName::of(name))
}

/// So that a former child is no longer saved, copied or destroyed with its parent.
fn move_out(node: Obj<Node>) {
    let outside = transient_package();
    // A subobject or a creator's object may not move, and stays where it is.
    let _ = node.rename(outside, *node.held_name()).or_else(|_| node.rename(outside, Name::NONE));
}

impl State {
    /// The instances of a template see the list of children and their outers change together.
    fn batch_as_one<R>(&self, change: impl FnOnce() -> R) -> R {
        self.batch(|| hold(Default::default(), change).0)
    }

    pub fn add_child(&self, parent: Obj<Node>, child: Obj<Node>) -> Result<()> {
        let present = self.tree.borrow().parent(child).filter(Obj::is_alive);
        // `move_to` is no remedy for a cycle, which `move_node` reports.
        if let Some(present) = present.filter(|_| !self.tree.borrow().is_within(parent, child)) {
            return Err(error!(
                NotAllowed,
                "cannot add {child} to {parent}: it is a child of {present} already; use `move_to` to move it"
            ));
        }
        self.move_node(child, parent)
    }

    pub fn move_node(&self, child: Obj<Node>, parent: Obj<Node>) -> Result<()> {
        let name = self.check_link(child, parent).and_then(|()| name_inside(child, parent));
        let name = name.map_err(|error| error.context(format!("cannot add {child} to {parent}")))?;
        self.link(child, parent, || child.rename(parent, *name))
    }

    pub fn link_node(&self, child: Obj<Node>, parent: Obj<Node>) -> Result<()> {
        self.check_link(child, parent).map_err(|error| error.context(format!("cannot link {child} to {parent}")))?;
        self.link(child, parent, || Ok(()))
    }

    fn link(&self, child: Obj<Node>, parent: Obj<Node>, move_inside: impl FnOnce() -> Result<()>) -> Result<()> {
        self.listen();
        let count = child.retain();
        self.batch_as_one(|| {
            let former = self.tree.borrow().parent(child);
            // Listeners run as it leaves, and may link either node.
            if self.unlink(child, Cleanup::KeepSchedules) {
                if let Some(other) = self.tree.borrow().parent(child) {
                    return Err(error!(
                        NotAllowed,
                        "a listener has made {child} a child of {other} while it was being moved"
                    ));
                }
                if let Err(error) = self.check_link(child, parent) {
                    if let Some(former) = former.filter(|&former| self.check_link(child, former).is_ok()) {
                        self.append(count, former, || Ok(()))?;
                    }
                    return Err(error);
                }
            }
            self.append(count, parent, move_inside)
        })
    }

    /// For a node without a parent, which may be linked to this one.
    fn append(&self, count: Strong<Node>, parent: Obj<Node>, move_inside: impl FnOnce() -> Result<()>) -> Result<()> {
        let (child, mut tree) = (*count, self.tree.borrow_mut());
        tree.place(parent).children.extend([child]);
        tree.place(child).parent = Some(parent);
        drop(tree);
        note_new_parent(child.erase());
        self.ask_to_enter(child);
        let moved = move_inside();
        self.edit(parent, Edit::Append(count));
        moved
    }

    fn check_link(&self, child: Obj<Node>, parent: Obj<Node>) -> Result<()> {
        parent.try_class().and(child.try_class())?;
        let tree = self.tree.borrow();
        if tree.is_within(parent, child) {
            return Err(error!(Cycle, "a node cannot be its own descendant"));
        }
        if tree.get(child.erase()).is_some_and(|place| place.is_root) {
            return Err(error!(NotAllowed, "the director holds it as a scene or as the overlay"));
        }
        Ok(())
    }

    pub fn remove_from_parent(&self, child: Obj<Node>) -> bool {
        self.batch_as_one(|| {
            let had_parent = self.unlink(child, Cleanup::Unschedule);
            if had_parent {
                move_out(child);
            }
            had_parent
        })
    }

    pub fn remove_all_children(&self, parent: Obj<Node>) {
        let children = self.tree.borrow_mut().get_mut(parent).map(|place| std::mem::take(&mut place.children));
        let children = children.unwrap_or_default();
        if !children.is_empty() {
            self.batch_as_one(|| {
                children.nodes().for_each(|child| _ = self.orphan(child, Cleanup::Unschedule));
                self.edit(parent, Edit::Clear);
                children.nodes().for_each(move_out);
            });
        }
    }

    /// Takes a child out of its parent's list and property. Says whether it had a parent.
    fn unlink(&self, child: Obj<Node>, cleanup: Cleanup) -> bool {
        let Some(parent) = self.orphan(child, cleanup) else { return false };
        self.tree.borrow_mut().unlist(parent, child.erase());
        self.edit(parent, Edit::Remove(child.erase()));
        true
    }

    /// Clears a live child's own link and stops it. Gives the parent that it had.
    fn orphan(&self, child: Obj<Node>, cleanup: Cleanup) -> Option<Obj<Node>> {
        let count = child.try_retain().ok()?;
        let parent = self.tree.borrow_mut().get_mut(child)?.parent.take()?;
        note_new_parent(child.erase());
        self.stop(count, Some(parent), cleanup);
        Some(parent)
    }

    /// Makes the links agree with a `children` property that something else has written.
    pub fn follow_property(&self, node: Obj<Node>) {
        match node.try_borrow().is_ok() && !self.backlog.has_edits_for(node) {
            true => self.relink(node),
            false => self.edit_and_settle(node, Edit::Reread),
        }
    }

    /// The same for a node that can be read. It works only on the stretch in which the two lists differ.
    pub fn relink(&self, node: Obj<Node>) {
        let differences = node.try_borrow().map(|value| {
            let (tree, none) = (self.tree.borrow(), Children::default());
            let (linked, listed) = (tree.get(node.erase()).map_or(&none, |place| &place.children), &value.children);
            let is_same = |(linked, listed): &(Obj<Node>, Obj<Node>)| linked == listed;
            let start = linked.nodes().zip(listed.nodes()).take_while(is_same).count();
            let from_the_end = linked.nodes().rev().zip(listed.nodes().rev());
            let end = from_the_end.take(linked.len().min(listed.len()) - start).take_while(is_same).count();
            (start..linked.len() - end, Vec::from_iter(listed.range(start..listed.len() - end).map(|child| **child)))
        });
        if let Ok((stretch, listed)) = differences {
            self.relink_stretch(node, stretch, listed);
        }
    }

    fn relink_stretch(&self, node: Obj<Node>, stretch: Range<usize>, mut listed: Vec<Obj<Node>>) {
        if (stretch.is_empty() && listed.is_empty()) || !node.is_alive() {
            return;
        }
        self.listen();
        let mut tree = self.tree.borrow_mut();
        let outdated = tree.cut_outdated_links(node, &listed);
        let before = Vec::from_iter(tree.place(node).children.range(stretch.clone()).copied());
        // Any list can be written by hand, but only distinct inner objects are sure to make a tree.
        let (was_here, mut kept) = (AHashSet::from_iter(before.iter().copied()), AHashSet::new());
        listed.retain(|&child| {
            let is_free = !tree.get(child.erase()).is_some_and(|place| place.is_root) && !tree.is_within(node, child);
            let is_elsewhere_in_list = tree.parent(child) == Some(node) && !was_here.contains(&child);
            child.outer() == Some(node.erase()) && is_free && !is_elsewhere_in_list && kept.insert(child)
        });
        tree.place(node).children.splice(stretch, listed.iter().copied());
        drop(tree);
        self.batch(|| {
            for (child, parent) in outdated {
                child.try_retain().into_iter().for_each(|count| self.stop(count, Some(parent), Cleanup::KeepSchedules));
            }
            for &gone in before.iter().filter(|child| !kept.contains(child)) {
                // An undone move lists it under its earlier parent, which may have heard first.
                let cleanup = if gone.outer().is_some_and(|outer| outer.is_a::<Node>()) {
                    Cleanup::KeepSchedules
                } else {
                    Cleanup::Unschedule
                };
                self.orphan(gone, cleanup);
            }
            for child in listed {
                let previous = self.tree.borrow().parent(child);
                if previous != Some(node) {
                    previous.inspect(|&previous| self.tree.borrow_mut().unlist(previous, child.erase()));
                    self.orphan(child, Cleanup::KeepSchedules);
                    self.tree.borrow_mut().place(child).parent = Some(node);
                    note_new_parent(child.erase());
                    self.ask_to_enter(child);
                }
            }
        });
    }

    /// A node that is revived is still in its parent's property, which counts it.
    pub fn readmit_if_revived(&self, object: Obj<Object>) {
        let Some(node) = object.cast::<Node>().filter(|node| node.ref_count() > 0) else { return };
        let parent = node.outer().and_then(|outer| outer.cast::<Node>());
        let stray_from = parent.filter(|&parent| self.tree.borrow().parent(node) != Some(parent));
        self.batch(|| {
            if let Some(parent) = stray_from {
                self.readmit(parent, node);
            }
            self.follow_property(node);
        });
    }

    /// A short list is read again whole, since a recycled node may have lost children as well.
    fn readmit(&self, parent: Obj<Node>, child: Obj<Node>) {
        let value =
            parent.try_borrow().ok().filter(|value| value.children.len() > 64 && !self.backlog.has_edits_for(parent));
        match value.map(|value| self.place_among_siblings(parent, &value, child)) {
            Some(Some(position)) => self.relink_stretch(parent, position..position, vec![child]),
            Some(None) => {}
            None => self.follow_property(parent),
        }
    }

    /// Where a child that the property lists belongs in the tree: beside the nearest one that is in both.
    fn place_among_siblings(&self, parent: Obj<Node>, value: &Node, child: Obj<Node>) -> Option<usize> {
        let (tree, own) = (self.tree.borrow(), value.children.position(child.erase())?);
        let Some(Place { children: linked, .. }) = tree.get(parent.erase()) else { return Some(0) };
        let position_of =
            |sibling: Obj<Node>| (tree.parent(sibling) == Some(parent)).then(|| linked.position(sibling.erase()))?;
        (1..).find_map(|distance| match (own.checked_sub(distance), value.children.get(own + distance)) {
            (None, _) => Some(0),
            (_, None) => Some(linked.len()),
            (Some(before), Some(after)) => {
                position_of(**after).or_else(|| Some(position_of(**value.children.get(before)?)? + 1))
            }
        })
    }

    pub fn forget_node(&self, dead: Obj<Object>) {
        let Some(place) = self.tree.borrow_mut().0.remove(&dead) else { return };
        self.batch(|| {
            place.children.nodes().for_each(|child| _ = self.orphan(child, Cleanup::Unschedule));
            let Some(parent) = place.parent.filter(Obj::is_alive) else { return };
            self.tree.borrow_mut().unlist(parent, dead);
            if !with_objects(|objects| objects.is_buried(dead)) {
                self.edit(parent, Edit::Remove(dead));
            }
        });
    }

    /// Moves out the descendants that someone else retains, as `node` is about to end with all inside it.
    pub fn spare_retained(&self, node: Obj<Node>) {
        let mut ahead = Vec::from_iter(self.tree.borrow().children(node));
        while let Some(child) = ahead.pop() {
            if child.ref_count() > 1 {
                move_out(child);
            } else {
                ahead.extend(self.tree.borrow().children(child));
            }
        }
    }
}
