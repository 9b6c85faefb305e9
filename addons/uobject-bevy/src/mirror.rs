//! Copying properties to a component and back.

use std::any::type_name;
use std::fmt;

use bevy_ecs::change_detection::{ContiguousRef, DetectChanges, DetectChangesMut, Ref};
use bevy_ecs::component::Mutable;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::{Allow, Component, Entity, Has, Query, With, World};
use bevy_ecs::system::SystemState;
use uobject::{ChangeCursor, Obj, Result, UClass};

use crate::{Links, ObjectLink};

type Copier<From, To> = Box<dyn Fn(&From, &mut To) + Send + Sync>;

/// Keeps some properties of the class `T` equal to a part of the component `C`, on each linked entity.
///
/// Give it to [`add_mirror`](crate::ObjectAppExt::add_mirror). A class and a component can each have several.
pub struct Mirror<T, C> {
    to_component: Copier<T, C>,
    to_object: Option<Copier<C, T>>,
}

impl<T, C> Mirror<T, C> {
    /// A mirror from the object to the component. `copy` must assign the same for the same object, whatever the
    /// component holds. It is also called on copies of the component, to learn whether anything differs.
    pub fn new(copy: impl Fn(&T, &mut C) + Send + Sync + 'static) -> Self {
        Mirror { to_component: Box::new(copy), to_object: None }
    }

    /// Also copies a changed component to its object, by a plain write. If both sides have changed, the object wins.
    #[must_use]
    pub fn and_back(self, copy: impl Fn(&C, &mut T) + Send + Sync + 'static) -> Self {
        Mirror { to_object: Some(Box::new(copy)), ..self }
    }
}

impl<T, C> fmt::Debug for Mirror<T, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mirror<{}, {}>", type_name::<T>(), type_name::<C>())
    }
}

/// A mirror of any class and component.
pub(crate) trait AnyMirror: Send + Sync {
    /// Starts on the entities that have a new link, and forgets those that have none.
    fn relink(&mut self, world: &mut World, entities: &[Entity]);
    fn update_objects(&mut self, world: &mut World);
    fn update_components(&mut self, world: &mut World) -> Result<()>;
}

