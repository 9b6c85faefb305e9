//! Keeping the server's values when the client's own defaults change.
//!
//! A copy that has its class's default follows a redefinition, an edit of the default object or new config. The server's
//! object may not, and then no update would ever correct the copy.

use uobject::{Obj, Object};

use super::decode::Write;
use super::replicas::Replicas;
use crate::data::{Capture, Data};

impl Replicas {
    /// Call when a layout gets a copy.
    pub fn watch_defaults(&mut self, layout: usize) {
        let count = self.schema.layouts[layout].properties.len();
        if count > 0 && !self.defaults.contains_key(&layout) {
            self.defaults.insert(layout, vec![Data::Absent; count].into());
            self.read_defaults(layout);
        }
    }

    /// Adds a write for each value that a change of its default may have taken along.
    pub fn add_writes_for_defaults(&mut self, writes: &mut Vec<Write>) {
        for layout in Vec::from_iter(self.defaults.keys().copied()) {
            let changed = self.read_defaults(layout);
            if changed.is_empty() {
                continue;
            }
            let mut ids = Vec::from_iter(self.ids.values().copied().filter(|id| self.by_id[id].layout == layout));
            ids.sort_unstable();
            for (id, replica) in ids.iter().map(|id| (*id, &self.by_id[id])) {
                for &property in &changed {
                    let (object, data) = (replica.object, &replica.values[property]);
                    if !data.is_absent() && self.other_value(object, layout, property, data).is_some() {
                        writes.push(Write { id, object, layout, property, data: data.clone() });
                    }
                }
            }
        }
    }

    /// Gives the properties whose defaults are not those on record.
    fn read_defaults(&mut self, layout: usize) -> Vec<usize> {
        let Ok(default) = self.schema.layouts[layout].class.default_object() else { return Vec::new() };
        let known = self.defaults[&layout].iter().enumerate();
        let changed =
            Vec::from_iter(known.filter_map(|(at, old)| Some((at, self.other_value(default, layout, at, old)?))));
        let known = self.defaults.entry(layout).or_default();
        changed.into_iter().map(|(at, data)| (known[at] = data, at).1).collect()
    }

    /// What an object has in a property, unless that is `known`. It is absent while a redefinition has dropped it.
    fn other_value(&self, object: Obj<Object>, layout: usize, property: usize, known: &Data) -> Option<Data> {
        let (whole, property) = (object.reflect().ok()?, &self.schema.layouts[layout].properties[property]);
        let Some(value) = whole.child(property.position) else { return (!known.is_absent()).then_some(Data::Absent) };
        let mut capture = Capture { precision: property.codec.precision, id_of: &mut |target| self.id_of(target) };
        capture.changed(value, property.kind, known).ok()?
    }
}
