//! A property's value as it travels, and as both sides remember it.
//!
//! A copy of the value itself would not do: its handles mean nothing in another realm, and its counts would keep
//! objects alive.

mod blend;
mod capture;
mod check;
mod codec;
mod delta;
mod store;

use std::ops::Range;
use std::sync::Arc;

use uobject::reflect::{Field, Kind, Type};

pub use blend::blend;
pub use capture::Capture;
pub use check::Check;
pub use codec::Codec;
pub use store::Store;

use crate::error::{Error, Result};

/// How deep the members of a replicated value may nest.
const MAX_DEPTH: usize = 64;

/// Cloning is cheap, so a client that lags can keep the version that it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Data {
    /// Not known on this side.
    #[default]
    Absent,
    /// A bool, a character, a float's bits or an integer of up to 64 bits, in zigzag form if it is signed.
    Number(u64),
    /// An object's id, or 0 for none.
    Object(u64),
    /// Any text, or a wider number with its low byte first.
    Bytes(Arc<Vec<u8>>),
    /// The variant and the members of a struct, tuple, array, enum, option or map entry.
    Record(u32, Arc<Vec<Data>>),
    /// A list, a set or a map. Those that keep no order are sorted.
    List(Arc<Vec<Data>>),
}

impl Data {
    pub fn is_absent(&self) -> bool {
        matches!(self, Data::Absent)
    }

    fn children(&self) -> &[Data] {
        match self {
            Data::Record(_, children) | Data::List(children) => children,
            _ => &[],
        }
    }

    pub fn collect_objects(&self, found: &mut Vec<u64>) {
        match *self {
            Data::Object(id) if id != 0 => found.push(id),
            _ => self.children().iter().for_each(|child| child.collect_objects(found)),
        }
    }
}

/// What some [`Data`] stands for.
#[derive(Clone, Copy)]
pub enum Shape {
    Value(Kind),
    Entry(&'static Type, &'static Type),
}

impl Shape {
    pub fn of(ty: &'static Type) -> Shape {
        Shape::Value(ty.kind())
    }

    fn leaf(self) -> Option<Kind> {
        match self {
            Shape::Value(kind) if kind.is_scalar() => Some(kind),
            _ => None,
        }
    }

    /// The shape of a list's elements.
    fn item(self) -> Option<Shape> {
        match self {
            Shape::Value(Kind::List(item) | Kind::Set(item)) => Some(Shape::of(item)),
            Shape::Value(Kind::Map(key, value)) => Some(Shape::Entry(key, value)),
            _ => None,
        }
    }

    fn variants(self) -> Option<usize> {
        match self {
            Shape::Value(Kind::Option(_)) => Some(2),
            Shape::Value(Kind::Enum(variants)) => Some(variants.len()),
            _ => None,
        }
    }

    fn fields(self, variant: u32) -> &'static [Field] {
        match self {
            Shape::Value(Kind::Struct(fields) | Kind::Tuple(fields)) => fields,
            Shape::Value(Kind::Enum(variants)) => variants[variant as usize].fields(),
            _ => &[],
        }
    }

    /// How many members a record of this variant has.
    fn arity(self, variant: u32) -> usize {
        match self {
            Shape::Entry(..) => 2,
            Shape::Value(Kind::Option(_)) => variant as usize,
            Shape::Value(Kind::Array(_, length)) => length,
            _ => self.fields(variant).len(),
        }
    }

    fn member(self, variant: u32, position: usize) -> Shape {
        Shape::of(match self {
            Shape::Entry(key, value) => [key, value][position],
            Shape::Value(Kind::Option(item) | Kind::Array(item, _)) => item,
            _ => self.fields(variant)[position].ty(),
        })
    }
}

fn deeper(depth: usize) -> Result<usize> {
    match depth < MAX_DEPTH {
        true => Ok(depth + 1),
        false => Err(Error::Limit(format!("a value nests more than {MAX_DEPTH} deep"))),
    }
}

/// What is left of two lists without the beginning and the end that they share.
pub fn differing<T: PartialEq>(old: &[T], new: &[T]) -> (Range<usize>, Range<usize>) {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    (start..old.len() - end, start..new.len() - end)
}

/// The step to which the floats of a property are rounded.
#[derive(Clone, Copy)]
pub struct Precision(pub f64);

impl Precision {
    /// Beyond this a float holds no whole number of steps exactly.
    const MAX_STEPS: f64 = (1_u64 << 52) as f64;

    fn steps(self, value: f64) -> Option<i64> {
        Some((value / self.0).round()).filter(|steps| steps.abs() < Self::MAX_STEPS).map(|steps| steps as i64)
    }

    fn value(self, steps: i64) -> f64 {
        // 3 / 10 is nearer to 0.3 than 3 * 0.1 is.
        let per_unit = 1.0 / self.0;
        if per_unit.fract() == 0.0 { steps as f64 / per_unit } else { steps as f64 * self.0 }
    }
}

fn float_of(bits: u64, kind: Kind) -> f64 {
    if matches!(kind, Kind::F32) { f64::from(f32::from_bits(bits as u32)) } else { f64::from_bits(bits) }
}

fn bits_of(float: f64, kind: Kind) -> u64 {
    if matches!(kind, Kind::F32) { u64::from((float as f32).to_bits()) } else { float.to_bits() }
}
