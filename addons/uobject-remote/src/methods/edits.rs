//! The methods that change objects. Each is one undo step, and none waits for a frame once it has begun to write.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use uobject::package::{package_file, save_package};
use uobject::{Obj, Object, Result, try_find_class};
use uobject_panel::{self as panel, Action, Control, Drag};

use super::objects::entry;
use super::{Nothing, OfObject};
use crate::session::Session;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Set {
    object: String,
    property: String,
    value: String,
    drag: Option<String>,
}

pub(super) async fn set(session: Arc<Session>, params: Set) -> Result<Value> {
    let (objects, path) = ([session.find(&params.object).await?], &params.property);
    let action = Action::SetText(params.value);
    session.with_history(|history| {
        let Some(name) = params.drag else { return panel::edit(history, &objects, path, &action) };
        // A drag replaces its last edit, so the same name on another value is another drag.
        let (name, mut latest) = (json!([name, params.object, path]).to_string(), session.drag.lock());
        if latest.0 != name {
            *latest = (name, Drag::default());
        }
        latest.1.edit(history, &objects, path, &action)
    })?;
    // A hook may have changed the value again, or destroyed the object.
    Ok(panel::row(&objects, path).ok().map(|row| row.text).into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    object: String,
    #[serde(default)]
    property: String,
    action: Spelled,
}

/// An [`Action`] as JSON has it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Spelled {
    Present(bool),
    Variant(String),
    SetFlag(String),
    ClearFlag(String),
    Pick(Option<String>),
    NewPart(String),
    Append,
    Insert(usize),
    AddKey(String),
    Clear,
    Remove,
    MoveTo(usize),
    Key(String),
    Revert,
    Apply,
}

pub(super) async fn edit(session: Arc<Session>, params: Edit) -> Result<Value> {
    let (object, path) = (session.find(&params.object).await?, &params.property);
    let action = match params.action {
        Spelled::Present(is_present) => Action::SetPresent(is_present),
        Spelled::Variant(name) => Action::SetVariant(name),
        Spelled::SetFlag(name) => Action::SetFlags { bits: flag_bits(object, path, &name)?, is_on: true },
        Spelled::ClearFlag(name) => Action::SetFlags { bits: flag_bits(object, path, &name)?, is_on: false },
        Spelled::Pick(Some(target)) => Action::Pick(Some(session.find(&target).await?)),
        Spelled::Pick(None) => Action::Pick(None),
        Spelled::NewPart(class) => Action::NewPart(try_find_class(&class)?),
        Spelled::Append => Action::Insert(None),
        Spelled::Insert(index) => Action::Insert(Some(index)),
        Spelled::AddKey(key) => Action::AddKey(key),
        Spelled::Clear => Action::Clear,
        Spelled::Remove => Action::Remove,
        Spelled::MoveTo(index) => Action::MoveTo(index),
        Spelled::Key(key) => Action::SetKey(key),
        Spelled::Revert => Action::Revert,
        Spelled::Apply => Action::Apply,
    };
    session.with_history(|history| panel::edit(history, &[object], path, &action)).map(|()| Value::Null)
}

fn flag_bits(object: Obj<Object>, path: &str, name: &str) -> Result<u128> {
    let Control::Flags { names, .. } = panel::row(&[object], path)?.control else {
        return Err(error!(WrongType, "{object}: `{path:.200}` is not a set of flags"));
    };
    let found = names.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
    found.map(|(_, bits)| bits).ok_or_else(|| error!(NotFound, "{object}: `{path:.200}` has no flag `{name:.60}`"))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Create {
    outer: String,
    class: Option<String>,
    prefab: Option<String>,
    name: Option<String>,
}

pub(super) async fn create(session: Arc<Session>, params: Create) -> Result<Value> {
    let (outer, name) = (session.find(&params.outer).await?, params.name.as_deref());
    let created = match (&params.class, &params.prefab) {
        (Some(class), None) => {
            session.with_history(|history| panel::create(history, try_find_class(class)?, outer, name))
        }
        (None, Some(prefab)) => {
            let prefab = session.find(prefab).await?;
            session.with_history(|history| panel::instantiate(history, prefab, outer, name))
        }
        _ => Err(error!(NotAllowed, "give either `class` or `prefab`")),
    };
    created.map(entry)
}

pub(super) async fn duplicate(session: Arc<Session>, params: OfObject) -> Result<Value> {
    let object = session.find(&params.object).await?;
    Ok(session.with_history(|history| panel::duplicate(history, &[object]))?.pop().map(entry).into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rename {
    object: String,
    name: String,
}

pub(super) async fn rename(session: Arc<Session>, params: Rename) -> Result<Value> {
    let object = session.find(&params.object).await?;
    session.with_history(|history| panel::rename(history, object, &params.name)).map(|()| entry(object))
}

pub(super) async fn destroy(session: Arc<Session>, params: OfObject) -> Result<Value> {
    let object = session.find(&params.object).await?;
    session.with_history(|history| panel::destroy(history, &[object])).map(|()| Value::Null)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    object: String,
    function: String,
    #[serde(default)]
    arguments: Vec<String>,
}

pub(super) async fn call(session: Arc<Session>, params: Call) -> Result<Value> {
    let object = session.find(&params.object).await?;
    let arguments = Vec::from_iter(params.arguments.iter().map(String::as_str));
    session.with_history(|history| panel::call(history, object, &params.function, &arguments)).map(Value::from)
}

pub(super) async fn undo(session: Arc<Session>, _: Nothing) -> Result<Value> {
    session.with_history(|history| history.undo()).map(Value::from)
}

pub(super) async fn redo(session: Arc<Session>, _: Nothing) -> Result<Value> {
    session.with_history(|history| history.redo()).map(Value::from)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Save {
    object: String,
    file: Option<PathBuf>,
}

pub(super) async fn save(session: Arc<Session>, params: Save) -> Result<Value> {
    let object = session.find(&params.object).await?;
    let package = object.package().ok_or_else(|| error!(NotFound, "{object} is in no package"))?;
    let Some(file) = params.file.or_else(|| package.file()).or_else(|| package_file(&package.path()).ok()) else {
        return Err(error!(NotFound, "{package} has no file yet; name one in `file`"));
    };
    save_package(package, &file)?;
    Ok(std::path::absolute(&file).unwrap_or(file).to_string_lossy().into())
}
