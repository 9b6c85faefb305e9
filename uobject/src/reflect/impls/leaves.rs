//! Numbers, text and the other scalars of `std`.
#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::num::{NonZero, Wrapping};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::error::Result;
use crate::name::Name;
use crate::reflect::layout::{MakeDefault, Typed};
use crate::reflect::scalar::does_not_fit;
use crate::reflect::{Kind, Reflect, Scalar, Type, Value, common_value_methods, wrong_scalar};

macro_rules! leaf {
    ($ty:ty, $typed:expr, |$this:ident| $scalar:expr, $convert:expr) => {
        impl Reflect for $ty {
            const TYPE: &'static Typed<Self> = &$typed;
        }

        impl Value for $ty {
            common_value_methods!();

            #[inline]
            fn raw_scalar(&self) -> Result<Scalar<'_>> {
                let $this = self;
                Ok($scalar)
            }

            #[inline]
            fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
                let convert: fn(&Scalar<'_>) -> Option<Result<Self>> = $convert;
                *self = convert(&scalar).unwrap_or_else(|| Err(wrong_scalar(Type::of::<Self>(), &scalar)))?;
                Ok(())
            }
        }
    };
}

/// The default of a `NonZero`.
struct One;

macro_rules! integers {
    ($kind:ident as $widest:ty: $($ty:ty),*) => {$(
        leaf!($ty, Typed::new(|| Kind::$kind(<$ty>::BITS)).copied(), |n| Scalar::$kind(*n as $widest), to_integer);
        leaf!(Wrapping<$ty>, Typed::new(|| Kind::$kind(<$ty>::BITS)).copied(), |n| Scalar::$kind(n.0 as $widest), |scalar| {
            Some(to_integer(scalar)?.map(Wrapping))
        });
        leaf!(NonZero<$ty>, Typed::made_by::<One>(|| Kind::$kind(<$ty>::BITS)).copied(), |n| Scalar::$kind(n.get() as $widest), |scalar| {
            Some(to_integer(scalar)?.and_then(|n| Self::new(n).ok_or_else(|| does_not_fit(Type::of::<Self>(), scalar))))
        });

        impl MakeDefault<NonZero<$ty>> for One {
            fn make() -> NonZero<$ty> {
                const { NonZero::new(1).unwrap() }
            }
        }
    )*};
}

integers!(Int as i128: i8, i16, i32, i64, i128, isize);
integers!(UInt as u128: u8, u16, u32, u64, u128, usize);

/// A float converts only if it is a whole number.
#[inline]
fn to_integer<T: Reflect + TryFrom<i128> + TryFrom<u128>>(scalar: &Scalar<'_>) -> Option<Result<T>> {
    let whole = |n: f64| (n.fract() == 0.0 && n.abs() < i128::MAX as f64).then(|| T::try_from(n as i128).ok())?;
    let converted = match *scalar {
        Scalar::Int(n) => T::try_from(n).ok(),
        Scalar::UInt(n) => T::try_from(n).ok(),
        Scalar::F32(n) => whole(n.into()),
        Scalar::F64(n) => whole(n),
        _ => return None,
    };
    Some(converted.ok_or_else(|| does_not_fit(Type::of::<T>(), scalar)))
}

leaf!(f32, Typed::new(|| Kind::F32).copied(), |n| Scalar::F32(*n), |scalar| {
    Some(match *scalar {
        Scalar::F32(n) => Ok(n),
        Scalar::F64(n) if n.is_finite() && (n as f32).is_infinite() => Err(does_not_fit(Type::of::<f32>(), scalar)),
        Scalar::F64(n) => Ok(n as f32),
        Scalar::Int(n) => Ok(n as f32),
        Scalar::UInt(n) if (n as f32).is_infinite() => Err(does_not_fit(Type::of::<f32>(), scalar)),
        Scalar::UInt(n) => Ok(n as f32),
        _ => return None,
    })
});

leaf!(f64, Typed::new(|| Kind::F64).copied(), |n| Scalar::F64(*n), |scalar| {
    Some(Ok(match *scalar {
        Scalar::F64(n) => n,
        Scalar::F32(n) => n.into(),
        Scalar::Int(n) => n as f64,
        Scalar::UInt(n) => n as f64,
        _ => return None,
    }))
});

leaf!(bool, Typed::new(|| Kind::Bool).copied(), |value| Scalar::Bool(*value), |scalar| match *scalar {
    Scalar::Bool(value) => Some(Ok(value)),
    _ => None,
});

leaf!(char, Typed::new(|| Kind::Char).copied(), |value| Scalar::Char(*value), |scalar| match *scalar {
    Scalar::Char(value) => Some(Ok(value)),
    Scalar::Text(text) => text.parse().ok().map(Ok),
    _ => None,
});

leaf!(String, Typed::new(|| Kind::Text), |text| Scalar::Text(text), to_text);
leaf!(Box<str>, Typed::new(|| Kind::Text), |text| Scalar::Text(text), to_text);
leaf!(Arc<str>, Typed::new(|| Kind::Text), |text| Scalar::Text(text), to_text);
leaf!(Cow<'static, str>, Typed::new(|| Kind::Text), |text| Scalar::Text(text), to_text);

fn to_text<T: From<String>>(scalar: &Scalar<'_>) -> Option<Result<T>> {
    let text = match scalar {
        Scalar::Text(text) => (*text).to_owned(),
        Scalar::Name(name) => name.to_string(),
        Scalar::Char(value) => value.to_string(),
        Scalar::Path(path) => path.to_str()?.to_owned(),
        Scalar::Foreign(json) => serde_json::from_str(json).ok()?,
        _ => return None,
    };
    Some(Ok(text.into()))
}

leaf!(PathBuf, Typed::new(|| Kind::Path), |path| Scalar::Path(path), |scalar| match *scalar {
    Scalar::Path(path) => Some(Ok(path.to_owned())),
    Scalar::Text(text) => Some(Ok(text.into())),
    _ => None,
});

leaf!(Name, Typed::new(|| Kind::Name).copied(), |name| Scalar::Name(*name), |scalar| match *scalar {
    Scalar::Name(name) => Some(Ok(name)),
    Scalar::Text(text) => Some(Name::new(text)),
    _ => None,
});

leaf!(Duration, Typed::new(|| Kind::Duration).copied(), |span| Scalar::Duration(*span), |scalar| match *scalar {
    Scalar::Duration(span) => Some(Ok(span)),
    _ => None,
});
