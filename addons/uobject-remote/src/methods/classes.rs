//! The classes, with their counts and their memory.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use uobject::gc::memory_by_class;
use uobject::{Class, ObjectArray, Result, try_find_class};

use super::patience;
use crate::session::Session;
use crate::survey::Pass;

/// The elements of a container that are read to estimate its size.
pub(super) const SAMPLE: usize = 256;
/// The objects that one step of a census measures.
const STEP: usize = 16;

/// The bytes of each class's objects, with what they own.
#[derive(Default)]
pub(crate) struct Census {
    next: u64,
    bytes: HashMap<&'static Class, usize>,
}

impl Pass for Census {
    fn advance(&mut self) -> bool {
        let (objects, next) = ObjectArray::scan(|_| true, self.next, STEP);
        for (object, class) in objects.into_iter().filter_map(|object| Some((object, object.try_class().ok()?))) {
            *self.bytes.entry(class).or_default() += object.bytes(SAMPLE).unwrap_or(class.size());
        }
        next.map(|next| self.next = next).is_none()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Classes {
    measure: bool,
    patience_ms: Option<u32>,
}

pub(super) async fn classes(session: Arc<Session>, params: Classes) -> Result<Value> {
    let mut measured = None;
    if params.measure {
        let survey = session.census.run(&session, (), patience(params.patience_ms), Census::default).await;
        let mut survey = survey.lock();
        measured = survey.is_complete().then(|| survey.best().bytes.clone());
    }
    session.pace().await;
    let used = memory_by_class();
    let slabs: HashMap<_, _> = used.iter().map(|memory| (memory.class.path(), memory.slab_bytes)).collect();
    let mut all = Vec::from_iter(uobject::classes());
    all.extend(used.iter().flat_map(|memory| memory.class.lineage()));
    all.sort_by_key(|class| (class.name(), class.path()));
    all.dedup();
    let mut rows = Vec::new();
    for class in all {
        session.pace().await;
        rows.push(json!({
            "path": class.path(),
            "name": class.name(),
            "parent": class.parent().map(Class::path),
            "creatable": uobject_panel::can_create(class),
            "count": class.object_count(),
            "size": class.size(),
            "slab_bytes": slabs.get(class.path()).unwrap_or(&0),
            "bytes": measured.as_ref().map(|bytes| bytes.get(class).unwrap_or(&0)),
        }));
    }
    Ok(rows.into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OfClass {
    class: String,
}

pub(super) async fn class(_: Arc<Session>, params: OfClass) -> Result<Value> {
    let class = try_find_class(&params.class)?;
    let properties = class.lineage().iter().flat_map(|&owner| {
        let own = owner.own_properties().iter();
        own.map(move |field| json!({"name": field.name(), "type": field.ty().name(), "class": owner.path()}))
    });
    Ok(json!({"path": class.path(), "docs": class.meta().docs(), "properties": Value::from_iter(properties)}))
}
