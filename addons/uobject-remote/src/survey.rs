//! Passes over more objects than one frame can look at, which several requests share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::session::Session;

/// A pass of no more steps than this is made anew for each request, however impatient.
const SHORT_PASS: usize = 64;
const MAX_KEPT: usize = 16;
/// What nobody has asked for in this time is too old to show.
const MAX_IDLE: Duration = Duration::from_secs(10);

pub(crate) trait Pass: Send {
    /// Does a few microseconds of work, and gives whether the pass is complete.
    fn advance(&mut self) -> bool;
}

struct Run<P> {
    pass: P,
    start: Instant,
    steps: usize,
}

/// The latest complete pass, and the next one.
pub(crate) struct Survey<P> {
    complete: Option<P>,
    running: Option<Run<P>>,
    /// It rests after a long pass for as long as that took.
    due: Instant,
    is_long: bool,
}

pub(crate) type Shared<P> = Arc<Mutex<Survey<P>>>;

/// The long surveys that were asked for lately, the latest last.
pub(crate) struct Surveys<K, P>(Mutex<Vec<(K, Instant, Shared<P>)>>);

impl<K, P> Default for Surveys<K, P> {
    fn default() -> Self {
        Surveys(Mutex::default())
    }
}

impl<P: Pass> Survey<P> {
    fn new() -> Shared<P> {
        Arc::new(Mutex::new(Survey { complete: None, running: None, due: Instant::now(), is_long: false }))
    }

    pub fn is_complete(&self) -> bool {
        self.complete.is_some()
    }

    /// The latest complete pass, or else as much as there is of the first.
    pub fn best(&mut self) -> &mut P {
        let unfinished = self.running.as_mut().map(|run| &mut run.pass);
        self.complete.as_mut().or(unfinished).expect("a survey is begun before it is handed out")
    }

    fn begin_if_due(&mut self, begin: impl FnOnce() -> P) {
        if self.running.is_none() && self.due <= Instant::now() {
            self.running = Some(Run { pass: begin(), start: Instant::now(), steps: 0 });
        }
    }

    /// Gives whether there is more to do.
    fn advance(&mut self) -> bool {
        let Some(run) = &mut self.running else { return false };
        run.steps += 1;
        self.is_long |= run.steps > SHORT_PASS;
        if run.pass.advance() {
            self.is_long = run.steps > SHORT_PASS;
            self.due = Instant::now() + run.start.elapsed();
            self.complete = self.running.take().map(|run| run.pass);
        }
        self.running.is_some()
    }
}

impl<K: PartialEq + Clone, P: Pass> Surveys<K, P> {
    /// Without `patience`, makes a new pass. With it, works for at most that long on the one that is kept for `key`.
    pub async fn run(
        &self,
        session: &Session,
        key: K,
        patience: Option<Duration>,
        begin: impl FnOnce() -> P,
    ) -> Shared<P> {
        let (start, survey) = (Instant::now(), patience.and_then(|_| self.find(&key)).unwrap_or_else(Survey::new));
        survey.lock().begin_if_due(begin);
        while survey.lock().advance() {
            if survey.lock().is_long && patience.is_some_and(|patience| start.elapsed() >= patience) {
                break;
            }
            session.pace().await;
        }
        if patience.is_some() {
            self.keep_if_long(key, &survey);
        }
        survey
    }

    fn find(&self, key: &K) -> Option<Shared<P>> {
        let mut kept = self.0.lock();
        kept.retain(|(_, asked, _)| asked.elapsed() < MAX_IDLE);
        kept.iter().find(|(own, ..)| own == key).map(|(.., survey)| survey.clone())
    }

    fn keep_if_long(&self, key: K, survey: &Shared<P>) {
        let mut kept = self.0.lock();
        kept.retain(|(own, ..)| *own != key);
        kept.extend(survey.lock().is_long.then(|| (key, Instant::now(), survey.clone())));
        if kept.len() > MAX_KEPT {
            kept.remove(0);
        }
    }
}
