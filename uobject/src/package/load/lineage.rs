//! Passing what `migrate` changes in a template on to the instances that were filled from it before.

use ahash::{AHashMap, AHashSet};

use super::inherit::adopt_new_parts;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::{ContentsCache, Heap, Slot};
use crate::package::value::describe::persistent;
use crate::reflect::{Kind, Value};

/// The linked instances of a load, and their templates as they were before any migration.
#[derive(Default)]
pub(super) struct Lineage {
    /// Each instance with the number of templates above it.
    pub instances: Vec<(u32, Obj<Object>)>,
    levels: AHashMap<Obj<Object>, u32>,
    before: AHashMap<Obj<Object>, Vec<Box<dyn Value>>>,
    cache: ContentsCache,
}

impl Lineage {
    /// Takes in the parts of the `stored` objects too, which their files may lack.
    pub fn of(heap: &Heap, stored: impl Iterator<Item = Obj<Object>>) -> Result<Lineage> {
        let (mut lineage, mut seen, mut pending) = (Lineage::default(), AHashSet::new(), Vec::from_iter(stored));
        let template_of = |object| heap.linked_archetype(heap.find(object)?);
        while let Some(object) = pending.pop() {
            let Some(template) = template_of(object).filter(|&template| template.is_alive() && seen.insert(object))
            else {
                continue;
            };
            pending.extend(heap.inner_slots(heap.resolve(object)?).map(Slot::handle));
            if !lineage.before.contains_key(&template) {
                let values = heap.read(template)?.value().children().map(<dyn Value>::to_boxed).collect();
                lineage.before.insert(template, values);
            }
            let chain = std::iter::successors(Some(object), |&object| template_of(object));
            let unknown: Vec<_> = chain.take_while(|object| !lineage.levels.contains_key(object)).collect();
            for object in unknown.into_iter().rev() {
                lineage.levels.insert(object, template_of(object).map_or(0, |template| lineage.level(template) + 1));
            }
            lineage.instances.push((lineage.level(object), object));
        }
        Ok(lineage)
    }

    pub fn level(&self, object: Obj<Object>) -> u32 {
        self.levels.get(&object).copied().unwrap_or(0)
    }

    /// Gives an instance the new values of its template, where it has the old ones and does not override them.
    pub fn follow(&mut self, heap: &Heap, object: Obj<Object>) -> Result<()> {
        let Some(slot) = heap.find(object) else { return Ok(()) };
        let Some(template) = heap.linked_archetype(slot).filter(Obj::is_alive) else { return Ok(()) };
        let Some(before) = self.before.get(&template) else { return Ok(()) };
        let overrides = heap.recorded_overrides(slot);
        let mut catch_up = CatchUp { heap, object, template, overrides, cache: &mut self.cache };
        let (reader, mut writer) = (heap.read(template)?, heap.write_quietly(object)?);
        catch_up.members("", |position| before.get(position).map(|old| &**old), reader.value(), writer.value_mut())?;
        drop((reader, writer));
        let is_linked = |part| heap.find(part).is_some_and(|part| heap.linked_archetype(part).is_some());
        adopt_new_parts(heap, object, &is_linked, &mut self.cache)
    }
}

struct CatchUp<'a> {
    heap: &'a Heap,
    object: Obj<Object>,
    template: Obj<Object>,
    overrides: Vec<String>,
    cache: &'a mut ContentsCache,
}

impl CatchUp<'_> {
    fn members<'v>(
        &mut self,
        prefix: &str,
        old: impl Fn(usize) -> Option<&'v dyn Value>,
        new: &dyn Value,
        own: &mut dyn Value,
    ) -> Result<()> {
        for (position, field) in persistent(own.fields()) {
            if let (Some(old), Some(new), Some(own)) = (old(position), new.child(position), own.child_mut(position))
                && !old.same(new)
            {
                self.member(&format!("{prefix}{}", field.name()), old, new, own)?;
            }
        }
        Ok(())
    }

    fn member(&mut self, path: &str, old: &dyn Value, new: &dyn Value, own: &mut dyn Value) -> Result<()> {
        if self.overrides.iter().any(|recorded| recorded == path) {
            return Ok(());
        }
        if let Kind::Struct(_) = own.kind() {
            return self.members(&format!("{path}."), |position| old.child(position), new, own);
        }
        if own.same(&*self.inherited(old)?) { own.assign(&*self.inherited(new)?) } else { Ok(()) }
    }

    fn inherited(&mut self, value: &dyn Value) -> Result<Box<dyn Value>> {
        let mut value = value.to_boxed();
        self.heap.translate(&mut *value, self.template, self.object, self.cache).map(|()| value)
    }
}
