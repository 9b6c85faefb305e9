//! The class of the scene tree, and the callbacks that its subclasses override.

use super::Canvas;
use super::backlog::Edit;
use super::children::Children;
use super::state::with_state;
use crate::class::{Change, Hooks, IsA, ObjectInitializer, ObjectType};
use crate::error::Result;
use crate::handle::Obj;
use crate::realm::{IntoName, ObjectFlags, Strong, find_object};
use uobject_derive::{uclass, uinterface};

/// A node of a scene tree. Subclass it, and implement any of [`Enter`], [`Exit`], [`Update`] and [`Draw`].
///
/// The tree is changed through handles, with [`add_child`](Obj::add_child) and its neighbours. They
/// work whichever nodes are borrowed, so any callback may use them on any node, its own included.
///
/// An error from a callback stops nothing else. The director's step returns it when the frame is complete.
///
/// A child is an inner object of its parent and a [`Strong`] in its `children` property, so a tree is
/// saved, duplicated and used as a template as a whole. `subobject` fields that are nodes start as children.
///
/// ```
/// # use uobject::prelude::*;
/// use uobject::frame::Node;
///
/// let (ship, gun) = (create::<Node>()?, create::<Node>()?);
/// ship.add_child(gun)?;
/// gun.rename(ship, "Gun")?;
/// assert_eq!(ship.find_child::<Node>("Gun"), Some(gun));
///
/// gun.remove_from_parent();
/// assert_eq!(ship.children().count(), 0);
/// # uobject::Result::<()>::Ok(())
/// ```
#[uclass(hooks)]
#[derive(Debug)]
#[doc(alias = "Scene")]
pub struct Node {
    /// Siblings are drawn from lowest to highest, and those below 0 behind their parent.
    pub z_order: i32,
    /// Whether it and its descendants are drawn. Hidden nodes are still updated.
    #[uproperty(default = true)]
    pub visible: bool,
    /// The children, in the order in which they were added.
    #[uproperty(instanced)]
    pub(super) children: Children<Strong<Node>>,
}

impl Hooks for Node {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        // A recycled node still has its other inner objects.
        let parts =
            init.object().inner_objects().filter(|inner| inner.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT));
        self.children.extend(parts.filter_map(|part| part.cast::<Node>()).map(|part| part.retain()));
    }

    fn post_init(this: Obj<Self>) {
        with_state(|state| state.follow_property(this));
    }

    fn post_load(this: Obj<Self>) {
        with_state(|state| state.follow_property(this));
    }

    fn last_release(this: Obj<Self>) {
        with_state(|state| state.spare_retained(this));
    }

    fn post_change(this: Obj<Self>, change: &Change) {
        if change.property.name() == "children" {
            with_state(|state| state.follow_property(this));
        }
    }
}

/// A [`Node`] that acts when it starts running.
#[uinterface]
pub trait Enter {
    /// It has become part of the running scene or the overlay. Its children enter after it.
    #[doc(alias = "onEnter")]
    fn enter(&mut self, this: Obj<Node>) -> Result<()>;
}

/// A [`Node`] that acts when it stops running.
#[uinterface]
pub trait Exit {
    /// It was removed, or its scene was left. Its children exit after it.
    ///
    /// A node that is [destroyed](Obj::destroy) is dead at once, and gets [`Hooks::begin_destroy`] instead.
    #[doc(alias = "onExit")]
    fn exit(&mut self, this: Obj<Node>) -> Result<()>;
}

/// A [`Node`] that acts in each frame while it runs. Entering schedules it, with priority 0.
///
/// ```
/// # use uobject::prelude::*;
/// use uobject::frame::{Director, Node, Update};
///
/// #[uclass(implements(Update))]
/// struct Clock {
///     #[base]
///     node: Node,
///     seconds: f32,
/// }
///
/// impl Update for Clock {
///     fn update(&mut self, _this: Obj<Node>, delta: f32) -> uobject::Result<()> {
///         self.seconds += delta;
///         Ok(())
///     }
/// }
///
/// let clock = create::<Clock>()?;
/// Director::run_scene(clock)?;
/// Director::step(0.5)?; // The scene enters in this frame, and is updated from the next one on.
/// Director::step(0.5)?;
/// assert_eq!(clock.borrow().seconds, 0.5);
/// # uobject::Result::<()>::Ok(())
/// ```
#[uinterface]
pub trait Update {
    /// `delta` is the scaled time since the last frame, in seconds. It is finite and never negative.
    #[doc(alias = "Tick")]
    fn update(&mut self, this: Obj<Node>, delta: f32) -> Result<()>;
}

