//! Keeping one entity for each object of a level.

use std::iter::successors;
use std::sync::{Arc, Mutex, PoisonError};

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::{ChildOf, Component, Entity, Resource, World};
use bevy_ecs::world::DeferredWorld;
use bevy_platform::collections::{HashMap, HashSet};
use uobject::{ChangeCursor, Class, Event, Events, Obj, Object, ObjectFlags, Result, Strong, add_listener};

use crate::ObjectLink;
use crate::parts::Parts;

/// Spawns an entity with an [`ObjectLink`] for each object inside a package or another object, and keeps that alive.
///
/// That covers the classes that have a [`Mirror`](crate::Mirror) or were named to
/// [`spawn_class`](crate::ObjectAppExt::spawn_class), but no prefab. Each entity is a child of its nearest outer's, or
/// of this one. The entities come, move and go with their objects.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = add_root, on_discard = remove_root)]
pub struct LevelRoot(Strong<Object>);

impl LevelRoot {
    /// Call it inside [`Objects::enter`](crate::Objects::enter).
    ///
    /// # Errors
    /// If the level is dead or of another realm.
    pub fn new<T: ?Sized>(level: Obj<T>) -> Result<LevelRoot> {
        level.erase().try_retain().map(LevelRoot)
    }

    /// The package or object.
    pub fn level(&self) -> Obj<Object> {
        *self.0
    }
}

#[derive(Resource, Default)]
pub(crate) struct Roots {
    /// The last entity of a level has its objects.
    entities: HashMap<Obj<Object>, Vec<Entity>>,
    changed: Vec<Obj<Object>>,
}

fn add_root(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    let level = world.get::<LevelRoot>(entity).map(LevelRoot::level);
    let (Some(level), Some(mut roots)) = (level, world.get_resource_mut::<Roots>()) else { return };
    roots.entities.entry(level).or_default().push(entity);
    roots.changed.push(level);
}

fn remove_root(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    let level = world.get::<LevelRoot>(entity).map(LevelRoot::level);
    let (Some(level), Some(mut roots)) = (level, world.get_resource_mut::<Roots>()) else { return };
    let others = roots.entities.entry(level).or_default();
    others.retain(|&other| other != entity);
    if others.is_empty() {
        roots.entities.remove(&level);
    }
    roots.changed.push(level);
}

#[derive(Default)]
pub(crate) struct Spawner {
    classes: Vec<&'static Class>,
    /// Made at the first run after a class was added.
    cursor: Option<ChangeCursor>,
    /// The objects of any class that have a new outer. The cursor does not tell of what moves with them.
    moved: Option<Arc<Mutex<Vec<Obj<Object>>>>>,
    prefabs: HashSet<Obj<Object>>,
    parts: Parts,
    /// An entity that the game has despawned stays here, so that it is not spawned again.
    spawned: HashMap<Obj<Object>, (Entity, Place)>,
}

#[derive(Clone, Copy)]
struct Place {
    root: Entity,
    parent: Entity,
}

impl Spawner {
    pub fn add_class(&mut self, class: &'static Class) {
        if !includes(&self.classes, class) {
            self.classes.push(class);
            self.cursor = None;
        }
    }

    pub fn run(&mut self, world: &mut World) -> Result<()> {
        let mut unsettled = self.unsettled(world)?;
        // Outers first, so that each parent is in place.
        unsettled.sort_by_cached_key(|&object| outers(object).count());
        let mut doomed = Vec::new();
        for object in unsettled {
            self.settle(world, object, &mut doomed)?;
        }
        // Last, since an entity takes along the children that have not yet been moved away.
        doomed.into_iter().for_each(|entity| _ = world.try_despawn(entity));
        Ok(())
    }

