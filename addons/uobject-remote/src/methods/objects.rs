//! What there is to say of an object besides its values.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::iter::successors;
use std::sync::Arc;

use serde_json::{Value, json};
use uobject::frame::Node;
use uobject::gc::{self, Reference, Via};
use uobject::reflect::Field;
use uobject::{Function, Obj, Object, Result, UClass};
use uobject_panel::Entry;

use super::classes::SAMPLE;
use super::{OfObject, flag_names};
use crate::listing::is_ordinary;
use crate::session::Session;

const MAX_OUTERS: usize = 31;
const MAX_REFERENCES: usize = 200;

/// How every answer names an object. It is null for one that has ended.
pub(super) fn entry(object: Obj<Object>) -> Value {
    let Some(Entry { name, class, flags, has_children, .. }) = Entry::of(object) else { return Value::Null };
    let path = object.path();
    json!({
        "path": path,
        "name": name,
        "class": class.path(),
        "flags": flag_names(flags),
        "has_inner": has_children,
        "built_in": !is_ordinary(&path),
    })
}

pub(super) async fn object(session: Arc<Session>, params: OfObject) -> Result<Value> {
    let object = session.find(&params.object).await?;
    let package = |package: Obj<uobject::Package>| {
        let file = package.file().map(|file| file.to_string_lossy().into_owned());
        json!({"path": package.path(), "file": file, "dirty": package.is_dirty()})
    };
    let mut answer = entry(object);
    answer["id"] = format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(object)).into();
    answer["outers"] = successors(object.outer(), Obj::outer).take(MAX_OUTERS).map(entry).collect();
    answer["archetype"] = object.archetype().map(entry).into();
    answer["package"] = object.package().map(package).into();
    answer["bytes"] = object.bytes(SAMPLE)?.into();
    answer["functions"] =
        object.try_class()?.functions().filter(|function| !is_of_frame_loop(function)).map(function).collect();
    Ok(answer)
}

/// Only the frame loop should tell a node that it enters, updates or exits.
fn is_of_frame_loop(function: &Function) -> bool {
    function.class().is_a::<Node>() && Node::static_class().function(function.name()).is_some()
}

fn function(function: &Function) -> Value {
    let parameter = |parameter: &Field| json!({"name": parameter.name(), "type": parameter.ty().name()});
    json!({
        "name": function.name(),
        "docs": function.meta().docs(),
        "parameters": Value::from_iter(function.parameters().iter().map(parameter)),
        "result": function.result().name(),
    })
}

/// This reads the whole realm in one frame, since an answer pieced together from several could be wrong.
pub(super) async fn references(session: Arc<Session>, params: OfObject) -> Result<Value> {
    let object = session.find(&params.object).await?;
    let kept_by = gc::why_alive(object)?.map(|kept| {
        let chain = some_of(&kept.chain, |reference| reference.to);
        json!({"reason": kept.root.to_string(), "root": entry(kept.root_object), "chain": chain})
    });
    let outwards = some_of(&gc::references(object)?, |reference| reference.to);
    Ok(
        json!({"kept_by": kept_by, "out": outwards, "in": some_of(&gc::referencers(object)?, |reference| reference.from)}),
    )
}

fn some_of(all: &[Reference], other_end: fn(&Reference) -> Obj<Object>) -> Value {
    let describe = |reference: &Reference| {
        json!({
            "via": reference.via.to_string(),
            "object": entry(other_end(reference)),
            "weak": !reference.keeps_alive,
            "property": matches!(reference.via, Via::Property(_)),
        })
    };
    json!({"total": all.len(), "first": Value::from_iter(all.iter().take(MAX_REFERENCES).map(describe))})
}
