//! Classes: their static descriptions, the lists that linking builds, and the registry.

mod declare;
mod field_type;
mod hooks;
pub mod implements;
mod links;
mod members;
mod registry;
mod root;
mod route;
mod subclass_of;
mod traits;
mod virtuals;
mod whole;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

pub(crate) use declare::Memory;
pub use declare::{Declaration, Implementation, PropertyNames, Registration, Subobject};
pub use field_type::{ReflectedField, SerdeField};
pub(crate) use hooks::HookCall;
pub use hooks::{Change, ChangeCause, HookTable, Hooks, HooksMarker, Migration, ObjectInitializer};
pub(crate) use links::{CopyPlan, CopyStep, Links};
pub(crate) use members::{Member, Named};
pub use registry::{classes, find_class, try_find_class};
pub(crate) use route::FieldRoute;
pub use subclass_of::SubclassOf;
pub use traits::{
    Anyone, BaseOf, Creatable, Declares, DeclaresInterface, Interface, InterfaceMarker, IsA, ObjectType, UClass,
    project_interface,
};
pub(crate) use virtuals::DynamicOverride;
pub use virtuals::{Body, Virtual, VirtualRegistration, VirtualTable};

use crate::reflect::{Field, Meta, find_field};

/// The description of a class. There is one for each `#[uclass]`, and it lasts as long as the process.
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
    /// The overrides that it adds as closures. A compiled class has none, and no parent with any.
    pub(crate) dynamic_overrides: &'static [DynamicOverride],
    links: OnceLock<Links>,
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
        self.declared.parent.map(|parent| parent())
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

    /// The alignment of an object's value in bytes.
    pub fn align(&self) -> usize {
        self.memory.layout.align()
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
    pub fn config_family(&'static self) -> Option<&'static str> {
        self.lineage().iter().rev().find_map(|class| class.declared.config_family)
    }

    /// The version of this class's own saved data, without regard to its parents. It starts at 0.
    pub fn version(&self) -> u32 {
        self.declared.version
    }

    /// Its doc comment and `meta(…)` entries.
    pub fn meta(&self) -> &Meta {
        &self.declared.meta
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
        &all[all.len() - self.declared.fields.len()..]
    }

    /// The property with this name or alias, matched without case and underscores.
    #[doc(alias = "FindPropertyByName")]
    pub fn property(&'static self, name: &str) -> Option<&'static Field> {
        Some(&self.properties()[find_field(self.properties(), name)?])
    }

    /// The properties that a new object takes from an unedited class default object: config and subobjects.
    pub fn post_construct_link(&'static self) -> impl Iterator<Item = &'static Field> {
        self.links().post_construct_link.iter().map(|&index| &self.properties()[index])
    }

    /// The properties that the collector visits: those that can keep an object alive.
    pub fn reference_link(&'static self) -> impl Iterator<Item = &'static Field> {
        self.links().reference_link.iter()
    }

    #[inline]
    pub(crate) fn links(&'static self) -> &'static Links {
        self.links.get_or_init(|| Links::build(self))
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
