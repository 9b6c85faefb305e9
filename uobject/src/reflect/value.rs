//! Access to a value through its kind alone.
#![forbid(unsafe_code)]

use std::any::Any;
use std::fmt;
use std::ops::Range;

use super::{Field, Kind, Scalar, Tracer, Type, Variant, find_field, wrong_scalar};
use crate::error::{Error, Result, error};

/// A reflected value of any type. Use it as `&dyn Value`, through the methods listed there.
///
/// The macros implement it; its own methods are not part of the API.
///
/// ```
/// use uobject::reflect::Value;
///
/// let mut scores = vec![(1_u32, true), (2, false)];
/// let value: &mut dyn Value = &mut scores;
/// value.at_mut("[1].0")?.set_text("7")?;
/// assert_eq!(value.get_text()?, "((1,True),(7,False))");
/// # uobject::Result::<()>::Ok(())
/// ```
pub trait Value: Any + Send {
    #[doc(hidden)]
    fn raw_type(&self) -> &'static Type;
    #[doc(hidden)]
    fn raw_clone(&self) -> Box<dyn Value>;
    /// Returns false, having done nothing, if `source` is of another type.
    #[doc(hidden)]
    fn raw_assign(&mut self, source: &dyn Value) -> bool;
    #[doc(hidden)]
    fn raw_swap(&mut self, other: &mut dyn Value) -> bool;
    #[doc(hidden)]
    #[inline]
    fn raw_trace(&self, _: &mut Tracer) {}
    #[doc(hidden)]
    fn raw_scalar(&self) -> Result<Scalar<'_>> {
        Err(not_a(self.raw_type(), "single value"))
    }
    #[doc(hidden)]
    fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        Err(wrong_scalar(self.raw_type(), &scalar))
    }
    #[doc(hidden)]
    fn raw_child(&self, _: usize) -> Option<&dyn Value> {
        None
    }
    #[doc(hidden)]
    fn raw_child_mut(&mut self, _: usize) -> Option<&mut dyn Value> {
        None
    }
    #[doc(hidden)]
    fn raw_variant(&self) -> usize {
        0
    }
    /// Switches to a variant, with default data. Returns false if there is none at that position.
    #[doc(hidden)]
    fn raw_set_variant(&mut self, _: usize) -> bool {
        false
    }
    #[doc(hidden)]
    fn raw_sequence(&self) -> Option<&dyn Sequence> {
        None
    }
    #[doc(hidden)]
    fn raw_sequence_mut(&mut self) -> Option<&mut dyn Sequence> {
        None
    }
    #[doc(hidden)]
    fn raw_collection(&self) -> Option<&dyn Collection> {
        None
    }
    #[doc(hidden)]
    fn raw_collection_mut(&mut self) -> Option<&mut dyn Collection> {
        None
    }
    /// How a struct or the present variant is declared, if it has no properties. Serde tells those ways apart.
    #[doc(hidden)]
    fn raw_empty_form(&self) -> EmptyForm {
        EmptyForm::Braces
    }
    /// What a module above this one knows of the type.
    #[doc(hidden)]
    fn raw_extension(&self) -> Option<&'static dyn Any> {
        None
    }
    /// What a transparent wrapper holds.
    #[doc(hidden)]
    fn raw_content(&self) -> Option<&dyn Any> {
        None
    }
    #[doc(hidden)]
    fn raw_content_mut(&mut self) -> Option<&mut dyn Any> {
        None
    }
}

/// `Name`, `Name()` or `Name {}`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum EmptyForm {
    Unit,
    Parentheses,
    Braces,
}

/// A list. Callers have checked indices and the type of elements.
#[doc(hidden)]
pub trait Sequence {
    fn length(&self) -> usize;
    fn resize_with_defaults(&mut self, length: usize);
    /// Grows to hold `index`. A list that has no spare capacity grows further, so that filling it is not quadratic.
    fn make_room(&mut self, index: usize) {
        self.resize_with_defaults(index + 1);
    }
    fn insert_at(&mut self, index: usize, item: Box<dyn Value>);
    fn remove_at(&mut self, index: usize) -> Option<Box<dyn Value>>;
    /// A `Vec` of copies of these elements.
    fn copy_range(&self, range: Range<usize>) -> Box<dyn Value>;
    /// Exchanges these elements with all those of a `Vec`. Returns false if that is of another type.
    fn exchange_range(&mut self, range: Range<usize>, run: &mut dyn Value) -> bool;
    /// How many elements from `start` on are the same as those of a like list from `other_start` on.
    fn count_same(&self, start: usize, other: &dyn Sequence, other_start: usize) -> usize;
    fn as_any(&self) -> &dyn Any;
}

