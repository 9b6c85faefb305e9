//! Tying entities to objects.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::{Component, Entity, Resource};
use bevy_ecs::world::DeferredWorld;
use bevy_platform::collections::HashMap;
use uobject::{Obj, Object, Result, Strong};

/// Ties its entity to an object, and keeps that from being collected.
///
/// Despawning the entity does not destroy the object, and the object can still be destroyed by `destroy`.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = link, on_discard = unlink)]
pub struct ObjectLink(Strong<Object>);

impl ObjectLink {
    /// Call it inside [`Objects::enter`](crate::Objects::enter).
    ///
    /// # Errors
    /// If the object is dead or of another realm.
    pub fn new<T: ?Sized>(object: Obj<T>) -> Result<ObjectLink> {
        object.erase().try_retain().map(ObjectLink)
    }

    /// The object. It can be used inside [`Objects::enter`](crate::Objects::enter).
    pub fn object(&self) -> Obj<Object> {
        *self.0
    }
}

/// Finds the entities that have an [`ObjectLink`] to an object.
#[derive(Resource, Debug, Default)]
pub struct Links {
    entities: HashMap<Obj<Object>, Vec<Entity>>,
    /// Those whose link has come, gone or been replaced since the mirrors last ran.
    pub(crate) relinked: Vec<Entity>,
}

impl Links {
    /// The entities of an object, with the one that was linked first in front.
    pub fn entities<T: ?Sized>(&self, object: Obj<T>) -> &[Entity] {
        self.entities.get(&object.erase()).map_or(&[], Vec::as_slice)
    }
}

fn link(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    let object = world.get::<ObjectLink>(entity).map(ObjectLink::object);
    let (Some(object), Some(mut links)) = (object, world.get_resource_mut::<Links>()) else { return };
    links.entities.entry(object).or_default().push(entity);
    links.relinked.push(entity);
}

fn unlink(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    let object = world.get::<ObjectLink>(entity).map(ObjectLink::object);
    let (Some(object), Some(mut links)) = (object, world.get_resource_mut::<Links>()) else { return };
    let others = links.entities.entry(object).or_default();
    others.retain(|&other| other != entity);
    if others.is_empty() {
        links.entities.remove(&object);
    }
    links.relinked.push(entity);
}
