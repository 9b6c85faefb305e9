//! The table of methods.

mod classes;
mod edits;
mod lists;
mod objects;
mod program;
mod rows;

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use uobject::Result;

use crate::rpc::{Code, Fault, Work};
use crate::session::Session;
pub(crate) use classes::Census;

/// The most objects or rows in one answer.
const MAX_LIMIT: usize = 1000;
const DEFAULT_LIMIT: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OfObject {
    object: String,
}

type Prepared = Result<Work<Result<Value>>, Fault>;

struct Request<'a> {
    method: &'a str,
    params: Map<String, Value>,
    session: &'a Arc<Session>,
}

impl Request<'_> {
    fn looks<P: DeserializeOwned, F>(self, run: fn(Arc<Session>, P) -> F) -> Prepared
    where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        match P::deserialize(Value::Object(self.params)) {
            Ok(params) => Ok(Box::pin(run(self.session.clone(), params))),
            Err(cause) => Err(Fault::new(Code::InvalidParams, format_args!("in `{}`: {cause}", self.method))),
        }
    }

    fn changes<P: DeserializeOwned, F>(self, run: fn(Arc<Session>, P) -> F) -> Prepared
    where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        if self.session.is_read_only {
            return Err(error!(NotAllowed, "this inspector is read-only, so it does not run `{}`", self.method).into());
        }
        self.looks(run)
    }
}

pub(crate) fn prepare(method: &str, params: Map<String, Value>, session: &Arc<Session>) -> Prepared {
    let request = Request { method, params, session };
    match method {
        "status" => request.looks(program::status),
        "classes" => request.looks(classes::classes),
        "class" => request.looks(classes::class),
        "list" => request.looks(lists::list),
        "object" => request.looks(objects::object),
        "references" => request.looks(objects::references),
        "rows" => request.looks(rows::rows),
        "get" => request.looks(rows::get),
        // A read-only console refuses the commands that change something.
        "console" => request.looks(program::console),
        "complete" => request.looks(program::complete),
        "set" => request.changes(edits::set),
        "edit" => request.changes(edits::edit),
        "create" => request.changes(edits::create),
        "duplicate" => request.changes(edits::duplicate),
        "rename" => request.changes(edits::rename),
        "destroy" => request.changes(edits::destroy),
        "call" => request.changes(edits::call),
        "undo" => request.changes(edits::undo),
        "redo" => request.changes(edits::redo),
        "save" => request.changes(edits::save),
        "pause" => request.changes(program::pause),
        "resume" => request.changes(program::resume),
        "step" => request.changes(program::step),
        _ => Err(Fault::new(Code::NoSuchMethod, format_args!("there is no method `{method:.60}`"))),
    }
}

fn window(from: usize, limit: Option<usize>) -> Result<std::ops::Range<usize>> {
    match limit.unwrap_or(DEFAULT_LIMIT) {
        limit @ ..=MAX_LIMIT => Ok(from..from.saturating_add(limit)),
        limit => Err(error!(Limit, "`limit` is {limit}, and can be at most {MAX_LIMIT}")),
    }
}

fn patience(milliseconds: Option<u32>) -> Option<Duration> {
    milliseconds.map(|milliseconds| Duration::from_millis(milliseconds.into()))
}

/// The names of flags, in the words of a saved page.
fn flag_names(flags: uobject::ObjectFlags) -> Vec<String> {
    flags.iter_names().map(|(name, _)| name.to_ascii_lowercase().replace('_', " ")).collect()
}
