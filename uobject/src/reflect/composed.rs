//! Lists, options and maps whose element type is chosen at run time.
#![forbid(unsafe_code)]

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;

use super::impls::unbox;
use super::value::OwnedEntry;
use super::{Collection, Entry, Kind, Reflect, Sequence, Tracer, Type, Value};
use crate::error::{Result, error};

const MAX_NESTING: usize = 16;

/// Returns the compiled container for the commonest elements, since that is faster.
macro_rules! prefer_compiled {
    ($container:ident of $item:ident) => {
        prefer_compiled!($container of $item: bool, i32, i64, f32, f64, String)
    };
    ($container:ident of $item:ident: $($ty:ty),*) => {{$(
        if $item == Type::of::<$ty>() {
            return Ok(Type::of::<$container<$ty>>());
        }
    )*}};
}

/// Types for the properties of [run-time classes](crate::runtime). Equal arguments give equal types.
impl Type {
    /// A list of `item`, which converts to and from a `Vec`.
    ///
    /// # Errors
    /// If `item` has no default, or types that are made at run time would nest more than 16 deep.
    pub fn list_of(item: &'static Type) -> Result<&'static Type> {
        prefer_compiled!(Vec of item);
        check_element(item)?;
        Type::made::<Elements>(("list", item.key()), format!("Vec<{item}>"), Kind::List(item), Some(Elements::none))
    }

    /// An `item` or none, which converts to and from an `Option`.
    ///
    /// # Errors
    /// As for [`list_of`](Self::list_of).
    pub fn option_of(item: &'static Type) -> Result<&'static Type> {
        prefer_compiled!(Option of item);
        check_element(item)?;
        let name = format!("Option<{item}>");
        Type::made::<Elements>(("option", item.key()), name, Kind::Option(item), Some(Elements::none))
    }

    /// A map, which converts to and from a `BTreeMap` or a `HashMap`.
    ///
    /// # Errors
    /// If `key` is neither `String` nor `i64`, and as for [`list_of`](Self::list_of).
    pub fn map_of(key: &'static Type, value: &'static Type) -> Result<&'static Type> {
        fn keyed_by<K: Reflect + Ord>(value: &'static Type) -> Result<&'static Type> {
            let (key, none) = (Type::of::<K>(), |ty| Box::new(Entries::<K> { ty, all: BTreeMap::new() }) as _);
            Type::made::<Entries<K>>(
                value.key(),
                format!("BTreeMap<{key}, {value}>"),
                Kind::Map(key, value),
                Some(none),
            )
        }
        check_element(value)?;
        match key {
            _ if key == Type::of::<String>() => keyed_by::<String>(value),
            _ if key == Type::of::<i64>() => keyed_by::<i64>(value),
            _ => Err(error!(WrongType, "the keys of a map that is made at run time are String or i64, not {key}")),
        }
    }
}

fn element_of(ty: &Type) -> Option<&'static Type> {
    match ty.kind() {
        Kind::List(item) | Kind::Option(item) | Kind::Map(_, item) => Some(item),
        _ => None,
    }
}

fn check_element(item: &'static Type) -> Result<()> {
    if !item.has_default() {
        return Err(error!(WrongType, "{item} has no default, so it cannot be an element"));
    }
    match std::iter::successors(Some(item), |ty| element_of(ty)).take(MAX_NESTING).filter(|ty| ty.is_made()).count() {
        MAX_NESTING => Err(error!(Limit, "types that are made at run time nest at most {MAX_NESTING} deep")),
        _ => Ok(()),
    }
}

/// The methods of [`Value`] that are the same for every `Clone` struct which has its type in the field `ty`.
macro_rules! made_value_methods {
    () => {
        fn raw_type(&self) -> &'static Type {
            self.ty
        }

        fn raw_clone(&self) -> Box<dyn Value> {
            Box::new(self.clone())
        }

        fn raw_assign(&mut self, source: &dyn Value) -> bool {
            let source = source.downcast_ref::<Self>().filter(|source| source.ty == self.ty);
            source.map(|source| self.clone_from(source)).is_some()
        }

        fn raw_swap(&mut self, other: &mut dyn Value) -> bool {
            let other = other.downcast_mut::<Self>().filter(|other| other.ty == self.ty);
            other.map(|other| std::mem::swap(self, other)).is_some()
        }
    };
}
pub(crate) use made_value_methods;

struct Element(Box<dyn Value>);

impl Clone for Element {
    fn clone(&self) -> Self {
        Element(self.0.to_boxed())
    }
}

/// A list or an option.
#[derive(Clone)]
struct Elements {
    ty: &'static Type,
    all: Vec<Element>,
}