/// A map, or a set, whose values are `()`. Callers have checked the types of new entries.
#[doc(hidden)]
pub trait Collection {
    fn length(&self) -> usize;
    fn keeps_order(&self) -> bool;
    fn all(&self) -> Vec<Entry<'_>>;
    fn find(&self, key: &dyn Value) -> Option<Entry<'_>>;
    fn find_mut(&mut self, key: &dyn Value) -> Option<&mut dyn Value>;
    fn put(&mut self, key: Box<dyn Value>, value: Box<dyn Value>);
    fn take(&mut self, key: &dyn Value) -> Option<Box<dyn Value>>;
    fn take_all(&mut self) -> Vec<OwnedEntry>;
}

/// A key and its value. In a set, the value is `()`.
pub type Entry<'a> = (&'a dyn Value, &'a dyn Value);
pub(super) type OwnedEntry = (Box<dyn Value>, Box<dyn Value>);

/// The methods of [`Value`] that are the same for every [`Reflect`](super::Reflect) type.
#[doc(hidden)]
#[macro_export]
macro_rules! __common_value_methods {
    () => {
        $crate::__common_value_methods!(|this, source| ::core::clone::Clone::clone_from(this, source));
    };
    (|$this:ident, $source:ident| $assign:expr) => {
        #[inline]
        fn raw_type(&self) -> &'static $crate::reflect::Type {
            $crate::reflect::Type::of::<Self>()
        }

        fn raw_clone(&self) -> ::std::boxed::Box<dyn $crate::reflect::Value> {
            $crate::__private::boxed_clone::<Self>(self)
        }

        #[inline]
        fn raw_assign(&mut self, source: &dyn $crate::reflect::Value) -> ::core::primitive::bool {
            let $this = self;
            <dyn ::core::any::Any>::downcast_ref::<Self>(source).map(|$source| $assign).is_some()
        }

        fn raw_swap(&mut self, other: &mut dyn $crate::reflect::Value) -> ::core::primitive::bool {
            $crate::__private::swap_values(self, other)
        }
    };
}
pub(crate) use __common_value_methods as common_value_methods;

#[cold]
fn not_a(ty: &Type, what: &str) -> Error {
    error!(WrongType, "{ty} is not a {what}")
}

fn expect_type(expected: &Type, found: &dyn Value) -> Result<()> {
    if expected == found.ty() { Ok(()) } else { Err(error!(WrongType, "expected {expected}, found {}", found.ty())) }
}

/// For every kind.
impl dyn Value {
    /// The description of its type.
    #[inline]
    pub fn ty(&self) -> &'static Type {
        self.raw_type()
    }

    /// The shape of its type.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.ty().kind()
    }

    /// The value as a `T`, if it is one or a `Box` of one.
    #[inline]
    pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
        <dyn Any>::downcast_ref(self).or_else(|| self.raw_content()?.downcast_ref())
    }

    /// The value as a `T`, if it is one or a `Box` of one.
    #[inline]
    pub fn downcast_mut<T: Any>(&mut self) -> Option<&mut T> {
        if <dyn Any>::is::<T>(self) { <dyn Any>::downcast_mut(self) } else { self.raw_content_mut()?.downcast_mut() }
    }

    /// A copy. Its handles lead to the same objects.
    pub fn to_boxed(&self) -> Box<dyn Value> {
        self.raw_clone()
    }

    /// Makes this a copy of `source`.
    ///
    /// # Errors
    /// If `source` is of another type.
    #[inline]
    pub fn assign(&mut self, source: &dyn Value) -> Result<()> {
        if self.raw_assign(source) { Ok(()) } else { expect_type(self.ty(), source) }
    }

    /// Exchanges this with `other`.
    ///
    /// # Errors
    /// If `other` is of another type.
    pub fn swap(&mut self, other: &mut dyn Value) -> Result<()> {
        if self.raw_swap(other) { Ok(()) } else { expect_type(self.ty(), other) }
    }

    /// Whether all that is reflected of both is equal, with leaves compared as [`Scalar`]s.
    pub fn same(&self, other: &dyn Value) -> bool {
        if self.ty() != other.ty() {
            return false;
        }
        let mut pending = Vec::new();
        let mut pair = (self, other);
        loop {
            if !same_outermost(pair, &mut pending) {
                return false;
            }
            match pending.pop() {
                Some(next) => pair = next,
                None => return true,
            }
        }
    }

    /// How many children or entries it has; 0 for a scalar.
    pub fn len(&self) -> usize {
        match self.kind() {
            Kind::Option(_) => self.raw_variant(),
            Kind::Array(_, length) => length,
            Kind::List(_) => self.raw_sequence().map_or(0, Sequence::length),
            Kind::Set(_) | Kind::Map(..) => self.raw_collection().map_or(0, Collection::length),
            _ => self.fields().len(),
        }
    }

    /// Whether it has no children or entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Empties a list, set or map, or makes an option `None`.
    ///
    /// # Errors
    /// For any other kind.
    pub fn clear(&mut self) -> Result<()> {
        match self.kind() {
            Kind::Option(_) | Kind::List(_) => self.resize(0),
            _ => self.take_entries().map(drop),
        }
    }
}

