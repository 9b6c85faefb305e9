//! An object's values, as the rows of a property panel.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use uobject::Result;
use uobject::reflect::Target;
use uobject_panel::{Control, Place, Row, can_create, classes_for};

use super::objects::entry;
use super::window;
use crate::rpc::with;
use crate::session::Session;

/// The rows that are read in one piece.
const STEP: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rows {
    object: String,
    #[serde(default)]
    property: String,
    #[serde(default)]
    from: usize,
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Get {
    object: String,
    property: String,
}

pub(super) async fn get(session: Arc<Session>, params: Get) -> Result<Value> {
    uobject_panel::full_text(session.find(&params.object).await?, &params.property).map(Value::from)
}

pub(super) async fn rows(session: Arc<Session>, params: Rows) -> Result<Value> {
    let (window, object) = (window(params.from, params.limit)?, session.find(&params.object).await?);
    let parent = uobject_panel::row(&[object], &params.property)?;
    let end = window.end.min(parent.children);
    // The keys of a map are listed anew for each piece.
    let step = if matches!(parent.control, Control::Map | Control::Set) { window.len().max(1) } else { STEP };
    let mut rows = Vec::new();
    for from in (window.start..end).step_by(step) {
        session.pace().await;
        for row in uobject_panel::rows(&[object], &params.property, from..end.min(from + step))? {
            session.pace().await;
            rows.push(describe(row));
        }
    }
    Ok(with(json!({"total": parent.children}), "rows", rows))
}

fn describe(row: Row) -> Value {
    let place = match row.place {
        Place::Element { index, length } => json!({"kind": "element", "index": index, "length": length}),
        Place::Entry => json!({"kind": "entry"}),
        _ => json!({"kind": "field"}),
    };
    let described = json!({
        "property": row.path,
        "label": row.label,
        "type": row.ty.name(),
        "docs": row.docs,
        "category": row.category,
        "text": row.text,
        "cut": row.is_cut,
        "present": row.is_present,
        "read_only": row.is_read_only,
        "overridden": row.is_overridden,
        "children": row.children,
    });
    with(with(described, "place", place), "control", control(row.control))
}

fn control(control: Control) -> Value {
    let paths = |target: Target, is_wanted: fn(&'static uobject::Class) -> bool| {
        Vec::from_iter(classes_for(target).into_iter().filter(|&class| is_wanted(class)).map(|class| class.path()))
    };
    match control {
        Control::Toggle { is_on } => json!({"kind": "toggle", "on": is_on}),
        // JSON has no infinity, so an open end becomes null.
        Control::Integer { range, .. } => json!({"kind": "integer", "range": range}),
        Control::Float { range, .. } => json!({"kind": "float", "range": range}),
        Control::Text { is_multiline } => json!({"kind": "text", "multiline": is_multiline}),
        Control::Choice { variants } => {
            json!({"kind": "choice", "variants": Vec::from_iter(variants.iter().map(|variant| variant.name()))})
        }
        Control::Flags { names, bits } => {
            let flag = |(name, own): (&str, u128)| json!({"name": name, "on": bits & own == own});
            json!({"kind": "flags", "flags": Value::from_iter(names.iter().filter(|&(_, own)| own != 0).map(flag))})
        }
        Control::Reference { target, object } => {
            json!({"kind": "reference", "target": target.path(), "object": object.map(entry)})
        }
        Control::Part { target, object } => {
            json!({"kind": "part", "classes": paths(target, can_create), "object": object.map(entry)})
        }
        Control::Class { target } => json!({"kind": "class", "classes": paths(target, |_| true)}),
        Control::Group => json!({"kind": "group"}),
        Control::List => json!({"kind": "list"}),
        Control::Map => json!({"kind": "map"}),
        Control::Set => json!({"kind": "set"}),
        _ => json!({"kind": "nothing"}),
    }
}
