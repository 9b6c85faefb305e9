//! Hash, B-tree and index maps and sets.
#![forbid(unsafe_code)]

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use indexmap::{IndexMap, IndexSet};

use super::unbox;
use crate::reflect::layout::Typed;
use crate::reflect::value::OwnedEntry;
use crate::reflect::{Collection, Entry, Kind, Reflect, Tracer, Type, Value, common_value_methods};

fn as_key<K: Any>(key: &dyn Value) -> Option<&K> {
    key.downcast_ref()
}

macro_rules! reflect_collection {
    ([$($generics:tt)*] $ty:ty, $kind:expr, |$item:pat_param, $tracer:ident| $trace:expr) => {
        impl<$($generics)*> Reflect for $ty {
            const TYPE: &'static Typed<Self> = &Typed::new(|| $kind);
        }

        impl<$($generics)*> Value for $ty {
            common_value_methods!();

            fn raw_trace(&self, tracer: &mut Tracer) {
                tracer.entries(|$tracer| self.iter().for_each(|$item| $trace));
            }

            fn raw_collection(&self) -> Option<&dyn Collection> {
                Some(self)
            }

            fn raw_collection_mut(&mut self) -> Option<&mut dyn Collection> {
                Some(self)
            }
        }
    };
}

macro_rules! map {
    ([$($generics:tt)*] $ty:ty, $remove:ident, keeps_order: $keeps_order:literal) => {
        reflect_collection!([$($generics)*] $ty, Kind::Map(Type::of::<K>(), Type::of::<V>()), |(key, value), tracer| {
            key.raw_trace(tracer);
            value.raw_trace(tracer)
        });

        impl<$($generics)*> Collection for $ty {
            fn length(&self) -> usize {
                self.len()
            }

            fn keeps_order(&self) -> bool {
                $keeps_order
            }

            fn all(&self) -> Vec<Entry<'_>> {
                self.iter().map(|(key, value)| (key as _, value as _)).collect()
            }

            fn find(&self, key: &dyn Value) -> Option<Entry<'_>> {
                let (key, value) = self.get_key_value(as_key::<K>(key)?)?;
                Some((key, value))
            }

            fn find_mut(&mut self, key: &dyn Value) -> Option<&mut dyn Value> {
                Some(self.get_mut(as_key::<K>(key)?)?)
            }

            fn put(&mut self, key: Box<dyn Value>, value: Box<dyn Value>) {
                self.insert(unbox(key), unbox(value));
            }

            fn take(&mut self, key: &dyn Value) -> Option<Box<dyn Value>> {
                Some(Box::new(self.$remove(as_key::<K>(key)?)?))
            }

            fn take_all(&mut self) -> Vec<OwnedEntry> {
                std::mem::take(self).into_iter().map(|(key, value)| (Box::new(key) as _, Box::new(value) as _)).collect()
            }
        }
    };
}

macro_rules! set {
    ([$($generics:tt)*] $ty:ty, $remove:ident, keeps_order: $keeps_order:literal) => {
        reflect_collection!([$($generics)*] $ty, Kind::Set(Type::of::<K>()), |key, tracer| key.raw_trace(tracer));

        impl<$($generics)*> Collection for $ty {
            fn length(&self) -> usize {
                self.len()
            }

            fn keeps_order(&self) -> bool {
                $keeps_order
            }

            fn all(&self) -> Vec<Entry<'_>> {
                self.iter().map(|key| (key as _, &() as _)).collect()
            }

            fn find(&self, key: &dyn Value) -> Option<Entry<'_>> {
                Some((self.get(as_key::<K>(key)?)?, &()))
            }

            fn find_mut(&mut self, _: &dyn Value) -> Option<&mut dyn Value> {
                None
            }

            fn put(&mut self, key: Box<dyn Value>, _: Box<dyn Value>) {
                self.insert(unbox(key));
            }

            fn take(&mut self, key: &dyn Value) -> Option<Box<dyn Value>> {
                self.$remove(as_key::<K>(key)?).then(|| Box::new(()) as _)
            }

            fn take_all(&mut self) -> Vec<OwnedEntry> {
                std::mem::take(self).into_iter().map(|key| (Box::new(key) as _, Box::new(()) as _)).collect()
            }
        }
    };
}

map!([K: Reflect + Eq + Hash, V: Reflect, S: BuildHasher + Default + Clone + Send + 'static]
    HashMap<K, V, S>, remove, keeps_order: false);
map!([K: Reflect + Eq + Hash, V: Reflect, S: BuildHasher + Default + Clone + Send + 'static]
    IndexMap<K, V, S>, shift_remove, keeps_order: true);
map!([K: Reflect + Ord, V: Reflect] BTreeMap<K, V>, remove, keeps_order: false);
set!([K: Reflect + Eq + Hash, S: BuildHasher + Default + Clone + Send + 'static]
    HashSet<K, S>, remove, keeps_order: false);
set!([K: Reflect + Eq + Hash, S: BuildHasher + Default + Clone + Send + 'static]
    IndexSet<K, S>, shift_remove, keeps_order: true);
set!([K: Reflect + Ord] BTreeSet<K>, remove, keeps_order: false);
