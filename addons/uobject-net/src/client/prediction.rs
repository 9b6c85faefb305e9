//! Running the client's own calls before the server has.
//!
//! The calls run between a checkpoint and its restore, and only what they did to the replicated properties of the
//! client's own objects is kept. A checkpoint that stayed until the server answered would also take back the client's
//! timers, its camera and all else that had happened meanwhile.

use std::collections::VecDeque;

use uobject::Checkpoint;

use super::replicas::Replicas;
use crate::calls::Occasion;
use crate::data::{Capture, Data};
use crate::error::{Error, Result, catching, malformed};
use crate::mailbox::Call;

#[derive(Default)]
pub struct Predictions {
    /// The calls that no update has answered yet.
    open: VecDeque<Call>,
    /// The ids and properties in which the objects are ahead of the server.
    guessed: Vec<(u64, usize)>,
}

impl Predictions {
    /// After an error the call does not count as made. An error in showing its effect is the result instead.
    pub fn add(&mut self, call: Call, replicas: &Replicas) -> Result<Option<Error>> {
        let guesses = Occasion::Prediction.during(|| try_out([&call], replicas))?;
        self.open.push_back(call);
        Ok(self.keep(guesses, replicas).err())
    }

    pub fn confirm(&mut self, count: u64) -> Result<()> {
        let count = usize::try_from(count).ok().filter(|&count| count <= self.open.len());
        self.open.drain(..count.ok_or_else(|| malformed("it answers more calls than were made"))?);
        Ok(())
    }

    /// Gives the objects the server's values again. What fails stops nothing else, and the first error is the result.
    pub fn take_back(&mut self, replicas: &Replicas) -> Result<()> {
        let mut outcome = Ok(());
        for (id, property) in std::mem::take(&mut self.guessed) {
            let Some(replica) = replicas.by_id.get(&id) else { continue };
            // An update may be in hand, which a panic would lose.
            let write = catching(|| replicas.write(replica, property, &replica.values[property]));
            let panic = |text| uobject::Error::other(format!("taking back a prediction panicked: {text}")).into();
            outcome = outcome.and(write.map_err(panic).flatten());
        }
        outcome
    }

    pub fn replay(&mut self, replicas: &Replicas) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        let guesses = Occasion::Replay.during(|| try_out(&self.open, replicas))?;
        self.keep(guesses, replicas)
    }

    fn keep(&mut self, guesses: Vec<(u64, usize, Data)>, replicas: &Replicas) -> Result<()> {
        self.take_back(replicas)?;
        self.guessed.extend(guesses.iter().map(|&(id, property, _)| (id, property)));
        guesses.iter().try_for_each(|(id, property, data)| replicas.write(&replicas.by_id[id], *property, data))
    }
}

/// The values in which the client's own objects would differ from the server's after these calls.
fn try_out<'a>(calls: impl IntoIterator<Item = &'a Call>, replicas: &Replicas) -> Result<Vec<(u64, usize, Data)>> {
    let checkpoint = Checkpoint::take()?;
    for call in calls.into_iter().filter(|call| replicas.owned.contains(&replicas.id_of(call.object))) {
        // The server meets the same error, and reports it.
        _ = call.object.call(call.remote.function.name(), call.arguments.clone());
    }
    let mut guesses = Vec::new();
    for (&id, replica) in replicas.owned.iter().map(|id| (id, &replicas.by_id[id])) {
        let Ok(whole) = replica.object.reflect() else { continue };
        for (number, (property, confirmed)) in
            replicas.layout(replica).properties.iter().zip(&replica.values).enumerate()
        {
            // Only the server's word can correct a guess.
            let is_corrected = property.is_for(true) && !confirmed.is_absent();
            let mut capture = Capture { precision: None, id_of: &mut |target| replicas.id_of(target) };
            let value = whole.child(property.position).filter(|_| is_corrected);
            let guess = value.and_then(|value| capture.changed(value, property.kind, confirmed).ok()?);
            guesses.extend(guess.map(|data| (id, number, data)));
        }
    }
    checkpoint.restore()?;
    Ok(guesses)
}
