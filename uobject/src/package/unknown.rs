//! What a file has and this program has no place for. It is kept beside its object, and saved again.

use std::sync::Arc;

use ahash::AHashMap;

use super::document::schema::{Schema, StoredClass, Ty};
use super::value::Frozen;
use crate::change::Attachment;
use crate::handle::{Obj, Object};
use crate::reflect::{Value, fingerprint_with};

/// Stands in for an object whose class this program lacks. It has that object's name and inner
/// objects, and is saved as it was read.
#[uobject_derive::uclass(path = "/Script/CoreUObject.UnknownObject")]
#[derive(Debug)]
#[non_exhaustive]
pub struct UnknownObject {}

/// A stored value that could not be loaded whole.
#[derive(Clone)]
pub(super) struct Kept {
    pub path: String,
    pub ty: Ty,
    pub value: Frozen,
    /// The positions and the fingerprint of the member that it was loaded into as far as it fitted.
    /// It is written back only while that member stays as it was.
    pub member: Option<(Vec<usize>, u64)>,
}

impl Kept {
    /// A duplicate has other handles in both this and the member, and so the same fingerprint.
    pub fn fingerprint(&self, member: &dyn Value) -> u64 {
        let positions: AHashMap<_, _> = self.value.handles.iter().copied().zip(0..).collect();
        fingerprint_with(member, &|handle| positions.get(&handle).copied())
    }
}

/// The stored form of an [`UnknownObject`].
#[derive(Clone)]
pub(super) struct Original {
    pub class: StoredClass,
    pub properties: Frozen,
    pub archetype: Obj<Object>,
}

/// All that was stored about an object and has no place in it.
#[derive(Clone, Default)]
pub(super) struct UnknownData {
    /// Has the types of `kept` and `original`.
    pub schema: Arc<Schema>,
    pub kept: Vec<Kept>,
    pub original: Option<Original>,
    /// The members that were stored against a subobject that the class no longer makes, and so must be stored again.
    pub stored: Vec<Vec<usize>>,
    /// Recorded overrides of properties that its class lacks.
    pub overrides: Vec<String>,
    /// Stored flags that the object does not show.
    pub flags: u32,
}

impl Attachment for UnknownData {
    fn handles(&self, found: &mut dyn FnMut(Obj<Object>)) {
        let values =
            self.original.iter().map(|original| &original.properties).chain(self.kept.iter().map(|kept| &kept.value));
        values
            .flat_map(|value| &value.handles)
            .copied()
            .chain(self.original.iter().map(|original| original.archetype))
            .for_each(found);
    }

    fn duplicate(&self, copy_of: &dyn Fn(Obj<Object>) -> Obj<Object>) -> Option<Arc<dyn Attachment>> {
        let mut copy = self.clone();
        let of_original = copy
            .original
            .iter_mut()
            .flat_map(|original| original.properties.handles.iter_mut().chain([&mut original.archetype]));
        of_original
            .chain(copy.kept.iter_mut().flat_map(|kept| &mut kept.value.handles))
            .for_each(|handle| *handle = copy_of(*handle));
        Some(Arc::new(copy))
    }

    fn is_saved(&self) -> bool {
        true
    }

    fn after_setting(&self, route: &[usize]) -> Option<Arc<dyn Attachment>> {
        let is_set =
            |kept: &&Kept| !route.is_empty() && kept.member.as_ref().is_some_and(|(own, _)| own.starts_with(route));
        self.kept.iter().find(is_set)?;
        Some(Arc::new(UnknownData {
            kept: self.kept.iter().filter(|kept| !is_set(kept)).cloned().collect(),
            ..self.clone()
        }))
    }
}
