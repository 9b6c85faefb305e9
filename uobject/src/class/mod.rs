//! Classes: their static descriptions, the lists that linking builds, and the registry.

mod added;
mod declare;
mod field_type;
mod hooks;
pub mod implements;
mod links;
mod made;
mod members;
mod overridden;
mod registry;
mod renumbering;
mod root;
mod route;
mod subclass_of;
mod traits;
mod virtuals;
mod whole;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

pub(crate) use added::Added;
pub use declare::{Declaration, Implementation, PropertyNames, Registration, Subobject};
pub(crate) use declare::{Extension, Memory};
pub use field_type::{ReflectedField, SerdeField};
pub(crate) use hooks::HookCall;
pub use hooks::{Change, ChangeCause, HookTable, Hooks, HooksMarker, Migration, ObjectInitializer};
pub(crate) use links::{CopyPlan, CopyStep, Links, UNPLACED};
pub(crate) use made::{Closure, Description, Role, Signature, Version, claim_class};
pub(crate) use members::{Member, Named};
pub(crate) use overridden::HookSet;
use overridden::SharedHookSet;
pub(crate) use registry::{add_to_realm, forget_realm, has_class_at};
pub use registry::{classes, find_class, try_find_class};
pub(crate) use renumbering::Renumbering;
pub(crate) use route::FieldRoute;
pub use subclass_of::SubclassOf;
pub use traits::{
    Anyone, BaseOf, Creatable, Declares, DeclaresInterface, Interface, InterfaceMarker, IsA, ObjectType, UClass,
    project_interface,
};
pub use virtuals::{Body, Virtual, VirtualRegistration, VirtualTable};

use crate::reflect::{Contents, Field, Meta, find_field};

/// The description of a class. There is one for each `#[uclass]`, and for each [run-time class](crate::runtime) of each
/// realm. It lasts as long as the process.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// #[uclass]
/// struct Enemy {
///     #[base]
///     actor: Actor,
///     loot: Vec<String>,
/// }
///
/// let class = Enemy::static_class();
/// assert_eq!(class.parent(), Some(Actor::static_class()));
/// let names: Vec<_> = class.properties().iter().map(|property| property.name()).collect();
/// assert_eq!(names, ["health", "loot"]);
/// ```
#[doc(alias = "UClass")]
pub struct Class {
    pub(crate) declared: Declaration,
    pub(crate) memory: Memory,
    /// How its run-time subclasses lie in memory, and so itself if it is one.
    pub(crate) extension: Extension,
    pub(crate) made: Option<&'static made::Made>,
    /// Only a compiled class has its links here.
    links: OnceLock<Links>,
    /// Those of its own hooks that are known to have their default bodies.
    default_hooks: SharedHookSet,
}

