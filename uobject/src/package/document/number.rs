//! How each type of number is encoded. Whatever reads or writes one does it here.

use super::wire::{Input, Output, damaged};
use crate::error::Result;
use crate::reflect::Scalar;

/// A Rust type that is stored as just what it is.
pub(crate) trait Number: Copy + 'static {
    /// How many little-endian bytes its bits take; 0 for a varint.
    const BYTES: usize;

    /// Equal for two numbers exactly if they are stored alike.
    fn bits(self) -> u128;
    fn from_bits(bits: u128) -> Option<Self>;
    fn scalar(self) -> Scalar<'static>;
    /// `scalar` must fit.
    fn from_scalar(scalar: &Scalar<'_>) -> Option<Self>;

    #[inline(always)]
    fn write(self, out: &mut Vec<u8>) {
        match Self::BYTES {
            0 if size_of::<Self>() <= 8 => out.put_number(self.bits() as u64),
            0 => out.put_wide(self.bits()),
            bytes => out.extend_from_slice(&self.bits().to_le_bytes()[..bytes]),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read(input: &mut Input<'_>) -> Result<Self> {
        let bits = match Self::BYTES {
            0 => input.wide()?,
            1 => input.byte()?.into(),
            4 => u32::from_le_bytes(input.array()?).into(),
            _ => u64::from_le_bytes(input.array()?).into(),
        };
        Self::from_bits(bits).ok_or_else(|| damaged("a number is too large for its type"))
    }
}

#[inline(always)]
fn fits(bits: u128, width: u32) -> bool {
    bits.unbounded_shr(width) == 0
}

macro_rules! numbers {
    ($($($ty:ty),+: $kind:ident, $bytes:literal, |$n:ident| $to_bits:expr, |$bits:ident| $from_bits:expr;)*) => {$($(
        impl Number for $ty {
            const BYTES: usize = $bytes;

            #[inline(always)]
            fn bits(self) -> u128 {
                let $n = self;
                $to_bits
            }

            #[inline(always)]
            fn from_bits($bits: u128) -> Option<Self> {
                $from_bits
            }

            #[inline(always)]
            fn scalar(self) -> Scalar<'static> {
                Scalar::$kind(self.into())
            }

            #[inline(always)]
            fn from_scalar(scalar: &Scalar<'_>) -> Option<Self> {
                if let Scalar::$kind(number) = *scalar { Some(number as Self) } else { None }
            }
        }
    )+)*};
}

// Every NaN is stored alike, since the bits of `NAN` are not promised to be the same everywhere. The sign of a wider
// integer moves to its lowest bit, which keeps small negative numbers short.
numbers! {
    f32: F32, 4, |n| if n.is_nan() { 0x7FC0_0000 } else { n.to_bits().into() }, |bits| Some(f32::from_bits(bits as u32));
    f64: F64, 8, |n| if n.is_nan() { 0x7FF8 << 48 } else { n.to_bits().into() }, |bits| Some(f64::from_bits(bits as u64));
    bool: Bool, 1, |n| n.into(), |bits| (bits <= 1).then_some(bits == 1);
    u8: UInt, 1, |n| n.into(), |bits| Some(bits as u8);
    i8: Int, 1, |n| n.cast_unsigned().into(), |bits| Some(bits as i8);
    u16, u32, u64, u128: UInt, 0, |n| n as _, |bits| fits(bits, Self::BITS).then_some(bits as Self);
    i16, i32, i64, i128: Int, 0, |n| ((n << 1) ^ (n >> (Self::BITS - 1))).cast_unsigned() as _,
        |bits| fits(bits, Self::BITS).then_some((bits >> 1) as Self ^ -((bits & 1) as Self));
}

/// Evaluates `$then` with `$N` as the [`Number`] of a leaf, or `$otherwise` if the leaf is no number.
macro_rules! with_number {
    ($leaf:expr, $N:ident => $then:expr, _ => $otherwise:expr $(,)?) => {
        with_number!(@ $leaf, $N, $then, $otherwise, F32 => f32, F64 => f64, Bool => bool,
            UInt(8) => u8, UInt(16) => u16, UInt(32) => u32, UInt(64) => u64, UInt(128) => u128,
            Int(8) => i8, Int(16) => i16, Int(32) => i32, Int(64) => i64, Int(128) => i128)
    };
    (@ $leaf:expr, $N:ident, $then:expr, $otherwise:expr, $($name:ident $(($bits:literal))? => $ty:ty),*) => {
        match $leaf {
            $($crate::package::document::leaf::Leaf::$name $(($bits))? => {
                type $N = $ty;
                $then
            })*
            _ => $otherwise,
        }
    };
}
pub(crate) use with_number;
