//! The units in which an object follows its template and is undone: properties, with structs broken into their members.
#![forbid(unsafe_code)]

use std::any::{Any, TypeId};
use std::ops::Range;

use super::{Class, Links};
use crate::reflect::{Contents, Field, FieldFlags, Kind, Value, contents_of, find_field};

pub(crate) struct Member {
    /// The position of the property, then that of each struct member on the way.
    pub route: Vec<usize>,
    /// Such as `stats.armor`.
    pub path: String,
    /// Those of all fields on the way.
    pub flags: FieldFlags,
    pub ty: &'static crate::reflect::Type,
    /// What its value can hold, with those flags.
    pub contents: Contents,
    /// May say that two values are the same more quickly than reflection could.
    has_same_bits: fn(&dyn Any, &dyn Any) -> bool,
}

/// Most members are a number or a few, and most comparisons find them unchanged.
fn bit_comparison(ty: TypeId) -> fn(&dyn Any, &dyn Any) -> bool {
    fn by<T: Copy + 'static, B: Eq>(one: &dyn Any, other: &dyn Any, bits: impl Fn(T) -> B) -> bool {
        one.downcast_ref().zip(other.downcast_ref()).is_some_and(|(&one, &other)| bits(one) == bits(other))
    }
    macro_rules! first_that_fits {
        ($($($ty:ty),+ => $bits:expr;)+) => {
            $($(if ty == TypeId::of::<$ty>() {
                return |one, other| by::<$ty, _>(one, other, $bits);
            })+)+
        };
    }
    first_that_fits! {
        f32 => f32::to_bits;
        f64 => f64::to_bits;
        [f32; 2], [f32; 3], [f32; 4] => |numbers| numbers.map(f32::to_bits);
        bool, u32, i32, u64 => std::convert::identity;
    }
    |_, _| false
}

impl Member {
    pub fn property(&self) -> usize {
        self.route[0]
    }

    /// Its value, given a whole object's.
    #[inline]
    pub fn of<'v>(&self, object: &'v dyn Value) -> &'v dyn Value {
        object.descend(&self.route).expect("the class has this member")
    }

    pub fn of_mut<'v>(&self, object: &'v mut dyn Value) -> &'v mut dyn Value {
        object.descend_mut(&self.route).expect("the class has this member")
    }

    /// For two values of this member.
    #[inline]
    pub fn is_same(&self, one: &dyn Value, other: &dyn Value) -> bool {
        (self.has_same_bits)(one, other) || one.same(other)
    }

    pub fn is_transient(&self) -> bool {
        self.flags.contains(FieldFlags::TRANSIENT)
    }

    pub fn holds_parts(&self) -> bool {
        self.contents.contains(Contents::INSTANCED)
    }
}

/// The members that a path stands for.
pub(crate) enum Named {
    /// A member, or a struct of any number of them.
    Whole(Range<usize>),
    /// Something inside this member, such as an element of a list.
    PartOf(usize),
}

impl Named {
    pub fn members(self) -> Range<usize> {
        match self {
            Named::Whole(range) => range,
            Named::PartOf(member) => member..member + 1,
        }
    }
}

impl dyn Value {
    /// The child, grandchild and so on at these positions.
    #[inline]
    pub(crate) fn descend(&self, route: &[usize]) -> Option<&dyn Value> {
        route.iter().try_fold(self, |value, &child| value.child(child))
    }

    pub(crate) fn descend_mut(&mut self, route: &[usize]) -> Option<&mut dyn Value> {
        route.iter().try_fold(self, |value, &child| value.child_mut(child))
    }
}

impl Links {
    #[inline]
    pub fn can_hold_parts(&self) -> bool {
        self.contents.contains(Contents::INSTANCED)
    }

    pub fn members(&self) -> &[Member] {
        self.members.get_or_init(|| {
            let mut all = Vec::new();
            add_members(&mut all, &[], "", FieldFlags::empty(), &self.property_link);
            all
        })
    }
}

impl Class {
    /// In declared order. A subclass's begin with its parent's, so positions carry over.
    pub(crate) fn members(&'static self) -> &'static [Member] {
        self.links().members()
    }

    /// The members at or below the child, grandchild and so on at these positions, or the one that it lies in.
    pub(crate) fn members_at(&'static self, route: &[usize]) -> Named {
        let all = self.members();
        let first = all.partition_point(|member| *member.route < *route);
        match first.checked_sub(1).filter(|&before| route.starts_with(&all[before].route)) {
            Some(around) => Named::PartOf(around),
            None => Named::Whole(
                first..first + all[first..].iter().take_while(|member| member.route.starts_with(route)).count(),
            ),
        }
    }

    /// The empty path names them all.
    pub(crate) fn members_named(&'static self, path: &str) -> Option<Named> {
        let (mut fields, mut route, mut rest) = (Some(self.properties()), Vec::new(), path);
        while let Some(present) = fields.filter(|_| !rest.is_empty()) {
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            let position = find_field(present, name)?;
            route.push(position);
            (fields, rest) = (struct_fields(&present[position]), after.strip_prefix('.').unwrap_or(after));
        }
        route.extend((!rest.is_empty()).then_some(0));
        Some(self.members_at(&route))
    }
}

fn struct_fields(field: &Field) -> Option<&'static [Field]> {
    match field.ty().kind() {
        Kind::Struct(fields) => Some(fields),
        _ => None,
    }
}

fn add_members(all: &mut Vec<Member>, route: &[usize], path: &str, flags: FieldFlags, fields: &[Field]) {
    for (position, field) in fields.iter().enumerate() {
        let (route, path, flags) =
            ([route, &[position]].concat(), format!("{path}{}", field.name()), flags | field.flags());
        match struct_fields(field) {
            Some(fields) => add_members(all, &route, &format!("{path}."), flags, fields),
            None => all.push(Member {
                route,
                path,
                flags,
                ty: field.ty(),
                contents: contents_of(field.ty()) | flags.into(),
                has_same_bits: bit_comparison(field.ty().id()),
            }),
        }
    }
}
