//! What `#[uclass]` states about a class.
#![allow(unsafe_code, reason = "holds the functions that build and drop a value in place")]

use std::alloc::Layout;
use std::any::TypeId;
use std::sync::OnceLock;

use super::added::Extended;
use super::whole::Whole;
use super::{Class, HookSet, HookTable, Interface, SharedHookSet, UClass};
use crate::reflect::{Field, Meta, Value};

/// A class that may be declared later than the one that names it.
pub type ClassRef = fn() -> &'static Class;

/// The parts of a class that its source spells out.
#[derive(Debug)]
#[doc(hidden)]
pub struct Declaration {
    pub name: &'static str,
    /// A path whose first segment names the crate.
    pub module: &'static str,
    /// The `/Script/Module` part of an explicit path.
    pub package: Option<&'static str>,
    pub aliases: &'static [&'static str],
    pub meta: Meta,
    pub parent: Option<ClassRef>,
    pub fields: &'static [Field],
    /// Whether it has fields of its own that are neither properties nor its base.
    pub skips_fields: bool,
    pub is_abstract: bool,
    pub config_family: Option<&'static str>,
    pub version: u32,
    pub creator: Option<ClassRef>,
    pub hooks: Option<&'static HookTable>,
    pub interfaces: &'static [Implementation],
    /// The class of each own field marked `subobject`, in order.
    pub subobject_fields: &'static [ClassRef],
    pub subobject_swaps: &'static [Subobject],
}

impl Declaration {
    pub const EMPTY: Declaration = Declaration {
        name: "",
        module: "",
        package: None,
        aliases: &[],
        meta: Meta::EMPTY,
        parent: None,
        fields: &[],
        skips_fields: false,
        is_abstract: false,
        config_family: None,
        version: 0,
        creator: None,
        hooks: None,
        interfaces: &[],
        subobject_fields: &[],
        subobject_swaps: &[],
    };

    pub(crate) fn package_path(&self) -> String {
        let crate_name = self.module.split("::").next().unwrap_or_default();
        self.package.map_or_else(|| format!("/Script/{crate_name}"), str::to_owned)
    }

    pub(super) fn path(&self) -> String {
        format!("{}.{}", self.package_path(), self.name)
    }
}

/// A subclass's choice of class for an inherited subobject. No class leaves it out.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Subobject {
    pub name: &'static str,
    pub class: Option<ClassRef>,
}

/// How to handle a class's value, given its address.
#[derive(Clone, Copy)]
pub(crate) struct Memory {
    pub layout: Layout,
    pub construct: unsafe fn(*mut u8),
    pub destruct: Option<unsafe fn(*mut u8)>,
    pub as_value: fn(*mut u8) -> *mut dyn Value,
}

/// The value of a run-time subclass: that of the class, and then an [`Added`](super::Added).
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    pub(super) memory: Memory,
    pub added_at: usize,
}

impl Extension {
    const fn of<T: UClass>() -> Extension {
        let memory = Memory {
            layout: Layout::new::<Extended<T>>(),
            // SAFETY: the field is an `unsafe fn`, whose caller passes room for an `Extended<T>`.
            construct: |address| unsafe { Extended::<T>::build(address.cast()) },
            // SAFETY: the field is an `unsafe fn`, whose caller gives up the `Extended<T>` at this address.
            destruct: Some(|address| unsafe { address.cast::<Extended<T>>().drop_in_place() }),
            as_value: |address| address.cast::<Extended<T>>() as *mut dyn Value,
        };
        Extension { memory, added_at: std::mem::offset_of!(Extended<T>, added) }
    }
}

impl Class {
    #[doc(hidden)]
    pub const fn declare<T: UClass>() -> Class {
        let memory = Memory {
            layout: Layout::new::<T>(),
            // SAFETY: the field is an `unsafe fn`, whose caller passes room for a `T`.
            construct: |address| unsafe { T::build(&mut *address.cast()) },
            destruct: match std::mem::needs_drop::<T>() {
                // SAFETY: the field is an `unsafe fn`, whose caller gives up the `T` at this address.
                true => Some(|address| unsafe { address.cast::<T>().drop_in_place() }),
                false => None,
            },
            as_value: |address| address.cast::<Whole<T>>() as *mut dyn Value,
        };
        Class {
            declared: T::DECLARATION,
            memory,
            extension: Extension::of::<T>(),
            made: None,
            links: OnceLock::new(),
            default_hooks: SharedHookSet::new(HookSet::empty()),
        }
    }
}

/// One class's implementation of one interface.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Implementation {
    pub(super) interface: TypeId,
    pub(super) name: &'static str,
    /// Really a `fn(*mut u8) -> *mut I`, where `I` is the type that `interface` identifies.
    cast: fn(),
}

impl Implementation {
    /// # Safety
    /// `cast` must only add the vtable of the declaring class to the address.
    pub const unsafe fn new<I: Interface + ?Sized>(cast: fn(*mut u8) -> *mut I) -> Self {
        // SAFETY: the pointer is only called after `cast_to` has turned it back.
        let cast = unsafe { std::mem::transmute::<fn(*mut u8) -> *mut I, fn()>(cast) };
        Self { interface: TypeId::of::<I>(), name: I::NAME, cast }
    }

    #[inline]
    pub(super) fn cast_to<I: ?Sized + 'static>(&self) -> Option<fn(*mut u8) -> *mut I> {
        // SAFETY: the ids are equal, so this is the type that `new` was given.
        (self.interface == TypeId::of::<I>()).then(|| unsafe { std::mem::transmute(self.cast) })
    }
}

/// The hashes of the property names along a chain of classes, to refuse a clash at compile time.
#[derive(Debug)]
#[doc(hidden)]
pub struct PropertyNames {
    pub own: &'static [u64],
    pub inherited: Option<&'static PropertyNames>,
}

impl PropertyNames {
    pub const fn contains(&self, hash: u64) -> bool {
        let mut names = self;
        loop {
            let mut own = names.own;
            while let [first, rest @ ..] = own {
                if *first == hash {
                    return true;
                }
                own = rest;
            }
            match names.inherited {
                Some(inherited) => names = inherited,
                None => return false,
            }
        }
    }
}

/// What each class submits to `inventory`.
#[derive(Debug)]
#[doc(hidden)]
pub struct Registration(pub ClassRef);

impl Registration {
    pub const fn of<T: UClass>() -> Self {
        Self(T::static_class)
    }
}
