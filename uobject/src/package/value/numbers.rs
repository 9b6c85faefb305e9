//! The short way for the commonest leaves, when the Rust type is just the stored one: no [`Scalar`] is built.

use std::any::Any;

use crate::error::Result;
use crate::package::document::leaf::Leaf;
use crate::package::document::wire::Input;
use crate::reflect::{Scalar, Value};

/// Expands `$then` for each type, with its leaf and its kind of scalar.
macro_rules! by_leaf {
    ($leaf:expr, $then:ident) => {
        match $leaf {
            Leaf::F32 => $then!(f32, Leaf::F32, F32),
            Leaf::F64 => $then!(f64, Leaf::F64, F64),
            Leaf::Bool => $then!(bool, Leaf::Bool, Bool),
            Leaf::UInt(8) => $then!(u8, Leaf::UInt(8), UInt),
            Leaf::UInt(16) => $then!(u16, Leaf::UInt(16), UInt),
            Leaf::UInt(32) => $then!(u32, Leaf::UInt(32), UInt),
            Leaf::UInt(64) => $then!(u64, Leaf::UInt(64), UInt),
            Leaf::Int(32) => $then!(i32, Leaf::Int(32), Int),
            Leaf::Int(64) => $then!(i64, Leaf::Int(64), Int),
            _ => false,
        }
    };
}
pub(super) use by_leaf;

/// Says whether it has written the value.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn write(leaf: Leaf, value: &dyn Value, out: &mut Vec<u8>) -> bool {
    macro_rules! write_as {
        ($ty:ty, $leaf:expr, $kind:ident) => {
            <dyn Any>::downcast_ref::<$ty>(value).is_some_and(|&number| {
                // There is nothing in it to drop, which the compiler cannot see.
                $leaf.write(&std::mem::ManuallyDrop::new(Scalar::$kind(number.into())), out).is_ok()
            })
        };
    }
    by_leaf!(leaf, write_as)
}

/// Says whether it has read the value. If not, it has left `input` alone.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn read(leaf: Leaf, input: &mut Input<'_>, target: &mut dyn Value) -> Result<bool> {
    macro_rules! read_as {
        ($ty:ty, $leaf:expr, $kind:ident) => {
            match <dyn Any>::downcast_mut::<$ty>(target) {
                Some(target) => {
                    // Reading has checked that the number fits.
                    if let Scalar::$kind(number) = *std::mem::ManuallyDrop::new($leaf.read(input)?) {
                        *target = number as $ty;
                    }
                    true
                }
                None => false,
            }
        };
    }
    Ok(by_leaf!(leaf, read_as))
}
