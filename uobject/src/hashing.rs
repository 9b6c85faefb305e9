//! Maps that cost nothing to make, for the tables that every realm has and most leave empty.
//!
//! They share one random seed for the whole process. Do not fill one in the order of another without reserving room
//! first, since that order collides.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasherDefault;

pub(crate) type SharedSeed = BuildHasherDefault<ahash::AHasher>;
pub(crate) type RealmMap<K, V> = HashMap<K, V, SharedSeed>;
pub(crate) type RealmSet<K> = HashSet<K, SharedSeed>;
