//! Classes that are made at run time: who has each, and the versions that it goes through.
#![allow(unsafe_code, reason = "a class's present version is behind an atomic pointer")]

use std::any::Any;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use ahash::AHashMap;
use parking_lot::Mutex;

use super::added::Extended;
use super::{Class, Declaration, Links, Virtual, registry};
use crate::error::Result;
use crate::handle::Object;
use crate::reflect::lasting::{charge, lasting, lasting_anyway};
use crate::reflect::{Field, Kind, Meta, Type};

/// What only a run-time class has.
pub(crate) struct Made {
    pub(super) parent: &'static Class,
    pub(super) id: usize,
    present: AtomicPtr<Links>,
    /// The id of the realm that has it, or 0.
    realm: AtomicU64,
    /// Where that realm keeps its closures.
    pub position: AtomicUsize,
}

/// What a definition states, but for its closures and defaults. Equal ones are shared by all realms.
pub(crate) struct Description {
    pub meta: Meta,
    pub config_family: Option<&'static str>,
    pub fields: &'static [Field],
    /// What each closure is.
    pub roles: Vec<Role>,
}

pub(crate) enum Role {
    Function(Signature),
    /// It overrides a compiled method.
    Virtual(&'static Virtual),
    /// It overrides the function of this name that a run-time ancestor has.
    Override(String),
}

pub(crate) struct Signature {
    pub name: &'static str,
    pub parameters: &'static [Field],
    pub result: &'static Type,
    pub meta: Meta,
}

/// One of the closures that a realm keeps for a class.
#[derive(Clone, Copy)]
pub(crate) struct Closure {
    pub class: &'static Class,
    pub position: usize,
}

/// What the links of a run-time class have beyond a compiled one's.
pub(crate) struct Version {
    pub description: &'static Description,
    pub revision: u64,
    /// That of all its properties as one struct.
    pub ty: &'static Type,
    /// How many properties are compiled.
    pub compiled: usize,
    /// The most derived body of each function that was made at run time.
    pub closures: Vec<(&'static Signature, Closure)>,
    /// Its own functions, as the module `call` describes them.
    pub functions: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Made {
    #[inline]
    pub(super) fn links(&self) -> &'static Links {
        // SAFETY: the pointer is null, or `set_version` has stored a `&'static Links` there.
        unsafe { self.present.load(Ordering::Acquire).as_ref() }.expect("a class is defined before it is handed out")
    }

    pub fn realm(&self) -> u64 {
        self.realm.load(Ordering::Relaxed)
    }
}

/// The classes that no realm has, by path and parent. Reusing them keeps realms that come and go from leaking.
type Spare = AHashMap<(String, &'static Class), Vec<&'static Class>>;
static SPARE: LazyLock<Mutex<Spare>> = LazyLock::new(Mutex::default);

/// A class for this realm alone, which has yet to get its version. [`Class::release`] gives it back.
pub(crate) fn claim_class(package: &str, name: &str, parent: &'static Class, realm: u64) -> Result<&'static Class> {
    let spare = SPARE.lock().get_mut(&(format!("{package}.{name}"), parent)).and_then(Vec::pop);
    let class = match spare {
        Some(class) => class,
        None => {
            charge(size_of::<Class>() + size_of::<Made>() + 2 * (package.len() + name.len()))?;
            let (present, realm, position) = Default::default();
            let made = Made { parent, id: registry::next_id(), present, realm, position };
            let (name, package) = (name.to_owned().leak(), package.to_owned().leak());
            Box::leak(Box::new(Class {
                declared: Declaration { name, package: Some(package), skips_fields: true, ..Declaration::EMPTY },
                memory: parent.extension.memory,
                extension: parent.extension,
                made: Some(Box::leak(Box::new(made))),
                links: OnceLock::new(),
                default_hooks: Default::default(),
            }))
        }
    };
    class.made.inspect(|made| made.realm.store(realm, Ordering::Relaxed));
    Ok(class)
}

impl Class {
    pub(crate) fn release(&'static self) {
        if let Some(made) = self.made {
            made.realm.store(0, Ordering::Relaxed);
            SPARE.lock().entry((self.declared.path(), made.parent)).or_default().push(self);
        }
    }

    /// The version that it has with this description and its parent's present version.
    pub(crate) fn version_with(&'static self, description: &'static Description) -> Result<&'static Links> {
        let (key, bytes) = self.version_key(description);
        lasting(key, bytes, || Links::build(self, Some(description)))
    }

    /// The same with its present description, once its parent has changed.
    pub(crate) fn inherited_version(&'static self) -> &'static Links {
        let description = self.description().expect("only a run-time class has versions");
        let (key, bytes) = self.version_key(description);
        lasting_anyway(key, bytes, || Links::build(self, Some(description)))
    }

    fn version_key(&'static self, description: &'static Description) -> (String, usize) {
        let parent = self.parent().expect("a run-time class has a parent");
        // Links, members and closures list all that is inherited too.
        let inherited = parent.members().len() + parent.links().version.as_ref().map_or(0, |it| it.closures.len());
        let items = inherited + description.fields.len() + description.roles.len();
        (format!("{self:p} {description:p} {:p}", parent.links()), 512 + 320 * items)
    }

    pub(crate) fn set_version(&'static self, links: &'static Links) {
        let made = self.made.filter(|_| links.class == self).expect("a run-time class gets a version of its own");
        made.present.store(std::ptr::from_ref(links).cast_mut(), Ordering::Release);
    }

    pub(crate) fn description(&self) -> Option<&'static Description> {
        Some(self.made?.links().version.as_ref()?.description)
    }

    /// Itself, or its nearest ancestor that is compiled.
    pub(crate) fn compiled_base(&'static self) -> &'static Class {
        self.made.map_or(self, |made| made.parent.compiled_base())
    }

    /// The class that stands for it in the current realm: itself, or one with the same path and properties.
    pub(crate) fn counterpart(&'static self) -> Option<&'static Class> {
        let ty = |class: &'static Class| class.links().version.as_ref().map(|version| version.ty);
        self.made.map_or(Some(self), |_| registry::find_class(self.path()).filter(|&own| ty(own) == ty(self)))
    }
}

impl Version {
    pub(super) fn new(class: &'static Class, description: &'static Description, fields: &[Field]) -> Version {
        static REVISIONS: AtomicU64 = AtomicU64::new(1);
        let parent = class.parent().expect("a run-time class has a parent");
        let inherited = parent.links().version.as_ref();
        let mut closures = inherited.map(|version| version.closures.clone()).unwrap_or_default();
        for (position, role) in description.roles.iter().enumerate() {
            let closure = Closure { class, position };
            match role {
                Role::Function(signature) => {
                    closures.retain(|(other, _)| other.name != signature.name);
                    closures.push((signature, closure));
                }
                // The parent may have lost the function since.
                Role::Override(name) => {
                    closures.iter_mut().filter(|(other, _)| other.name == name).for_each(|entry| entry.1 = closure)
                }
                Role::Virtual(_) => {}
            }
        }
        // Realms that define the same class have the same type for it, so patches fit in both.
        let base = inherited.map_or(std::ptr::from_ref(parent).addr(), |version| version.ty.key().1);
        let key = format!("{} {base} {:p}", class.declared.path(), description.fields);
        let fields = lasting_anyway(key, size_of_val(fields), || fields.to_vec());
        let name = class.name().to_owned();
        Version {
            description,
            revision: REVISIONS.fetch_add(1, Ordering::Relaxed),
            ty: Type::made_anyway::<Extended<Object>>(std::ptr::from_ref(fields), name, Kind::Struct(fields)),
            compiled: parent.compiled_base().properties().len(),
            closures,
            functions: OnceLock::new(),
        }
    }
}