/// A [`Node`] that can be seen.
#[uinterface]
pub trait Draw {
    /// Draws this node alone, after its children with a negative z order and before the others.
    fn draw(&self, this: Obj<Node>, canvas: &mut Canvas<'_>);
}

/// # The scene tree
///
/// A change shows in these methods at once. The [`Enter`] and [`Exit`] calls that it
/// causes come as soon as no object is borrowed: before the method returns, or else when the last guard
/// ends, which in a callback is right after it.
impl<T: IsA<Node>> Obj<T> {
    /// Retains `child` and moves it inside this node, as its last child. It enters if this node is running.
    ///
    /// A generated name that a sibling has is replaced by another.
    ///
    /// # Errors
    /// If either is dead, or `child` has a parent, is this node or an ancestor of it, is a scene or the
    /// overlay, has a sibling's name, or may not [move](Self::rename). Nothing changes then.
    #[doc(alias = "addChild")]
    pub fn add_child<C: IsA<Node>>(&self, child: Obj<C>) -> Result<()> {
        with_state(|state| state.add_child(self.upcast(), child.upcast()))
    }

    /// Takes the node out of the tree and releases it, which ends a [`create`](crate::create)d node that
    /// has no other count. Says whether it had a parent.
    ///
    /// It and its descendants exit and lose their updates and timers. It moves to the transient package,
    /// under a generated name if its own is taken there.
    #[doc(alias = "removeFromParent", alias = "removeChild")]
    pub fn remove_from_parent(&self) -> bool {
        with_state(|state| state.remove_from_parent(self.upcast()))
    }

    /// Removes every child, first to last.
    #[doc(alias = "removeAllChildren")]
    pub fn remove_all_children(&self) {
        with_state(|state| state.remove_all_children(self.upcast()));
    }

    /// Makes the node the last child of `parent`, whether or not it has one now. It exits and enters
    /// again, but keeps its updates and timers.
    ///
    /// # Errors
    /// As for [`add_child`](Self::add_child), except that it may have a parent.
    #[doc(alias = "setParent", alias = "reparent")]
    pub fn move_to<P: IsA<Node>>(&self, parent: Obj<P>) -> Result<()> {
        with_state(|state| state.move_node(self.upcast(), parent.upcast()))
    }

    /// Like [`move_to`](Self::move_to), but the node keeps its outer and its name.
    ///
    /// This is for code that mirrors another tree, in which a child may have been [renamed](Self::rename) out of its
    /// parent. Prefer `move_to` elsewhere: a load, a copy or a redo links only the children that lie inside their parent.
    ///
    /// # Errors
    /// If either is dead, or this node is `parent`, an ancestor of it, a scene or the overlay. Nothing changes then.
    pub fn link_to<P: IsA<Node>>(&self, parent: Obj<P>) -> Result<()> {
        with_state(|state| state.link_node(self.upcast(), parent.upcast()))
    }

    /// The node whose child this is. In [`Exit::exit`] it is still the one that the node is leaving.
    #[doc(alias = "getParent")]
    pub fn parent(&self) -> Option<Obj<Node>> {
        let parent = with_state(|state| state.tree.borrow().get(self.erase()).and_then(|at| at.parent.or(at.leaving)));
        parent.filter(Obj::is_alive)
    }

    /// The children as they are now, in the order in which they were added. One that leaves before its
    /// turn is passed over.
    #[doc(alias = "getChildren")]
    pub fn children(&self) -> impl Iterator<Item = Obj<Node>> + use<T> {
        let this = self.upcast::<Node>();
        let all = with_state(|state| state.tree.borrow().children(this).collect::<Vec<_>>());
        all.into_iter().filter(move |&child| is_child(this, child))
    }

    /// The child with this name, if it is a `C`. Name a child with [`rename`](Self::rename).
    #[doc(alias = "getChildByName")]
    pub fn find_child<C: ObjectType + ?Sized>(&self, name: impl IntoName) -> Option<Obj<C>> {
        find_object::<Node>(*self, name).filter(|&child| is_child(self.upcast(), child))?.cast()
    }

    /// Whether it has entered, and has not been removed or had its scene left since.
    #[doc(alias = "isRunning")]
    pub fn is_running(&self) -> bool {
        self.is_alive() && with_state(|state| state.tree.borrow().is_running(self.erase()))
    }

    /// Sets [`Node::z_order`]: now, or if the node is borrowed, once nothing is.
    #[doc(alias = "setLocalZOrder", alias = "reorderChild")]
    pub fn set_z_order(&self, z_order: i32) {
        with_state(|state| state.edit_and_settle(self.upcast(), Edit::ZOrder(z_order)));
    }

    /// Sets [`Node::visible`]: now, or if the node is borrowed, once nothing is.
    #[doc(alias = "setVisible")]
    pub fn set_visible(&self, visible: bool) {
        with_state(|state| state.edit_and_settle(self.upcast(), Edit::Visible(visible)));
    }
}

fn is_child(parent: Obj<Node>, child: Obj<Node>) -> bool {
    child.is_alive() && with_state(|state| state.tree.borrow().parent(child) == Some(parent))
}
