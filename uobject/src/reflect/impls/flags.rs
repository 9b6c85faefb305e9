//! `bitflags` types.
#![forbid(unsafe_code)]

use std::fmt;

use bitflags::Flags;

use crate::error::Result;
use crate::reflect::layout::{MakeDefault, Typed};
use crate::reflect::scalar::does_not_fit;
use crate::reflect::{Kind, Reflect, Scalar, Type, wrong_scalar};

/// The named flags of a `bitflags` type.
#[derive(Clone, Copy)]
pub struct FlagNames(fn(usize) -> Option<(&'static str, u128)>);

impl FlagNames {
    /// Each flag's name and bits, as declared. A flag may cover several bits.
    pub fn iter(self) -> impl Iterator<Item = (&'static str, u128)> {
        (0..).map_while(self.0).filter(|(name, _)| !name.is_empty())
    }
}

impl fmt::Debug for FlagNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A flags type over an unsigned integer.
#[doc(hidden)]
pub trait Unsigned: Reflect + Flags<Bits: Into<u128> + TryFrom<u128>> {
    /// The type's own `Default`, if it has one. Else the default is no flags.
    const DEFAULT: Option<fn() -> Self>;
}

struct DefaultOrEmpty;

impl<F: Unsigned> MakeDefault<F> for DefaultOrEmpty {
    fn make() -> F {
        F::DEFAULT.unwrap_or(F::empty)()
    }
}

#[doc(hidden)]
pub const fn describe<F: Unsigned>() -> Typed<F> {
    Typed::made_by::<DefaultOrEmpty>(|| {
        Kind::Flags(FlagNames(|index| F::FLAGS.get(index).map(|flag| (flag.name(), flag.value().bits().into()))))
    })
}

#[doc(hidden)]
pub fn to_scalar<F: Unsigned>(flags: &F) -> Result<Scalar<'static>> {
    Ok(Scalar::Flags(flags.bits().into()))
}

#[doc(hidden)]
pub fn set<F: Unsigned>(flags: &mut F, scalar: &Scalar<'_>) -> Result<()> {
    let bits = match *scalar {
        Scalar::Flags(bits) | Scalar::UInt(bits) => Some(bits),
        Scalar::Int(bits) => bits.try_into().ok(),
        _ => return Err(wrong_scalar(Type::of::<F>(), scalar)),
    };
    let bits = bits.and_then(|bits| bits.try_into().ok()).ok_or_else(|| does_not_fit(Type::of::<F>(), scalar))?;
    *flags = F::from_bits_retain(bits);
    Ok(())
}

/// Makes a `bitflags` type of yours a property type. It must be `Clone`, with unsigned bits.
///
/// ```
/// bitflags::bitflags! {
///     #[derive(Clone, Copy)]
///     pub struct Damage: u8 { const FIRE = 1; const ICE = 2; }
/// }
/// uobject::uflags!(Damage);
/// ```
#[macro_export]
macro_rules! uflags {
    ($flags:ty) => {
        impl $crate::__private::flags::Unsigned for $flags {
            const DEFAULT: ::core::option::Option<fn() -> Self> = {
                #[allow(unused_imports)]
                use $crate::__private::Lacks as _;
                $crate::__private::Probe::<$flags>::DEFAULT
            };
        }

        impl $crate::reflect::Reflect for $flags {
            const TYPE: &'static $crate::__private::Typed<Self> = &$crate::__private::flags::describe();
        }

        impl $crate::reflect::Value for $flags {
            $crate::__common_value_methods!();

            fn raw_scalar(&self) -> $crate::Result<$crate::reflect::Scalar<'_>> {
                $crate::__private::flags::to_scalar(self)
            }

            fn raw_set_scalar(&mut self, scalar: $crate::reflect::Scalar<'_>) -> $crate::Result<()> {
                $crate::__private::flags::set(self, &scalar)
            }
        }
    };
}