/// Naming `Disabled` includes the disabled entities. Contiguous iteration takes no `Allow`.
type Linked<C> = Query<'static, 'static, (Entity, Ref<'static, C>, Has<Disabled>), With<ObjectLink>>;

pub(crate) struct Running<T, C: Component> {
    mirror: Mirror<T, C>,
    cursor: Option<ChangeCursor>,
    components: SystemState<Linked<C>>,
    pairs: EntityHashMap<Pair<T, C>>,
    /// Their objects were borrowed when they were due.
    unstarted: Vec<Entity>,
    unwritten: Vec<Entity>,
}

struct Pair<T, C> {
    object: Obj<T>,
    /// The component with the object's values as they were last seen. It tells which side has changed since.
    agreed: C,
}

impl<T, C: Clone> Mirror<T, C> {
    fn copied(&self, object: &T, onto: &C) -> C {
        let mut component = onto.clone();
        (self.to_component)(object, &mut component);
        component
    }
}

impl<T: UClass, C: Component<Mutability = Mutable> + Clone + Default + PartialEq> Running<T, C> {
    pub fn new(mirror: Mirror<T, C>, world: &mut World) -> Self {
        let unstarted = world.query_filtered::<Entity, (With<ObjectLink>, Allow<Disabled>)>().iter(world).collect();
        let (components, pairs) = (SystemState::new(world), EntityHashMap::default());
        Running { mirror, cursor: None, components, pairs, unstarted, unwritten: Vec::new() }
    }

    /// Gives the component the object's values. No object is borrowed while Bevy's observers hear of a new component.
    fn start(&mut self, world: &mut World, entity: Entity) {
        let Some(object) = world.get::<ObjectLink>(entity).and_then(|link| link.object().cast::<T>()) else { return };
        let present = world.get::<C>(entity);
        let copy = |object: uobject::Ref<T>| self.mirror.copied(&object, present.unwrap_or(&C::default()));
        let Ok(agreed) = object.try_borrow().map(copy) else { return self.unstarted.push(entity) };
        match world.get_mut::<C>(entity) {
            Some(mut component) => _ = component.set_if_neq(agreed.clone()),
            None => _ = world.entity_mut(entity).insert(agreed.clone()),
        }
        self.pairs.insert(entity, Pair { object, agreed });
    }

    fn changed_components(&mut self, world: &World) -> Vec<Entity> {
        let mut changed = std::mem::take(&mut self.unwritten);
        let Ok(components) = self.components.get(world) else { return changed };
        let Ok(tables) = components.contiguous_iter() else {
            changed.extend(
                components.iter().filter(|(_, component, _)| component.is_changed()).map(|(entity, ..)| entity),
            );
            return changed;
        };
        for (entities, components, _) in tables {
            let (_, ticks) = ContiguousRef::split(components);
            if ticks.summary_tick_is_changed() != Some(false) {
                let marked = entities.iter().zip(ticks.is_changed_iter());
                changed.extend(marked.filter(|&(_, is_changed)| is_changed).map(|(&entity, _)| entity));
            }
        }
        changed
    }

    /// `Err` if the object is dead or borrowed.
    fn write_back(&mut self, entity: Entity, component: &C) -> Result<()> {
        let (mirror, pair) = (&self.mirror, self.pairs.get_mut(&entity));
        let (Some(to_object), Some(Pair { object, agreed })) = (&mirror.to_object, pair) else { return Ok(()) };
        if component == agreed {
            return Ok(());
        }
        {
            let object = object.try_borrow()?;
            // A NaN differs from itself, and must not pass for an edit of the object.
            let has_object_changed = mirror.copied(&object, agreed) != *agreed && (*agreed).eq(agreed);
            // A mutable borrow would dirty the package, also for a change in another part of the component.
            if has_object_changed || mirror.copied(&object, component) == *component {
                return Ok(());
            }
        }
        let mut object = object.try_borrow_mut()?;
        to_object(component, &mut object);
        *agreed = mirror.copied(&object, component);
        Ok(())
    }
}

impl<T: UClass, C: Component<Mutability = Mutable> + Clone + Default + PartialEq> AnyMirror for Running<T, C> {
    fn relink(&mut self, world: &mut World, entities: &[Entity]) {
        for entity in std::mem::take(&mut self.unstarted).into_iter().chain(entities.iter().copied()) {
            self.pairs.remove(&entity);
            self.start(world, entity);
        }
    }

    fn update_objects(&mut self, world: &mut World) {
        if self.mirror.to_object.is_none() {
            return;
        }
        for entity in self.changed_components(world) {
            let outcome = world.get::<C>(entity).map(|component| self.write_back(entity, component));
            if matches!(outcome, Some(Err(error)) if error.kind() == uobject::ErrorKind::Borrowed) {
                self.unwritten.push(entity);
            }
        }
    }

    fn update_components(&mut self, world: &mut World) -> Result<()> {
        let mut entities = Vec::new();
        for touched in self.cursor.get_or_insert_with(ChangeCursor::of::<T>).read()? {
            world.resource::<Links>().entities(touched.object).clone_into(&mut entities);
            for &entity in &entities {
                let Some(Pair { object, agreed }) = self.pairs.get_mut(&entity) else {
                    // It was linked while its object lay deleted.
                    self.start(world, entity);
                    continue;
                };
                // The cursor lists a borrowed object again.
                let Ok(object) = object.try_borrow() else { continue };
                let now = self.mirror.copied(&object, agreed);
                if now != *agreed {
                    *agreed = now;
                    if let Some(mut component) = world.get_mut::<C>(entity) {
                        component.set_if_neq(self.mirror.copied(&object, &component));
                    }
                }
            }
        }
        Ok(())
    }
}