impl Class {
    /// The name, such as `Actor`.
    pub fn name(&self) -> &'static str {
        self.declared.name
    }

    /// The path, such as `/Script/my_game.Actor`.
    pub fn path(&'static self) -> &'static str {
        &self.links().path
    }

    /// Other names and paths that find this class, such as those that it had before.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.declared.aliases
    }

    /// The parent class. Only [`Object`](crate::Object) has none.
    #[doc(alias = "GetSuperClass")]
    pub fn parent(&self) -> Option<&'static Class> {
        self.declared.parent.map(|parent| parent()).or_else(|| Some(self.made?.parent))
    }

    /// Whether it was made by a [`ClassBuilder`](crate::runtime::ClassBuilder).
    pub fn is_runtime(&self) -> bool {
        self.made.is_some()
    }

    /// Stands for the properties and functions that it has now, so it can key a cache. It is 0 for a compiled class.
    #[inline]
    pub fn revision(&'static self) -> u64 {
        self.links().version.as_ref().map_or(0, |version| version.revision)
    }

    /// The chain of classes from the root class down to this one.
    pub fn lineage(&'static self) -> &'static [&'static Class] {
        &self.links().lineage
    }

    /// Whether this is `T` or a subclass of it, or implements the interface `T`.
    #[inline]
    pub fn is_a<T: ObjectType + ?Sized>(&'static self) -> bool {
        T::includes(self)
    }

    /// Whether this is `base` or a subclass of it. It takes constant time.
    #[doc(alias = "IsChildOf")]
    #[inline]
    pub fn derives_from(&'static self, base: &'static Class) -> bool {
        self == base || self.lineage().get(base.lineage().len() - 1) == Some(&base)
    }

    /// All classes below this one, at any depth, sorted by path.
    pub fn subclasses(&'static self) -> impl Iterator<Item = &'static Class> {
        classes().filter(move |&class| class != self && class.derives_from(self))
    }

    /// The names of the interfaces that it or a parent implements.
    pub fn interfaces(&'static self) -> impl Iterator<Item = &'static str> {
        self.links().interfaces.iter().map(|implementation| implementation.name)
    }

    /// The size of an object's value in bytes.
    pub fn size(&self) -> usize {
        self.memory.layout.size()
    }

    /// Whether it has an `instanced` or `subobject` property, at any depth.
    pub fn can_hold_parts(&'static self) -> bool {
        self.links().can_hold_parts()
    }

    /// Whether only its subclasses can be created.
    pub fn is_abstract(&self) -> bool {
        self.declared.is_abstract
    }

    /// The class that alone may create and destroy objects of this one, if there is one.
    pub fn creator(&'static self) -> Option<&'static Class> {
        self.links().creator
    }

    /// The family of ini files that it reads, such as `Game`, if it or a parent names one.
    pub(crate) fn config_family(&'static self) -> Option<&'static str> {
        self.lineage()
            .iter()
            .rev()
            .find_map(|class| class.declared.config_family.or_else(|| class.description()?.config_family))
    }

    /// The version of this class's own saved data, without regard to its parents. It starts at 0.
    pub fn version(&self) -> u32 {
        self.declared.version
    }

    /// Its doc comment and `meta(…)` entries.
    pub fn meta(&self) -> &Meta {
        self.description().map_or(&self.declared.meta, |description| &description.meta)
    }

    /// All properties, those of the root-most class first.
    #[doc(alias = "PropertyLink", alias = "property_link")]
    #[inline]
    pub fn properties(&'static self) -> &'static [Field] {
        &self.links().property_link
    }

    /// The properties that this class adds to its parent's: the end of [`properties`](Self::properties).
    pub fn own_properties(&'static self) -> &'static [Field] {
        let all = self.properties();
        all.get(self.parent().map_or(0, |parent| parent.properties().len())..).unwrap_or_default()
    }

    /// The property with this name or alias, matched without case and underscores.
    #[doc(alias = "FindPropertyByName")]
    pub fn property(&'static self, name: &str) -> Option<&'static Field> {
        Some(&self.properties()[find_field(self.properties(), name)?])
    }

    /// The properties that a new object takes from an unedited class default object: config and subobjects.
    pub fn post_construct_link(&'static self) -> impl Iterator<Item = &'static Field> {
        let links = self.links();
        links.post_construct_link.iter().map(|&index| &links.property_link[index])
    }

    /// The properties that the collector visits: those that can keep an object alive.
    pub fn reference_link(&'static self) -> impl Iterator<Item = &'static Field> {
        let all = self.links().property_link.iter().zip(&self.links().property_contents);
        all.filter(|(_, held)| held.intersects(Contents::TRACED)).map(|(field, _)| field)
    }

    #[inline]
    pub(crate) fn links(&'static self) -> &'static Links {
        self.links.get().unwrap_or_else(|| self.other_links())
    }

    #[cold]
    #[inline(never)]
    fn other_links(&'static self) -> &'static Links {
        self.made.map_or_else(|| self.links.get_or_init(|| Links::build(self, None)), made::Made::links)
    }
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl Hash for Class {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.declared.path())
    }
}
