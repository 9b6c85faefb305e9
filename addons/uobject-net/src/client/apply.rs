//! Bringing the client's realm in line with an update, and then telling the game.

use std::collections::BTreeSet;

use ahash::AHashSet;
use uobject::reflect::Value;
use uobject::{Batch, ChangeCause, Function, Obj, Object};

use super::decode::{RemoteCall, Update, Write};
use super::replicas::Replicas;
use super::structure::{Doomed, link};
use crate::calls::build_arguments;
use crate::data::Store;
use crate::error::{Error, Result};

/// A `notify` function that is due, with the value that its property had.
type Notice = (Obj<Object>, &'static Function, Box<dyn Value>);

impl Replicas {
    /// What fails stops nothing else, and is added to `errors`. An error means that an object is borrowed, and that
    /// nothing has been done.
    pub fn apply(&mut self, update: &mut Update, errors: &mut Vec<Error>) -> Result<()> {
        let mut note = |outcome: Result<()>| errors.extend(outcome.err());
        let mut notices = Vec::new();
        let calls = Batch::run(ChangeCause::Network, |batch| {
            let (last_calls, calls): (Vec<_>, Vec<_>) =
                update.calls.drain(..).partition(|it| !self.by_id.contains_key(&it.id));
            let mut doomed = Doomed::of(&update.removals);
            update.places.iter().for_each(|place| note(self.place(place, &mut doomed)));
            update.places.iter().for_each(|place| note(self.end_spare_subobjects(place)));
            if !update.places.is_empty() || !update.removals.is_empty() {
                self.add_writes_for_structure(update);
            }
            let mut heard = (usize::MAX, false);
            for writes in update.writes.chunk_by(|a, b| a.id == b.id) {
                if heard.0 != writes[0].layout {
                    heard = (writes[0].layout, batch.is_heard(self.schema.layouts[writes[0].layout].class));
                }
                note(self.write_object(writes, heard.1.then_some(&mut *batch), &mut notices));
            }
            let links_of = |is_new| {
                let places = update.places.iter().filter(move |place| place.creation.is_some() == is_new);
                places.flat_map(|place| self.links(place))
            };
            // A moved node keeps its timers only if it leaves its parent before that ends.
            let mut links = Vec::from_iter(links_of(false));
            link(&mut links);
            last_calls.iter().for_each(|call| note(self.run(call)));
            update.removals.iter().for_each(|removal| note(doomed.end(removal.replica.object)));
            // A new node enters with its values. A link that has failed may have led through a node that has ended.
            links.extend(links_of(true));
            link(&mut links).into_iter().for_each(|error| note(Err(error)));
            calls
        })?;
        update.removals.clear();
        update.places.clear();
        update.writes.clear();

        for (object, function, old) in notices.into_iter().filter(|(object, ..)| object.is_alive()) {
            let arguments = Vec::from_iter((!function.parameters().is_empty()).then_some(old));
            note(object.call(function.name(), arguments).map(drop).map_err(Error::from));
        }
        calls.iter().for_each(|call| note(self.run(call)));
        Ok(())
    }

    /// Adds all values of the new objects, and the references to objects that have come or gone.
    fn add_writes_for_structure(&self, update: &mut Update) {
        let created = Vec::from_iter(update.places.iter().filter(|it| it.creation.is_some()).map(|place| place.id));
        let mut targets = AHashSet::from_iter(created.iter().copied());
        let mut holders = BTreeSet::from_iter(created.iter().flat_map(|&id| self.referrers.of(id)));
        holders.extend(update.removals.iter().flat_map(|removal| self.referrers.of(removal.id)));
        holders.retain(|holder| !targets.contains(holder));
        targets.extend(update.removals.iter().map(|removal| removal.id));

        let mut found = Vec::new();
        for (id, is_new) in created.iter().map(|&id| (id, true)).chain(holders.iter().map(|&id| (id, false))) {
            let Some(replica) = self.by_id.get(&id) else { continue };
            for (property, data) in replica.values.iter().enumerate().filter(|(_, data)| !data.is_absent()) {
                found.clear();
                if !is_new && self.layout(replica).properties[property].has_references {
                    data.collect_objects(&mut found);
                }
                if is_new || found.iter().any(|target| targets.contains(target)) {
                    update.writes.push(Write {
                        id,
                        object: replica.object,
                        layout: replica.layout,
                        property,
                        data: data.clone(),
                    });
                }
            }
        }
        if !holders.is_empty() {
            update.writes.sort_by_key(|write| (write.id, write.property));
            update.writes.dedup_by_key(|write| (write.id, write.property));
        }
    }

    /// Sets properties of one object under one borrow.
    fn write_object(&self, writes: &[Write], mut batch: Option<&mut Batch>, notices: &mut Vec<Notice>) -> Result<()> {
        let Write { object, layout, .. } = writes[0];
        let (properties, store) = (&self.schema.layouts[layout].properties, Store(&|id| self.object(id)));
        // The game may have destroyed it.
        let Ok(mut whole) = object.reflect_mut() else { return Ok(()) };
        let mut failure = None;
        for write in writes {
            let property = &properties[write.property];
            let Some(value) = whole.child_mut(property.position) else { continue };
            let old = property.notify.map(|function| (function, value.to_boxed()));
            if let Err(error) = store.write(&write.data, value) {
                failure.get_or_insert_with(|| error.about(format_args!("{object}.{}", property.name)));
            }
            notices.extend(old.filter(|(_, old)| !old.same(value)).map(|(function, old)| (object, function, old)));
            if let Some(batch) = &mut batch {
                batch.changed(object, property.position);
            }
        }
        failure.map_or(Ok(()), Err)
    }

    pub fn run(&self, call: &RemoteCall) -> Result<()> {
        let Some(object) = self.object(call.id).or(Some(call.object).filter(Obj::is_alive)) else { return Ok(()) };
        let arguments = build_arguments(&Store(&|id| self.object(id)), call.function, &call.arguments)?;
        Ok(object.call(call.function.name(), arguments).map(drop)?)
    }
}
