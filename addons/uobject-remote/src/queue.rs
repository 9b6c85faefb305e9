//! How requests get from the server's thread to the program's, and take turns there.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::oneshot;

use crate::rpc::Job;
use crate::session::Session;

const MAX_WAITING: usize = 256;
/// How long a request waits for the program to begin it.
const MAX_WAIT: Duration = Duration::from_secs(10);

struct Ticket {
    job: Job,
    reply: oneshot::Sender<Option<Value>>,
    /// Set by the side that comes first: the program as it begins the job, or the server as it gives up.
    is_taken: Arc<AtomicBool>,
    has_begun: bool,
}

pub(crate) struct Queue(SyncSender<Ticket>);

pub(crate) struct Worker {
    arrivals: Receiver<Ticket>,
    unfinished: VecDeque<Ticket>,
}

/// The program does not get to its requests. This one has not run, and will not.
pub(crate) struct Stalled;

pub(crate) fn new() -> (Queue, Worker) {
    let (sender, arrivals) = sync_channel(MAX_WAITING);
    (Queue(sender), Worker { arrivals, unfinished: VecDeque::new() })
}

impl Queue {
    /// Has the program run a job. Dropping this future calls off what is left of it.
    pub async fn run(&self, job: Job) -> Result<Option<Value>, Stalled> {
        let ((reply, mut answer), is_taken) = (oneshot::channel(), Arc::new(AtomicBool::new(false)));
        self.0.try_send(Ticket { job, reply, is_taken: is_taken.clone(), has_begun: false }).map_err(|_| Stalled)?;
        match tokio::time::timeout(MAX_WAIT, &mut answer).await {
            Ok(answer) => answer.map_err(|_| Stalled),
            Err(_) if is_taken.swap(true, Ordering::AcqRel) => answer.await.map_err(|_| Stalled),
            Err(_) => Err(Stalled),
        }
    }
}

impl Worker {
    /// Works until the budget is spent. The job that spends it goes last, so a long one holds up no other.
    pub fn work(&mut self, session: &Session) {
        self.unfinished.extend(self.arrivals.try_iter());
        if self.unfinished.is_empty() {
            return;
        }
        session.begin_turn();
        while let Some(mut ticket) = self.unfinished.pop_front() {
            ticket.has_begun = ticket.has_begun || !ticket.is_taken.swap(true, Ordering::AcqRel);
            if !ticket.has_begun || ticket.reply.is_closed() {
                continue;
            }
            match ticket.job.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(answer) => _ = ticket.reply.send(answer),
                Poll::Pending => return self.unfinished.push_back(ticket),
            }
            if session.is_turn_over() {
                return;
            }
        }
    }
}