/// Compares what two values of one type show without descending, and queues their children.
fn same_outermost<'a>((a, b): Entry<'a>, pending: &mut Vec<Entry<'a>>) -> bool {
    let kind = a.kind();
    if kind.is_scalar() {
        return matches!((a.scalar(), b.scalar()), (Ok(a), Ok(b)) if a == b);
    }
    let variant = a.raw_variant();
    if variant != b.raw_variant() {
        return false;
    }
    if matches!(kind, Kind::Option(_)) && variant == 0 {
        return true;
    }
    if a.len() != b.len() {
        return false;
    }
    if let Kind::List(item) = kind
        && let (Some(list), Some(other)) = (a.raw_sequence(), b.raw_sequence())
        && item.kind().is_scalar()
    {
        return list.count_same(0, other, 0) == list.length();
    }
    match (a.raw_collection(), b.raw_collection()) {
        (Some(a), Some(b)) if a.keeps_order() => {
            pending.extend(a.all().into_iter().zip(b.all()).flat_map(|(a, b)| [(a.0, b.0), (a.1, b.1)]));
            true
        }
        (Some(a), Some(b)) => a.all().into_iter().all(|(key, value)| {
            b.find(key).map(|(twin_key, twin)| pending.extend([(key, twin_key), (value, twin)])).is_some()
        }),
        _ => a.children().zip(b.children()).all(|pair| {
            if pair.0.kind().is_scalar() {
                return same_outermost(pair, pending);
            }
            pending.push(pair);
            true
        }),
    }
}

/// For scalars.
impl dyn Value {
    /// The value of a leaf.
    ///
    /// # Errors
    /// If it is no leaf, or a foreign value that serde cannot write and read back.
    #[inline]
    pub fn scalar(&self) -> Result<Scalar<'_>> {
        self.raw_scalar()
    }

    /// Sets a leaf. Numbers convert with a range check, and handles with a class check.
    ///
    /// # Errors
    /// If the scalar is of another kind, or does not fit. The value then stays as it was.
    #[inline]
    pub fn set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
        self.raw_set_scalar(scalar)
    }
}

/// For structs, tuples, enums, options, arrays and lists, whose children have positions.
impl dyn Value {
    /// The field or element at `index`. An enum's children are the fields of its present variant.
    #[inline]
    pub fn child(&self, index: usize) -> Option<&dyn Value> {
        self.raw_child(index)
    }

    /// The field or element at `index`.
    #[inline]
    pub fn child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        self.raw_child_mut(index)
    }

    /// All fields or elements, in order.
    pub fn children(&self) -> impl Iterator<Item = &dyn Value> {
        (0..).map_while(|index| self.child(index))
    }

    /// Describes the children of a struct, a tuple or an enum's present variant. Else it is empty.
    #[inline]
    pub fn fields(&self) -> &'static [Field] {
        match self.kind() {
            Kind::Struct(fields) | Kind::Tuple(fields) => fields,
            Kind::Enum(variants) => variants[self.raw_variant()].fields(),
            _ => &[],
        }
    }

    /// The field with this name or alias, matched without case and underscores.
    pub fn field(&self, name: &str) -> Option<&dyn Value> {
        self.child(find_field(self.fields(), name)?)
    }

    /// The field with this name or alias, matched without case and underscores.
    pub fn field_mut(&mut self, name: &str) -> Option<&mut dyn Value> {
        self.child_mut(find_field(self.fields(), name)?)
    }

    /// The present variant of an enum.
    pub fn variant(&self) -> Option<&'static Variant> {
        match self.kind() {
            Kind::Enum(variants) => variants.get(self.raw_variant()),
            _ => None,
        }
    }

    /// Switches an enum to the named variant, with default data. The present variant keeps its data.
    ///
    /// # Errors
    /// If this is no enum, or it has no such variant.
    pub fn set_variant(&mut self, name: &str) -> Result<()> {
        let Kind::Enum(variants) = self.kind() else { return Err(not_a(self.ty(), "type with variants")) };
        let Some(index) = super::find_variant(variants, name) else {
            let hint = crate::error::did_you_mean(name, variants.iter().map(Variant::name));
            return Err(error!(NotFound, "{} has no variant `{name:.60}`{hint}", self.ty()));
        };
        if index != self.raw_variant() {
            self.raw_set_variant(index);
        }
        Ok(())
    }

    /// Shortens a list or an option, or lengthens it with default elements.
    ///
    /// # Errors
    /// For any other kind, and for an option longer than 1.
    pub fn resize(&mut self, length: usize) -> Result<()> {
        if !matches!(self.kind(), Kind::Option(_)) {
            self.sequence()?.resize_with_defaults(length);
        } else if length != self.raw_variant() && !self.raw_set_variant(length) {
            return Err(error!(OutOfRange, "{} cannot hold {length} values", self.ty()));
        }
        Ok(())
    }

    /// Inserts an element into a list.
    ///
    /// # Errors
    /// If this is no list, `item` is of another type than its elements, or `index` is past its end.
    pub fn insert(&mut self, index: usize, item: Box<dyn Value>) -> Result<()> {
        if let Kind::List(expected) = self.kind() {
            expect_type(expected, &*item)?;
        }
        let list = self.sequence()?;
        if index > list.length() {
            return Err(past_the_end(index, list.length()));
        }
        list.insert_at(index, item);
        Ok(())
    }

    /// Takes an element out of a list.
    ///
    /// # Errors
    /// If this is no list, or has no such element.
    pub fn remove(&mut self, index: usize) -> Result<Box<dyn Value>> {
        let list = self.sequence()?;
        list.remove_at(index).ok_or_else(|| past_the_end(index, list.length()))
    }

    /// The element at `index` of a list that is being filled in order. Afterwards, `resize` it to the number filled.
    pub(crate) fn element_to_fill(&mut self, index: usize) -> Result<&mut dyn Value> {
        let list = self.sequence()?;
        if index >= list.length() {
            list.make_room(index);
        }
        self.child_mut(index).ok_or_else(|| past_the_end(index, index))
    }

    fn sequence(&mut self) -> Result<&mut dyn Sequence> {
        let ty = self.ty();
        self.raw_sequence_mut().ok_or_else(|| not_a(ty, "list"))
    }
}

