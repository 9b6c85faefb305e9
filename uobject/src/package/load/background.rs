//! Loading while the game thread keeps its frame rate.

use std::fmt;
use std::future::poll_fn;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::thread::JoinHandle;
use std::time::Duration;

use super::Loaded;
use super::batch::Batch;
use super::gather::{Context, Gathered, Signals};
use crate::clock::Instant;
use crate::error::{Error, Result, error};
use crate::handle::Obj;
use crate::realm::Realm;
use crate::task::Signal;

/// The part of the progress that reading stands for.
const READING: f32 = 0.2;
/// How many objects are handled between two looks at the clock.
const STRIDE: u32 = 16;
/// How long an awaited load keeps its realm before it lets other tasks in.
const TURN: Duration = Duration::from_millis(1);

enum Stage {
    Reading(JoinHandle<Result<Gathered>>),
    Building(Box<Batch>),
    Over,
}

/// A load that is under way. Call [`poll`](Self::poll) once a frame, or `.await` it on any runtime.
///
/// Dropping it cancels the load, and removes all that it has built.
#[must_use = "the load is cancelled when this is dropped"]
#[doc(alias = "FStreamableHandle")]
pub struct Loading {
    stage: Stage,
    signals: Arc<Signals>,
    /// Settled when the reader ends, in whatever way.
    read: Signal,
    progress: f32,
    realm: Realm,
}

/// Starts to load a package into the current realm as [`load_package`](super::load_package) does.
///
/// Another thread reads and checks the files, without the realm's lock. [`Loading::poll`] then builds
/// the objects a few at a time, so constructors and hooks run on the thread that polls.
///
/// ```
/// # use uobject::prelude::*;
/// # let folder = tempfile::tempdir()?;
/// # let file = folder.path().join("Level.upkg");
/// # Realm::new().enter(|| save_package(create_package("/Game/Level")?, &file))?;
/// let mut loading = uobject::package::load_package_in_background(&file)?;
/// let loaded = loop {
///     if let Some(loaded) = loading.poll(std::time::Duration::from_millis(2))? {
///         break loaded;
///     }
///     // Draw a frame here.
/// };
/// assert_eq!(loaded.package().path(), "/Game/Level");
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If no thread can be started, as on WebAssembly. All other errors come from `poll`.
#[doc(alias = "LoadPackageAsync")]
pub fn load_package_in_background(path: impl AsRef<Path>) -> Result<Loading> {
    let (path, context) = (path.as_ref().to_owned(), Context::of_current_realm().for_another_thread());
    let signals = context.signals.clone();
    let reader = std::thread::Builder::new().name("uobject loader".into());
    let read = Signal::default();
    let promise = read.promise(Obj::default());
    let reader = reader.spawn(move || {
        let _settled_at_the_end = promise;
        context.gather(context.open(&path, None)?, None)
    });
    let reader =
        reader.map_err(|cause| Error::from(cause).context("cannot start a thread to load in the background"))?;
    Ok(Loading { stage: Stage::Reading(reader), signals, read, progress: 0.0, realm: Realm::current() })
}

impl Loading {
    /// Works for about `budget`, and gives the package once it is complete. It never waits for the files.
    ///
    /// Until then the new objects are left out of [`objects`](crate::objects) and `for_each`, and their
    /// package cannot be saved. A reload of a live package is done in one call, whatever the budget.
    /// An open transaction records none of this.
    ///
    /// # Errors
    /// As for [`load_package`](super::load_package), and if the load has ended or been cancelled.
    pub fn poll(&mut self, budget: Duration) -> Result<Option<Loaded>> {
        self.advance(budget, Waker::noop())
    }

    /// Wakes `waker` when there is more to do.
    fn advance(&mut self, budget: Duration, waker: &Waker) -> Result<Option<Loaded>> {
        let (start, mut calls) = (Instant::now(), 0u32);
        let mut pause = || {
            calls = calls.wrapping_add(1);
            calls.is_multiple_of(STRIDE) && start.elapsed() >= budget
        };
        let realm = self.realm.clone();
        realm.enter(|| {
            // After an error or a panic the stage stays `Over`, and the batch undoes itself.
            let mut batch = match std::mem::replace(&mut self.stage, Stage::Over) {
                Stage::Over => return Err(error!(Cancelled, "this load has ended or been cancelled")),
                Stage::Building(batch) => batch,
                Stage::Reading(reader) if self.read.poll(waker).is_ready() => {
                    let gathered = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                    Box::new(Batch::open(gathered, true)?)
                }
                reading => {
                    let share = self.signals.bytes_read.load(Relaxed) as f32
                        / self.signals.bytes_to_read.load(Relaxed).max(1) as f32;
                    (self.stage, self.progress) = (reading, self.progress.max(READING * share.min(1.0)));
                    return Ok(None);
                }
            };
            if batch.advance(&mut pause)? {
                self.progress = 1.0;
                return Ok(Some(batch.finish()));
            }
            self.progress = self.progress.max((READING + (1.0 - READING) * batch.progress()).min(0.99));
            self.stage = Stage::Building(batch);
            waker.wake_by_ref();
            Ok(None)
        })
    }

    /// How far it had come at the last `poll`, from 0 to 1. It never goes back.
    pub fn progress(&self) -> f32 {
        self.progress
    }
}

/// Builds the objects for about a millisecond in each poll, as a [task](Realm::run) of the load's realm.
impl IntoFuture for Loading {
    type Output = Result<Loaded>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Loaded>> + Send>>;

    fn into_future(mut self) -> Self::IntoFuture {
        let realm = self.realm.clone();
        Box::pin(realm.run(poll_fn(move |context| {
            self.advance(TURN, context.waker()).transpose().map_or(Poll::Pending, Poll::Ready)
        })))
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        self.signals.is_cancelled.store(true, Relaxed);
        if let batch @ Stage::Building(_) = std::mem::replace(&mut self.stage, Stage::Over) {
            self.realm.enter(|| drop(batch));
        }
    }
}

impl fmt::Debug for Loading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loading").field("progress", &self.progress).finish_non_exhaustive()
    }
}
