//! The class of [`Object`].
#![allow(unsafe_code, reason = "the root class has no macro to vouch for it")]

use super::{Anyone, Class, Declaration, IsA, PropertyNames, Registration, UClass};
use crate::handle::Object;

static CLASS: Class = Class::declare::<Object>();

inventory::submit!(Registration(Object::static_class));

// SAFETY: `Object` has no size, so it has no layout to get wrong and nothing to write.
unsafe impl UClass for Object {
    type Creator = Anyone;
    type Parent = Object;
    const PROPERTY_NAMES: &'static PropertyNames = &PropertyNames { own: &[], inherited: None };
    const DECLARATION: Declaration =
        Declaration { name: "Object", package: Some("/Script/CoreUObject"), ..Declaration::EMPTY };

    #[inline]
    fn static_class() -> &'static Class {
        &CLASS
    }

    fn build(_: &mut std::mem::MaybeUninit<Self>) {}
}

// SAFETY: every class is itself.
unsafe impl IsA<Object> for Object {}