fn past_the_end(index: usize, length: usize) -> Error {
    error!(OutOfRange, "index {index} is past the end of a list of {length}")
}

/// For maps and sets. A set is a map whose values are `()`.
impl dyn Value {
    /// All entries, in the container's own order, which for a hash container is arbitrary.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> {
        self.raw_collection().map(Collection::all).unwrap_or_default().into_iter()
    }

    /// Whether the order of its entries is part of its value, as in an `IndexMap` or an `IndexSet`.
    pub fn keeps_order(&self) -> bool {
        self.raw_collection().is_some_and(Collection::keeps_order)
    }

    /// The value under `key`.
    pub fn entry(&self, key: &dyn Value) -> Option<&dyn Value> {
        Some(self.raw_collection()?.find(key)?.1)
    }

    /// The value under `key` in a map.
    pub fn entry_mut(&mut self, key: &dyn Value) -> Option<&mut dyn Value> {
        self.raw_collection_mut()?.find_mut(key)
    }

    /// Adds an entry, or replaces the value under its key.
    ///
    /// # Errors
    /// If this is no map or set, or the key or value is of another type.
    pub fn insert_entry(&mut self, key: Box<dyn Value>, value: Box<dyn Value>) -> Result<()> {
        let (key_type, value_type) = self.kind().entry().ok_or_else(|| not_a(self.ty(), "map or set"))?;
        expect_type(key_type, &*key)?;
        expect_type(value_type, &*value)?;
        self.collection()?.put(key, value);
        Ok(())
    }

    /// Removes the entry under `key` and returns its value, if there was one.
    pub fn remove_entry(&mut self, key: &dyn Value) -> Option<Box<dyn Value>> {
        self.raw_collection_mut()?.take(key)
    }

    /// Moves all entries out: the way to edit keys.
    pub(crate) fn take_entries(&mut self) -> Result<Vec<OwnedEntry>> {
        Ok(self.collection()?.take_all())
    }

    fn collection(&mut self) -> Result<&mut dyn Collection> {
        let ty = self.ty();
        self.raw_collection_mut().ok_or_else(|| not_a(ty, "container"))
    }
}

impl fmt::Debug for dyn Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Kind::Option(_) => self.child(0).fmt(f),
            Kind::Array(..) | Kind::List(_) | Kind::Tuple(_) => f.debug_list().entries(self.children()).finish(),
            Kind::Set(_) => f.debug_set().entries(self.entries().map(|(key, _)| key)).finish(),
            Kind::Map(..) => f.debug_map().entries(self.entries()).finish(),
            Kind::Struct(_) | Kind::Enum(_) => {
                let name = self.variant().map_or_else(|| self.ty().name(), |variant| variant.name().to_owned());
                let mut fields = f.debug_struct(&name);
                for (field, value) in self.fields().iter().zip(self.children()) {
                    fields.field(field.name(), &value);
                }
                fields.finish()
            }
            _ => match self.scalar() {
                Ok(scalar) => scalar.content().fmt(f),
                Err(error) => write!(f, "<{error}>"),
            },
        }
    }
}
