//! What all requests to one inspector share.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use uobject::edit::History;
use uobject::inspect::Console;
use uobject::{Obj, Object, ObjectArray, Result, find_by_path};
use uobject_panel::{Action, Drag};

use crate::Options;
use crate::listing::{Listing, Query};
use crate::methods::Census;
use crate::survey::Surveys;

/// Nobody minds a long frame while the program stands still.
const PAUSED_BUDGET: Duration = Duration::from_millis(5);
const MAX_BUDGET: Duration = Duration::from_secs(3600);

pub(crate) struct Session {
    pub is_read_only: bool,
    budget: Duration,
    deadline: Mutex<Instant>,
    /// It has the undo history.
    console: Mutex<Console>,
    /// The latest drag, and the name that its client has given it.
    pub drag: Mutex<(String, Drag)>,
    pub playback: Mutex<Playback>,
    pub listings: Surveys<Query, Listing>,
    pub census: Surveys<(), Census>,
}

#[derive(Default)]
pub(crate) struct Playback {
    pub is_paused: bool,
    /// The frames that are to run in spite of the pause.
    pub steps: u32,
    /// The frames that have been let run.
    pub frame: u64,
}

impl Playback {
    /// Whether the next frame is to run.
    pub fn next_frame(&mut self) -> bool {
        let runs = !self.is_paused || self.steps > 0;
        self.steps = self.steps.saturating_sub(1);
        self.frame += u64::from(runs);
        runs
    }
}

impl Session {
    pub fn new(options: &Options) -> Arc<Session> {
        let mut console = if options.is_read_only { Console::read_only() } else { Console::new() };
        console.set_through(|history, object, path, value| {
            uobject_panel::edit(history, &[object], path, &Action::Set(value))
        });
        Arc::new(Session {
            is_read_only: options.is_read_only,
            budget: options.budget.min(MAX_BUDGET),
            deadline: Instant::now().into(),
            console: console.into(),
            drag: Mutex::default(),
            playback: Mutex::default(),
            listings: Surveys::default(),
            census: Surveys::default(),
        })
    }

    pub fn begin_turn(&self) {
        let budget = if self.playback.lock().is_paused { self.budget.max(PAUSED_BUDGET) } else { self.budget };
        *self.deadline.lock() = Instant::now() + budget;
    }

    pub fn is_turn_over(&self) -> bool {
        Instant::now() >= *self.deadline.lock()
    }

    /// Waits for the next frame if this one's budget is spent. Any object may be gone afterwards.
    ///
    /// Requests are futures that must be `Send`, so the compiler sees to it that none holds a borrow across this.
    pub async fn pace(&self) {
        let mut must_wait = self.is_turn_over();
        poll_fn(|_| if std::mem::take(&mut must_wait) { Poll::Pending } else { Poll::Ready(()) }).await;
    }

    /// The object at a path, found without indexing a million names in one frame.
    pub async fn find(&self, path: &str) -> Result<Obj<Object>> {
        // The program may make names faster than this indexes them, so it stops after those that are there now.
        for _ in 0..ObjectArray::prepare_look_up(path) {
            self.pace().await;
            ObjectArray::prepare_look_up(path);
        }
        find_by_path(path).ok_or_else(|| error!(NotFound, "there is no object `{path:.200}`"))
    }

    pub fn with_console<R>(&self, f: impl FnOnce(&mut Console) -> Result<R>) -> Result<R> {
        let console = self.console.try_lock();
        f(&mut *console.ok_or_else(|| error!(Borrowed, "the inspector's undo history is in use"))?)
    }

    pub fn with_history<R>(&self, f: impl FnOnce(&mut History) -> Result<R>) -> Result<R> {
        self.with_console(|console| f(console.history_mut()))
    }
}
