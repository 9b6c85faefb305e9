//! The program as a whole: its state, its frames and its console.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use uobject::Result;
use uobject::edit::Step;
use uobject::gc::{memory_by_class, recent_pauses};

use super::Nothing;
use crate::session::Session;

const MAX_STEPS_LISTED: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Status {
    pauses_after: u64,
}

pub(super) async fn status(session: Arc<Session>, params: Status) -> Result<Value> {
    let labels =
        |steps: &mut dyn Iterator<Item = &Step>| Value::from_iter(steps.take(MAX_STEPS_LISTED).map(Step::label));
    let (undo, redo) =
        session.with_history(|history| Ok((labels(&mut history.undo_steps()), labels(&mut history.redo_steps()))))?;
    let pauses = recent_pauses().into_iter().filter(|pause| pause.number > params.pauses_after);
    let playback = session.playback.lock();
    Ok(json!({
        "process": std::process::id(),
        "read_only": session.is_read_only,
        "paused": playback.is_paused,
        "frame": playback.frame,
        "objects": memory_by_class().iter().map(|memory| memory.class.object_count()).sum::<usize>(),
        "undo": undo,
        "redo": redo,
        "pauses": Value::from_iter(pauses.map(|pause| json!([pause.number, pause.length.as_secs_f64() * 1e3]))),
    }))
}

fn set_paused(session: &Session, is_paused: bool) -> Result<Value> {
    let mut playback = session.playback.lock();
    (playback.is_paused, playback.steps) = (is_paused, 0);
    Ok(Value::Null)
}

pub(super) async fn pause(session: Arc<Session>, _: Nothing) -> Result<Value> {
    set_paused(&session, true)
}

pub(super) async fn resume(session: Arc<Session>, _: Nothing) -> Result<Value> {
    set_paused(&session, false)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Frames {
    frames: Option<u32>,
}

pub(super) async fn step(session: Arc<Session>, params: Frames) -> Result<Value> {
    let mut playback = session.playback.lock();
    (playback.is_paused, playback.steps) = (true, playback.steps.saturating_add(params.frames.unwrap_or(1)));
    Ok(Value::Null)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    line: String,
}

pub(super) async fn console(session: Arc<Session>, params: Line) -> Result<Value> {
    session.with_console(|console| console.run(&params.line)).map(Value::from)
}

pub(super) async fn complete(session: Arc<Session>, params: Line) -> Result<Value> {
    session.with_console(|console| Ok(console.complete(&params.line).into()))
}
