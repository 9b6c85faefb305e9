//! The client's record of the objects that it has from the server.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use uobject::{Obj, Object, Strong};

use super::id_map::IdMap;
use super::interpolation::Trail;
use super::strays::Strays;
use crate::data::{Data, Store};
use crate::error::Result;
use crate::referrers::Referrers;
use crate::schema::{Layout, Schema};
use crate::shared::Original;

#[derive(Default)]
pub struct Replica {
    /// Dead until the object is made, and if the game has destroyed it.
    pub object: Obj<Object>,
    pub layout: usize,
    /// What the server has said of each replicated property.
    pub values: Box<[Data]>,
    /// The ids in those.
    pub targets: Vec<u64>,
    pub trails: Vec<Trail>,
    /// The client had this object before, and the server has only put others inside it.
    pub is_clients_own: bool,
    /// So that no collection takes it.
    pub count: Option<Strong<Object>>,
}

pub struct Replicas {
    pub schema: Schema,
    pub originals: Vec<Original>,
    pub by_id: IdMap<Replica>,
    pub ids: AHashMap<Obj<Object>, u64>,
    pub owned: BTreeSet<u64>,
    pub strays: Strays,
    pub referrers: Referrers<u64>,
    /// For each layout that has had a copy, what the default object has in the replicated properties.
    pub defaults: BTreeMap<usize, Box<[Data]>>,
}

impl Replicas {
    pub fn new(schema: Schema, originals: Vec<Original>) -> Replicas {
        let (by_id, ids, owned, strays, referrers, defaults) = Default::default();
        let mut replicas = Replicas { schema, originals: Vec::new(), by_id, ids, owned, strays, referrers, defaults };
        for (id, Original { object, layout, values }) in (1..).zip(&originals) {
            replicas.by_id.insert(id, Replica { layout: *layout, values: values.clone(), ..Replica::default() });
            replicas.bind(id, *object);
            replicas.note_targets(id);
        }
        Replicas { originals, ..replicas }
    }

    pub fn layout(&self, replica: &Replica) -> &Layout {
        &self.schema.layouts[replica.layout]
    }

    pub fn object(&self, id: u64) -> Option<Obj<Object>> {
        self.by_id.get(&id).map(|replica| replica.object).filter(Obj::is_alive)
    }

    pub fn id_of(&self, object: Obj<Object>) -> u64 {
        self.ids.get(&object).copied().unwrap_or(0)
    }

    pub fn bind(&mut self, id: u64, object: Obj<Object>) {
        if let Some(replica) = self.by_id.get_mut(&id) {
            // An update that a panic has cut short makes anew what the game has destroyed since.
            self.ids.remove(&replica.object);
            (replica.object, replica.count) = (object, object.try_retain().ok());
            let layout = replica.layout;
            self.ids.insert(object, id);
            self.watch_defaults(layout);
        }
    }

    pub fn unbind(&mut self, id: u64) -> Option<Replica> {
        let mut replica = self.by_id.remove(&id)?;
        self.ids.remove(&replica.object);
        self.owned.remove(&id);
        self.strays.set_parent(id, None);
        self.referrers.replace(id, &mut replica.targets, &[]);
        Some(replica)
    }

    pub fn note_targets(&mut self, id: u64) {
        let Some(replica) = self.by_id.get_mut(&id) else { return };
        let (properties, mut targets) = (&self.schema.layouts[replica.layout].properties, Vec::new());
        let holders = properties.iter().zip(&replica.values).filter(|(property, _)| property.has_references);
        holders.for_each(|(_, data)| data.collect_objects(&mut targets));
        self.referrers.replace(id, &mut replica.targets, &targets);
    }

    /// Sets one replicated property as a plain write.
    pub fn write(&self, replica: &Replica, property: usize, data: &Data) -> Result<()> {
        let position = self.layout(replica).properties[property].position;
        let Ok(mut whole) = replica.object.reflect_mut() else { return Ok(()) };
        whole.child_mut(position).map_or(Ok(()), |value| Store(&|id| self.object(id)).write(data, value))
    }
}