    /// The objects that may need an entity, another parent or no entity any more, each once.
    fn unsettled(&mut self, world: &mut World) -> Result<Vec<Obj<Object>>> {
        let mut trees = std::mem::take(&mut world.resource_mut::<Roots>().changed);
        trees
            .append(&mut self.moved.get_or_insert_with(listen_to_moves).lock().unwrap_or_else(PoisonError::into_inner));
        let mut objects = Vec::new();
        let cursor = self.cursor.get_or_insert_with(|| {
            // The old cursor may have had deaths to report.
            objects.extend(self.spawned.keys().filter(|object| !object.is_alive()));
            let classes = self.classes.clone();
            ChangeCursor::new(move |class| includes(&classes, class) || class.can_hold_parts())
        });
        for touched in cursor.read()? {
            let object = touched.object;
            let has_turned = if is_prefab(object) { self.prefabs.insert(object) } else { self.prefabs.remove(&object) };
            if has_turned || touched.events != Events::CHANGED {
                trees.push(object);
            }
            if object.try_class().ok().is_none_or(Class::can_hold_parts) {
                trees.extend(self.parts.review(object));
            }
        }
        let mut seen = HashSet::new();
        for top in trees {
            if !seen.contains(&top) {
                objects.extend([top].into_iter().chain(top.nested_objects()).filter(|&object| seen.insert(object)));
            }
        }
        Ok(objects)
    }

    fn settle(&mut self, world: &mut World, object: Obj<Object>, doomed: &mut Vec<Entity>) -> Result<()> {
        match (self.spawned.get(&object).copied(), self.place_of(object, world.resource())) {
            (Some((entity, old)), Some(new)) if old.root == new.root => {
                if old.parent != new.parent {
                    self.spawned.insert(object, (entity, new));
                    let has_parent = world.get_entity(new.parent).is_ok();
                    match world.get_entity_mut(entity) {
                        Ok(mut entity) if has_parent => _ = entity.insert(ChildOf(new.parent)),
                        _ => doomed.push(entity),
                    }
                }
            }
            (old, new) => {
                self.spawned.remove(&object);
                doomed.extend(old.map(|(entity, _)| entity));
                match new {
                    Some(new) if world.get_entity(new.parent).is_ok() => {
                        let entity = world.spawn((ObjectLink::new(object)?, ChildOf(new.parent))).id();
                        self.spawned.insert(object, (entity, new));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn place_of(&self, object: Obj<Object>, roots: &Roots) -> Option<Place> {
        if !includes(&self.classes, object.try_class().ok()?) || self.is_hidden(object) {
            return None;
        }
        let mut parent = None;
        for outer in outers(object) {
            if let Some(&root) = roots.entities.get(&outer).and_then(|entities| entities.last()) {
                return Some(Place { root, parent: parent.unwrap_or(root) });
            }
            if self.is_hidden(outer) {
                return None;
            }
            parent = parent.or_else(|| self.spawned.get(&outer).map(|&(entity, _)| entity));
        }
        None
    }

    /// Whether neither it nor anything inside it gets an entity.
    fn is_hidden(&self, object: Obj<Object>) -> bool {
        is_prefab(object) || self.parts.is_dropped(object)
    }
}

fn listen_to_moves() -> Arc<Mutex<Vec<Obj<Object>>>> {
    let moved = Arc::<Mutex<Vec<_>>>::default();
    // A realm that is shared can outlive the app.
    let weak = Arc::downgrade(&moved);
    add_listener(Events::RENAMED, move |event| {
        if let (Event::Renamed { object, old_outer, .. }, Some(moved)) = (event, weak.upgrade())
            && object.outer() != *old_outer
        {
            moved.lock().unwrap_or_else(PoisonError::into_inner).push(*object);
        }
    });
    moved
}

fn includes(classes: &[&'static Class], class: &'static Class) -> bool {
    classes.iter().any(|&base| class.derives_from(base))
}

fn is_prefab(object: Obj<Object>) -> bool {
    object.flags().contains(ObjectFlags::ARCHETYPE)
}

fn outers(object: Obj<Object>) -> impl Iterator<Item = Obj<Object>> {
    successors(object.outer(), Obj::outer)
}