impl Elements {
    fn none(ty: &'static Type) -> Box<dyn Value> {
        Box::new(Elements { ty, all: Vec::new() })
    }

    fn is_list(&self) -> bool {
        matches!(self.ty.kind(), Kind::List(_))
    }
}

impl Value for Elements {
    made_value_methods!();

    fn raw_trace(&self, tracer: &mut Tracer) {
        if !self.is_list() || tracer.admits(self.all.len()) {
            self.all.iter().for_each(|item| item.0.raw_trace(tracer));
        }
    }

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        Some(&*self.all.get(index)?.0)
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        Some(&mut *self.all.get_mut(index)?.0)
    }

    fn raw_variant(&self) -> usize {
        if self.is_list() { 0 } else { self.all.len() }
    }

    fn raw_set_variant(&mut self, index: usize) -> bool {
        let has_variant = index <= 1 && !self.is_list();
        if has_variant {
            self.all.clear();
            self.resize_with_defaults(index);
        }
        has_variant
    }

    fn raw_sequence(&self) -> Option<&dyn Sequence> {
        self.is_list().then_some(self)
    }

    fn raw_sequence_mut(&mut self) -> Option<&mut dyn Sequence> {
        self.is_list().then_some(self)
    }
}

impl Sequence for Elements {
    fn length(&self) -> usize {
        self.all.len()
    }

    fn resize_with_defaults(&mut self, length: usize) {
        let default = || element_of(self.ty).and_then(Type::default_value).expect("an element has a default");
        self.all.resize_with(length, || Element(default()));
    }

    fn insert_at(&mut self, index: usize, item: Box<dyn Value>) {
        self.all.insert(index, Element(item));
    }

    fn remove_at(&mut self, index: usize) -> Option<Box<dyn Value>> {
        (index < self.all.len()).then(|| self.all.remove(index).0)
    }

    fn copy_range(&self, range: Range<usize>) -> Box<dyn Value> {
        Box::new(Elements { ty: self.ty, all: self.all[range].to_vec() })
    }

    fn exchange_range(&mut self, range: Range<usize>, run: &mut dyn Value) -> bool {
        let Some(run) = run.downcast_mut::<Self>().filter(|run| run.ty == self.ty) else { return false };
        run.all = self.all.splice(range, std::mem::take(&mut run.all)).collect();
        true
    }

    fn count_same(&self, start: usize, other: &dyn Sequence, other_start: usize) -> usize {
        let Some(other) = other.as_any().downcast_ref::<Self>() else { return 0 };
        let pairs = self.all.iter().skip(start).zip(other.all.iter().skip(other_start));
        pairs.take_while(|(own, other)| own.0.same(&*other.0)).count()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}

#[derive(Clone)]
struct Entries<K> {
    ty: &'static Type,
    all: BTreeMap<K, Element>,
}

impl<K: Reflect + Ord> Value for Entries<K> {
    made_value_methods!();

    fn raw_trace(&self, tracer: &mut Tracer) {
        tracer.entries(|tracer| self.all.values().for_each(|value| value.0.raw_trace(tracer)));
    }

    fn raw_collection(&self) -> Option<&dyn Collection> {
        Some(self)
    }

    fn raw_collection_mut(&mut self) -> Option<&mut dyn Collection> {
        Some(self)
    }
}

impl<K: Reflect + Ord> Collection for Entries<K> {
    fn length(&self) -> usize {
        self.all.len()
    }

    fn keeps_order(&self) -> bool {
        false
    }

    fn all(&self) -> Vec<Entry<'_>> {
        self.all.iter().map(|(key, value)| (key as _, &*value.0)).collect()
    }

    fn find(&self, key: &dyn Value) -> Option<Entry<'_>> {
        let (key, value) = self.all.get_key_value(key.downcast_ref::<K>()?)?;
        Some((key, &*value.0))
    }

    fn find_mut(&mut self, key: &dyn Value) -> Option<&mut dyn Value> {
        Some(&mut *self.all.get_mut(key.downcast_ref::<K>()?)?.0)
    }

    fn put(&mut self, key: Box<dyn Value>, value: Box<dyn Value>) {
        self.all.insert(unbox(key), Element(value));
    }

    fn take(&mut self, key: &dyn Value) -> Option<Box<dyn Value>> {
        Some(self.all.remove(key.downcast_ref::<K>()?)?.0)
    }

    fn take_all(&mut self) -> Vec<OwnedEntry> {
        std::mem::take(&mut self.all).into_iter().map(|(key, value)| (Box::new(key) as _, value.0)).collect()
    }
}
