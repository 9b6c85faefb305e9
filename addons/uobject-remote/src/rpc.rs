//! JSON-RPC 2.0: requests, batches and errors. Reading a request touches no object, so any thread can do it.

use std::any::Any;
use std::future::{poll_fn, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use serde_json::{Map, Value, json};

use crate::methods;
use crate::session::Session;

pub(crate) const MAX_REQUEST_BYTES: usize = 1 << 20;
const MAX_BATCH: usize = 128;

/// Work for the program's thread. It is pending only when a frame's budget is spent, and needs no waking.
pub(crate) type Work<T> = Pin<Box<dyn Future<Output = T> + Send>>;
/// All that one request or batch asks, and its answer unless it has only notifications.
pub(crate) type Job = Work<Option<Value>>;

#[derive(Clone, Copy)]
pub(crate) enum Code {
    Parse = -32700,
    InvalidRequest = -32600,
    NoSuchMethod = -32601,
    InvalidParams = -32602,
    Panic = -32603,
    /// An error of the library or the program, whose kind is in the data.
    Refused = -32000,
    /// The server has not passed the request on, and the HTTP status says why.
    Transport = -32001,
}

/// The `error` of an answer.
pub(crate) struct Fault(Value);

impl Fault {
    pub fn new(code: Code, message: impl std::fmt::Display) -> Fault {
        Fault(json!({"code": code as i32, "message": format!("{:.2000}", message.to_string())}))
    }

    pub fn answer(self, id: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": id, "error": self.0})
    }

    fn of_panic(payload: &(dyn Any + Send)) -> Fault {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Fault::new(Code::Panic, format_args!("the program panicked: {}", text.unwrap_or("no message")))
    }
}

impl From<uobject::Error> for Fault {
    fn from(error: uobject::Error) -> Fault {
        let mut fault = Fault::new(Code::Refused, &error);
        fault.0["data"] = json!({"kind": format!("{:?}", error.kind())});
        fault
    }
}

struct Call {
    /// None for a notification.
    id: Option<Value>,
    work: Result<Work<uobject::Result<Value>>, Fault>,
}

pub(crate) fn read(request: &[u8], session: &Arc<Session>) -> Job {
    let refuse = |fault: Fault| -> Job { Box::pin(ready(Some(fault.answer(Value::Null)))) };
    if request.len() > MAX_REQUEST_BYTES {
        return refuse(Fault::new(Code::InvalidRequest, "a request has at most 1 MiB"));
    }
    match serde_json::from_slice(request.strip_prefix("\u{feff}".as_bytes()).unwrap_or(request)) {
        Err(cause) => refuse(Fault::new(Code::Parse, format_args!("the request is not JSON: {cause}"))),
        Ok(Value::Array(calls)) if !(1..=MAX_BATCH).contains(&calls.len()) => {
            refuse(Fault::new(Code::InvalidRequest, format_args!("a batch has 1 to {MAX_BATCH} requests")))
        }
        Ok(Value::Array(calls)) => {
            Box::pin(run_batch(calls.into_iter().map(|call| Call::read(call, session)).collect(), session.clone()))
        }
        Ok(call) => Box::pin(Call::read(call, session).run()),
    }
}

async fn run_batch(calls: Vec<Call>, session: Arc<Session>) -> Option<Value> {
    let mut answers = Vec::new();
    for (position, call) in calls.into_iter().enumerate() {
        if position > 0 {
            session.pace().await;
        }
        answers.extend(call.run().await);
    }
    (!answers.is_empty()).then_some(Value::Array(answers))
}

impl Call {
    fn read(request: Value, session: &Arc<Session>) -> Call {
        let invalid = |id: Option<Value>, message: &str| Call {
            id: Some(id.unwrap_or_default()),
            work: Err(Fault::new(Code::InvalidRequest, message)),
        };
        let Value::Object(mut request) = request else { return invalid(None, "a request is a JSON object") };
        let id = request.remove("id");
        if matches!(id, Some(Value::Bool(_) | Value::Array(_) | Value::Object(_))) {
            return invalid(None, "`id` is a number or a string");
        }
        if request.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
            return invalid(id, r#"a request has `"jsonrpc": "2.0"`"#);
        }
        let Some(Value::String(method)) = request.remove("method") else { return invalid(id, "`method` is a string") };
        let work = match request.remove("params").unwrap_or_default() {
            Value::Null => methods::prepare(&method, Map::new(), session),
            Value::Object(params) => methods::prepare(&method, params, session),
            _ => Err(Fault::new(Code::InvalidParams, "`params` is an object, which has each parameter by name")),
        };
        Call { id, work }
    }

    async fn run(self) -> Option<Value> {
        let outcome = match self.work {
            // A function that panics when it is tried from the page has been rolled back, and need not end the program.
            Ok(mut work) => {
                poll_fn(|context| match catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context))) {
                    Ok(progress) => progress.map_err(Fault::from),
                    Err(payload) => Poll::Ready(Err(Fault::of_panic(&*payload))),
                })
                .await
            }
            Err(fault) => Err(fault),
        };
        Some(match outcome {
            Ok(result) => with(json!({"jsonrpc": "2.0", "id": self.id?}), "result", result),
            Err(fault) => fault.answer(self.id?),
        })
    }
}

/// Adds a member without copying it, as `json!` would.
pub(crate) fn with(mut object: Value, key: &str, member: impl Into<Value>) -> Value {
    object[key] = member.into();
    object
}
